"""The cases of marching cubes, worked out from one rule: on each face of a cube, cut off the inside corners.

Two cubes see the same cuts on the face that they share, so the surface is closed. Voxels that meet only at an
edge or a corner stay apart, so the surfaces of two labels never cross there.

Corner c lies at (x, y, z) = (c & 1, c >> 1 & 1, c >> 2), and bit c of a case says that it is inside.
"""

import itertools
import math
from collections.abc import Iterator
from functools import cache

import numpy as np

Edge = tuple[int, int]
"""Its inside corner and its outside corner."""
Triangle = tuple[Edge, ...]


def _faces() -> Iterator[list[int]]:
    """The corners of each, anticlockwise from outside."""
    for axis in range(3):
        u, v = 1 << (axis + 1) % 3, 1 << (axis + 2) % 3
        yield [0, v, u | v, u]
        yield [corner | 1 << axis for corner in (0, u, u | v, v)]


def _loops(case: int) -> Iterator[list[Edge]]:
    following = {}
    for face in _faces():
        inside = [case >> corner & 1 for corner in face]
        for first in range(4):
            if inside[first] and not inside[first - 1]:
                last = next(n for n in range(first, first + 3) if not inside[(n + 1) % 4])
                following[face[first], face[first - 1]] = face[last % 4], face[(last + 1) % 4]
    while following:
        loop = [min(following)]
        while (edge := following.pop(loop[-1])) != loop[0]:
            loop.append(edge)
        yield loop


def _triangulations(loop: list[Edge]) -> Iterator[list[Triangle]]:
    if len(loop) < 3:
        yield []
    for n in range(1, len(loop) - 1):
        for left, right in itertools.product(_triangulations(loop[: n + 1]), _triangulations(loop[n:])):
            yield [*left, (loop[0], loop[n], loop[-1]), *right]


@cache
def _middle(edge: Edge) -> tuple[int, ...]:
    """In half voxels."""
    return tuple((edge[0] >> axis & 1) + (edge[1] >> axis & 1) for axis in range(3))


def _cost(triangles: list[Triangle]) -> tuple[object, ...]:
    """A diagonal within a face could be the next cube's too, and four triangles would meet at it.

    The rest does not depend on which side is inside, so two labels that touch divide their wall alike.
    """
    sides = sorted(sorted(map(_middle, two)) for one in triangles for two in itertools.combinations(one, 2))
    within_faces = sum(p == q != 1 for side in sides for p, q in zip(*side, strict=True))
    return within_faces, round(sum(math.dist(*side) for side in sides), 6), sides


def _vertex(edge: Edge) -> tuple[int, int]:
    """The inside corner, and its side that the edge crosses: -x, +x, -y, +y, -z or +z."""
    inside, outside = edge
    return inside, 2 * ((inside ^ outside).bit_length() - 1) + (outside > inside)


@cache
def cases() -> np.ndarray:
    """uint8 [corner, case, 16]: how many triangles that corner owns, then their vertices as 8 corner + side.

    A triangle is anticlockwise from outside, and is owned by the lowest of its vertices' corners.
    """
    table = np.zeros((8, 256, 16), np.uint8)
    for case in range(256):
        for loop in _loops(case):
            for triangle in min(_triangulations(loop), key=_cost):
                vertices = [_vertex(edge) for edge in triangle]
                row = table[min(vertices)[0], case]
                row[1 + 3 * row[0] :][:3] = [8 * corner + side for corner, side in vertices]
                row[0] += 1
    return table
