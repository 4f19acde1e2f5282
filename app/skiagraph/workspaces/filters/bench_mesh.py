"""Meshes against scikit-image's marching cubes. Both end in host memory, and only ours is smoothed."""

import time
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

import numpy as np

from skiagraph.core.render import Backend
from skiagraph.device import DeviceArray
from skiagraph.filters.calls import gaussian
from skiagraph.filters.objects.meshing import mesh
from skiagraph.jobs.bench.measure import Row, measure


def blobs(side: int, backend: Backend) -> np.ndarray:
    """Smoothed noise, of which 15% is inside."""
    noise = np.random.default_rng(0).random((side,) * 3, np.float32)
    field = gaussian(noise, 4, mode="wrap", backend=backend)
    return (field > np.quantile(field[::4, ::4, ::4], 0.85)).view(np.uint8)


def run(backend: Backend, quick: bool) -> Iterator[Row]:
    side = 32 if quick else 512 if backend == "cuda" else 256
    mask = blobs(side, backend)
    source = DeviceArray.of(mask) if backend == "cuda" else mask
    measured = measure(lambda: mesh(source, np.eye(4)), backend, 1 if quick else 5)
    figures: dict[str, float | str] = {"M triangles": len(mesh(source, np.eye(4)).faces) / 1e6}
    figures |= {f"{name} ms": span.ms for name, span in measured.spans.items()}
    with suppress(ImportError):
        marching_cubes = import_module("skimage.measure").marching_cubes
        marching_cubes(np.eye(4).reshape(2, 2, 4), 0.5)
        start = time.perf_counter()
        marching_cubes(mask, 0.5)
        figures["times as fast as scikit-image"] = (time.perf_counter() - start) * 1e3 / measured.wall_ms
    yield Row(f"{side}³ blobs, mesh", measured.wall_ms, figures)
