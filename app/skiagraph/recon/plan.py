"""A scan and its parameters, with every automatic value settled."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skiagraph.core.errors import ParameterError, note
from skiagraph.files.limits import MAX_BYTES, size_text
from skiagraph.recon import geometry
from skiagraph.recon.contract import Array, Operations
from skiagraph.recon.finding import survey_of
from skiagraph.recon.geometry import Axis, Grid, matrices, rays_at
from skiagraph.recon.integrals import Integrals
from skiagraph.recon.params import ReconParams
from skiagraph.recon.scan import Orbit, Scan
from skiagraph.recon.weights import Sweep, is_offset
from skiagraph.volume.model import Volume
from skiagraph.xray.rays import Views

_WATER = 0.02
_OUTLIERS = 0.2
_LONGEST = 16384


@dataclass(frozen=True)
class Alignment:
    """Those of `ReconParams`, as they are used."""

    centre: float
    tilt: float
    axis: str
    sense: str
    found: tuple[str, ...]
    """Which of them the pictures gave."""


def found_in(facts: Mapping[str, Any]) -> str:
    """A sentence on an `Alignment`'s fields, if any were found."""
    texts = {"centre": "centre {:.2f} px", "tilt": "tilt {:.2f}°", "axis": "{} axis", "sense": "{} sense"}
    found = [text.format(facts[name]) for name, text in texts.items() if name in facts.get("found", ())]
    return f"Found in the pictures: {', '.join(found)}." if found else ""


@dataclass(frozen=True, eq=False)
class Plan:
    """The views and the grid are in millimetres about the axis, which is z."""

    params: ReconParams
    integrals: Integrals
    views: Views
    grid: Grid
    axis: Axis
    alignment: Alignment

    def pictures(self, ops: Operations, views: slice, rows: slice = slice(None)) -> Array:
        """Finite line integrals, on the back end."""
        for read in (lambda: self.integrals[views, rows], lambda: self.integrals.read(views, rows)):
            pictures = ops.put(read())
            if math.isfinite(ops.dot(pictures, pictures)):
                return pictures
        raise ParameterError("The pictures hold values that are far too large for line integrals.")

    @property
    def water(self) -> float:
        return self.params.water or self.integrals.scan.water or _WATER

    def in_units(self, ops: Operations, values: Array) -> Array:
        """Changes them in place."""
        if self.params.hounsfield:
            ops.blend(values, 1000 / self.water, values, 0, values, plus=-1000)
        return values

    def volume(self, voxels: Array) -> Volume:
        affine, name = self.axis.frame @ self.grid.affine, self.integrals.scan.name
        return Volume(voxels, affine=affine, hounsfield=self.params.hounsfield, name=name)

    @property
    def facts(self) -> dict[str, Any]:
        """As JSON values."""
        scan, spacing = self.integrals.scan, self.grid.spacing
        return {
            **(vars(self.alignment) if self.axis.circular else {}),
            **({} if scan.logged else {"white": float(np.nanmedian(np.asarray(scan.flat)))}),
            "views": len(self.views),
            "shape": self.grid.shape,
            "spacing": spacing.tolist(),
            **({"units": "HU", "water": self.water} if self.params.hounsfield else {"units": "1/mm"}),
        }


def plan_for(scan: Scan, params: ReconParams) -> Plan:
    views, axis, alignment = (_on_orbit if isinstance(scan.geometry, Orbit) else _as_given)(scan, params)
    if axis.circular:
        views = geometry.realigned(views, alignment.centre, alignment.tilt)
    elif params.centre is not None or params.tilt is not None:
        raise ParameterError("These views do not turn about one axis, so they have no centre or tilt to set.")
    elif not params.iterates:
        raise ParameterError(
            "Filtered back-projection needs views that turn about one axis, and these do not. "
            "The methods sirt, cgls and tv take any views."
        )
    if params.mirrored:
        views = replace(views, vectors=views.vectors * (-1, 1, 1))
    bins = min(params.binning, views.columns), min(params.binning, views.rows)
    views = geometry.binned(views, *bins)
    outliers = _OUTLIERS * (not scan.logged) if params.outliers is None else params.outliers
    integrals = Integrals(survey_of(scan).scan, alignment.axis == "horizontal", outliers, bins, params.rings)
    return Plan(params, integrals, views, _grid(views, params, axis.circular), axis, alignment)


