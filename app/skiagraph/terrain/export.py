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
_BAND_PIXELS = 2**21  # drawn at a time, so that a picture takes no more device memory than a window


def layer_values(terrain: Terrain, params: TerrainParams, backend: Backend) -> np.ndarray:
    """float32 on the terrain's grid, NaN where it has no data. Relief gives RGBA bytes."""
    if params.layer == "relief":
        return layer_picture(terrain, params, backend)
    recipe = recipe_for(terrain, params)
    with ground_on(backend, terrain.heights, terrain.cell_size_m, params.fall_per_m2) as ground:
        Casting(ground, recipe).finish()
        return ground.read()


def layer_picture(terrain: Terrain, params: TerrainParams, backend: Backend) -> np.ndarray:
    """RGBA bytes, a pixel to a cell."""
    rows, columns = terrain.heights.shape
    picture, band = np.empty((rows, columns, 4), np.uint8), max(_BAND_PIXELS // columns, 1)
    with renderer(terrain, backend) as drawer:
        for top in range(0, rows, band):
            count, dy = min(band, rows - top), terrain.cell_size_m[0]
            viewport = Viewport(columns, count, Box(0, top * dy, drawer.extent[0], count * dy))
            picture[top : top + count] = drawer.still(params, {MAIN: viewport}, MAIN)
    return picture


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
