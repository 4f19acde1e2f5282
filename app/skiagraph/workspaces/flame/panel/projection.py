"""Between a flame's plane and the screen, and the grid that lies in that plane."""

import math

from PyQt6.QtCore import QLineF, QPointF, QRectF
from PyQt6.QtGui import QColor, QPainter

from skiagraph.flame.editing.affine import columns, snapped
from skiagraph.flame.editing.camera import Ground
from skiagraph.flame.model import Affine, Flame
from skiagraph.view.pane import Pane

_FAR = 1e6  # Qt draws nothing sensible beyond this
_MARGIN = 24  # screen pixels between the pane's edge and the handle of a corner that lies beyond it
_LEAST_MESH = 20  # screen pixels


class Projection:
    """The view is what the 3D camera gives, and what is panned and zoomed. Xforms act in the plane."""

    def __init__(self, flame: Flame, pane: Pane) -> None:
        width, height = pane.extent
        fit = min(width / flame.size[0], height / flame.size[1]) * pane.scale
        self.middle = pane.to_screen(width / 2, height / 2)
        self.frame = QRectF(0, 0, flame.size[0] * fit, flame.size[1] * fit)
        """What an export at the flame's own size shows."""
        self.frame.moveCenter(self.middle)
        self.ground = Ground(flame)
        self._rect = pane.rect
        self._within = pane.rect.adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)
        self._factor, self._center = columns(flame.camera)[0] * fit, flame.middle
        self.spacing = 2.0 ** math.ceil(math.log2(_LEAST_MESH / abs(self._factor)))
        """Of the grid, in the plane."""

    def to_view(self, position: QPointF) -> complex:
        offset = position - self.middle
        return self._center + complex(offset.x(), offset.y()) / self._factor

    def to_plane(self, position: QPointF) -> complex | None:
        return self.ground.under(self.to_view(position))

    def to_screen(self, point: complex) -> QPointF | None:
        if (seen := self.ground.seen(point)) is None:
            return None
        offset = (seen - self._center) * self._factor
        offset /= max(1, abs(offset) / _FAR)
        return self.middle + QPointF(offset.real, offset.imag)

    def corners(self, affine: Affine) -> list[QPointF]:
        """None at all, if one is behind the camera."""
        x_axis, y_axis, origin = columns(affine)
        found = [at for axis in (0, x_axis, y_axis) if (at := self.to_screen(origin + axis)) is not None]
        return found if len(found) == 3 else []

    def handle(self, corner: QPointF) -> QPointF:
        """Where a corner is grabbed. One that is out of sight is pulled in towards the middle."""
        offset, half = corner - self._within.center(), self._within.size() / 2
        beyond = max(abs(offset.x()) / max(half.width(), 1), abs(offset.y()) / max(half.height(), 1), 1)
        return self._within.center() + offset / beyond

    def paint_grid(self, painter: QPainter) -> None:
        """Whole units are stronger, and the axes strongest."""
        step, rect = self.spacing, self._rect
        middle = snapped(self.to_plane(rect.center()) or 0, step)
        count = math.ceil(math.hypot(rect.width(), rect.height()) / 2 / (step * abs(self._factor))) + 1
        lines: dict[int, list[QLineF]] = {28: [], 60: [], 120: []}
        for along, across in ((1j, 1), (1, 1j)):
            for point in (middle + across * step * i for i in range(-count, count + 1)):
                start, end = (self._towards(point, along * step * reach) for reach in (-count, count))
                place = (point / across).real
                if start is not None and end is not None:
                    lines[28 if place % max(1, 4 * step) else 60 if place else 120].append(QLineF(start, end))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        for alpha, alike in lines.items():
            painter.setPen(QColor(170, 170, 170, alpha * 3 // 2))
            painter.drawLines(alike)

    def _towards(self, point: complex, step: complex) -> QPointF | None:
        """As far as stays before the camera."""
        found = (self.to_screen(point + step * 0.7**tries) for tries in range(10))
        return next((at for at in found if at is not None), None)
