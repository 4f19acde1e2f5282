"""Connected components by union-find over the runs along x.

Runs are numbered from 1 in scan order, and a set's root is its first run. Number 0 stands for the outside.
"""

from typing import NamedTuple

import numpy as np

from skiagraph.core.jit import inline, kernel
from skiagraph.core.parallel import spread
from skiagraph.core.timing import Work, timed


class Runs(NamedTuple):
    first: np.ndarray
    """Of each row, and one past the last."""
    ends: np.ndarray
    """Each run's first x, and the one past its last."""
    parents: np.ndarray


@kernel
def _count_runs(start: int, stop: int, rows: np.ndarray, inside: bool, counts: np.ndarray) -> None:
    for row in range(start, stop):
        left, right = rows[row, :-1], rows[row, 1:]
        count = np.uint32((rows[row, 0] != 0) == inside)
        for x in range(len(left)):
            count = np.uint32(count + (((left[x] != 0) != inside) & ((right[x] != 0) == inside)))
        counts[row] = count


@kernel
def _find_runs(start: int, stop: int, rows: np.ndarray, inside: bool, runs: Runs) -> None:
    ends, nx = runs.ends.reshape(-1), rows.shape[1]
    for row in range(start, stop):
        at, last = np.uint64(2 * runs.first[row]), np.uint64(2 * runs.first[row + 1])
        line, before = rows[row], not inside
        for x in range(nx):
            if at == last:
                break
            ends[at] = x  # stays only at a change, which a branch would mispredict
            here = line[x] != 0
            at += np.uint64(here != before)
            before = here
        if at != last:
            ends[at] = nx


@inline
def _unite(parents: np.ndarray, a: int, b: int) -> None:
    """Rem's algorithm, with splicing."""
    while parents[a] != parents[b]:
        if parents[a] < parents[b]:
            a, b = b, a
        above, parents[a] = parents[a], parents[b]
        if above == a:
            break
        a = above


@kernel
def _join(start: int, stop: int, lowest: int, ny: int, axes: int, runs: Runs) -> int:
    """Join the runs of these planes to those before them, from plane `lowest` on; -1 stands for `start`."""
    first, ends, parents = runs
    for row in range(start * ny, stop * ny):
        z, y = divmod(row, ny)
        for dz, dy in ((0, -1), (-1, 0), (-1, -1), (-1, 1)):
            steps = abs(dz) + abs(dy)
            if steps > axes or not 0 <= y + dy < ny or z + dz < (start if lowest < 0 else lowest):
                continue
            other, slack = row + dz * ny + dy, int(steps < axes)
            a, b, a_stop, b_stop = first[row], first[other], first[row + 1], first[other + 1]
            while a < a_stop and b < b_stop:
                a_end, b_end = ends[a, 1], ends[b, 1]
                if max(ends[a, 0], ends[b, 0]) < min(a_end, b_end) + slack:
                    _unite(parents, a, b)
                a, b = np.uint32(a + (a_end <= b_end)), np.uint32(b + (b_end <= a_end))
    return start


def _joined_runs(mask: np.ndarray, axes: int, inside: bool) -> Runs:
    nz, ny, nx = mask.shape
    rows, first = mask.reshape(-1, nx), np.ones(nz * ny + 1, np.uint32)
    spread(_count_runs, len(rows), rows, inside, first[1:])
    np.cumsum(first, out=first)
    runs = Runs(first, np.empty((first[-1], 2), np.uint32), np.arange(first[-1], dtype=np.uint32))
    spread(_find_runs, len(rows), rows, inside, runs)
    for seam in spread(_join, nz, -1, ny, axes, runs, chunks_per_thread=2)[1:]:
        _join(seam, seam + 1, 0, ny, axes, runs)
    return runs


@kernel
def _join_outside(nz: int, ny: int, nx: int, runs: Runs) -> None:
    for row in range(nz * ny):
        z, y = divmod(row, ny)
        for run in range(runs.first[row], runs.first[row + 1]):
            if z in (0, nz - 1) or y in (0, ny - 1) or runs.ends[run, 0] == 0 or runs.ends[run, 1] == nx:
                _unite(runs.parents, np.uint32(run), np.uint32(0))


@kernel
def _number(parents: np.ndarray) -> int:
    """Each parent becomes its set's number. A parent precedes its children, so it has its own by then."""
    count = 0
    for run in range(1, len(parents)):
        is_root = parents[run] == run
        count += is_root
        parents[run] = count if is_root else parents[parents[run]]
    return count


@kernel
def _paint(start: int, stop: int, runs: Runs, between: int, most: int, rows: np.ndarray) -> None:
    for row in range(start, stop):
        line = rows[row]
        line[:] = between
        for run in range(runs.first[row], runs.first[row + 1]):
            number = min(runs.parents[run], most)
            for x in range(np.uint64(runs.ends[run, 0]), np.uint64(runs.ends[run, 1])):
                line[x] = number


def label(mask: np.ndarray, shape: tuple[int, int, int], axes: int, out: np.ndarray) -> int:
    with timed("components", Work(mask.nbytes + out.nbytes, "bytes")):
        runs = _joined_runs(mask.reshape(shape), axes, True)
        count = _number(runs.parents)
        spread(_paint, len(runs.first) - 1, runs, 0, count, out.reshape(-1, shape[2]))
    return count


def fill_holes(mask: np.ndarray, out: np.ndarray) -> None:
    with timed("fill holes", Work(mask.nbytes + out.nbytes, "bytes")):
        runs = _joined_runs(mask, 1, False)
        _join_outside(*mask.shape, runs)
        _number(runs.parents)
        spread(_paint, len(runs.first) - 1, runs, 1, 1, out.reshape(-1, mask.shape[2]))
