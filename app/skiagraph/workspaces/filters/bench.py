"""Filters against their limits: a copy of the same volume, and the time that their arithmetic alone takes."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.render import Backend
from skiagraph.core.timing import timed
from skiagraph.device import DeviceArray, card, free_memory, kernel
from skiagraph.filters.calls import gaussian
from skiagraph.filters.cuda.tiling import median_tiling
from skiagraph.filters.cuda.variants import RATES
from skiagraph.filters.network import comparisons
from skiagraph.filters.notation import parse_step
from skiagraph.filters.operations import Method
from skiagraph.filters.running.choices import operations
from skiagraph.filters.running.pipeline import run_step
from skiagraph.filters.steps import Median
from skiagraph.jobs.bench.measure import Measured, Row, measure
from skiagraph.jobs.bench.noise import noise_volume
from skiagraph.jobs.bench.outside import beyond_kernels, bus_ms, command, python, wall_ms
from skiagraph.volume.model import Volume
from skiagraph.workspaces.filters import bench_components, bench_distance, bench_mesh

Case = tuple[str, Method]

_SMALL: list[Case] = [("box:size=3", "auto"), ("binomial:size=3", "auto")]
_MAIN: list[Case] = [
    *_SMALL,
    *((f"gaussian:sigma={sigma}", "auto") for sigma in (1, 2, 8)),
    ("median:size=3", "auto"),
]
_METHODS: list[Case] = [
    ("box:size=3", "naive"),
    ("box:size=3", "texture"),
    ("box:size=3", "shared"),
    ("box:size=3", "three-pass"),
    ("gaussian:sigma=1", "three-pass"),
    ("gaussian:sigma=2", "three-pass"),
]


def noise(side: int, dtype: str, backend: Backend) -> Any:
    """A cube of random voxels, of which eight planes repeat."""
    planes = np.random.default_rng(0).integers(0, 256, (8, side, side), np.uint8).astype(dtype)
    if backend == "cpu":
        return np.tile(planes, (side // 8, 1, 1))
    cube = DeviceArray((side,) * 3, dtype)
    cube[:8].upload(planes)
    for z in range(8, side, 8):
        cube[z : z + 8].copy_from(cube[:8])
    return cube


def time_copy(source: Any, backend: Backend) -> float:
    ops = operations(backend)

    def copy() -> None:
        if backend == "cuda":
            out.copy_from(source)
        else:
            with timed("copy"):
                np.copyto(out, source)

    with ops.borrowed(source.shape, source.dtype) as out:
        ms = measure(copy, backend).ms
    ops.close()
    return ms


@cache
def _per_ms(operation: str) -> float:
    """The rate of one of the kernels of rates.cu."""
    repeat, turns = kernel(RATES, operation), 2**15
    grid = repeat.resident_blocks(256)
    values = DeviceArray(256 * grid, np.float32)
    return values.size * turns / measure(lambda: repeat(grid, 256, values, turns, 0.001), "cuda").ms


def _arithmetic_ms(source: DeviceArray, text: str) -> float:
    """One multiply-add for each weight along each axis, or a median's comparisons."""
    step = parse_step(text)
    if isinstance(step, Median):
        tiling = median_tiling(step.size, source.dtype.itemsize, card().capability)
        return source.size * comparisons(step.size, tiling.lines) / tiling.columns / _per_ms("comparisons")
    return (
        source.size * sum(2 * step.reach((1, 1, 1), axis) + 1 for axis in range(3)) / _per_ms("multiply_adds")
    )


def time_step(
    source: Any, text: str, backend: Backend, method: Method = "auto", repeats: int = 7
) -> Measured:
    ops, step = operations(backend, method=method), parse_step(text)
    with ops.borrowed(source.shape, step.dtype(source.dtype)) as out:
        measured = measure(lambda: run_step(ops, step, source, (1, 1, 1), out), backend, repeats)
    ops.close()
    return measured


def _volumes(backend: Backend, quick: bool) -> Iterator[tuple[int, str, list[Case]]]:
    if quick:
        yield 32, "float32", _MAIN[:3]
    elif backend == "cpu":
        yield from itertools.product([256], ["float32", "uint8"], [_MAIN])
    else:
        side = 512 if free_memory() > 3 << 30 else 256
        yield side, "float32", _MAIN + _METHODS
        yield side, "uint8", _MAIN
        yield 2 * side, "uint8", _SMALL


