"""Shapes filled with random points, and blurs that are the same everywhere."""

from math import acos, atan, copysign, cos, floor, pi, sin, sqrt
from random import random

import numpy as np

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.variations.extra import blur_circle
from skiagraph.flame.variations.plane import EPS, any_direction, bell, cis, sic
from skiagraph.flame.variations.registry import Whole, variation


@variation(author="Apophysis", adds=True)
def blur3D(w: float, program: str, stage: str) -> Point:
    """A soft ball."""
    wider = random() + random() - 1 if program == "jwildfire" and stage == "pre" else 0
    radius, tilt = w * (bell() + wider), pi * random()
    return Point(radius * sin(tilt) * any_direction(), radius * cos(tilt))


@variation(author="Apophysis", adds=True)
def zblur(w: float) -> Point:
    """A soft blur in depth alone."""
    return Point(0j, w * bell())


@variation(author="Fractorium", adds=True)
def sphereblur(w: float, power: float = 1) -> Point:
    """A ball that fades towards its surface."""
    radius, height = w * (acos(2 * random() ** max(power, 0) - 1) / pi) ** (2 / 3), 2 * random() - 1
    return Point(radius * sqrt(1 - height * height) * any_direction(), radius * height)


@variation(author="Fractorium")
def gaussian(z: complex, w: float) -> complex:
    """The point itself, softly blurred by as much as the weight."""
    return z + w * bell() * any_direction()


@variation(author="Joel Faber")
def blur_linear(z: complex, w: float, length: float = 1, angle: float = 0.5) -> complex:
    """Smears the point along a line."""
    return w * (z + length * random() * cis(angle))


@variation(author="zy0rg", adds=True)
def circleblur(w: float) -> complex:
    """An evenly filled disc."""
    return blur_circle(w)


@variation(author="Fractorium", adds=True)
def blur_square(w: float) -> complex:
    """An evenly filled square."""
    return w * complex(2 * random() - 1, 2 * random() - 1)


@variation(author="Fractorium", adds=True)
def blur_heart(w: float, p: float = 0.5, a: float = -0.6, b: float = 0.7) -> complex:
    """A filled heart with a bright outline."""
    x, y = 2 * random() - 1, 2 * random() - 1
    outline = (a * (abs(x) ** p - 1) + b * copysign(sqrt(1 - x * x), y)) / (abs(a) + abs(b) + EPS)
    return w * complex(x, max(y, outline) if y < 0 else min(y, outline))


def in_star(tips: float, inner: float) -> complex:
    """A random point of a star with its tips at radius 1 and its notches at `inner`."""
    along, notch = 2 * tips * random(), inner * cis(pi / tips)
    side = floor(along)
    along -= side
    edge = complex(abs(1 - along * abs(1 - notch.real)), along * notch.imag * (2 * (side % 2) - 1))
    return sqrt(random()) * edge * cis(2 * pi / tips * (side // 2) - pi / 2)


@variation(author="zy0rg", adds=True)
def starblur(w: float, program: str, power: Whole = 5, range_: float = 0.40162283177245456) -> complex:
    """An evenly filled star."""
    return w * in_star(round(power) if program == "jwildfire" else power, range_)


@variation(author="Jed Kelsey", adds=True)
def waffle(
    w: float,
    program: str,
    slices: Whole = 6,
    xthickness: float = 0.5,
    ythickness: float = 0.5,
    rotation: float = 0,
) -> complex:
    """A square of bars, lines and patches."""
    slices = round(slices) if program == "jwildfire" else slices
    column, row, u, v = floor(int(slices) * random()), floor(int(slices) * random()), random(), random()
    parts = (
        complex(column + u * xthickness, row + v * ythickness),
        complex(column + u, row + ythickness),
        complex(column + xthickness, row + v),
        complex(slices * u, row + ythickness + v * (1 - ythickness)),
        complex(column + xthickness + u * (1 - xthickness), slices * v),
    )
    return w / slices * cis(-rotation) * parts[int(5 * random())]


def _lot(column: float, row: float) -> float:
    """A cell's own number from 0 to 1."""
    n = np.int32(column) + np.int32(row) * 57
    n = (n << 13) ^ n
    return float((n * (n * n * 15731 + 789221) + 1376312589) & 0x7FFFFFFF) / 0x7FFFFFFF


@variation(author="eralex61", adds=True)
def circleRand(
    w: float, program: str, Sc: float = 1, Dens: float = 0.5, X: float = 10, Y: float = 10, Seed: Whole = 0
) -> complex:
    """Discs of random sizes in some cells of a grid."""
    for _ in range(101 if program == "jwildfire" else 11):
        point = complex(X * (1 - 2 * random()), Y * (1 - 2 * random()))
        column, row = floor(point.real / (2 * Sc)), floor(point.imag / (2 * Sc))
        centre, radius = Sc * complex(2 * column + 1, 2 * row + 1), 0.3 + 0.7 * _lot(column + 10, row + 3)
        if _lot(column + round(Seed), row) <= Dens and abs(point - centre) <= radius * Sc:
            break
    return w * point


def _striped(way: float, stripes: float, ratio: float) -> float:
    """Gathers the way along a side, from 0 to 1, into stripes. A negative count gives the gaps."""
    quarters, ratio = 4 * abs(stripes), ratio if stripes > 0 else 2 - ratio
    band = round(way * quarters / 2)
    d = way * quarters - 2 * band
    if (band % 2 == 1) == (stripes > 0):  # in a gap
        band, d = (band + 1, d - 1) if d > 0 or band == 0 else (band - 1, d + 1)
    if ratio >= 1:
        d *= ratio
    elif abs(d) > ratio:
        d = copysign((abs(d) - ratio) * ratio / (1 - ratio), d)
    return (2 * band + d) / quarters


def _outward(even: float) -> float:
    draw = random()
    return sqrt(draw) if round(even) else draw


@variation(author="FractalDesire")
def nBlur(
    w: float,
    numEdges: Whole = 3,
    numStripes: Whole = 0,
    ratioStripes: float = 1,
    ratioHole: float = 0,
    circumCircle: Whole = 0,
    adjustToLinear: Whole = 1,
    equalBlur: Whole = 1,
    exactCalc: Whole = 0,
    highlightEdges: float = 1,
) -> complex:
    """A filled polygon, which can have stripes and a hole."""
    sides, stripes, circular = max(round(numEdges), 3), round(numStripes), round(circumCircle)
    sector, exact = 2 * pi / sides, round(exactCalc) and not circular
    hole = min(ratioHole, 0.95) if exact else ratioHole
    bias = (7.5 if stripes < 0 else 13) / sides**1.3 * (0.1 if circular else max(highlightEdges, 0.1))
    while True:
        draw = random()
        way = draw if exact else 0.5 + atan(bias * (draw - 0.5)) / (2 * atan(bias / 2))
        way = _striped(way, stripes, ratioStripes) if stripes else way
        edge = cos(sector / 2) / cos(sector * (way - 0.5))
        rim = 1 if exact or circular else edge
        radius = rim * _outward(equalBlur)
        if not exact or hole * edge <= radius <= edge:
            break
    if radius < hole * edge:
        radius = hole * edge + (rim - hole * edge) * _outward(equalBlur)
    if round(adjustToLinear):
        w /= sin(sector / 2 * (sides // 2 - (1 if sides % 4 == 0 else 0)))
    return w * radius * sic(sector * (floor(sides * random()) + way - 0.5))
