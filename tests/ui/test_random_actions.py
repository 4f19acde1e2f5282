"""An impatient user, who does the next thing without waiting for the last."""

import ctypes
import gc
import random
from contextlib import suppress

import numpy as np
import psutil
import pytest
from PyQt6.QtCore import QEvent, Qt, QTimer
from PyQt6.QtWidgets import QApplication

import skiagraph as sg
from control_scenes import SCENES
from control_tour import controls_in, work
from device_memory import device_bytes
from skiagraph.core.folders import resource
from skiagraph.device import kernel
from skiagraph.ui.bench.user import pause
from skiagraph.ui.controls import Control, Section

BUTTONS = [Qt.MouseButton.LeftButton] * 3 + [Qt.MouseButton.RightButton, Qt.MouseButton.MiddleButton]
KEYS = [
    Qt.KeyboardModifier.NoModifier,
    Qt.KeyboardModifier.ShiftModifier,
    Qt.KeyboardModifier.ControlModifier,
]
SIZE = (800, 520)
MEANWHILE = {"drag": 3, "zoom": 1, "cancel": 3, "undo": 1}
ANYTHING = {"open": 2, "switch": 4, "slide": 10, "drag": 6, "resize": 1, "float": 1, "undo": 5}
ANYTHING |= {"zoom": 2, "cancel": 3, "play": 1, "display": 1, "wait": 1}


class Impatient:
    def __init__(self, user, files):
        self.user, self.window, self.files, self.dice = user, user.window, files, random.Random(8)
        self.window.project.may_discard = lambda *_: True
        escape = QTimer(self.window)  # a click may miss, as the layout moves, and open a menu or a dialog
        escape.timeout.connect(self._escape)
        escape.start(20)

    def _escape(self):
        if opened := QApplication.activePopupWidget() or QApplication.activeModalWidget():
            opened.close()

    def act(self, weights=ANYTHING):
        getattr(self, *self.dice.choices(list(weights), list(weights.values())))()
        pause(self.dice.choice([0, 0, 0.002, 0.008]))
        assert not self.window.faults.unexpected, self.window.faults.unexpected[0]

    def tour(self, scenes):
        """Work every control that these scenes show, among other actions. It gives those that stay hidden."""
        session, panel = self.window.session, self.window.panel
        opened = session.data, session.params, session.source
        holders = [panel, *panel.timing_tabs().values()]
        known, worked = set(), set()

        def untried():
            shown = [
                (name, one) for each in holders for name, one in controls_in(each) if one.isVisibleTo(each)
            ]
            return [(name, one) for name, one in shown if name not in worked and one.isEnabled()]

        def stage(scene):
            session.load(*opened)
            self.window.switch(session.key)
            scene(self.user) if callable(scene) else session.set(**scene)
            self.user.settle()
            known.update(name for holder in holders for name, _ in controls_in(holder))
            return {name for name, _ in untried()}

        for section in panel.findChildren(Section):
            section.heading.setChecked(True)
        for scene in scenes:
            wanted = stage(scene)
            while wanted - worked:
                if not (left := [pair for pair in untried() if pair[0] in wanted]):
                    wanted = stage(scene)  # a control has hidden the others
                    continue
                name, control = self.dice.choice(left)
                worked.add(name)
                work(control, self.dice)
                if self.dice.random() < 0.3:
                    self.act(MEANWHILE)
            self.wait()
        return known - worked

    def _place(self):
        return self.dice.random(), self.dice.random()

    def _pull(self, widget, start, *held):
        with self.user.holding(widget, start, *held) as move:
            for _ in range(self.dice.randrange(3)):
                move(self._place())
                pause(0)

    def open(self):
        self.window.documents.open([self.dice.choice(self.files)])

    def switch(self):
        menus, session = self.window.menus, self.dice.choice(list(self.window.sessions.values()))
        self.user.click(menus.tool_bar.widgetForAction(menus.actions[session.engine.title]))

    def slide(self):
        controls = self.window.panel.findChildren(Control) if self.window.panel else []
        if sliders := [c.slider for c in controls if c.slider and _whole(c.slider)]:
            self._pull(self.dice.choice(sliders), (self.dice.random(), 0.5))

    def drag(self):
        self._pull(self.window.overlay, self._place(), self.dice.choice(BUTTONS), self.dice.choice(KEYS))

    def zoom(self):
        self.window.menus.actions[self.dice.choice(["Zoom in", "Zoom out", "Fit"])].trigger()

    def resize(self):
        self.window.resize(self.dice.randrange(640, 900), self.dice.randrange(440, 600))

    def float(self):
        dock = self.dice.choice([self.window.controls_dock, self.window.timing_dock])
        dock.setFloating(not dock.isFloating())

    def undo(self):
        self.window.menus.actions[self.dice.choice(["Undo", "Undo", "Redo"])].trigger()

    def cancel(self):
        for job in [*self.window.tasks.unfinished, *self.window.loop.worker.unfinished]:
            job.progress.cancel()

    def play(self):
        if self.window.panel and self.window.panel.play_title:
            self.window.menus.actions["Play"].trigger()

    def display(self):
        if self.window.backend == "cuda":
            self.window.displays.choose(self.dice.choice(["shared", "copied"]))

    def wait(self):
        self.window.session.set_playing(False)
        self.user.settle()

    def come_to_rest(self):
        """The same files and parameters each time, so that memory can be compared."""
        self.wait()
        for dock in (self.window.controls_dock, self.window.timing_dock):
            dock.setFloating(False)
        self.window.resize(*SIZE)
        self.window.displays.choose("shared" if self.window.backend == "cuda" else "cpu")
        for session in self.window.sessions.values():
            session.set_params(session.engine.params())
        for file in self.files[:3]:
            self.window.documents.open([file])
            self.user.settle()
        for key in reversed(self.window.sessions):
            self.window.switch(key)
            self.user.settle()
            assert np.nanstd(self.user.picture()) > 0, key
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def _whole(widget):
    return widget.visibleRegion().boundingRect() == widget.rect()


