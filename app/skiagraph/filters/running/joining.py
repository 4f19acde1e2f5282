"""Objects that cross the borders between pieces.

Each piece is labelled with one more voxel beyond its far sides. Any two neighbouring voxels then lie together
in some piece, and a piece shares a plane with the next, in which their labels are matched.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skiagraph.filters.objects import measuring
from skiagraph.filters.running.pieces import Piece

Shape = tuple[int, ...]


class Sizes(NamedTuple):
    """Of the labels in a piece's core."""

    labels: np.ndarray
    voxels: np.ndarray
    on_border: np.ndarray
    """Whether each touches a face of the whole volume."""

    @classmethod
    def of(cls, piece: Piece, labels: np.ndarray, shape: Shape) -> "Sizes":
        core = np.ascontiguousarray(labels[piece.own])
        known, voxels, _ = measuring.sizes(core)
        known = np.arange(1, len(voxels) + 1, dtype=core.dtype) if known is None else known
        faces = [
            core.take(end, axis).ravel()
            for axis, side in enumerate(piece.core)
            for end, outer in ((0, side.start == 0), (-1, side.stop == shape[axis]))
            if outer
        ]
        return cls(known, voxels, np.isin(known, np.concatenate([known[:0], *faces])))


def added_up(parts: Sequence[Sizes], rows: Sequence[np.ndarray], count: int) -> tuple[np.ndarray, np.ndarray]:
    """The voxels of each object and whether it is on the border, given its row for each part's labels."""
    voxels, on_border = np.zeros(count, np.int64), np.zeros(count, bool)
    for part, places in zip(parts, rows, strict=True):
        np.add.at(voxels, places, part.voxels.astype(np.int64))
        on_border[places[part.on_border]] = True
    return voxels, on_border


def first_voxels(piece: Piece, labels: np.ndarray, shape: Shape) -> np.ndarray:
    """Where in the whole volume's scan each of a piece's labels begins. They are in scan order."""
    found, highest = [], 0
    for z, plane in enumerate(labels):
        if (top := int(plane.max())) > highest:
            news = np.arange(highest + 1, top + 1, dtype=labels.dtype)
            y, x = np.divmod(np.searchsorted(np.maximum.accumulate(plane.ravel()), news), plane.shape[1])
            first_z, first_y, first_x = piece.origin
            found.append(((z + first_z) * shape[1] + y + first_y) * shape[2] + x + first_x)
            highest = top
    return np.concatenate([np.empty(0, np.int64), *found])


class Outline(NamedTuple):
    """All that joining needs of a piece's labels."""

    firsts: np.ndarray
    near: list[np.ndarray]
    far: list[np.ndarray]
    """For each axis, labels at places that depend on the plane's mask alone, at least one for each patch."""

    @classmethod
    def of(cls, piece: Piece, labels: np.ndarray, shape: Shape) -> "Outline":
        near, far = ([_patches(labels.take(end, axis)) for axis in range(3)] for end in (0, -1))
        return cls(first_voxels(piece, labels, shape), near, far)


def _patches(plane: np.ndarray) -> np.ndarray:
    corners = plane != 0
    corners[1:] &= plane[:-1] == 0
    corners[:, 1:] &= plane[:, :-1] == 0
    return plane[corners]


def joined(pieces: Sequence[Piece], outlines: Sequence[Outline]) -> tuple[list[np.ndarray], int]:
    """For each piece, the table from its labels to those of the whole volume; and the number of objects."""
    from scipy import sparse

    starts = np.cumsum([0, *(len(outline.firsts) for outline in outlines)])
    place_of = {piece.at: place for place, piece in enumerate(pieces)}
    links = [np.empty((2, 0), np.int64)]
    for place, piece in enumerate(pieces):
        for axis in range(3):
            if other := place_of.get(tuple(n + (a == axis) for a, n in enumerate(piece.at))):
                sides = outlines[place].far[axis], outlines[other].near[axis]
                links.append(np.array(sides, np.int64) + starts[[place, other], None] - 1)
    ones, others = np.concatenate(links, axis=1)
    graph = sparse.coo_array((np.ones(len(ones), bool), (ones, others)), shape=(starts[-1] + 1,) * 2)
    objects = sparse.csgraph.connected_components(graph, directed=False)[1][:-1]
    firsts = np.full(objects.max(initial=-1) + 1, np.iinfo(np.int64).max)
    np.minimum.at(firsts, objects, np.concatenate([outline.firsts for outline in outlines]))
    numbers = np.empty(len(firsts), np.uint32)
    numbers[np.argsort(firsts)] = np.arange(1, len(firsts) + 1)
    return [np.insert(part, 0, 0) for part in np.split(numbers[objects], starts[1:-1])], len(firsts)
