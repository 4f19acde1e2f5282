"""Coarse land around a fine map, as far as it matters to the map: the points that cast shadows into it.

For one direction, lines leave the map from its two sunward edges, and run on through the coarse model.
Each keeps its point that a sun at some slope would graze. The work is small, so the host does it.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skiagraph.core.errors import ParameterError, note
from skiagraph.core.parallel import spread
from skiagraph.core.timing import timed
from skiagraph.terrain.features.model import on_map
from skiagraph.terrain.model import Terrain, map_matrix

_LINES_A_CELL, _MOST_LINES = 8, 256  # from each edge
_SAME_LEVEL_M = 15  # trees and houses account for so much
_MOST_MISPLACED = 0.01  # of the surroundings' width, by the fit of their grid
_LEAST_COMPARED = 16  # coarse cells


class Rim(NamedTuple):
    """Line `half` leaves the sunward corner, which lies `corner` metres aside of the map's centre."""

    east: float
    south: float
    corner: float
    half: float
    left: float
    right: float
    """Lines for each metre, to either side of that one."""


class Beyond(NamedTuple):
    rim: Rim
    points: np.ndarray
    """(lines, slopes, 2): metres sunwards of the centre, and the height less the planet's fall from there."""


NOTHING = Beyond(Rim(*np.zeros(6, np.float32)), np.zeros((0, 0, 2), np.float32))


class Coarse(NamedTuple):
    """Places are in metres east and south of the map's centre."""

    heights: np.ndarray
    to_cells: np.ndarray
    """(2, 6): its row and its column, from 1, x, y, x², xy and y²."""
    hole: np.ndarray
    """The north-west and the south-east corner of the part for which a finer model stands."""
    cell_m: float
    apron: float = 1e-3
    """It holds for this share of a cell beyond its outermost centres."""
    blind_m: float = 0.0
    """A line passes over so much of it first."""
    lift_m: float = 0.0


