"""Works the real window with mouse events, as a user does. Benchmarks and tests share it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from PyQt6 import QtTest
from PyQt6.QtCore import QCoreApplication, QEvent, QEventLoop, QPoint, QPointF, Qt, QTimer
from PyQt6.QtGui import QMouseEvent
from PyQt6.QtWidgets import QWidget

from skiagraph.core.errors import SkiagraphError
from skiagraph.ui.controls import Control
from skiagraph.ui.controls.section import reveal
from skiagraph.ui.window import MainWindow

QTest: Any = QtTest.QTest  # its stubs take these static functions for methods
LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier
Shares = tuple[float, float]
"""A place in a widget, from (0, 0) at its top left to (1, 1)."""


def wait_until(done: Callable[[], object], seconds: float = 300, every_ms: int = 2) -> None:
    """Run the event loop, which unlike a polling loop leaves the workers the interpreter."""
    loop, timer, deadline = QEventLoop(), QTimer(), time.monotonic() + seconds
    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: loop.quit() if done() or time.monotonic() > deadline else None)
    timer.start(every_ms)
    loop.exec()
    timer.stop()
    if time.monotonic() > deadline:
        raise SkiagraphError(f"The window did not get there within {seconds:g} s.")


def pause(seconds: float) -> None:
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1e3), loop.quit)
    loop.exec()


class User:
    def __init__(self, window: MainWindow) -> None:
        self.window = window
        self.frames = 0
        window.loop.painted.connect(self._count)

    def _count(self) -> None:
        self.frames += 1

    def settle(self, *, finished: bool = False) -> None:
        """Wait until the picture shows the parameters and, if `finished`, until it has stopped refining."""
        window = self.window

        def settled() -> bool:
            return not window.tasks.unfinished and (window.loop.idle if finished else window.loop.caught_up)

        wait_until(settled)
        while not settled():  # a dialog held up the return, and its answer started more work
            wait_until(settled)

    def switch(self, key: str) -> None:
        menus = self.window.menus
        button = menus.tool_bar.widgetForAction(menus.actions[self.window.sessions[key].engine.title])
        assert button
        self.click(button)
        self.settle()

    def control(self, name: str) -> Control:
        """The control of a parameter, unfolded and scrolled into view."""
        assert self.window.panel
        controls = self.window.panel.findChildren(Control, name)
        assert controls, f"there is no control for {name}"
        control = next((control for control in controls if control.isVisible()), controls[0])
        self.reveal(control)
        return control

    def reveal(self, widget: QWidget) -> None:
        reveal(widget)
        pause(0.04)  # until it has scrolled

    @staticmethod
    def _aim(widget: QWidget, at: Shares) -> tuple[Any, QPoint]:
        top = widget.window()
        assert top
        point = QPointF(at[0] * (widget.width() - 1), at[1] * (widget.height() - 1)).toPoint()
        return top.windowHandle(), widget.mapTo(top, point)

    def move(self, widget: QWidget, at: Shares) -> None:
        QTest.mouseMove(*self._aim(widget, at))

    def click(self, widget: QWidget, at: Shares = (0.5, 0.5), button: Qt.MouseButton = LEFT) -> None:
        with self.holding(widget, at, button):
            pass

    def double_click(self, widget: QWidget, at: Shares = (0.5, 0.5)) -> None:
        handle, point = self._aim(widget, at)
        QTest.mouseDClick(handle, LEFT, PLAIN, point)

    @contextmanager
    def holding(
        self, widget: QWidget, at: Shares, button: Qt.MouseButton = LEFT, keys: Qt.KeyboardModifier = PLAIN
    ) -> Iterator[Callable[[Shares], None]]:
        """Press a button, and yield a function that moves the mouse."""
        handle, point = self._aim(widget, at)

        def move(to: Shares) -> None:
            nonlocal point
            point = self._aim(widget, to)[1]
            QTest.mouseMove(handle, point)

        QTest.mousePress(handle, button, keys, point)
        try:
            yield move
        finally:
            QTest.mouseRelease(handle, button, keys, point)

    def drag(
        self,
        widget: QWidget,
        start: Shares,
        end: Shares,
        button: Qt.MouseButton = LEFT,
        keys: Qt.KeyboardModifier = PLAIN,
        steps: int = 4,
    ) -> None:
        with self.holding(widget, start, button, keys) as move:
            for step in range(1, steps + 1):
                move(
                    (
                        start[0] + (end[0] - start[0]) * step / steps,
                        start[1] + (end[1] - start[1]) * step / steps,
                    )
                )
                self.settle()
        self.settle()

    def slide(self, name: str, share: float) -> None:
        """Drag a parameter's slider to a share of its length."""
        slider = self.control(name).slider
        assert slider
        self.drag(slider, (min(max(slider.value(), 0.02), 0.98), 0.5), (share, 0.5))

    def sweep(self, widget: QWidget, seconds: float, low: float = 0.1, high: float = 0.9) -> None:
        """Drag to and fro as a fast mouse does, a pixel an event, whether or not the picture keeps up."""
        pixels, step, deadline = max(2, round((high - low) * widget.width())), 0, time.monotonic() + seconds
        with self.holding(widget, (low, 0.5)) as move:
            at = (low, 0.5)

            def tick() -> bool:
                nonlocal step, at
                step += 1
                at = (low + (high - low) * (1 - abs(step % (2 * pixels) - pixels) / pixels), 0.5)
                self._post_drag(widget, at)
                return time.monotonic() > deadline

            wait_until(tick)
            move(at)

    def _post_drag(self, widget: QWidget, at: Shares) -> None:
        """QTest would handle the event, and the repaint after it, with the GIL held."""
        handle, point = self._aim(widget, at)
        places = QPointF(point), QPointF(handle.mapToGlobal(point))
        moved = QMouseEvent(QEvent.Type.MouseMove, *places, Qt.MouseButton.NoButton, LEFT, PLAIN)
        QCoreApplication.postEvent(handle, moved)
