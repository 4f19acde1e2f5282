"""A ruler of frames with a playhead to drag, over a lane of key frames to drag."""

import math
from collections.abc import Mapping

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PyQt6.QtWidgets import QWidget

from skiagraph.ui.signals import signal

_MARGIN, _RULER, _LANE, _KEY = 10, 24, 24, 6  # pixels
_LABEL_WIDTH = 45


class Track(QWidget):
    held = signal(bool)
    scrubbed = signal(float)
    picked = signal(int)
    """A key, by its place in the pack."""
    moved = signal(float)
    """The key that was picked."""

    def __init__(self) -> None:
        super().__init__()
        self._keys: Mapping[int, float] = {}
        self._current, self._time, self._span = -1, 0.0, (0.0, 100.0)
        self._pressed: float | None = None
        self._on_key = False
        self.setAccessibleName("Timeline")
        self.setToolTip("<p>Drag along the ruler to scrub. Click a key frame to edit it, or drag it.</p>")
        self.setFixedHeight(_RULER + _LANE)

    def show_state(self, keys: Mapping[int, float], current: int, time: float, end: float) -> None:
        self._keys, self._current, self._time = keys, current, time
        if self._pressed is None:  # or the ruler would move under the mouse
            low, high = min(0, time, *keys.values()), max(end, time, *keys.values())
            self._span = low, low + max(1.2 * (high - low), 10 if end else 100)
        self.update()

    def x_of(self, time: float) -> float:
        low, high = self._span
        return _MARGIN + (time - low) / (high - low) * (self.width() - 2 * _MARGIN)

    def _frame_at(self, x: float) -> float:
        low, high = self._span
        return float(round(max(low, low + (x - _MARGIN) / (self.width() - 2 * _MARGIN) * (high - low))))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        colours, (low, high) = self.palette(), self._span
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(self.rect(), colours.base())
            painter.fillRect(0, _RULER, self.width(), _LANE, colours.alternateBase())
            least = max((high - low) * _LABEL_WIDTH / self.width(), 1)
            step = next(s for k in (1, 2, 5, 10) if (s := k * 10 ** int(math.log10(least))) >= least)
            painter.setPen(colours.placeholderText().color())
            for tick in range(math.ceil(low / step) * step, int(high) + 1, step):
                x = self.x_of(tick)
                painter.drawLine(QPointF(x, _RULER - 5), QPointF(x, _RULER))
                painter.drawText(QRectF(x - 40, 0, 80, _RULER - 5), Qt.AlignmentFlag.AlignCenter, f"{tick:g}")
            painter.setPen(QPen(colours.highlight(), 2))
            painter.drawLine(QPointF(x := self.x_of(self._time), _RULER - 7), QPointF(x, self.height()))
            painter.setPen(colours.base().color())
            for place, time in self._keys.items():
                middle = QPointF(self.x_of(time), _RULER + _LANE / 2)
                corners = ((_KEY, 0), (0, _KEY + 1), (-_KEY, 0), (0, -_KEY - 1))
                painter.setBrush(colours.highlight() if place == self._current else colours.text())
                painter.drawPolygon(QPolygonF([middle + QPointF(*corner) for corner in corners]))

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if not event or event.button() != Qt.MouseButton.LeftButton:
            return
        self._pressed = x = event.position().x()
        off, place = min(
            ((abs(self.x_of(t) - x), key) for key, t in self._keys.items()), default=(math.inf, 0)
        )
        self._on_key = off <= _KEY + 2 and event.position().y() >= _RULER
        self.held.emit(True)
        if self._on_key:
            self.picked.emit(place)
        else:
            self.scrubbed.emit(self._frame_at(x))

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if not event or self._pressed is None:
            return
        x = event.position().x()
        if not self._on_key:
            self.scrubbed.emit(self._frame_at(x))
        elif abs(x - self._pressed) > 3:  # a click must not nudge its key
            self._pressed = math.inf
            if self._frame_at(x) not in self._keys.values():
                self.moved.emit(self._frame_at(x))

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        if self._pressed is not None:
            self._pressed = None
            self.held.emit(False)
