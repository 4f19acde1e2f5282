"""The ray kernels of the CPU: twins of `kernels/project.cu`, which explains the methods.

Densities are float32 with a border of zeros `PAD` voxels deep, so that no sample needs a bounds check.
"""

import math

import numpy as np
from numba import njit

from skiagraph.drr.rays import BRICK

PAD = 2
JOSEPH, SIDDON, MARCH, LINEAR = range(4)
XRAY, MAXIMUM, MEAN = range(3)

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
def _advance(clearance: np.ndarray, origin: Triple, heading: Triple, t: float, limit: float) -> float:
    """Leap from `t` towards `limit` for as long as space is empty."""
    per_voxel = math.copysign(1 / max(abs(heading[0]), abs(heading[1]), abs(heading[2])), limit - t)
    while (limit - t) * per_voxel > 0:
        x = min(max(int((origin[0] + t * heading[0]) / BRICK), 0), clearance.shape[2] - 1)
        y = min(max(int((origin[1] + t * heading[1]) / BRICK), 0), clearance.shape[1] - 1)
        z = min(max(int((origin[2] + t * heading[2]) / BRICK), 0), clearance.shape[0] - 1)
        ahead = t + max((int(clearance[z, y, x]) - 1) * BRICK - 1, 0) * per_voxel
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
def _bilinear(voxels: np.ndarray, plane: int, u: float, v: float, u_stride: int, v_stride: int) -> float:
    i, j = int(u), int(v)
    fu, fv = _f32(u - i), _f32(v - j)
    corner = plane + i * u_stride + j * v_stride
    a, b = voxels[_index(corner)], voxels[_index(corner + u_stride)]
    c, d = voxels[_index(corner + v_stride)], voxels[_index(corner + v_stride + u_stride)]
    near, far = a + fu * (b - a), c + fu * (d - c)
    return near + fv * (far - near)


@_kernel
def _joseph(
    voxels: np.ndarray,
    strides: np.ndarray,
    origin: Triple,
    heading: Triple,
    start: float,
    end: float,
    near: float,
    far: float,
    largest: bool,
) -> float:
    x, y, z = abs(heading[0]), abs(heading[1]), abs(heading[2])
    a, b, axis = (1, 2, 0) if x >= max(y, z) else (0, 2, 1) if y >= z else (0, 1, 2)
    pace, base = heading[axis], origin[axis]
    if pace < 0:
        start, end, near, far = end, start, far, near
    du, dv = heading[a] / pace, heading[b] / pace
    u, v = origin[a] + (0.5 - base) * du + PAD - 0.5, origin[b] + (0.5 - base) * dv + PAD - 0.5
    low, high = base + near * pace, base + far * pace
    stride, u_stride, v_stride = strides[axis], strides[a], strides[b]
    result = 0.0
    for k in range(math.floor(base + start * pace), math.floor(base + end * pace) + 1):
        sample = _bilinear(voxels, (k + PAD) * stride, u + k * du, v + k * dv, u_stride, v_stride)
        result = _gather(result, sample, _overlap(k, low, high), largest)
    return result if largest else result / abs(pace)


@_kernel
def _evenly(
    voxels: np.ndarray,
    strides: np.ndarray,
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
            below = _bilinear(voxels, int(z) * plane, x, y, 1, row)
            sample = below + (z - int(z)) * (_bilinear(voxels, (int(z) + 1) * plane, x, y, 1, row) - below)
        result = _gather(result, sample, _overlap(k, near * pace, far * pace), largest)
    return result if largest else result / pace


@_kernel
def _exit(voxel: int, origin: float, heading: float) -> float:
    return (voxel + (heading > 0) - origin) / heading if heading != 0 else math.inf


@_kernel
def _siddon(
    voxels: np.ndarray,
    strides: np.ndarray,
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
def trace_rows(
    first: int,
    stop: int,
    pictures: np.ndarray,
    voxels: np.ndarray,
    strides: np.ndarray,
    clearance: np.ndarray,
    matrices: np.ndarray,
    ends: np.ndarray,
    box: np.ndarray,
    crop: np.ndarray,
    method: int,
    projection: int,
) -> None:
    """Trace the rays within `box`. An empty `clearance` skips nothing. A mean is taken over `crop`."""
    largest = projection == MAXIMUM
    for line in range(first, stop):
        view, row = divmod(line, pictures.shape[1])
        origins, headings, headings_mm = matrices[view, 0], matrices[view, 1], matrices[view, 2]
        near, far = ends[view, 0], ends[view, 1]
        for column in range(pictures.shape[2]):
            origin, heading = _at_pixel(origins, column, row), _at_pixel(headings, column, row)
            start, end = _inside(origin, heading, near, far, box)
            if clearance.size and start < end:
                start = _advance(clearance, origin, heading, start, end)
                end = _advance(clearance, origin, heading, end, start)
            if not start < end:
                result = 0.0
            elif method == JOSEPH:
                result = _joseph(voxels, strides, origin, heading, start, end, near, far, largest)
            elif method == SIDDON:
                result = _siddon(voxels, strides, origin, heading, start, end, largest)
            else:
                result = _evenly(
                    voxels, strides, origin, heading, start, end, near, far, largest, method == LINEAR
                )
            if projection == XRAY:
                x, y, z = _at_pixel(headings_mm, column, row)
                result *= math.sqrt(x * x + y * y + z * z)
            elif projection == MEAN:
                start, end = _inside(origin, heading, near, far, crop)
                result = result / (end - start) if start < end else 0.0
            pictures[view, row, column] = result