def _in_slabs(source: DeviceArray) -> Row:
    """From host to host within a quarter of the memory, against a plain upload and download."""
    voxels, out = source.download(), source.download()
    plain_ms = measure(lambda: source.upload(voxels).download(out), "cuda", 1).wall_ms
    ms = measure(lambda: gaussian(voxels, 1, out=out, memory_bytes=source.nbytes // 2), "cuda", 1).wall_ms
    return Row(
        f"{len(voxels)}³ {source.dtype} gaussian:sigma=1, in slabs", ms, {"x transfers": ms / plain_ms}
    )


def run(backend: Backend, quick: bool) -> Iterator[Row]:
    for side, dtype, cases in _volumes(backend, quick):
        source = noise(side, dtype, backend)
        copy_ms = time_copy(source, backend)
        yield Row(f"{side}³ {dtype} copy", copy_ms, {"GB/s": 2 * source.nbytes / copy_ms / 1e6})
        for text, method in cases:
            measured = time_step(source, text, backend, method)
            figures: dict[str, float | str] = {"x copy": measured.ms / copy_ms}
            if backend == "cuda":
                figures["arithmetic ms"] = _arithmetic_ms(source, text)
                figures["x limit"] = measured.ms / max(copy_ms, _arithmetic_ms(source, text))
            if used := [span.resources for span in measured.spans.values() if span.resources]:
                figures["registers"] = "/".join(str(kernel.registers) for kernel in used)
                figures["shared KiB"] = "/".join(f"{kernel.shared_bytes / 1024:.0f}" for kernel in used)
                figures["occupancy"] = "/".join(f"{kernel.occupancy:.0%}" for kernel in used)
                figures["spilled bytes"] = str(sum(kernel.local_bytes for kernel in used))
            suffix = "" if method == "auto" else f", {method}"
            yield Row(f"{side}³ {dtype} {text}{suffix}", measured.ms, figures)
        if backend == "cuda":
            if source.nbytes >= 1 << 30:
                yield _in_slabs(source)
            source.free()
    for part in (bench_components, bench_distance, bench_mesh):
        yield from part.run(backend, quick)


def dragged_data(backend: Backend, quick: bool) -> Volume:
    return noise_volume(32 if quick else 512 if backend == "cuda" else 256)


_ONE_CACHED_FUNCTION = """
import numba, numpy

@numba.njit(cache=True)
def total(values):
    return values.sum()

total(numpy.ones(8))
"""


def whole(backend: Backend, quick: bool, folder: Path) -> Iterator[Row]:
    repeats = 1 if quick else 5
    if backend == "cuda":
        voxels = noise_volume(32 if quick else 512).data.astype(np.int16)
        on_card = DeviceArray.of(voxels.astype(np.float32))
        yield beyond_kernels("Gaussian 2, on the card", lambda _: gaussian(on_card, 2, on_device=True), 50)
        yield _numpy_to_numpy(voxels)
    yield command(
        f"filter ct.nii.gz gaussian:sigma=2 -o o.nii.gz --backend {backend}", folder, 1 if quick else 3
    )
    np.save(folder / "tiny.npy", np.ones((8, 8, 8), np.float32))
    (folder / "script.py").write_text(_ONE_CACHED_FUNCTION)
    tiny = command("filter tiny.npy gaussian -o o.npy --backend cpu", folder, repeats)
    script = wall_ms(lambda: python(["script.py"], folder), repeats)
    yield Row(
        tiny.case, tiny.ms, tiny.figures | {"times a script with one cached function": tiny.ms / script}
    )


def _numpy_to_numpy(voxels: np.ndarray) -> Row:
    ms = wall_ms(lambda: gaussian(voxels, 2))
    figures: dict[str, float | str] = {"times the bus's round trip": ms / sum(bus_ms(voxels))}
    with suppress(ImportError):
        cupy, ndimage = import_module("cupy"), import_module("cupyx.scipy.ndimage")
        theirs = wall_ms(lambda: ndimage.gaussian_filter(cupy.asarray(voxels), 2).get())
        figures["times as fast as CuPy"] = theirs / ms
    return Row(f"Gaussian 2 of {len(voxels)}^3 int16, NumPy to NumPy", ms, figures)
