"""The dark and the light theme."""

from typing import Literal

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QPalette
from PyQt6.QtWidgets import QApplication

from skiagraph.core.folders import resource

Theme = Literal["system", "dark", "light"]
Role = QPalette.ColorRole

_COLOURS = {  # dark, light
    (Role.Window,): ("#1e2127", "#f3f4f6"),
    (Role.Base, Role.ToolTipBase): ("#15171c", "#ffffff"),
    (Role.AlternateBase,): ("#282c34", "#e9ebef"),
    (Role.Button,): ("#30353f", "#e2e5ea"),
    (Role.Mid, Role.Midlight): ("#3b414d", "#c9ced6"),
    (Role.Light,): ("#4a515f", "#ffffff"),
    (Role.Dark, Role.Shadow): ("#101216", "#9aa1ad"),
    (Role.WindowText, Role.Text, Role.ButtonText, Role.ToolTipText): ("#dde1e8", "#1d2026"),
    (Role.PlaceholderText,): ("#8d95a3", "#666d79"),
    (Role.Highlight, Role.Accent, Role.Link): ("#f0a04b", "#c2620a"),
    (Role.HighlightedText,): ("#15171c", "#ffffff"),
}


def apply_theme(theme: Theme) -> None:
    """A system that states no preference gets the dark theme, which suits the pictures."""
    application: object = QApplication.instance()
    hints = QApplication.styleHints()
    assert isinstance(application, QApplication) and hints
    light = theme == "light" or (theme == "system" and hints.colorScheme() == Qt.ColorScheme.Light)
    palette = QPalette()
    for roles, colours in _COLOURS.items():
        for role in roles:
            palette.setColor(role, QColor(colours[light]))
    for role in (Role.WindowText, Role.Text, Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(("#626a78", "#a0a6b0")[light]))
    if palette != application.palette() or not application.styleSheet():
        application.setPalette(palette)
        application.setStyleSheet(resource("theme.qss").read_text("utf-8"))
