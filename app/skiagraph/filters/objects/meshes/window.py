"""The voxels that vote on where a vertex lies, and their weights.

With r from 0 to 1 across the window, the weight is (1 - r²) (1 - 2 r²). Its second moment over a plane is
zero, so curvature does not move the surface: a Gaussian would take sigma² / R off the radius of a ball.
"""

import numpy as np

from skiagraph.device.structs import struct

TAP = struct("Tap", offset=("i4", 4), weight=("f4", 4))

_RADIUS = 3
_MOST_STRETCH = 6
_PLANE_INTEGRAL = np.pi / 6  # of the weight


def taps(spacing_xyz: np.ndarray) -> np.ndarray:
    """[axis, n], for a line from a voxel to the next along x, y or z. Spare taps have no weight.

    A tap is the voxel at `offset` (x, y, z) from the first, and its image through the line's middle. The sum
    of their votes times `weight[0]` adds to the depth of that middle, and their difference times the other
    three to the normal, starting with its part along the line.
    """
    # Thick slices leave wide terraces. A window as round in millimetres would cost more and blur more.
    radii = _RADIUS * np.minimum((spacing_xyz.max() / spacing_xyz) ** 0.75, _MOST_STRETCH)
    reach = radii.astype(int)
    box = np.indices(2 * reach[::-1] + 1).reshape(3, -1).T[:, ::-1] - reach
    table, most = np.zeros((3, len(box)), TAP), 0
    for axis in range(3):
        place = (box - np.eye(3)[axis] / 2) / radii
        square = (place**2).sum(1)
        kept = (square < 1) & (box[:, axis] <= 0)
        bell = 1 - square[kept]
        depth = bell * (1 - 2 * square[kept]) * radii[axis] / (2 * _PLANE_INTEGRAL * radii.prod())
        normal = bell[:, None] * np.roll(place[kept], -axis, 1)
        row = table[axis, : len(bell)]
        row["offset"][:, :3] = box[kept]
        row["weight"] = np.column_stack([depth, normal / (2 * normal[:, 0].sum())])
        most = max(most, len(row))
    return table[:, :most].copy()
