"""Squares that are painted with fractals, in red, green and blue."""

from math import sin

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.variations.painting import Rgb, clipped, in_square, painted
from skiagraph.flame.variations.plane import cis, squared
from skiagraph.flame.variations.registry import Mode, Whole, variation


@variation(author="Jesus Sosa")
def dc_menger(
    z: complex,
    w: float,
    total_depth: float,
    zoom: float = 1,
    level: Whole = 3,
    ColorOnly: Whole = 0,
    Gradient: Mode = 0,
    scale_z: float = 0,
    offset_z: float = 0,
    reset_z: Whole = 1,
) -> Point:
    """Paints Sierpinski's carpet."""
    point = z if ColorOnly >= 1 else in_square()
    place = 1.3 * zoom * point
    solid = max(abs(place.real), abs(place.imag)) <= 1
    for _ in range(int(clipped(level, 1, 5))):
        solid = solid and min(abs(place.real % 2 - 1), abs(place.imag % 2 - 1)) <= 2 / 3
        place *= 3
    return painted(w * point, (solid, solid, solid), Gradient, scale_z, offset_z, reset_z, total_depth)


@variation(author="Jesus Sosa")
def dc_fractcolor(
    z: complex,
    w: float,
    total_depth: float,
    randomize: Whole = 0,
    time: float = 0,
    xpar: float = 0.5,
    ypar: float = 0.5,
    iters: Whole = 88,
    zoom: float = 1,
    ColorOnly: Whole = 0,
    Gradient: Mode = 0,
    scale_z: float = 0,
    offset_z: float = 0,
    reset_z: Whole = 1,
) -> Point:
    """Paints where repeated inversions and folds take a colour."""
    point = z if ColorOnly >= 1 else in_square()
    red, green, blue = zoom * point.real, zoom * point.imag, 1.5 - clipped(xpar) + 0.04 * sin(time)
    for _ in range(int(iters)):
        k = 1 / (red * red + green * green + blue * blue)
        red, green, blue = (
            1.3 * abs(k * red - 1),
            0.777 * abs(k * blue - 0.3 * clipped(ypar)),
            abs(k * green - 1),
        )
    return painted(w * point, (red, green, blue), Gradient, scale_z, offset_z, reset_z, total_depth)


def _tumbled(a: float, b: float, c: float, angle: float) -> Rgb:
    """Turned about each axis."""
    bc = complex(b, c) * cis(-angle - 1)
    ca = complex(bc.imag, a) * cis(-angle - 2)
    ab = complex(ca.imag, bc.real) * cis(-angle - 3)
    return ab.real, ab.imag, ca.real


@variation(author="Jesus Sosa")
def dc_apollonian(
    z: complex,
    w: float,
    total_depth: float,
    seed: Whole = 10000,
    time: float = 0,
    ColorOnly: Whole = 0,
    Gradient: Mode = 0,
    scale_z: float = 0,
    offset_z: float = 0,
    reset_z: Whole = 1,
) -> Point:
    """Paints a slice through space that is turned, inverted and folded 50 times."""
    point = z if ColorOnly >= 1 else 2 * in_square()
    place = (4 + sin(0.3 * time) / 2) * point
    a, b, c = _tumbled(place.real, place.imag, 0, time / 20)
    for _ in range(50):
        k = (1.2 + sin(time / 10) / 10) / (a * a + b * b + c * c)
        a, b, c = _tumbled(a, b, c, time / 20)
        a, b, c = abs(k * a - 1) - 1, abs(k * b - 1) - 1, abs(k * c - 1) - 1
    rgb = 0.5 + 0.6 * sin(a), 0.5 + 0.6 * sin(b), 0.5 + 0.6 * sin(c)
    return painted(w * point, rgb, Gradient, scale_z, offset_z, reset_z, total_depth)


@variation(author="Jesus Sosa")
def dc_mandbrot(
    z: complex,
    w: float,
    total_depth: float,
    nIters: Whole = 250,
    N: Whole = 8,
    Complexity: float = 0.995,
    seed: Whole = 10000,
    time: float = 0,
    zoom: float = 4,
    red: float = 0.0314,
    green: float = 0.02,
    blue: float = 0.011,
    ColorOnly: Whole = 0,
    Gradient: Mode = 0,
    scale_z: float = 0,
    offset_z: float = 0,
    reset_z: Whole = 1,
) -> Point:
    """Paints the Mandelbrot set, seen through a kaleidoscope of inversions."""
    point, t = z if ColorOnly >= 1 else in_square(), time / 6.5
    c, shift = zoom * (t / 1e4 % 1 * 100 + 1) * point, 0.5 + 0.5j
    for _ in range(int(clipped(N, 2, 10))):
        c = (complex(abs(c.real), abs(c.imag)) / squared(c) - shift) * cis(-t)
        shift *= clipped(Complexity)
    orbit = c = 1.5 ** (-15.5 * (sin(t / 10 + 99) + 1)) * c + (-1.002029 + 0.303864j)
    path = 0.0
    for _ in range(int(clipped(nIters, 10, 1000))):
        orbit = orbit * orbit + c
        path += abs(orbit) + 0.5
        if abs(orbit) > 2:
            break
    path = path if abs(orbit) > 2 else 0
    rgb = 1 - sin(path * clipped(red)), 1 - sin(path * clipped(green)), 1 - sin(path * clipped(blue))
    return painted(w * point, rgb, Gradient, scale_z, offset_z, reset_z, total_depth)
