"""A layer tile by tile, for a region that does not fit on the card or in memory."""

import math
import threading
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.core.parallel import cluster, in_turn
from skiagraph.core.render import Backend, BackendChoice, Box
from skiagraph.device import choose_backend, free_memory
from skiagraph.files.limits import memory_bytes
from skiagraph.files.scratch import large_array
from skiagraph.terrain.backends import ground_on
from skiagraph.terrain.computation import LayerComputation
from skiagraph.terrain.grid.heights import height_range
from skiagraph.terrain.grid.pieces import strips, windows
from skiagraph.terrain.grid.reduced import reduced
from skiagraph.terrain.ground import Lamp, Photo
from skiagraph.terrain.layers import LAYERS
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.recipes import Recipe, one_sun, recipe_for
from skiagraph.terrain.scene import Scene
from skiagraph.terrain.sunlight.part import Part
from skiagraph.terrain.sunlight.skylines import BORDER
from skiagraph.terrain.sunlight.surface import Seen, Surface
from skiagraph.terrain.sunlight.sweep import Sun
from skiagraph.terrain.surroundings import Coarse, Surroundings
from skiagraph.terrain.view.legend import lamp_for, legend_for, opacity_of

CLUSTER_TILE = 4096
"""With its margins it fits on a card of 6 GB."""
OVERVIEW_CELLS = 2**24

_one_at_a_time = threading.Lock()  # a worker has several threads, and room for one tile

Area = tuple[slice, slice]


class Tile(NamedTuple):
    """All that a worker needs."""

    heights: list[np.ndarray]
    """With the margins. For a loss, those without the buildings follow."""
    surface: Surface
    surroundings: list[Surroundings | None]
    heights_m: tuple[float, float]
    """The whole map's range."""
    recipe: Recipe
    bands: int
    lighting: tuple[Sun, Seen, Lamp] | None
    core: Area

    def values(self, backend: BackendChoice) -> np.ndarray:
        with _one_at_a_time, ExitStack() as stack:
            chosen = choose_backend(backend)
            grounds = [
                stack.enter_context(ground_on(chosen, one, self.surface, self.bands)) for one in self.heights
            ]
            for ground, around in zip(grounds, self.surroundings, strict=True):
                ground.height_range, ground.surroundings = self.heights_m, around
            LayerComputation(grounds[0], self.recipe, *grounds[1:]).finish()
            if self.lighting:
                grounds[0].illuminate(*self.lighting, self.recipe.lit_below)
                grounds[0].sums = grounds[0].light
            return grounds[0].read()[(..., *self.core)].copy()


class Tiled(NamedTuple):
    values: np.ndarray
    """The layer's, or the light of relief. They lie on the disk if they are large."""
    recipe: Recipe
    heights_m: tuple[float, float]


def most_cells(params: TerrainParams, backend: Backend) -> float:
    """That can be worked on at once."""
    grounds = 1 + LAYERS[params.layer].lost
    room = 0.9 * free_memory() if backend == "cuda" else memory_bytes() / 3
    return room / (4 * params.bands + grounds * (24 if params.sums_days or params.method == "ray" else 16))


def tile_size(shape: tuple[int, int], params: TerrainParams, backend: Backend) -> int | None:
    """None if the map is done whole, and here."""
    if params.tile_size or cluster.get():
        return params.tile_size or CLUSTER_TILE
    most = most_cells(params, backend)
    return None if math.prod(shape) <= most else math.isqrt(int(most)) // 2


