"""Small distortions of the plane that leave nothing to chance."""

from cmath import phase
from math import copysign, cos, exp, log, pi, sin, sqrt, tan, tanh

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.variations.plane import EPS, cis, sic, squared
from skiagraph.flame.variations.registry import Whole, variation


@variation(author="Xyrus02", hands_on=True)
def barycentroid(
    x: float, y: float, w: float, a: float = 1, b: float = 0, c: float = 0, d: float = 1
) -> complex:
    """Blends x and y with the point's coordinates along the vectors (a, b) and (c, d)."""
    area = a * d - b * c
    u, v = (d * x - c * y) / area, (a * y - b * x) / area
    return w * complex(copysign(sqrt(u * u + x * x), u), copysign(sqrt(v * v + y * y), v))


@variation(author="JWildfire")
def bi_linear(x: float, y: float, w: float) -> complex:
    """Swaps x and y."""
    return w * complex(y, x)


@variation(author="Apophysis")
def circlize(x: float, y: float, w: float, hole: float = 0.4) -> complex:
    """Makes squares about the origin into circles of the same perimeter."""
    wide = abs(x) >= abs(y)
    long, short = (x, y) if wide else (y, x)
    angle = pi / 4 * short / long
    return (4 / pi * w * long + hole * copysign(1, long)) * (cis(angle) if wide else sic(angle))


@variation(author="Michael Faber")
def eclipse(x: float, y: float, w: float, shift: float = 0.1) -> complex:
    """Slides a disc sideways within its rim, and mirrors what would leave it. Its radius is the weight."""
    if w > 0 and x * x + y * y <= w * w:
        x = x + shift * w if (x + shift * w) ** 2 + y * y < w * w else -x
    return w * complex(x, y)


@variation(author="Raykoid666")
def funnel(x: float, y: float, w: float, program: str, effect: Whole = 8) -> complex:
    """Presses the plane into a square, from which secants shoot out."""
    across, size = x if program == "jwildfire" else y, pi * round(effect)
    return w * complex(tanh(x) * (size + 1 / cos(across)), tanh(y) * (size + 1 / cos(y)))


def _polygonal(z: complex, sides: float) -> complex:
    """Circles about the origin become the regular polygons around them."""
    sector = 2 * pi / sides
    place = (phase(z) + pi) / sector
    return -abs(z) * cis(sector * round(place)) * complex(1, 2 * tan(sector / 2) * (place - round(place)))


@variation(author="dark-beam")
def loonie2(
    z: complex, w: float, program: str, sides: Whole = 4, star: float = 0.15, circle: float = 0.25,
    power: float = 4,
) -> complex:  # fmt: skip
    """Turns a polygon or a star inside out. Fractorium's has `power` sides, and heeds no other parameter."""
    if program != "jwildfire":
        return w * _polygonal(z * sqrt(1 / (squared(z) + EPS) - 1) if squared(z) < 1 else z, power)
    count, edge = min(max(round(sides), 1), 50), cis(pi / 2 * star)
    turned, reach = z, -1e30
    for _ in range(count):
        reach = max(reach, turned.real * edge.real - abs(turned.imag) * edge.imag)
        turned *= cis(2 * pi / count)
    reach = reach * cos(pi / 2 * circle) + abs(z) * sin(pi / 2 * circle)
    factor = sqrt(w * w / reach**2 - 1)
    return w * z * (1 / factor if reach < 0 and count < 3 else factor if 0 < abs(reach) < abs(w) else 1)


@variation(author="FracFx")
def mcarpet(
    z: complex, w: float, x: float = 1, y: float = 0.75, twist: float = 0.5, tilt: float = -0.25
) -> complex:
    """A bubble on a bent and tilted sheet, like a flying carpet."""
    bubble = 4 / (squared(z) + 4) * complex(x * z.real, y * z.imag)
    return w * (bubble + complex(1 - twist * z.real**2 + z.imag, tilt * z.real))


def _rays(z: complex) -> complex:
    return squared(z) * complex(1 / z.real, 1 / z.imag)


