"""What lies under the pointer, for the status bar."""

import math

from skiagraph.terrain.formats import locate
from skiagraph.terrain.layers import LAYERS
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.recipes import one_sun
from skiagraph.terrain.sunlight.horizon import Spot
from skiagraph.terrain.sunlight.sweep import LIT_BELOW_M
from skiagraph.ui.host import Host
from skiagraph.ui.panel import Pointer
from skiagraph.ui.session import Session
from skiagraph.workspaces.terrain.panel.land import Land
from skiagraph.workspaces.terrain.panel.places import cell_under, is_on_map


class Probe:
    def __init__(self, session: Session[Terrain, TerrainParams], host: Host, land: Land) -> None:
        self._session, self._host, self._land = session, host, land
        self._hovered: Spot | None = None

    def hover(self, pointer: Pointer) -> None:
        session, terrain, params = self._session, self._session.data, self._session.params
        assert terrain
        spot = self._hovered = self._land.spot(pointer.scene) if is_on_map(terrain, pointer) else None
        if spot is None:
            self._host.show_probe("")
            return
        parts = [_coordinates(spot), "no data" if math.isnan(spot.height) else f"height {spot.height:.1f} m"]
        if params.has_one_sun and params.knows_sun(terrain) and not math.isnan(spot.height):
            shadow = spot.shadow_height(*one_sun(terrain, params))
            light = f"shadow {shadow:.2f} m high" if shadow > LIT_BELOW_M else "lit"
            parts.append("night" if math.isinf(shadow) else light)
        self._host.show_probe(" · ".join(parts))
        if params.has_one_sun or math.isnan(spot.height) or session.moving or not session.frame:
            return
        facts, cell = session.frame.facts, cell_under(terrain, pointer.scene)

        def show(value: float | None) -> None:
            if value is not None and self._hovered is spot:
                told = f"{LAYERS[params.layer].title.lower()} {value:.2f} {facts.legend.unit}".strip()
                told += f", {facts.sky}" * (params.sums_energy and not params.weather_file)
                self._host.show_probe(" · ".join([*parts, told]))

        session.ask(lambda renderer: renderer.value_at(*cell or (), params), show, topic="probe")


def _coordinates(spot: Spot) -> str:
    place, parts = locate(spot.terrain, spot.row, spot.column), []
    if place.latitude is not None and place.longitude is not None:
        north, east = place.latitude, place.longitude
        parts.append(f"{abs(north):.5f}° {'NS'[north < 0]}, {abs(east):.5f}° {'EW'[east < 0]}")
    if place.x is not None and (place.longitude is None or abs(place.x - place.longitude) > 0.1):
        parts.append(f"x {place.x:.1f}, y {place.y:.1f}")
    return " · ".join(parts) or f"row {spot.row}, column {spot.column}"
