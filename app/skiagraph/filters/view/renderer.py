"""The workspace's four panes. What differs between the back ends is in cuda/view.py and cpu/view.py.

The panes keep the original's grid. A result that was cropped or resampled is drawn where it lies in it.
"""

import math
from abc import abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from skiagraph.core.errors import note
from skiagraph.core.render import Box, Frame, Picture, Request, Viewport
from skiagraph.filters.operations import A, Operations
from skiagraph.filters.params import FilterParams
from skiagraph.filters.running.result_types import note_clipped
from skiagraph.filters.view import geometry
from skiagraph.filters.view.facts import Facts, Range
from skiagraph.filters.view.geometry import SOLID, Camera, Placing
from skiagraph.filters.view.inspecting import Inspecting
from skiagraph.filters.view.overlay import Slice, Tint
from skiagraph.filters.view.picking import Picking
from skiagraph.volume.model import Volume

_LONGEST_SLICE = 8192  # any OpenGL 3 card can hold such a texture


class Mix(NamedTuple):
    """Left of the wipe: `before * original + offset`. Right of it: `filtered + minus * original`."""

    before: float
    offset: float
    minus: float


class Shading(NamedTuple):
    """The 3D view's block holds `low` to `low + span` as 0 to 1. The threshold is on that scale too."""

    low: float
    span: float
    threshold: float


