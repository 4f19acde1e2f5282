"""Functions of the quaternion x + yi + zj, which act as complex ones in its plane through the x axis.

The quotients among them divide by the argument's norm, where the true functions have the denominator's.
"""

import cmath
from math import hypot, sin, sinh

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.variations.plane import squared
from skiagraph.flame.variations.registry import variation


def _in_space(value: complex, y: float, depth: float) -> Point:
    """With the imaginary part along the argument's."""
    scale = value.imag / (hypot(y, depth) + 1e-20)
    return Point(complex(value.real, scale * y), scale * depth)


@variation(author="zephyrtronium")
def estiq(x: float, y: float, depth: float, w: float) -> Point:
    """The exponential of a quaternion."""
    return _in_space(w * cmath.exp(complex(x, hypot(y, depth))), y, depth)


@variation(author="zephyrtronium")
def cotq(x: float, y: float, depth: float, w: float) -> Point:
    """A kind of cotangent of a quaternion."""
    q = complex(x, hypot(y, depth))
    return _in_space(w / 2 / squared(q) * complex(sin(2 * x), -sinh(2 * q.imag)), y, depth)


@variation(author="zephyrtronium")
def cschq(x: float, y: float, depth: float, w: float) -> Point:
    """A kind of hyperbolic cosecant of a quaternion."""
    q = complex(x, hypot(y, depth))
    return _in_space(w / squared(q) * cmath.sinh(q).conjugate(), y, depth)


@variation(author="zephyrtronium")
def secq(x: float, y: float, depth: float, w: float) -> Point:
    """A kind of secant of a quaternion."""
    q = complex(x, hypot(y, depth))
    return _in_space(w / squared(q) * cmath.cos(q).conjugate(), y, depth)


@variation(author="zephyrtronium")
def tanhq(x: float, y: float, depth: float, w: float) -> Point:
    """A kind of hyperbolic tangent of a quaternion."""
    q = complex(x, hypot(y, depth))
    return _in_space(w / 2 / squared(q) * complex(sinh(2 * x), sin(2 * q.imag)), y, depth)
