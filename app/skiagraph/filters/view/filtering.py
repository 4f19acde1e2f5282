"""Runs the steps for the panes, and holds the voxels before and after them."""

from abc import abstractmethod
from typing import Any, Generic

import numpy as np

from skiagraph.core.errors import ParameterError, collecting_notes, note
from skiagraph.core.render import Renderer, Request
from skiagraph.filters.forms import LABELS, MASK, Form
from skiagraph.filters.operations import A, Operations
from skiagraph.filters.params import FilterParams
from skiagraph.filters.running.dispatch import filtered
from skiagraph.filters.running.pipeline import Results, check_shape
from skiagraph.filters.running.plans import Plan
from skiagraph.filters.running.ranks import needs_ranks
from skiagraph.filters.running.result_types import note_overlaps, working_type
from skiagraph.filters.running.sources import plan_for
from skiagraph.filters.view.facts import Inspection, Unfit
from skiagraph.filters.view.geometry import Placing
from skiagraph.filters.view.levels import Level, reduced
from skiagraph.volume.model import Volume


class Filtering(Renderer[FilterParams], Generic[A]):
    def __init__(self, volume: Volume, ops: Operations[A]) -> None:
        check_shape(volume.shape)
        self.volume, self.ops, self.dtype = volume, ops, working_type(volume.dtype, quiet=volume.labels)
        self.full = Level(ops, self._first_factor(), self._load)
        self._start(self.full, Plan.of(Form("values", volume.shape, self.dtype, volume.affine)))

    def _load(self, channel: int | None, dtype: np.dtype) -> A:
        volume = self.volume if channel is None else self.volume.select(channel)
        return self._placed(reduced(volume, self.full.factor, dtype), f"channel {channel}, {dtype}")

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

    def _choose_level(self, request: Request[FilterParams], plan: Plan) -> Level[A]:
        return self.full

    @abstractmethod
    def _first_factor(self) -> int: ...

    @abstractmethod
    def _placed(self, voxels: np.ndarray, name: str) -> A: ...

    @abstractmethod
    def _fetch(self, array: Any, start: int, count: int) -> np.ndarray:
        """A run of the flattened array."""

    @abstractmethod
    def _keepsake(self, voxels: A) -> A: ...
