"""The status bar: the probe, the renderer's own line, long tasks, and the display path."""

import math
import time

from PyQt6.QtCore import QSize, Qt, QTimer
from PyQt6.QtGui import QPainter, QPaintEvent
from PyQt6.QtWidgets import QProgressBar, QSizePolicy, QStatusBar, QToolButton, QWidget

from skiagraph.ui.icons import icon
from skiagraph.ui.worker import Task, Worker

_SHOW_AFTER_S = 0.3
_EDGE, _STEP = 6, 40  # pixels


class Line(QWidget):
    """Plain text, cut short if need be. Unlike a label, changing it lays nothing out again."""

    def __init__(self, name: str, align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft) -> None:
        super().__init__()
        self.text, self._align = "", align | Qt.AlignmentFlag.AlignVCenter
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def set_text(self, text: str) -> None:
        if text != self.text:
            self.text = text
            self.update()

    def sizeHint(self) -> QSize:
        return QSize(160, self.fontMetrics().height())

    @property
    def shown(self) -> str:
        return self.fontMetrics().elidedText(self.text, Qt.TextElideMode.ElideRight, self.width() - 2 * _EDGE)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        QPainter(self).drawText(self.rect().adjusted(_EDGE, 0, -_EDGE, 0), self._align, self.shown)


class StatusBar(QStatusBar):
    def __init__(self, tasks: Worker, frames: Worker) -> None:
        super().__init__()
        self.setSizeGripEnabled(False)
        self._tasks, self._frames = tasks, frames
        self.probe, self.state = Line("Probe"), Line("State", Qt.AlignmentFlag.AlignRight)
        self.progress = QProgressBar()
        self.progress.setFixedSize(90, 8)
        self.progress.setTextVisible(False)
        self.progress.setAccessibleName("Progress")
        self.cancel = QToolButton()
        self.cancel.setIcon(icon("close"))
        self.cancel.setToolTip("Cancel")
        self.cancel.setAccessibleName("Cancel")
        self.cancel.clicked.connect(self.cancel_job)
        self.path = QToolButton()
        self.path.setText("Starting…")
        self.path.setAccessibleName("Display path")
        self.path.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.addWidget(self.probe, 1)
        for widget, stretch in ((self.state, 1), (self.progress, 0), (self.cancel, 0), (self.path, 0)):
            self.addPermanentWidget(widget, stretch)
        self._frame_status = ""
        self._timer = QTimer(self)
        self._timer.setInterval(120)
        self._timer.timeout.connect(self._refresh)
        for worker in (tasks, frames):
            worker.changed.connect(self._watch)
        self._refresh()

    def show_frame_status(self, text: str) -> None:
        self._frame_status = text
        self._watch()

    def _watch(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def _show_state(self, text: str) -> None:
        """It takes only the room that it needs, in steps, since a new width lays the bar out again."""
        self.state.set_text(text)
        needed = self.fontMetrics().horizontalAdvance(text) + 3 * _EDGE
        self.state.setMaximumWidth(math.ceil(needed / _STEP) * _STEP)

    def _long_job(self) -> Task | None:
        tasks = [*self._tasks.unfinished, *self._frames.unfinished]
        return next((task for task in tasks if time.perf_counter() - task.started > _SHOW_AFTER_S), None)

    def cancel_job(self) -> None:
        if task := self._long_job():
            task.progress.cancel()

    def _refresh(self) -> None:
        task = self._long_job()
        fraction = task.progress.fraction if task else None
        # Not a bar that sways, each of whose steps would swap the whole window.
        seconds = int(time.perf_counter() - task.started) if task and fraction is None else 0
        self._show_state(f"{task.title}…" + f" {seconds} s" * bool(seconds) if task else self._frame_status)
        self.progress.setVisible(fraction is not None)
        self.progress.setValue(round(100 * (fraction or 0)))
        self.cancel.setVisible(task is not None)
        if not (self._tasks.unfinished or self._frames.unfinished):
            self._timer.stop()
