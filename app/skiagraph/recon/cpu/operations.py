"""`contract.Operations` on NumPy's arrays."""

import math
from typing import Any

import numpy as np

from skiagraph.core.parallel import spread
from skiagraph.core.timing import Work, timed
from skiagraph.device import DeviceArray, blocks
from skiagraph.files.limits import memory_bytes
from skiagraph.files.scratch import is_large, large_array
from skiagraph.recon.contract import Weighting, is_upright
from skiagraph.recon.cpu import back_projection, pointwise
from skiagraph.recon.geometry import Grid
from skiagraph.xray.cpu.projection import PAD
from skiagraph.xray.cpu.tracing import trace
from skiagraph.xray.cpu.transpose import add_transpose
from skiagraph.xray.rays import Rays, Views

_LEAST_LINE = 12  # slices; with fewer, setting a line up costs more than it saves
_NONE = np.zeros(0, np.float32)
_f32 = np.float32


class CpuOperations:
    def room(self) -> int:
        return memory_bytes() // 4

    def zeros(self, shape: tuple[int, ...]) -> np.ndarray:
        if not is_large(4 * math.prod(shape)):
            return np.zeros(shape, np.float32)
        return large_array(shape, np.float32)  # a new file holds zeros

    def put(self, array: Any) -> np.ndarray:
        return (
            array.download() if isinstance(array, DeviceArray) else np.require(array, np.float32, ["C", "W"])
        )

    def get(self, array: np.ndarray) -> np.ndarray:
        return array

    def crop(self, volume: np.ndarray, corner: tuple[int, ...], shape: tuple[int, ...]) -> np.ndarray:
        result = self.zeros(shape)
        result[...] = volume[
            *(slice(first, first + count) for first, count in zip(corner, shape, strict=True))
        ]
        return result

    def weigh(self, pictures: np.ndarray, weighting: Weighting, rows: int) -> np.ndarray:
        into = np.empty((len(pictures), rows, pictures.shape[2]), np.float32)
        tables = self.put(weighting.weights), self.put(weighting.tangents), weighting.sources
        with timed("weigh", Work(2 * into.nbytes, "bytes")):
            spread(pointwise.weigh, len(into), into, pictures, _f32(weighting.hardening), *tables)
        return into

    def filter(self, into: np.ndarray, pictures: np.ndarray, matrix: np.ndarray) -> None:
        with timed("ramp filter"):
            np.matmul(pictures.reshape(-1, len(matrix)), matrix, out=into.reshape(-1, matrix.shape[1]))

    def back_project(
        self,
        volume: np.ndarray,
        pictures: np.ndarray,
        matrices: np.ndarray,
        *,
        by_depth: bool,
        baseline: bool = False,
    ) -> None:
        (deep, high, wide), (count, rows, columns) = volume.shape, pictures.shape
        matrices = np.ascontiguousarray(matrices)
        with timed("back-project", Work(volume.size * count, "samples")):
            if baseline or deep < _LEAST_LINE or not is_upright(matrices):
                spread(back_projection.by_voxels, deep * high, volume, pictures, matrices, by_depth)
                return
            standing = self.zeros((count, columns + 3, rows + 3))
            spread(back_projection.stand_up, count, standing, pictures)
            tiles = blocks(wide, back_projection.TILE[0]) * blocks(high, back_projection.TILE[1])
            spread(
                back_projection.by_lines, tiles, volume, standing, matrices, by_depth, chunks_per_thread=16
            )

    def project(self, volume: np.ndarray, grid: Grid, views: Views) -> np.ndarray:
        sums = np.empty((1, len(views), views.rows, views.columns), np.float32)
        with timed("project"):
            voxels = np.ascontiguousarray(np.pad(volume.transpose(1, 2, 0), PAD))
            trace(sums, voxels, _rays(grid, views), np.zeros((2, 3)), "joseph", "xray", None)
        return sums[0]

    def transpose(self, volume: np.ndarray, grid: Grid, views: Views, pictures: np.ndarray) -> None:
        voxels = self.zeros(tuple(volume.shape[axis] + 2 * PAD for axis in (1, 2, 0)))
        add_transpose(voxels, _rays(grid, views), pictures)
        volume += voxels[PAD:-PAD, PAD:-PAD, PAD:-PAD].transpose(2, 0, 1)

    def blend(
        self,
        into: np.ndarray,
        a: float,
        x: np.ndarray,
        b: float,
        y: np.ndarray,
        divisor: np.ndarray | None = None,
        plus: float = 0,
        lowest: float = -math.inf,
    ) -> None:
        by = _NONE if divisor is None else divisor.ravel()
        with timed("blend", Work(3 * into.nbytes, "bytes")):
            terms = _f32(a), x.ravel(), _f32(b), y.ravel(), by, _f32(plus), _f32(lowest)
            spread(pointwise.blend, into.size, into.ravel(), *terms)

    def dot(self, x: np.ndarray, y: np.ndarray) -> float:
        return sum(spread(pointwise.dot, x.size, x.ravel(), y.ravel()))

    def denoise(
        self, into: np.ndarray, noisy: np.ndarray, dual: np.ndarray, weight: float, lowest: float
    ) -> None:
        with timed("total variation"):
            spread(pointwise.primal, len(into), into, noisy, dual, _f32(lowest))
            spread(pointwise.ascend, len(into), dual, into, _f32(weight))

    def show(self, target: np.ndarray, array: np.ndarray, upside_down: bool) -> None:
        target[...] = array.reshape(target.shape)[:: -1 if upside_down else 1]

    def close(self) -> None:
        pass


def _rays(grid: Grid, views: Views) -> Rays:
    """The tracer is fastest with heights along its x."""
    deep, high, wide = grid.shape
    return Rays.of(views, grid.affine[:, [2, 0, 1, 3]], (high, wide, deep))
