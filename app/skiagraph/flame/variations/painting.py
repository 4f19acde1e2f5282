"""What JWildfire's stencils and painted patterns share."""

from math import floor
from random import random
from typing import Any

import numpy as np

from skiagraph.flame.emitter.values import Point, prepared

Rgb = tuple[float, float, float]

_SIDE = 128  # of a table of cells


def in_square() -> complex:
    return complex(random() - 0.5, random() - 0.5)


def clipped(value: float, low: float = 0, high: float = 1) -> float:
    return min(max(value, low), high)


def eased(t: float) -> float:
    return t * t * (3 - 2 * t)


@prepared
def seeded_origin(seed: float) -> list[float]:
    """The first two doubles of `java.util.Random`, times their seed."""
    states = [int(seed) ^ 0x5DEECE66D]
    for _ in range(4):
        states.append((states[-1] * 0x5DEECE66D + 11) % 2**48)
    return [int(seed) * ((states[i] >> 22 << 27) + (states[i + 1] >> 21)) / 2**53 for i in (1, 3)]


@prepared
def sine_hashes(start: float, along_x: float, along_y: float, gain: float) -> Any:
    """Fractions of large sines, which float32 cannot give. They repeat beyond 64 cells from the origin."""
    x, y = np.mgrid[:_SIDE, :_SIDE] - _SIDE // 2
    return (gain * np.sin(start + along_x * x + along_y * y) % 1).ravel()


def at_cell(table: Any, x: float, y: float) -> float:
    return float(table[int((x + _SIDE // 2) % _SIDE * _SIDE + (y + _SIDE // 2) % _SIDE)])


def _byte(level: float) -> float:
    return clipped(floor(256 * level), 0, 255)


def painted(
    point: complex, rgb: Rgb, gradient: int, scale_z: float, offset_z: float, reset_z: float, below: float
) -> Point:
    """The brightness also gives the depth and, with a gradient of 2, a place in the palette instead."""
    red, green, blue = _byte(rgb[0]), _byte(rgb[1]), _byte(rgb[2])
    grey = (floor(0.299 * red) + floor(0.587 * green) + floor(0.114 * blue)) / 255
    depth = scale_z * grey + offset_z - (below if reset_z >= 1 else 0)
    if gradient >= 2:
        return Point(point, depth, grey)
    return Point(point, depth, rgb=(red / 255, green / 255, blue / 255))
