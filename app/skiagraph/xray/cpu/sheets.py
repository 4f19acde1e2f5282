"""`joseph` and `siddon` on the CPU for an upright gantry, where a ray need not visit its voxels one by one.

The rays of a detector column then lie in one upright sheet; heights run along the grid's x axis. In each
voxel plane these rays draw on the same two lines of voxels, with the same weights. So the lines are blended
once, in vector instructions, and added to a running sum for each height. A ray is nearly level: it keeps its
height for many planes, and gathers what the sum has grown by when it leaves. Bound by those departures.
"""

import math
from typing import Any

import numpy as np

from skiagraph.core.jit import kernel
from skiagraph.xray.cpu.projection import (
    BAND_COLUMNS,
    HEADING,
    JOSEPH,
    MAXIMUM,
    ORIGIN,
    PAD,
    SIDDON,
    Span,
    at_pixel,
    box_of,
    in_layer,
    inside,
    layers_of,
    scale_of,
)

_HEIGHTS_PER_ROW = 4  # with more, tracing each ray costs less than summing every height
_NO_RAY = -1
_index: Any = np.uint64  # an unsigned index needs no test for counting from the end


def suited(
    matrices: np.ndarray, rows: int, columns: int, heights: int, method: int, projection: int
) -> np.ndarray:
    """Which views `trace_bands` should take: the upright ones, in which no ray runs mainly along x."""
    if method not in (JOSEPH, SIDDON) or projection == MAXIMUM or heights > _HEIGHTS_PER_ROW * rows:
        return np.zeros(len(matrices), bool)
    down = abs(matrices[:, :2, 1])
    upright = (down[..., 1:] <= 1e-9 * down[..., :1]).all(axis=(1, 2))
    top_and_bottom = np.array([np.tile(np.arange(columns), 2), np.repeat([0, rows - 1], columns)])
    pace = abs(matrices[:, 1, :2].transpose(0, 2, 1) @ top_and_bottom + matrices[:, 1, 2, :, None])
    return upright & (pace[:, 0] < pace[:, 1:].max(axis=1)).all(axis=1)


@kernel
def _lines_at(place: float, slope: float, count: int, exact: bool) -> tuple[int, int, float]:
    """Where the sheet crosses a plane: the line that it meets first, the other, and the first one's share."""
    place = min(max(place + PAD - (abs(slope) if exact else 1) / 2, 0.0), count - 2.0)
    line = int(place)
    share = min((line + 1 - place) / abs(slope), 1.0) if exact else line + 1 - place
    return (line + 1, line, 1 - share) if slope < 0 else (line, line + 1, share)


@kernel
def _weights(share: float, start: float, end: float, exact: bool) -> Span:
    """Of the two lines, for the part of a plane's thickness from `start` to `end`."""
    start, end = max(start, 0.0), min(end, 1.0)
    if exact:
        return max(min(end, share) - start, 0.0), max(end - max(start, share), 0.0)
    return max(end - start, 0.0) * share, max(end - start, 0.0) * (1 - share)


@kernel
def _blended(
    sums: np.ndarray, moments: np.ndarray, layer: int, height: int, place: float, slope: float
) -> float:
    """What a ray would have gathered so far, had it always been between this height and the next.

    The upper one's weight is linear in the plane's number, which is why the moments are kept.
    """
    j, k = _index(height), _index(height + 1)
    rise, turn = sums[layer, k] - sums[layer, j], moments[layer, k] - moments[layer, j]
    return float(sums[layer, j] + (place - height) * rise + slope * turn)


@kernel
def _sweep(
    flat: np.ndarray,
    lines: np.ndarray,
    shares: np.ndarray,
    span: Span,
    count: int,
    places: np.ndarray,
    slopes: np.ndarray,
    exact: bool,
    knee: float | None,
) -> np.ndarray:
    """Go through the planes, with sums for `count` heights. A ray starts at a place and rises by its slope.

    Each plane has a linked list, in `firsts` and `nexts`, of the rays that change their height in it.
    `before` is what a ray's height held when the ray came to it.
    """
    planes, rows, layers = len(lines), len(places), layers_of(knee)
    sums, moments = np.zeros((layers, count)), np.zeros((layers, count))
    results, before = np.zeros((layers, rows)), np.zeros((layers, rows))
    heights, depths, runs = np.empty(rows, np.int64), np.empty(rows), 1 / slopes
    firsts, nexts = np.full(planes, _NO_RAY), np.empty(rows, np.int64)

    def wait(row: int, height: int, plane: int) -> None:
        """List the ray's next change. The lowest and the highest height are air, and have no far side."""
        rising = slopes[row] >= 0
        heights[row], depths[row] = height, (height + rising - places[row]) * runs[row]
        if depths[row] < planes - (not exact) and height != (count - 2) * rising:
            due = _index(max(int(depths[row]) + (not exact), plane))
            nexts[row], firsts[due] = firsts[due], row

    def crossed(one: np.ndarray, other: np.ndarray, layer: int, height: int, a: float, b: float) -> float:
        return a * in_layer(one[height], layer, knee) + b * in_layer(other[height], layer, knee)

    for row in range(rows):
        wait(row, int(min(max(places[row], 0), count - 2)), 0)
    for plane in range(planes):
        one, other, share = flat[lines[plane, 0] :], flat[lines[plane, 1] :], shares[plane]
        while firsts[plane] != _NO_RAY:
            row = _index(firsts[plane])
            firsts[plane] = nexts[row]
            old, new = heights[row], heights[row] + (1 if slopes[row] >= 0 else -1)
            place, slope, depth = places[row], slopes[row], depths[row]
            for layer in range(layers):
                if exact:
                    a, b = _weights(share, span[0] - plane, min(span[1], depth) - plane, True)
                    ended = sums[layer, _index(old)] + crossed(one, other, layer, _index(old), a, b)
                    begun = sums[layer, _index(new)] + crossed(one, other, layer, _index(new), a, b)
                else:
                    ended = _blended(sums, moments, layer, old, place, slope)
                    begun = _blended(sums, moments, layer, new, place, slope)
                results[layer, row] += ended - before[layer, row]
                before[layer, row] = begun
            wait(row, new, plane)
        a, b = _weights(share, span[0] - plane, span[1] - plane, exact)
        for height in range(count):
            for layer in range(layers):
                value = crossed(one, other, layer, height, a, b)
                sums[layer, height] += value
                if not exact:
                    moments[layer, height] += plane * value
    for layer in range(layers):
        for row in range(rows):
            last = heights[row]
            ended = (
                sums[layer, last] if exact else _blended(sums, moments, layer, last, places[row], slopes[row])
            )
            results[layer, row] += ended - before[layer, row]
    return results


