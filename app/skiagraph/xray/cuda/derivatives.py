"""Derivatives of `joseph` by pose, and its transpose, on the GPU."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from skiagraph.device import DeviceArray, Program, blocks, card, kernel
from skiagraph.device.structs import FLOAT3, struct
from skiagraph.xray import formulas
from skiagraph.xray.cuda.structs import GRID, VIEW
from skiagraph.xray.rays import BRICK, Rays

_MOTIONS = struct("Motions", columns=(FLOAT3, (6, 4)))
_SAMPLES_PER_MULTIPROCESSOR = 2**23  # in one launch, which a display's watchdog limits
_TILE = 16, 8

PROGRAM = Program(
    Path(__file__).parent / "kernels" / "derivatives.cu",
    {"BRICK": BRICK},
    structs=(GRID, VIEW, _MOTIONS),
    formulas=formulas,
)


def _launches(rays: Rays) -> Iterator[tuple[tuple[int, int, int], int, int]]:
    """Each one's grid, first view and first row."""
    bands = max(
        _SAMPLES_PER_MULTIPROCESSOR
        * card().multiprocessors
        // (_TILE[1] * rays.columns * max(rays.counts.tolist())),
        1,
    )
    tall = blocks(rays.rows, _TILE[1])
    views = max(bands // tall, 1)
    for view in range(0, len(rays), views):
        for band in range(0, tall, bands):
            yield (
                (min(views, len(rays) - view), blocks(rays.columns, _TILE[0]), min(bands, tall - band)),
                view,
                band * _TILE[1],
            )


def differentiate(
    pictures: DeviceArray, grid: np.ndarray, rays: Rays, views: DeviceArray, motions: np.ndarray, gain: float
) -> None:
    """`views` are the rays' packed ones. The rest is as in `cpu.tracing.differentiate`."""
    packed, size = np.array((motions.swapaxes(1, 2),), _MOTIONS), rays.rows * rays.columns
    for shape, view, row in _launches(rays):
        into = (
            np.uint64(pictures.pointer + 4 * view * size),
            np.uint64(len(rays) * size),
            rays.rows,
            rays.columns,
            row,
        )
        kernel(PROGRAM, "differentiate")(
            shape, (32, 4), grid, views[view:], packed, gain, *into, label="derivatives"
        )


def add_transpose(voxels: DeviceArray, rays: Rays, views: DeviceArray, pictures: DeviceArray) -> None:
    grid = np.array((0, (0, 0, 0), 0, 0, *voxels.shape[::-1], 0), GRID)
    for shape, view, row in _launches(rays):
        kernel(PROGRAM, "transpose")(
            shape, (32, 4), grid, views[view:], voxels, pictures[view:], rays.rows, rays.columns, row
        )
