"""What the dialogs share."""

from typing import Any

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDialog, QDialogButtonBox, QHBoxLayout, QLabel, QPushButton, QVBoxLayout, QWidget

from skiagraph.ui.controls import NumberField
from skiagraph.ui.controls.length import LengthField


class QuestionDialog(QDialog):
    """A sentence, then `body`, then Open and Cancel."""

    def __init__(self, file_name: str, sentence: str, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Open {file_name}")
        self.setMinimumWidth(420)
        self.body = QVBoxLayout()
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.open_button = QPushButton("&Open")
        self.buttons.addButton(self.open_button, QDialogButtonBox.ButtonRole.AcceptRole)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        column = QVBoxLayout(self)
        column.setSpacing(12)
        column.addWidget(plain_label(sentence))
        column.addLayout(self.body, 1)
        column.addWidget(self.buttons)
        self.open_button.setDefault(True)  # only once the button is in the dialog

    def answer(self) -> dict[str, Any]:
        """The options for `open_file`, once the user has accepted."""
        raise NotImplementedError


def plain_label(text: str = "") -> QLabel:
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def number_field(
    name: str, value: float, low: float, high: float, unit: str = "", *, whole: bool = False
) -> NumberField:
    field = LengthField(low, high) if unit == "mm" else NumberField(low, high, unit, whole=whole)
    field.setAccessibleName(name)
    field.setToolTip(name)
    field.setValue(value)
    field.setKeyboardTracking(True)  # the dialogs show at once what a number leads to
    return field


def in_a_row(fields: list[NumberField]) -> QWidget:
    row = QWidget()
    line = QHBoxLayout(row)
    line.setContentsMargins(0, 0, 0, 0)
    for field in fields:
        line.addWidget(field, 1)
    row.setFocusProxy(fields[0])
    return row
