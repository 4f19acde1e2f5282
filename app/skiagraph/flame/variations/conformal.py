"""Functions of a complex variable that flam3 lacks, and distorted forms of some that it has."""

import cmath
from math import cos, cosh, exp, log, pi, sin, sinh, sqrt, trunc
from random import random

from skiagraph.flame.variations.coordinates import elliptic_coordinates
from skiagraph.flame.variations.plane import cis, squared, tamed
from skiagraph.flame.variations.registry import Mode, Whole, variation

_LOG_GOLDEN = log((1 + sqrt(5)) / 2)


@variation(author="Whittaker Courtney")
def acosh(z: complex, w: float) -> complex:
    """The inverse hyperbolic cosine, of either sign."""
    return 2 / pi * (w if random() < 0.5 else -w) * elliptic_coordinates(z)


@variation(author="Whittaker Courtney")
def acosech(z: complex, w: float) -> complex:
    """The acosh of the reciprocal, with x and y swapped."""
    return 1j * acosh(1 / z, w).conjugate()


@variation(author="Whittaker Courtney")
def acoth(z: complex, w: float) -> complex:
    """The inverse hyperbolic cotangent, with x and y swapped."""
    return 1j * w / pi * cmath.log((z + 1) / (z - 1)).conjugate()


@variation(author="cothe and Brad Stefanov")
def cos2_bs(
    x: float, y: float, w: float, x1: float = 1, x2: float = 1, y1: float = 1, y2: float = 1
) -> complex:
    """The cosine, with a frequency for each of its four factors."""
    return w * complex(cos(x2 * x) * cosh(y2 * y), -sin(x1 * x) * sinh(y1 * y))


@variation(author="cothe and Brad Stefanov")
def exp2_bs(x: float, y: float, w: float, x1: float = 1, y1: float = 1, y2: float = 1) -> complex:
    """The exponential, with a frequency for each of its three factors."""
    return w * exp(x1 * x) * complex(cos(y2 * y), sin(y1 * y))


@variation(author="cothe and Brad Stefanov")
def sec2_bs(
    x: float, y: float, w: float, x1: float = 1.25, x2: float = 0.75, y1: float = 1.5, y2: float = 0.5
) -> complex:
    """The secant, with a frequency for each of the four factors of its numerator."""
    y = tamed(y, 710)
    return cos2_bs(x, y, w, x1, x2, y1, y2).conjugate() / (cos(x) ** 2 + sinh(y) ** 2)


@variation(author="Larry Berlin")
def fibonacci2(z: complex, w: float, sc: float = 1, sc2: float = 1) -> complex:
    """Binet's formula for the Fibonacci numbers, with scales for its size and its growth."""
    a, b = _LOG_GOLDEN * z, -complex(_LOG_GOLDEN, pi) * z
    return w * sc / sqrt(5) * (exp(sc2 * a.real) * cis(a.imag) - exp(sc2 * b.real) * cis(b.imag))


@variation(author="Fractorium")
def fibonacci(z: complex, w: float) -> complex:
    """Binet's formula for the Fibonacci numbers, on the whole plane."""
    return fibonacci2(z, w)


@variation(author="Jesus Sosa")
def joukowski(z: complex, w: float, P1: float = 2.5, P2: float = 0, inverse: Mode = 0) -> complex:
    """Joukowski's map, which makes aerofoils of circles, or its inverse."""
    offset = complex(-P2, 0.2)
    if inverse <= 0:
        return w * (z + offset + P1 * P1 / (z + offset))
    middle, root = z / 2 - offset, cmath.sqrt(z * z / 4 - P1 * P1)
    return w * (middle + root if squared(middle + root) > squared(middle - root) else middle - root)


@variation(author="Zueuk")
def murl(z: complex, w: float, program: str, c: float = 0.1, power: Whole = 1) -> complex:
    """Like curl, with as many curls as the power."""
    n = trunc(power) if program == "jwildfire" else max(power, 2)
    k = c if n == 1 else c / (n - 1)
    return w * (k + 1) * z / (k * z**n + 1)
