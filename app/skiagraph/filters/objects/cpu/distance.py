"""Squared distances on the CPU: runs along x, then tiles of neighbouring columns along y and z.

Where distances are short, a tile is searched outwards as on the GPU, in vector code. Otherwise, and for
labels, each column takes Meijster's lower envelope of parabolas, in linear time. Its sums are exact in
float64, so ties are real ones.
"""

import math
from typing import Any

import numpy as np
from numba.extending import intrinsic

from skiagraph.core.jit import inline, kernel
from skiagraph.core.parallel import spread, thread_count
from skiagraph.core.timing import timed
from skiagraph.filters.operations import traffic

_COLUMNS = 64
_FURTHEST = 64  # steps of a search, which then costs about what the envelope does
_PLAIN, _OWN, _NEAREST = range(3)
_NO_LABELS = np.empty((0, 0, 0), np.uint32)


def chunks_for(voxels: int) -> int:
    """For each thread: enough that the job can be cancelled several times a second."""
    return max(4, voxels // thread_count() >> 22)


def squares(
    source: np.ndarray,
    weights: tuple[float, ...],
    cap: float,
    out: np.ndarray,
    *,
    outside: bool = False,
    nearest: np.ndarray | None = None,
    root_unit: float = 0.0,
) -> None:
    """To the nearest voxel that is not of a voxel's own object or, if `outside`, that is of any object.

    `nearest` gets that voxel's label, or 0 at the cap. With a `root_unit`, `out` gets distances in it.
    """
    nz, ny, nx = source.shape
    source = source.view()
    source.flags.writeable = False  # Numba would compile again for an input that is not
    mode = _NEAREST if nearest is not None else _PLAIN if outside or source.dtype == np.uint8 else _OWN
    found = _NO_LABELS if nearest is None else nearest
    labels = (source if mode == _OWN else found).view()
    labels.flags.writeable = False
    chunks = chunks_for(source.size)
    with timed("distance, x pass", traffic(source, out)):
        rows = (array.reshape(-1, nx) for array in (source, out, found))
        spread(_along_rows, nz * ny, *rows, weights[2], cap, outside, chunks_per_thread=chunks)
    for axis, shape, unit in ((1, (-1, ny, nx), 0.0), (0, (-1, nz, ny * nx), root_unit)):
        arrays = [array.reshape(shape) for array in (out, labels, found)]
        tiles = len(arrays[0]) * math.ceil(shape[2] / _COLUMNS)
        with timed(f"distance, {'zy'[axis]} pass", traffic(out, out)):
            arguments = mode, weights[axis], cap, np.float32(unit)
            spread(_across_rows, tiles, *arrays, *arguments, chunks_per_thread=chunks)


def choose(squares: np.ndarray, cap: float, near: Any, far: Any, out: np.ndarray) -> None:
    near, far = (np.broadcast_to(np.asarray(choice, out.dtype), out.shape) for choice in (near, far))

    def planes(start: int, stop: int) -> None:
        for z in range(start, stop):
            out[z] = np.where(squares[z] < cap, near[z], far[z])

    with timed("ball", traffic(squares, out)):
        spread(planes, len(out))


@kernel
def _along_rows(
    start: int, stop: int, source: Any, out: Any, nearest: Any, weight: float, cap: float, outside: bool
) -> None:
    nx, is_mask = source.shape[1], source.itemsize == 1
    before = np.empty(nx)
    for row in range(start, stop):
        voxels, result = source[row], out[row]
        steps = before[0] = np.inf
        for x in range(1, nx):
            steps = 1.0 if _differ(voxels[x], voxels[x - 1], is_mask) else steps + 1
            before[x] = steps
        steps = np.inf
        for x in range(nx - 1, -1, -1):
            least = min(before[x], steps) if (voxels[x] == 0) == outside else 0.0
            result[x] = min(weight * least * least, cap)
            if len(nearest):
                within = result[x] < cap
                nearest[row, x] = voxels[x + int(-least if before[x] <= steps else least)] if within else 0
            steps = 1.0 if _differ(voxels[x], voxels[max(x - 1, 0)], is_mask) else steps + 1


@inline
def _differ(one: int, other: int, is_mask: bool) -> bool:
    return (one == 0) != (other == 0) if is_mask else one != other


@kernel
def _across_rows(
    start: int,
    stop: int,
    out: Any,
    labels: Any,
    nearest: Any,
    mode: int,
    weight: float,
    cap: float,
    unit: Any,
) -> None:
    _, n, columns = out.shape
    across = (columns + _COLUMNS - 1) // _COLUMNS
    padded = n + 16  # keeps the lines off the same sets of the cache
    lines, names = np.empty((_COLUMNS, padded), np.float32), np.empty((_COLUMNS, padded), np.uint32)
    envelope = np.empty((n + 2, 4))
    rows = np.empty((2, n, _COLUMNS), np.float32)
    for tile in range(start, stop):
        plane, left = tile // across, tile % across * _COLUMNS
        width = min(_COLUMNS, columns - left)
        if mode == _PLAIN and _search(out[plane], left, width, rows, np.float32(weight), unit):
            continue
        for i in range(n):
            for c in range(np.uint64(width)):
                lines[c, i] = out[plane, i, np.uint64(left) + c]
            for c in range(width * (mode != _PLAIN)):
                names[c, i] = labels[plane, i, left + c]
        for c in range(width):
            _line(lines[c], names[c], n, envelope, mode, weight, cap)
        if unit:
            for c in range(width):
                for i in range(n):
                    lines[c, i] = np.sqrt(lines[c, i]) * unit
        for i in range(n):
            for c in range(np.uint64(width)):
                out[plane, i, np.uint64(left) + c] = lines[c, i]
            for c in range(width * (mode == _NEAREST)):
                nearest[plane, i, left + c] = names[c, i]


@inline
def _search(plane: Any, left: int, width: int, rows: Any, weight: Any, unit: Any) -> bool:
    """Whether it has finished the tile. If not, it has changed nothing."""
    n, before, after, bits = len(plane), rows[0], rows[1], rows[1].view(np.int32)
    before[:, width:] = 0
    for i in range(n):
        row = plane[i, left:]
        for c in range(width):
            before[i, c] = row[c]
    for i in range(n):
        for c in range(_COLUMNS):
            after[i, c] = before[i, c]
        for first in range(1, max(i + 1, n - i), 4):
            worst = np.int32(0)
            for c in range(_COLUMNS):  # as integers, whose maximum becomes vector code
                worst = np.int32(max(worst, bits[i, c]))
            if weight * np.float32(first * first) >= np.int32(worst).view(np.float32):
                break
            if first > _FURTHEST:
                return False
            for c in range(_COLUMNS):
                best = after[i, c]
                for step in range(4):
                    k = first + step
                    lower = _lower(before[max(i - k, 0), c], before[np.uint64(min(i + k, n - 1)), c])
                    best = _lower(best, _fma(weight, np.float32(k * k), lower))
                after[i, c] = best
    for i in range(n):
        row = plane[i, left:]
        for c in range(width):
            row[c] = np.sqrt(after[i, c]) * unit if unit else after[i, c]
    return True


@inline
def _lower(one: float, other: float) -> float:
    return other if other < one else one


@inline
def _line(line: Any, names: Any, n: int, envelope: Any, mode: int, weight: float, cap: float) -> None:
    """Nothing beyond the ends of a run can be nearer than they are, so each run has its own envelope."""
    stop = 0
    while stop < n:
        start, stop = stop, stop + 1
        if line[start] == 0:
            continue
        highest = line[start]
        while stop < n and line[stop] != 0 and (mode != _OWN or names[stop] == names[start]):
            highest = max(highest, line[stop])
            stop += 1
        if highest < weight or (highest == weight and mode != _NEAREST):
            continue  # one step costs as much
        # A row of the envelope is a parabola's place, height and label, and the first voxel that it wins.
        top = -1
        for site in range(max(start - 1, 0), min(stop + 1, n)):
            height = np.float64(line[site]) if start <= site < stop else 0.0
            if height >= cap:
                continue
            first = np.float64(start)
            while top >= 0:
                other, since = envelope[top, 0], envelope[top, 3]
                lead = height - envelope[top, 1] + weight * (site - other) * (site + other)
                slope = 2 * weight * (site - other)
                if lead >= slope * since:
                    first = np.floor(lead / slope) + 1
                    break
                top -= 1
            if first < stop:
                top += 1
                envelope[top, 0], envelope[top, 1] = site, height
                envelope[top, 2], envelope[top, 3] = names[site], first
        for i in range(stop - 1, start - 1 if top >= 0 else stop, -1):
            top -= envelope[top, 3] > i
            line[i] = min(envelope[top, 1] + weight * (i - envelope[top, 0]) ** 2, cap)
            if mode == _NEAREST:
                names[i] = envelope[top, 2] if line[i] < cap else 0


@intrinsic
def _fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a b + c, rounded once. Left to itself, the compiler would take a b out of the loop and round it too."""
    return a(a, b, c), lambda context, builder, signature, arguments: builder.fma(*arguments)
