"""Rays in any pose on the CPU: twins of `kernels/project.cu`, which explains the methods.

Densities are float32 with a border of zeros `PAD` voxels deep, so that no sample needs a bounds check.
A `knee` adds a second layer to the pictures. Numba compiles that apart, so None costs nothing.
"""

import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from skiagraph.core.jit import higher, kernel
from skiagraph.xray.rays import BRICK

PAD = 2
BAND_COLUMNS, _TILE_ROWS = 16, 16
_TILE = _TILE_ROWS * BAND_COLUMNS
_NOWHERE = 2**30
JOSEPH, SIDDON, MARCH, LINEAR = range(4)  # in the order of the parameters' choices
XRAY, MAXIMUM, MEAN = range(3)
ORIGIN, HEADING, HEADING_MM = range(3)

Span = tuple[float, float]
Triple = tuple[float, float, float]
Four = tuple[float, float, float, float]

_f32: Any = np.float32
_ZERO, _ONE = _f32(0), _f32(1)  # plain literals would turn sums into float64
_index = np.uint64  # an unsigned index needs no test for counting from the end


@kernel
def at_pixel(matrix: np.ndarray, vector: int, column: int, row: int) -> Triple:
    return (
        matrix[vector, 0, 0] * column + matrix[vector, 1, 0] * row + matrix[vector, 2, 0],
        matrix[vector, 0, 1] * column + matrix[vector, 1, 1] * row + matrix[vector, 2, 1],
        matrix[vector, 0, 2] * column + matrix[vector, 1, 2] * row + matrix[vector, 2, 2],
    )


@kernel
def box_of(voxels: np.ndarray, method: int) -> np.ndarray:
    """The lowest and the highest x, y and z at which a method finds any density."""
    fringe, (deep, high, wide) = 0.5 if method in (JOSEPH, MARCH) else 0.0, voxels.shape
    beyond = fringe - 2 * PAD
    return np.array(((-fringe, -fringe, -fringe), (wide + beyond, high + beyond, deep + beyond)))


@kernel
def inside(origin: Triple, heading: Triple, span: Span, box: np.ndarray) -> Span:
    start, end = span
    for axis in range(3):
        low, high = box[0, axis] - origin[axis], box[1, axis] - origin[axis]
        if heading[axis] != 0:
            a, b = low / heading[axis], high / heading[axis]
            start, end = max(start, min(a, b)), min(end, max(a, b))
        elif low > 0 or high <= 0:
            return 0.0, 0.0
    return start, end


@kernel
def scale_of(
    matrix: np.ndarray, ends: Span, column: int, row: int, crop: np.ndarray, projection: int
) -> float:
    """What a unit of `t` along a pixel's ray counts for. A mean is taken over `crop`."""
    if projection == XRAY:
        x, y, z = at_pixel(matrix, HEADING_MM, column, row)
        return math.sqrt(x * x + y * y + z * z)
    if projection == MAXIMUM:
        return 1.0
    enter, leave = inside(
        at_pixel(matrix, ORIGIN, column, row), at_pixel(matrix, HEADING, column, row), ends, crop
    )
    return 1 / (leave - enter) if enter < leave else 0.0


@kernel
def layers_of(knee: float | None) -> int:
    return 1 if knee is None else 2


@kernel
def in_layer(density: float, layer: int, knee: float | None) -> float:
    """What a voxel counts for: its density in the first layer, and its excess over the knee in the second."""
    if knee is None:
        return density
    return higher(_ZERO, density - knee) if layer else density


@kernel
def _leap(clearance: np.ndarray, x: float, y: float, z: float) -> int:
    """How many voxels one can go from a point along every axis and still interpolate nothing but zeros."""
    deep, high, wide = clearance.shape
    i, j = min(max(int(x / BRICK), 0), wide - 1), min(max(int(y / BRICK), 0), high - 1)
    return (int(clearance[min(max(int(z / BRICK), 0), deep - 1), j, i]) - 1) * BRICK - 1


@kernel
def _advance(clearance: np.ndarray, origin: Triple, heading: Triple, t: float, limit: float) -> float:
    """Leap from `t` towards `limit` for as long as space is empty."""
    per_voxel = math.copysign(1 / max(abs(heading[0]), abs(heading[1]), abs(heading[2])), limit - t)
    while (limit - t) * per_voxel > 0:
        x, y, z = origin[0] + t * heading[0], origin[1] + t * heading[1], origin[2] + t * heading[2]
        ahead = t + max(_leap(clearance, x, y, z), 0) * per_voxel
        if ahead == t:
            return t
        t = ahead
    return limit


@kernel
def _overlap(k: float, low: float, high: float) -> float:
    return max(min(k + 1, high) - max(k, low), 0.0)


@kernel
def _gather(result: float, sample: float, weight: float, largest: bool) -> float:
    if largest:
        return max(result, sample) if weight > 0 else result
    return result + sample * weight


@kernel
def _blend(four: Four, fu: float, fv: float) -> float:
    a, b, c, d = four
    near, far = a + fu * (b - a), c + fu * (d - c)
    return near + fv * (far - near)


@kernel
def _four_in_layer(four: Four, layer: int, knee: float | None) -> Four:
    a, b, c, d = four
    return (
        in_layer(a, layer, knee),
        in_layer(b, layer, knee),
        in_layer(c, layer, knee),
        in_layer(d, layer, knee),
    )


