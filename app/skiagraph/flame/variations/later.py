"""flam3's variations 54 to 81, and 96 to 98."""

import cmath
from cmath import phase
from math import atan2, cos, cosh, exp, floor, fmod, log, pi, sin, sinh, sqrt, tan
from random import random

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.model import Program
from skiagraph.flame.variations.plane import (
    EPS,
    any_direction,
    bearing,
    bell,
    cis,
    rounded_in,
    squared,
    tamed,
)
from skiagraph.flame.variations.registry import Whole, variation


@variation(54, author="Apophysis")
def bent2(z: complex, w: float, x: float = 1, y: float = 1) -> complex:
    """Scales the negative side of each axis."""
    return w * complex(x * z.real if z.real < 0 else z.real, y * z.imag if z.imag < 0 else z.imag)


def _wrapped(value: float, half: float) -> float:
    """Brought into -half .. half by whole periods."""
    if value > half:
        return fmod(value + half, 2 * half) - half
    return half - fmod(half - value, 2 * half) if value < -half else value


@variation(55, author="Apophysis", hands_on=True)
def bipolar(y: float, z: complex, w: float, shift: float = 0) -> complex:
    """Bipolar coordinates about -1 and 1, which make a strip."""
    angle = _wrapped((atan2(2 * y, squared(z) - 1) - pi * shift) / 2, pi / 2)
    return w / pi * complex(log(squared(z + 1) / squared(z - 1)) / 2, 2 * angle)


@variation(56, author="Apophysis")
def boarders(x: float, y: float, z: complex, w: float) -> complex:
    """Shrinks each unit cell, and gives it a frame."""
    centre = complex(round(x), round(y))
    d = z - centre
    return w * (centre + d * (0.5 + 0.25 / max(abs(d.real), abs(d.imag)) if random() < 0.75 else 0.5))


@variation(57, author="Apophysis")
def butterfly(x: float, y: float, w: float) -> complex:
    """Squeezes each quadrant into a wing."""
    return w * 4 / sqrt(3 * pi) * sqrt(abs(x * y) / (x * x + 4 * y * y + EPS)) * complex(x, 2 * y)


@variation(58, author="Apophysis")
def cell(x: float, y: float, z: complex, w: float, size: float = 1) -> complex:
    """Cuts the plane into squares, and interleaves the four quadrants."""
    p, q = floor(x / size), floor(y / size)
    return w * (z + size * complex(p if p >= 0 else -3 * p - 1, q if q >= 0 else -3 * q - 1)).conjugate()


@variation(59, author="Apophysis")
def cpow(z: complex, w: float, program: Program, r: float = 1, i: float = 0, power: Whole = 1) -> complex:
    """A complex power, on one of its branches at random."""
    power = rounded_in(("fractorium",), program, power)
    branch = 2 * pi / power * floor(power * random())
    return w * cmath.exp(complex(r, i) / power * cmath.log(z) + complex(0, branch))


@variation(60, author="Apophysis")
def curve(
    x: float,
    y: float,
    w: float,
    program: Program,
    xamp: float = 0,
    yamp: float = 0,
    xlength: float = 1,
    ylength: float = 1,
) -> complex:
    """Adds a bell-shaped bulge along each axis."""
    across, down = max(xlength**2, 1e-20), max(ylength**2, 1e-20)
    if program == "fractorium":
        across, down = xlength + EPS, ylength + EPS
    return w * complex(x + xamp * exp(-y * y / across), y + yamp * exp(-x * x / down))


def _elliptic_coordinates(x: float, y: float) -> tuple[float, float]:
    """With k the mean distance to -1 and 1: log(k + sqrt(k - 1)), and sqrt(k^2 - x^2).

    Both differences are found without subtracting, which would leave bands in float32.
    """
    far, near = abs(x) + 1, abs(abs(x) - 1)
    rise = y * y / 2 * (1 / (abs(complex(far, y)) + far) + 1 / (abs(complex(near, y)) + near + 1e-30))
    above_one, above_x = rise + max(abs(x) - 1, 0), rise + max(1 - abs(x), 0)
    return log(1 + above_one + sqrt(above_one)), sqrt(above_x * (above_x + 2 * abs(x)))


@variation(61, author="Apophysis")
def edisc(x: float, y: float, w: float, program: Program) -> complex:
    """Elliptic coordinates, rolled into a disc."""
    p, side = _elliptic_coordinates(x, y)
    q = atan2(side, x)
    point = w / 11.57034632 * complex(cosh(q) * cos(p), sinh(q) * sin(p if y > 0 else -p))
    return point.conjugate() if program == "fractorium" else point


