"""OME-TIFF, HDF5, MRC and nibabel's formats; labels in files; choosing a channel and a time."""

import gzip
import pickle
from pathlib import Path

import h5py
import mrcfile
import nibabel
import numpy as np
import pytest
import tifffile

from skiagraph import SkiagraphError, SkiagraphWarning, Volume, load_volume, save_volume
from skiagraph.cli import main
from skiagraph.core.inputs import collecting_inputs
from skiagraph.core.questions import SeriesQuestion
from skiagraph.jobs.opening import open_file

FRAMES = np.arange(2 * 3 * 5 * 6 * 7, dtype=np.uint16).reshape(2, 3, 5, 6, 7)
VOXELS = FRAMES[0, 0]
TURNED = np.array([[0, -3e-4, 0, 1.5], [2e-4, 0, 0, -2], [0, 0, -8e-4, 0.25], [0, 0, 0, 1]])
SAMPLES = Path(nibabel.__file__).parent / "tests/data"


def opened(path, **options):
    return open_file(path, **options).data


@pytest.mark.parametrize("shape", [(5, 6, 7), (1, 6, 7), (3, 4, 3), (4, 1, 1), (1, 1, 1)])
def test_ome_tiff_has_physical_sizes_and_keeps_the_affine(tmp_path, shape):
    volume = Volume(np.resize(VOXELS, shape), affine=TURNED)
    save_volume(volume, path := tmp_path / "a.ome.tif", compress=shape[0] == 3)
    with tifffile.TiffFile(path) as file:
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
    assert [pixels[f"PhysicalSize{key}"] for key in ("X", "Y", "Z", "ZUnit")] == [0.2, 0.3, 0.8, "µm"]
    assert tuple(pixels[f"Size{axis}"] for axis in "ZYX") == shape
    again = opened(path)
    assert np.array_equal(again.data, volume.data) and np.array_equal(again.affine, TURNED)


def test_ome_tiff_refuses_integers_that_it_would_change(tmp_path):
    with pytest.raises(SkiagraphError, match="up to 32 bits"):
        save_volume(Volume(VOXELS + np.int64(2**32)), tmp_path / "a.ome.tif")


def test_a_large_ome_tiff_is_a_bigtiff(tmp_path, monkeypatch):
    monkeypatch.setattr("skiagraph.volume.formats.tiff._CLASSIC_LIMIT", VOXELS.nbytes)
    save_volume(Volume(VOXELS), path := tmp_path / "a.ome.tiff")
    assert path.read_bytes()[:3] == b"II+" and np.array_equal(tifffile.imread(path), VOXELS)


@pytest.mark.parametrize("suffix", [".nrrd", ".nii.gz", ".ome.tif", ".ome.zarr", ".mha", ".tif", ".npy"])
def test_labels_open_as_labels(tmp_path, suffix):
    numbers = np.uint32(2**32 - 1) - VOXELS
    for labels in (True, False):
        save_volume(Volume(numbers, labels=labels), path := tmp_path / f"{labels}{suffix}")
        again = opened(path)
        assert again.labels == labels and again.dtype == np.uint32 and np.array_equal(again.data, numbers)
        if suffix == ".nii.gz":
            assert (nibabel.load(path).header.get_intent()[0] == "label") == labels


@pytest.mark.parametrize("axes", ["TCZYX", "CTZYX", "ZTCYX"])
def test_a_channel_and_a_time_are_the_same_in_any_order_of_axes(tmp_path, capsys, axes):
    metadata = {
        "axes": axes,
        "PhysicalSizeX": 4.407,
        "PhysicalSizeZ": 9,
        "Channel": {"Name": ["a", "b&c", "d"]},
    }
    stack = FRAMES.transpose(["TCZYX".index(axis) for axis in axes])
    tifffile.imwrite(path := tmp_path / "a.ome.tif", stack, metadata=metadata, photometric="minisblack")
    volume = opened(path, channel="b&c", time=1)
    assert np.array_equal(volume.data, FRAMES[1, 1]) and np.array_equal(
        volume.select(2, 0).data, FRAMES[0, 2]
    )
    with pytest.warns(SkiagraphWarning, match="2 times. This is the first; --time"):
        assert opened(path, channel=2).time == 0
    with pytest.raises(SkiagraphError, match="no channel e: 0 is a, 1 is b&c, 2 is d"):
        opened(path, channel="e", time=0)
    save_volume(volume, tmp_path / "b.ome.tif")
    assert opened(tmp_path / "b.ome.tif").channels == ("b&c",)
    assert not main(["info", str(path), "--channel", "1", "--time", "1"])
    assert "spacing (z, y, x), µm  9, 4.407, 4.407" in capsys.readouterr().out


