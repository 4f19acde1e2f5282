"""Tracing views on all cores, each by the kernel that suits it."""

from collections.abc import Callable
from typing import Any, get_args

import numpy as np

from skiagraph.core.parallel import spread
from skiagraph.device import blocks
from skiagraph.xray.cpu import sheets, tiles
from skiagraph.xray.cpu.projection import BAND_COLUMNS
from skiagraph.xray.rays import Method, Projection, Rays

_NO_SKIPPING = np.zeros((0, 0, 0), np.uint8)


def trace(
    sums: np.ndarray,
    voxels: np.ndarray,
    rays: Rays,
    crop: np.ndarray,
    method: Method,
    projection: Projection,
    clearance: np.ndarray | None,
    knee: float | None = None,
) -> None:
    """Fill `sums`, which is (1, views, rows, columns). Without a `clearance` nothing is skipped.

    With a `knee` it is (2, views, rows, columns), and the second integrates what densities exceed that by.
    """
    numbers = get_args(Method).index(method), get_args(Projection).index(projection)
    voxels = voxels.view()
    voxels.flags.writeable = False  # or they are prefetched for writing, which takes them from other cores
    scene = voxels, rays.matrices, rays.ends, crop, *numbers, None if knee is None else np.float32(knee)
    upright = sheets.suited(rays.matrices, rays.rows, rays.columns, voxels.shape[2], *numbers)
    index_type = np.dtype(np.uint32 if voxels.size < 2**32 else np.uint64)

    def run(kernel: Callable[..., None], views: np.ndarray, *more: Any) -> None:
        bands = len(views) * blocks(rays.columns, BAND_COLUMNS)
        spread(kernel, bands, sums, views, *scene, *more, chunks_per_thread=16)

    run(sheets.trace_bands, np.flatnonzero(upright))
    run(
        tiles.trace_bands,
        np.flatnonzero(~upright),
        _NO_SKIPPING if clearance is None else clearance,
        index_type,
    )
