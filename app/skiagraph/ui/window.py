"""The main window: it puts the parts together, switches workspaces, and is the panels' host."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PyQt6.QtWidgets import QDockWidget, QMainWindow, QStackedWidget, QVBoxLayout, QWidget

from skiagraph.core.errors import DeviceError
from skiagraph.core.render import Backend
from skiagraph.jobs.projects import Source
from skiagraph.jobs.warmup import stop_warming
from skiagraph.jobs.workspaces import workspaces
from skiagraph.ui.controls.page import Page
from skiagraph.ui.displays import Displays, PathChoice
from skiagraph.ui.documents import Documents
from skiagraph.ui.exporting import ExportActions
from skiagraph.ui.faults import Faults
from skiagraph.ui.frames import FrameLoop
from skiagraph.ui.menus import Menus
from skiagraph.ui.notices import Notices
from skiagraph.ui.panel import Export, Panel
from skiagraph.ui.project import OpenProject
from skiagraph.ui.session import Session
from skiagraph.ui.settings import VERSION, Settings
from skiagraph.ui.signals import signal
from skiagraph.ui.stage import Stage
from skiagraph.ui.status import StatusBar
from skiagraph.ui.timers import delay
from skiagraph.ui.timing.dock import TimingPanel
from skiagraph.ui.worker import Task, Worker
from skiagraph.view.pane import Pane


class MainWindow(QMainWindow):
    switched = signal()
    """Another workspace is on show, or its panel has just been built."""
    closed = signal()

    def __init__(self, display: PathChoice = "auto") -> None:
        super().__init__()
        self.settings = Settings()
        self.sessions: dict[str, Session] = {key: Session(one) for key, one in workspaces().items()}
        self.session = next(iter(self.sessions.values()))
        self.panels: dict[str, Panel] = {}
        self._builds = {key: self._build_panel(session) for key, session in self.sessions.items()}
        self._builder = delay(self, 0, self._build_on)
        self.stage, self.notices = Stage(), Notices()
        self.canvas, self.overlay = self.stage.canvas, self.stage.overlay
        self.loop = FrameLoop(self.canvas)
        self.tasks = Worker("skiagraph-task", threads=3)
        self.displays = Displays(self.loop, display)
        self.faults = Faults(self, self.notices, self.displays)
        self.status = StatusBar(self.tasks, self.loop.worker)
        self.project = OpenProject(self)
        self.documents, self.exporter = Documents(self), ExportActions(self)
        self.timing = TimingPanel(lambda: self.displays.copy_rate, self.exporter.export)
        self._pages = QStackedWidget()
        Page("blank", QWidget(), self._pages)
        self._played_at = 0.0
        self._render_errors: set[str] = set()
        self._lay_out()
        self.menus = Menus(self)
        self._connect()
        self.restoreGeometry(self.settings.value("geometry", b""))
        self.restoreState(self.settings.value("layout", b""), VERSION)
        last = self.settings.value("workspace", "", str)
        self.switch(last if last in self.sessions else self.session.key)

    def _lay_out(self) -> None:
        centre = QWidget()
        column = QVBoxLayout(centre)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.notices)
        column.addWidget(self.stage, 1)
        self.setCentralWidget(centre)
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)
        self.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
        self.controls_dock = self._dock("Controls", self._pages, Qt.DockWidgetArea.RightDockWidgetArea)
        self.resizeDocks(
            [self.controls_dock], [self._pages.minimumSizeHint().width()], Qt.Orientation.Horizontal
        )
        self.timing_dock = self._dock("Timing", self.timing, Qt.DockWidgetArea.BottomDockWidgetArea)
        self.timing_dock.setFeatures(
            self.timing_dock.features() | QDockWidget.DockWidgetFeature.DockWidgetVerticalTitleBar
        )
        if screen := self.screen():
            available = screen.availableSize()
            self.resize(min(1440, available.width()), min(900, available.height() - 30))

    def _dock(self, title: str, widget: QWidget, area: Qt.DockWidgetArea) -> QDockWidget:
        dock = QDockWidget(title)
        dock.setObjectName(title.lower())
        dock.setWidget(widget)
        self.addDockWidget(area, dock)
        return dock

    def _connect(self) -> None:
        self.canvas.native.frameSwapped.connect(self.displays.start, Qt.ConnectionType.SingleShotConnection)
        self.installEventFilter(self.loop)  # type: ignore[arg-type]
        self.loop.painted.connect(self._import_panels, Qt.ConnectionType.SingleShotConnection)
        self.loop.failed.connect(self._render_failed)
        self.loop.noted.connect(self.notify)
        self.loop.described.connect(self._described)
        self.loop.timed.connect(self.timing.live.record)
        self.loop.painted.connect(self._play_on, Qt.ConnectionType.QueuedConnection)  # type: ignore[call-arg]
        self.displays.changed.connect(self.timing.live.forget)
        self.overlay.left.connect(self._show_hint)
        self.overlay.ruler.measured.connect(self.show_profile)
        for session in self.sessions.values():
            session.data_changed.connect(lambda session=session: self._data_changed(session))
            session.params_changed.connect(self.overlay.redraw)
            session.panes_changed.connect(self.overlay.arrange)
            session.frame_changed.connect(self._frame_changed)
            session.playing_changed.connect(self._play_on)

    @property
    def panel(self) -> Panel | None:
        return self.panels.get(self.session.key)

    def switch(self, key: str) -> None:
        self.session.set_playing(False)
        self.session = session = self.sessions[key]
        building = session.data is not None and key not in self.panels
        if building:
            self._builder.start()
        self._pages.setCurrentWidget(self._pages.findChild(Page, key if self.panel else "blank"))
        self.overlay.ruler.pane = None
        self.overlay.show_panel(self.panel)
        self.timing.show_panel(self.panel)
        self.timing.live.show_workspace(key)
        self.status.show_frame_status("")
        self.show_profile()
        self._show_hint()
        self.loop.show(None if building else session)  # it is the panel that gives the panes their sizes
        self.switched.emit()

    def _import_panels(self) -> None:
        """Ahead of their first showing, and off the UI thread."""
        self.run("Starting", lambda: [session.workspace.part("panel") for session in self.sessions.values()])

    def _build_panel(self, session: Session) -> Iterator[None]:
        panel = session.workspace.part("panel").PANEL(session, self)
        Page(session.key, panel, self._pages)
        yield from panel.build()
        yield
        self.panels[session.key] = panel
        self.switch(session.key)

    def _build_on(self) -> None:
        """One step in each turn of the event loop: a whole panel would stall the window for 100 ms."""
        with suppress(StopIteration):
            if self.session.data is not None:
                next(self._builds[self.session.key])
                self._builder.start()

    def _data_changed(self, session: Session) -> None:
        self.timing.live.forget(session.key)
        session.set_playing(False)
        if self.canvas.native.isValid():
            with self.canvas.current():
                for pane in session.panes.values():
                    pane.clear()
        if session is self.session:
            self.switch(session.key)

    def _frame_changed(self) -> None:
        self.overlay.update()
        self.status.show_frame_status(self.session.frame.status if self.session.frame else "")
        if self.overlay.ruler.on and not self.session.moving:
            QTimer.singleShot(100, self.show_profile)

    def _render_failed(self, error: Exception) -> None:
        self.session.set_playing(False)
        if not isinstance(error, DeviceError):  # what became of the GPU stays worth knowing
            self._render_errors.add(str(error))
        self.faults.handle(error)

    def _described(self, notes: list[str]) -> None:
        while self._render_errors:
            self.notices.remove(self._render_errors.pop())
        self.notices.hold(notes)

    def _play_on(self) -> None:
        """Each frame shown asks for the next, so playing runs as fast as frames do, at the same pace."""
        now, last = time.perf_counter(), self._played_at
        self._played_at = now if self.session.playing else 0.0
        if self.session.playing and self.panel:
            self.panel.advance(min(now - last, 0.25) if last else 0.0)
            self.session.invalidate()

    def _show_hint(self) -> None:
        self.show_probe("")

    def show_profile(self) -> None:
        self.timing.show_profile(self.overlay.ruler, self.panel)

    # The panels' host.

    @property
    def backend(self) -> Backend:
        return self.loop.path.backend if self.loop.path else "cpu"

    def run(
        self,
        title: str,
        work: Callable[[], Any],
        done: Callable[[Any], object] | None = None,
        *,
        writes: bool = False,
    ) -> Task:
        def finished(task: Task) -> None:
            if task.error:
                self.faults.handle(task.error)
            elif done and not task.stopped:
                done(task.result)
            for message in task.notes:
                self.notify(message)

        return self.tasks.start(title, work, finished, writes=writes)

    def notify(self, message: str) -> None:
        self.notices.add(message)

    def withdraw(self, message: str) -> None:
        self.notices.remove(message)

    def show_probe(self, text: str) -> None:
        self.status.probe.set_text(text or (self.panel.hint if self.panel else ""))

    def value_at(self, pane: Pane, x: float, y: float) -> float | None:
        cell = pane.pixel_at(x, y)
        if self.session.moving or not (
            cell and pane.texture and pane.picture and pane.picture.format == "scalar"
        ):
            return None
        with self.canvas.current():
            return pane.texture.read(*(slice(index, index + 1) for index in cell)).item()

    def send(self, key: str, data: Any, name: str) -> None:
        self.documents.show_data(key, data, Source(name))

    def send_input(self, key: str, field: str, made: Any, **changes: Any) -> None:
        target, data = self.sessions[key], self.session.data

        def give() -> None:
            target.set(**{field: target.name_made(made)}, **changes)
            self.switch(key)

        if target.data is data:
            give()
        else:
            self.documents.show_data(key, data, self.session.source, give)

    def export(self, export: Export) -> None:
        self.exporter.export(export)

    def show_page(self, page: QWidget) -> None:
        self.timing_dock.show()
        self.timing.setCurrentWidget(page)
        height = max(self.timing_dock.height(), self.height() // 4)
        self.resizeDocks([self.timing_dock], [height], Qt.Orientation.Vertical)

    def redraw_overlay(self) -> None:
        self.overlay.update()

    # Events.

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        self._hold_to_compare(event, True)

    def keyReleaseEvent(self, event: QKeyEvent | None) -> None:
        self._hold_to_compare(event, False)

    def _hold_to_compare(self, event: QKeyEvent | None, held: bool) -> None:
        if event and event.key() == Qt.Key.Key_C and not event.isAutoRepeat():
            self.overlay.pin.showing = held and not event.modifiers()
            self.overlay.update()

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and (dropped := event.mimeData()) and any(url.isLocalFile() for url in dropped.urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event and (dropped := event.mimeData()):
            self.documents.open([url.toLocalFile() for url in dropped.urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent | None) -> None:
        assert event
        if not self.project.may_quit(self.close):
            event.ignore()
            return
        self.settings.setValue("geometry", self.saveGeometry())
        self.settings.setValue("layout", self.saveState(VERSION))
        self.settings.setValue("workspace", self.session.key)
        self.settings.sync()
        self.shut()
        event.accept()
        self.closed.emit()

    def shut(self) -> None:
        """Stop the threads, and free what the GPU and OpenGL hold."""
        self._builder.stop()
        self.project.recovery.close()
        for panel in self.panels.values():
            panel.shut()
        self.tasks.close()
        self.loop.close()
        stop_warming()
        self.timing.live.forget()
        if self.canvas.native.isValid():
            with self.canvas.current():
                for session in self.sessions.values():
                    for pane in session.panes.values():
                        pane.clear()
