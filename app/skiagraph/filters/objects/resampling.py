"""A part of a volume, or all of it on another grid."""

import math
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np

from skiagraph.filters.objects.backends import twin
from skiagraph.filters.objects.scratch import scratch
from skiagraph.filters.operations import FLOAT, A


def crop(source: A, box: Sequence[range | slice], out: A) -> None:
    """The box has a start and a stop along z, y and x. What lies beyond the volume is zero."""
    indices = [np.arange(side.start, side.stop) for side in box]
    if tuple(map(len, indices)) != out.shape:
        raise ValueError(f"{box} does not match {out.shape}")
    inside = [np.where((at >= 0) & (at < n), at, -1) for at, n in zip(indices, source.shape, strict=True)]
    twin("resampling", out).gather(source, inside, out, "crop")


def resample(source: A, out: A, nearest: bool) -> None:
    """To the shape of `out`, with the outer faces of the voxels where they were.

    So of m voxels that replace n, voxel i lies at the source's index (i + 0.5) n / m - 0.5. Values are
    interpolated linearly, and rounded once. Along an axis that shrinks, the triangle of weights widens with
    the voxels, so that fine detail averages out and does not alias.
    """
    sizes = list(zip(source.shape, out.shape, strict=True))
    if nearest:
        indices = [(2 * np.arange(m) + 1) * n // (2 * m) for n, m in sizes]
        twin("resampling", out).gather(source, indices, out, "resample")
        return
    # Shrinking comes first, so that nothing in between is larger than both ends.
    axes = [axis for axis, (n, m) in enumerate(sizes) if n != m] or [0]
    axes.sort(key=lambda axis: out.shape[axis] / source.shape[axis])
    with ExitStack() as held:
        for axis in axes:
            shape = (*source.shape[:axis], out.shape[axis], *source.shape[axis + 1 :])
            result = out if axis == axes[-1] else held.enter_context(scratch(source, shape, FLOAT))
            twin("resampling", result).interpolate(source, axis, *triangles(*sizes[axis]), result)
            source = result


def triangles(old: int, new: int) -> tuple[np.ndarray, np.ndarray]:
    """For each new voxel, the first old one that it weighs, and the weights. Those beyond an end are zero."""
    width = max(old / new, 1)
    centres = (2 * np.arange(new) + 1) * old / (2 * new) - 0.5
    firsts = np.floor(centres - width).astype(np.int64) + 1
    at = firsts[:, None] + np.arange(math.ceil(2 * width))
    weights = np.maximum(width - abs(at - centres[:, None]), 0) * ((at >= 0) & (at < old))
    return firsts, weights / weights.sum(axis=1, keepdims=True)
