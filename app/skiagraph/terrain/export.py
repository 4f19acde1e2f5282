"""Whole layers, as arrays, pictures and files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.files import output_suffix
from skiagraph.core.pictures import write_npy, write_png
from skiagraph.core.render import MAIN, Backend, Box, Viewport
from skiagraph.device import DeviceArray, Target, synchronize
from skiagraph.terrain.engine import renderer
from skiagraph.terrain.formats import write_geotiff
from skiagraph.terrain.ground import ground_on
from skiagraph.terrain.layers import Casting, recipe_for
from skiagraph.terrain.model import Terrain, held
from skiagraph.terrain.params import TerrainParams

FORMATS = {".tif": "GeoTIFF", ".tiff": "GeoTIFF", ".npy": "NumPy array", ".png": "PNG picture"}
_BAND_PIXELS = 2**21  # drawn at a time, so that a picture takes no more device memory than a window


def layer_values(
    terrain: Terrain, params: TerrainParams, backend: Backend, *, on_device: bool = False
) -> Any:
    """float32 on the terrain's grid, NaN where it has no data. Relief gives RGBA bytes."""
    if params.layer == "relief":
        return layer_picture(terrain, params, backend, on_device=on_device)
    recipe = recipe_for(terrain, params)
    with ground_on(backend, held(terrain, backend), terrain.cell_size_m, params.fall_per_m2) as ground:
        Casting(ground, recipe).finish()
        return ground.hand_over() if on_device else ground.read()


def layer_picture(
    terrain: Terrain, params: TerrainParams, backend: Backend, *, on_device: bool = False
) -> Any:
    """RGBA bytes, a pixel to a cell."""
    (rows, columns), dy = terrain.shape, terrain.cell_size_m[0]
    picture: Any = (DeviceArray if on_device else np.empty)((rows, columns, 4), np.uint8)
    band = max(_BAND_PIXELS // columns, 1)
    with renderer(terrain, backend) as drawer:
        for top in range(0, rows, band):
            count = min(band, rows - top)
            viewports = {MAIN: Viewport(columns, count, Box(0, top * dy, drawer.extent[0], count * dy))}
            if on_device:
                drawer.finished(params, viewports)
                drawer.draw(MAIN, Target.of(picture[top : top + count]))
                synchronize()
            else:
                picture[top : top + count] = drawer.still(params, viewports, MAIN)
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
