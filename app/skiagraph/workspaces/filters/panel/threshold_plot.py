"""A threshold's range, between two handles on the histogram of what the step is given."""

import math

from PyQt6.QtCore import QSignalBlocker

from skiagraph.filters.steps.objects import Threshold
from skiagraph.filters.view.facts import Thresholded
from skiagraph.filters.view.histogram import Histogram
from skiagraph.ui.signals import signal
from skiagraph.workspaces.filters.panel.histogram_plot import HistogramPlot


class ThresholdPlot(HistogramPlot):
    range_dragged = signal(object, object)
    """An end is None where its handle lies at the plot's edge."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Histogram of the threshold's input")
        self.setToolTip("The step's input, on a log scale. Drag an end of the range; at the edge it is open.")
        self.ends = (0.0, 1.0)
        self.window_dragged.connect(self._dragged)

    def _dragged(self, low: float, high: float) -> None:
        least, most = self.ends
        digits = 3 - math.floor(math.log10(most - least))
        open_above = high >= most
        self.range_dragged.emit(
            None if low <= least and not open_above else round(low, digits),  # with neither end it is Otsu's
            None if open_above else round(high, digits),
        )

    def show_threshold(self, step: Threshold, given: Thresholded) -> None:
        if not self._held:
            self.show_histograms(None, given.histogram)
            self.ends = self._range_for(given.histogram)
            with QSignalBlocker(self.region):
                self.region.setBounds(self.ends)
        if not step.otsu or given.otsu is not None:
            bounds = step.bounds(given.otsu if step.otsu else None)
            self.show_window(*(min(max(bound, self.ends[0]), self.ends[1]) for bound in bounds))

    def _range_for(self, histogram: Histogram) -> tuple[float, float]:
        """All values, since the objects may be the few that a display leaves out."""
        return histogram.span
