"""Rays in any pose on the CPU, a tile at a time.

For `joseph` and `siddon`, all rays of a tile go through one voxel plane before the next, so they share cache
lines and vectors. Bound by the loads: two pairs of voxels for each ray in each plane.
"""

import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from skiagraph.core.jit import compile_formulas, kernel, prefetch
from skiagraph.xray import formulas
from skiagraph.xray.cpu.projection import (
    BAND_COLUMNS,
    HEADING,
    LINEAR,
    MARCH,
    MAXIMUM,
    ORIGIN,
    PAD,
    SIDDON,
    Four,
    Span,
    Triple,
    advance,
    at_pixel,
    blend,
    box_of,
    evenly,
    four_in_layer,
    gather,
    inside,
    layers_of,
    leap,
    main_axes,
    scale_of,
)

compile_formulas(formulas)

_TILE_ROWS = 32  # a column of pixels mostly runs along cache lines; with more, a tile outgrows the L1 cache
_TILE = _TILE_ROWS * BAND_COLUMNS
_PLANES_AHEAD = 2
_VOXELS_PER_LINE = 16
_NOWHERE = 2**30

Patch = tuple[float, float, float, float]
"""Where a tile meets a plane: the middle and half the width along u, then along v."""

_f32: Any = np.float32
_ZERO, _ONE = _f32(0), _f32(1)  # plain literals would turn sums into float64
_index = np.uint64  # an unsigned index needs no test for counting from the end


@kernel
def _describe(
    origin: Triple, heading: Triple, span: Span, ends: Span, exact: bool, lane: np.ndarray
) -> tuple[int, int, int]:
    """Put a ray in `lane`. Returns its main axis, and its first and last plane.

    Its place (u, v) in a plane, rounded down, is the first of the 2 x 2 voxels that it needs there.
    """
    a, b, axis = main_axes(heading)
    pace, base = heading[axis], origin[axis]
    if pace < 0:
        span, ends = span[::-1], ends[::-1]
    du, dv = heading[a] / pace, heading[b] / pace
    lane[0], lane[1] = origin[a] + (0.5 - base) * du + PAD - (abs(du) if exact else 1) / 2, du
    lane[2], lane[3] = origin[b] + (0.5 - base) * dv + PAD - (abs(dv) if exact else 1) / 2, dv
    lane[4], lane[5] = base + ends[0] * pace, base + ends[1] * pace
    return axis, math.floor(base + span[0] * pace), math.floor(base + span[1] * pace)


@kernel
def _bounds(starts: np.ndarray, slopes: np.ndarray, chosen: np.ndarray, plane: int) -> Span:
    """The middle and half the width of the chosen rays' places in a plane, along one of its axes."""
    low, high = math.inf, -math.inf
    for lane in range(_TILE):
        if chosen[lane]:
            place = starts[lane] + plane * slopes[lane]
            low, high = min(low, place), max(high, place)
    return (low + high) / 2 + 0.5 - PAD, (high - low) / 2


@kernel
def _between(one: Patch, other: Patch, t: float) -> Patch:
    (a, b, c, d), (e, f, g, h) = one, other
    return a + t * (e - a), b + t * (f - b), c + t * (g - c), d + t * (h - d)


@kernel
def _ask_for(flat: np.ndarray, plane: int, v_stride: int, patch: Patch) -> None:
    """Prefetch a patch, which the processor cannot foresee, unless the rays are too far apart to use it."""
    u, half_u, v, half_v = patch
    if (2 * half_u / _VOXELS_PER_LINE + 1) * (2 * half_v + 2) > _TILE:
        return
    left, right = int(u - half_u + PAD - 0.5), int(u + half_u + PAD + 0.5)
    for j in range(int(v - half_v + PAD - 0.5), int(v + half_v + PAD + 1.5)):
        for i in range(left, right, _VOXELS_PER_LINE):
            prefetch(flat, plane + j * v_stride + i)
        prefetch(flat, plane + j * v_stride + right)


