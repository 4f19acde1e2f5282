"""Terrain layers, and the map and the 3D view as the window shows them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from skiagraph.core.errors import ParameterError, note
from skiagraph.core.files import output_suffix
from skiagraph.core.pictures import write_npy, write_png
from skiagraph.core.render import MAIN, Box, Viewport
from skiagraph.jobs.job import Maker, Rendered, View
from skiagraph.terrain.export import FORMATS, layer_picture, layer_values
from skiagraph.terrain.formats import write_geotiff
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.renderer import TerrainRenderer


class TerrainMaker(Maker[Terrain, TerrainParams]):
    workspace = "terrain"
    _uploaded: Terrain | None = None

    def picture(self, params: TerrainParams, view: View) -> np.ndarray:
        renderer: TerrainRenderer = self.renderer
        region = _within(view.region, *renderer.extent) if view.region else Box(0, 0, *renderer.extent)
        scale = min(view.size[0] / region.width, view.size[1] / region.height)
        on_map = Viewport(max(round(region.width * scale), 1), max(round(region.height * scale), 1), region)
        # The 3D view shows the part of the map that is in view.
        return renderer.still(params, {view.pane: Viewport(*view.size), MAIN: on_map}, view.pane)

    def _result(self, params: TerrainParams, output: Path) -> Rendered:
        if self.backend == "cuda" and self._uploaded is None:
            self._uploaded = self.data.to_device()
        terrain, suffix = self._uploaded or self.data, output_suffix(output, FORMATS)
        values = (layer_picture if suffix == ".png" else layer_values)(terrain, params, self.backend)
        writers: dict[str, Callable[..., None]] = {".png": write_png, ".npy": write_npy}
        write = writers.get(suffix, partial(write_geotiff, terrain=self.data))
        facts = {"sun": params.sun(terrain)._asdict()} if params.has_one_sun else {}
        if facts and (elevation := facts["sun"]["elevation"]) < 0:
            note(f"The sun is {-elevation:.1f}° below the horizon, so everything is in shadow.")
        return Rendered(partial(write, output, values), values.nbytes, facts)

    def close(self) -> None:
        self._uploaded = None
        super().close()


def _within(region: tuple[float, ...], width: float, height: float) -> Box:
    left, top = max(region[0], 0), max(region[1], 0)
    right, bottom = min(region[0] + region[2], width), min(region[1] + region[3], height)
    if right <= left or bottom <= top:
        raise ParameterError(f"The region lies outside the map, which is {width:g} m by {height:g} m.")
    return Box(left, top, right - left, bottom - top)


MAKER = TerrainMaker
