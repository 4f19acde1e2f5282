"""Buttons and number controls for what is not a field of the session's parameters."""

import html
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QHBoxLayout, QLabel, QToolButton, QWidget

from skiagraph.core.params import Kind, Slider, specs
from skiagraph.flame.model import Variation
from skiagraph.ui.controls import Control
from skiagraph.ui.icons import icon
from skiagraph.ui.session import Session


def action(
    parent: QWidget, title: str, tip: str, run: Callable[[], object], *, key: str = "", symbol: str = ""
) -> QAction:
    made = QAction(icon(symbol), title, parent)
    made.setToolTip(f"<p>{html.escape(tip)}{f' ({key})' if key else ''}</p>")
    made.setShortcut(key)
    made.triggered.connect(lambda: run())
    return made


def button(command: QAction, *, worded: bool = False) -> QToolButton:
    made = QToolButton()
    made.setDefaultAction(command)
    made.setAccessibleName(command.text().rstrip("…"))
    if worded:
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return made


def delay(parent: QWidget, milliseconds: int, run: Callable[[], None]) -> QTimer:
    """Calls `run` once, when it has not been started again for so long."""
    timer = QTimer(parent)
    timer.setSingleShot(True)
    timer.setInterval(milliseconds)
    timer.timeout.connect(run)
    return timer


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
