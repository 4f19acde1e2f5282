"""pyqtgraph plots in the colours of the theme."""

import pyqtgraph as pg
from PyQt6.QtCore import QEvent
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QApplication

_SERIES = ("#f0a04b", "#4fa8e8", "#5cbf7a", "#e5646e", "#a984e0", "#3fc1bd", "#c9b83c", "#e07fc0", "#8d95a3")


def series_colour(index: int) -> QColor:
    return QColor(_SERIES[index % len(_SERIES)])


class Plot(pg.PlotWidget):
    """If it repaints often, keep pens one pixel wide and unsmoothed: wider ones cost ten times more."""

    def __init__(self, name: str, left: str = "", bottom: str = "") -> None:
        super().__init__(enableMenu=False)
        self.setAccessibleName(name)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        for side, text in (("left", left), ("bottom", bottom)):
            self.getAxis(side).enableAutoSIPrefix(False)
            if text:
                self.setLabel(side, text)
        self._take_colours()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if (
            event.type() in (QEvent.Type.PaletteChange, QEvent.Type.StyleChange)
            and "plotItem" in self.__dict__
        ):
            self._take_colours()

    def _take_colours(self) -> None:
        palette = QApplication.palette()
        self.setBackground(palette.base().color())
        for side in ("left", "bottom") if self.plotItem else ():
            self.getAxis(side).setPen(palette.mid().color())
            self.getAxis(side).setTextPen(palette.placeholderText().color())
