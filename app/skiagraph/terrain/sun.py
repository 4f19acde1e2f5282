"""Where the sun stands, from the low-precision solar series in Meeus's Astronomical Algorithms."""

import datetime as dt
import re
import zoneinfo
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from skiagraph.core.errors import ParameterError
from skiagraph.terrain.sweep import Sun

DISC_RADIUS = 0.2666
"""Degrees."""
_RISES_AT = -0.5739  # the true elevation that refraction lifts to 0
_J2000 = 946_728_000  # as a POSIX time


@dataclass(frozen=True)
class Site:
    """A place under the sky. Times are POSIX seconds, and azimuths count from the grid's north."""

    latitude: float
    longitude: float
    true_north: float = 0.0

    def sun(self, moment: dt.datetime) -> Sun:
        return Sun(*map(float, self.track(moment.timestamp())))

    def track(self, seconds: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Azimuths and refracted elevations."""
        azimuth, elevation = self._unrefracted(seconds)
        return (azimuth + self.true_north) % 360, elevation + _refraction(elevation)

    def daylight(self, start: float, stop: float, step: float) -> tuple[np.ndarray, np.ndarray]:
        """The middle and the length of each step with the sun up. Those at dawn and dusk are cut short."""
        edges = np.append(np.arange(start, stop, step), stop)
        up = self._is_up(edges)
        begins, ends = edges[:-1].copy(), edges[1:].copy()
        dawn, dusk = up[1:] & ~up[:-1], up[:-1] & ~up[1:]
        begins[dawn] = self._crossing(begins[dawn], ends[dawn])
        ends[dusk] = self._crossing(ends[dusk], begins[dusk])
        some = up[:-1] | up[1:]
        return (begins[some] + ends[some]) / 2, ends[some] - begins[some]

    def _is_up(self, seconds: np.ndarray) -> np.ndarray:
        return self._unrefracted(seconds)[1] > _RISES_AT

    def _crossing(self, dark: np.ndarray, light: np.ndarray) -> np.ndarray:
        """When the sun meets the horizon between each pair of times, to a 500th of their distance."""
        tried = np.linspace(dark, light, 257)
        share = (np.count_nonzero(~self._is_up(tried), axis=0) - 0.5) / 256
        return dark + share * (light - dark)

    def _unrefracted(self, seconds: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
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
        return np.degrees(np.arctan2(east, north)), np.degrees(np.arctan2(up, level)) - parallax


def _anomaly(days: np.ndarray) -> np.ndarray:
    return np.radians(357.52911 + 0.98560028 * days)


def _refraction(elevation: np.ndarray) -> np.ndarray:
    """Saemundsson's formula at 1010 hPa and 10 °C, faded out below the horizon to avoid a jump."""
    held = np.maximum(elevation, -1.0)
    lift = 1.02 / 60 / np.tan(np.radians(held + 10.3 / (held + 5.11)))
    return np.maximum(lift, 0) * held.clip(max=-1) / np.minimum(elevation, -1.0)


def direct_beam(seconds: np.ndarray, elevation: np.ndarray, height_m: float) -> np.ndarray:
    """kW/m² facing the sun under a clear sky: Meinel's attenuation over Kasten and Young's air mass."""
    elevation = np.maximum(elevation, 0)
    air_mass = 1 / (np.sin(np.radians(elevation)) + 0.50572 * (elevation + 6.07995) ** -1.6364)
    pressure = np.exp(-np.clip(height_m, -500, 9000) / 8435)
    nearness = 1 + 0.0334 * np.cos(_anomaly((seconds - _J2000) / 86400))
    return 1.361 * nearness * 0.7 ** ((air_mass * pressure) ** 0.678)


def zone_named(name: str, longitude: float) -> dt.tzinfo:
    """An IANA zone or an offset. No name gives the whole hours nearest to the longitude's solar time."""
    name = name.strip()
    if not name:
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
            f"{name!r} is no time zone. Give a name such as Europe/Zurich, or an offset such as +01:00."
        ) from None


def aware(time: dt.datetime | str) -> dt.datetime:
    """A moment with its UTC offset, from ISO 8601 text if need be."""
    example = "such as 2025-12-21T14:30+01:00"
    try:
        moment = time if isinstance(time, dt.datetime) else dt.datetime.fromisoformat(time)
    except (TypeError, ValueError):
        raise ParameterError(f"{time!r} is not an ISO 8601 date and time, {example}.") from None
    if moment.utcoffset() is None:
        raise ParameterError(f"The time {moment.isoformat()} needs Z or a UTC offset, {example}.")
    return moment
