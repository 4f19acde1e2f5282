"""The Filters workspace, as the application sees it."""

from skiagraph.core.display import Display
from skiagraph.core.render import Backend, Engine, Picture, Renderer
from skiagraph.filters.params import FilterParams
from skiagraph.filters.view.geometry import SLICES, SOLID
from skiagraph.volume.model import Volume


def _renderer(volume: Volume, backend: Backend) -> Renderer[FilterParams]:
    if backend == "cuda":
        from skiagraph.filters.cuda.view import CudaRenderer

        return CudaRenderer(volume)
    from skiagraph.filters.cpu.view import CpuRenderer

    return CpuRenderer(volume)


def _sample() -> Volume:
    from skiagraph.volume.phantom import head_phantom

    return head_phantom()


def _adapt(params: FilterParams, volume: Volume) -> FilterParams:
    z, y, x = (length // 2 for length in volume.shape)
    if volume.labels and params.steps == FilterParams().steps:  # which would smooth them
        params = params.replace(steps=())
    return params.for_other_data().replace(z=z, y=y, x=x)


def _display(params: FilterParams, pane: str, picture: Picture) -> Display:
    low, high = picture.scale
    if pane == SOLID:
        return Display(low, high, params.colormap)
    if params.compare == "difference":
        return Display(low, high, "signed")
    return params.display(picture.scale)


ENGINE = Engine(
    title="Filters",
    params=FilterParams,
    renderer=_renderer,
    sample=_sample,
    adapt=_adapt,
    display=_display,
    panes=(*SLICES, SOLID),
)
