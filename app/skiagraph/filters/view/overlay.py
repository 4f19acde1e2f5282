"""How objects are laid over the original. Both back ends draw by these numbers."""

from typing import NamedTuple

import numpy as np

from skiagraph.core.display import Display
from skiagraph.device.structs import struct
from skiagraph.filters.view.geometry import Cut

RIM = 2
"""The width in pixels of the selected object's white edge in a slice."""
GHOST = 0.45
"""The opacity of the original's brightest values behind the objects in 3D."""
DIMMED = 0.4
"""The brightness of the other objects in 3D while one is selected."""
THROUGH = 0.85
"""The selected object's share of a pixel in which others hide it."""
REACH = 2.5
"""A surface's direction is taken from the voxels this near."""
HALVINGS = 4
"""Of the step in which a ray enters an object."""

HIT = struct("Hit", voxel="i8", shade="f4", selected="f4")
"""The first voxel of an object that a ray meets, or -1. Its shade, and that of the selected object or 0."""


class Tint(NamedTuple):
    display: Display
    """Of the original."""
    opacity: float
    selected: int
    """0 for none."""


class Slice(NamedTuple):
    """A pane's way through the original and through the result. The first `wiped` columns are before."""

    before: Cut
    after: Cut
    wiped: int


def nearest_voxel(plane: np.ndarray, label: int, to: np.ndarray) -> tuple[int, int] | None:
    rows, columns = np.nonzero(plane == label)
    if not len(rows):
        return None
    best = np.argmin((rows - to[0]) ** 2 + (columns - to[1]) ** 2)
    return int(rows[best]), int(columns[best])
