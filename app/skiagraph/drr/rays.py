"""A view's rays in the voxel grid, where voxel i reaches from i to i + 1."""

import numpy as np

from skiagraph.drr.geometry import Geometry, pixel_grid
from skiagraph.drr.params import Method

BRICK = 4
"""The side, in voxels, of the bricks by which empty space is mapped."""
FARTHEST = 16
"""The map's largest distance, in bricks."""

_ENDLESS = 1e30


class Rays:
    """Pixel (column, row) has the ray `origin + t heading`, for t from `near` to `far`.

    `origin`, `heading` and `heading_mm` are matrices to multiply (column, row, 1) by, which covers both kinds
    of beam. Origins lie near the grid's centre, so float32 is enough however far off the source is.
    """

    def __init__(self, geometry: Geometry, affine: np.ndarray, shape: tuple[int, ...]) -> None:
        self.rows, self.columns = geometry.rows, geometry.columns
        self.counts = np.array(shape[::-1])
        centre = affine[:3, :3] @ ((self.counts - 1) / 2) + affine[:3, 3]
        beam = np.subtract(geometry.detector_centre, geometry.source)
        pixels = pixel_grid(geometry)
        if geometry.parallel:
            self.heading_mm = np.vstack([np.zeros((2, 3)), beam])
        else:
            self.heading_mm = pixels.copy()
            self.heading_mm[2] -= geometry.source
        back = float((geometry.detector_centre - centre) @ beam / (beam @ beam))
        self.near, self.far = (-_ENDLESS, _ENDLESS) if geometry.parallel else (back - 1, back)
        pixels[2] -= centre
        to_grid = np.linalg.inv(affine[:3, :3]).T
        self.heading = self.heading_mm @ to_grid
        self.origin = (pixels - back * self.heading_mm) @ to_grid
        self.origin[2] += self.counts / 2

    def packed(self) -> np.ndarray:
        """`struct View` of the kernels."""
        parts = [self.origin, self.heading, self.heading_mm, (self.near, self.far)]
        return np.concatenate(parts, axis=None, dtype=np.float32)

    def steps(self, method: Method, probes: int = 12) -> tuple[float, list[int]]:
        """The samples that a method takes if it skips nothing, and the axes that the rays mainly follow.

        Both are estimated from `probes` x `probes` rays.
        """
        shares = (np.arange(probes) + 0.5) / probes
        pixels = np.ones((3, probes, probes))
        pixels[0], pixels[1] = shares * self.columns - 0.5, shares[:, None] * self.rows - 0.5
        origin, heading = self.origin.T @ pixels.reshape(3, -1), self.heading.T @ pixels.reshape(3, -1)
        heading[heading == 0] = 1e-30
        low, high = -origin / heading, (self.counts[:, None] - origin) / heading
        start = np.maximum(np.minimum(low, high).max(axis=0), self.near)
        end = np.minimum(np.maximum(low, high).min(axis=0), self.far)
        pace = np.abs(heading)
        per_t = np.linalg.norm(pace, {"joseph": np.inf, "siddon": 1}.get(method, 2), axis=0)
        samples = np.maximum(end - start, 0) @ per_t * (self.rows * self.columns / probes**2)
        return float(samples), sorted(set(pace.argmax(axis=0).tolist()))
