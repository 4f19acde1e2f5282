"""The rays of one or many views in the voxel grid, where voxel i reaches from i to i + 1."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, Self

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.xray.geometry import Geometry
from skiagraph.xray.rigid import generators

Method = Literal["joseph", "siddon", "march", "linear"]
Projection = Literal["xray", "maximum", "mean"]

BRICK = 4
"""The side, in voxels, of the bricks by which empty space is mapped."""
FARTHEST = 16
"""The map's largest distance, in bricks."""

_ENDLESS = 1e30


@dataclass(frozen=True)
class Views:
    """Many geometries as arrays, with one row for each."""

    rows: int
    columns: int
    vectors: np.ndarray
    """(views, 4, 3): u, v, the detector's centre and the source."""
    pitch: np.ndarray
    """(views, 2)"""
    parallel: np.ndarray

    @classmethod
    def of(cls, geometries: Sequence[Geometry]) -> Self:
        sizes = {(one.rows, one.columns) for one in geometries}
        if len(sizes) != 1:
            raise ParameterError("Give one or more geometries, all with the same rows and columns.")
        vectors = [
            (one.u_increasing_column, one.v_increasing_row, one.detector_centre, one.source)
            for one in geometries
        ]
        pitch, parallel = [one.pixel_size_mm for one in geometries], [one.parallel for one in geometries]
        return cls(*sizes.pop(), np.array(vectors), np.array(pitch), np.array(parallel))

    def __len__(self) -> int:
        return len(self.vectors)

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self), self.rows, self.columns

    def __getitem__(self, some: slice) -> Self:
        return replace(self, vectors=self.vectors[some], pitch=self.pitch[some], parallel=self.parallel[some])

    def geometries(self) -> Iterator[Geometry]:
        names = "u_increasing_column", "v_increasing_row", "detector_centre", "source"
        for vectors, pitch, parallel in zip(
            self.vectors.tolist(), self.pitch.tolist(), self.parallel.tolist(), strict=True
        ):
            placed = dict(zip(names, vectors, strict=True))
            yield Geometry.create(
                **placed, rows=self.rows, columns=self.columns, pixel_size_mm=pitch, parallel=parallel
            )

    def moved(self, transforms: np.ndarray) -> Self:
        """As a volume sees them that a transform has moved, or one for each view."""
        back = np.linalg.inv(transforms).swapaxes(-1, -2)
        vectors = self.vectors @ back[..., :3, :3]
        vectors[:, 2:] += back[..., 3:, :3]
        count = len(vectors)
        return replace(
            self,
            vectors=vectors,
            pitch=np.broadcast_to(self.pitch, (count, 2)),
            parallel=np.broadcast_to(self.parallel, count),
        )

    def magnifications(self, point: np.ndarray) -> np.ndarray:
        centre, source = self.vectors[:, 2], self.vectors[:, 3]
        beam = centre - source
        return np.where(
            self.parallel, 1, (beam * beam).sum(axis=1) / abs(((point - source) * beam).sum(axis=1) + 1e-9)
        )

    def inset(self, rows: int, columns: int) -> Self:
        """Without so many pixels along each edge."""
        return replace(self, rows=self.rows - 2 * rows, columns=self.columns - 2 * columns)


def grid_to_world(affine: np.ndarray) -> np.ndarray:
    corners = np.eye(4)
    corners[:3, 3] = -0.5
    return affine @ corners