@kernel
def _bilinear(voxels: np.ndarray, plane: int, x: float, y: float, row: int, knee: float | None) -> Span:
    """A sample for each layer."""
    at = plane + int(x) + int(y) * row
    a, b = voxels[_index(at)], voxels[_index(at + 1)]
    c, d = voxels[_index(at + row)], voxels[_index(at + row + 1)]
    four, fu, fv = (a, b, c, d), _f32(x - int(x)), _f32(y - int(y))
    return _blend(four, fu, fv), _blend(_four_in_layer(four, 1, knee), fu, fv)


@kernel
def _describe(
    origin: Triple, heading: Triple, span: Span, ends: Span, exact: bool, lane: np.ndarray
) -> tuple[int, int, int]:
    """Put a ray in `lane`. Returns its main axis, and its first and last plane.

    Its place (u, v) in a plane, rounded down, is the first of the 2 x 2 voxels that it needs there.
    """
    x, y, z = abs(heading[0]), abs(heading[1]), abs(heading[2])
    a, b, axis = (1, 2, 0) if x > max(y, z) else (0, 2, 1) if y >= z else (0, 1, 2)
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
    result = _gather(result, a, min(at_u, at_v) - start, largest)
    result = _gather(result, b if at_u < at_v else c, abs(at_u - at_v), largest)
    return _gather(result, d, end - max(at_u, at_v), largest)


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
) -> np.ndarray:
    """All rays of a tile go through one plane before the next, so they share cache lines and vectors.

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
    sums, right, down = np.zeros((layers_of(knee), _TILE), _f32), _index(u_stride), _index(v_stride)
    first, last = planes
    u0, u1 = _bounds(us, dus, chosen, first), _bounds(us, dus, chosen, last)
    v0, v1 = _bounds(vs, dvs, chosen, first), _bounds(vs, dvs, chosen, last)
    for plane in range(max(first, 0), min(last + 1, counts[axis] - 2 * PAD)):
        if clearance.size:
            t, w = (plane - first) / max(last - first, 1), plane + 0.5
            p, q = u0[0] + t * (u1[0] - u0[0]), v0[0] + t * (v1[0] - v0[0])
            x, y, z = (w, p, q) if axis == 0 else (p, w, q) if axis == 1 else (p, q, w)
            if _leap(clearance, x, y, z) >= max(u0[1], u1[1], v0[1], v1[1]):
                continue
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
        if exact:
            for lane in range(_TILE):
                four, span = _four(upper, lower, lane), _within(lows[lane], highs[lane], k)
                way = fu[lane], fv[lane], dus[lane], dvs[lane], span
                sums[0, lane] = _exactly(sums[0, lane], four, *way, largest)
                if knee is not None:
                    sums[1, lane] = _exactly(sums[1, lane], _four_in_layer(four, 1, knee), *way, largest)
        else:
            for lane in range(_TILE):
                four, span = _four(upper, lower, lane), _within(lows[lane], highs[lane], k)
                place, weight = (fu[lane], fv[lane]), span[1] - span[0]
                sums[0, lane] = _gather(sums[0, lane], _blend(four, *place), weight, largest)
                if knee is not None:
                    sums[1, lane] += _blend(_four_in_layer(four, 1, knee), *place) * weight
    return sums


@kernel
def _evenly(
    voxels: np.ndarray,
    strides: tuple[int, int],
    origin: Triple,
    heading: Triple,
    span: Span,
    ends: Span,
    largest: bool,
    nearest: bool,
    knee: float | None,
) -> Span:
    """A ray's result for each layer."""
    pace = math.sqrt(heading[0] ** 2 + heading[1] ** 2 + heading[2] ** 2)
    dx, dy, dz = heading[0] / pace, heading[1] / pace, heading[2] / pace
    row, plane = strides
    shift = PAD if nearest else PAD - 0.5
    result = second = 0.0
    for k in range(math.floor(span[0] * pace), math.floor(span[1] * pace) + 1):
        t = k + 0.5
        x, y, z = origin[0] + shift + t * dx, origin[1] + shift + t * dy, origin[2] + shift + t * dz
        if nearest:
            density = voxels[_index(int(z) * plane + int(y) * row + int(x))]
            sample, excess = float(density), float(in_layer(density, 1, knee))
        else:
            below = _bilinear(voxels, int(z) * plane, x, y, row, knee)
            above = _bilinear(voxels, (int(z) + 1) * plane, x, y, row, knee)
            sample = below[0] + (z - int(z)) * (above[0] - below[0])
            excess = below[1] + (z - int(z)) * (above[1] - below[1])
        weight = _overlap(k, ends[0] * pace, ends[1] * pace)
        result = _gather(result, sample, weight, largest)
        if knee is not None:
            second += excess * weight
    return result if largest else result / pace, second / pace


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
                    start = _advance(clearance, origin, heading, start, end)
                    end = _advance(clearance, origin, heading, end, start)
                for layer in range(layers_of(knee)):
                    pictures[layer, view, row, column] = 0
                if not start < end:
                    continue
                scale = scale_of(matrix, ends, column, row, crop, projection)
                if method in (MARCH, LINEAR):
                    results = _evenly(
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
                    )
                    for lane in range(_TILE):
                        if chosen[axis, lane]:
                            row, column = top + lane % _TILE_ROWS, left + lane // _TILE_ROWS
                            for layer in range(layers_of(knee)):
                                pictures[layer, view, row, column] = sums[layer, lane] * scales[lane]
                            chosen[axis, lane] = False
