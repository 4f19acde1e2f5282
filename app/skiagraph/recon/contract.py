"""What a reconstruction asks of a back end. Its arrays are float32 and in C order."""

import math
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from skiagraph.recon.geometry import Grid
from skiagraph.xray.rays import Views

Array = Any
"""NumPy's, or a `DeviceArray`. Either gives a view when it is sliced along its first axis."""

TV_STEP = 1 / 6.5
"""Of the dual ascent. It converges below 1/6, which is 2 over the squared norm of a 3D gradient."""


@dataclass(frozen=True)
class Weighting:
    """How pictures are resampled, corrected for hardening and weighted, all in one pass."""

    hardening: float
    weights: np.ndarray
    """(views, columns)"""
    tangents: np.ndarray
    """(views, 4): a ray's tangent across is the first times its column plus the second; and so down."""
    sources: np.ndarray | None = None
    """(views, 3, 3): from a pixel's (column, row, 1) to where it is sampled. None samples it in place."""

    def part(self, views: slice, top: int, top_of_source: int) -> Self:
        """For pictures that begin at these rows."""
        tangents, sources = self.tangents[views].copy(), self.sources
        tangents[:, 3] += top * tangents[:, 2]
        if sources is not None:
            sources = moved_by(0, -top_of_source) @ sources[views] @ moved_by(0, top)
        return replace(self, weights=self.weights[views], tangents=tangents, sources=sources)


def moved_by(columns: float, rows: float) -> np.ndarray:
    return np.array([[1, 0, columns], [0, 1, rows], [0, 0, 1]])


def is_upright(matrices: np.ndarray) -> bool:
    """Whether a line of voxels along z keeps its column and its depth in every view."""
    return bool((abs(matrices[:, ::2, 2]) <= 1e-9 * abs(matrices[:, 1:2, 2])).all())


class Operations(Protocol):
    def room(self) -> int:
        """The bytes that a job may work in."""

    def zeros(self, shape: tuple[int, ...]) -> Array: ...

    def put(self, array: Array) -> Array:
        """It may be the same memory, so it must not be changed."""

    def get(self, array: Array) -> np.ndarray: ...

    def crop(self, volume: Array, corner: tuple[int, ...], shape: tuple[int, ...]) -> Array:
        """A copy of that box."""

    def weigh(self, pictures: Array, weighting: Weighting, rows: int) -> Array: ...

    def filter(self, into: Array, pictures: Array, matrix: Array) -> None:
        """Each row times the matrix."""

    def back_project(
        self, volume: Array, pictures: Array, matrices: np.ndarray, *, by_depth: bool, baseline: bool = False
    ) -> None:
        """Add to each voxel its bilinear sample of each picture; `by_depth` divides that by w².

        `matrices` take a voxel's indices (x, y, z, 1) to w (column, row, 1). Beyond a picture lie zeros.
        """

    def project(self, volume: Array, grid: Grid, views: Views) -> Array:
        """Joseph's line integrals."""

    def transpose(self, volume: Array, grid: Grid, views: Views, pictures: Array) -> None:
        """Add what the transpose of `project` gives."""

    def blend(
        self,
        into: Array,
        a: float,
        x: Array,
        b: float,
        y: Array,
        divisor: Array = None,
        plus: float = 0,
        lowest: float = -math.inf,
    ) -> None:
        """a x + b y / divisor + plus, and at least `lowest`."""

    def dot(self, x: Array, y: Array) -> float: ...

    def denoise(self, into: Array, noisy: Array, dual: Array, weight: float, lowest: float) -> None:
        """One step of Chambolle's method towards the volume near `noisy` with the least total variation.

        `dual` holds three volumes, which it moves on.
        """

    def show(self, target: Any, array: Array, upside_down: bool) -> None:
        """Fill a picture with the array's elements."""

    def close(self) -> None:
        """Free what was kept from call to call."""
