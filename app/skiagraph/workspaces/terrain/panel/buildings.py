"""Planned buildings: their outlines, drawing one on the map, and changing one that is drawn."""

import dataclasses

import numpy as np
from PyQt6.QtCore import QEvent, QObject, QPointF, Qt
from PyQt6.QtGui import QColor, QKeyEvent, QPainter, QPolygonF
from PyQt6.QtWidgets import QHBoxLayout, QLabel, QPushButton

from skiagraph.core.errors import ParameterError
from skiagraph.core.libraries import library
from skiagraph.core.params import Slider, specs
from skiagraph.terrain.features.buildings import with_buildings
from skiagraph.terrain.features.model import Features
from skiagraph.terrain.layers import LAYERS
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.params import Building, Point, TerrainParams
from skiagraph.ui import marks
from skiagraph.ui.controls import Control
from skiagraph.ui.controls.section import reveal
from skiagraph.ui.host import Host
from skiagraph.ui.input_chooser import InputChooser
from skiagraph.ui.panel import Pointer
from skiagraph.ui.session import Session
from skiagraph.view.pane import Pane
from skiagraph.workspaces.terrain.panel.land import Land
from skiagraph.workspaces.terrain.panel.outlines import FeatureMarks, edges_along, ring, stroke
from skiagraph.workspaces.terrain.panel.places import is_on_map, map_to_scene, scene_to_map, tidy
from skiagraph.workspaces.terrain.panel.tool import Tool

_COLOUR = QColor("#22ee66")
_NEAR_PIXELS = 8
_HOW = "Click its corners. A double-click, Enter or the first corner finishes, and Esc cancels."
_NEEDED = (
    "This layer shows what planned buildings take away. Click the corners of one on the map, or load some."
)
_HEIGHT = dataclasses.replace(specs(Building)["height"], unit="m", low=0.1, slider=Slider(3, 300, log=True))


def check_buildings(footprints: Features, terrain: Terrain) -> None:
    with_buildings(terrain, footprints)


