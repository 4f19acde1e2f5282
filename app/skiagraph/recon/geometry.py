"""The views of a scan as arrays: their axis, their projection matrices, and moves of the detector."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skiagraph.recon.scan import Orbit
from skiagraph.xray.rays import Views

UP = np.array([0, 0, 1])
_ROUGHLY = 0.02
"""How far views may stray from a circle, as a share of its size, for filtered back-projection."""


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)


def dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i", a, b)


@dataclass(frozen=True, eq=False)
class Grid:
    """Voxels (z, y, x), with the matrix from their indices (x, y, z, 1) to millimetres."""

    shape: tuple[int, ...]
    affine: np.ndarray

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def spacing(self) -> np.ndarray:
        """Along z, y and x, which are the millimetres' own."""
        return self.affine.diagonal()[2::-1]

    @property
    def corners(self) -> np.ndarray:
        """The indices (x, y, z, 1) of the outermost voxels, one in each column."""
        return np.array([*itertools.product(*((0, count - 1) for count in self.shape[::-1]), [1])]).T

    def part(self, first: tuple[int, ...], shape: tuple[int, ...]) -> Self:
        """It may reach beyond this grid."""
        affine = self.affine.copy()
        affine[:, 3] = self.affine @ (*first[::-1], 1)
        return replace(self, shape=shape, affine=affine)

    def slab(self, slices: slice) -> Self:
        return self.part((slices.start, 0, 0), (slices.stop - slices.start, *self.shape[1:]))


def on_orbit(orbit: Orbit, rows: int, columns: int, *, reverse: bool, transposed: bool) -> Views:
    """As a DRR's gantry at these angles. `rows` and `columns` are those after any transposing."""
    angles = np.radians(orbit.angles) * (-1 if reverse else 1)
    cosine, sine, zero = np.cos(angles), np.sin(angles), np.zeros(len(angles))
    right, down, beam = np.swapaxes(
        [[cosine, sine, zero], [zero, zero, zero - 1], [-sine, cosine, zero]], 1, 2
    )
    pitch = orbit.pixel_size_mm[:: -1 if transposed else 1]
    to_axis = orbit.source_to_axis or columns * pitch[0]
    lower = 0 if orbit.source_row is None or transposed else ((rows - 1) / 2 - orbit.source_row) * pitch[1]
    parallel = orbit.source_to_axis is None
    centre = ((orbit.source_to_detector or 2 * to_axis) - to_axis) * beam + lower * (not parallel) * down
    vectors = np.stack([right, down, centre, -to_axis * beam], axis=1)
    return Views(rows, columns, vectors, np.tile(pitch, (len(angles), 1)), np.full(len(angles), parallel))


def transposed(views: Views) -> Views:
    return Views(
        views.columns, views.rows, views.vectors[:, [1, 0, 2, 3]], views.pitch[:, ::-1], views.parallel
    )


def steps(views: Views) -> np.ndarray:
    """(views, 2, 3): from a pixel to the next column, and to the next row."""
    return unit(views.vectors[:, :2]) * views.pitch[..., None]


def shifted(views: Views, columns: float, rows: float) -> Views:
    """With the detector's centre where the point was that lay so many pixels from it."""
    if not (columns or rows):
        return views
    vectors, shift = views.vectors.copy(), (columns, rows) @ steps(views)
    vectors[:, 2] += shift
    vectors[:, 3] += shift * views.parallel[:, None]
    return replace(views, vectors=vectors)


def binned(views: Views, columns: int, rows: int) -> Views:
    """Pixels that fill no whole bin are left out."""
    if columns == rows == 1:
        return views
    moved = shifted(views, -(views.columns % columns) / 2, -(views.rows % rows) / 2)
    return replace(
        moved, rows=views.rows // rows, columns=views.columns // columns, pitch=views.pitch * (columns, rows)
    )


def first_pixels(views: Views) -> np.ndarray:
    return views.vectors[:, 2] - ((views.columns - 1) / 2, (views.rows - 1) / 2) @ steps(views)


def matrices(views: Views) -> np.ndarray:
    """(views, 3, 4): from (x, y, z, 1) to w (column, row, 1). w is 0 at a source, and 1 at the detector."""
    if "matrices" not in vars(views):  # a drag asks for them several times in each frame
        (across, down), first, parallel = steps(views).swapaxes(0, 1), first_pixels(views), views.parallel
        centre, source = views.vectors[:, 2], views.vectors[:, 3]
        beam, origin = np.where(parallel[:, None], (centre - source, first), (first - source, source))
        inverse = np.cross([down, beam, across], [beam, across, down]).swapaxes(0, 1)
        inverse /= dots(inverse[:, 2], beam)[:, None, None]
        full = np.concatenate([inverse, -dots(inverse, origin[:, None])[..., None]], axis=2)
        full[parallel, 2] = 0, 0, 0, 1
        vars(views)["matrices"] = full
    return vars(views)["matrices"]


