"""Single slices of a reconstruction, quickly: all that a change leaves valid is kept."""

import math
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from skiagraph.core.errors import collecting_notes, note
from skiagraph.core.parallel import thread_count
from skiagraph.core.progress import report
from skiagraph.core.render import Backend
from skiagraph.device import blocks
from skiagraph.recon.backends import operations
from skiagraph.recon.calls import volume_of
from skiagraph.recon.contract import Array
from skiagraph.recon.fdk import Filtering
from skiagraph.recon.geometry import Grid, runs
from skiagraph.recon.iterative import Solver, working_bytes
from skiagraph.recon.params import ReconParams
from skiagraph.recon.plan import Plan, plan_for
from skiagraph.recon.scan import Scan
from skiagraph.volume.model import Volume

SIDES = (2, 1), (2, 0), (1, 0)
"""The volume's axes along the rows and down the columns of a slice across z, y and x."""

_DRAFT_UPDATES_PER_THREAD = 2e6  # of one slice
_MOST_HOST_BYTES = 2**32
_PIXELS_AT_ONCE = 2**25


class Sheet(NamedTuple):
    values: Array
    rows: int
    columns: int


class Kept(dict[str, tuple[Hashable, Any, list[str]]]):
    def __call__(self, name: str, key: Hashable, make: Callable[[], Any]) -> Any:
        """What was made under this name, unless its key has changed. Its notes are given again."""
        if name not in self or self[name][0] != key:
            self.pop(name, None)  # first, to make room
            with collecting_notes() as notes:
                self[name] = key, make(), notes
        for text in self[name][2]:
            note(text)
        return self[name][1]


