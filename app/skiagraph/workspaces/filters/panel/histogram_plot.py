"""The values before and after filtering, with the display window between two handles."""

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QSignalBlocker
from PyQt6.QtGui import QColor

from skiagraph.filters.view.histogram import Histogram
from skiagraph.ui.plots import Plot, series_colour
from skiagraph.ui.signals import signal


class HistogramPlot(Plot):
    window_dragged = signal(float, float)
    dragging = signal(bool)

    def __init__(self) -> None:
        super().__init__("Histogram")
        self.setFixedHeight(110)
        self.setToolTip(
            "Voxel counts on a log scale: original in grey, filtered in orange. Drag the window's ends."
        )
        self.hideAxis("left")
        self._before = self.plot(stepMode="center", pen=None, fillLevel=0, brush=QColor(141, 149, 163, 110))
        self.after = self.plot(stepMode="center", pen=series_colour(0))
        self._shown: tuple[Histogram | None, Histogram] | None = None
        self._held = False
        self.region = pg.LinearRegionItem(brush=QColor(79, 168, 232, 30), pen=series_colour(1))
        self.addItem(self.region, ignoreBounds=True)
        self.region.sigRegionChanged.connect(self._moved)
        self.region.sigRegionChangeFinished.connect(lambda: self._hold(False))

    def _hold(self, held: bool) -> None:
        if held != self._held:
            self._held = held
            self.dragging.emit(held)

    def _moved(self) -> None:
        self._hold(True)
        low, high = self.region.getRegion()
        if high > low:
            self.window_dragged.emit(low, high)

    def show_histograms(self, before: Histogram | None, after: Histogram) -> None:
        if (before, after) == self._shown:
            return
        self._shown = (before, after)
        self._before.setVisible(before is not None)
        for curve, histogram in ((self._before, before), (self.after, after)):
            if histogram:
                edges = histogram.start + histogram.width * np.arange(len(histogram.counts) + 1)
                curve.setData(edges, np.log1p(histogram.counts / (histogram.width / after.width)))
        self.setXRange(*self._range_for(before or after))

    def _range_for(self, histogram: Histogram) -> tuple[float, float]:
        (low, high), (least, most) = histogram.bulk, histogram.span
        return max(least, low - (high - low) / 4), min(most, high + (high - low) / 4)

    def show_window(self, low: float, high: float) -> None:
        if not self._held and (low, high) != tuple(self.region.getRegion()):
            with QSignalBlocker(self.region):
                self.region.setRegion((low, high))
