"""`pyqtSignal`, whose stub in PyQt 6.12 demands an argument that is optional."""

from PyQt6.QtCore import pyqtSignal


def signal(*types: type) -> pyqtSignal:
    return pyqtSignal(*types)  # type: ignore[call-arg]
