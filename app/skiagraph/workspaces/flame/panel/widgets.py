"""Rows, switches, and number controls for what is not a field of the session's parameters."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QHBoxLayout, QLabel, QWidget

from skiagraph.core.params import Kind, Slider, specs
from skiagraph.flame.model import Variation
from skiagraph.ui.actions import action
from skiagraph.ui.controls import Control
from skiagraph.ui.session import Session


def row(*widgets: QWidget, stretching: QWidget | None = None) -> QWidget:
    """Side by side. Spare room goes to one of them, or else to the right."""
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(2)
    for widget in widgets:
        layout.addWidget(widget, widget is stretching)
    if stretching is None:
        layout.addStretch()
    return holder


def switch(parent: QWidget, title: str, toggled: Callable[[bool], object], tip: str, **look: str) -> QAction:
    """A command that is on or off. `look` is its key and symbol."""
    made = action(parent, title, lambda: None, tip, **look)
    made.setCheckable(True)
    made.toggled.connect(toggled)
    return made


def number_control(
    session: Session, label: str, tip: str, span: Slider, default: float, change: Callable[[Any], None]
) -> Control:
    """A labelled field with a slider and a reset, like those that are made from a model."""
    kind: Kind = "int" if isinstance(default, int) else "float"
    spec = replace(
        specs(Variation)["weight"], name=label, label=label, help=tip, slider=span, default=default, kind=kind
    )
    control = Control(spec, change, session.set_dragging)
    for text in control.findChildren(QLabel):
        text.setTextFormat(Qt.TextFormat.PlainText)
    return control
