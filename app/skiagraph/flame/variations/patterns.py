"""JWildfire's patterns: squares that are cut out like stencils, or painted in red, green and blue.

Their hashes are fractions of large sines, which float32 cannot give. The host makes tables of them, which
reach far beyond the square and then repeat.
"""

from math import ceil, copysign, cos, floor, sin, sqrt
from random import random
from typing import Any

import numpy as np

from skiagraph.flame.emitter.values import Point, prepared
from skiagraph.flame.variations.plane import EPS, any_direction, cis, squared
from skiagraph.flame.variations.registry import Mode, Whole, variation

Rgb = tuple[float, float, float]

_SIDE = 128  # of a table of cells


def _in_square() -> complex:
    return complex(random() - 0.5, random() - 0.5)


def _clipped(value: float, low: float = 0, high: float = 1) -> float:
    return min(max(value, low), high)


def _eased(t: float) -> float:
    return t * t * (3 - 2 * t)


@prepared
def _origin(seed: float) -> list[float]:
    """The first two doubles of `java.util.Random`, times their seed."""
    states = [int(seed) ^ 0x5DEECE66D]
    for _ in range(4):
        states.append((states[-1] * 0x5DEECE66D + 11) % 2**48)
    return [int(seed) * ((states[i] >> 22 << 27) + (states[i + 1] >> 21)) / 2**53 for i in (1, 3)]


@prepared
def _hashes(start: float, along_x: float, along_y: float, gain: float) -> Any:
    x, y = np.mgrid[:_SIDE, :_SIDE] - _SIDE // 2
    return (gain * np.sin(start + along_x * x + along_y * y) % 1).ravel()


