"""Tracing views on all cores, each by the kernel that suits it."""

from collections.abc import Callable
from typing import Any, get_args

import numpy as np

from skiagraph.core.parallel import spread
from skiagraph.device import blocks
from skiagraph.xray.cpu import sheets, tiles
from skiagraph.xray.cpu.projection import BAND_COLUMNS, JOSEPH, XRAY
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
    bend = None if knee is None else np.float32(knee)
    scene = _read_only(voxels), rays.matrices, rays.ends, crop, *numbers, bend
    upright = sheets.suited(rays.matrices, rays.rows, rays.columns, voxels.shape[2], *numbers)

    def run(kernel: Callable[..., None], views: np.ndarray, *more: Any) -> None:
        bands = len(views) * blocks(rays.columns, BAND_COLUMNS)
        spread(kernel, bands, sums, views, *scene, *more, chunks_per_thread=16)

    run(sheets.trace_bands, np.flatnonzero(upright))
    run(
        tiles.trace_bands,
        np.flatnonzero(~upright),
        _NO_SKIPPING if clearance is None else clearance,
        _index_type(voxels),
        None,
    )


def differentiate(
    pictures: np.ndarray, voxels: np.ndarray, rays: Rays, clearance: np.ndarray, motions: np.ndarray
) -> None:
    """Fill (7, views, rows, columns) with `joseph`'s sums, and their derivatives by the six `motions`."""
    scene = _read_only(voxels), rays.matrices, rays.ends, np.zeros((2, 3)), JOSEPH, XRAY, None, clearance
    bands = len(rays) * blocks(rays.columns, BAND_COLUMNS)
    spread(tiles.trace_bands, bands, pictures, np.arange(len(rays)), *scene, _index_type(voxels), motions)


def _read_only(voxels: np.ndarray) -> np.ndarray:
    """Or they are prefetched for writing, which takes them from other cores."""
    voxels = voxels.view()
    voxels.flags.writeable = False
    return voxels


def _index_type(voxels: np.ndarray) -> np.dtype:
    return np.dtype(np.uint32 if voxels.size < 2**32 else np.uint64)
