"""Weather files, written here from pvlib's Greensboro year in each format's own convention for time."""

import json
import pickle
import re
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pvlib
import pytest

from oracles.energy import GREENSBORO
from skiagraph.core.errors import FileError, SkiagraphWarning, collecting_notes
from skiagraph.core.inputs import collecting_inputs
from skiagraph.terrain.weather import load_weather

LIGHT = np.loadtxt(GREENSBORO, int, delimiter=",", skiprows=2, usecols=(4, 7, 10))
IN_UTC = np.roll(LIGHT, 5, axis=0)
CLOCK = pd.date_range("2019-01-01", periods=8760, freq="h")
DATES = list(zip(CLOCK.month, CLOCK.day, CLOCK.hour, strict=True))
STAMPS = [f"{month:02}{day:02}:{hour:02}" for month, day, hour in DATES]
PLACE = "Latitude (decimal degrees): 36.100\nLongitude (decimal degrees): -79.950\nElevation (m): 273\n"
SITE = {"latitude": 36.1, "longitude": -79.95}
NOON = 171 * 24 + 12


def posix(*date):
    return datetime(*date, tzinfo=UTC).timestamp()


def year_of(weather):
    return np.transpose(weather.during(posix(2025, 1, 1, 5), posix(2026, 1, 1, 5))[1:])


def epw(light=LIGHT, dates=DATES, source="NC,USA,TMY3,723170", comment="", minutes=(60,)):
    header = [
        f"LOCATION,Grünsboro,{source},36.1,-79.95,-5.0,273",
        "DESIGN CONDITIONS,0",
        "TYPICAL/EXTREME PERIODS,0",
    ]
    header += [
        "GROUND TEMPERATURES,0",
        "HOLIDAYS/DAYLIGHT SAVINGS,No,0,0,0",
        "COMMENTS 1,",
        f"COMMENTS 2,{comment}",
    ]
    rows = [
        f"1999,{month},{day},{hour + 1},{minute},?,1.5,1,80,99000,0,0,300,{ghi},{dni},{dhi},0,0"
        for (month, day, hour), (ghi, dni, dhi) in zip(dates, light.tolist(), strict=False)
        for minute in minutes
    ]
    return "\n".join([*header, f"DATA PERIODS,1,{len(minutes)},Data,Sunday,1/1,12/31", *rows, ""])


def pvgis_epw(comment="Irradiance Time Offset (h):-0.5"):
    return epw(IN_UTC, source="-,unknown,ECMWF/ERA,unknown", comment=comment)


def pvgis_csv(offset="Irradiance Time Offset (h): 0.5\n"):
    months = "".join(f"{month},2019\n" for month in range(1, 13))
    rows = "".join(
        f"2019{at}00,{g},{b},{d},1.5\n" for at, (g, b, d) in zip(STAMPS, IN_UTC.tolist(), strict=True)
    )
    return (
        f"{PLACE}{offset}month,year\n{months}time(UTC),G(h),Gb(n),Gd(h),T2m\n{rows}\nPVGIS (c) European Union"
    )


def pvgis_json():
    keys = "time(UTC)", "G(h)", "Gb(n)", "Gd(h)"
    rows = [
        dict(zip(keys, (f"2019{at}00", *row), strict=True))
        for at, row in zip(STAMPS, IN_UTC.tolist(), strict=True)
    ]
    inputs = {"location": SITE | {"irradiance_time_offset": 0.5}}
    return json.dumps(
        {"inputs": inputs, "outputs": {"months_selected": [], "tmy_hourly": rows}, "meta": {"inputs": {}}}
    )


@cache
def elevations():
    return (
        pvlib.solarposition.spa_python(CLOCK + pd.Timedelta("30min"), **SITE)["elevation"].to_numpy().clip(0)
    )


def pvgis_series(gains, reflected=0):
    light = IN_UTC[:, 1] * np.sin(np.radians(elevations())), IN_UTC[:, 2], elevations()
    rows = "".join(
        f"{year}{at}30,{gain * beam:.2f},{gain * sky},{reflected},{sun:.2f},0.0\n"
        for year, of_hours in gains.items()
        for at, gain, beam, sky, sun in zip(STAMPS, np.broadcast_to(of_hours, 8760), *light, strict=True)
    )
    header = f"{PLACE}Radiation database:\tERA5\n\n\nSlope: 0 deg.\n"
    return f"{header}time,Gb(i),Gd(i),Gr(i),H_sun,Int\n{rows}\nInt: 1 means reconstructed"


