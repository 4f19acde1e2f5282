"""The exact shadow on the CPU: the twin of `kernels/exact.cu`, which explains it."""

import math

import numpy as np
from numba import uint64 as u64

from skiagraph.core.jit import compile_formulas, higher, inline, kernel
from skiagraph.terrain.cpu.shadows import peak
from skiagraph.terrain.sunlight import formulas, rays
from skiagraph.terrain.sunlight.rays import BLOCK_BITS, LANE, LANE_BITS, LEVELS, Sky

compile_formulas(formulas)
own_sun, course = inline(rays.own_sun), inline(rays.course)


@kernel
def block_maxima(start: int, stop: int, source: np.ndarray, stride: int, count: int, out: np.ndarray) -> None:
    rows, columns = source.shape
    for y in range(start, stop):
        for x in range(out.shape[1]):
            top = np.float32(-np.inf)
            for j in range(y * stride, min(y * stride + count, rows)):
                for i in range(x * stride, min(x * stride + count, columns)):
                    top = higher(top, source[u64(j), u64(i)])
            out[y, x] = top


@kernel
def march_rows(
    start: int,
    stop: int,
    surface: tuple,
    sky: Sky,
    heights: np.ndarray,
    maxima: np.ndarray,
    starts: np.ndarray,
    height_range: tuple[float, float],
    tally: tuple[float, float],
    out: np.ndarray,
) -> None:
    """Add the tally's weight where the shadow ends below its height. If that is NaN, store the shadow."""
    by_row, by_column, air, fall = surface
    (lowest, highest), (weight, above) = height_range, tally
    cells = heights.ravel()
    for row in range(start, stop):
        metric = by_row[row]
        for column in range(heights.shape[1]):
            shadow = own = float(heights[row, column])
            if own == own:
                south, east, tangent, _ = own_sun(
                    sky, air, row, column, metric[0], metric[1], by_column[column, 0], by_column[column, 1]
                )
                shadow = higher(formulas.limb_shadow(tangent, fall, own - lowest), above)
                if shadow < math.inf:
                    ray = course(south, east, metric, fall > 0), tangent, fall
                    shadow = _march(
                        cells, heights.shape, maxima, starts, highest, row, column, ray, shadow, above
                    )
            if above != above:
                out[row, column] = shadow
            elif shadow <= above:
                out[row, column] += np.float32(weight)


@inline
def _march(
    cells: np.ndarray,
    shape: tuple[int, int],
    maxima: np.ndarray,
    starts: np.ndarray,
    highest: float,
    row: int,
    column: int,
    ray: tuple,
    shadow: float,
    enough: float,
) -> float:
    (by_rows, sense, most, drift, curl, length, stretch), tangent, fall = ray
    rows, columns = shape
    step, steps, step_stride = (row, rows, columns) if by_rows else (column, columns, 1)
    lane, lanes, lane_stride = (column, columns, 1) if by_rows else (row, rows, columns)
    own, last = (
        np.float64(cells[u64(row * columns + column)]),
        min(steps - 1 - step if sense > 0 else step, most),
    )
    top, arch = own + shadow, stretch * tangent + fall * length * length
    k = level = 0
    while k < last:
        place = lane * LANE + k * (drift + k * curl)
        metres = k * (length + k * stretch)
        low, slope = metres * (tangent + metres * fall), tangent + 2 * fall * metres
        gone = curl <= 0 if place < 0 else place > (lanes - 1) * LANE and curl >= 0
        if gone or (slope >= 0 and low + top >= highest) or shadow > enough:
            break
        shift, at = BLOCK_BITS + level, step + sense * k
        block = (at - (sense < 0)) >> shift
        edge = (block + (sense > 0)) << shift
        stop = min(k + abs(edge - at), last)
        to, bulge = lane * LANE + stop * (drift + stop * curl), abs(curl) * (stop - k) * (stop - k) >> 2
        width = ((columns - 1) >> shift) + 1
        first, pitch = (block * width, 1) if by_rows else (block, width)
        if slope < 0:
            low += slope * (stop * (length + stop * stretch) - metres)
        i = max((min(place, to) - bulge) >> LANE_BITS, 0) >> shift
        right = min((max(place, to) + bulge) >> LANE_BITS, lanes - 1) >> shift
        while i <= right and maxima[u64(starts[u64(level)] + first + i * pitch)] <= top + low:
            i += 1
        if i > right:
            k = stop
            level += (level + 1 < LEVELS) & (edge >> shift & 1 == 0)
            continue
        if level:
            level -= 1
            continue
        while k < stop:
            to = lane * LANE + (k + 1) * (drift + (k + 1) * curl)
            turn = 1 if to >= place else -1
            near = (step + sense * k) * step_stride
            far = near + sense * step_stride
            i = (place if turn > 0 else place + LANE - 1) >> LANE_BITS
            part, pace = turn * (place - i * LANE), turn * (to - place)
            near_here, far_here = _pair(cells, near, far, i, lanes, lane_stride)
            near_next, far_next = _pair(cells, near, far, i + turn, lanes, lane_stride)
            begin, done = (
                _between(near_here, near_next, part) - _climb(k, length, stretch, tangent, fall),
                0.0,
            )
            while True:
                crosses = part + pace > LANE
                share = (LANE - part) / pace if crosses else 1.0
                land = (
                    near_next + share * (far_next - near_next)
                    if crosses
                    else _between(far_here, far_next, part + pace)
                )
                end = land - _climb(k + share, length, stretch, tangent, fall)
                twist = far_next - far_here - (near_next - near_here)
                bend = (twist * pace * (1 / LANE) - arch) * (share - done) ** 2
                top = higher(top, end)
                if bend < -abs(end - begin):  # the parabola's crest lies between its ends
                    top = higher(top, peak(begin, end - begin - bend, bend))
                if not crosses:
                    break
                begin, done, part, i = end, share, part - LANE, i + turn
                near_here, far_here = near_next, far_next
                near_next, far_next = _pair(cells, near, far, i + turn, lanes, lane_stride)
            k, place = k + 1, to
        shadow = shadow if top == own + shadow else top - own
    return shadow


@inline
def _pair(cells: np.ndarray, near: int, far: int, lane: int, lanes: int, stride: int) -> tuple[float, float]:
    if u64(lane) >= u64(lanes):
        return math.nan, math.nan
    return np.float64(cells[u64(near + lane * stride)]), np.float64(cells[u64(far + lane * stride)])


@inline
def _between(a: float, b: float, part: int) -> float:
    return a if part == 0 else b if part == LANE else a + part * (1 / LANE) * (b - a)


@inline
def _climb(steps: float, length: float, stretch: float, tangent: float, fall: float) -> float:
    metres = steps * (length + steps * stretch)
    return metres * (tangent + metres * fall)