def ray_motions(affine: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """(6, 3, 4): how rays move in the grid, as the volume takes each number of a pose about that centre."""
    to_world = grid_to_world(affine)
    return -(np.linalg.inv(to_world) @ generators(centre) @ to_world)[:, :3]


@lru_cache(maxsize=8)
def _grid(affine_bytes: bytes, shape: tuple[int, ...]) -> tuple[np.ndarray, list[float], np.ndarray]:
    """The voxels along x, y and z, their middle in mm, and the matrix that takes a row of mm to voxels."""
    affine, counts = np.frombuffer(affine_bytes).reshape(4, 4), np.array(shape[::-1])
    middle = affine[:3, :3] @ ((counts - 1) / 2) + affine[:3, 3]
    return counts, middle.tolist(), np.linalg.inv(affine[:3, :3]).T


# A vector is its x, y and z: numbers for one view, and arrays for many.


def _times(a: Any, factor: Any) -> tuple:
    return a[0] * factor, a[1] * factor, a[2] * factor


def _plus(a: Any, b: Any, factor: Any) -> tuple:
    return a[0] + b[0] * factor, a[1] + b[1] * factor, a[2] + b[2] * factor


def _dot(a: Any, b: Any) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@dataclass(frozen=True)
class Rays:
    """Pixel (column, row) has the ray `origin + t heading`, for t between its view's two `ends`.

    Origins lie near the grid's centre, so float32 is enough however far off the source is.
    """

    rows: int
    columns: int
    counts: np.ndarray
    """Voxels along x, y and z."""
    matrices: np.ndarray
    """(views, 3, 3, 3): (column, row, 1) times these gives the origin, the heading, and the heading in mm.
    That covers both kinds of beam."""
    ends: np.ndarray

    @classmethod
    def of(cls, views: Views, affine: np.ndarray, shape: tuple[int, ...]) -> Self:
        counts, middle, to_grid = _grid(affine.tobytes(), shape)
        parallel: Any
        if len(views.vectors) == 1:  # in plain numbers, on which NumPy is slow
            vectors, pitch, parallel = (
                views.vectors[0].tolist(),
                views.pitch[0].tolist(),
                bool(views.parallel[0]),
            )
        else:
            vectors, pitch, parallel = views.vectors.transpose(1, 2, 0), views.pitch.T, views.parallel
        u, v, centre, source = vectors
        across, down = _times(u, pitch[0] / _dot(u, u) ** 0.5), _times(v, pitch[1] / _dot(v, v) ** 0.5)
        corner = _plus(_times(across, (1 - views.columns) / 2), down, (1 - views.rows) / 2)
        beam, from_middle, spreads = _plus(centre, source, -1), _plus(centre, middle, -1), 1 - parallel
        heading = _times(across, spreads), _times(down, spreads), _plus(beam, corner, spreads)
        back = _dot(from_middle, beam) / _dot(beam, beam)
        pixels = across, down, _plus(corner, from_middle, 1)
        origin = [_plus(pixel, way, -back) for pixel, way in zip(pixels, heading, strict=True)]
        matrices = np.array([origin, heading, heading]).reshape(3, 3, 3, -1).transpose(3, 0, 1, 2).copy()
        matrices[:, :2] @= to_grid
        matrices[:, 0, 2] += counts / 2
        ends = np.array([spreads * (back - 1) - parallel * _ENDLESS, spreads * back + parallel * _ENDLESS])
        return cls(views.rows, views.columns, counts, matrices, ends.reshape(2, -1).T.copy())

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, views: slice) -> Self:
        return replace(self, matrices=self.matrices[views], ends=self.ends[views])

    def moved(self, in_grid: np.ndarray) -> Self:
        """All views under the first of these rigid motions, given as 4 x 4 in the grid, then the next."""
        matrices = np.empty((len(in_grid), *self.matrices.shape))
        turned = self.matrices[:, :2].reshape(-1, 3) @ in_grid[:, :3, :3].swapaxes(1, 2)
        matrices[:, :, :2], matrices[:, :, 2] = turned.reshape(len(in_grid), -1, 2, 3, 3), self.matrices[:, 2]
        matrices[:, :, 0, 2] += in_grid[:, None, :3, 3]
        return replace(
            self, matrices=matrices.reshape(-1, 3, 3, 3), ends=np.tile(self.ends, (len(in_grid), 1))
        )

    def main_axes(self) -> list[int]:
        """Those that the rays at the pictures' corners mainly follow."""
        corners = np.array(
            [(column, row, 1) for column in (0, self.columns - 1) for row in (0, self.rows - 1)]
        )
        return np.flatnonzero(np.bincount(abs(corners @ self.matrices[:, 1]).argmax(axis=2).ravel())).tolist()

    def steps(self, method: Method, probes: int = 12) -> tuple[float, list[int]]:
        """The samples that a method takes if it skips nothing, and the axes that the rays mainly follow.

        Both are estimated from `probes` x `probes` rays of each view, or fewer if there are many views.
        """
        probes = probes if len(self) < 64 else 3
        shares = (np.arange(probes) + 0.5) / probes
        pixels = np.ones((3, probes, probes))
        pixels[0], pixels[1] = shares * self.columns - 0.5, shares[:, None] * self.rows - 0.5
        origin, heading = np.tensordot(self.matrices[:, :2], pixels.reshape(3, -1), (2, 0)).transpose(
            1, 2, 0, 3
        )
        heading[heading == 0] = 1e-30
        low, high = -origin / heading, (self.counts[:, None, None] - origin) / heading
        start = np.maximum(np.minimum(low, high).max(axis=0), self.ends[:, :1])
        end = np.minimum(np.maximum(low, high).min(axis=0), self.ends[:, 1:])
        pace = np.abs(heading)
        per_t = np.linalg.norm(pace, {"joseph": np.inf, "siddon": 1}.get(method, 2), axis=0)
        samples = (np.maximum(end - start, 0) * per_t).sum() * (self.rows * self.columns / probes**2)
        return float(samples), np.flatnonzero((pace == pace.max(axis=0)).any(axis=(1, 2))).tolist()

    def rough_steps(self, method: Method) -> tuple[float, list[int]]:
        """Like `steps` for one view, but at once: as if every ray crossed the volume, and by its corners."""
        across, down, corner = self.matrices[0, 1].tolist()
        axes = set()
        for column, row in itertools.product((0, self.columns - 1), (0, self.rows - 1)):
            pace = [*map(abs, _plus(_plus(corner, across, column), down, row))]
            axes.add(pace.index(max(pace)))
        return self.rows * self.columns * max(self.counts.tolist()) * (1 + (method == "siddon")), sorted(axes)

    def alike(self, most: int) -> Iterator[np.ndarray]:
        """Groups of at most so many views, in which a pixel's rays meet much the same voxels."""
        origin, heading = self.matrices[:, 0], self.matrices[:, 1]
        centre = np.array([self.columns / 2, self.rows / 2, 1])
        beam = centre @ heading
        beam *= self.counts.mean() / 2 / np.linalg.norm(beam, axis=1, keepdims=True)
        places = np.hstack([beam, origin[:, 0] * centre[0] / 2, centre @ origin]).T.copy()
        waiting = [np.arange(len(self))]
        while waiting:
            group = waiting.pop()
            if len(group) <= most:
                yield group
                continue
            widest = places[:, group].std(axis=1).argmax()
            waiting += np.array_split(group[places[widest, group].argsort()], 2)
