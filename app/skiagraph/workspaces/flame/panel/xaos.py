"""Xaos as a matrix: a row for each xform, and a column for each that may follow it."""

import math
from typing import Any

from PyQt6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PyQt6.QtGui import QColor, QPalette
from PyQt6.QtWidgets import QHeaderView, QLabel, QTableView, QVBoxLayout, QWidget

from skiagraph.core.errors import ParameterError
from skiagraph.files.numbers import with_point
from skiagraph.flame.editing.edits import with_xaos
from skiagraph.ui.actions import action, button
from skiagraph.workspaces.flame.panel.selection import Selection
from skiagraph.workspaces.flame.panel.widgets import row

_MOST_ROWS = 12
Role = Qt.ItemDataRole


class _Factors(QAbstractTableModel):
    def __init__(self, selection: Selection, table: QTableView) -> None:
        super().__init__(table)
        self._selection, self._table = selection, table
        self.rows: list[tuple[float, ...]] = []

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return 0 if parent and parent.isValid() else len(self.rows)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return self.rowCount(parent)

    def flags(self, index: QModelIndex) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        own, then = self.rows[index.row()], index.column()
        factor = own[then] if then < len(own) else 1
        match role:
            case Role.DisplayRole:
                return f"{factor:.3g}"
            case Role.EditRole:
                return repr(float(factor)).removesuffix(".0")
            case Role.ToolTipRole:
                return f"From xform {index.row() + 1} to xform {then + 1}: {factor:g}"
            case Role.TextAlignmentRole:
                return Qt.AlignmentFlag.AlignCenter
            case Role.ForegroundRole if not factor:
                return self._table.palette().color(QPalette.ColorRole.PlaceholderText)
            case Role.BackgroundRole:
                tint = QColor(self._table.palette().color(QPalette.ColorRole.Highlight))
                tint.setAlphaF(0.4 * factor / (factor + 1))
                return tint
        return None

    def setData(self, index: QModelIndex, value: Any, role: int = Role.EditRole) -> bool:
        """What is typed goes into every selected cell."""
        try:
            factor = float(with_point(value))
        except ValueError:
            factor = -1
        if not 0 <= factor < math.inf:
            raise ParameterError(f"Xaos takes a number from 0 up, not {value!r:.40}.")
        cells = [(each.row(), each.column()) for each in (index, *self._table.selectedIndexes())]
        self._selection.session.set(flame=with_xaos(self._selection.flame, cells, factor))
        return True


class XaosMatrix(QWidget):
    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self._selection = selection
        self.table = QTableView()
        self.table.setAccessibleName("Xaos")
        self.table.setToolTip("<p>Select cells, rows or columns, and type a factor for the weight.</p>")
        self._factors = _Factors(selection, self.table)
        self.table.setModel(self._factors)
        self._cell = self.fontMetrics().height() + 8
        for header, size in ((self.table.horizontalHeader(), 1.6), (self.table.verticalHeader(), 1)):
            assert header is not None
            header.setMinimumSectionSize(self._cell)
            header.setDefaultSectionSize(round(size * self._cell))
            header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.table.setSizeAdjustPolicy(QTableView.SizeAdjustPolicy.AdjustIgnored)
        self._clear = action(
            self, "Reset xaos", self._reset, "Let any xform follow any other", symbol="reset"
        )
        legend = QLabel("From a row's xform to a column's")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(legend, button(self._clear), stretching=legend))
        layout.addWidget(self.table)

    def refresh(self) -> None:
        rows, factors = [xform.chaos for xform in self._selection.flame.xforms], self._factors
        if len(rows) != len(factors.rows):
            factors.beginResetModel()
            factors.rows = rows
            factors.endResetModel()
            self.table.setFixedHeight((min(len(rows), _MOST_ROWS) + 2) * self._cell)
        elif rows != factors.rows and (viewport := self.table.viewport()):
            factors.rows = rows
            viewport.update()
        self._clear.setEnabled(any(rows))

    def _reset(self) -> None:
        xforms = [xform.replace(chaos=()) for xform in self._selection.flame.xforms]
        self._selection.session.set(("flame",), xforms=xforms)
