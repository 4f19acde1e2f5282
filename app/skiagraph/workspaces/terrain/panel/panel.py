"""The controls, and which tool gets the mouse on the map and in the 3D view."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QAction, QPainter
from PyQt6.QtWidgets import QCheckBox, QLabel

from skiagraph.core.render import MAIN
from skiagraph.jobs.exporter import View, export
from skiagraph.terrain.export import FORMATS
from skiagraph.terrain.features.save import FORMATS as TABLES
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.params import EARTH_REFRACTION, TerrainParams
from skiagraph.terrain.view.renderer import BLOCK
from skiagraph.ui.actions import action
from skiagraph.ui.controls.section import reveal
from skiagraph.ui.input_chooser import InputChooser
from skiagraph.ui.panel import Export, Movie, Panel, Pointer
from skiagraph.view.pane import Pane
from skiagraph.workspaces.terrain.panel import opening, playing
from skiagraph.workspaces.terrain.panel.buildings import Buildings
from skiagraph.workspaces.terrain.panel.clock import Clock
from skiagraph.workspaces.terrain.panel.dial import SkyDial
from skiagraph.workspaces.terrain.panel.horizon import Horizon
from skiagraph.workspaces.terrain.panel.land import Land
from skiagraph.workspaces.terrain.panel.observers import Observers
from skiagraph.workspaces.terrain.panel.places import is_on_map
from skiagraph.workspaces.terrain.panel.probe import Probe
from skiagraph.workspaces.terrain.panel.roofs import Roofs

_UNPLACED = "This map does not say where it is. Give its latitude and longitude below."
_OFF_EARTH = "The sun's times are known for the Earth alone. On this body, set one sun by its angles."


class TerrainPanel(Panel[Terrain, TerrainParams]):
    play_title = "Move the sun"
    hint = "Drag to pan, scroll to zoom, click for a point's horizon. Drag the 3D view to turn it."

    def build(self) -> Iterator[None]:
        session = self.session
        self._owed_days = 0.0
        shared = session, self.host, Land(session)
        self.dial, self.clock, self._probe = SkyDial(session), Clock(session), Probe(*shared)
        self.weather, self.observers = InputChooser(session, self.host, "weather_file"), Observers(*shared)
        self.unplaced = QLabel()
        self.unplaced.setWordWrap(True)
        self.add_controls(["layer", "sun_from"])
        for widget in (self.unplaced, self.weather, self.observers, self.dial):
            self.column.addWidget(widget)
        self.add_controls(["part", "whole_year"])
        self.column.addWidget(self.clock)
        yield
        self.add_controls(["panel_tilt", "panel_azimuth", "albedo"])
        self.controls["panel_tilt"].name_automatic("No panels")
        self.roofs, self.buildings = Roofs(*shared), Buildings(*shared)
        self.section("Roofs").addWidget(self.roofs)
        self.section("Planned buildings").addWidget(self.buildings)
        yield
        self.horizon = Horizon(*shared)
        self.section("Horizon").addWidget(self.horizon)
        chosen = [f"{name}_file" for name in ("weather", "observers", "zones", "buildings")]
        details = ["above", "step_minutes", "scale_top", "soft", "method", "tile_size"]
        yield from self.add_other_controls(but=[*chosen, *details])
        self.add_controls(details, section="Details")
        self._tools = self.buildings, self.roofs, self.observers, self.horizon
        for tool in self._tools:
            tool.start()
        self.horizon.changed.connect(self._refresh)
        session.params_changed.connect(self._refresh)
        session.frame_changed.connect(self._show_automatic_scale)
        self._refresh()

    @property
    def terrain(self) -> Terrain:
        assert self.session.data
        return self.session.data

    def _refresh(self) -> None:
        params, terrain = self.session.params, self.terrain
        self.session.show_panes((MAIN, BLOCK) if params.view_3d else (MAIN,))
        dated, placed = params.uses_clock, params.has_clock(terrain)
        self.unplaced.setText(_UNPLACED if params.on_earth(terrain) else _OFF_EARTH)
        if dated and not params.is_placed(terrain) and self.unplaced.isHidden():
            reveal(self.controls["latitude"])
        self.unplaced.setVisible(dated and not placed)
        yearly = params.sums_days and params.whole_year
        for_horizon = placed and self.horizon.place is not None and not self.observers.active
        self.clock.setVisible((dated or for_horizon) and not yearly)
        self.dial.setVisible(params.has_one_sun)
        if not self.clock.isHidden():
            self.clock.refresh()
        self._show_automatic()
        self.dial.show_sky(self.horizon.sun, self.horizon.path, self.horizon.traced.result)

    def _show_automatic(self) -> None:
        """What the automatic settings have come to."""
        params, terrain = self.session.params, self.terrain
        for box in self.controls["curvature"].findChildren(QCheckBox):
            box.setChecked(params.is_curved(terrain))
        for name in "latitude", "longitude", "radius_km":
            if getattr(params, name) is None:
                self.controls[name].show_numbers(getattr(terrain, name) or 0)
        if params.refraction is None:
            self.controls["refraction"].show_numbers(EARTH_REFRACTION * params.on_earth(terrain))
        if params.sight_radius is None:  # no line of sight is longer than the diagonal
            sides = np.multiply(terrain.shape, terrain.cell_size_m)
            self.controls["sight_radius"].show_numbers(np.ceil(np.hypot(*sides)))
        if params.panel_azimuth is None and params.is_placed(terrain) and (panel := params.panel(terrain)):
            self.controls["panel_azimuth"].show_numbers(panel[1])

    def _show_automatic_scale(self) -> None:
        frame = self.session.frame
        if frame and self.session.params.scale_top is None and not self.session.moving:
            self.controls["scale_top"].show_numbers(float(f"{frame.facts.legend.tint.high:.3g}"))

    def takes(self, paths: Sequence[Path]) -> bool:
        if not (files := opening.further_inputs(paths)):
            return False
        session, terrain = self.session, self.terrain

        def use(changes: dict[str, Any]) -> None:
            if session.data is not terrain:
                return
            before = session.params
            session.set(**changes)
            if session.params == before:  # the files may have been edited since
                session.reload_inputs()
            if "zones_file" in changes:
                reveal(self.roofs)

        read = partial(
            opening.changes_for, files, terrain, session.params, as_buildings=self.buildings.wanted
        )
        self.host.run(f"Reading {files[0].name}", read, use)
        return True

    # The mouse on the map.

    def click(self, pointer: Pointer) -> None:
        if not is_on_map(self.terrain, pointer):
            return
        if pointer.button != Qt.MouseButton.LeftButton:
            if pointer.button == Qt.MouseButton.RightButton and self.observers.active:
                self.observers.remove(pointer)
        elif self.buildings.drawing:
            self.buildings.add_corner(pointer)
        elif self.observers.active:
            self.observers.add(pointer)
        else:
            taken = self.buildings.choose(pointer) or self.roofs.click(pointer)
            if not taken or self.horizon.isVisible():
                self.horizon.go_to(pointer.scene, revealing=not taken)

    def double_click(self, pointer: Pointer) -> bool:
        if drawing := self.buildings.drawing:
            self.buildings.finish()
        return drawing

    def hover(self, pointer: Pointer) -> None:
        if self.buildings.drawing:
            self.buildings.hover(pointer)
        elif self.observers.active:
            self.observers.hover(pointer)
        self._probe.hover(pointer)

    # The panes.

    def arrange(self, area: QRectF) -> Sequence[QRectF]:
        """The 3D view gets the larger part."""
        if len(self.session.shown) == 1:
            return [area]
        split = round(0.36 * area.width())
        return [
            QRectF(0, 0, split, area.height()),
            QRectF(split + 2, 0, area.width() - split - 2, area.height()),
        ]

    def press(self, pointer: Pointer) -> bool:
        return pointer.pane.name == BLOCK

    def drag(self, pointer: Pointer) -> None:
        params = self.session.params
        heading, pitch = params.heading + 0.4 * pointer.shift.x(), params.pitch + 0.25 * pointer.shift.y()
        self.session.set(heading=round(heading % 360, 1), pitch=round(min(max(pitch, 5), 85), 2))

    def wheel(self, pointer: Pointer, steps: float) -> bool:
        if pointer.pane.name == BLOCK:
            shown = self.session.panes[MAIN]
            shown.zoom_by(1.25**steps, shown.rect.center())
            self.session.invalidate()
        return pointer.pane.name == BLOCK

    def length_unit(self, pane: Pane) -> str | None:
        return "m" if pane.name == MAIN else None

    def paint(self, painter: QPainter, pane: Pane) -> None:
        for tool in self._tools if pane.name == MAIN else ():
            tool.paint(painter, pane)
        super().paint(painter, pane)

    @property
    def leading_pane(self) -> str:
        return self.session.shown[-1]

    # Playing and exporting.

    def advance(self, seconds: float) -> None:
        params = self.session.params
        if params.sums_days or (params.sun_from == "time" and self.clock.plays_year):
            days, self._owed_days = divmod(self._owed_days + playing.DAYS_A_SECOND * seconds, 1)
            self.session.set_params(playing.days_later(params, int(days)))
        elif params.has_one_sun and params.sun_from == "angles":
            self.session.set(azimuth=round(params.azimuth + playing.DEGREES_A_SECOND * seconds, 2) % 360)
        elif params.has_one_sun and self.horizon.path:
            self.session.set(hour=playing.later_in_day(params.hour, seconds, self.horizon.path))
        else:
            self.session.set_playing(False)

    def view(self) -> View:
        """The 3D view, if that is open. It shows the same part of the land as the map."""
        return self._view_of(self.leading_pane, self.session.panes[MAIN].viewport(1).region)

    def movies(self) -> Sequence[Movie]:
        return playing.movies(self.session.params, self.horizon.path)

    def exports(self) -> Sequence[Export]:
        session, exports = self.session, [self.result_export("Layer", FORMATS)]
        if session.params.sums_days:
            banded = {suffix: text for suffix, text in FORMATS.items() if suffix != ".png"}
            exports.append(self.result_export("Layer by month", banded, monthly=True))
        if session.params.zones_file and session.params.layer != "relief":
            exports.append(self.result_export("Table of zones", TABLES))
        exports += self.horizon.exports()
        if session.params.view_3d:
            port = session.panes[BLOCK].viewport(2)
            view = self.view().replace(size=(port.width, port.height))
            job = session.key, self.terrain, session.params, self.host.backend
            write = partial(export, *job, view=view, kept=session.kept_inputs.copy())
            exports.append(Export("3D view", {".png": "PNG picture"}, write))
        return exports

    def commands(self) -> Sequence[QAction]:
        def toggle() -> None:
            self.session.set(view_3d=not self.session.params.view_3d)

        return [
            action(self, "Show or hide the 3D view", toggle, key="V"),
            action(self, "Load weather…", self._load_weather),
            action(self, "Load roofs or other zones…", self._load_zones),
            action(self, "Load planned buildings…", self.buildings.chooser.load),
            action(self, "Draw a building", partial(self.buildings.draw.setChecked, True)),
        ]

    def _load_weather(self) -> None:
        if not self.session.params.sums_energy:
            self.session.set(layer="irradiation")
        self.weather.load()

    def _load_zones(self) -> None:
        reveal(self.roofs)
        self.roofs.chooser.load()