class Preview:
    """Holds the line integrals and the filtered pictures, in coarser pixels if they would not fit."""

    whole: Plan
    """That of the result."""
    plan: Plan
    """That of the slices."""
    integrals: Array
    axis_moves: bool

    def __init__(self, scan: Scan, backend: Backend) -> None:
        self._scan, self._backend, self.ops = scan, backend, operations(backend)
        self._room = self.ops.room() // 2 if backend == "cuda" else min(self.ops.room(), _MOST_HOST_BYTES)
        self._kept = Kept()
        self._settled: tuple[Plan, Plan] | None = None
        self.solver: Solver | None = None

    def follow(self, params: ReconParams, draft: bool) -> None:
        """Take these parameters, and make one more iteration if any is due."""
        job, self._draft, settled = _job(params), draft, self._settled
        before = settled[0].params if settled else job
        self.axis_moves = draft and before != job == before.replace(centre=job.centre, tilt=job.tilt)
        if settled and self.axis_moves:  # the filtered pictures stay as they are, and so does the grid
            self.plan = settled[1].realigned(job.centre, job.tilt)
        else:
            self.whole, self.plan = self._settled = self._kept("plans", job, lambda: self._plans(job))
        self.integrals = self._kept(
            "integrals", self.corrections, lambda: self.plan.pictures(self.ops, slice(None))
        )
        self.solver = None
        if job.iterates and not self.axis_moves:
            self._iterate(self.plan)
        else:
            self._kept.pop("solver", None)

    @property
    def corrections(self) -> Hashable:
        """What the line integrals depend on."""
        source = self.plan.integrals
        return source.transposed, source.outliers, source.bins, source.rings

    @property
    def padding(self) -> float:
        assert self._settled
        return self._settled[1].padding

    def _plans(self, job: ReconParams) -> tuple[Plan, Plan]:
        whole = plan = plan_for(self._scan, job)
        for factor in range(2, 64 // job.binning + 1):
            if (
                max(12 * math.prod(plan.views.shape), job.iterates * working_bytes(plan, plan.grid))
                < self._room
            ):
                break
            along, _, across = whole.grid.spacing * factor
            shape = tuple(blocks(count, factor) for count in whole.grid.shape)
            coarse = job.replace(
                binning=job.binning * factor, shape=shape, spacing=across, slice_spacing=along
            )
            plan = plan_for(self._scan, coarse)
        return whole, plan

    def _iterate(self, plan: Plan) -> None:
        """A higher count goes on from the last iteration."""
        self._kept.pop("filtered", None)
        key, count = (
            plan.params.replace(iterations=None, hounsfield=False, water=None),
            plan.params.iteration_count,
        )
        # A step that is cancelled ends the solver.
        old_key, solver, _ = self._kept.pop("solver", (None, None, []))
        if old_key != key or len(solver.residuals) > count:
            del solver
            solver = Solver(plan, self._backend, self.integrals)
        if len(solver.residuals) < count:
            solver.step()
        self.solver, self._kept["solver"] = solver, (key, solver, [])

    def slice(self, normal: int, place: np.ndarray) -> Sheet:
        """The one across this axis of the volume that lies nearest to a point (x, y, z, 1)."""
        ops, plan, solver, (across, down) = self.ops, self.plan, self.solver, SIDES[normal]
        index = round(np.linalg.solve(plan.grid.affine, place)[2 - normal])
        corner = tuple(min(max(index, 0), n - 1) * (axis == normal) for axis, n in enumerate(plan.grid.shape))
        shape = tuple(1 if axis == normal else count for axis, count in enumerate(plan.grid.shape))
        if solver:
            values = solver.ops.crop(solver.volume, tuple(np.add(corner, solver.corner).tolist()), shape)
            return Sheet(plan.in_units(ops, ops.put(values)), shape[down], shape[across])
        updates = math.prod(shape) * len(plan.views) / (_DRAFT_UPDATES_PER_THREAD * thread_count())
        every = math.ceil(math.sqrt(updates)) if self._draft and self._backend == "cpu" else 1
        rows, columns = blocks(shape[down], every), blocks(shape[across], every)

        def back_project() -> Sheet:
            filtering, filtered = self._kept("filtered", self._settled, self._filtered)
            coarser = np.diag([shape[across] / columns, shape[down] / rows, 1, 1])
            coarser[:2, 3] = (coarser.diagonal()[:2] - 1) / 2
            affine = plan.grid.part(corner, shape).affine[:, [2 - across, 2 - down, 2 - normal, 3]] @ coarser
            values, to_filtered = (
                ops.zeros((1, rows, columns)),
                filtering.matrices(plan.views, Grid(shape, affine)),
            )
            ops.back_project(values, filtered, to_filtered, by_depth=True)
            return Sheet(plan.in_units(ops, values), rows, columns)

        assert self._settled
        key = plan.params, self._settled[1], corner, every
        if (known := self._kept.get(f"slice {normal}")) and known[0] == (*key[:3], 1):
            key = *key[:3], 1  # one in full serves as a draft
        return self._kept(f"slice {normal}", key, back_project)

    def _filtered(self) -> tuple[Filtering, Array]:
        assert self._settled
        ops, filtering, (count, rows, columns) = (
            self.ops,
            Filtering.of(self._settled[1]),
            self.integrals.shape,
        )
        filtered, ramp = ops.zeros((count, rows, len(filtering.columns))), filtering.ramp(ops)
        for views in runs(count, blocks(_PIXELS_AT_ONCE, rows * columns)):
            report(views.start / count)
            weighted = ops.weigh(self.integrals[views], filtering.weighting.part(views, 0, 0), rows)
            ops.filter(filtered[views], weighted, ramp)
        return filtering, filtered

    def finished(self, params: ReconParams) -> Volume | None:
        """The volume of an iterative method, if that has ended and the slices were not coarser."""
        solver = self.solver
        if solver and self.plan.params == _job(params) and len(solver.residuals) == params.iteration_count:
            return volume_of(self.plan, solver.finish(), keep=True)
        return None

    def close(self) -> None:
        self._kept.clear()
        self.solver = self.integrals = None
        self.ops.close()


def _job(params: ReconParams) -> ReconParams:
    """Without what only the panes heed."""
    return ReconParams.create(**params.changed())
