"""Single rays and their samples on the CPU: twins of `kernels/project.cu`, which explains the methods.

Densities are float32 with a border of zeros `PAD` voxels deep, so that no sample needs a bounds check.
A `knee` adds a second layer to the pictures. Numba compiles that apart, so None costs nothing.
"""

import math
from typing import Any

import numpy as np

from skiagraph.core.jit import higher, kernel
from skiagraph.xray.rays import BRICK

PAD = 2
BAND_COLUMNS = 16
JOSEPH, SIDDON, MARCH, LINEAR = range(4)  # in the order of the parameters' choices
XRAY, MAXIMUM, MEAN = range(3)
ORIGIN, HEADING, HEADING_MM = range(3)

Span = tuple[float, float]
Triple = tuple[float, float, float]
Four = tuple[float, float, float, float]

_f32: Any = np.float32
_ZERO = _f32(0)  # a plain literal would turn sums into float64
_index = np.uint64  # an unsigned index needs no test for counting from the end


@kernel
def at_pixel(matrix: np.ndarray, vector: int, column: int, row: int) -> Triple:
    return (
        matrix[vector, 0, 0] * column + matrix[vector, 1, 0] * row + matrix[vector, 2, 0],
        matrix[vector, 0, 1] * column + matrix[vector, 1, 1] * row + matrix[vector, 2, 1],
        matrix[vector, 0, 2] * column + matrix[vector, 1, 2] * row + matrix[vector, 2, 2],
    )


@kernel
def main_axes(heading: Triple) -> tuple[int, int, int]:
    """The axes of u and v, and the one that a ray mainly follows."""
    x, y, z = abs(heading[0]), abs(heading[1]), abs(heading[2])
    return (1, 2, 0) if x > max(y, z) else (0, 2, 1) if y >= z else (0, 1, 2)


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
def leap(clearance: np.ndarray, x: float, y: float, z: float) -> int:
    """How many voxels one can go from a point along every axis and still interpolate nothing but zeros."""
    deep, high, wide = clearance.shape
    i, j = min(max(int(x / BRICK), 0), wide - 1), min(max(int(y / BRICK), 0), high - 1)
    return (int(clearance[min(max(int(z / BRICK), 0), deep - 1), j, i]) - 1) * BRICK - 1


@kernel
def advance(clearance: np.ndarray, origin: Triple, heading: Triple, t: float, limit: float) -> float:
    """Leap from `t` towards `limit` for as long as space is empty."""
    per_voxel = math.copysign(1 / max(abs(heading[0]), abs(heading[1]), abs(heading[2])), limit - t)
    while (limit - t) * per_voxel > 0:
        x, y, z = origin[0] + t * heading[0], origin[1] + t * heading[1], origin[2] + t * heading[2]
        ahead = t + max(leap(clearance, x, y, z), 0) * per_voxel
        if ahead == t:
            return t
        t = ahead
    return limit


@kernel
def _overlap(k: float, low: float, high: float) -> float:
    return max(min(k + 1, high) - max(k, low), 0.0)


@kernel
def gather(result: float, sample: float, weight: float, largest: bool) -> float:
    if largest:
        return max(result, sample) if weight > 0 else result
    return result + sample * weight


@kernel
def blend(four: Four, fu: float, fv: float) -> float:
    a, b, c, d = four
    near, far = a + fu * (b - a), c + fu * (d - c)
    return near + fv * (far - near)


@kernel
def four_in_layer(four: Four, layer: int, knee: float | None) -> Four:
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
    return blend(four, fu, fv), blend(four_in_layer(four, 1, knee), fu, fv)


@kernel
def evenly(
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
        result = gather(result, sample, weight, largest)
        if knee is not None:
            second += excess * weight
    return result if largest else result / pace, second / pace
