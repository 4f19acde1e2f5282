"""From a file's rows to one whole year, checked against the sun."""

import datetime
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from skiagraph.core.errors import FileError, note
from skiagraph.terrain.weather.model import HOUR_S, LEAP_DAY, MONTH_STARTS, Floats, Weather, hour_of_year
from skiagraph.terrain.weather.readers import Records

_HOURS = 366 * 24
_PLAUSIBLE = (-50, 1800)
"""W/m². Sensors read a little below zero at night; the marks for a gap, such as 9999, are outside."""
_MOST_FILLED = 0.02
"""Of the hours of daylight: about a week."""
_CLOCK_TOLERANCE_S = 300
_WELL_UP = 0.17
"""The sine of 10°. No cloud then keeps all light out."""
_NIGHT = -0.2
"""Likewise, in the middle of an hour that the sun has no part in."""
_CLEARNESS = (0.01, 0.9)
"""A year's share of the light above the air. Real climates have 0.3 to 0.8; a made-up year, less."""
_MOST_AT_NIGHT = 0.02
_MOST_MISFIT = 0.15
_TURN_PER_S = 2 * np.pi / 86400


def whole_year(name: str, records: Records) -> Weather:
    if not (abs(records.latitude) <= 90 and abs(records.longitude) <= 360 and abs(records.start_s) < 86400):
        raise FileError(
            f"{name} has an impossible place or time zone in its header: latitude {records.latitude:g}, "
            f"longitude {records.longitude:g}, {-records.start_s / HOUR_S:+g} h."
        )
    slots = hour_of_year(records.hours)
    hours = np.count_nonzero(np.diff(slots, prepend=-1))
    records = _without_outages(name, records, slots)
    light = _means(slots, records.irradiances)
    if (count := round(hours / _HOURS)) > 1:
        new_years = np.flatnonzero(np.diff(slots) < 0) + 1
        if len(new_years) > 2 * count:
            raise FileError(f"The rows of {name} are not in order of time. Sort them.")
        years = map(_means, np.split(slots, new_years), np.split(records.irradiances, new_years, axis=1))
        light = _typical(np.array(list(years)), light)
        note(f"{name} holds {count} years. Each month is the most typical one, scaled to that month's mean.")
    records = records._replace(start_s=records.start_s + _clock_error_s(name, records, light))
    level, swing, hour_angle = _sun(records)
    cos_zenith = level + swing * np.cos(hour_angle)
    light = _filled(name, light, cos_zenith)

    # EPW's unit is Wh/m² in the interval, but most programs write W/m² whatever the interval.
    if len(slots) > 1.5 * hours and light[0].max() < 700 * cos_zenith.max():
        raise FileError(f"{name} has several rows an hour, too dim to be in W/m². Save it by the hour.")
    _check_components(name, light, cos_zenith)
    light.setflags(write=False)
    return Weather(name, float(records.latitude), float(records.longitude), light, float(records.start_s))


