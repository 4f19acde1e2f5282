"""The grid that a scan is reconstructed into, and the larger one on which an iterative method solves."""

import math

import numpy as np

from skiagraph.core.errors import ParameterError, note
from skiagraph.files.limits import MAX_BYTES, size_text
from skiagraph.recon.geometry import Grid, matrices, rays_at
from skiagraph.recon.integrals import Integrals
from skiagraph.recon.params import ReconParams
from skiagraph.recon.survey import survey_of
from skiagraph.xray.rays import Views

_LONGEST = 16384


def grid_for(views: Views, params: ReconParams, circular: bool, columns: float) -> Grid:
    """`columns` are how many pixels span what is seen, as the object turns."""
    full = matrices(views)
    pitch = np.median(views.pitch * full[:, 2, 3:], axis=0)
    if not (pitch > 0).all():
        raise ParameterError("The point that these views share lies behind their sources.")
    spacing = params.spacing or float(pitch[0])
    along = params.slice_spacing or params.spacing or float(pitch[1] if circular else pitch[0])
    row = np.median(full[:, 1, 3] / full[:, 2, 3]) + 0.5
    width, height = columns * pitch[0], 2 * max(row, views.rows - row) * pitch[1]
    if not circular:
        width = height = max(width, height)
    shape = params.shape or tuple(
        max(round(one), 1) for one in (height / along, width / spacing, width / spacing)
    )
    if max(shape) > _LONGEST or 4 * math.prod(shape) > MAX_BYTES:
        raise ParameterError(
            "The volume would have {:,} x {:,} x {:,} voxels".format(*shape[::-1])
            + f", and the limit is {_LONGEST:,} along a side and {size_text(MAX_BYTES)}. "
            "Give a larger spacing or a shape, and check the centre."
        )
    affine = np.diag([spacing, spacing, along, 1])
    affine[:3, 3] = params.offset - affine.diagonal()[:3] * (np.array(shape[::-1]) - 1) / 2
    grid = Grid(shape, affine)
    if not _clears_sources(grid, views):
        cure = (
            "Give a smaller shape or spacing" if params.shape else "Check the distances and the pixels' pitch"
        )
        raise ParameterError(f"The volume, {shape[2] * spacing:.4g} mm wide, would reach the source. {cure}.")
    ends = full @ affine @ grid.corners
    pixels = ends[:, :2] / ends[:, 2:]
    if ((pixels.max(axis=2) < 0) | (pixels.min(axis=2) > (views.columns, views.rows))).any(axis=1).all():
        note("No view sees the volume, so it is empty. Check its offset.")
    return grid


def _clears_sources(grid: Grid, views: Views) -> bool:
    depths = matrices(views)[:, 2]
    return bool((depths @ grid.affine @ grid.corners > 0.02 * depths[:, 3:]).all())


def around_object(
    grid: Grid, views: Views, whole: Integrals, tails: tuple[int, int]
) -> tuple[tuple[int, ...], Grid]:
    """The grid, grown to hold all that casts a shadow; and first, where in that the given one begins.

    An iterative method would otherwise pile up, at the grid's faces, whatever lies beyond them. `tails`
    are the pixels by which the shadow goes on beyond the detector's two sides.
    """
    sample = survey_of(whole.scan).sample(whole.transposed)
    shadow = sample.pictures.mean(axis=0) if not whole.scan.logged else sample.pictures.max(axis=0)
    rows, columns = np.nonzero(shadow > 0.03 * shadow.max())
    if not len(rows):
        return (0, 0, 0), grid
    box = [(column, row) for column in (columns.min(), columns.max()) for row in (rows.min(), rows.max())]
    pixels = (np.array(box) + 0.5) * sample.bins / whole.bins - 0.5
    pixels[:, 0] += np.repeat((-tails[0], tails[1]), 2)
    nearest, ways = rays_at(views, pixels)
    radius = np.hypot(nearest[..., 0], nearest[..., 1]).max()
    heights = nearest[..., 2] + np.multiply.outer((-radius, radius), ways[..., 2])
    ends = np.array([(-radius, -radius, heights.min(), 1), (radius, radius, heights.max(), 1)])
    low, high = np.rint(ends @ np.linalg.inv(grid.affine).T)[:, 2::-1].astype(int)
    low, high = np.minimum(low, 0), np.maximum(high + 1, grid.shape)
    grown = grid.part(tuple(low.tolist()), tuple((high - low).tolist()))
    if max(grown.shape) > _LONGEST or not _clears_sources(grown, views):
        raise ParameterError(
            "The object is too large for an iterative method at this spacing. Give a larger one."
        )
    return tuple((-low).tolist()), grown