def resaved(text):
    rows = [
        line.replace(".", ",") + ";" * (40 - line.count(";")) for line in text.replace(",", ";").splitlines()
    ]
    return "\r\n".join([*rows, ";" * 40])


def tmy3_resaved():
    text = GREENSBORO.read_text().replace("\n0", "\n").replace("/0", "/")
    return (
        re.sub(r"/\d\d(\d\d),", r"/\1,", text).replace("24:00", "24:00:00").replace("PIEDMONT", "PIEDMONT,")
    )


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "site.dat").write_bytes(text.encode(encoding))
        return load_weather(tmp_path / "site.dat")

    return load


@pytest.fixture(scope="module")
def greensboro():
    return load_weather(GREENSBORO)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (tmy3_resaved, "utf-8-sig"),
        (epw, "latin-1"),
        (lambda: epw(minutes=(30, 60)), "utf-8"),
        (lambda: resaved(epw()), "utf-16"),
        (pvgis_epw, "utf-8"),
        (pvgis_csv, "utf-8"),
        (lambda: resaved(pvgis_csv()), "utf-8"),
        (pvgis_json, "utf-8-sig"),
    ],
)
def test_every_format_gives_the_same_light_at_the_same_time(load, text, encoding):
    weather = load(text(), encoding)
    assert (weather.name, weather.latitude, weather.longitude) == ("site.dat", 36.1, -79.95)
    assert np.array_equal(year_of(weather), LIGHT)


@pytest.mark.parametrize(
    ("text", "shift"),
    [
        (lambda: pvgis_csv(offset=""), "(29|30) minutes later"),
        (lambda: epw(IN_UTC), "30[01] minutes earlier"),
    ],
)
def test_a_clock_that_does_not_fit_the_sun_is_set_by_it(load, text, shift):
    with pytest.warns(SkiagraphWarning, match=shift):
        hours = load(text()).during(posix(2025, 6, 21, 17, 5), posix(2025, 6, 21, 17, 55))
    assert np.array_equal(np.transpose(hours[1:]), LIGHT[[NOON]])


def test_a_series_gives_real_months_with_the_mean_totals(load):
    with pytest.warns(SkiagraphWarning, match="3 years"):
        weather = load(pvgis_series({2017: 0.25 + 0.25 * (CLOCK.day % 2), 2018: 0.9, 2019: 1}))
    high = np.roll(elevations(), -5) > 5
    gain = (0.375 + 0.9 + 1) / 3  # hourly means would swing by 5% from day to day
    np.testing.assert_allclose(year_of(weather)[high, 1:], gain * LIGHT[high, 1:], rtol=0.025, atol=0.1)
    assert year_of(weather)[:, 2].sum() == pytest.approx(gain * LIGHT[:, 2].sum(), rel=0.002)


@pytest.mark.parametrize("year", [1600, 1900, 1969, 2024, 2400])
def test_the_year_repeats_on_any_other(greensboro, year):
    start, stop = posix(year, 1, 1, 5) + 0.25, posix(year + 1, 1, 1, 5) - 100
    edges, *light = pickle.loads(pickle.dumps(greensboro)).during(start, stop)
    days = [*range(59), *[58] * (year in (1600, 2024, 2400)), *range(59, 365)]
    assert np.array_equal(np.transpose(light), LIGHT.reshape(365, 24, 3)[days].reshape(-1, 3))
    assert list(np.diff(edges)) == [3599.75, *[3600] * (24 * len(days) - 2), 3500]
    assert (edges[0], edges[-1]) == (start, stop)


def test_a_leap_day_is_used_in_leap_years_only(load):
    dates = [*DATES[: 59 * 24], *((2, 29, hour) for hour in range(24)), *DATES[59 * 24 :]]
    weather = load(epw(np.insert(LIGHT, 59 * 24, LIGHT[50 * 24 : 51 * 24], axis=0), dates))
    assert np.array_equal(year_of(weather), LIGHT)
    assert np.array_equal(
        weather.during(posix(2028, 2, 29, 5), posix(2028, 3, 1, 5)).ghi, LIGHT[1200:1224, 0]
    )


