"""What one cell sees. It is worked out on the host's heights, so probing reads nothing back from the GPU."""

import datetime as dt
import math
from dataclasses import dataclass

import numpy as np

from skiagraph.core.progress import report
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.sweep import Sun

AZIMUTHS = np.linspace(0, 360, 721)


@dataclass(frozen=True)
class Spot:
    terrain: Terrain
    row: int
    column: int
    fall_per_m2: float = 0.0

    @property
    def height(self) -> float:
        return float(self.terrain.heights[self.row, self.column])

    def shadow_height(self, sun: Sun) -> float:
        """As the exact method gives it."""
        if sun.elevation < 0:
            return math.inf
        distances, rises = self._profile(sun.azimuth)
        tops = rises - distances * math.tan(math.radians(sun.elevation))
        start, middle, end = tops[:-2:2], tops[1::2], tops[2::2]
        bend = 2 * (start + end) - 4 * middle
        slope = end - start - bend
        share = np.clip(-0.5 * slope / np.minimum(bend, -1e-12), 0, 1)
        return float(np.fmax.reduce(np.append(tops, start + share * (slope + share * bend)), initial=0.0))

    def horizon(self, above: float = 0.0) -> np.ndarray:
        """Its elevation at each of `AZIMUTHS`, and 0 where the land lies lower."""
        tangents = np.zeros(len(AZIMUTHS))
        for index, azimuth in enumerate(AZIMUTHS):
            report(index / len(AZIMUTHS))
            distances, rises = self._profile(azimuth)
            slopes = (rises[1:] - above) / distances[1:]
            if not above and len(slopes):  # the ground's own slope, from the first patch's parabola
                slopes = np.append(slopes, 2 * slopes[0] - slopes[1])
            tangents[index] = np.fmax.reduce(slopes, initial=0.0)
        return np.degrees(np.arctan(tangents))

    def _profile(self, azimuth: float) -> tuple[np.ndarray, np.ndarray]:
        """Distances and the ground's rise there: at each grid line that the ray meets, and midway between."""
        heights, sizes = self.terrain.heights, np.array(self.terrain.cell_size_m)
        start, last = np.array([self.row, self.column]), np.array(heights.shape) - 1
        turn = math.radians(azimuth)
        pace = np.round([-math.cos(turn), math.sin(turn)], 12) / sizes
        crossings = [
            np.arange((last - start if pace[axis] > 0 else start)[axis] + 1) / abs(pace[axis])
            for axis in np.flatnonzero(pace)
        ]
        lines = np.sort(np.concatenate([each[1:] for each in crossings] + [np.zeros(1)]))
        lines = lines[lines <= min(each[-1] for each in crossings) * (1 + 1e-9)]
        distances = np.interp(np.arange(2 * len(lines) - 1) / 2, np.arange(len(lines)), lines)
        at = np.round(start[:, None] + pace[:, None] * distances, 7).clip(0, last[:, None])
        (top, left), (bottom, right), (v, u) = at.astype(int), np.ceil(at).astype(int), at % 1

        def corner(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            away_m = (rows - last[0] / 2) * sizes[0], (columns - last[1] / 2) * sizes[1]
            return heights[rows, columns] - self.fall_per_m2 * (away_m[0] ** 2 + away_m[1] ** 2)

        ground = (1 - v) * ((1 - u) * corner(top, left) + u * corner(top, right))
        ground += v * ((1 - u) * corner(bottom, left) + u * corner(bottom, right))
        return distances, ground - ground[0]


@dataclass(frozen=True)
class SunPath:
    """The sun's way through one day, a minute at a time."""

    midnight: dt.datetime
    seconds: np.ndarray
    azimuths: np.ndarray
    elevations: np.ndarray

    @classmethod
    def of(cls, terrain: Terrain, params: TerrainParams) -> "SunPath":
        midnight = params.clock(terrain, 0)
        seconds = np.arange(midnight.timestamp(), params.clock(terrain, 24).timestamp() + 1, 60)
        return cls(midnight, seconds, *params.site(terrain).track(seconds))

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
