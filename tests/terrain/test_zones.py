"""Roofs against their closed forms."""

import csv
import itertools
import math

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from rasterio.crs import CRS
from shapely import affinity

from skiagraph.core.errors import FileError, collecting_notes
from skiagraph.core.inputs import Inputs, sparing
from skiagraph.terrain.features import zones
from skiagraph.terrain.features.load import as_features, load_features
from skiagraph.terrain.features.model import Features
from skiagraph.terrain.features.zones import zone_table
from skiagraph.terrain.grid.geography import Georeference, epsg
from skiagraph.terrain.model import Terrain, map_matrix
from skiagraph.terrain.sunlight.formulas import slope

LENGTH, WIDTH = 16, 10


def house(kind, pitch, facing, cell=1.0, offset=0.0, samples=1, eaves=6, **place):
    """With several `samples` a cell is the mean of its area, so the rim is part roof and part street."""
    count, x0, y0 = round(32 / cell), 16 + offset * cell, 16 + 0.6 * offset * cell
    centres = (np.arange(count * samples) + 0.5) * cell / samples
    x, y = np.meshgrid(centres - x0, centres[::-1] - y0)
    sine, cosine = math.sin(math.radians(facing)), math.cos(math.radians(facing))
    down, along = x * sine + y * cosine, x * cosine - y * sine
    rise = WIDTH / 2 - {"shed": down, "gable": abs(down)}[kind]
    inside = (abs(down) <= WIDTH / 2) & (abs(along) <= LENGTH / 2)
    heights = 50 + inside * (eaves + rise * math.tan(math.radians(pitch)))
    heights = heights.reshape(count, samples, count, samples).mean(axis=(1, 3))
    footprint = shapely.box(x0 - LENGTH / 2, y0 - WIDTH / 2, x0 + LENGTH / 2, y0 + WIDTH / 2)
    return Terrain(heights, cell, **place), affinity.rotate(footprint, -facing)


def light(east, south):
    """On a plane that rises so, from a sun at 45° in the south and an even sky."""
    return (800 * np.maximum(0, 1 - south) + 200) / np.sqrt(1 + east**2 + south**2) + 200


def energy(land):
    z, per_metre, rise = np.pad(land.heights, 1, "edge"), 1 / land.cell_size_m[0], np.vectorize(slope, "f")
    own = z[1:-1, 1:-1]
    found = light(
        rise(z[1:-1, :-2], own, z[1:-1, 2:], per_metre), rise(z[:-2, 1:-1], own, z[2:, 1:-1], per_metre)
    )
    return np.where(own > 50, found, 100).astype("f4")  # the street is in shade


def table(land, shapes, values=None, unit="kWh/m2", **options):
    values = np.ones(land.shape, "f4") if values is None else values
    with collecting_notes():
        return zone_table(land, as_features(shapes), np.asarray(values, "f4"), unit=unit, **options)


@pytest.mark.parametrize(("kind", "pitch"), [("shed", 0), ("shed", 20), ("gable", 30), ("gable", 50)])
@pytest.mark.parametrize(("cell", "samples"), [(0.5, 1), (1, 1), (1, 4)])
def test_roofs_match_their_closed_forms(kind, pitch, cell, samples):
    for facing, offset in itertools.product((180, 135, 252), (0, 0.27, 0.5)):
        land, footprint = house(kind, pitch, facing, cell, offset, samples, eaves=3 if offset else 20)
        found = table(land, footprint, energy(land))
        area = LENGTH * WIDTH / math.cos(math.radians(pitch))
        faces = np.radians([facing, facing + 180 * (kind == "gable")])
        steep = math.tan(math.radians(pitch))
        assert found["plan_m2"] == pytest.approx(LENGTH * WIDTH)
        assert found["sloped_m2"] == pytest.approx(area, rel=0.01)
        assert found["tilt"] == pytest.approx(pitch, abs=0.5)
        assert found["aspect"] == pytest.approx(facing if pitch else np.nan, abs=1, nan_ok=True)
        each = area * light(-steep * np.sin(faces), steep * np.cos(faces))
        # The grid places a ridge to a third of a cell, which moves that strip from one face to the other.
        ridge = np.ptp(each) * cell / 3 / WIDTH
        assert found["kwh"] == pytest.approx(each.mean(), abs=0.005 * each.mean() + ridge)
        assert found["coverage"] == 1


