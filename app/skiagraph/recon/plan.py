"""A scan and its parameters, with every automatic value settled."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from skiagraph.core.errors import ParameterError, note
from skiagraph.recon import geometry
from skiagraph.recon.alignment import Alignment, aligned
from skiagraph.recon.contract import Array, Operations
from skiagraph.recon.geometry import Axis, Grid, angles_of
from skiagraph.recon.grids import grid_for
from skiagraph.recon.integrals import Integrals
from skiagraph.recon.params import ReconParams
from skiagraph.recon.scan import Scan
from skiagraph.recon.survey import padding_for, survey_of
from skiagraph.recon.weights import Sweep, is_offset
from skiagraph.volume.model import Volume
from skiagraph.xray.rays import Views

_WATER = 0.02
_OUTLIERS = 0.2
_NEAR = 0.1
"""As a share of the width. A centre that is set so near the automatic one leaves the grid as it is."""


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
    views, axis, alignment = aligned(scan, params)
    if params.mirrored:
        views = replace(views, vectors=views.vectors * (-1, 1, 1))
    usual = alignment.automatic_centre
    if usual is None or abs(usual - alignment.centre) >= _NEAR * views.columns:
        usual = alignment.centre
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
