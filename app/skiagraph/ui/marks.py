"""Marks that stay legible on any picture, for the overlay and the panels that draw on it."""

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter

INK = QColor("#f2f4f8")
ACCENT = QColor("#f0a04b")
PLATE = QColor(14, 15, 18, 170)


def label(
    painter: QPainter,
    anchor: QPointF,
    text: str,
    align: tuple[float, float] = (0.5, 0.5),
    colour: QColor = INK,
) -> QRectF:
    """One line of text on a dark plate. `align` is its point, in shares, that lies on `anchor`."""
    metrics = painter.fontMetrics()
    width, height = metrics.horizontalAdvance(text) + 10, metrics.height() + 2
    plate = QRectF(round(anchor.x() - align[0] * width), round(anchor.y() - align[1] * height), width, height)
    painter.save()
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(PLATE)
    painter.drawRoundedRect(plate, 4, 4)
    painter.setPen(colour)
    painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)
    painter.restore()
    return plate
