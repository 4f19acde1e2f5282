"""Variations that imitate the Glynn set, the tree-like Julia set of z to the power 1.5."""

from cmath import phase
from math import pi, sqrt
from random import random

from skiagraph.flame.variations.plane import EPS, any_direction, cis, squared
from skiagraph.flame.variations.registry import variation


@variation(author="Apophysis")
def glynnia(z: complex, w: float) -> complex:
    """Takes a square root or its inverse. Points from the unit disc go left, and the others right."""
    root = sqrt(abs(z)) * cis(phase(z) / 2)
    either = root.conjugate() if random() < 0.5 else root / (abs(z) + EPS)
    return w * complex(either.real if squared(z) >= 1 else -either.real, either.imag)


def _mirrored(z: complex, radius: float, contrast: float, power: float) -> complex:
    """The point, or its inverse in a circle. The nearer it is to that, the likelier the inverse."""
    ratio = radius**2 / (squared(z) + EPS)
    return z if random() > contrast * pow(ratio, abs(power) / 2) else ratio * z


@variation(author="eralex61")
def glynnSim1(
    z: complex, w: float, radius: float = 1, radius1: float = 0.1, phi1: float = 110, thickness: float = 0.1,
    pow_: float = 1.5, contrast: float = 0.5,
) -> complex:  # fmt: skip
    """Mirrors the outside of a circle into it, and gathers the inside in a small ring on its rim."""
    centre, p = radius * cis(pi / 180 * phi1), _mirrored(z, radius, contrast, pow_)
    if abs(z) < radius or squared(p - centre) < radius1**2:
        p = centre + radius1 * (thickness + (1 - thickness) * random()) * any_direction()
    return w * p


@variation(author="eralex61")
def glynnSim2(
    z: complex, w: float, radius: float = 1, thickness: float = 0.1, contrast: float = 0.5, pow_: float = 1.5,
    phi1: float = 110, phi2: float = 150,
) -> complex:  # fmt: skip
    """Mirrors the outside of a circle into it, and gathers the inside in an arc of its rim."""
    if abs(z) >= radius:
        return w * _mirrored(z, radius, contrast, pow_)
    outer = radius + thickness
    r = outer + (radius**2 / outer - outer) * random()
    return w * r * cis(pi / 180 * (phi1 + (phi2 - phi1) * random()))


@variation(author="eralex61")
def glynnSim3(
    z: complex, w: float, radius: float = 1, thickness: float = 0.1, contrast: float = 0.5, pow_: float = 1.5,
    thickness2: float = 0.1,  # Fractorium saves it, and makes no use of it
) -> complex:  # fmt: skip
    """Mirrors the outside of a circle into it, and gathers the inside on two circles beside its rim."""
    outer = radius + thickness
    if abs(z) >= outer:
        return w * _mirrored(z, radius, contrast, pow_)
    inner = radius**2 / outer
    return w * (outer if random() < outer / (outer + inner) else inner) * any_direction()
