"""What each pane shows, and the axis on the projection and the sinogram."""

import math

from skiagraph.jobs.marks import ACCENT, AXIS_COLOURS, Pen, Shown
from skiagraph.recon.params import ReconParams
from skiagraph.recon.renderer import PROJECTION, SLICES, Facts
from skiagraph.recon.scan import Scan


def paint(pen: Pen, shown: Shown[Scan, ReconParams]) -> None:
    facts: Facts = shown.facts
    if shown.pane in SLICES:
        axis = SLICES.index(shown.pane)
        pen.caption(shown.area, f"{'zyx'[axis]} = {facts.at[axis]}", AXIS_COLOURS[axis])
        return
    left, top, width, height = shown.covered
    is_projection = shown.pane == PROJECTION
    if alignment := facts.alignment:
        middle = left + (alignment.centre + 0.5) / facts.pictures[2] * width
        lean = math.tan(math.radians(alignment.tilt)) * height / 2 * is_projection
        pen.line([(middle - lean, top), (middle + lean, top + height)], ACCENT)
    text = f"Projection {facts.projection}" if is_projection else f"Sinogram of row {facts.row}"
    pen.caption(shown.area, text)