@variation(author="Raykoid666", hands_on=True)
def rays1(z: complex, w: float, total: complex) -> complex:
    """Throws the plane out in rays, by the cotangent of the distance. It replaces the sum so far."""
    return w * (1 / tan(abs(z)) + 4 / pi**2 * w) * _rays(z) - total


@variation(author="Raykoid666", hands_on=True)
def rays2(z: complex, w: float, total: complex) -> complex:
    """Throws the plane out in rays, by a secant that races near the origin. It replaces the sum so far."""
    return w / 10 / cos(squared(z) * tan(1 / squared(z))) * _rays(z) - total


@variation(author="Tatyana Zabanova", in_fractorium={"shift_x": "x", "shift_y": "y"})
def shift(z: complex, w: float, shift_x: float = 0.1, shift_y: float = 0.06, angle: float = 12.25) -> complex:
    """Moves the plane by a vector that is turned by an angle."""
    return w * (z + complex(shift_x, -shift_y) * cis(-pi / 180 * angle))


def _logistic(value: float, shift: float) -> float:
    steepness = 1 / shift if 0 < abs(shift) < 1 else shift
    return (-2 if -1 < shift < 0 else 2) / (1 + exp(min(-5 * steepness * value, 80))) - 1


@variation(author="Xyrus02")
def sigmoid(x: float, y: float, w: float, shiftx: float = 1, shifty: float = 1) -> complex:
    """Presses the plane into a square, by a logistic curve on each axis."""
    return abs(w) * complex(_logistic(x, shiftx), _logistic(y, shifty))


@variation(author="Apophysis")
def stwin(
    z: complex, w: float, distort: float = 1, offset_xy: float = 0, offset_x2: float = 0, offset_y2: float = 0
) -> complex:
    """Adds a diagonal wave whose height depends on the direction from the origin."""
    p = w / 20 * z
    xx, yy = p.real**2 + offset_x2 / 1e4, p.imag**2 + offset_y2 / 1e4
    wave = sin(2 * pi * distort * (p.real + p.imag + offset_xy / 10))
    return w * z + (1 + 1j) * wave * (xx - yy) / (xx + yy if xx + yy else 1)


@variation(author="Zy0rg")
def swirl3(z: complex, w: float, shift: float = 0.5) -> complex:
    """Twists rays into logarithmic spirals."""
    return w * z * cis(shift * log(abs(z) + EPS))


@variation(author="Raykoid666")
def tancos(z: complex, w: float) -> complex:
    """An inversion, with x scaled by the tanh of the squared distance and y by its cosine."""
    rr = squared(z) + EPS
    return 2 * w / rr * complex(tanh(rr) * z.real, cos(rr) * z.imag)


@variation(author="JWildfire")
def invsquircular(x: float, y: float, w: float) -> complex:
    """Stretches a disc into a square: the inverse of the squircular map."""
    rr, corner = x * x + y * y, 4 / w * (x * y) ** 2
    # The smaller root of a quadratic, in the form that does not cancel near the axes.
    root = ((1 - w) * rr + corner) / (2 + 2 * sqrt(w - corner / rr))
    return sqrt(root) * complex(1 / x, 1 / y)


@variation(author="Tatyana Zabanova")
def cylinder2(x: float, y: float, w: float) -> complex:
    """Wraps the plane once around half a cylinder."""
    return w * complex(x / sqrt(x * x + 1), y)


@variation(author="Apophysis")
def cylinder_apo(x: float, y: float, w: float) -> Point:
    """Rolls the plane into a cylinder in space."""
    return Point(w * complex(sin(x), y), w * cos(x))


@variation(author="dark-beam")
def ennepers2(x: float, y: float, w: float, a: float = 1, b: float = 0.3333, c: float = 0.075) -> Point:
    """A saddle in space, after Enneper's surface."""
    rr = x * x + y * y
    saddle = ((a * x) ** 2 - (b * y) ** 2) / rr
    flat = complex(x * (a * a - saddle - c * sqrt(abs(x))), y * (b * b - saddle - c * sqrt(abs(y))))
    return Point(w * flat, w / 2 * saddle * sqrt(rr))
