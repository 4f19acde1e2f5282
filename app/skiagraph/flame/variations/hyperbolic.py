"""Motions of the hyperbolic plane and space, in Poincaré's disc and ball.

The hypertiles step from a tile to its neighbour, where p-sided tiles meet q at a corner.
"""

from math import cos, floor, pi, sin, sqrt, trunc
from random import random

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.variations.plane import cis, squared
from skiagraph.flame.variations.registry import Whole, variation
from skiagraph.flame.variations.roots import any_branch


def _tiling(p: float, q: float, whole: bool) -> tuple[float, float]:
    """The number of sides, and how far the next tile's centre is: 0 on a flat tiling, and 1 on a sphere's."""
    if whole:
        p, q = max(floor(p + 0.5), 3), max(floor(q + 0.5), 3)
    excess = cos(2 * pi / p) + cos(2 * pi / q)
    return p, sqrt(abs(excess) / (1 + cos(2 * pi / q))) if excess > -1e-12 else 1


def _in_disc(z: complex, centre: complex) -> complex:
    """The motion that takes the origin to this centre."""
    return (z + centre) / (centre.conjugate() * z + 1)


def _in_ball(z: complex, depth: float, square: float, w: float, centre: complex, height: float = 0) -> Point:
    """The same in space. `square` is that of the point's distance from the origin."""
    reach, along = squared(centre) + height * height, 2 * ((z * centre.conjugate()).real + depth * height)
    scale, pull = w / (reach * square + along + 1), square + along + 1
    return Point(scale * ((1 - reach) * z + pull * centre), scale * ((1 - reach) * depth + pull * height))


@variation(author="Zueuk")
def hypertile(z: complex, w: float, program: str, p: Whole = 3, q: Whole = 7, n: Whole = 1) -> complex:
    """Steps across the nth side of a tile of the hyperbolic plane."""
    sides, step = _tiling(p, q, program == "jwildfire")
    side = max(floor(n + 0.5), 0) if program == "jwildfire" else n
    return w * _in_disc(z, step * cis(-2 * pi * side / sides))


@variation(author="Zueuk")
def hypertile1(z: complex, w: float, program: str, p: Whole = 3, q: Whole = 7) -> complex:
    """Steps across a random side of a tile of the hyperbolic plane."""
    sides, step = _tiling(p, q, program == "jwildfire")
    return w * _in_disc(z, step * cis(-2 * pi / sides * floor(trunc(sides) * random())))


@variation(author="Zueuk")
def hypertile2(z: complex, w: float, program: str, p: Whole = 3, q: Whole = 7) -> complex:
    """Steps across one side of a tile of the hyperbolic plane, and turns to a random one."""
    sides, step = _tiling(p, q, program == "jwildfire")
    return w * _in_disc(z, complex(step, 0)) * cis(-2 * pi / sides * any_branch(sides))


@variation(author="Zueuk")
def hypertile3D(
    z: complex, depth: float, w: float, program: str, p: Whole = 3, q: Whole = 7, n: Whole = 0
) -> Point:
    """Steps across the nth side of a tile, in hyperbolic space."""
    sides, step = _tiling(p, q, True)
    side, square = floor(n + 0.5), squared(z) + depth  # Fractorium does not square the depth
    if program == "jwildfire":
        side, square = max(side, 0), squared(z) + depth * depth
    return _in_ball(z, depth, square, w, step * cis(-2 * pi * side / sides))


@variation(author="Zueuk")
def hypertile3D1(z: complex, depth: float, w: float, p: Whole = 3, q: Whole = 7) -> Point:
    """Steps across a random side of a tile, in hyperbolic space."""
    sides, step = _tiling(p, q, True)
    centre = step * cis(2 * pi / sides * floor(sides * random()))
    return _in_ball(z, depth, squared(z) + depth * depth, w, centre)


@variation(author="Zueuk")
def hypertile3D2(z: complex, depth: float, w: float, p: Whole = 3, q: Whole = 7) -> Point:
    """Steps across one side of a tile in hyperbolic space, and turns to a random one."""
    sides, step = _tiling(p, q, True)
    moved = _in_ball(z, depth, squared(z) + depth * depth, w, complex(step, 0))
    return Point(moved.z * cis(2 * pi / sides * floor(sides * random())), moved.depth)


@variation(author="Zueuk")
def poincare3D(z: complex, depth: float, w: float, r: float = 0, a: float = 0, b: float = 0) -> Point:
    """Moves hyperbolic space by r, towards the longitude a and the latitude b, in right angles."""
    centre = r * cos(b * pi / 2) * cis(-a * pi / 2)
    return _in_ball(z, depth, squared(z) + depth * depth, w, centre, r * sin(b * pi / 2))


@variation(author="Zy0rg")
def hypershift(z: complex, w: float, shift: float = 2, stretch: float = 1) -> complex:
    """Slides the hyperbolic plane along the x axis."""
    moved = w * (1 - shift * shift) * z / (shift * z + 1)
    return complex(moved.real + shift, stretch * moved.imag)
