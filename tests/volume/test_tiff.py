import numpy as np
import pytest
import tifffile
from PIL import Image

from oracles.volumes import VOXELS
from skiagraph import SkiagraphError, SkiagraphWarning, load_volume

TWELVE = np.concatenate([VOXELS, VOXELS + 1, VOXELS + 2])


def test_a_big_endian_16_bit_stack_keeps_its_values(tmp_path, data):
    shifted = load_volume(data / "volumes/ct/head_phantom.mha").data + 1024
    tifffile.imwrite(tmp_path / "phantom.tif", shifted.astype(np.uint16), byteorder=">")
    volume = load_volume(tmp_path / "phantom.tif", spacing=1)
    assert (volume.data.min(), volume.data.max(), volume.data.sum()) == (0, 1819, 392934223)


def test_a_unit_that_is_not_believable_keeps_the_ratios_with_a_warning(data):
    with pytest.warns(SkiagraphWarning, match="inch"):
        volume = load_volume(data / "volumes/other/embryo.tif")
    assert volume.spacing == pytest.approx((4.088, 4.096, 4.096), rel=1e-4)


def by_pillow(path):
    first, *rest = map(Image.fromarray, TWELVE)
    first.save(path, save_all=True, append_images=rest, compression="tiff_lzw")


def by_appending(path):
    for plane in TWELVE:
        tifffile.imwrite(path, plane, append=True)


def tiled(path):
    tifffile.imwrite(path, TWELVE, tile=(16, 16), compression="zstd", bigtiff=True, metadata=None)


@pytest.mark.parametrize("write", [by_pillow, by_appending, tiled])
def test_pages_are_slices_however_they_were_written(tmp_path, write):
    write(tmp_path / "a.tif")
    np.testing.assert_array_equal(load_volume(tmp_path / "a.tif", spacing=1).data, TWELVE)


@pytest.mark.parametrize("write", [by_pillow, by_appending, tiled])
def test_a_cut_stack_is_never_read_as_a_shorter_one(tmp_path, write):
    write(tmp_path / "a.tif")
    whole = (tmp_path / "a.tif").read_bytes()
    for kept in range(100, len(whole) - 100, len(whole) // 40):
        (tmp_path / "a.tif").write_bytes(whole[:kept])
        with pytest.raises(SkiagraphError):
            load_volume(tmp_path / "a.tif", spacing=1)


def test_colour_becomes_brightness_or_one_channel(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.full((5, 6, 7, 3), [100, 200, 50], np.uint8), photometric="rgb")
    with pytest.warns(SkiagraphWarning, match="brightness"):
        assert (load_volume(tmp_path / "a.tif", spacing=1).data == 153).all()
    assert (load_volume(tmp_path / "a.tif", spacing=1, frame=2).data == 50).all()


def slices(folder, suffix=".png"):
    for number, plane in enumerate(TWELVE, 1):
        Image.fromarray(plane).save(folder / f"slice {number}{suffix}")
    (folder / "notes.txt").write_text("scanned on Monday")
    (folder / f"._slice 1{suffix}").write_text("litter")


@pytest.mark.parametrize("suffix", [".png", ".TIF"])
def test_a_folder_of_slices_has_2_before_10(tmp_path, suffix):
    slices(tmp_path, suffix)
    with pytest.warns(SkiagraphWarning, match="no spacing"):
        np.testing.assert_array_equal(load_volume(tmp_path).data, TWELVE)
    chosen = load_volume([tmp_path / f"slice {number}{suffix}" for number in (10, 8, 9)], spacing=(3, 2, 1))
    np.testing.assert_array_equal(chosen.data, TWELVE[7:10])
    assert chosen.spacing == (3, 2, 1)


def test_a_missing_slice_is_named(tmp_path):
    slices(tmp_path)
    (tmp_path / "slice 5.png").unlink()
    with pytest.warns(SkiagraphWarning, match="between slice 4.png and slice 6.png"):
        load_volume(tmp_path, spacing=1)


def test_a_slice_of_another_size_is_named(tmp_path):
    slices(tmp_path)
    Image.fromarray(VOXELS[0, :3]).save(tmp_path / "slice 7.png")
    with pytest.raises(SkiagraphError, match=r"slice 7\.png is 6 x 3"):
        load_volume(tmp_path)
