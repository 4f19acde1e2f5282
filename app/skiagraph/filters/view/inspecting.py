"""Finds what the panel shows beside the pictures: histograms, automatic windows and objects."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from skiagraph.core.render import Request
from skiagraph.filters.forms import LABELS
from skiagraph.filters.objects.measuring import tally
from skiagraph.filters.operations import A, Found, Operations
from skiagraph.filters.params import FilterParams
from skiagraph.filters.running.plans import Plan
from skiagraph.filters.steps.objects import Threshold
from skiagraph.filters.steps.regridding import Crop
from skiagraph.filters.view.facts import FIRST_ROWS, Facts, Inspection, Objects, Range, Thresholded, Unfit
from skiagraph.filters.view.filtering import Filtering
from skiagraph.filters.view.histogram import Histogram, bin_layout
from skiagraph.volume.model import Volume

SOFT_TISSUE_HU = (-160.0, 240.0)
_BONE_HU = 250.0


class Inspecting(Filtering[A]):
    measures_drafts: ClassVar[bool]
    """Whether statistics may be taken during a drag."""

    def __init__(self, volume: Volume, ops: Operations[A]) -> None:
        super().__init__(volume, ops)
        self._original = self._histogram(self.before, None)
        self._plain_window = SOFT_TISSUE_HU if volume.hounsfield else self._original.bulk
        self._measured: dict[object, tuple[object, Histogram]] = {}
        self._objects: dict[object, Objects] = {}  # the last ones, by what was measured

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

    # The back end.

    @abstractmethod
    def _extremes(self, voxels: A, minus: A | None) -> Range: ...

    @abstractmethod
    def _count(self, voxels: A, minus: A | None, start: float, width: float) -> np.ndarray: ...
