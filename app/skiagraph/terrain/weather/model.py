"""A year of weather, which repeats."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skiagraph.core.errors import note
from skiagraph.terrain.grid.geography import EARTH_RADIUS_KM

Floats = NDArray[np.float64]

HOUR_S = 3600
LEAP_DAY = 59
NEAR_KM = 100
MONTH_STARTS = np.cumsum([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
"""In days of a leap year, with its end."""


class Hours(NamedTuple):
    """Mean irradiances in W/m², between successive `edges`."""

    edges: Floats
    """POSIX seconds."""
    ghi: Floats
    """Global horizontal."""
    dni: Floats
    """Direct normal."""
    dhi: Floats
    """Diffuse horizontal."""


def hour_of_year(hours: NDArray[np.int64]) -> NDArray[np.int64]:
    """For hours since 1970, the hour with the same date and time in a leap year, from 0."""
    days = (hours // 24).astype("datetime64[D]")
    months = days.astype("datetime64[M]")
    day = MONTH_STARTS[months.astype(np.int64) % 12] + (days - months).astype(np.int64)
    return np.asarray(24 * day + hours % 24)


@dataclass(frozen=True, eq=False)
class Weather:
    """What `load_weather` gives: the file's `name`, its `latitude` and `longitude`, and its light."""

    name: str
    latitude: float
    longitude: float
    irradiances: Floats = field(repr=False)
    """GHI, DNI and DHI in W/m² for each hour of a leap year, as (3, 8784)."""
    start_s: float
    """When the first hour begins, after midnight UTC on 1 January."""

    def during(self, start: float, stop: float) -> Hours:
        """The hours between two POSIX times of any years. The first and the last are cut to fit."""
        first = math.floor((start - self.start_s) / HOUR_S)
        inner = np.arange(first, math.ceil((stop - self.start_s) / HOUR_S) + 1) * HOUR_S + self.start_s
        first += int(np.count_nonzero(inner <= start)) - 1  # the division may have rounded across an edge
        edges = np.concatenate([[start], inner[(start < inner) & (inner < stop)], [stop]], dtype=np.float64)
        ghi, dni, dhi = self.irradiances.take(hour_of_year(first + np.arange(len(edges) - 1)), axis=1)
        return Hours(edges, ghi, dni, dhi)

    def question(self, latitude: float, longitude: float) -> None:
        """Warn if the file is from far away from this place."""
        here, there, apart = map(math.radians, (latitude, self.latitude, longitude - self.longitude))
        cosine = math.sin(here) * math.sin(there) + math.cos(here) * math.cos(there) * math.cos(apart)
        if (distance_km := EARTH_RADIUS_KM * math.acos(max(-1, min(cosine, 1)))) > NEAR_KM:
            note(
                f"{self.name} is the weather at latitude {self.latitude:g}, longitude {self.longitude:g}, "
                f"{distance_km:,.0f} km from the map. Check that it is the right file."
            )
