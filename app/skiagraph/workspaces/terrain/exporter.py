"""Terrain layers, and the map and the 3D view as the window shows them."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from skiagraph.core.errors import ParameterError, note
from skiagraph.core.files import output_suffix
from skiagraph.core.params import Custom
from skiagraph.core.render import MAIN, Box, Frame, Viewport
from skiagraph.jobs.exporter import SCREEN_PIXELS, Exporter, Rendered, View
from skiagraph.terrain.export import FORMATS, layer_and_table, layer_picture, layer_values, write_layer
from skiagraph.terrain.features.save import FORMATS as TABLES
from skiagraph.terrain.grid.heights import height_range
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.scene import Scene
from skiagraph.terrain.sunlight.sun import SOLAR, zone_title
from skiagraph.terrain.tiles import tile_size
from skiagraph.terrain.view.printing import block_print, map_print
from skiagraph.terrain.view.renderer import TerrainRenderer


class WithTables(TerrainParams):
    """A job that writes the zones' table as well as its layer."""

    zone_table: Annotated[tuple[str, ...], Custom()] = ()


class TerrainExporter(Exporter[Terrain, TerrainParams]):
    key, settings, formats, spreads = "terrain", TerrainParams, {**FORMATS, **TABLES}, True
    longest_side = 1_000_000  # libpng reads no more
    _uploaded: Scene | None = None

    @cached_property
    def _scene(self) -> Scene:
        return Scene(self.data, **self.inputs)

    def _advise(self, params: TerrainParams) -> None:
        params.check_effect_on(self.data)
        if params.sums_energy and not self._scene.weather:
            note("Without a weather file this is a clear-sky bound, and a real year has less sun.")
        if params.has_one_sun and params.sun_from == "time" and params.time_zone in ("", SOLAR):
            kind = "the whole hours nearest to solar time" if params.time_zone else "the place's civil time"
            note(f"The clock shows {kind}: {zone_title(params.clock(self.data, params.hour))}.")

    def _drawn(self, params: TerrainParams, view: View) -> tuple[Frame, np.ndarray]:
        self._advise(params)
        renderer: TerrainRenderer = self.renderer
        region = _within(view.region, *renderer.extent) if view.region else Box(0, 0, *renderer.extent)
        scale = min(view.size[0] / region.width, view.size[1] / region.height)
        on_map = Viewport(max(round(region.width * scale), 1), max(round(region.height * scale), 1), region)
        if view.pane == MAIN and on_map.width * on_map.height > SCREEN_PIXELS:
            return map_print(renderer, params, on_map)
        if view.pane != MAIN and max(math.prod(view.size), view.size[0] ** 2 / 2) > SCREEN_PIXELS:
            return block_print(renderer, params, Viewport(*view.size, region))
        # The 3D view shows the part of the map that is in view.
        frame = renderer.finished(params, {view.pane: Viewport(*view.size), MAIN: on_map})
        return frame, renderer.read(view.pane, frame.pictures[view.pane])

    def _result(self, params: TerrainParams, output: Path) -> Rendered:
        self._advise(params)
        if (suffix := output_suffix(output, self.formats)) == ".png" and params.monthly:
            raise ParameterError("Twelve months do not fit in a picture: write a .tif or a .npy.")
        if (
            self.backend == "cuda"
            and self._uploaded is None
            and not tile_size(self.data.shape, params, "cuda")
        ):
            self._uploaded = self._scene.on(self.data.to_device())
        job = self._uploaded or self._scene, params, self.backend
        tables = [*map(Path, getattr(params, "zone_table", ())), *[output] * (suffix in TABLES)]
        writes: list[Callable[[], object]] = []
        if tables:
            values, table = layer_and_table(*job)
            writes += [partial(table.save, path) for path in tables]
        if suffix == ".png" or not tables:
            values = (layer_picture if suffix == ".png" else layer_values)(*job)
        if suffix not in TABLES:
            writes.append(partial(write_layer, output, values, self._scene, params))
        return Rendered(lambda: [write() for write in writes], values.nbytes, self._facts(params))

    def _facts(self, params: TerrainParams) -> dict[str, Any]:
        facts: dict[str, Any] = {}
        if params.has_one_sun:
            sun = params.sun(self.data)
            facts["sun"] = sun._asdict()
            if sun.elevation < 0:
                self._tell_dusk(params, sun.elevation)
        if params.uses_clock:
            facts["time_zone"] = str(params.clock(self.data, 0).tzinfo)
        if params.sums_energy:
            facts["sky"] = self._scene.sky
        return facts

    def _tell_dusk(self, params: TerrainParams, elevation: float) -> None:
        heights_m, above = height_range(self.data.heights), params.above if params.has_height else 0.0
        night = params.surface(self.data).is_night(elevation, heights_m, above)
        effect = ", so everything is in shadow" if night else " at the map's centre"
        note(f"The sun is {-elevation:.1f}° below the horizon{effect}.")

    def close(self) -> None:
        self._uploaded = None
        super().close()


def _within(region: tuple[float, ...], width: float, height: float) -> Box:
    left, top = max(region[0], 0), max(region[1], 0)
    right, bottom = min(region[0] + region[2], width), min(region[1] + region[3], height)
    if right <= left or bottom <= top:
        raise ParameterError(f"The region lies outside the map, which is {width:g} m by {height:g} m.")
    return Box(left, top, right - left, bottom - top)


EXPORTER = TerrainExporter