def _without_outages(name: str, records: Records, slots: NDArray[np.int64]) -> Records:
    """A logger that is down writes zeros. A day without global light, or without its parts, is a gap."""
    ghi, dni, dhi = records.irradiances > 0
    for column, lit in ("direct or diffuse", dni | dhi), ("global", ghi):
        if not lit.any():
            raise FileError(f"{name} has no {column} irradiance. Use a file with all three.")
    level, swing, hour_angle = _sun(records)
    day = np.cumsum(np.diff(slots // 24, prepend=slots[0] // 24) != 0)
    sunny, has_global, has_parts = (
        np.bincount(day, rows)[day] > 0
        for rows in ((level + swing * np.cos(hour_angle))[slots] > _WELL_UP, ghi, dni | dhi)
    )
    return records._replace(
        irradiances=np.where(sunny & ~(has_global & has_parts), np.nan, records.irradiances)
    )


def _means(slots: NDArray[np.int64], irradiances: Floats) -> Floats:
    """For each hour of a leap year. NaN where no row has all three components."""
    good = ((_PLAUSIBLE[0] <= irradiances) & (irradiances <= _PLAUSIBLE[1])).all(axis=0)
    sums = np.array([np.bincount(slots[good], np.maximum(one[good], 0), _HOURS) for one in irradiances])
    counts = np.bincount(slots[good], minlength=_HOURS)
    return np.asarray(sums / np.where(counts, counts, np.nan))


def _typical(years: Floats, mean: Floats) -> Floats:
    """Real months, since the mean of clear and dull hours is a haze, which gives tilted planes too much."""
    months = []
    for start, stop in pairwise(24 * MONTH_STARTS):
        choices, usual = years[..., start:stop], mean[:, start:stop]
        known = np.isfinite(choices[:, 0]).sum(axis=1)
        choices = np.where(np.isnan(choices), usual, choices)[known >= 0.9 * known.max()]
        totals, wanted = np.nansum(choices, axis=2), np.nansum(usual, axis=1)
        best = np.abs(totals - wanted).sum(axis=1).argmin()
        ghi, dni, dhi = choices[best]
        has, wants = (np.array([total[0] - total[2], total[2]]) for total in (totals[best], wanted))
        direct, diffuse = np.divide(wants, has, out=np.ones(2), where=(has > 0) & (wants > 0))
        months.append([direct * (ghi - dhi) + diffuse * dhi, direct * dni, diffuse * dhi])
    return np.asarray(np.maximum(np.concatenate(months, axis=1), 0))


def _sun(records: Records) -> tuple[Floats, Floats, Floats]:
    """The terms of cos z = level + swing cos(hour angle), in the middle of each hour."""
    from pvlib.solarposition import declination_spencer71, equation_of_time_spencer71

    seconds = (np.arange(_HOURS) + 0.5) * HOUR_S + records.start_s
    day = seconds / 86400 + 0.5 - (np.arange(_HOURS) >= 24 * (LEAP_DAY + 1))
    declination, latitude = declination_spencer71(day), np.radians(records.latitude)
    solar_s = seconds + 240 * records.longitude + 60 * equation_of_time_spencer71(day)
    hour_angle = solar_s * _TURN_PER_S - np.pi
    return np.sin(latitude) * np.sin(declination), np.cos(latitude) * np.cos(declination), hour_angle


def _clock_error_s(name: str, records: Records, light: Floats) -> float:
    """The shift in time at which GHI = DNI cos z + DHI holds, if it holds far better than with none.

    Older PVGIS files state no offset, and converters leave UTC under a local header. The equation is linear
    in the shift's cosine and sine, so least squares finds it.
    """
    sunny = light[1] > 50
    if np.count_nonzero(sunny) < 100:
        return 0
    (ghi, dni, dhi), (level, swing, hour_angle) = light[:, sunny], np.array(_sun(records))[:, sunny]
    terms = (dni * swing * [np.cos(hour_angle), -np.sin(hour_angle)]).T
    rest = ghi - dhi - dni * level
    cosine, sine = np.linalg.lstsq(terms, rest, rcond=None)[0]
    turn = np.arctan2(sine, cosine)
    stated, shifted = (np.linalg.norm(terms @ [np.cos(by), np.sin(by)] - rest) for by in (0, turn))
    error_s = 60 * round(turn / _TURN_PER_S / 60)
    if abs(error_s) <= _CLOCK_TOLERANCE_S or shifted > min(stated / 2, _MOST_MISFIT * np.linalg.norm(ghi)):
        return 0
    minutes = f"{abs(error_s) // 60} minutes {'later' if error_s > 0 else 'earlier'}"
    note(f"The light in {name} fits the sun of {minutes} than the file says, so its hours are moved.")
    return float(error_s)


def _filled(name: str, light: Floats, cos_zenith: Floats) -> Floats:
    """A gap is interpolated between the same hour of the days around it, unless it is at night."""
    days, sun = light.reshape(3, 366, 24).copy(), cos_zenith.reshape(366, 24)
    days[:, LEAP_DAY] = np.where(np.isnan(days[:, LEAP_DAY]), days[:, LEAP_DAY - 1], days[:, LEAP_DAY])
    days[:, np.isnan(days[0]) & (sun < -0.1)] = 0
    gaps = np.isnan(days[0])
    if not gaps.any():
        return days.reshape(3, -1)
    count = np.count_nonzero(lost := gaps & (sun > 0))
    if count > _MOST_FILLED * np.count_nonzero(sun > 0):
        new_year = datetime.date(2000, 1, 1)
        first, last = (new_year + datetime.timedelta(int(day)) for day in np.nonzero(lost)[0][[0, -1]])
        raise FileError(
            f"{name} has no irradiance for {count:,} hours of daylight between {first.day} {first:%B} and "
            f"{last.day} {last:%B}. Use a file with a whole year."
        )
    for hour in np.flatnonzero(gaps.any(axis=0)):
        known = np.flatnonzero(~gaps[:, hour])
        for series in days[:, :, hour]:
            series[:] = np.interp(np.arange(366), known, series[known], period=366) if len(known) else 0
    if count:
        note(f"{name} lacks {count} of its hours of daylight. They are filled in from the days around them.")
    return days.reshape(3, -1)


def _check_components(name: str, light: Floats, cos_zenith: Floats) -> None:
    ghi, dni, dhi = light
    up = np.maximum(cos_zenith, 0)
    if not _CLEARNESS[0] < ghi.sum() / (1361 * up.sum()) < _CLEARNESS[1]:
        raise FileError(
            f"{name} has {ghi.sum() / 1000:,.1f} kWh/m² of global light a year, which is impossible at its "
            "latitude. Check that its values are in W/m²."
        )
    if (share := light[:, cos_zenith < _NIGHT].sum() / light.sum()) > _MOST_AT_NIGHT:
        raise FileError(
            f"{name} has {share:.0%} of its light at night. Check its place, time zone and columns."
        )
    parts = dni * up + dhi
    if (misfit := abs(ghi - parts).sum() / ghi.sum()) > _MOST_MISFIT:
        raise FileError(
            f"The global light in {name} differs by {misfit:.0%} from its direct and diffuse light together, "
            "and no shift of its clock mends that. Check its place and columns."
        )
    if abs((share := ghi.sum() / parts.sum()) - 1) > 0.05:
        note(
            f"The global light in {name} is {share:.0%} of its direct and diffuse light together. "
            "Check its place, time zone and columns."
        )
