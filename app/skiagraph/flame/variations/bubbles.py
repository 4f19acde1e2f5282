"""The plane wrapped round a sphere, by stereographic projection."""

from math import acos, atan2, cos, floor, pi, sin
from random import random

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.variations.plane import EPS, bearing, cis, squared
from skiagraph.flame.variations.registry import Mode, Whole, variation
from skiagraph.flame.variations.solids import pushed_apart


@variation(author="FracFx")
def bubble2(
    x: float, y: float, z: complex, depth: float, w: float, x_: float = 1, y_: float = 1, z_: float = 0
) -> Point:
    """A bubble with a scale for each axis, whose halves move apart in depth."""
    scale = 4 * w / (squared(z) + depth * depth + 4)
    return Point(scale * complex(x_ * x, y_ * y), w * pushed_apart(depth, z_) + scale * z_ * depth)


@variation(author="JWildfire")
def bubble_wf(z: complex, w: float) -> Point:
    """A bubble together with its mirror image in depth."""
    scale = 4 * w / (squared(z) + 4)
    return Point(scale * z, 2 * scale - w if random() < 0.5 else w - 2 * scale)


def _stripe(z: complex, count: float, ratio: float) -> tuple[bool, float]:
    """Whether the point lies between two stripes, and the turn that would take it away."""
    half, ratio = pi / max(abs(count), 1), min(max(ratio, 0.01), 1.99)
    angle, edge = bearing(z) % (2 * half), ratio * half
    squeeze = ratio / (2 - ratio) if count > 0 else (2 - ratio) / ratio
    even = ratio == 1 if count > 0 else count == -1
    between = (count > 0 and angle > edge) or (count < 0 and angle < edge)
    return between, half if even else angle - (angle - edge) * squeeze


def _hole(polar: float, degrees: float, symmetric: int, program: str) -> tuple[bool, float]:
    """Whether this angle from the bottom lies in a hole, and the latitude to which it would be moved."""
    half = abs(degrees) * pi / 360 + EPS
    if symmetric:
        half = min(half, 179.9 * pi / 360)
        south = min(polar, pi - polar) / half * (pi - 2 * half) + half - pi / 2
        return polar > pi - half or polar < half, south if polar > pi - half else -south
    inside = polar < half if degrees < 0 else polar > pi - half
    if program == "jwildfire":
        ratio = half / (pi - half)
        return inside, pi / 2 - polar * ratio if degrees < 0 else (pi - polar) / ratio - pi / 2
    span = half * (pi - half) - pi / 2
    return inside, pi - polar / span if degrees < 0 else (pi - polar) / span


@variation(
    author="FractalDesire",
    in_fractorium={"exponent_z": "exponentZ", "symmetry_z": "symmetryZ", "modus_blur": "modusBlur"},
)
def bubbleT3D(
    z: complex, w: float, program: str,
    number_of_stripes: Whole = 0, ratio_of_stripes: float = 1, angle_of_hole: float = 0,
    exponent_z: float = 1, symmetry_z: Mode = 0, modus_blur: Mode = 0,
) -> Point:  # fmt: skip
    """A bubble with stripes and polar holes cut out of it."""
    count = floor(number_of_stripes + 0.5)
    between, turn = _stripe(z, max(count, 0) if program == "jwildfire" else count, ratio_of_stripes)
    spread = squared(z) / 4 + 1
    flat, height = z / spread, 2 / spread**exponent_z - 1
    if modus_blur and between:
        flat *= cis(turn)
    square = squared(flat)
    polar = pi - (acos(height / (square + height**2)) if exponent_z <= 2 else atan2(square**2, height))
    in_hole, latitude = _hole(polar, angle_of_hole, symmetry_z, program)
    if modus_blur and in_hole and exponent_z == 1:
        return Point(w * cos(latitude) / abs(flat) * flat, w * sin(latitude))
    scale = 0 if in_hole or (between and not modus_blur) else w
    return Point(scale * flat, scale * height)
