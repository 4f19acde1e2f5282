"""Shadow heights on the CPU, by the method of `kernels/scan.cu`.

The inner loops run across neighbouring rays, which all take the same turns, so they compile to vector code.
Indices are unsigned where that matters, since Numba's wrap-around for negative ones would prevent it.
"""

import math

import numpy as np
from numba import float32 as f32
from numba import uint64 as u64

from skiagraph.core.jit import higher, inline, kernel, prefetch
from skiagraph.terrain.sunlight.sweep import EMPTY, NEAR_STEPS

BAND_LINES = 480
"""Lines that one thread takes through the map together: its tiles stay in the cache."""
_STEPS = 32
_PITCH = BAND_LINES + _STEPS + 16
_AHEAD = 8  # lanes
_CACHE_LINE = 16  # cells


@inline
def _mix(a: float, b: float, share: float) -> float:
    return a + share * (b - a)


@inline
def _arrival(offset: float, drift: float) -> tuple[int, float, float]:
    shift = math.floor(offset)
    share = offset - shift
    return shift, f32(share), f32(share / drift if share < drift else np.nan)


@inline
def _crest(
    top: float, at: tuple, here: float, beside: float, behind: float, sink: float, lift: float
) -> float:
    _, share, back = at
    top = higher(top, (_mix(here, beside, share) if share > 0 else here) + lift)
    return higher(top, here + back * (behind - here - sink) + lift)


@inline
def peak(start: float, slope: float, bend: float) -> float:
    """A parabola's highest value from 0 to 1, where it opens downwards."""
    t = higher(f32(0), f32(-0.5) * slope / bend)
    t = t if t < f32(1) else f32(1)
    return start + t * (slope + t * bend)


@inline
def _copy(
    to: np.ndarray, at: int, to_stride: int, of: np.ndarray, first: int, stride: int, count: int
) -> None:
    if to_stride == 1 and stride == 1:
        for n in range(count):
            to[u64(at) + u64(n)] = of[u64(first) + u64(n)]
    elif to_stride == 1 and stride == -1:
        for n in range(count):
            to[u64(at) + u64(n)] = of[u64(first) - u64(n)]
    elif to_stride == -1 and stride == 1:
        for n in range(count):
            to[u64(at) - u64(n)] = of[u64(first) + u64(n)]
    else:
        for n in range(count):
            to[u64(at + n * to_stride)] = of[u64(first + n * stride)]


@inline
def _ask_ahead(cells: np.ndarray, at: int, step_stride: int, lane_stride: int) -> None:
    """With the sun in the east or west each lane is a row of its own, and would wait for memory."""
    for step in range(0, _STEPS + _CACHE_LINE + 1, _CACHE_LINE):
        prefetch(cells, at + _AHEAD * lane_stride + min(step, _STEPS + NEAR_STEPS - 1) * step_stride)


@kernel
def _load(tile: np.ndarray, heights: np.ndarray, frame: tuple, step: int, lane: int) -> None:
    """Fill a tile whose first cell is (step, lane)."""
    origin, step_stride, lane_stride, steps, lanes = frame
    j0, j1 = max(step, 0), min(step + _STEPS + NEAR_STEPS, steps)
    i0, i1 = max(lane, 0), min(lane + _PITCH, lanes)
    if (j1 - j0) * (i1 - i0) < len(tile):
        tile[:] = np.nan
    first, at = origin + j0 * step_stride + i0 * lane_stride, (j0 - step) * _PITCH + i0 - lane
    if abs(lane_stride) == 1:
        for j in range(j1 - j0):
            _copy(tile, at + j * _PITCH, 1, heights, first + j * step_stride, lane_stride, i1 - i0)
    else:
        for i in range(i1 - i0):
            _ask_ahead(heights, first + i * lane_stride, step_stride, lane_stride)
            _copy(tile, at + i, _PITCH, heights, first + i * lane_stride, step_stride, j1 - j0)
    if 2 <= lanes - lane < _PITCH:
        for past in range(lanes - lane, len(tile), _PITCH):  # see past_the_edge in sweep.cuh
            last = tile[past - 1]
            tile[past] = -higher(-last, tile[past - 2] - f32(2) * last)


@kernel
def _warp(tile: np.ndarray, step: float, lane: float, bow: float, tilt: float) -> None:
    """See `Sweep.bow`. The tile's first cell lies so far from the map's middle."""
    for n in range(_STEPS + NEAR_STEPS):
        j = step + n
        first, per_lane = f32(j * (bow * j + tilt * lane)), f32(j * tilt)
        for i in range(_PITCH):
            tile[u64(n * _PITCH + i)] += first + per_lane * f32(np.int32(i))


@kernel
def _store(
    values: np.ndarray, tile: np.ndarray, frame: tuple, step: int, lane: int, spans: np.ndarray
) -> None:
    """Write out columns `spans[n, 0]` to `spans[n, 1]` of each row n. Neither bound ever falls."""
    origin, step_stride, lane_stride, steps, _ = frame
    count, corner = min(_STEPS, steps - step), origin + step * step_stride + lane * lane_stride
    if abs(lane_stride) == 1:
        for n in range(count):
            low, high = spans[n, 0], spans[n, 1]
            at = corner + n * step_stride + low * lane_stride
            _copy(values, at, lane_stride, tile, n * _PITCH + low, 1, high - low)
        return
    first = stop = 0
    for i in range(spans[0, 0], spans[count - 1, 1]):
        while stop < count and spans[stop, 0] <= i:
            stop += 1
        while spans[first, 1] <= i:
            first += 1
        _ask_ahead(values, corner + i * lane_stride, step_stride, lane_stride)
        at = corner + i * lane_stride + first * step_stride
        _copy(values, at, step_stride, tile, first * _PITCH + i, _PITCH, stop - first)


