"""The workspace's panes on the GPU."""

from typing import Any

import numpy as np

from skiagraph.core.display import colour_table
from skiagraph.core.render import Frame, Picture, Request, Viewport
from skiagraph.device import DeviceArray, DeviceRenderer, Target, Texture, blocks, card, free_memory, kernel
from skiagraph.filters.cuda import variants
from skiagraph.filters.cuda.operations import CudaOperations
from skiagraph.filters.cuda.structs import CUT, GRID, VOXELS
from skiagraph.filters.forms import LABELS
from skiagraph.filters.operations import VOXEL_TYPES, traffic
from skiagraph.filters.params import FilterParams
from skiagraph.filters.running.plans import Plan
from skiagraph.filters.view.facts import Range
from skiagraph.filters.view.geometry import SOLID
from skiagraph.filters.view.histogram import BINS
from skiagraph.filters.view.levels import Level, preview_factor
from skiagraph.filters.view.overlay import HIT, Slice
from skiagraph.filters.view.renderer import FilterRenderer, Shading
from skiagraph.volume.model import Volume, resident

_KERNELS = ("slice", "extremes", "histogram", "fill_block", "maximum_intensity", "shaded")
_OBJECT_KERNELS = ("tinted_slice", "paint_objects")
_TYPES = (*VOXEL_TYPES, LABELS)
_RAY_BLOCK = (8, 16)


def _voxels(array: DeviceArray | None) -> np.ndarray:
    return np.array((0, 0) if array is None else (array.argument, _TYPES.index(array.dtype)), VOXELS)


def _ray_grid(picture: Picture | Target) -> tuple[int, int]:
    return blocks(picture.columns, _RAY_BLOCK[0]), blocks(picture.rows, _RAY_BLOCK[1])


