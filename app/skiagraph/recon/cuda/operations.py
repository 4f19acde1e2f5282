"""`contract.Operations` on the card's arrays."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.timing import Work
from skiagraph.device import Buffers, DeviceArray, Program, Target, Texture, blocks, card, free_memory, kernel
from skiagraph.recon import formulas
from skiagraph.recon.contract import TV_STEP, Weighting
from skiagraph.recon.cuda import back_projection
from skiagraph.recon.geometry import Grid
from skiagraph.xray.cuda.derivatives import add_transpose
from skiagraph.xray.cuda.projection import DETECTOR, projector
from skiagraph.xray.cuda.structs import GRID, packed_views
from skiagraph.xray.rays import Rays, Views

_KERNELS = Path(__file__).parent / "kernels"
_POINTWISE, _FILTER = Program(_KERNELS / "pointwise.cu", formulas=formulas), Program(_KERNELS / "filter.cu")
_SAMPLES_PER_MULTIPROCESSOR = 2**25  # in one launch, which a display's watchdog limits
_FILTER_STEPS_PER_MULTIPROCESSOR = 2**30
_RAY_TILE = 16, 32


def programs() -> Iterable[Program]:
    return _POINTWISE, _FILTER, back_projection.PROGRAM


class CudaOperations:
    def __init__(self) -> None:
        self._tables = Buffers()
        self._textures: dict[int | None, Texture] = {}
        self._show = kernel(_POINTWISE, "show")

    def room(self) -> int:
        return int(0.8 * free_memory())

    def zeros(self, shape: tuple[int, ...]) -> DeviceArray:
        return DeviceArray(shape, np.float32).zero()

    def put(self, array: Any) -> DeviceArray:
        return array if isinstance(array, DeviceArray) else DeviceArray.of(np.asarray(array, np.float32))

    def get(self, array: DeviceArray) -> np.ndarray:
        return array.download()

    def crop(self, volume: DeviceArray, corner: tuple[int, ...], shape: tuple[int, ...]) -> DeviceArray:
        result = DeviceArray(shape, np.float32)
        self._each("crop", shape, result, volume, *volume.shape[::-1], *corner[::-1], arrays=2)
        return result

    def _table(self, name: str, values: np.ndarray) -> DeviceArray:
        """In memory that is kept, since freeing waits for the card."""
        values = values if values.dtype.names else values.astype(np.float32)
        return self._tables.at_least(name, values.shape, values.dtype).upload(values)

    def _each(
        self,
        name: str,
        shape: tuple[int, ...],
        *arguments: Any,
        arrays: int,
        block: tuple[int, ...] = (64, 4, 1),
    ) -> None:
        """A thread for each element of so many `arrays`."""
        grid, work = map(blocks, shape[::-1], block), Work(4 * arrays * math.prod(shape), "bytes")
        kernel(_POINTWISE, name)([*grid], block, *shape[::-1], *arguments, work=work)

    def weigh(self, pictures: DeviceArray, weighting: Weighting, rows: int) -> DeviceArray:
        count, given_rows, columns = pictures.shape
        into = DeviceArray((count, rows, columns), np.float32)
        tables = self._table("weights", weighting.weights), self._table("tangents", weighting.tangents)
        sources = None if weighting.sources is None else self._table("sources", weighting.sources)
        self._each(
            "weigh",
            into.shape,
            into,
            pictures,
            given_rows,
            float(weighting.hardening),
            *tables,
            sources,
            arrays=2,
        )
        return into

    def filter(self, into: DeviceArray, pictures: DeviceArray, matrix: DeviceArray) -> None:
        inner, columns = matrix.shape
        results, lines = (
            into.view((into.size // columns, columns)),
            pictures.view((into.size // columns, inner)),
        )
        step = 128 * min(
            blocks(_FILTER_STEPS_PER_MULTIPROCESSOR * card().multiprocessors, 128 * matrix.size), 65535
        )
        for first in range(0, lines.shape[0], step):
            rows = min(step, lines.shape[0] - first)
            arguments = results[first:], lines[first:], matrix, rows, inner, columns
            grid = blocks(columns, 128), blocks(rows, 128)
            kernel(_FILTER, "filter")(grid, 256, *arguments, label="ramp filter")

    def back_project(
        self,
        volume: DeviceArray,
        pictures: DeviceArray,
        matrices: np.ndarray,
        *,
        by_depth: bool,
        baseline: bool = False,
    ) -> None:
        on_card = self._table("matrices", matrices)
        back_projection.back_project(volume, pictures, matrices, on_card, by_depth, baseline)

    def project(self, volume: DeviceArray, grid: Grid, views: Views) -> DeviceArray:
        rays, pictures = Rays.of(views, grid.affine, grid.shape), DeviceArray(views.shape, np.float32)
        packed, detector = packed_views(rays), np.zeros((), DETECTOR)
        detector["gain"] = 1
        voxels, on_card = self._laid_out(volume, rays), self._table("views", packed)
        target = Target(views.rows, views.columns, int(pictures.argument))
        samples = views.rows * views.columns * max(grid.shape)
        step = max(_SAMPLES_PER_MULTIPROCESSOR * card().multiprocessors // samples, 1)
        tiles = blocks(views.columns, _RAY_TILE[0]), blocks(views.rows, _RAY_TILE[1])
        trace, block = (
            kernel(projector("joseph", "xray", "float32"), "project"),
            (32, _RAY_TILE[0] // 8, _RAY_TILE[1] // 4),
        )
        for first in range(0, len(views), step):
            some = on_card[first : first + step]
            trace((some.shape[0], *tiles), block, target, voxels, detector, packed[0], some, 0)
        return pictures

    def _laid_out(self, volume: DeviceArray, rays: Rays) -> np.ndarray:
        """As a layered texture across each axis that rays may follow. A 3D one is read half as fast."""
        voxels = np.zeros((), GRID)
        voxels["nz"], voxels["ny"], voxels["nx"] = volume.shape
        if max(volume.shape) > card().max_texture_layered[0]:
            voxels["volume"] = self._texture(None, volume.shape).fill(volume).argument
            return voxels
        corners = [(column, row, 1) for column in (0, rays.columns) for row in (0, rays.rows)]
        headings = np.array(corners) @ rays.matrices[:, 1]
        # Rays are level, unless they fail to stay on one side of the diagonal for x or y.
        level = (
            (np.sign(headings[:, :1, :2]) * headings[..., :2] > abs(headings[..., 2:]))
            .all(axis=1)
            .any(axis=1)
        )
        for axis in range(2 if level.all() else 3):
            others = list(volume.shape)
            planes = self._texture(axis, (others.pop(2 - axis), *others))
            self._each("lay_out", volume.shape, planes.surface, volume, axis, arrays=2, block=(8, 16, 8))
            voxels["planes"][axis] = planes.argument
        return voxels

    def _texture(self, axis: int | None, shape: tuple[int, ...]) -> Texture:
        if axis not in self._textures or self._textures[axis].shape != shape:
            self._textures.pop(axis, None)
            self._textures[axis] = Texture(shape, np.float32, layered=axis is not None)
        return self._textures[axis]

    def transpose(self, volume: DeviceArray, grid: Grid, views: Views, pictures: DeviceArray) -> None:
        rays = Rays.of(views, grid.affine, grid.shape)
        add_transpose(volume, rays, self._table("views", packed_views(rays)), pictures)

    def blend(
        self,
        into: DeviceArray,
        a: float,
        x: DeviceArray,
        b: float,
        y: DeviceArray,
        divisor: DeviceArray | None = None,
        plus: float = 0,
        lowest: float = -math.inf,
    ) -> None:
        self._each(
            "blend", into.shape, into, float(a), x, float(b), y, divisor, float(plus), float(lowest), arrays=3
        )

    def dot(self, x: DeviceArray, y: DeviceArray) -> float:
        grid = min(blocks(x.size, 2048), 16 * card().multiprocessors)
        sums = self._tables.at_least("sums", 8 * grid, np.float32)
        kernel(_POINTWISE, "dot")(grid, 256, sums, x, y, np.uint64(x.size), work=Work(2 * x.nbytes, "bytes"))
        with np.errstate(invalid="ignore"):
            return float(sums.download().sum(dtype=float))

    def denoise(
        self, into: DeviceArray, noisy: DeviceArray, dual: DeviceArray, weight: float, lowest: float
    ) -> None:
        self._each("primal", into.shape, into, noisy, dual, float(lowest), arrays=5)
        self._each("ascend", into.shape, dual, into, float(weight), TV_STEP, arrays=7)

    def show(self, target: Target, array: DeviceArray, upside_down: bool) -> None:
        grid = blocks(target.columns, 32), blocks(target.rows, 8)
        self._show(grid, (32, 8), target, array, upside_down)

    def close(self) -> None:
        self._tables.free()
        self._textures.clear()
