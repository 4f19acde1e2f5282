"""A volume's densities at some coarseness, as gradients and registration need them of each back end."""

from typing import Protocol

import numpy as np

from skiagraph.drr.imaging.stages import Array
from skiagraph.xray.rays import Rays

Bins = tuple[int, int, int]
"""How many voxels are averaged into one, along x, y and z."""


class Densities(Protocol):
    @property
    def affine(self) -> np.ndarray: ...

    @property
    def shape(self) -> tuple[int, ...]: ...

    def differentiate(self, pictures: Array, rays: Rays, motions: np.ndarray, gain: float) -> None:
        """Fill (7, views, rows, columns) with `joseph`'s pictures and their derivatives, times `gain`.

        Each of the six `motions` is 3 x 4, and gives the velocity of a ray's point (x, y, z, 1) in the grid.
        """


def binned_affine(affine: np.ndarray, bins: Bins) -> np.ndarray:
    scaling = np.diag([*bins, 1.0])
    scaling[:3, 3] = (np.array(bins) - 1) / 2
    return affine @ scaling
