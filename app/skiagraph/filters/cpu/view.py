"""The workspace's panes on the CPU."""

import math
from functools import cached_property, partial
from typing import Any

import numpy as np

from skiagraph.core.parallel import spread
from skiagraph.core.render import Picture, Request, Viewport
from skiagraph.core.timing import timed
from skiagraph.device import blocks
from skiagraph.files.limits import memory_bytes
from skiagraph.filters.cpu import view_kernels as kernels
from skiagraph.filters.cpu import view_objects
from skiagraph.filters.cpu.operations import CpuOperations, as_voxels
from skiagraph.filters.operations import traffic
from skiagraph.filters.params import FilterParams
from skiagraph.filters.running.plans import Plan
from skiagraph.filters.steps.objects import Label, Threshold
from skiagraph.filters.steps.regridding import Regridding
from skiagraph.filters.view.facts import Inspection, Range
from skiagraph.filters.view.geometry import SOLID, Cut
from skiagraph.filters.view.histogram import BINS
from skiagraph.filters.view.levels import Level, preview_factor
from skiagraph.filters.view.overlay import HIT, RIM, Slice, Tint
from skiagraph.filters.view.renderer import FilterRenderer, Shading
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


def _thinned(voxels: np.ndarray, every: int) -> np.ndarray:
    return np.ascontiguousarray(voxels[::every, ::every, ::every])


def _pixels(voxels: np.ndarray, cut: Cut, shape: tuple[int, ...], margin: int = 0) -> np.ndarray:
    """Values as float32, with NaN outside the array; or with a margin, labels as uint32, with 0."""
    pixels = np.full(np.add(shape[:2], 2 * margin), *((0, np.uint32) if margin else (np.nan, np.float32)))
    rows = np.floor(cut.first_row + np.arange(-margin, shape[0] + margin) * cut.row_step).astype(int)
    columns = np.floor(cut.first_column + np.arange(-margin, shape[1] + margin) * cut.column_step).astype(int)
    y, x = (np.flatnonzero((at >= 0) & (at < n)) for at, n in ((rows, cut.rows), (columns, cut.columns)))
    if cut.origin >= 0 and len(y) and len(x):
        flat = cut.origin + rows[y, None] * cut.row_stride + columns[x] * cut.column_stride
        pixels[y[0] : y[-1] + 1, x[0] : x[-1] + 1] = voxels.take(flat)
    return pixels


