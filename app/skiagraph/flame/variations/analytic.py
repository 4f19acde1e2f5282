"""flam3's variations 82 to 95: functions of a complex variable.

Fractorium, with its flam3 compatibility off, scales the arguments of most and mirrors some.
"""

import math
from cmath import cos, cosh, exp, log, sin, sinh
from math import pi

from skiagraph.flame.model import Program
from skiagraph.flame.variations.plane import tamed
from skiagraph.flame.variations.registry import variation


@variation(82, author="cothe")
def exp_(z: complex, w: float) -> complex:
    """The complex exponential."""
    return w * exp(z)


@variation(83, author="cothe", hands_on=True)
def log_(z: complex, w: float, base: float = math.e) -> complex:
    """The complex logarithm, whose real part has the given base."""
    point = log(z)
    return complex(w / math.log(base) * point.real, w * point.imag)


@variation(84, author="cothe")
def sin_(z: complex, w: float, program: Program) -> complex:
    """The complex sine."""
    z = pi / 2 * z if program == "fractorium" else z
    return w * sin(z)


@variation(85, author="cothe")
def cos_(z: complex, w: float, program: Program) -> complex:
    """The complex cosine."""
    z = pi / 2 * z if program == "fractorium" else z
    return w * cos(z)


@variation(86, author="cothe")
def tan(z: complex, w: float, program: Program) -> complex:
    """The complex tangent."""
    z = pi / 4 * z if program == "fractorium" else z
    z = complex(z.real, tamed(z.imag, 355))
    return w * (sin(z) / cos(z))


@variation(87, author="cothe")
def sec(z: complex, w: float, program: Program) -> complex:
    """The complex secant."""
    z = pi * z if program == "fractorium" else z
    return w / cos(complex(z.real, tamed(z.imag, 710)))


@variation(88, author="cothe")
def csc(z: complex, w: float, program: Program) -> complex:
    """The complex cosecant."""
    z = pi / 2 * z.conjugate() if program == "fractorium" else z
    return w / sin(complex(z.real, tamed(z.imag, 710)))


@variation(89, author="cothe")
def cot(z: complex, w: float, program: Program) -> complex:
    """The complex cotangent."""
    z = pi / 4 * z.conjugate() if program == "fractorium" else z
    z = complex(z.real, tamed(z.imag, 355))
    return w * (cos(z) / sin(z))


@variation(90, author="cothe")
def sinh_(z: complex, w: float, program: Program) -> complex:
    """The complex hyperbolic sine."""
    z = pi / 4 * z if program == "fractorium" else z
    return w * sinh(z)


@variation(91, author="cothe")
def cosh_(z: complex, w: float, program: Program) -> complex:
    """The complex hyperbolic cosine."""
    z = pi / 2 * z if program == "fractorium" else z
    return w * cosh(z)


@variation(92, author="cothe")
def tanh(z: complex, w: float, program: Program) -> complex:
    """The complex hyperbolic tangent."""
    z = pi / 4 * z if program == "fractorium" else z
    z = complex(tamed(z.real, 355), z.imag)
    return w * (sinh(z) / cosh(z))


@variation(93, author="cothe")
def sech(z: complex, w: float, program: Program) -> complex:
    """The complex hyperbolic secant."""
    z = pi / 4 * z.conjugate() if program == "fractorium" else z
    return w / cosh(complex(tamed(z.real, 710), z.imag))


@variation(94, author="cothe")
def csch(z: complex, w: float, program: Program) -> complex:
    """The complex hyperbolic cosecant."""
    z = pi / 4 * z.conjugate() if program == "fractorium" else z
    return w / sinh(complex(tamed(z.real, 710), z.imag))


@variation(95, author="cothe")
def coth(z: complex, w: float, program: Program) -> complex:
    """The complex hyperbolic cotangent, mirrored."""
    z = pi / 4 * z if program == "fractorium" else z
    z = complex(tamed(z.real, 355), z.imag)
    return w * (cosh(z) / sinh(z)).conjugate()  # as in flam3
