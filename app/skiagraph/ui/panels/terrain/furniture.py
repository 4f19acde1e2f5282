"""What makes a picture a map: the legend, the scale bar and the north arrow."""

import math

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QPainter, QPen, QPolygonF

from skiagraph.terrain.legend import Legend
from skiagraph.ui import marks
from skiagraph.ui.tools import to_image

_MARGIN = 10
_LEFT, _RIGHT, _CENTRE = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight, Qt.AlignmentFlag.AlignCenter


def _plate(painter: QPainter, rect: QRectF, radius: float = 4) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(marks.PLATE)
    painter.drawRoundedRect(rect, radius, radius)
    painter.setPen(marks.INK)


def number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def paint_legend(painter: QPainter, area: QRectF, legend: Legend) -> None:
    metrics = painter.fontMetrics()
    title = f"{legend.title} ({legend.unit})" if legend.unit else legend.title
    line, width = metrics.height(), max(150, metrics.horizontalAdvance(title) + 16)
    plate = QRectF(0, 0, width, 2 * line + 18)
    plate.moveBottomRight(area.bottomRight() - QPointF(_MARGIN, _MARGIN))
    _plate(painter, plate)
    inner = plate.adjusted(8, 3, -8, -3)
    painter.drawText(inner, _LEFT, title)
    painter.drawImage(
        QRectF(inner.left(), inner.top() + line + 2, inner.width(), 8), to_image(legend.tint.table[None])
    )
    low, high = legend.ends or (number(legend.tint.low), number(legend.tint.high))
    painter.drawText(inner, _LEFT | Qt.AlignmentFlag.AlignBottom, low)
    painter.drawText(inner, _RIGHT | Qt.AlignmentFlag.AlignBottom, high)


def round_length(most: float) -> float:
    """1, 2 or 5 times a power of ten."""
    power = 10 ** math.floor(math.log10(most))
    return max(first * power for first in (1, 2, 5) if first * power <= most * (1 + 1e-9))


def paint_scale_bar(painter: QPainter, area: QRectF, pixels_per_m: float) -> None:
    metres = round_length(min(140, area.width() / 4) / pixels_per_m)
    plate = QRectF(0, 0, metres * pixels_per_m + 16, painter.fontMetrics().height() + 13)
    plate.moveBottomLeft(area.bottomLeft() + QPointF(_MARGIN, -_MARGIN))
    _plate(painter, plate)
    text = f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"
    painter.drawText(plate.adjusted(-20, 0, 20, -9), _CENTRE, text)
    left, right, y = plate.left() + 8, plate.right() - 8, plate.bottom() - 6
    painter.setPen(QPen(marks.INK, 1.5))
    corners = (left, y - 4), (left, y), (right, y), (right, y - 4)
    painter.drawPolyline(QPolygonF([QPointF(*corner) for corner in corners]))


def paint_north_arrow(painter: QPainter, area: QRectF, north: float, sun: float | None) -> None:
    """The directions are clockwise from straight up."""
    painter.save()
    painter.translate(area.topRight() + QPointF(-_MARGIN - 25, _MARGIN + 25))
    _plate(painter, QRectF(-25, -25, 50, 50), 25)
    painter.rotate(north)
    painter.drawText(QRectF(-10, -23, 20, 18), _CENTRE, "N")
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(marks.INK)
    painter.drawPolygon(QPolygonF([QPointF(0, -6), QPointF(7, 16), QPointF(0, 11), QPointF(-7, 16)]))
    if sun is not None:
        painter.rotate(sun - north)
        painter.setBrush(marks.ACCENT)
        painter.drawEllipse(QPointF(0, -25), 4, 4)
    painter.restore()


def paint_spot(painter: QPainter, at: QPointF, text: str) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for colour, width in ((marks.PLATE, 5), (marks.INK, 2)):
        painter.setPen(QPen(colour, width))
        painter.drawEllipse(at, 5, 5)
    if text:
        marks.label(painter, at - QPointF(0, 11), text, (0.5, 1))
