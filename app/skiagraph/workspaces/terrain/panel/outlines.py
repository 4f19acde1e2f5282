"""Polygons and points over the map."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen

from skiagraph.core.progress import report
from skiagraph.core.render import Box, Viewport
from skiagraph.terrain.features.model import Features
from skiagraph.terrain.features.zones import Outlines
from skiagraph.terrain.model import Terrain
from skiagraph.ui import marks
from skiagraph.ui.host import Host
from skiagraph.view.pane import Pane
from skiagraph.workspaces.terrain.panel.latest import Latest
from skiagraph.workspaces.terrain.panel.places import cells_to_scene, map_to_scene

_AT_ONCE = 2000  # edges; Qt keeps the interpreter while it draws
_CLEAR_PIXELS = 10  # outlines with shorter edges fade, or they would hide what they enclose


def stroke(painter: QPainter, pane: Pane, edges: np.ndarray, colour: QColor, *, bold: bool = False) -> None:
    """A few edges, as (n, 2, 2) in the scene. Lines a pixel wide are ten times quicker than wider ones."""
    path = _path((edges - pane.visible[:2]) * pane.scale + (pane.rect.left(), pane.rect.top()))
    painter.strokePath(path.translated(1 + bold, 1 + bold), QPen(marks.PLATE, 0))
    for shift in ((0, 0), (1, 0), (0, 1), (1, 1))[: 4 if bold else 1]:
        painter.strokePath(path.translated(*shift), QPen(colour, 0))


def ring(painter: QPainter, at: QPointF, colour: QColor = marks.INK) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for ink, width in ((marks.PLATE, 5), (colour, 2)):
        painter.setPen(QPen(ink, width))
        painter.drawEllipse(at, 5, 5)


def edges_along(corners: np.ndarray) -> np.ndarray:
    return np.stack([corners[:-1], corners[1:]], axis=1)


def edges_of(outlines: Outlines, terrain: Terrain, index: int | None = None) -> np.ndarray:
    corners, joined = outlines.rings(index)
    return edges_along(cells_to_scene(terrain, corners))[joined[:-1]]


class FeatureMarks:
    """A file's features, however many. A thread draws them for a view, and a frame only lays that over it."""

    def __init__(self, host: Host, colour: QColor, *, points: bool = False) -> None:
        self._host, self._colour, self._points = host, colour, points
        self._placed = Latest[tuple[Outlines | None, np.ndarray]](host, "Placing outlines")
        self._drawn = Latest[tuple[Box, QImage]](host, "Drawing outlines")
        self._shown: tuple[Box, QImage] | None = None
        self._placed.changed.connect(host.redraw_overlay)
        self._drawn.changed.connect(self._take)

    @property
    def outlines(self) -> Outlines | None:
        return self._placed.result[0] if self._placed.result else None

    def show(self, features: Features | None, terrain: Terrain) -> None:
        place: Callable[..., tuple[Outlines | None, np.ndarray]] = _dots if self._points else _polygons
        self._placed.want(
            (features, terrain), None if features is None else partial(place, features, terrain)
        )
        if self._placed.result is None:
            self._shown = None
            self._drawn.forget()

    def _take(self) -> None:
        self._shown = self._drawn.result or self._shown
        self._host.redraw_overlay()

    def paint(self, painter: QPainter, pane: Pane, pixel_ratio: float) -> None:
        if self._placed.result is None:
            return
        view = pane.visible, pane.viewport(pixel_ratio)
        if not self._drawn.pending:  # during a pan, a late picture is better than none
            dot = 5 * pixel_ratio * self._points
            self._drawn.want(view, partial(_picture, self._placed.result[1], *view, self._colour, dot))
        if self._shown:
            painter.save()
            painter.setRenderHints(painter.renderHints(), False)
            painter.drawImage(pane.on_screen(self._shown[0]).toRect(), self._shown[1])
            painter.restore()


def _polygons(features: Features, terrain: Terrain) -> tuple[Outlines, np.ndarray]:
    outlines = Outlines(features, terrain)
    outlines.at(0, 0)  # builds the index that a click needs
    return outlines, edges_of(outlines, terrain)


def _dots(features: Features, terrain: Terrain) -> tuple[None, np.ndarray]:
    return None, np.stack([map_to_scene(terrain, features.points(terrain))] * 2, axis=1)


def _picture(edges: np.ndarray, view: Box, port: Viewport, colour: QColor, dot: float) -> tuple[Box, QImage]:
    size, edges = (port.width, port.height), (edges - view[:2]) * (port.width / view.width)
    start, end = edges[:, 0], edges[:, 1]
    edges = edges[((np.maximum(start, end) > 0) & (np.minimum(start, end) < size)).all(axis=1)]
    image = QImage(*size, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(0)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if len(edges) > _AT_ONCE and not dot:
            length = np.quantile(np.abs(edges[:, 1] - edges[:, 0]).max(axis=1), 0.75)
            painter.setOpacity(min(max((length / _CLEAR_PIXELS) ** 2, 0.05), 1))
        for first in range(0, len(edges), _AT_ONCE):
            report()
            some = edges[first : first + _AT_ONCE]
            for ink, shift in ((marks.PLATE, 1), (colour, 0)):
                if dot:
                    painter.setPen(QPen(ink, dot + 2 * shift, cap=Qt.PenCapStyle.RoundCap))
                    painter.drawPoints(pg.functions.arrayToQPolygonF(*some[:, 0].T))
                else:
                    painter.strokePath(_path(some + shift), QPen(ink, 0))
    return view, image


def _path(edges: np.ndarray) -> QPainterPath:
    return pg.arrayToQPath(*edges.reshape(-1, 2).T, connect="pairs", finiteCheck=False)
