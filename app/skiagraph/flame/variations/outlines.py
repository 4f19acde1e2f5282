"""Variations that draw a curve or a figure: flowers, leaves, hearts, spirals and targets."""

from cmath import phase
from math import cos, cosh, log, pi, sin, sinh, sqrt
from random import random

from skiagraph.flame.variations.plane import EPS, bearing, cis, sic, squared
from skiagraph.flame.variations.registry import Whole, variation


def _inward(filled: float) -> float:
    """A factor that draws this share of the points from an outline towards its centre."""
    return random() if random() < filled else 1


def _between(low: float, high: float) -> float:
    return low + (high - low) * random()


@variation(author="JWildfire")
def epispiral_wf(z: complex, w: float, waves: float = 4) -> complex:
    """Puts the point on an epispiral, the inverse of a rose."""
    return w / 2 / cos(waves * bearing(z)) * sic(bearing(z))


@variation(author="JWildfire")
def cloverleaf_wf(z: complex, w: float, filled: float = 0.85) -> complex:
    """Puts the point on or in a four-leaved clover."""
    angle = bearing(z)
    return w * _inward(filled) * (sin(2 * angle) + sin(6 * angle) / 4) * sic(angle)


@variation(author="JWildfire")
def rose_wf(z: complex, w: float, amp: float = 0.5, waves: Whole = 4, filled: float = 0.85) -> complex:
    """Puts the point on or in a rose curve."""
    return w * amp * _inward(filled) * cos(round(waves) * bearing(z)) * sic(bearing(z))


@variation(author="JWildfire")
def heart_wf(
    z: complex, w: float, scale_x: float = 1, shift_t: float = 0, scale_r_left: float = 1,
    scale_r_right: float = 1,
    scale_t: float = 1,  # in older flames; JWildfire ignores it
) -> complex:  # fmt: skip
    """Bends circles about the origin into hearts."""
    side, stretch = (-1, -scale_r_left) if bearing(z) < 0 else (1, scale_r_right)
    t = min(60 / pi * stretch * bearing(z) - shift_t, 60)
    arch, angle = t * (40 - t), pi / 180 * t
    return (
        w / 1000 * abs(z) * complex(side * scale_x * (arch + 1200) * sin(angle), -(arch + 400) * cos(angle))
    )


@variation(author="Apophysis", adds=True)
def spirograph(
    w: float, a: float = 3, b: float = 2, d: float = 0, tmin: float = -1, tmax: float = 1, ymin: float = -1,
    ymax: float = 1, c1: float = 0, c2: float = 0,
) -> complex:  # fmt: skip
    """Draws an epitrochoid, smeared along the diagonal."""
    t = _between(tmin, tmax)
    wheel = cis((a + b) / b * t)
    curve = (a + b + d) * cis(t) - complex(c1 * wheel.real, c2 * wheel.imag)
    return w * (curve + (1 + 1j) * _between(ymin, ymax))


@variation(author="Jed Kelsey", adds=True)
def lissajous(
    w: float, tmin: float = -pi, tmax: float = pi, a: float = 3, b: float = 2, c: float = 0, d: float = 0,
    e: float = 0,
) -> complex:  # fmt: skip
    """Draws a Lissajous figure, which can drift and smear along the diagonal."""
    t = _between(tmin, tmax)
    return w * (complex(sin(a * t + d), sin(b * t)) + (1 + 1j) * (c * t + e * (random() - 0.5)))


@variation(author="Fractorium")
def coth_spiral(w: float, a: float = 4) -> complex:
    """Draws a double spiral that passes through infinity: the hyperbolic cotangent of a line."""
    t = _between(-pi, pi)
    return w * complex(sinh(t), -sin(a * t)) / (cosh(t) - cos(a * t))


@variation(author="Fractorium")
def tanh_spiral(w: float, a: float = 4) -> complex:
    """Draws a double spiral that passes through the origin: the hyperbolic tangent of a line."""
    t = _between(-pi, pi)
    return w * complex(sinh(t), sin(a * t)) / (cosh(t) + cos(a * t))


@variation(author="Will Evans")
def layered_spiral(z: complex, w: float, radius: float = 1) -> complex:
    """Takes x for the radius and the squared distance for the angle."""
    return w * radius * z.real * cis(squared(z))


@variation(author="JWildfire")
def cannabiscurve_wf(z: complex, w: float, filled: float = 0.85) -> complex:
    """Puts the point on or in a hemp leaf."""
    t = bearing(z)
    r = (1 + 0.9 * cos(8 * t)) * (1 + cos(24 * t) / 10) * (0.9 + cos(200 * t) / 10) * (1 + sin(t))
    return w * _inward(filled) * r * cis(-t)


def _notch(t: float) -> float:
    """Near 1, but for the cleft at a leaf's stalk."""
    return 1 - cos(t) ** 10 * cos(3 * t) ** 2


