"""Marks that stay legible on any picture, drawn with Qt."""

from collections.abc import Sequence

import numpy as np
from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF

from skiagraph.core.render import Box
from skiagraph.jobs import marks
from skiagraph.jobs.marks import Colour, Pen, Point

INK, ACCENT, PLATE = (QColor(*colour) for colour in (marks.INK, marks.ACCENT, marks.PLATE))


def to_image(rgba: np.ndarray) -> QImage:
    rows, columns = rgba.shape[:2]
    return QImage(rgba.tobytes(), columns, rows, 4 * columns, QImage.Format.Format_RGBA8888).copy()


def paint_crosshair(painter: QPainter, centre: QPointF, upright: Colour, level: Colour) -> None:
    """A gap leaves the voxel itself in view."""
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setOpacity(0.65)
    for colour, way in ((upright, QPointF(0, 1)), (level, QPointF(1, 0))):
        painter.setPen(QPen(QColor(*colour), 0))
        painter.drawLine(QLineF(centre + way * 8, centre + way * 1e4))
        painter.drawLine(QLineF(centre - way * 8, centre - way * 1e4))
    painter.restore()


def to_box(rect: QRectF) -> Box:
    return Box(rect.left(), rect.top(), rect.width(), rect.height())


class WindowPen(Pen):
    def __init__(self, painter: QPainter) -> None:
        self._painter, self._metrics = painter, painter.fontMetrics()
        self.line_height = self._metrics.height()

    def width(self, text: str) -> float:
        return self._metrics.horizontalAdvance(text)

    def text(self, top_left: Point, text: str, colour: Colour = marks.INK) -> None:
        self._painter.setPen(QColor(*colour))
        self._painter.drawText(QPointF(top_left[0], top_left[1] + self._metrics.ascent()), text)

    def plate(self, box: Box, radius: float = 4, colour: Colour = marks.PLATE) -> None:
        self._filling(colour).drawRoundedRect(QRectF(*box), radius, radius)

    def polygon(self, corners: Sequence[Point], colour: Colour = marks.INK) -> None:
        self._filling(colour).drawPolygon(QPolygonF([QPointF(*corner) for corner in corners]))

    def line(self, points: Sequence[Point], colour: Colour = marks.INK) -> None:
        self._painter.setPen(QPen(QColor(*colour), 1.5))
        self._painter.drawPolyline(QPolygonF([QPointF(*point) for point in points]))

    def image(self, box: Box, rgba: np.ndarray) -> None:
        self._painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        self._painter.drawImage(QRectF(*box), to_image(rgba))

    def _filling(self, colour: Colour) -> QPainter:
        self._painter.setPen(Qt.PenStyle.NoPen)
        self._painter.setBrush(QColor(*colour))
        return self._painter


def label(
    painter: QPainter, anchor: QPointF, text: str, align: Point = (0.5, 0.5), colour: QColor = INK
) -> None:
    """`Pen.label`, which leaves the painter as it was."""
    painter.save()
    rgba = colour.red(), colour.green(), colour.blue(), colour.alpha()
    WindowPen(painter).label((anchor.x(), anchor.y()), text, align, rgba)
    painter.restore()
