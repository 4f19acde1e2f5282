"""The surface under a map's heights: its cells' widths, its curve, and what each cell sees of one sun.

Every grid is taken for a piece of a globe's graticule. Its latitudes follow from how the cells' width changes
from row to row, so a grid of equal cells lies on that globe's equator, wherever it is on the real one.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from skiagraph.terrain.sunlight.rays import Column, Row, Sky, own_sun
from skiagraph.terrain.sunlight.sun import AIR_FROM, AIR_SCALE, air_table
from skiagraph.terrain.sunlight.sweep import STEEPEST, Sun, Sweep, sweep_of

Seen = Literal["at_centre", "unrefracted", "everywhere"]
"""Where a sun's angles hold: at the map's centre, there but without air, or in every cell."""

_PARALLEL_WITHIN = 1.25  # degrees, which the sun moves in five minutes
_STEADY_BELOW = 80  # degrees; the tangent of a higher sun is too far from linear to fit


@dataclass(frozen=True, eq=False)
class Surface:
    shape: tuple[int, int]
    row_cell_size_m: np.ndarray
    radius_m: float = math.inf
    refraction: float = 0.0

    @property
    def curvature(self) -> tuple[float, float]:
        """All that tells two surfaces of one terrain apart."""
        return self.radius_m, self.refraction

    @cached_property
    def fall_per_m2(self) -> float:
        """The ground falls away from a level ray by this much, times the squared distance."""
        return (1 - self.refraction) / (2 * self.radius_m)

    @cached_property
    def cell_size_m(self) -> tuple[float, float]:
        dy, dx = _middle(self.row_cell_size_m).tolist()
        return dy, dx

    @property
    def centre(self) -> tuple[float, float]:
        """The row and the column for which a sun's angles hold."""
        return (self.shape[0] - 1) / 2, (self.shape[1] - 1) / 2

    @cached_property
    def flattened(self) -> "Surface":
        return Surface(self.shape, self.row_cell_size_m)

    @cached_property
    def _growth(self) -> np.ndarray:
        """Of the logarithms of both sizes, from each row to the next."""
        logs = np.log(self.row_cell_size_m / self.row_cell_size_m[0])
        return np.gradient(logs, axis=0) if len(logs) > 1 else logs

    @cached_property
    def _uneven(self) -> bool:
        return bool(self._growth.any())

    @cached_property
    def _latitude(self) -> float:
        """Of the centre on the grid's own globe, in radians."""
        if not self.fall_per_m2:
            return 0.0
        return math.atan(self.radius_m * _middle(self._growth)[1] / self.cell_size_m[0])

    @cached_property
    def rows(self) -> np.ndarray:
        """For each: the sine and cosine of its latitude, its two cell sizes, and their growth to the next."""
        dy = self.row_cell_size_m[:, 0]
        southing = np.cumsum(dy) - dy / 2
        latitude = self._latitude - (southing - _middle(southing)) / self.radius_m
        return np.column_stack(
            Row(np.sin(latitude), np.cos(latitude), *self.row_cell_size_m.T, *self._growth.T)
        )

    @cached_property
    def columns(self) -> np.ndarray:
        """For each, the sine and cosine of its longitude from the centre."""
        easting = (np.arange(self.shape[1]) - (self.shape[1] - 1) / 2) * self.cell_size_m[1]
        longitude = easting / (self.radius_m * math.cos(self._latitude))
        return np.column_stack(Column(np.sin(longitude), np.cos(longitude)))

    @cached_property
    def span(self) -> float:
        """The most degrees by which a cell's zenith differs from the centre's."""
        dy, dx = self.row_cell_size_m.max(axis=0) * np.subtract(self.shape, 1) / 2
        return math.degrees(math.hypot(dy, dx) / self.radius_m)

    @cached_property
    def has_parallel_rays(self) -> bool:
        """Whether one direction over the grid is near enough to every cell's own for lines to be shared."""
        dy, dx = self.cell_size_m
        shapes = np.log(self.row_cell_size_m[:, 1] / self.row_cell_size_m[:, 0] * dy / dx)
        converging = abs(_middle(self._growth)[1]) * dx / dy * self.shape[1] / 2 if self.fall_per_m2 else 0
        return max(self.span, math.degrees(np.abs(shapes).max() / 2 + converging)) <= _PARALLEL_WITHIN

    def dip(self, height_m: float) -> float:
        """The degrees by which the horizon lies below level, from so high above a plain."""
        return math.degrees(math.atan(2 * math.sqrt(self.fall_per_m2 * max(height_m, 0))))

    def is_night(self, elevation: float, heights_m: tuple[float, float], above: float = 0.0) -> bool:
        """Whether a sun so high at the centre has set even for the highest point, wherever that is."""
        return elevation < -self.first_light(heights_m, above)

    def first_light(self, heights_m: tuple[float, float], above: float) -> float:
        """The most degrees below the centre's horizon from which the sun can reach any cell."""
        return self.span + self.dip(heights_m[1] + above - heights_m[0])

    def seen_from(
        self, row: int, column: int, azimuth: np.ndarray, elevation: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The centre's true directions, in a cell's own frame."""
        azimuth, elevation = np.radians(azimuth), np.radians(elevation)
        east = np.cos(elevation) * np.sin(azimuth)
        # Three turns, each a complex product: to the globe's frame, about its axis, and to the cell's.
        polar = (np.sin(elevation) + 1j * np.cos(elevation) * np.cos(azimuth)) * np.exp(1j * self._latitude)
        level = (polar.real + 1j * east) / complex(*self.columns[column, ::-1])
        upright = (level.real + 1j * polar.imag) / complex(*self.rows[row, 1::-1])
        bearing = np.degrees(np.arctan2(level.imag, upright.imag)) % 360
        return bearing, np.degrees(np.arcsin(upright.real.clip(-1, 1)))

    def sky(self, sun: Sun, seen: Seen) -> Sky:
        east, south, up = Sun(sun.azimuth, min(max(sun.elevation, -STEEPEST), STEEPEST)).vector()
        sky = Sky(
            -south, up, east, 0.0, 1.0, 0.0, 0.0, 0.0, float(seen == "unrefracted"), AIR_FROM, AIR_SCALE
        )
        if seen == "everywhere" or not self.fall_per_m2:
            return sky
        if seen == "at_centre" and not self._uneven:  # parallel rays over a paraboloid
            (rows, columns), (dy, dx) = self.shape, self.cell_size_m
            per_row, per_column = 2 * self.fall_per_m2 * south * dy, 2 * self.fall_per_m2 * east * dx
            base = -(per_row * (rows - 1) + per_column * (columns - 1)) / 2
            return sky._replace(base=base, per_row=per_row, per_column=per_column)
        sine, cosine = math.sin(self._latitude), math.cos(self._latitude)
        followed = self.refraction if seen == "at_centre" else 0.0
        return sky._replace(
            pole=sine * up - cosine * south,
            meridian=cosine * up + sine * south,
            turns=1.0,
            gain=1 - followed,
            base=followed * up,
        )

    def own_sun(self, sky: Sky, row: int, column: int) -> tuple[float, float, float]:
        """A cell's level unit vector to the sun (south, east), and the tangent of its elevation."""
        place = *self.rows[row, :2].tolist(), *self.columns[column].tolist()
        return own_sun(sky, air_table(), row, column, *place)[:3]

    def sweep(self, sun: Sun, sky: Sky) -> Sweep:
        """Lines in the direction of the sun at the centre, whose fall is fitted to the corners' own."""
        sweep = sweep_of(self.shape, self.cell_size_m, sun)
        if not (self.fall_per_m2 or self._uneven) or sun.elevation > _STEADY_BELOW:
            return sweep
        order = 1 if sweep.lanes_are_columns else -1
        down, across = (1, sweep.drift)[::order]
        last_row, last_column = self.shape[0] - 1, self.shape[1] - 1
        sinks: list[float] = []
        for row in 0, last_row:
            dy, dx = self.row_cell_size_m[row].tolist()
            length = math.hypot(down * dy, across * dx)
            sinks += [length * self.own_sun(sky, row, column)[2] for column in (0, last_column)]
        a, b, c, d = sinks
        slopes = (c + d - a - b) / max(2 * last_row, 1), (b + d - a - c) / max(2 * last_column, 1)
        per_step, per_lane = slopes[::order]
        tilt = per_lane * math.copysign(1, sweep.lane_stride)
        bow = (per_step * math.copysign(1, sweep.step_stride) - tilt * sweep.drift) / 2
        return sweep._replace(bow=float(bow), tilt=float(tilt))


def _middle(by_row: np.ndarray) -> np.ndarray:
    return (by_row[(len(by_row) - 1) // 2] + by_row[len(by_row) // 2]) / 2
