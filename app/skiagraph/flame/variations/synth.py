"""A synthesiser: up to five periodic waves make one signal, which shapes one of many simple variations."""

from math import asin, copysign, cos, floor, pi, sin, sqrt
from random import random
from typing import NamedTuple

from skiagraph.flame.variations.plane import EPS, bearing, sic, squared
from skiagraph.flame.variations.registry import Mode, variation

# The modes, in JWildfire's numbering.
SPHERICAL, BUBBLE, OLD_BLUR, BLUR, ZIGZAG, SCALE_RADIUS, SCALE_X, SCALE_Y, SCALE_XY, SHIFT_X = range(10)
SHIFT_Y, SHIFT_XY, RING, RING2, STRETCH, SHIFT_TANGENT, SHIFT_ANGLE, MIRROR_X, MIRROR_XY = range(10, 19)
SPHERICAL2 = 19
SINUSOIDAL, SWIRL, HYPERBOLIC, JULIA, DISC, RINGS, CYLINDER = range(1001, 1008)
_IN_FRACTORIUM = (
    *range(RING), *range(SINUSOIDAL, CYLINDER + 1), RING, RING2, STRETCH, STRETCH, SHIFT_TANGENT, MIRROR_X,
    MIRROR_XY, SPHERICAL2,
)  # fmt: skip
SINE, COSINE, SQUARE, SAW, TRIANGLE, CONCAVE, CONVEX, POLYGON, INVERSE_POLYGON = range(9)
ADD, MULTIPLY, MAXIMUM, MINIMUM = range(4)


class Wave(NamedTuple):
    height: float
    form: int
    skew: float
    frequency: float
    phase: float
    layer: int


class Synth(NamedTuple):
    base: float
    mix: float
    smooth: int
    waves: tuple[Wave, ...]
    program: str


def _shape(wave: Wave, t: float) -> float:
    """One period, for t from 0 to 1."""
    if wave.form <= COSINE:
        return cos(2 * pi * t) if wave.form == COSINE else sin(2 * pi * t)
    if wave.form <= SAW:
        return 1 - 2 * t if wave.form == SAW else 1 if t > 0.5 else -1
    if wave.form == TRIANGLE:
        return 3 - 4 * t if t > 0.5 else 2 * t - 1
    if wave.form <= CONVEX:
        return 2 * sqrt(max(t, 0)) - 1 if wave.form == CONVEX else 8 * (t - 0.5) ** 2 - 1
    apothem = cos(2 * pi / wave.frequency * (t - 0.5))
    return 1 / (apothem + EPS) - 1 if wave.form == POLYGON else apothem / (1 - apothem + EPS)


def _level(wave: Wave, angle: float) -> float:
    past = (wave.phase + wave.frequency * angle) / (2 * pi) % 1 - (1 + wave.skew) / 2
    slope = 1 / (1 - wave.skew + EPS) if past > 0 else 1 / (1 + wave.skew + EPS)
    return wave.height * _shape(wave, 0.5 + slope * past)


def _signal(s: Synth, angle: float) -> float:
    """The waves laid over one another. With none mixed in it is 1."""
    value = s.base
    for wave in s.waves:
        level = _level(wave, angle)
        if wave.layer == ADD:
            layered = value + level
        elif wave.layer == MULTIPLY:
            layered = value * (1 + level)
        else:
            layered = max(value, s.base + level) if wave.layer == MAXIMUM else min(value, s.base + level)
        value = layered if wave.height else value
    return s.mix * value + (1 - s.mix)


def _scaled(s: Synth, value: float, angle: float) -> float:
    """The value times the signal. If smooth, Bézier curves hold that at 1 and let it fade on both sides."""
    factor = _signal(s, angle)
    if not s.smooth:
        return value * factor
    x, m = abs(value), abs(factor)
    inverse = 1 / max(m, EPS)
    reach, k = max(2 * m, 2 - m if s.program == "jwildfire" else inverse), min(m, inverse)
    if x <= 1:
        t = x / (k + sqrt(k * k + (1 - 2 * k) * x) + EPS)
    else:
        t = 1 - sqrt((x - 1) / (reach - 1)) if m < 1 else m - sqrt((m - 1) ** 2 + x - 1)
    return copysign(1, value * factor) * (x if x > reach else x + (m - 1) * t * t)


def _sic(s: Synth, angle: float) -> complex:
    """The sine and the cosine, as the signal changes them."""
    first, second = _signal(s, angle), _signal(s, angle + pi / 2)
    if s.smooth:
        return (1 - s.mix) * sic(angle) + complex(first - 1, second - 1)
    return complex(first * sin(angle), second * cos(angle))


def _blurred(s: Synth, mode: int, power: float) -> complex:
    angle, spread = pi * (2 * random() - 1), (random() + random()) / 2
    band = 1 + power / 5 * (spread - 0.5)
    if mode == OLD_BLUR:
        return spread * _scaled(s, pow(spread**2 + EPS, power / 2), angle) * sic(angle)
    if mode == BLUR:
        return _scaled(s, pow(spread**2 + EPS, -power / 2), angle) * sic(angle)
    if mode == ZIGZAG:
        along = 2 * asin(2 * random() - 1)
        return complex(along / pi, _scaled(s, band, along) - 1)
    if mode == RING:
        return _scaled(s, band, angle) * sic(angle)
    return (_signal(s, angle) + pow(random() + EPS, power) / 10) * sic(angle)


