"""The horizon of a clicked or typed place, and the sun's path as it is seen there."""

import math
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from PyQt6.QtCore import QPointF
from PyQt6.QtGui import QPainter
from PyQt6.QtWidgets import QHBoxLayout, QLineEdit

from skiagraph.core.errors import ParameterError
from skiagraph.files.numbers import typed
from skiagraph.terrain.model import Terrain, cell_at, locate
from skiagraph.terrain.params import Point, TerrainParams
from skiagraph.terrain.profile import coordinates_of, horizon_of, true_north_at
from skiagraph.terrain.sunlight.horizon import SunPath
from skiagraph.terrain.sunlight.sweep import Sun
from skiagraph.ui import marks
from skiagraph.ui.controls import Choice
from skiagraph.ui.controls.section import reveal
from skiagraph.ui.host import Host
from skiagraph.ui.panel import Export
from skiagraph.ui.session import Session
from skiagraph.ui.signals import signal
from skiagraph.ui.timers import delay
from skiagraph.view.pane import Pane
from skiagraph.workspaces.terrain.panel.horizon_plot import HorizonPlot
from skiagraph.workspaces.terrain.panel.land import Land
from skiagraph.workspaces.terrain.panel.latest import Latest
from skiagraph.workspaces.terrain.panel.outlines import ring
from skiagraph.workspaces.terrain.panel.places import cell_under, cells_to_scene, scene_to_map, tidy
from skiagraph.workspaces.terrain.panel.tool import Tool

_FORMATS = {".csv": "CSV from true north", ".txt": "Horizon for PVGIS", ".hor": "Horizon for PVsyst"}
_NUMBER = r"([-+−]?\d+(?:[.,]\d+)?)\s*°?"
_PLACE = re.compile(rf"x?\s*{_NUMBER}\s*([NS]?)\s*[,;\s]\s*y?\s*{_NUMBER}\s*([EW]?)", re.IGNORECASE)


