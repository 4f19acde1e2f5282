"""The flames of the open file, as a list of thumbnails."""

import html

from PyQt6.QtCore import QItemSelectionModel, QModelIndex, QSize

from skiagraph.flame.editing.pack import choosing, current_pack
from skiagraph.flame.model import Flame
from skiagraph.ui.session import Session
from skiagraph.ui.timers import delay
from skiagraph.workspaces.flame.panel.gallery import Exhibit, Gallery
from skiagraph.workspaces.flame.panel.thumbnails import Sketcher

_THUMBNAIL = QSize(80, 50)
_PACE_MS = 200


class Strip(Gallery):
    _following = True  # the current row moves, but not by the user's hand

    def __init__(self, session: Session, sketcher: Sketcher) -> None:
        super().__init__(sketcher, _THUMBNAIL, self._exhibit)
        self._session = session
        self._flames: list[Flame] = []
        self.setAccessibleName("Flames in the file")
        self._paced = delay(self, _PACE_MS, self._show)
        session.data_changed.connect(self._reload)
        session.params_changed.connect(self._follow)
        self._reload()

    def _exhibit(self, row: int) -> Exhibit:
        name = " ".join(self._flames[row].name.split()) or f"Flame {row}"
        return Exhibit(name, f"<p>{row}: {html.escape(name)}</p>", self._flames[row])

    def currentChanged(self, current: QModelIndex, previous: QModelIndex) -> None:
        super().currentChanged(current, previous)
        if not self._following and current.isValid() and current.row() != self._session.params.index:
            session = self._session
            session.set_params(choosing(session.data or [], session.params, current.row()))

    def _reload(self) -> None:
        self._show(anew=True)

    def _follow(self) -> None:
        """A drag is followed a few times a second, which leaves nearly all the time to the view."""
        if self._session.params.index != self.currentIndex().row() or not self._session.moving:
            self._show()
        elif not self._paced.isActive():
            self._paced.start()

    def _show(self, *, anew: bool = False) -> None:
        self._following = True
        self._flames = current_pack(self._session.data or [], self._session.params)
        self.show_keys(range(len(self._flames)), anew=anew)
        if selection := self.selectionModel():
            current = self.rows.index(self._session.params.index)
            selection.setCurrentIndex(current, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self.setFixedHeight(self.gridSize().height() * (1 if len(self._flames) <= 3 else 2) + 4)
        self._following = False
