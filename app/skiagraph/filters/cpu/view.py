"""The workspace's panes on the CPU."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from skiagraph.core.parallel import spread
from skiagraph.core.render import Picture, Request, Viewport
from skiagraph.core.timing import timed
from skiagraph.device import blocks
from skiagraph.files.limits import memory_bytes
from skiagraph.filters.cpu import view_kernels as kernels
from skiagraph.filters.cpu.operations import CpuOperations, as_voxels
from skiagraph.filters.operations import traffic
from skiagraph.filters.params import FilterParams
from skiagraph.filters.view.geometry import SOLID
from skiagraph.filters.view.histogram import BINS
from skiagraph.filters.view.renderer import FilterRenderer, Level, Range, Shading
from skiagraph.volume.model import Volume

_DRAFT_VOXELS = 1_500_000
_RAYS = {True: 170**2, False: 600**2}  # in a draft, and otherwise
_IVORY = np.array([255, 240, 214], np.float32)


def _brick_maxima(block: np.ndarray) -> np.ndarray:
    """The greatest value within one cell of each 8 x 8 x 8 brick, with a spare brick for the far faces."""
    for axis in range(3):
        planes = np.moveaxis(block, axis, 0)
        tops = [planes[max(start - 1, 0) : start + 9].max(axis=0) for start in range(0, len(planes) + 1, 8)]
        block = np.stack(tops, axis)
    return np.ascontiguousarray(block / np.float32(65535))


class CpuRenderer(FilterRenderer[np.ndarray]):
    measures_drafts = True
    longest_block = 320

    def __init__(self, volume: Volume) -> None:
        super().__init__(volume, CpuOperations())

    def _first_level(self) -> Level[np.ndarray]:
        factor = self._preview_factor(memory_bytes(), "This computer's memory")
        return self._level_of(self._reduced(factor), factor)

    @cached_property
    def _coarse(self) -> Level[np.ndarray]:
        factor = math.ceil((math.prod(self.volume.shape) / _DRAFT_VOXELS) ** (1 / 3))
        return self.full if factor <= self.full.factor else self._level_of(self._reduced(factor), factor)

    def _choose_level(self, request: Request[FilterParams]) -> Level[np.ndarray]:
        plan = self.plan(request.params).coarsened(self.full.factor)
        return (
            self._coarse if request.draft and self.full.results.valid(plan) < len(plan.steps) else self.full
        )

    def _survey(
        self, kernel: Any, voxels: np.ndarray, minus: np.ndarray | None, *arguments: Any
    ) -> np.ndarray:
        volumes = (as_voxels(voxels), (0, 0) if minus is None else as_voxels(minus))
        with timed("histogram", traffic(voxels, minus)):
            return np.array(
                spread(kernel, blocks(voxels.size, kernels.CHUNK), *volumes, voxels.size, *arguments)
            )

    def _extremes(self, voxels: np.ndarray, minus: np.ndarray | None) -> Range:
        lows, highs = self._survey(kernels.extremes, voxels, minus).T
        return float(lows.min()), float(highs.max())

    def _count(self, voxels: np.ndarray, minus: np.ndarray | None, start: float, width: float) -> np.ndarray:
        return self._survey(kernels.histogram, voxels, minus, start, width, BINS).sum(axis=(0, 1))[:BINS]

    def _fill_block(self, shape: tuple[int, ...], factors: tuple[int, ...], shading: Shading) -> None:
        self._block = np.empty(shape, np.uint16)
        with timed("3D block", traffic(self.after, self._block)):
            source = (as_voxels(self.after), self.after.shape, factors)
            spread(kernels.fill_block, shape[0], self._block, *source, shading.low, shading.span)
            self._bricks = _brick_maxima(self._block)

    def _sampling(self, viewport: Viewport, draft: bool) -> tuple[int, int, float]:
        scale = min(1, math.sqrt(_RAYS[draft] / (viewport.width * viewport.height)))
        return math.ceil(viewport.height * scale), math.ceil(viewport.width * scale), 1.5 if draft else 0.7

    def _prepare_rays(self, picture: Picture, rays: np.ndarray, shading: Shading) -> None:
        shaded = picture.format == "rgba"
        out = np.empty((picture.rows, picture.columns, 2), np.float32)
        with timed("3D view"):
            scene = (self._block, self._bricks, rays[()], shaded, shading.threshold)
            spread(kernels.cast_rays, picture.rows, out, *scene, chunks_per_thread=8)
        if shaded:
            self._solid_pixels = np.rint(np.dstack([out[..., :1] * _IVORY, 255 * out[..., 1]])).clip(0, 255)
        else:
            self._solid_pixels = shading.low + out[..., 0] * shading.span

    def draw(self, pane: str, target: Any) -> None:
        if pane == SOLID:
            target[:] = self._solid_pixels
            return
        cut, mix = self._cuts[pane], self._mix

        def pixels(voxels: np.ndarray) -> np.ndarray:
            strides = (cut.row_stride * voxels.itemsize, cut.column_stride * voxels.itemsize)
            return as_strided(voxels.reshape(-1)[cut.origin :], (cut.rows, cut.columns), strides)

        with timed("slices"), np.errstate(all="ignore"):
            target[:] = pixels(self.after)
            if mix.minus:
                target += mix.minus * pixels(self.before)
            target[:, : cut.wiped] = mix.before * pixels(self.before)[:, : cut.wiped] + mix.offset

    def _voxel(self, voxels: np.ndarray, flat: int) -> float:
        return float(voxels.flat[flat])

    def _keepsake(self, voxels: np.ndarray) -> np.ndarray:
        return voxels  # the CPU's results are never written again
