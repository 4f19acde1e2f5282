"""SIRT, CGLS and total variation. Each yields, without end, its volume and the square of its residual."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from skiagraph.core.parallel import cluster
from skiagraph.core.progress import report, share
from skiagraph.core.render import Backend
from skiagraph.recon.backends import operations
from skiagraph.recon.contract import Array, Weighting
from skiagraph.recon.fdk import CLUSTER_BYTES
from skiagraph.recon.geometry import Grid, shifted, stood_upright
from skiagraph.recon.grids import around_object
from skiagraph.recon.operators import Projection, ProjectionInParts
from skiagraph.recon.params import ReconParams
from skiagraph.recon.plan import Plan
from skiagraph.recon.survey import SLIGHT_PADDING
from skiagraph.recon.weights import padding_matrix

Steps = Iterator[tuple[Array, float]]

_TV_WEIGHT = 0.001
"""Of the object's mean attenuation, for a smoothing of 1."""
_MOST_PADDING = 0.6
_TV_STEPS = 6
_MOST_MOMENTUM = 0.95


def working_bytes(plan: Plan, grid: Grid) -> int:
    return 4 * ((12 if plan.params.method == "tv" else 7) * grid.size + 4 * math.prod(plan.views.shape))


def _tails(plan: Plan) -> tuple[int, int]:
    """The pixels that a cut-off shadow gains on each side. Without them nothing settles what lies outside."""
    if not plan.axis.circular or plan.padding <= SLIGHT_PADDING:
        return 0, 0
    tail, (left, right) = round(min(plan.padding, _MOST_PADDING) * plan.views.columns), abs(plan.edges)
    return tail * bool(left >= right), tail * bool(right >= left)


class Solver:
    """Makes one iteration at a time. The volume lies on the host if the back end cannot hold the job."""

    def __init__(self, plan: Plan, backend: Backend, measured: Array = None) -> None:
        """`measured` are the plan's pictures, if they are at hand."""
        self.plan, params, remote = plan, plan.params, cluster.get()
        tails, self.corner, self.grid = _tails(plan), tuple([0] * 3), plan.grid
        if plan.axis.circular:
            self.corner, self.grid = around_object(plan.grid, plan.views, plan.integrals, tails)
        self.ops = operations(backend)
        room = params.memory_bytes or (CLUSTER_BYTES if remote else self.ops.room())
        # Both back ends are several times as fast on upright views.
        views, _, sources = stood_upright(plan.views) if plan.axis.circular else (plan.views, None, None)
        views = replace(shifted(views, (tails[1] - tails[0]) / 2, 0), columns=views.columns + sum(tails))
        projection = Projection(self.ops, self.grid, views)
        if remote or working_bytes(plan, self.grid) > room:
            self.ops = operations("cpu")
            projection = ProjectionInParts(self.ops, self.grid, views, backend, room)
        measured = plan.pictures(self.ops, slice(None)) if measured is None else self.ops.put(measured)
        count, rows, columns = plan.views.shape
        if params.hardening or sources is not None:
            weighting = Weighting(params.hardening, np.ones((count, columns)), np.zeros((count, 4)), sources)
            measured = self.ops.weigh(measured, weighting, rows)
        if any(tails):
            measured, cut_off = self.ops.zeros(views.shape), measured
            self.ops.filter(measured, cut_off, self.ops.put(padding_matrix(columns, tails)))
        self._total = self.ops.dot(measured, measured) or 1.0
        self._steps = METHODS[params.method](projection, measured, params)
        self.volume: Array = None
        self.residuals: list[float] = []
        """Of the pictures that the volume gives, as a share of the measured ones."""

    def step(self) -> None:
        self.volume, residual = next(self._steps)
        self.residuals.append(math.sqrt(residual / self._total))

    def finish(self) -> Array:
        count = self.plan.params.iteration_count
        for done in range(len(self.residuals), count):
            report(done / count)
            with share(done / count, (done + 1) / count):
                self.step()
        return self.ops.crop(self.volume, self.corner, self.plan.grid.shape)


class _Descent:
    """SIRT's step: each ray's residual, for each mm of it, averaged over the views that see a voxel."""

    def __init__(self, projection: Projection, measured: Array) -> None:
        self._projection, self._measured, ops = projection, measured, projection.ops
        volume, pictures = ops.zeros(projection.grid.shape), ops.zeros(measured.shape)
        for ones in (volume, pictures):
            ops.blend(ones, 0, ones, 0, ones, plus=1)
        self.seen, self._lengths = projection("back", pictures), projection("forward", volume)
        # Or a ray that only grazes the grid would put all its noise into one voxel.
        ops.blend(self._lengths, 1, self._lengths, 0, pictures, lowest=projection.grid.spacing.max())

    def __call__(self, volume: Array, lowest: float = -math.inf) -> float:
        """Moves the volume, and gives its residual from before."""
        ops, rest = self._projection.ops, self._projection("forward", volume)
        ops.blend(rest, 1, self._measured, -1, rest)
        residual = ops.dot(rest, rest)
        ops.blend(rest, 0, rest, 1, rest, self._lengths)
        ops.blend(volume, 1, volume, 1, self._projection("back", rest), self.seen, lowest=lowest)
        return residual


def sirt(projection: Projection, measured: Array, params: ReconParams) -> Steps:
    descend, volume = _Descent(projection, measured), projection.ops.zeros(projection.grid.shape)
    while True:
        yield volume, descend(volume, 0 if params.nonnegative else -math.inf)


def total_variation(projection: Projection, measured: Array, params: ReconParams) -> Steps:
    """Beck and Teboulle's FISTA on SIRT's step. Its momentum starts afresh whenever the residual jumps."""
    ops, shape, descend = projection.ops, projection.grid.shape, _Descent(projection, measured)
    volume, before, ahead, dual = ops.zeros(shape), ops.zeros(shape), ops.zeros(shape), ops.zeros((3, *shape))
    run, least = 0, math.inf
    while True:
        residual = descend(ahead)
        run, least = (0, residual) if residual > 1.5 * least else (run + 1, min(least, residual))
        mass = ops.dot(ahead, descend.seen) / len(projection.views)
        weight = params.smoothing * _TV_WEIGHT * ops.dot(ahead, ahead) / mass if mass > 0 else 0
        volume, before = before, volume
        for _ in range(_TV_STEPS):
            ops.denoise(volume, ahead, dual, weight, 0 if params.nonnegative else -math.inf)
        momentum = min(run / (run + 3), _MOST_MOMENTUM)
        ops.blend(ahead, 1 + momentum, volume, -momentum, before)
        yield volume, residual


def cgls(projection: Projection, measured: Array, params: ReconParams) -> Steps:
    """Conjugate gradients on the normal equations, which need the exact transpose."""
    ops = projection.ops
    volume, rest = ops.zeros(projection.grid.shape), ops.zeros(measured.shape)
    ops.blend(rest, 1, measured, 0, measured)
    direction, before = ops.zeros(projection.grid.shape), math.inf
    while True:
        gradient = projection("transpose", rest)
        if steepness := ops.dot(gradient, gradient):
            ops.blend(direction, 1, gradient, steepness / before, direction)
            change = projection("forward", direction)
            length, before = steepness / (ops.dot(change, change) or math.inf), steepness
            ops.blend(volume, 1, volume, length, direction)
            ops.blend(rest, 1, rest, -length, change)
        yield volume, ops.dot(rest, rest)


METHODS = {"sirt": sirt, "cgls": cgls, "tv": total_variation}
