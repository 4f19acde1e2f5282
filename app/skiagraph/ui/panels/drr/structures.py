"""Choosing a label volume, and the structures in it that are projected."""

from pathlib import Path

from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtWidgets import QFileDialog, QGridLayout, QListWidget, QListWidgetItem, QPushButton, QWidget

from skiagraph.core.errors import collecting_notes
from skiagraph.drr.labels import Labels
from skiagraph.drr.params import DrrParams
from skiagraph.ui.panels.base import Host
from skiagraph.ui.session import Session
from skiagraph.ui.settings import Settings
from skiagraph.ui.status import Line
from skiagraph.volume.model import Volume


class Structures(QWidget):
    def __init__(self, session: Session[Volume, DrrParams], host: Host) -> None:
        super().__init__()
        self._session, self._host = session, host
        self._items: dict[int, QListWidgetItem] = {}
        self._shown: object = None
        self.choose, self.remove = QPushButton("Load labels…"), QPushButton("Remove")
        self.choose.setToolTip("Project only the voxels that a label volume marks")
        self.remove.setToolTip("Project the whole volume again")
        self._name = Line("Label volume")
        self.list = QListWidget()
        self.list.setAccessibleName("Structures")
        self.list.setToolTip("Tick the structures to project. Double-click one to see it alone.")
        self.list.setFixedHeight(6 * self.fontMetrics().lineSpacing() + 12)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 4, 0, 0)
        grid.addWidget(self.choose, 0, 0)
        grid.addWidget(self.remove, 0, 1)
        grid.addWidget(self._name, 1, 0, 1, 2)
        grid.addWidget(self.list, 2, 0, 1, 2)
        self.choose.clicked.connect(self.load)
        self.remove.clicked.connect(lambda: session.set(label_file=None, structures=None))
        self.list.itemChanged.connect(self._ticked)
        self.list.doubleClicked.connect(lambda at: session.set(structures=[list(self._items)[at.row()]]))
        session.frame_changed.connect(self._refresh)
        self._refresh()

    def load(self) -> None:
        name, _ = QFileDialog.getOpenFileName(self, "Load labels", str(Settings().folder))
        volume = self._session.data
        if not (name and volume):
            return

        def check() -> None:
            with collecting_notes():  # the renderer gives them
                Labels.load(name, volume)

        def use(_: None) -> None:
            if self._session.data is volume:
                self._session.set(label_file=name, structures=None)

        self._host.run("Reading labels", check, use)

    def _ticked(self) -> None:
        ticked = [label for label, item in self._items.items() if item.checkState() == Qt.CheckState.Checked]
        self._session.set(structures=None if len(ticked) == len(self._items) else ticked)

    def _refresh(self) -> None:
        params, frame = self._session.params, self._session.frame
        labels = frame.facts.labels if frame and params.label_file else ()
        if (labels, params.label_file, params.structures) == self._shown:
            return
        self._shown = labels, params.label_file, params.structures
        self._name.set_text(Path(params.label_file or "").name)
        for widget in (self.remove, self._name, self.list):
            widget.setVisible(params.label_file is not None)
        with QSignalBlocker(self.list):
            if labels != tuple(self._items):
                self.list.clear()
                self._items = {label: QListWidgetItem(f"Label {label}", self.list) for label in labels}
            chosen = set(labels if params.structures is None else params.structures)
            for label, item in self._items.items():
                item.setCheckState(Qt.CheckState.Checked if label in chosen else Qt.CheckState.Unchecked)
