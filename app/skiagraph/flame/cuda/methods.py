"""The ways in which hits get from the orbits into the histogram."""

import time

import numpy as np

from skiagraph.core.timing import Work
from skiagraph.device import Buffers, DeviceArray, Program, blocks, card, kernel, synchronize
from skiagraph.flame.cuda.orbits import KERNELS, MOST_TILES, THREADS, Orbits, Plotter
from skiagraph.flame.cuda.structs import CELLS, OUTPUT, TALLY
from skiagraph.flame.params import Method

LISTED_STEPS = 128  # of hits that a list holds at least
_BATCH = 4096
_PLOTTERS: dict[Method, Plotter] = {
    "atomic": "Atomic",
    "direct": "Direct",
    "sort": "Listed",
    "tiles": "Tiled",
}
_TILES_IN_CACHE = 4  # more make the lists slower to write, and fewer do not stay there
_TRIAL_STEPS = 256

GATHER = Program(KERNELS / "gather.cu", {"BATCH": _BATCH}, structs=(TALLY, CELLS))


def rivals(method: Method, cells: int) -> tuple[Method, ...]:
    """Those that may be used. Which is faster beyond the cache depends on how evenly the flame covers it."""
    if method != "auto":
        return (method,)
    return ("atomic", "tiles") if 8 * cells > card().l2_bytes else ("atomic",)


def plotters(method: Method, cells: int) -> set[Plotter]:
    """Those that are needed besides `Atomic`, which decides the number of orbits."""
    return {_PLOTTERS[each] for each in rivals(method, cells)} - {"Atomic"}


class Adder:
    """Fills one histogram. The exact methods give the same sums, so `auto` may change between them."""

    def __init__(
        self, buffers: Buffers, orbits: Orbits, method: Method, words: DeviceArray, carries: DeviceArray
    ) -> None:
        self._buffers, self._orbits, self._count = buffers, orbits, words.size
        self._pointers, self._tally = (words.argument, carries.argument), buffers.get("tally", 1, TALLY)
        self._cells = np.array(self._pointers, CELLS)
        self._seconds = dict.fromkeys(rivals(method, words.size), 0.0)  # for a step, once it is measured
        if method == "direct":
            buffers.get("sums", (self._count, 4), np.uint32).zero()

    def add(self, steps: int) -> None:
        while steps:
            method = min(self._seconds, key=self._seconds.__getitem__)
            if len(self._seconds) == 1 or self._seconds[method]:
                steps -= self._batch(method, steps)
            elif steps * self._orbits.count < self._count:  # too few to tell, and for tiles to pay
                steps -= self._batch("atomic", steps)
            else:
                self._run("atomic", 0)  # so that the orbits have settled
                synchronize()
                start = time.perf_counter()
                done = self._batch(method, min(steps, _TRIAL_STEPS) if method == "atomic" else steps)
                synchronize()
                self._seconds[method], steps = (time.perf_counter() - start) / done, steps - done

    def _run(self, method: Method, steps: int, into: DeviceArray | None = None, *tiling: int) -> None:
        output = (self._pointers, into.argument if into else 0, self._tally.argument, *(tiling or (0, 0, 0)))
        self._orbits.run(steps, np.array(output, OUTPUT), _PLOTTERS[method])

    def _batch(self, method: Method, steps: int) -> int:
        """How many of the steps it took."""
        if method == "tiles":
            return self._by_tiles(steps)
        steps, cells = min(steps, self._orbits.most_steps), self._count
        if method == "sort":
            return self._by_sorting(min(steps, LISTED_STEPS))
        if method == "direct":
            self._run(method, steps, sums := self._buffers.get("sums", (cells, 4), np.uint32))
            grid = min(blocks(cells, 256), 8 * card().multiprocessors)
            kernel(GATHER, "fold")(
                grid, 256, sums, cells, self._cells, self._tally, work=Work(32 * cells, "bytes")
            )
        else:
            self._run(method, steps)
        return steps

    def _by_tiles(self, steps: int) -> int:
        """The lists borrow the memory in which the picture is developed, which holds four hits for a cell."""
        orbits = self._orbits
        tiles = min(blocks(8 * self._count * _TILES_IN_CACHE, card().l2_bytes), MOST_TILES)
        lists = tiles * orbits.count // THREADS
        room = max(4 * self._count, LISTED_STEPS * orbits.count) // lists
        hits = self._buffers.at_least("scratch", (lists, room), np.uint64)
        lengths = self._buffers.get("lengths", lists, np.uint32).zero()
        steps = blocks(steps, blocks(steps, int(0.9 * hits.size / orbits.count)))  # the lists fill unevenly
        for done in range(0, steps, orbits.most_steps):
            self._run("tiles", min(orbits.most_steps, steps - done), hits, lengths.pointer, tiles, room)
        work = Work(8 * steps * orbits.count, "bytes")
        kernel(GATHER, "add_tiles")(lists, 1024, hits, lengths, room, self._cells, work=work)
        return steps

    def _by_sorting(self, steps: int) -> int:
        get, count = self._buffers.get, steps * self._orbits.count
        lists = get("hits", (2, LISTED_STEPS * self._orbits.count), np.uint64)
        hits, spare, batches, read = lists[:1], lists[1:], blocks(count, _BATCH), Work(8 * count, "bytes")
        counts, totals = (
            get("counts", 256 * blocks(hits.size, _BATCH), np.uint32),
            get("totals", 256, np.uint32),
        )
        self._run("sort", steps, hits)
        for shift in range(0, self._count.bit_length(), 8):
            kernel(GATHER, "count_digits")(batches, 256, hits, count, shift, counts, work=read)
            kernel(GATHER, "scan_digits")(256, 256, counts, batches, totals)
            kernel(GATHER, "scatter_digits")(
                batches, 256, hits, count, shift, counts, totals, spare, work=Work(16 * count, "bytes")
            )
            hits, spare = spare, hits
        kernel(GATHER, "reduce_runs")(count // 256, 256, hits, self._cells, work=read)
        return steps
