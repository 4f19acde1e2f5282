"""Labels, tables and meshes from the command, alone and in batches."""

import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from scipy import ndimage
from skimage.filters import threshold_otsu

from skiagraph import Volume, load_volume, save_volume
from skiagraph.cli import main
from skiagraph.filters.objects import components
from skiagraph.volume.model import Segment, from_file

VALUES = np.zeros((12, 14, 16), np.int16)
VALUES[1:4, 2:6, 3:8], VALUES[6:10, 8:10, 8:14] = 400, 900
LABELS = ndimage.label(VALUES)[0]
STEPS = "threshold:low=300 label"


@pytest.fixture(autouse=True)
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scans").mkdir()
    for name, data in {"a": VALUES, "=b,ü": VALUES * (VALUES > 500)}.items():
        save_volume(Volume(data, (2, 1, 0.5), hounsfield=True), f"scans/{name}.nrrd")


def run(line):
    return main(["filter", *line.split()])


def columns(path, *names):
    with Path(path).open(encoding="utf_8_sig", newline="") as file:
        return [tuple(row[name] for name in names) for row in csv.DictReader(file)]


@pytest.mark.parametrize("more", ["", "--memory 0.02"])
def test_one_run_gives_labels_their_table_and_their_mesh(backend, more):
    line = f"scans/a.nrrd {STEPS} -o l.nrrd --measure t.csv --mesh m.stl --backend {backend} {more}"
    assert run(line) == 0
    saved = load_volume("l.nrrd")
    assert (saved.labels, saved.hounsfield, saved.spacing) == (True, False, (2, 1, 0.5))
    np.testing.assert_array_equal(saved.data, LABELS)
    assert columns("t.csv", "label", "volume_mm3", "mean") == [("1", "60", "400"), ("2", "48", "900")]
    corners = np.fromfile("m.stl", [("n", "<f4", 3), ("v", "<f4", (3, 3)), ("a", "<u2")], offset=84)["v"]
    assert np.linalg.det(corners).sum() / 6 == pytest.approx(108, rel=0.35)  # of such small boxes


def test_no_objects_give_a_table_without_rows(capsys):
    assert run("scans/a.nrrd threshold:low=5000 label --measure t.csv --mesh m.glb --memory 0.02") == 0
    assert Path("t.csv").read_text().startswith("label,voxels,volume_mm3,")
    assert columns("t.csv", "label") == []
    assert "There are no objects" in capsys.readouterr().err


def test_the_pipeline_runs_once_for_all_outputs(monkeypatch):
    calls, label = [], components.label
    monkeypatch.setattr(components, "label", lambda *given: calls.append(1) or label(*given))
    assert run(f"scans/a.nrrd {STEPS} -o l.nrrd --measure t.csv --mesh m.ply") == 0
    assert calls == [1]


def test_the_table_has_the_original_values_on_the_results_grid():
    assert run("scans/a.nrrd crop:z=5: background:radius=5 threshold:low=1 label --measure t.csv") == 0
    assert columns("t.csv", "mean", "centroid_z_mm", "box_start_z") == [("900", "15", "1")]


