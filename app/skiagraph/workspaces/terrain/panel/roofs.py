"""Zones on the map, and the numbers and months of the one that is clicked."""

import calendar
import math

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QPainter
from PyQt6.QtWidgets import QLabel

from skiagraph.terrain.export import layer_and_table
from skiagraph.terrain.features.model import Features
from skiagraph.terrain.features.zones import ENERGY, ZoneTable
from skiagraph.terrain.layers import LAYERS
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.params import TerrainParams
from skiagraph.ui import marks
from skiagraph.ui.controls.section import reveal
from skiagraph.ui.host import Host
from skiagraph.ui.input_chooser import InputChooser
from skiagraph.ui.panel import Pointer
from skiagraph.ui.plots import Plot
from skiagraph.ui.session import Session
from skiagraph.view.pane import Pane
from skiagraph.workspaces.terrain.panel.land import Land
from skiagraph.workspaces.terrain.panel.latest import Latest
from skiagraph.workspaces.terrain.panel.outlines import FeatureMarks, edges_of, stroke
from skiagraph.workspaces.terrain.panel.places import scene_to_cells
from skiagraph.workspaces.terrain.panel.tool import Tool

_OUTLINE, _CHOSEN = QColor(255, 255, 255, 215), QColor("#35e0ff")


class Roofs(Tool):
    def __init__(self, session: Session[Terrain, TerrainParams], host: Host, land: Land) -> None:
        super().__init__(session, host, land)
        self.chooser = InputChooser(session, host, "zones_file", Features.polygons)
        self.marks = FeatureMarks(host, _OUTLINE)
        self.table = Latest[ZoneTable](host, "Summing the zones", lambda: session.moving)
        self.chosen: int | None = None
        self._zones: Features | None = None
        self._edges = np.zeros((0, 2, 2))
        self._told: object = None
        self.text, self.plot = QLabel(), Plot("The zone's months")
        self.text.setTextFormat(Qt.TextFormat.PlainText)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setWordWrap(True)
        self.text.setMinimumWidth(1)
        self.bars = pg.BarGraphItem(x=range(12), height=np.zeros(12), width=0.7, brush=marks.ACCENT, pen=None)
        self.plot.addItem(self.bars)
        self.plot.setFixedHeight(130)
        self.plot.getAxis("bottom").setTicks([[(n, calendar.month_abbr[n + 1][0]) for n in range(12)]])
        for widget in (self.chooser, self.text, self.plot):
            self.column.addWidget(widget)
        self.table.changed.connect(self._tell)

    def click(self, pointer: Pointer) -> bool:
        """Whether it was on a zone."""
        outlines, (column, row) = self.marks.outlines, scene_to_cells(self.terrain, pointer.scene)
        self.chosen = outlines.at(row, column) if outlines else None
        if outlines and self.chosen is not None:
            self._edges = edges_of(outlines, self.terrain, self.chosen)
            reveal(self)
        if self.table.result is None and not self.table.pending:  # it was cancelled, or has failed
            self.table.forget()
        self.refresh()
        return self.chosen is not None

    def refresh(self) -> None:
        params, backend = self.params, self.host.backend
        zones = self.land.scene.zones if params.zones_file else None
        if zones is not self._zones:
            self._zones, self.chosen = zones, None
            self.table.forget()
        self.marks.show(zones, self.terrain)
        if self.chosen is not None and self._can_sum:
            scene = self.scene_for_job()
            key = params.changed(), self.session.kept_inputs
            self.table.want(key, lambda: layer_and_table(scene(), params, backend)[1])
        elif self.table.pending:
            self.table.forget()
        self._tell()

    @property
    def _can_sum(self) -> bool:
        return self.params.layer != "relief" and self.params.knows_sun(self.terrain)

    def _tell(self) -> None:
        zones, chosen = self._zones, self.chosen
        table = self.table.result if self._can_sum else None
        if zones is None or chosen is None:
            lines = [] if zones is None else [f"Click one of the {len(zones):,} zones for its numbers."]
        elif table:
            sky = f" ({self.land.scene.sky})" * (self.params.sums_energy and not self.params.weather_file)
            lines = [_name(zones, chosen), *_numbers(table, chosen, LAYERS[self.params.layer].title, sky)]
        elif self._can_sum:
            lines = [_name(zones, chosen), "Summing…" if self.table.pending else "Click it again to sum it."]
        else:
            lines = [_name(zones, chosen), "Choose a layer such as irradiation for its numbers."]
        if (told := (lines, id(table), self.table.pending)) == self._told:
            return
        self._told = told
        self.text.setText("\n".join(lines))
        self.text.setVisible(bool(lines))
        months = np.nan_to_num(table.months(chosen)) if table and chosen is not None else np.zeros(0)
        if table and len(months):
            self.plot.setLabel("left", "kWh" if table.unit == ENERGY else table.unit)
            self.plot.setYRange(min(months.min(), 0), 1.05 * months.max() or 1, padding=0)
            if self.plot.isHidden():
                reveal(self)
        self.bars.setOpts(height=months if len(months) else np.zeros(12))
        # It keeps its place while new numbers are on their way, or a slider below would jump.
        self.plot.setVisible(bool(len(months)) or (self.table.pending and not self.plot.isHidden()))

    def paint(self, painter: QPainter, pane: Pane) -> None:
        self.marks.paint(painter, pane, self.devicePixelRatioF())
        if self.chosen is not None:
            stroke(painter, pane, self._edges, _CHOSEN, bold=True)


def _name(zones: Features, index: int) -> str:
    """By its row in the table, and its first fields."""
    values = ((name, column[index : index + 1].tolist()[0]) for name, column in zones.attributes.items())
    fields = [" ".join(f"{name}: {value}".split())[:40] for name, value in values if value is not None]
    return " · ".join([f"Zone {index + 1:,}", *fields[:2]])


def _numbers(table: ZoneTable, index: int, title: str, sky: str) -> list[str]:
    area, tilt, aspect, coverage = (
        table[name][index] for name in ("sloped_m2", "tilt", "aspect", "coverage")
    )
    if not coverage:
        return ["The map has no data here."]
    facing = "no aspect" if math.isnan(aspect) else f"aspect {aspect:.0f}°"
    if table.unit == ENERGY:
        value = f"{_rounded(table['kwh_m2'][index])} kWh/m², {_rounded(table['kwh'][index])} kWh{sky}"
    else:
        value = f"{_rounded(table['mean'][index])}{f' {table.unit}' * (table.unit != '1')} on average"
    lines = [f"Sloped area {_rounded(area)} m², tilt {tilt:.0f}°, {facing}", f"{title}: {value}"]
    return lines + [f"Only {coverage:.0%} of it has data."] * bool(coverage < 0.99)


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
