"""Variations of the plane carried into space, and those that give only depth."""

from cmath import phase
from math import copysign, cos, cosh, pi, sin, sinh, sqrt, tan
from random import random

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.variations.plane import EPS, bearing, sic, squared, tamed
from skiagraph.flame.variations.registry import Mode, variation


@variation(author="JWildfire")
def zcone(z: complex, w: float, stage: str, total: complex) -> Point:
    """Gives a depth that grows with the distance from the z axis."""
    return Point(0j if stage == "sum" else z - total, w * abs(z))


@variation(author="Larry Berlin")
def inflateZ_3(x: float, y: float, z: complex, w: float) -> Point:
    """Gives a depth that ripples around the z axis."""
    return Point(0j, w * (pi - phase(z)) / 5 * cos(3 * phase(z) + y - x))


@variation(author="JWildfire")
def blob3D(z: complex, w: float, low: float = 0.3, high: float = 1.2, waves: float = 6) -> Point:
    """Pushes the plane into lobes that rise and fall."""
    wave = sin(waves * bearing(z))
    scale = w * (low + (high - low) * (1 + wave) / 2)
    return Point(scale * z, scale * abs(z) * wave)


@variation(author="JWildfire")
def blade3D(x: float, y: float, z: complex, depth: float, w: float, program: str) -> Point:
    """Sweeps each point along an arc of random length, in depth too."""
    angle = w * abs(z) * random()
    lean = cos(angle) - sin(angle)
    height = y if program == "jwildfire" else depth
    return Point(w * x * complex(cos(angle) + sin(angle), lean), -w * height * lean)


@variation(author="JWildfire")
def butterfly3D(x: float, y: float, z: complex, w: float) -> Point:
    """Folds the plane into four raised wings."""
    tall = complex(x, 2 * y)
    scale = 4 * w / sqrt(3 * pi) * sqrt(abs(x * y) / (squared(tall) + 1e-30))
    return Point(scale * tall, scale * abs(y) * abs(z) / 2)


@variation(author="Larry Berlin")
def disc3d(z: complex, depth: float, w: float, pi_: float = pi) -> Point:
    """Swaps radius and angle as disc does, and winds the result into depth."""
    radius = w * bearing(z) / (pi_ + EPS)
    return Point(radius * sic(pi_ * abs(z)), radius * abs(z) * cos(depth))


@variation(author="Larry Berlin")
def foci_3D(x: float, y: float, z: complex, depth: float, w: float) -> Point:
    """Draws space towards two poles."""
    x, height = tamed(x, 710), phase(z) if depth == 0 else depth
    scale = w / (cosh(x) - cos(y) * cos(height))
    return Point(scale * complex(sinh(x), sin(y)), scale * sin(height))


def _signed_power(value: float, power: float) -> float:
    return copysign(abs(value) ** power, value)


@variation(author="FractalDesire")
def linearT3D(
    x: float, y: float, depth: float, w: float, powX: float = 1.35, powY: float = 0.85, powZ: float = 1.15
) -> Point:
    """Raises each coordinate to its own power, and keeps its sign."""
    return Point(w * complex(_signed_power(x, powX), _signed_power(y, powY)), w * _signed_power(depth, powZ))


def pushed_apart(value: float, gap: float) -> float:
    return value + (gap if value >= 0 else -gap)


@variation(author="FracFx")
def octagon(
    x: float, y: float, z: complex, depth: float, w: float, program: str,
    x_: float = 0, y_: float = 0, z_: float = 0, mode: Mode = 1,
) -> Point:  # fmt: skip
    """Turns space inside out through a rounded square, and splits its middle along the axes."""
    square = x**4 + y**4 + 2 * depth**2 + 1e-30
    if program == "jwildfire":
        mode = min(max(mode, 0), 6)
        diamond = abs(x) + abs(y) + 2 * sqrt(abs(depth) if mode > 1 else depth) + 1e-30
        inside, a, b = (diamond if mode > 4 else square) <= w / 2, 1 / diamond, 1 / square
        inner = (1 + a, 1 + a, 1 + a, a, b, a, 1 + a)[mode]
        outer = (b, b + (a if w >= 0 else 1), 1 + b, b, b, b, 1 + b)[mode]
        scale, split = inner if inside else outer, inside or mode == 1
    else:
        split = w / square >= 2
        scale = 0 if split else 1 / square
    share = w if split else 0
    return Point(
        w * scale * z + share * complex(pushed_apart(x, x_), pushed_apart(y, y_)),
        w * scale * depth + share * pushed_apart(depth, z_),
    )


@variation(author="Larry Berlin")
def popcorn2_3D(
    x: float, y: float, z: complex, depth: float, w: float, total_depth: float, program: str, stage: str,
    x_: float = 0.1, y_: float = 0.1, z_: float = 0.1, c: float = 3,
) -> Point:  # fmt: skip
    """Jitters the plane as popcorn2 does, and gives flat points a depth from their angle."""
    slope = w * min(abs(w), 1) * sin(tan(c))
    ramp = slope * phase(z)
    so_far = total_depth if program == "jwildfire" or stage == "sum" else depth
    return Point(
        w / 2 * (z + complex(x_ * sin(tan(c * y)), y_ * sin(tan(c * x)))),
        (ramp if so_far == 0 else 0) + slope * z_ * (ramp if depth == 0 else depth),
    )


@variation(author="xyrus02")
def sph3D(
    x: float, y: float, depth: float, w: float, x_: float = 0.75, y_: float = 1, z_: float = 0.5
) -> Point:
    """Turns space inside out through an ellipsoid."""
    scale = w / ((x_ * x) ** 2 + (y_ * y) ** 2 + (x_ * depth) ** 2 + 1e-29)  # JWildfire never reads z_
    return Point(scale * complex(x, y), scale * depth)


@variation(author="JWildfire")
def spherical3D_wf(z: complex, depth: float, w: float, invert: Mode = 0, exponent: float = 2) -> Point:
    """Divides the point by a power of its distance from the origin."""
    scale = (-w if invert else w) * (squared(z) + depth * depth + 1e-30) ** (-exponent / 2)
    return Point(scale * z, scale * depth)
