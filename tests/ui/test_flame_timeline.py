"""The flame workspace's timeline and render queue, in the real window."""

import av
import numpy as np
import pytest
from PIL import Image
from PyQt6.QtWidgets import QToolButton

from skiagraph.flame import load_flames
from skiagraph.flame.editing.keys import key_places, with_key
from skiagraph.flame.editing.pack import current_pack
from skiagraph.flame.formats import parse_flames
from skiagraph.flame.params import FlameParams
from skiagraph.jobs.batches.queueing import RenderQueue
from skiagraph.ui.bench.user import wait_until
from skiagraph.workspaces.flame.panel.queue_list import QueueList
from skiagraph.workspaces.flame.panel.timeline import TimelineEditor
from window_tester import Button, press

DOT = """<flame size="400 400" scale="50" estimator_radius="0" temporal_samples="1">
    <xform weight="1" blur="0.3"/><color index="0" rgb="255 255 255"/></flame>"""


@pytest.fixture
def user(start, tmp_path):
    (tmp_path / "dot.flame").write_text(DOT)
    user = start("flame", "cpu")
    user.open(tmp_path / "dot.flame")
    user.window.session.set(quality=1)
    return user


def click(user, name):
    (button,) = [b for b in user.window.panel.findChildren(QToolButton) if b.accessibleName() == name]
    user.reveal(button)
    user.click(button)
    user.settle()


def dot_x(user):
    user.settle(finished=True)
    screen = user.screen()
    columns = np.nonzero(screen.max(axis=2) > 100)[1]
    return pytest.approx(
        (columns.mean() / screen.shape[1] - 0.5) * screen.shape[1] * 8 / min(screen.shape[:2]), abs=0.06
    )


def test_keys_are_added_moved_scrubbed_played_and_exported(user, tmp_path):
    session, editor = user.window.session, user.window.panel.findChild(TimelineEditor)

    def at(time, height=0.2):
        return editor.track.x_of(time) / (editor.track.width() - 1), height

    click(user, "Add key")
    click(user, "Add key")
    session.set(("flame",), center=(-2, 0))
    user.drag(editor.track, at(50, 0.75), at(20, 0.75), steps=2)
    assert [key.time for key in editor.timeline.keys] == [0, 20] and dot_x(user) == 2
    params = session.params
    user.drag(editor.track, at(15), at(5), steps=2)
    assert dot_x(user) == 0.5 and session.params is params
    click(user, "Play the timeline")
    wait_until(lambda: editor.time > 8, 30)
    click(user, "Play the timeline")
    assert not session.playing and session.params is params and dot_x(user) == editor.time / 10
    user.command("Undo")
    assert [key.time for key in editor.timeline.keys] == [0, 50] and dot_x(user) == 2
    user.click(editor.track, at(10))
    click(user, "Add key")
    user.export("All flames", tmp_path / "keys.flame")
    assert [(f.time, f.center[0]) for f in load_flames(tmp_path / "keys.flame")] == [
        (0, 0),
        (10, -0.4),
        (50, -2),
    ]
    click(user, "Remove key")
    assert len(editor.timeline.keys) == 2

    def answer(dialog):
        for name, value in (("size", 40), ("step", 25), ("fps", 12.5)):
            dialog.controls[name].fields[0].setValue(value)
        dialog.accept()

    user.on_dialog(answer, tmp_path / "film.mp4")
    click(user, "Export the timeline")
    with av.open(tmp_path / "film.mp4") as file:
        assert (len([*file.decode()]), file.streams.video[0].average_rate) == (3, 12.5)


