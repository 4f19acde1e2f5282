"""Densities on the CPU, with a border of zeros, and the map of their empty space."""

from dataclasses import dataclass

import numpy as np

from skiagraph.core.timing import timed
from skiagraph.drr.densities import Bins, binned_affine
from skiagraph.xray.cpu.projection import PAD
from skiagraph.xray.cpu.tracing import differentiate
from skiagraph.xray.rays import BRICK, FARTHEST, Rays


@dataclass(frozen=True)
class HostDensities:
    voxels: np.ndarray
    clearance: np.ndarray
    affine: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(count - 2 * PAD for count in self.voxels.shape)

    def differentiate(self, pictures: np.ndarray, rays: Rays, motions: np.ndarray, gain: float) -> None:
        with timed("derivatives"):
            differentiate(pictures, self.voxels, rays, self.clearance, motions)
            pictures *= gain

    def binned(self, bins: Bins) -> "HostDensities":
        means = _summed(self.voxels[PAD:-PAD, PAD:-PAD, PAD:-PAD], bins) / np.float32(np.prod(bins))
        occupied = _summed(means != 0, (BRICK, BRICK, BRICK))
        return HostDensities(np.pad(means, PAD), clearance_of(occupied), binned_affine(self.affine, bins))


def _summed(values: np.ndarray, bins: Bins) -> np.ndarray:
    for axis, count in enumerate(bins[::-1]):
        lined_up = values.swapaxes(0, axis)
        sums = lined_up[::count].copy("K") if count > 1 else lined_up
        for offset in range(1, count):
            sums[: len(lined_up[offset::count])] += lined_up[offset::count]
        values = sums.swapaxes(0, axis)
    return values


def clearance_of(occupied: np.ndarray) -> np.ndarray:
    """The chessboard distance from each brick to the nearest occupied one."""
    clearance = np.zeros(occupied.shape, np.uint8)
    reached = occupied.copy()
    for _ in range(FARTHEST):
        clearance += ~reached
        for axis in range(3):
            lined_up = np.moveaxis(reached, axis, 0)
            lined_up[1:] |= lined_up[:-1]
            lined_up[:-1] |= lined_up[1:]
    return clearance
