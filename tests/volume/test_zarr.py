"""OME-Zarr and plain Zarr, whole and by block."""

import json
import os
import pickle
import shutil

import numpy as np
import pytest
import zarr

from skiagraph import SkiagraphError, SkiagraphWarning, Volume, load_volume, save_volume
from skiagraph.cli import main
from skiagraph.core.inputs import collecting_inputs, sparing
from skiagraph.core.questions import SeriesQuestion
from skiagraph.jobs.opening import open_file
from skiagraph.volume.blocks import Blocks
from skiagraph.volume.model import factor_to_fit

FRAMES = np.arange(2 * 3 * 4 * 6 * 8, dtype=np.uint16).reshape(2, 3, 4, 6, 8)
SMALL = Volume(FRAMES[0, 0], 0.5)
TURNED = np.array([[0, -3e-4, 0, 1.5], [2e-4, 0, 1e-4, -2], [0, 0, -8e-4, 0.25], [0, 0, 0, 1]])


def moves(scale, shift):
    return [{"type": "scale", "scale": scale}, {"type": "translation", "translation": shift}]


def ome(path, version="0.4", frames=FRAMES, **more):
    """Two levels of 0.8 x 0.2 x 0.2 µm voxels. The second is 1000 brighter, to tell which was read."""
    group = zarr.create_group(path, zarr_format=2 if version == "0.4" else 3)
    group["s0"], group["s1"] = frames, frames[..., ::2, ::2] + 1000
    space = [{"name": axis, "type": "space", "unit": "micrometer"} for axis in "zyx"]
    pyramid = {
        "axes": [{"name": "t", "type": "time"}, {"name": "c", "type": "channel"}, *space],
        "datasets": [
            {"path": "s0", "coordinateTransformations": moves([1, 1, 0.4, 0.1, 0.1], [0, 0, 1, 2, 3])},
            {"path": "s1", "coordinateTransformations": moves([1, 1, 0.4, 0.2, 0.2], [0, 0, 1, 2.05, 3.05])},
        ],
        "coordinateTransformations": moves([1, 1, 2, 2, 2], [0, 0, 0, 0, 10]),
    }
    said = {"multiscales": [pyramid], "omero": {"channels": [{"label": n} for n in ("DAPI", "GFP", "561")]}}
    group.attrs.update(said | more if version == "0.4" else {"ome": {"version": version} | said | more})
    return path


def edit(path, change):
    said = json.loads(path.read_text())
    change(said)
    path.write_text(json.dumps(said))


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_an_image_has_its_place_channels_times_and_levels(tmp_path, version):
    volume = open_file(ome(tmp_path / "a.zarr", version), channel="gfp", time=1).data
    assert np.array_equal(volume.data, FRAMES[1, 1])
    assert (volume.channels, volume.channel, volume.times, volume.time) == (("DAPI", "GFP", "561"), 1, 2, 1)
    assert volume.spacing == pytest.approx((8e-4, 2e-4, 2e-4))
    assert volume.affine[:3, 3] == pytest.approx((0.016, 0.004, 0.002))
    assert np.array_equal(volume.select("561").data, FRAMES[1, 2])
    coarse = volume.coarse(2)
    assert np.array_equal(coarse.data, FRAMES[1, 1, ::2, ::2, ::2] + 1000)
    assert coarse.spacing == pytest.approx((16e-4, 4e-4, 4e-4))
    assert coarse.affine[:3, 3] == pytest.approx((0.0161, 0.0041, 0.002))


def test_labels_beside_an_image_are_a_further_series(tmp_path):
    path = ome(tmp_path / "a.zarr")
    zarr.create_group(path / "labels", zarr_format=2).attrs["labels"] = ["cells"]
    ome(path / "labels/cells", frames=FRAMES[:1, :1].astype(np.uint32))
    with pytest.warns(SkiagraphWarning, match="labels/cells, which --series 1 opens"):
        assert not load_volume(path, frame=0).labels
    assert load_volume(path, series=1).labels


def test_plain_arrays_open_alone_in_a_group_and_in_a_zip(tmp_path):
    group = zarr.create_group(path := tmp_path / "a.zarr")
    group.create_array("turned", data=FRAMES[0, 0].T.copy(), dimension_names=["x", "y", "z"])
    group.create_array("sharded", data=FRAMES[0, 1], chunks=(2, 3, 4), shards=(4, 6, 8))
    with pytest.raises(SeriesQuestion, match=r"0 is sharded \(8 x 6 x 4\); 1 is turned \(8 x 6 x 4\)"):
        load_volume(path)
    assert np.array_equal(load_volume(path, series=1, spacing=1).data, FRAMES[0, 0])
    assert np.array_equal(open_file(path / "sharded/zarr.json", spacing=1).data.data, FRAMES[0, 1])
    packed = shutil.make_archive(tmp_path / "b", "zip", tmp_path, ome(tmp_path / "b.zarr").name)
    assert np.array_equal(open_file(packed, frame=4, mmap=True).data.data, FRAMES[1, 1])


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_a_pyramid_averages_values_and_never_labels(tmp_path, version):
    z, y, x = np.indices((3, 5, 131))
    ramp = Volume((100 * z + 10 * y + x).astype(np.float32), affine=TURNED)
    cells = Volume(np.where(x % 3, 2**32 - 1, 7).astype(np.uint32), labels=True)
    save_volume(ramp, path := tmp_path / "a.ome.zarr", ome_version=version, labels={"cells": cells})
    group = zarr.open_group(path, mode="r")
    assert group.metadata.zarr_format == (2 if version == "0.4" else 3)
    pyramid = group.attrs.get("ome", group.attrs)["multiscales"][0]
    assert pyramid["axes"][0] == {"name": "z", "type": "space", "unit": "micrometer"}
    assert pyramid["datasets"][0]["coordinateTransformations"][0]["scale"][1:] == [0.3, 0.2]
    assert np.array_equal(group["1"][:, :, :-1], (100 * z + 10 * y + 2 * x + 0.5)[:, :, :65])
    assert np.array_equal(group["labels/cells/1"], cells.data[:, :, ::2])
    again = load_volume(path, series=0)
    assert np.array_equal(again.affine, TURNED)
    assert again.coarse(2).affine[:, 3] == pytest.approx(TURNED @ [0.5, 0, 0, 1])
    assert load_volume(path / "labels/cells").coarse(2).labels
    save_volume(SMALL, path)
    assert os.listdir(tmp_path) == [path.name] and not (path / "labels").exists()  # noqa: PTH208


