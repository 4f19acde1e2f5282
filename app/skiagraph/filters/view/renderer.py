"""The workspace's four panes. What differs between the back ends is in cuda/view.py and cpu/view.py."""

import itertools
import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Generic, Literal, NamedTuple

import numpy as np

from skiagraph.core.errors import note
from skiagraph.core.render import Box, Frame, Picture, Renderer, Request, Viewport
from skiagraph.filters.forms import LABELS
from skiagraph.filters.operations import FLOAT, A, Operations
from skiagraph.filters.params import FilterParams
from skiagraph.filters.running.dispatch import filtered
from skiagraph.filters.running.pipeline import Results, check_shape
from skiagraph.filters.running.plans import Plan
from skiagraph.filters.running.ranks import Retype, needs_ranks
from skiagraph.filters.running.result_types import note_clipped, note_overlaps, working_type
from skiagraph.filters.running.sources import plan_for
from skiagraph.filters.view import geometry
from skiagraph.filters.view.geometry import SOLID, Camera, Cut
from skiagraph.filters.view.histogram import Histogram, bin_layout
from skiagraph.volume.model import Volume

Range = tuple[float, float]
Topic = Literal["values", "derivative", "difference"]

SOFT_TISSUE_HU = (-160.0, 240.0)
_BONE_HU = 250.0
_LONGEST_SLICE = 8192  # any OpenGL 3 card can hold such a texture


@dataclass(frozen=True)
class Facts:
    """What the panel shows beside the pictures."""

    before: Histogram
    after: Histogram
    bulk: Range
    """Where most of the values on show lie."""
    window: Range
    """The automatic one, like the threshold."""
    threshold: float


class Mix(NamedTuple):
    """Left of the wipe: `before * original + offset`. Right of it: `filtered + minus * original`."""

    before: float
    offset: float
    minus: float


class Shading(NamedTuple):
    """The 3D view's block holds `low` to `low + span` as 0 to 1. The threshold is on that scale too."""

    low: float
    span: float
    threshold: float


@dataclass
class Level(Generic[A]):
    """Every `factor`-th voxel of the volume, and the pipeline's results on them."""

    factor: int
    results: Results[A]


