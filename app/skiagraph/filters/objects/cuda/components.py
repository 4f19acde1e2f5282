"""Connected components on the GPU. `kernels/components.cu` has the method."""

from pathlib import Path

import numpy as np

from skiagraph.core.progress import report
from skiagraph.core.timing import Work
from skiagraph.device import DeviceArray, Program, blocks, kernel

_THREADS = 256
_SHARES = 1024  # blocks of a prefix sum
PROGRAM = Program(Path(__file__).with_name("kernels") / "components.cu", {"THREADS": _THREADS})


def _launch(name: str, threads: int, nbytes: int, *arguments: object) -> None:
    kernel(PROGRAM, name)(blocks(threads, _THREADS), _THREADS, *arguments, work=Work(nbytes, "bytes"))


class _Runs:
    """A mask's runs, joined into sets. With `inside` false, they are those of the background."""

    def __init__(self, mask: DeviceArray, shape: tuple[int, ...], axes: int, inside: bool) -> None:
        nz, ny, nx = shape
        words, most = mask.size // 32 + 2, nz * ny * blocks(nx, 2) + 1
        # One block whose size depends only on the shape, so that the next call finds it among the spare ones.
        lengths = 2 * words, 2 * blocks(most, _THREADS) * _THREADS // 32, words, most, _SHARES
        ends = np.cumsum([0, *(blocks(length, 4) * 4 for length in lengths)]).tolist()
        self.memory = DeviceArray(ends[-1], np.uint32)
        self.starts, self._roots, self.voxels, self.parents, self._totals = (
            self.memory[first : first + length] for first, length in zip(ends, lengths, strict=False)
        )
        bits = self.voxels, self.starts
        bit_bytes = self.voxels.nbytes + self.starts.nbytes
        _launch(
            "find_runs",
            words,
            mask.nbytes + bit_bytes,
            mask,
            np.array([mask.size, nx], np.uint32),
            inside,
            *bits,
        )
        self._rank(self.starts, words)
        self._count = self.marks_counted() + 1
        report()
        self.parents = self.parents[: self._count]
        nbytes = self.parents.nbytes
        _launch("separate_runs", blocks(self._count, 4), nbytes, self.parents, np.uint32(self._count))
        stretches = nz * ny * blocks(nx, 32)
        _launch(
            "join_runs",
            stretches,
            bit_bytes + nbytes,
            *bits,
            np.array(shape, np.uint32),
            axes,
            not inside,
            self.parents,
        )
        _launch("mark_roots", self._count, nbytes, self.parents, np.uint32(self._count), self._roots)

    def ranked_roots(self) -> DeviceArray:
        self._rank(self._roots, blocks(self._count, 32))
        return self._roots

    def marks_counted(self) -> int:
        """By the latest prefix sum. It waits for the GPU."""
        return int(self._shares.download().sum())

    def _rank(self, marks: DeviceArray, words: int) -> None:
        share = blocks(words, _SHARES * _THREADS) * _THREADS
        self._shares = self._totals[: blocks(words, share)]
        for name in "count_marks", "rank_marks":
            _launch(name, self._shares.size * _THREADS, 8 * words, marks, words, share, self._shares)

    def paint(self, name: str, out: DeviceArray, *more: DeviceArray) -> None:
        arguments = self.voxels, self.starts, self.parents, *more, np.uint32(out.size), out
        _launch(name, blocks(out.size, 4), out.nbytes + self.parents.nbytes, *arguments)


def label(mask: DeviceArray, shape: tuple[int, ...], axes: int, out: DeviceArray) -> int:
    runs = _Runs(mask, shape, axes, True)
    runs.paint("paint_labels", out, runs.ranked_roots())
    return runs.marks_counted() - 1  # the outside is a root too


def fill_holes(mask: DeviceArray, out: DeviceArray) -> None:
    _Runs(mask, mask.shape, 1, False).paint("paint_holes", out)
