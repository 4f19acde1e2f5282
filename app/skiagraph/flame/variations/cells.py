"""Variations that divide the plane into cells or tiles, and treat each on its own."""

from math import cos, floor, log, pi, sin, sqrt, tan
from random import random

import numpy as np

from skiagraph.flame.emitter.values import Point, prepared
from skiagraph.flame.variations.parametric import julian
from skiagraph.flame.variations.plane import EPS, cis, squared
from skiagraph.flame.variations.registry import Mode, Whole, variation

_ROOT_3 = sqrt(3)


def _from_lattice(z: complex) -> complex:
    """From the nearest centre of every other column of hexagons."""
    return z - complex(3 * round(z.real / 3), _ROOT_3 * round(z.imag / _ROOT_3))


def _hexagonal(z: complex) -> float:
    """A norm that is 1 on a hexagon with a corner at 1."""
    return max(abs(z.real), abs(z.imag) / _ROOT_3) + abs(z.imag) / _ROOT_3 + EPS


def _hexes(z: complex, size: float, power: float, rotate: float, scale: float) -> tuple[complex, float]:
    """With how near to the edge the point is."""
    place = z / size if size else 0j
    even, odd = _from_lattice(place), _from_lattice(place - complex(1.5, _ROOT_3 / 2))
    d = even if squared(even) < squared(odd) else odd
    turned = d * cis(-2 * pi * rotate)
    before, after = _hexagonal(d), _hexagonal(turned)
    # Near the edge the turned point is fitted to the hexagon, and near the centre it is not.
    fitted = min(max((max(before, after) - 0.5) / 0.3, 0), 1)
    stretch = scale * before**power * ((1 - fitted) / before + fitted / after)
    return size * (place - d + stretch * turned), max(before, after)


@variation(author="slobo777")
def hexes(
    z: complex,
    w: float,
    program: str,
    cellsize: float = 1,
    power: float = 1,
    rotate: float = 0.166,
    scale: float = 1,
) -> Point:
    """Turns and scales each cell of a honeycomb."""
    return Point(w * _hexes(z, cellsize, power, rotate, scale)[0], 0 if program == "jwildfire" else None)


@variation(author="slobo777 and thargor6")
def dc_hexes_wf(
    z: complex,
    w: float,
    cellsize: float = 1,
    power: float = 1,
    rotate: float = 0.166,
    scale: float = 1,
    color_scale: float = 0.5,
    color_offset: float = 0,
) -> Point:
    """Hexes, coloured from each cell's centre to its edge."""
    point, outward = _hexes(z, cellsize, power, rotate, scale)
    return Point(w * point, 0, min(max(color_scale * outward + color_offset, 0), 1))


def _hashed(number: float) -> float:
    n = np.int32(number)
    n = (n << 13) ^ n
    return float((n * (n * n * 15731 + 789221) + 1376312589) & 0x7FFFFFFF) / 2**31


@variation(author="eralex61")
def voron(
    z: complex,
    w: float,
    program: str,
    k: float = 0.99,
    step: float = 0.25,
    num: Whole = 1,
    xseed: Whole = 3,
    yseed: Whole = 7,
) -> complex:
    """Shrinks each Voronoi cell of scattered points towards its point."""
    if program == "jwildfire":
        xseed, yseed = max(xseed, 1), max(yseed, 1)
    xseed, yseed, nearest, least = round(xseed), round(yseed), 0j, 400.0
    for square in range(9):
        i, j = floor(z.real / step) + square // 3 - 1, floor(z.imag / step) + square % 3 - 1
        for n in range(1 + floor(round(min(max(num, 1), 25)) * _hashed(19 * i + 257 * j + xseed))):
            inside = complex(_hashed(n + 64 * i + 15 * j + xseed), _hashed(n + 21 * i + 33 * j + yseed))
            site = step * (complex(i, j) + inside)
            if squared(z - site) < least:
                nearest, least = site, squared(z - site)
    return w * (nearest + k * (z - nearest))


@variation(author="Fractorium")
def gnarly(z: complex, w: float, cellsize: float = 1, twist: float = 1) -> complex:
    """Twists the disc in each square of a grid into a spiral."""
    if cellsize == 0:
        return w * z
    d = z - cellsize * complex(floor(z.real / cellsize) + 0.5, floor(z.imag / cellsize) + 0.5)
    outward = 4 * squared(d) / cellsize**2
    return w * (z if outward > 1 else z - d + d * cis(-twist * log(outward)))


def _is_flipped(i: float, j: float, seed: float) -> bool:
    """Truchet's hash of a tile: whether a polynomial, modulo 65535 and then modulo 2, reaches 1."""
    unit = sqrt(1.5 * seed + 1e-300) / (2 * seed + 4e-300)
    gain = 32747 / 2 * unit
    constant, linear, mixed = gain * seed + 12345, gain * unit, gain * unit**2
    value = constant + linear * (i + j) + mixed * i * j
    # With small coefficients, float32 keeps the fraction. Each 65535 that is taken off changes the parity.
    rest = constant % 2 + linear % 2 * (i + j) + mixed % 2 * i * j - floor(value / 65535)
    return seed == 1 or (seed != 0 and value > 0 and rest % 2 >= 1)


