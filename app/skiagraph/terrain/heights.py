"""What is done to a grid of heights before any sun is cast, wherever the grid lies."""

from pathlib import Path
from typing import TypeVar

import numpy as np

from skiagraph.device import DeviceArray, Program, blocks, card, kernel

PROGRAM = Program(Path(__file__).parent / "kernels" / "heights.cu")

Heights = np.ndarray | DeviceArray
H = TypeVar("H", np.ndarray, DeviceArray)

_THREADS = 256


def _grid(heights: DeviceArray) -> int:
    return min(blocks(heights.size, _THREADS), 8 * card().multiprocessors)


def height_range(heights: Heights) -> tuple[float, float]:
    """The lowest and the highest; zeros if there is no data at all."""
    if isinstance(heights, DeviceArray):
        ends = DeviceArray((_grid(heights) * _THREADS // 32, 2), np.float32)
        kernel(PROGRAM, "extremes")(_grid(heights), _THREADS, heights, np.uint64(heights.size), ends)
        heights = ends.download()
        ends.free()
    lowest, highest = (float(pick.reduce(heights, axis=None)) for pick in (np.fmin, np.fmax))
    return (lowest, highest) if lowest <= highest else (0.0, 0.0)


def mean_height(heights: Heights) -> float:
    """Of some 64 x 64 cells, evenly spread."""
    rows, columns = heights.shape
    picked = (heights[row : row + 1] for row in range(0, rows, 1 + rows // 64))
    some = np.concatenate([row.download() if isinstance(row, DeviceArray) else row for row in picked])
    some = some[:, :: 1 + columns // 64]
    return float(np.nansum(some, dtype=float) / max(np.count_nonzero(some == some), 1))


def curved(heights: H, cell_size_m: tuple[float, float], fall_per_m2: float) -> H:
    """A new grid of the heights above the plane that touches the Earth at the map's centre."""
    down, across = (
        (fall_per_m2 * ((np.arange(count) - (count - 1) / 2) * size) ** 2).astype(np.float32)
        for count, size in zip(heights.shape, cell_size_m, strict=True)
    )
    if isinstance(heights, DeviceArray):
        falls, bent = DeviceArray.of(np.concatenate([down, across])), DeviceArray(heights.shape, np.float32)
        kernel(PROGRAM, "curve")(_grid(heights), _THREADS, heights, *heights.shape, falls, bent)
        falls.free()
        return bent
    lowered = heights - down[:, None]
    lowered -= across
    return lowered
