"""Choosing and launching a kernel of `kernels/back_project.cu`."""

from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.timing import Work
from skiagraph.device import DeviceArray, Program, Texture, blocks, card, kernel
from skiagraph.device.structs import pointer, struct
from skiagraph.recon.contract import is_upright
from skiagraph.recon.geometry import Grid

_TILE = {"WIDE": 16, "HIGH": 16, "DEEP": 32, "RUN": 3}
_MOST_VIEWS = 256
_MOST_SHARED_BYTES = 56 * 2**10
_UPDATES_PER_MULTIPROCESSOR = 2**27  # in one launch, which a display's watchdog limits
_JOB = struct(
    "Job",
    volume=pointer("float"),
    pictures=pointer("const float"),
    matrices=pointer("const float4"),
    **dict.fromkeys(("nx", "ny", "nz", "columns", "rows", "views", "first_slice", "by_depth"), "i4"),
)
PROGRAM = Program(
    Path(__file__).parent / "kernels" / "back_project.cu",
    {**_TILE, "MOST_VIEWS": _MOST_VIEWS},
    structs=[_JOB],
)


def back_project(
    volume: DeviceArray,
    pictures: DeviceArray,
    matrices: np.ndarray,
    on_card: DeviceArray,
    by_depth: bool,
    baseline: bool,
) -> None:
    """`on_card` holds the matrices."""
    (deep, high, wide), (count, rows, columns) = volume.shape, pictures.shape
    name, tile, block, shared, most = "by_voxels", (32, 8, 1), (32, 8), 0, count
    more: Any = ()
    if is_upright(matrices) and baseline:
        name, tile, block, most = "by_texture", (16, 16, 16), (16, 16), min(count, _MOST_VIEWS)
        more = (Texture((most, rows, columns), np.float32, layered=True),)
    elif is_upright(matrices) and 4 * deep >= _TILE["DEEP"]:
        pitch, height = _cells(matrices, volume.shape)
        if 16 * pitch * height <= _MOST_SHARED_BYTES:
            tile = _TILE["WIDE"], _TILE["HIGH"], _TILE["DEEP"]
            name, block, shared, most = "by_tiles", (tile[0] * tile[1], 1), 16 * pitch * height, _MOST_VIEWS
            more = (pitch,)
    budget = _UPDATES_PER_MULTIPROCESSOR * card().multiprocessors
    for first in range(0, count, most):
        some = pictures[first : first + most]
        if name == "by_texture":
            more[0].fill(some)
        step = tile[2] * max(budget // (some.shape[0] * high * wide * tile[2]), 1)
        for z in range(0, deep, step):
            arrays = volume.argument, some.argument, on_card[first:].argument
            job = np.array((*arrays, wide, high, deep, columns, rows, some.shape[0], z, by_depth), _JOB)
            slices = min(step, deep - z)
            grid = blocks(wide, tile[0]), blocks(high, tile[1]), blocks(slices, tile[2])
            work = Work(some.shape[0] * slices * high * wide, "samples")
            kernel(PROGRAM, name)(
                grid, block, job, *more, shared_bytes=shared, label="back-project", work=work
            )


def _cells(matrices: np.ndarray, shape: tuple[int, ...]) -> tuple[int, int]:
    """The columns and rows of shared memory that hold the pixels under any tile."""
    ends = matrices @ Grid((shape[0] + _TILE["DEEP"], *shape[1:]), np.eye(4)).corners
    pixels, nearest = ends[:, :2, None] / ends[:, 2:, None], ends[:, 2].min(axis=1)
    slopes = abs(matrices[:, :2, :3, None] - pixels * matrices[:, 2:, :3, None]).max(axis=3)
    sides = [_TILE[name] - 1 for name in ("WIDE", "HIGH", "DEEP")]
    columns, rows = (int(one) + 3 for one in (slopes @ sides / nearest[:, None]).max(axis=0))
    return blocks(columns - 4, 8) * 8 + 4, blocks(rows, _TILE["RUN"]) * _TILE["RUN"]
