"""flam3's variations 54 to 81, and 96 to 98."""

import cmath
from cmath import phase
from math import atan2, cos, cosh, exp, floor, fmod, log, pi, sin, sinh, sqrt, tan
from random import random

from skiagraph.flame.variations.plane import EPS, any_direction, bearing, bell, cis, squared, tamed
from skiagraph.flame.variations.registry import variation


@variation(54)
def bent2(z: complex, w: float, x: float = 1, y: float = 1) -> complex:
    return w * complex(x * z.real if z.real < 0 else z.real, y * z.imag if z.imag < 0 else z.imag)


def _wrapped(value: float, half: float) -> float:
    """Brought into -half .. half by whole periods."""
    if value > half:
        return fmod(value + half, 2 * half) - half
    return half - fmod(half - value, 2 * half) if value < -half else value


@variation(55)
def bipolar(y: float, z: complex, w: float, shift: float = 0) -> complex:
    angle = _wrapped((atan2(2 * y, squared(z) - 1) - pi * shift) / 2, pi / 2)
    return w / pi * complex(log(squared(z + 1) / squared(z - 1)) / 2, 2 * angle)


@variation(56)
def boarders(x: float, y: float, z: complex, w: float) -> complex:
    centre = complex(round(x), round(y))
    d = z - centre
    return w * (centre + d * (0.5 + 0.25 / max(abs(d.real), abs(d.imag)) if random() < 0.75 else 0.5))


@variation(57)
def butterfly(x: float, y: float, w: float) -> complex:
    return w * 4 / sqrt(3 * pi) * sqrt(abs(x * y) / (x * x + 4 * y * y + EPS)) * complex(x, 2 * y)


@variation(58)
def cell(x: float, y: float, z: complex, w: float, size: float = 1) -> complex:
    p, q = floor(x / size), floor(y / size)
    return w * (z + size * complex(p if p >= 0 else -3 * p - 1, q if q >= 0 else -3 * q - 1)).conjugate()


@variation(59)
def cpow(z: complex, w: float, r: float = 1, i: float = 0, power: float = 1) -> complex:
    branch = 2 * pi / power * floor(power * random())
    return w * cmath.exp(complex(r, i) / power * cmath.log(z) + complex(0, branch))


@variation(60)
def curve(
    x: float, y: float, w: float, xamp: float = 0, yamp: float = 0, xlength: float = 1, ylength: float = 1
) -> complex:
    across, down = max(xlength**2, 1e-20), max(ylength**2, 1e-20)
    return w * complex(x + xamp * exp(-y * y / across), y + yamp * exp(-x * x / down))


def _elliptic_coordinates(x: float, y: float) -> tuple[float, float]:
    """With k the mean distance to -1 and 1: log(k + sqrt(k - 1)), and sqrt(k^2 - x^2).

    Both differences are found without subtracting, which would leave bands in float32.
    """
    far, near = abs(x) + 1, abs(abs(x) - 1)
    rise = y * y / 2 * (1 / (abs(complex(far, y)) + far) + 1 / (abs(complex(near, y)) + near + 1e-30))
    above_one, above_x = rise + max(abs(x) - 1, 0), rise + max(1 - abs(x), 0)
    return log(1 + above_one + sqrt(above_one)), sqrt(above_x * (above_x + 2 * abs(x)))


@variation(61)
def edisc(x: float, y: float, w: float) -> complex:
    p, side = _elliptic_coordinates(x, y)
    q = atan2(side, x)
    return w / 11.57034632 * complex(cosh(q) * cos(p), sinh(q) * sin(p if y > 0 else -p))


@variation(62)
def elliptic(x: float, y: float, w: float) -> complex:
    p, side = _elliptic_coordinates(x, y)
    return 2 * w / pi * complex(atan2(x, side), p if y > 0 else -p)


@variation(63)
def escher(z: complex, w: float, beta: float = 0) -> complex:
    return w * cmath.exp((1 + cis(beta)) / 2 * cmath.log(z))


@variation(64)
def foci(x: float, y: float, w: float) -> complex:
    half = tamed(x, 710) / 2
    across, down = sinh(half), sin(y / 2)
    return w / (across**2 + down**2) * complex(across * cosh(half), down * cos(y / 2))


@variation(65)
def lazysusan(
    z: complex, w: float, x: float = 0, y: float = 0, spin: float = 0, twist: float = 0, space: float = 0
) -> complex:
    centre = complex(x, -y)
    r = abs(z - centre)
    return centre + w * (z - centre) * (cis(spin + twist * (w - r)) if r < w else 1 + space / r)


@variation(66)
def loonie(z: complex, w: float) -> complex:
    return w * (sqrt(max(w * w / squared(z) - 1, 0)) if squared(z) < w * w else 1) * z


