import shutil
import struct

import numpy as np
import pytest
from scipy.io import netcdf_file

from skiagraph.core.inputs import collecting_inputs
from skiagraph.jobs.opening import open_file
from skiagraph.terrain.formats import gdal, load_terrain

LOSSLESS = {"REVERSIBLE": "YES", "QUALITY": "100"}
FORMATS = {
    "dem.img": "HFA",
    "dem.nc": "netCDF",
    "dem.bil": "EHdr",
    "dem.dat": "ENVI",
    "dem.raw": "ENVI",
    "dem.gpkg": "GPKG",
    "dem.jp2": "JP2OpenJPEG",
    "dem.sdat": "SAGA",
    "dem.rst": "RST",
    "dem.bt": "BT",
}


def tile(converted, values, name, driver, west=5e5):
    options = LOSSLESS if driver == "JP2OpenJPEG" else None
    return converted(values.astype(np.int16), name, driver, options, transform=(10, 0, west, 0, -10, 4e6))


@pytest.mark.parametrize(("name", "driver"), FORMATS.items())
def test_it_opens_alone_as_tiles_and_zipped(converted, geotiff, hills, tmp_path, name, driver):
    expected = load_terrain(geotiff(hills))
    west = tile(converted, hills[:, :20], f"tiles/a{name}", driver)
    with collecting_inputs() as inputs:
        np.testing.assert_array_equal(open_file(west).data.heights, hills[:, :20])
    assert set(inputs.files) == set(west.parent.iterdir())
    tile(converted, hills[:, 20:], f"tiles/b{name}", driver, west=5e5 + 200)
    for path in (west.parent, shutil.make_archive(tmp_path / "tiles", "zip", west.parent)):
        terrain = open_file(path).data
        np.testing.assert_array_equal(terrain.heights, hills)
        assert (terrain.latitude, terrain.longitude) == pytest.approx((expected.latitude, expected.longitude))


@pytest.mark.parametrize(("name", "driver"), FORMATS.items())
def test_a_file_that_is_cut_short_is_refused(converted, hills, refusal, name, driver):
    path = tile(converted, np.tile(hills, (3, 3)), name, driver)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert name in refusal(path)


@pytest.mark.parametrize(
    ("name", "driver"), [("dem.dt0", "DTED"), ("dem.dem", "USGSDEM"), ("dem.grd", "GSAG")]
)
def test_formats_in_degrees(converted, hills, name, driver):
    values = np.pad(hills, (0, 88), "reflect").astype(np.int16)
    transform = 1 / 120, 0, 7 - 1 / 240, 0, -1 / 120, 44 + 1 / 240
    terrain = open_file(converted(values, name, driver, transform=transform, crs="EPSG:4326")).data
    np.testing.assert_array_equal(terrain.heights, values)
    assert (terrain.latitude, terrain.longitude) == pytest.approx((43.5, 7.5), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "driver", "header"), [("dem.bil", "EHdr", "dem.hdr"), ("dem.sdat", "SAGA", "dem.sgrd")]
)
def test_a_header_opens_its_samples(converted, hills, refusal, name, driver, header):
    path = tile(converted, hills, name, driver)
    np.testing.assert_array_equal(open_file(path.with_name(header)).data.heights, hills)
    path.unlink()
    assert "only a header" in refusal(path.with_name(header))


def test_an_arc_info_grid_is_a_folder(hills, tmp_path):
    """One uncompressed block of floats."""
    (folder := tmp_path / "dem").mkdir()
    header = bytearray(308)
    header[:8] = b"GRID1.2\0"
    struct.pack_into(">2i", header, 16, 2, 1)
    struct.pack_into(">2d", header, 256, 10, 10)
    struct.pack_into(">5i", header, 288, 1, 1, 33, 1, 33)
    block = hills.astype(">f4").tobytes()
    start = b"\0\0\x27\x0a\xff\xff\xfc\x14".ljust(24, b"\0")
    files = {
        "hdr.adf": header,
        "dblbnd.adf": struct.pack(">4d", 0, 0, 330, 330),
        "sta.adf": struct.pack(">4d", hills.min(), hills.max(), 0, 0),
        "w001001x.adf": (start + struct.pack(">i", 54)).ljust(100, b"\0")
        + struct.pack(">2i", 50, len(block) // 2),
        "w001001.adf": start.ljust(100, b"\0") + struct.pack(">h", len(block) // 2) + block,
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    for path in (folder, folder / "w001001.adf"):
        np.testing.assert_array_equal(open_file(path).data.heights, hills)


@pytest.fixture
def two_variables(hills, tmp_path):
    """South-up and packed, with no grid mapping, as climate data are."""
    with netcdf_file(tmp_path / "dem.nc", "w") as file:
        for name, start, units in (("lat", 46, "degrees_north"), ("lon", 8, "degrees_east")):
            file.createDimension(name, 33)
            axis = file.createVariable(name, "d", (name,))
            axis[:], axis.units = start + np.arange(33) / 2, units
        for name, values in (("orog", hills[::-1] * 2), ("error", hills * 0 + 1)):
            variable = file.createVariable(name, "h", ("lat", "lon"))
            variable[:], variable.scale_factor, variable.units = values, 0.5, "ft"
    return tmp_path / "dem.nc"


def test_one_of_several_variables_must_be_chosen(two_variables, hills, refusal):
    assert "2 grids: orog, error. Choose the heights with --variable" in refusal(two_variables)
    assert "no grid called 'z', only orog, error" in refusal(two_variables, variable="z")
    terrain = open_file(two_variables, variable="orog").data
    np.testing.assert_allclose(terrain.heights, hills * 0.3048, rtol=1e-6)
    assert (terrain.latitude, terrain.longitude) == pytest.approx((54, 16))


def test_one_of_several_tables_must_be_chosen(converted, hills, refusal):
    for table, values in (("GROUND", hills), ("SURFACE", hills + 9)):
        path = converted(values, "dem.gpkg", "GPKG", {"RASTER_TABLE": table, "APPEND_SUBDATASET": "YES"})
    assert "GROUND, SURFACE" in refusal(path)
    np.testing.assert_array_equal(load_terrain(path, variable="SURFACE").heights, hills + 9)


def test_any_placed_raster_is_read_by_windows(converted, hills):
    (part,) = gdal.parts(gdal.header(tile(converted, hills, "dem.img", "HFA")))
    np.testing.assert_array_equal(part, hills)
