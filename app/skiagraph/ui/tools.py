"""Tools that work on any workspace's picture: the ruler, the pinned picture and the colour bar."""

import math

import numpy as np
from PyQt6.QtCore import QObject, QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QImage, QPainter, QPen

from skiagraph.core.display import colour_table, colourise
from skiagraph.core.lengths import length_text
from skiagraph.core.render import Box
from skiagraph.ui import marks
from skiagraph.ui.marks import to_image
from skiagraph.ui.panel import Pointer
from skiagraph.ui.signals import signal
from skiagraph.view.canvas import BACKDROP, Canvas
from skiagraph.view.pane import Pane


def shown_pixels(canvas: Canvas, pane: Pane) -> np.ndarray:
    """The pane's whole picture as RGBA, windowed as on screen."""
    assert pane.texture
    with canvas.current():
        return colourise(pane.texture.read(), pane.display)


class Ruler(QObject):
    """While it is on, a left drag measures a line."""

    measured = signal()

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self._canvas = canvas
        self.on = False
        self.pane: Pane | None = None
        self._start = self._end = (0.0, 0.0)

    @property
    def length(self) -> float:
        return math.dist(self._start, self._end)

    def press(self, pointer: Pointer) -> bool:
        if self.on and pointer.button == Qt.MouseButton.LeftButton:
            self.pane, self._start, self._end = pointer.pane, pointer.scene, pointer.scene
            return True
        return False

    def drag(self, pointer: Pointer) -> None:
        self._end = pointer.scene

    def release(self, pointer: Pointer) -> None:
        self.measured.emit()

    def profile(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Distances along the line, and the picture's values there: the brightness, for a colour picture."""
        pane = self.pane
        if not (self.on and pane and pane.texture and pane.picture and self.length):
            return None
        with self._canvas.current():
            pixels = pane.texture.read()
        count = min(4096, 2 + round(self.length * pane.picture.columns / pane.covered.width))
        cells = [pane.pixel_at(x, y) for x, y in np.linspace(self._start, self._end, count)]
        values = [np.nan if cell is None else np.mean(np.ravel(pixels[cell])[:3]) for cell in cells]
        return np.linspace(0, self.length, count), np.array(values)

    def paint(self, painter: QPainter, pane: Pane, unit: str | None) -> None:
        if not (self.on and pane is self.pane and self.length):
            return
        start, end = pane.to_screen(*self._start), pane.to_screen(*self._end)
        for colour, width in ((marks.PLATE, 4), (marks.ACCENT, 1.5)):
            painter.setPen(QPen(colour, width))
            painter.drawLine(start, end)
            for point in (start, end):
                painter.drawEllipse(point, 3, 3)
        text = f"{self.length:.4g} {unit}" if unit else f"{self.length * pane.scale:.0f} screen pixels"
        text = length_text(self.length) if unit == "mm" else text
        marks.label(painter, (start + end) / 2 - QPointF(0, 8), text, (0.5, 1))


class Pin:
    """Pictures kept for comparison. They follow the view's pan and zoom."""

    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self._pictures: dict[Pane, tuple[QImage, Box]] = {}
        self.showing = False

    def take(self) -> None:
        for pane in self._canvas.panes:
            if pane.texture:
                self._pictures[pane] = (to_image(shown_pixels(self._canvas, pane)), pane.covered)

    def paint(self, painter: QPainter, pane: Pane) -> None:
        if self.showing and pane in self._pictures:
            image, covered = self._pictures[pane]
            painter.fillRect(pane.rect, QColor.fromRgbF(*BACKDROP))
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self._canvas.smooth)
            painter.drawImage(pane.on_screen(covered), image)
            marks.label(
                painter, QPointF(pane.rect.center().x(), pane.rect.top() + 36), "Pinned", colour=marks.ACCENT
            )


def paint_colour_bar(painter: QPainter, pane: Pane, unit: str) -> None:
    if pane.picture is None or pane.picture.format != "scalar":
        return
    height = min(160.0, pane.rect.height() / 4)
    bar = QRectF(pane.rect.right() - 20, pane.rect.bottom() - height - 24, 10, height)
    painter.drawImage(bar, to_image(colour_table(pane.display.colormap)[::-1, None]))
    painter.setPen(QColor(128, 128, 128))
    painter.drawRect(bar)
    marks.label(painter, bar.topLeft() - QPointF(4, 0), f"{pane.display.high:.4g} {unit}".strip(), (1, 0.5))
    marks.label(painter, bar.bottomLeft() - QPointF(4, 0), f"{pane.display.low:.4g}", (1, 0.5))