class Buildings(Tool):
    def __init__(self, session: Session[Terrain, TerrainParams], host: Host, land: Land) -> None:
        super().__init__(session, host, land)
        self.chooser = InputChooser(session, host, "buildings_file", check_buildings)
        self.marks = FeatureMarks(host, _COLOUR)
        self.draw, self.remove = QPushButton("Draw a building"), QPushButton("Remove the building")
        self.draw.setCheckable(True)
        self.draw.setToolTip(f"<p>{_HOW}</p>")
        self.remove.setToolTip("<p>The one with the bold outline. Click another on the map to choose it.</p>")
        self.how = QLabel(_HOW)
        self.how.setWordWrap(True)
        self.height_control = Control(_HEIGHT, self._set_height, session.set_dragging)
        self._next_height = 20.0
        self._corners: list[Point] = []
        """In the scene, as is the pointer."""
        self._pointer: Point | None = None
        self._chosen = 0
        self._drawn: tuple[Building, ...] = ()
        self._rings: list[np.ndarray] = []
        self._awaited: str | None = None
        """A layer of losses that is to be shown once there is a building."""
        self._had_some = False
        row = QHBoxLayout()
        row.addWidget(self.draw)
        row.addWidget(self.remove)
        self.column.addWidget(self.chooser)
        self.column.addLayout(row)
        self.column.addWidget(self.how)
        self.column.addWidget(self.height_control)
        self.draw.toggled.connect(self._set_drawing)
        self.remove.clicked.connect(self._remove)

    @property
    def drawing(self) -> bool:
        return self.draw.isChecked()

    @property
    def wanted(self) -> bool:
        """Whether footprints are what the user is after just now."""
        return self.drawing or LAYERS[self.params.layer].lost

    def forget(self) -> None:
        self._drawn, self._rings, self._awaited, self._had_some = (), [], None, False
        self.draw.setChecked(False)

    def refresh(self) -> None:
        self._lead_to_buildings()
        params = self.params
        self.marks.show(self.land.scene.buildings if params.buildings_file else None, self.terrain)
        if params.drawn != self._drawn:
            if len(params.drawn) != len(self._drawn):
                self._chosen = len(params.drawn) - 1
            self._drawn = params.drawn
            self._rings = [map_to_scene(self.terrain, [*one.corners, one.corners[0]]) for one in params.drawn]
        editing = bool(params.drawn) and not self.drawing
        self.how.setVisible(self.drawing)
        self.remove.setVisible(editing)
        self.height_control.setVisible(editing or self.drawing)
        self.height_control.show_value(params.drawn[self._chosen].height if editing else self._next_height)

    def _lead_to_buildings(self) -> None:
        """With none, a layer of losses cannot be made: the sum that they would lessen stands in for it."""
        params, had_some = self.params, self._had_some
        self._had_some = some = bool(params.drawn or params.buildings_file)
        if LAYERS[params.layer].lost and not some:
            self._awaited = params.layer
            self.amend(layer=_lessened(params.layer))
            if not had_some:
                self.draw.setChecked(True)
                self.host.notify(_NEEDED)
        elif (awaited := self._awaited) and (some or params.layer != _lessened(awaited)):
            self._awaited = None
            self.draw.setChecked(False)
            if params.layer == _lessened(awaited):
                self.amend(layer=awaited)

    def _set_height(self, height: float) -> None:
        self._next_height = height
        if not self.drawing:
            self.session.set(("drawn", self._chosen), height=height)
        self.refresh()

    def _remove(self) -> None:
        self.session.set(drawn=[one for n, one in enumerate(self._drawn) if n != self._chosen])

    def choose(self, pointer: Pointer) -> bool:
        """Whether the pointer is on a drawn building."""
        for index, corners in reversed([*enumerate(self._rings)]):
            outline = QPolygonF([QPointF(*corner) for corner in corners])
            if outline.containsPoint(QPointF(*pointer.scene), Qt.FillRule.WindingFill):
                self._chosen = index
                self.refresh()
                reveal(self)
                return True
        return False

    # Drawing.

    def _set_drawing(self, drawing: bool) -> None:
        self._corners, self._pointer = [], None
        window: QObject = self
        while parent := window.parent():  # the dock may be a window of its own
            window = parent
        if drawing:
            window.installEventFilter(self)
            reveal(self)
        else:
            window.removeEventFilter(self)
            self.host.withdraw(_NEEDED)
        self.refresh()
        self.host.redraw_overlay()

    def eventFilter(self, window: QObject | None, event: QEvent | None) -> bool:
        if not (isinstance(event, QKeyEvent) and self.isVisible()):
            return False
        key = Qt.Key
        acts = {key.Key_Escape: self.draw.toggle, key.Key_Backspace: self._take_back}
        acts |= dict.fromkeys((key.Key_Return, key.Key_Enter), self.finish)
        if event.key() not in acts or self.height_control.fields[0].hasFocus():
            return False
        event.accept()  # or a menu's shortcut would get it
        if event.type() == QEvent.Type.KeyPress:
            acts[key(event.key())]()
            self.host.redraw_overlay()
        return True

    def _take_back(self) -> None:
        del self._corners[-1:]

    def hover(self, pointer: Pointer) -> None:
        self._pointer = pointer.scene if is_on_map(self.terrain, pointer) else None
        if self._corners:
            self.host.redraw_overlay()

    def add_corner(self, pointer: Pointer) -> None:
        def is_at(corner: Point) -> bool:
            return (pointer.pane.to_screen(*corner) - pointer.position).manhattanLength() <= _NEAR_PIXELS

        if len(self._corners) > 2 and is_at(self._corners[0]):
            self.finish()
        elif not (self._corners and is_at(self._corners[-1])):
            self._corners.append(pointer.scene)

    def finish(self) -> None:
        if len(self._corners) < 3:
            return
        shapely, terrain = library("shapely"), self.terrain
        corners = [tidy(terrain, scene_to_map(terrain, corner)) for corner in self._corners]
        if not shapely.make_valid(shapely.Polygon(corners)).area:
            raise ParameterError("These corners enclose nothing: click another.")
        self.draw.setChecked(False)
        self.session.set(drawn=[*self._drawn, Building.create(corners=corners, height=self._next_height)])

    def paint(self, painter: QPainter, pane: Pane) -> None:
        self.marks.paint(painter, pane, self.devicePixelRatioF())
        for index, corners in enumerate(self._rings):
            chosen = index == self._chosen and not self.drawing
            stroke(painter, pane, edges_along(corners), _COLOUR, bold=chosen)
            if chosen:
                top = pane.to_screen(corners[:-1, 0].mean(), corners[:, 1].min()) - QPointF(0, 5)
                marks.label(painter, top, f"{self._drawn[index].height:g} m", (0.5, 1))
        if self._corners:
            corners = np.array([*self._corners, self._pointer or self._corners[-1]])
            stroke(painter, pane, edges_along(corners), _COLOUR, bold=True)
            ring(painter, pane.to_screen(*self._corners[0]), _COLOUR)


def _lessened(layer: str) -> str:
    return "irradiation" if LAYERS[layer].sums == "energy" else "sun_hours"