def test_other_formats_have_channels_and_times_too(tmp_path):
    nibabel.Nifti1Image(FRAMES.T.swapaxes(3, 4), np.eye(4)).to_filename(path := tmp_path / "a.nii")
    assert np.array_equal(opened(path, channel=2, time=1).data, FRAMES[1, 2])
    assert np.array_equal(opened(path, frame=5, channel=0).data, FRAMES[1, 0])
    nibabel.Nifti1Image(FRAMES[0].T, np.eye(4)).to_filename(path)
    assert opened(path, time=2).select(time=0).times == len(opened(path, channel=2).select(0).channels) == 3
    (folder := tmp_path / "slices").mkdir()
    for t, c, z in np.ndindex(2, 2, 2):
        tifffile.imwrite(folder / f"a_t{t}_c{c}_z{z}.tif", FRAMES[t, c, z])
    assert np.array_equal(opened(folder, frame=0, spacing=1).select(1, 1).data, FRAMES[1, 1, :2])
    save_volume(Volume(VOXELS), path := tmp_path / "a.nrrd")
    for options, cause in (
        ({"channel": 1}, "no channel 1"),
        ({"time": -1}, "no time -1"),
    ):
        with pytest.raises(SkiagraphError, match=cause):
            opened(path, **options)


def test_the_data_sets_of_hdf5_are_series(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["a/raw"], file["table"] = VOXELS.astype(">u2"), np.eye(3)
        file.create_dataset("b", data=FRAMES[0].T, compression="gzip").attrs["DIMENSION_LABELS"] = [*"xyzc"]
        file["a/raw"].attrs["element_size_um"] = 0.8, 0.3, 0.2
    with pytest.raises(SeriesQuestion, match=r"0 is a/raw \(7 x 6 x 5\); 1 is b \(7 x 6 x 5\)\."):
        opened(path)
    lazy = pickle.loads(pickle.dumps(opened(path, series=0, mmap=True)))
    assert lazy.lazy and lazy.spacing == pytest.approx((8e-4, 3e-4, 2e-4))
    assert np.array_equal(lazy.blocks[1:3, 2], VOXELS[1:3, 2])
    (packed := tmp_path / "b.h5.gz").write_bytes(gzip.compress(path.read_bytes()))
    for other in (packed, path.rename(tmp_path / "no suffix")):
        assert np.array_equal(opened(other, series=1, channel=2, spacing=1).data, FRAMES[0, 2])


@pytest.mark.parametrize("way", ["link", "virtual", "external"])
def test_hdf5_is_not_followed_into_other_files(tmp_path, way):
    with h5py.File(other := str(tmp_path / "other.h5"), "w") as file:
        file["a"] = VOXELS
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        if way == "link":
            file["a"] = h5py.ExternalLink(other, "a")
        elif way == "virtual":
            layout = h5py.VirtualLayout(VOXELS.shape, "u2")
            layout[:] = h5py.VirtualSource(other, "a", VOXELS.shape)
            file.create_virtual_dataset("a", layout)
        else:
            file.create_dataset("a", VOXELS.shape, "u2", external=[(other, 0, VOXELS.nbytes)])
    with pytest.raises(SkiagraphError, match="not followed"):
        opened(path)


def test_imaris_is_cut_to_its_size(tmp_path):
    def say(group, **said):
        group.attrs.update({key: np.array([*str(value)], "S1") for key, value in said.items()})

    with h5py.File(path := tmp_path / "a.ims", "w") as file:
        for level, c in np.ndindex(2, 2):
            group = file.create_group(f"DataSet/ResolutionLevel {level}/TimePoint 0/Channel {c}")
            voxels = FRAMES[level, c, :, :: level + 1, :: level + 1]
            group["Data"] = np.pad(voxels, (0, 3))
            say(group, **{f"ImageSize{axis}": size for axis, size in zip("ZYX", voxels.shape, strict=True)})
            say(file.require_group(f"DataSetInfo/Channel {c}"), Name=("DAPI", "GFP")[c])
        ends = {"ExtMin0": 10, "ExtMax0": 24, "ExtMin1": 0, "ExtMax1": 6, "ExtMin2": 0, "ExtMax2": 20}
        say(file.create_group("DataSetInfo/Image"), Unit="um", **ends)
    volume = opened(path, channel="GFP")
    assert np.array_equal(volume.data, FRAMES[0, 1]) and volume.spacing == pytest.approx((4e-3, 1e-3, 2e-3))
    assert volume.affine[0, 3] == pytest.approx(0.011)
    assert np.array_equal(volume.coarse(2).data, FRAMES[1, 1, ::2, ::2, ::2])


@pytest.mark.parametrize(("name", "dtype"), [("a.mrc", "<u2"), ("a.map", ">f4"), ("a.rec", "<f2")])
def test_mrc_has_its_axes_angstroms_and_origin(tmp_path, name, dtype):
    with mrcfile.new(path := tmp_path / name, VOXELS.astype(dtype)) as file:
        file.voxel_size = 1, 2, 3
        file.header.mapc, file.header.mapr, file.header.maps = 3, 1, 2
        file.header.nxstart = 10
    volume = opened(path)
    assert np.array_equal(volume.data, VOXELS)
    assert np.allclose(volume.affine[:3] * 1e7, [[0, 1, 0, 0], [0, 0, 2, 0], [3, 0, 0, 30]])
    with mrcfile.open(path, "r+") as file:
        file.header.origin = 4, 5, 6
    assert np.allclose(opened(path).affine[:3, 3] * 1e7, (4, 5, 6))
    assert opened(path, shape=(1, 1, 210), dtype="uint8", header_bytes=path.stat().st_size - 210).shape == (
        1,
        1,
        210,
    )
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(SkiagraphError, match="truncated"):
        opened(path)


@pytest.mark.parametrize(
    "name", ["test.mgz", "minc1_4d.mnc", "minc2_4d.mnc", "phantom_varscale.PAR", "example4d+orig.HEAD"]
)
def test_voxels_lie_where_nibabel_puts_them(name):
    image = nibabel.load(SAMPLES / name)
    with collecting_inputs() as inputs:
        volume = opened(SAMPLES / name, time=1)
    assert {Path(holder.filename) for holder in image.file_map.values()} <= inputs.files.keys()
    theirs = image.get_fdata()[1] if name.endswith(".mnc") else image.get_fdata()[..., 1]
    if name.endswith(".PAR"):
        image.dataobj.file_like.close()  # nibabel leaves it open
    indices = np.indices(volume.shape).reshape(3, -1)[::-1]
    to_theirs = np.linalg.inv(image.affine) @ np.diag([-1, -1, 1, 1]) @ volume.affine
    there = np.rint(to_theirs[:3, :3] @ indices + to_theirs[:3, 3:]).astype(int)
    assert volume.data.size == theirs.size and np.allclose(volume.data.ravel(), theirs[*there], rtol=1e-6)


@pytest.mark.parametrize("name", ["cells.h5", "cells.ome.zarr"])
def test_cells_from_other_programs(data, name):
    volume = load_volume(data / "faults/volumes" / name)
    assert volume.shape == (8, 48, 48) and volume.spacing == pytest.approx((8e-4, 2e-4, 2e-4))
