"""Cropping and resampling on the CPU."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from skiagraph.core.jit import kernel
from skiagraph.core.parallel import spread
from skiagraph.core.timing import timed
from skiagraph.filters.operations import FLOAT, traffic


def gather(source: np.ndarray, indices: Sequence[np.ndarray], out: np.ndarray, label: str) -> None:
    """The voxels at these indices along z, y and x. An index of -1 gives zero."""
    zs, ys, xs = indices

    def planes(start: int, stop: int) -> None:
        for z, plane in zip(zs[start:stop], out[start:stop], strict=True):
            plane[:] = source[z].take(ys, 0).take(xs, 1) if z >= 0 else 0
            plane[ys < 0] = plane[:, xs < 0] = 0

    with timed(label, traffic(out, out)):
        spread(planes, len(out))


def interpolate(
    source: np.ndarray, axis: int, firsts: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    outer, inner = math.prod(out.shape[:axis]), math.prod(out.shape[axis + 1 :])
    arrays = source.reshape(outer, -1, inner), out.reshape(outer, -1, inner)
    arrays[0].flags.writeable = False  # Numba would compile again for an input that is not
    whole = out.dtype != FLOAT
    limits = (np.iinfo(out.dtype).min, np.iinfo(out.dtype).max) if whole else (0, 0)
    with timed(f"resample, {'zyx'[axis]} pass", traffic(source, out)):
        spread(_weigh, outer * len(firsts), *arrays, firsts, weights, whole, *limits)


@kernel
def _weigh(
    start: int, stop: int, source: Any, out: Any, firsts: Any, weights: Any, whole: bool, low: int, high: int
) -> None:
    _, length, inner = out.shape
    sums = np.zeros(inner)
    plane, i = divmod(start, length)
    for _ in range(start, stop):
        for tap in range(weights.shape[1]):
            weight, at = weights[i, tap], firsts[i] + tap
            if weight:
                for x in range(inner):
                    sums[x] += weight * source[plane, at, x]
        for x in range(inner):
            total, sums[x] = np.float32(sums[x]), 0
            out[plane, i, x] = (min(np.rint(total), high) if total > low else low) if whole else total
        plane, i = (plane, i + 1) if i + 1 < length else (plane + 1, 0)