@pytest.mark.parametrize("offset", [0, 0.27, 0.5, 0.85])
def test_a_gable_of_five_cells_keeps_both_faces(offset):
    land, footprint = house("gable", 30, 180, 2, offset)
    found, steep = table(land, footprint, energy(land)), math.tan(math.radians(30))
    each = light(0, np.array([-steep, steep]))
    assert found["kwh_m2"] == pytest.approx(each.mean(), abs=np.ptp(each) * 2 / 3 / WIDTH)
    assert found["tilt"] == pytest.approx(30, abs=0.5)


def test_noise_does_not_tilt_a_flat_roof():
    land, footprint = house("shed", 0, 160)
    found = table(Terrain(land.heights + np.random.default_rng(0).normal(0, 0.05, land.shape), 1), footprint)
    assert found["tilt"] < 1 and np.isnan(found["aspect"])


def test_a_footprint_that_is_off_its_roof_takes_nothing_from_the_street():
    land, footprint = house("shed", 30, 160)
    found = table(land, affinity.translate(footprint, 0.7, -0.6), np.where(land.heights > 50, 900, 100))
    assert found["kwh"] == pytest.approx(900 * LENGTH * WIDTH / math.cos(math.radians(30)), rel=1e-3)


def test_shade_beside_a_taller_neighbour_is_kept():
    heights, values = np.zeros((20, 20)), np.full((20, 20), 1000.0)
    heights[5:15, 5:15], heights[15:], values[14] = 10, 30, 0
    assert table(Terrain(heights, 1), shapely.box(5, 5, 15, 15), values)["kwh_m2"] == pytest.approx(900)


def test_aspect_is_from_true_north_and_a_gable_faces_the_equator():
    assert table(*house("shed", 20, 100, true_north=30))["aspect"] == pytest.approx(70, abs=0.1)
    assert table(*house("gable", 30, 200, latitude=-35))["aspect"] == pytest.approx(20, abs=0.5)
    found = table(*house("shed", 0, 0), panel=(35, 170))
    assert [found[name][0] for name in ("tilt", "aspect", "kwh")] == pytest.approx([35, 170, 160])


def test_a_rotated_grid_in_feet_gives_square_metres():
    place = Georeference((2.4, 1.8, 1e6, 1.8, -2.4, 2e5), epsg(2263))
    land = Terrain(np.zeros((30, 30)), 3 * 0.3048006, georeference=place)
    x, y, _ = map_matrix(land) @ (15, 15, 1)
    found = table(land, shapely.box(x, y, x + 20, y + 10))
    assert found["plan_m2"] == found["sloped_m2"] == pytest.approx(200 * 0.3048006**2)


def test_cells_count_by_the_share_that_is_covered(monkeypatch):
    land, values = Terrain(np.zeros((24, 24)), 1), np.random.default_rng(1).random((24, 24))
    shape = shapely.Point(11.3, 12.1).buffer(9.4) - shapely.Point(9, 13).buffer(2.2)
    rows, columns = np.indices(land.shape)
    shares = shapely.area(
        shapely.intersection(shapely.box(columns, 23 - rows, columns + 1, 24 - rows), shape)
    )
    for most in (2**22, 50):
        monkeypatch.setattr(zones, "_MOST_CELLS", most)
        found = table(land, shape, values, "h")
        assert found["sloped_m2"] == pytest.approx(shape.area)
        assert found["mean"] == pytest.approx(np.average(values, weights=shares), rel=0.01)


def test_small_overlapping_and_partly_missing_polygons(tmp_path):
    heights = np.zeros((10, 20))
    heights[:, 18:] = np.nan
    months = np.lib.format.open_memmap(tmp_path / "months.npy", "w+", "f4", (12, 10, 20))
    months[:] = np.arange(1, 13)[:, None, None] * np.where(np.arange(20) == 3, 2, 1)
    boxes = [(3.1, 3.1, 3.3, 3.6), (5, 2, 9, 6), (6, 2, 10, 6), (-6, 0, 2, 4), (16, 0, 20, 4), (30, 0, 34, 4)]
    shapes = [*itertools.starmap(shapely.box, boxes), shapely.box(5, 7, 6, 8) | shapely.box(8, 7, 10, 9)]
    found = table(Terrain(heights, 1), shapes, months.sum(axis=0), months=months)
    np.testing.assert_allclose(found["plan_m2"], [0.1, 16, 16, 32, 16, 16, 5])
    np.testing.assert_allclose(found["coverage"], [1, 1, 1, 0.25, 0.5, 0, 1])
    np.testing.assert_allclose(found["kwh"], 78 * np.array([0.2, 16, 16, 8, 8, np.nan, 5]))
    np.testing.assert_allclose(found.months(1), 16 * np.arange(1, 13))
    assert [found.outlines.at(*cell) for cell in [(5, 5), (5, 9), (2, 8), (0, 0)]] == [1, 2, 6, None]
    corners, joined = found.outlines.rings(6)
    assert joined.tolist() == [True] * 4 + [False] + [True] * 4 + [False]
    assert (corners.min(axis=0).tolist(), corners.max(axis=0).tolist()) == ([4.5, 0.5], [9.5, 2.5])


