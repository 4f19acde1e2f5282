"""The copies of a volume that the panes work on: all of it, or every so many voxels for a preview."""

import itertools
import math
from collections.abc import Callable
from typing import Generic, Literal

import numpy as np

from skiagraph.core.errors import note
from skiagraph.files.limits import memory_bytes
from skiagraph.filters.forms import LABELS, as_type
from skiagraph.filters.operations import A, Found, Operations
from skiagraph.filters.running.pipeline import Results
from skiagraph.filters.running.plans import Plan
from skiagraph.volume.model import Volume, factor_to_fit

_MOST_READ = 2**27  # voxels of a preview that comes from a file, so that it opens soon


class Previewed(Results[A]):
    """It can go on from a finer level's result: a few voxels, smoothed on their own, keep their noise."""

    _adopted: A | None = None

    def adopt(self, plan: Plan, count: int, make: Callable[[], A]) -> None:
        if self._adopted is None or self.kept(plan, count) is not self._adopted:
            self.forget()
            self._adopted = make()
            self._kept.append((self._key(plan, count), count, self._adopted))
            for place in range(count):
                self.clipped[place], self.found[place], self._notes[place] = 0, Found(), []


class Level(Generic[A]):
    """Every `factor`-th voxel of the volume, and what has been made of them."""

    def __init__(self, ops: Operations[A], factor: int, load: Callable[[int | None, np.dtype], A]) -> None:
        self.factor, self._ops, self._load = factor, ops, load
        self._arrays: dict[object, A] = {}
        self._results: dict[object, Previewed[A]] = {}

    def voxels(self, dtype: np.dtype, channel: int | None = None) -> A:
        """Of the volume itself, or of another channel of its file."""
        if (channel, dtype) not in self._arrays:
            self._arrays[channel, dtype] = self._load(channel, dtype)
        return self._arrays[channel, dtype]

    def results(
        self, use: Literal["steps", "regridding"], dtype: np.dtype, channel: int | None = None
    ) -> Previewed[A]:
        if (key := (use, dtype, channel)) not in self._results:
            self._results[key] = Previewed(self._ops, self.voxels(dtype, channel))
        return self._results[key]

    def forget(self) -> None:
        for results in self._results.values():
            results.forget()


def preview_factor(volume: Volume, dtype: np.dtype, free_bytes: int, place: str) -> int:
    # The original, two results, two float32 volumes between passes, and the 3D view's block.
    voxels, room = math.prod(volume.shape), 0.8 * free_bytes / (3 * dtype.itemsize + 10)
    if volume.lazy:  # it passes through the host
        room = min(room, memory_bytes() / 2 / (volume.dtype.itemsize + dtype.itemsize))
    if volume.lazy and voxels > room:
        factor = factor_to_fit(volume, max(1, int(min(room, _MOST_READ))))
    else:
        factor = next(n for n in itertools.count(1) if voxels <= room * n**3 or n > 64)
    if factor > 1:
        note(
            f"{place} has room for a preview of 1 voxel in {factor} along each axis. "
            "Saving filters all of them, in slabs."
        )
    return factor


def reduced(volume: Volume, factor: int, dtype: np.dtype) -> np.ndarray:
    """On the grid of every `factor`-th voxel, which a level of the file's pyramid may miss by a little."""
    if volume.lazy and factor > 1:
        coarse = volume.coarse(factor)
        voxels, to_coarse = coarse.data, np.linalg.solve(coarse.affine, volume.affine)
        for axis, length in enumerate(volume.shape):
            at = to_coarse[2 - axis, 2 - axis] * np.arange(0, length, factor) + to_coarse[2 - axis, 3]
            nearest = np.floor(at + 0.5).astype(int)
            if not np.array_equal(nearest, np.arange(voxels.shape[axis])):
                voxels = voxels.take(nearest, axis, mode="clip")
    else:
        voxels = volume.data[::factor, ::factor, ::factor]
    return as_type(voxels, dtype, "labels" if dtype == LABELS else "values")