@pytest.mark.parametrize("mark", [9999, -9900, "", "n/a"])
def test_a_short_gap_is_filled_from_the_days_around_it(load, mark):
    light = LIGHT.astype(object)
    light[NOON, 1] = light[::24] = mark  # midnights are no loss
    with pytest.warns(SkiagraphWarning, match="lacks 1 of its hours of daylight"):
        year = year_of(load(epw(light)))
    assert list(year[NOON]) == list((LIGHT[NOON - 24] + LIGHT[NOON + 24]) / 2)
    assert np.array_equal(np.delete(year, NOON, axis=0), np.delete(LIGHT, NOON, axis=0))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lambda: epw(LIGHT[: 181 * 24]), "between 1 July and 31 December"),
        (lambda: epw(LIGHT[:0]), "no hours"),
        (lambda: epw(LIGHT * [1, 0, 0]), "no direct or diffuse"),
        (lambda: epw(LIGHT * [0, 1, 1]), "no global"),
        (lambda: epw(LIGHT * (CLOCK.month != 7)[:, None]), "between 1 July and 31 July"),
        (lambda: epw(np.where((CLOCK.month == 7)[:, None], LIGHT * [1, 0, 0], LIGHT)), "and 31 July"),
        (lambda: epw(LIGHT // 20 / 50), "1.5 kWh/m² .* in W/m²"),
        (lambda: epw(LIGHT * [0.5, 1, 1]), "no shift of its clock"),
        (lambda: epw(LIGHT[:, [0, 2, 1]]), "no shift of its clock"),
        (lambda: epw(np.roll(LIGHT[:, :1] * [1, 0, 1], 8, axis=0)), "at night"),
        (lambda: epw(LIGHT / 2, minutes=(30, 60)), "several rows an hour"),
        (lambda: epw().replace("36.1", "361", 1), "latitude 361"),
        (lambda: epw().replace(",1013,", ',"1,013",'), "1.013 seems to group thousands"),
        (lambda: GREENSBORO.read_text().split("\n", 1)[1], "its first line"),
        (lambda: GREENSBORO.read_text().replace("01/02/1988", "01.02.1988"), "'01.02.1988 01:00' is not MM"),
        (lambda: pvgis_csv()[:20000], "a typical year has 8,760"),
        (lambda: pvgis_series({2019: 1}, reflected=0.5), "slope of 0"),
        (lambda: "x,y,z\n1,2,3\n", "no EPW, TMY3 or PVGIS"),
        (lambda: "", "no EPW, TMY3 or PVGIS"),
    ],
)
def test_a_file_that_cannot_give_a_year_is_refused_with_the_cause(load, text, cause):
    with pytest.raises(FileError, match=rf"site\.dat .*{cause}"):
        load(text())


def test_components_that_do_not_add_up_are_questioned(load):
    with pytest.warns(SkiagraphWarning, match="is 90% of"):
        load(epw(LIGHT * [0.9, 1, 1]))


def test_a_day_of_zeros_is_a_gap(load):
    light = LIGHT.copy()
    light[NOON - 12 : NOON + 12] = 0
    with pytest.warns(SkiagraphWarning, match="hours of daylight"):
        assert list(year_of(load(epw(light)))[NOON]) == list((LIGHT[NOON - 24] + LIGHT[NOON + 24]) / 2)


def test_an_outage_in_one_of_several_years_does_not_dim_its_month(load):
    with pytest.warns(SkiagraphWarning, match="2 years"):
        weather = load(pvgis_series({2018: 1.0 * (CLOCK.month != 7), 2019: 1}))
    assert year_of(weather)[:, 2].sum() == pytest.approx(LIGHT[:, 2].sum(), rel=0.002)


def test_a_name_like_an_address_is_a_file_and_is_reported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("http.epw").write_text(epw(), "utf-8")
    with collecting_inputs() as inputs:
        assert load_weather("http.epw").name == "http.epw"
    assert tmp_path / "http.epw" in inputs


def test_weather_from_far_away_is_questioned(greensboro):
    with collecting_notes() as notes:
        greensboro.question(36.1, 280.05)
        greensboro.question(36.9, -79.95)
        greensboro.question(38.1, -79.95)
    assert len(notes) == 1
    assert "222 km" in notes[0]
