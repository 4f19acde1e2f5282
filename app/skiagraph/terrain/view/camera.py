"""The camera of the 3D view.

Its perspective depends on a point's place on the map, not on its height. Verticals therefore stay upright,
and each column of the picture shows one straight line on the map, which can be drawn from front to back.
"""

import itertools
import math
from typing import NamedTuple

_DISTANCE = 2.2  # in diagonals of the block
_BASE = 0.015  # the block's thickness under its lowest point, likewise


class Camera(NamedTuple):
    """Lengths are in diagonals of the block, about its middle. The fields are those of the kernel's struct.

    A point `ahead` and `right` of the middle and `up` from the base is at
    `(columns / 2 + scale * right, horizon - scale * (ahead * sin_pitch + up * cos_pitch))`, where
    `scale = zoom / (1 + ahead * recession)`.
    """

    rows: int
    columns: int
    samples: int
    """Along the longest line through the block."""
    half_width: float
    half_depth: float
    sin_heading: float
    cos_heading: float
    sin_pitch: float
    cos_pitch: float
    recession: float
    zoom: float
    horizon: float
    base_m: float
    up_per_m: float
    emboss: float
    """How strongly slopes are shaded, for colours that carry no light of their own."""

    def width_m(self, extent_m: tuple[float, float]) -> float:
        """Of the picture, at the middle of a block of this extent."""
        return math.hypot(*extent_m) * self.columns / self.zoom


def frame_block(
    size: tuple[int, int],
    extent_m: tuple[float, float],
    heights_m: tuple[float, float],
    *,
    heading: float,
    pitch: float,
    exaggeration: float,
    emboss: float,
) -> Camera:
    """Fit a block into a picture of (rows, columns), at a size that stays the same while it turns."""
    rows, columns = size
    diagonal = math.hypot(*extent_m)
    up_per_m = exaggeration / diagonal
    base_m = heights_m[0] - _BASE / up_per_m
    tall = (heights_m[1] - base_m) * up_per_m
    sin_pitch, cos_pitch = math.sin(math.radians(pitch)), math.cos(math.radians(pitch))
    recession = cos_pitch / _DISTANCE
    ups = [
        (ahead * sin_pitch + up * cos_pitch) / (1 + ahead * recession)
        for ahead, up in itertools.product((-0.5, 0.5), (0, tall))
    ]
    zoom = 0.96 * min(columns, rows / (max(ups) - min(ups)))
    return Camera(
        rows,
        columns,
        math.ceil(1.5 * zoom),
        extent_m[0] / diagonal / 2,
        extent_m[1] / diagonal / 2,
        math.sin(math.radians(heading)),
        math.cos(math.radians(heading)),
        sin_pitch,
        cos_pitch,
        recession,
        zoom,
        rows / 2 + zoom * (max(ups) + min(ups)) / 2,
        base_m,
        up_per_m,
        emboss,
    )
