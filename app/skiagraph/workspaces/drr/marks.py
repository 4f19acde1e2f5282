"""The patient's directions at the picture's edges, the pose, structures' outlines and a treatment field."""

import colorsys
from functools import lru_cache

import numpy as np

from skiagraph.drr.facts import PANES, PROCESSED, Facts
from skiagraph.drr.gantry import edge_letters
from skiagraph.drr.masks import Outlines
from skiagraph.drr.params import DrrParams
from skiagraph.drr.treatment.room import Setup
from skiagraph.jobs.marks import ACCENT, MARGIN, Colour, Pen, Shown
from skiagraph.volume import Volume

_INSET = 6
_EDGES = (0, 0.5), (0.5, 0), (1, 0.5), (0.5, 1)
_FIELD: Colour = 255, 224, 70, 255
_LEFT_OUT: Colour = 40, 90, 170, 150
_CROSS_MM = np.array([[(-10, 0), (10, 0)], [(0, -10), (0, 20)]])  # its long arm is the collimator's Y
_FARTHEST = 1e5  # pixels


def paint(pen: Pen, shown: Shown[Volume, DrrParams]) -> None:
    facts: Facts = shown.facts
    if facts.outlines:
        _paint_outlines(pen, shown, facts.outlines)
    if facts.aim.setup:
        _paint_field(pen, shown, facts.aim.setup)
    if facts.compared:
        left, top, width, height = shown.covered
        for corners in (corners for view, corners in shown.params.left_out if PANES[view] == shown.pane):
            pen.polygon([(left + x * width, top + y * height) for x, y in corners], _LEFT_OUT)
    if not (facts.quantity == PROCESSED and facts.aim.params.marker):
        left, top, width, height = shown.visible
        caption = _pose(facts) if shown.leading else ""
        crowded = shown.area.left + MARGIN + pen.width(caption + "WW") + 2 * _INSET > left + width / 2
        highest = shown.area.top + MARGIN + pen.line_height + _INSET if caption and crowded else top
        for (x, y), letters in zip(_EDGES, edge_letters(facts.geometry_of(shown.pane)), strict=True):
            at = (
                left + _INSET + x * (width - 2 * _INSET),
                max(top + _INSET + y * (height - 2 * _INSET), highest),
            )
            pen.label(at, letters, (x, y), ACCENT)
        if caption:
            pen.caption(shown.area, caption)
    else:  # the marker has a top corner
        left, top, width, _ = shown.area
        pen.label((left + width / 2, top + _INSET), _pose(facts), (0.5, 0))


def _pose(facts: Facts) -> str:
    params, setup, beam = facts.aim.params, facts.aim.setup, facts.aim.beam
    if facts.compared:
        return "No score" if facts.compared.score is None else f"Score {facts.compared.score:.2f}"
    if params.geometry:
        return "Placed freely"
    if setup:
        angles = [f"{name} {getattr(setup, name) % 360:.1f}°" for name in ("gantry", "couch", "collimator")]
        return " · ".join([*([f"Beam {beam.title}"] if beam else []), setup.position, *angles])
    others = [f"{name} {value:.1f}°" for name in ("tilt", "roll") if (value := getattr(params, name))]
    return " · ".join([f"Gantry {params.angle:.1f}°", *others, *["seen from the detector"] * params.mirrored])


def colour_of(label: int) -> Colour:
    """Hues that follow one another are as far apart as can be."""
    red, green, blue = (round(255 * share) for share in colorsys.hsv_to_rgb(label * 0.618034 % 1, 0.7, 1))
    return red, green, blue, 255


@lru_cache(maxsize=1)
def _drawn(outlines: Outlines) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """As RGBA, and the top of each label's outline, as shares of the width and the height."""
    places, colours = outlines.places, np.array([(0, 0, 0, 0), *map(colour_of, outlines.labels)], np.uint8)
    lit = np.flatnonzero(places)
    found, firsts = np.unique(places.ravel()[lit], return_index=True)
    tops = np.transpose(np.unravel_index(lit[firsts], places.shape))[:, ::-1] / places.shape[::-1]
    return colours.take(places, axis=0), {
        outlines.labels[place - 1]: top for place, top in zip(found, tops, strict=True)
    }


def _paint_outlines(pen: Pen, shown: Shown[Volume, DrrParams], outlines: Outlines) -> None:
    """A name is left out where it would cover another."""
    (rgba, tops), (left, top, width, height) = _drawn(outlines), shown.covered
    pen.image(shown.covered, rgba)
    taken: list[tuple[float, float, float]] = []
    for label, (across, down) in tops.items():
        name = shown.facts.labels.get(label) or str(label)
        half = pen.width(name) / 2 + 5
        x = min(max(left + across * width, left + half), left + width - half)
        y = max(top + down * height - 2, top + pen.line_height + 2)
        if all(abs(x - a) > half + other or abs(y - b) > pen.line_height + 2 for a, b, other in taken):
            pen.label((x, y), name, (0.5, 1), colour_of(label))
            taken.append((x, y, half))


def _paint_field(pen: Pen, shown: Shown[Volume, DrrParams], setup: Setup) -> None:
    geometry, (left, top, width, height) = shown.facts.geometry, shown.covered
    for line in (*_CROSS_MM, *setup.field_outlines()):
        pixels = geometry.to_pixels(shown.facts.isocentre + line @ setup.collimator_axes())
        points = (pixels + 0.5) * (width / geometry.columns, height / geometry.rows) + np.array([left, top])
        if (abs(points) < _FARTHEST).all():
            pen.line(points.tolist(), _FIELD)
