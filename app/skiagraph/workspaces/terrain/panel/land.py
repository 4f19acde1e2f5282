"""The land as the map shows it: with its further inputs, and its planned buildings standing."""

from functools import partial

from PyQt6.QtCore import QObject

from skiagraph.jobs.inputs import inputs_key
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.params import Point, TerrainParams
from skiagraph.terrain.scene import Scene
from skiagraph.terrain.sunlight.horizon import Spot
from skiagraph.terrain.view.renderer import TerrainRenderer
from skiagraph.ui.session import Session
from skiagraph.ui.signals import signal
from skiagraph.workspaces.terrain.panel.places import cell_under


class Land(QObject):
    """It is borrowed from the renderer, so nothing is read or built twice, and it lags by a frame."""

    changed = signal()

    def __init__(self, session: Session[Terrain, TerrainParams]) -> None:
        super().__init__()
        self._session = session
        self._clear()
        session.data_changed.connect(self._clear)
        session.frame_changed.connect(self._follow)

    def _clear(self) -> None:
        assert self._session.data
        self.scene, self.built = Scene(self._session.data), self._session.data
        self._key: object = None

    def _follow(self) -> None:
        session, params = self._session, self._session.params
        key = inputs_key(params), session.kept_inputs, params.drawn
        if session.data and key != self._key and not session.dragging:
            session.ask(partial(_borrow, session.data, params), partial(self._take, key), topic="land")

    def _take(self, key: object, borrowed: tuple[Scene, Terrain]) -> None:
        self._key, (self.scene, self.built) = key, borrowed
        self.changed.emit()

    def spot(self, place: Point) -> Spot | None:
        """At a place of the scene."""
        cell, frame = cell_under(self.built, place), self._session.frame
        if cell is None or frame is None:
            return None
        surface = self._session.params.surface(self.scene.terrain)
        return Spot(self.built, *cell, surface, frame.facts.heights_m, self.scene.around)


def _borrow(terrain: Terrain, params: TerrainParams, renderer: TerrainRenderer) -> tuple[Scene, Terrain]:
    """A map that is shown in larger cells is probed in its own, unless buildings would need a copy of it."""
    scene, built = renderer.scene, renderer.scene.built(params)
    if built is scene.terrain and built is not terrain:
        scene, built = scene.on(terrain), terrain
        _ = scene.around  # which is slow at first
    return scene, built
