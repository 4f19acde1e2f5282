"""flam3's variations 23 to 53."""

from cmath import phase
from math import cos, floor, fmod, log10, pi, sin, sqrt, tan, trunc
from random import random

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.model import Program
from skiagraph.flame.variations.plane import (
    EPS,
    any_direction,
    bearing,
    bell,
    cis,
    fanned,
    rounded_in,
    sic,
    squared,
)
from skiagraph.flame.variations.registry import Whole, variation


@variation(23, author="flam3")
def blob(z: complex, w: float, low: float = 0, high: float = 1, waves: Whole = 1) -> complex:
    """Makes circles wavy, between a low and a high radius."""
    return w * (low + (high - low) / 2 * (1 + sin(waves * bearing(z)))) * z


@variation(24, author="flam3", hands_on=True)
def pdj(x: float, y: float, w: float, a: float = 0, b: float = 0, c: float = 0, d: float = 0) -> complex:
    """Peter de Jong's map of sines and cosines."""
    return w * complex(sin(a * y) - cos(b * x), sin(c * x) - cos(d * y))


@variation(25, author="flam3", hands_on=True)
def fan2(z: complex, w: float, program: Program, x: float = 0, y: float = 0) -> complex:
    """Swaps neighbouring sectors of a given width."""
    angle = fanned(bearing(z), x, y)
    return w * abs(z) * (cis(angle) if program == "fractorium" else sic(angle))


@variation(26, author="flam3", hands_on=True)
def rings2(z: complex, w: float, val: float = 0) -> complex:
    """Breaks the plane into rings of a given width."""
    r, k = abs(z), val * val + EPS
    return w * (r * (2 - k) - 2 * k * trunc((r + k) / (2 * k))) / r * z


@variation(27, author="flam3", hands_on=True)
def eyefish(z: complex, w: float) -> complex:
    """Squeezes the plane into a disc of radius 2."""
    return 2 * w / (abs(z) + 1) * z


@variation(28, author="flam3")
def bubble(z: complex, w: float, program: Program) -> Point:
    """Wraps the plane around a sphere."""
    scale = 4 * w / (squared(z) + 4)
    return Point(scale * z, 8 * w / (squared(z) + EPS) if program == "fractorium" else 2 * scale - w)


@variation(29, author="flam3")
def cylinder(x: float, y: float, w: float, program: Program) -> Point:
    """Wraps the plane around an upright cylinder."""
    return Point(w * complex(sin(x), y), None if program == "jwildfire" else w * cos(x))


@variation(30, author="flam3")
def perspective(x: float, y: float, w: float, program: str, angle: float = 0, dist: float = 0) -> complex:
    """Shows the plane tilted, from a distance."""
    tilt = angle * pi / 2
    below = dist - y * sin(tilt)
    if (
        program == "fractorium" and below == 0
    ):  # its flames use a distance of 0, which loses every point in flam3
        below = EPS
    return w * dist / below * complex(x, y * cos(tilt))


@variation(31, author="flam3", hands_on=True)
def noise(x: float, y: float, w: float) -> complex:
    """Scales each coordinate at random."""
    direction = any_direction()
    return w * random() * complex(x * direction.real, y * direction.imag)


@variation(32, author="flam3", hands_on=True)
def julian(z: complex, w: float, program: Program, power: Whole = 1, dist: float = 1) -> complex:
    """One of the roots of a given power, at random."""
    power = rounded_in(("jwildfire",), program, power)
    branch = trunc(power * random()) if program == "fractorium" else floor(abs(power) * random())
    return w * squared(z) ** (dist / power / 2) * cis((phase(z) + 2 * pi * branch) / power)


@variation(33, author="flam3", hands_on=True)
def juliascope(z: complex, w: float, program: Program, power: Whole = 1, dist: float = 1) -> complex:
    """As julian, with every other root mirrored."""
    power = rounded_in(("jwildfire",), program, power)
    branch = floor((power if program == "fractorium" else abs(power)) * random())
    angle = phase(z) if fmod(branch, 2) == 0 else -phase(z)
    return w * squared(z) ** (dist / power / 2) * cis((angle + 2 * pi * branch) / power)


@variation(34, author="flam3", adds=True, hands_on=True)
def blur(w: float) -> complex:
    """A disc, densest at its centre."""
    return w * random() * any_direction()


@variation(35, author="flam3", adds=True, hands_on=True)
def gaussian_blur(w: float) -> complex:
    """A soft spot."""
    return w * bell() * any_direction()


@variation(36, author="flam3", hands_on=True)
def radial_blur(z: complex, w: float, angle: float = 0) -> complex:
    """Smears points along their rays, around the origin, or both."""
    amount, mix = w * bell(), angle * pi / 2
    return z * (cis(amount * sin(mix)) + (amount * cos(mix) - 1))


@variation(37, author="Joel Faber", adds=True)
def pie(
    w: float, program: Program, slices: Whole = 6, rotation: float = 0, thickness: float = 0.5
) -> complex:
    """Slices of a disc."""
    if program == "fractorium":
        slices, thickness = max(floor(slices + 0.5), 1), min(max(thickness, 0), 1)
    piece = trunc(slices * random() + 0.5)
    return w * random() * cis(rotation + 2 * pi / slices * (piece + thickness * random()))