@dataclass(frozen=True, eq=False)
class Axis:
    frame: np.ndarray
    """Rigid, from millimetres about the axis, which is z, to the views' own."""
    circular: bool
    """Whether the views turn about it, and look at it squarely. If not, it passes the point they share."""

    @classmethod
    def of(cls, views: Views) -> Self:
        centre, source = views.vectors[:, 2], views.vectors[:, 3]
        u, v, parallel = unit(views.vectors[:, 0]), unit(views.vectors[:, 1]), views.parallel[:, None]
        beam = unit(np.where(parallel, centre - source, np.cross(u, v)))
        spread, ways = np.linalg.eigh(beam.T @ beam / len(beam))
        up = ways[:, 0].round(12) * np.sign(ways[abs(ways[:, 0]).argmax(), 0])
        # The point nearest to all central rays settles whatever a turn leaves open.
        across = np.eye(3) - beam[:, :, None] * beam[:, None]
        eye, size = np.where(parallel, centre, source), np.linalg.norm(centre - source, axis=1).mean()
        start = (centre + source).mean(axis=0) / 2
        point = start + np.linalg.lstsq(across.sum(0), np.einsum("nij,nj->i", across, eye - start), 1e-9)[0]
        frame, level = np.eye(4), abs((source - source.mean(axis=0)) @ up).max() < _ROUGHLY * size
        circular = bool(level and spread[0] < min(0.1**2, spread[1] / 100) and spread[1] > 1e-4)
        if circular:  # the axis is the point that keeps its place in every view, beside the ray or not
            sideways = np.cross(beam, up)
            ways = np.array([sideways, beam * ~parallel])
            places = dots(ways, eye - point)
            ways, places = (
                ways - ways.mean(axis=1, keepdims=True),
                places - places.mean(axis=1, keepdims=True),
            )
            if np.linalg.svd(ways.reshape(-1, 3), compute_uv=False)[1] > 1e-3:
                point = point + np.linalg.lstsq(ways.reshape(-1, 3), places.ravel(), 1e-6)[0]
            point = point + ((eye - point) @ up).mean() * up
            x = unit(np.cross(up, np.cross(np.eye(3)[int(abs(up[0]) > 0.9)], up)))
            frame[:3, :3] = np.transpose([x, np.cross(up, x), up])
        frame[:3, 3] = point.round(9)
        return cls(frame, circular)


def axis_in_picture(views: Views) -> tuple[float, float]:
    """The centre and the tilt of the z axis, as `ReconParams` has them: in the middle one of all views."""
    full = matrices(views)
    a, b, c = np.cross(full[:, :, 3], full[:, :, 2]).T  # the line a column + b row + c = 0
    with np.errstate(all="ignore"):
        lean = np.arctan(-b / a * views.pitch[:, 0] / views.pitch[:, 1])
        found = np.median([-(b * (views.rows - 1) / 2 + c) / a, np.degrees(lean)], axis=1)
    centre, tilt = found.round(6).tolist() if np.isfinite(found).all() else ((views.columns - 1) / 2, 0)
    return centre, tilt + 0.0


def realigned(views: Views, centre: float, tilt: float) -> Views:
    """With the detector turned and shifted in its plane, so that the z axis lands there."""
    old_centre, old_tilt = axis_in_picture(views)
    if turn := math.radians(tilt - old_tilt):
        vectors, cosine, sine = views.vectors.copy(), math.cos(turn), math.sin(turn)
        vectors[:, :2] = [[cosine, sine], [-sine, cosine]] @ unit(vectors[:, :2])
        views = replace(views, vectors=vectors)
        old_centre = axis_in_picture(views)[0]
    return shifted(views, old_centre - centre, 0)


def stood_upright(views: Views) -> tuple[Views, np.ndarray, np.ndarray | None]:
    """Detectors with level rows and plumb columns, their normals, and their pixels' true places."""
    u, v, beam = (
        unit(views.vectors[:, 0]),
        unit(views.vectors[:, 1]),
        views.vectors[:, 2] - views.vectors[:, 3],
    )
    normal = unit(np.where(views.parallel[:, None], beam, np.cross(u, v)) * (1, 1, 0))
    normal *= np.sign(dots(normal, beam))[:, None]
    level, vectors = np.cross(normal, UP), views.vectors.copy()
    vectors[:, 0], vectors[:, 1] = level * np.sign(dots(level, u))[:, None], UP * np.sign(v[:, 2:])
    upright = replace(views, vectors=vectors)
    if abs(vectors[:, :2] - np.stack([u, v], axis=1)).max() < 1e-10:
        return upright, normal, None
    points = np.zeros((len(views), 3, 4))
    points[:, :2, :3], points[:, 2, :3], points[:, 2, 3] = steps(upright), first_pixels(upright), 1
    return upright, normal, matrices(views) @ points.swapaxes(1, 2)


def rays_at(views: Views, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For pixels (n, 2) as (column, row): each ray's point nearest the z axis, and its change for each
    level millimetre. Both are (views, n, 3)."""
    start, (centre, source) = (
        first_pixels(views)[:, None] + pixels @ steps(views),
        views.vectors[:, 2:].swapaxes(0, 1),
    )
    way = np.where(views.parallel[:, None, None], centre[:, None], start) - source[:, None]
    way = way / np.maximum(np.hypot(way[..., :1], way[..., 1:2]), 1e-9)
    return start - dots(start[..., :2], way[..., :2])[..., None] * way, way


def runs(count: int, step: int) -> list[slice]:
    return [slice(first, min(first + step, count)) for first in range(0, count, step)]


def angles_of(views: Views) -> np.ndarray:
    """Those of a gantry about z, in radians."""
    towards = views.vectors[:, 2] * views.parallel[:, None] - views.vectors[:, 3]
    return np.arctan2(-towards[:, 0], towards[:, 1])
