"""Cropping and resampling on the GPU."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from skiagraph.device import DeviceArray, Program, blocks, kernel
from skiagraph.device.structs import C_TYPES
from skiagraph.filters.objects.scratch import scratch
from skiagraph.filters.operations import FLOAT, traffic


@cache
def program(source: np.dtype, out: np.dtype) -> Program:
    types = {"IN": C_TYPES[source.name], "OUT": C_TYPES[out.name]}
    return Program(Path(__file__).parent / "kernels/resampling.cu", types)


def gather(source: DeviceArray, indices: Sequence[np.ndarray], out: DeviceArray, label: str) -> None:
    """The voxels at these indices along z, y and x. An index of -1 gives zero."""
    with scratch(out, (sum(out.shape),), np.int32) as table:
        table.upload(np.concatenate(indices, dtype=np.int32))
        kernel(program(source.dtype, source.dtype), "gather_voxels")(
            blocks(out.size, 256),
            256,
            *(source, out, *source.shape[1:], *out.shape, table),
            label=label,
            work=traffic(out, out),
        )


def interpolate(
    source: DeviceArray, axis: int, firsts: np.ndarray, weights: np.ndarray, out: DeviceArray
) -> None:
    name = out.dtype.name
    limits = (0, 0) if out.dtype == FLOAT else (np.iinfo(name).min, np.iinfo(name).max)
    lines = source.shape[axis], out.shape[axis], np.uint32(math.prod(out.shape[axis + 1 :]))
    with scratch(out, firsts.shape, np.int32) as starts, scratch(out, weights.shape, np.float64) as table:
        tables = starts.upload(firsts.astype(np.int32)), table.upload(weights), weights.shape[1]
        kernel(program(source.dtype, out.dtype), "weigh_voxels")(
            blocks(out.size, 256),
            256,
            *(source, out, np.uint64(out.size), *lines, *tables, *map(float, limits)),
            label=f"resample, {'zyx'[axis]} pass",
            work=traffic(source, out),
        )