def _along_axes(s: Synth, mode: int, x: float, y: float) -> complex:
    if mode in (SCALE_X, SCALE_Y, SCALE_XY):
        return complex(x if mode == SCALE_Y else _scaled(s, x, y), y if mode == SCALE_X else _scaled(s, y, x))
    of_x, of_y = _signal(s, x) - 1, _signal(s, y) - 1
    if mode == SINUSOIDAL:
        return complex(of_x, of_y) + (1 - s.mix) * complex(sin(x), sin(y))
    if mode in (MIRROR_X, MIRROR_XY):
        return complex(x if mode == MIRROR_X else 2 * of_y - x, 2 * of_x - y)
    return complex(x if mode == SHIFT_Y else x + of_y, y if mode == SHIFT_X else y + of_x)


def _about_origin(s: Synth, mode: int, z: complex, power: float) -> complex:
    r, angle, raised = abs(z), bearing(z), pow(squared(z) + EPS, power / 2)
    if mode in (SPHERICAL, BUBBLE, SCALE_RADIUS):
        factor = raised if mode == SPHERICAL else 4 / (4 + squared(z)) if mode == BUBBLE else 1
        return _scaled(s, factor * r, angle) * sic(angle)
    if mode == SPHERICAL2:
        return _real_power(_scaled(s, r, angle), power) * sic(angle)
    if mode in (STRETCH, SHIFT_ANGLE):
        return (raised if mode == STRETCH else r) * sic(angle + _signal(s, raised) - 1)
    return z - 1j * (_signal(s, raised) - 1) * sic(angle) if mode == SHIFT_TANGENT else 0j


def _real_power(base: float, power: float) -> float:
    """A negative base has whole powers only."""
    if power != floor(power):
        return pow(base, power)
    return copysign(pow(abs(base), power), base if power % 2 else 1)


def _classic(s: Synth, mode: int, z: complex, power: float) -> complex:
    """Some of flam3's first variations, with the synthesiser's sine and cosine."""
    angle, raised = bearing(z), pow(squared(z) + EPS, power / 2)
    if mode == SWIRL:
        return z * _sic(s, raised)
    if mode == HYPERBOLIC:
        turned = _sic(s, angle)
        return complex(turned.real / raised, turned.imag * raised)
    if mode == JULIA:
        return 1j * sqrt(raised) * _sic(s, angle / 2 + pi * floor(2 * random())).conjugate()
    if mode == DISC:
        return angle / pi * _sic(s, pi * raised)
    if mode == RINGS:
        width = power**2 + EPS
        r = (abs(z) + width) % (2 * width) - width + abs(z) * (1 - width)
        return r * _sic(s, angle) if s.program == "jwildfire" else angle * _sic(s, r)
    return raised * complex(_sic(s, z.real).real, z.imag)


@variation(author="slobo777")
def synth(
    z: complex, w: float, total: complex, program: str,
    a: float = 1, mode: Mode = 3, power: float = -2, mix: float = 1, smooth: Mode = 0,
    b: float = 0, b_type: Mode = 0, b_skew: float = 0, b_frq: float = 1, b_phs: float = 0, b_layer: Mode = 0,
    c: float = 0, c_type: Mode = 0, c_skew: float = 0, c_frq: float = 1, c_phs: float = 0, c_layer: Mode = 0,
    d: float = 0, d_type: Mode = 0, d_skew: float = 0, d_frq: float = 1, d_phs: float = 0, d_layer: Mode = 0,
    e: float = 0, e_type: Mode = 0, e_skew: float = 0, e_frq: float = 1, e_phs: float = 0, e_layer: Mode = 0,
    f: float = 0, f_type: Mode = 0, f_skew: float = 0, f_frq: float = 1, f_phs: float = 0, f_layer: Mode = 0,
) -> complex:  # fmt: skip
    """Shapes a blur, a ring, a shift or a classic variation with up to five layered waves."""
    waves = (
        Wave(b, b_type, b_skew, b_frq, b_phs, b_layer),
        Wave(c, c_type, c_skew, c_frq, c_phs, c_layer),
        Wave(d, d_type, d_skew, d_frq, d_phs, d_layer),
        Wave(e, e_type, e_skew, e_frq, e_phs, e_layer),
        Wave(f, f_type, f_skew, f_frq, f_phs, f_layer),
    )
    s = Synth(a, mix, smooth, waves, program)
    if program != "jwildfire":
        mode = _IN_FRACTORIUM[min(max(mode, 0), len(_IN_FRACTORIUM) - 1)]
    if mode in (OLD_BLUR, BLUR, ZIGZAG, RING, RING2):
        return w * _blurred(s, mode, power)
    if SCALE_X <= mode <= SHIFT_XY or mode in (MIRROR_X, MIRROR_XY, SINUSOIDAL):
        return w * _along_axes(s, mode, z.real, z.imag)
    if SWIRL <= mode <= CYLINDER:
        return w * _classic(s, mode, z, power) - (total if mode == DISC and program == "jwildfire" else 0)
    return w * _about_origin(s, mode, z, power)
