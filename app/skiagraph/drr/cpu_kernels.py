"""The ray kernels of the CPU: twins of `kernels/project.cu`, which explains the methods.

Densities are float32 with a border of zeros `PAD` voxels deep, so that no sample needs a bounds check.
"""

import math

import numpy as np
from numba import njit

from skiagraph.drr.rays import BRICK

PAD = 2
TILE_ROWS, _TILE_COLUMNS = 16, 16
_TILE = TILE_ROWS * _TILE_COLUMNS
_NOWHERE = 2**30
JOSEPH, SIDDON, MARCH, LINEAR = range(4)
XRAY, MAXIMUM, MEAN = range(3)

Span = tuple[float, float]
Triple = tuple[float, float, float]

_kernel = njit(nogil=True, cache=True, error_model="numpy", fastmath={"contract"})
_f32 = np.float32
_index = np.uint64  # an unsigned index needs no test for counting from the end


@_kernel
def _at_pixel(matrix: np.ndarray, column: int, row: int) -> Triple:
    return (
        matrix[0, 0] * column + matrix[1, 0] * row + matrix[2, 0],
        matrix[0, 1] * column + matrix[1, 1] * row + matrix[2, 1],
        matrix[0, 2] * column + matrix[1, 2] * row + matrix[2, 2],
    )


@_kernel
def _inside(
    origin: Triple, heading: Triple, start: float, end: float, box: np.ndarray
) -> tuple[float, float]:
    for axis in range(3):
        low, high = box[0, axis] - origin[axis], box[1, axis] - origin[axis]
        if heading[axis] != 0:
            a, b = low / heading[axis], high / heading[axis]
            start, end = max(start, min(a, b)), min(end, max(a, b))
        elif low > 0 or high <= 0:
            return 0.0, 0.0
    return start, end


@_kernel
def _leap(clearance: np.ndarray, x: float, y: float, z: float) -> int:
    """How many voxels one can go from a point along every axis and still interpolate nothing but zeros."""
    deep, high, wide = clearance.shape
    i, j = min(max(int(x / BRICK), 0), wide - 1), min(max(int(y / BRICK), 0), high - 1)
    return (int(clearance[min(max(int(z / BRICK), 0), deep - 1), j, i]) - 1) * BRICK - 1


@_kernel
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


@_kernel
def _overlap(k: float, low: float, high: float) -> float:
    return max(min(k + 1, high) - max(k, low), 0.0)


@_kernel
def _gather(result: float, sample: float, weight: float, largest: bool) -> float:
    if largest:
        return max(result, sample) if weight > 0 else result
    return result + sample * weight


@_kernel
def _blend(a: float, b: float, c: float, d: float, fu: float, fv: float) -> float:
    near, far = a + fu * (b - a), c + fu * (d - c)
    return near + fv * (far - near)


@_kernel
def _bilinear(voxels: np.ndarray, plane: int, x: float, y: float, row: int) -> float:
    at = plane + int(x) + int(y) * row
    a, b = voxels[_index(at)], voxels[_index(at + 1)]
    c, d = voxels[_index(at + row)], voxels[_index(at + row + 1)]
    return _blend(a, b, c, d, _f32(x - int(x)), _f32(y - int(y)))


@_kernel
def _across_planes(
    origin: Triple, heading: Triple, span: Span, ends: Span, lane: np.ndarray
) -> tuple[int, int, int]:
    """Describe a ray in `lane`. Returns its main axis, and its first and last plane."""
    x, y, z = abs(heading[0]), abs(heading[1]), abs(heading[2])
    a, b, axis = (1, 2, 0) if x >= max(y, z) else (0, 2, 1) if y >= z else (0, 1, 2)
    pace, base = heading[axis], origin[axis]
    if pace < 0:
        span, ends = span[::-1], ends[::-1]
    du, dv = heading[a] / pace, heading[b] / pace
    lane[0], lane[1] = origin[a] + (0.5 - base) * du + PAD - 0.5, du
    lane[2], lane[3] = origin[b] + (0.5 - base) * dv + PAD - 0.5, dv
    lane[4], lane[5] = base + ends[0] * pace, base + ends[1] * pace
    return axis, math.floor(base + span[0] * pace), math.floor(base + span[1] * pace)


