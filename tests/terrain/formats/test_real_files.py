import json

import numpy as np
import pytest
import rasterio
from PIL import Image

from skiagraph.terrain.formats import load_terrain, write_geotiff

PLACED = [
    "N43E007.hgt.zip",
    "alps_voids_degrees.tif",
    "big_tujunga_utm_30m.tif",
    "front_range_degrees.asc",
    "gothenburg_dsm_1m.tif",
    "jacksboro_degrees.tif",
    "kentucky_feet.tif",
    "sierra_albers_30m.tif",
    "west_bijou_gully.asc",
]


@pytest.mark.parametrize("name", PLACED)
def test_file_has_its_known_values(data, name):
    expected = json.loads((data / "terrain/expected.json").read_text())[name]
    terrain = load_terrain(data / "terrain" / name)
    stored = terrain.heights / terrain.metres_per_unit
    assert list(stored.shape) == expected["shape"]
    assert terrain.cell_size_m == pytest.approx(expected["cell_size_m"], abs=1e-4)
    assert (np.nanmin(stored), np.nanmax(stored)) == pytest.approx(
        (expected["min"], expected["max"]), abs=1e-3
    )
    assert np.isnan(stored).sum() == expected["nodata_cells"]
    assert terrain.latitude == pytest.approx(expected["latitude"], abs=1e-6)
    assert terrain.longitude == pytest.approx(expected["longitude"], abs=1e-6)


@pytest.mark.parametrize("name", PLACED)
def test_export_lies_on_the_grid_that_gdal_reads_from_the_input(data, name, tmp_path):
    terrain = load_terrain(data / "terrain" / name)
    write_geotiff(tmp_path / "out.tif", terrain.heights * 0, terrain)
    with rasterio.open(data / "terrain" / name) as source, rasterio.open(tmp_path / "out.tif") as result:
        assert result.transform.almost_equals(source.transform, 1e-9)
        assert source.crs is None or result.crs == source.crs
        assert np.array_equal(result.read_masks(1), source.read_masks(1))


@pytest.mark.parametrize(
    ("name", "degrees"),
    [("sierra_albers_30m", 13.97), ("big_tujunga_utm_30m", 0.65), ("kentucky_feet", -1.22)],
)
def test_true_north(data, name, degrees):
    assert load_terrain(data / f"terrain/{name}.tif").true_north == pytest.approx(degrees, abs=0.005)


def test_srtm_keeps_heights_below_the_sea(data):
    assert (load_terrain(data / "terrain/N43E007.hgt.zip").heights < 0).sum() == 108


def test_heightmap_keeps_its_sixteen_bits_as_png_and_as_raw(data, saved):
    png = data / "terrain/sierra_heightmap16.png"
    original = load_terrain(data / "terrain/sierra_albers_30m.tif").heights[:257, :257]
    for path in (png, saved("sierra.raw", np.asarray(Image.open(png)).astype("<u2").tobytes())):
        heights = load_terrain(path, cell_size=30, height_range=(1541, 2874)).heights
        assert len(np.unique(heights)) == 1304
        np.testing.assert_allclose(heights, original, atol=1333 / 65535)
