"""What the map's tools have in common."""

from collections.abc import Callable
from typing import Any

from PyQt6.QtGui import QPainter
from PyQt6.QtWidgets import QVBoxLayout, QWidget

from skiagraph.terrain.model import Terrain
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.scene import Scene
from skiagraph.ui.host import Host
from skiagraph.ui.session import Session
from skiagraph.view.pane import Pane
from skiagraph.workspaces.terrain.panel.land import Land


class Tool(QWidget):
    """Some controls, with their part of the mouse and their marks on the map."""

    def __init__(self, session: Session[Terrain, TerrainParams], host: Host, land: Land) -> None:
        super().__init__()
        self.session, self.host, self.land = session, host, land
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(0, 0, 0, 0)

    @property
    def terrain(self) -> Terrain:
        assert self.session.data
        return self.session.data

    @property
    def params(self) -> TerrainParams:
        return self.session.params

    def start(self) -> None:
        """Follow the session, once the whole panel is built."""
        self.session.data_changed.connect(self.forget)
        self.session.params_changed.connect(self.refresh)
        self.land.changed.connect(self.refresh)
        self.forget()
        self.refresh()

    def forget(self) -> None:
        """Other data is shown."""

    def refresh(self) -> None:
        pass

    def paint(self, painter: QPainter, pane: Pane) -> None:
        pass

    def amend(self, **changes: Any) -> None:
        """Change parameters, but leave no step to undo."""
        self.session.apply(self.params.replace(**changes))

    def scene_for_job(self) -> Callable[[], Scene]:
        """For a thread to call: the scene of this moment, in the map's own cells."""
        terrain, params, kept = self.terrain, self.params, self.session.kept_inputs.copy()
        return lambda: Scene(terrain, **kept.load(params))
