"""Setting any reading option by hand."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QCommonStyle,
    QFileDialog,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QStackedWidget,
    QStyle,
    QWidget,
)

from skiagraph.files.kinds import InputKind
from skiagraph.files.reading_options import ReadingOption
from skiagraph.jobs.inputs import NamedInput
from skiagraph.jobs.workspaces import kinds
from skiagraph.ui.controls import NumberField
from skiagraph.ui.questions.dialog import QuestionDialog, in_a_row, number_field, plain_label
from skiagraph.ui.settings import Settings

_YES_OR_NO = {"Yes": True, "No": False}


class _PathField(QLineEdit):
    def __init__(self, path: str) -> None:
        super().__init__(path)
        start = str(Settings().folder)
        for title, icon, choose in (
            ("Choose a folder", QStyle.StandardPixmap.SP_DirIcon, QFileDialog.getExistingDirectory),
            (
                "Choose a file",
                QStyle.StandardPixmap.SP_FileIcon,
                lambda *how: QFileDialog.getOpenFileName(*how)[0],
            ),
        ):
            action = QAction((self.style() or QCommonStyle()).standardIcon(icon), title, self)
            action.triggered.connect(partial(self._choose, choose, title, start))
            self.addAction(action, QLineEdit.ActionPosition.TrailingPosition)

    def _choose(self, choose: Callable[..., str], title: str, start: str) -> None:
        self.setText(choose(self, title, self.text() or start) or self.text())


class _Row:
    """A tick that gives the option, and the fields of its value."""

    def __init__(self, option: ReadingOption, kind: InputKind, value: Any) -> None:
        self._form = option.form
        self.given = QCheckBox(option.title + f" ({', '.join(kind.axes)})" * (self._order < 0))
        self.given.setToolTip(option.help[0].upper() + option.help[1:])
        self.box = QComboBox() if option.form in ("choice", "yes or no") else None
        self.fields = _fields(option, kind)
        self.editor: QWidget = (
            in_a_row(self.fields) if self.fields else QWidget() if self.box is None else self.box
        )
        if option.form in ("text", "path"):
            self.editor = (_PathField if option.form == "path" else QLineEdit)(
                "" if value is None else str(value)
            )
            self.editor.setAccessibleName(option.title)
        elif self.box is not None:
            self.box.setAccessibleName(option.title)
            for text, meaning in ({one: one for one in option.choices} or _YES_OR_NO).items():
                self.box.addItem(text, meaning)
            self.box.setCurrentIndex(max(self.box.findData(value), 0))
        elif value is not None and self.fields:
            numbers = np.resize(value, len(self.fields))[:: self._order]
            for field, number in zip(self.fields, numbers.tolist(), strict=True):
                field.setValue(number)
        self.given.setChecked(bool(value) if option.form == "switch" else value is not None)
        self.editor.setEnabled(self.given.isChecked())
        self.given.toggled.connect(self.editor.setEnabled)

    @property
    def _order(self) -> int:
        """People write x first; arrays have it last."""
        return -1 if self._form in ("lengths", "counts") else 1

    def value(self) -> Any:
        if isinstance(self.editor, QLineEdit):
            return self.editor.text().strip()
        if self.box is not None:
            return self.box.currentData()
        if self._form == "switch":
            return True
        number = int if self._form in ("counts", "index") else float
        numbers = tuple(number(field.value()) for field in self.fields[:: self._order])
        return numbers if len(numbers) > 1 else numbers[0]


def _fields(option: ReadingOption, kind: InputKind) -> list[NumberField]:
    along = [f"{option.title} along {axis}" for axis in kind.axes]
    match option.form:
        case "lengths":
            return [number_field(name, 1, 1e-9, 1e6, kind.length_unit) for name in along]
        case "length":
            return [number_field(option.title, 1, 1e-9, 1e9, kind.length_unit)]
        case "counts":
            return [number_field(name, 256, 1, 999_999, whole=True) for name in along]
        case "index":
            return [number_field(option.title, 0, 0, 1e12, whole=True)]
        case "number":
            return [number_field(option.title, 0, -1e39, 1e39)]
        case "range":
            return [number_field(name, at, -1e6, 1e6, "m") for name, at in (("Black", 0), ("White", 1000))]
        case "text" | "path" | "choice" | "yes or no" | "switch":
            return []


class OptionsDialog(QuestionDialog):
    """With `choosing`, the user may also pick other files. They may be those `of` a further input."""

    def __init__(
        self,
        sentence: str,
        paths: Sequence[Path],
        options: Mapping[str, Any],
        parent: QWidget | None,
        *,
        choosing: bool,
        of: NamedInput | None = None,
    ) -> None:
        super().__init__("with options", sentence, parent)
        self.kind, pages = QComboBox(), QStackedWidget()
        self.kind.setAccessibleName("What the file holds")
        self.rows: dict[str, dict[str, _Row]] = {}
        for kind in [of.kind] if of else [kind for kind in kinds().values() if kind.options]:
            self.kind.addItem(f"As {kind.name}", kind.key)
            pages.addWidget(
                self._page(kind, options if options.get("kind", kind.key) == kind.key else {}, of)
            )
        self.kind.currentIndexChanged.connect(pages.setCurrentIndex)
        self.kind.setCurrentIndex(max(self.kind.findData(options.get("kind")), 0))
        self._name = plain_label()
        self.file_button, self.folder_button = QPushButton("&Files…"), QPushButton("Fol&der…")
        self.file_button.clicked.connect(self._choose_files)
        self.folder_button.clicked.connect(self._choose_folder)
        if choosing:
            line = QHBoxLayout()
            line.addWidget(self._name, 1)
            for widget in (self.file_button, self.folder_button, *[self.kind] * (not of)):
                line.addWidget(widget)
            self.body.addLayout(line)
        self.body.addWidget(pages)
        self.open_button.setDefault(True)
        self._show_paths(paths)
        self.setMinimumWidth(620)

    def _page(self, kind: InputKind, options: Mapping[str, Any], of: NamedInput | None) -> QWidget:
        page = QWidget()
        grid, rows = QGridLayout(page), self.rows.setdefault(kind.key, {})
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setColumnStretch(1, 1)
        for line, option in enumerate(of.reading_options if of else kind.options):
            row = rows[option.keyword] = _Row(option, kind, options.get(option.keyword))
            flag = plain_label(option.flag(of.mark.name if of else ""))  # as messages name it
            flag.setWordWrap(False)
            flag.setEnabled(False)
            grid.setRowMinimumHeight(line, self.kind.sizeHint().height())
            for column, widget in enumerate((row.given, row.editor, flag)):
                grid.addWidget(widget, line, column)
        grid.setRowStretch(len(rows), 1)
        return page

    def _choose_files(self) -> None:
        if names := QFileDialog.getOpenFileNames(self, "Open", self._folder())[0]:
            self._show_paths([Path(name) for name in names])

    def _choose_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Open a folder", self._folder()):
            self._show_paths([Path(name)])

    def _folder(self) -> str:
        return str(self.paths[0].parent) if self.paths else str(Settings().folder)

    def _show_paths(self, paths: Sequence[Path]) -> None:
        self.paths = tuple(paths)
        more = f" and {len(paths) - 1:,} more" * (len(paths) > 1)
        self._name.setText(paths[0].name + more if paths else "No file is chosen.")
        self.open_button.setEnabled(bool(paths))

    def answer(self) -> dict[str, Any]:
        rows = self.rows[self.kind.currentData()]
        return {keyword: row.value() for keyword, row in rows.items() if row.given.isChecked()}
