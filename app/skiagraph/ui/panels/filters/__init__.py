from skiagraph.ui.panels.filters.panel import FiltersPanel

PANEL = FiltersPanel
