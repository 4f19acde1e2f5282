"""Filtered back-projection: Feldkamp, Davis and Kress's for a cone, of which a parallel beam is the limit."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from skiagraph.core.errors import note
from skiagraph.core.parallel import cluster, in_turn
from skiagraph.core.progress import report
from skiagraph.core.render import Backend, BackendChoice
from skiagraph.device import blocks, choose_backend
from skiagraph.files.scratch import large_array
from skiagraph.recon.backends import operations
from skiagraph.recon.contract import Array, Operations, Weighting, moved_by
from skiagraph.recon.geometry import (
    UP,
    Grid,
    angles_of,
    dots,
    first_pixels,
    matrices,
    runs,
    steps,
    stood_upright,
    unit,
)
from skiagraph.recon.params import ReconParams
from skiagraph.recon.plan import Plan
from skiagraph.recon.weights import Sweep, filter_matrix, redundancy
from skiagraph.xray.rays import Views

WAY_OUT = "Give a smaller --memory."
CLUSTER_BYTES = 2**29
"""Of one part of a job, with its pictures."""
_VIEWS_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class Filtering:
    """How a scan's pictures are turned upright, weighted and filtered."""

    params: ReconParams
    weighting: Weighting
    to_upright: np.ndarray
    """(views, 3, 3): from w (column, row, 1) to the same in an upright picture, with w 1 at the axis."""
    padding: float
    rows: int
    columns: range
    """Of the filtered pictures. They reach as far as the grid does, since the ramp spreads beyond a row."""

    @classmethod
    def of(cls, plan: Plan) -> "Filtering":
        views, normal, sources = stood_upright(plan.views)
        cone, step, (centre, source) = ~views.parallel, steps(views), views.vectors[:, 2:].swapaxes(0, 1)
        first = first_pixels(views)
        to_detector = np.where(cone, dots(centre - source, normal), 1)
        to_axis, ways = np.where(cone, -dots(source, normal), 1), unit(step)
        starts = dots(ways, (first - source)[:, None])
        tangents = np.stack([views.pitch, starts], axis=2).reshape(-1, 4) * (cone / to_detector)[:, None]
        sweep, aside = Sweep(angles_of(views)), dots(source, ways[:, 0]) / to_axis
        handed = dots(ways[:, 0], np.cross(normal, UP))[:, None]

        def fan(columns: np.ndarray) -> np.ndarray:
            tangent = tangents[:, :1] * columns + tangents[:, 1:2]
            sine = (tangent + aside[:, None]) / np.sqrt((1 + tangent**2) * (1 + aside[:, None] ** 2))
            distance = dots(first, ways[:, 0])[:, None] + views.pitch[:, :1] * columns
            return handed * np.where(cone[:, None], sine, 1e-9 * distance / views.pitch[:, :1])

        columns = np.arange(views.columns)
        edges = np.median(fan(np.array([-0.5, views.columns - 0.5])), axis=0)
        _note_what_is_missing(sweep, edges)
        scale = sweep.shares * to_detector / to_axis / views.pitch[:, 0]
        weights = np.array([1 - tangents[:, 1] * aside, -tangents[:, 0] * aside]).T * scale[:, None]
        weights = (
            weights @ [np.ones(views.columns), columns] * redundancy(sweep, partial(fan, columns), edges)
        )
        to_upright = (np.eye(3) if sources is None else np.linalg.inv(sources)) * (to_detector / to_axis)[
            :, None, None
        ]
        low, high = _span(to_upright @ matrices(plan.views) @ plan.grid.affine @ plan.grid.corners, 0)
        low = min(max(low - 8, -2 * views.columns), 3 * views.columns - 1)
        weighting = Weighting(plan.params.hardening, weights, tangents, sources)
        return cls(
            plan.params,
            weighting,
            to_upright,
            plan.padding,
            views.rows,
            range(low, max(min(high + 8, 3 * views.columns), low + 1)),
        )

    def matrices(self, views: Views, grid: Grid) -> np.ndarray:
        """From the grid's indices to the filtered pictures. The views may since have moved."""
        return moved_by(-self.columns.start, 0) @ self.to_upright @ matrices(views) @ grid.affine

    def ramp(self, ops: Operations) -> Array:
        given = self.weighting.weights.shape[1]
        return ops.put(filter_matrix(given, self.columns, self.params.filter, self.padding))

    def rows_for(self, to_filtered: np.ndarray, grid: Grid) -> tuple[range, range]:
        """The filtered rows that these voxels need, and the scan's rows that those are made of."""
        low, high = _span(to_filtered @ grid.corners, 1)
        rows = self._within(low, high)
        if (sources := self.weighting.sources) is None:
            return rows, rows
        last = self.weighting.weights.shape[1] - 1
        low, high = _span(
            sources @ np.array([(x, y, 1) for x in (0, last) for y in (rows[0], rows[-1])]).T, 1
        )
        return rows, self._within(low - 1, high + 1)

    def _within(self, low: int, high: int) -> range:
        low = min(max(low, 0), self.rows - 1)
        return range(low, max(min(high, self.rows), low + 1))