def test_other_channels_are_measured_on_request(capsys):
    stack, names = np.stack([VALUES, VALUES // 100], 1), {"Name": ["DAPI", "a,b"]}
    tifffile.imwrite("c.ome.tif", stack.astype(np.uint16), metadata={"axes": "ZCYX", "Channel": names})
    line = f"c.ome.tif {STEPS} --channel dapi --measure t.csv --measure-channels"
    for asked in ("1", "all"):
        assert run(f"{line} {asked}") == 0
        assert columns("t.csv", "mean", "mean_a,b") == [("400", "4"), ("900", "9")]
    assert run(f"{line} GFP") == 2
    assert "no channel 'GFP'. It has DAPI, a,b" in capsys.readouterr().err


def test_a_file_of_labels_is_known_or_declared(capsys):
    save_volume(Volume(LABELS.astype(np.uint8)), "plain.nii.gz")
    assert run("plain.nii.gz --measure t.csv --no-hounsfield") == 2
    assert "--measure takes a mask or labels" in capsys.readouterr().err
    assert run("plain.nii.gz --kind labels -o known.nrrd --no-hounsfield") == 0
    assert run("known.nrrd resample:factor=2 --measure t.csv") == 0
    assert columns("t.csv", "label", "voxels") == [("1", "480"), ("2", "384")]
    assert run("known.nrrd gaussian -o x.nrrd") == 2


def test_a_segmentation_keeps_its_names():
    segments = (Segment(1, "left"), Segment(2, "right"))
    save_volume(from_file(LABELS.astype(np.uint8), np.eye(4), "", "raw", segments), "a.seg.nrrd")
    assert run("a.seg.nrrd median -o b.seg.nrrd --mesh m.gltf") == 0
    assert load_volume("b.seg.nrrd").segments == segments
    assert '"right"' in Path("m.gltf").read_text()


def test_a_folder_of_scans_gives_one_table_and_a_rerun_only_adds_to_it(capsys):
    line = f"{STEPS} --measure scans/all.csv --mesh scans/{{input}}.ply --each scans/*"
    assert run(line) == 0
    rows = [("'=b,ü", "1", "900"), ("a", "1", "400"), ("a", "2", "900")]
    assert columns("scans/all.csv", "input", "label", "mean") == rows
    save_volume(Volume(VALUES * (VALUES < 500), hounsfield=True), "scans/c.nrrd")
    assert run(line) == 0
    assert "2 written, 4 already finished" in capsys.readouterr().err
    assert columns("scans/all.csv", "input", "label", "mean") == [*rows, ("c", "1", "400")]
    Path("scans/a.nrrd").write_text("broken")
    assert run(line) == 2
    assert columns("scans/all.csv", "input") == [("'=b,ü",), ("c",)]


def test_a_folder_stands_for_its_scans_unless_they_are_slices():
    save_volume(Volume(VALUES), "scans/detached.nhdr")
    for name in "stacks", "slices":
        Path(name).mkdir()
        for number in range(2):
            pages = VALUES if name == "stacks" else VALUES[2 + 5 * number]
            tifffile.imwrite(f"{name}/{name}{number}.tif", pages, photometric="minisblack")
    assert run(f"{STEPS} --measure t.csv --no-hounsfield --each scans stacks slices") == 0
    inputs = {name for (name,) in columns("t.csv", "input")}
    assert inputs == {"a", "'=b,ü", "detached", "stacks0", "stacks1", "slices"}


def test_folders_of_slices_and_a_lone_store_are_scans_too():
    for name in "bones/10", "bones/9", "bones/previews":
        Path(name).mkdir(parents=True)
        for number in range(2):
            tifffile.imwrite(f"{name}/rec{number}.tif", VALUES[2 + 5 * number])
    Path("lone").mkdir()
    save_volume(Volume(VALUES), "lone/cells.ome.zarr")
    assert run(f"{STEPS} --measure t.csv --no-hounsfield --each bones lone") == 0
    assert [name for (name,) in columns("t.csv", "input")] == ["9", "9", "10", "10", "cells", "cells"]


def test_a_scan_without_objects_is_named(capsys):
    assert run("threshold:low=300,high=500 label --measure t.csv --each scans") == 0
    assert columns("t.csv", "input") == [("a",)]
    assert "=b,ü.nrrd has no objects" in capsys.readouterr().err


def test_a_sweep_is_a_column_of_the_table_or_part_of_its_name():
    line = "scans/a.nrrd threshold:low={low} label --sweep low=300,500"
    assert run(f"{line} -o l/{{low}}.nrrd --measure t.csv") == 0
    assert columns("t.csv", "low", "mean") == [("300", "400"), ("300", "900"), ("500", "900")]
    assert load_volume("l/500.nrrd").data.max() == 1
    assert run(f"{line} --measure t{{low}}.csv") == 0
    assert columns("t500.csv", "mean") == [("900",)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (STEPS, "nothing to write"),
        ("median -o l.nrrd --mesh m.stl", "--mesh takes a mask or labels, but the input is values"),
        (f"{STEPS} distance -o l.nrrd --measure t.csv", "but distance gives values"),
        (f"{STEPS} --measure t.xlsx", "must end in .csv"),
        (f"{STEPS} -o l.nrrd --mesh nowhere/m.stl", "folder does not exist"),
        (f"{STEPS} -o l.nrrd --measure-channels 1", "needs a table"),
        (f"{STEPS} -o l.gif --measure t.csv --sweep z=1,2", "movie is written alone"),
    ],
)
def test_a_mistake_writes_nothing(line, cause, capsys):
    assert run(f"scans/a.nrrd {line}") == 2
    assert cause in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["scans"]


def test_a_zarr_larger_than_memory_goes_from_file_to_file(monkeypatch):
    data = np.tile(VALUES, (16, 8, 8))
    save_volume(Volume(data, hounsfield=True), "big.ome.zarr")
    with monkeypatch.context() as small:
        small.setattr("skiagraph.files.limits.memory_bytes", lambda: data.nbytes * 3 // 4)
        assert run("big.ome.zarr otsu label -o l.ome.zarr --measure t.csv --backend cpu") == 0
    labels, count = ndimage.label(data > threshold_otsu(data))
    np.testing.assert_array_equal(load_volume("l.ome.zarr").data, labels)
    assert len(columns("t.csv", "label")) == count
