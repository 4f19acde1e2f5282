"""Sums over a year, which go by horizons."""

import json
import sys

import numpy as np
import pytest

import skiagraph as sg
from oracles import energy
from oracles.terrain import rough_ground
from skiagraph import terrain as api
from skiagraph.cli import main
from skiagraph.jobs import projects
from skiagraph.terrain import Terrain
from skiagraph.terrain.energy import daylight
from skiagraph.terrain.weather import Weather

pytestmark = pytest.mark.emulated

PLANES = (0, 180), (30, 180), (30, 90), (45, 0)
PVLIB = {energy.GREENSBORO: (1565, 1776, 1463, 851), energy.SAND_POINT: (829, 1016, 789, 447)}
PARTS = "direct", "diffuse", "reflected"


@pytest.fixture(scope="module")
def greensboro():
    return sg.load_weather(energy.GREENSBORO)


def at_station(heights, weather, cell_size_m=1, **options):
    return Terrain(heights, cell_size_m, latitude=weather.latitude, longitude=weather.longitude, **options)


def town():
    """Blocks and a tower on a slope. The tower is further from most cells than they follow their own rays."""
    rows, columns = np.indices((44, 48))
    heights = 0.1 * rows + 0.05 * columns
    for top, left, height in (6, 8, 12), (20, 24, 9), (8, 30, 16), (30, 6, 7):
        heights[top : top + 7, left : left + 9] = height
    heights[40:43, 36:39] = 45
    return heights


@pytest.mark.parametrize("file", PVLIB, ids=["greensboro", "sand point"])
def test_open_planes_get_what_pvlib_gives_as_ground_and_as_panels(backend, file):
    weather, (rows, columns) = sg.load_weather(file), np.indices((5, 5))
    options = {"weather": weather, "step_minutes": 20, "backend": backend}
    for (tilt, azimuth), expected in zip(PLANES, PVLIB[file], strict=True):
        turn = np.radians(azimuth + 25)  # on a grid whose north is not the true one
        slope = np.tan(np.radians(tilt)) * (rows * np.cos(turn) - columns * np.sin(turn))
        ground, level = (at_station(heights, weather, true_north=25) for heights in (slope, 0 * rows))
        np.testing.assert_allclose(api.irradiation(ground, **options), expected, rtol=0.004)
        on_panels = api.irradiation(level, panel_tilt=tilt, panel_azimuth=azimuth, **options)
        np.testing.assert_allclose(on_panels, expected, rtol=0.004)


@pytest.mark.parametrize(("tilt", "azimuth", "above"), [(0, 180, 0), (35, 200, 1.5), (90, 90, 1)])
def test_shaded_parts_and_months_match_a_sum_over_hours_and_patches(
    backend, greensboro, tilt, azimuth, above
):
    cells = [(5, 12), (16, 20), (19, 28), (23, 28), (28, 37), (14, 40), (36, 30), (2, 36)]
    place = greensboro.latitude, greensboro.longitude
    expected = energy.irradiation(town(), 1, *place, cells, energy.GREENSBORO, tilt, azimuth, above)
    panels = {"panel_tilt": tilt, "panel_azimuth": azimuth, "above": above, "curvature": False}
    options = {"weather": greensboro, "monthly": True, "step_minutes": 10, "backend": backend, **panels}
    for part in PARTS:
        months = api.irradiation(at_station(town(), greensboro), part=part, **options)[
            :, *np.transpose(cells)
        ]
        # Of 1,565 kWh/m² on open ground.
        np.testing.assert_allclose(months.T, getattr(expected, part), atol=1.5)
        np.testing.assert_allclose(months.sum(axis=0), getattr(expected, part).sum(axis=1), atol=6)
    assert np.ptp(expected.direct.sum(axis=1)) > 200


@pytest.mark.parametrize("method", ["auto", "scan"])
def test_parts_and_months_add_up(backend, greensboro, method):
    land = at_station(town()[10:30, 15:35], greensboro)
    options = {"date": "2025-12-30", "days": 4, "step_minutes": 60, "method": method, "backend": backend}
    whole = api.irradiation(land, weather=greensboro, **options)
    parts = [api.irradiation(land, weather=greensboro, part=part, monthly=True, **options) for part in PARTS]
    np.testing.assert_allclose(np.sum(parts, axis=(0, 1)), whole, atol=2e-3)
    assert np.flatnonzero(np.sum(parts, axis=(0, 2, 3))).tolist() == [0, 11]


@pytest.mark.parametrize("layer", ["sun_hours", "irradiation"])
@pytest.mark.parametrize("cell_m", [1, 2000], ids=["a town", "a wide range"])
def test_a_year_by_horizons_is_the_sum_of_exact_maps(backend, layer, cell_m):
    heights = town() if cell_m == 1 else 10 * rough_ground((30, 44)) - 3500
    heights[25:28, 14:17] = np.nan
    land, call = Terrain(heights, cell_m, latitude=57.7, longitude=12), getattr(api, layer)
    exact = call(land, step_minutes=109, method="exact", backend="cpu")
    open_sky = call(Terrain([[0]], 1, latitude=57.7, longitude=12), step_minutes=109, backend="cpu").item()
    found = call(land, step_minutes=109, backend=backend)
    assert np.array_equal(np.isnan(found), np.isnan(heights))
    assert np.nanquantile(abs(found - exact), 0.999) < 0.01 * open_sky
    assert np.nanmax(exact) - np.nanmin(exact) > 0.2 * open_sky


