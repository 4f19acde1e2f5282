"""Asking how a CT scan was taken."""

from typing import Any

from PyQt6.QtWidgets import QCheckBox, QFormLayout, QHBoxLayout, QRadioButton, QWidget

from skiagraph.core.lengths import length_text
from skiagraph.core.questions import BeamQuestion
from skiagraph.ui.questions.dialog import QuestionDialog, number_field, plain_label

_LENGTHS = {
    "source_to_axis": ("Source to &axis", "From the source to the axis of rotation", 100),
    "source_to_detector": ("Source to &detector", "From the source to the detector", 100),
    "pixel_pitch": ("Pi&xel pitch", "The side of a pixel, at the detector", 1),
}


class BeamDialog(QuestionDialog):
    """The two distances start equal, so that a cone cannot be opened with made-up ones."""

    def __init__(self, question: BeamQuestion, parent: QWidget | None) -> None:
        super().__init__(question.path.name, question.cause, parent)
        self._kind = question.kind
        self.cone, self.parallel = QRadioButton("Co&ne"), QRadioButton("&Parallel")
        (self.parallel if question.parallel else self.cone).setChecked(True)
        beams = QHBoxLayout()
        beams.addWidget(self.cone)
        beams.addWidget(self.parallel, 1)
        form = QFormLayout()
        form.addRow("Beam", beams)
        self.lengths = {}
        for keyword, (title, meaning, start) in _LENGTHS.items():
            field = number_field(meaning, question.known.get(keyword) or start, 1e-9, 1e9, "mm")
            field.valueChanged.connect(self._describe)
            form.addRow(title, field)
            self.lengths[keyword] = field
        self.has_arc = QCheckBox("A&rc")
        self.has_arc.setToolTip("Otherwise a cone made one full turn, and a parallel beam's pictures tell")
        self.arc = number_field(
            "How far the scan turned in all", 180 if question.parallel else 360, 1, 1e5, "°"
        )
        self.has_arc.setChecked(question.needs_arc)
        self.has_arc.toggled.connect(self._describe)
        self.has_arc.setMinimumHeight(self.arc.sizeHint().height())
        form.addRow(self.has_arc, self.arc)
        form.setRowVisible(self.arc, not question.has_angles)
        self.summary = plain_label()
        self.body.addLayout(form)
        self.body.addStretch()
        self.body.addWidget(self.summary)
        self.cone.toggled.connect(self._describe)
        self._describe()
        first = self.arc if question.needs_arc else self.lengths["source_to_axis"]
        first.setFocus()
        first.selectAll()

    def _describe(self) -> None:
        to_axis, to_detector, pitch = (field.value() for field in self.lengths.values())
        cone = self.cone.isChecked()
        for keyword in ("source_to_axis", "source_to_detector"):
            self.lengths[keyword].setEnabled(cone)
        self.arc.setEnabled(self.has_arc.isChecked())
        sound = not cone or to_detector > to_axis
        covers = f"A pixel covers {length_text(pitch * (to_axis / to_detector if cone else 1))} at the axis."
        self.summary.setText(covers if sound else "Give both distances. The detector lies beyond the axis.")
        self.open_button.setEnabled(sound)

    def answer(self) -> dict[str, Any]:
        # None takes back an earlier answer.
        lengths = {name: field.value() if field.isEnabled() else None for name, field in self.lengths.items()}
        arc = {"arc": self.arc.value()} if self.has_arc.isChecked() else {}
        return {"kind": self._kind, "beam": "cone" if self.cone.isChecked() else "parallel", **lengths, **arc}
