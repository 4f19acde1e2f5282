"""The terrain workspace, as the application sees it."""

from typing import Any

from skiagraph.core.render import Backend, Engine
from skiagraph.terrain.cuda.ground import compile_ahead
from skiagraph.terrain.layers import LAYERS
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.scene import Scene
from skiagraph.terrain.view.renderer import CudaTerrainRenderer, TerrainRenderer


def renderer(scene: Scene, backend: Backend) -> TerrainRenderer:
    return (CudaTerrainRenderer if backend == "cuda" else TerrainRenderer)(scene)


def _live_renderer(terrain: Terrain, backend: Backend, **inputs: Any) -> TerrainRenderer:
    if backend == "cuda":
        compile_ahead()
    return renderer(Scene(terrain, **inputs), backend)


def _sample() -> Terrain:
    from skiagraph.terrain.sample import landscape

    return landscape()


def _adapt(params: TerrainParams, terrain: Terrain) -> TerrainParams:
    params = params.for_other_data()
    if LAYERS[params.layer].lost:
        params = params.replace(layer="relief")
    if params.has_clock(terrain):
        return params
    return params.replace(sun_from="angles", layer="relief" if params.sums_days else params.layer)


ENGINE = Engine("Terrain", TerrainParams, _live_renderer, _sample, _adapt)
