"""A list of flames as thumbnails. Only those in view are rendered, so one of any length opens at once."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from PyQt6.QtCore import QAbstractListModel, QModelIndex, QSize, Qt
from PyQt6.QtGui import QColor, QHideEvent, QIcon, QImage, QPaintEvent, QPixmap
from PyQt6.QtWidgets import QListView

from skiagraph.flame.model import Flame
from skiagraph.ui.timers import delay
from skiagraph.ui.worker import Task
from skiagraph.workspaces.flame.panel.thumbnails import Sketcher, as_pixmap, thumbnail


class Exhibit(NamedTuple):
    title: str
    tip: str
    flame: Flame


class _Rows(QAbstractListModel):
    def __init__(self, gallery: "Gallery") -> None:
        super().__init__(gallery)
        self._gallery = gallery

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return 0 if parent and parent.isValid() else len(self._gallery.keys)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        gallery, key = self._gallery, self._gallery.keys[index.row()]
        match role:
            case Qt.ItemDataRole.DisplayRole:
                return gallery.exhibit(key).title
            case Qt.ItemDataRole.ToolTipRole:
                return gallery.exhibit(key).tip
            case Qt.ItemDataRole.SizeHintRole:
                return gallery.gridSize()
            case Qt.ItemDataRole.DecorationRole:
                return gallery.pictures[key][1] if key in gallery.pictures else gallery.waiting
        return None


def _untinted(pixmap: QPixmap) -> QIcon:
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon


class Gallery(QListView):
    """`exhibit(key)` is asked whenever a row is in view. An old picture stays until the new one is ready."""

    def __init__(self, sketcher: Sketcher, size: QSize, exhibit: Callable[[Any], Exhibit]) -> None:
        super().__init__()
        self._sketcher, self.exhibit = sketcher, exhibit
        self.keys: Sequence[Any] = ()
        self.pictures: dict[Any, tuple[Flame, QIcon]] = {}
        self._job: tuple[Any, Task] | None = None
        grey = QPixmap(size)
        grey.fill(QColor(128, 128, 128, 40))  # black would pass for a blank flame
        self.waiting = _untinted(grey)
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setFrameShape(QListView.Shape.NoFrame)
        self.setUniformItemSizes(True)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setIconSize(size)
        self.setGridSize(size + QSize(6, self.fontMetrics().height() + 8))
        self.rows = _Rows(self)
        self.setModel(self.rows)
        self._soon = delay(self, 0, self._sketch_next)

    def show_keys(self, keys: Sequence[Any], *, anew: bool = False) -> None:
        """With `anew`, the keys stand for other flames than before."""
        if anew:
            self.pictures = {}
            self._cancel()
        if anew or keys != self.keys:
            self.rows.beginResetModel()
            self.keys = keys
            self.rows.endResetModel()
        self._refresh()

    def _refresh(self) -> None:
        if viewport := self.viewport():
            viewport.update()
        self._soon.start()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        super().paintEvent(event)
        self._soon.start()

    def hideEvent(self, event: QHideEvent | None) -> None:
        super().hideEvent(event)
        self._cancel()

    def _cancel(self) -> None:
        if self._job:
            self._job[1].progress.cancel()

    @property
    def _in_view(self) -> Sequence[Any]:
        rows, place = range(len(self.keys)), lambda row: self.visualRect(self.rows.index(row))
        first = bisect_left(rows, 0, key=lambda row: place(row).bottom())
        end = bisect_left(rows, self.height(), key=lambda row: place(row).top())
        return self.keys[first:end] if self.isVisible() else ()

    @property
    def due(self) -> list[Any]:
        """Those in view that lack their picture. The ones with none at all come first."""
        pictures = self.pictures
        found = [k for k in self._in_view if k not in pictures or pictures[k][0] != self.exhibit(k).flame]
        return sorted(found, key=pictures.__contains__)

    def _sketch_next(self) -> None:
        if self._job:
            if self._job[0] not in self._in_view:
                self._cancel()
            return
        if not (due := self.due):
            return
        key, ratio, pictures = due[0], self.devicePixelRatioF(), self.pictures
        flame, size = self.exhibit(key).flame, self.iconSize() * ratio

        def done(image: QImage | None) -> None:
            if image or not task.stopped:  # one that failed is not tried again
                pictures[key] = flame, _untinted(as_pixmap(image, ratio)) if image else self.waiting
            self._job = None
            self._refresh()

        task = self._sketcher.sketch(lambda: thumbnail(flame, size.width(), size.height()), done)
        self._job = key, task
