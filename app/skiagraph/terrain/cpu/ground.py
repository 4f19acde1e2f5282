"""The CPU back end."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from skiagraph.core.parallel import spread
from skiagraph.core.render import Box
from skiagraph.core.timing import Work, timed
from skiagraph.terrain.cpu import light as cpu_light
from skiagraph.terrain.cpu import pictures as cpu_pictures
from skiagraph.terrain.cpu import shadows as cpu_shadows
from skiagraph.terrain.cpu.marching import Marcher
from skiagraph.terrain.cpu.pictures import words
from skiagraph.terrain.cpu.sight import add_viewshed
from skiagraph.terrain.cpu.skylines import Skylines
from skiagraph.terrain.ground import Ground, Lamp, Light, Photo, Source, Tint, Window
from skiagraph.terrain.sight.observer import Observer
from skiagraph.terrain.sunlight.rays import Sky
from skiagraph.terrain.sunlight.sectors import Suns, sectors_of
from skiagraph.terrain.sunlight.sun import air_table
from skiagraph.terrain.sunlight.surface import Surface
from skiagraph.terrain.sunlight.sweep import LitSum, Method, Sun, Sweep
from skiagraph.terrain.surroundings import Beyond
from skiagraph.terrain.view.camera import Camera, frame_block

Painter = Callable[[np.ndarray], None]
_NO_PHOTO = np.zeros((0, 0, 4), np.uint8)


class CpuGround(Ground):
    backend = "cpu"

    def _take(self, heights: np.ndarray) -> np.ndarray:
        taken = heights.view()
        taken.flags.writeable = False  # Numba would compile again for a writable one
        return taken

    def _empty(self, shape: tuple[int, ...]) -> np.ndarray:
        return np.empty(shape, np.float32)

    @property
    def values(self) -> np.ndarray:
        return self.sums.reshape(self.bands, *self.shape)[self.band]

    def _skylines(self) -> Skylines:
        return Skylines(self)

    def look(self, observer: Observer) -> None:
        add_viewshed(self, observer)

    @cached_property
    def light(self) -> np.ndarray:
        return np.empty(self.shape, np.float32)

    @property
    def _shadows(self) -> np.ndarray:
        return self.light

    def _passes(self, count: int) -> Work:
        return Work(count * self.heights.nbytes, "bytes")

    def fill(self, value: float) -> None:
        self.values[:] = value
        self.values[self.heights != (self.bare or self).heights] = np.nan

    def _tallies_in_passing(self, method: Method) -> bool:
        return method == "exact"

    def _follow_lines(self, sweep: Sweep, method: Method, out: np.ndarray, tally: LitSum | None) -> None:
        """With a few cores, walking the rays side by side is the scan."""
        bands = math.ceil((sweep.lanes + sweep.steps * sweep.drift + 1) / cpu_shadows.BAND_LINES)
        arguments = out.ravel(), sweep[:5], sweep.drift, sweep.sink, sweep.bow, sweep.tilt, sweep.phase
        with timed("scan bands", self._passes(2)):
            spread(cpu_shadows.scan_bands, bands, self.heights.ravel(), *arguments)

    @cached_property
    def _marcher(self) -> Marcher:
        return Marcher(self)

    def _march(self, sky: Sky, out: np.ndarray, tally: LitSum | None) -> None:
        self._marcher.cast(sky, out, tally)

    @cached_property
    def _tables(self) -> tuple[np.ndarray, ...]:
        tables = self.surface.rows, self.surface.columns.T, air_table()
        return tuple(np.ascontiguousarray(table, np.float32) for table in tables)

    def _shade_from_afar(self, sky: Sky, beyond: Beyond, shadows: np.ndarray) -> None:
        frame = tuple(np.array([*self.surface.centre, *self.surface.cell_size_m], np.float32))
        arguments = self.heights, self.surface.fall_per_m2, self.height_range[0], *beyond, frame, shadows
        with timed("shade from afar"):
            spread(
                cpu_light.afar_rows, self.shape[0], self._tables, Sky(*np.array(sky, np.float32)), *arguments
            )

    def _shine(
        self, light: Light, sky: Sky, values: np.ndarray, out: np.ndarray, lamp: Lamp, lit_below: float
    ) -> None:
        lamp, limit = Lamp(*np.array(lamp, np.float32)), np.float32(lit_below)
        with timed("illuminate" if light == "picture" else "tally", self._passes(3)):
            if light == "hours":
                spread(cpu_light.tally_rows, self.shape[0], values, out, lamp.sun, limit)
                return
            arguments = (self.bare or self).heights, values, out, lamp, limit, light == "energy"
            spread(
                cpu_light.shine_rows,
                self.shape[0],
                self._tables,
                Sky(*np.array(sky, np.float32)),
                *arguments,
                chunks_per_thread=1,
            )

    def read(self) -> np.ndarray:
        return self.sums

    hand_over = read

    def value_at(self, row: int, column: int) -> float:
        return float(self.values[row, column])

    def resample(self, source: Source, window: Window, name: str) -> np.ndarray:
        cells = getattr(self, source).view()
        cells.flags.writeable = False
        down, across = self.axes(window)
        image = np.empty((window.rows, window.columns), np.float32)
        with timed("resample"):
            arguments = cells, image, tuple(down), tuple(across), across.span(window.columns)
            spread(cpu_pictures.resample_rows, window.rows, *arguments, chunks_per_thread=1)
        return image

    def painter(
        self, values: np.ndarray, light: np.ndarray | None, tint: Tint, photo: Photo | None = None
    ) -> Painter:
        def paint(target: np.ndarray) -> None:
            arguments = values, values if light is None else light, light is not None, words(tint.table)
            with timed("paint"):
                spread(
                    cpu_pictures.paint_rows,
                    len(values),
                    *arguments,
                    float(tint.low),
                    tint.gain,
                    words(photo.pixels if photo else _NO_PHOTO),
                    float(photo.share if photo else 0),
                    words(target),
                    chunks_per_thread=1,
                )

        return paint

    def drape(self, paint: Painter, heights: np.ndarray, camera: Camera) -> Painter:
        colours = np.empty((*heights.shape, 4), np.uint8)
        paint(colours)
        fine = np.zeros((camera.rows, camera.columns), np.uint32)
        with timed("block columns"):
            spread(cpu_pictures.block_columns, camera.columns, heights, words(colours), camera, 0, fine)

        def halve(target: np.ndarray) -> None:
            with timed("halve"):
                spread(cpu_pictures.halve_rows, len(target), fine, words(target), chunks_per_thread=1)

        return halve


def warm_up() -> None:
    """Compile what drawing the sample's relief does not."""
    ground = CpuGround(np.eye(4, dtype=np.float32), Surface((4, 4), np.ones((4, 2)), 1000.0))
    ground.fill(0)
    ground.cast(Sun(10, 0), "scan", LitSum(1))
    ground.cast(Sun(10, 20), "exact", None, "unrefracted")
    ground.look(Observer(1, 1, 2, 0, math.inf))
    noon = Suns(np.array([180.0]), np.array([30.0]), np.zeros(1, int), np.ones((1, 1)))
    ground.gather(sectors_of(noon, np.ones(1), 1, (0, 1), None), slice(1), LitSum(1))
    heights = ground.resample("heights", Window(Box(0, 0, 4, 4), 4, 4), "")
    camera = frame_block((8, 8), (4, 4), (0, 1), heading=0, pitch=30, exaggeration=1, emboss=0.0)
    paint = ground.painter(heights, None, Tint(np.zeros((256, 4), np.uint8), 0, 1))
    ground.drape(paint, heights, camera)(np.empty((4, 4, 4), np.uint8))
