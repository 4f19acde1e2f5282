"""Draws a terrain's layer, for the part of the map in view and at the window's size."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from skiagraph.core.errors import note
from skiagraph.core.progress import report
from skiagraph.core.render import MAIN, Box, Frame, Picture, Renderer, Request, Viewport
from skiagraph.device import DeviceRenderer, card
from skiagraph.terrain.grid.heights import height_range
from skiagraph.terrain.grid.reduced import reduced
from skiagraph.terrain.ground import Photo, Window
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.scene import Scene
from skiagraph.terrain.sunlight.sweep import Method
from skiagraph.terrain.tiles import most_cells
from skiagraph.terrain.view.camera import Camera, frame_block
from skiagraph.terrain.view.legend import legend_for, opacity_of
from skiagraph.terrain.view.shown import Facts, ShownLayer

BLOCK = "3D"
"""The pane of the 3D view."""

_DRAFT_CELLS = 1_200_000
_HEAVIEST = TerrainParams(layer="energy_lost")
_DRAFT_PIXELS = 600_000
_RESAMPLED_CELLS = 20_000_000  # as many as the CPU can bring to the screen in a draft's time


class TerrainRenderer(Renderer[TerrainParams]):
    """On the CPU. The scene is in metres from the map's north-west corner."""

    follows_view = True

    def __init__(self, scene: Scene) -> None:
        self._whole_shape, most = scene.terrain.shape, most_cells(_HEAVIEST, self.backend)
        if math.prod(self._whole_shape) > most_cells(TerrainParams(), self.backend):
            scene = scene.on(reduced(scene.terrain, most))
            note(
                f"This large map is shown in cells of {scene.terrain.cell_size_m[1]:.3g} m. "
                "Exported layers have every cell."
            )
        self.scene, self.terrain = scene, scene.terrain
        (rows, columns), (dy, dx) = self.terrain.shape, self.terrain.cell_size_m
        self.extent = columns * dx, rows * dy
        self._overlay, self._photos = scene.overlay, dict[str, tuple[Window, np.ndarray]]()
        self._fine: ShownLayer | None = None
        self._coarse: ShownLayer | None = None
        self._painters: dict[str, Callable[[Any], None]] = {}
        self._block_range: tuple[Box | None, tuple[float, float]] = None, (0, 0)

    def update(self, request: Request[TerrainParams]) -> Frame:
        params = request.params
        region, pixels = self._in_view(request.viewports.get(MAIN, Viewport(1, 1)))
        stage, cast = self._choose(params, region, request.draft)
        stage.begin(cast)
        stage.advance(*self._budget(stage.computation.recipe.method, request.draft))
        computation = stage.computation
        sun = params.sun(self.terrain) if params.has_one_sun else None
        heights_m = self._fine_stage(params).ground.height_range
        facts = Facts(
            legend_for(self.scene, params, computation.recipe, heights_m), sun, heights_m, self.scene.sky
        )
        pictures, self._painters = {}, {}
        if MAIN in request.viewports:
            window = self._window(stage, region, self._size(*pixels, request.draft))
            photo = self._photo(MAIN, region, window, request)
            self._painters[MAIN] = stage.painter(MAIN, window, facts, params, photo)
            pictures[MAIN] = Picture(window.rows, window.columns, "rgba", self.extent, region)
        if BLOCK in request.viewports:
            report()
            pictures[BLOCK] = self._block(stage, request, region, facts)
            camera = self.camera(params, region, *pictures[BLOCK].shape[:2])
            facts = replace(facts, block_width_m=camera.width_m(region[2:]))
        status = "" if computation.finished else f"Summing: {computation.share:.0%}"
        return Frame(pictures, not computation.finished, status, facts)

    def draw(self, pane: str, target: Any) -> None:
        self._painters[pane](target)

    def finished(self, params: TerrainParams, viewports: Mapping[str, Viewport]) -> Frame:
        """Like `update`, but with all of the layer's suns."""
        stage = self._fine_stage(params)
        stage.begin(params)
        stage.finish()
        return self.update(Request(params, viewports))

    def still(self, params: TerrainParams, viewports: Mapping[str, Viewport], pane: str) -> np.ndarray:
        """One pane's finished picture, on the host."""
        return self.read(pane, self.finished(params, viewports).pictures[pane])

    def result(self, params: TerrainParams) -> np.ndarray:
        """Shadow heights, of which every layer is made: for the sun on show, or else that of the angles."""
        stage = self._fine_stage(params)
        sun_from = params.sun_from if params.has_one_sun else "angles"
        stage.forget()
        stage.begin(params.replace(layer="shadow_height", sun_from=sun_from))
        stage.finish()
        return stage.ground.read().copy()

    def value_at(self, row: int, column: int, params: TerrainParams) -> float | None:
        """A cell's value in the layer of these parameters, if that is complete."""
        ready = self._fine and self._fine.holds(params) and self._fine.computation.finished
        row, column = (
            ((np.add((row, column), 0.5) * self.terrain.shape) // self._whole_shape).astype(int).tolist()
        )
        return self._fine.ground.value_at(row, column) if self._fine and ready else None

    def camera(self, params: TerrainParams, region: Box, rows: int, columns: int) -> Camera:
        """For a 3D view of this size, which is drawn twice as large."""
        return frame_block(
            (2 * rows, 2 * columns),
            (region.width, region.height),
            self._heights_in(region),
            heading=params.heading,
            pitch=params.pitch,
            exaggeration=params.exaggeration,
            emboss=0.0 if params.layer == "relief" else 0.4,
        )

    def close(self) -> None:
        if self._fine:
            self._fine.close()
        self._fine = self._coarse = None
        super().close()

    def _in_view(self, viewport: Viewport) -> tuple[Box, tuple[int, int]]:
        """The part of the map in view, cut along the screen's pixels, and its rows and columns of those."""
        width, height = self.extent
        pixel = max(width / viewport.width, height / viewport.height)
        across, down = viewport.width * pixel, viewport.height * pixel
        view = viewport.region or Box((width - across) / 2, (height - down) / 2, across, down)

        def cut(start: float, length: float, pixels: int, whole: float) -> tuple[float, float, int]:
            pitch = length / pixels
            first, stop = max(round(-start / pitch), 0), min(round((whole - start) / pitch), pixels)
            if stop <= first:  # the map is thinner than a pixel
                return 0.0, whole, 1
            return start + first * pitch, (stop - first) * pitch, stop - first

        left, across, columns = cut(view.left, view.width, viewport.width, width)
        top, down, rows = cut(view.top, view.height, viewport.height, height)
        return Box(left, top, across, down), (rows, columns)

    def _window(self, stage: ShownLayer, region: Box, size: tuple[int, int]) -> Window:
        dy, dx = self.extent[1] / stage.ground.shape[0], self.extent[0] / stage.ground.shape[1]
        return Window(Box(region.left / dx, region.top / dy, region.width / dx, region.height / dy), *size)

    def _photo(self, pane: str, region: Box, window: Window, request: Request[TerrainParams]) -> Photo | None:
        """It is warped only when the view moves. Drafts may have another size, so theirs is kept too."""
        if self._overlay is None:
            return None
        part = Box(*np.divide(region, self.extent * 2).tolist())
        wanted, name = window._replace(cells=part), f"{pane} {'draft' * request.draft}photo"
        if found := [key for key, kept in self._photos.items() if key.startswith(pane) and kept[0] == wanted]:
            name = found[0]
        else:
            self._photos[name] = wanted, self._overlay.warped(*wanted)
        return Photo(name, self._photos[name][1], 1 - opacity_of(request.params))

    def _block(
        self, stage: ShownLayer, request: Request[TerrainParams], region: Box, facts: Facts
    ) -> Picture:
        params, viewport = request.params, request.viewports[BLOCK]
        rows, columns = self._size(2 * viewport.height, 2 * viewport.width, request.draft)
        rows, columns = max(rows // 2, 1), max(columns // 2, 1)
        camera = self.camera(params, region, rows, columns)
        # A texel to each of the doubled pixels across the pane, whatever the pitch.
        size = (max(round(4 * columns * half * 0.8), 1) for half in (camera.half_depth, camera.half_width))
        window = self._window(stage, region, (next(size), next(size)))
        paint = stage.painter(BLOCK, window, facts, params, self._photo(BLOCK, region, window, request))
        self._painters[BLOCK] = stage.ground.drape(paint, stage.image(BLOCK, "heights", window), camera)
        return Picture(rows, columns, "rgba", (viewport.width, viewport.height))

    def _heights_in(self, region: Box) -> tuple[float, float]:
        """The range of a sample of them, from the host, so that the 3D view needs no read-back."""
        if region != self._block_range[0]:
            heights, (dy, dx) = self.terrain.heights, self.terrain.cell_size_m
            rows = np.linspace(region.top / dy, (region.top + region.height) / dy, 64)
            columns = np.linspace(region.left / dx, (region.left + region.width) / dx, 64)
            picked = (
                at.astype(int).clip(0, n - 1) for at, n in zip((rows, columns), heights.shape, strict=True)
            )
            self._block_range = region, height_range(heights[np.ix_(*picked)])
        return self._block_range[1]

    def _fine_stage(self, params: TerrainParams) -> ShownLayer:
        if self._fine is None or not self._fine.stands_for(params):
            if self._fine:
                self._fine.close()
            self._fine = self._coarse = None
            self._fine = ShownLayer(self.scene, params, self.backend)
        return self._fine

    # How much a frame may do, which differs between the back ends.

    def _choose(self, params: TerrainParams, region: Box, draft: bool) -> tuple[ShownLayer, TerrainParams]:
        """Where to cast, and what."""
        fine, cells = self._fine_stage(params), math.prod(self.terrain.shape)
        in_view = cells * region.width * region.height / math.prod(self.extent)
        if not draft or (fine.holds(params) and fine.computation.finished and in_view < _RESAMPLED_CELLS):
            return fine, params
        rough = params.model_copy(
            update={"soft": False, "method": params.method if params.sums_days else "scan"}
        )
        if cells <= _DRAFT_CELLS:
            return fine, rough
        if self._coarse is None:
            self._coarse = ShownLayer(self.scene.on(reduced(self.terrain, _DRAFT_CELLS)), params, "cpu")
        return self._coarse, rough

    def _budget(self, method: Method, draft: bool) -> tuple[int, float]:
        """The most suns and seconds for one frame."""
        return 1000, 0.02 if draft else 0.15

    def _size(self, rows: int, columns: int, draft: bool) -> tuple[int, int]:
        shrink = min(1, math.sqrt(_DRAFT_PIXELS / (rows * columns))) if draft else 1
        return math.ceil(rows * shrink), math.ceil(columns * shrink)


class CudaTerrainRenderer(TerrainRenderer, DeviceRenderer[TerrainParams]):
    """Drafts are at full resolution, and only leave out the soft edges and scan by default."""

    def _choose(self, params: TerrainParams, region: Box, draft: bool) -> tuple[ShownLayer, TerrainParams]:
        fine = self._fine_stage(params)
        if not draft or fine.holds(params):
            return fine, params
        method = "scan" if params.method == "auto" and not params.sums_days else params.method
        return fine, params.model_copy(update={"soft": False, "method": method})

    def _budget(self, method: Method, draft: bool) -> tuple[int, float]:
        # Launches do not wait, so the clock cannot tell: count cells, some five milliseconds' worth.
        cells = card().multiprocessors * (3_000_000 if method == "scan" else 100_000)
        suns = cells // math.prod(self.terrain.shape)
        return min(max(suns, 1), 16 if draft else 64), math.inf

    def _size(self, rows: int, columns: int, draft: bool) -> tuple[int, int]:
        return rows, columns
