"""What one cell sees. It is worked out on the host's heights, so probing reads nothing back from the GPU."""

import datetime as dt
import math
from dataclasses import dataclass

import numpy as np

from skiagraph.core.progress import report
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.sunlight.formulas import limb_shadow
from skiagraph.terrain.sunlight.rays import LANE, course
from skiagraph.terrain.sunlight.sun import apparent
from skiagraph.terrain.sunlight.surface import Seen, Surface
from skiagraph.terrain.sunlight.sweep import Sun
from skiagraph.terrain.surroundings import Surroundings

AZIMUTHS = np.linspace(0, 360, 721)


@dataclass(frozen=True)
class Spot:
    terrain: Terrain
    row: int
    column: int
    surface: Surface
    heights_m: tuple[float, float]
    """The map's lowest and highest."""
    surroundings: Surroundings | None = None

    @property
    def height(self) -> float:
        return float(self.terrain.heights[self.row, self.column])

    def shadow_height(self, sun: Sun, seen: Seen = "at_centre") -> float:
        """As the exact method gives it."""
        surface = self.surface
        if surface.is_night(
            float(apparent(sun.elevation)) if seen == "unrefracted" else sun.elevation, self.heights_m
        ):
            return math.inf
        south, east, tangent = surface.own_sun(surface.sky(sun, seen), self.row, self.column)
        limb = limb_shadow(tangent, surface.fall_per_m2, self.height - self.heights_m[0])
        distances, rises = self._afar(sun.azimuth)
        limb = np.max(rises - distances * tangent, initial=limb)
        distances, rises = self._profile(south, east)
        tops = rises - distances * tangent
        start, middle, end = tops[:-2:2], tops[1::2], tops[2::2]
        bend = 2 * (start + end) - 4 * middle
        slope = end - start - bend
        share = np.clip(-0.5 * slope / np.minimum(bend, -1e-12), 0, 1)
        return float(np.fmax.reduce(np.append(tops, start + share * (slope + share * bend)), initial=limb))

    def horizon(self, above: float = 0.0, azimuths: np.ndarray = AZIMUTHS) -> np.ndarray:
        """Its elevation at each azimuth of the grid, and the planet's own where the land lies lower."""
        tangents = np.zeros(len(azimuths))
        for index, azimuth in enumerate(np.radians(azimuths)):
            report(index / len(azimuths))
            distances, rises = self._profile(-math.cos(azimuth), math.sin(azimuth))
            slopes = (rises[1:] - above) / distances[1:]
            if not above and len(slopes):  # the ground's own slope, from the first patch's parabola
                slopes = np.append(slopes, 2 * slopes[0] - slopes[1])
            distances, rises = self._afar(azimuths[index])
            tangents[index] = np.fmax.reduce(np.append(slopes, (rises - above) / distances), initial=-np.inf)
        return np.maximum(
            np.degrees(np.arctan(tangents)), -self.surface.dip(self.height + above - self.heights_m[0])
        )

    def _afar(self, azimuth: float) -> tuple[np.ndarray, np.ndarray]:
        """As `_profile`, for those points of the surroundings that can matter."""
        if not self.surroundings:
            return np.zeros(0), np.zeros(0)
        south_east = np.subtract((self.row, self.column), self.surface.centre) * self.surface.cell_size_m
        distances, heights = self.surroundings.seen_from(azimuth, south_east[::-1], self.surface.fall_per_m2)
        return distances, heights - self.height - self.surface.fall_per_m2 * distances**2

    def _profile(self, south: float, east: float) -> tuple[np.ndarray, np.ndarray]:
        """Distances and the ground's rise there: at each grid line that the ray meets, and midway between."""
        fall = self.surface.fall_per_m2
        by_rows, sense, most, drift, curl, length, stretch = course(
            south, east, self.surface.rows[self.row], fall > 0
        )
        heights = self.terrain.heights if by_rows else self.terrain.heights.T
        step, lane = (self.row, self.column) if by_rows else (self.column, self.row)
        steps = np.arange(min(len(heights) - 1 - step if sense > 0 else step, most) + 1.0)
        lanes = lane + steps * (drift + steps * curl) / LANE
        before = np.flatnonzero(np.diff(np.floor(lanes)))
        crossed = np.floor(np.maximum(lanes[before], lanes[before + 1]))
        lines = np.union1d(steps, before + (crossed - lanes[before]) / np.diff(lanes)[before])
        lines = lines[np.diff(lines, prepend=-1) > 1e-6]
        at = np.interp(np.arange(2 * len(lines) - 1) / 2, np.arange(len(lines)), lines)
        along, aside = np.round([step + sense * at, np.interp(at, steps, lanes)], 5)
        inside = aside.clip(0, heights.shape[1] - 1)
        near, far, v, u = along.astype(int), np.ceil(along).astype(int), along % 1, inside % 1

        def across(line: np.ndarray) -> np.ndarray:
            return (1 - u) * heights[line, inside.astype(int)] + u * heights[
                line, np.ceil(inside).astype(int)
            ]

        ground = np.where(aside == inside, (1 - v) * across(near) + v * across(far), np.nan)
        distances = at * (length + at * stretch)
        return distances, ground - ground[0] - fall * distances**2


@dataclass(frozen=True)
class SunPath:
    """The sun's way through one day, a minute at a time."""

    midnight: dt.datetime
    seconds: np.ndarray
    azimuths: np.ndarray
    elevations: np.ndarray

    @classmethod
    def of(cls, terrain: Terrain, params: TerrainParams, cell: tuple[int, int] | None = None) -> "SunPath":
        """As a cell sees it, or else the map's centre."""
        midnight = params.clock(terrain, 0)
        seconds = np.arange(midnight.timestamp(), params.clock(terrain, 24).timestamp() + 1, 60)
        azimuths, elevations = params.site(terrain).unrefracted(seconds)
        if cell:
            azimuths, elevations = params.surface(terrain).seen_from(*cell, azimuths, elevations)
        return cls(midnight, seconds, azimuths, apparent(elevations))

    def time(self, index: float) -> dt.datetime:
        """Also between two entries."""
        return (self.midnight.astimezone(dt.UTC) + dt.timedelta(minutes=index)).astimezone(
            self.midnight.tzinfo
        )

    def clearance(self, horizon: np.ndarray) -> np.ndarray:
        return self.elevations - np.interp(self.azimuths, AZIMUTHS, horizon)

    def sunny_spells(self, horizon: np.ndarray) -> list[tuple[dt.datetime, dt.datetime]]:
        """From when to when the sun's centre stands above a horizon."""
        clear = self.clearance(horizon)
        before = np.flatnonzero((clear[:-1] > 0) != (clear[1:] > 0))
        changes = (before + clear[before] / (clear[before] - clear[before + 1])).tolist()
        changes = [0.0] * bool(clear[0] > 0) + changes + [len(clear) - 1.0] * bool(clear[-1] > 0)
        return [(self.time(a), self.time(b)) for a, b in zip(changes[::2], changes[1::2], strict=True)]
