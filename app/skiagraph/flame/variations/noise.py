"""Variations made of simplex noise, with the permutation and the gradients that slobo777's plug-ins use."""

from math import floor, inf, sqrt
from random import random
from typing import Any

import numpy as np

from skiagraph.core.folders import resource
from skiagraph.flame.emitter.values import Point, prepared
from skiagraph.flame.variations.plane import EPS, any_direction, squared
from skiagraph.flame.variations.registry import Mode, Whole, variation

_REACH = 31  # of crackle's table, in cells. It holds them all down to a cell size of 0.08.
_SIDE = 2 * _REACH + 1


@prepared
def _permutation() -> Any:
    return np.load(resource("flames", "simplex_noise.npz"))["permutation"]


@prepared
def _gradients() -> Any:
    """In the permutation's order, which saves a look-up."""
    return np.load(resource("flames", "simplex_noise.npz"))["gradients"][_permutation()].ravel()


def _simplex(x: Any, y: Any, z: Any) -> Any:
    """Between -1 and 1. It has no branches, so it serves arrays too."""
    mixed, gradients = _permutation(), _gradients()
    skew = (x + y + z) / 3
    i, j, k = (x + skew) // 1, (y + skew) // 1, (z + skew) // 1
    back = (i + j + k) / 6
    x, y, z = x - i + back, y - j + back, z - k + back
    # From corner to corner, the axes are taken in the order of the point's coordinates.
    first, second, third = 1 * (x < y) + (x < z), 1 * (y <= x) + (y < z), 1 * (z <= x) + (z <= y)
    total = 0
    for corner in range(4):
        di, dj, dk = first < corner, second < corner, third < corner
        row = mixed[np.int32(j + dj + mixed[np.int32(k + dk) & 1023]) & 1023]
        at = 3 * (np.int32(i + di + row) & 1023)
        a, b, c = x - di + corner / 6, y - dj + corner / 6, z - dk + corner / 6
        near = 0.6 - a * a - b * b - c * c
        total += (near > 0) * near**4 * (gradients[at] * a + gradients[at + 1] * b + gradients[at + 2] * c)
    return 32 * total


def _drift(x: Any, y: Any, z: float, axis: int) -> Any:
    """Of the centre of one of crackle's cells, along the axis 0 or 1."""
    x, y, z = (y + 12.08, x - 4.84, z + 7.92) if axis else (x, y, z)
    return _simplex(2.5 * x, 2.5 * y, 2.5 * z)


@prepared
def _drifts(z: float) -> Any:
    x, y = np.mgrid[-_REACH : _REACH + 1, -_REACH : _REACH + 1]
    return np.stack([_drift(x, y, z, axis) for axis in (0, 1)], -1).ravel()


def _centre(cell: complex, z: float, distort: float) -> complex:
    x, y, known = cell.real, cell.imag, _drifts(z)
    at = int(2 * (_SIDE * x + y) + _SIDE**2 - 1)
    far = max(abs(x), abs(y)) > _REACH
    drift = 0j if far else complex(known[at], known[at + 1])
    for axis in range(2 * far):  # a loop, so that the cells in the table do not pay for it
        drift = complex(drift.imag, _drift(x, y, z, axis))
    return cell + distort * drift


def _neighbour(number: int) -> complex:
    """One of the 9 steps on a square grid. Number 4 stays in place."""
    column = floor((number + 0.5) / 3)
    return complex(column - 1, number - 3 * column - 1)


@variation(author="slobo777")
def crackle(
    w: float,
    program: str,
    cellsize: float = 1,
    power: float = 0.2,
    distort: float = 0,
    scale: float = 1,
    z_: float = 0,
) -> Point:
    """A blurred disc, broken into the Voronoi cells of a grid that noise distorts."""
    size = (cellsize if program == "jwildfire" else max(cellsize, 1e-4)) / 2
    point = ((random() + random()) / 2 + (random() - 0.5) / 4) / (size + EPS) * any_direction()
    square = complex(floor(point.real), floor(point.imag))
    cell, centre, least, number = square, square, inf, 0
    while number < 9:  # not a `for`, which would be written out with all its noise
        other = _centre(square + _neighbour(number), z_, distort)
        if squared(other - point) < least:
            cell, centre, least = square + _neighbour(number), other, squared(other - point)
        number += 1
    outward, number = EPS, 0  # it is 1 on the cell's edge
    while number < 8 and scale != 0:
        across = _centre(cell + _neighbour(number + (number > 3)), z_, distort) - centre
        outward = max(outward, 2 * ((point - centre) * across.conjugate()).real / squared(across))
        number += 1
    stretch = scale * outward ** (power - 1) if scale else 0
    return Point(w * size * (centre + stretch * (point - centre)), 0 if program == "jwildfire" else None)


def _octaves(point: complex, height: float, count: float, amps: float, freqs: float, program: str) -> float:
    x, y, total, amplitude = point.real, point.imag, 0.0, 1.0
    for _ in range(round(min(max(count, 1), 5))):
        total += _simplex(x, y, height) / (amplitude + EPS)
        amplitude *= amps
        x, y = freqs * x, freqs * y
        x, height = (x, freqs * height) if program == "jwildfire" else (freqs * x, height)
    return total


@variation(author="slobo777")
def dc_perlin(
    z: complex,
    w: float,
    program: str,
    shape: Mode = 0,
    map_: Mode = 0,
    select_centre: float = 0,
    select_range: float = 1,
    centre: float = 0.25,
    range_: float = 0.25,
    edge: float = 0,
    scale: float = 1,
    octaves: Whole = 2,
    amps: float = 2,
    freqs: float = 2,
    z_: float = 0,
    select_bailout: Whole = 10,
    color_only: Whole = 0,
) -> Point:
    """A square, a disc or a blur, coloured by noise and thinned where the noise is out of a range."""
    middle, reach = min(max(select_centre, -1), 1), min(max(select_range, 0.1), 2)
    low, high = -3 if middle - reach < -2 else min(middle - reach, 0.75), max(middle + reach, -0.75)
    for _ in range(round(min(max(select_bailout, 2), 1000)) + 1):
        if shape <= 0:
            point = (1 + edge) * ((z if color_only else complex(random(), random())) - (0.5 + 0.5j))
            radius = point.real if abs(point.real) > abs(point.imag) else point.imag
            radius = radius if program == "jwildfire" else abs(radius)
        else:
            radius = (1 + edge) * (sqrt(random()) if shape == 1 else random())
            point = radius / 2 * any_direction()
        rim = (radius - 1 + edge) / (2 * edge + EPS) if radius > 1 - edge else 0
        seen = point / (squared(point) + (EPS, 0.5, 0.25)[map_ - 1]) if map_ in (1, 2, 3) else point
        height = z_ + min(max(map_ - 3, 0), 2) * sqrt(abs(0.25 - squared(point)))
        noise = _octaves(scale * seen, scale * height, octaves, amps, freqs, program)
        if low <= noise * (1 + 20 * rim * rim) + (2 * rim if noise > 0 else -2 * rim) <= high:
            break
    return Point(w * point, colour=(centre + range_ * noise) % 1)
