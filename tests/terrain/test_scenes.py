"""Surroundings, planned buildings, roofs, horizons and viewsheds, from files to results."""

import csv
import json

import numpy as np
import pytest
import rasterio
import rasterio.warp
import xarray as xr

import skiagraph as sg
from oracles import energy
from oracles.terrain import rough_ground
from skiagraph import terrain as api
from skiagraph.cli import main

pytestmark = pytest.mark.emulated

UTM, WEST, NORTH = "EPSG:32617", 594_500, 3_995_600  # by the station of Greensboro


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, heights, cell, west=WEST, north=NORTH, crs=UTM):
    place = {"crs": crs, "transform": rasterio.Affine(cell, 0, west, 0, -cell, north)}
    with rasterio.open(name, "w", "GTiff", *heights.shape[::-1], 1, dtype="float32", **place) as file:
        file.write(heights, 1)
    return sg.load_terrain(name, guess_voids=False)


def boxes(name, *rows):
    """Left, top, right and bottom in metres from the north-west corner, and the properties."""
    features = []
    for (left, top, right, bottom), properties in rows:
        ring = [
            (WEST + x, NORTH - y)
            for x, y in [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
        ]
        shape = rasterio.warp.transform_geom(UTM, "EPSG:4326", {"type": "Polygon", "coordinates": [ring]})
        features.append({"type": "Feature", "geometry": shape, "properties": properties})
    with open(name, "w") as file:  # noqa: PTH123
        json.dump({"type": "FeatureCollection", "features": features}, file)
    return name


def valley():
    """A fine floor in coarse hills, and the whole of that land in cells that hold both exactly."""
    rows, columns = np.indices((41, 45))
    hills = (rough_ground((41, 45)) - 350).clip(0) * (np.hypot(rows - 20, columns - 22) - 5).clip(0, 4) / 4
    coarse, fine = (
        saved("coarse.tif", hills, 40),
        saved("fine.tif", np.zeros((9, 13)), 10, WEST + 855, NORTH - 775),
    )
    return fine, coarse


@pytest.mark.parametrize("method", ["exact", "scan"])
def test_surroundings_cast_the_shadows_that_they_cast_on_their_own(backend, method):
    fine, coarse = valley()
    for azimuth in 0, 33, 90, 135, 179.9, 200, 270, 301:
        shadow = api.shadow_height(fine, azimuth, 6, surroundings=coarse, method=method, backend=backend)
        expected = api.shadow_height(coarse, azimuth, 6, backend="cpu")[19:22, 21:25]
        np.testing.assert_allclose(shadow[::4, ::4], expected, atol=0.03 * expected.max())
        assert expected.max() > 20


def test_surroundings_shade_a_year_and_stand_in_the_horizon(backend):
    fine, coarse = valley()
    year = api.sun_hours(fine, surroundings="coarse.tif", step_minutes=60, backend=backend)
    expected = api.sun_hours(coarse, step_minutes=60, backend="cpu")[19:22, 21:25]
    np.testing.assert_allclose(year[::4, ::4], expected, atol=20)
    assert expected.max() < 3500
    at = WEST + 900, NORTH - 820
    seen, whole = api.horizon(fine, at, surroundings=coarse), api.horizon(coarse, at)
    assert np.abs(seen.elevation - whole.elevation).mean() < 0.05 < whole.elevation.min()


def test_surroundings_may_be_in_degrees_and_must_lie_around_the_map():
    fine = saved("fine.tif", np.zeros((5, 5)), 10)
    ridge = np.zeros((201, 201))
    ridge[150] = 1000
    coarse = saved("coarse.tif", ridge, 0.001, fine.longitude - 0.1005, fine.latitude + 0.1005, "EPSG:4326")
    distance = 0.05 * 110_961  # metres in a degree of latitude there
    south = api.horizon(fine, (WEST + 25, NORTH - 25), surroundings=coarse).elevation[360]
    assert np.tan(np.radians(south)) == pytest.approx(
        1000 / distance - 0.87 * distance / 12_742_000, rel=2e-3
    )
    with pytest.raises(sg.SkiagraphError, match="far from the map"):
        api.lit(fine, 0, 10, surroundings=saved("other.tif", ridge, 0.001, 7, 46, "EPSG:4326"))


@pytest.mark.parametrize(("longitude", "west"), [(10, -180), (-70, 0)])
def test_a_model_of_the_whole_globe_serves_both_hemispheres(longitude, west):
    ridge = np.zeros((5, 1440))
    ridge[4] = 4000
    fine = saved("fine.tif", np.zeros((3, 3)), 0.001, longitude, 45.0015, "EPSG:4326")
    globe = saved("globe.tif", ridge, 0.25, west, 45.625, "EPSG:4326")
    south = api.horizon(fine, (longitude + 0.0015, 45), surroundings=globe).elevation[360]
    assert np.tan(np.radians(south)) == pytest.approx(4000 / 55_566 - 0.87 * 55_566 / 12_742_000, rel=2e-3)
    assert main(["horizon", "globe.tif", "--at-degrees", "45", str(longitude), "-o", "horizon.csv"]) == 0
    assert api.horizon(fine, (longitude + 0.0015, 45), latitude=-33).latitude == -33


def test_surroundings_in_degrees_are_refused_at_a_pole():
    fine = saved("fine.tif", np.zeros((3, 3)), 10, 2_000_000, 2_030_000, "EPSG:32761")
    with pytest.raises(sg.SkiagraphError, match="Reproject it"):
        api.lit(fine, 0, 10, surroundings=saved("cap.tif", np.zeros((8, 1440)), 0.25, -180, -88, "EPSG:4326"))


def test_a_real_ridge_takes_the_winter_sun_from_its_valley(data, backend):
    fine, coarse = (data / "faults" / "terrain" / f"valley_{name}.tif" for name in ("fine", "coarse"))
    options = {"date": "2025-12-21", "step_minutes": 60, "backend": backend}
    assert api.sun_hours(sg.load_terrain(fine), **options).mean() == pytest.approx(8.45, abs=0.1)
    assert not api.sun_hours(sg.load_terrain(fine), surroundings=coarse, **options).any()


@pytest.mark.parametrize(
    ("lost", "layer", "days"), [("hours_lost", "sun_hours", 1), ("energy_lost", "irradiation", 90)]
)
def test_a_planned_building_takes_what_the_built_one_does(backend, lost, layer, days):
    heights = np.full((30, 30), 50.0)
    heights[25:27, 3:20] = 62
    before = saved("before.tif", heights, 1)
    heights[14:20, 10:18] = 62
    plan = boxes("plan.geojson", ((10, 14, 18, 20), {"height": 12}))
    options = {"date": "2025-03-01", "days": days, "step_minutes": 60, "backend": backend}
    old, new = (getattr(api, layer)(land, **options) for land in (before, saved("after.tif", heights, 1)))
    taken = getattr(api, lost)(before, buildings=plan, **options)
    np.testing.assert_allclose(
        taken, np.where(heights != before.heights, np.nan, old - new), atol=1e-3 * old.max()
    )
    np.testing.assert_array_equal(getattr(api, layer)(before, buildings=plan, **options), new)
    assert taken[12, 14] > 0.4 * old[12, 14]
    with pytest.raises(sg.SkiagraphError, match="needs planned buildings"):
        getattr(api, lost)(before)


@pytest.mark.parametrize("method", ["auto", "exact"])
def test_a_new_wall_does_not_turn_the_ground_beside_it_to_the_sun(backend, method):
    heights = np.zeros((12, 9))
    heights[6:] = -0.1 * np.arange(1, 7)[:, None]
    heights[4] = -0.1  # so that row 5 is level, but slopes to the south once a wall stands north of it
    plan = boxes("plan.geojson", ((0, 2, 9, 5), {"height": 12}))
    options = {
        "date": "2025-12-21",
        "part": "direct",
        "step_minutes": 60,
        "method": method,
        "backend": backend,
    }
    assert np.abs(api.energy_lost(saved("land.tif", heights, 1), buildings=plan, **options)[5:]).max() < 1e-3


def test_surroundings_from_another_level_are_moved_to_the_maps():
    fine, coarse = valley()
    fine = saved("wider.tif", np.zeros((17, 17)), 10, WEST + 815, NORTH - 735)
    expected = api.shadow_height(fine, 200, 6, surroundings=coarse)
    with pytest.warns(sg.SkiagraphWarning, match="45 m above the map"):
        found = api.shadow_height(fine, 200, 6, surroundings=saved("ellipsoid.tif", coarse.heights + 45, 40))
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_a_roof_gets_its_kwh_from_the_command_and_from_python(backend):
    heights = np.zeros((30, 30))
    heights[8:20, 5:25] = 20 - np.arange(12)[:, None] * np.tan(np.radians(30))
    land, zones = saved("town.tif", heights, 1), boxes("roofs.geojson", ((5, 8, 25, 20), {"name": "barn"}))
    words = f"shadow town.tif -o kwh.tif --zones {zones} --zone-table a.csv --zone-table a.gpkg"
    assert main([*words.split(), "--backend", backend, "--weather", str(energy.GREENSBORO)]) == 0
    with open("a.csv", encoding="utf-8-sig") as file:  # noqa: PTH123
        (row,) = csv.DictReader(file)
    area = 240 / np.cos(np.radians(30))
    expected = {
        "sloped_m2": area,
        "tilt": 30,
        "aspect": 180 - land.true_north,
        "kwh_m2": 1776,
        "kwh": 1776 * area,
    }
    assert {name: float(row[name]) for name in expected} == pytest.approx(expected, rel=0.005)
    table = api.roofs(land, zones, weather=energy.GREENSBORO, backend=backend)
    assert table.months(0).sum() == pytest.approx(float(row["kwh"]), rel=1e-4)
    assert sg.load_features("a.gpkg").attributes["name"].tolist() == ["barn"] and "weather" in row["light"]
    assert sg.load_terrain("kwh.tif").heights[14, 15] == pytest.approx(1776, rel=0.005)


@pytest.mark.parametrize("west", [WEST, 760_000])
def test_the_horizon_command_counts_from_true_north(west):
    heights = np.zeros((41, 41))
    heights[20, 40] = 200
    land = saved("mast.tif", heights, 10, west)
    for place in ["--at", west + 205, NORTH - 205], ["--at-degrees", land.latitude, land.longitude]:
        assert main(["horizon", "mast.tif", *map(str, place), "-o", "horizon.csv"]) == 0
        azimuth, elevation = np.loadtxt("horizon.csv", delimiter=",", skiprows=1).T
        convergence = (land.longitude + 81) * np.sin(np.radians(land.latitude))
        assert np.average(azimuth, weights=elevation.clip(0)) == pytest.approx(90 + convergence, abs=0.15)
        assert len(azimuth) == 720 and 42 < elevation.max() <= 45


def test_a_viewshed_counts_its_observers(backend):
    heights = np.zeros((5, 40))
    heights[:, 20] = 30
    land, eyes = saved("wall.tif", heights, 10), [(WEST + x, NORTH - 25) for x in (5, 55, 355)]
    expected = np.tile([2] * 20 + [3] + [1] * 19, (5, 1))
    np.testing.assert_array_equal(api.viewshed(land, eyes, backend=backend), expected)
    np.savetxt("eyes.csv", [*eyes[1:], (0, 0)], delimiter=",", header="x,y", comments="")
    words = (
        f"shadow wall.tif -o seen.npy --layer viewshed --at {eyes[0][0]} {eyes[0][1]} --observers eyes.csv"
    )
    assert main([*words.split(), "--backend", backend]) == 0
    np.testing.assert_array_equal(np.load("seen.npy"), expected)
    with pytest.raises(sg.SkiagraphError, match="x from 594500 to 594900"):
        api.viewshed(land, (36.1, -79.9))


@pytest.mark.parametrize("monthly", [False, True])
def test_a_data_array_gives_a_data_array_which_saves_as_geotiff(monthly):
    heights = rough_ground((6, 8))
    land = saved("land.tif", heights, 10)
    coordinates = {"x": WEST + 5 + 10 * np.arange(8), "y": NORTH - 55 + 10 * np.arange(6)}
    given = xr.DataArray(heights[::-1].T, coordinates, ("x", "y"), attrs={"crs": UTM})
    options = {"date": "2025-01-31", "days": 2, "step_minutes": 60, "monthly": monthly}
    hours, plain = api.sun_hours(given, **options), api.sun_hours(land, **options)
    np.testing.assert_array_equal(hours.sortby("y", ascending=False).transpose(..., "y", "x"), plain)
    api.save_layer("labelled.tif", hours)
    api.save_layer("plain.tif", plain, land)
    with pytest.raises(sg.SkiagraphError, match="which way up"):
        api.save_layer("unknown.tif", hours.values, given)
    for name in "labelled.tif", "plain.tif":
        with rasterio.open(name) as file:
            assert (file.crs, file.units[0], file.tags()["LAYER"]) == (UTM, "h", "sun_hours")
            np.testing.assert_array_equal(next(file.sample([(WEST + 25, NORTH - 15)])), plain[..., 1, 2])