@kernel
def _trace_sheet(
    voxels: np.ndarray,
    matrix: np.ndarray,
    ends: Span,
    column: int,
    rows: int,
    box: np.ndarray,
    exact: bool,
    knee: float | None,
) -> np.ndarray:
    """The integrals over `t` of a column's rays, for each layer."""
    deep, high, wide = voxels.shape
    strides, counts = (1, wide, wide * high), (wide, high, deep)
    origin, heading = at_pixel(matrix, ORIGIN, column, 0), at_pixel(matrix, HEADING, column, 0)
    start, end = inside(origin, heading, ends, box)
    if not start < end:
        return np.zeros((layers_of(knee), rows))
    axis, across = (1, 2) if abs(heading[1]) >= abs(heading[2]) else (2, 1)
    pace, sideways = heading[axis], heading[across] / heading[axis]
    if pace < 0:
        start, end, ends = end, start, ends[::-1]
    first = max(math.floor(origin[axis] + start * pace), 0)
    planes = max(min(math.floor(origin[axis] + end * pace) + 1, counts[axis] - 2 * PAD) - first, 0)

    # From here on, depths count in planes from the first one that the sheet meets.
    depth = origin[axis] - first
    lines, shares = np.empty((planes, 2), np.int64), np.empty(planes)
    for plane in range(planes):
        place = origin[across] + (plane + 0.5 - depth) * sideways
        one, other, shares[plane] = _lines_at(place, sideways, counts[across], exact)
        at = (first + plane + PAD) * strides[axis]
        lines[plane, 0], lines[plane, 1] = at + one * strides[across], at + other * strides[across]
    places, slopes = np.empty(rows), np.empty(rows)
    for row in range(rows):
        slopes[row] = at_pixel(matrix, HEADING, column, row)[0] / pace + 0.0  # never -0
        places[row] = at_pixel(matrix, ORIGIN, column, row)[0] - depth * slopes[row] + PAD
        if not exact:  # samples are in the middle of a plane, and values in the middle of a voxel
            places[row] += (slopes[row] - 1) / 2
    span = depth + ends[0] * pace, depth + ends[1] * pace
    return _sweep(voxels.reshape(-1), lines, shares, span, wide, places, slopes, exact, knee) / abs(pace)


@kernel
def trace_bands(
    first: int,
    stop: int,
    pictures: np.ndarray,
    views: np.ndarray,
    voxels: np.ndarray,
    matrices: np.ndarray,
    all_ends: np.ndarray,
    crop: np.ndarray,
    method: int,
    projection: int,
    knee: float | None,
) -> None:
    """Like `tiles.trace_bands`, for views that are `suited`."""
    (rows, columns), layers, box = pictures.shape[2:], layers_of(knee), box_of(voxels, method)
    box[0, 0], box[1, 0] = -np.inf, np.inf
    results = np.empty((layers, BAND_COLUMNS, rows), np.float32)  # so that pictures are written by rows
    for band in range(first, stop):
        index, left = divmod(band, math.ceil(columns / BAND_COLUMNS))
        view, left = views[index], left * BAND_COLUMNS
        matrix, ends = matrices[view], (all_ends[view, 0], all_ends[view, 1])
        width = min(BAND_COLUMNS, columns - left)
        for i in range(width):
            integrals = _trace_sheet(voxels, matrix, ends, left + i, rows, box, method == SIDDON, knee)
            for row in range(rows):
                scale = scale_of(matrix, ends, left + i, row, crop, projection)
                for layer in range(layers):
                    results[layer, i, row] = integrals[layer, row] * scale
        for layer in range(layers):
            for row in range(rows):
                for i in range(width):
                    pictures[layer, view, row, left + i] = results[layer, i, row]
