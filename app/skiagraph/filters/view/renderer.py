"""The workspace's four panes. What differs between the back ends is in cuda/view.py and cpu/view.py.

The panes keep the original's grid. A result that was cropped or resampled is drawn where it lies in it.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, NamedTuple

import numpy as np

from skiagraph.core.errors import ParameterError, collecting_notes, note
from skiagraph.core.render import Box, Frame, Picture, Renderer, Request, Viewport
from skiagraph.filters.forms import LABELS, MASK, Form
from skiagraph.filters.objects.measuring import tally
from skiagraph.filters.operations import A, Found, Operations
from skiagraph.filters.params import FilterParams
from skiagraph.filters.running.dispatch import filtered
from skiagraph.filters.running.pipeline import Results, check_shape
from skiagraph.filters.running.plans import Plan
from skiagraph.filters.running.ranks import needs_ranks
from skiagraph.filters.running.result_types import note_clipped, note_overlaps, working_type
from skiagraph.filters.running.sources import plan_for
from skiagraph.filters.steps.objects import Threshold
from skiagraph.filters.steps.regridding import Crop
from skiagraph.filters.view import geometry
from skiagraph.filters.view.facts import FIRST_ROWS, Facts, Inspection, Objects, Range, Thresholded, Unfit
from skiagraph.filters.view.geometry import SOLID, Camera, Placing
from skiagraph.filters.view.histogram import Histogram, bin_layout
from skiagraph.filters.view.levels import Level, reduced
from skiagraph.filters.view.overlay import Slice, Tint, nearest_voxel
from skiagraph.volume.model import Volume

SOFT_TISSUE_HU = (-160.0, 240.0)
_BONE_HU = 250.0
_LONGEST_SLICE = 8192  # any OpenGL 3 card can hold such a texture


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


class FilterRenderer(Renderer[FilterParams], Generic[A]):
    follows_view = True
    measures_drafts: ClassVar[bool]
    """Whether statistics may be taken during a drag."""
    longest_block: ClassVar[int]
    """The 3D view draws a copy of the volume that is reduced to this many cells along each axis."""

    def __init__(self, volume: Volume, ops: Operations[A]) -> None:
        check_shape(volume.shape)
        self.volume, self.ops, self.dtype = volume, ops, working_type(volume.dtype, quiet=volume.labels)
        self.full = Level(ops, self._first_factor(), self._load)
        self._start(self.full, Plan.of(Form("values", volume.shape, self.dtype, volume.affine)))
        self._planes = geometry.planes(volume)
        self._original = self._histogram(self.before, None)
        self._plain_window = SOFT_TISSUE_HU if volume.hounsfield else self._original.bulk
        self._measured: dict[object, tuple[object, Histogram]] = {}
        self._objects: dict[object, Objects] = {}  # the last ones, by what was measured
        self._block_holds: object = None
        self._ghost_holds: object = None
        self._solids: dict[object, Picture] = {}  # the last one, by what it shows
        self._slices: dict[str, Slice] = {}
        self._tint: Tint | None = None
        if max(self.before.shape) > _LONGEST_SLICE:
            note(f"Slices show at most {_LONGEST_SLICE} voxels a side. All are filtered and saved.")

    def _load(self, channel: int | None, dtype: np.dtype) -> A:
        volume = self.volume if channel is None else self.volume.select(channel)
        return self._placed(reduced(volume, self.full.factor, dtype), f"channel {channel}, {dtype}")

    def update(self, request: Request[FilterParams]) -> Frame:
        params, plan, unfit = self._fitting(request.params)
        request = Request(params, request.viewports, request.draft)
        state = self._filter(request, plan)
        facts = self._facts(request, plan, state, unfit)
        note_clipped(self._results.clipped, plan.steps, self.dtype, " of the preview" * facts.previewed)
        shown, self._tint = facts.window, None
        if facts.kind != "values":
            selected = params.selected if facts.kind == "labels" else None
            self._tint = Tint(params.display(facts.window), params.opacity, selected or 0)
        elif params.compare == "difference":
            original = self._regridded(None)
            reach = max(map(abs, self._statistics("difference", request, state, self.after, original).bulk))
            shown = (-reach, reach)
        # Beside a derivative, the original is brought into the derivative's window.
        (low, high), (new_low, new_high) = self._plain_window, facts.window
        gain = min((new_high - new_low) / (high - low), 1e38 / max(abs(low), 1))
        self._mix = Mix(gain, new_low - gain * low, -1.0 if params.compare == "difference" else 0.0)
        pictures = {
            pane: self._solid(request, state, facts) if pane == SOLID else self._slice(pane, request, shown)
            for pane in request.viewports
        }
        status = "{2} × {1} × {0} {3}".format(*plan.result.shape, self.after.dtype)
        status += f", previewed at 1 in {self._level.factor}" * facts.previewed
        status += f", {facts.objects.summary}" if facts.objects else ""
        return Frame(pictures, status=status, facts=facts)

    # Running the steps.

    def plan(self, params: FilterParams) -> Plan:
        """What runs, from the voxels that are held. It ends in values, a uint8 mask or uint32 labels."""
        plan = plan_for(self.volume, params.steps, params.dtype, params.kind)
        if (kind := plan.result.kind) != "values":
            if params.dtype not in ("auto", "input"):
                plan = plan_for(self.volume, params.steps, "auto", params.kind)
            plan = plan.as_type(LABELS.name if kind == "labels" else MASK.name)
        return plan if plan.source.dtype == LABELS else plan.from_type(self.dtype)

    def _fitting(self, params: FilterParams) -> tuple[FilterParams, Plan, Unfit | None]:
        unfit = None
        while True:
            try:
                with collecting_notes() as notes:
                    plan = self.plan(params)
            except ParameterError as error:
                if not (isinstance(params, Inspection) and params.steps):
                    raise
                params = params.replace(steps=params.steps[:-1])
                unfit = Unfit(len(params.steps), str(error))
            else:
                for text in notes:
                    note(text)
                return params, plan, unfit

    def _start(self, level: Level[A], plan: Plan) -> None:
        """Nothing of the old result stays on show: if the steps are cancelled, it may be their scratch."""
        self._level, self._plan = level, plan.coarsened(level.factor)
        self._results: Results[A] = level.results("steps", plan.source.dtype)
        self.before = self.after = level.voxels(self.dtype)
        self._whole = self._placing = Placing.of(self._plan.source, self._plan.source, level.factor)

    def _filter(self, request: Request[FilterParams], plan: Plan) -> object:
        """Bring `before` and `after` up to date. Returns something that is equal while they are."""
        self.ops.mode, self.ops.method = request.params.mode, request.params.method
        self._start(self._choose_level(request, plan), plan)
        self.after = self._results.after(self._plan)
        self._placing = Placing.of(self._plan.result, self._plan.source, self._level.factor)
        return self._state(len(plan.steps))

    def _state(self, count: int) -> object:
        plan = self._plan
        kinds = plan.source.kind, plan.source.dtype
        return plan.steps[:count], kinds, self.ops.mode, self.ops.method, self._level.factor

    def _regridded(self, channel: int | None) -> A:
        """The original, or another channel, on the result's grid."""
        regridding = self._plan.regridding(self._plan.source.of("values", self.dtype))
        return self._level.results("regridding", self.dtype, channel).after(regridding)

    @property
    def _labels_before(self) -> A | None:
        """Labels that the steps start from are drawn in colour too, and not as the greys of their numbers."""
        return self._results.source if self._plan.source.kind == "labels" else None

    # What the panel shows.

    def _facts(self, request: Request[FilterParams], plan: Plan, state: object, unfit: Unfit | None) -> Facts:
        params, kind = request.params, plan.result.kind
        after, window, bulk = self._original, self._plain_window, self._original.bulk
        if kind == "values" and params.derivative:
            after = self._statistics("derivative", request, state, self.after)
            window = bulk = after.bulk
        elif kind == "values" and plan.steps:
            after = self._statistics("values", request, state, self.after)
        bony = self.volume.hounsfield and not params.derivative and bulk[0] < _BONE_HU < bulk[1]
        shapes = {place: form.shape for place, form in zip((*plan.places, None), plan.forms, strict=True)}
        cropped = self._placing.box if any(isinstance(step, Crop) for step in plan.steps) else None
        thresholded, objects = {}, None
        if isinstance(params, Inspection):
            thresholded = self._thresholded(request)
            objects = None if kind == "values" else self._measure(params, state)
        threshold = _BONE_HU if bony else 0.7 * bulk[0] + 0.3 * bulk[1]
        spread = self._original, after, bulk, window, threshold
        return Facts(*spread, kind, self._level.factor > 1, shapes, cropped, thresholded, objects, unfit)

    def _thresholded(self, request: Request[FilterParams]) -> dict[int, Thresholded]:
        found, plan = {}, self._plan
        for count, (step, place) in enumerate(zip(plan.steps, plan.places, strict=True)):
            given = self._results.kept(plan, count) if isinstance(step, Threshold) else None
            if place is None or given is None or given.dtype == LABELS:
                continue
            if given is self.before:
                histogram = self._original
            elif request.draft and place not in self._measured:
                continue
            else:
                histogram = self._statistics(place, request, self._state(count), given)
            found[place] = Thresholded(histogram, self._results.found[count].threshold)
        return found

    def _measure(self, params: Inspection, state: object) -> Objects:
        """The sums stay where they are made. Only the first rows are fetched with the frame."""
        if (key := (state, params.channels)) not in self._objects:
            self._objects = {}
            # Without a threshold the volume's own values are the objects.
            own = [None] * any(isinstance(step, Threshold) for step in params.active_steps)
            channels = {str(one): self._regridded(one) for one in (*own, *params.channels)}
            form, last = self._plan.result, self._results.found.get(len(self._plan.steps) - 1, Found())
            count = 1 if form.kind == "mask" else last.count
            sums = tally(self.after, channels, form.spacing, count=count)
            self._objects = {key: Objects(sums, sums[:FIRST_ROWS].on_host(), form, self._level.factor)}
        return self._objects[key]

    def _statistics(
        self,
        topic: str | int,
        request: Request[FilterParams],
        state: object,
        voxels: A,
        minus: A | None = None,
    ) -> Histogram:
        """During a drag, the last that was taken; but a preview's derivatives have a scale of their own."""
        measured_at, histogram = self._measured.get(topic, (None, self._original))
        wanted = not request.draft or (self.measures_drafts and topic in ("derivative", "difference"))
        if wanted and measured_at != state:
            histogram = self._histogram(voxels, minus)
            self._measured[topic] = (state, histogram)
        return histogram

    def _histogram(self, voxels: A, minus: A | None) -> Histogram:
        whole = all(array is None or array.dtype.kind != "f" for array in (voxels, minus))
        start, width = bin_layout(*self._extremes(voxels, minus), whole=whole)
        return Histogram(start, width, self._count(voxels, minus, start, width))

    # The panes.

    def _slice(self, pane: str, request: Request[FilterParams], window: Range) -> Picture:
        """Values get a pixel for each voxel. Objects get the screen's, so that no display blends them."""
        params, plane, viewport = request.params, self._planes[pane], request.viewports[pane]
        if self._tint:
            across, down = geometry.pixel_runs(plane, viewport)
            picture = Picture(down.length, across.length, "rgba", plane.extent, viewport.region, window)
        else:
            finest = np.minimum(self._whole.step, self._placing.step)
            across, down = (side.voxel_run(finest[side.axis], _LONGEST_SLICE) for side in plane)
            picture = Picture(down.length, across.length, "scalar", plane.extent, scale=window)
        index = params.crosshair(self.volume.shape)[plane.normal]
        before, after = (one.cut(plane, index, across, down) for one in (self._whole, self._placing))
        wipe = {"wipe": params.wipe, "before": 1}.get(params.compare, 0)
        left, _, width, _ = picture.region or (0, 0, *plane.extent)
        wiped = round(min(max((wipe * plane.extent[0] - left) / width, 0), 1) * across.length)
        self._slices[pane] = Slice(before, after, wiped)
        return picture

    def _solid(self, request: Request[FilterParams], state: object, facts: Facts) -> Picture:
        params, viewport, (low, high) = request.params, request.viewports[SOLID], facts.bulk
        span = 4 * (high - low)  # far beyond the bulk, so that bright things keep their shape
        threshold = facts.threshold if params.threshold is None else params.threshold
        shading = Shading(low, span, min(max((threshold - low) / span, -1.0), 1.0))
        sight = (viewport, params.azimuth, params.elevation)
        scene = (state, shading, sight, params.rendering, self._tint and self._tint.selected)
        # A finished picture serves for a draft too.
        for draft in (False, request.draft):
            if picture := self._solids.get((scene, draft)):
                return picture
        self._solids = {}
        camera = Camera(self.volume, params.azimuth, params.elevation)
        side, pixel = camera.side, camera.side / min(viewport.width, viewport.height)
        width, height = viewport.width * pixel, viewport.height * pixel
        region = viewport.region or Box((side - width) / 2, (side - height) / 2, width, height)
        rows, columns, stride = self._sampling(viewport, request.draft)
        coloured = params.rendering == "shaded" or self._tint
        picture = Picture(rows, columns, "rgba" if coloured else "scalar", (side, side), region, facts.bulk)

        def rays(placing: Placing, cells: tuple[int, ...]) -> np.ndarray:
            return camera.rays(placing, cells, region, rows, columns, stride)

        if self._tint is None:
            self._prepare_rays(picture, rays(self._placing, self._hold(self.after, state, shading)), shading)
        else:
            # The original behind the objects does not change with the steps, so a drag leaves it alone.
            ghost = (self._level.factor, sight, rows, columns, stride)
            if self._ghost_holds != ghost:
                self._ghost_holds = None
                cells = self._hold(self.before, self._level.factor, shading)
                self._prepare_ghost(picture, rays(self._whole, cells), span / (high - low))
                self._ghost_holds = ghost
            self._trace_objects(picture, rays(self._placing, self.after.shape), self._tint.selected)
        self._solids = {(scene, request.draft): picture}
        return picture

    def _hold(self, voxels: A, state: object, shading: Shading) -> tuple[int, ...]:
        """Have the 3D view's block hold these voxels. Returns its shape."""
        factors = tuple(math.ceil(length / self.longest_block) for length in voxels.shape)
        shape = tuple(math.ceil(n / factor) for n, factor in zip(voxels.shape, factors, strict=True))
        if self._block_holds != (holds := (state, shading.low, shading.span)):
            self._block_holds = None
            self._fill_block(voxels, shape, factors, shading)
            self._block_holds = holds
        return shape

    # Questions about the last frame. Indices are the volume's.

    def values_at(self, index: tuple[int, ...]) -> tuple[float, float]:
        """The original and the result, which is NaN outside a crop."""
        source = self.before if self._labels_before is None else self._labels_before
        places = (source, self._whole.flat_at(index)), (self.after, self._placing.flat_at(index))
        before, after = (math.nan if at is None else float(self._fetch(one, at, 1)[0]) for one, at in places)
        return before, after

    @property
    def _shows_labels(self) -> bool:
        """Not after a cancelled frame, nor after a draft whose numbers will not last."""
        return self.after.dtype == LABELS and self._level is self.full

    def label_at(self, index: tuple[int, ...]) -> int:
        flat = self._placing.flat_at(index) if self._shows_labels else None
        return 0 if flat is None else int(self._fetch(self.after, flat, 1)[0])

    def seen_at(self, x: float, y: float) -> tuple[int, tuple[int, ...]] | None:
        """The object at a place in the 3D view, with a voxel of it."""
        picture = next(iter(self._solids.values()), None)
        if not (picture and picture.region and self._tint and self._shows_labels):
            return None
        left, top, width, height = picture.region
        row, column = (y - top) / height * picture.rows, (x - left) / width * picture.columns
        if not (0 <= row < picture.rows and 0 <= column < picture.columns):
            return None
        flat = int(self._fetch(self._hits, int(row) * picture.columns + int(column), 1)["voxel"][0])
        if not 0 <= flat < self.after.size:
            return None
        index = self._placing.index_of(np.unravel_index(flat, self.after.shape), self.volume.shape)
        return int(self._fetch(self.after, flat, 1)[0]), index

    def voxel_in(self, label: int, centroid_mm: Sequence[float], planes: range) -> tuple[int, ...] | None:
        """One near the centroid, which itself may lie outside a ring or a bent object."""
        result = self._plan.result
        if self._level is not self.full or (self.after.shape, self.after.dtype) != (
            result.shape,
            result.dtype,
        ):
            return None
        centre = np.linalg.solve(result.affine, [*centroid_mm, 1])[2::-1]
        depth, rows, columns = self.after.shape
        for z in sorted(range(depth)[planes.start : planes.stop], key=lambda z: abs(z - centre[0])):
            plane = self._fetch(self.after, z * rows * columns, rows * columns).reshape(rows, columns)
            if found := nearest_voxel(plane, label, centre[1:]):
                return self._placing.index_of((z, *found), self.volume.shape)
        return None

    def result(self, params: FilterParams) -> np.ndarray:
        self.full.forget()
        self._filter(Request(params, {}), self.plan(params))
        return self._fetch(self.after, 0, self.after.size).reshape(self.after.shape)

    def keepsake(self, params: FilterParams) -> Volume | None:
        """The result, in an array that no later frame touches. None if the view is not exact."""
        plan = self.plan(params)
        if self.full.factor > 1 or needs_ranks(self.volume, params.steps, params.dtype, params.kind):
            return None
        note_overlaps(self.volume)
        self._filter(Request(params, {}), plan)
        return filtered(self.volume, plan, self._keepsake(self.after))

    # The back end.

    _hits: A
    """A `HIT` for each pixel of the 3D view."""

    def _choose_level(self, request: Request[FilterParams], plan: Plan) -> Level[A]:
        return self.full

    @abstractmethod
    def _first_factor(self) -> int: ...

    @abstractmethod
    def _placed(self, voxels: np.ndarray, name: str) -> A: ...

    @abstractmethod
    def _extremes(self, voxels: A, minus: A | None) -> Range: ...

    @abstractmethod
    def _count(self, voxels: A, minus: A | None, start: float, width: float) -> np.ndarray: ...

    @abstractmethod
    def _fill_block(
        self, voxels: A, shape: tuple[int, ...], factors: tuple[int, ...], shading: Shading
    ) -> None:
        """Each cell takes the greatest of its voxels, so that thin bright things survive."""

    @abstractmethod
    def _sampling(self, viewport: Viewport, draft: bool) -> tuple[int, int, float]:
        """Rows, columns, and cells between a ray's samples."""

    @abstractmethod
    def _prepare_rays(self, picture: Picture, rays: np.ndarray, shading: Shading) -> None: ...

    @abstractmethod
    def _prepare_ghost(self, picture: Picture, rays: np.ndarray, gain: float) -> None:
        """Keep the block's maximum along each ray, times the gain."""

    @abstractmethod
    def _trace_objects(self, picture: Picture, rays: np.ndarray, selected: int) -> None:
        """Fill `_hits`."""

    @abstractmethod
    def _fetch(self, array: Any, start: int, count: int) -> np.ndarray:
        """A run of the flattened array."""

    @abstractmethod
    def _keepsake(self, voxels: A) -> A: ...
