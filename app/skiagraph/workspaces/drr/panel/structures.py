"""Choosing a label volume, and the structures in it with their materials."""

from typing import get_args

from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtWidgets import QListWidget, QListWidgetItem, QPushButton

from skiagraph.drr.labels import Labels, matching
from skiagraph.drr.params import DrrParams
from skiagraph.drr.physics.materials import Substance
from skiagraph.ui.controls import Choice
from skiagraph.ui.host import Host
from skiagraph.ui.input_chooser import InputChooser
from skiagraph.ui.session import Session
from skiagraph.volume.model import Volume

_SUBSTANCES = get_args(Substance)


class Structures(InputChooser):
    def __init__(self, session: Session[Volume, DrrParams], host: Host) -> None:
        super().__init__(
            session, host, "label_file", check=Labels, resets={"structures": None, "materials": ()}
        )
        self._items: dict[int, QListWidgetItem] = {}
        self._listed: dict[int, str] = {}
        self._shown: object = None
        self.list = QListWidget()
        self.list.setAccessibleName("Structures")
        self.list.setToolTip("Tick the structures to project or outline. Double-click one to see it alone.")
        self.list.setFixedHeight(6 * self.fontMetrics().lineSpacing() + 12)
        self.grid.addWidget(self.list, 2, 0, 1, 2)
        self.material = Choice()
        self.material.addItems(["As scanned", *(name.capitalize() for name in _SUBSTANCES)])
        self.material.setAccessibleName("Material")
        self.material.setToolTip("What the highlighted structure holds")
        self.tick = QPushButton("Tick all or none")
        self.tick.clicked.connect(
            lambda: session.set(structures=() if session.params.structures is None else None)
        )
        self.grid.addWidget(self.tick, 3, 0)
        self.grid.addWidget(self.material, 3, 1)
        self.material.activated.connect(self._fill)
        self.list.currentRowChanged.connect(self._show_material)
        self.list.itemChanged.connect(self._ticked)
        self.list.doubleClicked.connect(lambda at: session.set(structures=[list(self._items)[at.row()]]))
        session.frame_changed.connect(self._refresh)
        self._refresh()

    def _ticked(self) -> None:
        ticked = [label for label, item in self._items.items() if item.checkState() == Qt.CheckState.Checked]
        self._session.set(structures=None if len(ticked) == len(self._items) else ticked)

    def _materials(self) -> dict[int, Substance]:
        pairs = self._session.params.materials
        return {
            label: substance for structure, substance in pairs for label in matching(structure, self._listed)
        }

    def _fill(self, index: int) -> None:
        label, materials = [*self._items][self.list.currentRow()], self._materials()
        materials.pop(label, None)
        self._session.set(materials=materials | ({label: _SUBSTANCES[index - 1]} if index else {}))

    def _show_material(self) -> None:
        row = self.list.currentRow()
        substance = self._materials().get([*self._items][row]) if row >= 0 else None
        self.material.setEnabled(row >= 0)
        self.material.setCurrentIndex((None, *_SUBSTANCES).index(substance))

    def _refresh(self) -> None:
        params, frame = self._session.params, self._session.frame
        labels = frame.facts.labels if frame and params.label_file else {}
        if (labels, params.label_file, params.structures, params.materials) == self._shown:
            return
        self._shown = labels, params.label_file, params.structures, params.materials
        for widget in (self.list, self.tick, self.material):
            widget.setVisible(params.label_file is not None)
        with QSignalBlocker(self.list):
            if labels != self._listed:
                self.list.clear()
                self._listed, self._items = labels, {label: QListWidgetItem(self.list) for label in labels}
            materials = self._materials()
            structures = labels if params.structures is None else params.structures
            chosen = {label for structure in structures for label in matching(structure, labels)}
            for label, item in self._items.items():
                name = f"{labels[label]} ({label})" if labels[label] else f"Label {label}"
                item.setText(f"{name}: {materials[label]}" if label in materials else name)
                item.setCheckState(Qt.CheckState.Checked if label in chosen else Qt.CheckState.Unchecked)
        self._show_material()
