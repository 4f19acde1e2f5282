"""An exported picture tells nothing of whose data it shows, and yet finds that data again."""

import shutil

import numpy as np
import pytest
from PIL import Image

import skiagraph as sg
from skiagraph.cli import main

SMALL = (800, 520)
SECRETS = ["Patient-X", "ward7", "thorax", "organs"]


@pytest.fixture
def ward(tmp_path):
    folder, voxels = tmp_path / "ward7" / "Patient-X", np.zeros((6, 7, 8), np.int16)
    folder.mkdir(parents=True)
    voxels[1:4, 2:6, 1:3] = 900
    sg.save_volume(sg.Volume(voxels, (3, 2, 1)), folder / "thorax.nrrd")
    sg.save_volume(sg.Volume((voxels > 0).astype(np.uint8), (3, 2, 1)), folder / "organs.nrrd")
    return folder


@pytest.fixture
def exported(start, ward, tmp_path):
    user = start("drr", "cpu", SMALL)
    user.open(ward / "thorax.nrrd")
    user.window.session.set(angle=33.0, size=(40, 30), label_file=str(ward / "organs.nrrd"))
    user.settle(finished=True)
    user.export("View as on screen", tmp_path / "figure.png")
    return user


def all_text(path):
    """Compressed text counts too."""
    text = path.read_bytes().decode("latin-1")
    if path.suffix == ".png":
        with Image.open(path) as image:
            text += str(image.text)
    return text


def test_no_export_holds_a_name(exported, tmp_path):
    (out := tmp_path / "out").mkdir()
    for number, export in enumerate(exported.window.exporter.choices()):
        for suffix in export.formats.keys() & {".png", ".tif", ".jpg", ".dcm", ".gif", ".mp4"}:
            if export.title.startswith("Movie"):
                exported.export(export.title, out / f"{number}{suffix}", briefly)
            elif export.title == "Print…":
                exported.export("Print", out / f"{number}{suffix}", small_print)
            else:
                exported.export(export.title, out / f"{number}{suffix}")
    assert {".png", ".tif", ".gif", ".mp4"} <= {path.suffix for path in out.iterdir()}
    assert [(path.name, word) for path in out.iterdir() for word in SECRETS if word in all_text(path)] == []


def test_a_view_of_a_flame_holds_no_name(start, tmp_path):
    text = '<flame><xform weight="1" blur="1"/><edit filename="ward7/Patient-X.flam3"/></flame>'
    (tmp_path / "thorax.flame").write_text(text)
    user = start("flame", "cpu", SMALL)
    user.open(tmp_path / "thorax.flame")
    user.export("View as on screen", tmp_path / "figure.png")
    assert "blur" in (found := all_text(tmp_path / "figure.png"))
    assert not [word for word in SECRETS if word in found]


def small_print(dialog):
    dialog.paper.setCurrentText("A5")
    dialog.dpi.setValue(50)
    dialog.accept()


def test_a_print_has_the_size_of_its_paper(exported, tmp_path):
    exported.export("Print", tmp_path / "print.png", small_print)
    with Image.open(tmp_path / "print.png") as picture:
        assert picture.height == round(148 / 25.4 * 50)
        assert picture.info["dpi"] == pytest.approx((50, 50), abs=0.02)


def briefly(dialog):
    for (field, _), value in zip(dialog.fields.values(), (32, 32, 0.1), strict=True):
        field.setValue(value)
    dialog.accept()


def test_a_picture_finds_its_files_on_this_computer(start, exported, ward, tmp_path):
    other = start("terrain", "cpu", SMALL)
    other.open(tmp_path / "figure.png")
    assert (other.window.session.source.paths, other.params) == ((ward / "thorax.nrrd",), exported.params)
    assert main(["drr", str(tmp_path / "figure.png"), "-o", str(tmp_path / "a.npy"), "--backend", "cpu"]) == 0
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), exported.picture())


def test_other_data_under_the_old_name_is_not_taken_for_it(exported, ward, tmp_path, capsys):
    sg.save_volume(sg.Volume(np.ones((6, 7, 8), np.int16), (3, 2, 1)), ward / "thorax.nrrd")
    assert main(["drr", str(tmp_path / "figure.png"), "-o", str(tmp_path / "a.npy")]) != 0
    assert "--data" in capsys.readouterr().err


def test_elsewhere_the_window_asks_and_a_command_is_told(start, exported, ward, tmp_path, capsys):
    moved = shutil.move(ward, tmp_path / "moved")
    command = ["drr", str(tmp_path / "figure.png"), "-o", str(tmp_path / "a.npy"), "--backend", "cpu"]
    data, labels = ["--data", str(moved / "thorax.nrrd")], ["--labels", str(moved / "organs.nrrd")]
    for given, lacking in ((labels, "--data"), (data, "--labels")):
        assert main(command + given) != 0
        assert f"Name it with {lacking}." in capsys.readouterr().err
    assert main(command + data + labels) == 0
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), exported.picture())

    other = start("terrain", "cpu", SMALL)
    other.open(tmp_path / "figure.png", moved / "thorax.nrrd", moved / "organs.nrrd")
    other.settle(finished=True)
    np.testing.assert_array_equal(other.picture(), exported.picture())