def host_bytes():
    gc.collect()
    with suppress(OSError, AttributeError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)  # or glibc's spare pages count
    return psutil.Process().memory_info().rss


@pytest.fixture
def files(tmp_path):
    dice = np.random.default_rng(3)
    sg.save_volume(sg.Volume(dice.integers(0, 255, (48, 64, 56), np.uint8)), tmp_path / "bytes.nrrd")
    sg.save_volume(sg.Volume(dice.random((9, 31, 17), np.float32), (3, 1, 2)), tmp_path / "floats.mha")
    header = "ncols 90\nnrows 70\nxllcorner 8\nyllcorner 46\ncellsize 30"
    np.savetxt(tmp_path / "hills.asc", dice.random((70, 90)).cumsum(axis=1) * 9, header=header, comments="")
    (tmp_path / "cut.nrrd").write_bytes((tmp_path / "bytes.nrrd").read_bytes()[:900])
    names = ["bytes.nrrd", "hills.asc", resource("flames", "samples.flame"), "floats.mha", "cut.nrrd", "gone"]
    return [tmp_path / name for name in names]


def test_a_thousand_random_actions_raise_nothing_and_leak_nothing(start, backend, display, files):
    user = start("drr", display, SIZE)
    impatient, held = Impatient(user, files), []
    impatient.come_to_rest()
    for _ in range(2):
        for _ in range(500):
            impatient.act()
        impatient.come_to_rest()
        kernel.cache_clear()  # bounded, but it grows with each new radius and flame
        held.append(
            (host_bytes(), len(QApplication.allWidgets()), device_bytes() if backend == "cuda" else 0)
        )
    assert user.window.backend == backend, user.window.displays.reason
    assert user.frames > 100
    host, widgets, device = np.subtract(held[1], held[0])
    print(f"growth: {host / 2**20:.1f} MiB, {widgets} widgets, {device / 2**20:.0f} MiB on the GPU")
    assert host < 32 * 2**20
    assert widgets <= 0
    assert device <= 2**21


@pytest.mark.parametrize("key", SCENES)
def test_every_control_is_worked_among_random_actions(start, backend, display, files, tmp_path, key):
    file, scenes = SCENES[key](tmp_path)
    user = start(key, display, SIZE)
    user.window.documents.open([file], {"channel": 0} if key == "filters" else {})
    user.settle()
    missed = Impatient(user, files).tour(scenes) - {"PlanChooser: With options…"}  # plans have none
    assert not missed, ", ".join(sorted(missed))
    assert user.window.backend == backend, user.window.displays.reason
