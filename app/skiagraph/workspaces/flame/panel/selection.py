"""Which xform is being edited, shared by its controls and the triangles on the picture."""

from typing import Any

from PyQt6.QtCore import QObject

from skiagraph.core.params import Route
from skiagraph.flame.editing.edits import all_xforms, solo
from skiagraph.flame.model import Flame, Xform
from skiagraph.flame.params import FlameParams
from skiagraph.ui.session import Session
from skiagraph.ui.signals import signal


class Selection(QObject):
    changed = signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._index = 0
        self.matrix = "coefs"
        """The field that the selected triangle and the number grid stand for: `coefs` or `post`."""
        self.solo = False
        self._trial: Flame | None = None
        session.viewed = self._viewed

    @property
    def flame(self) -> Flame:
        return self.session.params.flame

    @property
    def index(self) -> int:
        """Into `all_xforms`; -1 if there are none."""
        return min(self._index, len(all_xforms(self.flame)) - 1)

    @property
    def is_final(self) -> bool:
        return self.index >= len(self.flame.xforms)

    @property
    def xform(self) -> Xform | None:
        return all_xforms(self.flame)[self.index] if self.index >= 0 else None

    @property
    def route(self) -> Route:
        if not self.is_final:
            return "flame", "xforms", self.index
        place = self.index - len(self.flame.xforms)
        return ("flame", "further_finals", place - 1) if place else ("flame", "final")

    def title(self, index: int) -> str:
        place, flame = index - len(self.flame.xforms), self.flame
        if place < 0:
            return f"Xform {index + 1}"
        return f"Final xform {place + 1}" if flame.further_finals else "The final xform"

    def choose(self, index: int, matrix: str | None = None) -> None:
        """Another xform starts with its `coefs`, unless told otherwise."""
        index, before = max(index, 0), self.index
        self._index, self.matrix = index, matrix or (self.matrix if index == before else "coefs")
        self.changed.emit()
        if self.solo and index != before:
            self.session.invalidate()

    def set(self, **changes: Any) -> None:
        if self.xform:
            self.session.set(self.route, **changes)

    # Ways of looking. The parameters know nothing of them, so no file, export or undo does either.

    def set_solo(self, on: bool) -> None:
        self.solo = on
        self.changed.emit()
        self.session.invalidate()

    def try_out(self, flame: Flame | None) -> None:
        if flame is not self._trial:
            self._trial = flame
            self.session.invalidate()

    def _viewed(self, params: FlameParams) -> FlameParams:
        flame = self._trial or params.flame
        flame = solo(flame, self.index) if self.solo else flame
        return params if flame is params.flame else params.replace(flame=flame)
