"""Each xform's matrix as a triangle on the picture: what it makes of (0, 0), (1, 0) and (0, 1)."""

import cmath
import math
from collections.abc import Callable
from typing import NamedTuple

from PyQt6.QtCore import QLineF, QPointF, Qt
from PyQt6.QtGui import QColor, QPainter, QPen, QPolygonF

from skiagraph.flame.editing.affine import columns, from_columns, snapped, spun, turn
from skiagraph.flame.editing.edits import all_xforms
from skiagraph.flame.model import IDENTITY, Affine, Flame
from skiagraph.ui import marks
from skiagraph.ui.panel import Pointer
from skiagraph.view.pane import Pane
from skiagraph.workspaces.flame.panel.projection import Projection
from skiagraph.workspaces.flame.panel.selection import Selection

_REACH = 9  # screen pixels within which a corner is grabbed
_FEW = 12  # with more triangles, smooth and dark-edged lines would slow a drag
_ORIGIN, _X, _Y = range(3)
_SNAP_DEGREES = 15


def xform_colour(flame: Flame, index: int) -> QColor:
    return marks.INK if index >= len(flame.xforms) else QColor.fromHsvF((0.08 + index * 0.382) % 1, 0.6, 1)


class _Triangle(NamedTuple):
    xform: int
    matrix: str
    corners: list[QPointF]

    def holds(self, position: QPointF) -> bool:
        return QPolygonF(self.corners).containsPoint(position, Qt.FillRule.OddEvenFill)


def _outline(painter: QPainter, triangle: _Triangle, colour: QColor, width: int, *, edged: bool) -> None:
    post = triangle.matrix == "post"
    painter.setBrush(Qt.BrushStyle.NoBrush)
    line = QPen(colour, width, Qt.PenStyle.DashLine if post else Qt.PenStyle.SolidLine)
    for pen in [QPen(marks.PLATE, width + 3)] * edged + [line]:
        painter.setPen(pen)
        painter.drawPolygon(QPolygonF(triangle.corners))
    painter.setPen(marks.PLATE)
    painter.setBrush(colour)
    for corner in triangle.corners:
        painter.drawEllipse(corner, 3.0 + width, 3.0 + width)