@kernel
def _whole_planes(lows: np.ndarray, highs: np.ndarray, chosen: np.ndarray) -> Span:
    """The first and the last plane that all chosen rays cross whole between their source and detector."""
    low, high = -math.inf, math.inf
    for lane in range(_TILE):
        if chosen[lane]:
            low, high = max(low, lows[lane]), min(high, highs[lane])
    return low, high - 1


@kernel
def _clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def _within(low: float, high: float, plane: float) -> Span:
    """The part of a plane's thickness that lies between the source and the detector."""
    return _clamp(low - plane, _ZERO, _ONE), _clamp(high - plane, _ZERO, _ONE)


@kernel
def _four(upper: np.ndarray, lower: np.ndarray, lane: int) -> Four:
    return upper[2 * lane], upper[2 * lane + 1], lower[2 * lane], lower[2 * lane + 1]


@kernel
def _crossing(fraction: float, slope: float) -> float:
    """How far through a plane a ray changes from one of its two voxels to the other."""
    way: float = (_ONE - fraction) / abs(slope)
    return _ONE - way if slope < 0 else way


@kernel
def _exactly(
    result: float, four: Four, fu: float, fv: float, du: float, dv: float, span: Span, largest: bool
) -> float:
    """Gather the three voxels or fewer that a ray passes within `span` of one plane."""
    (a, b, c, d), (start, end) = four, span
    a, b, c, d = (b, a, d, c) if du < 0 else (a, b, c, d)
    a, b, c, d = (c, d, a, b) if dv < 0 else (a, b, c, d)
    at_u, at_v = _clamp(_crossing(fu, du), start, end), _clamp(_crossing(fv, dv), start, end)
    result = gather(result, a, min(at_u, at_v) - start, largest)
    result = gather(result, b if at_u < at_v else c, abs(at_u - at_v), largest)
    return gather(result, d, end - max(at_u, at_v), largest)


@kernel
def _add_slopes(
    sums: np.ndarray,
    upper: np.ndarray,
    lower: np.ndarray,
    fu: np.ndarray,
    fv: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    k: float,
) -> None:
    for lane in range(_TILE):
        (a, b, c, d), (start, end) = _four(upper, lower, lane), _within(lows[lane], highs[lane], k)
        near, far, weight = a + fu[lane] * (b - a), c + fu[lane] * (d - c), end - start
        across, down = weight * (b - a + fv[lane] * (d - c - b + a)), weight * (far - near)
        sums[lane] += weight * near + fv[lane] * down
        sums[_TILE + lane] += across
        sums[2 * _TILE + lane] += down
        sums[3 * _TILE + lane] += k * across
        sums[4 * _TILE + lane] += k * down


@kernel
def _put_derivatives(
    pictures: np.ndarray,
    at: tuple[int, int, int],
    matrix: np.ndarray,
    sums: np.ndarray,
    lane: int,
    scale: float,
    motions: np.ndarray,
) -> None:
    view, row, column = at
    origin, heading = at_pixel(matrix, ORIGIN, column, row), at_pixel(matrix, HEADING, column, row)
    a, b, axis = main_axes(heading)
    way = origin[axis], heading[a] / heading[axis], heading[b] / heading[axis], heading[axis]
    by = formulas.by_ray(
        sums[0, lane],
        np.float64(sums[1, lane]),
        np.float64(sums[2, lane]),
        sums[3, lane],
        sums[4, lane],
        *way,
    )
    for n in range(6):
        slope = 0.0
        for place, along in enumerate((a, b, axis)):
            x, y, z, w = (
                motions[n, along, 0],
                motions[n, along, 1],
                motions[n, along, 2],
                motions[n, along, 3],
            )
            slope += by[place] * (x * origin[0] + y * origin[1] + z * origin[2] + w)
            slope += by[3 + place] * (x * heading[0] + y * heading[1] + z * heading[2])
        pictures[1 + n, view, row, column] = scale * slope


