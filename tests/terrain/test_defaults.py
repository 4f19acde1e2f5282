"""With no option given, a map that has a place curves, and each cell has its own sun and width."""

import json

import numpy as np
import pytest

import skiagraph as sg
from oracles.terrain import hours_above, marched, rough_ground
from skiagraph import terrain as api
from skiagraph.cli import main
from skiagraph.jobs import projects
from skiagraph.terrain import Terrain
from skiagraph.terrain.params import TerrainParams

EARTH_M = 6_371_000


def on_earth(heights, cell_size_m, latitude=46, longitude=7):
    return Terrain(heights, cell_size_m, latitude=latitude, longitude=longitude)


def tile(heights):
    """Five degrees square, about 65° N on WGS 84. Also its rows' latitudes and widths."""
    rows, columns = heights.shape
    latitudes = 62.5 + 5 * (np.arange(rows)[::-1] + 0.5) / rows
    phi = np.radians(latitudes)
    flattening = 1 - 0.00669438 * np.sin(phi) ** 2
    dy = np.radians(5 / rows) * 6_335_439 / flattening**1.5
    dx = np.radians(5 / columns) * 6_378_137 * np.cos(phi) / flattening**0.5
    sizes = np.column_stack([dy, dx])
    land = Terrain(heights, sizes[rows // 2], row_cell_size_m=sizes, latitude=65, longitude=20)
    return land, latitudes, dx


@pytest.mark.parametrize(("radius_km", "air"), [(6371, 0.13), (1737.4, 0)])
@pytest.mark.parametrize("elevation", [3, 5])
def test_a_ridges_shadow_follows_its_bodys_curve(backend, radius_km, air, elevation):
    heights = np.zeros((3, 1601))
    heights[:, 800] = 2000
    land = Terrain(heights, 100, latitude=0, longitude=0, radius_km=radius_km)
    shadow = api.shadow_height(land, 270, elevation, backend=backend)
    # The ray sinks by d tan e, and the ground by d² / 2R.
    length = np.roots([(1 - air) / (2000 * radius_km), -np.tan(np.radians(elevation)), 2000]).min()
    assert np.count_nonzero(shadow[1, 801:] > 0.01) == int(length / 100)


@pytest.mark.parametrize(("azimuth", "elevation"), [(175, 15), (290, 2), (45, 6)])
def test_one_sun_is_within_2_cm_of_a_float64_march_in_every_cell(backend, azimuth, elevation):
    heights = rough_ground((60, 70)).astype(np.float32)
    heights[40, 45] += 300
    rows, columns = np.indices(heights.shape)
    fall = 30**2 * ((rows - 29.5) ** 2 + (columns - 34.5) ** 2) * 0.87 / (2 * EARTH_M)
    expected = marched(heights - fall, (30, 30), azimuth, elevation, 256)
    shadow = api.shadow_height(on_earth(heights, 30), azimuth, elevation, backend=backend)
    np.testing.assert_allclose(shadow, expected, atol=0.02)


def test_a_summit_sees_the_sun_below_level(backend):
    heights = np.zeros((3, 41))
    heights[1, 20] = 2000
    hours = api.sun_hours(on_earth(heights, 100), "2025-06-21", backend=backend)
    dip = np.degrees(np.sqrt(2 * 2000 * 0.87 / EARTH_M))
    assert hours[1, 20] == pytest.approx(hours_above(-0.574 - dip, 46, 23.438), abs=0.02)


def test_each_row_of_a_wide_tile_has_its_own_day(backend):
    land, latitudes, _ = tile(np.zeros((60, 60)))
    hours = api.sun_hours(land, "2025-12-21", backend=backend)
    expected = hours_above(-0.574, latitudes, -23.438)
    assert expected[0] == 0 and expected[-1] > 4.7
    sure = (expected == 0) | (expected > 1)  # between them a day's length changes too fast to tell
    np.testing.assert_allclose(hours[sure, 30], expected[sure], atol=0.03)


def test_each_row_of_a_wide_tile_has_its_own_width(backend):
    heights = np.zeros((60, 600))
    heights[:, 400] = 1000
    land, _, width = tile(heights)
    shadow = api.shadow_height(land, 90, 5, curvature=False, backend=backend)
    np.testing.assert_allclose(shadow[:, 380], 1000 - 20 * width * np.tan(np.radians(5)), atol=0.02)


def test_a_flat_roof_gets_the_light_of_open_ground_right_to_its_edge(backend):
    heights = np.zeros((40, 40))
    heights[15:25, 15:25] = 10
    energy = api.irradiation(on_earth(heights, 1), "2025-03-20", step_minutes=20, backend=backend)
    open_ground = api.irradiation(
        on_earth(np.full((3, 3), 10), 1), "2025-03-20", step_minutes=20, backend=backend
    )
    np.testing.assert_allclose(energy[15:25, 15:25], open_ground[1, 1], rtol=1e-3)


def test_the_air_over_a_beach_does_not_depend_on_the_mountains_behind_it(backend):
    def beach(inland):
        heights = np.zeros((40, 9))
        heights[:20] = inland
        return api.irradiation(on_earth(heights, 100), "2025-12-21", part="direct", backend=backend)[39, 4]

    assert beach(3000) == pytest.approx(beach(0), rel=1e-3)


def test_the_moon_has_no_clock():
    with pytest.raises(sg.SkiagraphError, match="Earth alone"):
        api.irradiation(Terrain(np.zeros((3, 3)), 1, latitude=0, longitude=0, radius_km=1737.4), "2025-01-01")


def test_a_clock_with_no_zone_shows_civil_time(tmp_path, capsys):
    madrid = 40.4, -3.7
    assert api.sun_position("2025-07-01T15:00", *madrid) == api.sun_position("2025-07-01T13:00Z", *madrid)
    np.save(tmp_path / "land.npy", heights := rough_ground((20, 20)))
    place = "--cell-size 1 --latitude 40.4 --longitude -3.7"
    command = f"shadow {tmp_path}/land.npy {place} --time 2025-07-01T20:00"
    for zone, moment in ([], "18:00Z"), (["--time-zone", "Europe/London"], "19:00Z"):
        assert main([*command.split(), *zone, "-o", str(tmp_path / "out.npy")]) == 0
        expected = api.shadow_height(on_earth(heights, 1, *madrid), time=f"2025-07-01T{moment}")
        np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected, atol=1e-3)
        assert ("Europe/Madrid" in "".join(capsys.readouterr())) == (not zone)


@pytest.mark.parametrize(("version", "offset"), [(1, "+0000"), (2, "+0100")])
def test_an_empty_zone_of_version_1_stays_the_solar_one(tmp_path, version, offset):
    preset = {
        "format": "skiagraph-preset",
        "version": version,
        "workspace": "terrain",
        "params": {"time_zone": ""},
    }
    (tmp_path / "a.json").write_text(json.dumps(preset))
    params = projects.load_preset(tmp_path / "a.json", "terrain")
    assert f"{params.clock(on_earth([[0]], 1, 40.4, -3.7), 12):%z}" == offset


def test_a_geotiff_in_degrees_agrees_with_pyproj_and_pvlib(data, backend):
    pytest.importorskip("rasterio")
    wall, flat = (sg.load_terrain(data / "faults/terrain" / f"deg5_65N_{n}.tif") for n in ("wall", "flat"))
    shadow = api.shadow_height(wall, 90, 5, curvature=False, backend=backend)
    assert shadow[[0, 599], 380] == pytest.approx([376.9, 248.6], abs=0.05)
    hours = api.sun_hours(flat, "2025-12-21", backend=backend)
    assert hours[[0, 30, 59], 30] == pytest.approx([0, 3.41, 4.78], abs=0.02)


def test_a_map_whose_centre_is_at_sea_keeps_the_time_of_its_coast():
    riviera, ocean = (on_earth(np.zeros((111, 80)), 1000, *place) for place in [(43.5, 7.5), (40, -40)])
    summer = TerrainParams.create(date="2025-06-21")
    assert [f"{summer.clock(land, 15):%z}" for land in (riviera, ocean)] == ["+0200", "-0300"]
