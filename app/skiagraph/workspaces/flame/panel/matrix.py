"""The selected xform's matrices: their numbers, and turning, scaling and flipping them by set amounts."""

from collections.abc import Callable
from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QGridLayout, QLabel, QVBoxLayout, QWidget

from skiagraph.flame.editing.affine import flipped, spun, turn
from skiagraph.flame.model import IDENTITY, UNTILTED, Affine
from skiagraph.ui.actions import action, button
from skiagraph.ui.controls import Choice, NumberField
from skiagraph.workspaces.flame.panel.selection import Selection
from skiagraph.workspaces.flame.panel.widgets import row

_MATRICES = {"coefs": "Before the variations", "post": "After them (post)"}
_PLANES = ("XY", "YZ", "XZ")


class MatrixEditor(QWidget):
    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self._selection = selection
        self.which, self.plane = Choice(), Choice()
        self.which.setAccessibleName("Transform")
        self.which.addItems(_MATRICES.values())
        self.which.activated.connect(lambda place: selection.choose(selection.index, [*_MATRICES][place]))
        self.plane.setAccessibleName("Plane")
        self.plane.setToolTip("<p>JWildfire has a transform for each plane. The triangles show XY.</p>")
        self.plane.setMinimumContentsLength(2)
        self.plane.addItems(_PLANES)
        self.plane.activated.connect(self.refresh)
        self.angle, self.percent = NumberField(-360, 360, "°"), NumberField(0.001, 1e5, "%")
        self.angle.setValue(90)
        self.percent.setValue(125)

        def command(title: str, change: Callable[[Affine], Affine], symbol: str = "") -> QWidget:
            self.commands.append(action(self, title, partial(self._change, change), symbol=symbol))
            return button(self.commands[-1])

        self.commands: list[QAction] = []
        steps = QGridLayout()
        steps.setSpacing(2)
        steps.setColumnStretch(0, 1)
        for line, widgets in enumerate(
            [
                [
                    QLabel("Rotate by"),
                    self.angle,
                    command("Rotate anticlockwise", lambda m: spun(m, turn(-self.angle.value())), "undo"),
                    command("Rotate clockwise", lambda m: spun(m, turn(self.angle.value())), "redo"),
                ],
                [
                    QLabel("Scale by"),
                    self.percent,
                    command("Scale down", lambda m: spun(m, 100 / self.percent.value()), "remove"),
                    command("Scale up", lambda m: spun(m, self.percent.value() / 100), "add"),
                ],
                [
                    QLabel("Flip"),
                    QWidget(),
                    command("Flip left to right", partial(flipped, across=True)),
                    command("Flip top to bottom", partial(flipped, across=False)),
                ],
            ]
        ):
            for column, widget in enumerate(widgets):
                steps.addWidget(widget, line, column)
        for flip, arrow in zip(self.commands[-2:], "↔↕", strict=True):
            flip.setIconText(arrow)
        self.angle.setAccessibleName("Rotate by")
        self.percent.setAccessibleName("Scale by")
        reset = command("Reset the transform", lambda _: IDENTITY, "reset")
        self.fields, self._labels = [NumberField(None, None) for _ in range(6)], [QLabel() for _ in range(6)]
        numbers = QGridLayout()
        for place, (label, field) in enumerate(zip(self._labels, self.fields, strict=True)):
            field.setSingleStep(0.01)
            field.valueChanged.connect(partial(self._change_number, place))
            numbers.addWidget(label, place // 2, place % 2 * 2, Qt.AlignmentFlag.AlignRight)
            numbers.addWidget(field, place // 2, place % 2 * 2 + 1)
            numbers.setColumnStretch(place % 2 * 2 + 1, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(self.which, self.plane, reset, stretching=self.which))
        layout.addLayout(steps)
        layout.addLayout(numbers)

    @property
    def _tilt(self) -> int | None:
        """The place in `Xform.tilts` that is being edited, if any."""
        plane = self.plane.currentIndex()
        return plane - 1 + 2 * (self._selection.matrix == "post") if plane else None

    @property
    def _matrix(self) -> Affine:
        if not (xform := self._selection.xform):
            return IDENTITY
        return getattr(xform, self._selection.matrix) if self._tilt is None else xform.tilts[self._tilt]

    def refresh(self) -> None:
        selection, xform = self._selection, self._selection.xform
        spatial = selection.flame.program == "jwildfire" or bool(xform and xform.tilts != UNTILTED)
        self.plane.setVisible(spatial)
        self.plane.setCurrentIndex(self.plane.currentIndex() * spatial)
        self.which.setCurrentIndex([*_MATRICES].index(selection.matrix))
        axes = self.plane.currentText()
        names = [f"{corner}.{axis.lower()}" for corner in f"{axes}O" for axis in axes]
        for label, field, name, value in zip(self._labels, self.fields, names, self._matrix, strict=True):
            if label.text() != name:
                label.setText(name)
                field.setAccessibleName(name)
            field.show_value(value)

    def _change_number(self, place: int, value: float) -> None:
        self._change(lambda old: (*old[:place], value, *old[place + 1 :]))

    def _change(self, change: Callable[[Affine], tuple[float, ...]]) -> None:
        for field in (self.angle, self.percent):
            field.interpretText()  # a button takes no focus, so what was typed may still wait for Enter
        selection, tilt, new = self._selection, self._tilt, change(self._matrix)
        if tilt is None:
            selection.set(**{selection.matrix: new})
        elif xform := selection.xform:
            selection.set(tilts=(*xform.tilts[:tilt], new, *xform.tilts[tilt + 1 :]))
