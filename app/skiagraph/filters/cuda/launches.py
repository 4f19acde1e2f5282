"""Launching a filter kernel over a volume."""

from typing import Any, NamedTuple

import numpy as np

from skiagraph.device import DeviceArray, Kernel, Texture, blocks
from skiagraph.filters.cuda.structs import BLEND, GRID
from skiagraph.filters.cuda.tiling import Tiling, stream_depth
from skiagraph.filters.operations import Separable, traffic
from skiagraph.filters.taps import FIXED_ONE, MODES, Mode


class Launch(NamedTuple):
    """A kernel whose arguments begin with its input, its output and `struct Grid`."""

    kernel: Kernel
    source: DeviceArray
    out: DeviceArray
    mode: Mode
    label: str
    cost: int
    """About how many instructions a voxel takes."""

    def tiled(
        self,
        tile: tuple[int, int, int],
        block: tuple[int, ...],
        *arguments: Any,
        shared_bytes: int = 0,
        texture: Texture | None = None,
    ) -> None:
        """A block for each `tile` (z, y, x) of the volume. Can be cancelled."""
        (nz, ny, nx), (depth, height, width) = self.source.shape, tile
        count = blocks(nz, depth) * blocks(ny, height) * blocks(nx, width)
        for part in self.kernel.parts(count, block, depth * height * width * self.cost, shared_bytes):
            grid = np.array((nz, ny, nx, MODES.index(self.mode), part.start), GRID)
            self.kernel(
                len(part),
                block,
                *(texture or self.source, self.out, grid, *arguments),
                shared_bytes=shared_bytes,
                label=self.label,
                work=traffic(self.source, self.out, share=len(part) / count),
            )

    def streamed(self, tiling: Tiling, shared_bytes: int, z_radius: int, *arguments: Any) -> None:
        """For a kernel whose blocks stream along z."""
        nz, ny, nx = self.source.shape
        tiles = blocks(nx, tiling.width) * blocks(ny, tiling.height)
        resident = self.kernel.resident_blocks(tiling.threads, shared_bytes)
        depth = stream_depth(nz, tiles, resident, 2 * z_radius + tiling.stages, tiling.depth)
        tile = depth, tiling.height, tiling.width
        self.tiled(tile, (tiling.threads,), depth, *arguments, shared_bytes=shared_bytes)


def rows_are_aligned(*arrays: DeviceArray | None) -> bool:
    """Whether every row starts on 16 bytes."""
    return all(a is None or (a.pointer | a.shape[2] * a.dtype.itemsize) % 16 == 0 for a in arrays)


def make_whole(taps: np.ndarray) -> None:
    """Turn the gain and coefficients of a `struct Taps` into the WHOLE numbers of separable.cuh."""
    for floats in taps["gain"], taps["coefficient"]:
        floats.view(np.int32)[...] = floats * FIXED_ONE


def blend_of(job: Separable[DeviceArray]) -> np.ndarray:
    return np.array((0 if job.other is None else job.other.argument, job.amount), BLEND)
