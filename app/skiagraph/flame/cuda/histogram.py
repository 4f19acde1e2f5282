"""Flames on CUDA: the histogram, the ways of adding hits to it, and its tone mapping."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar

import numpy as np

from skiagraph.core.render import Backend
from skiagraph.core.timing import Work
from skiagraph.device import (
    Buffers,
    DeviceArray,
    Program,
    Target,
    blocks,
    card,
    device_span,
    free_memory,
    kernel,
    synchronize,
)
from skiagraph.device.limits import least_ms
from skiagraph.flame.cuda.methods import GATHER, LISTED_STEPS, Adder, plotters
from skiagraph.flame.cuda.orbits import KERNELS, Orbits, iterator, program
from skiagraph.flame.cuda.structs import CELLS, FILTER, OUTPUT, TALLY
from skiagraph.flame.model import Flame, Variation, Xform
from skiagraph.flame.palette import Palette
from skiagraph.flame.params import Method
from skiagraph.flame.rendering import formulas, tone
from skiagraph.flame.rendering.histogram import COUNTED, Grid, Histogram, IterationCounts
from skiagraph.flame.rendering.tables import Structure
from skiagraph.flame.variations import kinds

_STACK = 4
_COMPILER = ThreadPoolExecutor(2, thread_name_prefix="skiagraph-flame-plotter")
BYTES_A_CELL = 8 + 32 + 16 + 8 + 16 + 16 + 8  # words, carries, values, blurs, blurred, narrowed, pixels

TONE = Program(
    KERNELS / "tone.cu",
    {"STACK": _STACK},
    structs=(TALLY, CELLS, FILTER, tone.DENSITY, tone.GAMMA),
    formulas=formulas,
    fast_math=True,
)
SCATTER = Program(KERNELS / "scatter.cu", structs=(TALLY, CELLS))


def programs() -> Iterable[Program]:
    xforms = tuple(Xform(variations=(Variation(name=name),)) for name, kind in kinds().items() if kind.number)
    yield program(Structure.of([Flame(xforms=xforms, final=xforms[1])]), "Atomic")
    deep = Flame(xforms=xforms[-12:], program="fractorium", palette=Palette.of(np.ones((512, 3))))
    deep = deep.replace(xforms=(*deep.xforms, Xform(variations=(Variation(name="bubble"),))), pitch=30)
    yield program(Structure.of([deep]), "Atomic")
    for plotter in ("Direct", "Listed", "Tiled", "Points"):
        yield program(Structure.of([Flame(xforms=xforms[:2])]), plotter)
    yield from (TONE, GATHER, SCATTER)


def scatter_rate(update: str = "one_float4", cells: int = 1920 * 1080, steps: int = 512) -> float:
    """Hits a second for one of the kernels of scatter.cu, on a histogram of this size."""
    memory, function = DeviceArray((cells, 5), np.uint64).zero(), kernel(SCATTER, update)
    grid = function.resident_blocks(256)
    ms = least_ms(lambda: function(grid, 256, memory, cells, steps))
    memory.free()
    return grid * 256 * steps / ms * 1e3


class DeviceHistogram(Histogram):
    backend: ClassVar[Backend] = "cuda"

    def __init__(self) -> None:
        self._buffers = Buffers()
        self._uploaded: dict[str, np.ndarray] = {}
        self._prepared: object = None

    @property
    def stride(self) -> float:
        return 2**23 * card().multiprocessors

    def prepare(self, structure: Structure, method: Method, cells: int = 0) -> None:
        others = [_COMPILER.submit(iterator, structure, plotter) for plotter in plotters(method, cells)]
        iterator(structure, "Atomic")
        for other in others:
            other.result()
        for name in ("log_density", "estimate", "filter_rows", "tone_map"):
            kernel(TONE, name)

    def most_cells(self, method: Method) -> int:
        threads = card().multiprocessors * card().threads_per_multiprocessor
        lists = 17 * LISTED_STEPS * threads if method in ("sort", "tiles") else 0
        each = BYTES_A_CELL + (16 if method == "direct" else 0)
        return min(int(0.8 * free_memory() - lists) // each, 2**28)

    def clear(
        self, grid: Grid, flames: Sequence[Flame], method: Method, seed: int, iterations: float
    ) -> None:
        self.grid, self.iterations = grid, 0
        structure = Structure.of(flames)
        if (structure, method, grid.cells) != self._prepared:
            self.prepare(structure, method, grid.cells)
            self._prepared = structure, method, grid.cells
        self._orbits = Orbits(self._buffers, flames, "Atomic", seed, iterations)
        self._words = self._buffers.get("words", grid.cells, np.uint64)
        self._carries = self._buffers.get("carries", (grid.cells, 4), np.uint64)
        self._tally = self._buffers.get("tally", 1, TALLY)
        self._cells = np.array((self._words.argument, self._carries.argument), CELLS)
        with device_span("clear", Work(40 * grid.cells, "bytes")):
            for array in (self._carries, self._words, self._tally):
                array.zero()
            self._adder = Adder(self._buffers, self._orbits, method, self._words, self._carries)

    def aim(self, flame: Flame, *, anew: bool = False) -> None:
        self._orbits.aim(flame, self.grid.camera(flame), anew)

    def advance(self, iterations: float) -> None:
        steps = max(1, round(iterations / COUNTED / self._orbits.count))
        self._adder.add(steps)
        self.iterations += steps * self._orbits.count * COUNTED

    def _table(self, name: str, host: np.ndarray) -> DeviceArray:
        array = self._buffers.get(name, host.shape, host.dtype)
        if self._uploaded.get(name) is not host:
            self._uploaded[name] = host
            array.upload(host)
        return array

    def develop(self, flame: Flame, *, estimate: bool = True, clip: np.ndarray | None = None) -> None:
        grid, get = self.grid, self._buffers.get
        columns, rows, runs = grid.columns, grid.rows, blocks(grid.columns, 32)
        scratch = self._buffers.at_least("scratch", (2, grid.cells, 4), np.float32)
        values, blurred = scratch[:1], scratch[1:]
        levels = tone.estimator_levels(flame) if estimate else None
        blurs, reaches = get("blurs", (grid.cells, 2), np.float32), get("reaches", (rows, runs), np.int32)
        table = (None, 0) if levels is None else (self._table("levels", levels), len(levels) - 1)
        kernel(TONE, "log_density")(
            (runs, blocks(rows, 8)),
            (32, 8),
            *(self._cells, columns, rows, float(self._orbits.unit), tone.density(flame, self.iterations)),
            *(*table, values, blurs, reaches, self._tally),
            work=Work((56 if levels is None else 64) * grid.cells, "bytes"),
        )
        if levels is not None:
            reach = tone.estimator_reach(flame)
            blur, band = kernel(TONE, "estimate"), 4 * _STACK
            taps_a_block = 32 * band * (2 * reach + 1) ** 2
            for part in blur.parts(runs * blocks(rows, band), (32, 4), 4 * taps_a_block):
                blur(
                    len(part),
                    (32, 4),
                    *(values, blurs, reaches, columns, rows, reach, part.start, blurred),
                    label="density estimation",
                )
            values = blurred
        taps = tone.filter_taps(flame)
        layout = len(taps), grid.first_tap(len(taps)), grid.supersample, clip is not None
        self._filter = np.array((self._table("taps", taps).pointer, *layout), FILTER)
        self._narrowed = get("narrowed", (rows, grid.width, 4), np.float32)
        kernel(TONE, "filter_rows")(
            (blocks(grid.width, 32), blocks(rows, 8)),
            (32, 8),
            *(values, columns, rows, self._filter, np.zeros((), tone.GAMMA) if clip is None else clip),
            *(self._narrowed, grid.width),
            work=Work(values.nbytes + self._narrowed.nbytes, "bytes"),
        )

    def draw(self, gamma: np.ndarray, target: Any, deep: DeviceArray | None = None) -> None:
        kernel(TONE, "tone_map")(
            (blocks(target.columns, 32), blocks(target.rows, 8)),
            (32, 8),
            *(self._narrowed, self._filter, gamma, target, deep),
            work=Work(self._narrowed.nbytes + 4 * target.rows * target.columns, "bytes"),
        )

    def fill(self, gamma: np.ndarray, pixels: Any) -> None:
        stays = isinstance(pixels, DeviceArray)
        drawn = pixels if stays else self._buffers.get("pixels", pixels.shape, pixels.dtype)
        self.draw(gamma, Target.of(drawn), None if drawn.dtype == np.uint8 else drawn)
        if not stays:
            drawn.download(pixels)

    def tally(self) -> IterationCounts:
        return IterationCounts(self.iterations, *self._tally.download().item())

    def read(self) -> np.ndarray:
        carries = self._carries.download()
        sums = self._words.download().view(np.uint16).reshape(-1, 4) + (carries << 16)
        sums[:, 1:] -= carries[:, :-1]
        return sums.reshape(self.grid.rows, self.grid.columns, 4) / self._orbits.unit

    def write(self, sums: np.ndarray, iterations: float) -> None:
        whole = np.rint(sums * self._orbits.unit).astype(np.uint64).reshape(-1, 4)
        for channel in range(1, 4):
            whole[:, channel] += whole[:, channel - 1] >> 16
        self._words.upload(whole.astype(np.uint16).view(np.uint64))
        self._carries.upload(whole >> 16)
        self.iterations = iterations

    def wait(self) -> None:
        synchronize()

    def close(self) -> None:
        self._buffers.free()
        self._uploaded.clear()


class PointSource:
    """A flame's points as a list on the GPU, for something else to draw."""

    def __init__(self, flame: Flame, seed: int = 0) -> None:
        self._buffers = Buffers()
        self._orbits = Orbits(self._buffers, [flame], "Points", seed, np.inf)
        self._orbits.aim(flame, Grid(*flame.size, supersample=1, border=0).camera(flame))
        self.batch = self._orbits.count

    def fill(self, points: DeviceArray) -> None:
        """Write a multiple of `batch` rows of float32: pixel x and y, colour coordinate and visibility."""
        steps, rest = divmod(points.shape[0], self.batch)
        if rest or points.shape[1:] != (4,) or points.dtype != np.float32:
            raise ValueError(f"{points.shape} {points.dtype} is not a multiple of ({self.batch}, 4) float32")
        tally = self._buffers.get("tally", 1, TALLY)
        self._orbits.run(steps, np.array(((0, 0), points.argument, tally.argument, 0, 0, 0), OUTPUT))

    def close(self) -> None:
        self._buffers.free()
