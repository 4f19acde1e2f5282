"""The rolling plot and its table. Every frame is recorded; the panel repaints a few times a second."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QPaintEvent, QShowEvent
from PyQt6.QtWidgets import QHeaderView, QSplitter, QTreeWidget, QTreeWidgetItem

from skiagraph.core.timing import Recording, Span, throughput
from skiagraph.ui.frames import SWAP
from skiagraph.ui.plots import Plot, series_colour
from skiagraph.ui.timers import delay
from skiagraph.ui.timing.log import KEPT, TimedFrame, TimingLog, frame_rate, series, summarise

_REPAINT_MS = 330
_COLUMNS = ("Name", "Median ms", "95% ms", "Throughput", "Kernel")


class Stopwatch:
    """Adds up what the panel itself costs."""

    def __init__(self) -> None:
        self.seconds = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - start


class _Chart(Plot):
    def __init__(self, stopwatch: Stopwatch) -> None:
        super().__init__("Time per frame", left="ms")
        self._stopwatch = stopwatch
        self.hideAxis("bottom")
        self.getPlotItem().setContentsMargins(0, 6, 4, 8)
        self.setRange(xRange=(0, KEPT), yRange=(0, 1), padding=0)

    def paintEvent(self, event: QPaintEvent) -> None:
        with self._stopwatch.running():
            super().paintEvent(event)


class _Table(QTreeWidget):
    def __init__(self, stopwatch: Stopwatch) -> None:
        super().__init__()
        self._stopwatch = stopwatch
        self.setAccessibleName("Times")
        self.setHeaderLabels(_COLUMNS)
        self.setToolTip("Tick a series to plot it. Kernel: registers, shared memory a block, and occupancy.")
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setFrameShape(QTreeWidget.Shape.NoFrame)
        self.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        header = self.header()
        assert header
        header.setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        for column, sample in enumerate(
            ("density estimation MMMMM", "Median msM", "000.000MM", "0000 GB/s (100% of copy)M")
        ):
            header.resizeSection(column, self.fontMetrics().horizontalAdvance(sample))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with self._stopwatch.running():
            super().paintEvent(event)


class LiveTimes(QSplitter):
    def __init__(self, copy_rate: Callable[[], float | None], show_rate: Callable[[str], object]) -> None:
        super().__init__()
        self._copy_rate, self._show_rate = copy_rate, show_rate
        self.stopwatch = Stopwatch()
        self.chart, self.table = _Chart(self.stopwatch), _Table(self.stopwatch)
        self.addWidget(self.chart)
        self.addWidget(self.table)
        self.setSizes([400, 660])
        self.logs: dict[str, TimingLog] = {}
        self.log = TimingLog()
        self.frames: list[TimedFrame] = []
        """Those on show."""
        self.paused = False
        self._rows: dict[str, tuple[QTreeWidgetItem, Any]] = {}
        self._hidden = {SWAP}  # it mostly waits for the screen, and would flatten the rest
        self._top = 1.0
        self._cursor = pg.InfiniteLine(pen=series_colour(-1))
        self._cursor.hide()
        self.chart.addItem(self._cursor)
        self.chart.scene().sigMouseMoved.connect(self._hover)
        self.table.itemChanged.connect(self._ticked)
        self._timer = delay(self, _REPAINT_MS, self.refresh)

    def show_workspace(self, key: str) -> None:
        self.log = self.logs.setdefault(key, TimingLog())
        self.frames = list(self.log.frames)
        self._show_frames()
        self.refresh()

    def record(self, key: str, recording: Recording) -> None:
        self.logs.setdefault(key, TimingLog()).add(recording)
        if not self._timer.isActive():
            self._timer.start()

    def forget(self, key: str | None = None) -> None:
        """Start one workspace's record afresh, or all."""
        for name, log in self.logs.items():
            if key in (None, name):
                log.clear()
        self.refresh()

    def set_paused(self, paused: bool) -> None:
        """While paused, pointing at the plot shows that frame in the table."""
        self.paused = paused
        self._cursor.hide()
        self.table.setHeaderLabels(_COLUMNS)
        self.refresh()

    def showEvent(self, event: QShowEvent | None) -> None:
        self.refresh()

    def refresh(self) -> None:
        if self.paused or not self.isVisible():
            return
        with self.stopwatch.running():
            self.log.read_events()
            self.frames = list(self.log.frames)
            self._show_frames()
        if self.log.unread:
            self._timer.start()

    def _show_frames(self) -> None:
        times = series(self.frames)
        for name in self._rows.keys() - times.keys():
            item, curve = self._rows.pop(name)
            self.table.takeTopLevelItem(self.table.indexOfTopLevelItem(item))
            self.chart.removeItem(curve)
        highest = 0.0
        for name, values in times.items():
            item, curve = self._rows.get(name) or self._add_row(name)
            summary = summarise(self.frames, name)
            self._fill(item, summary.typical, f"{summary.p95_ms:.3f}")
            curve.setVisible(name not in self._hidden)
            if name not in self._hidden:
                highest = max(highest, summary.p95_ms)
                # Each frame is a short level stroke, so that one that stands alone shows too.
                places = np.arange(KEPT - len(values), KEPT).repeat(2) + np.tile((-0.5, 0.5), len(values))
                curve.setData(places, values.repeat(2), connect="finite")
        if highest and not 1.1 * highest < self._top < 2.5 * highest:  # a steady axis is easier to read
            self._top = 1.5 * highest
            self.chart.setYRange(0, self._top, padding=0)
        self.chart.setXRange(KEPT - max(len(self.frames), 30), KEPT - 1, padding=0.02)
        rate = frame_rate(self.frames)
        self._show_rate(f"{rate:.0f} frames/s" if rate else "")

    def _add_row(self, name: str) -> tuple[QTreeWidgetItem, Any]:
        taken = [item.data(0, Qt.ItemDataRole.DecorationRole) for item, _ in self._rows.values()]
        colours = (series_colour(index) for index in range(len(taken) + 1))
        colour = next((colour for colour in colours if colour not in taken), series_colour(len(taken)))
        item, curve = QTreeWidgetItem([name]), pg.PlotCurveItem(pen=colour)
        item.setData(0, Qt.ItemDataRole.DecorationRole, colour)
        item.setCheckState(0, Qt.CheckState.Unchecked if name in self._hidden else Qt.CheckState.Checked)
        item.setTextAlignment(3, Qt.AlignmentFlag.AlignCenter)  # or it would touch the number before it
        for column in (1, 2):
            item.setTextAlignment(column, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.table.addTopLevelItem(item)
        self.chart.addItem(curve)
        self._rows[name] = item, curve
        return item, curve

    def _fill(self, item: QTreeWidgetItem, span: Span | None, p95: str = "") -> None:
        texts = ["", "", "", ""]
        if span:
            used = span.resources
            resources = (
                f"{used.registers} regs, {used.shared_bytes / 1024:.0f} KiB, {used.occupancy:.0%}"
                if used
                else ""
            )
            texts = [f"{span.ms:.3f}", p95, throughput(span, self._copy_rate() if used else None), resources]
        for column, text in enumerate(texts, 1):
            item.setText(column, text)

    def _ticked(self, item: QTreeWidgetItem, column: int) -> None:
        if column == 0:
            self._hidden -= {item.text(0)}
            self._hidden |= {item.text(0)} if item.checkState(0) == Qt.CheckState.Unchecked else set()
            self._show_frames()

    def _hover(self, position: QPointF) -> None:
        place = round(self.chart.getViewBox().mapSceneToView(position).x())
        index = place - (KEPT - len(self.frames))
        if self.paused and 0 <= index < len(self.frames):
            frame = self.frames[index]
            self._cursor.setPos(place)
            self._cursor.show()
            self.table.setHeaderLabels([f"Frame {frame.number}", "ms", "", *_COLUMNS[3:]])
            for name, (item, _) in self._rows.items():
                self._fill(item, frame.spans.get(name))