class Triangles:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self.snapping = False
        """To the grid, which is then shown."""

    def _is_selected(self, triangle: _Triangle) -> bool:
        return (triangle.xform, triangle.matrix) == (self._selection.index, self._selection.matrix)

    def _triangles(self, projection: Projection) -> list[_Triangle]:
        """The selected one first. Only the selected xform shows its post transform, if it has one."""
        selection, xforms = self._selection, all_xforms(self._selection.flame)
        if projection.ground.is_edge_on or not (xform := selection.xform):
            return []
        index, posted = selection.index, selection.matrix == "post" or xform.post != IDENTITY
        wanted = [(each, "coefs") for each in range(len(xforms))] + [(index, "post")] * posted
        wanted.sort(key=lambda each: each != (index, selection.matrix))
        found = (_Triangle(i, name, projection.corners(getattr(xforms[i], name))) for i, name in wanted)
        return [triangle for triangle in found if triangle.corners]

    def paint(self, painter: QPainter, pane: Pane) -> None:
        flame = self._selection.flame
        projection = Projection(flame, pane)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setPen(QColor(255, 255, 255, 50))
        painter.drawRect(projection.frame)
        if projection.ground.is_edge_on:
            below = QPointF(pane.rect.center().x(), pane.rect.bottom() - 24)
            marks.label(painter, below, "The triangles are seen edge on. Tilt the camera to reach them.")
            return
        if self.snapping:
            projection.paint_grid(painter)
            marks.label(
                painter, pane.rect.bottomLeft() + QPointF(8, -8), f"Grid {projection.spacing:.9g}", (0, 1)
            )
        triangles = self._triangles(projection)
        for triangle in reversed(triangles):
            colour, selected = xform_colour(flame, triangle.xform), self._is_selected(triangle)
            fine = selected or len(triangles) <= _FEW
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, fine)
            _outline(painter, triangle, colour, 1 + selected, edged=fine)
            for corner, name in zip(triangle.corners, "OXY", strict=True) if selected else ():
                handle = projection.handle(corner)
                if QLineF(handle, corner).length() > 1:
                    painter.setPen(QPen(colour, 2))
                    painter.setBrush(marks.PLATE)
                    painter.drawEllipse(handle, 5.0, 5.0)
                text = f"post {name}" if triangle.matrix == "post" else name
                marks.label(painter, handle + QPointF(5, -5), text, (0, 1), colour)

    def _hit(self, pointer: Pointer) -> tuple[_Triangle, int] | None:
        """The triangle and corner under the pointer. Inside the selected one counts as its origin."""
        projection = Projection(self._selection.flame, pointer.pane)
        triangles = self._triangles(projection)
        selected = [*filter(self._is_selected, triangles[:1])]
        handles = [one._replace(corners=[*map(projection.handle, one.corners)]) for one in selected]
        for triangle in handles + triangles:
            distances = [QLineF(corner, pointer.position).length() for corner in triangle.corners]
            if min(distances) <= _REACH:
                return triangle, distances.index(min(distances))
        return next(((one, _ORIGIN) for one in selected if one.holds(pointer.position)), None)

    def advice(self, pointer: Pointer) -> str:
        """What a drag from here would do, if it is on a triangle."""
        if (hit := self._hit(pointer)) is None:
            return ""
        name = self._selection.title(hit[0].xform) + "'s post transform" * (hit[0].matrix == "post")
        if hit[1] == _ORIGIN:
            return f"{name}: drag to move it."
        return f"{name}: drag to turn and scale it. Ctrl only turns; Shift moves this corner alone."

    def select_at(self, pointer: Pointer) -> None:
        """The next triangle that holds the pointer, so that clicking again reaches those underneath."""
        selection = self._selection
        triangles = self._triangles(Projection(selection.flame, pointer.pane))
        if any(
            QLineF(corner, pointer.position).length() <= _REACH for t in triangles for corner in t.corners
        ):
            return  # the press has chosen
        selected = selection.index, selection.matrix
        if under := [(one.xform, one.matrix) for one in triangles if one.holds(pointer.position)]:
            selection.choose(*min(under, key=lambda each: (each <= selected, each)))

    def grab(self, pointer: Pointer) -> Callable[[Pointer], None] | None:
        """If the pointer is on a triangle, select it and return what a drag from there does."""
        selection, projection = self._selection, Projection(self._selection.flame, pointer.pane)
        if (hit := self._hit(pointer)) is None or (held := projection.to_plane(pointer.position)) is None:
            return None
        triangle, corner = hit
        selection.choose(triangle.xform, triangle.matrix)
        start, spacing = getattr(selection.xform, triangle.matrix), projection.spacing * self.snapping

        def drag(moved: Pointer) -> None:
            if (at := projection.to_plane(moved.position)) is not None:
                selection.set(
                    **{triangle.matrix: _dragged(start, corner, at - held, moved.modifiers, spacing)}
                )

        return drag


def _dragged(
    start: Affine, corner: int, step: complex, modifiers: Qt.KeyboardModifier, spacing: float
) -> Affine:
    """X or Y turns and scales the whole triangle. With Ctrl it only turns; with Shift it moves alone."""
    x_axis, y_axis, origin = columns(start)
    axis = (0, x_axis, y_axis)[corner]
    free = origin + axis + step
    place = snapped(free, spacing) if spacing else free
    if corner == _ORIGIN:
        return from_columns(x_axis, y_axis, place)
    if modifiers & Qt.KeyboardModifier.ShiftModifier or not axis:
        return from_columns(*((place - origin, y_axis) if corner == _X else (x_axis, place - origin)), origin)
    if modifiers & Qt.KeyboardModifier.ControlModifier:
        degrees = math.degrees(cmath.phase((free - origin) / axis))
        return spun(start, turn(round(degrees / _SNAP_DEGREES) * _SNAP_DEGREES if spacing else degrees))
    # Snapped onto its own origin, it would lose its shape for good.
    return spun(start, ((place - origin) or (free - origin)) / axis)
