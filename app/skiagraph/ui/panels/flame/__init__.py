"""The flame editor."""

from skiagraph.ui.panels.flame.panel import FlamePanel

PANEL = FlamePanel
