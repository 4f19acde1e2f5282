"""flam3's variations 23 to 53."""

from cmath import phase
from math import cos, floor, fmod, log10, pi, sin, sqrt, tan, trunc
from random import random

from skiagraph.flame.variations.plane import EPS, any_direction, bearing, bell, cis, fanned, sic, squared
from skiagraph.flame.variations.registry import variation


@variation(23)
def blob(z: complex, w: float, low: float = 0, high: float = 1, waves: float = 1) -> complex:
    return w * (low + (high - low) / 2 * (1 + sin(waves * bearing(z)))) * z


@variation(24)
def pdj(x: float, y: float, w: float, a: float = 0, b: float = 0, c: float = 0, d: float = 0) -> complex:
    return w * complex(sin(a * y) - cos(b * x), sin(c * x) - cos(d * y))


@variation(25)
def fan2(z: complex, w: float, x: float = 0, y: float = 0) -> complex:
    return w * abs(z) * sic(fanned(bearing(z), x, y))


@variation(26)
def rings2(z: complex, w: float, val: float = 0) -> complex:
    r, k = abs(z), val * val + EPS
    return w * (r * (2 - k) - 2 * k * trunc((r + k) / (2 * k))) / r * z


@variation(27)
def eyefish(z: complex, w: float) -> complex:
    return 2 * w / (abs(z) + 1) * z


@variation(28)
def bubble(z: complex, w: float) -> complex:
    return 4 * w / (squared(z) + 4) * z


@variation(29)
def cylinder(x: float, y: float, w: float) -> complex:
    return w * complex(sin(x), y)


@variation(30)
def perspective(x: float, y: float, w: float, angle: float = 0, dist: float = 0) -> complex:
    tilt = angle * pi / 2
    return w * dist / (dist - y * sin(tilt)) * complex(x, y * cos(tilt))


@variation(31)
def noise(x: float, y: float, w: float) -> complex:
    direction = any_direction()
    return w * random() * complex(x * direction.real, y * direction.imag)


@variation(32)
def julian(z: complex, w: float, power: float = 1, dist: float = 1) -> complex:
    branch = floor(abs(power) * random())
    return w * squared(z) ** (dist / power / 2) * cis((phase(z) + 2 * pi * branch) / power)


@variation(33)
def juliascope(z: complex, w: float, power: float = 1, dist: float = 1) -> complex:
    branch = floor(abs(power) * random())
    angle = phase(z) if fmod(branch, 2) == 0 else -phase(z)
    return w * squared(z) ** (dist / power / 2) * cis((angle + 2 * pi * branch) / power)


@variation(34, adds=True)
def blur(w: float) -> complex:
    return w * random() * any_direction()


@variation(35, adds=True)
def gaussian_blur(w: float) -> complex:
    return w * bell() * any_direction()


@variation(36)
def radial_blur(z: complex, w: float, angle: float = 0) -> complex:
    amount, mix = w * bell(), angle * pi / 2
    return z * (cis(amount * sin(mix)) + (amount * cos(mix) - 1))


@variation(37, adds=True)
def pie(w: float, slices: float = 6, rotation: float = 0, thickness: float = 0.5) -> complex:
    piece = trunc(slices * random() + 0.5)
    return w * random() * cis(rotation + 2 * pi / slices * (piece + thickness * random()))


@variation(38)
def ngon(
    z: complex, w: float, sides: float = 5, power: float = 3, circle: float = 1, corners: float = 2
) -> complex:
    sector = 2 * pi / sides
    angle = phase(z) % sector
    if angle > sector / 2:
        angle -= sector
    return w * (corners * (1 / (cos(angle) + EPS) - 1) + circle) / (squared(z) ** (power / 2) + EPS) * z


@variation(39)
def curl(z: complex, w: float, c1: float = 1, c2: float = 0) -> complex:
    return w * z / (1 + c1 * z + c2 * (z * z))


def _mirrored_in_cells(value: float, size: float) -> float:
    return value if size == 0 else (2 * floor(value / size) + 1) * size - value


@variation(40)
def rectangles(z: complex, w: float, x: float = 1, y: float = 1) -> complex:
    return w * complex(_mirrored_in_cells(z.real, x), _mirrored_in_cells(z.imag, y))


@variation(41, adds=True)
def arch(w: float) -> complex:
    angle = pi * w * random()
    return w * sin(angle) * complex(1, tan(angle))


@variation(42)
def tangent(x: float, y: float, w: float) -> complex:
    return w / cos(y) * complex(sin(x), sin(y))


@variation(43, adds=True)
def square(w: float) -> complex:
    return w * complex(random() - 0.5, random() - 0.5)


@variation(44)
def rays(x: float, y: float, z: complex, w: float) -> complex:
    return w * w * tan(pi * w * random()) / (squared(z) + EPS) * complex(cos(x), sin(y))


@variation(45)
def blade(x: float, z: complex, w: float) -> complex:
    angle = w * abs(z) * random()
    return w * x * complex(cos(angle) + sin(angle), cos(angle) - sin(angle))


@variation(46)
def secant2(x: float, z: complex, w: float) -> complex:
    k = cos(w * abs(z))
    return w * complex(x, 1 / k + (1 if k < 0 else -1))


@variation(47)
def twintrian(x: float, z: complex, w: float) -> complex:
    angle = w * abs(z) * random()
    k = log10(sin(angle) ** 2) + cos(angle) if sin(angle) ** 2 > 1e-30 else -30
    return w * x * complex(k, k - pi * sin(angle))


@variation(48)
def cross(x: float, y: float, z: complex, w: float) -> complex:
    return w / sqrt(((x - y) * (x + y)) ** 2 + EPS) * z


@variation(49)
def disc2(x: float, y: float, z: complex, w: float, rot: float = 0, twist: float = 0) -> complex:
    beyond = twist - min(max(twist, -2 * pi), 2 * pi)
    return w / pi * bearing(z) * (sic(pi * rot * (x + y)) + (1 + beyond) * (cis(twist) - 1))


@variation(50)
def super_shape(
    z: complex,
    w: float,
    rnd: float = 0,
    m: float = 0,
    n1: float = 1,
    n2: float = 1,
    n3: float = 1,
    holes: float = 0,
) -> complex:
    angle, chance, r = (m * phase(z) + pi) / 4, min(max(rnd, 0), 1), abs(z)
    outline = (abs(cos(angle)) ** n2 + abs(sin(angle)) ** n3) ** (-1 / n1)
    return w * (chance * random() + (1 - chance) * r - holes) * outline / r * z


@variation(51)
def flower(z: complex, w: float, petals: float = 0, holes: float = 0) -> complex:
    return w * (random() - holes) * cos(petals * phase(z)) / abs(z) * z


@variation(52)
def conic(x: float, z: complex, w: float, eccentricity: float = 1, holes: float = 0) -> complex:
    return w * eccentricity * (random() - holes) / (abs(z) + eccentricity * x) * z


@variation(53)
def parabola(z: complex, w: float, height: float = 0, width: float = 0) -> complex:
    return complex(w * height * sin(abs(z)) ** 2 * random(), w * width * cos(abs(z)) * random())
