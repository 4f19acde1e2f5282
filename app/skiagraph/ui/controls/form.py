"""A control for each field of a parameter model, kept in step with the session."""

import html
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from PyQt6.QtCore import QSignalBlocker, QSize, Qt
from PyQt6.QtGui import QWheelEvent
from PyQt6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from skiagraph.core.errors import ParameterError
from skiagraph.core.params import Params, Route, Slider, Spec, get_in, specs
from skiagraph.ui.controls.number import NumberField, NumberSlider
from skiagraph.ui.icons import icon
from skiagraph.ui.session import Session

_UNSET = object()
_SPELLINGS = {
    "None": "Auto",
    "hu": "HU",
    "xray": "X-ray",
    "csi": "CsI",
    "fdk": "FDK",
    "fdk texture": "FDK, baseline",
    "sirt": "SIRT",
    "cgls": "CGLS",
    "tv": "Total variation",
    "shepp logan": "Shepp-Logan",
    "chest pa": "Chest PA",
    "c arm": "C-arm",
    "mm": "mm",
    "um": "µm",
    "mm3": "mm³",
    "um3": "µm³",
}


class Choice(QComboBox):
    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(12)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if self.hasFocus():
            super().wheelEvent(event)
        elif event:
            event.ignore()


class Control(QWidget):
    """One field: its label, its editor, a slider where it has a range, and a reset. Named as the field is."""

    def __init__(self, spec: Spec, change: Callable[[Any], None], drag: Callable[[bool], None]) -> None:
        super().__init__()
        self.spec, self._change = spec, change
        self.slider: NumberSlider | None = None
        self.fields: list[NumberField] = []
        self._shown: Any = _UNSET
        self._showers: list[Callable[[Any], object]] = []
        self.setObjectName(spec.name)
        self.setToolTip(f"<p>{html.escape(spec.help or spec.label)}</p>")
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(1)
        self._row = QHBoxLayout()
        self._row.setSpacing(4)
        self._column.addLayout(self._row)
        if spec.kind == "bool":
            self._add_check()
        else:
            self._row.addWidget(QLabel(spec.label), 1)
            {"choice": self._add_choice, "text": self._add_text}.get(spec.kind, self._add_numbers)()
        self._add_reset()
        if self.slider:
            self.slider.held.connect(drag)

    def _place(self, editor: QWidget, name: str = "") -> None:
        editor.setAccessibleName(f"{self.spec.label} {name}".strip())
        editor.setAccessibleDescription(self.spec.help)
        self._row.addWidget(editor)

    def _add_check(self) -> None:
        box = QCheckBox(self.spec.label)
        box.clicked.connect(self._change)
        self._showers.append(lambda value: box.setChecked(bool(value)))
        self._place(box)
        self._row.addStretch()

    def _add_choice(self) -> None:
        box, values = Choice(), (None,) * self.spec.optional + self.spec.choices
        words = [str(value).replace("_", " ").replace("-", " ") for value in values]
        box.addItems([_SPELLINGS.get(word, word[:1].upper() + word[1:]) for word in words])
        box.activated.connect(lambda index: self._change(values[index]))
        self._showers.append(lambda value: box.setCurrentIndex(values.index(value)))
        self._place(box)

    def _add_text(self) -> None:
        line = QLineEdit()
        line.setPlaceholderText("auto" if self.spec.optional else "")
        line.editingFinished.connect(
            lambda: self._change(line.text() or (None if self.spec.optional else ""))
        )
        self._showers.append(lambda value: line.setText(value or ""))
        self._place(line)

    def _add_numbers(self) -> None:
        spec = self.spec
        self._types = spec.item_types or (int if spec.kind == "int" else float,)
        if spec.optional:
            automatic = QCheckBox("Auto")
            automatic.clicked.connect(lambda on: self._change(None if on else self._typed()))
            self._showers.append(lambda value: automatic.setChecked(value is None))
            self._showers.append(lambda value: self._dim(value is None))
            self._place(automatic, "automatic")
        if spec.kind == "vector":
            if spec.unit and (label := self.findChild(QLabel)):
                label.setText(f"{spec.label} ({spec.unit})")
            self._heading_row, self._row = self._row, QHBoxLayout()
            self._column.addLayout(self._row)
        for index, kind in enumerate(self._types):
            field = NumberField(spec.low, spec.high, "" if spec.item_types else spec.unit, whole=kind is int)
            if spec.optional and spec.slider:
                field.show_value(
                    spec.slider.low if spec.slider.log else (spec.slider.low + spec.slider.high) / 2
                )
            field.valueChanged.connect(lambda: self._change(self._typed()))
            self.fields.append(field)
            self._place(field, str(index + 1) if spec.item_types else "")
        if spec.kind == "vector":
            self._row = self._heading_row
        elif spec.slider:
            self.slider = NumberSlider(spec.slider, whole=spec.kind == "int")
            self.slider.setAccessibleName(f"{spec.label} slider")
            self.slider.moved.connect(lambda number: self._change(self._types[0](number)))
            self._column.addWidget(self.slider)
        self._showers.append(self.show_numbers)

    def _dim(self, dimmed: bool) -> None:
        """A number that the user has not set must not look as if it were."""
        for editor in filter(None, (*self.fields, self.slider)):
            if bool(editor.property("dimmed")) != dimmed and (style := editor.style()):
                editor.setProperty("dimmed", dimmed)
                style.polish(editor)
                editor.update()

    def name_automatic(self, title: str) -> None:
        """For a value which, if it is left out, is not chosen by the program but done without."""
        if box := self.findChild(QCheckBox):
            box.setText(title)

    def _typed(self) -> Any:
        numbers = tuple(kind(field.value()) for kind, field in zip(self._types, self.fields, strict=True))
        return numbers if self.spec.item_types else numbers[0]

    def show_numbers(self, value: Any) -> None:
        """Also for a panel to show what "Auto" has come to."""
        if value is None:
            return
        for field, number in zip(self.fields, value if self.spec.item_types else [value], strict=True):
            field.show_value(number)
        if self.slider:
            self.slider.show_value(value)
            self.fields[0].setSingleStep(self.slider.step(value))

    def set_span(self, span: Slider) -> None:
        """Give the slider a range that depends on the data."""
        assert self.slider
        self.slider.span = span
        self.slider.show_value(self.fields[0].value())

    def _add_reset(self) -> None:
        self._reset = reset = QToolButton()
        reset.setIcon(icon("reset"))
        reset.setIconSize(QSize(12, 12))
        reset.setAutoRaise(True)
        reset.setToolTip("Reset")
        policy = reset.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        reset.setSizePolicy(policy)
        reset.clicked.connect(lambda: self._change(self.spec.default))
        self._place(reset, "reset")

    def show_value(self, value: Any, *, force: bool = False) -> None:
        if force or value != self._shown:
            self._shown = value
            for show in self._showers:
                show(value)
            self._reset.setVisible(self.spec.has_default and value != self.spec.default)


