"""How the sun moves while playing, and in films."""

import calendar
import datetime as dt

import numpy as np

from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.sunlight.horizon import SunPath
from skiagraph.ui.panel import Movie

DEGREES_A_SECOND = 24
DAYS_A_SECOND = 24
_HOURS_A_SECOND = 1.0


def later_in_year(date: dt.date, days: int) -> dt.date:
    """December runs into January of the same year."""
    day = (date.timetuple().tm_yday - 1 + days) % (365 + calendar.isleap(date.year))
    return dt.date(date.year, 1, 1) + dt.timedelta(day)


def days_later(params: TerrainParams, days: int) -> TerrainParams:
    """A whole year's sum would stand still, so it gives way to that of its days."""
    whole_year = params.whole_year and not params.sums_days
    return params.replace(date=later_in_year(params.date, days), whole_year=whole_year)


def _daylight(path: SunPath) -> tuple[float, float]:
    """From dawn to dusk on the clock, or the whole day where there are none."""
    light = np.flatnonzero(path.elevations[:-1] > -2)
    if len(light) < 2:
        return 0, 24
    dawn, dusk = (path.time(int(index)) for index in light[[0, -1]])
    return dawn.hour + dawn.minute / 60, dusk.hour + dusk.minute / 60


def later_in_day(hour: float, seconds: float, path: SunPath) -> float:
    """The night is skipped."""
    dawn, dusk = _daylight(path)
    hour += _HOURS_A_SECOND * seconds
    return hour if dawn <= hour <= dusk else dawn


def movies(params: TerrainParams, path: SunPath | None) -> list[Movie]:
    films = []
    if params.has_one_sun and path:
        dawn, dusk = _daylight(path)
        films.append(
            Movie("A day", lambda t: params.replace(sun_from="time", hour=dawn + t * (dusk - dawn)), 10)
        )
    if (params.has_one_sun or params.sums_days) and path:

        def in_year(t: float) -> TerrainParams:
            return days_later(params.replace(sun_from="time"), int(365 * t))

        films.append(Movie("A year", in_year, 12))
    if params.has_one_sun:
        films.append(
            Movie(
                "The sun circling",
                lambda t: params.replace(sun_from="angles", azimuth=params.azimuth + 360 * t),
                10,
            )
        )
    return films
