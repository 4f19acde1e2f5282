"""The timing panel's pages: the live times, the methods side by side, the line profile, a workspace's own."""

import html
from collections.abc import Callable
from pathlib import Path

from PyQt6.QtCore import QSize
from PyQt6.QtWidgets import QHBoxLayout, QTabWidget, QToolButton, QWidget

from skiagraph.core.lengths import unit_for
from skiagraph.ui.icons import icon
from skiagraph.ui.panel import Export, Panel
from skiagraph.ui.plots import Plot, series_colour
from skiagraph.ui.status import Line
from skiagraph.ui.timing.comparison import Comparison
from skiagraph.ui.timing.live import LiveTimes
from skiagraph.ui.timing.log import write_csv, write_trace
from skiagraph.ui.tools import Ruler

_COMMON_PAGES = 3


class TimingPanel(QTabWidget):
    def __init__(self, copy_rate: Callable[[], float | None], export: Callable[[Export], object]) -> None:
        super().__init__()
        self.setDocumentMode(True)
        self.setAccessibleName("Timing")
        self.rate = Line("Frame rate")
        self.rate.setFixedWidth(self.fontMetrics().horizontalAdvance("0000 frames/s") + 12)
        self.live = LiveTimes(copy_rate, self.rate.set_text)
        self.addTab(self.live, "Kernel times")
        self.comparison = Comparison()
        self.addTab(self.comparison, "Compare methods")
        self._profile = Plot("Line profile")
        self._curve = self._profile.plot(pen=series_colour(0))
        self.setTabVisible(self.addTab(self._profile, "Line profile"), False)
        self._own_pages: dict[Panel, list[QWidget]] = {}
        self.pause = _button("pause", "Pause the plot, then point at it to inspect a frame")
        self.pause.setCheckable(True)
        self.pause.toggled.connect(self.live.set_paused)
        save = _button("export", "Export the times as CSV or as a trace")
        save.clicked.connect(lambda: export(self.export()))
        corner = QWidget()
        row = QHBoxLayout(corner)
        row.setContentsMargins(0, 0, 6, 0)
        for widget in (self.rate, self.pause, save):
            row.addWidget(widget)
        self.setCornerWidget(corner)
        for button in (self.pause, save):  # beside a workspace's own page they would seem to be its
            self.currentChanged.connect(lambda index, button=button: button.setVisible(index < _COMMON_PAGES))

    def sizeHint(self) -> QSize:
        return QSize(600, 180)

    def minimumSizeHint(self) -> QSize:
        return QSize(300, 90)

    def show_panel(self, panel: Panel | None) -> None:
        self.comparison.show_panel(panel)
        if panel and panel not in self._own_pages:
            pages = panel.timing_tabs()
            self._own_pages[panel] = list(pages.values())
            for title, page in pages.items():
                self.addTab(page, title)
        for owner, own in self._own_pages.items():
            for page in own:
                if owner is not panel and page is self.currentWidget():
                    self.setCurrentIndex(0)
                self.setTabVisible(self.indexOf(page), owner is panel)

    def show_profile(self, ruler: Ruler, panel: Panel | None) -> None:
        profile = ruler.profile()
        appears = profile is not None and not self.isTabVisible(self.indexOf(self._profile))
        if profile is None and self.currentWidget() is self._profile:
            self.setCurrentIndex(0)
        self.setTabVisible(self.indexOf(self._profile), profile is not None)
        if profile and panel and ruler.pane:
            unit = panel.length_unit(ruler.pane) or ""
            unit, size = unit_for(ruler.length) if unit == "mm" else (unit, 1.0)
            self._curve.setData(profile[0] / size, profile[1], connect="finite")
            self._profile.setLabel("bottom", html.escape(unit))
            self._profile.setLabel("left", html.escape(panel.value_unit(ruler.pane)))
        if appears:
            self.setCurrentWidget(self._profile)

    def export(self) -> Export:
        frames = self.live.frames

        def write(path: Path) -> None:
            (write_csv if path.suffix.lower() == ".csv" else write_trace)(path, frames)

        return Export("Times", {".csv": "Table", ".json": "Chrome trace, for Perfetto"}, write)


def _button(name: str, tip: str) -> QToolButton:
    button = QToolButton()
    button.setIcon(icon(name))
    button.setToolTip(tip)
    button.setAccessibleName(tip)
    return button
