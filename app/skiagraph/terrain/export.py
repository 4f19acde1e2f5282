"""Whole layers, as arrays, pictures and files."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.core.files import output_suffix
from skiagraph.core.pictures import write_npy, write_png
from skiagraph.core.render import MAIN, Backend, Box, Viewport
from skiagraph.device import DeviceArray, Target, synchronize
from skiagraph.files.scratch import large_array
from skiagraph.terrain.backends import ground_on
from skiagraph.terrain.computation import LayerComputation
from skiagraph.terrain.engine import renderer
from skiagraph.terrain.features.zones import ZoneTable, zone_table
from skiagraph.terrain.formats.companions import remove_stale
from skiagraph.terrain.formats.export import caption, write_geotiff
from skiagraph.terrain.grid.pieces import strips
from skiagraph.terrain.layers import LAYERS
from skiagraph.terrain.model import held
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.recipes import recipe_for
from skiagraph.terrain.scene import Scene
from skiagraph.terrain.tiles import by_tiles, picture_by_tiles, tile_size

FORMATS = {".tif": "GeoTIFF", ".tiff": "GeoTIFF", ".npy": "NumPy array", ".png": "PNG picture"}
_BAND_PIXELS = 2**21  # drawn at a time, so that a picture takes no more device memory than a window


def layer_values(scene: Scene, params: TerrainParams, backend: Backend, *, on_device: bool = False) -> Any:
    """float32 on the terrain's grid, NaN where it has no data. Months come first. Relief gives RGBA bytes."""
    if params.layer == "relief":
        return layer_picture(scene, params, backend, on_device=on_device)
    scene.check(params)
    if side := _tile_size(scene, params, backend, on_device):
        return by_tiles(scene, params, side, backend).values
    lands, surface = scene.lands(params), params.surface(scene.terrain)
    with ExitStack() as stack:
        ground, *bare = (
            stack.enter_context(ground_on(backend, held(land, backend), surface, params.bands))
            for land in lands
        )
        for one in (ground, *bare):
            one.height_range, one.surroundings = ground.height_range, scene.around
        LayerComputation(ground, recipe_for(scene, params, ground.height_range), *bare).finish()
        return ground.hand_over() if on_device else ground.read()


def _tile_size(scene: Scene, params: TerrainParams, backend: Backend, on_device: bool) -> int | None:
    if (side := tile_size(scene.terrain.shape, params, backend)) and on_device:
        raise ParameterError("A layer that is made in tiles cannot be left on the GPU.")
    return side


def layer_picture(scene: Scene, params: TerrainParams, backend: Backend, *, on_device: bool = False) -> Any:
    """RGBA bytes, a pixel to a cell."""
    scene.check(params)
    if side := _tile_size(scene, params, backend, on_device):
        return picture_by_tiles(scene, params, side, backend)
    (rows, columns), dy = scene.terrain.shape, scene.terrain.cell_size_m[0]
    picture: Any = (DeviceArray if on_device else np.empty)((rows, columns, 4), np.uint8)
    band = max(_BAND_PIXELS // columns, 1)
    with renderer(scene, backend) as drawer:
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


def layer_and_table(scene: Scene, params: TerrainParams, backend: Backend) -> tuple[np.ndarray, ZoneTable]:
    """The table has months if the layer's days lie in more than one."""
    if scene.zones is None or params.layer == "relief":
        raise ParameterError("A table needs polygons as zones, and a layer other than relief.")
    scene.zones.polygons(scene.terrain)  # which may be refused, before the work
    first, last = params.period
    by_month = params.sums_days and (params.monthly or first.replace(day=1) != last.replace(day=1))
    values, months = layer_values(scene, params.replace(monthly=by_month), backend), None
    if by_month:
        values, months = large_array(scene.terrain.shape, np.float32), values
        for rows in strips(values.shape):
            values[rows] = months[:, rows].sum(axis=0)
    surface = {"unit": LAYERS[params.layer].unit, "months": months, "panel": params.panel(scene.terrain)}
    table = zone_table(scene.built(params), scene.zones, values, **surface)  # type: ignore[arg-type]
    if params.sums_energy:
        table["light"] = np.full(len(scene.zones), layer_tags(scene, params)["LIGHT"], object)
    return months if months is not None and params.monthly else values, table


def write_layer(path: Path, values: np.ndarray, scene: Scene, params: TerrainParams) -> None:
    """Write a finished layer, tagged with what it is. A PNG takes the layer's picture."""
    suffix, tags = output_suffix(path, FORMATS), layer_tags(scene, params)
    if suffix == ".png":
        write_png(path, values, {"Description": caption({key: tags[key] for key in tags if key != "UNIT"})})
        remove_stale(path)
    elif suffix == ".npy":
        write_npy(path, values)
    else:
        write_geotiff(path, values, scene.terrain, tags)


def layer_tags(scene: Scene, params: TerrainParams) -> dict[str, str]:
    """Nothing here may name a file or a folder, since results are passed on."""
    layer, terrain = LAYERS[params.layer], scene.terrain
    tags = {"LAYER": params.layer, "UNIT": layer.unit}
    if params.has_one_sun:
        sun = params.sun(terrain)
        tags |= {"SUN_AZIMUTH": f"{sun.azimuth:.6g}", "SUN_ELEVATION": f"{sun.elevation:.6g}"}
        if params.sun_from == "time":
            moment = params.clock(terrain, params.hour)
            tags |= {"TIME": moment.isoformat(timespec="seconds"), "TIME_ZONE": str(moment.tzinfo)}
    if params.sums_days:
        tags |= zip(("FIRST_DAY", "LAST_DAY"), map(str, params.period), strict=True)
        tags["TIME_ZONE"] = str(params.clock(terrain, 0).tzinfo)
    if params.sums_energy:
        tags["LIGHT"] = f"{params.part}, {scene.sky}"
        tags["ALBEDO"] = f"{params.albedo:g}" * (params.part in ("global", "reflected"))
        if panel := params.panel(terrain):
            tags |= {"PANEL_TILT": f"{panel[0]:g}", "PANEL_AZIMUTH": f"{panel[1]:g}"}
    if params.layer == "viewshed":
        heights = {"OBSERVER_HEIGHT_M": params.observer_height, "TARGET_HEIGHT_M": params.target_height}
        tags |= {key: f"{value:g}" for key, value in heights.items()}
        tags["SIGHT_RADIUS_M"] = f"{params.sight_radius:g}" if params.sight_radius else ""
    tags |= layer.tags
    if params.has_height:
        tags["ABOVE_GROUND_M"] = f"{params.above:g}"
    return {key: value for key, value in tags.items() if value}
