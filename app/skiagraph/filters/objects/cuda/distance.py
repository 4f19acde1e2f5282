"""Squared distances on the GPU."""

import math
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.device import DeviceArray, Program, blocks, kernel
from skiagraph.device.structs import C_TYPES
from skiagraph.filters.objects.scratch import scratch
from skiagraph.filters.operations import FLOAT, traffic

_RUN = 8
_BLOCK = 32, 8


@cache
def program(dtype: np.dtype) -> Program:
    return Program(Path(__file__).parent / "kernels/distance.cu", {"VOXEL": C_TYPES[dtype.name], "RUN": _RUN})


def squares(
    source: DeviceArray,
    weights: tuple[float, ...],
    cap: float,
    out: DeviceArray,
    *,
    outside: bool = False,
    nearest: DeviceArray | None = None,
    root_unit: float = 0.0,
) -> None:
    """To the nearest voxel that is not of a voxel's own object or, if `outside`, that is of any object.

    `nearest` gets that voxel's label, or 0 at the cap. With a `root_unit`, `out` gets distances in it.
    """
    nz, ny, nx = source.shape

    def across(name: str, run: int, axis: int, before: DeviceArray, after: DeviceArray, *more: Any) -> None:
        search, length = kernel(program(source.dtype), name), source.shape[axis]
        lines, stride = source.size // length, math.prod(source.shape[axis + 1 :])
        count = blocks(lines, _BLOCK[0]) * blocks(length, run * _BLOCK[1])
        reach = int(min(2 * math.sqrt(cap / weights[axis]) + 8, length))
        for part in search.parts(count, _BLOCK, math.prod(_BLOCK) * reach * (run + 8)):
            search(
                len(part),
                _BLOCK,
                *(before, after, np.uint32(part.start), np.uint32(lines), length, np.uint32(stride)),
                *(weights[axis], *more),
                label=f"distance, {'zy'[axis]} pass",
                work=traffic(before, after, share=len(part) / count),
            )

    kernel(program(source.dtype), "distance_along_rows")(
        blocks(nz * ny, 8),
        256,
        *(source, out, nearest, np.uint32(nz * ny), nx, weights[2], cap, outside),
        label="distance, x pass",
        work=traffic(source, out, nearest),
    )
    with ExitStack() as held:
        between = held.enter_context(scratch(source, source.shape, FLOAT))
        if nearest is not None:
            labels = held.enter_context(scratch(source, source.shape, np.uint32))
            across("distance_to_labels", 1, 1, out, between, cap, nearest, labels)
            across("distance_to_labels", 1, 0, between, out, cap, labels, nearest)
        elif outside or source.dtype == np.uint8:
            across("distance_across_rows", _RUN, 1, out, between, 0.0)
            across("distance_across_rows", _RUN, 0, between, out, root_unit)
        else:
            across("distance_within_labels", 1, 1, out, between, 0.0, source)
            across("distance_within_labels", 1, 0, between, out, root_unit, source)


def choose(
    squares: DeviceArray, cap: float, near: DeviceArray | int, far: DeviceArray | int, out: DeviceArray
) -> None:
    first, second = ((None, choice) if isinstance(choice, int) else (choice, 0) for choice in (near, far))
    kernel(program(out.dtype), "choose_by_distance")(
        blocks(out.size, 256),
        256,
        *(squares, out, np.uint64(out.size), cap, *first, *second),
        label="ball",
        work=traffic(squares, out, first[0] or second[0]),
    )
