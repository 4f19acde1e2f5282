"""Every segment of a label file can be projected, by number or by name."""

import json
from pathlib import Path

import numpy as np
import pytest

import skiagraph as sg
from skiagraph.cli import main
from skiagraph.core.errors import collecting_notes
from skiagraph.core.render import Request
from skiagraph.drr.engine import ENGINE
from skiagraph.drr.params import DrrParams

pytestmark = pytest.mark.emulated

ONES = sg.Volume(np.ones((2, 10, 2), np.uint8), 1)
THROUGH = {"size": (1, 1), "beam": "parallel", "method": "siddon"}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sg.save_volume(ONES, "ones.nrrd")
    write_layers("organs.seg.nrrd")


def write_layers(path):
    """As Slicer saves a tumour, 2 mm thick along y, inside a liver of 7 mm. Both have the value 1."""
    layers = np.zeros((2, 10, 2, 2), np.uint8)
    layers[:, 3:5, :, 0] = layers[:, 1:8, :, 1] = 1
    fields = [
        "NRRD0004\ntype: uint8\ndimension: 4\nsizes: 2 2 10 2\nkinds: list domain domain domain",
        "space: left-posterior-superior\nspace directions: none (1,0,0) (0,1,0) (0,0,1)",
        "space origin: (0,0,0)\nencoding: raw",
        "Segment0_Name:=tumour\nSegment0_Layer:=0\nSegment0_LabelValue:=1",
        "Segment1_Name:=Left liver\nSegment1_Layer:=1\nSegment1_LabelValue:=1",
    ]
    Path(path).write_bytes("\n".join([*fields, "", ""]).encode() + layers.tobytes())


def millimetres(*words):
    line = ["ones.nrrd", "-o", "out.npy", "--size", "1x1", "--beam", "parallel", *words]
    assert main(["drr", *line]) == 0
    return pytest.approx(np.load("out.npy").item(), abs=1e-3)


@pytest.mark.parametrize(
    ("structures", "length"),
    [(None, 7), ([1], 2), ([np.int64(2)], 7), (["left Liver"], 7), (["tumour", 0], 5), ([0], 3), ([], 0)],
)
def test_overlapping_segments_keep_all_their_voxels(backend, structures, length):
    labels = sg.load_volume("organs.seg.nrrd")
    picture = sg.drr.project(ONES, labels=labels, structures=structures, backend=backend, **THROUGH)
    assert picture.item() == pytest.approx(length, abs=1e-3)


def test_the_command_takes_numbers_and_names_and_lists_both(capsys):
    for structures, length in (("2", 7), ("0 1", 5), ("Left liver", 7), ("tumour, 0", 5)):
        assert millimetres("--labels", "organs.seg.nrrd", "--structures", structures) == length
    assert (
        main(["drr", "ones.nrrd", "-o", "x.npy", "--labels", "organs.seg.nrrd", "--structures", "lung"]) == 2
    )
    assert "no label 'lung'. It has 1 tumour, 2 Left liver." in capsys.readouterr().err


@pytest.mark.parametrize(("dtype", "first"), [("uint32", 20_000_000), ("uint64", 2**60), ("int64", 2**60)])
def test_large_labels_are_told_apart(dtype, first):
    labels = np.full(ONES.shape, first, dtype)
    labels[:, :3] = first + 1
    sg.save_volume(sg.Volume(labels, 1), "large.nrrd")
    assert millimetres("--labels", "large.nrrd", "--structures", str(first + 1)) == 3


def test_labels_have_reading_options_of_their_own(capsys):
    assert millimetres("--labels", "organs.seg.nrrd", "--labels-frame", "0") == 2
    Path("bare.raw").write_bytes(b"head" + bytes([1, 1, 0, 0, 0]))
    assert main(["drr", "ones.nrrd", "-o", "out.npy", "--labels", "bare.raw"]) == 2
    assert "--labels-raw-size" in capsys.readouterr().err
    layout = "--labels-raw-size 1x5x1 --labels-raw-type uint8 --labels-header-bytes 4 --labels-spacing 4x2x4"
    assert millimetres("--labels", "bare.raw", *layout.split()) == 3  # y is 0, 1 and 2
    assert main(["drr", "ones.nrrd", "-o", "out.npy", "--labels-frame", "1"]) == 2
    assert "no --labels FILE" in capsys.readouterr().err


def test_a_batch_reads_the_labels_anew_for_other_options():
    line = "ones.nrrd --labels organs.seg.nrrd --size 1x1 --beam parallel --sweep labels-frame=0,1"
    assert main(["drr", *line.split(), "-o", "out/x.npy"]) == 0
    assert [np.load(path).item() for path in sorted(Path("out").glob("*.npy"))] == pytest.approx([2, 7])


@pytest.mark.parametrize(("spacing", "resampled"), [(3, True), (1, False)])
def test_labels_that_are_resampled_say_so_and_cropped_ones_do_not(backend, spacing, resampled):
    labels = sg.Volume(np.ones((1, 3, 1), np.uint8), spacing)
    with collecting_notes() as notes:
        ENGINE.renderer(ONES, backend, labels=labels).close()
    assert ["another grid" in text for text in notes] == [True] * resampled


def test_notes_are_given_for_as_long_as_their_cause_lasts(backend):
    def told(renderer, **options):
        with collecting_notes() as notes:
            renderer.update(Request(DrrParams(size=(2, 2), **options), {}))
        return " ".join(notes)

    with ENGINE.renderer(ONES, backend) as renderer:
        assert "before they reach the isocentre" in told(renderer, source_to_axis=99, source_to_detector=10)
        assert not told(renderer)


def test_a_version_1_project_with_an_energy_stays_all_water():
    sg.save_volume(sg.Volume(np.full(ONES.shape, 1000, np.int16), 1, hounsfield=True), "bone.nrrd")
    entry = {
        "data": {"name": "bone", "paths": ["bone.nrrd"], "options": {}},
        "params": {"energy": 30, "values": "hu", **THROUGH},
    }
    project = {"format": "skiagraph-project", "version": 1, "shown": "drr", "workspaces": {"drr": entry}}
    Path("old.skiagraph").write_text(json.dumps(project))
    assert main(["drr", "old.skiagraph", "-o", "out.npy"]) == 0
    assert np.load("out.npy").item() == pytest.approx(2 * 0.3756, rel=1e-4)


def test_a_version_1_project_keeps_its_first_layer_its_raw_values_and_its_noise():
    stored = np.full(ONES.shape, 24, np.uint16)
    stored[:, 3:8] = 1024  # would now be asked about, as a CT with an offset
    np.save("offset.npy", stored)
    params = {"label_file": "organs.seg.nrrd", "photons": 1000, "seed": 0, "raw_scale": 1e-3, **THROUGH}
    entry = {"data": {"name": "offset", "paths": ["offset.npy"], "options": {}}, "params": params}
    project = {"format": "skiagraph-project", "version": 1, "shown": "drr", "workspaces": {"drr": entry}}
    Path("old.skiagraph").write_text(json.dumps(project))
    assert main(["drr", "old.skiagraph", "-o", "out.npy", "--backend", "cpu"]) == 0
    count = np.random.default_rng(0).poisson(1000 * np.exp(-2 * 1.024))
    assert np.load("out.npy").item() == pytest.approx(np.log(1000 / count))
    assert main(["drr", "offset.npy", "-o", "out.npy"]) == 2
