"""The transpose of `joseph`: the twin of `transpose` in `kernels/derivatives.cu`.

Each thread has its own planes, and takes every ray through those, so that no two add to one voxel.
"""

import math

import numpy as np

from skiagraph.core.jit import kernel
from skiagraph.core.parallel import spread
from skiagraph.core.timing import timed
from skiagraph.xray.cpu.projection import (
    HEADING,
    JOSEPH,
    ORIGIN,
    PAD,
    XRAY,
    at_pixel,
    box_of,
    inside,
    main_axes,
    scale_of,
)
from skiagraph.xray.rays import Rays


def add_transpose(voxels: np.ndarray, rays: Rays, pictures: np.ndarray) -> None:
    """Add each pixel's value to the voxels, which have their border, by their weights in its ray."""
    with timed("transpose"):
        for axis in range(3):
            planes = voxels.shape[2 - axis] - 2 * PAD
            spread(
                _spread_back, planes, axis, voxels, rays.matrices, rays.ends, pictures, chunks_per_thread=1
            )


@kernel
def _spread_back(
    first: int,
    stop: int,
    wanted: int,
    voxels: np.ndarray,
    matrices: np.ndarray,
    all_ends: np.ndarray,
    pictures: np.ndarray,
) -> None:
    (deep, high, wide), flat, box = voxels.shape, voxels.reshape(-1), box_of(voxels, JOSEPH)
    strides, counts = (1, wide, wide * high), (wide, high, deep)
    for view, row, column in np.ndindex(pictures.shape):
        matrix, ends = matrices[view], (all_ends[view, 0], all_ends[view, 1])
        origin, heading = at_pixel(matrix, ORIGIN, column, row), at_pixel(matrix, HEADING, column, row)
        a, b, axis = main_axes(heading)
        if axis != wanted or pictures[view, row, column] == 0:
            continue
        start, end = inside(origin, heading, ends, box)
        if not start < end:
            continue
        pace, base = heading[axis], origin[axis]
        value = pictures[view, row, column] * scale_of(matrix, ends, column, row, box, XRAY) / abs(pace)
        start, end, near, far = (start, end, ends[0], ends[1]) if pace > 0 else (end, start, ends[1], ends[0])
        du, dv, right, down = heading[a] / pace, heading[b] / pace, strides[a], strides[b]
        for plane in range(
            max(math.floor(base + start * pace), first), min(math.floor(base + end * pace) + 1, stop)
        ):
            u = min(max(origin[a] + (plane + 0.5 - base) * du + PAD - 0.5, 0), counts[a] - 2)
            v = min(max(origin[b] + (plane + 0.5 - base) * dv + PAD - 0.5, 0), counts[b] - 2)
            share = value * max(min(plane + 1, base + far * pace) - max(plane, base + near * pace), 0)
            at, fu, lower = (
                (plane + PAD) * strides[axis] + int(u) * right + int(v) * down,
                u - int(u),
                share * (v - int(v)),
            )
            flat[at] += (share - lower) * (1 - fu)
            flat[at + right] += (share - lower) * fu
            flat[at + down] += lower * (1 - fu)
            flat[at + down + right] += lower * fu
