"""Small questions to the user. What the user wrote or named is always shown as plain text."""

from collections.abc import Mapping
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QMessageBox, QWidget

Button = QMessageBox.StandardButton


def confirm(parent: QWidget, title: str, text: str, buttons: Button, default: Button) -> Button:
    box = QMessageBox(QMessageBox.Icon.Question, title, text, buttons, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(default)
    answer = Button(box.exec())
    box.deleteLater()
    return answer


def agrees(parent: QWidget, title: str, question: str) -> bool:
    return confirm(parent, title, question, Button.Yes | Button.No, Button.No) == Button.Yes


def ok_or_cancel(dialog: QDialog) -> QDialogButtonBox:
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    return buttons


def ask_save_path(parent: QWidget, title: str, proposal: Path, formats: Mapping[str, str]) -> Path | None:
    """`formats` describes each suffix. A name without one of them gets that of the chosen format."""
    filters = {f"{description} (*{suffix})": suffix for suffix, description in formats.items()}
    name, chosen = QFileDialog.getSaveFileName(parent, title, str(proposal), ";;".join(filters))
    if not name:
        return None
    if name.lower().endswith(tuple(formats)):
        return Path(name)
    path = Path(name + filters.get(chosen, next(iter(formats))))
    return None if path.exists() and not agrees(parent, title, f"{path.name} exists. Replace it?") else path