def test_queued_exports_are_rearranged_and_finished_by_the_next_window(user, start, tmp_path):
    def as_print(dialog):
        dialog.presets.activated.emit(dialog.presets.findText("A5: 210 × 148 mm"))
        dialog.controls["dpi"].fields[0].setValue(50.8)
        dialog.queue_button.click()

    def as_frames(dialog):
        dialog.controls["loop"].fields[0].setValue(2)
        dialog.queue_button.click()

    click(user, "Pause")
    (tmp_path / "f-0001.png").write_text("old")
    user.export("Picture", tmp_path / "print.jpg", as_print)
    for answer in (Button.No, Button.Yes):
        user.on_dialog(as_frames, tmp_path / "f.png", press(answer))
        user.command("Export as › Animation of a loop")
    user.export("Picture", tmp_path / "unwanted.png", as_print)
    jobs = user.window.panel.findChild(QueueList).list
    jobs.setCurrentItem(jobs.topLevelItem(2))
    click(user, "Earlier")
    assert [job.output.name for job in RenderQueue().jobs()] == ["print.jpg", "unwanted.png", "f-0000.png"]
    click(user, "Cancel job")
    user.window.project.may_quit = lambda *_: True
    user.window.close()
    start("flame", "cpu")
    wait_until(lambda: not RenderQueue().jobs(), 120, 50)
    assert load_flames(tmp_path / "f-0001.png") and not (tmp_path / "unwanted.png").exists()
    with Image.open(tmp_path / "print.jpg") as picture:
        assert picture.size == (420, 296)


def test_a_key_that_has_passed_another_reverts_to_itself_and_stays_a_key(user):
    session, editor = user.window.session, user.window.panel.findChild(TimelineEditor)
    for scale in (60, 70, 80):
        click(user, "Add key")
        session.set(("flame",), scale=scale)
    editor.track.moved.emit(25)
    session.set(("flame",), scale=90)
    user.command("Revert flame")
    assert [(key.time, key.scale) for key in editor.timeline.keys] == [(0, 60), (25, 80), (50, 70)]
    editor.track.picked.emit(0)
    user.command("Revert flame")
    assert [(key.time, key.scale) for key in editor.timeline.keys] == [(0, 50), (25, 80), (50, 70)]


def test_a_whole_frame_rate_is_saved_and_undone(user, tmp_path):
    editor = user.window.panel.findChild(TimelineEditor)
    for rate in (12, 30):
        user.reveal(editor)
        editor.fps.setValue(rate)
        click(user, "Add key")
    user.command("Undo")
    user.command("Undo")
    assert editor.rate == 12
    click(user, "Add key")
    editor.fps.setValue(12.5)
    assert editor.rate == 12.5 and "whole" in editor.status.text()
    user.command("Save flames")
    assert [dict(flame.extras)["fps"] for flame in load_flames(tmp_path / "dot.flame")] == ["12", "12"]
    user.open(tmp_path / "dot.flame")
    assert editor.rate == 12 and not user.window.isWindowModified()


@pytest.mark.parametrize(
    ("version", "times", "keys"),
    [("EMBER-1.0", (0, 1, 2, 4), 1), ("EMBER-1.0", (0, 20, 21, 40), 5), ("flam3", (0, 1, 2, 3), 5)],
)
def test_fractoriums_numbering_of_a_pack_is_no_animation(version, times, keys):
    pack = parse_flames(
        "".join(DOT.replace("size", f'version="{version}" time="{t}" size') for t in times), ""
    )
    keyed = current_pack(pack, with_key(pack, FlameParams(flame=pack[0]), 90, None))
    assert len(key_places(keyed)) == keys and (keyed[1:] == pack[1:]) == (keys == 1)


def test_each_animation_has_one_entry_in_the_menu(user):
    user.command("New flame")
    films = [one.title for one in user.window.exporter.choices() if ".mp4" in one.formats]
    assert films == ["Animation of a loop", "Animation of a transition to the next flame"]


@pytest.mark.parametrize(("quality", "lowered"), [(1, False), (1e5, True)])
def test_a_film_is_proposed_at_the_views_quality_unless_that_would_take_hours(user, quality, lowered):
    proposed = []
    user.window.session.set(quality=quality, flame=user.params.flame.resized(1920, 1080))
    user.settle()
    user.on_dialog(lambda dialog: (proposed.append(dialog.output.quality), dialog.reject()))
    user.command("Animation of a loop")
    assert 20 <= proposed[0] < quality / 10 if lowered else proposed == [quality]
