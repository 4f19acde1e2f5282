"""The objects' measurements as Qt's table reads them."""

from typing import Any, NamedTuple

import numpy as np
from PyQt6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PyQt6.QtGui import QColor

from skiagraph.core.lengths import unit_for
from skiagraph.filters.objects.colours import label_colours
from skiagraph.filters.view.facts import Objects
from skiagraph.filters.view.listing import Listing
from skiagraph.volume import Volume

Role = Qt.ItemDataRole
_PAGE = 64  # rows that are worked out together
_POWERS = {"mm": 1, "mm2": 2, "mm3": 3}
_ROOT = QModelIndex()
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class Column(NamedTuple):
    name: str
    title: str
    size: float = 1.0
    """Of its unit, in the tally's."""


def channel_name(volume: Volume, index: int) -> str:
    return volume.channels[index] or f"c{index}"


def columns_of(objects: Objects, volume: Volume) -> list[Column]:
    columns, channels = [], objects.tally.channels
    for name in objects.first[:0].table(objects.form.affine):
        words = name.split("_")
        if power := _POWERS.get(words[-1]):
            unit, size = unit_for(max(volume.spacing), power)
            columns.append(Column(name, f"{' '.join(words[:-1]).capitalize()} ({unit})", size))
        elif words[0] in ("mean", "minimum", "maximum"):
            channel = words[1] if words[1:] else channels[0]
            own = " (HU)" * volume.hounsfield
            whose = f" {channel_name(volume, int(channel))}" if channel.isdigit() else own
            columns.append(Column(name, words[0].capitalize() + whose))
        else:
            # A preview's voxels are told as the volume's, in which sizes and crops are given.
            power = {"voxels": 3, "box": 1}.get(words[0], 0)
            columns.append(Column(name, " ".join(words).capitalize(), 1 / objects.factor**power))
    return columns


class ObjectModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.listing: Listing | None = None
        self.columns: list[Column] = []
        self._rough = False
        self._pages: dict[int, dict[str, np.ndarray]] = {}

    def show(self, listing: Listing | None, columns: list[Column], *, rough: bool = False) -> None:
        self.beginResetModel()
        self.listing, self.columns, self._rough, self._pages = listing, columns, rough, {}
        self.endResetModel()

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() or self.listing is None else len(self.listing.order)

    def columnCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def value(self, row: int, name: str) -> Any:
        assert self.listing
        page, place = divmod(row, _PAGE)
        if page not in self._pages:
            self._pages = self._pages if len(self._pages) < _PAGE else {}
            self._pages[page] = self.listing.rows(page * _PAGE, (page + 1) * _PAGE)
        return self._pages[page][name][place].item()

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole:
            name, _, size = self.columns[index.column()]
            value = self.value(index.row(), name)
            if name == "label":
                return str(value)
            whole = isinstance(value, int) or 1e5 <= abs(value / size) < 1e15
            return "≈ " * self._rough + format(value / size, ",.0f" if whole else ",.5g")
        if role == Role.DecorationRole and index.column() == 0:
            return QColor(*label_colours(self.value(index.row(), "label")).tolist())
        return _RIGHT if role == Role.TextAlignmentRole else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        titled = role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.columns[section].title if titled else None
