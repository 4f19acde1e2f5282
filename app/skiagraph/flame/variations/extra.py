"""Common variations of the plane from Apophysis and its plugins, which flam3 lacks."""

from cmath import phase
from math import acos, cos, exp, floor, pi, sqrt
from random import random

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.model import Program
from skiagraph.flame.variations.plane import EPS, any_direction, cis, sic, squared
from skiagraph.flame.variations.registry import Mode, Whole, variation


@variation(author="Zyorg", adds=True)
def sineblur(w: float, power: float = 1) -> complex:
    """A disc that fades towards its rim."""
    return w / pi * acos(2 * random() ** max(power, 0) - 1) * any_direction()


@variation(author="slobo777", hands_on=True)
def bwraps(
    z: complex,
    w: float,
    cellsize: float = 1,
    space: float = 0,
    gain: float = 1,
    inner_twist: float = 0,
    outer_twist: float = 0,
) -> complex:
    """Bubble wrap: a twisted bulge in each cell of a grid."""
    if cellsize == 0:
        return w * z
    centre = cellsize * complex(floor(z.real / cellsize) + 0.5, floor(z.imag / cellsize) + 0.5)
    d, radius, g = z - centre, cellsize / (2 + 2 * space**2), gain**2 + 1e-6
    if squared(d) > radius**2:
        return w * z
    bulge = 1 if g * radius > 2 else 4 * g * radius / ((g * radius) ** 2 + 4)
    v = 4 * g * radius / bulge / (g * g * squared(d) + 4) * d
    outward = squared(v) / radius**2
    return w * (centre + v * cis((outward - 1) * inner_twist - outward * outer_twist))


@variation(author="slobo777", hands_on=True)
def bwraps7(
    z: complex,
    w: float,
    cellsize: float = 1,
    space: float = 0,
    gain: float = 2,
    inner_twist: float = 0,
    outer_twist: float = 0,
) -> complex:
    """Bubble wrap, under JWildfire's name for it."""
    return bwraps(z, w, cellsize, space, gain, inner_twist, outer_twist)


@variation(author="Xyrus02")
def pre_bwraps2(
    z: complex,
    w: float,
    cellsize: float = 1,
    space: float = 0,
    gain: float = 2,
    inner_twist: float = 0,
    outer_twist: float = 0,
) -> complex:
    """Bubble wrap before the sum. JWildfire's bulges more in small cells."""
    return bwraps(z, w, cellsize, space, gain / sqrt(abs(cellsize) + EPS), inner_twist, outer_twist)


@variation(author="Xyrus02")
def post_bwraps2(
    z: complex,
    w: float,
    cellsize: float = 1,
    space: float = 0,
    gain: float = 2,
    inner_twist: float = 0,
    outer_twist: float = 0,
) -> complex:
    """Bubble wrap after the sum. JWildfire's bulges more in small cells."""
    return pre_bwraps2(z, w, cellsize, space, gain, inner_twist, outer_twist)


def _cropped(value: float, low: float, high: float, scatter: float) -> float:
    inward = scatter * (high - low) / 2 * random()
    return low + inward if value < low else high - inward if value > high else value


@variation(author="Xyrus02", hands_on=True)
def crop(
    x: float,
    y: float,
    w: float,
    total: complex,
    program: Program,
    left: float = -1,
    top: float = -1,
    right: float = 1,
    bottom: float = 1,
    scatter_area: float = 0,
    zero: Mode = 0,
) -> Point:
    """Moves what is outside a rectangle to its edge, or with zero, to the origin."""
    left, right, top, bottom = min(left, right), max(left, right), min(top, bottom), max(top, bottom)
    scatter = min(max(scatter_area, -1), 1) if program == "jwildfire" else scatter_area
    cut = zero > 0 and not (left <= x <= right and top <= y <= bottom)
    point = 0j if cut else w * complex(_cropped(x, left, right, scatter), _cropped(y, top, bottom, scatter))
    return Point(point - total, hidden=cut) if program == "jwildfire" else Point(point)


@variation(author="cyberxaos")
def epispiral(z: complex, w: float, n: Whole = 6, thickness: float = 0, holes: float = 1) -> complex:
    """Curves that run in from infinity, between the petals of a rose."""
    reach = 1 if thickness == 0 else thickness * random()
    return w * (reach / cos(n * phase(z)) - holes) * cis(phase(z))


@variation(author="Apophysis", adds=True, hands_on=True)
def blur_circle(w: float) -> complex:
    """An evenly filled disc."""
    return w * sqrt(random()) * any_direction()


@variation(author="Apophysis", hands_on=True)
def blur_zoom(z: complex, w: float, length: float = 0, x: float = 0, y: float = 0) -> complex:
    """Smears points away from a centre."""
    centre = complex(x, -y)
    return w * (centre + (z - centre) * (1 + length * random()))


@variation(author="Apophysis")
def twoface(x: float, z: complex, w: float) -> complex:
    """Turns the right half of the plane inside out."""
    return (w / squared(z) if x > 0 else w) * z


@variation(author="Apophysis")
def unpolar(x: float, y: float, w: float) -> complex:
    """Rolls lines into circles, which undoes polar2 but for a scale."""
    return w / (2 * pi) * exp(y) * sic(x)


@variation(author="Apophysis", hands_on=True)
def blur_pixelize(x: float, y: float, w: float, size: float = 0.1, scale: float = 1) -> complex:
    """Scatters each point over its cell of a grid."""
    centre = complex(floor(x / size) + 0.5, floor(y / size) + 0.5)
    return w * size * (centre + scale * complex(random() - 0.5, random() - 0.5))
