"""Affine maps of the plane, whose points are complex numbers."""

import cmath
import math

from skiagraph.flame.model import Affine


def columns(affine: Affine) -> tuple[complex, complex, complex]:
    """What becomes of the x axis, of the y axis, and of the origin."""
    xx, xy, yx, yy, ox, oy = affine
    return complex(xx, xy), complex(yx, yy), complex(ox, oy)


def from_columns(x_axis: complex, y_axis: complex, origin: complex) -> Affine:
    x, y, o = (column + 0j for column in (x_axis, y_axis, origin))  # which leaves no -0 for a file
    return (x.real, x.imag, y.real, y.imag, o.real, o.imag)


def spun(affine: Affine, factor: complex) -> Affine:
    """With both axes turned and scaled by a factor. The origin stays."""
    x_axis, y_axis, origin = columns(affine)
    return from_columns(x_axis * factor, y_axis * factor, origin)


def flipped(affine: Affine, *, across: bool) -> Affine:
    """With both axes mirrored left to right, or else top to bottom. The origin stays."""
    x_axis, y_axis, origin = columns(affine)
    sign = -1 if across else 1
    return from_columns(sign * x_axis.conjugate(), sign * y_axis.conjugate(), origin)


def turn(degrees: float) -> complex:
    """The factor that turns clockwise in the picture. Quarter turns are exact, so that tiles still meet."""
    quarters, rest = divmod(degrees, 90)
    return (1, 1j, -1, -1j)[int(quarters) % 4] * cmath.rect(1, math.radians(rest))


def snapped(point: complex, spacing: float) -> complex:
    return complex(round(point.real / spacing), round(point.imag / spacing)) * spacing
