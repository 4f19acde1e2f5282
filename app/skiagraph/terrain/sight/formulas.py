"""A sight line's direction and length, and its way over one patch of ground."""

from typing import Any

import numpy as np

from skiagraph.core.intrinsics import saturate


def drift_of(octant: Any, line: float) -> float:
    return octant.knee * (np.exp(line / octant.density) - 1)


def line_of(octant: Any, drift: float) -> float:
    return octant.density * np.log(1 + drift / octant.knee)


def metres(octant: Any, steps: float, drift: float) -> float:
    """From the observer to a point so many steps out, by the cells' sizes halfway there."""
    rows = steps if octant.by_rows else steps * drift
    along = octant.step_m + rows * octant.step_growth_m
    aside = (octant.lane_m + rows * octant.lane_growth_m) * drift
    return steps * np.sqrt(along * along + aside * aside)


def between(a: float, b: float, share: float) -> float:
    """A line over a cell's centre meets it, even with a void beside it."""
    return a if share <= 0 else b if share >= 1 else a + share * (b - a)


def steepest(known: float, start: float, end: float, bend: float, start_m: float, end_m: float) -> float:
    """The greatest tangent so far, after a parabola from `start` to `end` with second-order term `bend`."""
    known = max(known, end / end_m)
    slope, length = end - start - bend, end_m - start_m
    rising = slope * start_m - start * length
    if min(rising, -rising - bend * (start_m + end_m)) > 0:  # the tangent rises at first, and falls at last
        ratio = -rising / bend
        at = saturate(ratio / (start_m + np.sqrt(start_m * start_m + length * ratio)))
        return max(known, (start + at * (slope + at * bend)) / (start_m + at * length))
    return known
