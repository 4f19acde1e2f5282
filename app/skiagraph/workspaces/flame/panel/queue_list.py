"""The render queue in the panel. The window works through it whenever it is not paused."""

import html
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtWidgets import QHeaderView, QLabel, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from skiagraph.jobs.batches.queueing import QueuedJob, RenderQueue
from skiagraph.ui.actions import action, button
from skiagraph.ui.worker import Task
from skiagraph.workspaces.flame.panel.widgets import row

if TYPE_CHECKING:
    from skiagraph.ui.window import MainWindow

_POLL_MS = 500  # other windows and commands change the queue too


class QueueList(QWidget):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__()
        self._window, self._queue = window, RenderQueue()
        self._jobs: list[QueuedJob] = []
        self._task: Task | None = None
        make = partial(action, self)
        self.pause = make(
            "Pause", self._toggle_pause, "Stop for now; what is finished is kept", symbol="pause"
        )
        self.pause.setCheckable(True)
        self.up = make("Earlier", partial(self._move, -1), symbol="up")
        self.down = make("Later", partial(self._move, 1), symbol="down")
        self.retry = make("Try again", partial(self._apply, self._queue.retry), symbol="reset")
        self.cancel = make("Cancel job", partial(self._apply, self._queue.cancel), symbol="remove")
        self.list, self.detail = QTreeWidget(), QLabel()
        self.list.setAccessibleName("Render queue")
        self.list.setHeaderLabels(["File", "Done", "State"])
        self.list.setRootIsDecorated(False)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.list.setFixedHeight(7 * self.fontMetrics().height())
        if header := self.list.header():
            header.setStretchLastSection(False)
            header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
            header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.detail.setTextFormat(Qt.TextFormat.PlainText)
        self.detail.setWordWrap(True)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        buttons = row(
            button(self.pause, worded=True), *map(button, (self.up, self.down, self.retry, self.cancel))
        )
        for widget in (self.list, buttons, self.detail):
            column.addWidget(widget)
        self.list.currentItemChanged.connect(self._follow_choice)
        self._follow_choice()
        timer = QTimer(self)  # type: ignore[arg-type]
        timer.timeout.connect(self.poll)
        timer.start(_POLL_MS)

    @property
    def _row(self) -> int:
        return self.list.currentIndex().row()

    def poll(self) -> None:
        if (jobs := self._queue.jobs()) != self._jobs:
            self._show(jobs)
        window = self._window
        ready = self._task is None and not self.pause.isChecked() and window.loop.path
        if ready and (job := next((job for job in jobs if job.state == "waiting"), None)):
            work = partial(self._queue.run_next, window.backend)
            # It does not hold up quitting, since the job goes on at the next start.
            self._task = window.tasks.start(f"Queue: {job.output.name}", work, self._ended)

    def _ended(self, task: Task) -> None:
        self._task, job, window = None, task.result, self._window
        if task.error or task.stopped:  # such as by the status bar's button
            self.pause.setChecked(True)
        if task.error:
            window.faults.handle(task.error)
        elif job and job.error:
            window.notify(f"The queue could not finish {job.output.name}. {job.error}")
        elif job and job.state == "finished":
            window.show_probe(f"Exported {job.output}")
        for message in task.notes:
            window.notify(message)
        if job:
            self.poll()

    def _show(self, jobs: list[QueuedJob]) -> None:
        chosen = self._jobs[self._row].id if self._row >= 0 else None
        same = [job.id for job in jobs] == [job.id for job in self._jobs]
        if not same:
            self.list.clear()
            self.list.addTopLevelItems([QTreeWidgetItem() for _ in jobs])
        self._jobs = jobs
        for place, job in enumerate(jobs):
            item = self.list.topLevelItem(place)
            assert item is not None
            for index, text in enumerate((job.output.name, f"{job.done:,} of {job.total:,}", job.state)):
                item.setText(index, text)
            item.setToolTip(0, f"<p>{html.escape(str(job.output))}</p>")
            if job.id == chosen and not same:
                self.list.setCurrentItem(item)
        self._follow_choice()

    def _follow_choice(self) -> None:
        job = self._jobs[self._row] if self._row >= 0 else None
        self.up.setEnabled(self._row > 0)
        self.down.setEnabled(0 <= self._row < len(self._jobs) - 1)
        self.retry.setEnabled(bool(job and job.error))
        self.cancel.setEnabled(bool(job))
        self.detail.setText(
            job.error if job else "" if self._jobs else "An export's dialog can add to the queue."
        )
        self.detail.setVisible(bool(self.detail.text()))

    def _toggle_pause(self) -> None:
        if self._task and self.pause.isChecked():
            self._task.progress.cancel()
        self.poll()

    def _apply(self, change: Callable[[str], object]) -> None:
        change(self._jobs[self._row].id)
        self.poll()

    def _move(self, step: int) -> None:
        self._apply(partial(self._queue.move, place=self._row + step))
