"""Questions that are answered by picking from a list."""

from typing import Any

from PyQt6.QtWidgets import QHeaderView, QRadioButton, QTreeWidget, QTreeWidgetItem, QWidget

from skiagraph.core.questions import KindQuestion, SeriesQuestion
from skiagraph.ui.questions.dialog import QuestionDialog

_KINDS = {
    "volume": "A &volume, for radiographs and filters",
    "terrain": "An &elevation model, for shadows",
    "flames": "A &flame",
}


class KindDialog(QuestionDialog):
    def __init__(self, question: KindQuestion, parent: QWidget | None) -> None:
        super().__init__(question.path.name, f"What does {question.path.name} hold?", parent)
        self.choices = {kind: QRadioButton(_KINDS[kind]) for kind in question.kinds}
        for button in self.choices.values():
            self.body.addWidget(button)
        self.choices[question.kinds[0]].setChecked(True)

    def answer(self) -> dict[str, Any]:
        return {"kind": next(kind for kind, button in self.choices.items() if button.isChecked())}


class SeriesDialog(QuestionDialog):
    def __init__(self, question: SeriesQuestion, parent: QWidget | None) -> None:
        name = question.path.name
        super().__init__(name, f"{name} holds {len(question.series)} series. Choose one.", parent)
        self.table = QTreeWidget()
        self.table.setAccessibleName("Series")
        self.table.setRootIsDecorated(False)
        self.table.setHeaderLabels(["Description", "Modality", "Slices", "Pixels"])
        for series in question.series:
            slices, rows, columns = series.shape
            cells = [series.description or "(none)", series.modality, str(slices), f"{columns} × {rows}"]
            self.table.addTopLevelItem(QTreeWidgetItem(cells))
        if header := self.table.header():
            header.setStretchLastSection(False)
            header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
            header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.table.setCurrentItem(self.table.topLevelItem(0))
        self.table.itemDoubleClicked.connect(self.accept)
        self.body.addWidget(self.table)
        self.table.setFocus()
        self.resize(560, 320)

    def answer(self) -> dict[str, Any]:
        return {"series": self.table.currentIndex().row()}