@variation(67, adds=True)
def pre_blur(w: float) -> complex:
    return w * bell() * any_direction()


@variation(68)
def modulus(z: complex, w: float, x: float = 0, y: float = 0) -> complex:
    return w * complex(_wrapped(z.real, x), _wrapped(z.imag, y))


@variation(69)
def oscilloscope(
    x: float,
    y: float,
    w: float,
    separation: float = 1,
    frequency: float = pi,
    amplitude: float = 1,
    damping: float = 0,
) -> complex:
    wave = amplitude * exp(-damping * abs(x)) * cos(2 * pi * frequency * x) + separation
    return w * complex(x, -y if abs(y) <= wave else y)


@variation(70)
def polar2(z: complex, w: float) -> complex:
    return w / pi * complex(bearing(z), log(squared(z)) / 2)


@variation(71)
def popcorn2(z: complex, w: float, x: float = 0, y: float = 0, c: float = 0) -> complex:
    return w * (z + complex(x * sin(tan(c * z.imag)), y * sin(tan(c * z.real))))


@variation(72)
def scry(z: complex, w: float) -> complex:
    return z / (abs(z) * (squared(z) + 1 / (w + EPS)))


def _separated(value: float, gap: float, inside: float) -> float:
    distance = sqrt(value * value + gap * gap)
    return (distance if value > 0 else -distance) - inside * value


@variation(73)
def separation(
    z: complex, w: float, x: float = 0, y: float = 0, xinside: float = 0, yinside: float = 0
) -> complex:
    return w * complex(_separated(z.real, x, xinside), _separated(z.imag, y, yinside))


@variation(74)
def split(x: float, y: float, w: float, xsize: float = 0, ysize: float = 0) -> complex:
    return w * complex(x if cos(pi * ysize * y) >= 0 else -x, y if cos(pi * xsize * x) >= 0 else -y)


@variation(75)
def splits(z: complex, w: float, x: float = 0, y: float = 0) -> complex:
    return w * (z + complex(x if z.real >= 0 else -x, y if z.imag >= 0 else -y))


@variation(76)
def stripes(x: float, z: complex, w: float, space: float = 0, warp: float = 0) -> complex:
    d = x - floor(x + 0.5)
    return w * (z + complex(-space * d, warp * d * d))


def _wedged(direction: float, angle: float, count: float) -> complex:
    wedges = count / (2 * pi) * direction
    return cis(direction + angle * (floor(wedges + 0.5) - wedges))


@variation(77)
def wedge(
    z: complex, w: float, angle: float = 0, hole: float = 0, count: float = 1, swirl: float = 0
) -> complex:
    return w * (abs(z) + hole) * _wedged(phase(z) + swirl * abs(z), angle, count)


@variation(78)
def wedge_julia(
    z: complex, w: float, angle: float = 0, count: float = 1, power: float = 1, dist: float = 0
) -> complex:
    direction = (phase(z) + 2 * pi * floor(abs(power) * random())) / power
    return w * squared(z) ** (dist / power / 2) * _wedged(direction, angle, count)


@variation(79)
def wedge_sph(
    z: complex, w: float, angle: float = 0, hole: float = 0, count: float = 1, swirl: float = 0
) -> complex:
    r = 1 / (abs(z) + EPS)
    return w * (r + hole) * _wedged(phase(z) + swirl * r, angle, count)


@variation(80)
def whorl(z: complex, w: float, inside: float = 0, outside: float = 0) -> complex:
    return w * z * cis((inside if abs(z) < w else outside) / (w - abs(z)))


@variation(81)
def waves2(
    x: float, y: float, w: float, scalex: float = 0, scaley: float = 0, freqx: float = 0, freqy: float = 0
) -> complex:
    return w * complex(x + scalex * sin(freqx * y), y + scaley * sin(freqy * x))


@variation(96)
def auger(
    x: float, y: float, w: float, freq: float = 1, weight: float = 0.5, sym: float = 0, scale: float = 1
) -> complex:
    across, down = (scale / 2 + abs(x)) * sin(freq * y), (scale / 2 + abs(y)) * sin(freq * x)
    return w * complex(x + weight * sym * across, y + weight * down)


@variation(97)
def flux(z: complex, w: float, spread: float = 0) -> complex:
    return w * (2 + spread) * sqrt(abs(z + w) / abs(z - w)) * cis((phase(z - w) - phase(z + w)) / 2)


@variation(98)
def mobius(
    z: complex,
    w: float,
    re_a: float = 0,
    im_a: float = 0,
    re_b: float = 0,
    im_b: float = 0,
    re_c: float = 0,
    im_c: float = 0,
    re_d: float = 0,
    im_d: float = 0,
) -> complex:
    above = complex(re_a, im_a) * z + complex(re_b, im_b)
    return w * above / (complex(re_c, im_c) * z + complex(re_d, im_d))
