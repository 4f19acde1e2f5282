"""Radiographs on an NVIDIA GPU."""

import itertools
import math
from collections.abc import Callable, Iterable

import numpy as np

from skiagraph.core.parallel import spread
from skiagraph.core.progress import report
from skiagraph.core.timing import Limit, Work, current_recording
from skiagraph.device import (
    DeviceArray,
    DeviceRenderer,
    Program,
    Target,
    blocks,
    card,
    kernel,
    synchronize,
)
from skiagraph.device.transfers import page_locked
from skiagraph.device.tuning import fastest
from skiagraph.drr.acquisition import Acquisition
from skiagraph.drr.attenuation import Material
from skiagraph.drr.cuda.labels import DeviceLabels
from skiagraph.drr.cuda.stages import CudaStages
from skiagraph.drr.cuda.stages import programs as stage_programs
from skiagraph.drr.cuda.voxels import DeviceVoxels, converter
from skiagraph.drr.densities import Bins
from skiagraph.drr.imaging.stages import MOST_VIEWS, Developed
from skiagraph.drr.labels import Labels
from skiagraph.drr.params import DrrParams
from skiagraph.drr.physics.beam import KNEE
from skiagraph.drr.renderer import DrrRenderer
from skiagraph.drr.treatment.plan import Plan
from skiagraph.volume.model import Volume, resident
from skiagraph.xray.cuda import upright
from skiagraph.xray.cuda.derivatives import add_transpose
from skiagraph.xray.cuda.lengths import DeviceRegions
from skiagraph.xray.cuda.projection import DETECTOR, fetch_rate, projector, upright_projector
from skiagraph.xray.cuda.structs import packed_views
from skiagraph.xray.rays import Rays, Views

_WARP = 8, 4  # pixels across and down
# A block's pixels. Small ones even out the end of a short launch; large ones share more of their voxels.
Tile = tuple[int, int]
_TILES = (16, 8), (16, 16), (32, 16), (32, 32)
_SAMPLES_WORTH_TUNING = 2**27  # fewer take about as long as a launch
_SAMPLES_PER_MULTIPROCESSOR = 2**25  # in one launch: some tens of milliseconds at worst
_PIXELS_AT_ONCE = 2**24  # of pictures that go to the host
_PIXELS_DEVELOPED_AT_ONCE = 2**22  # each takes up to ten floats


def programs() -> Iterable[Program]:
    converters = converter("int16", "uint16"), converter("uint8", "uint8"), converter("float64", "float32")
    return *converters, *stage_programs()


