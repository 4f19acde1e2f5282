"""The plain variations of space, which give a point a third coordinate: its depth."""

from cmath import phase
from math import floor, pi, sqrt
from random import random

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.model import Program
from skiagraph.flame.variations.plane import EPS, cis, rounded_in, squared
from skiagraph.flame.variations.registry import Whole, variation


@variation(author="Apophysis")
def linear3D(z: complex, depth: float, w: float) -> Point:
    """Leaves the point where it is, and keeps its depth."""
    return Point(w * z, w * depth)


@variation(author="Apophysis")
def Spherical3D(z: complex, depth: float, w: float) -> Point:
    """Turns space inside out about the unit sphere."""
    factor = w / (squared(z) + depth * depth + EPS)
    return Point(factor * z, factor * depth)


@variation(author="Apophysis", adds=True)
def flatten() -> complex:
    """Takes away the depth that the other variations give."""
    return 0j  # the xform does that, so that it is known to need no depth


@variation(author="Fractorium")
def pre_flatten(z: complex, depth: float, program: Program) -> Point:
    """Takes away the depth before the sum. In JWildfire it does nothing."""
    return Point(z, depth if program == "jwildfire" else 0)


@variation(author="Fractorium")
def post_flatten(z: complex, depth: float, w: float, program: Program) -> Point:
    """Takes away the sum's depth. In JWildfire the weight says how much of it."""
    return Point(z, depth * (1 - min(abs(w), 1)) if program == "jwildfire" else 0)


@variation(author="Apophysis", adds=True)
def ztranslate(w: float) -> Point:
    """Adds its weight to the depth."""
    return Point(0j, w)


@variation(author="JWildfire", adds=True)
def post_ztranslate_wf(w: float) -> Point:
    """Adds its weight to the sum's depth."""
    return ztranslate(w)


@variation(author="Apophysis")
def zscale(depth: float, w: float) -> Point:
    """Adds the point's depth alone."""
    return Point(0j, w * depth)


@variation(author="Apophysis")
def pre_zscale(z: complex, depth: float, w: float, program: Program) -> Point:
    """Scales the depth before the sum. Fractorium keeps nothing else of the point."""
    return Point(0j if program == "fractorium" else z, w * depth)


@variation(author="Apophysis")
def hemisphere(z: complex, w: float) -> Point:
    """Projects the plane onto half a sphere."""
    factor = w / sqrt(squared(z) + 1)
    return Point(factor * z, factor)


@variation(author="Apophysis")
def julia3D(z: complex, depth: float, w: float, program: Program, power: Whole = 2) -> Point:
    """One of the roots of a given power, at random, in space."""
    power = rounded_in(("fractorium", "jwildfire"), program, power)
    height, branch = depth / abs(power), floor(abs(power) * random())
    factor = w * (squared(z) + height * height) ** ((1 / power - 1) / 2)
    return Point(factor * abs(z) * cis((phase(z) + 2 * pi * branch) / power), factor * height)


@variation(author="Apophysis")
def curl3D(z: complex, depth: float, w: float, cx: float = 0, cy: float = 0, cz: float = 0) -> Point:
    """Curls space towards a direction."""
    k, square = complex(cx, -cy), squared(z) + depth * depth
    factor = w / (1 + 2 * ((k * z.conjugate()).real + cz * depth) + square * (squared(k) + cz * cz))
    return Point(factor * (z + k * square), factor * (depth + cz * square))


@variation(author="Apophysis")
def post_curl3D(
    z: complex, depth: float, w: float, program: Program, cx: float = 0, cy: float = 0, cz: float = 0
) -> Point:
    """Curls the sum in space. In JWildfire the weight scales the curl, and not the result."""
    if program != "jwildfire":
        return curl3D(z, depth, w, cx, cy, cz)
    k, lift, square = w * complex(cx, cy), w * cz, squared(z) + depth * depth
    below = 1 + 2 * ((k * z).real + lift * depth) + square * (squared(k) + lift * lift)
    return Point((z + k * square) / below, (depth + lift * square) / below)
