"""Which views `kernels/upright.cu` takes, and in what blocks."""

from typing import Any

import numpy as np

from skiagraph.xray.rays import Rays

COLUMNS, SLICES, STRETCH = 4, 32, 16  # 16 KiB of shared memory, so that a GeForce holds several blocks
RAYS = 3  # for each thread
FEWEST_ROWS = 40  # of a block; with fewer, a fetch for each ray is as fast


def rows_per_block(rays: Rays) -> np.ndarray:
    """For each view. It is 0 for one that is not upright, or has too few rays to a slice to gain by it."""
    one = len(rays) == 1  # in plain numbers, on which NumPy is slow
    origin, heading, _ = rays.matrices[0].tolist() if one else rays.matrices.transpose(1, 2, 3, 0)
    far: Any = float(rays.ends[0, 1]) if one else rays.ends[:, 1]
    across, down = ([origin[n][axis] + far * heading[n][axis] for axis in range(2)] for n in range(2))
    upright = (abs(down[0]) + abs(down[1])) * rays.rows < 1e-6

    # Along the detector's normal all rays advance alike, which bounds their t around the volume.
    normal, (nx, ny, _) = (across[1], -across[0]), rays.counts.tolist()
    pace = abs(normal[0] * heading[2][0] + normal[1] * heading[2][1]) + 1e-30
    middle = abs(normal[0] * (nx / 2 - origin[2][0]) + normal[1] * (ny / 2 - origin[2][1]))
    t = (middle + abs(normal[0]) * (nx / 2 + 2 * STRETCH) + abs(normal[1]) * (ny / 2 + 2 * STRETCH)) / pace
    slices_per_row = abs(origin[1][2]) + t * abs(heading[1][2]) + 1e-30

    sideways, upwards = heading[0][2] * rays.columns / 2, heading[1][2] * rays.rows / 2
    climb = abs(heading[2][2] + sideways + upwards) + abs(sideways) + abs(upwards)
    rise = climb * (abs(normal[0]) + abs(normal[1])) / pace
    rows = (SLICES - 2.1 - STRETCH * rise) / slices_per_row
    taken = upright & (rise < 0.9) & (rows >= FEWEST_ROWS)
    return np.minimum(rows * taken, SLICES * RAYS).astype(int).reshape(-1)