class CpuRenderer(FilterRenderer[np.ndarray]):
    measures_drafts = True
    longest_block = 320

    def __init__(self, volume: Volume) -> None:
        super().__init__(volume, CpuOperations())

    def _first_factor(self) -> int:
        return preview_factor(self.volume, self.dtype, memory_bytes(), "This computer's memory")

    def _placed(self, voxels: np.ndarray, name: str) -> np.ndarray:
        return voxels

    @cached_property
    def _coarse(self) -> Level[np.ndarray]:
        full = self.full
        every = math.ceil((full.voxels(self.dtype).size / _DRAFT_VOXELS) ** (1 / 3))

        def load(channel: int | None, dtype: np.dtype) -> np.ndarray:
            return _thinned(full.voxels(dtype, channel), every)

        return full if every == 1 else Level(self.ops, full.factor * every, load)

    def _choose_level(self, request: Request[FilterParams], plan: Plan) -> Level[np.ndarray]:
        results, fine = self.full.results("steps", plan.source.dtype), plan.coarsened(self.full.factor)
        done = results.valid(fine)
        if not request.draft or done == len(plan.steps) or (coarse := self._coarse) is self.full:
            return self.full
        count = next((n for n in range(done) if isinstance(plan.steps[n], Regridding)), done)
        if count and (kept := results.kept(fine, count)) is not None:
            thinned = partial(_thinned, kept, coarse.factor // self.full.factor)
            coarse.results("steps", plan.source.dtype).adopt(plan.coarsened(coarse.factor), count, thinned)
        return coarse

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

    def _fill_block(
        self, voxels: np.ndarray, shape: tuple[int, ...], factors: tuple[int, ...], shading: Shading
    ) -> None:
        self._block = np.empty(shape, np.uint16)
        with timed("3D block", traffic(voxels, self._block)):
            source = (as_voxels(voxels), voxels.shape, factors)
            spread(kernels.fill_block, shape[0], self._block, *source, shading.low, shading.span)
            self._bricks = _brick_maxima(self._block)

    def _sampling(self, viewport: Viewport, draft: bool) -> tuple[int, int, float]:
        scale = min(1, math.sqrt(_RAYS[draft] / (viewport.width * viewport.height)))
        return math.ceil(viewport.height * scale), math.ceil(viewport.width * scale), 1.5 if draft else 0.7

    def _cast(self, picture: Picture, rays: np.ndarray, shaded: bool, threshold: float) -> np.ndarray:
        out = np.empty((picture.rows, picture.columns, 2), np.float32)
        with timed("3D view"):
            scene = (self._block, self._bricks, rays[()], shaded, threshold)
            spread(kernels.cast_rays, picture.rows, out, *scene, chunks_per_thread=8)
        return out

    def _prepare_ghost(self, picture: Picture, rays: np.ndarray, gain: float) -> None:
        self._ghost = gain * self._cast(picture, rays, False, 0.0)[..., 0]

    def _trace_objects(self, picture: Picture, rays: np.ndarray, selected: int) -> None:
        self._hits = np.empty((picture.rows, picture.columns), HIT)
        labels = self.after.view()
        labels.flags.writeable = False  # as a volume's own voxels are, so that one compilation serves
        with timed("3D objects"):
            spread(
                view_objects.trace, picture.rows, self._hits, labels, rays[()], selected, chunks_per_thread=8
            )
            ghost = self._ghost if self._labels_before is None else None
            self._solid_pixels = view_objects.painted(self._hits, labels, ghost, selected)

    def _prepare_rays(self, picture: Picture, rays: np.ndarray, shading: Shading) -> None:
        shaded = picture.format == "rgba"
        out = self._cast(picture, rays, shaded, shading.threshold)
        if shaded:
            self._solid_pixels = np.rint(np.dstack([out[..., :1] * _IVORY, 255 * out[..., 1]])).clip(0, 255)
        else:
            self._solid_pixels = shading.low + out[..., 0] * shading.span

    def draw(self, pane: str, target: Any) -> None:
        if pane == SOLID:
            target[:] = self._solid_pixels
            return
        with timed("slices"), np.errstate(all="ignore"):
            cuts, mix = self._slices[pane], self._mix
            before = _pixels(self.before, cuts.before, target.shape)
            if self._tint:
                target[:] = self._tinted(before, cuts, self._tint)
                return
            target[:] = _pixels(self.after, cuts.after, target.shape)
            if mix.minus:
                target += mix.minus * before
            target[:, : cuts.wiped] = mix.before * before[:, : cuts.wiped] + mix.offset

    def _tinted(self, before: np.ndarray, cuts: Slice, tint: Tint) -> np.ndarray:
        labels, left = _pixels(self.after, cuts.after, before.shape, RIM), np.s_[:, : cuts.wiped + RIM]
        if (first := self._labels_before) is None:
            labels[left] = 0
        else:
            labels[left] = _pixels(first, cuts.before, before.shape, RIM)[left]
            before[~np.isnan(before)] = tint.display.low
        return view_objects.tinted(before, labels, tint)

    def _fetch(self, array: np.ndarray, start: int, count: int) -> np.ndarray:
        return array.reshape(-1)[start : start + count]

    def _keepsake(self, voxels: np.ndarray) -> np.ndarray:
        return voxels  # the CPU's results are never written again


def warm_up() -> None:
    """Compile what the first threshold and the first labels need."""
    with CpuRenderer(Volume(np.arange(64, dtype=np.int16).reshape(4, 4, 4))) as renderer:
        for steps in (Threshold(),), (Threshold(), Label()):
            renderer.update(Request(Inspection(steps=steps), {SOLID: Viewport(8, 8)}))
