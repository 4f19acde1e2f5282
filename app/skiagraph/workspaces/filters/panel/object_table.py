"""The table of the objects, beside the histogram of one of its columns."""

from functools import partial
from typing import Any

import numpy as np
from PyQt6.QtCore import QItemSelection, QModelIndex, QSignalBlocker, Qt
from PyQt6.QtWidgets import QGridLayout, QHeaderView, QPushButton, QTableView, QWidget

from skiagraph.filters.params import FilterParams
from skiagraph.filters.view.facts import FIRST_ROWS, Objects
from skiagraph.filters.view.listing import Arrangement, Listing
from skiagraph.ui.controls import Choice
from skiagraph.ui.host import Host
from skiagraph.ui.icons import icon
from skiagraph.ui.plots import Plot, series_colour
from skiagraph.ui.session import Session
from skiagraph.ui.status import Line
from skiagraph.ui.timers import delay
from skiagraph.ui.worker import Task
from skiagraph.volume import Volume
from skiagraph.workspaces.filters.panel.object_model import Column, ObjectModel, channel_name, columns_of

MOST_ROWS = 20_000_000  # they take 100 bytes each on the host
_DRAG_MS = 100  # between repaints, which leaves a drag's time to the picture


class ObjectTable(QWidget):
    """The first rows come with each frame. All are fetched and sorted on a thread once a drag ends."""

    def __init__(self, session: Session[Volume, FilterParams], host: Host) -> None:
        super().__init__()
        self._session, self._host = session, host
        self._objects: Objects | None = None
        self._arrangement = Arrangement()
        self._listed: tuple[Objects | None, Arrangement | None] = (None, None)
        """What all rows are on show for, or are being sorted for."""
        self._task: Task | None = None
        self._selected: int | None = None
        self._following = False
        self.channels: tuple[int, ...] = ()
        """The file's other channels that are measured."""

        self.summary, self.plotted, self.measured = Line("Objects"), Choice(), Choice()
        self.plotted.setAccessibleName("Column of the histogram")
        self.measured.setAccessibleName("Channels to measure")
        self.measured.setMinimumContentsLength(18)
        self.model, self.view, self.header = (
            ObjectModel(),
            QTableView(),
            QHeaderView(Qt.Orientation.Horizontal),
        )
        self.export = QPushButton(icon("export"), "CSV…")
        self.export.setToolTip("Measure all of the volume, and write the table")
        self._set_up_view()
        self.plot = Plot("Histogram of a column", left="Objects")
        self.bars = self.plot.plot(stepMode="center", pen=None, fillLevel=0, brush=series_colour(0))
        grid = QGridLayout(self)
        grid.setContentsMargins(4, 4, 4, 0)
        for place, widget in enumerate((self.summary, self.measured, self.export, self.plotted)):
            grid.addWidget(widget, 0, place)
        grid.addWidget(self.view, 1, 0, 1, 3)
        grid.addWidget(self.plot, 1, 3)
        grid.setColumnStretch(0, 1)
        for widget in (self.plot, self.plotted):
            widget.setFixedWidth(17 * self.fontMetrics().height())

        self._soon = delay(self, _DRAG_MS, self._refresh)
        self.plotted.activated.connect(lambda index: self._arrange(plotted=self.model.columns[index].name))
        self.measured.activated.connect(self._measure)
        session.frame_changed.connect(self._frame_changed)
        session.params_changed.connect(self._params_changed)
        session.data_changed.connect(self._data_changed)
        self._data_changed()

    def _set_up_view(self) -> None:
        view, header = self.view, self.header
        view.setAccessibleName("Table of the objects")
        view.setHorizontalHeader(header)
        view.setModel(self.model)
        view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        view.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        view.setTabKeyNavigation(False)
        view.setShowGrid(False)
        view.setWordWrap(False)
        view.setAlternatingRowColors(True)
        header.setSectionsClickable(True)
        header.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        header.sortIndicatorChanged.connect(self._sort)
        if (rows := view.verticalHeader()) is not None:
            rows.hide()
            rows.setMinimumSectionSize(1)
            rows.setDefaultSectionSize(self.fontMetrics().height() + 4)
        view.clicked.connect(self._go_to)
        if selection := view.selectionModel():
            selection.selectionChanged.connect(self._row_chosen)

    @property
    def _volume(self) -> Volume:
        assert self._session.data is not None
        return self._session.data

    # Channels.

    def _data_changed(self) -> None:
        self.channels = ()
        self.offer_channels()
        self._refresh()

    def offer_channels(self) -> None:
        volume = self._volume
        others = tuple(index for index in range(len(volume.channels)) if index != volume.channel)
        offers = {others: "Also all the others", (): "Measure this channel"}
        offers |= {(index,): f"Also {channel_name(volume, index)}" for index in others}
        self._offers = sorted(offers, key=len)
        self.channels = self.channels if self.channels in offers else others * bool(self.channels)
        self.measured.clear()
        self.measured.addItems(offers[one] for one in self._offers)
        self.measured.setCurrentIndex(self._offers.index(self.channels))
        self.measured.setVisible(len(volume.channels) > 1)

    def _measure(self, index: int) -> None:
        self.channels = self._offers[index]
        self._session.invalidate()

    # Rows.

    def _frame_changed(self) -> None:
        if not self._session.moving:
            self._refresh()
        elif not self._soon.isActive():
            self._soon.start()

    def _sort(self, section: int, order: Qt.SortOrder) -> None:
        if 0 <= section < len(self.model.columns):
            name, descending = self.model.columns[section].name, order == Qt.SortOrder.DescendingOrder
            plotted = self._arrangement.plotted if name == "label" else name
            self._arrange(sorted_by=name, descending=descending, plotted=plotted)

    def _arrange(self, **changes: Any) -> None:
        self._arrangement = self._arrangement._replace(**changes)
        self._refresh()

    def _refresh(self) -> None:
        frame = self._session.frame
        objects: Objects | None = frame.facts.objects if frame else None
        if self._listed == (objects, self._arrangement):
            return
        if self._task:
            self._task.progress.cancel()
        fresh, self._objects, self._listed, self._task = (
            objects is not self._objects,
            objects,
            (None, None),
            None,
        )
        if objects is None:
            self._listed = (None, self._arrangement)
            self._show(None, [], "The steps Threshold and Label objects find the objects to measure.")
            return
        columns = columns_of(objects, self._volume) if fresh else self.model.columns
        if not {self._arrangement.sorted_by, self._arrangement.plotted} <= {one.name for one in columns}:
            self._arrangement = Arrangement()
        wanted, affine, count = (objects, self._arrangement), objects.form.affine, len(objects.tally)
        if count <= FIRST_ROWS:
            self._listed = wanted
            self._show(Listing.of(objects.first, affine, self._arrangement), columns)
            return
        if fresh:
            rest = f"Up to {MOST_ROWS:,} are listed, and an export has all." * (count > MOST_ROWS)
            first = Listing.of(objects.first, affine, Arrangement())
            self._show(first, columns, f"These are the first {FIRST_ROWS:,}, unsorted. {rest}")
        if self._session.moving or count > MOST_ROWS:
            return
        held = self.model.listing.tally if self.model.listing else objects.first
        tally, self._listed = held if len(held) == count else objects.tally, wanted

        def show(listing: Listing) -> None:
            if self._listed == wanted:
                self._show(listing, columns)

        self._task = self._host.run("Sorting the objects", lambda: Listing.of(tally, affine, wanted[1]), show)

    def _show(self, listing: Listing | None, columns: list[Column], lack: str = "") -> None:
        objects = self._objects
        changed = [one.title for one in columns] != [one.title for one in self.model.columns]
        self.summary.set_text(" ".join([_described(objects), lack]).strip() if objects else lack)
        self.model.show(listing, columns, rough=bool(objects and objects.factor > 1))
        if changed:
            self.plotted.clear()
            self.plotted.addItems(one.title for one in columns)
            for section, column in enumerate(columns):
                widths = map(self.fontMetrics().horizontalAdvance, (column.title, "0,000,000"))
                self.header.resizeSection(section, max(widths) + 28)
        self.bars.setVisible(not lack)
        self.header.setSortIndicatorShown(not lack)
        self.export.setEnabled(objects is not None)
        names, (sorted_by, descending, plotted) = [one.name for one in columns], self._arrangement
        if listing:
            order = Qt.SortOrder.DescendingOrder if descending else Qt.SortOrder.AscendingOrder
            with QSignalBlocker(self.header):
                self.header.setSortIndicator(names.index(sorted_by), order)
            self.plotted.setCurrentIndex(names.index(plotted))
        if listing and not lack:
            edges, counts, log = listing.spread
            edges = edges / columns[names.index(plotted)].size
            self.plot.getAxis("bottom").setLogMode(log)
            self.bars.setData(np.log10(edges) if log else edges, counts)
        self._select()

    # The selected object.

    def _params_changed(self) -> None:
        if self._session.params.selected != self._selected:
            self._select()

    def _select(self) -> None:
        self._selected, listing = self._session.params.selected, self.model.listing
        row = listing.row_of(self._selected) if listing and self._selected else None
        self._following = True
        if row is None:
            self.view.clearSelection()
        else:
            index = self.model.index(row, max(self.view.columnAt(0), 0))
            self.view.setCurrentIndex(index)
            self.view.scrollTo(index)
        self._following = False

    def _row_chosen(self, chosen: QItemSelection) -> None:
        for index in chosen.indexes()[:1]:
            self._go_to(index)

    def _go_to(self, index: QModelIndex) -> None:
        if self._following:
            return
        session, steps, value = (
            self._session,
            self._session.params.steps,
            partial(self.model.value, index.row()),
        )
        label, planes = value("label"), range(value("box_start_z"), value("box_stop_z"))
        centroid = [value(f"centroid_{axis}_mm") for axis in "xyz"]

        def go(voxel: tuple[int, ...] | None) -> None:
            if voxel and session.params.steps == steps:
                self._selected = label
                session.set(selected=label, **dict(zip("zyx", voxel, strict=True)))

        session.ask(lambda renderer: renderer.voxel_in(label, centroid, planes), go, topic="select")


def _described(objects: Objects) -> str:
    text = f"{objects.summary.capitalize()}."
    if objects.factor > 1:
        return f"{text} It has 1 voxel in {objects.factor} along each axis; an export measures all."
    return text + " It is measured as one object: add Label objects." * (objects.form.kind == "mask")
