"""The CUDA back end."""

import itertools
import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property, partial
from typing import Any, get_args

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.core.timing import Work
from skiagraph.device import Buffers, DeviceArray, Program, Target, blocks, card, kernel, synchronize
from skiagraph.terrain.cuda import marching, sight, skylines, structs
from skiagraph.terrain.cuda.launches import KERNELS, over
from skiagraph.terrain.grid.heights import PROGRAM, Heights
from skiagraph.terrain.ground import Ground, Lamp, Light, Photo, Source, Tint, Window
from skiagraph.terrain.sight.observer import Observer
from skiagraph.terrain.sunlight import formulas
from skiagraph.terrain.sunlight.rays import Sky
from skiagraph.terrain.sunlight.sun import air_table
from skiagraph.terrain.sunlight.sweep import LINES_PER_LANE, NEAR_STEPS, LitSum, Method, Sweep
from skiagraph.terrain.surroundings import Beyond
from skiagraph.terrain.view import formulas as view_formulas
from skiagraph.terrain.view.camera import Camera

_TILE_STEPS, _TILE_LANES, _TILE_RUNS = 32, 128, 2  # 19 KiB, so that even a small multiprocessor holds three
_CARRIED, _CARRY_WARPS = 8, 8
_MOST_ROWS = 65535 * 8  # a grid's limit, in blocks of cells
_STRIP = 4  # rows that a thread illuminates
_PAINT = Program(KERNELS / "paint.cu", structs=[structs.AXIS], formulas=view_formulas)
_BLOCK = Program(KERNELS / "block.cu", structs=[structs.CAMERA, structs.LAND], formulas=view_formulas)
_SCRATCH = "scratch"  # the lines' tops while a sun is cast, and the light afterwards

Painter = Callable[[Target], None]


@cache
def _lines(method: Method, lanes_are_columns: bool, tally: bool) -> Program:
    defines = {"NEAR": NEAR_STEPS, "LINES": LINES_PER_LANE, "LANES_ARE_COLUMNS": lanes_are_columns}
    tiles = {"STEPS": _TILE_STEPS, "WIDTH": _TILE_LANES, "RUNS": _TILE_RUNS, "CARRIED": _CARRIED}
    taken = structs.SWEEP, structs.ARRIVAL, structs.NEAR_RAY, structs.TILING, structs.RESULT
    return Program(KERNELS / f"{method}.cu", defines | tiles | {"TALLY": tally}, structs=taken)


@cache
def _lighting(light: Light) -> Program:
    defines: dict[str, int | str] = {"REAL": "float", "LIGHT": get_args(Light).index(light), "STRIP": _STRIP}
    return Program(
        KERNELS / "light.cu",
        defines,
        structs=[structs.RIM, structs.LAMP, *structs.of_sky("f4")],
        formulas=formulas,
    )


def programs() -> Iterable[Program]:
    yield from (
        PROGRAM,
        _PAINT,
        _BLOCK,
        *marching.programs(),
        sight.PROGRAM,
        skylines.PROGRAM,
        *map(_lighting, get_args(Light)),
    )
    for method in ("scan", "ray"):
        yield _lines(method, True, False)
        yield _lines(method, False, True)


@cache
def compile_ahead() -> None:
    """In the background, so that a drag does not stall where the light first turns to the other axis."""
    compiler = ThreadPoolExecutor(1, thread_name_prefix="skiagraph-nvrtc")
    for tally, lanes_are_columns in itertools.product((False, True), (True, False)):
        compiler.submit(_lines("scan", lanes_are_columns, tally).cubin, card().capability)
    compiler.shutdown(wait=False)


def _near_ray(drift: float) -> np.ndarray:
    places = (divmod(step * drift, 1) for step in range(1, NEAR_STEPS + 1))
    arrivals = [(int(shift), share, share / drift if share < drift else math.nan) for shift, share in places]
    return np.array((arrivals, drift), structs.NEAR_RAY)