def test_only_a_store_that_is_all_ours_is_replaced(tmp_path):
    (folder := tmp_path / "folder.zarr").mkdir()
    (folder / "thesis.txt").write_text("mine")
    save_volume(SMALL, added := tmp_path / "added.zarr")
    zarr.create_group(added / "labels")
    for path in (ome(tmp_path / "theirs.zarr"), folder, added):
        before = sorted(path.rglob("*"))
        with pytest.raises(SkiagraphError, match="Skiagraph did not write"):
            save_volume(SMALL, path)
        assert sorted(path.rglob("*")) == before


def test_an_input_and_a_failed_write_leave_the_store_as_it_was(tmp_path):
    save_volume(SMALL, path := tmp_path / "a.zarr")
    with collecting_inputs() as inputs:
        lazy = load_volume(path, mmap=True)
    (tmp_path / "link.zarr").symlink_to(path)
    with sparing(inputs), pytest.raises(SkiagraphError, match="is an input"):
        save_volume(SMALL, tmp_path / "link.zarr")
    save_volume(SMALL, other := tmp_path / "b.zarr")
    (path / "0/c/0/0/0").write_bytes(b"damaged, and long enough for a header")
    with pytest.raises(SkiagraphError, match=r"a\.zarr cannot be read"):
        save_volume(lazy, other)
    assert np.array_equal(load_volume(other).data, SMALL.data)
    assert len([*tmp_path.iterdir()]) == 3


def test_nothing_outside_the_store_is_read_and_no_code_runs(tmp_path):
    outside = ome(tmp_path / "outside.zarr")
    dots, linked, pickled = (ome(tmp_path / f"{name}.zarr") for name in ("dots", "linked", "pickled"))
    edit(
        dots / ".zattrs", lambda said: said["multiscales"][0]["datasets"][0].update(path="../outside.zarr/s0")
    )
    (chunk := linked / "s0/0.0.0.0.0").unlink()
    chunk.symlink_to(outside / "s0/0.0.0.0.0")
    edit(pickled / "s0/.zarray", lambda said: said.update(filters=[{"id": "pickle"}]))
    for path, cause in ((dots, "outside itself"), (linked, "outside itself"), (pickled, "'pickle'")):
        with pytest.raises(SkiagraphError, match=cause):
            load_volume(path, frame=0)


def test_a_store_larger_than_memory_opens_without_being_read(tmp_path, capsys):
    shape = (8192, 16384, 8192)
    array = zarr.create_array(path := tmp_path / "a.zarr", shape=shape, dtype="u2", chunks=(32, 32, 32))
    array[64:68, 96:102, :8] = FRAMES[0, 0]
    array[0, 0, 0] = 1
    (path / "c/0/0/0").write_bytes(b"damaged")
    volume = open_file(path, spacing=1).data
    assert volume.lazy and not volume.mask and volume.shape == shape
    assert np.array_equal(pickle.loads(pickle.dumps(volume)).blocks[64:68, 96:102, :8], FRAMES[0, 0])
    assert volume.coarse(factor_to_fit(volume, 2**22)).shape == (128, 256, 128)
    with pytest.raises(SkiagraphError, match=r"2\.0 TiB, and this computer has .*--coarse"):
        _ = volume.data
    assert not main(["info", str(path), "--json", "--spacing", "1x1x4um"])
    facts = json.loads(capsys.readouterr().out)
    assert (facts["shape"], facts["max"], facts["spacing"]) == ([*shape], None, [0.004, 0.001, 0.001])


@pytest.mark.parametrize(
    "suffix", [".ome.zarr", ".ome.tif", ".tif", ".nrrd", ".nii.gz", ".mha", ".npy", ".raw"]
)
def test_a_lazy_volume_is_saved_by_block(tmp_path, monkeypatch, suffix):
    voxels = np.arange(70 * 3 * 4, dtype=">i2").reshape(70, 3, 4)
    with monkeypatch.context() as patch:
        patch.setattr("skiagraph.files.limits.memory_bytes", lambda: voxels.nbytes - 1)
        save_volume(Volume(Blocks(voxels), 2), path := tmp_path / f"a{suffix}")
    assert np.array_equal(load_volume(path).data, voxels)


def test_blocks_are_indexed_as_an_array_is():
    blocks, voxels = Blocks(FRAMES, [1, "x", 2, "z", "y"]), FRAMES[1, :, 2].transpose(1, 2, 0)
    for key in (np.s_[-1], np.s_[1:5:2, 3], np.s_[:, 2:99, -2], np.s_[3:3], np.s_[0, 1, 2]):
        assert np.array_equal(blocks[key], voxels[key])
    assert np.array_equal(blocks.view(*np.s_[1::2, ::3, :])[1:, 1:], voxels[1::2, ::3][1:, 1:])
