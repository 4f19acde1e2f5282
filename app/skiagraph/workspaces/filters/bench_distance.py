"""The distance against CuPy's or SciPy's, and the steps that are built on it. Times are of whole calls."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from skiagraph.core.render import Backend
from skiagraph.device import DeviceArray, free_memory, synchronize
from skiagraph.filters.calls import gaussian
from skiagraph.filters.objects.distance import ball, distance
from skiagraph.filters.objects.watershed import split
from skiagraph.jobs.bench.measure import Row
from skiagraph.jobs.bench.outside import wall_ms

_SPACING = 1.0, 0.7, 0.7


def _peer(mask: Any) -> tuple[str, Callable[[], object]]:
    if isinstance(mask, np.ndarray):
        from scipy import ndimage

        return "SciPy", lambda: ndimage.distance_transform_edt(mask, _SPACING)
    cupy, theirs = import_module("cupy"), import_module("cupyx.scipy.ndimage")
    job = partial(theirs.distance_transform_edt, cupy.asarray(mask), _SPACING, float64_distances=False)
    return "CuPy", lambda: (job(), cupy.cuda.Device().synchronize())


def _rows(name: str, voxels: np.ndarray, backend: Backend, repeats: int) -> Iterator[Row]:
    on_card = backend == "cuda"
    empty = DeviceArray if on_card else np.empty
    mask = DeviceArray.of(voxels.view(np.uint8)) if on_card else voxels.view(np.uint8)
    floats, masked, labels = (empty(voxels.shape, dtype) for dtype in (np.float32, np.uint8, np.uint32))

    def time(job: Callable[..., object], *arguments: Any) -> float:
        def call() -> None:
            job(mask, *arguments)
            if on_card:
                synchronize()

        return wall_ms(call, repeats)

    ms, figures = time(distance, _SPACING, floats), dict[str, float | str]()
    with suppress(ImportError):
        peer, job = _peer(mask)
        figures[f"times as fast as {peer}"] = wall_ms(job, repeats if on_card else 1) / ms
    yield Row(f"{name}, distance", ms, figures)
    yield Row(f"{name}, opening with a ball of 3 mm", time(ball, "open", 3, _SPACING, masked))
    yield Row(f"{name}, split", time(split, _SPACING, None, labels))


def run(backend: Backend, quick: bool) -> Iterator[Row]:
    side = 32 if quick else 512 if backend == "cuda" and free_memory() > 10 << 30 else 256
    noise = np.random.default_rng(0).random((side,) * 3, np.float32)
    for name, values in ("blobs", gaussian(noise, 8, mode="wrap", backend=backend)), ("noise", noise):
        yield from _rows(f"{side}³ {name}", values > 0.5, backend, 1 if quick else 5)