@variation(62, author="Apophysis")
def elliptic(x: float, y: float, w: float, program: Program, mode: Whole = 1) -> complex:
    """Elliptic coordinates, which make a strip. In JWildfire, mode 1 mirrors y at random."""
    p, side = _elliptic_coordinates(x, y)
    upper = y > 0
    if program == "jwildfire":
        upper = random() < 0.5 if round(mode) == 1 else upper
    return 2 * w / pi * complex(atan2(x, side), p if upper else -p)


@variation(63, author="Apophysis", hands_on=True)
def escher(z: complex, w: float, program: Program, beta: float = 0) -> complex:
    """A complex power that winds the plane into a spiral, as in Escher's Print Gallery."""
    z = complex(z.imag, z.real) if program == "fractorium" else z
    return w * cmath.exp((1 + cis(beta)) / 2 * cmath.log(z))


@variation(64, author="Apophysis", hands_on=True)
def foci(x: float, y: float, w: float) -> complex:
    """Wraps each band of the plane around two foci."""
    half = tamed(x, 710) / 2
    across, down = sinh(half), sin(y / 2)
    return w / (across**2 + down**2) * complex(across * cosh(half), down * cos(y / 2))


@variation(65, author="Apophysis", hands_on=True)
def lazysusan(
    z: complex,
    w: float,
    program: Program,
    x: float = 0,
    y: float = 0,
    spin: float = 0,
    twist: float = 0,
    space: float = 0,
) -> complex:
    """Spins a disc, and pushes the rest away from it."""
    centre = complex(x, -y)
    r = abs(z - centre)
    moved = w * (z - centre) * (cis(spin + twist * (w - r)) if r < w else 1 + space / r)
    return moved + (w * centre if program == "fractorium" else centre)


@variation(66, author="Apophysis", hands_on=True)
def loonie(z: complex, w: float) -> complex:
    """Turns a disc inside out, and leaves the rest."""
    return w * (sqrt(max(w * w / squared(z) - 1, 0)) if squared(z) < w * w else 1) * z


@variation(67, author="Apophysis", adds=True)
def pre_blur(depth: float, w: float, program: Program) -> Point:
    """Blurs the point before the other variations get it."""
    if program == "fractorium":  # its `blur`, before the sum
        return Point(w * random() * any_direction(), w * depth)
    if program == "jwildfire":  # of these six random numbers, it draws four only once in each thread
        return Point(w * (bell() + random() + random() - 1) * any_direction())
    return Point(w * bell() * any_direction())


@variation(68, author="Apophysis")
def modulus(z: complex, w: float, x: float = 0, y: float = 0) -> complex:
    """Wraps the plane into a rectangle."""
    return w * complex(_wrapped(z.real, x), _wrapped(z.imag, y))


@variation(69, author="Apophysis")
def oscilloscope(
    x: float,
    y: float,
    w: float,
    separation: float = 1,
    frequency: float = pi,
    amplitude: float = 1,
    damping: float = 0,
) -> complex:
    """Mirrors y within a wavy band."""
    wave = amplitude * exp(-damping * abs(x)) * cos(2 * pi * frequency * x) + separation
    return w * complex(x, -y if abs(y) <= wave else y)


@variation(70, author="Apophysis", hands_on=True)
def polar2(z: complex, w: float) -> complex:
    """Unrolls circles into lines: the angle across, and the radius's logarithm down."""
    return w / pi * complex(bearing(z), log(squared(z)) / 2)


@variation(71, author="Apophysis")
def popcorn2(z: complex, w: float, x: float = 0, y: float = 0, c: float = 0) -> complex:
    """Jitters the plane along a grid."""
    return w * (z + complex(x * sin(tan(c * z.imag)), y * sin(tan(c * z.real))))


@variation(72, author="Apophysis")
def scry(z: complex, w: float) -> complex:
    """Turns the plane inside out within a disc, like a crystal ball."""
    return z / (abs(z) * (squared(z) + 1 / (w + EPS)))


def _separated(value: float, gap: float, inside: float) -> float:
    distance = sqrt(value * value + gap * gap)
    return (distance if value > 0 else -distance) - inside * value


@variation(73, author="Apophysis", hands_on=True)
def separation(
    z: complex, w: float, x: float = 0, y: float = 0, xinside: float = 0, yinside: float = 0
) -> complex:
    """Opens a gap along each axis, and squeezes what was near it."""
    return w * complex(_separated(z.real, x, xinside), _separated(z.imag, y, yinside))


@variation(74, author="Apophysis")
def split(x: float, y: float, w: float, xsize: float = 0, ysize: float = 0) -> complex:
    """Mirrors every other stripe, both ways."""
    return w * complex(x if cos(pi * ysize * y) >= 0 else -x, y if cos(pi * xsize * x) >= 0 else -y)


