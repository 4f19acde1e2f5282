"""Components against CuPy's or SciPy's, and all that follows a dragged threshold."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np

from skiagraph.core.render import Backend
from skiagraph.device import DeviceArray, free_memory, synchronize
from skiagraph.filters.calls import gaussian
from skiagraph.filters.objects.components import label
from skiagraph.filters.objects.measuring import Tally, tally
from skiagraph.filters.objects.thresholds import threshold
from skiagraph.jobs.bench.measure import Row
from skiagraph.jobs.bench.outside import wall_ms

_PAGE = 1000  # rows, more than a window shows


def _peer(mask: Any, connectivity: int) -> tuple[str, Callable[[], object]]:
    from scipy import ndimage

    structure = ndimage.generate_binary_structure(3, 1 if connectivity == 6 else 3)
    if isinstance(mask, np.ndarray):
        out = np.empty(mask.shape, np.int32)
        return "SciPy", lambda: ndimage.label(mask, structure, out)
    cupy, theirs = import_module("cupy"), import_module("cupyx.scipy.ndimage")
    shared, out = cupy.asarray(mask), cupy.empty(mask.shape, np.int32)
    return "CuPy", lambda: (theirs.label(shared, structure, out), cupy.cuda.Device().synchronize())


def _rows(name: str, voxels: np.ndarray, share: float, backend: Backend, repeats: int) -> Iterator[Row]:
    """Of a mask that holds this share of the voxels. Times are of whole calls, by the wall clock."""
    level = float(np.quantile(voxels.ravel()[::61], 1 - share))
    values, empty = (DeviceArray.of(voxels), DeviceArray) if backend == "cuda" else (voxels, np.empty)
    mask, labels = empty(voxels.shape, np.uint8), empty(voxels.shape, np.uint32)

    def follow() -> Tally:
        threshold(values, level, np.inf, mask)
        found = tally(labels, {"values": values}, (1, 1, 1), count=label(mask, 6, labels))
        found[:_PAGE].table(np.eye(4))
        if backend == "cuda":
            synchronize()
        return found

    found = follow()
    whole_ms = wall_ms(lambda: found.table(np.eye(4)), 1)
    figures: dict[str, float | str] = {"objects": f"{len(found):,}", "ms for all rows on the host": whole_ms}
    yield Row(f"{name}, threshold, components and table", wall_ms(follow, repeats), figures)
    for connectivity in 6, 26:
        ms = wall_ms(lambda neighbours=connectivity: label(mask, neighbours, labels), repeats)  # type: ignore[misc]
        figures = {}
        with suppress(ImportError):
            peer, job = _peer(mask, connectivity)
            figures[f"times as fast as {peer}"] = wall_ms(job, repeats) / ms
        yield Row(f"{name}, components of {connectivity} neighbours", ms, figures)


def run(backend: Backend, quick: bool) -> Iterator[Row]:
    side = 32 if quick else 512 if backend == "cuda" and free_memory() > 5 << 30 else 256
    noise = np.random.default_rng(0).random((side,) * 3, np.float32)
    blobs = gaussian(noise, 4, mode="wrap", backend=backend)
    for name, voxels, share in ("blobs", blobs, 0.15), ("noise", noise, 0.5), ("specks", noise, 0.15):
        yield from _rows(f"{side}³ {name}", voxels, share, backend, 1 if quick else 5)
