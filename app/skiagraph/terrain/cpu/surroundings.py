"""Lines through the surroundings. `terrain/surroundings.py` explains them."""

import math
from typing import Any

import numpy as np

from skiagraph.core.jit import compile_formulas, inline, kernel
from skiagraph.terrain.sunlight import formulas

compile_formulas(formulas)


@inline
def rim_point(rim: Any, points: np.ndarray, n: int, east_m: float, south_m: float) -> tuple[float, float]:
    """The twin of `kernels/rim.cuh`."""
    place = formulas.place_on_rim(rim, east_m, south_m)
    a, b, share = points[int(place), n], points[int(place) + 1, n], place - np.floor(place)
    return a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1])


@inline
def _course(terms: np.ndarray, x: float, y: float, east: float, south: float) -> tuple[float, float, float]:
    """A row or a column, as a parabola in the distance from (x, y)."""
    one, a, b, aa, ab, bb = terms
    return (
        one + x * (a + aa * x + ab * y) + y * (b + bb * y),
        east * (a + 2 * aa * x + ab * y) + south * (b + 2 * bb * y + ab * x),
        aa * east * east + ab * east * south + bb * south * south,
    )


@inline
def _to_next(at: float, pace: float, cells: int, apron: float) -> float:
    """The distance to the next of a grid's lines, or to its edge. It is negative once that is passed."""
    line = max(math.floor(at + 1e-3) + 1, 0) if pace > 0 else min(math.ceil(at - 1e-3) - 1, cells - 1)
    return (min(max(line, -apron), cells - 1 + apron) - at) / pace if pace else math.inf


@kernel
def graze(
    start: int,
    stop: int,
    heights: np.ndarray,
    to_cells: np.ndarray,
    apron: float,
    blind_m: float,
    lift_m: float,
    starts: np.ndarray,
    east: float,
    south: float,
    slopes: np.ndarray,
    fall: float,
    points: np.ndarray,
) -> None:
    rows, columns = heights.shape
    for line in range(start, stop):
        x, y = starts[line]
        down, across = _course(to_cells[0], x, y, east, south), _course(to_cells[1], x, y, east, south)
        first, gone = x * east + y * south, 0.0
        for _ in range(2 * (rows + columns)):
            row = down[0] + gone * (down[1] + gone * down[2])
            column = across[0] + gone * (across[1] + gone * across[2])
            if gone >= blind_m and -apron < row < rows - 1 + apron and -apron < column < columns - 1 + apron:
                j, i = int(row), int(column)
                below, beside, v, u = (
                    min(j + 1, rows - 1),
                    min(i + 1, columns - 1),
                    max(row - j, 0),
                    max(column - i, 0),
                )
                upper = heights[j, i] + u * (heights[j, beside] - heights[j, i])
                lower = heights[below, i] + u * (heights[below, beside] - heights[below, i])
                along = first + gone
                top = lift_m + upper + v * (lower - upper) - fall * along * along
                for m in range(len(slopes)):
                    if not top - points[line, m, 1] > slopes[m] * (along - points[line, m, 0]):
                        break  # a farther point cannot win at a steeper slope
                    points[line, m, 0], points[line, m, 1] = along, top
            step = min(
                _to_next(row, down[1] + 2 * gone * down[2], rows, apron),
                _to_next(column, across[1] + 2 * gone * across[2], columns, apron),
            )
            if not 1e-6 < step < math.inf:
                break
            gone += step
