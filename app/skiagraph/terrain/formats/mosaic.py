"""Adjacent tiles as one grid."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skiagraph.core.errors import FileError, note
from skiagraph.core.progress import report
from skiagraph.files.scratch import large_array
from skiagraph.terrain.formats.raster import Raster, check_shape
from skiagraph.terrain.grid.geography import full_turn, parsed
from skiagraph.terrain.grid.pieces import strips

_SLACK_CELLS = 0.1  # for coordinates that a text format rounded
_SLACK_HEIGHT = 0.011  # for heights that one rounded to centimetres
_MAX_EMPTY_RATIO = 20
_MOST_NAMED = 5


def join(tiles: Sequence[Raster]) -> Raster:
    """Paste tiles of one grid side by side. Where they overlap, the first that has data wins."""
    if len(tiles) == 1:
        return tiles[0]
    for tile in tiles:
        _check_alike(tiles[0], tile)
    tiles = [replace(tile, values=tile.north_up()[0], transform=tile.north_up()[1]) for tile in tiles]
    crs = tiles[0].crs
    if crs and (turn := full_turn(crs)):
        tiles = _unwrapped(tiles, turn)
    tiles, refined = _of_one_width(tiles) if crs and parsed(crs).is_geographic else (tiles, [])
    joined = _pasted(tiles, refined)
    share = sum(tile.values.size for tile in tiles + refined) / joined.values.size
    if share < 1:
        note(f"The tiles cover {math.floor(share * 100)}% of their rectangle. The rest is no-data.")
    return joined


def _unwrapped(tiles: list[Raster], turn: float) -> list[Raster]:
    """The tiles moved by whole turns of the globe, if that brings them closer together."""
    grids = np.array([tile.north_up()[1] for tile in tiles])
    wests, widths = grids[:, 2], grids[:, 0] * [tile.values.shape[1] for tile in tiles]
    order = np.argsort(wests % turn)
    starts, ends = wests[order] % turn, wests[order] % turn + widths[order]
    first = wests[
        order[np.argmax(starts - np.roll(np.maximum.accumulate(ends), 1) + turn * (order == order[0]))]
    ]
    moved = wests - turn * np.floor((wests - first) / turn + 1e-9)
    if (moved + widths).max() - first > (wests + widths).max() - wests.min() - 2 * grids[:, 0].max():
        return tiles
    grids[:, 2] = moved
    return [replace(tile, transform=tuple(grid)) for tile, grid in zip(tiles, grids.tolist(), strict=True)]


def _of_one_width(tiles: list[Raster]) -> tuple[list[Raster], list[Raster]]:
    """The tiles with the narrowest cells, and the others interpolated onto their columns.

    Copernicus and SRTM have fewer columns to a degree nearer the poles.
    """
    finest = min(tiles, key=lambda tile: tile.north_up()[1][0])
    dx, _, _, _, minus_dy, _ = finest.north_up()[1]
    bands: dict[float, list[Raster]] = {}
    for tile in tiles:
        values, (a, _, _, _, e, _) = tile.north_up()
        wider = (a / dx - 1) * values.shape[1] > _SLACK_CELLS >= abs(e / minus_dy - 1) * values.shape[0]
        bands.setdefault(round(a / dx, 3) if wider else 1, []).append(tile)
    if len(bands) == 1:
        return tiles, []
    note(
        f"The tiles' cells differ in width. The wider ones are interpolated onto those of {finest.path.name}."
    )
    # Each band is joined first, so that the seams within it are interpolated too.
    fine = bands.pop(1)
    east = max(tile.north_up()[1][2] + dx * tile.values.shape[1] for tile in fine)
    return fine, [_refined(_pasted(band, []), finest, east) for band in bands.values()]


def _refined(wide: Raster, fine: Raster, east: float) -> Raster:
    values, (step, _, west, _, minus_dy, north) = wide.north_up()
    dx, _, x0, *_ = fine.north_up()[1]
    # Tiles of different widths share either their edges or the centres of their first columns.
    start = min(
        west,
        west + (step - dx) / 2,
        key=lambda x: abs(math.remainder(x - x0, step)) + abs(math.remainder(x - x0, dx)),
    )
    start = x0 + round((start - x0) / dx) * dx
    count = round(values.shape[1] * step / dx)
    if 0 < start + count * dx - east < step:  # SRTM's last column lies on the tile's edge
        count = round((east - start) / dx)
    check_shape("The mosaic", len(values), count, held=False)
    at = np.clip((start + (np.arange(count) + 0.5) * dx - west) / step - 0.5, 0, values.shape[1] - 1)
    refined, between = large_array((len(values), count), np.float32), (at % 1).astype(np.float32)
    for row, heights in zip(refined, values, strict=True):
        report()
        left, right = heights[np.floor(at).astype(int)], heights[np.ceil(at).astype(int)]
        mixed = left + (right - left) * between
        # Beside a void, the nearest cell decides.
        row[:] = np.where(np.isnan(mixed), heights[np.rint(at).astype(int)], mixed)
    return replace(wide, values=refined, transform=(dx, 0, start, 0, minus_dy, north))


def _pasted(exact: list[Raster], refined: list[Raster]) -> Raster:
    first, tiles = exact[0], exact + refined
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
    check_shape("The mosaic", rows, columns, held=False)
    joined = large_array((rows, columns), np.float32)
    for strip in strips(joined.shape):
        joined[strip] = np.nan
    quarrels = []
    for index, (tile, (row, column, values)) in enumerate(zip(tiles, placed, strict=True)):
        area = joined[row - top :, column - left :][: values.shape[0], : values.shape[1]]
        gap, down, along = _fill(area, values, interpolated=index >= len(exact))
        if gap > _SLACK_HEIGHT:
            winner = next(
                one
                for one, place in zip(tiles, placed, strict=True)
                if _has_data(place, row + down, column + along)
            )
            quarrels.append(f"{winner.path.name} and {tile.path.name} by up to {gap:.4g}")
    if quarrels:
        more = f"; and {len(quarrels) - _MOST_NAMED:,} more" * (len(quarrels) > _MOST_NAMED)
        note(
            f"Tiles overlap and disagree: {'; '.join(quarrels[:_MOST_NAMED])}{more}. "
            "The first of each pair is used."
        )
    return replace(first, values=joined, transform=(dx, 0, x0 + left * dx, 0, minus_dy, y0 + top * minus_dy))


def _fill(area: np.ndarray, values: np.ndarray, *, interpolated: bool) -> tuple[float, int, int]:
    """Give `area` the values where it has none. Returns the widest gap elsewhere, its row and its column."""
    widest = 0.0, 0, 0
    for rows in strips(area.shape):
        gaps = np.abs(area[rows] - values[rows])
        if interpolated:  # a shared edge differs by what was interpolated
            gaps[np.isin(range(len(area))[rows], (0, len(area) - 1))] = 0
        if (gap := float(np.fmax.reduce(gaps, None))) > widest[0]:
            down, along = np.argwhere(gaps == gap)[0]
            widest = gap, rows.start + down, along
        np.copyto(area[rows], values[rows], where=np.isnan(area[rows]))
    return widest


def _has_data(place: tuple[int, int, np.ndarray], row: int, column: int) -> bool:
    top, left, values = place
    inside = 0 <= row - top < values.shape[0] and 0 <= column - left < values.shape[1]
    return inside and not np.isnan(values[row - top, column - left])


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
