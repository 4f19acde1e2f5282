"""The workspace as the application sees it. It is here, since its sample is made by the DRR's engine."""

from skiagraph.core.display import Display
from skiagraph.core.render import Engine, Picture
from skiagraph.recon.params import ReconParams
from skiagraph.recon.renderer import PANES, SLICES, renderer
from skiagraph.workspaces.recon.simulation import sample


def _display(params: ReconParams, pane: str, picture: Picture) -> Display:
    low, high = picture.scale
    if pane not in SLICES:
        return Display(low, high)
    middle, half = low + params.level * (high - low), params.window * (high - low) / 2
    return Display(middle - half, middle + half, params.colormap)


ENGINE = Engine("Reconstruct", ReconParams, renderer, sample, display=_display, panes=PANES)
