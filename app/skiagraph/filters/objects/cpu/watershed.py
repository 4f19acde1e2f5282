"""The watershed on the CPU. Threads look at the neighbours, and one of them joins and numbers the basins.

A voxel's parent is another's flat index plus one, and 0 is background. A basin's root is its highest voxel.
"""

from typing import Any

import numpy as np

from skiagraph.core.jit import inline, kernel
from skiagraph.core.parallel import spread
from skiagraph.core.progress import report
from skiagraph.core.timing import timed
from skiagraph.filters.objects.cpu.distance import chunks_for
from skiagraph.filters.operations import traffic

_LOOK_AGAIN = 1  # in place of a saddle. A voxel that finds none never will, since peaks only rise.
_LOW_WORD = 2**32 - 1
_STRETCH = 1 << 22


def basins(
    source: np.ndarray, heights: np.ndarray, per_length: np.ndarray, shallow: tuple, out: np.ndarray
) -> int:
    shape, heights, parents = source.shape, heights.reshape(-1), out.reshape(-1)
    labels = source.reshape(-1) if source.dtype == np.uint32 else np.empty(0, np.uint32)
    labels.flags.writeable = False  # Numba would compile again for an input that is not
    saddles = np.empty(source.size, np.int64)

    def over_rows(function: Any, *arguments: Any) -> list[Any]:
        arrays = shape, labels, heights, parents, saddles
        return spread(
            function, shape[0] * shape[1], *arrays, *arguments, chunks_per_thread=chunks_for(out.size)
        )

    def in_order(function: Any, *arguments: Any) -> None:
        for start in range(0, source.size, _STRETCH):
            function(start, min(start + _STRETCH, source.size), parents, *arguments)
            report()

    with timed("split, climb", traffic(heights, out)):
        over_rows(_climb, per_length)
    with timed("split, join", traffic(heights, out)):
        while True:
            in_order(_flatten)
            if not any(over_rows(_find_saddles, shallow)):
                break
            in_order(_pass_to_roots, saddles)
            in_order(_join, saddles, heights)
    with timed("split, number", traffic(out, out)):
        count = np.zeros(1, np.int64)
        in_order(_number, saddles, count)
    return int(count[0])


@kernel
def _climb(
    start: int, stop: int, shape: Any, labels: Any, heights: Any, parents: Any, saddles: Any, per_length: Any
) -> None:
    nz, ny, nx = shape
    for row in range(start, stop):
        z, y = divmod(row, ny)
        for x in range(nx):
            i = row * nx + x
            own, parent, steepest = heights[i], i, np.float32(-1)
            if own == 0:
                parents[i] = saddles[i] = 0
                continue
            for dz in range(-(z > 0), 1 + (z < nz - 1)):
                for dy in range(-(y > 0), 1 + (y < ny - 1)):
                    for dx in range(-(x > 0), 1 + (x < nx - 1)):
                        j = i + (dz * ny + dy) * nx + dx
                        if _above(heights, j, i) and (len(labels) == 0 or labels[j] == labels[i]):
                            rise = heights[j] - own if heights[j] > own else np.float32(0)
                            slope = rise * per_length[9 * dz + 3 * dy + dx + 13]
                            if slope > steepest:
                                parent, steepest = j, slope
            parents[i], saddles[i] = parent + 1, _LOOK_AGAIN


@inline
def _above(heights: Any, one: int, other: int) -> bool:
    return heights[one] > heights[other] or (heights[one] == heights[other] and one < other)


@inline
def _root(parents: Any, i: int) -> int:
    while parents[i] - 1 != i:
        parents[i] = parents[parents[i] - 1]
        i = parents[i] - 1
    return i


@kernel
def _flatten(start: int, stop: int, parents: Any) -> None:
    for i in range(start, stop):
        if parents[i]:
            parents[i] = _root(parents, i) + 1


@kernel
def _find_saddles(
    start: int,
    stop: int,
    shape: Any,
    labels: Any,
    heights: Any,
    parents: Any,
    saddles: Any,
    shallow: Any,
) -> bool:
    """Each voxel's highest shallow saddle, as its height's bits above those of the basin beyond, inverted."""
    (nz, ny, nx), bits, found = shape, heights.view(np.int32), False
    depth, share, thin = shallow
    for row in range(start, stop):
        z, y = divmod(row, ny)
        for x in range(nx):
            i = row * nx + x
            if not saddles[i]:
                continue
            peak, best = heights[parents[i] - 1], 0
            lowest = peak - thin if peak <= 2 * thin else min(peak - depth, peak * share)
            if heights[i] >= lowest:
                for dz in range(-(z > 0), 1 + (z < nz - 1)):
                    for dy in range(-(y > 0), 1 + (y < ny - 1)):
                        for dx in range(-(x > 0), 1 + (x < nx - 1)):
                            j = i + (dz * ny + dy) * nx + dx
                            beyond = (parents[j] != parents[i]) & (parents[j] != 0) & (heights[j] >= lowest)
                            if beyond and (len(labels) == 0 or labels[j] == labels[i]):
                                best = max(
                                    best, np.int64(min(bits[i], bits[j])) << 32 | _LOW_WORD - parents[j]
                                )
            saddles[i] = best
            found |= best != 0
    return found


@kernel
def _pass_to_roots(start: int, stop: int, parents: Any, saddles: Any) -> None:
    for i in range(start, stop):
        root = parents[i] - 1
        if saddles[i] and root != i:
            saddles[root], saddles[i] = max(saddles[root], saddles[i]), _LOOK_AGAIN


@kernel
def _join(start: int, stop: int, parents: Any, saddles: Any, heights: Any) -> None:
    for i in range(start, stop):
        if saddles[i] > _LOOK_AGAIN:
            one, other = _root(parents, i), _root(parents, _LOW_WORD - (saddles[i] & _LOW_WORD) - 1)
            parents[one] = parents[other] = 1 + (one if _above(heights, one, other) else other)


@kernel
def _number(start: int, stop: int, parents: Any, numbers: Any, count: Any) -> None:
    """`numbers` starts as zeros."""
    for i in range(start, stop):
        if parents[i]:
            root = parents[i] - 1
            if not numbers[root]:
                numbers[root] = count[0] = count[0] + 1
            parents[i] = numbers[root]