@_kernel
def _bounds(starts: np.ndarray, slopes: np.ndarray, chosen: np.ndarray, plane: int) -> Span:
    """The middle and half the width of the chosen rays' places in a plane, along one of its axes."""
    low, high = math.inf, -math.inf
    for lane in range(_TILE):
        if chosen[lane]:
            place = starts[lane] + plane * slopes[lane]
            low, high = min(low, place), max(high, place)
    return (low + high) / 2 + 0.5 - PAD, (high - low) / 2


@_kernel
def _joseph(
    voxels: np.ndarray,
    clearance: np.ndarray,
    axis: int,
    first: int,
    last: int,
    lanes: np.ndarray,
    chosen: np.ndarray,
    largest: bool,
    sums: np.ndarray,
) -> None:
    """All rays of a tile go through one plane before the next, so they share cache lines and vectors.

    A plane is skipped if the tile meets only empty space in it.
    The loads have a loop of their own, which stays scalar: on many processors that beats gather instructions.
    """
    deep, high, wide = voxels.shape
    strides, counts, flat = (1, wide, wide * high), (wide, high, deep), voxels.reshape(-1)
    a, b = (1, 2) if axis == 0 else (0, 2) if axis == 1 else (0, 1)
    u_stride, v_stride, u_most, v_most = strides[a], strides[b], _f32(counts[a] - 2), _f32(counts[b] - 2)
    us, dus, vs, dvs, lows, highs = lanes[0], lanes[1], lanes[2], lanes[3], lanes[4], lanes[5]
    corners, fu, fv = np.empty(_TILE, _index), np.empty(_TILE, _f32), np.empty(_TILE, _f32)
    samples, zero, one = np.empty(_TILE, _f32), _f32(0), _f32(1)
    right, below, both = flat[u_stride:], flat[v_stride:], flat[u_stride + v_stride :]
    sums[:] = 0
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
            u = min(max(us[lane] + k * dus[lane], zero), u_most)
            v = min(max(vs[lane] + k * dvs[lane], zero), v_most)
            i, j = np.int32(u), np.int32(v)
            fu[lane], fv[lane] = u - _f32(i), v - _f32(j)
            corners[lane] = base + np.uint32(i) * np.uint32(u_stride) + np.uint32(j) * np.uint32(v_stride)
        for lane in range(_TILE):
            at = corners[lane]
            samples[lane] = _blend(flat[at], right[at], below[at], both[at], fu[lane], fv[lane])
        for lane in range(_TILE):
            weight = min(max(highs[lane] - k, zero), one) - min(max(lows[lane] - k, zero), one)
            sums[lane] = _gather(sums[lane], samples[lane], weight, largest)


@_kernel
def _evenly(
    voxels: np.ndarray,
    strides: tuple[int, int, int],
    origin: Triple,
    heading: Triple,
    start: float,
    end: float,
    near: float,
    far: float,
    largest: bool,
    nearest: bool,
) -> float:
    pace = math.sqrt(heading[0] ** 2 + heading[1] ** 2 + heading[2] ** 2)
    dx, dy, dz = heading[0] / pace, heading[1] / pace, heading[2] / pace
    row, plane = strides[1], strides[2]
    shift = PAD if nearest else PAD - 0.5
    result = 0.0
    for k in range(math.floor(start * pace), math.floor(end * pace) + 1):
        t = k + 0.5
        x, y, z = origin[0] + shift + t * dx, origin[1] + shift + t * dy, origin[2] + shift + t * dz
        if nearest:
            sample = float(voxels[_index(int(z) * plane + int(y) * row + int(x))])
        else:
            below = _bilinear(voxels, int(z) * plane, x, y, row)
            sample = below + (z - int(z)) * (_bilinear(voxels, (int(z) + 1) * plane, x, y, row) - below)
        result = _gather(result, sample, _overlap(k, near * pace, far * pace), largest)
    return result if largest else result / pace


@_kernel
def _exit(voxel: int, origin: float, heading: float) -> float:
    return (voxel + (heading > 0) - origin) / heading if heading != 0 else math.inf


