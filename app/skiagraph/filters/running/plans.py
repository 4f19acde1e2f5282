"""From the steps that were asked for to those that run, with the kind, type and grid of every result."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.filters.forms import LABELS, MASK, SPOKEN, Form, Kind
from skiagraph.filters.operations import FLOAT
from skiagraph.filters.running.ranks import ByRanks, Retype
from skiagraph.filters.running.result_types import Convert, ResultType, stays_a_mask, with_conversions
from skiagraph.filters.steps import Step
from skiagraph.filters.steps.objects import Keep, ObjectStep
from skiagraph.filters.steps.regridding import Regridding


class Misfit(ParameterError):
    """A step does not take the kind of volume that it would get."""


@dataclass(frozen=True)
class Plan:
    steps: tuple[Step, ...]
    forms: tuple[Form, ...]
    """The source's, and then that of each step's result."""
    places: tuple[int | None, ...]
    """Where each step stood among those that were asked for. None for a conversion."""

    @classmethod
    def of(cls, source: Form) -> Self:
        return cls((), (source,), ())

    @property
    def source(self) -> Form:
        return self.forms[0]

    @property
    def result(self) -> Form:
        return self.forms[-1]

    @property
    def windowed(self) -> bool:
        return all(step.windowed for step in self.steps)

    @property
    def keeps_labels(self) -> bool:
        """Whether an object has the same number in the result as in the source."""
        return self.result.kind == self.source.kind and all(
            step.selects or (isinstance(step, ObjectStep) and not (step.gives or isinstance(step, Keep)))
            for step in self.steps
        )

    def then(self, step: Step, place: int | None = None, kind: Kind | None = None) -> Self:
        form = step.after(self.result)
        form = form.of(kind or form.kind, form.dtype)
        return type(self)((*self.steps, step), (*self.forms, form), (*self.places, place))

    def part(self, start: int, stop: int) -> Self:
        return type(self)(self.steps[start:stop], self.forms[start : stop + 1], self.places[start:stop])

    def from_type(self, dtype: np.dtype) -> Self:
        """For a source that is already held in some type."""
        held = self.of(self.source.of(self.source.kind, dtype))
        return held.as_type(self.source.dtype.name).followed(self)

    def as_type(self, name: str) -> Self:
        if self.result.dtype == name:
            return self
        return self.then((Retype if self.result.kind == "labels" else Convert)(to=name))

    def followed(self, other: Self) -> Self:
        return type(self)(self.steps + other.steps, self.forms + other.forms[1:], self.places + other.places)

    def coarsened(self, factor: int) -> Self:
        """About the same effect on every `factor`-th voxel of the source, for a preview."""
        if factor == 1:
            return self
        plan = self.of(self.source.coarsened(factor))
        for step, place, form in zip(self.steps, self.places, self.forms[1:], strict=True):
            plan = plan.then(step.coarsened(factor), place, form.kind)
        return plan

    def regridding(self, other: Form) -> Self:
        """What takes another volume on the source's grid, such as a channel, to that of the result."""
        plan = self.of(other)
        for step in self.steps:
            if isinstance(step, Regridding):
                plan = plan.then(step.fitted(plan.result))
        return plan


def planned(steps: Sequence[Step], source: Form, wanted: ResultType = "auto") -> Plan:
    """Of the steps that are on. One that does not fit its input is a `ParameterError` here."""
    plan, active = Plan.of(source), [(place, step) for place, step in enumerate(steps) if step.on]
    # A type that is asked for bears on the steps after the last that makes a mask or labels.
    free = max((place for place, step in active if not _keeps_values(step)), default=-1)
    for windowed, group in itertools.groupby(active, lambda pair: pair[1].windowed):
        run = list(group)
        if windowed:
            last = run[-1] is active[-1]
            plan = _with_filters(plan, run, wanted if last else _between(plan, wanted, run[0][0] > free))
            continue
        for place, step in run:
            _check(step, plan)
            fitted = step.fitted(plan.result)
            if isinstance(step, ObjectStep):
                plan = plan.as_type(LABELS.name if plan.result.kind == "labels" else MASK.name)
            elif not fitted.selects and _between(plan, wanted, place > free) == "float32":
                plan = plan.as_type(FLOAT.name)
            plan = plan.then(fitted, place)
    return plan if wanted in ("auto", "input") else plan.as_type(wanted)


def _keeps_values(step: Step) -> bool:
    return step.windowed or isinstance(step, Regridding)


def _between(plan: Plan, wanted: ResultType, bears: bool) -> ResultType:
    """The type before the end: float32, if the result is to be rounded only once."""
    if wanted == "input":
        return wanted
    usual = wanted in ("auto", plan.result.dtype.name) or plan.result.kind != "values"
    return "float32" if bears and not usual else "auto"


def _with_filters(plan: Plan, run: Sequence[tuple[int, Step]], wanted: ResultType) -> Plan:
    start = plan.result
    if start.kind == "labels":
        for place, step in run:
            _check(step, plan)
            plan = plan.then(ByRanks(step=step) if start.dtype == LABELS else step, place)
        return plan
    places = (place for place, _ in run)
    steps = with_conversions([step for _, step in run], start.dtype, start.kind == "mask", wanted)
    for count, step in enumerate(steps, 1):
        _check(step, plan)
        mask = start.kind == "mask" and stays_a_mask(steps[:count], start.dtype)
        plan = plan.then(
            step, None if isinstance(step, Convert) else next(places), "mask" if mask else "values"
        )
    return plan


def _check(step: Step, plan: Plan) -> None:
    kind = plan.result.kind
    if kind in step.takes or step.selects:
        return
    name = vars(step)["filter"]
    changes = (n for n in reversed(range(len(plan.steps))) if plan.forms[n].kind != kind)
    maker = next((vars(plan.steps[n]).get("filter") for n in changes), None)
    unchanged = all(step.selects for step in plan.steps)
    if kind == "values":
        way = (
            "The step threshold makes a mask" + "; if it is one, or labels, give that as its kind" * unchanged
        )
    elif "values" in step.takes:
        way = (
            f"Put it before {maker}"
            if maker
            else "To filter their numbers all the same, give the kind as values"
        )
    else:
        way = f"Put it before {maker}, or " if maker and maker != name else ""
        way = f"{way}threshold:low=1 makes a mask of them"
    origin = f"{maker} gives" if maker else "the input is"
    takes = " or ".join(SPOKEN[one] for one in step.takes)
    subject = name if name.startswith("--") else f"The step {name}"
    raise Misfit(f"{subject} takes {takes}, but {origin} {SPOKEN[kind]}. {way}.")
