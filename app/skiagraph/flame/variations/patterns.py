"""Squares that are painted with patterns, in red, green and blue."""

from math import ceil, copysign, cos, floor, pi, sin, sqrt
from random import random
from typing import Any

import numpy as np

from skiagraph.flame.emitter.values import Point, prepared
from skiagraph.flame.variations.painting import (
    at_cell,
    clipped,
    eased,
    in_square,
    painted,
    seeded_origin,
    sine_hashes,
)
from skiagraph.flame.variations.plane import EPS, any_direction, cis, squared
from skiagraph.flame.variations.registry import Mode, Whole, variation


def _red(hue: float) -> float:
    return clipped(abs(hue % 1 * 6 - 3) - 1)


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
    point = z if ColorOnly >= 1 else in_square()
    place = zoom * point + complex(seeded_origin(randomize)[0], seeded_origin(randomize)[1])
    i, j = int(place.real), int(place.imag)
    bits = i ^ j if type_ < 1 else i & j if type_ < 2 else i | j
    laps = round(bits / 710)  # 710 is nearly 113 turns, and comes off a large whole number exactly
    angle = bits - 710 * laps + (710 - 226 * pi) * laps
    hue, value = sin(angle), cos(angle)
    rgb = value * _red(hue), value * _red(hue + 2 / 3), value * _red(hue + 1 / 3)
    return painted(w * point, rgb, Gradient, scale_z, offset_z, reset_z, total_depth)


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
    point = z if ColorOnly >= 1 else sqrt(random()) * any_direction() if shape >= 1 else 2 * in_square()
    swell, swing = sin(4 * time - squared(zoom * point) / 64), sin(4 * time)
    place = zoom * point * cis(10.25 * copysign(abs(swing) ** 0.2, swing))
    x = 1.1547 * place.real
    across, up = abs(x % 1 - 0.5), abs((place.imag + floor(x) / 2) % 1 - 0.5)
    from_wall = abs(max(1.5 * across + up, 2 * up) - 1)
    grey = eased(clipped(5 * from_wall - 1.25 - 1.25 * copysign(sqrt(abs(swell)), swell)))
    return painted(w * point, (grey, grey, grey), Gradient, scale_z, offset_z, reset_z, total_depth)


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
    point = z if ColorOnly >= 1 else in_square()
    place = zoom * point
    wave = 3 * sin((1000 + time) * (1 + sqrt(abs(place)) / waves + cos(place.real) * cos(place.imag) / 8))
    grey, warmth = abs(wave) - 1.5, 0.5 * (wave > 0)
    return painted(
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
    point = z if ColorOnly >= 1 else in_square()
    place, hashes = clipped(zoom, 0.1, 50) * point, sine_hashes(0, 1, 100 / clipped(pattern, 0.1, 100), 1e4)
    first = second = third = 1e4
    for square in range(9):
        i, j = ceil(place.real) + square % 3 - 2, ceil(place.imag) + square // 3 - 2
        jitter = at_cell(hashes, i, j)
        site = complex(i + 0.3, j + 0.3) + 0.75 * clipped(distort) * complex(jitter, (jitter + 0.34) % 1)
        far = abs(site - place)
        # A new nearest site makes the old one both second and third, which shapes the pebbles.
        third = first if far < first else min(third, max(second, far))
        first, second = min(first, far), min(second, max(first, far))
    grey = 20 * (second - first) * (third - first) / (second + third - 2 * first + EPS) - 2
    return painted(w * point, (grey, grey, grey), Gradient, scale_z, offset_z, reset_z, total_depth)


@prepared
def _cloud_hashes() -> Any:
    return 43758.54 * np.sin(np.arange(-(2**14), 2**14 + 58)) % 1


def _cloud(place: complex) -> float:
    """Six octaves of value noise."""
    hashes, total = _cloud_hashes(), 0.0
    for octave in range(6):
        x, y = 2**octave * place.real, 2**octave * place.imag
        at, across, up = (floor(x) + 57 * floor(y) + 2**14) % 2**15, eased(x % 1), eased(y % 1)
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
    point = z if ColorOnly >= 1 else in_square()
    place = zoom * point
    for _ in range(int(clipped(flowStrength, 1, 15))):
        flow, spin = 0j, 1
        for vortex in range(30):
            d = 4 * place - complex(time % 10 - 20 + vortex, 0.6 * spin)
            flow, spin = flow + spin / (squared(d) + 0.05) * d, -spin
        place -= 0.0075j * flow
    grey = _cloud(clipped(Blending, 1, 5) * place - time / 10) / 2
    return painted(w * point, (grey, grey, grey), Gradient, scale_z, offset_z, reset_z, total_depth)