class CudaGround(Ground):
    backend = "cuda"

    def _take(self, heights: Heights) -> DeviceArray:
        if self.shape[0] > _MOST_ROWS:
            raise ParameterError(
                f"The GPU takes maps of up to {_MOST_ROWS:,} rows. Use the CPU for this one."
            )
        self.buffers = Buffers()
        self._sizes: dict[str, int] = {}
        self._table: np.ndarray | None = None
        taken = heights if isinstance(heights, DeviceArray) else DeviceArray.of(heights)
        self._surfaces: dict[str, np.ndarray] = {}
        self._own = [] if taken is heights else [taken]
        return taken

    def _empty(self, shape: tuple[int, ...]) -> DeviceArray:
        self._own.append(DeviceArray(shape, np.float32))
        return self._own[-1]

    @property
    def values(self) -> DeviceArray:
        return (
            self.sums
            if self.bands == 1
            else self.sums.view(self.shape, None, self.band * self.heights.nbytes)
        )

    def sent(self, name: str, table: np.ndarray) -> DeviceArray:
        """A copy on the card, which lasts until the name is used again."""
        return self.buffers.at_least(name, table.shape, table.dtype).upload(table)

    def _skylines(self) -> skylines.Skylines:
        return skylines.Skylines(self)

    def look(self, observer: Observer) -> None:
        sight.add_viewshed(self, observer)

    def hand_over(self) -> DeviceArray:
        synchronize()
        self._own.remove(self.sums)
        return self.sums

    def close(self) -> None:
        self.buffers.free()
        for array in self._own:
            array.free()

    def _room(self, name: str, *shape: int) -> DeviceArray:
        """Four-byte elements in a buffer that only grows, so that zooming seldom allocates."""
        size = math.prod(shape)
        if size > self._sizes.get(name, 0):
            self._sizes.pop(name, None)  # if memory runs out, the old buffer is gone too
            room = self.buffers.get(
                name, size if name in (_SCRATCH, "shadows") else size * 5 // 4, np.float32
            )
            self._sizes[name] = room.size
        return self.buffers.get(name, self._sizes[name], np.float32).view(shape)

    @property
    def light(self) -> DeviceArray:
        return self._room(_SCRATCH, *self.shape)

    def _passes(self, count: int) -> Work:
        return Work(count * self.heights.nbytes, "bytes")

    def fill(self, value: float) -> None:
        arguments = self.heights, (self.bare or self).heights, self.values, *self.shape, float(value)
        kernel(_PAINT, "fill")(*over(*self.shape), *arguments, work=self._passes(2))

    def read(self) -> np.ndarray:
        return self.sums.download()

    def value_at(self, row: int, column: int) -> float:
        return float(self.values.view(1, None, 4 * (row * self.shape[1] + column)).download()[0])

    @property
    def _shadows(self) -> DeviceArray:
        return self._room("shadows", *self.shape)

    def _tallies_in_passing(self, method: Method) -> bool:
        return True

    def under(self, sky: Sky, real: str) -> tuple[np.ndarray, np.ndarray]:
        """The structs `Surface` and `Sky` of `kernels/sky.cuh`."""
        if real not in self._surfaces:
            tables = [self.surface.rows, self.surface.columns, air_table()]
            kept = [DeviceArray.of(table.astype(real)) for table in tables]
            self._own += kept
            pointers = (table.pointer for table in kept)
            self._surfaces[real] = np.array(
                (*pointers, *self.shape, self.surface.fall_per_m2), structs.SURFACE
            )
        return self._surfaces[real], np.array(sky, structs.SKY[real])

    def _follow_lines(self, sweep: Sweep, method: Method, out: DeviceArray, tally: LitSum | None) -> None:
        frame = np.array(tuple(getattr(sweep, name) for name in structs.SWEEP.names or ()), structs.SWEEP)
        launch = {"scan": self._scan, "ray": self._walk}[method]
        launch(
            _lines(method, sweep.lanes_are_columns, tally is not None),
            sweep,
            frame,
            structs.result(out, tally),
        )

    def _scan(self, program: Program, sweep: Sweep, frame: np.ndarray, result: np.ndarray) -> None:
        along = blocks(sweep.steps, _TILE_STEPS)
        runs, run_steps = along * _TILE_RUNS, _TILE_STEPS // _TILE_RUNS
        pitch = _whole_sectors(sweep.lanes + 1)  # lines pass beyond the last lane too
        tops = self._room(_SCRATCH, LINES_PER_LANE * pitch * runs)

        def over_tiles(margin: int, after: int) -> tuple[Any, ...]:
            """A launch whose cells depend on so many lanes to either side. No two blocks write one sector."""
            useful = (_TILE_LANES - margin - after) // 8 * 8
            grid = (blocks(pitch, useful), along)[:: 1 if sweep.lanes_are_columns else -1]
            margin = min(_whole_sectors(margin), _TILE_LANES - useful - after)
            return grid, 32 * _TILE_RUNS, frame, np.array((margin, useful, pitch), structs.TILING)

        reducing = over_tiles(math.ceil(run_steps * sweep.drift) + 1, 0)
        kernel(program, "reduce_runs")(*reducing, self.heights, tops, work=self._passes(1))
        lines = LINES_PER_LANE * (pitch + math.ceil(runs * run_steps * sweep.drift)) + 1
        warps = min(_CARRY_WARPS, blocks(runs, _CARRIED))
        kernel(program, "carry_tops")(blocks(lines, 32), (32, warps), *reducing[2:], tops, runs)
        arguments = _near_ray(sweep.drift), self.heights, tops, result
        shading = over_tiles(math.ceil((run_steps + NEAR_STEPS) * sweep.drift) + 3, 1)
        kernel(program, "shade_runs")(*shading, *arguments, work=self._passes(2))

    def _walk(self, program: Program, sweep: Sweep, frame: np.ndarray, result: np.ndarray) -> None:
        tops = self._room(_SCRATCH, LINES_PER_LANE * self.heights.size)
        lines = sweep.lanes + math.ceil(sweep.steps * sweep.drift) + 1
        work = self._passes(2)
        kernel(program, "walk_rays")(
            (blocks(lines, 32), LINES_PER_LANE), 32, frame, self.heights, tops, work=work
        )
        arguments = frame, _near_ray(sweep.drift), self.heights, tops, result
        kernel(program, "shade_cells")(*over(*self.shape), *arguments, work=work)

    @cached_property
    def _marcher(self) -> marching.Marcher:
        return marching.Marcher(self)

    def _march(self, sky: Sky, out: DeviceArray, tally: LitSum | None) -> None:
        self._marcher.cast(sky, out, tally)

    def _shade_from_afar(self, sky: Sky, beyond: Beyond, shadows: DeviceArray) -> None:
        rim = (
            np.array(beyond.rim, structs.RIM),
            self.sent("rim points", beyond.points) if self.surroundings else None,
        )
        frame = *self.surface.centre, *self.surface.cell_size_m
        arguments = *self.under(sky, "f4"), self.heights, self.height_range[0], *rim, *frame, shadows
        kernel(_lighting("picture"), "shade_from_afar")(*self._over_strips(), *arguments)

    def _shine(
        self, light: Light, sky: Sky, values: DeviceArray, out: DeviceArray, lamp: Lamp, lit_below: float
    ) -> None:
        arguments = (
            *self.under(sky, "f4"),
            (self.bare or self).heights,
            values,
            out,
            np.array(lamp, structs.LAMP),
            float(lit_below),
        )
        label = "illuminate" if light == "picture" else "tally"
        kernel(_lighting(light), "shine")(*self._over_strips(), *arguments, label=label, work=self._passes(3))

    def _over_strips(self) -> tuple[tuple[int, int], tuple[int, int]]:
        return over(blocks(self.shape[0], _STRIP), self.shape[1])

    def resample(self, source: Source, window: Window, name: str) -> DeviceArray:
        down, across = self.axes(window)
        left, right = across.span(window.columns)
        image, strip = (
            self._room(name, window.rows, window.columns),
            self._room("strip", window.rows, right - left),
        )
        for title, cells, axis, out in (
            ("resample_down", getattr(self, source), down, strip),
            ("resample_across", strip, across, image),
        ):
            arguments = cells, cells.shape[1], left, np.array(axis, structs.AXIS), out, *out.shape
            kernel(_PAINT, title)(*over(*out.shape), *arguments, label="resample")
        return image

    def painter(
        self, values: DeviceArray, light: DeviceArray | None, tint: Tint, photo: Photo | None = None
    ) -> Painter:
        table = self.buffers.get("table", tint.table.shape, np.uint8)
        if tint.table is not self._table:
            table.upload(tint.table)
            self._table = tint.table
        under = (self._uploaded(photo), float(photo.share)) if photo else (None, 0.0)
        arguments = values, light, table, float(tint.low), tint.gain, *under
        return partial(kernel(_PAINT, "paint"), *over(*values.shape), *arguments)

    @cached_property
    def _photos(self) -> dict[str, np.ndarray]:
        return {}

    def _uploaded(self, photo: Photo) -> DeviceArray:
        sent = self._photos.pop(photo.name, None)
        room = self._room(photo.name, *photo.pixels.shape[:2]).view(photo.pixels.shape, np.uint8)
        if sent is not photo.pixels:
            room.upload(photo.pixels)
        self._photos[photo.name] = photo.pixels
        return room

    def drape(self, paint: Painter, heights: DeviceArray, camera: Camera) -> Painter:
        colours, fine = self._room("drape", *heights.shape), self._room("block", camera.rows, camera.columns)
        paint(Target.of(colours))
        land = np.array((heights.pointer, colours.pointer, *heights.shape), structs.LAND)
        view = np.array(camera, structs.CAMERA)
        kernel(_BLOCK, "block_columns")(blocks(camera.columns, 4), (32, 4), land, view, fine.zero())
        return partial(kernel(_BLOCK, "halve"), *over(camera.rows // 2, camera.columns // 2), fine)


def _whole_sectors(lanes: int) -> int:
    """Rounded up to 32 bytes."""
    return blocks(lanes, 8) * 8
