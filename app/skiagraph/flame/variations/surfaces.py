"""The plane laid on a parametric surface."""

from math import copysign, cos, log, pi, sin, sqrt, tan, trunc
from random import random

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.variations.plane import bearing, cis
from skiagraph.flame.variations.registry import Whole, variation


@variation(author="Brad Stefanov")
def cone(
    x: float, y: float, w: float,
    radius1: float = 0.5, radius2: float = 1, size1: float = 0.5, size2: float = 2,
    ywave: float = 1, xwave: float = 1, height: float = 1, warp: float = 1, weight: float = 2,
) -> Point:  # fmt: skip
    """A cone, with the distant points at its tip."""
    radius = w * size2 / sqrt(warp * x * x + y * y + size1)
    angle = radius1 * bearing(complex(x, y)) + pi * radius2 * trunc(weight * random())
    return Point(radius * complex(cos(xwave * angle), sin(ywave * angle)), radius * height)


@variation(author="JWildfire")
def dinis_surface_wf(x: float, y: float, w: float, a: float = 0.8, b: float = 0.2) -> Point:
    """Dini's surface, a twisted pseudosphere."""
    endless = abs(y) <= 1e-8
    height = 0 if endless else a * (cos(y) + log(tan(abs(y) / 2))) + b * x
    return Point(w * a * sin(y) * cis(x), -w * height, hidden=endless)


@variation(author="Larry Berlin")
def petal3D_apo(
    x: float, y: float, w: float,
    width: float = 1, Zshape: float = 0.25, scale1: float = 0.25, scale2: float = 0.25, style: float = 0,
) -> Point:  # fmt: skip
    """A petal that curls into depth."""
    flat = w * cos(x) * cos(y) ** 3 * complex(cos(x) ** 3, width * sin(x) ** 3)
    spine = (max(abs(scale1) - 1, 0) * x - sin(pi * scale1 * x)) / 2
    cupped, tilted = spine + sin(abs(pi * scale2 * y)), spine + scale2 * flat.imag / 2
    share = min(2 * style**2, 1)
    return Point(flat, w * Zshape * ((1 - share) * cupped + copysign(share, style) * tilted))


@variation(author="Jesus Sosa")
def seashell3D(
    w: float, final_radius: float = 0.25, height: float = 3.5, inner_radius: float = 0.4, nSpirals: Whole = 3
) -> Point:
    """Random points on a tube that narrows as it winds upwards."""
    along, around = random(), 2 * pi * random()
    tube = final_radius * (1 - along)
    flat = (inner_radius + tube * (1 + cos(around))) * cis(2 * pi * trunc(nSpirals) * along)
    return Point(w * flat, w * (height * along + tube * sin(around)))


@variation(author="gossamer light")
def taurus(
    x: float, y: float, w: float, r: float = 3, n: float = 5, inv: float = 1.5, sor: float = 1
) -> Point:
    """A torus with a wavy ring."""
    ring = r * (inv + (1 - inv) * cos(n * x))
    return Point(w * (ring + sin(y)) * cis(x), w * sor * cos(y) + (1 - sor) * y)


@variation(author="Don Town")
def whitney_umbrella(x: float, y: float, w: float) -> Point:
    """Whitney's umbrella, a ruled surface that passes through itself."""
    return Point(w * complex(x * y, x), w * y * y)