def test_a_pit_sees_the_sky_that_its_cone_leaves_open(backend, greensboro):
    rows, columns = np.indices((61, 61)) - 30
    sky = [
        api.irradiation(
            at_station(steepness * np.hypot(rows, columns), greensboro),
            "2025-12-21",
            part="diffuse",
            panel_tilt=0,
            above=3,
            backend=backend,
        )[30, 30]
        for steepness in (1.1, 2.1)
    ]
    # The winter sun and its aureole stay behind both rims, which stand at 45° and at 63.4°.
    assert sky[1] / sky[0] == pytest.approx((1 / 5) / (1 / 2), rel=0.03)


def test_weather_from_far_away_is_questioned_and_keeps_its_solar_time(greensboro):
    elsewhere = Terrain([[0]], 1, latitude=greensboro.latitude, longitude=greensboro.longitude + 90)
    with pytest.warns(sg.SkiagraphWarning, match="km from the map"):
        east = api.irradiation(elsewhere, weather=greensboro, panel_tilt=30, panel_azimuth=90)
    assert east.item() == pytest.approx(1463, rel=0.005)


@pytest.mark.parametrize("dni", [0, 30, 300, 1800])
@pytest.mark.parametrize("sunlit_s", [2, 60, 3600])
def test_an_hour_with_little_sun_gives_a_sky_that_can_be(dni, sunlit_s):
    weather = Weather("steady", 0, 0, np.tile([[100.0], [dni], [100]], 8784), 0)
    elevation = np.array([0.01, 1, 5, 30, 89])
    times, seconds = 86400.0 * np.arange(5) + 1800, np.full(5, float(sunlit_s))
    light = daylight(times, seconds, elevation, weather, 0)
    assert (light.beam <= 1.42 * sunlit_s / 3600).all()  # the sun above the air, in January
    assert (light.isotropic >= 0).all() and (light.isotropic / 2 + light.horizon >= 0).all()
    assert (abs(light.horizon) < 0.1).all()
    on_level = light.isotropic + light.circumsolar * np.sin(np.radians(elevation.clip(5)))
    np.testing.assert_allclose(on_level, 0.1, rtol=0.05)


def test_panels_face_the_equator():
    for latitude, azimuth in (40, 180), (-40, 0):
        land, options = (
            Terrain([[0]], 1, latitude=latitude, longitude=0),
            {"date": "2025-03-20", "panel_tilt": 40},
        )
        assert api.irradiation(land, **options) == api.irradiation(land, panel_azimuth=azimuth, **options)


def test_one_absurd_height_leaves_the_others_their_light():
    heights, options = np.zeros((3, 9)), {"date": "2025-03-20", "panel_tilt": 0}
    heights[0, 0] = -3.4e38
    found, plain = (
        api.irradiation(Terrain(one, 1, latitude=40, longitude=0), **options) for one in (heights, [[0]])
    )
    assert found[2, 8] == pytest.approx(plain.item(), rel=2e-3)


def test_a_missing_pvlib_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pvlib", None)
    for weather in None, energy.GREENSBORO:
        with pytest.raises(sg.SkiagraphError, match="pip install pvlib"):
            api.irradiation(Terrain([[0]], 1, latitude=0, longitude=0), "2025-01-01", weather=weather)


def test_the_polar_night_has_no_light(backend, greensboro):
    land = Terrain(np.zeros((2, 2)), 1, latitude=85, longitude=0)
    assert not api.irradiation(land, "2025-12-21", backend=backend).any()
    with pytest.warns(sg.SkiagraphWarning, match="km from the map"):
        assert not api.irradiation(land, "2025-12-21", weather=greensboro, backend=backend).any()


def test_files_and_messages_say_which_sky_they_had(tmp_path, capsys):
    rasterio = pytest.importorskip("rasterio")
    np.save(tmp_path / "land.npy", np.zeros((3, 3)))
    words = (
        f"shadow {tmp_path}/land.npy --cell-size 1 --latitude 36.1 --longitude -79.95 -o {tmp_path}/out.tif"
    )
    found = []
    for more in ["--layer", "irradiation"], ["--weather", str(energy.GREENSBORO)]:
        assert main([*words.split(), *more]) == 0
        with rasterio.open(tmp_path / "out.tif") as file:
            found.append((file.read(1)[1, 1], file.tags()["LIGHT"], capsys.readouterr().err))
    (bound, *said), (real, tag, told) = found
    assert all("clear-sky bound" in text for text in said) and 1.2 * real < bound < 1.6 * real
    assert (real, tag, told) == (pytest.approx(1565, rel=0.004), "global, weather of 36.10° N 79.95° W", "")


def test_irradiation_that_version_1_saved_stays_one_day_of_direct_light(tmp_path):
    saved = {
        "format": "skiagraph-preset",
        "version": 1,
        "workspace": "terrain",
        "params": {"layer": "irradiation"},
    }
    (tmp_path / "a.json").write_text(json.dumps(saved))
    params = projects.load_preset(tmp_path / "a.json", "terrain")
    assert (params.part, params.period) == ("direct", (params.date, params.date))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"days": 1}, "date"),
        ({"part": "sky"}, "part"),
        ({"panel_azimuth": 90}, "tilt"),
        ({"weather": 5}, "weather"),
        ({"weather": "absent.epw"}, "absent.epw"),
    ],
)
def test_bad_options_name_their_cause(options, cause):
    with pytest.raises(sg.SkiagraphError, match=cause):
        api.irradiation(Terrain([[0]], 1, latitude=0, longitude=0), **options)