class FilterRenderer(Inspecting[A], Picking[A]):
    follows_view = True
    longest_block: ClassVar[int]
    """The 3D view draws a copy of the volume that is reduced to this many cells along each axis."""

    def __init__(self, volume: Volume, ops: Operations[A]) -> None:
        super().__init__(volume, ops)
        self._planes = geometry.planes(volume)
        self._block_holds: object = None
        self._ghost_holds: object = None
        self._solids: dict[object, Picture] = {}  # the last one, by what it shows
        self._slices: dict[str, Slice] = {}
        self._tint: Tint | None = None
        if max(self.before.shape) > _LONGEST_SLICE:
            note(f"Slices show at most {_LONGEST_SLICE} voxels a side. All are filtered and saved.")

    def update(self, request: Request[FilterParams]) -> Frame:
        params, plan, unfit = self._fitting(request.params)
        request = Request(params, request.viewports, request.draft)
        state = self._filter(request, plan)
        facts = self._facts(request, plan, state, unfit)
        note_clipped(self._results.clipped, plan.steps, self.dtype, " of the preview" * facts.previewed)
        shown, self._tint = facts.window, None
        if facts.kind != "values":
            selected = params.selected if facts.kind == "labels" else None
            self._tint = Tint(params.display(facts.window), params.opacity, selected or 0)
        elif params.compare == "difference":
            original = self._regridded(None)
            reach = max(map(abs, self._statistics("difference", request, state, self.after, original).bulk))
            shown = (-reach, reach)
        # Beside a derivative, the original is brought into the derivative's window.
        (low, high), (new_low, new_high) = self._plain_window, facts.window
        gain = min((new_high - new_low) / (high - low), 1e38 / max(abs(low), 1))
        self._mix = Mix(gain, new_low - gain * low, -1.0 if params.compare == "difference" else 0.0)
        pictures = {
            pane: self._solid(request, state, facts) if pane == SOLID else self._slice(pane, request, shown)
            for pane in request.viewports
        }
        status = "{2} × {1} × {0} {3}".format(*plan.result.shape, self.after.dtype)
        status += f", previewed at 1 in {self._level.factor}" * facts.previewed
        status += f", {facts.objects.summary}" if facts.objects else ""
        return Frame(pictures, status=status, facts=facts)

    def _slice(self, pane: str, request: Request[FilterParams], window: Range) -> Picture:
        """Values get a pixel for each voxel. Objects get the screen's, so that no display blends them."""
        params, plane, viewport = request.params, self._planes[pane], request.viewports[pane]
        if self._tint:
            across, down = geometry.pixel_runs(plane, viewport)
            picture = Picture(down.length, across.length, "rgba", plane.extent, viewport.region, window)
        else:
            finest = np.minimum(self._whole.step, self._placing.step)
            across, down = (side.voxel_run(finest[side.axis], _LONGEST_SLICE) for side in plane)
            picture = Picture(down.length, across.length, "scalar", plane.extent, scale=window)
        index = params.crosshair(self.volume.shape)[plane.normal]
        before, after = (one.cut(plane, index, across, down) for one in (self._whole, self._placing))
        wipe = {"wipe": params.wipe, "before": 1}.get(params.compare, 0)
        left, _, width, _ = picture.region or (0, 0, *plane.extent)
        wiped = round(min(max((wipe * plane.extent[0] - left) / width, 0), 1) * across.length)
        self._slices[pane] = Slice(before, after, wiped)
        return picture

    def _solid(self, request: Request[FilterParams], state: object, facts: Facts) -> Picture:
        params, viewport, (low, high) = request.params, request.viewports[SOLID], facts.bulk
        span = 4 * (high - low)  # far beyond the bulk, so that bright things keep their shape
        threshold = facts.threshold if params.threshold is None else params.threshold
        shading = Shading(low, span, min(max((threshold - low) / span, -1.0), 1.0))
        sight = (viewport, params.azimuth, params.elevation)
        scene = (state, shading, sight, params.rendering, self._tint and self._tint.selected)
        # A finished picture serves for a draft too.
        for draft in (False, request.draft):
            if picture := self._solids.get((scene, draft)):
                return picture
        self._solids = {}
        camera = Camera(self.volume, params.azimuth, params.elevation)
        side, pixel = camera.side, camera.side / min(viewport.width, viewport.height)
        width, height = viewport.width * pixel, viewport.height * pixel
        region = viewport.region or Box((side - width) / 2, (side - height) / 2, width, height)
        rows, columns, stride = self._sampling(viewport, request.draft)
        coloured = params.rendering == "shaded" or self._tint
        picture = Picture(rows, columns, "rgba" if coloured else "scalar", (side, side), region, facts.bulk)

        def rays(placing: Placing, cells: tuple[int, ...]) -> np.ndarray:
            return camera.rays(placing, cells, region, rows, columns, stride)

        if self._tint is None:
            self._prepare_rays(picture, rays(self._placing, self._hold(self.after, state, shading)), shading)
        else:
            # The original behind the objects does not change with the steps, so a drag leaves it alone.
            ghost = (self._level.factor, sight, rows, columns, stride)
            if self._ghost_holds != ghost:
                self._ghost_holds = None
                cells = self._hold(self.before, self._level.factor, shading)
                self._prepare_ghost(picture, rays(self._whole, cells), span / (high - low))
                self._ghost_holds = ghost
            self._trace_objects(picture, rays(self._placing, self.after.shape), self._tint.selected)
        self._solids = {(scene, request.draft): picture}
        return picture

    def _hold(self, voxels: A, state: object, shading: Shading) -> tuple[int, ...]:
        """Have the 3D view's block hold these voxels. Returns its shape."""
        factors = tuple(math.ceil(length / self.longest_block) for length in voxels.shape)
        shape = tuple(math.ceil(n / factor) for n, factor in zip(voxels.shape, factors, strict=True))
        if self._block_holds != (holds := (state, shading.low, shading.span)):
            self._block_holds = None
            self._fill_block(voxels, shape, factors, shading)
            self._block_holds = holds
        return shape

    @property
    def _traced(self) -> Picture | None:
        return next(iter(self._solids.values()), None) if self._tint else None

    # The back end.

    @abstractmethod
    def _fill_block(
        self, voxels: A, shape: tuple[int, ...], factors: tuple[int, ...], shading: Shading
    ) -> None:
        """Each cell takes the greatest of its voxels, so that thin bright things survive."""

    @abstractmethod
    def _sampling(self, viewport: Viewport, draft: bool) -> tuple[int, int, float]:
        """Rows, columns, and cells between a ray's samples."""

    @abstractmethod
    def _prepare_rays(self, picture: Picture, rays: np.ndarray, shading: Shading) -> None: ...

    @abstractmethod
    def _prepare_ghost(self, picture: Picture, rays: np.ndarray, gain: float) -> None:
        """Keep the block's maximum along each ray, times the gain."""

    @abstractmethod
    def _trace_objects(self, picture: Picture, rays: np.ndarray, selected: int) -> None:
        """Fill `_hits`."""
