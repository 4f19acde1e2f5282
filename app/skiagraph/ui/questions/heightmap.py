"""Asking for the scale of a heightmap."""

from typing import Any

from PyQt6.QtWidgets import QFormLayout, QWidget

from skiagraph.core.questions import HeightmapQuestion
from skiagraph.ui.questions.dialog import QuestionDialog, number_field, plain_label


class HeightmapDialog(QuestionDialog):
    def __init__(self, question: HeightmapQuestion, parent: QWidget | None) -> None:
        name, (rows, columns) = question.path.name, question.shape
        holds = "heights" if question.white is None else "grey levels"
        super().__init__(
            name, f"{name} holds {columns} × {rows} {holds}, but does not give their scale.", parent
        )
        self._question = question
        self.cell_size = number_field("The distance between neighbouring cells", 30, 1e-6, 1e6, "m")
        self.black = number_field("The height of black", 0, -1e6, 1e6, "m")
        self.white = number_field("The height of white", 1000, -1e6, 1e6, "m")
        self.summary = plain_label()
        form = QFormLayout()
        form.addRow("&Cell size", self.cell_size)
        if question.white is not None:
            form.addRow("&Black is", self.black)
            form.addRow("&White is", self.white)
        self.body.addLayout(form)
        self.body.addWidget(self.summary)
        for field in (self.cell_size, self.black, self.white):
            field.valueChanged.connect(self._describe)
        self._describe()
        self.cell_size.setFocus()
        self.cell_size.selectAll()

    def _describe(self) -> None:
        rows, columns = (count * self.cell_size.value() for count in self._question.shape)
        unit, metres = ("km", 1000) if max(rows, columns) >= 1000 else ("m", 1)
        relief = abs(self.white.value() - self.black.value())
        covers = f"The ground covers {columns / metres:.4g} × {rows / metres:.4g} {unit}."
        self.summary.setText(covers if relief else "Black and white must be different heights.")
        self.open_button.setEnabled(relief > 0)

    def answer(self) -> dict[str, Any]:
        answer: dict[str, Any] = {"cell_size": self.cell_size.value()}
        if self._question.white is not None:
            answer["height_range"] = self.black.value(), self.white.value()
        return answer
