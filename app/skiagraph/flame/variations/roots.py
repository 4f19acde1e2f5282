"""Relatives of julian: powers of the point, on a branch picked at random."""

import cmath
from cmath import phase
from math import copysign, floor, log, pi
from random import random

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.variations import parametric
from skiagraph.flame.variations.plane import EPS, bearing, cis, sic, squared
from skiagraph.flame.variations.registry import Whole, variation


def whole_power(power: float) -> float:
    """The nearest whole number other than 0."""
    return copysign(max(floor(abs(power) + 0.5), 1), power)


def any_branch(power: float) -> float:
    """What a random whole number leaves when divided by the power, which need not be whole."""
    return floor(random() * (abs(power) if power == floor(power) else 4096)) % abs(power)


@variation(author="JWildfire")
def julia3Dz(z: complex, depth: float, w: float, power: Whole = 2) -> Point:
    """A root of the point, with the depth scaled as the plane is there."""
    n = whole_power(power)
    return Point(parametric.julian(z, w, n, 1), w / abs(n) * squared(z) ** ((1 / n - 1) / 2) * depth)


@variation(author="David Young")
def juliac(z: complex, w: float, re: float = 3.5, im: float = 0.5, dist: float = 1) -> complex:
    """A root of complex order, whose branches spiral."""
    logarithm = complex(dist / 2 * log(squared(z)), phase(z) + 2 * pi * any_branch(re))
    return w * cmath.exp(logarithm * complex(1 / re, im / 100))


@variation(author="Xyrus02")
def julian2(
    z: complex, w: float, program: str, power: Whole = 2, dist: float = 1,
    a: float = 1, b: float = 0, c: float = 0, d: float = 1, e: float = 0, f: float = 0,
) -> complex:  # fmt: skip
    """An affine map, and then julian."""
    n = floor(power + 0.5) if program == "jwildfire" else power
    mapped = z.real * complex(a, c) + z.imag * complex(b, d) + complex(e, f)
    return 0j if n == 0 else parametric.julian(mapped, w, n, dist)


@variation(author="Xyrus02")
def julian3Dx(
    z: complex, depth: float, w: float, program: str, power: Whole = 2, dist: float = 1,
    a: float = 1, b: float = 0, c: float = 0, d: float = 1, e: float = 0, f: float = 0,
) -> Point:  # fmt: skip
    """A root in space, whose angle comes from an affine map of the point."""
    n = whole_power(power)
    height = (z.real if program == "jwildfire" else depth) / abs(n)
    scale = w * (squared(z) + height * height) ** ((dist / n - 1) / 2)
    mapped = z.real * complex(a, c) + z.imag * complex(b, d) + complex(e, f)
    return Point(
        scale * abs(z) * cis((phase(mapped) + 2 * pi * floor(abs(n) * random())) / n), scale * height
    )


@variation(author="Zueuk")
def juliaq(z: complex, w: float, program: str, power: Whole = 3, divisor: Whole = 2) -> complex:
    """Raises the point to the fraction divisor / power."""
    n, m = (whole_power(power), floor(divisor + 0.5)) if program == "jwildfire" else (power, divisor)
    return w * squared(z) ** (m / n / 2) * cis((m * phase(z) + 2 * pi * any_branch(n)) / n)


@variation(author="JWildfire")
def npolar(z: complex, w: float, program: str, parity: Whole = 0, n: Whole = 1) -> complex:
    """A root between two polar maps, or the root alone if the parity is odd."""
    if program == "jwildfire":
        parity, n = floor(parity + 0.5), floor(n + 0.5)
    n, odd = 1 if n == 0 else n, parity % 2 != 0
    start = z if odd else w / pi * complex(bearing(z), log(squared(z)) / 2)
    angle = phase(start) + 2 * pi * floor(floor(abs(n)) * random())
    root = w * squared(start) ** (0.5 / n) * cis(angle / n)
    # Fractorium alone scales by an even parity instead of an odd one, and at 0 loses every point.
    if odd != (program == "fractorium"):
        root *= parity
    return root if odd else w / pi * complex(log(squared(root)) / 2, bearing(root))


@variation(author="cothe and DarkBeam")
def pow_block(
    z: complex, w: float, program: str,
    numerator: float = 3, denominator: float = 2, root: float = 1, correctn: float = 1, correctd: float = 1,
) -> complex:  # fmt: skip
    """Raises the point to a fraction, with another fraction to correct the radius."""
    power = numerator / (denominator + EPS)
    correction = (abs(correctd) if program == "jwildfire" else correctd) / (correctn + EPS)
    angle = phase(z) + 2 * pi * root * floor(denominator * random())
    return w * squared(z) ** (power * correction / 2) * cis(power * angle)


@variation(author="eralex61")
def sphericalN(z: complex, w: float, program: str, power: float = 3, dist: float = 1) -> complex:
    """Turns the plane inside out, and repeats it around the origin."""
    angle = phase(z) + 2 * pi / whole_power(floor(power)) * floor(power * random())
    return w * squared(z) ** (-dist / 2) * (cis(angle) if program == "jwildfire" else sic(angle))