def _at(table: Any, x: float, y: float) -> float:
    return float(table[int((x + _SIDE // 2) % _SIDE * _SIDE + (y + _SIDE // 2) % _SIDE)])


@variation(author="Jesus Sosa")
def cut_fun(
    z: complex,
    w: float,
    total: complex,
    seed: Whole = 1000,
    mode: Whole = 1,
    zoom: float = 10,
    invert: Whole = 0,
) -> Point:
    """Cuts random squares out of a grid, and rounds the corners that are left."""
    x0, y0 = _origin(seed)
    hashes = _hashes(12.9898 * floor(x0) + 78.233 * floor(y0), 12.9898, 78.233, 43758.5453)
    middle = 0.5 + 0.5j if mode >= 1 else 0j
    point = _in_square() if mode >= 1 else z
    place = zoom * (point + middle) + complex(x0 % 1, y0 % 1)
    i, j = floor(place.real), floor(place.imag)
    d = place - complex(i + 0.5, j + 0.5)
    m, n = i + copysign(1, d.real), j + copysign(1, d.imag)
    around = min(_at(hashes, m, j), _at(hashes, i, n), _at(hashes, m, n))
    cut = (_at(hashes, i, j) >= 0.5 or (abs(d) > 0.505 and around >= 0.5)) != (invert >= 1)
    return Point(w * (-middle if cut else point) - total, hidden=cut)


def _row_edge(row: float) -> float:
    """Solves y + sin(1.6 y) / 10 = row, by Newton's method."""
    y = row
    for _ in range(2):
        y -= (y + sin(1.6 * y) / 10 - row) / (1 + 0.16 * cos(1.6 * y))
    return y


@variation(author="Jesus Sosa")
def cut_tileillusion(
    z: complex,
    w: float,
    total: complex,
    time: float = 0,
    mode: Whole = 1,
    zoom: float = 15,
    invert: Whole = 0,
) -> Point:
    """Cuts out the café wall illusion: rows of tiles that seem to slope."""
    point = _in_square() if mode >= 1 else z
    place = _clipped(zoom, 0.1, 50) * point
    level = place.imag + sin(1.6 * place.imag) / 10
    row = floor(level)
    column = floor(place.real / (_row_edge(row + 1) - _row_edge(row)) + (time if row % 2 else -time))
    cut = (level - row > 0.05 and (row + column) % 2 == 1) == (invert >= 1)
    return Point((0j if cut else w * point) - total, hidden=cut)


def _painted(
    point: complex, rgb: Rgb, gradient: int, scale_z: float, offset_z: float, reset_z: float, below: float
) -> Point:
    """The brightness also gives the depth and, with a gradient of 2, a place in the palette instead."""
    red, green, blue = _byte(rgb[0]), _byte(rgb[1]), _byte(rgb[2])
    grey = (floor(0.299 * red) + floor(0.587 * green) + floor(0.114 * blue)) / 255
    depth = scale_z * grey + offset_z - (below if reset_z >= 1 else 0)
    if gradient >= 2:
        return Point(point, depth, grey)
    return Point(point, depth, rgb=(red / 255, green / 255, blue / 255))


def _byte(level: float) -> float:
    return _clipped(floor(256 * level), 0, 255)


@variation(author="Jesus Sosa")
def dc_booleans(
    z: complex,
    w: float,
    total_depth: float,
    randomize: Whole = 1000,
    type_: Whole = 1,
    zoom: float = 1000,
    ColorOnly: Whole = 0,
    Gradient: Mode = 0,
    scale_z: float = 0,
    offset_z: float = 0,
    reset_z: Whole = 1,
) -> Point:
    """Paints the XOR, AND or OR of the coordinates' bits."""
    point = z if ColorOnly >= 1 else _in_square()
    place = zoom * point + complex(_origin(randomize)[0], _origin(randomize)[1])
    i, j = int(place.real), int(place.imag)
    bits = i ^ j if type_ < 1 else i & j if type_ < 2 else i | j
    hue, value = sin(bits), cos(bits)
    rgb = value * _red(hue), value * _red(hue + 2 / 3), value * _red(hue + 1 / 3)
    return _painted(w * point, rgb, Gradient, scale_z, offset_z, reset_z, total_depth)


def _red(hue: float) -> float:
    return _clipped(abs(hue % 1 * 6 - 3) - 1)


@variation(author="Jesus Sosa")
def dc_hexagons(
    z: complex,
    w: float,
    total_depth: float,
    shape: Whole = 0,
    seed: Whole = 10000,
    time: float = 0,
    zoom: float = 4,
    ColorOnly: Whole = 0,
    Gradient: Mode = 0,
    scale_z: float = 0,
    offset_z: float = 0,
    reset_z: Whole = 1,
) -> Point:
    """Paints a honeycomb whose walls swell in rings."""
    point = z if ColorOnly >= 1 else sqrt(random()) * any_direction() if shape >= 1 else 2 * _in_square()
    swell, swing = sin(4 * time - squared(zoom * point) / 64), sin(4 * time)
    place = zoom * point * cis(10.25 * copysign(abs(swing) ** 0.2, swing))
    x = 1.1547 * place.real
    across, up = abs(x % 1 - 0.5), abs((place.imag + floor(x) / 2) % 1 - 0.5)
    from_wall = abs(max(1.5 * across + up, 2 * up) - 1)
    grey = _eased(_clipped(5 * from_wall - 1.25 - 1.25 * copysign(sqrt(abs(swell)), swell)))
    return _painted(w * point, (grey, grey, grey), Gradient, scale_z, offset_z, reset_z, total_depth)


@variation(author="Jesus Sosa")
def dc_menger(
    z: complex,
    w: float,
    total_depth: float,
    zoom: float = 1,
    level: Whole = 3,
    ColorOnly: Whole = 0,
    Gradient: Mode = 0,
    scale_z: float = 0,
    offset_z: float = 0,
    reset_z: Whole = 1,
) -> Point:
    """Paints Sierpinski's carpet."""
    point = z if ColorOnly >= 1 else _in_square()
    place = 1.3 * zoom * point
    solid = max(abs(place.real), abs(place.imag)) <= 1
    for _ in range(int(_clipped(level, 1, 5))):
        solid = solid and min(abs(place.real % 2 - 1), abs(place.imag % 2 - 1)) <= 2 / 3
        place *= 3
    return _painted(w * point, (solid, solid, solid), Gradient, scale_z, offset_z, reset_z, total_depth)


@variation(author="Jesus Sosa")
def dc_portal(
    z: complex,
    w: float,
    total: complex,
    total_depth: float,
    seed: Whole = 1000,
    time: float = 0,
    waves: float = 5,
    zoom: float = 15,
    ColorOnly: Whole = 0,
    Gradient: Mode = 0,
    scale_z: float = 0,
    offset_z: float = 0,
    reset_z: Whole = 1,
) -> Point:
    """Paints fine metallic ripples."""
    point = z if ColorOnly >= 1 else _in_square()
    place = zoom * point
    wave = 3 * sin((1000 + time) * (1 + sqrt(abs(place)) / waves + cos(place.real) * cos(place.imag) / 8))
    grey, warmth = abs(wave) - 1.5, 0.5 * (wave > 0)
    return _painted(
        w * point - total,
        (grey + warmth, grey, grey - warmth),
        Gradient,
        scale_z,
        offset_z,
        reset_z,
        total_depth,
    )


@variation(author="Jesus Sosa")
def dc_worley(
    z: complex,
    w: float,
    total_depth: float,
    zoom: float = 7,
    pattern: float = 70,
    distort: float = 1,
    ColorOnly: Whole = 0,
    Gradient: Mode = 0,
    scale_z: float = 0,
    offset_z: float = 0,
    reset_z: Whole = 1,
) -> Point:
    """Paints Voronoi cells as rounded pebbles."""
    point = z if ColorOnly >= 1 else _in_square()
    place, hashes = _clipped(zoom, 0.1, 50) * point, _hashes(0, 1, 100 / _clipped(pattern, 0.1, 100), 1e4)
    first = second = third = 1e4
    for square in range(9):
        i, j = ceil(place.real) + square % 3 - 2, ceil(place.imag) + square // 3 - 2
        jitter = _at(hashes, i, j)
        site = complex(i + 0.3, j + 0.3) + 0.75 * _clipped(distort) * complex(jitter, (jitter + 0.34) % 1)
        far = abs(site - place)
        # A new nearest site makes the old one both second and third, which shapes the pebbles.
        third = first if far < first else min(third, max(second, far))
        first, second = min(first, far), min(second, max(first, far))
    grey = 20 * (second - first) * (third - first) / (second + third - 2 * first + EPS) - 2
    return _painted(w * point, (grey, grey, grey), Gradient, scale_z, offset_z, reset_z, total_depth)


@prepared
def _cloud_hashes() -> Any:
    return 43758.54 * np.sin(np.arange(-(2**14), 2**14 + 58)) % 1


def _cloud(place: complex) -> float:
    """Six octaves of value noise."""
    hashes, total = _cloud_hashes(), 0.0
    for octave in range(6):
        x, y = 2**octave * place.real, 2**octave * place.imag
        at, across, up = (floor(x) + 57 * floor(y) + 2**14) % 2**15, _eased(x % 1), _eased(y % 1)
        for row, share in ((at, 1 - up), (at + 57, up)):
            total += share / 2**octave * (hashes[row] + across * (hashes[row + 1] - hashes[row]))
    return total


@variation(author="Jesus Sosa")
def dc_vortex(
    z: complex,
    w: float,
    total_depth: float,
    randomize: Whole = 0,
    time: float = 0,
    flowStrength: Whole = 10,
    Blending: float = 5,
    zoom: float = 1,
    ColorOnly: Whole = 0,
    Gradient: Mode = 0,
    scale_z: float = 0,
    offset_z: float = 0,
    reset_z: Whole = 1,
) -> Point:
    """Paints clouds that a street of vortices has stirred."""
    point = z if ColorOnly >= 1 else _in_square()
    place = zoom * point
    for _ in range(int(_clipped(flowStrength, 1, 15))):
        flow, spin = 0j, 1
        for vortex in range(30):
            d = 4 * place - complex(time % 10 - 20 + vortex, 0.6 * spin)
            flow, spin = flow + spin / (squared(d) + 0.05) * d, -spin
        place -= 0.0075j * flow
    grey = _cloud(_clipped(Blending, 1, 5) * place - time / 10) / 2
    return _painted(w * point, (grey, grey, grey), Gradient, scale_z, offset_z, reset_z, total_depth)


@variation(author="Jesus Sosa")
def dc_fractcolor(
    z: complex,
    w: float,
    total_depth: float,
    randomize: Whole = 0,
    time: float = 0,
    xpar: float = 0.5,
    ypar: float = 0.5,
    iters: Whole = 88,
    zoom: float = 1,
    ColorOnly: Whole = 0,
    Gradient: Mode = 0,
    scale_z: float = 0,
    offset_z: float = 0,
    reset_z: Whole = 1,
) -> Point:
    """Paints where repeated inversions and folds take a colour."""
    point = z if ColorOnly >= 1 else _in_square()
    red, green, blue = zoom * point.real, zoom * point.imag, 1.5 - _clipped(xpar) + 0.04 * sin(time)
    for _ in range(int(iters)):
        k = 1 / (red * red + green * green + blue * blue)
        red, green, blue = (
            1.3 * abs(k * red - 1),
            0.777 * abs(k * blue - 0.3 * _clipped(ypar)),
            abs(k * green - 1),
        )
    return _painted(w * point, (red, green, blue), Gradient, scale_z, offset_z, reset_z, total_depth)


def _tumbled(a: float, b: float, c: float, angle: float) -> Rgb:
    """Turned about each axis."""
    bc = complex(b, c) * cis(-angle - 1)
    ca = complex(bc.imag, a) * cis(-angle - 2)
    ab = complex(ca.imag, bc.real) * cis(-angle - 3)
    return ab.real, ab.imag, ca.real


@variation(author="Jesus Sosa")
def dc_apollonian(
    z: complex,
    w: float,
    total_depth: float,
    seed: Whole = 10000,
    time: float = 0,
    ColorOnly: Whole = 0,
    Gradient: Mode = 0,
    scale_z: float = 0,
    offset_z: float = 0,
    reset_z: Whole = 1,
) -> Point:
    """Paints a slice through space that is turned, inverted and folded 50 times."""
    point = z if ColorOnly >= 1 else 2 * _in_square()
    place = (4 + sin(0.3 * time) / 2) * point
    a, b, c = _tumbled(place.real, place.imag, 0, time / 20)
    for _ in range(50):
        k = (1.2 + sin(time / 10) / 10) / (a * a + b * b + c * c)
        a, b, c = _tumbled(a, b, c, time / 20)
        a, b, c = abs(k * a - 1) - 1, abs(k * b - 1) - 1, abs(k * c - 1) - 1
    rgb = 0.5 + 0.6 * sin(a), 0.5 + 0.6 * sin(b), 0.5 + 0.6 * sin(c)
    return _painted(w * point, rgb, Gradient, scale_z, offset_z, reset_z, total_depth)


@variation(author="Jesus Sosa")
def dc_mandbrot(
    z: complex,
    w: float,
    total_depth: float,
    nIters: Whole = 250,
    N: Whole = 8,
    Complexity: float = 0.995,
    seed: Whole = 10000,
    time: float = 0,
    zoom: float = 4,
    red: float = 0.0314,
    green: float = 0.02,
    blue: float = 0.011,
    ColorOnly: Whole = 0,
    Gradient: Mode = 0,
    scale_z: float = 0,
    offset_z: float = 0,
    reset_z: Whole = 1,
) -> Point:
    """Paints the Mandelbrot set, seen through a kaleidoscope of inversions."""
    point, t = z if ColorOnly >= 1 else _in_square(), time / 6.5
    c, shift = zoom * (t / 1e4 % 1 * 100 + 1) * point, 0.5 + 0.5j
    for _ in range(int(_clipped(N, 2, 10))):
        c = (complex(abs(c.real), abs(c.imag)) / squared(c) - shift) * cis(-t)
        shift *= _clipped(Complexity)
    orbit = c = 1.5 ** (-15.5 * (sin(t / 10 + 99) + 1)) * c + (-1.002029 + 0.303864j)
    path = 0.0
    for _ in range(int(_clipped(nIters, 10, 1000))):
        orbit = orbit * orbit + c
        path += abs(orbit) + 0.5
        if abs(orbit) > 2:
            break
    path = path if abs(orbit) > 2 else 0
    rgb = 1 - sin(path * _clipped(red)), 1 - sin(path * _clipped(green)), 1 - sin(path * _clipped(blue))
    return _painted(w * point, rgb, Gradient, scale_z, offset_z, reset_z, total_depth)
