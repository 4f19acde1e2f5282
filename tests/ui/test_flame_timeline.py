"""The flame workspace's timeline and render queue, in the real window."""

import av
import numpy as np
import pytest
from PIL import Image
from PyQt6.QtWidgets import QToolButton

from skiagraph.flame import load_flames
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
        user.command("Export as › Frames of a loop")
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
