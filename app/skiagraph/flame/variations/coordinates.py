"""Maps that are simple in polar, bipolar or elliptic coordinates."""

import cmath
from cmath import phase
from math import copysign, cos, exp, floor, fmod, log, pi, sin
from random import random

from skiagraph.flame.variations.plane import cis, squared
from skiagraph.flame.variations.registry import Mode, Whole, variation
from skiagraph.flame.variations.roots import whole_power


@variation(author="JWildfire")
def pTransform(
    z: complex, w: float,
    rotate: float = 0.3, power: Whole = 2, move: float = 0.4, split: float = 0, use_log: Mode = 1,
) -> complex:  # fmt: skip
    """Turns the plane, and divides and shifts the radius or its logarithm."""
    radius = (log(squared(z)) / 2 if use_log > 0 else abs(z)) / max(floor(power + 0.5), 1)
    radius += move + (split if z.real >= 0 else -split)
    return w * (exp(radius) if use_log > 0 else radius) * cis(phase(z) + rotate)


@variation(author="Apophysis")
def fdisc(
    x: float, y: float, z: complex, w: float,
    ashift: float = 1, rshift: float = 1, xshift: float = 0, yshift: float = 0,
    term1: float = 1, term2: float = 0, term3: float = 0, term4: float = 0,
) -> complex:  # fmt: skip
    """Swaps radius and angle, so that the plane fills a disc."""
    angle, radius = 2 * pi / (abs(z) + ashift), w * (phase(z) / pi + rshift) / 2
    disc = complex((term1 + term2 * x) * cos(angle + xshift), (term1 + term2 * y) * sin(angle + yshift))
    return radius * disc + (term3 * radius + term4) * z


@variation(author="Michael Faber")
def idisc(z: complex, w: float) -> complex:
    """Swaps radius and angle, so that each half of the plane fills half a disc."""
    return w / pi * phase(z) * cis(pi / (abs(z) + 1))


@variation(author="Michael Faber")
def wdisc(z: complex, w: float) -> complex:
    """Like idisc, with the upper half mirrored."""
    disc = idisc(z, w)
    return -disc.conjugate() if phase(z) > 0 else disc


@variation(author="Raykoid666")
def roundspher(z: complex, w: float) -> complex:
    """Like spherical far out, and like linear near the origin."""
    return w * w / (1 + 4 / pi**2 * squared(z)) * z


def _bipolar(z: complex) -> tuple[float, float]:
    """Tau, and sigma from 0 to 2 pi, with the poles at -1 and 1."""
    logarithm = cmath.log((z - 1) / (z + 1))
    return -logarithm.real, logarithm.imag % (2 * pi)


def _from_bipolar(tau: float, sigma: float) -> complex:
    ratio = exp(-tau) * cis(sigma)
    return (1 + ratio) / (1 - ratio)


@variation(author="Michael Faber")
def bSwirl(z: complex, w: float, in_: float = 0, out: float = 0) -> complex:
    """Swirls the plane around two poles."""
    tau, sigma = _bipolar(z)
    return w * _from_bipolar(tau, sigma + out * tau + in_ / (1e-6 if tau == 0 else tau))


@variation(author="Michael Faber")
def bTransform(
    z: complex, w: float, program: str, rotate: float = 0, power: Whole = 1, move: float = 0, split: float = 0
) -> complex:
    """Turns, shifts and repeats the plane around two poles."""
    tau, sigma = _bipolar(z)
    n = max(floor(power + 0.5) if program == "jwildfire" else power, 1)
    shift = move + (split if z.real >= 0 else -split)
    return w * _from_bipolar(tau / n + shift, (sigma + rotate + 2 * pi * floor(n * random())) / n)


def elliptic_coordinates(z: complex) -> complex:
    """The principal acosh. The root is given the point's signs, so that nothing cancels in the sum."""
    root = cmath.sqrt((z - 1) * (z + 1))
    return cmath.log(z + complex(copysign(root.real, z.real), copysign(root.imag, z.imag)))


@variation(author="Michael Faber")
def eJulia(z: complex, w: float, power: Whole = 2) -> complex:
    """Repeats the plane around the line between two foci, as julian does around a point."""
    n = whole_power(power)
    place = elliptic_coordinates(z if n > 0 else z / squared(z))
    return w * cmath.cosh((place + 2j * pi * floor(abs(n) * random())) / n)


@variation(author="Michael Faber")
def eScale(z: complex, w: float, program: str, scale: float = 1, angle: float = 0) -> complex:
    """Scales the plane in elliptic coordinates, which opens a gap at the angle."""
    if program != "jwildfire":
        scale, angle = min(max(scale, 0), 1), angle % (2 * pi)
    place = elliptic_coordinates(z)
    around = scale * (fmod(place.imag + pi + angle, 2 * pi) - pi) - angle
    return w * cmath.cosh(complex(scale * place.real, around))
