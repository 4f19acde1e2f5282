"""Adjacent tiles as one grid."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skiagraph.core.errors import FileError, note
from skiagraph.core.progress import report
from skiagraph.terrain.formats.geography import parsed
from skiagraph.terrain.formats.raster import Raster, check_shape

_SLACK_CELLS = 0.1  # for coordinates that a text format rounded
_MAX_EMPTY_RATIO = 20


def join(tiles: Sequence[Raster]) -> Raster:
    """Paste tiles of one grid side by side. Where they overlap, the first that has data wins."""
    first = tiles[0]
    if len(tiles) == 1:
        return first
    for tile in tiles:
        _check_alike(first, tile)
    dx, _, x0, _, minus_dy, y0 = first.north_up()[1]
    placed = [_place(first, tile) for tile in tiles]
    top, left = min(row for row, _, _ in placed), min(column for _, column, _ in placed)
    rows = max(row + values.shape[0] for row, _, values in placed) - top
    columns = max(column + values.shape[1] for _, column, values in placed) - left
    share = sum(tile.values.size for tile in tiles) / (rows * columns)
    if share < 1 / _MAX_EMPTY_RATIO:
        raise FileError(
            f"{first.path.name} and the other tiles are not adjacent: they span {columns:,} x {rows:,} cells."
        )
    check_shape("The mosaic", rows, columns)
    if share < 1:
        note(f"The tiles cover {math.floor(share * 100)}% of their rectangle. The rest is no-data.")
    joined = np.full((rows, columns), np.nan, np.float32)
    for row, column, values in placed:
        report()
        area = joined[row - top :, column - left :][: values.shape[0], : values.shape[1]]
        np.copyto(area, values, where=np.isnan(area))
    return replace(first, values=joined, transform=(dx, 0, x0 + left * dx, 0, minus_dy, y0 + top * minus_dy))


def _check_alike(first: Raster, tile: Raster) -> None:
    if tile.transform is None:
        raise FileError(
            f"{tile.path.name} does not say where it lies, so it cannot be joined to other tiles."
        )
    if (first.crs and parsed(first.crs)) != (tile.crs and parsed(tile.crs)):
        difference = "coordinate systems"
    elif (first.metres_per_unit or 1, first.white) != (tile.metres_per_unit or 1, tile.white):
        difference = "units of height"
    else:
        return
    raise FileError(f"{first.path.name} and {tile.path.name} cannot be joined: their {difference} differ.")


def _place(first: Raster, tile: Raster) -> tuple[int, int, np.ndarray]:
    """The row and column of a tile's north-west cell in the first tile's grid, and its north-up values."""
    dx, _, x0, _, minus_dy, y0 = first.north_up()[1]
    values, (a, _, x, _, e, y) = tile.north_up()
    row, column = (y - y0) / minus_dy, (x - x0) / dx
    pair = f"{first.path.name} and {tile.path.name} cannot be joined"
    if max(abs(a / dx - 1) * values.shape[1], abs(e / minus_dy - 1) * values.shape[0]) > _SLACK_CELLS:
        raise FileError(f"{pair}: their cells are {dx:.6g} x {-minus_dy:.6g} and {a:.6g} x {-e:.6g}.")
    if max(abs(row - round(row)), abs(column - round(column))) > _SLACK_CELLS:
        raise FileError(f"{pair}: their cells do not line up. Resample them onto one grid with gdalwarp.")
    return round(row), round(column), values
