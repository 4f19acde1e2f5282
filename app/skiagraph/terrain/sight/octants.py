"""The land within an observer's reach, in eight octants. `kernels/sight.cu` explains the method."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from skiagraph.terrain.sight.observer import Observer
from skiagraph.terrain.sunlight.surface import Surface

_ROUNDING = 5e-7  # of a height. Ground that rises no more above a sight line hides nothing.
RUN = 8
"""The steps of a radial line that share one tangent."""
NEAR = 2
"""The fewest steps for which a cell follows its own sight line."""
_LINES_PER_LANE = 2  # at the rim, on an axis; towards a diagonal there are half as many


class Octant(NamedTuple):
    """Steps run outward on the main axis and lanes on the other, so a line drifts 0 to 1 lanes a step."""

    row: int
    """The cell of step 0 and lane 0, which is at the observer or just behind."""
    column: int
    step_stride: int
    lane_stride: int
    lanes: int
    lines: int
    runs: int
    start: int
    """Of its `runs` by `lines` entries in the table of tangents."""
    eye_step: float
    eye_lane: float
    by_rows: float
    """1 if steps are rows."""
    step_m: float
    lane_m: float
    step_growth_m: float
    """Of the sizes halfway to a point, for each row that it lies from the observer."""
    lane_growth_m: float
    knee: float
    """Lines that drift more than this leave early, by the side, so they can lie further apart."""
    density: float
    """Lines to a unit of log(1 + drift / knee)."""


class Sight(NamedTuple):
    """What holds in all octants."""

    top: int
    """The box of cells that may be within reach. It ends before `bottom` and `right`."""
    bottom: int
    left: int
    right: int
    own_row: int
    own_column: int
    eye_m: float
    target_m: float
    reach_m: float
    fall_per_m2: float
    slack_m: float


def divide(
    surface: Surface, observer: Observer, heights_m: tuple[float, float]
) -> tuple[Sight, list[Octant], int]:
    """Also gives the length of the table of tangents. An octant's index is 4 south + 2 east + by_rows."""
    (rows, columns), sizes = surface.shape, surface.row_cell_size_m
    row, column, eye_m, target_m, reach_m = observer
    reach_m *= 1 + 5e-7  # so that rounding loses no cell that lies exactly on the circle
    top, bottom = _within(row, reach_m / sizes[:, 0].min(), rows)
    left, right = _within(column, reach_m / sizes[top:bottom, 1].min(), columns)
    box = top, bottom, left, right, math.floor(row + 0.5), math.floor(column + 0.5)
    slack_m = _ROUNDING * max(*map(abs, heights_m), 10)
    sight = Sight(*box, *map(float, (eye_m, target_m, reach_m, surface.fall_per_m2, slack_m)))
    own_m = _sizes_at(sizes, row)
    octants, start = [], 0
    for down, across in itertools.product(
        (_Side.of(row, top, -1, columns), _Side.of(row, bottom - 1, 1, columns)),
        (_Side.of(column, left, -1, 1), _Side.of(column, right - 1, 1, 1)),
    ):
        span = max(down.reached, 1)
        growth_m = (_sizes_at(sizes, row + math.copysign(span / 2, down.stride)) - own_m) / span
        for step, lane, order in (across, down, -1), (down, across, 1):
            width = max(min(lane.reached, step.reached), RUN)
            knee = width / max(step.reached, 1)
            lines = math.ceil(_LINES_PER_LANE * width * math.log1p(1 / knee)) + 1
            runs = max(step.reached - NEAR, 0) // RUN
            grid = down.origin, across.origin, step.stride, lane.stride, lane.reached + 1, lines, runs, start
            metric = *own_m[::order].tolist(), *growth_m[::order].tolist()
            density = (lines - 1) / math.log1p(1 / knee)
            octants.append(
                Octant._make([*grid, step.eye, lane.eye, float(order > 0), *metric, knee, density])
            )
            start += lines * runs
    return sight, octants, start


class _Side(NamedTuple):
    """One way along one axis."""

    origin: int
    eye: float
    stride: int
    reached: int

    @staticmethod
    def of(place: float, last: int, sense: int, stride: int) -> "_Side":
        origin = math.floor(place) if sense > 0 else math.ceil(place)
        return _Side(origin, float(abs(place - origin)), sense * stride, abs(last - origin))


def _within(place: float, reach: float, count: int) -> tuple[int, int]:
    return math.floor(max(place - reach, 0)), math.ceil(min(place + reach, count - 1)) + 1


def _sizes_at(sizes: np.ndarray, row: float) -> np.ndarray:
    row = min(max(row, 0), len(sizes) - 1)
    return sizes[int(row)] + row % 1 * (sizes[math.ceil(row)] - sizes[int(row)])
