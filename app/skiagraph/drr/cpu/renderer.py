"""Radiographs on the CPU."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from skiagraph.core.parallel import spread, thread_count
from skiagraph.core.progress import report
from skiagraph.core.timing import Work, timed
from skiagraph.device import blocks
from skiagraph.drr.acquisition import Acquisition
from skiagraph.drr.attenuation import Material
from skiagraph.drr.cpu.densities import HostDensities, clearance_of
from skiagraph.drr.cpu.stages import CpuStages
from skiagraph.drr.densities import Bins
from skiagraph.drr.gradients import differentiate
from skiagraph.drr.params import DrrParams
from skiagraph.drr.physics.beam import KNEE
from skiagraph.drr.renderer import DrrRenderer, note_gaps
from skiagraph.drr.treatment.plan import Plan
from skiagraph.volume.model import Volume
from skiagraph.xray.cpu import pointwise
from skiagraph.xray.cpu.lengths import add_lengths
from skiagraph.xray.cpu.projection import PAD
from skiagraph.xray.cpu.tracing import trace
from skiagraph.xray.cpu.transpose import add_transpose
from skiagraph.xray.rays import BRICK, Rays, Views
from skiagraph.xray.seeds import picture_seed

_DRAFT_SAMPLES_PER_THREAD = 5e6
_PIXELS_AT_ONCE = 2**20


class CpuRenderer(DrrRenderer):
    """Keeps the densities with their axes reordered: x is the one that runs most nearly from head to feet."""

    def __init__(self, volume: Volume, labels: Volume | None = None, plan: Plan | None = None) -> None:
        super().__init__(volume, labels, plan)
        self.stages = CpuStages()
        self.value_range = _finite_range(volume.data)
        upright = int(abs(np.linalg.inv(volume.affine[:3, :3])[:, 2]).argmax())
        self._axes = [upright, *(axis for axis in range(3) if axis != upright)]
        self._voxels = np.zeros([count + 2 * PAD for count in self._reordered(volume.data).shape], np.float32)

    def _reordered(self, voxels: np.ndarray) -> np.ndarray:
        return voxels.T.transpose(self._axes).T

    def _load(self, material: Material, mask: np.ndarray | None) -> None:
        self._crop = np.array(material.crop, float)[self._axes].T.copy()
        bricks = [blocks(count - 2 * PAD, BRICK) for count in self._voxels.shape]
        occupied = np.zeros(bricks, bool)
        mask = None if mask is None else self._reordered(mask)
        with timed("convert", Work(self.volume.data.nbytes + self._voxels.nbytes, "bytes")):
            ranges = np.array(spread(self._convert, bricks[0], material, mask, occupied))
        self._range = ranges.min(), ranges.max()
        with timed("map empty space"):
            self._clearance = clearance_of(occupied)
        affine = self.volume.affine[:, [*self._axes, 3]]
        self._levels = {(1, 1, 1): HostDensities(self._voxels, self._clearance, affine)}

    def densities(self, bins: Bins = (1, 1, 1)) -> HostDensities:
        wanted: Any = tuple(bins[axis] for axis in self._axes)
        if wanted not in self._levels:
            finer = max((one for one in self._levels if not np.remainder(wanted, one).any()), key=math.prod)
            self._levels[wanted] = self._levels[finer].binned(tuple(np.floor_divide(wanted, finer).tolist()))
        return self._levels[wanted]

    def transpose(self, voxels: np.ndarray, views: Views, pictures: np.ndarray) -> None:
        sums, fine = np.zeros_like(self._voxels), self.densities()
        add_transpose(sums, Rays.of(views, fine.affine, fine.shape), pictures)
        self._reordered(voxels)[...] = sums[PAD:-PAD, PAD:-PAD, PAD:-PAD]

    def _convert(
        self, first: int, stop: int, material: Material, mask: np.ndarray | None, occupied: np.ndarray
    ) -> tuple[float, float]:
        """Fill some layers of bricks. Returns the lowest and the highest density, 0 included."""
        values, inner = self._reordered(self.volume.data), self._voxels[PAD:-PAD, PAD:-PAD, PAD:-PAD]
        x, y, z = (slice(*material.crop[axis]) for axis in self._axes)
        filled = np.zeros([count * BRICK for count in occupied.shape[1:]], bool)
        low = high = 0.0
        for layer in range(first, stop):
            slab = inner[layer * BRICK : (layer + 1) * BRICK]
            slab[...] = 0
            run = slice(max(layer * BRICK, z.start), min((layer + 1) * BRICK, z.stop))
            density = _densities(values[run, y, x], material)
            inner[run, y, x] = density if mask is None else density * mask[run, y, x]
            low, high = min(low, density.min(initial=0)), max(high, density.max(initial=0))
            filled[: slab.shape[1], : slab.shape[2]] = (slab != 0).any(axis=0)
            occupied[layer] = (
                filled.reshape(-1, BRICK, filled.shape[1])
                .any(axis=1)
                .reshape(occupied.shape[1], -1, BRICK)
                .any(axis=2)
            )
        return low, high

    def _draft_pixels(self, params: DrrParams) -> float:
        cost = {"joseph": 1, "siddon": 1.5, "linear": 2, "march": 4}[params.method]
        return _DRAFT_SAMPLES_PER_THREAD * thread_count() / (cost * max(sum(self.volume.shape) / 3, 100))

    def _aim(self, acquisition: Acquisition) -> None:
        self._pixels = self._trace(acquisition)[0]

    def draw(self, pane: str, target: np.ndarray) -> None:
        target[...] = self._pixels

    def close(self) -> None:
        self._voxels, self._levels = np.zeros((0, 0, 0), np.float32), {}

    def _trace(self, acquisition: Acquisition, on_device: bool = False) -> np.ndarray:
        rays = acquisition.rays
        pictures = np.empty(acquisition.shape, np.float32)
        step = max(_PIXELS_AT_ONCE // pictures[0].size, 1)
        for first in range(0, len(rays), step):
            report(first / len(rays) if first else None)
            self._fill(pictures[first : first + step], acquisition.part(first, step))
        return pictures

    def _fill(self, pictures: np.ndarray, acquisition: Acquisition) -> None:
        if acquisition.imaging:
            self.stages.frame(self._develop(acquisition), pictures)
            return
        self._integrate(pictures[None], acquisition)
        for index, results in enumerate(pictures):
            results[...] = _detect(results, acquisition, picture_seed(acquisition.seed, index))

    def _integrate(self, sums: np.ndarray, acquisition: Acquisition) -> None:
        rays = acquisition.rays
        reordered = replace(rays, matrices=np.ascontiguousarray(rays.matrices[..., self._axes]))
        clearance = self._clearance if acquisition.skip_empty else None
        how = acquisition.method, acquisition.projection, clearance, KNEE if len(sums) > 1 else None
        with timed(acquisition.method, Work(rays.steps(acquisition.method)[0], "samples")):
            trace(sums, self._voxels, reordered, self._crop, *how)
        if acquisition.projection == "mean":
            sums.clip(*self._range, out=sums)

    def _add_lengths(
        self,
        layer: int,
        into: np.ndarray,
        corner: tuple[int, int, int],
        rays: Rays,
        slots: np.ndarray,
        crop: np.ndarray,
    ) -> None:
        add_lengths(self.labels.regions[layer], into, corner, rays, slots, crop)


def _densities(values: np.ndarray, material: Material) -> np.ndarray:
    with np.errstate(over="ignore"):
        densities = values.astype(np.float32)
    numbers = np.array([material.threshold, material.air, material.bone_gain - 1], np.float32)
    pointwise.to_densities(densities.ravel("K"), *numbers)  # a view, since the copy has no gaps
    return densities


def _finite_range(voxels: np.ndarray) -> tuple[float, float]:
    low, high = float(voxels.min()), float(voxels.max())
    if math.isfinite(low) and math.isfinite(high):
        return low, high
    gaps, ends = 0, []
    for layer in voxels:
        finite = layer[np.isfinite(layer)]
        gaps += layer.size - finite.size
        ends += [float(finite.min()), float(finite.max())] if finite.size else []
    note_gaps(gaps)
    return min(ends, default=0.0), max(ends, default=0.0)


def _detect(results: np.ndarray, acquisition: Acquisition, seed: int) -> np.ndarray:
    values = results * acquisition.gain + acquisition.offset
    if not acquisition.intensity and not acquisition.photons:
        return values
    pointwise.to_shares(values.ravel(), np.float32(acquisition.absorption))
    if not acquisition.photons:
        return values
    counts = np.random.default_rng(seed).poisson(acquisition.photons * values.astype(float)).astype(float)
    if acquisition.intensity:
        return counts / acquisition.photons
    pointwise.to_line_integrals(counts.ravel(), float(acquisition.photons), float(acquisition.absorption))
    return counts


def warm_up() -> None:
    """The same kernels serve every method and type."""
    ones = np.ones((2, 2, 2), np.uint8)
    with CpuRenderer(Volume(ones, hounsfield=True), Volume(ones)) as renderer:
        for options in (
            {"photons": 100},
            {"kvp": 80, "processed": True, "detector_blur": 1, "materials": {1: "iodine"}},
        ):
            for tilt in (0, 30):
                renderer.result(DrrParams.create(size=(8, 8), tilt=tilt, **options))
        stages, pictures = renderer.stages, np.empty((7, 1, 8, 8), np.float32)
        differentiate(
            renderer, params := DrrParams.create(size=(8, 8)), renderer.gantry.views(params, {}), pictures
        )
        stages.match(pictures, np.ones((1, 8, 8, 3), np.float32), 4, 1.0, 1.0, 0.0)
