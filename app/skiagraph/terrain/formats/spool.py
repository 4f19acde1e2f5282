"""Tiles that wait on the disk to be joined, once they are too many for memory."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from skiagraph.core.errors import FileError
from skiagraph.files.scratch import check_room, is_large, scratch_file
from skiagraph.terrain.formats.raster import MAX_REGION_CELLS, Raster


def spooled(tiles: Iterator[Raster]) -> list[Raster]:
    """All of the tiles. Those that come after memory has had its share lie on the disk."""
    held: list[Raster] = []
    held_bytes, tiles = 0, _counted(tiles)
    for tile in tiles:
        held_bytes += 0 if _on_disk(tile) else tile.values.nbytes
        if is_large(held_bytes):
            return held + _written(chain([tile], tiles))
        held.append(tile)
    return held


def _on_disk(tile: Raster) -> bool:
    return isinstance(tile.values.base, np.memmap)


def _counted(tiles: Iterator[Raster]) -> Iterator[Raster]:
    cells = 0
    for tile in tiles:
        if (cells := cells + tile.values.size) > MAX_REGION_CELLS:
            raise FileError(
                f"With {tile.path.name}, the tiles pass the limit of {MAX_REGION_CELLS:,} cells. Open fewer."
            )
        yield tile


def _written(tiles: Iterator[Raster]) -> list[Raster]:
    """They share one file, since a process may keep only so many open."""
    found, start = [], 0
    with scratch_file() as file:
        for tile in tiles:
            check_room(tile.values.nbytes)
            file.write(np.ascontiguousarray(tile.values).data)
            tile.values = np.broadcast_to(np.float32("nan"), tile.values.shape)
            found.append(tile)
        file.flush()
        cells = np.asarray(np.memmap(file, np.float32, "r+"))
    for tile in found:
        tile.values = cells[start : start + tile.values.size].reshape(tile.values.shape)
        start += tile.values.size
    return found
