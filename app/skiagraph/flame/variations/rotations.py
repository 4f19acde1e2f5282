"""Rotations and other affine maps of space. The weight of a rotation is its angle, in right angles."""

from math import pi

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.variations.plane import cis
from skiagraph.flame.variations.registry import variation


@variation(author="Fractorium")
def rotate_x(x: float, y: float, depth: float, w: float, total: complex) -> Point:
    """Turns space about the x axis, by the weight in right angles."""
    side = complex(y, depth) * cis(-w * pi / 2)
    return Point(complex(x - total.real, side.real), side.imag)


@variation(author="Fractorium")
def rotate_y(x: float, y: float, depth: float, w: float, total: complex) -> Point:
    """Turns space about the y axis, by the weight in right angles."""
    front = complex(x, depth) * cis(w * pi / 2)
    return Point(complex(front.real, y - total.imag), front.imag)


@variation(author="Fractorium")
def rotate_z(z: complex, depth: float, w: float, total_depth: float) -> Point:
    """Turns space about the z axis, by the weight in right angles."""
    return Point(z * cis(-w * pi / 2), depth - total_depth)


@variation(author="Larry Berlin")
def pre_spin_z(z: complex, w: float) -> complex:
    """Turns the point about the z axis before the other variations, by the weight in right angles."""
    return z * cis(-w * pi / 2)


@variation(author="Larry Berlin")
def post_spin_z(z: complex, w: float) -> complex:
    """Turns the other variations' sum about the z axis, by the weight in right angles."""
    return pre_spin_z(z, w)


@variation(author="JWildfire")
def affine3D(
    x: float, y: float, depth: float, w: float,
    translateX: float = 0, translateY: float = 0, translateZ: float = 0,
    scaleX: float = 1, scaleY: float = 1, scaleZ: float = 1,
    rotateX: float = 0, rotateY: float = 0, rotateZ: float = 0,
    shearXY: float = 0, shearXZ: float = 0, shearYX: float = 0,
    shearYZ: float = 0, shearZX: float = 0, shearZY: float = 0,
) -> Point:  # fmt: skip
    """Scales, shears, turns (in degrees, about x, y and then z) and moves space."""
    a, b, c = scaleX * x, scaleY * y, scaleZ * depth
    side = complex(b + shearYX * a + shearYZ * c, c + shearZX * a + shearZY * b) * cis(rotateX * pi / 180)
    front = complex(a + shearXY * b + shearXZ * c, side.imag) * cis(-rotateY * pi / 180)
    top = complex(front.real, side.real) * cis(rotateZ * pi / 180)
    return Point(w * (top + complex(translateX, translateY)), w * (front.imag + translateZ))
