"""Common variations from Apophysis and Fractorium that flam3 lacks, reduced to the plane."""

from cmath import phase
from math import acos, cos, exp, floor, pi, sqrt
from random import random

from skiagraph.flame.variations.parametric import julian
from skiagraph.flame.variations.plane import any_direction, cis, sic, squared
from skiagraph.flame.variations.registry import variation


@variation(adds=True)
def flatten() -> complex:
    return 0j


@variation(adds=True)
def ztranslate() -> complex:
    return 0j


@variation(adds=True)
def zscale() -> complex:
    return 0j


@variation()
def hemisphere(z: complex, w: float) -> complex:
    return w / sqrt(squared(z) + 1) * z


@variation(adds=True)
def sineblur(w: float, power: float = 1) -> complex:
    return w / pi * acos(2 * random() ** power - 1) * any_direction()


@variation()
def bwraps(
    z: complex,
    w: float,
    cellsize: float = 1,
    space: float = 0,
    gain: float = 1,
    inner_twist: float = 0,
    outer_twist: float = 0,
) -> complex:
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


def _cropped(value: float, low: float, high: float, scatter: float) -> float:
    inward = scatter * (high - low) / 2 * random()
    return low + inward if value < low else high - inward if value > high else value


@variation()
def crop(
    x: float,
    y: float,
    w: float,
    left: float = -1,
    top: float = -1,
    right: float = 1,
    bottom: float = 1,
    scatter_area: float = 0,
    zero: float = 0,
) -> complex:
    left, right, top, bottom = min(left, right), max(left, right), min(top, bottom), max(top, bottom)
    if zero != 0 and not (left <= x <= right and top <= y <= bottom):
        return 0j
    return w * complex(_cropped(x, left, right, scatter_area), _cropped(y, top, bottom, scatter_area))


@variation()
def epispiral(z: complex, w: float, n: float = 6, thickness: float = 0, holes: float = 1) -> complex:
    reach = 1 if thickness == 0 else thickness * random()
    return w * (reach / cos(n * phase(z)) - holes) * cis(phase(z))


@variation(adds=True)
def blur_circle(w: float) -> complex:
    return w * sqrt(random()) * any_direction()


@variation()
def blur_zoom(z: complex, w: float, length: float = 0, x: float = 0, y: float = 0) -> complex:
    centre = complex(x, -y)
    return w * (centre + (z - centre) * (1 + length * random()))


@variation()
def julia3D(z: complex, w: float, power: float = 2) -> complex:
    return julian(z, w, power, 1)


@variation()
def twoface(x: float, z: complex, w: float) -> complex:
    return (w / squared(z) if x > 0 else w) * z


@variation()
def unpolar(x: float, y: float, w: float) -> complex:
    return w / (2 * pi) * exp(y) * sic(x)


@variation()
def blur_pixelize(x: float, y: float, w: float, size: float = 0.1, scale: float = 1) -> complex:
    centre = complex(floor(x / size) + 0.5, floor(y / size) + 0.5)
    return w * size * (centre + scale * complex(random() - 0.5, random() - 0.5))


@variation()
def curl3D(z: complex, w: float, cx: float = 0, cy: float = 0, cz: float = 0) -> complex:
    k = complex(cx, -cy)
    return w * (z + k * squared(z)) / (1 + 2 * (k * z.conjugate()).real + squared(z) * (squared(k) + cz * cz))