def by_tiles(scene: Scene, params: TerrainParams, side: int, backend: BackendChoice) -> Tiled:
    built, lands, surface = scene.built(params), scene.lands(params), params.surface(scene.terrain)
    heights_m, bands = height_range(built.heights), params.bands
    recipe = recipe_for(scene, params, heights_m)
    lighting = (*one_sun(built, params), lamp_for(params.sun(built))) if params.layer == "relief" else None
    result = large_array((bands, *built.shape) if params.monthly else built.shape, np.float32)
    reach = _reach(recipe, surface, heights_m)
    margin = min(reach, side // 2)
    overviews = [reduced(land, OVERVIEW_CELLS) if reach > margin else None for land in lands]

    def tile(place: Area, margin: int, recipe: Recipe) -> Tile:
        area = _grown(place, margin, built.shape)
        core = (
            slice(one.start - outer.start, one.stop - outer.start)
            for one, outer in zip(place, area, strict=True)
        )
        heights = [np.ascontiguousarray(land.heights[area]) for land in lands]
        around = [_around(scene.around, overview, surface, area) for overview in overviews]
        return Tile(
            heights,
            Part.of(surface, *area),
            around,
            heights_m,
            recipe,
            bands,
            lighting,
            (next(core), next(core)),
        )

    if params.layer == "viewshed":
        for rows in strips(built.shape):
            result[rows] = 0 * built.heights[rows]
        sights = [_in_reach(recipe, index, surface, 2 * side) for index in range(len(recipe.observers))]
        places, tiles = [area for area, _ in sights], (tile(area, 0, own) for area, own in sights)
    else:
        places = [(rows, columns) for rows, columns in windows(built.shape, side, side)]
        tiles = (tile(place, margin, recipe) for place in places)
    done = in_turn((one.values for one in tiles), len(places), backend, "Give a smaller tile size.")
    for place, values in zip(places, done, strict=True):
        result[(..., *place)] = values + result[place] if params.layer == "viewshed" else values
    return Tiled(result, recipe, heights_m)


def picture_by_tiles(scene: Scene, params: TerrainParams, side: int, backend: BackendChoice) -> np.ndarray:
    """RGBA bytes, a pixel to a cell."""
    overlay = scene.overlay  # which may be refused, before the work
    values, recipe, heights_m = by_tiles(scene, params.replace(monthly=False), side, backend)
    built, relief = scene.built(params), params.layer == "relief"
    picture = large_array((*built.shape, 4), np.uint8)
    tint = legend_for(scene, params, recipe, heights_m).tint
    painting = ground_on("cpu", built.heights, params.surface(scene.terrain))
    for rows in strips(built.shape):
        values_and_light = (built.heights[rows].copy(), values[rows]) if relief else (values[rows], None)
        part = Box(0, rows.start / len(picture), 1, (rows.stop - rows.start) / len(picture))
        photo = (
            Photo("", overlay.warped(part, *values[rows].shape), 1 - opacity_of(params)) if overlay else None
        )
        painting.painter(values_and_light[0], values_and_light[1], tint, photo)(picture[rows])
    return picture


def _grown(area: Area, margin: int, shape: tuple[int, int]) -> Area:
    rows, columns = (
        slice(max(one.start - margin, 0), min(one.stop + margin, n))
        for one, n in zip(area, shape, strict=True)
    )
    return rows, columns


def _reach(recipe: Recipe, surface: Surface, heights_m: tuple[float, float]) -> int:
    """The longest shadow, in cells."""
    if recipe.observers:
        return 0
    lowest = 0 if recipe.sectors else recipe.suns[:, 1].min(initial=90) - surface.span
    metres = np.ptp(heights_m) / math.tan(math.radians(max(lowest, 1e-6)))
    return math.ceil(metres / surface.row_cell_size_m.min()) + BORDER


def _around(
    outer: Surroundings | None, overview: Terrain | None, surface: Surface, area: Area
) -> Surroundings | None:
    """Beyond a tile's margins lie the rest of the map, in coarser cells, and the map's own surroundings."""
    if overview is None:
        return outer
    (rows, columns), (dy, dx), (down, across) = overview.shape, surface.cell_size_m, overview.cell_size_m
    to_cells = np.array([[(rows - 1) / 2, 0, 1 / down, 0, 0, 0], [(columns - 1) / 2, 1 / across, 0, 0, 0, 0]])
    corners = np.array([[one.start for one in area], [one.stop - 1 for one in area]])
    hole = ((corners - surface.centre) * (dy, dx))[:, ::-1]
    apron = 0.501 - min(dy / down, dx / across) / 2  # as far as the map's own outermost centres
    rest = Coarse(overview.heights, to_cells, hole, min(down, across), apron, max(dy, dx))
    return Surroundings((rest, *(outer.models if outer else ())))


def _in_reach(recipe: Recipe, index: int, surface: Surface, most: int) -> tuple[Area, Recipe]:
    """The cells that one observer may see, and a recipe for those."""
    observer = recipe.observers[index]
    row, column = int(observer.row), int(observer.column)
    reach = math.ceil(min(observer.reach_m / surface.row_cell_size_m.min(), max(surface.shape))) + 2
    rows, columns = area = _grown((slice(row, row + 1), slice(column, column + 1)), reach, surface.shape)
    if (rows.stop - rows.start) * (columns.stop - columns.start) > most**2:
        metres = (most / 2 - 4) * surface.row_cell_size_m.min()
        raise ParameterError(
            f"A viewshed must fit in one tile with its margins: give a sight radius under {metres:,.0f} m."
        )
    moved = observer._replace(row=observer.row - rows.start, column=observer.column - columns.start)
    return area, replace(recipe, observers=(moved,))
