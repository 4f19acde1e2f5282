"""The DRR workspace's panel."""

from skiagraph.ui.panels.drr.panel import DrrPanel

PANEL = DrrPanel
