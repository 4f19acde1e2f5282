"""Opening files, projects, presets, exports, and what comes back at the next start."""

import csv
import json
import shlex
import shutil
import sys
import threading

import numpy as np
import pytest
from PIL import Image
from PyQt6.QtCore import QMimeData, QPointF, Qt, QUrl
from PyQt6.QtGui import QDropEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from skiagraph import Terrain, Volume
from skiagraph.cli import main
from skiagraph.core.display import Display, colourise
from skiagraph.jobs.job import load_source
from skiagraph.jobs.projects import load_project
from skiagraph.ui.bench.user import pause, wait_until
from skiagraph.ui.commands import CommandList
from skiagraph.ui.panel import Export
from window_tester import Button, pixels_of, press

pytestmark = pytest.mark.usefixtures("fifth_workspace")


@pytest.fixture
def slab(tmp_path):
    """A file under a volvis name: a block of 50 in the corner towards the patient's left and head."""
    voxels = np.zeros((64, 64, 64), np.uint8)
    voxels[40:56, 8:24, 40:56] = 50
    path = tmp_path / "dätä <b>" / "fuel.raw"
    path.parent.mkdir()
    voxels.tofile(path)
    return path


def bright_spot(user):
    """Where the picture's weight lies on screen, from -1 to 1 across and down."""
    light = np.clip(user.screen().mean(axis=2) - 40, 0, None)
    down, across = (np.linspace(-1, 1, side) for side in light.shape)
    return light.sum(axis=0) @ across / light.sum(), light.sum(axis=1) @ down / light.sum()


def test_open_a_volvis_file_and_turn_its_x_ray(start, display, slab):
    user = start("terrain", display)
    user.open(slab)
    assert user.window.session.key == "drr"
    across, down = bright_spot(user)
    assert across > 0.1 and down < -0.1
    span = user.control("angle").slider.span
    user.slide("angle", (180 - span.low) / (span.high - span.low))
    assert user.params.angle == pytest.approx(180, abs=6)
    across, down = bright_spot(user)
    assert across < -0.1 and down < -0.1
    assert user.window.sessions["filters"].data is user.window.session.data
    assert user.window.settings.recent == [slab]


def test_a_file_that_cannot_be_read_is_named_and_what_was_open_stays(start, slab):
    user = start("ripples", "cpu")
    before, broken = user.screen(), slab.with_name("<i>half.nii.gz")
    broken.write_bytes(b"\x1f\x8b\x08 not really")
    user.open(broken)
    (message,) = user.notices
    assert "<i>half.nii.gz" in message
    assert user.window.session.key == "ripples"
    assert user.window.sessions["drr"].data is None
    user.command("Dismiss notices")
    pause(0.05)
    np.testing.assert_array_equal(user.screen(), before)


def test_a_dropped_file_opens(start, slab):
    user, dropped = start("ripples", "cpu"), QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(str(slab))])
    user.window.dropEvent(
        QDropEvent(
            QPointF(), Qt.DropAction.CopyAction, dropped, Qt.MouseButton.LeftButton, Qt.KeyboardModifier(0)
        )
    )
    user.settle()
    assert user.window.session.source.paths == (slab,)


def test_a_project_opens_whole_after_its_folder_and_then_its_data_have_moved(start, slab, tmp_path):
    user = start("ripples", "cpu")
    user.type("phase", 77)
    user.open(slab)
    user.type("angle", 33)
    assert user.window.isWindowModified()
    user.on_dialog(slab.with_name("work"))
    user.command("Save project")
    assert not user.window.isWindowModified()
    expected, picture = user.window.project.snapshot(), user.picture()

    moved = tmp_path / "moved"
    shutil.move(slab.parent, moved)
    other = start("ripples", "cpu")
    other.open(moved / "work.skiagraph")
    assert {key: saved.params for key, saved in other.window.project.snapshot().workspaces.items()} == {
        key: saved.params for key, saved in expected.workspaces.items()
    }
    np.testing.assert_array_equal(other.picture(), picture)
    assert not other.window.isWindowModified()

    shutil.move(moved / "fuel.raw", tmp_path / "fuel.raw")
    other.open(moved / "work.skiagraph", tmp_path / "fuel.raw")
    assert other.window.session.source.paths == (tmp_path / "fuel.raw",)
    assert other.params.angle == 33


def test_data_made_in_the_window_is_saved_beside_the_project(start, tmp_path):
    user, voxels = start("ripples", "cpu"), np.arange(60, dtype=np.int16).reshape(3, 4, 5)
    user.window.send("drr", Volume(voxels, (3, 2, 1)), "Filtered")
    user.settle()
    user.on_dialog(tmp_path / "work.skiagraph")
    user.command("Save project")
    other = start("ripples", "cpu")
    other.open(tmp_path / "work.skiagraph")
    np.testing.assert_array_equal(other.window.session.data.data, voxels)
    assert other.window.session.data.spacing == (3, 2, 1)