@pytest.fixture
def roofs():
    land = Terrain(np.zeros((9, 9)), 1, georeference=Georeference((1, 0, 5e5, 0, -1, 9), epsg(32632)))
    attributes = {
        "name": np.array(["=1+1", "Växjö"], object),
        "Tilt": np.array([7.5, np.nan]),
        "fid": np.array(["a", "a"], object),
        "building_year": np.ma.array([1950, 0], mask=[False, True]),
        "building_yield": np.array([-5, 6]),
    }
    shapes = np.array([shapely.box(1e6 + 2, 2, 1e6 + 6, 5), None])
    shifted = "+proj=tmerc +lon_0=9 +k=0.9996 +x_0=1000000 +datum=WGS84"
    with collecting_notes():
        features = Features(shapes, attributes, CRS.from_string(shifted).to_wkt())
        return land, zone_table(land, features, np.full((9, 9), 100, "f4"), unit="kWh/m2")


def test_a_csv_keeps_text_as_text(tmp_path, roofs):
    roofs[1].save(tmp_path / "roofs.csv")
    first, second = csv.DictReader((tmp_path / "roofs.csv").read_text("utf_8_sig").splitlines())
    assert list(first.values()) == [
        "'=1+1",
        "7.5",
        "a",
        "1950",
        "-5",
        "12",
        "12",
        "0",
        "",
        "100",
        "1200",
        "1",
    ]
    assert (first["Tilt_2"], second["name"], second["building_year"], second["kwh"]) == (
        "7.5",
        "Växjö",
        "",
        "",
    )


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg", ".shp"])
def test_a_vector_file_reads_back_in_place(tmp_path, roofs, suffix):
    (land, found), path = roofs, tmp_path / f"roofs!{suffix}"
    with collecting_notes():
        found.save(path)
        found.save(path)
    back = load_features(path)
    assert back.in_cells(land)[0].bounds == pytest.approx((1.5, 3.5, 5.5, 6.5), abs=0.01)
    assert (back.geometries[0].bounds[0] > 1e6) == (suffix != ".geojson")
    years, yields = ("building_y", "building_2") if suffix == ".shp" else ("building_year", "building_yield")
    first = [back.attributes[name][0] for name in ("name", "fid", "Tilt_2", "tilt", "kwh", yields)]
    assert first == pytest.approx(["=1+1", "a", 7.5, 0, 1200, -5])
    assert back.attributes[years].tolist() == [1950, None]
    assert all(file.stem == "roofs!" for file in tmp_path.iterdir())


def test_a_shapefile_is_written_whole_or_not_at_all(tmp_path, roofs):
    (prj := tmp_path / "town.prj").write_text("the map's own")
    with sparing(Inputs(prj)), pytest.raises(FileError, match="is an input"):
        roofs[1].save(tmp_path / "town.shp")
    assert list(tmp_path.iterdir()) == [prj]


def test_a_geopackage_keeps_its_other_layers(tmp_path, roofs):
    path, heights = tmp_path / "client.gpkg", np.full((1, 4, 4), 7, "f4")
    with rasterio.open(
        path, "w", "GPKG", 4, 4, 1, 32632, rasterio.Affine.scale(2, -2), "float32", RASTER_TABLE="dem"
    ) as file:
        file.write(heights)
    roofs[1].save(path)
    plots = shapely.to_wkb([shapely.box(0, 0, 3, 3)])
    pyogrio.raw.write(str(path), plots, [], [], layer="plots", geometry_type="Polygon", crs="EPSG:32632")
    roofs[1].save(path)
    assert [len(load_features(path, layer=layer)) for layer in ("plots", "client")] == [1, 2]
    with rasterio.open(path) as file:
        np.testing.assert_array_equal(file.read(), heights)

    before = path.rename(tmp_path / "dem.gpkg").read_bytes()  # the table's name is now the raster's
    path.write_bytes(before[:5000])
    for name, content in ("dem.gpkg", before), ("client.gpkg", before[:5000]):
        with pytest.raises(FileError, match=name):
            roofs[1].save(tmp_path / name)
        assert (tmp_path / name).read_bytes() == content
