import math

import numpy as np
import pytest
import rasterio

from skiagraph.core.errors import FileError, ParameterError
from skiagraph.core.progress import Cancelled, Progress, watching
from skiagraph.core.questions import HeightmapQuestion
from skiagraph.terrain.formats import Place, load_terrain, locate, write_geotiff
from skiagraph.terrain.model import Terrain


@pytest.mark.parametrize("compress", ["lzw", "deflate", "zstd", "lerc"])
def test_tiled_compressed_and_scaled_with_nodata(geotiff, hills, compress):
    stored = ((hills - 100) * 10).astype(np.int16)
    stored[2, 3] = -1
    options = {"tiled": True, "blockxsize": 16, "blockysize": 16, "compress": compress}
    path = geotiff(stored, "höhe #1 100%!.TIF", nodata=-1, scales=[0.1], offsets=[100], **options)
    hills[2, 3] = np.nan
    np.testing.assert_array_equal(load_terrain(path).heights, hills)


@pytest.mark.parametrize("internal", [True, False])
def test_mask_band_is_nodata(geotiff, hills, internal):
    path = geotiff(hills)
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=internal), rasterio.open(path, "r+") as dataset:
        dataset.write_mask(hills > 900)
    assert np.array_equal(np.isnan(load_terrain(path).heights), hills <= 900)


@pytest.mark.parametrize("void", [-9999, -32768, 32767, -3.4e38, np.inf])
def test_undeclared_voids_are_recognised(geotiff, hills, void):
    hills[4, 5] = void
    assert np.argwhere(np.isnan(load_terrain(geotiff(hills)).heights)).tolist() == [[4, 5]]


def test_a_trench_that_reaches_a_usual_void_value_is_kept(geotiff, hills):
    assert load_terrain(geotiff(hills - hills.min() - 9999)).heights.min() == -9999


@pytest.mark.parametrize(
    ("crs", "units", "chosen", "metres", "guessed"),
    [
        ("EPSG:2229", None, None, 1200 / 3937, True),
        ("EPSG:2229", None, "m", 1, False),
        ("EPSG:2229+5703", None, None, 1, False),
        ("EPSG:26911+6360", None, None, 1200 / 3937, False),
        ("EPSG:32611", ["ft"], None, 0.3048, False),
    ],
)
def test_unit_of_height(geotiff, hills, notes, crs, units, chosen, metres, guessed):
    path = geotiff(hills, crs=crs, **({"units": units} if units else {}))
    terrain = load_terrain(path, height_unit=chosen)
    assert terrain.metres_per_unit == pytest.approx(metres, rel=1e-9)
    np.testing.assert_allclose(terrain.heights, hills * metres, rtol=1e-6)
    assert any("feet" in note for note in notes) == guessed


def test_web_mercator_cells_are_half_their_size_at_sixty_degrees(geotiff, hills):
    y = 6378137 * math.log(math.tan(math.radians(75)))
    terrain = load_terrain(geotiff(hills, transform=(10, 0, 0, 0, -10, y + 165), crs="EPSG:3857"))
    assert (*terrain.cell_size_m, terrain.latitude, terrain.true_north) == pytest.approx((5, 5, 60, 0))


def test_true_north_points_away_from_the_south_pole(geotiff, hills):
    terrain = load_terrain(geotiff(hills, transform=(10, 0, 2e6, 0, -10, 165), crs="EPSG:3031"))
    assert (terrain.longitude, terrain.true_north) == pytest.approx((90, 90), abs=1e-3)


def test_degrees_on_the_moon_use_its_radius(geotiff, hills):
    path = geotiff(hills, transform=(0.01, 0, 200, 0, -0.01, 0.165), crs="+proj=longlat +R=1737400")
    assert load_terrain(path).cell_size_m == pytest.approx((1737400 * math.radians(0.01),) * 2)


