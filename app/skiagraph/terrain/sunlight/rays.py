"""The ray from a cell to its own sun, in Python that Numba also compiles."""

import math
from typing import Any, NamedTuple

import numpy as np

from skiagraph.terrain.sunlight import formulas

LANE_BITS = 40
"""A ray's place across its way is a whole number of 2**-40 cells, so that it does not stray by rounding."""
LANE = 1 << LANE_BITS


class Sky(NamedTuple):
    """One sun over a whole map. `Surface.sky` makes it."""

    pole: float
    """The unit vector to the sun: along the grid's polar axis, out at its middle meridian, and east."""
    meridian: float
    east: float
    turns: float
    """1 if cells take that vector in their own frames. If 0, it is north, up and east for all."""
    gain: float
    """A cell's upward part is `gain` times its own, plus `base`, plus so much for each row and column."""
    base: float
    per_row: float
    per_column: float
    refracts: float
    """1 if the air has yet to lift the sun."""
    air_from: float
    """The sine of elevation at the first entry of `sun.air_table`, and the entries to a unit of it."""
    air_scale: float


class Row(NamedTuple):
    """The columns of `Surface.rows`: a row's latitude, its two cell sizes, and their growth to the next."""

    sine: Any
    cosine: Any
    dy: Any
    dx: Any
    dy_growth: Any
    dx_growth: Any


class Column(NamedTuple):
    """The columns of `Surface.columns`: the longitude from the centre."""

    sine: Any
    cosine: Any


class Air(NamedTuple):
    """The columns of `sun.air_table`."""

    lift: Any
    lift_rise: Any
    depth: Any
    depth_rise: Any


def own_sun(
    sky: Sky,
    air: np.ndarray,
    row: float,
    column: float,
    sin_latitude: float,
    cos_latitude: float,
    sin_longitude: float,
    cos_longitude: float,
) -> tuple[float, float, float, float]:
    """A cell's `formulas.beam`, and the depth of the air on its way."""
    north, east, up = sky.pole, sky.east, sky.meridian
    if sky.turns:
        north, east, up = formulas.in_own_frame(sky, sin_latitude, cos_latitude, sin_longitude, cos_longitude)
    at = formulas.place_in_air_table(sky, up)
    entry, share = np.uint32(at), at - np.floor(at)
    lift, depth = air[entry, 0] + share * air[entry, 1], air[entry, 2] + share * air[entry, 3]
    south, east, tangent = formulas.beam(sky, north, east, up, lift, row, column)
    return south, east, tangent, depth


def course(
    south: float, east: float, metric: np.ndarray, geodesic: bool
) -> tuple[bool, int, int, int, int, float, float]:
    """The way over the grid, to second order: a great circle, or on a flat map a line of one bearing.

    `metric` is the cell's row of `Surface.rows`. The ray advances a row or a column a step, whichever it
    crosses faster. After k steps it lies `k (drift + k curl)` aside and `k (length + k stretch)` metres away.
    Returns whether the steps are rows, their sense, how many the formula holds for, and those four numbers.
    """
    dy, dx, dy_growth, dx_growth = metric[2], metric[3], metric[4], metric[5]
    down, across = south / dy, east / dx
    down_turn = geodesic * dx_growth * (east / dy) ** 2 - dy_growth * down * down
    across_turn = -(1 + geodesic) * dx_growth * down * across
    by_rows = abs(down) >= abs(across)
    major, minor = (down, across) if by_rows else (across, down)
    major_turn, minor_turn = (down_turn, across_turn) if by_rows else (across_turn, down_turn)
    length = 1 / max(abs(major), 1e-30)
    stretch = -0.5 * major_turn * major * length**4
    curl = min(max(minor * stretch + 0.5 * minor_turn * length**2, -1.0), 1.0)
    # Rounded down, so that a ray through a cell at the map's side passes just inside it, not just outside.
    drift = math.floor(abs(minor) * length * 2**30 + 1e-3) << (LANE_BITS - 30)
    most = int(length / max(-2 * stretch, 1e-9 * length))
    return (
        by_rows,
        1 if major > 0 else -1,
        most,
        drift if minor > 0 else -drift,
        int(curl * LANE),
        length,
        stretch,
    )