@kernel
def scan_bands(
    start: int,
    stop: int,
    heights: np.ndarray,
    values: np.ndarray,
    frame: tuple,
    drift: float,
    sink: float,
    bow: float,
    tilt: float,
    phase: float,
) -> None:
    """Bands count back from the last lane. Each has the cells between its lines, and waits for no other."""
    steps, lanes = frame[3:]
    tile, shadows = np.empty((_STEPS + NEAR_STEPS) * _PITCH, f32), np.empty(_STEPS * _PITCH, f32)
    tops, spans = np.empty(2 * _PITCH, f32), np.empty((_STEPS, 2), np.int64)
    for band in range(start, stop):
        line = lanes - (band + 1) * BAND_LINES
        tops[:] = EMPTY
        for step in range(0, steps, _STEPS):
            lane = line + math.floor((step - NEAR_STEPS) * drift) - 2
            if lane + _PITCH <= 0 or lane >= lanes:
                continue
            _load(tile, heights, frame, step - NEAR_STEPS, lane)
            if bow or tilt:
                _warp(tile, step - NEAR_STEPS - (steps - 1) / 2, lane - (lanes - 1) / 2, bow, tilt)
            for n in range(_STEPS):
                # Lines run NEAR_STEPS behind the cells. Tops are kept as at the tile's first step.
                offset = phase + (step + n) * drift
                lead = line + math.ceil(offset)
                low, high = min(max(-lead, 0), BAND_LINES), min(max(lanes - lead, 0), BAND_LINES)
                spans[n, 0] = min(max(lead, 0), lanes) - lane
                spans[n, 1] = min(max(lead + BAND_LINES, 0), lanes) - lane
                at, between = n * _PITCH + lead - lane, math.ceil(offset) - offset
                _shade(shadows, tile, tops, at, low, high, between, n, drift, f32(sink))
                for family in range(2):
                    arrival = _arrival(phase + (step + n + 1 - NEAR_STEPS) * drift + family / 2, drift)
                    first = line + arrival[0]
                    low, high = max(-first, 0), min(lanes - first, BAND_LINES + 1)
                    at = (n + 1) * _PITCH + first - lane
                    _advance(tops, family * _PITCH, tile, at, low, high, arrival, f32(sink), n + 1)
            for k in range(len(tops)):
                tops[k] -= f32(_STEPS * sink)
            _store(values, shadows, frame, step, lane, spans)


@inline
def _advance(
    tops: np.ndarray,
    row: int,
    tile: np.ndarray,
    at: int,
    low: int,
    high: int,
    arrival: tuple,
    sink: float,
    n: int,
) -> None:
    top, here, lift = u64(row + low), u64(at + low), f32(n) * sink
    for count in range(high - low):
        k = u64(count)
        ground = tile[here + k], tile[here + k + u64(1)], tile[here + k - u64(_PITCH)]
        tops[top + k] = _crest(tops[top + k], arrival, ground[0], ground[1], ground[2], sink, lift)


@inline
def _shade(
    shadows: np.ndarray,
    tile: np.ndarray,
    tops: np.ndarray,
    at: int,
    low: int,
    high: int,
    between: float,
    n: int,
    drift: float,
    sink: float,
) -> None:
    """Each cell's own four steps, then the two lines beside its ray."""
    out, cell = u64(at + low), u64(at + low + NEAR_STEPS * _PITCH)
    a1, a2, a3, a4 = (
        _arrival(drift, drift),
        _arrival(2 * drift, drift),
        _arrival(3 * drift, drift),
        _arrival(4 * drift, drift),
    )
    one, row = u64(1), u64(_PITCH)
    c1, c2 = cell - u64(_PITCH + a1[0]), cell - u64(2 * _PITCH + a2[0])
    c3, c4 = cell - u64(3 * _PITCH + a3[0]), cell - u64(4 * _PITCH + a4[0])
    whole, half = u64(low + (between >= 0.5)), u64(_PITCH + low)
    share, fall, pace = f32(abs(2 * between - 1)), f32(n + NEAR_STEPS) * sink, f32(drift)
    for count in range(high - low):
        k = u64(count)
        own, b0, ahead = tile[cell + k], tile[cell + k - one], tile[cell + k - row]
        bend = pace * (tile[cell + k - row - one] - ahead - (b0 - own))
        top = higher(own, peak(own, pace * (b0 - own) + (ahead - own - sink), bend))
        b1, b2, b3 = tile[c1 + k - one], tile[c2 + k - one], tile[c3 + k - one]
        top = _crest(top, a1, tile[c1 + k], b1, b0, -sink, -sink)
        top = _crest(top, a2, tile[c2 + k], b2, b1, -sink, f32(-2) * sink)
        top = _crest(top, a3, tile[c3 + k], b3, b2, -sink, f32(-3) * sink)
        top = _crest(top, a4, tile[c4 + k], tile[c4 + k - one], b3, -sink, f32(-4) * sink)
        far = share * tops[whole + k] + (f32(1) - share) * tops[half + k] - fall
        shadows[out + k] = higher(top, far) - own