class CudaRenderer(DeviceRenderer[FilterParams], FilterRenderer[DeviceArray]):
    measures_drafts = False
    longest_block = 768
    ops: CudaOperations

    def __init__(self, volume: Volume) -> None:
        self._kernels = {name: kernel(variants.view(), name) for name in _KERNELS}
        self._block: Texture | None = None
        self._colormap: str | None = None
        super().__init__(volume, CudaOperations())

    def _first_factor(self) -> int:
        held = resident(self.volume)
        if held is not None and held.dtype == self.dtype:
            return 1
        return preview_factor(self.volume, self.dtype, free_memory(), "The GPU")

    def _load(self, channel: int | None, dtype: np.dtype) -> DeviceArray:
        held = resident(self.volume) if channel is None and self.full.factor == 1 else None
        return held if held is not None and held.dtype == dtype else super()._load(channel, dtype)

    def _placed(self, voxels: np.ndarray, name: str) -> DeviceArray:
        return self.buffers.get(name, voxels.shape, voxels.dtype).upload(voxels)

    def update(self, request: Request[FilterParams]) -> Frame:
        frame = super().update(request)
        if self._tint and self._colormap != (name := self._tint.display.colormap):
            self._kernels |= {one: kernel(variants.view_objects(), one) for one in _OBJECT_KERNELS}
            self._colours = self._placed(colour_table(name), "colours")
            self._colormap = name
        return frame

    def _choose_level(self, request: Request[FilterParams], plan: Plan) -> Level[DeviceArray]:
        self.ops.patient = not request.draft and (request.params.method == "fused" or not request.viewports)
        self.ops.expects_drag = not request.draft and bool(request.viewports)
        return self.full

    def _survey(
        self, name: str, voxels: DeviceArray, minus: DeviceArray | None, *arguments: Any
    ) -> np.ndarray:
        """Run a kernel over all voxels, and fetch its last argument."""
        count = min(blocks(voxels.size, 1024), 8 * card().multiprocessors)
        leading = (_voxels(voxels), _voxels(minus), np.uint64(voxels.size))
        arguments[-1].zero()
        self._kernels[name](count, 256, *leading, *arguments, label="histogram", work=traffic(voxels, minus))
        return arguments[-1].download()

    def _extremes(self, voxels: DeviceArray, minus: DeviceArray | None) -> Range:
        keys = self._survey("extremes", voxels, minus, self.buffers.get("bounds", 2, np.uint32))
        least, most = np.where(keys >> 31, keys & 0x7FFFFFFF, ~keys).view(np.float32).tolist()
        return -least, most

    def _count(
        self, voxels: DeviceArray, minus: DeviceArray | None, start: float, width: float
    ) -> np.ndarray:
        return self._survey(
            "histogram", voxels, minus, start, width, self.buffers.get("counts", BINS, np.int64)
        )

    def _fill_block(
        self, voxels: DeviceArray, shape: tuple[int, ...], factors: tuple[int, ...], shading: Shading
    ) -> None:
        if self._block is not None and self._block.shape != shape:
            self._block.free()
            self._block = None
        if self._block is None:
            self._block = Texture(shape, np.uint16, edge="clamp")
        grid = np.array((*voxels.shape, 0, 0), GRID)
        self._kernels["fill_block"](
            (blocks(shape[2], 32), blocks(shape[1], 8), blocks(shape[0], variants.FILL_DEPTH)),
            (32, 8),
            *(
                self._block.surface,
                _voxels(voxels),
                grid,
                np.array(factors[::-1], np.int32),
                *shading[:2],
            ),
            label="3D texture",
            work=traffic(voxels, self._block),
        )

    def _sampling(self, viewport: Viewport, draft: bool) -> tuple[int, int, float]:
        return viewport.height, viewport.width, 0.7

    def _prepare_rays(self, picture: Picture, rays: np.ndarray, shading: Shading) -> None:
        self._rays = ("shaded" if picture.format == "rgba" else "maximum_intensity", rays, *shading)

    def _prepare_ghost(self, picture: Picture, rays: np.ndarray, gain: float) -> None:
        self._ghost = self.buffers.get("ghost", picture.shape[:2], np.float32)
        arguments = (Target.of(self._ghost), self._block, rays, 0.0, gain, 0.0)
        self._kernels["maximum_intensity"](_ray_grid(picture), _RAY_BLOCK, *arguments, label="3D view")

    def _trace_objects(self, picture: Picture, rays: np.ndarray, selected: int) -> None:
        self._hits = self.buffers.get("hits", picture.shape[:2], HIT)
        labels = _voxels(self.after), np.array((*self.after.shape, 0, 0), GRID)
        arguments = (self._hits, picture.columns, picture.rows, *labels, rays, np.uint32(selected))
        trace = kernel(variants.view_objects(), "trace_objects")
        trace(_ray_grid(picture), _RAY_BLOCK, *arguments, label="3D objects")

    def draw(self, pane: str, target: Any) -> None:
        if pane == SOLID:
            name, *arguments = self._solid_launch()
            self._kernels[name](_ray_grid(target), _RAY_BLOCK, target, *arguments, label="3D view")
        else:
            name, *arguments = self._slice_launch(self._slices[pane])
            grid = (blocks(target.columns, 32), blocks(target.rows, 8))
            self._kernels[name](grid, (32, 8), target, *arguments, label="slices")

    def _solid_launch(self) -> tuple[Any, ...]:
        if self._tint is None:
            return self._rays[0], self._block, *self._rays[1:]
        ghost = self._ghost if self._labels_before is None else None
        return "paint_objects", self._hits, _voxels(self.after), ghost, np.uint32(self._tint.selected)

    def _slice_launch(self, cuts: Slice) -> tuple[Any, ...]:
        original = _voxels(self.before)
        rest = np.array(cuts.before, CUT), _voxels(self.after), np.array(cuts.after, CUT), cuts.wiped
        if self._tint is None:
            return "slice", original, *rest, *self._mix
        display, opacity, selected = self._tint
        look = self._colours, float(display.low), float(display.gain), float(opacity), np.uint32(selected)
        return "tinted_slice", original, _voxels(self._labels_before), *rest, *look

    def _fetch(self, array: DeviceArray, start: int, count: int) -> np.ndarray:
        return array.view(count, None, start * array.dtype.itemsize).download()

    def _keepsake(self, voxels: DeviceArray) -> DeviceArray:
        return DeviceArray(voxels.shape, voxels.dtype).copy_from(voxels)

    def close(self) -> None:
        self.full.forget()
        self.ops.close()
        if self._block:
            self._block.free()
        super().close()