def _on_orbit(scan: Scan, params: ReconParams) -> tuple[Views, Axis, Alignment]:
    orbit, survey = scan.geometry, survey_of(scan)
    assert isinstance(orbit, Orbit)
    seeks_axis = params.axis == "auto" and not orbit.upright
    across = survey.is_horizontal if seeks_axis else params.axis == "horizontal"
    rows, columns = scan.shape[:0:-1] if across else scan.shape[1:]
    given = {
        "centre": params.centre,
        "tilt": params.tilt,
        "sense": None if params.sense == "auto" else params.sense,
    }
    found: dict[str, Any] = {}
    if None in given.values() and (seen := survey.axis(across)):
        found = {"centre": seen.centre, "tilt": seen.tilt if rows >= 8 else None}
        found["sense"] = None if seen.reverse is None else "reverse" if seen.reverse else "forward"
    found = {name: value for name, value in found.items() if value is not None and given[name] is None}
    values: dict[str, Any] = {"centre": (columns - 1) / 2, "tilt": 0.0, "sense": "forward", **found}
    values |= {name: value for name, value in given.items() if value is not None}
    if params.centre is None and "centre" not in found:
        note("The pictures do not show the centre of rotation, so their middle is taken.")
    views = geometry.on_orbit(orbit, rows, columns, reverse=values["sense"] == "reverse", transposed=across)
    names = (*found, *["axis"] * seeks_axis)
    return (
        views,
        Axis(np.eye(4), True),
        Alignment(**values, axis="horizontal" if across else "vertical", found=names),
    )


def _as_given(scan: Scan, params: ReconParams) -> tuple[Views, Axis, Alignment]:
    if params.axis != "auto" or params.sense != "auto":
        note("This scan has the geometry of each view, so setting its axis or its sense has no effect.")
    axis, views = survey_of(scan).given_axis
    heights = abs(geometry.unit(views.vectors[:, :2])[..., 2]).mean(axis=0)
    if across := axis.circular and heights[0] > heights[1]:
        views = geometry.transposed(views)
    centre, tilt = geometry.axis_in_picture(views)
    centre, tilt = (
        centre if params.centre is None else params.centre,
        tilt if params.tilt is None else params.tilt,
    )
    return views, axis, Alignment(centre, tilt, "horizontal" if across else "vertical", "forward", ())


def angles_of(views: Views) -> np.ndarray:
    """Those of a gantry about z, in radians."""
    towards = views.vectors[:, 2] * views.parallel[:, None] - views.vectors[:, 3]
    return np.arctan2(-towards[:, 0], towards[:, 1])


def _grid(views: Views, params: ReconParams, circular: bool) -> Grid:
    full = matrices(views)
    pitch = np.median(views.pitch * full[:, 2, 3:], axis=0)
    if not (pitch > 0).all():
        raise ParameterError("The point that these views share lies behind their sources.")
    spacing = params.spacing or float(pitch[0])
    along = params.slice_spacing or params.spacing or float(pitch[1] if circular else pitch[0])
    column, row = np.median(full[:, :2, 3] / full[:, 2:, 3], axis=0) + 0.5
    edges, height = np.array([-column, views.columns - column]), 2 * max(row, views.rows - row) * pitch[1]
    both_sides = circular and is_offset(edges) and Sweep(angles_of(views)).closed
    width = (2 * abs(edges).max() if both_sides else views.columns) * pitch[0]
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
    if not clears_sources(grid, views):
        raise ParameterError("The volume would reach the source. Give a smaller shape or spacing.")
    return grid


def clears_sources(grid: Grid, views: Views) -> bool:
    depths = matrices(views)[:, 2]
    return bool((depths @ grid.affine @ grid.corners > 0.02 * depths[:, 3:]).all())


def around_object(plan: Plan) -> tuple[tuple[int, ...], Grid]:
    """The plan's grid, grown to hold all that casts a shadow; and where in it the plan's grid begins.

    An iterative method would otherwise pile up, at the grid's faces, whatever lies beyond them.
    """
    grid, views, whole = plan.grid, plan.views, plan.integrals
    if not plan.axis.circular:
        return (0, 0, 0), grid
    sample = survey_of(whole.scan).sample(whole.transposed)
    shadow = sample.pictures.mean(axis=0) if not whole.scan.logged else sample.pictures.max(axis=0)
    rows, columns = np.nonzero(shadow > 0.03 * shadow.max())
    if not len(rows):
        return (0, 0, 0), grid
    box = [(column, row) for column in (columns.min(), columns.max()) for row in (rows.min(), rows.max())]
    nearest, ways = rays_at(views, (np.array(box) + 0.5) * sample.bins / whole.bins - 0.5)
    radius = np.hypot(nearest[..., 0], nearest[..., 1]).max()
    heights = nearest[..., 2] + np.multiply.outer((-radius, radius), ways[..., 2])
    ends = np.array([(-radius, -radius, heights.min(), 1), (radius, radius, heights.max(), 1)])
    low, high = np.rint(ends @ np.linalg.inv(grid.affine).T)[:, 2::-1].astype(int)
    low, high = np.minimum(low, 0), np.maximum(high + 1, grid.shape)
    grown = grid.part(tuple(low.tolist()), tuple((high - low).tolist()))
    if max(grown.shape) > _LONGEST or not clears_sources(grown, views):
        raise ParameterError(
            "The object is too large for an iterative method at this spacing. Give a larger one."
        )
    return tuple((-low).tolist()), grown
