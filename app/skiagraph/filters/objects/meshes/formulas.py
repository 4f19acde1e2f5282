"""Where the surface crosses the line between two voxels."""

import numpy as np

# Short of a voxel's centre, where vertices would meet.
FARTHEST = 0.48

ROUGH = 0.6
FLAT = 0.85


def crossing(depth: float, along: float, across: float, aside: float) -> float:
    """The step from the line's middle, in voxels, given the four sums of `window.taps`.

    The last three are a normal, whose length is 1 at a plane. It is short at a speck, a thin sheet or noise,
    which smoothing would wipe out, and there the vertex stays in the middle.
    """
    length = np.sqrt(along * along + across * across + aside * aside)
    trust = min(1, max(0, (length - ROUGH) / (FLAT - ROUGH)))
    return min(FARTHEST, max(-FARTHEST, trust * depth * length / max(along, 0.05)))