class FilterRenderer(Renderer[FilterParams], Generic[A]):
    follows_view = True
    measures_drafts: ClassVar[bool]
    """Whether statistics may be taken during a drag."""
    longest_block: ClassVar[int]
    """The 3D view draws a copy of the volume that is reduced to this many cells along each axis."""

    def __init__(self, volume: Volume, ops: Operations[A]) -> None:
        check_shape(volume.shape)
        self.volume, self.ops, self.dtype = volume, ops, working_type(volume.dtype)
        self.full = self._level = self._first_level()
        self.before = self.after = self.full.results.source
        self._planes = geometry.planes(volume)
        self._original = self._histogram(self.before, None)
        self._plain_window = SOFT_TISSUE_HU if volume.hounsfield else self._original.bulk
        self._measured: dict[Topic, tuple[object, Histogram]] = {}
        self._block_holds: object = None
        self._solids: dict[object, Picture] = {}  # the last one, by what it shows
        self._cuts: dict[str, Cut] = {}
        if max(self.before.shape) > _LONGEST_SLICE:
            note(f"Slices show at most {_LONGEST_SLICE} voxels a side. All are filtered and saved.")

    def _preview_factor(self, free_bytes: int, place: str) -> int:
        # The original, two results, two float32 volumes between passes, and the 3D view's block.
        needed = math.prod(self.volume.shape) * (3 * self.dtype.itemsize + 10)
        factor = next(n for n in itertools.count(1) if needed <= 0.8 * free_bytes * n**3 or n > 64)
        if factor > 1:
            note(
                f"{place} has room for a preview of 1 voxel in {factor} along each axis. "
                "Saving filters all of them, in slabs."
            )
        return factor

    def _reduced(self, factor: int) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(self.volume.data[::factor, ::factor, ::factor], self.dtype)

    def _level_of(self, source: A, factor: int) -> Level[A]:
        return Level(factor, Results(self.ops, source))

    def update(self, request: Request[FilterParams]) -> Frame:
        params = request.params
        state = self._filter(request)
        facts = self._facts(request, state)
        where = " of the preview" * (self._level.factor > 1)
        note_clipped(self._level.results.clipped, self.plan(params).steps, self.dtype, where)
        shown = facts.window
        if params.compare == "difference":
            reach = max(map(abs, self._statistics("difference", request, state).bulk))
            shown = (-reach, reach)
        # Beside a derivative, the original is brought into the derivative's window.
        (low, high), (new_low, new_high) = self._plain_window, facts.window
        gain = min((new_high - new_low) / (high - low), 1e38 / max(abs(low), 1))
        self._mix = Mix(gain, new_low - gain * low, -1.0 if params.compare == "difference" else 0.0)
        pictures = {
            pane: self._solid(request, state, facts) if pane == SOLID else self._slice(pane, params, shown)
            for pane in request.viewports
        }
        status = "{2} × {1} × {0} {3}".format(*self.volume.shape, self.after.dtype)
        if self._level.factor > 1:
            status += f", previewed at 1 in {self._level.factor}"
        return Frame(pictures, status=status, facts=facts)

    def _facts(self, request: Request[FilterParams], state: object) -> Facts:
        if request.params.derivative or self.plan(request.params).result.kind != "values":
            after = self._statistics("derivative", request, state)
            window = bulk = after.bulk
        else:
            after = (
                self._statistics("values", request, state)
                if self.plan(request.params).steps
                else self._original
            )
            window, bulk = self._plain_window, self._original.bulk
        bony = self.volume.hounsfield and not request.params.derivative and bulk[0] < _BONE_HU < bulk[1]
        return Facts(self._original, after, bulk, window, _BONE_HU if bony else 0.7 * bulk[0] + 0.3 * bulk[1])

    def plan(self, params: FilterParams) -> Plan:
        """What runs, from the voxels in the type that the panes draw."""
        plan = plan_for(self.volume, params.steps, params.dtype, params.kind)
        return plan.from_type(self.dtype)

    def _filter(self, request: Request[FilterParams]) -> object:
        """Bring `before` and `after` up to date. Returns something that is equal while they are."""
        params = request.params
        self.ops.mode, self.ops.method = params.mode, params.method
        level = self._choose_level(request)
        # If this is cancelled, the old result may be in use as scratch.
        self._level, self.before, self.after = level, level.results.source, level.results.source
        plan = self.plan(params).coarsened(level.factor)
        self.after = level.results.after(
            plan.then(Retype(to=FLOAT.name)) if plan.result.dtype == LABELS else plan
        )
        if self.after.shape != self.before.shape:  # the panes draw two volumes on one grid
            self.before = self.after
        return (plan.steps, params.mode, params.method, level.factor)

    def _statistics(self, topic: Topic, request: Request[FilterParams], state: object) -> Histogram:
        """During a drag, the last that was taken; but a preview's derivatives have a scale of their own."""
        measured_at, histogram = self._measured.get(topic, (None, self._original))
        wanted = not request.draft or (self.measures_drafts and topic != "values")
        if wanted and measured_at != state:
            histogram = self._histogram(self.after, self.before if topic == "difference" else None)
            self._measured[topic] = (state, histogram)
        return histogram

    def _histogram(self, voxels: A, minus: A | None) -> Histogram:
        whole = all(array is None or array.dtype.kind != "f" for array in (voxels, minus))
        start, width = bin_layout(*self._extremes(voxels, minus), whole=whole)
        return Histogram(start, width, self._count(voxels, minus, start, width))

    def _slice(self, pane: str, params: FilterParams, window: Range) -> Picture:
        plane = self._planes[pane]
        index = params.crosshair(self.volume.shape)[plane.normal] // self._level.factor
        index = min(index, self.after.shape[plane.normal] - 1)
        wipe = {"wipe": params.wipe, "before": 1}.get(params.compare, 0)
        cut = self._cuts[pane] = geometry.cut(plane, self.after.shape, index, wipe, _LONGEST_SLICE)
        return Picture(cut.rows, cut.columns, "scalar", plane.extent, scale=window)

    def _solid(self, request: Request[FilterParams], state: object, facts: Facts) -> Picture:
        params, viewport, (low, high) = request.params, request.viewports[SOLID], facts.bulk
        span = 4 * (high - low)  # far beyond the bulk, so that bright things keep their shape
        threshold = facts.threshold if params.threshold is None else params.threshold
        shading = Shading(low, span, min(max((threshold - low) / span, -1.0), 1.0))
        scene = (state, shading, viewport, params.azimuth, params.elevation, params.rendering)
        # A finished picture serves for a draft too.
        for draft in (False, request.draft):
            if picture := self._solids.get((scene, draft)):
                return picture
        self._solids = {}
        factors = tuple(math.ceil(length / self.longest_block) for length in self.after.shape)
        shape = tuple(
            math.ceil(length / factor) for length, factor in zip(self.after.shape, factors, strict=True)
        )
        holds = (state, shading.low, shading.span)
        if self._block_holds != holds:
            self._block_holds = None
            self._fill_block(shape, factors, shading)
            self._block_holds = holds
        camera = Camera(self.volume, params.azimuth, params.elevation)
        side, pixel = camera.side, camera.side / min(viewport.width, viewport.height)
        width, height = viewport.width * pixel, viewport.height * pixel
        region = viewport.region or Box((side - width) / 2, (side - height) / 2, width, height)
        rows, columns, stride = self._sampling(viewport, request.draft)
        shaded = params.rendering == "shaded"
        picture = Picture(rows, columns, "rgba" if shaded else "scalar", (side, side), region, facts.bulk)
        self._prepare_rays(picture, camera.rays(shape, region, rows, columns, stride), shading)
        self._solids = {(scene, request.draft): picture}
        return picture

    def values_at(self, index: tuple[int, ...]) -> tuple[float, float]:
        """The original and the filtered value of a voxel of the last frame."""
        flat = int(np.ravel_multi_index([i // self._level.factor for i in index], self.after.shape, "clip"))
        return self._voxel(self.before, flat), self._voxel(self.after, flat)

    def result(self, params: FilterParams) -> np.ndarray:
        self.full.results.forget()
        self._filter(Request(params, {}))
        return self.after if isinstance(self.after, np.ndarray) else self.after.download()

    def keepsake(self, params: FilterParams) -> Volume | None:
        """The filtered volume, in an array that no later frame touches. None if the view is not exact."""
        plan = self.plan(params)
        wide = needs_ranks(self.volume, params.steps, params.dtype, params.kind)
        if self.full.factor > 1 or wide or any(form.dtype == LABELS for form in plan.forms):
            return None
        note_overlaps(self.volume)
        self._filter(Request(params, {}))
        return filtered(self.volume, plan, self._keepsake(self.after))

    def _choose_level(self, request: Request[FilterParams]) -> Level[A]:
        return self.full

    @abstractmethod
    def _first_level(self) -> Level[A]: ...

    @abstractmethod
    def _extremes(self, voxels: A, minus: A | None) -> Range: ...

    @abstractmethod
    def _count(self, voxels: A, minus: A | None, start: float, width: float) -> np.ndarray: ...

    @abstractmethod
    def _fill_block(self, shape: tuple[int, ...], factors: tuple[int, ...], shading: Shading) -> None:
        """Each cell takes the greatest of its voxels, so that thin bright things survive."""

    @abstractmethod
    def _sampling(self, viewport: Viewport, draft: bool) -> tuple[int, int, float]:
        """Rows, columns, and cells between a ray's samples."""

    @abstractmethod
    def _prepare_rays(self, picture: Picture, rays: np.ndarray, shading: Shading) -> None: ...

    @abstractmethod
    def _voxel(self, voxels: A, flat: int) -> float: ...

    @abstractmethod
    def _keepsake(self, voxels: A) -> A: ...
