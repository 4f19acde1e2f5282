"""Where the sun stands, from the low-precision solar series in Meeus's Astronomical Algorithms."""

import datetime as dt
import math
import re
import zoneinfo
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from skiagraph.core.errors import ParameterError
from skiagraph.terrain.sunlight.formulas import AIR_HEIGHTS_M, THINNING_PER_M
from skiagraph.terrain.sunlight.rays import Air
from skiagraph.terrain.sunlight.sweep import Sun

DISC_RADIUS = 0.2666
"""Degrees."""
SOLAR = "solar"
"""The name of the time zone whose whole hours are nearest to the place's solar time."""
_RISES_AT = -0.5739  # the true elevation that refraction lifts to 0
AIR_FROM, AIR_SCALE = math.sin(math.radians(_RISES_AT)), 4096.0
_TWILIGHT_PARTS = 5
_METRES_A_DEGREE = 111_195
_J2000 = 946_728_000  # as a POSIX time


@dataclass(frozen=True)
class Site:
    """A place under the sky. Times are POSIX seconds, and azimuths count from the grid's north."""

    latitude: float
    longitude: float
    true_north: float = 0.0

    def sun(self, moment: dt.datetime) -> Sun:
        azimuth, elevation = self.unrefracted(moment.timestamp())
        return Sun(float(azimuth), float(apparent(elevation)))

    def daylight(
        self, start: float, stop: float, step: float, first_light: float = 0.0, last_dark: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The middle and the length of each step with the sun up. Those at dawn and dusk are cut short.

        Somewhere on the map the sun is up when it is `first_light` degrees short of rising here, and
        everywhere when it is `last_dark` past that. Steps are shorter in between.
        """
        fine = np.append(np.arange(start, stop, step / _TWILIGHT_PARTS), stop)
        coarse = np.append(np.arange(0, len(fine) - 1, _TWILIGHT_PARTS), len(fine) - 1)
        over = self._over_horizon(fine[coarse])
        # The sun can culminate within a step, a little beyond where it is at either end.
        slack = math.degrees(1 - math.cos(math.pi * step / 86400))
        low, high = np.minimum(over[:-1], over[1:]), np.maximum(over[:-1], over[1:])
        kept = np.repeat((low - slack < last_dark) & (high + slack > -first_light), _TWILIGHT_PARTS)
        kept = np.resize(kept & (first_light > 0), len(fine))
        kept[coarse], heights = False, np.empty(len(fine))
        heights[coarse], heights[kept] = over, self._over_horizon(fine[kept])
        kept[coarse] = True
        edges, up = fine[kept], heights[kept] > -first_light
        begins, ends = edges[:-1].copy(), edges[1:].copy()
        dawn, dusk = up[1:] & ~up[:-1], up[:-1] & ~up[1:]
        begins[dawn] = self._crossing(begins[dawn], ends[dawn], -first_light)
        ends[dusk] = self._crossing(ends[dusk], begins[dusk], -first_light)
        some = up[:-1] | up[1:]
        return (begins[some] + ends[some]) / 2, ends[some] - begins[some]

    def _over_horizon(self, seconds: np.ndarray) -> np.ndarray:
        return self.unrefracted(seconds)[1] - _RISES_AT

    def _crossing(self, dark: np.ndarray, light: np.ndarray, degrees: float) -> np.ndarray:
        """When the sun passes this height between each pair of times, to a 500th of their distance."""
        for _ in range(2):
            below = np.count_nonzero(self._over_horizon(np.linspace(dark, light, 17)) <= degrees, axis=0)
            part = (light - dark) / 16
            dark = dark + (below.clip(1, 16) - 1) * part
            light = dark + part
        return (dark + light) / 2

    def unrefracted(self, seconds: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        days = (np.asarray(seconds, float) - _J2000) / 86400
        centuries = days / 36525
        anomaly = _anomaly(days)
        centre = (1.914602 - 0.004817 * centuries) * np.sin(anomaly)
        centre += 0.019993 * np.sin(2 * anomaly) + 0.000289 * np.sin(3 * anomaly)
        node = np.radians(125.04 - 1934.136 * centuries)
        nutation = -0.00478 * np.sin(node)
        aberration = -0.00569
        ecliptic = np.radians(280.46646 + 36000.76983 * centuries + centre + aberration + nutation)
        tilt = np.radians(23.439291 - 0.0130042 * centuries + 0.00256 * np.cos(node))
        ascension = np.arctan2(np.cos(tilt) * np.sin(ecliptic), np.cos(ecliptic))
        declination = np.arcsin(np.sin(tilt) * np.sin(ecliptic))
        sidereal = 280.46061837 + 360.98564736629 * days + nutation * np.cos(tilt)
        hour_angle = np.radians(sidereal + self.longitude) - ascension
        latitude = np.radians(self.latitude)
        meridian = np.cos(declination) * np.cos(hour_angle)
        east = -np.cos(declination) * np.sin(hour_angle)
        north = np.cos(latitude) * np.sin(declination) - np.sin(latitude) * meridian
        up = np.sin(latitude) * np.sin(declination) + np.cos(latitude) * meridian
        level = np.hypot(east, north)
        parallax = 0.00244 * level
        azimuth = (np.degrees(np.arctan2(east, north)) + self.true_north) % 360
        return azimuth, np.degrees(np.arctan2(up, level)) - parallax


def _anomaly(days: np.ndarray) -> np.ndarray:
    return np.radians(357.52911 + 0.98560028 * days)


def _refraction(elevation: ArrayLike) -> np.ndarray:
    """Saemundsson's formula at 1010 hPa and 10 °C. Below the horizon it keeps the value that it has there."""
    held = np.maximum(elevation, _RISES_AT)
    return np.maximum(1.02 / 60 / np.tan(np.radians(held + 10.3 / (held + 5.11))), 0)


def apparent(elevation: ArrayLike) -> np.ndarray:
    """With refraction, which is faded out at night, below where any summit could see the sun."""
    return elevation + _refraction(elevation) * np.clip(np.divide(elevation, 4) + 2, 0, 1)


@cache
def air_table() -> np.ndarray:
    """By the sine of the true elevation: the tangent of the refraction, and the optical depth at sea level.

    Each is followed by its rise to the next entry. The depth is Meinel's, over Kasten and Young's air mass.
    """
    true = np.degrees(np.arcsin(np.minimum(AIR_FROM + np.arange(1.02 * AIR_SCALE) / AIR_SCALE, 1)))
    lift = _refraction(true)
    air_mass = 1 / (np.sin(np.radians(true + lift)) + 0.50572 * (true + lift + 6.07995) ** -1.6364)
    tangent, depth = np.tan(np.radians(lift)), -math.log(0.7) * air_mass**0.678
    return np.column_stack(Air(tangent[:-1], np.diff(tangent), depth[:-1], np.diff(depth)))


def air_passes(sine: np.ndarray, height_m: float) -> np.ndarray:
    """The share of a sun's beam that reaches a height, by the sine of its true elevation."""
    depth = air_table()[((np.maximum(sine, AIR_FROM) - AIR_FROM) * AIR_SCALE).astype(int), 2]
    return np.exp(-depth * np.exp(-THINNING_PER_M * np.clip(height_m, *AIR_HEIGHTS_M)))


def beam_above_air(seconds: np.ndarray) -> np.ndarray:
    """kW/m² facing the sun."""
    return 1.361 * (1 + 0.0334 * np.cos(_anomaly((seconds - _J2000) / 86400)))


@lru_cache(maxsize=16)
def civil_zone(latitude: float, longitude: float, reach_m: tuple[float, float] = (0, 0)) -> str:
    """The name of the zone whose clocks a place keeps.

    At sea that is the zone of most land within reach to the north and east, or else the nautical one.
    """
    import tzfpy

    def zone_at(north: float, east: float) -> str:
        there = float(np.clip(latitude + north * reach_m[0] / _METRES_A_DEGREE, -90, 90))
        shift = east * reach_m[1] / _METRES_A_DEGREE / max(math.cos(math.radians(there)), 0.01)
        return str(tzfpy.get_tz((longitude + shift + 180) % 360 - 180, there) or SOLAR)

    shares = np.linspace(-1, 1, 9).tolist()
    for zones in [zone_at(0, 0)], (zone_at(north, east) for north in shares for east in shares):
        if on_land := Counter(zone for zone in zones if not zone.startswith(("Etc/", SOLAR))):
            return on_land.most_common(1)[0][0]
    return zone_at(0, 0)


def zone_named(name: str, longitude: float) -> dt.tzinfo:
    """An IANA zone, an offset or `SOLAR`."""
    name = name.strip()
    if name.lower() == SOLAR:
        return dt.timezone(dt.timedelta(hours=round(longitude / 15)))
    if name.upper() in ("Z", "UTC"):
        return dt.UTC
    if match := re.fullmatch(r"(?:UTC)?([+-])([01]?\d|2[0-3])(?::?([0-5]\d))?", name.upper()):
        offset = dt.timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return dt.timezone(-offset if match[1] == "-" else offset)
    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ParameterError(
            f"{name!r} is no time zone. Give a name such as Europe/Zurich, an offset such as +01:00, "
            f"or {SOLAR}."
        ) from None


def zone_title(moment: dt.datetime) -> str:
    """Such as "Europe/Madrid, UTC+01:00", or the offset alone if the zone has no name."""
    digits, zone = f"{moment:%z}", moment.tzinfo
    offset = f"UTC{digits[:3]}:{digits[3:5]}"
    return f"{zone}, {offset}" if isinstance(zone, zoneinfo.ZoneInfo) else offset


def moment_of(time: dt.datetime | str) -> dt.datetime:
    """From ISO 8601 text if need be. It may lack a UTC offset."""
    with suppress(TypeError, ValueError):
        if isinstance(time, dt.datetime):
            return time
        if len(time) > len("2025-12-21"):  # a date alone would pass for its midnight
            return dt.datetime.fromisoformat(time)
    raise ParameterError(f"{time!r} is not an ISO 8601 date and time, such as 2025-12-21T14:30.")
