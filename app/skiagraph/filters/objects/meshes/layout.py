"""How vertices and triangles are numbered, so that both back ends and any slabs give the same mesh.

Each side of a voxel that faces another label, or the background, has a vertex. Vertices and triangles follow
the voxels that own them in scan order. A plane is cut into runs of `RUN` voxels, and a voxel's code holds
its open sides and how many vertices and triangles come before it in its run.
"""

from typing import NamedTuple

import numpy as np

RUN = 512
VERTICES_AT = 14
"""The lowest bit of the vertices' count. A voxel owns at most 6 of them and 23 triangles."""
SIDES_AT = 26
GAP = 1 / 256
"""In voxels, how far each of two labels stays from their wall, so that welding vertices cannot join them."""


class Slab(NamedTuple):
    """Planes `start` to `stop` of a block, whose other planes are a halo."""

    start: int
    stop: int
    counted: int
    """One more than `stop`, since triangles reach into the next plane, unless the volume ends there."""
    origin: int
    """The block's first plane in the volume."""


class Placing(NamedTuple):
    affine: np.ndarray
    mirrored: bool
    taps: np.ndarray
