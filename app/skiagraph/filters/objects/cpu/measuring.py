"""Each object's records, gathered a run along x at a time, and renumbering."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from skiagraph.core.jit import inline, kernel
from skiagraph.core.parallel import spread, thread_count
from skiagraph.core.timing import Work, timed
from skiagraph.filters.objects.records import EARLIER, SHAPE, SIZE, VALUES, Block, merge

_BATCH = 1 << 22  # voxels for a thread between two chances to cancel
_IN_ORDER = np.empty(0, np.uint32)


@inline
def _row_of(label: int, known: np.ndarray, rows: int) -> Any:
    """`rows` for a label that has none."""
    if len(known) == 0:
        return min(np.int64(label) - 1, rows)
    row = np.searchsorted(known, np.uint32(label))
    return row if row < rows and known[row] == label else rows


@inline
def _line(number: int, block: np.ndarray) -> tuple[int, int]:
    z, y = divmod(number, block[1, 1] - block[0, 1])
    return block[0, 0] + z, block[0, 1] + y


@inline
def _run_stop(line: np.ndarray, x: int, stop: int) -> int:
    label = line[np.uint64(x)]
    while x < stop and line[np.uint64(x)] == label:
        x += 1
    return x


@inline
def _add_entries(labels: np.ndarray, z: int, y: int, weights: np.ndarray, areas: np.ndarray) -> None:
    """Each voxel's area, for the neighbours before it that lie in another object or beyond the array."""
    _, ny, nx = labels.shape
    areas[:] = weights.sum()
    for step in range(len(EARLIER)):
        dz, dy, dx = EARLIER[step]
        if z + dz >= 0 and 0 <= y + dy < ny:
            start, stop, weight = max(-dx, 0), nx - max(dx, 0), weights[step]
            own, other = labels[z, y, start:stop], labels[z + dz, y + dy, start + dx : stop + dx]
            part = areas[start:stop]
            for x in range(len(own)):
                part[x] -= weight * (own[x] == other[x])


@kernel
def _shapes(lines: Any, labels: Any, known: Any, block: Any, sums: Any, highs: Any, weights: Any) -> None:
    areas = np.empty(labels.shape[2], np.uint32)
    for number in range(*lines):
        z, y = _line(number, block)
        line, x, has_areas = labels[z, y], block[0, 2], False
        while x < block[1, 2]:
            start, x = x, _run_stop(line, x, block[1, 2])
            if line[start]:
                if not has_areas:
                    _add_entries(labels, z, y, weights, areas)
                    has_areas = True
                row, length, area = _row_of(line[start], known, len(sums) - 1), x - start, 0
                for at in range(start, x):
                    area += areas[np.uint64(at)]
                k, j, i = z + block[2, 0], y + block[2, 1], start + block[2, 2]
                for n, more in enumerate(
                    (length, length * k, length * j, length * (2 * i + length - 1) // 2)
                ):
                    sums[row, n] += np.uint64(more)
                sums[row, 4] += np.uint64(area)
                for n, high in enumerate((~k, ~j, ~i, k, j, i + length - 1)):
                    highs[row, n] = max(highs[row, n], np.uint32(high))


@kernel
def _values(lines: Any, labels: Any, known: Any, block: Any, sums: Any, highs: Any, values: Any) -> None:
    for number in range(*lines):
        z, y = _line(number, block)
        line, samples, x = labels[z, y], values[z, y], block[0, 2]
        while x < block[1, 2]:
            start, x = x, _run_stop(line, x, block[1, 2])
            if line[start]:
                row = _row_of(line[start], known, len(sums) - 1)
                total, low, high = np.float64(0), highs[row, 0], highs[row, 1]
                for at in range(start, x):
                    value = np.float32(samples[np.uint64(at)])
                    bits, spoilt = np.int32(np.float32(value).view(np.int32)), -np.int32(value != value)
                    key = bits ^ (bits >> 31 | 1 << 31)
                    low, high = max(low, np.uint32(~key | spoilt)), max(high, np.uint32(key | spoilt))
                    total += value
                sums[row, 0] += total
                highs[row, 0], highs[row, 1] = low, high


@kernel
def _sizes(lines: Any, labels: Any, known: Any, block: Any, sums: Any, highs: Any) -> None:
    nz, ny, nx = labels.shape
    for number in range(*lines):
        z, y = _line(number, block)
        line, x = labels[z, y], 0
        while x < nx:
            start, x = x, _run_stop(line, x, nx)
            if line[start]:
                row = _row_of(line[start], known, len(sums) - 1)
                sums[row, 0] += x - start
                highs[row, 0] |= z in (0, nz - 1) or y in (0, ny - 1) or start == 0 or x == nx


def _gatherer(name: str, add: Callable[..., None], kind: np.dtype) -> Callable[..., np.ndarray]:
    def gather(
        labels: np.ndarray, known: np.ndarray | None, rows: int, block: Block, *more: Any
    ) -> np.ndarray:
        # Each thread has records of its own, as far as 6 bytes a voxel allow.
        threads = min(thread_count(), 1 + 6 * labels.size // ((rows + 1) * kind.itemsize))
        copies = [np.zeros(rows + 1, kind) for _ in range(threads)]
        lines = math.prod(len(range(block.start[axis], block.stop[axis])) for axis in (0, 1))
        common = labels, _IN_ORDER if known is None else known, np.array(block, np.int64)

        def work(thread: int, _: int, first: int, count: int) -> None:
            share = first + count * thread // threads, first + count * (thread + 1) // threads
            add(share, *common, copies[thread]["sums"], copies[thread]["highs"], *more)

        batch = threads * max(_BATCH // labels.shape[2], 1)
        with timed(name, Work(labels.nbytes, "bytes")), np.errstate(invalid="ignore"):
            for first in range(0, lines, batch):
                spread(work, threads, first, min(batch, lines - first))
            for other in copies[1:]:
                merge(copies[0], slice(None), other)
        return copies[0]

    return gather


shapes = _gatherer("measure shapes", _shapes, SHAPE)
values = _gatherer("measure values", _values, VALUES)
sizes = _gatherer("measure sizes", _sizes, SIZE)


def _corner_labels(start: int, stop: int, lines: np.ndarray) -> np.ndarray:
    part = lines[start:stop]
    is_corner = part != 0
    is_corner[1:] &= part[1:] != part[:-1]
    is_corner[:, 1:] &= part[:, 1:] != part[:, :-1]
    return part[is_corner]


def corner_labels(labels: np.ndarray) -> np.ndarray:
    """Every label at least once: those of the voxels that differ from their neighbours before them."""
    lines = labels.reshape(-1, labels.shape[2])
    with timed("find labels", Work(labels.nbytes, "bytes")):
        return np.concatenate(spread(_corner_labels, len(lines), lines)).astype(np.uint32, copy=False)


@kernel
def _relabel(start: int, stop: int, labels: Any, known: Any, table: Any, out: Any) -> None:
    labels, out, rows = labels[start:stop], out[start:stop], len(table) - 1
    last, number = 0, table[0]
    for i in range(len(labels)):
        if labels[i] != last:
            last = labels[i]
            row = _row_of(last, known, rows) if last else -1
            number = table[row + 1] if row < rows else 0
        out[i] = number


def relabel(labels: np.ndarray, known: np.ndarray | None, table: np.ndarray, out: np.ndarray) -> None:
    with timed("relabel", Work(labels.nbytes + out.nbytes, "bytes")):
        known = _IN_ORDER if known is None else known
        spread(_relabel, labels.size, labels.reshape(-1), known, table, out.reshape(-1))
