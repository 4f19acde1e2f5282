"""Whole layers, as arrays, pictures and files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from skiagraph.core.files import output_suffix
from skiagraph.core.pictures import write_npy, write_png
from skiagraph.core.render import MAIN, Backend, Box, Viewport
from skiagraph.terrain.engine import renderer
from skiagraph.terrain.formats import write_geotiff
from skiagraph.terrain.ground import ground_on
from skiagraph.terrain.layers import Casting, recipe_for
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.params import TerrainParams

FORMATS = {".tif": "GeoTIFF", ".tiff": "GeoTIFF", ".npy": "NumPy array", ".png": "PNG picture"}


def layer_values(terrain: Terrain, params: TerrainParams, backend: Backend) -> np.ndarray:
    """float32 on the terrain's grid, NaN where it has no data. Relief has no values, so it gives RGBA bytes."""
    if params.layer == "relief":
        return layer_picture(terrain, params, backend)
    recipe = recipe_for(terrain, params)
    with ground_on(backend, terrain.heights, terrain.cell_size_m, params.fall_per_m2) as ground:
        Casting(ground, recipe).finish()
        return ground.read()


def layer_picture(terrain: Terrain, params: TerrainParams, backend: Backend) -> np.ndarray:
    """RGBA bytes, a pixel to a cell."""
    rows, columns = terrain.heights.shape
    with renderer(terrain, backend) as drawer:
        return drawer.still(params, {MAIN: Viewport(columns, rows, Box(0, 0, *drawer.extent))}, MAIN)


def save_layer(path: Path, terrain: Terrain, params: TerrainParams, backend: Backend) -> None:
    suffix = output_suffix(path, FORMATS)
    if suffix == ".png":
        write_png(path, layer_picture(terrain, params, backend))
    elif suffix == ".npy":
        write_npy(path, layer_values(terrain, params, backend))
    else:
        write_geotiff(path, layer_values(terrain, params, backend), terrain)


def save_view(
    path: Path,
    terrain: Terrain,
    params: TerrainParams,
    backend: Backend,
    viewports: Mapping[str, Viewport],
    pane: str,
) -> None:
    with renderer(terrain, backend) as drawer:
        write_png(path, drawer.still(params, viewports, pane))
