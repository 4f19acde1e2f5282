"""A viewshed's observers: one that follows the pointer, or those that clicks have fixed."""

import math

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QPainter, QPen
from PyQt6.QtWidgets import QApplication, QLabel, QPushButton

from skiagraph.core.errors import ParameterError
from skiagraph.terrain.features.model import Features
from skiagraph.terrain.model import Terrain, cell_at
from skiagraph.terrain.params import Point, TerrainParams
from skiagraph.terrain.sight.observer import observer_at
from skiagraph.ui import marks
from skiagraph.ui.host import Host
from skiagraph.ui.input_chooser import InputChooser
from skiagraph.ui.panel import Pointer
from skiagraph.ui.session import Session
from skiagraph.ui.timers import delay
from skiagraph.view.pane import Pane
from skiagraph.workspaces.terrain.panel.land import Land
from skiagraph.workspaces.terrain.panel.outlines import FeatureMarks, ring
from skiagraph.workspaces.terrain.panel.places import is_on_map, map_to_scene, scene_to_map, tidy
from skiagraph.workspaces.terrain.panel.tool import Tool

_REST_MS = 150
_NEAR_PIXELS = 12
_FOLLOWING = "The observer follows the pointer. Click the map to fix it."
_FIXED = "Click the map to add an observer. A right click on one removes it."


class Observers(Tool):
    def __init__(self, session: Session[Terrain, TerrainParams], host: Host, land: Land) -> None:
        super().__init__(session, host, land)
        self.chooser = InputChooser(session, host, "observers_file", Features.points)
        self.marks = FeatureMarks(host, marks.INK, points=True)
        self.text, self.clear = QLabel(), QPushButton("Remove all, and follow the pointer")
        self.text.setWordWrap(True)
        self._fixed: set[Point] = set()
        """Every place that was ever fixed, since undoing may bring it back."""
        self._rest = delay(self, _REST_MS, self._come_to_rest)
        for widget in (self.text, self.clear, self.chooser):
            self.column.addWidget(widget)
        self.clear.clicked.connect(lambda: session.set(at=(), observers_file=None))

    @property
    def active(self) -> bool:
        return self.params.layer == "viewshed"

    @property
    def _standing(self) -> tuple[Point, ...]:
        at = self.params.at
        return at if len(at) > 1 or self._fixed.issuperset(at) else ()

    @property
    def following(self) -> bool:
        return not (self._standing or self.params.observers_file)

    def forget(self) -> None:
        self._fixed = set(self.params.at)

    def refresh(self) -> None:
        params = self.params
        if params.observers_file and params.at != self._standing:  # the one that followed is not theirs
            self.amend(at=())
        self.setVisible(self.active)
        self.text.setText(_FOLLOWING if self.following else _FIXED)
        self.clear.setVisible(not self.following)
        shown = self.land.scene.observers if params.observers_file else None
        self.marks.show(shown, self.terrain)

    def _has_ground(self, place: Point) -> bool:
        built = self.land.built
        try:
            return observer_at(built.heights, *cell_at(built, *place), 0, 0, math.inf) is not None
        except ParameterError:
            return False

    def hover(self, pointer: Pointer) -> None:
        place = scene_to_map(self.terrain, pointer.scene)
        if self.following and is_on_map(self.terrain, pointer) and self._has_ground(place):
            self.session.set_dragging(True)
            self._rest.start()
            self.amend(at=[place])

    def _come_to_rest(self) -> None:
        if QApplication.mouseButtons() != Qt.MouseButton.NoButton:  # a real drag may have begun
            self._rest.start()
        else:
            self.session.set_dragging(False)

    def add(self, pointer: Pointer) -> None:
        place = tidy(self.terrain, scene_to_map(self.terrain, pointer.scene))
        if self._has_ground(place) and place not in (standing := self._standing):
            self._fixed.add(place)
            self.session.set(at=[*standing, place])
            self.refresh()  # it may have followed to this very place

    def remove(self, pointer: Pointer) -> None:
        away = {one: math.dist(map_to_scene(self.terrain, one), pointer.scene) for one in self._standing}
        if away and min(away.values()) * pointer.pane.scale <= _NEAR_PIXELS:
            del away[min(away, key=away.__getitem__)]
            self._fixed.update(away)
            self.session.set(at=list(away))

    def paint(self, painter: QPainter, pane: Pane) -> None:
        if not self.active:
            return
        params, (width, height) = self.params, pane.extent
        self.marks.paint(painter, pane, self.devicePixelRatioF())
        centre = [] if params.observers_file else [(width / 2, height / 2)]
        for place in map_to_scene(self.terrain, params.at).tolist() if params.at else centre:
            at = pane.to_screen(*place)
            ring(painter, at)
            if params.sight_radius and params.sight_radius < math.hypot(width, height):
                for ink, beyond in ((marks.PLATE, 1), (marks.INK, 0)):
                    radius = params.sight_radius * pane.scale + beyond
                    painter.setPen(QPen(ink, 0))
                    painter.drawEllipse(at, radius, radius)
