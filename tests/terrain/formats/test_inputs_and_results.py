"""Which files a terrain is read from, and how our own results are kept out of them."""

import shutil
import zipfile

import numpy as np
import pytest
import rasterio
from PIL import Image

from skiagraph.core.inputs import collecting_inputs
from skiagraph.jobs.exporter import export
from skiagraph.terrain import Terrain, load_terrain
from skiagraph.terrain.export import write_layer
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.scene import Scene

ASC = "ncols 2\nnrows 2\nxllcorner 500000\nyllcorner 0\ncellsize 10\n1000 1001\n1002 1030\n"
WKT = rasterio.CRS.from_epsg(32611).to_wkt()


def inputs(path, **options):
    with collecting_inputs() as found:
        load_terrain(path, **options)
    return found


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_a_raster_reports_its_companions(geotiff, hills, saved):
    used = [
        geotiff(hills, transform=None, crs=None),
        geotiff(np.full(hills.shape, 255, np.uint8), "dem.tif.msk"),
        saved("dem.tfw", "1 0 0 -1 500000 0"),
        saved("dem.prj", WKT),
        saved("dem.tif.aux.xml", "<PAMDataset/>"),
    ]
    saved("other.prj", WKT)
    assert inputs(used[0]) == set(used)


def test_a_folder_reports_itself_and_the_tiles_that_were_used(saved, tmp_path):
    (inner := tmp_path / "inner").mkdir()
    tiles = saved("inner/a.asc", ASC), saved("inner/b.asc", ASC.replace("500000", "500020"))
    saved("inner/notes.txt", "Two tiles")
    export("terrain", load_terrain(tmp_path), TerrainParams(layer="lit"), "cpu", inner / "lit.tif")
    assert inputs(tmp_path) == {tmp_path, inner, *tiles}


def test_an_archive_reports_itself_and_not_what_was_unpacked(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "dem.zip", "w") as archive:
        archive.writestr("in/dem.asc", ASC)
        archive.writestr("in/dem.prj", WKT)
    assert inputs(path) == {path}


@pytest.mark.parametrize("result", ["0.tif", "0.png", "0.npy"])
@pytest.mark.parametrize("tile", ["dem.asc", "dem.txt", "deeper/dem.asc"])
def test_a_result_among_tiles_is_left_out(saved, tmp_path, notes, tile, result):
    (tmp_path / "deeper").mkdir()
    land = load_terrain(path := saved(tile, ASC))
    export("terrain", land, TerrainParams(layer="shadow_height"), "cpu", tmp_path / result)
    np.testing.assert_array_equal(load_terrain(tmp_path).heights, [[1000, 1001], [1002, 1030]])
    np.testing.assert_array_equal(load_terrain([tmp_path / result, path]).heights, land.heights)
    assert [result in note for note in notes] == [True]


def test_a_result_alone_opens_as_it_was_written_whatever_lies_beside_it(geotiff, hills, saved, tmp_path):
    stale = [
        saved("out.tif.aux.xml", f"<PAMDataset><SRS>{WKT}</SRS></PAMDataset>"),
        geotiff(np.zeros(hills.shape, np.uint8), "out.tif.msk"),
        geotiff(hills[::2, ::2], "out.tif.ovr"),
    ]
    of_another = saved("out.prj", WKT)
    write_layer(tmp_path / "out.tif", hills, Scene(Terrain(hills, 10)), TerrainParams(layer="shadow_height"))
    again = load_terrain(tmp_path)
    np.testing.assert_array_equal(again.heights, hills)
    assert again.latitude is None
    assert of_another.exists()
    assert not any(path.exists() for path in stale)


@pytest.mark.parametrize(
    ("settings", "unit", "tags"),
    [
        (
            {"layer": "shadow_height", "azimuth": 135, "elevation": 20},
            "m",
            {"SUN_AZIMUTH": "135", "SUN_ELEVATION": "20"},
        ),
        (
            {"layer": "lit", "sun_from": "time", "time_zone": "-08:00"},
            "1",
            {"TIME": "2025-12-21T14:30:00-08:00"},
        ),
        (
            {"layer": "sun_hours", "whole_year": False, "days": 12},
            "h",
            {"FIRST_DAY": "2025-12-21", "LAST_DAY": "2026-01-01"},
        ),
        ({"layer": "irradiation", "above": 8}, "kWh/m2", {"ABOVE_GROUND_M": "8"}),
    ],
)
def test_a_geotiff_says_what_it_is(geotiff, hills, tmp_path, settings, unit, tags):
    write_layer(tmp_path / "out.tif", hills, Scene(load_terrain(geotiff(hills))), TerrainParams(**settings))
    with rasterio.open(tmp_path / "out.tif") as result:
        assert (result.descriptions, result.units) == ((settings["layer"],), (unit,))
        assert result.tags().items() >= (tags | {"TIFFTAG_SOFTWARE": "Skiagraph"}).items()


def test_a_picture_says_what_it_is_and_no_result_names_its_input(geotiff, hills, tmp_path):
    (folder := tmp_path / "client-site").mkdir()
    land = load_terrain(shutil.move(geotiff(hills, "client-site.tif"), folder))
    for name in ("out.tif", "out.png", "out.npy"):
        export("terrain", land, TerrainParams(azimuth=135), "cpu", tmp_path / name)
        assert b"client-site" not in (tmp_path / name).read_bytes()
    with Image.open(tmp_path / "out.png") as picture:
        assert picture.text["Description"].startswith("layer=relief, sun_azimuth=135")
