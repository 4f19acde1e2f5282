"""Crops to a circle, a polygon or a sector, and maps that take their shape from such an outline."""

from cmath import phase
from math import atan, atan2, cos, fmod, pi, sin, sqrt, tan
from random import random

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.variations.plane import EPS, cis, squared
from skiagraph.flame.variations.registry import Mode, Whole, variation


@variation(author="Xyrus02")
def circlecrop(
    z: complex,
    depth: float,
    w: float,
    total: complex,
    program: str,
    radius: float = 1,
    x: float = 0,
    y: float = 0,
    scatter_area: float = 0,
    zero: Whole = 1,
) -> Point:
    """Removes what lies outside a circle, or moves it to the rim."""
    centre = complex(x, y)
    distance, rim = abs(z - centre), radius + min(max(scatter_area, -1), 1) / 2 * random()
    place = centre + w * (rim / distance if distance > radius else 1) * (z - centre)
    if program == "jwildfire":
        removed = distance > radius and round(zero) == 1
        return Point(-total if removed else place, hidden=removed)
    return Point(0j if distance > radius and zero >= 1 else place, depth)


@variation(author="Fractorium")
def bcircle(z: complex, w: float, scale: float = 1, borderwidth: float = 0) -> complex:
    """Crops to the unit circle, and makes a border of the rest."""
    z *= scale
    if abs(z) <= 1:
        return w * z
    return w * (1 + abs(borderwidth) / 5 * random()) / abs(z) * z if borderwidth else 0j


def _side(z: complex, sides: float) -> tuple[float, float]:
    """The nearest side of a polygon, and the way from its middle, which is 1/2 at a corner."""
    turns = (phase(z) + pi) * sides / (2 * pi)
    return round(turns), turns - round(turns)


def _reach(way: float, sides: float, rounding: float, width: float, distortion: float) -> float:
    """The distance to the outline of a polygon with rounded corners, whose sides touch the unit circle."""
    share = 2 * rounding / (sides * sin(pi / sides)) * abs(2 * way) ** width if rounding else 0
    return float(abs((1 - share) / cos(2 * pi / sides * way) + share) ** distortion)


@variation(author="zy0rg")
def cropn(
    z: complex, w: float, power: float = 5, radius: float = 1, scatterdist: float = 0, zero: Whole = 0
) -> complex:
    """Crops to a polygon, or with a negative power cuts one out."""
    sides = max(abs(power), 2)
    rim = radius * _reach(_side(z, sides)[1], sides, 0, 1, 1)
    if (squared(z) > rim * rim) != (power > 0):
        return w * z
    return w * (rim + scatterdist * random()) / (abs(z) + EPS) * z if zero else 0j


def _sector_crop(z: complex, turns: float, inside: bool, edge: float, gap: float) -> tuple[bool, complex]:
    """Whether the point is cropped, and its place beside one of the sector's two edges if so."""
    cropped = (fmod(phase(z) / (2 * pi) + 1 + edge, 1) > turns) == inside
    return cropped, abs(z) * cis(pi * (2 * turns + gap + edge if random() < 0.5 else -gap - edge))


@variation(author="zy0rg")
def post_smartcrop(
    z: complex,
    depth: float,
    start: complex,
    start_depth: float,
    w: float,
    program: str,
    power: float = 4,
    radius: float = 1,
    roundstr: float = 0,
    roundwidth: float = 1,
    distortion: float = 1,
    edge: float = 0,
    scatter: float = 0,
    offset: float = 0,
    rotation: float = 0,
    cropmode: Mode = 1,
    static: Mode = 2,
) -> Point:
    """Crops to a rounded polygon, or to a sector if the power is below 2. A negative radius cuts it out."""
    tested, height = (z, depth) if static > 1 else (start, start_depth)
    sides, inside = abs(power), (power > 0) == (radius > 0)
    blur, gap = edge * (random() - 0.5), scatter * random() + offset
    if sides < 2:
        cropped, place = _sector_crop(tested, sides / 2, inside, blur, gap)
    else:
        reach = _reach(_side(tested, sides)[1], sides, roundstr, roundwidth, distortion)
        rim = reach * (abs(radius) + blur)
        cropped = (abs(tested) > rim) == inside
        distance = abs(tested) if cropmode < 0 else reach * gap + (rim if cropmode else 0)
        place = distance * cis(phase(tested) + 2 * pi * rotation / sides)
        if cropmode == 0 and program != "jwildfire" and cropped:
            place, height = 0j, 0
    if not cropped:
        place, height = (start, start_depth) if static == 3 else (tested, height)
    share = 1 if (static in (0, 1) if cropped else static <= 0) else 0
    if program == "jwildfire" and sides < 2 and not cropped:
        share, w = 1, 0
    # Mode 2 repeats the last point that was kept. Hiding this one gives the same shape, and needs no memory.
    return Point(share * z + w * place, share * depth + w * height, hidden=cropped if cropmode == 2 else None)


@variation(author="zy0rg")
def smartshape(
    z: complex,
    w: float,
    power: float = 4,
    roundstr: float = 0,
    roundwidth: float = 1,
    distortion: float = 1,
    compensation: Whole = 0,
) -> complex:
    """Turns circles into polygons with rounded corners."""
    sides = max(power, 2)
    (side, way), sector = _side(z, sides), 2 * pi / sides
    if compensation > 0 and distortion >= 1:
        way = atan(2 * way * tan(sector / 2)) / sector
    return -w * abs(z) * _reach(way, sides, roundstr, roundwidth, distortion) * cis((side + way) * sector)


def _from_middle(angle: float, sides: float) -> float:
    return abs(fmod(abs(angle), 2 * pi / sides) - pi / sides)


@variation(author="Michael Faber")
def y_(
    z: complex,
    w: float,
    program: str,
    hypergon: float = 0.5,
    hypergon_n: Whole = 4,
    hypergon_r: float = 1,
    star: float = 0.5,
    star_n: Whole = 5,
    star_slope: float = 2,
    lituus: float = 0,
    lituus_a: float = 1,
    super_: float = 0,
    super_m: float = 1,
    super_n1: float = 1,
    super_n2: float = 1,
    super_n3: float = 0,
) -> complex:
    """Inverts in an outline that is the sum of a hyperbolic polygon, a star, a spiral and a supershape."""
    angle, rim = phase(z), 0.0
    if hypergon:
        far = sqrt(1 + hypergon_r**2) * cos(_from_middle(angle, max(round(hypergon_n), 3)))
        rim += hypergon * (far - sqrt(far * far - 1) if far > 1 else 1)
    if star:
        slope = pi / 2 - 0.05 if program != "jwildfire" and star_slope > pi / 2 - 1e-6 else star_slope
        rim += star * abs(sin(slope) / sin(slope + _from_middle(angle, max(round(star_n), 3))))
    if lituus:
        rim += lituus * abs(angle / pi + 1) ** -lituus_a
    if super_:
        turn = cis(super_m / 4 * angle)
        rim += super_ * (abs(turn.real) ** super_n2 + abs(turn.imag) ** super_n3) ** (-1 / (super_n1 + EPS))
    return w * rim * rim / squared(z) * z


def _elliptic_angle(z: complex) -> float:
    axis = (abs(z + 1) + abs(z - 1)) / 2
    return atan2(z.real, sqrt(max(axis * axis - z.real * z.real, 0)))


@variation(author="TyrantWave")
def block(x: float, y: float, z: complex, w: float) -> complex:
    """Squeezes the plane into a square."""
    return 2 / pi * w * complex(_elliptic_angle(z), _elliptic_angle(complex(y, x)))
