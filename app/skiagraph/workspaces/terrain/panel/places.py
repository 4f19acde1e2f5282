"""A place in three systems: the scene's metres from the north-west corner, cells, and the map's x and y."""

import math

import numpy as np
from numpy.typing import ArrayLike

from skiagraph.core.render import MAIN
from skiagraph.terrain.features.model import through
from skiagraph.terrain.model import Terrain, map_matrix
from skiagraph.terrain.params import Point
from skiagraph.ui.panel import Pointer


def cell_under(terrain: Terrain, place: Point) -> tuple[int, int] | None:
    """The row and the column at a place of the scene."""
    (x, y), (dy, dx), (rows, columns) = place, terrain.cell_size_m, terrain.shape
    return (int(y / dy), int(x / dx)) if 0 <= y / dy < rows and 0 <= x / dx < columns else None


def is_on_map(terrain: Terrain, pointer: Pointer) -> bool:
    return pointer.pane.name == MAIN and cell_under(terrain, pointer.scene) is not None


def scene_to_cells(terrain: Terrain, places: ArrayLike) -> np.ndarray:
    """As (column, row), with centres at whole indices."""
    return np.divide(places, terrain.cell_size_m[::-1]) - 0.5


def cells_to_scene(terrain: Terrain, cells: ArrayLike) -> np.ndarray:
    return np.add(cells, 0.5) * terrain.cell_size_m[::-1]


def scene_to_map(terrain: Terrain, place: Point) -> Point:
    x, y = through(map_matrix(terrain), scene_to_cells(terrain, place)).tolist()
    return x, y


def map_to_scene(terrain: Terrain, places: ArrayLike) -> np.ndarray:
    return cells_to_scene(terrain, through(np.linalg.inv(map_matrix(terrain)), places))


def tidy(terrain: Terrain, place: Point) -> Point:
    """The map's x and y to a hundredth of a cell, since users see them in commands."""
    digits = 2 - math.floor(math.log10(np.abs(map_matrix(terrain)[:2, :2]).max()))
    return round(place[0], digits), round(place[1], digits)
