"""Who looks, from where, and at what."""

import math
from typing import NamedTuple

import numpy as np


class Observer(NamedTuple):
    row: float
    """Cell centres are at whole numbers, and the observer is within the outermost."""
    column: float
    eye_m: float
    """On the scale of the heights, not above the ground."""
    target_m: float
    """Above each cell."""
    reach_m: float


def observer_at(
    heights: np.ndarray, row: float, column: float, height_m: float, target_m: float, reach_m: float
) -> Observer | None:
    """One whose eye is `height_m` above the bilinear ground, or None where there is no ground."""
    rows, columns = heights.shape
    row, column = float(min(max(row, 0), rows - 1)), float(min(max(column, 0), columns - 1))
    patch = heights[int(row) : math.ceil(row) + 1, int(column) : math.ceil(column) + 1].astype(float)
    edge = patch[0] + row % 1 * (patch[-1] - patch[0])
    ground = float(edge[0] + column % 1 * (edge[-1] - edge[0]))
    return None if math.isnan(ground) else Observer(row, column, ground + height_m, target_m, reach_m)
