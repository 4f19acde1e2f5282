"""Flames on the CPU. All methods are one here, and exact: hits are binned by band and added in float64."""

import time
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from skiagraph.core.parallel import spread, thread_count
from skiagraph.core.progress import Progress, report, watching
from skiagraph.core.render import Backend
from skiagraph.core.timing import Span, Work, current_recording, timed
from skiagraph.flame.cpu import orbits as cpu_orbits
from skiagraph.flame.cpu import tone as cpu_tone
from skiagraph.flame.cpu.orbits import ABANDONED, COUNTED, DEPTH, ESCAPED, HIDDEN, SHOWN
from skiagraph.flame.emitter.shapes import NOWHERE
from skiagraph.flame.emitter.to_llvm import compiled
from skiagraph.flame.model import Flame, Variation, Xform
from skiagraph.flame.params import Method
from skiagraph.flame.rendering import tone
from skiagraph.flame.rendering.histogram import Grid, Histogram, IterationCounts
from skiagraph.flame.rendering.tables import FUSE, SETTLE, Structure, Tables, is_empty, settling

_POOL = 2048  # orbits: they stay in a core's own cache
_ROUND = 2**19  # iterations of a pool between two additions to the histogram
_MOST_CELLS = 2**25  # 2.5 GB with all that is made from them