@prepared
def _flips(seed: float) -> list[bool]:
    """Truchet's extended hash: whether seed + n is even after n steps of a congruential generator."""
    if seed in (0, 1):
        return [seed == 0] * 1001
    found, factor, offset = [floor(seed) % 2 == 0], 1, 0
    for n in range(1, 1001):
        factor, offset = factor * 32747 % 65535, (offset * 32747 + 12345) % 65535
        found.append((factor * (floor(seed) + n) + offset) % 65535 % 2 == 0)
    return found


@variation(author="TyrantWave")
def truchet(
    x: float,
    y: float,
    w: float,
    colour: float,
    program: str,
    extended: Mode = 0,
    exponent: float = 2,
    arc_width: float = 0.5,
    rotation: float = 0,
    size: float = 1,
    seed: float = 50,
    direct_color: Mode = 0,
) -> Point:
    """Keeps the points on two arcs in each square, which join into a maze."""
    n = min(max(exponent, 0.001), 2)
    if program == "jwildfire":
        width, size = min(max(arc_width, 0.001), 1), min(max(size, 0.001), 10)
    else:
        width, size = min(n, 1), max(size, 0)  # Fractorium takes the exponent for the width
    i, j, scale = floor(x + 0.5), floor(y + 0.5), (cos(rotation) + sin(rotation)) / w
    if extended > 0 and program == "jwildfire":
        flipped = _flips(abs(seed))[min(abs(i + j + i * j), 1000)]
    else:
        flipped = _is_flipped(i, j, abs(seed))
    u, v = scale * x % 1, scale * y % 1
    across = 1 - u if flipped else u
    lower, upper = (across**n + v**n) ** (1 / n), ((1 - across) ** n + (1 - v) ** n) ** (1 / n)
    reach = width * (2 ** (1 / n) - 1) / 2
    on_lower, on_upper = abs(lower - 0.5) < reach, abs(upper - 0.5) < reach
    shade = max(1 - upper, 0) if on_upper else min(lower, 1) if on_lower else colour
    point = (on_lower + on_upper) * size * complex(u + floor(x), v + floor(y))
    return Point(point, colour=shade if direct_color > 0 else None)


_Side = tuple[float, float]
"""How far a point is from a triangle's side, and how long that is."""


def _ordered(a: _Side, b: _Side) -> tuple[_Side, _Side]:
    return (a, b) if a[0] < b[0] else (b, a)


def _bordered(a: _Side, b: _Side, c: _Side, double_area: float, width: float) -> tuple[float, float]:
    """The point's new distances from the sides a and b."""
    low, high = _ordered(a, b)
    (near, near_side), high_or_c = _ordered(low, c)
    (middle, middle_side), (far, far_side) = _ordered(high, high_or_c)
    first, second = width * near, width * middle
    if random() < 1 - width**2:
        along, third_part = near / middle, width * double_area / 3
        first = near - first + third_part * along / near_side
        second = middle - second + third_part * (3 - along) / (middle_side + far_side)
    third = (double_area - first * near_side - second * middle_side) / far_side
    return (
        first if a[0] == near else third if a[0] == far else second,
        first if b[0] == near else third if b[0] == far else second,
    )


@variation(author="Xyrus02")
def xtrb(
    x: float,
    y: float,
    w: float,
    power: Whole = 2,
    radius: float = 1,
    width: float = 0.5,
    dist: float = 1,
    a: float = 1,
    b: float = 1,
) -> complex:
    """Boarders on a grid of triangles, followed by julian."""
    beta, gamma = a + 0.047, b + 0.047
    to_a, to_b, to_c = radius / tan((beta + gamma) / 2), radius * tan(beta / 2), radius * tan(gamma / 2)
    side_a, side_b, side_c = to_b + to_c, to_a + to_c, to_a + to_b
    double_area = radius * (side_a + side_b + side_c)
    # In trilinear coordinates. A cell of the grid is two triangles, and the second is turned over.
    heights = complex(double_area / side_a, double_area / side_b)
    place = complex(y + radius, x * sin(gamma) - y * cos(gamma) + radius)
    inside = complex(place.real % heights.real, place.imag % heights.imag)
    from_c = (double_area - side_a * inside.real - side_b * inside.imag) / side_c
    own = inside if from_c > 0 else heights - inside
    sides = (own.real, side_a), (own.imag, side_b), (abs(from_c), side_c)
    moved = complex(*_bordered(*sides, double_area, width))
    place += (moved if from_c > 0 else heights - moved) - inside - complex(radius, radius)
    point = complex((place.imag + place.real * cos(gamma)) / sin(gamma), place.real)
    return julian(point, w * w, round(power) if round(power) else 1, dist)
