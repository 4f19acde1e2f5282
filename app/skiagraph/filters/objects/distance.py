"""The exact Euclidean distance, and morphology with a ball, which is a threshold of it.

Squared distances are found an axis at a time, in units of the finest spacing. Each axis rounds the exact
least sum to float32 once, so the back ends give the same bits, although they search in different ways.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.filters.objects.backends import twin
from skiagraph.filters.objects.resampling import crop
from skiagraph.filters.objects.scratch import scratch
from skiagraph.filters.operations import FLOAT, A

Operation = Literal["erode", "dilate", "open", "close"]

_TIES = 1 + 1e-6  # of a squared radius: three steps of 0.1 are within 0.3, however they were rounded
_SMALL_BYTES = 1 << 26
_MOST_PADDED_VOXELS = 1 << 28


class Metric(NamedTuple):
    weights: tuple[float, ...]
    """The square of a step along z, y and x. Each is a float32, and the least is 1."""
    cap: float
    """Squares stop here. Those below it are within the ball."""

    @classmethod
    def of(cls, spacing: Sequence[float], radius_mm: float = math.inf) -> "Metric":
        if not all(0 < step < math.inf for step in spacing):
            raise ParameterError(f"A distance needs a positive spacing, and this is {tuple(spacing)}.")
        if not radius_mm >= 0:
            raise ParameterError(f"A ball's radius must be zero or more, and this is {radius_mm}.")
        unit = min(spacing)
        cap = max((radius_mm / unit) ** 2 * _TIES, 0.5) if radius_mm < 1e18 * unit else math.inf
        return cls(tuple(float(np.float32((step / unit) ** 2)) for step in spacing), float(np.float32(cap)))

    def reach(self, axis: int) -> int:
        return int(min(math.sqrt(self.cap / self.weights[axis]), 2**30))


def distance(mask: A, spacing: Sequence[float], out: A) -> None:
    """From each voxel's centre to that of the nearest background voxel, as float32 in the spacing's unit.

    Of labels, every other object counts as background too. Nothing beyond the faces does, so a mask with no
    background gives infinity everywhere.
    """
    twin("distance", mask).squares(mask, *Metric.of(spacing), out, root_unit=float(min(spacing)))


def ball_reach(operation: Operation, radius_mm: float, spacing: Sequence[float], axis: int) -> int:
    """How many voxels on either side, along an axis, decide a voxel's result."""
    return Metric.of(spacing, radius_mm).reach(axis) * (2 if operation in ("open", "close") else 1)


def ball(source: A, operation: Operation, radius_mm: float, spacing: Sequence[float], out: A) -> None:
    """Morphology of a mask or of labels, with the voxels whose centres are at most `radius_mm` away.

    Labels shrink each on its own. They grow into the background alone, where a voxel goes to the nearest
    object; of equally near voxels, the first in scan order decides. Closing fills no gap between two labels.

    The faces of the volume neither wear an object away nor draw it to them: eroding and opening take it to go
    on beyond them, and dilating and closing take that space for empty. Opening never adds a voxel, and
    closing never removes one.
    """
    metric = Metric.of(spacing, radius_mm)
    if operation == "close":
        _close(source, metric, out)
    elif operation == "dilate":
        _dilate(source, metric, out)
    else:
        _choose(source, metric, 0, source, out)
        if operation == "open":  # a ball that fits in one object holds nothing of another
            _choose(out, metric, source, 0, out, outside=True)


def _choose(source: A, metric: Metric, near: Any, far: Any, out: A, *, outside: bool = False) -> None:
    """`near` where the ball reaches out of a voxel's object or, if `outside`, into any; `far` elsewhere.

    Each is labels or a number. A mask's result is settled by the distance alone.
    """
    if out.dtype == np.uint8:
        near, far = int(outside), int(not outside)
    with scratch(source, source.shape, FLOAT) as squares:
        twin("distance", source).squares(source, *metric, squares, outside=outside)
        twin("distance", source).choose(squares, metric.cap, near, far, out)


def _dilate(source: A, metric: Metric, out: A) -> None:
    if source.dtype == np.uint8:
        _choose(source, metric, 1, 0, out, outside=True)
        return
    with scratch(source, source.shape, FLOAT) as squares:
        twin("distance", source).squares(source, *metric, squares, outside=True, nearest=out)


def _close(source: A, metric: Metric, out: A) -> None:
    """With room to grow beyond the faces, or an object near one would stick to it. Slabs bound the memory."""
    nz, ny, nx = source.shape
    # A single slice is closed with a disc: a ball would reach every voxel of it from above.
    rz, ry, rx = (metric.reach(axis) * (length > 1) for axis, length in enumerate(source.shape))
    plane = (ny + 2 * ry) * (nx + 2 * rx)
    bytes_each = 10 if source.dtype == np.uint8 else 20
    planes = max(12 * source.size, _SMALL_BYTES) // (bytes_each * plane)
    depth = nz if planes >= nz + 2 * rz else min(max(planes - 4 * rz, 2 * rz, 1), nz)
    if plane * min(depth + 4 * rz, nz + 2 * rz) > max(4 * source.size, _MOST_PADDED_VOXELS):
        raise ParameterError(
            f"Closing with a radius of {max(rz, ry, rx):,} voxels needs far more room than the volume. "
            "Use a smaller radius, or resample first."
        )
    for start in range(0, nz, depth):
        stop = min(start + depth, nz)
        low, high = max(start - 2 * rz, -rz), min(stop + 2 * rz, nz + rz)
        shape = high - low, ny + 2 * ry, nx + 2 * rx
        with scratch(source, shape, source.dtype) as padded, scratch(source, shape, source.dtype) as grown:
            crop(source, (range(low, high), range(-ry, ny + ry), range(-rx, nx + rx)), padded)
            _dilate(padded, metric, grown)
            _choose(grown, metric, padded, grown, grown)
            crop(
                grown,
                (range(start - low, stop - low), range(ry, ry + ny), range(rx, rx + nx)),
                out[start:stop],
            )