@_kernel
def _siddon(
    voxels: np.ndarray,
    strides: tuple[int, int, int],
    origin: Triple,
    heading: Triple,
    t: float,
    end: float,
    largest: bool,
) -> float:
    (ox, oy, oz), (dx, dy, dz) = origin, heading
    x, y, z = math.floor(ox + t * dx), math.floor(oy + t * dy), math.floor(oz + t * dz)
    tx, ty, tz = _exit(x, ox, dx), _exit(y, oy, dy), _exit(z, oz, dz)
    row, plane = strides[1], strides[2]
    result = 0.0
    while t < end:
        ahead = max(t, min(tx, ty, tz, end))
        result = _gather(
            result, voxels[_index((z + PAD) * plane + (y + PAD) * row + x + PAD)], ahead - t, largest
        )
        t = ahead
        if tx <= t:
            x += 1 if dx > 0 else -1
            tx = _exit(x, ox, dx)
        elif ty <= t:
            y += 1 if dy > 0 else -1
            ty = _exit(y, oy, dy)
        elif tz <= t:
            z += 1 if dz > 0 else -1
            tz = _exit(z, oz, dz)
    return result


@_kernel
def trace_bands(
    first: int,
    stop: int,
    pictures: np.ndarray,
    voxels: np.ndarray,
    clearance: np.ndarray,
    matrices: np.ndarray,
    ends: np.ndarray,
    box: np.ndarray,
    crop: np.ndarray,
    method: int,
    projection: int,
) -> None:
    """Trace the rays within `box`, a tile at a time. A band is a row of tiles in one of the pictures.

    An empty `clearance` skips nothing. A mean is taken over `crop`.
    """
    largest, (_, rows, columns) = projection == MAXIMUM, pictures.shape
    flat, strides = voxels.reshape(-1), (1, voxels.shape[2], voxels.shape[2] * voxels.shape[1])
    lanes, sums = np.zeros((6, _TILE), _f32), np.zeros(_TILE, _f32)
    chosen, scales, planes = np.zeros((3, _TILE), np.bool_), np.zeros(_TILE), np.zeros((3, 2), np.int64)
    for band in range(first, stop):
        view, top = divmod(band, -(-rows // TILE_ROWS))
        origins, headings, headings_mm = matrices[view, 0], matrices[view, 1], matrices[view, 2]
        near, far, top = ends[view, 0], ends[view, 1], top * TILE_ROWS
        for left in range(0, columns, _TILE_COLUMNS):
            for axis in range(3):
                planes[axis, 0], planes[axis, 1] = _NOWHERE, -_NOWHERE
            for lane in range(_TILE):
                row, column = top + lane // _TILE_COLUMNS, left + lane % _TILE_COLUMNS
                if row >= rows or column >= columns:
                    continue
                origin, heading = _at_pixel(origins, column, row), _at_pixel(headings, column, row)
                start, end = _inside(origin, heading, near, far, box)
                if clearance.size and start < end and method != JOSEPH:
                    start = _advance(clearance, origin, heading, start, end)
                    end = _advance(clearance, origin, heading, end, start)
                pictures[view, row, column], scale = 0, 1.0
                if not start < end:
                    continue
                if projection == XRAY:
                    x, y, z = _at_pixel(headings_mm, column, row)
                    scale = math.sqrt(x * x + y * y + z * z)
                elif projection == MEAN:
                    enter, leave = _inside(origin, heading, near, far, crop)
                    scale = 1 / (leave - enter) if enter < leave else 0.0
                if method == JOSEPH:
                    axis, low, high = _across_planes(
                        origin, heading, (start, end), (near, far), lanes[:, lane]
                    )
                    planes[axis, 0], planes[axis, 1] = min(planes[axis, 0], low), max(planes[axis, 1], high)
                    chosen[axis, lane], scales[lane] = True, 1 if largest else scale / abs(heading[axis])
                elif method == SIDDON:
                    pictures[view, row, column] = scale * _siddon(
                        flat, strides, origin, heading, start, end, largest
                    )
                else:
                    pictures[view, row, column] = scale * _evenly(
                        flat, strides, origin, heading, start, end, near, far, largest, method == LINEAR
                    )
            for axis in range(3):
                if planes[axis, 0] <= planes[axis, 1]:
                    low, high = planes[axis, 0], planes[axis, 1]
                    _joseph(voxels, clearance, axis, low, high, lanes, chosen[axis], largest, sums)
                    for lane in range(_TILE):
                        if chosen[axis, lane]:
                            row, column = top + lane // _TILE_COLUMNS, left + lane % _TILE_COLUMNS
                            pictures[view, row, column] = sums[lane] * scales[lane]
                            chosen[axis, lane] = False
