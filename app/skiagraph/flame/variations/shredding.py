"""Variations that cut the plane into strips or squares, and move those."""

from math import copysign, cos, fmod, log, pi
from random import random

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.variations.plane import EPS
from skiagraph.flame.variations.registry import variation


def _shredded(value: float, distance: float, width: float) -> float:
    strip = int(value / distance)
    return width * value + (1 - width) * distance * (strip + (-0.5 if value < 0 else 0.5))


@variation(author="zy0rg", hands_on=True)
def shredlin(
    x: float,
    y: float,
    w: float,
    total: complex,
    program: str,
    xdistance: float = 1,
    xwidth: float = 0.5,
    ydistance: float = 1,
    ywidth: float = 0.5,
) -> complex:
    """Shrinks each cell of a grid towards its middle."""
    place = w * complex(_shredded(x, xdistance, xwidth), _shredded(y, ydistance, ywidth))
    return place - total if program == "jwildfire" else place


@variation(author="zy0rg")
def tile_hlp(x: float, z: complex, w: float, width: float = 1) -> complex:
    """Fades a strip into its neighbour, so that tiles join without a seam."""
    moves = cos(pi * fmod(x / width, 1)) < 2 * random() - 1
    return w * (z - copysign(width, x) if moves else z)


@variation(author="zy0rg")
def tile_log(z: complex, depth: float, w: float, program: str, spread: float = 1) -> Point:
    """Repeats along x at whole steps, fainter with the distance."""
    step = round(copysign(spread * log(1 - random()), random() - 0.5))
    return Point(w * (z + step), w * depth if program == "jwildfire" else None)


@variation(author="Keeps and Xyrus02", hands_on=True)
def checks(
    z: complex, w: float, program: str, x: float = 3, y: float = 3, size: float = 1, rnd: float = 0.5
) -> complex:
    """Moves a chessboard's black and white squares in opposite directions."""
    square, smear = round(z.real / (size + EPS)) + round(z.imag / (size + EPS)), rnd * random()
    back = square % 2 == (0 if program == "jwildfire" else 1)
    return w * (z + (complex(smear - x, -y) if back else complex(x, y + smear)))


@variation(author="Xyrus02")
def boarders2(
    x: float, y: float, z: complex, w: float, c: float = 0.4, left: float = 0.65, right: float = 0.35
) -> complex:
    """Shrinks each unit square, and gives it a frame."""
    centre = complex(round(x), round(y))
    d, framed = z - centre, random() < abs(c) * (1 + abs(right))
    return w * (centre + abs(c) * d * (1 + abs(left) / max(abs(d.real), abs(d.imag), EPS) if framed else 1))
