"""Small functions of the plane that many variations use."""

from math import atan2, cos, floor, fmod, nan, pi, sin
from random import random

from skiagraph.flame.model import Program

EPS = 1e-10


def squared(z: complex) -> float:
    """The square of the distance from the origin."""
    return z.real * z.real + z.imag * z.imag


def bearing(z: complex) -> float:
    """The angle from the y axis, which flam3's oldest variations use in place of the phase."""
    return atan2(z.real, z.imag)


def cis(angle: float) -> complex:
    return complex(cos(angle), sin(angle))


def sic(angle: float) -> complex:
    return complex(sin(angle), cos(angle))


def any_direction() -> complex:
    return cis(2 * pi * random())


def bell() -> float:
    """A random number between -2 and 2, with a nearly normal distribution."""
    return random() + random() + random() + random() - 2


def fanned(angle: float, width: float, offset: float) -> float:
    """Swaps neighbouring sectors."""
    sector = pi * (width * width + EPS)
    return angle + (-sector / 2 if fmod(angle + offset, sector) > sector / 2 else sector / 2)


def tamed(value: float, limit: float) -> float:
    """An argument for cosh and sinh in a ratio, which is constant long before float32 would overflow.

    Beyond `limit` flam3's float64 overflows too, and the point is bad.
    """
    return min(max(value, -40), 40) if abs(value) < limit else nan


def rounded_in(programs: tuple[Program, ...], program: Program, value: float) -> float:
    """A parameter that some programs take as a whole number, and the others as it is."""
    return floor(value + 0.5) if program in programs else value
