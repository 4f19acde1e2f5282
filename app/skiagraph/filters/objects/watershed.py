"""Splitting touching objects at their necks, by a watershed of the distance.

Every voxel climbs to its steepest of 26 neighbours, and those that reach one peak are a basin. Then, in
rounds, each basin whose highest saddle is too shallow joins the basin beyond that saddle. This gives what
flooding from the deep peaks would, but needs no queue. Every tie is settled by position, so the result
depends on neither the order of work nor the back end.
"""

from collections.abc import Sequence

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.filters.objects.backends import twin
from skiagraph.filters.objects.distance import distance
from skiagraph.filters.objects.scratch import scratch
from skiagraph.filters.operations import FLOAT, A


def split(source: A, spacing: Sequence[float], depth_mm: float | None, out: A) -> int:
    """Label the parts of a mask, or of each object of labels, in scan order. Returns their number.

    Two parts are split where the radius of their neck is less than that of the thinner part by over
    `depth_mm`. None asks for about a voxel at the coarsest spacing, and for a tenth of that part's radius.
    """
    backend = twin("watershed", source)
    if depth_mm is not None and not 0 <= depth_mm < 1e38:
        raise ParameterError(f"The depth of a neck must be a length of zero or more, and this is {depth_mm}.")
    shallow = _ripples(spacing, source.shape) if depth_mm is None else (depth_mm, 1, 0)
    with scratch(source, source.shape, FLOAT) as heights:
        distance(source, spacing, heights)
        offsets = np.moveaxis(np.mgrid[-1:2, -1:2, -1:2], 0, -1) * np.divide(spacing, min(spacing))
        per_length = (1 / np.maximum(np.linalg.norm(offsets, axis=-1), 1)).astype(FLOAT).ravel()
        return backend.basins(source, heights, per_length, tuple(map(np.float32, shallow)), out)


def _ripples(spacing: Sequence[float], shape: Sequence[int]) -> tuple[float, float, float]:
    """How far the grid alone makes the distance dip along a ridge: a depth, a share of the peak, and `thin`.

    Along a tilted plate it dips by a whole slice. That is `thin`, the depth for peaks up to two slices high.
    """
    steps = [1.001 * step for step, length in zip(spacing, shape, strict=True) if length > 1] or [0]
    return max(min(steps), 0.8 * max(steps)), 0.9, max(steps)