@kernel
def _through_planes(
    voxels: np.ndarray,
    clearance: np.ndarray,
    index_type: Any,
    axis: int,
    planes: np.ndarray,
    lanes: np.ndarray,
    chosen: np.ndarray,
    exact: bool,
    largest: bool,
    knee: float | None,
    motions: np.ndarray | None,
) -> np.ndarray:
    """The sums of a tile's `chosen` rays, which mainly follow `axis`, for each layer.

    With `motions` they are the five that `formulas.by_ray` takes.

    Within a plane a ray meets 2 x 2 voxels at most, which `joseph` blends and `siddon` weighs by length.
    A plane is skipped if the tile meets only empty space in it.
    The loads have a loop of their own, which stays scalar: on many processors that beats gather instructions.
    """
    deep, high, wide = voxels.shape
    strides, counts, flat = (1, wide, wide * high), (wide, high, deep), voxels.reshape(-1)
    a, b = (1, 2) if axis == 0 else (0, 2) if axis == 1 else (0, 1)
    u_stride, v_stride, u_most, v_most = strides[a], strides[b], _f32(counts[a] - 2), _f32(counts[b] - 2)
    us, dus, vs, dvs, lows, highs = lanes[0], lanes[1], lanes[2], lanes[3], lanes[4], lanes[5]
    corners, fu, fv = np.empty(_TILE, index_type), np.empty(_TILE, _f32), np.empty(_TILE, _f32)
    pairs = as_strided(flat[:2].view(np.uint64), (flat.size - 1,), (4,))  # each voxel with the next
    upper_pairs, lower_pairs = np.empty(_TILE, np.uint64), np.empty(_TILE, np.uint64)
    upper, lower = upper_pairs.view(_f32), lower_pairs.view(_f32)
    sums, right, down = (
        np.zeros((layers_of(knee) if motions is None else 5, _TILE), _f32),
        _index(u_stride),
        _index(v_stride),
    )
    first, last = planes
    near = _bounds(us, dus, chosen, first) + _bounds(vs, dvs, chosen, first)
    far = _bounds(us, dus, chosen, last) + _bounds(vs, dvs, chosen, last)
    per_plane, whole = 1 / max(last - first, 1), _whole_planes(lows, highs, chosen)
    for plane in range(max(first, 0), min(last + 1, counts[axis] - 2 * PAD)):
        if clearance.size:
            (p, half_u, q, half_v), w = _between(near, far, (plane - first) * per_plane), plane + 0.5
            x, y, z = (w, p, q) if axis == 0 else (p, w, q) if axis == 1 else (p, q, w)
            if leap(clearance, x, y, z) >= max(half_u, half_v):
                continue
        ahead = plane + _PLANES_AHEAD
        if u_stride == 1 and ahead <= last:
            patch = _between(near, far, (ahead - first) * per_plane)
            _ask_for(flat, (ahead + PAD) * strides[axis], v_stride, patch)
        k, base = _f32(plane), _index((plane + PAD) * strides[axis])
        for lane in range(_TILE):
            u = _clamp(us[lane] + k * dus[lane], _ZERO, u_most)
            v = _clamp(vs[lane] + k * dvs[lane], _ZERO, v_most)
            i, j = np.int32(u), np.int32(v)
            fu[lane], fv[lane] = u - _f32(i), v - _f32(j)
            corners[lane] = base + np.uint32(i) * np.uint32(u_stride) + np.uint32(j) * np.uint32(v_stride)
        for lane in range(_TILE):
            at = corners[lane]
            if u_stride == 1:
                upper_pairs[lane], lower_pairs[lane] = pairs[at], pairs[at + down]
            else:
                upper[2 * lane], upper[2 * lane + 1] = flat[at], flat[at + right]
                lower[2 * lane], lower[2 * lane + 1] = flat[at + down], flat[at + down + right]
        if motions is not None:
            _add_slopes(sums.reshape(-1), upper, lower, fu, fv, lows, highs, k)
        elif exact:
            for lane in range(_TILE):
                four, span = _four(upper, lower, lane), _within(lows[lane], highs[lane], k)
                way = fu[lane], fv[lane], dus[lane], dvs[lane], span
                sums[0, lane] = _exactly(sums[0, lane], four, *way, largest)
                if knee is not None:
                    sums[1, lane] = _exactly(sums[1, lane], four_in_layer(four, 1, knee), *way, largest)
        elif whole[0] <= plane <= whole[1] and not largest:
            for lane in range(_TILE):
                four, place = _four(upper, lower, lane), (fu[lane], fv[lane])
                sums[0, lane] += blend(four, *place)
                if knee is not None:
                    sums[1, lane] += blend(four_in_layer(four, 1, knee), *place)
        else:
            for lane in range(_TILE):
                four, span = _four(upper, lower, lane), _within(lows[lane], highs[lane], k)
                place, weight = (fu[lane], fv[lane]), span[1] - span[0]
                sums[0, lane] = gather(sums[0, lane], blend(four, *place), weight, largest)
                if knee is not None:
                    sums[1, lane] += blend(four_in_layer(four, 1, knee), *place) * weight
    return sums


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
    clearance: np.ndarray,
    index_type: Any,
    motions: np.ndarray | None,
) -> None:
    """Trace rays a tile at a time. A band is a column of tiles in the picture of one of the `views`.

    An empty `clearance` skips nothing. `index_type` can count the voxels; a narrow one makes wider vectors.
    """
    largest, exact, (rows, columns) = projection == MAXIMUM, method == SIDDON, pictures.shape[2:]
    flat, strides = voxels.reshape(-1), (voxels.shape[2], voxels.shape[2] * voxels.shape[1])
    box, lanes = box_of(voxels, method), np.zeros((6, _TILE), _f32)
    chosen, scales, planes = np.zeros((3, _TILE), np.bool_), np.zeros(_TILE), np.zeros((3, 2), np.int64)
    for band in range(first, stop):
        index, left = divmod(band, math.ceil(columns / BAND_COLUMNS))
        view, left = views[index], left * BAND_COLUMNS
        matrix, ends = matrices[view], (all_ends[view, 0], all_ends[view, 1])
        for top in range(0, rows, _TILE_ROWS):
            for axis in range(3):
                planes[axis, 0], planes[axis, 1] = _NOWHERE, -_NOWHERE
            for lane in range(_TILE):
                row, column = top + lane % _TILE_ROWS, left + lane // _TILE_ROWS
                if row >= rows or column >= columns:
                    continue
                origin, heading = (
                    at_pixel(matrix, ORIGIN, column, row),
                    at_pixel(matrix, HEADING, column, row),
                )
                start, end = inside(origin, heading, ends, box)
                if clearance.size and start < end and method in (MARCH, LINEAR):
                    start = advance(clearance, origin, heading, start, end)
                    end = advance(clearance, origin, heading, end, start)
                for layer in range(len(pictures)):
                    pictures[layer, view, row, column] = 0
                if not start < end:
                    continue
                scale = scale_of(matrix, ends, column, row, crop, projection)
                if method in (MARCH, LINEAR):
                    results = evenly(
                        flat, strides, origin, heading, (start, end), ends, largest, method == LINEAR, knee
                    )
                    for layer in range(layers_of(knee)):
                        pictures[layer, view, row, column] = scale * results[layer]
                else:
                    axis, low, high = _describe(origin, heading, (start, end), ends, exact, lanes[:, lane])
                    planes[axis, 0], planes[axis, 1] = min(planes[axis, 0], low), max(planes[axis, 1], high)
                    chosen[axis, lane], scales[lane] = True, 1 if largest else scale / abs(heading[axis])
            for axis in range(3):
                if planes[axis, 0] <= planes[axis, 1]:
                    sums = _through_planes(
                        voxels,
                        clearance,
                        index_type,
                        axis,
                        planes[axis],
                        lanes,
                        chosen[axis],
                        exact,
                        largest,
                        knee,
                        motions,
                    )
                    for lane in range(_TILE):
                        if chosen[axis, lane]:
                            row, column = top + lane % _TILE_ROWS, left + lane // _TILE_ROWS
                            for layer in range(layers_of(knee)):
                                pictures[layer, view, row, column] = sums[layer, lane] * scales[lane]
                            if motions is not None:
                                _put_derivatives(
                                    pictures, (view, row, column), matrix, sums, lane, scales[lane], motions
                                )
                            chosen[axis, lane] = False