class HostHistogram(Histogram):
    backend: ClassVar[Backend] = "cpu"

    @property
    def stride(self) -> float:
        return 4 * _ROUND * thread_count()

    def prepare(self, structure: Structure, method: Method, cells: int = 0) -> None:
        for shape in (*structure.shapes, *structure.final_shapes):
            compiled(shape)

    def most_cells(self, method: Method) -> int:
        return _MOST_CELLS

    def clear(
        self, grid: Grid, flames: Sequence[Flame], method: Method, seed: int, iterations: float
    ) -> None:
        self.grid, self.iterations, self._lit = grid, 0, 0
        self._structure = Structure.of(flames)
        orbits = iterations / (4 * max(map(settling, flames)))
        pools = int(min(max(orbits / 256, 1), thread_count()))
        size, xforms = int(min(max(orbits / pools, 32), _POOL)), max(len(flame.xforms) for flame in flames)
        self._pools = [
            cpu_orbits.new_pool(size, xforms, s) for s in np.random.SeedSequence(seed).spawn(pools)
        ]
        bands, room = (
            cpu_orbits.WAYS << (2 * pools - 1).bit_length(),
            len(self._pools[0].spare) // cpu_orbits.WAYS,
        )
        self._lists = np.empty((pools, bands, _ROUND // bands + 2 * room + cpu_orbits.AHEAD + 8), np.uint64)
        self._lengths = np.zeros((pools, bands + 32), np.uint32)  # apart, so that no cache line is shared
        memory = np.zeros(4 * grid.cells + 4)
        first = -memory.ctypes.data % 32 // 8  # so that no cell lies across two cache lines
        self._sums = memory[first : first + 4 * grid.cells].reshape(grid.rows, grid.columns, 4)

    def aim(self, flame: Flame, *, anew: bool = False) -> None:
        self._tables = Tables.of(flame, self._structure)
        self._rules, self._code = cpu_orbits.rules(flame, self._tables, self._structure)
        self._camera = self.grid.camera(flame)[()]
        self._unseen = FUSE if self.iterations and not anew else settling(flame)

    def _total(self, which: int) -> int:
        return sum(int(pool.totals[which]) for pool in self._pools)

    def _iterate(self, start: int, stop: int, wanted: int) -> None:
        for i in range(start, stop):
            lists = self._lists[i], self._lengths[i]
            cpu_orbits.iterate(self._pools[i], self._rules, self._unseen, wanted, self._camera, *lists)

    def advance(self, iterations: float) -> None:
        goal, pools = self.iterations + max(iterations, 1), len(self._pools)
        while self.iterations < goal:
            report()
            with watching(Progress()):  # cancelled midway, a round would leave some bands brighter
                self._round(int(min((goal - self.iterations) / pools + 1, _ROUND)))

    def _round(self, wanted: int) -> None:
        start, before = time.perf_counter(), self._total(COUNTED)
        spread(self._iterate, len(self._pools), wanted)
        done = self._total(COUNTED) - before  # known only now, which is too late for `timed`
        if recording := current_recording():
            recording.add(Span("iterate", (time.perf_counter() - start) * 1e3, Work(done, "iterations")))
        with timed("add bands"):
            lists = self._lists, self._lengths, self._tables.records, self._tables.palette
            spread(
                cpu_orbits.add_hits, self._lists.shape[1] // cpu_orbits.WAYS, *lists, self._sums.reshape(-1)
            )
        self.iterations += done
        self._unseen = 0

    def develop(self, flame: Flame, *, estimate: bool = True, clip: np.ndarray | None = None) -> None:
        grid, table = self.grid, tone.estimator_levels(flame) if estimate else None
        values, levels = np.empty(self._sums.shape, np.float32), np.empty(self._sums.shape[:2], np.int16)
        with timed("log density", Work(50 * grid.cells, "bytes")):
            density, last = tone.density(flame, self.iterations)[()], 0 if table is None else len(table) - 1
            self._lit = sum(
                spread(cpu_tone.log_density, grid.rows, self._sums, density, last, values, levels)
            )
        if table is not None:
            with timed("density estimation"):
                blurred = np.empty((grid.rows, 4 * grid.columns), np.float32)
                spread(cpu_tone.estimate, grid.rows, values, levels, *cpu_tone.discs(table), blurred)
                values = blurred.reshape(values.shape)
        with timed("filter"):
            if clip is not None:
                spread(cpu_tone.expose, grid.rows, values, clip[()], values)
            taps, self._clipped = tone.filter_taps(flame), clip is not None
            light = np.empty((grid.height, grid.width, 4), np.float32)
            layout = taps, grid.first_tap(len(taps)), grid.supersample
            spread(cpu_tone.spatial_filter, grid.height, values.reshape(grid.rows, -1), *layout, light)
        self._light = light

    def draw(self, gamma: np.ndarray, target: Any) -> None:
        scale = np.tile(tone.scales(target.dtype), (self.grid.width, 1))
        most = np.array([np.inf if gamma["linear"] else 255] * 3 + [1], np.float32)

        def rows(start: int, stop: int) -> None:
            light = self._light[start:stop]
            if self._clipped:
                exposed = np.clip(light, 0, most)
                exposed[..., 3] = exposed[..., 3] if gamma["transparent"] else 1
            else:
                exposed = np.empty_like(light)
                cpu_tone.expose(0, stop - start, light, gamma[()], exposed)
            np.multiply(exposed, scale, out=target[start:stop], casting="unsafe")

        with timed("tone map", Work(self._light.nbytes + target.nbytes, "bytes")):
            spread(rows, self.grid.height)

    def fill(self, gamma: np.ndarray, pixels: Any) -> None:
        self.draw(gamma, pixels)

    def tally(self) -> IterationCounts:
        return IterationCounts(self.iterations, self._total(ESCAPED), self._total(ABANDONED), self._lit)

    def read(self) -> np.ndarray:
        return self._sums.copy()

    def write(self, sums: np.ndarray, iterations: float) -> None:
        self._sums[:], self.iterations = sums, iterations


def sample_points(flame: Flame, count: int, seed: int = 0) -> np.ndarray:
    """`count` rows of float32: a point as the 3D camera sees it, its colour coordinate and its visibility."""
    if is_empty(flame):
        return np.zeros((count, 4), np.float32)
    structure = Structure.of([flame])
    tables = Tables.of(flame, structure)
    rules, _code = cpu_orbits.rules(flame, tables, structure)
    size = min(count // 64 + 256, _POOL)
    pool = cpu_orbits.new_pool(size, len(flame.xforms), np.random.SeedSequence(seed))
    visibility = np.append(tables.records[: len(flame.xforms), 1], np.float32(0))
    for _ in range(SETTLE):
        cpu_orbits.step(pool, rules, False)
    found = []
    for _ in range(count // size + 1):
        cpu_orbits.step(pool, rules, True)
        used = np.concatenate([np.arange(start, end) for start, end in pool.counts[:2].T.tolist()])
        xforms = np.where(pool.marks[SHOWN, used] == HIDDEN, len(flame.xforms), pool.marks[SHOWN, used])
        found.append(np.column_stack([*pool.points[1][:DEPTH, used], visibility[xforms]]))
    points = np.concatenate(found)[:count]
    points[points[:, 0] == np.float32(NOWHERE), 3] = 0
    return points


def warm_up() -> None:
    flame = Flame(xforms=(Xform(weight=1, variations=(Variation(name="blur"),)),), size=(8, 8))
    with HostHistogram() as sums:
        sums.clear(Grid(8, 8, 1, tone.border(flame)), [flame], "atomic", 0, 1)
        sums.aim(flame)
        sums.advance(1)
        sums.develop(flame)
        sums.fill(tone.gamma(flame, False), np.empty((8, 8, 4), np.uint8))
