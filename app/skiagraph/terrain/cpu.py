"""The CPU back end."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from skiagraph.core.parallel import spread
from skiagraph.core.render import Box
from skiagraph.core.timing import Work, timed
from skiagraph.terrain import cpu_pictures, cpu_shadows
from skiagraph.terrain.camera import Camera, frame_block
from skiagraph.terrain.ground import Ground, Lamp, Source, Tint, Window
from skiagraph.terrain.heights import curved
from skiagraph.terrain.sweep import LIT_BELOW_M, Method, Sun, Tally, sweep_of

Painter = Callable[[np.ndarray], None]


class CpuGround(Ground):
    backend = "cpu"

    def _take(self, heights: np.ndarray) -> np.ndarray:
        self.values = np.empty(self.shape, np.float32)
        taken = curved(heights, self.cell_size_m, self.fall_per_m2) if self.fall_per_m2 else heights.view()
        taken.flags.writeable = False  # Numba would compile again for a writable one
        return taken

    @cached_property
    def light(self) -> np.ndarray:
        """It also holds the shadow heights on their way into a tally."""
        return np.empty(self.shape, np.float32)

    def _passes(self, count: int) -> Work:
        return Work(count * self.heights.nbytes, "bytes")

    def fill(self, value: float) -> None:
        np.multiply(self.heights, 0, out=self.values)
        self.values += value

    def cast(self, sun: Sun, method: Method, tally: Tally | None = None) -> None:
        self._shadows(sun, method, self.light if tally else self.values)
        if tally is None:
            return
        above = float(tally.above + LIT_BELOW_M)
        with timed("tally", self._passes(3)):
            if tally.on_slope:
                self._light(self.light, self.values, Lamp(sun.vector(), tally.weight, 0), above, adding=True)
            else:
                spread(
                    cpu_pictures.tally_rows,
                    self.shape[0],
                    self.light,
                    self.values,
                    above,
                    float(tally.weight),
                )

    def _shadows(self, sun: Sun, method: Method, out: np.ndarray) -> None:
        sweep = sweep_of(self.shape, self.cell_size_m, sun)
        arguments = out.ravel(), sweep[:5], sweep.drift, sweep.sink
        if method != "exact":  # with a few cores, walking the rays side by side is the scan
            bands = math.ceil((sweep.lanes + sweep.steps * sweep.drift + 1) / cpu_shadows.BAND_LINES)
            with timed("scan bands", self._passes(2)):
                spread(cpu_shadows.scan_bands, bands, self.heights.ravel(), *arguments)
            return
        with timed("march cells"):
            turned = self.heights if sweep.lanes_are_columns else self.heights.T
            turned = turned[:: np.sign(sweep.step_stride), :: np.sign(sweep.lane_stride)]
            padded = np.pad(turned, [(0, 0), (cpu_shadows.PAD,) * 2], constant_values=np.nan).ravel()
            # Small ranges, so that a cancel is soon heard.
            chunks = max(4, self.heights.size // 100_000)
            spread(
                cpu_shadows.march_steps,
                sweep.steps,
                padded,
                *arguments,
                self.height_range[1],
                chunks_per_thread=chunks,
            )

    def read(self) -> np.ndarray:
        return self.values

    hand_over = read

    def value_at(self, row: int, column: int) -> float:
        return float(self.values[row, column])

    def illuminate(self, lamp: Lamp, *, tallied: bool) -> None:
        with timed("illuminate", self._passes(3)):
            self._light(self.values, self.light, lamp, math.nan if tallied else LIT_BELOW_M, adding=False)

    def _light(
        self, values: np.ndarray, out: np.ndarray, lamp: Lamp, lit_below: float, *, adding: bool
    ) -> None:
        plain = lamp.direction, float(lamp.sun), float(lamp.sky)
        arguments = self.heights, values, out, self.cell_size_m, plain, lit_below, adding
        spread(cpu_pictures.light_rows, self.shape[0], *arguments, chunks_per_thread=1)

    def resample(self, source: Source, window: Window, name: str) -> np.ndarray:
        cells = getattr(self, source).view()
        cells.flags.writeable = False
        down, across = self.axes(source, window)
        image = np.empty((window.rows, window.columns), np.float32)
        with timed("resample"):
            arguments = cells, image, tuple(down), tuple(across), across.span(window.columns)
            spread(cpu_pictures.resample_rows, window.rows, *arguments, chunks_per_thread=1)
        return image

    def painter(self, values: np.ndarray, light: np.ndarray | None, tint: Tint) -> Painter:
        def paint(target: np.ndarray) -> None:
            arguments = values, values if light is None else light, light is not None, _words(tint.table)
            with timed("paint"):
                spread(
                    cpu_pictures.paint_rows,
                    len(values),
                    *arguments,
                    float(tint.low),
                    tint.gain,
                    _words(target),
                    chunks_per_thread=1,
                )

        return paint

    def drape(self, paint: Painter, heights: np.ndarray, camera: Camera) -> Painter:
        colours = np.empty((*heights.shape, 4), np.uint8)
        paint(colours)
        fine = np.zeros((camera.rows, camera.columns), np.uint32)
        with timed("block columns"):
            spread(cpu_pictures.block_columns, camera.columns, heights, _words(colours), tuple(camera), fine)

        def halve(target: np.ndarray) -> None:
            with timed("halve"):
                spread(cpu_pictures.halve_rows, len(target), fine, _words(target), chunks_per_thread=1)

        return halve


def _words(rgba: np.ndarray) -> np.ndarray:
    return rgba.view(np.uint32)[..., 0]


def warm_up() -> None:
    """Compile what drawing the sample's relief does not."""
    ground = CpuGround(np.eye(4, dtype=np.float32), (1.0, 1.0))
    ground.fill(0)
    ground.cast(Sun(10, 10), "exact", Tally(1))
    heights = ground.resample("heights", Window(Box(0, 0, 4, 4), 4, 4), "")
    camera = frame_block((8, 8), (4, 4), (0, 1), heading=0, pitch=30, exaggeration=1, emboss=0.0)
    paint = ground.painter(heights, None, Tint(np.zeros((256, 4), np.uint8), 0, 1))
    ground.drape(paint, heights, camera)(np.empty((4, 4, 4), np.uint8))
