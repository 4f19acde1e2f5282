"""Removing an uneven background, as a rolling ball is used to: the top-hat transform."""

import math
from collections.abc import Sequence

from skiagraph.core.errors import ParameterError
from skiagraph.filters.operations import A, Operations, Separable
from skiagraph.filters.taps import box

MOST_RADIUS = 10_000  # in voxels


def background_reach(radius_mm: float, spacing: Sequence[float], axis: int) -> int:
    """How many voxels on either side, along an axis, decide a voxel's result."""
    return 2 * _half_width(radius_mm, spacing[axis]) + 1


def _half_width(radius_mm: float, step: float) -> int:
    if not 0 < radius_mm / step <= MOST_RADIUS:
        raise ParameterError(
            f"The background's radius comes to {radius_mm / step:.6g} voxels. "
            f"It must be above 0 and at most {MOST_RADIUS}."
        )
    return math.ceil(radius_mm / step - 1e-6) + 1  # smoothing widens an object by a voxel


def background(
    ops: Operations[A], source: A, radius_mm: float, spacing: Sequence[float], light: bool, out: A
) -> None:
    """How far each voxel lies above a dark background, or below a `light` one. Objects come out bright.

    The background is what a grey opening (if light, a closing) leaves, with a box just too wide for an
    object of this radius. It is taken of the mean of 3 x 3 x 3 voxels, or it would follow the noise's
    extremes. So noise leaves some results below zero, which an unsigned `out` clips. A background that
    rises towards a face keeps what it gains over the last radius.
    """
    window = tuple(box(2 * _half_width(radius_mm, step) + 1) for step in spacing)
    ops.separable(source, out, Separable((box(3),) * 3))
    with ops.borrowed(out.shape, out.dtype) as between:
        ops.separable(out, between, Separable(window, "maximum" if light else "minimum"))
        if light:
            ops.separable(between, out, Separable(window, "minimum"))
            ops.separable(source, out, Separable((box(1),) * 3, blending="subtract", other=out))
        else:
            ops.separable(between, out, Separable(window, "maximum", "subtract", source))
