"""Where JWildfire's variations differ from flam3's or Fractorium's of the same name."""

from math import sqrt
from random import random

from skiagraph.flame.variations import classic, extra, later, parametric
from skiagraph.flame.variations.plane import squared
from skiagraph.flame.variations.registry import variation
from skiagraph.flame.variations.space import Point


@variation()
def rings(x: float, y: float, z: complex, ox: float) -> complex:
    return classic.rings(x, y, z, 1, ox)


@variation()
def bubble(z: complex, w: float) -> Point:
    return parametric.bubble(z, w), w * (8 / (squared(z) + 4) - 1)


@variation()
def elliptic(x: float, y: float, w: float, mode: float = 1) -> complex:
    point = later.elliptic(x, y, w)
    return point.conjugate() if mode == 1 and random() < 0.5 else point


@variation()
def pre_zscale(z: complex, depth: float, w: float) -> Point:
    return z, w * depth


@variation()
def post_flatten(z: complex, depth: float, w: float) -> Point:
    return z, depth * (1 - min(abs(w), 1))


@variation()
def post_curl(z: complex, w: float, c1: float = 0, c2: float = 0) -> complex:
    return parametric.curl(z, 1, w * c1, w * c2)


@variation()
def post_curl3D(z: complex, depth: float, w: float, cx: float = 0, cy: float = 0, cz: float = 0) -> Point:
    k, lift, square = w * complex(cx, cy), w * cz, squared(z) + depth * depth
    below = 1 + 2 * ((k * z).real + lift * depth) + square * (squared(k) + lift * lift)
    return (z + k * square) / below, (depth + lift * square) / below


@variation()
def pre_bwraps2(
    z: complex,
    w: float,
    cellsize: float = 1,
    space: float = 0,
    gain: float = 2,
    inner_twist: float = 0,
    outer_twist: float = 0,
) -> complex:
    return extra.bwraps(z, w, cellsize, space, gain / sqrt(abs(cellsize)), inner_twist, outer_twist)


@variation()
def post_bwraps2(
    z: complex,
    w: float,
    cellsize: float = 1,
    space: float = 0,
    gain: float = 2,
    inner_twist: float = 0,
    outer_twist: float = 0,
) -> complex:
    return pre_bwraps2(z, w, cellsize, space, gain, inner_twist, outer_twist)
