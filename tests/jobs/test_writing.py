"""Writing where the disk is full, the file is held or protected, or an earlier run was killed."""

import errno
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import AsyncMock

import pytest

import scenes
import skiagraph as sg
from skiagraph.cli import main
from skiagraph.cli.catalogue import catalogue
from skiagraph.core import files
from skiagraph.core.errors import FileError
from skiagraph.filters.objects.meshing import MESH_SUFFIXES
from skiagraph.jobs.warmup import child_environment
from skiagraph.terrain.features.save import FORMATS as TABLES

COMMANDS = {
    "drr": "drr brick.nrrd --size 8x8 --values hu",
    "filters": "filter brick.nrrd box",
    "terrain": "shadow wall.npy --cell-size 10 --azimuth 0 --elevation 20",
    "flame": "flame discs.flame",
}
EVERY_FORMAT = [(key, suffix) for key in COMMANDS for suffix in catalogue(key)["formats"]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scenes.brick("brick.nrrd")
    scenes.wall("wall.npy")
    Path("discs.flame").write_text(scenes.DISCS)
    Path("out").mkdir()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs a device that is always full")
@pytest.mark.parametrize(("key", "suffix"), [*EVERY_FORMAT, ("drr", ".mp4"), ("drr", ".gif")])
def test_every_format_says_that_the_disk_is_full(capsys, monkeypatch, key, suffix):
    frames = ["--sweep", "angle=0,9"] * (suffix in (".mp4", ".gif"))
    labels = ["--labels", "labels.nrrd"] * ((key, suffix) == ("drr", ".npz"))
    if labels:
        brick = sg.load_volume("brick.nrrd")
        sg.save_volume(
            sg.Volume((brick.data == brick.data.max()).astype("uint8"), affine=brick.affine), "labels.nrrd"
        )
    zones = ["--zones", "zone.geojson", "--layer", "lit"] * (key == "terrain" and suffix in TABLES)
    Path("zone.geojson").write_text(
        '{"type": "Polygon", "coordinates": [[[0, 0], [30, 0], [0, 30], [0, 0]]]}'
    )
    monkeypatch.setattr(Path, "touch", lambda path, *_: path.symlink_to("/dev/full"))
    if suffix.endswith(".zarr"):  # a folder, whose files the library writes
        full = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        monkeypatch.setattr("zarr.storage.LocalStore.set", AsyncMock(side_effect=full))
    steps = ["threshold"] * (key == "filters" and suffix in (".csv", *MESH_SUFFIXES))
    assert main([*COMMANDS[key].split(), *steps, "-o", f"out/a{suffix}", *frames, *labels, *zones]) == 2
    assert "cannot be written: the disk is full." in capsys.readouterr().err
    assert not scenes.files("out")


@pytest.mark.parametrize("output", ["out/0.npy", "out/{angle}.npy --sweep angle=0"])
def test_a_write_protected_output_is_refused(capsys, output):
    Path("out/0.npy").write_text("final")
    Path("out/0.npy").chmod(0o444)
    assert main(f"{COMMANDS['drr']} -o {output}".split()) == 2
    assert "it is write-protected" in capsys.readouterr().err
    assert Path("out/0.npy").read_text() == "final"


def hold(monkeypatch, times):
    """As Windows does while another program has the old file open."""
    refusals, replace = [PermissionError(errno.EACCES, "Access is denied")] * times, Path.replace

    def refusing(path, target):
        if refusals:
            raise refusals.pop()
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", refusing)
    monkeypatch.setattr(files.time, "sleep", lambda _: None)


def test_a_refused_rename_is_tried_again(monkeypatch):
    hold(monkeypatch, 3)
    with files.replacing(Path("out/a.txt")) as scratch:
        scratch.write_text("new")
    assert (scenes.files("out"), Path("out/a.txt").read_text()) == (["a.txt"], "new")


def test_a_result_that_cannot_take_its_name_is_kept_under_another(monkeypatch):
    Path("out/a.nii.gz").write_text("old")
    hold(monkeypatch, 100)
    with (
        pytest.raises(FileError, match=r"kept as a-2\.nii\.gz"),
        files.replacing(Path("out/a.nii.gz")) as new,
    ):
        new.write_text("new")
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {
        "a.nii.gz": "old",
        "a-2.nii.gz": "new",
    }


def test_the_scratch_file_of_a_killed_run_is_removed_and_that_of_a_living_one_is_not():
    script = "import pathlib, skiagraph.core.files as f\nwith f.replacing(pathlib.Path('out/a')): input('!')"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": child_environment()}
    with (
        subprocess.Popen([sys.executable, "-c", script], **pipes) as living,
        subprocess.Popen([sys.executable, "-c", script], **pipes) as killed,
    ):
        assert living.stdout.read(1) == killed.stdout.read(1) == b"!"
        killed.kill()
        killed.wait()
        assert len(scenes.files("out")) == 2
        assert main([*COMMANDS["drr"].split(), "-o", "out/b.npy"]) == 0
        living.communicate(b"\n")
    assert scenes.files("out") == ["a", "b.npy"]


@pytest.mark.parametrize("page", ["cp1251", "cp1252"])
def test_redirected_output_survives_a_code_page(page):
    Path("a.flame").write_text('<flame name="ü雪ж"><xform weight="1" linear="1"/></flame>', "utf-8")
    command = [sys.executable, "-m", "skiagraph", "info", "a.flame"]
    done = subprocess.run(command, capture_output=True, env=child_environment() | {"PYTHONIOENCODING": page})
    assert done.returncode == 0 and "ü雪ж".encode(page, "replace") in done.stdout
