"""Where the three slices and the 3D view's rays lie in a volume."""

import itertools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from skiagraph.core.render import Box, Viewport
from skiagraph.device.structs import struct
from skiagraph.filters.forms import Form
from skiagraph.volume.model import Volume

SLICES = ("axial", "coronal", "sagittal")
SOLID = "3D"
OPACITY = 250.0
"""Of the shaded view, per cell and per unit of its block above the threshold."""

RAYS = struct(
    "Rays",
    **dict.fromkeys(("origin", "right", "down", "step", "size"), ("f4", 3)),
    per_length=("f4", 3),  # makes a difference between cells a slope
    light=("f4", 3),
    step_length="f4",  # in the shortest cells
)
"""In cells of the 3D view's block, as (x, y, z). `origin` is the middle of the ray of pixel (0, 0)."""

# The LPS axis and sense that point right, and down, as a radiologist expects.
_SCREEN = {"axial": ((0, 1), (1, 1)), "coronal": ((0, 1), (2, -1)), "sagittal": ((1, 1), (2, -1))}
_MOST_SAMPLES = 1500  # along the volume's diagonal


class Run(NamedTuple):
    """The centres of a row or column of pixels, in the volume's voxels. Voxel i reaches from i to i + 1."""

    first: float
    step: float
    length: int


class ScreenAxis(NamedTuple):
    """An axis of the array as it lies along a pane."""

    axis: int
    flipped: bool
    length: int
    spacing: float

    def voxel_at(self, position_mm: float) -> int:
        index = min(max(math.floor(position_mm / self.spacing), 0), self.length - 1)
        return self.length - 1 - index if self.flipped else index

    def position(self, index: float) -> float:
        return ((self.length - 1 - index if self.flipped else index) + 0.5) * self.spacing

    def voxel_run(self, size: float, longest: int) -> Run:
        """A pixel for each voxel of this size, or for every so many if they are more than `longest`."""
        count = math.ceil(self.length / size - 1e-6)
        every = math.ceil(count / longest)
        first, step = (count - 0.5, -every) if self.flipped else (0.5, every)
        return Run(first * size, step * size, math.ceil(count / every))

    def pixel_run(self, start_mm: float, length_mm: float, count: int) -> Run:
        step = length_mm / count / self.spacing
        first = start_mm / self.spacing + step / 2
        return Run(self.length - first, -step, count) if self.flipped else Run(first, step, count)


class Plane(NamedTuple):
    across: ScreenAxis
    down: ScreenAxis

    @property
    def normal(self) -> int:
        return 3 - self.across.axis - self.down.axis

    @property
    def extent(self) -> tuple[float, float]:
        return self.across.length * self.across.spacing, self.down.length * self.down.spacing


def planes(volume: Volume) -> dict[str, Plane]:
    """The array's own planes, each turned as the anatomical plane that is nearest to it."""
    directions = volume.affine[:3, 2::-1] / volume.spacing  # a column for each of z, y, x
    nearest = max(itertools.permutations(range(3)), key=lambda axes: abs(directions[range(3), axes]).sum())

    def along(world: int, sense: int) -> ScreenAxis:
        axis = nearest[world]
        return ScreenAxis(
            axis, bool(directions[world, axis] * sense < 0), volume.shape[axis], volume.spacing[axis]
        )

    return {name: Plane(along(*across), along(*down)) for name, (across, down) in _SCREEN.items()}


def pixel_runs(plane: Plane, viewport: Viewport) -> tuple[Run, Run]:
    """The screen's own pixels, across and down."""
    left, top, width, height = viewport.region or (0, 0, *plane.extent)
    scale = min(viewport.width / width, viewport.height / height)
    columns, rows = max(1, round(width * scale)), max(1, round(height * scale))
    return plane.across.pixel_run(left, width, columns), plane.down.pixel_run(top, height, rows)


class Cut(NamedTuple):
    """A slice through a flattened array. Pixel row y shows its row floor(first_row + y * row_step)."""

    origin: int
    """-1 if the slice misses the array."""
    first_row: float
    row_step: float
    rows: int
    row_stride: int
    first_column: float
    column_step: float
    columns: int
    column_stride: int


