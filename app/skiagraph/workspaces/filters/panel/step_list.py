"""The pipeline: a list of steps to add to, reorder and switch, and the controls of the chosen one."""

import math
from collections.abc import Sequence
from typing import Any

from PyQt6.QtCore import QEvent, QSignalBlocker, Qt, QTimer
from PyQt6.QtGui import QBrush, QKeyEvent
from PyQt6.QtWidgets import (
    QHBoxLayout,
    QLabel,
    QListWidget,
    QListWidgetItem,
    QMenu,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from skiagraph.core.params import Slider, specs
from skiagraph.filters.params import FilterParams
from skiagraph.filters.steps import STEPS, Convolve, Step
from skiagraph.filters.steps.objects import Keep, Label, Threshold
from skiagraph.filters.steps.regridding import Crop, Resample
from skiagraph.filters.view.facts import Facts
from skiagraph.ui.controls import Form
from skiagraph.ui.icons import icon
from skiagraph.ui.plots import series_colour
from skiagraph.ui.session import Session
from skiagraph.volume import Volume
from skiagraph.workspaces.filters.panel.kernel_editor import PRESETS, KernelEditor
from skiagraph.workspaces.filters.panel.threshold_plot import ThresholdPlot

_IN_VOXEL_VALUES = ("range_sigma", "kappa")
_GROUPS = {  # each by its first step
    "gaussian": "Smooth",
    "unsharp_mask": "Sharpen, and find edges",
    "erode": "Grey morphology",
    "background": "Background and grid",
    "threshold": "Masks and objects",
}
_STARTS: dict[type[Step], dict[str, Any]] = {
    Convolve: {"weights": PRESETS["Sharpen"]},
    Keep: {"min_size": 10},
    Resample: {"factor": 0.5},
}
_UNFIT = series_colour(3)
_POSITION = Qt.ItemDataRole.UserRole


class _TickList(QListWidget):
    def event(self, event: QEvent | None) -> bool:
        # Space ticks a step here, though it is the window's shortcut for playing.
        claim = (QEvent.Type.ShortcutOverride, Qt.Key.Key_Space)
        if isinstance(event, QKeyEvent) and (event.type(), event.key()) == claim:
            event.accept()
            return True
        return super().event(event)


class StepList(QWidget):
    def __init__(self, session: Session[Volume, FilterParams]) -> None:
        super().__init__()
        self._session = session
        self._facts: Facts | None = None
        self._listed: list[tuple[type, bool]] | None = None
        self._editing: tuple[int, type] | None = None
        self._editors: list[QWidget] = []
        self.form: Form | None = None

        self.list = _TickList()
        self.list.setAccessibleName("Steps")
        self.list.setToolTip("The steps run from top to bottom. Drag to reorder; untick to skip.")
        self.list.setDragDropMode(QListWidget.DragDropMode.InternalMove)
        self.list.currentRowChanged.connect(self._show_editors)
        self.list.itemChanged.connect(self._ticked)
        if model := self.list.model():
            model.rowsMoved.connect(lambda: QTimer.singleShot(0, self._dropped))

        self.menu = QMenu("Add a filter", self)
        group = self.menu
        for name, kind in STEPS.items():
            if name in _GROUPS:
                group = QMenu(_GROUPS[name], self.menu)
                group.setToolTipsVisible(True)
                self.menu.addMenu(group)
            if action := group.addAction(kind.title):
                action.setToolTip(kind.__doc__)
                action.triggered.connect(lambda _, kind=kind: self.add(kind))
        row = QHBoxLayout()
        adding = self._button(row, "add", "Add a filter")
        adding.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        adding.setMenu(self.menu)
        adding.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.up, self.down = self._button(row, "up", "Run earlier"), self._button(row, "down", "Run later")
        self.remove = self._button(row, "remove", "Remove the step")
        row.addStretch()  # on the right, so that a scroll bar that comes or goes moves no button
        self.up.clicked.connect(lambda: self._move(-1))
        self.down.clicked.connect(lambda: self._move(1))
        self.remove.clicked.connect(self._remove)

        self.find_objects = QPushButton("Find objects")
        self.find_objects.setToolTip("Add a threshold, and number and measure what it leaves")
        self.find_objects.clicked.connect(self._find_objects)
        self.remark = QLabel()
        self.remark.setTextFormat(Qt.TextFormat.PlainText)
        self.remark.setWordWrap(True)
        self.plot = ThresholdPlot()
        self.plot.dragging.connect(session.set_dragging)
        self.plot.range_dragged.connect(self._set_range)

        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.addLayout(row)
        for widget in (self.list, self.find_objects, self.remark, self.plot):
            self._column.addWidget(widget)
        session.params_changed.connect(self._refresh)
        self._refresh()

    def _button(self, row: QHBoxLayout, name: str, title: str) -> QToolButton:
        button = QToolButton()
        button.setIcon(icon(name))
        button.setText(title)
        button.setToolTip(title)
        button.setAccessibleName(title)
        row.addWidget(button)
        return button

    def _set(self, steps: Sequence[Step], chosen: int) -> None:
        self._session.set_params(self._session.params.with_steps(steps))
        self.list.setCurrentRow(min(chosen, len(steps) - 1))

    def _contrast(self) -> float:
        """The range of values on show, from which new steps take their scale."""
        return self._facts.window[1] - self._facts.window[0] if self._facts else 255.0

    def add(self, kind: type[Step]) -> None:
        scale = float(f"{self._contrast() / 10:.2g}")
        starts = {name: scale for name in _IN_VOXEL_VALUES if name in specs(kind)} | _STARTS.get(kind, {})
        if kind is Crop and self._facts:
            params, shape = self._session.params, self._facts.shapes[None]
            own_grid = self._session.data is not None and shape == self._session.data.shape
            centre = params.crosshair(shape) if own_grid else [length // 2 for length in shape]
            for axis, at, length in zip("zyx", centre, shape, strict=True):
                starts[axis] = (max(at - length // 4, 0), min(at + length // 4 + 1, length))
        self._append(kind.create(**starts))

    def _find_objects(self) -> None:
        self._append(*[Threshold()] * (not self._facts or self._facts.kind != "mask"), Label())

    def _append(self, *added: Step) -> None:
        params = self._session.params
        if added[0].gives == "mask" or isinstance(added[0], Label):  # a wipe would hide half of the objects
            params = params.replace(compare="after")
        self._session.set_params(params.with_steps([*params.steps, *added]))
        self.list.setCurrentRow(len(params.steps))

    def _set_range(self, low: float | None, high: float | None) -> None:
        self._session.set_params(
            self._session.params.with_step(self.list.currentRow(), low=low, high=high, dark=False)
        )

    def _move(self, by: int) -> None:
        steps, row = list(self._session.params.steps), self.list.currentRow()
        steps.insert(row + by, steps.pop(row))
        self._set(steps, row + by)

    def _remove(self) -> None:
        steps, row = self._session.params.steps, self.list.currentRow()
        self._set(steps[:row] + steps[row + 1 :], row)

    def _items(self) -> list[QListWidgetItem]:
        return [item for row in range(self.list.count()) if (item := self.list.item(row))]

    def _dropped(self) -> None:
        steps, self._listed = self._session.params.steps, None
        self._set([steps[item.data(_POSITION)] for item in self._items()], self.list.currentRow())
        self._refresh()

    def _ticked(self, item: QListWidgetItem) -> None:
        on = item.checkState() == Qt.CheckState.Checked
        self._session.set_params(self._session.params.with_step(item.data(_POSITION), on=on))

    def _refresh(self) -> None:
        steps = self._session.params.steps
        listed: list[tuple[type, bool]] = [(type(step), step.on) for step in steps]
        if listed == self._listed:
            self._show_range()
            return
        self._listed, row = listed, self.list.currentRow()
        with QSignalBlocker(self.list):
            # Items are kept where they can be, since one of them may be in the middle of a click.
            while self.list.count() > len(steps):
                self.list.takeItem(len(steps))
            self.list.addItems([""] * (len(steps) - self.list.count()))
            for position, (item, step) in enumerate(zip(self._items(), steps, strict=True)):
                item.setText(step.title)
                item.setToolTip(type(step).__doc__)
                item.setData(_POSITION, position)
                item.setCheckState(Qt.CheckState.Checked if step.on else Qt.CheckState.Unchecked)
            self.list.setCurrentRow(min(max(row, 0), len(steps) - 1))
        line = max(self.list.sizeHintForRow(0), self.fontMetrics().height())
        self.list.setFixedHeight(line * min(max(len(steps), 2), 6) + 2 * self.list.frameWidth() + 4)
        self._show_editors()

    def _show_editors(self) -> None:
        steps = self._session.params.steps
        row = min(self.list.currentRow(), len(steps) - 1)
        self.up.setEnabled(row > 0)
        self.down.setEnabled(0 <= row < len(steps) - 1)
        self.remove.setEnabled(row >= 0)
        editing = (row, type(steps[row])) if row >= 0 else None
        if editing == self._editing:
            self._show_facts()
            return
        for editor in self._editors:
            editor.hide()
            editor.deleteLater()
        self._editing, self._editors, self.form = editing, [], None
        if editing:
            self.form = Form(self._session, at=("steps", row))
            self._editors = [KernelEditor(self._session, row)] if isinstance(steps[row], Convolve) else []
            self._editors.append(self.form)
            for editor in self._editors:
                self._column.addWidget(editor)
        self._show_facts()

    # What the renderer has found.

    def show_facts(self, facts: Facts | None) -> None:
        self._facts = facts
        self._show_facts()

    def _show_facts(self) -> None:
        facts, row, steps = self._facts, self.list.currentRow(), self._session.params.steps
        unfit = facts.unfit if facts and facts.unfit and facts.unfit.place < len(steps) else None
        with QSignalBlocker(self.list):
            for place, (item, step) in enumerate(zip(self._items(), steps, strict=False)):
                stops = unfit is not None and place == unfit.place
                item.setText(step.title + " (does not fit)" * stops)
                waits = self.palette().placeholderText() if unfit and place > unfit.place else None
                item.setData(Qt.ItemDataRole.ForegroundRole, QBrush(_UNFIT) if stops else waits)
        self.find_objects.setVisible(not (unfit or (facts and facts.kind == "labels")))
        self.remark.setText(unfit.reason if unfit else "")
        self.remark.setVisible(unfit is not None)
        self.plot.setVisible(self._show_range())
        controls, contrast = self.form.controls if self.form else {}, self._contrast()
        for name in controls.keys() & _IN_VOXEL_VALUES:
            controls[name].set_span(Slider(contrast / 300, contrast * 3, log=True))
        # What a field holds once Auto is unticked must leave something.
        shape = facts and (facts.shapes.get(row) or facts.shapes[None])
        if shape and self.form and isinstance(step := steps[row], Crop | Keep):
            wide = dict(zip("zyx", ((0, n) for n in shape), strict=True), max_size=math.prod(shape))
            for name in controls.keys() & wide.keys():
                if getattr(step, name) is None:
                    controls[name].show_numbers(wide[name])

    def _show_range(self) -> bool:
        """Whether the chosen step is a threshold whose input is known."""
        row, steps = self.list.currentRow(), self._session.params.steps
        given = self._facts.thresholded.get(row) if self._facts else None
        if not (given and self.form and row < len(steps) and isinstance(step := steps[row], Threshold)):
            return False
        self.plot.show_threshold(step, given)
        if not self._session.moving:
            for name, end in zip(("low", "high"), self.plot.region.getRegion(), strict=True):
                self.form.controls[name].set_span(Slider(*self.plot.ends))
                if getattr(step, name) is None:
                    self.form.controls[name].show_numbers(end)
        return True
