"""A small drawing of the source, the volume and the detector, seen from the patient's front, left and above.

Long distances are shortened, or the volume would be a dot.
"""

import numpy as np
from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPolygonF

from skiagraph.drr.facts import Facts
from skiagraph.drr.gantry import Gantry, beam_axes
from skiagraph.ui import marks
from skiagraph.xray.geometry import magnification, pixel_grid

_SIDE = 156
_SOURCE_REACH, _DETECTOR_REACH = 2.1, 1.3  # in radii of the volume
_CAMERA = beam_axes(-40, 28, 0).T
_EDGES = [(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
_ARROWS = {
    letter: QPointF(*(direction @ _CAMERA)[:2])
    for letter, direction in {"A": (0, -1, 0), "L": (1, 0, 0), "H": (0, 0, 1)}.items()
}
_BEAM, _DETECTOR, _PANEL = QColor(240, 160, 75, 120), QColor("#4fa8e8"), QColor(79, 168, 232, 50)
_BOX, _FAINT = QColor(200, 204, 212), QColor(141, 149, 163)


def paint_sketch(painter: QPainter, area: QRectF, gantry: Gantry, facts: Facts) -> None:
    side = min(_SIDE, area.width() / 3, area.height() / 3)
    plate = QRectF(area.left() + 10, area.bottom() - side - 10, side, side)
    source, detector = _machine(facts, gantry.radius)
    box = (gantry.corners - facts.isocentre) / gantry.radius
    placed = np.vstack([box, detector, source]) @ _CAMERA
    points = [QPointF(x, y) for x, y in (placed[:, :2] * side / 4.7).clip(-1e4, 1e4).tolist()]
    corners, screen, sources = points[:8], points[8:12], points[12:]

    painter.save()
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(marks.PLATE)
    painter.drawRoundedRect(plate, 6, 6)
    painter.setClipRect(plate)
    painter.translate(plate.center())
    painter.setPen(_DETECTOR)
    painter.setBrush(_PANEL)
    painter.drawPolygon(QPolygonF(screen))
    painter.setPen(_BEAM)
    painter.drawLines([QLineF(sources[index % len(sources)], end) for index, end in enumerate(screen)])
    painter.setPen(_BOX)
    painter.drawLines([QLineF(corners[a], corners[b]) for a, b in _EDGES])
    painter.setPen(_FAINT)
    foot = QPointF(12 - side / 2, 38 - side / 2)
    for letter, arrow in _ARROWS.items():
        painter.drawLine(foot, foot + 20 * arrow)
        painter.drawText(foot + 26 * arrow + QPointF(-3, 4), letter)
    painter.setPen(marks.ACCENT)
    if len(sources) == 1:
        painter.setBrush(marks.ACCENT)
        painter.drawEllipse(sources[0], 3, 3)
    else:
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawPolygon(QPolygonF(sources))
    painter.restore()


def _machine(facts: Facts, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """The source's point or corners, and the detector's corners, in radii from the isocentre."""
    geometry = facts.geometry
    source, centre = (np.array([geometry.source, geometry.detector_centre]) - facts.isocentre) / radius
    source_reach = _DETECTOR_REACH if geometry.parallel else _SOURCE_REACH
    source *= source_reach / max(float(np.sqrt(source @ source)), source_reach)
    centre *= _DETECTOR_REACH / max(float(np.sqrt(centre @ centre)), _DETECTOR_REACH)
    half_sides = pixel_grid(geometry)[:2] * [[geometry.columns], [geometry.rows]] / (2 * radius)
    outline = _CORNERS @ half_sides / (magnification(geometry, facts.isocentre) or 1)
    return source + outline if geometry.parallel else source[None], centre + outline