@pytest.mark.parametrize(("along", "down"), [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_any_orientation_loads_north_up_and_is_written_back(geotiff, hills, tmp_path, along, down):
    transform = (10 * along, 0, 5e5 - 165 * along, 0, -10 * down, 165 * down)
    terrain = load_terrain(geotiff(hills[::down, ::along], transform=transform))
    np.testing.assert_array_equal(terrain.heights, hills)
    corner, centre = locate(terrain, 0, 1), locate(terrain, 16, 16)
    assert (corner.x, corner.y) == (5e5 - 150, 160)
    assert (centre.latitude, centre.longitude) == pytest.approx((0, -117))
    write_geotiff(tmp_path / "out.tif", terrain.heights, terrain)
    with rasterio.open(tmp_path / "out.tif") as result:
        assert tuple(result.transform)[:6] == transform
        np.testing.assert_array_equal(result.read(1), hills[::down, ::along])


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_plain_tiff_asks_for_its_scale_unless_files_beside_it_tell(geotiff, hills, saved):
    path = geotiff(hills, transform=None, crs=None)
    with pytest.raises(HeightmapQuestion):
        load_terrain(path)
    assert locate(load_terrain(path, cell_size=2), 0, 0) == Place()
    saved("dem.TFW", "2,5\r\n0\r\n0\r\n-5\r\n500000\r\n0\r\n")
    wkt = rasterio.CRS.from_epsg(32611).to_wkt()
    band = f"<PAMRasterBand><NoDataValue>{hills[0, 0]}</NoDataValue></PAMRasterBand>"
    saved("dem.tif.aux.xml", f"<PAMDataset><SRS>{wkt}</SRS>{band}</PAMDataset>")
    terrain = load_terrain(path)
    assert terrain.cell_size_m == (5, 2.5)
    assert locate(terrain, 0, 0).longitude == pytest.approx(-117)
    assert np.isnan(terrain.heights[0, 0])


def test_loading_can_be_cancelled(geotiff, hills):
    with watching(Progress()) as progress, pytest.raises(Cancelled):
        progress.cancel()
        load_terrain(geotiff(hills))


@pytest.mark.parametrize(
    ("nodata", "kept"), [(-9999, True), (32767, True), (0, False), (7, False), (-1e308, False)]
)
def test_export_keeps_nodata_unless_a_result_could_be_mistaken_for_it(geotiff, hills, tmp_path, nodata, kept):
    stored = hills.astype(float)
    stored[0, 0] = nodata
    terrain = load_terrain(geotiff(stored, nodata=nodata))
    write_geotiff(tmp_path / "out.tif", terrain.heights % 10, terrain)
    with rasterio.open(tmp_path / "out.tif") as result:
        assert result.nodata == nodata if kept else math.isnan(result.nodata)
        assert np.argwhere(result.read_masks(1) == 0).tolist() == [[0, 0]]


def test_export_of_masks_and_pictures(hills, tmp_path):
    hills[0, 0] = np.nan
    terrain, path = Terrain(hills, (3, 2)), tmp_path / "out.tif"
    write_geotiff(path, hills > 900, terrain)
    with rasterio.open(path) as result:
        assert (result.nodata, result.res, result.dtypes) == (255, (2, 3), ("uint8",))
        np.testing.assert_array_equal(result.read(1), np.where(np.isnan(hills), 255, hills > 900))
    picture = np.random.default_rng(0).integers(0, 256, (33, 33, 4), np.uint8)
    write_geotiff(path, picture, terrain)
    with rasterio.open(path) as result:
        assert [kind.name for kind in result.colorinterp] == ["red", "green", "blue", "alpha"]
        np.testing.assert_array_equal(np.moveaxis(result.read(), 0, 2), picture)
    with pytest.raises(ParameterError, match="does not fit"):
        write_geotiff(path, hills[1:], terrain)
    with pytest.raises(FileError, match="folder does not exist"):
        write_geotiff(tmp_path / "absent/out.tif", hills, terrain)
    assert list(tmp_path.iterdir()) == [path]
