"""Variations that mirror or turn the point, most of them by a random member of a symmetry group."""

from cmath import phase
from math import copysign, floor, fmod, pi, sqrt
from random import random

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.variations.plane import cis, squared
from skiagraph.flame.variations.registry import Mode, Whole, variation


def _any_sign() -> float:
    return 1 if random() < 0.5 else -1


@variation(author="JWildfire")
def post_axis_symmetry_wf(
    z: complex, depth: float, colour: float, w: float, total: complex, total_depth: float, stage: str,
    axis: Mode = 0, centre_x: float = 0.25, centre_y: float = 0.5, centre_z: float = 0.5,
    rotation: float = 30,
    x1colorshift: float = 0, y1colorshift: float = 0, z1colorshift: float = 0,
    x2colorshift: float = 0, y2colorshift: float = 0, z2colorshift: float = 0,
) -> Point:  # fmt: skip
    """Makes two mirror images along x, y or z, set apart by the weight and turned against each other."""
    if stage == "sum":  # moved there by its priority, it still replaces the sum so far
        z, depth = total, total_depth
    side, centre = _any_sign(), complex(centre_x, centre_y)
    turn, d = cis(-side * pi / 180 * rotation), z - centre
    if axis <= 0:
        z = centre + turn * complex(side * (d.real + w / 2), d.imag)
        shift = x1colorshift if side > 0 else x2colorshift
    elif axis == 1:
        z = centre + turn * complex(d.real, side * (d.imag + w / 2))
        shift = y1colorshift if side > 0 else y2colorshift if rotation else 0
    else:
        upright = turn * complex(d.real, side * (depth - centre_z + w / 2))
        z = complex(centre_x + upright.real, z.imag)
        depth = upright.imag + (centre_y if rotation else centre_z)  # as in JWildfire
        shift = z1colorshift if side > 0 else z2colorshift
    return Point(z - total, depth - total_depth, fmod(colour + shift, 1))


@variation(author="JWildfire")
def post_point_symmetry_wf(
    z: complex, colour: float, w: float, total: complex, stage: str, centre_x: float = 0.25,
    centre_y: float = 0.5, order: Whole = 3, colorshift: float = 0,
) -> Point:  # fmt: skip
    """Makes `order` copies, turned about a centre."""
    copies, centre = max(round(order), 1), complex(centre_x, centre_y)
    copy = floor(copies * random())
    turned = centre + w * ((total if stage == "sum" else z) - centre) * cis(-2 * pi / copies * copy)
    return Point(turned - total, colour=fmod(colour + copy * colorshift, 1))


@variation(author="Jesus Sosa Iglesias")
def sym_ng12(x: float, y: float, w: float, space: float = 0, spacex: float = 0, spacey: float = 0) -> complex:
    """Makes eight copies, with the symmetry of a square."""
    x, y = (x, y) if random() < 0.5 else (y, x)
    return w * complex(_any_sign() * (x + space + spacex), _any_sign() * (y + space + spacey))


@variation(author="Jesus Sosa Iglesias")
def sym_ng15(z: complex, w: float, radius: float = 0, stepx: float = 0, stepy: float = 0) -> complex:
    """Makes two groups of six copies, each with the symmetry of a triangle."""
    p = z + abs(radius) / sqrt(2) * (1 + 1j)
    turned = complex(p.real, _any_sign() * p.imag) * cis(pi / 6 + 2 * pi / 3 * floor(3 * random()))
    return w * (turned + _any_sign() / 2 * complex(stepx, stepy))


@variation(author="Fractorium")
def mirror_x(x: float, y: float, depth: float, total: complex, total_depth: float) -> Point:
    """Gives x a random sign. It replaces the sum so far, whatever the weight."""
    return Point(complex(_any_sign() * x, y) - total, depth - total_depth)


@variation(author="Fractorium")
def mirror_y(x: float, y: float, depth: float, total: complex, total_depth: float) -> Point:
    """Gives y a random sign. It replaces the sum so far, whatever the weight."""
    return Point(complex(x, _any_sign() * y) - total, depth - total_depth)


@variation(author="Fractorium")
def mirror_z(z: complex, depth: float, total: complex, total_depth: float) -> Point:
    """Gives the depth a random sign. It replaces the sum so far, whatever the weight."""
    return Point(z - total, _any_sign() * depth - total_depth)


@variation(author="Michael Faber")
def flipy(z: complex, w: float) -> complex:
    """Turns the right half of the plane upside down."""
    return w * (z.conjugate() if z.real > 0 else z)


@variation(author="Michael Faber")
def flipcircle(z: complex, w: float) -> complex:
    """Turns a disc upside down. Its radius is the weight."""
    return w * (z if squared(z) > w * w else z.conjugate())


@variation(author="Will Evans")
def kaleidoscope(
    z: complex,
    program: str,
    pull: float = 0,
    rotate: float = 1,
    line_up: float = 1,
    x: float = 0,
    y: float = 0,
) -> complex:
    """Turns the plane and pulls its upper and lower halves apart, whatever the weight."""
    turn = cis(45 if program == "jwildfire" else pi / 4)  # JWildfire takes the 45 for radians
    apart = pull + line_up + y if z.imag > 0 else -pull - line_up
    return z * complex(rotate * turn.real, turn.imag) + complex(line_up + x, apart)


@variation(author="Michael Faber")
def collideoscope(z: complex, w: float, program: str, a: float = 0.2, num: Whole = 1) -> complex:
    """Rolls neighbouring sectors against each other."""
    width, angle = pi / (max(round(num), 1) if program == "jwildfire" else num), abs(phase(z))
    sector = int(angle / width)
    rolled = sector * width + fmod(angle + (-a if sector % 2 else a) * width, width)
    return w * abs(z) * cis(copysign(1, z.imag) * rolled)
