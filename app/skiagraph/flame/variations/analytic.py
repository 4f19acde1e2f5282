"""flam3's variations 82 to 95: functions of a complex variable."""

from cmath import cos, cosh, exp, log, sin, sinh

from skiagraph.flame.variations.plane import tamed
from skiagraph.flame.variations.registry import variation


@variation(82)
def exp_(z: complex, w: float) -> complex:
    return w * exp(z)


@variation(83)
def log_(z: complex, w: float) -> complex:
    return w * log(z)


@variation(84)
def sin_(z: complex, w: float) -> complex:
    return w * sin(z)


@variation(85)
def cos_(z: complex, w: float) -> complex:
    return w * cos(z)


@variation(86)
def tan(z: complex, w: float) -> complex:
    z = complex(z.real, tamed(z.imag, 355))
    return w * (sin(z) / cos(z))


@variation(87)
def sec(z: complex, w: float) -> complex:
    return w / cos(complex(z.real, tamed(z.imag, 710)))


@variation(88)
def csc(z: complex, w: float) -> complex:
    return w / sin(complex(z.real, tamed(z.imag, 710)))


@variation(89)
def cot(z: complex, w: float) -> complex:
    z = complex(z.real, tamed(z.imag, 355))
    return w * (cos(z) / sin(z))


@variation(90)
def sinh_(z: complex, w: float) -> complex:
    return w * sinh(z)


@variation(91)
def cosh_(z: complex, w: float) -> complex:
    return w * cosh(z)


@variation(92)
def tanh(z: complex, w: float) -> complex:
    z = complex(tamed(z.real, 355), z.imag)
    return w * (sinh(z) / cosh(z))


@variation(93)
def sech(z: complex, w: float) -> complex:
    return w / cosh(complex(tamed(z.real, 710), z.imag))


@variation(94)
def csch(z: complex, w: float) -> complex:
    return w / sinh(complex(tamed(z.real, 710), z.imag))


@variation(95)
def coth(z: complex, w: float) -> complex:
    z = complex(tamed(z.real, 355), z.imag)
    return w * (cosh(z) / sinh(z)).conjugate()  # as in flam3