@dataclass(frozen=True, eq=False)
class Surroundings:
    models: tuple[Coarse, ...]
    """From the inside out."""

    @classmethod
    def around(cls, terrain: Terrain, coarse: Terrain) -> "Surroundings":
        (rows, columns), (dy, dx), coarse_m = terrain.shape, terrain.cell_size_m, min(coarse.cell_size_m)
        span = np.linspace(-0.5, 0.5, 9) * min(max(np.multiply(coarse.shape, coarse.cell_size_m)), 200_000)
        x, y = (grid.ravel() for grid in np.meshgrid(span, span))
        cells = _cells_of(coarse, terrain, y / dy + (rows - 1) / 2, x / dx + (columns - 1) / 2)
        if not np.isfinite(cells).all() or (abs(cells[:, 40] / coarse.shape - 0.5) > 1.5).any():
            raise ParameterError(f"{coarse.name or 'The model of the surroundings'} lies far from the map.")
        terms = np.array([x**0, x, y, x * x, x * y, y * y]).T
        scale = np.abs(terms).max(axis=0)
        # With a gap, in which two models of the same land would disagree and leave a false wall.
        corner = np.array([(columns - 1) * dx, (rows - 1) * dy]) / 2 + max(coarse_m, dy, dx) / 2
        to_cells = np.linalg.lstsq(terms / scale, cells.T)[0].T / scale
        if (abs(terms @ to_cells.T - cells.T) * coarse.cell_size_m).max() > _MOST_MISPLACED * np.ptp(span):
            raise ParameterError(
                f"The grid of {coarse.name or 'the surroundings'} bends around the map, as degrees do "
                "at a pole. Reproject it to the map's coordinate system."
            )
        return cls(
            (
                Coarse(
                    coarse.heights,
                    to_cells,
                    np.array([-corner, corner]),
                    coarse_m,
                    lift_m=_lift(terrain, coarse),
                ),
            )
        )

    def beyond(self, azimuth: float, slopes: np.ndarray, fall_per_m2: float) -> Beyond:
        """The slopes ascend."""
        (east, south), hole, cell_m = _towards(azimuth), self.models[0].hole, self.models[0].cell_m
        lines = min(math.ceil(_LINES_A_CELL * np.ptp(hole, axis=0).max() / cell_m), _MOST_LINES)
        (back_x, x), (back_y, y) = hole[:: 1 if east > 0 else -1, 0], hole[:: 1 if south > 0 else -1, 1]
        corners: np.ndarray = np.array([(back_x, y), (x, y), (x, back_y)][:: -1 if east * south > 0 else 1])
        before, corner, after = corners @ (-south, east)
        starts = np.transpose(
            [np.interp(np.linspace(0, 2, 2 * lines + 1), (0, 1, 2), at) for at in corners.T]
        )
        paces = lines / max(corner - before, 1e-6), lines / max(after - corner, 1e-6)
        rim = Rim(*np.array([east, south, corner, lines, *paces], np.float32))
        return Beyond(rim, self._points(starts, (east, south), slopes, fall_per_m2))

    def seen_from(
        self, azimuth: float, place_m: np.ndarray, fall_per_m2: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The distances and heights of the points that can be the horizon of a place on the map."""
        slopes, towards = np.tan(np.radians(np.arange(-5, 85, 0.5))), _towards(azimuth)
        alongs, tops = self._points(place_m[None], towards, slopes, fall_per_m2)[0].T.astype(float)
        return alongs - place_m @ towards, tops + fall_per_m2 * alongs**2

    def _points(
        self, starts: np.ndarray, towards: tuple[float, float], slopes: np.ndarray, fall: float
    ) -> np.ndarray:
        from skiagraph.terrain.cpu.surroundings import graze

        points = np.full((len(starts), len(slopes), 2), -1e9, np.float32)
        for index, (heights, to_cells, hole, cell_m, *reach) in enumerate(self.models):
            leaves = ((hole[:, None] - starts) / towards).max(axis=0).min(axis=1).clip(0)
            starts = np.ascontiguousarray(starts + np.outer(leaves, towards))
            if not index:
                points[..., 0] = (starts @ towards)[:, None] + cell_m
            arguments = heights, to_cells, *reach, starts, *towards, slopes.astype(float), fall, points
            with timed("surroundings"):
                spread(graze, len(starts), *arguments, chunks_per_thread=1)
        return points


def _lift(terrain: Terrain, coarse: Terrain) -> float:
    """What brings the coarse model to the map's level. Datums can be tens of metres apart."""
    rows, columns = (
        at.ravel() for at in np.meshgrid(*(np.linspace(0, n - 1, 33).astype(int) for n in terrain.shape))
    )
    there = np.rint(_cells_of(coarse, terrain, rows, columns)).astype(int)
    held = ((there.T >= 0) & (coarse.shape > there.T)).all(axis=1)
    gaps = terrain.heights[rows[held], columns[held]] - coarse.heights[*there[:, held]]
    known = np.isfinite(gaps)
    if np.unique(there[:, held][:, known], axis=1).shape[1] < _LEAST_COMPARED:
        return 0.0
    low, lift, high = np.quantile(gaps[known], [0.25, 0.5, 0.75]).tolist()
    if low < _SAME_LEVEL_M and high > -_SAME_LEVEL_M:
        return 0.0
    side = "below" if lift > 0 else "above"
    note(
        f"{coarse.name or 'The model of the surroundings'} lies {abs(lift):,.0f} m {side} the map "
        "where both have data, and is moved to its level. Check that both have the right unit of height."
    )
    return lift


def _towards(azimuth: float) -> tuple[float, float]:
    """East and south. Neither is 0, so that a line always has two edges to leave by."""
    return math.sin(math.radians(azimuth)) or 1e-16, -math.cos(math.radians(azimuth))


def _cells_of(coarse: Terrain, terrain: Terrain, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The coarse model's rows and columns at places of the terrain's grid."""
    if not (terrain.georeference and coarse.georeference):
        raise ParameterError("A map and its surroundings must both say where they lie.")
    x, y, ones = map_matrix(terrain) @ [columns, rows, np.ones(len(rows))]
    x, y = on_map(coarse, np.column_stack([x, y]), terrain.georeference.crs).T
    with np.errstate(invalid="ignore"):
        return (np.linalg.inv(map_matrix(coarse)) @ [x, y, ones])[1::-1]
