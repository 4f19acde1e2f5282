"""The Terrain workspace's panel."""

from skiagraph.ui.panels.terrain.panel import TerrainPanel

PANEL = TerrainPanel
