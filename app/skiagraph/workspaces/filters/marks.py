"""Which slice a pane shows, and what it is compared with."""

from skiagraph.core.render import Box
from skiagraph.filters.params import FilterParams
from skiagraph.filters.view.geometry import SOLID, planes
from skiagraph.jobs.marks import ACCENT, AXIS_COLOURS, Pen, Shown
from skiagraph.volume import Volume

FOOT = 16
"""How far above the pane's lower edge the wipe's grip lies."""


def value_unit(volume: Volume, params: FilterParams) -> str:
    return "HU" if volume.hounsfield and not params.derivative else ""


def paint(pen: Pen, shown: Shown[Volume, FilterParams]) -> None:
    params, area = shown.params, shown.area
    objects = shown.facts.kind != "values"
    if shown.pane == SOLID:
        what = f"Label {params.selected}" if params.selected and shown.facts.kind == "labels" else "Objects"
        pen.caption(area, what if objects else params.rendering.capitalize())
        return
    foot = area.top + area.height - FOOT
    if params.compare == "wipe":
        x, _ = _on_screen(shown, params.wipe * shown.picture.extent[0], 0)
        pen.plate(Box(round(x), shown.visible.top, 1, shown.visible.height), 0, ACCENT)
        pen.label((x, foot), "before ‹ › after", (0.54, 0.5), ACCENT)
    elif shown.leading and (params.compare == "before" or (params.compare == "difference" and not objects)):
        pen.label((area.left + area.width / 2, foot), _compared(shown))
    plane = planes(shown.data)[shown.pane]
    if box := shown.facts.cropped:
        (left, right), (top, bottom) = (
            [side.position(end - 0.5) for end in box[side.axis]] for side in plane
        )
        corners = (left, top), (right, top), (right, bottom), (left, bottom), (left, top)
        pen.line([_on_screen(shown, *corner) for corner in corners])
    axis = plane.normal
    pen.caption(area, f"{'zyx'[axis]} = {params.crosshair(shown.data.shape)[axis]}", AXIS_COLOURS[axis])


def _on_screen(shown: Shown[Volume, FilterParams], x_mm: float, y_mm: float) -> tuple[float, float]:
    (left, top, width, height), covered = shown.picture.region or (0, 0, *shown.picture.extent), shown.covered
    return covered.left + (x_mm - left) / width * covered.width, covered.top + (
        y_mm - top
    ) / height * covered.height


def _compared(shown: Shown[Volume, FilterParams]) -> str:
    if shown.params.compare == "before":
        return "before"
    rounded = float(f"{shown.picture.scale[1]:.3g}")
    reach = f"{rounded:g} {value_unit(shown.data, shown.params)}".rstrip()
    return f"after − before: blue is −{reach}, red is +{reach}"
