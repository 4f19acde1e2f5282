"""A terrain in larger cells."""

import math
from dataclasses import replace

import numpy as np

from skiagraph.core.progress import report
from skiagraph.files.scratch import large_array
from skiagraph.terrain.model import Terrain, map_matrix


def reduced(terrain: Terrain, most_cells: float) -> Terrain:
    """Of the same extent. Each cell is the mean of those with data whose centres it holds."""
    shape = np.ceil(
        np.multiply(terrain.shape, min(math.sqrt(most_cells / math.prod(terrain.shape)), 1))
    ).astype(int)
    down, across = scale = terrain.shape / shape
    tops, lefts = (
        np.rint(np.arange(count + 1) * size).astype(int) for count, size in zip(shape, scale, strict=True)
    )
    heights = large_array(tuple(shape), np.float32)
    for row in range(len(heights)):
        report(row / len(heights))
        strip = terrain.heights[tops[row] : tops[row + 1]]
        sums, counts = (
            np.add.reduceat(one, lefts[:-1]) for one in (np.nansum(strip, 0), (strip == strip).sum(0))
        )
        heights[row] = np.where(counts, sums / counts.clip(1), np.nan)
    corners = map_matrix(terrain) @ [[across, 0, -0.5], [0, down, -0.5], [0, 0, 1]]
    return Terrain(
        heights,
        tuple(terrain.cell_size_m * scale),
        row_cell_size_m=terrain.row_cell_size_m[(tops[:-1] + tops[1:] - 1) // 2] * scale,
        georeference=terrain.georeference
        and replace(terrain.georeference, transform=tuple(corners[:2].ravel().tolist())),
        **{
            name: getattr(terrain, name)
            for name in ("latitude", "longitude", "true_north", "radius_km", "name")
        },
    )
