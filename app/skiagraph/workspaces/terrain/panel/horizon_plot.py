"""A point's horizon against the sun's path, with its real sunrise and sunset."""

import datetime as dt
import itertools

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QLabel, QPushButton, QVBoxLayout, QWidget

from skiagraph.terrain.sunlight.horizon import AZIMUTHS, SunPath
from skiagraph.terrain.sunlight.sun import zone_title
from skiagraph.terrain.sunlight.sweep import Sun
from skiagraph.ui import marks
from skiagraph.ui.plots import Plot

_LAND = QColor(128, 138, 152, 150)
_INVITATION = "Click the map or type a place, to see its horizon and when the sun reaches it."


def _hhmm(moment: dt.datetime) -> str:
    return f"{moment + dt.timedelta(seconds=30):%H:%M}"


class HorizonPlot(QWidget):
    """It is given the grid's azimuths, and plots them from true north."""

    def __init__(self) -> None:
        super().__init__()
        self.summary = ""
        """The sunrise and sunset in a few words, for the map."""
        self.text, self.forget = QLabel(_INVITATION), QPushButton("Forget the point")
        self.text.setWordWrap(True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.plot = Plot("Horizon and the sun's path", "Elevation (°)", "From true north")
        self.plot.setFixedHeight(165)
        self.plot.getAxis("bottom").setTicks([[(90 * n, "NESW"[n % 4]) for n in range(-2, 7)]])
        self._hidden_path = self.plot.plot(
            pen={"color": marks.ACCENT, "style": Qt.PenStyle.DotLine}, connect="finite"
        )
        self._land = self.plot.plot(pen=_LAND, fillLevel=0, brush=_LAND)
        self._seen_path = self.plot.plot(pen={"color": marks.ACCENT, "width": 2}, connect="finite")
        self._sun = self.plot.plot(
            pen=None, symbol="o", symbolSize=9, symbolPen=None, symbolBrush=marks.ACCENT
        )
        self._left = self._north = 0.0
        self._shown: tuple[np.ndarray | None, SunPath | None] = None, None
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self.plot, self.text, self.forget):
            layout.addWidget(widget)
        self.show_horizon(None, None)

    def show_sun(self, sun: Sun | None) -> None:
        if self.plot.isVisible():
            self._sun.setData(*([[self._across(sun.azimuth)], [sun.elevation]] if sun else [[], []]))

    def _across(self, azimuths: np.ndarray | float) -> np.ndarray:
        return np.mod(azimuths - self._north - self._left, 360) + self._left

    def show_horizon(self, horizon: np.ndarray | None, path: SunPath | None, north: float = 0.0) -> None:
        """`north` is the grid's azimuth of true north."""
        if horizon is not None and horizon is self._shown[0] and path is self._shown[1]:
            return
        self._shown, self._north = (horizon, path), north
        self.plot.setVisible(horizon is not None)
        self.forget.setVisible(horizon is not None)
        self.summary = ""
        if horizon is None:
            self.text.setText(_INVITATION)
            return
        # Noon belongs in the middle, on either side of the equator.
        noon = (path.azimuths[path.elevations.argmax()] - north) % 360 if path else 180
        self._left = 0 if 90 < noon < 270 else -180
        bearings = AZIMUTHS + self._left
        self._land.setData(bearings, np.interp((bearings + north) % 360, AZIMUTHS, horizon))
        bottom = min(horizon.min(), 0)
        self._land.setFillLevel(bottom)
        top = max(horizon.max(), path.elevations.max() if path else 0, 10)
        self.plot.setRange(xRange=(self._left, self._left + 360), yRange=(bottom, 1.1 * top), padding=0.01)
        if path is None:
            self._hidden_path.clear()
            self._seen_path.clear()
            self.text.setText("The sun's path needs a place on Earth: a latitude and a longitude.")
            return
        across = self._across(path.azimuths)
        unbroken = np.abs(np.diff(across, prepend=across[0])) < 180
        self._hidden_path.setData(
            across, np.where(unbroken & (path.elevations > bottom), path.elevations, np.nan)
        )
        self._seen_path.setData(
            across, np.where(unbroken & (path.clearance(horizon) > 0), path.elevations, np.nan)
        )
        self._tell(path, horizon)

    def _tell(self, path: SunPath, horizon: np.ndarray) -> None:
        spells, level = path.sunny_spells(horizon), path.sunny_spells(0 * horizon)
        minutes = round(sum(end.timestamp() - start.timestamp() for start, end in spells) / 60)
        lines = [f"{path.midnight.date()}, {zone_title(path.time(720))}"]
        if not spells:
            self.summary = "No sun"
            lines.append("The sun does not reach this point.")
        else:
            rise, end = _hhmm(spells[0][0]), _hhmm(spells[-1][1])
            self.summary = "Sunlit all day" if minutes >= len(path.seconds) - 1 else f"Sunlit {rise} to {end}"
            lines.append(f"{self.summary}: {minutes // 60} h {minutes % 60:02} min in all.")
        if len(spells) > 1:
            self.summary += ", with a break" if len(spells) == 2 else ", with breaks"
            gaps = (f"{_hhmm(a[1])} to {_hhmm(b[0])}" for a, b in itertools.pairwise(spells))
            lines.append(f"Hidden {', '.join(gaps)}.")
        if len(level) == 1 and level[0][0] > path.midnight:
            lines.append(f"On a plain: {_hhmm(level[0][0])} to {_hhmm(level[0][1])}.")
        self.text.setText("\n".join(lines))
