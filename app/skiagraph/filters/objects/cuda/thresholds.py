"""Thresholds and histograms on the GPU."""

from functools import cache
from pathlib import Path

import numpy as np

from skiagraph.core.timing import Work
from skiagraph.device import DeviceArray, Program, blocks, kernel
from skiagraph.device.structs import C_TYPES
from skiagraph.filters.objects.records import value_of

_THREADS = 256
_WINDOW = 8192


@cache
def program(dtype: np.dtype) -> Program:
    defines: dict[str, float | str] = {"VALUE": C_TYPES[dtype.name], "WINDOW": _WINDOW}
    return Program(Path(__file__).with_name("kernels") / "thresholds.cu", defines)


def threshold(values: DeviceArray, low: np.generic, high: np.generic, out: DeviceArray) -> None:
    kernel(program(values.dtype), "threshold")(
        blocks(values.size, 4 * _THREADS),
        _THREADS,
        *(values, np.uint32(values.size), low, high, out),
        work=Work(values.nbytes + out.nbytes, "bytes"),
    )


def _stride_over(name: str, values: DeviceArray, passes: int, *arguments: object) -> None:
    launch = kernel(program(values.dtype), name)
    grid = min(blocks(values.size, 4 * _THREADS), launch.resident_blocks(_THREADS)), passes
    launch(grid, _THREADS, values, np.uint32(values.size), *arguments, work=Work(values.nbytes, "bytes"))


def value_range(values: DeviceArray) -> tuple[float, float]:
    highs = DeviceArray(2, np.uint32).zero()
    _stride_over("value_range", values, 1, highs)
    low, high = highs.download()
    return tuple(value_of(np.array([~low, high]))) if high else (np.inf, -np.inf)


def histogram(values: DeviceArray, edges: np.ndarray) -> np.ndarray:
    bins = len(edges) - 1
    counts, scale = (
        DeviceArray(bins, np.uint32).zero(),
        2 * bins / max(float(edges[-1]) - float(edges[0]), 1e-35),
    )
    _stride_over("otsu_histogram", values, blocks(bins, _WINDOW), DeviceArray.of(edges), bins, scale, counts)
    return counts.download().astype(np.int64)