def test_a_terrain_made_in_a_script_keeps_its_place_through_two_saves(start, tmp_path):
    user, project = start("ripples", "cpu"), tmp_path / "work.skiagraph"
    user.window.send("terrain", Terrain(np.eye(8), (10, 10), latitude=46, longitude=9), "Made")
    user.settle()
    user.on_dialog(project)
    for _ in range(2):
        user.command("Save project")
        assert not user.window.isWindowModified()
    saved = load_project(project).workspaces["terrain"]
    site = saved.params.site(load_source("terrain", saved.source))
    assert (site.latitude, site.longitude) == (46, 9)


def test_an_exported_picture_restores_its_parameters(start, tmp_path):
    user = start("ripples", "cpu")
    user.type("wavelength", 50)
    user.export("View as on screen", tmp_path / "view.png")
    with Image.open(tmp_path / "view.png") as image:
        np.testing.assert_array_equal(np.asarray(image.convert("RGB")), user.screen())
    user.type("wavelength", 20)
    user.open(tmp_path / "view.png", press(Button.Discard))
    assert user.params.wavelength == 50


def test_quitting_asks_about_unsaved_work(start, tmp_path):
    user = start("ripples", "cpu")
    user.type("phase", 5)
    user.on_dialog(press(Button.Cancel))
    assert not user.window.close()
    user.on_dialog(press(Button.Save), tmp_path / "kept")
    user.window.close()
    wait_until(lambda: not user.window.isVisible(), 30)
    assert (
        json.loads((tmp_path / "kept.skiagraph").read_text())["workspaces"]["ripples"]["params"]["phase"] == 5
    )


def test_layout_and_settings_come_back(start):
    user = start("drr", "cpu")
    user.switch("ripples")
    for words in ("Light theme", "Colour bar", "View › Timing"):
        user.command(words)
    assert QApplication.palette().window().color().lightness() > 200
    user.window.close()
    again = start(display="cpu", size=None)
    assert (again.window.session.key, again.window.overlay.colour_bar) == ("ripples", True)
    assert again.window.size() == user.window.size()
    assert again.window.timing_dock.isHidden()
    assert again.window.menus.actions["Light theme"].isChecked()
    again.command("Dark theme")
    assert QApplication.palette().window().color().lightness() < 60


def test_a_preset_takes_any_name(start):
    def name_it(dialog):
        dialog.setTextValue("../a & <b>")
        dialog.accept()

    user = start("ripples", "cpu")
    user.type("wavelength", 99)
    user.on_dialog(name_it)
    user.command("Save as preset")
    user.command("Presets › Defaults")
    assert user.params.wavelength == 32
    user.command("Presets › ../a & <b>")
    assert user.params.wavelength == 99


def test_a_command_is_found_by_typing_and_run(start):
    user = start("ripples", "cpu")
    user.command("Commands and shortcuts")
    search = user.window.findChild(CommandList).search
    QTest.keyClicks(search, "pict copy")
    QTest.keyClick(search, Qt.Key.Key_Return)
    np.testing.assert_array_equal(pixels_of(QApplication.clipboard().image())[..., :3], user.screen())


def test_a_folded_control_is_found_by_typing_unless_it_has_no_effect(start):
    user = start("drr", "cpu")

    def search(words):
        user.command("Commands and shortcuts")
        found = user.window.findChildren(CommandList)[-1]
        QTest.keyClicks(found.search, words)
        count = found.list.topLevelItemCount()
        QTest.keyClick(found.search, Qt.Key.Key_Return if count else Qt.Key.Key_Escape)
        return count

    assert search("controls equalisation") == 0
    field = user.window.panel.controls["bone_gain"].fields[0]
    assert not field.isVisible() and search("bone gain") == 1
    assert field.isVisible() and user.window.focusWidget() is field


@pytest.mark.parametrize("suffix", [".mp4", ".gif", ".png"])
def test_a_movie_holds_each_moment_once(start, tmp_path, suffix):
    av = pytest.importorskip("av")

    def size_it(dialog):
        for (field, _), value in zip(dialog.fields.values(), (512, 400, 0.16), strict=True):
            field.setValue(value)
        dialog.accept()

    user = start("ripples", "cpu")
    first = user.picture()
    user.export("Movie: One wave", tmp_path / f"wave{suffix}", size_it)
    frames = []
    for path in sorted(tmp_path.glob("wave*")):
        with av.open(str(path)) as film:
            frames += [frame.to_ndarray(format="rgb24").astype(int) for frame in film.decode(video=0)]
    assert len(frames) == 4
    for frame, expected in ((frames[0], first), (frames[2], -first)):
        assert np.abs(frame - colourise(expected, Display(-2, 2, "signed"))[..., :3]).mean() < 5