@variation(author="Hamid Naderi Yeganeh")
def maple_leaf(z: complex, w: float, filled: float = 0.5) -> complex:
    """Puts the point on or in a maple leaf."""
    t = bearing(z) - pi / 2
    lobes, teeth, gaps, taper = cos(6 * t), cos(30 * t), 1 - sin(6 * t) ** 10, 1 - cos(t) ** 4
    across = 1 + lobes**2 + (lobes * cos(24 * t)) ** 10 / 5 + teeth**12 / 9 * gaps
    down = 1 + lobes**2 + (lobes * cos(18 * t)) ** 10 / 5 + (teeth**4 / 4 + teeth**12 / 10) * _notch(t) * gaps
    stalk = (cos(t) * cos(3 * t)) ** 10 / 2
    leaf = complex(across * sin(2 * t) * taper * _notch(t), 1.05 * down * cos(2 * t) * (taper + stalk))
    return w * _inward(filled) * leaf


@variation(author="Hamid Naderi Yeganeh")
def japanese_maple_leaf(z: complex, w: float, filled: float = 0.15) -> complex:
    """Puts the point on or in a Japanese maple's leaf."""
    t = (bearing(z) + pi) / 2
    lobes = 4 / 15 + cos(8 * t) ** 2 + (cos(8 * t) * cos(24 * t)) ** 10 / 5
    teeth, gaps, taper = cos(80 * t) ** 2 / 6 + cos(80 * t) ** 10 / 15, 1 - sin(8 * t) ** 10, 1 + sin(t)
    across = (lobes + teeth) * gaps * taper * (_notch(t) + cos(t) ** 9 * cos(5 * t) ** 10 / 30)
    down = (lobes + teeth * _notch(t) * gaps) * (taper + (cos(t) * cos(3 * t)) ** 10)
    return 0.667 * w * _inward(filled) * complex(across * sin(2 * t), down * cos(2 * t))


@variation(author="Michael Faber")
def cardioid(z: complex, w: float, a: float = 1) -> complex:
    """Opens a hole with `a` lobes in the middle."""
    return w * sqrt(max(squared(z) + sin(a * phase(z)) + 1, 0)) * cis(phase(z))


@variation(author="Xyrus02")
def xheart(z: complex, w: float, angle: float = 0, ratio: float = 0) -> complex:
    """Wraps the plane into a slanted ellipse, and mirrors its left half to make a heart."""
    oval = complex(4 * z.real, (6 + 2 * ratio) * z.imag) / (squared(z) + 4) * cis(pi / 8 * (2 + angle))
    return w * (oval if oval.real > 0 else oval.conjugate())


@variation(author="dark-beam")
def yin_yang(
    z: complex, w: float, radius: float = 0.5, ang1: float = 0, ang2: float = 0, dual_t: Whole = 1,
    outside: Whole = 0,
) -> complex:  # fmt: skip
    """Maps the unit disc into one or both halves of the yin and yang sign."""
    if squared(z) >= 1:
        return w * z if outside >= 0.5 else 0j
    yang = dual_t >= 0.5 and random() > 0.5
    side, small, p = (-w, 1 - radius, z * cis(pi * ang2)) if yang else (w, radius, z * cis(pi * ang1))
    if p.imag <= 0:
        return side * (small + (1 - small) * p)
    half_chord = sqrt(1 - p.imag**2)  # each chord becomes a line between two half circles
    size, x = 1 + (small - 1) * (1 - p.real / half_chord) / 2, 2 * half_chord - 1
    return side * (size * complex(x, sqrt(1 - x * x)) + size - 1)


@variation(author="Raykoid666")
def petal(x: float, y: float, w: float) -> complex:
    """Folds the plane into two petals."""
    return w * cos(x) * cos(y) ** 3 * complex(cos(x) ** 3, sin(x) ** 3)


@variation(author="dark-beam")
def asteria(z: complex, w: float, program: str, alpha: float = 0) -> complex:
    """Squeezes the unit disc into a star with four points."""
    p, turn = w * z, cis(pi * alpha)
    beside_star = squared(complex(abs(p.real) - 1, abs(p.imag) - 1)) < 1
    if squared(p) >= 1 or (beside_star and random() > 0.35):
        return p
    y = (p * turn).imag
    x = (p * (turn if program == "jwildfire" else turn.conjugate())).real
    return complex(x / sqrt(1 - y * y) * (1 - sqrt(abs(y) * (2 - abs(y)))), y) * turn.conjugate()


def _in_even_band(place: float, size: float) -> bool:
    return (place if place >= 0 else size / 2 - place) % size < size / 2


@variation(author="Michael Faber")
def target(z: complex, even: float = 0, odd: float = pi / 4, size: float = 1) -> complex:
    """Turns alternate rings by two angles, whatever the weight."""
    return z * (cis(even) if _in_even_band(log(abs(z) + EPS), size) else cis(odd))


@variation(author="Michael Faber and dark-beam")
def target_sp(
    z: complex, twist: float = 0, n_of_sp: Whole = 1, size: float = 1, tightness: float = 0.5
) -> complex:
    """Turns alternate arms of a logarithmic spiral half way round, whatever the weight."""
    place = tightness * log(abs(z) + EPS) + int(n_of_sp) * (phase(z) / pi + 1)
    return (z if _in_even_band(place, size) else -z) * cis(pi * twist)