class Form(QWidget):
    """Controls for some fields of the session's parameters, or of a model nested in them."""

    def __init__(self, session: Session, names: Iterable[str] | None = None, at: Route = ()) -> None:
        super().__init__()
        self._session, self._at = session, at
        model: Params = get_in(session.params, at)
        self._model = type(model)
        self.controls: dict[str, Control] = {}
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(6)
        for name in specs(self._model) if names is None else names:
            spec = specs(self._model)[name]
            if spec.kind != "custom":
                control = Control(spec, partial(self._change, name), session.set_dragging)
                self.controls[name] = control
                layout.addWidget(control)
        session.params_changed.connect(self._refresh)
        self._refresh()

    @property
    def has_effect(self) -> bool:
        """Whether any of its controls is shown."""
        model, conditions = self._nested(), (control.spec.only for control in self.controls.values())
        return model is not None and any(only is None or only.test(model) for only in conditions)

    def _nested(self) -> Any:
        """Our model, or None if its route is gone and the form is about to be."""
        try:
            model = get_in(self._session.params, self._at)
        except (IndexError, AttributeError):
            return None
        return model if type(model) is self._model else None

    def _change(self, name: str, value: Any) -> None:
        if (model := self._nested()) is None:
            return
        try:
            self._session.set(self._at, **{name: value})
        except ParameterError:
            with QSignalBlocker(self.controls[name]):
                self.controls[name].show_value(getattr(model, name), force=True)
            raise

    def _refresh(self) -> None:
        if (model := self._nested()) is None:
            return
        for name, control in self.controls.items():
            control.show_value(getattr(model, name))
            if control.spec.only:
                control.setVisible(bool(control.spec.only.test(model)))
