"""The dialogs that answer a reader's questions."""

from typing import Any

from PyQt6.QtWidgets import QWidget

from skiagraph.core.questions import HeightmapQuestion, KindQuestion, LayoutQuestion, Question, SeriesQuestion
from skiagraph.ui.questions.choices import KindDialog, SeriesDialog
from skiagraph.ui.questions.dialog import QuestionDialog
from skiagraph.ui.questions.heightmap import HeightmapDialog
from skiagraph.ui.questions.layout import LayoutDialog

__all__ = ["ask"]

_DIALOGS: dict[type[Question], Any] = {
    HeightmapQuestion: HeightmapDialog,
    KindQuestion: KindDialog,
    LayoutQuestion: LayoutDialog,
    SeriesQuestion: SeriesDialog,
}


def ask(error: Question, parent: QWidget | None) -> dict[str, Any] | None:
    """Further options for `open_file`, which may include `kind`, or None if the user cancels."""
    dialog: QuestionDialog = _DIALOGS[type(error)](error, parent)
    try:
        answer = dialog.answer() if dialog.exec() else None
    finally:
        dialog.deleteLater()
    if isinstance(error, LayoutQuestion) and answer == {"kind": "terrain"}:
        # The reader would take any size that happens to be a square for one, so the user sees the choices.
        layout = ask(LayoutQuestion(error.path, error.size, axes=2), parent)
        return layout and layout | answer
    return answer
