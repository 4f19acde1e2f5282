"""The dialogs that answer a reader's questions."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from PyQt6.QtWidgets import QWidget

from skiagraph.core.questions import (
    BeamQuestion,
    FrameQuestion,
    HeightmapQuestion,
    KindQuestion,
    LayoutQuestion,
    OptionQuestion,
    Question,
    SeriesQuestion,
    UnitsQuestion,
)
from skiagraph.jobs.inputs import NamedInput
from skiagraph.ui.questions.beam import BeamDialog
from skiagraph.ui.questions.choices import FrameDialog, KindDialog, SeriesDialog, UnitsDialog
from skiagraph.ui.questions.dialog import QuestionDialog
from skiagraph.ui.questions.heightmap import HeightmapDialog
from skiagraph.ui.questions.layout import LayoutDialog
from skiagraph.ui.questions.options import OptionsDialog

__all__ = ["ask", "ask_options"]

_DIALOGS: dict[type[Question], Any] = {
    BeamQuestion: BeamDialog,
    FrameQuestion: FrameDialog,
    HeightmapQuestion: HeightmapDialog,
    KindQuestion: KindDialog,
    LayoutQuestion: LayoutDialog,
    OptionQuestion: lambda error, parent: OptionsDialog(
        str(error), [error.path], {"kind": error.kind}, parent, choosing=False
    ),
    SeriesQuestion: SeriesDialog,
    UnitsQuestion: UnitsDialog,
}


def ask(error: Question, parent: QWidget | None) -> dict[str, Any] | None:
    """Further options for `open_file`, which may include `kind`, or None if the user cancels."""
    dialog: QuestionDialog = _DIALOGS[type(error)](error, parent)
    try:
        answer = dialog.answer() if dialog.exec() else None
    finally:
        dialog.deleteLater()
    if isinstance(error, LayoutQuestion) and answer and "kind" in answer:
        # The reader would take any size that happens to be a square for one, so the user sees the choices.
        layout = ask(LayoutQuestion(error.path, error.size, axes=2), parent)
        return layout and layout | answer
    return answer


def ask_options(
    paths: Sequence[Path], options: Mapping[str, Any], parent: QWidget | None, *, of: NamedInput | None = None
) -> tuple[tuple[Path, ...], dict[str, Any]] | None:
    """Files and all their reading options, starting from these. None if the user cancels."""
    sentence = "Tick what the file does not say, or says wrongly."
    dialog = OptionsDialog(sentence, paths, options, parent, choosing=True, of=of)
    try:
        if not dialog.exec():
            return None
        return dialog.paths, dialog.answer() | ({} if of else {"kind": dialog.kind.currentData()})
    finally:
        dialog.deleteLater()