class Horizon(Tool):
    changed = signal()
    """The place or its horizon."""

    def __init__(self, session: Session[Terrain, TerrainParams], host: Host, land: Land) -> None:
        super().__init__(session, host, land)
        self.place: Point | None = None
        """The centre of a cell, in the scene."""
        self.path: SunPath | None = None
        """At the place, or else at the map's centre."""
        self.traced = Latest[np.ndarray](host, "Tracing the horizon", lambda: session.dragging)
        self._path_of: object = None
        self._north, self._revealing = 0.0, False
        self.system, self.typed, self.plot = Choice(), QLineEdit(), HorizonPlot()
        self.system.addItems(["Map x, y", "Latitude, longitude"])
        self.system.setAccessibleName("Coordinates of the place")
        self.typed.setAccessibleName("Place")
        row = QHBoxLayout()
        row.addWidget(self.system)
        row.addWidget(self.typed, 1)
        self.column.addLayout(row)
        self.column.addWidget(self.plot)
        # Plotting takes some milliseconds, so while the date moves the plot follows a few times a second.
        self._replot = delay(self, 0, self._plot)
        self.traced.changed.connect(self._plot)
        self.traced.changed.connect(self.changed)
        self.plot.forget.clicked.connect(self.forget)
        self.system.currentIndexChanged.connect(self._show_place)
        self.typed.returnPressed.connect(self._take_typed)

    @property
    def sun(self) -> Sun | None:
        params, terrain = self.params, self.terrain
        return params.sun(terrain) if params.has_one_sun and params.knows_sun(terrain) else None

    @property
    def _cell(self) -> tuple[int, int] | None:
        return self.place and cell_under(self.terrain, self.place)

    @property
    def _above(self) -> float:
        return self.params.above if self.params.has_height else 0.0

    def go_to(self, place: Point, *, revealing: bool = True) -> bool:
        """Whether the map has data at this place of the scene."""
        spot, cell = self.land.spot(place), cell_under(self.terrain, place)
        if spot is None or cell is None or math.isnan(spot.height):
            return False
        x, y = cells_to_scene(self.terrain, cell[::-1]).tolist()
        self._north, self._revealing = true_north_at(self.terrain, *cell), revealing
        self._move((x, y))
        return True

    def forget(self) -> None:
        self.plot.show_horizon(None, None)
        self._move(None)

    def _move(self, place: Point | None) -> None:
        self.place, self.plot.summary = place, ""
        self.traced.forget()
        self._show_place()
        self.refresh()
        self.changed.emit()
        self.host.redraw_overlay()

    def _show_place(self) -> None:
        terrain, text = self.terrain, ""
        if self.place and self.system.currentIndex() == 0:
            text = "{:.12g}, {:.12g}".format(*tidy(terrain, scene_to_map(terrain, self.place)))
        elif self._cell and (found := locate(terrain, *self._cell)).latitude is not None:
            text = f"{found.latitude:.7f}, {found.longitude:.7f}"
        self.typed.setText(text)
        self.typed.setCursorPosition(0)

    def _take_typed(self) -> None:
        terrain, (rows, columns) = self.terrain, self.terrain.shape
        first, second, in_degrees = _parsed(self.typed.text(), in_degrees=self.system.currentIndex() == 1)
        place = coordinates_of(terrain, first, second) if in_degrees else (first, second)
        row, column = cell_at(terrain, *place)
        x, y = cells_to_scene(terrain, np.rint([column, row]).clip(0, (columns - 1, rows - 1))).tolist()
        if not self.go_to((x, y)):
            raise ParameterError("The map has no data at this place, so it has no horizon.")

    def refresh(self) -> None:
        params, terrain = self.params, self.terrain
        where = params.latitude, params.longitude, params.curvature, params.radius_km
        if (path_of := (terrain, params.date, params.time_zone, where, self._cell)) != self._path_of:
            self._path_of = path_of
            self.path = SunPath.of(terrain, params, self._cell) if params.has_clock(terrain) else None
        if spot := self.place and self.land.spot(self.place):
            key = self.place, spot.terrain, id(spot.surroundings), spot.surface.curvature, self._above
            self.traced.want(key, partial(spot.horizon, self._above))
            if not self._replot.isActive():
                self._replot.start(200 if self.session.moving else 0)

    def _plot(self) -> None:
        if (horizon := self.traced.result) is None:
            return
        self.plot.show_horizon(horizon, self.path, self._north)
        self.plot.show_sun(self.sun)
        if self._revealing:
            self._revealing = False
            reveal(self)
        self.host.redraw_overlay()

    def exports(self) -> list[Export]:
        if (cell := self._cell) is None:
            return []
        scene, params, above = self.scene_for_job(), self.params, self._above

        def write(path: Path) -> None:
            horizon_of(scene(), params, *cell, above).save(path)

        return [Export("Horizon", _FORMATS, write)]

    def paint(self, painter: QPainter, pane: Pane) -> None:
        if self.place and (self.params.layer != "viewshed" or self.isVisible()):  # it looks like an observer
            at, date = pane.to_screen(*self.place), self.params.date
            ring(painter, at)
            if summary := self.plot.summary:
                marks.label(painter, at - QPointF(0, 11), f"{date.day} {date:%b}: {summary}", (0.5, 1))


def _parsed(text: str, *, in_degrees: bool) -> tuple[float, float, bool]:
    """Two numbers, and whether they are degrees, as the letters of hemispheres also show."""
    if found := _PLACE.fullmatch(text.strip()):
        with suppress(ValueError):
            first, second = (
                typed(found[n]) * (-1 if found[n + 1].upper() in ("S", "W") else 1) for n in (1, 3)
            )
            in_degrees |= bool(found[2] or found[4])
            if not in_degrees or (abs(first) <= 90 and abs(second) <= 360):
                return first, second, in_degrees
    if in_degrees:
        raise ParameterError("Type a latitude and a longitude in degrees, such as 57.7072, 11.9668.")
    raise ParameterError("Type the map's x and y as two numbers, such as 405000.5, 5096000.")
