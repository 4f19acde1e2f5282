"""What is gathered for each object.

A record has `sums`, which add up, and `highs`, of which the greatest stays. So all start as zeros, and any
two merge in the same way. A least value is kept as the greatest of its complements.
"""

import itertools
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from skiagraph.device.structs import struct

SHAPE = struct("Shape", sums=("u8", 5), highs=("u4", 6))
"""The sums of 1, z, y, x and area. The complements of the least z, y and x, and then the greatest."""
VALUES = struct("Values", sums=("f8", 1), highs=("u4", 2))
"""The complement of the least value's key, and the greatest's. Keys sort as floats do; NaN sets all bits."""
SIZE = struct("Size", sums=("u4", 1), highs=("u4", 1))
"""The voxels, and whether any is on the border."""

EARLIER = np.array(list(itertools.product((-1, 0, 1), repeat=3))[:13])
"""The steps (z, y, x) to the neighbours that precede a voxel."""
AREA_UNITS = 1 << 17
"""Of a lone voxel. Whole numbers add up to the same in any order."""


class Block(NamedTuple):
    """The part of an array that counts, and the index of the array's first voxel in the whole volume."""

    start: tuple[int, ...]
    stop: tuple[int, ...]
    origin: tuple[int, ...]


@lru_cache(maxsize=16)
def crofton_weights(spacing: tuple[float, ...]) -> tuple[np.ndarray, float]:
    """The area that entering an object along each of the `EARLIER` steps stands for, and its unit in mm².

    By Crofton's formula an area is four times the mean shadow, with each entry counted. A line of voxels
    stands for a voxel's volume over its step, and a direction for the part of the sphere nearest to it.
    """
    from scipy.spatial import SphericalVoronoi

    steps = EARLIER * spacing
    lengths = np.linalg.norm(steps, axis=1)
    # Beyond this ratio of spacings the cells hardly change, and their centres come too close to tell apart.
    directions = EARLIER * np.maximum(np.divide(spacing, max(spacing)), 1e-3)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    shares = SphericalVoronoi(np.vstack([directions, -directions])).calculate_areas()[:13] / (2 * np.pi)
    areas = 4 * shares * np.prod(spacing) / lengths
    unit = areas.sum() / AREA_UNITS
    return np.rint(areas / unit).astype(np.uint32), float(unit)


def merge(into: np.ndarray, rows: np.ndarray | slice, other: np.ndarray) -> None:
    into["sums"][rows] += other["sums"]
    into["highs"][rows] = np.maximum(into["highs"][rows], other["highs"])


def value_of(keys: np.ndarray) -> np.ndarray:
    return np.where(keys >> 31, keys & 0x7FFFFFFF, ~keys).view(np.float32)
