"""Blurs that grow with the distance from a centre, as if the rest were out of focus."""

from cmath import phase
from math import asin, copysign, cos, e, floor, fmod, hypot, log, pi, sin, sqrt
from random import random

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.variations.blurs import in_star
from skiagraph.flame.variations.extra import sineblur
from skiagraph.flame.variations.plane import EPS, any_direction, bell, cis, squared
from skiagraph.flame.variations.registry import Mode, Whole, variation

Triple = tuple[float, float, float]
_SCATTER = 0.04


def _jitter() -> float:
    return random() - 0.5


def _times(a: Triple, b: Triple, factor: float) -> Triple:
    return factor * a[0] * b[0], factor * a[1] * b[1], factor * a[2] * b[2]


def _spread(distance: float, clear: float, strength: float, invert: float) -> float:
    return max(((max(1 - distance, 0) if invert else distance) - clear) * _SCATTER * strength, 0)


def _shifted(z: complex, depth: float, by: Triple) -> tuple[complex, float]:
    return z + complex(by[0], by[1]), depth + by[2]


def _swung(z: complex, depth: float, radius: float, by: Triple) -> tuple[complex, float]:
    """Shifted in radius, longitude and latitude."""
    latitude = asin(depth / (radius * (1 + 1e-6) + EPS)) + by[2]  # rounding must not take the sine past 1
    return (radius + by[0]) * cos(latitude) * cis(phase(z) + by[1]), (radius + by[0]) * sin(latitude)


def _wound(draws: Triple, spread: float) -> Triple:
    """A step whose direction, like its length, varies more as the spread grows."""
    latitude = 2 * pi * spread * draws[1]
    level = draws[0] * cos(latitude) * cis(pi * spread * draws[2])
    return level.real, level.imag, draws[0] * sin(latitude)


def _boxed(value: float, w: float, amount: float, spread: float, power: float) -> float:
    size, draw = min(spread, 0.9) + 0.1, _jitter()
    bump = abs(draw) ** power * (-1 if draw < 0 and power % 2 else 1)
    return w * value + amount * spread * (w * (floor(value / size) + size * draw - value) + bump / size)


@variation(author="Fractorium")
def falloff(
    z: complex,
    depth: float,
    w: float,
    scatter: float = 1,
    mindist: float = 0.5,
    mul_x: float = 1,
    mul_y: float = 1,
    mul_z: float = 0,
    x0: float = 0,
    y0: float = 0,
    z0: float = 0,
    invert: Whole = 0,
    type_: Mode = 0,
    boxpow: Whole = 2,
) -> Point:
    """Blurs beyond a distance: straight, round the origin, or into boxes."""
    distance = hypot(abs(z - complex(x0, y0)), depth - z0)
    spread = _spread(distance, mindist, scatter, round(invert))
    if type_ >= 2:
        power = round(boxpow)
        x, y = _boxed(z.real, w, mul_x, spread, power), _boxed(z.imag, w, mul_y, spread, power)
        return Point(complex(x, y), _boxed(depth, w, mul_z, spread, power))
    step = _times((mul_x, mul_y, mul_z), (_jitter(), _jitter(), _jitter()), spread)
    z, depth = _swung(z, depth, distance, step) if type_ == 1 else _shifted(z, depth, step)
    return Point(w * z, w * depth)


@variation(author="Xyrus02")
def falloff2(
    z: complex,
    depth: float,
    colour: float,
    w: float,
    total: complex,
    total_depth: float,
    program: str,
    stage: str,
    scatter: float = 1,
    mindist: float = 0.5,
    mul_x: float = 1,
    mul_y: float = 1,
    mul_z: float = 0,
    mul_c: float = 0,
    x0: float = 0,
    y0: float = 0,
    z0: float = 0,
    invert: Whole = 0,
    type_: Mode = 0,
) -> Point:
    """Blurs place and colour beyond a distance: straight, round the origin, or in a cloud."""
    spread = _spread(hypot(abs(z - complex(x0, y0)), depth - z0), mindist, scatter, invert)
    middle = 0 if program == "jwildfire" else 0.5
    draws = random() - middle, random() - middle, random() - middle
    step = _times((mul_x, mul_y, mul_z), _wound(draws, spread) if type_ >= 2 else draws, spread)
    radius = hypot(abs(z), depth)
    place, height = _swung(z, depth, radius, step) if type_ == 1 else _shifted(z, depth, step)
    if program == "jwildfire" and type_ == 1:
        height /= radius + step[0] + EPS
    colour = abs(fmod(colour + mul_c * spread * (random() - middle), 1))
    if program == "jwildfire" and stage == "post":  # it is added to the point
        return Point(w * place + (z - total), w * height + (depth - total_depth), colour)
    return Point(w * place, w * height, colour)


def _log_gain(value: float) -> float:
    return (e + 1 + log(value)) / 4 if value > 0 else 0


