"""A volume in overlapping pieces. Steps on objects are written in these terms, for slabs and for Dask."""

import errno
import itertools
import math
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from skiagraph.core.errors import DeviceMemoryError, FileError
from skiagraph.core.progress import report
from skiagraph.files.limits import size_text

T = TypeVar("T")
Box = tuple[slice, ...]
Edges = Sequence[Sequence[int]]
"""Where pieces begin along z, y and x, and where the last ends."""

BYTES_PER_VOXEL = 24
"""For a step on objects: its input, its result, its working memory, and a copy of one on the host."""
MOST_VOXELS = 2**31 - 1
"""That all such steps take at a time."""


class Piece(NamedTuple):
    at: tuple[int, ...]
    """Its place among the pieces along z, y and x."""
    core: Box
    """The part of the result that it answers for."""
    read: Box
    """The part of the source that this depends on."""
    given: Any = None
    """What a survey of the whole has to tell it."""

    @property
    def own(self) -> Box:
        """The core, within what was read."""
        pairs = zip(self.core, self.read, strict=True)
        return tuple(slice(core.start - read.start, core.stop - read.start) for core, read in pairs)

    @property
    def origin(self) -> tuple[int, ...]:
        return tuple(side.start for side in self.read)


def shape_of(box: Box) -> tuple[int, ...]:
    return tuple(side.stop - side.start for side in box)


def pieces_of(edges: Edges, reads: Callable[[int, int, int], tuple[int, int]]) -> list[Piece]:
    """In scan order. Given an axis and a core's start and stop, `reads` gives those of what it depends on."""
    axes = [
        [(n, slice(*ends), slice(*reads(axis, *ends))) for n, ends in enumerate(itertools.pairwise(cuts))]
        for axis, cuts in enumerate(edges)
    ]
    return [Piece(*zip(*sides, strict=True)) for sides in itertools.product(*axes)]


class Cutter(ABC):
    """Cuts volumes of one sort into pieces, and runs a function on each."""

    budget: int

    @abstractmethod
    def _edges(self, array: Any, halo: Sequence[int], most_voxels: int) -> Edges:
        """As near to `most_voxels` for a piece and its halo as makes sense."""

    @abstractmethod
    def survey(self, function: Callable[..., T], pieces: Sequence[Piece], *arrays: Any) -> list[T]:
        """`function(piece, *blocks)` for each piece, now."""

    @abstractmethod
    def fill(self, function: Callable[..., Any], pieces: Sequence[Piece], array: Any, dtype: np.dtype) -> Any:
        """The volume in which each core holds `function(piece, block)`."""

    def edges(self, array: Any, halo: Sequence[int], why: str, cost: float = BYTES_PER_VOXEL) -> Edges:
        """`why` begins the sentence that refuses a halo for which there is no room."""
        most = min(int(self.budget / cost), MOST_VOXELS)
        edges = self._edges(array, halo, most)
        sides = zip(edges, halo, array.shape, strict=True)
        needed = [min(int(np.diff(cuts).max()) + 2 * reach, length) for cuts, reach, length in sides]
        if math.prod(needed) > most:
            raise DeviceMemoryError(
                "{} {:,} x {:,} x {:,} voxels at a time, ".format(why, *needed[::-1])
                + f"and the limit is {most:,}, in {size_text(self.budget)}. "
                "Allow more memory, or crop or resample first."
            )
        return edges

    def cut(self, array: Any, halo: Sequence[int], why: str, cost: float = BYTES_PER_VOXEL) -> list[Piece]:
        def reads(axis: int, start: int, stop: int) -> tuple[int, int]:
            return max(start - halo[axis], 0), min(stop + halo[axis], array.shape[axis])

        return pieces_of(self.edges(array, halo, why, cost), reads)


def halved(
    shape: Sequence[int], core: Sequence[int], halo: Sequence[int], most_voxels: int, unit: Sequence[int]
) -> list[int]:
    """A core that fits with its halo, if one does. Whole slices are kept while the slab is not too thin."""
    core = list(core)

    def padded(axis: int, length: int) -> int:
        return min(length + 2 * halo[axis], shape[axis])

    while math.prod(padded(axis, core[axis]) for axis in range(3)) > most_voxels:
        # A core that is much thinner than its halo would have the same voxels read over and over.
        axes = [a for a in range(3) if core[a] > max(halo[a] // 2, 1) and padded(a, 1) < shape[a]]
        if not axes:
            break
        thick = 0 in axes and core[0] > max(8 * halo[0], 2 * unit[0], 8)
        axis = 0 if thick else max(axes, key=lambda a: core[a] / (halo[a] + unit[a]))
        step = unit[axis] if core[axis] > unit[axis] else 1
        core[axis] = -(-core[axis] // (2 * step)) * step
    return core


@dataclass
class Slabs(Cutter):
    """Goes through an array on the host, or in a file, a piece after the other."""

    budget: int
    folder: Path | None = None
    """For results that would crowd the memory."""
    out: np.ndarray | None = None
    """Takes the next result."""

    def _edges(self, array: Any, halo: Sequence[int], most_voxels: int) -> Edges:
        core = halved(array.shape, array.shape, halo, most_voxels, getattr(array, "chunks", (1, 1, 1)))
        return [[*range(0, length, step), length] for length, step in zip(array.shape, core, strict=True)]

    def survey(self, function: Callable[..., T], pieces: Sequence[Piece], *arrays: Any) -> list[T]:
        found = []
        for piece in pieces:
            report()
            found.append(function(piece, *(array[piece.read] for array in arrays)))
        return found

    def fill(self, function: Callable[..., Any], pieces: Sequence[Piece], array: Any, dtype: np.dtype) -> Any:
        result = self.room(tuple(side.stop for side in pieces[-1].core), dtype)
        for done, piece in enumerate(pieces, 1):
            result[piece.core] = function(piece, array[piece.read])
            report(done / len(pieces))
        return result

    def room(self, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        return room_for(shape, dtype, self.budget // 8, self.folder) if self.out is None else self.out


def room_for(shape: tuple[int, ...], dtype: np.dtype, most_bytes: int, folder: Path | None) -> np.ndarray:
    """An empty array. A larger one lies in a temporary file, which goes with it."""
    size = math.prod(shape) * dtype.itemsize
    if size <= most_bytes:
        return np.empty(shape, dtype)
    folder = folder or Path(tempfile.gettempdir())
    try:
        # A full disk under a mapped file would end the process, not raise.
        if shutil.disk_usage(folder).free < 2 * size:
            raise OSError(errno.ENOSPC, f"it needs {2 * size / 2**20:,.0f} MiB of free disk space")
        with tempfile.TemporaryFile(dir=folder) as file:
            return np.memmap(file, dtype, "w+", shape=shape)
    except OSError as error:
        raise FileError(f"A temporary volume cannot be written in {folder}: {error.strerror}.") from error
