"""The five panes: three slices, a projection and a sinogram."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from skiagraph.core.render import Backend, Frame, Picture, Renderer, Request
from skiagraph.core.timing import Limit
from skiagraph.device import DeviceRenderer
from skiagraph.recon.calls import made
from skiagraph.recon.geometry import matrices
from skiagraph.recon.params import ReconParams
from skiagraph.recon.plan import Alignment, found_in, plan_for
from skiagraph.recon.preview import SIDES, Kept, Preview, Sheet
from skiagraph.recon.scan import Scan

SLICES = ("axial", "coronal", "sagittal")
"""Across z, y and x. In the last two, z runs upwards."""
PROJECTION, SINOGRAM = "projection", "sinogram"
PANES = (*SLICES, PROJECTION, SINOGRAM)


@dataclass(frozen=True)
class Facts:
    alignment: Alignment | None
    """None if the views do not turn about an axis."""
    found: str
    pictures: tuple[int, ...]
    """The scan's views, rows and columns, with the axis upright."""
    shape: tuple[int, ...]
    spacing: tuple[float, ...]
    at: tuple[int, ...]
    """The slices on show."""
    projection: int
    row: float
    """The sinogram's."""
    outliers: float
    padding: float
    water: float
    residuals: tuple[float, ...]


class ReconRenderer(Renderer[ReconParams]):
    def __init__(self, scan: Scan) -> None:
        self._scan, self.preview, self._kept = scan, Preview(scan, self.backend), Kept()
        self._sheets: dict[str, Sheet] = {}

    def update(self, request: Request[ReconParams]) -> Frame:
        params, preview, sheets = request.params, self.preview, self._sheets
        preview.follow(params, request.draft)
        plan, grid, source, solver = preview.plan, preview.whole.grid, preview.plan.integrals, preview.solver
        residuals = tuple(solver.residuals) if solver else ()
        # The middle slices give the range. It holds still while the axis moves, so that pictures compare.
        if solver or not request.draft or "scale" not in self._kept:
            middle = grid.affine @ (*np.array(grid.shape[::-1]) // 2, 1)
            values = params.method, params.hounsfield, plan.water, params.hardening, len(residuals)
            self._kept(
                "scale", values, lambda: self._range([preview.slice(axis, middle) for axis in range(3)])
            )
        scale = self._kept["scale"][1]
        at = params.crosshair(grid.shape)
        place, slices = grid.affine @ (*at[::-1], 1), [one for one in SLICES if one in request.viewports]
        sheets |= {pane: preview.slice(SLICES.index(pane), place) for pane in slices}

        count, rows, columns = preview.integrals.shape
        view, level = (
            min(params.projection or 0, count - 1),
            matrices(plan.views[:1])[0] @ (0, 0, place[2], 1),
        )
        row = min(max(round(level[1] / level[2]), 0), rows - 1)
        sheets[PROJECTION] = Sheet(preview.integrals[view : view + 1], rows, columns)
        sheets[SINOGRAM] = self._kept(
            SINOGRAM,
            (preview.corrections, row),
            lambda: Sheet(
                preview.ops.crop(preview.integrals, (0, row, 0), (count, 1, columns)), count, columns
            ),
        )

        of_pictures = self._kept(
            "range",
            preview.corrections,
            lambda: self._range([Sheet(preview.integrals[:1], rows, columns), sheets[SINOGRAM]]),
        )
        pixel = plan.views.pitch[0] / source.bins
        wide, high = columns * source.bins[0], rows * source.bins[1]
        extents = {
            PROJECTION: (wide, max(float(high * pixel[1] / pixel[0]), wide / 16)),
            SINOGRAM: (wide, wide),
        }
        for pane, sides in zip(SLICES, SIDES, strict=True):
            extents[pane] = tuple(grid.shape[axis] * float(grid.spacing[axis]) for axis in sides)  # type: ignore[assignment]
        pictures = {
            pane: Picture(
                *sheets[pane][1:], "scalar", extents[pane], scale=scale if pane in SLICES else of_pictures
            )
            for pane in (SLICES if preview.axis_moves else PANES)
            if pane in request.viewports
        }
        alignment = plan.alignment if plan.axis.circular else None
        shown = at, view, (row + 0.5) * source.bins[1] - 0.5
        sizes = (count, high, wide), grid.shape, tuple(grid.spacing.tolist())
        facts = Facts(
            alignment,
            found_in(plan.facts),
            *sizes,
            *shown,
            source.outliers,
            preview.padding,
            plan.water,
            residuals,
        )
        coarser = plan.params.binning // params.binning
        status = ["{2:,} × {1:,} × {0:,} voxels".format(*grid.shape) + f" from {count:,} views"]
        status += [f"shown {coarser} times coarser"] * (coarser > 1)
        status += [f"iteration {len(residuals)} of {params.iteration_count}"] * bool(solver)
        return Frame(
            pictures, bool(solver) and len(residuals) < params.iteration_count, " · ".join(status), facts
        )

    def _range(self, sheets: list[Sheet]) -> tuple[float, float]:
        """That of nearly all values, so that a speck of metal leaves the rest visible."""
        values = np.concatenate([self.preview.ops.get(one.values).ravel() for one in sheets])
        low, high = np.percentile(values[:: math.ceil(values.size / 2**16) | 1], (1, 99.7))
        high = high if high > low else values.max()
        return float(low), float(high + 0.15 * (high - low))

    def draw(self, pane: str, target: Any) -> None:
        self.preview.ops.show(target, self._sheets[pane].values, pane in SLICES[1:])

    def result(self, params: ReconParams) -> np.ndarray:
        return made(plan_for(self._scan, params), self.backend)[0].data

    def limit(self) -> Limit | None:
        return None

    def close(self) -> None:
        self._kept.clear()
        self._sheets.clear()
        self.preview.close()
        super().close()


class _OnCard(ReconRenderer, DeviceRenderer[ReconParams]):
    pass


def renderer(scan: Scan, backend: Backend) -> Renderer[ReconParams]:
    return (_OnCard if backend == "cuda" else ReconRenderer)(scan)
