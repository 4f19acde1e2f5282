"""flam3's variations 0 to 22, which have no parameters."""

from cmath import cos as ccos
from math import cos, exp, fmod, pi, sin, sqrt, tan
from random import random

from skiagraph.flame.model import Program
from skiagraph.flame.variations.plane import EPS, bearing, cis, fanned, sic, squared
from skiagraph.flame.variations.registry import variation


@variation(0, author="flam3", hands_on=True)
def linear(z: complex, w: float) -> complex:
    """Leaves the point where it is."""
    return w * z


@variation(1, author="flam3", hands_on=True)
def sinusoidal(x: float, y: float, w: float) -> complex:
    """Folds the plane into a square, by the sine of each coordinate."""
    return w * complex(sin(x), sin(y))


@variation(2, author="flam3", hands_on=True)
def spherical(z: complex, w: float) -> complex:
    """Turns the plane inside out about the unit circle."""
    return w / (squared(z) + EPS) * z


@variation(3, author="flam3", hands_on=True)
def swirl(z: complex, w: float) -> complex:
    """Turns each point by the square of its radius."""
    return w * z * sic(squared(z))


@variation(4, author="flam3", hands_on=True)
def horseshoe(z: complex, w: float) -> complex:
    """Doubles the angle and keeps the radius."""
    return w / (abs(z) + EPS) * (z * z)


@variation(5, author="flam3", hands_on=True)
def polar(z: complex, w: float) -> complex:
    """Unrolls circles into lines: the angle across, and the radius down."""
    return complex(w / pi * bearing(z), w * (abs(z) - 1))


@variation(6, author="flam3")
def handkerchief(z: complex, w: float) -> complex:
    """Folds the plane along the diagonals, like a cloth."""
    r = abs(z)
    return w * r * complex(sin(bearing(z) + r), cos(bearing(z) - r))


@variation(7, author="flam3")
def heart(z: complex, w: float) -> complex:
    """Multiplies the angle by the radius, which curls the plane into a heart."""
    return w * abs(z) * sic(abs(z) * bearing(z)).conjugate()


@variation(8, author="flam3", hands_on=True)
def disc(z: complex, w: float) -> complex:
    """Swaps angle and radius, within a disc."""
    # In float64, pi rounds down, so a half turn lands just inside the unit circle, where the next sine is
    # positive. A point that float32 put outside would cross the y axis, and may never come back.
    inside = 1 - 2**-18
    return w * min(max(bearing(z) / pi, -inside), inside) * sic(pi * abs(z))


@variation(9, author="flam3", hands_on=True)
def spiral(x: float, y: float, z: complex, w: float) -> complex:
    """Winds the plane into a spiral that closes in on the origin."""
    r = abs(z)
    return w / (r + EPS) * complex(y / r + sin(r + EPS), x / r - cos(r + EPS))


@variation(10, author="flam3", hands_on=True)
def hyperbolic(x: float, y: float, z: complex, w: float) -> complex:
    """Bends rays from the origin into hyperbolas."""
    r = abs(z)
    return w / r * complex(x / (r + EPS), y * (r + EPS))


@variation(11, author="flam3")
def diamond(x: float, y: float, z: complex, w: float) -> complex:
    """Folds the plane into a square that stands on a corner."""
    r = abs(z)
    return w / r * complex(x * cos(r), y * sin(r))


@variation(12, author="flam3")
def ex(z: complex, w: float) -> complex:
    """Draws the plane out into the arms of an X."""
    r = abs(z)
    p, q = sin(bearing(z) + r) ** 3, cos(bearing(z) - r) ** 3
    return w * r * complex(p + q, p - q)


@variation(13, author="flam3")
def julia(z: complex, w: float) -> complex:
    """One of the two square roots, at random."""
    return w * sqrt(abs(z)) * cis(bearing(z) / 2 + (pi if random() < 0.5 else 0))


@variation(14, author="flam3")
def bent(x: float, y: float, w: float) -> complex:
    """Doubles the left half of the plane, and halves the upper."""
    return w * complex(2 * x if x < 0 else x, y / 2 if y < 0 else y)


@variation(15, author="flam3")
def waves(x: float, y: float, w: float, yx: float, yy: float, ox: float, oy: float) -> complex:
    """Ripples both ways, with heights and wavelengths taken from the coefficients."""
    return w * complex(x + yx * sin(y / (ox * ox + EPS)), y + yy * sin(x / (oy * oy + EPS)))


@variation(16, author="flam3")
def fisheye(x: float, y: float, z: complex, w: float) -> complex:
    """Squeezes the plane into a disc of radius 2, and swaps x and y."""
    return 2 * w / (abs(z) + 1) * complex(y, x)


@variation(17, author="flam3")
def popcorn(x: float, y: float, w: float, ox: float, oy: float) -> complex:
    """Jitters the plane along a grid, as strongly as the xform's offset says."""
    return w * complex(x + ox * sin(tan(3 * y)), y + oy * sin(tan(3 * x)))


@variation(18, author="flam3")
def exponential(x: float, y: float, w: float) -> complex:
    """Rolls the plane up: x sets the radius and y the angle."""
    return w * exp(x - 1) * cis(pi * y)


@variation(19, author="flam3")
def power(x: float, y: float, z: complex, w: float) -> complex:
    """Raises the radius to a power that depends on the direction."""
    r = abs(z)
    return w * r ** (x / r) / r * complex(y, x)


@variation(20, author="flam3")
def cosine(x: float, y: float, w: float) -> complex:
    """The complex cosine, with x in half turns."""
    return w * ccos(complex(pi * x, y))


@variation(21, author="flam3")
def rings(x: float, y: float, z: complex, w: float, ox: float, program: Program) -> complex:
    """Breaks the plane into rings, whose width is set by the xform's offset."""
    r, k, weight = abs(z), ox * ox + EPS, 1 if program == "jwildfire" else w
    return weight * (fmod(r + k, 2 * k) - k + r * (1 - k)) / r * complex(y, x)


@variation(22, author="flam3")
def fan(z: complex, w: float, ox: float, oy: float) -> complex:
    """Swaps neighbouring sectors, whose width is set by the xform's offset."""
    return w * abs(z) * cis(fanned(bearing(z), ox, oy))
