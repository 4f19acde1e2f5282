"""Projecting and back-projecting as the iterative methods need them: whole on a back end, or part by part."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Literal

import numpy as np

from skiagraph.core.parallel import in_turn
from skiagraph.core.render import Backend, BackendChoice
from skiagraph.device import choose_backend
from skiagraph.recon.backends import operations
from skiagraph.recon.contract import Array, Operations
from skiagraph.recon.fdk import WAY_OUT
from skiagraph.recon.geometry import Grid, matrices, runs
from skiagraph.xray.rays import Views

Direction = Literal["forward", "back", "transpose"]
"""The back-projector samples the pictures, which is faster than the transpose and nearly in proportion."""

_VIEWS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Projection:
    """Between a volume and its pictures, which both lie on the back end of `ops`."""

    ops: Operations
    grid: Grid
    views: Views

    def __call__(self, direction: Direction, given: Array) -> Array:
        if direction == "forward":
            return self.ops.project(given, self.grid, self.views)
        volume = self.ops.zeros(self.grid.shape)
        if direction == "transpose":
            self.ops.transpose(volume, self.grid, self.views, given)
            return volume
        to_pixels = matrices(self.views) @ self.grid.affine
        for some in runs(len(self.views), _VIEWS_AT_ONCE):
            self.ops.back_project(volume, given[some], to_pixels[some], by_depth=False)
        return volume


@dataclass(frozen=True, eq=False)
class ProjectionInParts(Projection):
    """Both lie on the host. Each slab meets each run of views on the `backend`, or on the cluster."""

    backend: Backend
    room: int

    def __call__(self, direction: Direction, given: Array) -> Array:
        grid, views, forward = self.grid, self.views, direction == "forward"
        depth = max(self.room // 2 // (16 * math.prod(grid.shape[1:])), 1)  # with its copies as textures
        count = max(self.room // 2 // (4 * views.rows * views.columns), 1)
        pairs = list(product(runs(grid.shape[0], depth), runs(len(views), count)))
        parts = (
            partial(_part, grid.slab(slices), views[some], direction, given[slices if forward else some])
            for slices, some in pairs
        )
        result = self.ops.zeros(views.shape if forward else grid.shape)
        for (slices, some), values in zip(
            pairs, in_turn(parts, len(pairs), self.backend, WAY_OUT), strict=True
        ):
            result[some if forward else slices] += values
        return result


def _part(
    grid: Grid, views: Views, direction: Direction, given: np.ndarray, backend: BackendChoice
) -> np.ndarray:
    ops = operations(choose_backend(backend))
    return ops.get(Projection(ops, grid, views)(direction, ops.put(given)))