def test_the_timing_panel_records_every_frame_and_exports_them(start, display, tmp_path):
    user = start("ripples", display)
    user.slide("phase", 0.8)
    timing = user.window.timing
    wait_until(lambda: len(timing.live.frames) == user.frames, 30)
    table = timing.live.table
    rows = {table.topLevelItem(i).text(0): table.topLevelItem(i) for i in range(table.topLevelItemCount())}
    transfer = {"cpu": "upload", "shared": "map/unmap", "copied": "read-back"}[user.window.displays.name]
    assert {"ripples", "draw", transfer} <= set(rows)

    for name in ("times.csv", "times.json"):
        user.on_dialog(tmp_path / name)
        user.window.exporter.export(timing.export())
        user.settle()
    with (tmp_path / "times.csv").open() as file:
        times = [float(row["ms"]) for row in csv.DictReader(file) if row["name"] == "ripples"]
    assert len(times) == user.frames
    median, p95 = np.percentile(times, [50, 95], method="inverted_cdf")
    assert (rows["ripples"].text(1), rows["ripples"].text(2)) == (f"{median:.3f}", f"{p95:.3f}")
    events = json.loads((tmp_path / "times.json").read_text())["traceEvents"]
    assert [event["dur"] / 1e3 for event in events if event["name"] == "ripples"] == pytest.approx(times)

    user.click(timing.pause)
    user.type("phase", 1)
    user.move(timing.live.chart, (0.92, 0.5))
    number = int(table.headerItem().text(0).removeprefix("Frame "))
    assert rows["ripples"].text(1) == f"{times[number - 1]:.3f}"


@pytest.mark.skipif(sys.platform == "win32", reason="shlex cannot read the quotes of Windows")
def test_the_copied_command_and_script_give_the_picture_on_screen(start, slab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    user = start("drr", "cpu")
    user.open(slab)
    user.window.session.set(angle=33.5, size=(90, 70))
    user.settle(finished=True)
    user.command("Copy as command")
    words = shlex.split(QApplication.clipboard().text())
    words[words.index("-o") + 1] = "picture.npy"
    assert main([*words[1:], "--backend", "cpu"]) == 0
    np.testing.assert_array_equal(np.load("picture.npy"), user.picture())
    user.command("Copy as Python")
    exec(QApplication.clipboard().text(), names := {})
    (result,) = (value for value in names.values() if isinstance(value, np.ndarray))
    np.testing.assert_allclose(result, user.picture(), atol=0.01 * result.max())


@pytest.mark.skipif(sys.platform == "win32", reason="shlex cannot read the quotes of Windows")
@pytest.mark.parametrize("key", ["drr", "filters", "terrain"])
def test_the_command_for_a_zoomed_view_runs(start, key, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    user = start(key, "cpu", (800, 520))
    user.command("Zoom in")
    user.command("Copy view as command")
    assert main(shlex.split(QApplication.clipboard().text())[1:]) == 0
    (picture,) = tmp_path.glob("*.png")
    assert np.asarray(Image.open(picture)).std() > 10


@pytest.mark.parametrize("job", ["export", "project"])
def test_quitting_asks_about_a_file_that_is_still_being_written(start, tmp_path, monkeypatch, job):
    user, done = start("ripples", "cpu"), threading.Event()
    user.on_dialog(tmp_path / "slow", press(Button.No))
    if job == "export":
        user.window.exporter.export(Export("Slow", {".txt": "Text"}, lambda _: done.wait(30)))
    else:
        monkeypatch.setattr("skiagraph.jobs.projects.save_project", lambda *_: done.wait(30))
        user.window.project.save()
    closed = user.window.close()
    done.set()
    assert not closed


def test_quitting_does_not_ask_about_a_job_that_writes_nothing(start):
    user, done = start("ripples", "cpu"), threading.Event()
    user.window.run("Saving time", lambda: done.wait(0.2))
    user.on_dialog(press(Button.No))
    assert user.window.close()


def test_the_copied_view_of_a_terrain_is_its_3d_view_of_the_part_on_the_map(start):
    user = start("terrain", "cpu", (800, 520))
    user.command("Show or hide the 3D view")
    user.command("Zoom in")
    user.command("Copy view as command")
    words = [word.strip('"') for word in QApplication.clipboard().text().split()]
    panes, at = user.window.session.panes, words.index("--region")
    assert words[words.index("--view") + 1] == "3D"
    assert words[words.index("--view-size") + 1] == "{:.0f}x{:.0f}".format(*panes["3D"].rect.getRect()[2:])
    assert tuple(map(float, words[at + 1 : at + 5])) == panes["main"].viewport(1).region


def test_save_does_not_write_the_sample_over_the_path_of_missing_data(start, slab, tmp_path):
    project = tmp_path / "work.skiagraph"
    user = start("drr", "cpu")
    user.open(slab)
    user.on_dialog(project)
    user.command("Save project")
    slab.unlink()
    before = project.read_bytes()
    user.open(project, lambda dialog: dialog.reject())
    user.on_dialog(tmp_path / "other.skiagraph")
    user.command("Save project")
    assert project.read_bytes() == before
    assert (tmp_path / "other.skiagraph").exists()