@variation(38, author="Joel Faber", hands_on=True)
def ngon(
    z: complex,
    w: float,
    program: Program,
    sides: Whole = 5,
    power: float = 3,
    circle: float = 1,
    corners: float = 2,
) -> complex:
    """Turns the plane inside out about a polygon."""
    sector = 2 * pi / rounded_in(("fractorium",), program, sides)
    angle = phase(z) % sector
    if angle > sector / 2:
        angle -= sector
    return w * (corners * (1 / (cos(angle) + EPS) - 1) + circle) / (squared(z) ** (power / 2) + EPS) * z


@variation(39, author="flam3")
def curl(z: complex, w: float, c1: float = 1, c2: float = 0) -> complex:
    """Divides the point by a quadratic of itself."""
    return w * z / (1 + c1 * z + c2 * (z * z))


@variation(author="Apophysis")
def post_curl(z: complex, w: float, program: Program, c1: float = 1, c2: float = 0) -> complex:
    """Curls the sum. In JWildfire the weight scales the curl, and not the result."""
    return curl(z, 1, w * c1, w * c2) if program == "jwildfire" else curl(z, w, c1, c2)


def _mirrored_in_cells(value: float, size: float) -> float:
    return value if size == 0 else (2 * floor(value / size) + 1) * size - value


@variation(40, author="flam3", hands_on=True)
def rectangles(z: complex, w: float, x: float = 1, y: float = 1) -> complex:
    """Mirrors each cell of a grid."""
    return w * complex(_mirrored_in_cells(z.real, x), _mirrored_in_cells(z.imag, y))


@variation(41, author="Z+", adds=True)
def arch(w: float) -> complex:
    """A curve in the shape of an arch."""
    angle = pi * w * random()
    return w * sin(angle) * complex(1, tan(angle))


@variation(42, author="Z+")
def tangent(x: float, y: float, w: float) -> complex:
    """Repeats the plane in bands that run to infinity, by the tangent of y."""
    return w / cos(y) * complex(sin(x), sin(y))


@variation(43, author="Z+", adds=True, hands_on=True)
def square(w: float) -> complex:
    """A filled square."""
    return w * complex(random() - 0.5, random() - 0.5)


@variation(44, author="Z+")
def rays(x: float, y: float, z: complex, w: float) -> complex:
    """Scatters points along rays through the origin."""
    return w * w * tan(pi * w * random()) / (squared(z) + EPS) * complex(cos(x), sin(y))


@variation(45, author="Z+")
def blade(x: float, z: complex, w: float) -> complex:
    """Sweeps each point along an arc, which makes two blades."""
    angle = w * abs(z) * random()
    return w * x * complex(cos(angle) + sin(angle), cos(angle) - sin(angle))


@variation(46, author="flam3")
def secant2(x: float, z: complex, w: float) -> complex:
    """Keeps x, and takes y from the secant of the radius."""
    k = cos(w * abs(z))
    return w * complex(x, 1 / k + (1 if k < 0 else -1))


@variation(47, author="Z+")
def twintrian(x: float, z: complex, w: float) -> complex:
    """Scatters points into two opposite triangles."""
    angle = w * abs(z) * random()
    k = log10(sin(angle) ** 2) + cos(angle) if sin(angle) ** 2 > 1e-30 else -30
    return w * x * complex(k, k - pi * sin(angle))


@variation(48, author="Z+", hands_on=True)
def cross(x: float, y: float, z: complex, w: float, program: Program) -> complex:
    """Throws the diagonals out to infinity."""
    difference = (x - y) * (x + y)
    return w / (difference + 1e-16 if program == "fractorium" else sqrt(difference**2 + EPS)) * z


@variation(49, author="Z+")
def disc2(x: float, y: float, z: complex, w: float, rot: float = 0, twist: float = 0) -> complex:
    """As disc, with stripes along the diagonal and a twist."""
    beyond = twist - min(max(twist, -2 * pi), 2 * pi)
    return w / pi * bearing(z) * (sic(pi * rot * (x + y)) + (1 + beyond) * (cis(twist) - 1))


@variation(50, author="flam3")
def super_shape(
    z: complex,
    w: float,
    program: Program,
    rnd: float = 0,
    m: float = 0,
    n1: float = 1,
    n2: float = 1,
    n3: float = 1,
    holes: float = 0,
) -> complex:
    """Bends circles into the outlines of the superformula."""
    angle, r = (m * phase(z) + pi) / 4, abs(z)
    chance = rnd if program in ("fractorium", "jwildfire") else min(max(rnd, 0), 1)
    outline = (abs(cos(angle)) ** n2 + abs(sin(angle)) ** n3) ** (-1 / n1)
    return w * (chance * random() + (1 - chance) * r - holes) * outline / r * z


@variation(51, author="cyberxaos")
def flower(z: complex, w: float, petals: Whole = 0, holes: float = 0) -> complex:
    """Fills the petals of a rose curve."""
    return w * (random() - holes) * cos(petals * phase(z)) / abs(z) * z


@variation(52, author="cyberxaos")
def conic(x: float, z: complex, w: float, eccentricity: float = 1, holes: float = 0) -> complex:
    """Fills an ellipse, a parabola or a hyperbola."""
    return w * eccentricity * (random() - holes) / (abs(z) + eccentricity * x) * z


@variation(53, author="cyberxaos")
def parabola(z: complex, w: float, height: float = 0, width: float = 0) -> complex:
    """Fills the area under a parabola."""
    return complex(w * height * sin(abs(z)) ** 2 * random(), w * width * cos(abs(z)) * random())