class CudaRenderer(DrrRenderer, DeviceRenderer[DrrParams]):
    def __init__(self, volume: Volume, labels: Volume | None = None, plan: Plan | None = None) -> None:
        super().__init__(volume, labels, plan)
        self.stages: CudaStages = CudaStages()
        self._regions: dict[int, DeviceRegions] = {}
        self._developed: Developed | None = None
        self._coarse: dict[Bins, DeviceVoxels] = {}
        self._voxels = DeviceVoxels(volume)
        self._grid = self._voxels.affine, self._voxels.shape
        self.value_range = self._voxels.value_range

    def _labels_from(self, labels: Volume) -> Labels:
        stays = resident(labels) and labels.dtype.kind in "iu"
        return (DeviceLabels if stays else Labels)(labels, self.volume)

    def _load(self, material: Material, mask: np.ndarray | DeviceArray | None) -> None:
        self._free_coarse()
        self._voxels.load(material, mask)
        self._crop = np.transpose(material.crop) / self._voxels.bin

    def densities(self, bins: Bins = (1, 1, 1)) -> DeviceVoxels:
        if max(bins) > 1 and bins not in self._coarse:
            assert self._material
            self._coarse[bins] = DeviceVoxels(self.volume, bins, self._voxels)
            self._coarse[bins].load(self._material, self._kept)
        return self._coarse.get(bins, self._voxels)

    def _free_coarse(self) -> None:
        while self._coarse:
            self._coarse.popitem()[1].free()

    def transpose(self, voxels: DeviceArray, views: Views, pictures: DeviceArray) -> None:
        rays = Rays.of(views, self.volume.affine, self.volume.shape)
        add_transpose(voxels.zero(), rays, self.stages.uploaded("views", packed_views(rays)), pictures)

    def _prepare(self, acquisition: Acquisition, excess: int = 0) -> None:
        """`excess` is the address for the second sums, if they are wanted."""
        voxels, linear = self._voxels, acquisition.method == "linear"
        rays, timed = acquisition.rays, current_recording() is not None
        self._samples, axes = (rays.steps if timed or len(rays) > 1 else rays.rough_steps)(acquisition.method)
        grid = voxels.grid(
            linear=linear,
            axes=axes if acquisition.method == "joseph" else [],
            skip_empty=acquisition.skip_empty,
            knee=KNEE,
        )
        unit = voxels.per_sample(linear)
        response = acquisition.gain * unit, acquisition.offset, acquisition.absorption, acquisition.photons
        limits = voxels.lowest / unit, voxels.highest / unit
        detector = np.array(
            (*response, acquisition.seed, acquisition.intensity, *self._crop, *limits, excess), DETECTOR
        )
        # Only plain memory needs to know the texels' type.
        program = projector(
            acquisition.method,
            acquisition.projection,
            voxels.texel.name if linear else "float32",
            bool(excess),
        )
        self._skips = acquisition.skip_empty
        self._kernel, self._label = kernel(program, "project"), acquisition.method
        self._grid_and_detector, self._views = (grid, detector), packed_views(acquisition.rays)
        sums = acquisition.method == "joseph" and acquisition.projection == "xray" and not excess
        self._upright_rows = upright.rows_per_block(rays) if sums else np.zeros(len(rays), int)
        if self._upright_rows.any():
            self._upright_kernel = kernel(upright_projector(), "project_upright")

    def _aim(self, acquisition: Acquisition) -> None:
        self._developed = self._develop(acquisition) if acquisition.imaging else None
        if self._developed:
            self.stages.get_ready_to_frame()
            return
        self._prepare(acquisition)
        shape = acquisition.rays.rows, acquisition.rays.columns
        if self._upright_rows[0]:
            return
        self._tile = self._best_tile(
            shape, None, lambda: Target.of(self.buffers.get("trial", shape, np.float32))
        )
        self.buffers.drop("trial")

    def draw(self, pane: str, target: Target) -> None:
        if self._developed:
            self.stages.frame(self._developed, target)
        elif rows := int(self._upright_rows[0]):
            self._launch_upright(target, None, rows)
        else:
            self._launch(target, None, self._tile)

    def _best_tile(
        self, shape: tuple[int, int], views: DeviceArray | None, target: Callable[[], Target]
    ) -> Tile:
        """It depends on the card's caches and on how many voxels lie behind a pixel."""
        sizes = math.prod(self._voxels.shape) * self._voxels.texel.itemsize, math.prod(shape)
        tiles = _TILES[::-1] if views or sizes[0] > 16 * card().l2_bytes else _TILES  # the likeliest first
        if self._samples_of(views) < _SAMPLES_WORTH_TUNING:
            return _TILES[-1 if views else 0]
        job = self._label, self._skips, views is None, *(size.bit_length() // 2 for size in sizes)

        def middle_band(tile: Tile) -> None:
            bands = self._bands(shape[0], views)
            self._launch(target(), views, tile, [bands[len(bands) // 2]])

        return fastest(job, tiles, middle_band)

    def _samples_of(self, views: DeviceArray | None) -> float:
        return self._samples * (views.shape[0] if views else 1) / len(self._views)

    def _bands(self, rows: int, views: DeviceArray | None) -> list[range]:
        """The rows of each launch."""
        tallest = _TILES[-1][1]
        step = tallest * blocks(blocks(rows, tallest), 1 + int(self._samples_of(views) / _samples_at_once()))
        return [range(first, min(first + step, rows)) for first in range(0, rows, step)]

    def _launch(
        self, target: Target, views: DeviceArray | None, tile: Tile, bands: list[range] | None = None
    ) -> None:
        """Trace some views of the acquisition, or else its only one."""
        across, down = tile
        block = 32, across // _WARP[0], down // _WARP[1]
        for band in bands or self._bands(target.rows, views):
            grid = views.shape[0] if views else 1, blocks(target.columns, across), blocks(len(band), down)
            arguments = target, *self._grid_and_detector, self._views[0], views, band.start
            work = Work(self._samples_of(views) * len(band) / target.rows, "samples")
            self._kernel(grid, block, *arguments, label=self._label, work=work)

    def _launch_upright(self, target: Target, views: DeviceArray | None, rows: int) -> None:
        for band in self._bands(target.rows, views):
            grid = (
                views.shape[0] if views else 1,
                blocks(target.columns, upright.COLUMNS),
                blocks(len(band), rows),
            )
            arguments = target, *self._grid_and_detector, self._views[0], views, band.start, band.stop, rows
            work = Work(self._samples_of(views) * len(band) / target.rows, "samples")
            self._upright_kernel(
                grid, upright.COLUMNS * upright.SLICES, *arguments, label=self._label, work=work
            )

    def _fill(self, pictures: DeviceArray, acquisition: Acquisition) -> None:
        if not acquisition.imaging:
            self._project(pictures, acquisition)
            return
        count, rows, columns = acquisition.shape
        step = min(max(_PIXELS_DEVELOPED_AT_ONCE // (rows * columns), 1), MOST_VIEWS)
        for first in range(0, count, step):
            developed = self._develop(acquisition.part(first, step) if count > step else acquisition)
            self.stages.frame(developed, Target(rows, columns, pictures.pointer + 4 * first * rows * columns))

    def _integrate(self, sums: DeviceArray, acquisition: Acquisition) -> None:
        self._project(sums, acquisition, sums.pointer + sums.nbytes // 2 if sums.shape[0] > 1 else 0)

    def _add_lengths(
        self,
        layer: int,
        into: DeviceArray,
        corner: tuple[int, int, int],
        rays: Rays,
        slots: np.ndarray,
        crop: np.ndarray,
    ) -> None:
        if layer not in self._regions:
            self._regions[layer] = DeviceRegions(self.labels.regions[layer])
        self._regions[layer].add_lengths(into, corner, rays, slots, crop)

    def _project(self, pictures: DeviceArray, acquisition: Acquisition, excess: int = 0) -> None:
        self._prepare(acquisition, excess)
        rays = acquisition.rays
        target = Target(rays.rows, rays.columns, int(pictures.argument))
        parts = [(None, int(self._upright_rows[0]))] if len(rays) == 1 else self._upload_alike(rays)
        tile = None
        for views, rows in parts:
            if rows:
                self._launch_upright(target, views, rows)
            else:
                tile = tile or self._best_tile((rays.rows, rays.columns), views, lambda: target)
                self._launch(target, views, tile)

    def _upload_alike(self, rays: Rays) -> list[tuple[DeviceArray, int]]:
        """The views, in groups of similar ones that each fill a launch, with the rows of an upright block.

        A view takes the kernel that it would take alone, so its picture does not depend on the others.
        """
        rows = self._upright_rows
        alike = rays.alike(max(int(_samples_at_once() * len(rays) / max(self._samples, 1)), 1))
        groups = [part for one in alike for part in (one[rows[one] == 0], one[rows[one] > 0]) if len(part)]
        views = self.buffers.get("views", self._views.shape, self._views.dtype)
        views.upload(self._views[np.concatenate(groups)])
        ends = np.cumsum([0, *map(len, groups)]).tolist()
        runs = itertools.starmap(slice, itertools.pairwise(ends))
        return [(views[run], int(rows[group].min())) for run, group in zip(runs, groups, strict=True)]

    def _trace(self, acquisition: Acquisition, on_device: bool = False) -> np.ndarray | DeviceArray:
        shape = acquisition.shape
        if on_device:
            pictures = DeviceArray(shape, np.float32)
            self._fill(pictures, acquisition)
            synchronize()
            return pictures
        step = min(max(_PIXELS_AT_ONCE // (shape[1] * shape[2]), 1), shape[0])
        pictures = self.buffers.get("pictures", (step, *shape[1:]), np.float32)
        self._fill(pictures, acquisition.part(0, step))
        if step == shape[0]:
            return pictures.download()
        host, landing = np.empty(shape, np.float32), page_locked(pictures.shape, np.float32)
        for first in range(0, shape[0], step):
            report(first / shape[0])
            pictures.download(landing)
            if first + step < shape[0]:  # the GPU traces the next part while the host copies this one
                self._fill(pictures, acquisition.part(first + step, step))
            part = host[first : first + step]
            spread(_copy, len(part), part, landing, chunks_per_thread=1)
        return host

    def limit(self) -> Limit | None:
        return Limit("trilinear fetch rate", Work(fetch_rate(), "samples"))

    def close(self) -> None:
        self._free_coarse()
        self._voxels.free()
        self.stages.free()
        for regions in self._regions.values():
            regions.free()
        if isinstance(self._kept, DeviceArray):
            self._kept.free()
        if isinstance(self._labels, DeviceLabels):
            self._labels.release()
        super().close()


def _samples_at_once() -> int:
    return _SAMPLES_PER_MULTIPROCESSOR * card().multiprocessors


def _copy(first: int, stop: int, host: np.ndarray, landing: np.ndarray) -> None:
    host[first:stop] = landing[first:stop]
