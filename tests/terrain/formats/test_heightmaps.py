import gzip
import math

import numpy as np
import pytest
from PIL import Image

from skiagraph.core.errors import ParameterError
from skiagraph.core.pictures import write_png
from skiagraph.core.questions import HeightmapQuestion, LayoutQuestion
from skiagraph.terrain.formats import load_terrain


def tile(heights, encoding):
    level = (heights + 10000) * 10 if encoding == "terrain-rgb" else (heights + 32768) * 256
    return Image.fromarray((level.astype(int)[..., None] >> [16, 8, 0] & 255).astype(np.uint8))


@pytest.mark.parametrize("channels", [1, 3])
def test_png_asks_for_its_scale_and_keeps_sixteen_bits(hills, tmp_path, channels):
    path = tmp_path / "map.png"
    write_png(path, np.dstack([hills.astype(np.uint16)] * channels))
    with pytest.raises(HeightmapQuestion) as asked:
        load_terrain(path)
    assert (asked.value.shape, asked.value.white) == ((33, 33), 65535)
    terrain = load_terrain(path, cell_size=(3, 2), height_range=(-5, 2 * 65535 - 5))
    np.testing.assert_array_equal(terrain.heights, 2 * hills - 5)
    assert terrain.cell_size_m == (3, 2)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA"])
def test_eight_bit_grey_opens_with_a_warning_of_terraces(hills, tmp_path, notes, mode):
    Image.fromarray((hills // 8).astype(np.uint8)).convert(mode).save(tmp_path / "map.png")
    terrain = load_terrain(tmp_path / "map.png", cell_size=1, height_range=(0, 255))
    np.testing.assert_array_equal(terrain.heights, hills // 8)
    assert "terraces" in notes[0]


@pytest.mark.parametrize("dtype", ["<u2", ">u2", "<f4", ">f4"])
def test_square_raw_tells_its_own_type_and_byte_order(saved, hills, dtype):
    path = saved("map.RAW", hills.astype(dtype).tobytes())
    np.testing.assert_array_equal(load_terrain(path, cell_size=1).heights, hills)


def test_eight_bit_raw_is_not_taken_for_floats_of_half_the_side(saved, hills):
    levels = (hills[:32, :32] // 8).astype(np.uint8)
    np.testing.assert_array_equal(
        load_terrain(saved("map.raw", levels.tobytes()), cell_size=1).heights, levels
    )


def test_oblong_raw_takes_its_shape_from_its_name_or_the_user(saved, hills, refusal):
    content = hills[:10].astype("<u2").tobytes()
    np.testing.assert_array_equal(
        load_terrain(saved("a_33x10.r16", content), cell_size=1).heights, hills[:10]
    )
    for path in (saved("map.r16", b"head" + content), saved("map.r16.gz", gzip.compress(b"head" + content))):
        with pytest.raises(LayoutQuestion) as asked:
            load_terrain(path, cell_size=1)
        assert asked.value.path == path
        terrain = load_terrain(path, cell_size=1, shape=(10, 33), dtype="uint16", header_bytes=4)
        np.testing.assert_array_equal(terrain.heights, hills[:10])
        assert "664 bytes of samples, but 33 x 11 uint16 needs 726" in refusal(path, shape=(11, 33))


def test_npy_holds_heights(hills, tmp_path):
    path = tmp_path / "dem.npy"
    np.save(path, np.asfortranarray(hills, ">f8"))
    with pytest.raises(HeightmapQuestion) as asked:
        load_terrain(path)
    assert asked.value.white is None
    heights = load_terrain(str(path), cell_size=5, nodata=900).heights
    np.testing.assert_array_equal(heights, np.where(hills == 900, np.nan, hills))
    with pytest.raises(ParameterError, match="not grey levels"):
        load_terrain(path, cell_size=5, height_range=(0, 10))
    with pytest.raises(ParameterError, match="cell size"):
        load_terrain(path, cell_size=0)


@pytest.mark.parametrize("suffix", ["png", "webp"])
@pytest.mark.parametrize("encoding", ["terrain-rgb", "terrarium"])
def test_web_tile_is_decoded_and_placed_by_its_name(hills, tmp_path, encoding, suffix):
    path = tmp_path / f"12-2048-2047.{suffix}"
    tile(hills - 1000.5, encoding).save(path, lossless=True)
    terrain = load_terrain(path)
    np.testing.assert_allclose(terrain.heights, hills - 1000.5, atol=1e-4)
    assert (terrain.latitude, terrain.longitude) == pytest.approx((180 / 4096, 180 / 4096), rel=1e-5)
    assert terrain.cell_size_m == pytest.approx((2 * math.pi * 6378137 / 4096 / 33,) * 2, rel=1e-5)


def test_folder_of_web_tiles_is_a_mosaic(hills, tmp_path):
    for x, y in np.ndindex(2, 2):
        folder = tmp_path / f"10/{530 + x}"
        folder.mkdir(parents=True, exist_ok=True)
        tile(hills[16 * y :, 16 * x :][:16, :16], "terrarium").save(folder / f"{360 + y}.png")
    np.testing.assert_array_equal(load_terrain(tmp_path).heights, hills[:32, :32])


@pytest.mark.parametrize("name", ["photo.png", "photo.jpg", "photo.tif"])
@pytest.mark.parametrize("reds", [(0, 255), (110, 150)])
def test_photo_is_refused_even_if_its_reds_would_be_heights(hills, tmp_path, refusal, name, reds):
    planes = [np.interp(hills, (500, 1700), span) for span in (reds, (40, 200), (90, 30))]
    Image.fromarray(np.dstack(planes).astype(np.uint8)).save(tmp_path / name)
    assert "picture, not a grid of heights" in refusal(tmp_path / name, cell_size=1)