def _note_what_is_missing(sweep: Sweep, edges: np.ndarray) -> None:
    near, far = sorted(abs(edges))
    needed = math.tau if far > 1.5 * near else math.pi + 1.8 * math.asin(near)  # the rim is seldom used
    if sweep.length + sweep.step + 1e-6 < needed:
        note(
            f"The views cover {math.degrees(sweep.length):.0f}°, and all that the detector sees takes "
            f"{math.degrees(needed):.0f}°. Some edges will be missing; the method tv fills in the most."
        )


def _span(points: np.ndarray, axis: int) -> tuple[int, int]:
    """The pixels around points (views, 3, n), along columns or rows."""
    places = points[:, axis] / points[:, 2]
    return math.floor(places.min() - 0.01), math.floor(places.max() + 0.01) + 2


@dataclass(frozen=True, eq=False)
class Slab:
    """Some slices, with all that makes them, here or on a worker."""

    filtering: Filtering
    shape: tuple[int, ...]
    matrices: np.ndarray
    rows: range
    source_rows: range
    pictures: Callable[[Operations, slice], Array]
    """Gives those source rows of some views."""

    def on(self, ops: Operations) -> Array:
        filtering, count, rows = self.filtering, len(self.matrices), len(self.rows)
        room = (filtering.params.memory_bytes or ops.room()) - 4 * math.prod(self.shape)
        view_bytes = (
            4 * len(self.source_rows) * 2 * (filtering.weighting.weights.shape[1] + len(filtering.columns))
        )
        step = blocks(count, blocks(count, min(max(room // view_bytes, 1), _VIEWS_AT_ONCE)))
        volume, ramp = ops.zeros(self.shape), filtering.ramp(ops)
        filtered = ops.zeros((step, rows, len(filtering.columns)))
        moved, baseline = (
            moved_by(0, -self.rows.start) @ self.matrices,
            filtering.params.method == "fdk-texture",
        )
        for views in runs(count, step):
            report(views.start / count)
            weighting = filtering.weighting.part(views, self.rows.start, self.source_rows.start)
            part, weighted = (
                filtered[: views.stop - views.start],
                ops.weigh(self.pictures(ops, views), weighting, rows),
            )
            ops.filter(part, weighted, ramp)
            ops.back_project(volume, part, moved[views], by_depth=True, baseline=baseline)
        return volume

    def to_host(self, backend: BackendChoice) -> np.ndarray:
        ops = operations(choose_backend(backend))
        return ops.get(self.on(ops))


def _held(pictures: np.ndarray, ops: Operations, views: slice) -> Array:
    return ops.put(pictures[views])


def filtered_back_projection(plan: Plan, backend: Backend) -> Array:
    """Per mm. It is on the back end if it was made in one piece, and otherwise on the host."""
    ops, filtering, grid, remote = operations(backend), Filtering.of(plan), plan.grid, cluster.get()
    room = plan.params.memory_bytes or (CLUSTER_BYTES if remote else ops.room())
    slice_bytes = 4 * math.prod(grid.shape[1:])
    if remote:  # a slab travels with its rows of every view
        slice_bytes += 4 * math.prod(plan.views.shape) // grid.shape[0]
    depth = max(room // 2 // slice_bytes, 1)
    parts = runs(
        grid.shape[0],
        min(depth, blocks(grid.shape[0], len(remote.client.nthreads()) or 1)) if remote else depth,
    )

    def slabs() -> Iterator[Slab]:
        for slices in parts:
            part = grid.slab(slices)
            to_filtered = filtering.matrices(plan.views, part)
            rows, source_rows = filtering.rows_for(to_filtered, part)
            box = slice(source_rows.start, source_rows.stop)
            pictures = (
                partial(_held, plan.integrals.read(slice(None), box))
                if remote
                else partial(plan.pictures, rows=box)
            )
            yield Slab(filtering, part.shape, to_filtered, rows, source_rows, pictures)

    if len(parts) == 1 and not remote:
        return next(slabs()).on(ops)
    volume = large_array(grid.shape, np.float32)
    for slices, values in zip(
        parts, in_turn((one.to_host for one in slabs()), len(parts), backend, WAY_OUT), strict=True
    ):
        volume[slices] = values
    return volume