class Placing(NamedTuple):
    """Where an array lies in the volume: along z, y and x, in the volume's voxels."""

    shape: tuple[int, ...]
    start: np.ndarray
    step: np.ndarray

    @classmethod
    def of(cls, form: Form, source: Form, factor: int) -> Self:
        """`source` has every `factor`-th voxel of the volume."""
        if form.affine is source.affine:
            return cls(form.shape, np.zeros(3), np.full(3, float(factor)))
        change = np.linalg.solve(source.affine, form.affine)
        step = change.diagonal()[2::-1]
        start = change[2::-1, 3] + (1 - step) / 2
        return cls(form.shape, np.round(start * factor, 6), np.round(step * factor, 12))

    @property
    def box(self) -> tuple[tuple[float, float], ...]:
        return tuple(zip(self.start.tolist(), (self.start + self.step * self.shape).tolist(), strict=True))

    def _at(self, axis: int, position: float) -> float:
        return float((position - self.start[axis]) / self.step[axis])

    def flat_at(self, index: tuple[int, ...]) -> int | None:
        own = [math.floor(self._at(axis, i + 0.5)) for axis, i in enumerate(index)]
        inside = all(0 <= i < length for i, length in zip(own, self.shape, strict=True))
        return int(np.ravel_multi_index(own, self.shape)) if inside else None

    def index_of(self, own: Any, volume_shape: tuple[int, ...]) -> tuple[int, ...]:
        centre = self.start + np.add(own, 0.5) * self.step
        return tuple(np.minimum(centre, np.subtract(volume_shape, 1)).astype(int).tolist())

    def cut(self, plane: Plane, index: int, across: Run, down: Run) -> Cut:
        strides = (self.shape[1] * self.shape[2], self.shape[2], 1)
        own = math.floor(self._at(plane.normal, index + 0.5))
        rows, columns = (
            (self._at(axis, run.first), run.step / self.step[axis], self.shape[axis], strides[axis])
            for axis, run in ((plane.down.axis, down), (plane.across.axis, across))
        )
        inside = 0 <= own < self.shape[plane.normal]
        return Cut(own * strides[plane.normal] if inside else -1, *rows, *columns)


@dataclass(frozen=True)
class Camera:
    """Parallel rays through a volume, which may be turned, sheared or mirrored."""

    volume: Volume
    azimuth: float
    elevation: float

    @property
    def diameter(self) -> float:
        return math.hypot(
            *(length * step for length, step in zip(self.volume.shape, self.volume.spacing, strict=True))
        )

    @property
    def side(self) -> float:
        """Of the square scene, in mm. A volume's corners are mostly empty, so they may fall outside."""
        return max(0.8 * self.diameter, *np.multiply(self.volume.shape, self.volume.spacing).tolist())

    def rays(
        self,
        placing: Placing,
        block_shape: tuple[int, ...],
        region: Box,
        rows: int,
        columns: int,
        stride: float,
    ) -> np.ndarray:
        """The `RAYS` for an array, or a reduced copy of it, sampled every `stride` cells."""
        a, e = math.radians(self.azimuth), math.radians(self.elevation)
        ahead = np.array([-math.sin(a) * math.cos(e), math.cos(a) * math.cos(e), -math.sin(e)])
        right = np.array([math.cos(a), math.sin(a), 0])
        down = np.array([math.sin(a) * math.sin(e), -math.cos(a) * math.sin(e), -math.cos(e)])
        cells = np.array(block_shape[::-1])
        cell = (placing.shape * placing.step)[::-1] / cells
        to_world = self.volume.affine[:3, :3] * cell
        cell_mm = np.linalg.norm(to_world, axis=0)
        step = max(stride * cell_mm.min(), math.hypot(*cell_mm * cells) / _MOST_SAMPLES)
        width, height = region.width / columns, region.height / rows
        corner = (region.left + (width - self.side) / 2) * right + (
            region.top + (height - self.side) / 2
        ) * down
        vectors = np.linalg.solve(
            to_world, np.array([corner, width * right, height * down, step * ahead]).T
        ).T
        vectors[0] += (np.divide(self.volume.shape, 2) - placing.start)[::-1] / cell
        light = to_world.T @ (0.85 * ahead + 0.35 * right + 0.39 * down) / cell_mm
        return np.array((*vectors, cells, cell_mm.min() / cell_mm, light, step / cell_mm.min()), RAYS)
