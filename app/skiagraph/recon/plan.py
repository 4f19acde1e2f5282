"""A scan and its parameters, with every automatic value settled."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from skiagraph.core.errors import ParameterError, note
from skiagraph.recon import geometry
from skiagraph.recon.contract import Array, Operations
from skiagraph.recon.geometry import Axis, Grid
from skiagraph.recon.grids import grid_for
from skiagraph.recon.integrals import Integrals
from skiagraph.recon.params import ReconParams
from skiagraph.recon.scan import Orbit, Scan
from skiagraph.recon.survey import padding_for, survey_of
from skiagraph.recon.weights import Sweep, is_offset
from skiagraph.volume.model import Volume
from skiagraph.xray.rays import Views

_WATER = 0.02
_OUTLIERS = 0.2
_NEAR = 0.1
"""As a share of the width. A centre that is set so near the automatic one leaves the grid as it is."""


@dataclass(frozen=True)
class Alignment:
    """Those of `ReconParams`, as they are used."""

    centre: float
    tilt: float
    axis: str
    sense: str
    found: tuple[str, ...]
    """Which of them the pictures gave."""
    automatic_centre: float | None


def found_in(facts: Mapping[str, Any]) -> str:
    """A sentence on those of a plan's facts that were found, if any were."""
    texts = {"centre": "centre {:.2f} px", "tilt": "tilt {:.2f}°", "axis": "{} axis", "sense": "{} sense"}
    found = [text.format(facts[name]) for name, text in texts.items() if name in facts.get("found", ())]
    found += [f"white level {facts['white']:.5g}"] if "white" in facts.get("found", ()) else []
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
    white: float | None
    """If it was found in the air."""

    @cached_property
    def edges(self) -> np.ndarray:
        """The columns from the axis to the detector's two sides. They are alike unless the turn is whole."""
        return _edges(self.views, geometry.axis_in_picture(self.views)[0], self.axis.circular)

    @cached_property
    def padding(self) -> float:
        return padding_for(self.integrals, self.edges) if self.params.padding is None else self.params.padding

    def realigned(self, centre: float | None, tilt: float | None) -> "Plan":
        """Nearly as `plan_for` would give it, but quickly and on the same grid. None keeps a value."""
        now, params = self.alignment, self.params.replace(centre=centre, tilt=tilt)
        moved = replace(
            now, centre=now.centre if centre is None else centre, tilt=now.tilt if tilt is None else tilt
        )
        views = geometry.realigned(
            self.views, (moved.centre + 0.5) / self.integrals.bins[0] - 0.5, moved.tilt
        )
        return replace(self, params=params, views=views, alignment=moved)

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
        spacing, alignment = self.grid.spacing, self.alignment
        placed = {name: getattr(alignment, name) for name in ("centre", "tilt", "axis", "sense")}
        return {
            **(placed if self.axis.circular else {}),
            **({"white": self.white} if self.white else {}),
            "found": [*alignment.found, *["white"] * bool(self.white)],
            "views": len(self.views),
            "shape": self.grid.shape,
            "spacing": spacing.tolist(),
            **({"units": "HU", "water": self.water} if self.params.hounsfield else {"units": "1/mm"}),
        }


def plan_for(scan: Scan, params: ReconParams) -> Plan:
    views, axis, alignment = (_on_orbit if isinstance(scan.geometry, Orbit) else _as_given)(scan, params)
    if params.centre is not None and axis.circular and not -0.5 <= params.centre <= views.columns - 0.5:
        raise ParameterError(
            f"centre cannot be {params.centre:g}: the pictures are {views.columns:,} pixels wide."
        )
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
    usual = alignment.automatic_centre
    usual = (
        usual
        if usual is not None and abs(usual - alignment.centre) < _NEAR * views.columns
        else alignment.centre
    )
    seen = 2 * abs(_edges(views, usual, axis.circular)).max()
    bins = min(params.binning, views.columns), min(params.binning, views.rows)
    views = geometry.binned(views, *bins)
    outliers = _OUTLIERS * (not scan.logged) if params.outliers is None else params.outliers
    survey = survey_of(scan)
    integrals = Integrals(survey.scan, alignment.axis == "horizontal", outliers, bins, params.rings)
    if survey.lacks_air:
        note(
            "Little or no air is in view, so the white level is a guess and values may be far too low. "
            "Open the scan with its flats or its white level."
        )
    grid = grid_for(views, params, axis.circular, seen // bins[0] if bins[0] > 1 else seen)
    return Plan(params, integrals, views, grid, axis, alignment, survey.white)


def _edges(views: Views, centre: float, circular: bool) -> np.ndarray:
    edges = np.array([0, views.columns]) - (centre + 0.5)
    if circular and is_offset(edges) and Sweep(angles_of(views)).closed:
        return edges
    return np.array([-0.5, 0.5]) * views.columns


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
    if seen := survey.axis(across) if None in given.values() else None:
        if seen.doubtful and params.centre is None:
            note(
                "Views from opposite sides agree poorly, so the axis that was found may be wrong. "
                "Check the scan's angles."
            )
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
        Alignment(
            **values,
            axis="horizontal" if across else "vertical",
            found=names,
            automatic_centre=seen.centre if seen else None,
        ),
    )


def _as_given(scan: Scan, params: ReconParams) -> tuple[Views, Axis, Alignment]:
    if params.axis != "auto" or params.sense != "auto":
        note("This scan has the geometry of each view, so setting its axis or its sense has no effect.")
    axis, views = survey_of(scan).given_axis
    heights = abs(geometry.unit(views.vectors[:, :2])[..., 2]).mean(axis=0)
    if across := axis.circular and heights[0] > heights[1]:
        views = geometry.transposed(views)
    own_centre, own_tilt = geometry.axis_in_picture(views)
    centre = own_centre if params.centre is None else params.centre
    tilt = own_tilt if params.tilt is None else params.tilt
    return (
        views,
        axis,
        Alignment(centre, tilt, "horizontal" if across else "vertical", "forward", (), own_centre),
    )


def angles_of(views: Views) -> np.ndarray:
    """Those of a gantry about z, in radians."""
    towards = views.vectors[:, 2] * views.parallel[:, None] - views.vectors[:, 3]
    return np.arctan2(-towards[:, 0], towards[:, 1])