def _log_jitter() -> float:
    draw = _jitter()
    return copysign((1 + log(1 + abs(draw))) / e, draw)


@variation(author="Xyrus02")
def falloff3(
    z: complex,
    depth: float,
    colour: float,
    w: float,
    program: str,
    stage: str,
    blur_type: Mode = 0,
    blur_shape: Mode = 0,
    blur_strength: float = 1,
    min_distance: float = 0.5,
    invert_distance: Whole = 0,
    mul_x: float = 1,
    mul_y: float = 1,
    mul_z: float = 0,
    mul_c: float = 0,
    center_x: float = 0,
    center_y: float = 0,
    center_z: float = 0,
    alpha: float = 0,
) -> Point:
    """Blurs place and colour outside a ball or a cube: in a cloud, round the origin, or into copies."""
    d, rise = z - complex(center_x, center_y), depth - center_z
    distance = max(abs(d.real), abs(d.imag), abs(rise)) if blur_shape else hypot(abs(d), rise)
    spread = _spread(distance, min_distance, blur_strength, round(invert_distance))
    draws, tint = (_jitter(), _jitter(), _jitter()), mul_c * _jitter()
    if blur_type >= 2:
        spread += alpha * (_log_gain(spread) - spread)
        gains, tint = (_log_gain(mul_x), _log_gain(mul_y), _log_gain(mul_z)), _log_gain(mul_c) * _log_jitter()
        z, depth = _shifted(z, depth, _times(gains, (_log_jitter(), _log_jitter(), _log_jitter()), spread))
    elif blur_type == 1:
        turn = mul_y + (alpha / sqrt(_SCATTER * max(blur_strength, 1e-6)) if program == "jwildfire" else 0)
        z, depth = _swung(z, depth, hypot(abs(z), depth), _times((mul_x, turn, mul_z), draws, spread))
    else:
        z, depth = _shifted(z, depth, _times((mul_x, mul_y, mul_z), _wound(draws, spread), spread))
    keeps_colour = program == "jwildfire" and stage == "pre"
    return Point(w * z, w * depth, None if keeps_colour else abs(fmod(colour + tint * spread, 1)))


@variation(author="Xyrus02")
def rblur(
    z: complex, w: float, strength: float = 1, offset: float = 1, center_x: float = 0, center_y: float = 1
) -> complex:
    """A square blur that grows outside a circle."""
    spread = 2 * strength * max(abs(z - complex(center_x, center_y)) - offset, 0)
    return w * (z + spread * complex(_jitter(), _jitter()))


@variation(author="zephyrtronium")
def farblur(
    z: complex,
    depth: float,
    w: float,
    total: complex,
    total_depth: float,
    program: str,
    x: float = 1,
    y: float = 1,
    z_: float = 1,
    x_origin: float = 0,
    y_origin: float = 0,
    z_origin: float = 0,
) -> Point:
    """A soft ball that grows with the square of the distance from a centre."""
    if program == "jwildfire":
        z, depth = total, total_depth
    radius = w * bell() * (squared(z - complex(x_origin, y_origin)) + (depth - z_origin) ** 2)
    level, tilt = any_direction(), any_direction()
    return Point(radius * tilt.imag * complex(x * level.real, y * level.imag), z_ * radius * tilt.real)


def _defocus(d: complex, mulx: float, muly: float, radius: float, exponent: float) -> float:
    beyond = hypot(d.real / (mulx + EPS), d.imag / (muly + EPS)) - radius
    return beyond**exponent / 10 if beyond > 0 else 0


@variation(author="tatasz")
def depth_blur2(
    z: complex,
    w: float,
    power: float = 5,
    range_: float = 0.401623,
    blur: float = 1,
    radius: float = 1,
    x0: float = 0,
    y0: float = 0,
    mulx: float = 1,
    muly: float = 1,
    exp: float = 1,
) -> complex:
    """Blurs into stars outside an ellipse."""
    return w * (z + blur * _defocus(z - complex(x0, y0), mulx, muly, radius, exp) * in_star(power, range_))


@variation(author="tatasz")
def depth_sine2(
    z: complex,
    w: float,
    power: float = 1,
    blur: float = 1,
    radius: float = 1,
    x0: float = 0,
    y0: float = 0,
    mulx: float = 1,
    muly: float = 1,
    exp: float = 1,
) -> complex:
    """Blurs into soft discs outside an ellipse."""
    return w * (z + sineblur(blur * _defocus(z - complex(x0, y0), mulx, muly, radius, exp), max(power, 0)))


@variation(author="zy0rg")
def depth_(
    z: complex, depth: float, start: complex, start_depth: float, w: float, program: str, power: float = 1
) -> Point:
    """Adds the point again, scaled by its depth. After a blur, this gives a depth of field."""
    scale = w * (abs(depth) ** power if depth else 0) + (1 if program == "jwildfire" else 0)
    return Point(w * start + scale * z, w * start_depth + scale * depth)