@variation(75, author="Apophysis", hands_on=True)
def splits(
    z: complex,
    w: float,
    x: float = 0,
    y: float = 0,
    lshear: float = 0,
    rshear: float = 0,
    ushear: float = 0,
    dshear: float = 0,
) -> complex:
    """Moves the four quadrants apart, and shears them along the cuts."""
    across = complex(x, rshear) if z.real >= 0 else -complex(x, lshear)
    down = complex(ushear, y) if z.imag >= 0 else -complex(dshear, y)
    return w * (z + across + down)


@variation(76, author="Apophysis")
def stripes(x: float, z: complex, w: float, program: Program, space: float = 0, warp: float = 0) -> complex:
    """Squeezes the plane into upright stripes, and bows them."""
    d, space = x - floor(x + 0.5), min(max(space, 0.5), 5) if program == "fractorium" else space
    return w * (z + complex(-space * d, warp * d * d))


def _wedged(direction: float, angle: float, count: float) -> complex:
    wedges = count / (2 * pi) * direction
    return cis(direction + angle * (floor(wedges + 0.5) - wedges))


@variation(77, author="Apophysis", hands_on=True)
def wedge(
    z: complex,
    w: float,
    program: Program,
    angle: float = 0,
    hole: float = 0,
    count: Whole = 1,
    swirl: float = 0,
) -> complex:
    """Opens wedges in the plane, and a hole at its centre."""
    count = max(count, 1) if program == "fractorium" else count
    count = rounded_in(("fractorium", "jwildfire"), program, count)
    return w * (abs(z) + hole) * _wedged(phase(z) + swirl * abs(z), angle, count)


@variation(78, author="Apophysis")
def wedge_julia(
    z: complex,
    w: float,
    program: Program,
    angle: float = 0,
    count: Whole = 1,
    power: Whole = 1,
    dist: float = 0,
) -> complex:
    """As julian, with wedges opened in it."""
    branches = floor(abs(power)) if program == "fractorium" else abs(power)
    direction = (phase(z) + 2 * pi * floor(branches * random())) / power
    return w * squared(z) ** (dist / power / 2) * _wedged(direction, angle, count)


@variation(79, author="Apophysis")
def wedge_sph(
    z: complex,
    w: float,
    program: Program,
    angle: float = 0,
    hole: float = 0,
    count: Whole = 1,
    swirl: float = 0,
) -> complex:
    """As spherical, with wedges opened in it."""
    r, count = 1 / (abs(z) + EPS), max(floor(count + 0.5), 1) if program == "fractorium" else count
    return w * (r + hole) * _wedged(phase(z) + swirl * r, angle, count)


@variation(80, author="Apophysis")
def whorl(z: complex, w: float, inside: float = 0, outside: float = 0) -> complex:
    """Turns points ever faster towards a circle, from inside and outside."""
    return w * z * cis((inside if abs(z) < w else outside) / (w - abs(z)))


@variation(81, author="Joel Faber")
def waves2(
    x: float,
    y: float,
    depth: float,
    w: float,
    program: Program,
    scalex: float = 0,
    scaley: float = 0,
    freqx: float = 0,
    freqy: float = 0,
    scalez: float = 0,
    freqz: float = 0,
) -> Point:
    """Ripples each coordinate by a sine."""
    point = w * complex(x + scalex * sin(freqx * y), y + scaley * sin(freqy * x))
    if program == "jwildfire":
        return Point(point)
    return Point(point, w * (depth + scalez * sin(freqz * abs(complex(x, y)))))


@variation(96, author="Xyrus02", hands_on=True)
def auger(
    x: float, y: float, w: float, freq: float = 1, weight: float = 0.5, sym: float = 0, scale: float = 1
) -> complex:
    """Ripples that grow with the distance from the axes."""
    across, down = (scale / 2 + abs(x)) * sin(freq * y), (scale / 2 + abs(y)) * sin(freq * x)
    return w * complex(x + weight * sym * across, y + weight * down)


@variation(97, author="meckie")
def flux(z: complex, depth: float, w: float, program: Program, spread: float = 0) -> Point:
    """Bends the plane like the field between two poles."""
    point = w * (2 + spread) * sqrt(abs(z + w) / abs(z - w)) * cis((phase(z - w) - phase(z + w)) / 2)
    return Point(point, depth if program == "fractorium" else None)


@variation(98, author="eralex", hands_on=True)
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
    """A Möbius map, (az + b) / (cz + d), which keeps circles round."""
    above = complex(re_a, im_a) * z + complex(re_b, im_b)
    return w * above / (complex(re_c, im_c) * z + complex(re_d, im_d))
