"""Running steps one after another, on the whole volume or slab by slab."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic

import numpy as np

from skiagraph.core.errors import DeviceMemoryError, ParameterError, collecting_notes, note
from skiagraph.files.limits import size_text
from skiagraph.filters.forms import Spacing
from skiagraph.filters.operations import FLOAT, A, Found, Operations, Region
from skiagraph.filters.running.plans import Plan
from skiagraph.filters.steps import Step
from skiagraph.filters.taps import Mode, source_indices


def check_shape(shape: tuple[int, ...]) -> None:
    if max(shape) >= 2**30 or shape[1] * shape[2] >= 2**31 - 2**20:
        raise ParameterError(
            f"A volume of shape {shape} cannot be filtered: an axis must have fewer than 2^30 voxels, "
            "and one slice fewer than 2^31."
        )


def halo_of(steps: Sequence[Step], spacing: Spacing) -> tuple[int, ...]:
    """How far the steps reach together, along z, y and x."""
    return tuple(sum(step.reach(spacing, axis) for step in steps) for axis in range(3))


def run_step(ops: Operations[A], step: Step, source: A, spacing: Spacing, out: A | None = None) -> A:
    result = ops.empty(step.shape(source.shape), step.dtype(source.dtype)) if out is None else out
    ops.label = step.title.lower()
    try:
        if step.overshoots and result.dtype != FLOAT:
            with ops.borrowed(source.shape, FLOAT) as unclipped:
                found = step.run(ops, source, unclipped, spacing)
                ops.convert(unclipped, result)
        else:
            found = step.run(ops, source, result, spacing)
    except BaseException:
        if out is None:
            ops.release(result)
        raise
    ops.found = found or Found()
    return result


def run_plan(ops: Operations[A], plan: Plan, source: A, out: A | None = None) -> A:
    """The result of at least one step. Those between are released as soon as they are used."""
    current, ops.found = source, Found()
    for place, step in enumerate(plan.steps):
        ops.place, last = place, place == len(plan.steps) - 1
        result = run_step(ops, step, current, plan.forms[place].spacing, out if last else None)
        if current is not source:
            ops.release(current)
        current = result
    return current


class Results(Generic[A]):
    """Keeps every step's result while memory lasts, so that only the steps after a change run again.

    The source is what `plan.source` describes, for every plan that it is given.
    """

    def __init__(self, ops: Operations[A], source: A) -> None:
        self.ops, self.source = ops, source
        self._kept: list[tuple[object, int, A]] = []  # what was run, how many steps that is, and the result
        self.clipped: dict[int, int] = {}
        """How many voxels each of the plan's steps clipped when it last ran."""
        self.found: dict[int, Found] = {}
        """What each of them found then: Otsu's threshold, or the number of objects."""
        self._notes: dict[int, list[str]] = {}

    def _key(self, plan: Plan, count: int) -> object:
        return plan.steps[:count], self.ops.mode, self.ops.method

    def valid(self, plan: Plan) -> int:
        """How many of the first steps need not run again."""
        return max((count for key, count, _ in self._kept if key == self._key(plan, count)), default=0)

    def kept(self, plan: Plan, count: int) -> A | None:
        """What `plan.forms[count]` describes, unless it has not been run or has had to make room."""
        wanted = self._key(plan, count)
        return (
            next((result for key, _, result in self._kept if key == wanted), None) if count else self.source
        )

    def after(self, plan: Plan) -> A:
        done = self.valid(plan)
        self.forget(done)
        current = self._kept[-1][2] if self._kept else self.source
        while done < len(plan.steps):
            self.ops.place, self.ops.found = done, self.found.get(done - 1, Found())
            self.ops.take_clipped()  # what a cancelled step has left
            try:
                with collecting_notes() as notes:
                    current = run_step(self.ops, plan.steps[done], current, plan.forms[done].spacing)
            except DeviceMemoryError:
                if len(self._kept) < 2:
                    raise
                self.ops.release(self._kept.pop(0)[2])
                self.ops.close()  # steps on objects take their working memory from the card itself
            else:
                self.clipped[done], self._notes[done] = self.ops.take_clipped()[done], notes
                self.found[done] = self.ops.found
                done += 1
                self._kept.append((self._key(plan, done), done, current))
        for place in range(len(plan.steps)):  # what was said of a step holds while its result is kept
            for text in self._notes[place]:
                note(text)
        return current

    def forget(self, keep: int = 0) -> None:
        """Drop the results of more than `keep` steps."""
        while self._kept and self._kept[-1][1] > keep:
            self.ops.release(self._kept.pop()[2])


@dataclass(frozen=True)
class Slab:
    """Planes `start` to `stop` of the result, which depend on planes `low` to `high` of the volume."""

    start: int
    stop: int
    low: int
    high: int

    @property
    def kept(self) -> slice:
        return slice(self.start - self.low, self.stop - self.low)

    def share_of(self, region: Region) -> Region:
        """The part of a region of the volume that this slab answers for, in the slab's own indices."""
        planes, *across = region
        return range(
            max(self.start, planes.start) - self.low, min(self.stop, planes.stop) - self.low
        ), *across

    def runs(self, planes: int) -> Iterator[tuple[slice, slice]]:
        """Where in the slab each run of the volume's planes goes. There are several only if it wraps."""
        indices = source_indices(self.low, self.high, planes, "wrap")
        ends = [0, *(np.flatnonzero(np.diff(indices) != 1) + 1), len(indices)]
        for first, last in itertools.pairwise(ends):
            yield slice(first, last), slice(indices[first], indices[first] + last - first)


def plan_slabs(
    shape: tuple[int, ...], halo: int, mode: Mode, budget: int, bytes_per_voxel: int
) -> list[Slab]:
    """Overlapping slabs of one thickness, each within the budget.

    A slab is filtered as a volume of its own. At a true end the edge mode is then right as it stands, but
    for `wrap`, which takes planes from the other end. The planes that a false end spoils are dropped.
    """
    planes, plane_bytes = shape[0], math.prod(shape[1:]) * bytes_per_voxel
    thickness = budget // plane_bytes
    if thickness >= planes:
        return [Slab(0, planes, 0, planes)]
    if thickness <= 2 * halo:
        fewest = min(2 * halo + 1, planes)
        raise DeviceMemoryError(
            f"These filters read {fewest} slices at a time, which takes {size_text(fewest * plane_bytes)}, "
            f"and the limit is {size_text(budget)}. Allow more memory, or run fewer steps at a time."
        )
    slabs = []
    for start in range(0, planes, thickness - 2 * halo):
        low = start - halo if mode == "wrap" else min(max(start - halo, 0), planes - thickness)
        slabs.append(Slab(start, min(start + thickness - 2 * halo, planes), low, low + thickness))
    return slabs
