"""The five panes: three slices, a projection and a sinogram."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from skiagraph.core.errors import collecting_notes
from skiagraph.core.render import Backend, Frame, Picture, Renderer, Request
from skiagraph.core.timing import Limit
from skiagraph.device import DeviceRenderer
from skiagraph.recon.alignment import Alignment, found_in
from skiagraph.recon.calls import made
from skiagraph.recon.geometry import matrices
from skiagraph.recon.params import ReconParams
from skiagraph.recon.plan import plan_for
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
    row: int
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
        params, preview = request.params, self.preview
        preview.follow(params, request.draft)
        scale, facts = self._scale(request), self._facts(params)
        place, pictures = preview.whole.grid.affine @ (*facts.at[::-1], 1), {}
        for normal, pane in enumerate(SLICES):
            if pane in request.viewports:
                sheet = self._sheets[pane] = preview.slice(normal, place)
                width, height = (facts.shape[axis] * facts.spacing[axis] for axis in SIDES[normal])
                pictures[pane] = Picture(sheet.rows, sheet.columns, "scalar", (width, height), scale=scale)
        if not preview.axis_moves:
            pictures |= {
                pane: one for pane, one in self._measured(facts).items() if pane in request.viewports
            }
        done, coarser = len(facts.residuals), preview.plan.params.binning // params.binning
        status = ["{2:,} × {1:,} × {0:,} voxels".format(*facts.shape) + f" from {facts.pictures[0]:,} views"]
        status += [f"shown {coarser} times coarser"] * (coarser > 1)
        status += [f"iteration {done} of {params.iteration_count}"] * bool(done)
        return Frame(pictures, 0 < done < params.iteration_count, " · ".join(status), facts)

    def _facts(self, params: ReconParams) -> Facts:
        preview = self.preview
        plan, grid, (count, rows, columns) = preview.plan, preview.whole.grid, preview.integrals.shape
        at, (across, down) = params.crosshair(grid.shape), plan.integrals.bins
        level = matrices(plan.views)[0] @ (0, 0, grid.affine[2] @ (*at[::-1], 1), 1)
        return Facts(
            alignment=plan.alignment if plan.axis.circular else None,
            found=found_in(plan.facts),
            pictures=(count, rows * down, columns * across),
            shape=grid.shape,
            spacing=tuple(grid.spacing.tolist()),
            at=at,
            projection=min(params.projection or 0, count - 1),
            row=min(max(round(level[1] / level[2]), 0), rows - 1) * down,
            outliers=plan.integrals.outliers,
            padding=preview.padding,
            water=plan.water,
            residuals=tuple(preview.solver.residuals) if preview.solver else (),
        )

    def _scale(self, request: Request[ReconParams]) -> tuple[float, float]:
        """That of the middle slices. It holds still while the axis moves, so that pictures compare."""
        params, preview = request.params, self.preview
        if request.draft and not preview.solver and "scale" in self._kept:
            return self._kept["scale"][1]
        grid, done = preview.whole.grid, len(preview.solver.residuals) if preview.solver else 0
        middle = grid.affine @ (*np.array(grid.shape[::-1]) // 2, 1)
        values = params.method, params.hounsfield, preview.plan.water, params.hardening, done
        with collecting_notes():  # the slices on show give those that still hold
            return self._kept(
                "scale", values, lambda: self._range([preview.slice(n, middle) for n in range(3)])
            )

    def _measured(self, facts: Facts) -> dict[str, Picture]:
        """The projection and the sinogram."""
        preview, integrals = self.preview, self.preview.integrals
        (count, rows, columns), bins = integrals.shape, preview.plan.integrals.bins
        row, corrections = facts.row // bins[1], preview.corrections
        lines = self._kept(
            SINOGRAM,
            (corrections, row),
            lambda: preview.ops.crop(integrals, (0, row, 0), (count, 1, columns)),
        )
        sinogram = self._sheets[SINOGRAM] = Sheet(lines, count, columns)
        self._sheets[PROJECTION] = Sheet(integrals[facts.projection : facts.projection + 1], rows, columns)
        scale = self._kept(
            "range", corrections, lambda: self._range([Sheet(integrals[:1], rows, columns), sinogram])
        )
        (across, down), (_, high, wide) = preview.plan.views.pitch[0] / bins, facts.pictures
        height = max(float(high * down / across), wide / 16)  # a few rows are stretched, to be seen
        return {
            PROJECTION: Picture(rows, columns, "scalar", (wide, height), scale=scale),
            SINOGRAM: Picture(count, columns, "scalar", (wide, wide), scale=scale),
        }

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
