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
    """A row meets each of its neighbours in turn, without a branch, so that this becomes vector code."""
    nz, ny, nx = shape
    steepest, ways = np.empty(nx, np.float32), np.empty(nx, np.int32)
    offsets = np.array([((k // 9 - 1) * ny + k // 3 % 3 - 1) * nx + k % 3 - 1 for k in range(27)])
    for row in range(start, stop):
        z, y = divmod(row, ny)
        steepest[:], ways[:] = -1, 13
        for k in range(27 if heights[row * nx : (row + 1) * nx].any() else 0):
            if k == 13 or not (0 <= z + k // 9 - 1 < nz and 0 <= y + k // 3 % 3 - 1 < ny):
                continue
            left, right = int(k % 3 == 0), nx - (k % 3 == 2)
            i, j = row * nx + left, row * nx + left + offsets[k]
            own, other, slopes, chosen = heights[i:], heights[j:], steepest[left:], ways[left:]
            names = labels if len(labels) else heights.view(np.uint32)
            own_name, other_name = names[i:], names[j if len(labels) else i :]
            level, scale = np.float32(0 if k < 13 else -1), per_length[k]
            for x in range(right - left):
                known, way, rise = slopes[x], chosen[x], (other[x] - own[x]) * scale
                slope = level if other[x] == own[x] else rise
                better = (slope >= 0) & (slope > known) & (own_name[x] == other_name[x])
                slopes[x] = slope if better else known
                chosen[x] = way + better * (k - way)
        for x in range(nx):
            i = row * nx + x
            inside = heights[i] != 0
            parents[i], saddles[i] = inside * (i + offsets[ways[x]] + 1), inside * _LOOK_AGAIN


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
            basin = parents[i]
            peak, best = heights[basin - 1], 0
            lowest = peak - thin if peak <= 2 * thin else min(peak - depth, peak * share)
            if heights[i] >= lowest:
                for dz in range(-(z > 0), 1 + (z < nz - 1)):
                    for dy in range(-(y > 0), 1 + (y < ny - 1)):
                        middle = i + (dz * ny + dy) * nx
                        for j in range(np.uint64(middle - (x > 0)), np.uint64(middle + 1 + (x < nx - 1))):
                            beyond = (parents[j] != basin) & (parents[j] != 0) & (heights[j] >= lowest)
                            if len(labels):
                                beyond &= labels[j] == labels[i]
                            saddle = np.int64(min(bits[i], bits[j])) << 32 | _LOW_WORD - parents[j]
                            best = max(best, saddle * beyond)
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
