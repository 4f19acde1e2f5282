"""Voxels that stay where they are, such as in a Zarr store, and are read a box at a time."""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.errors import FileError
from skiagraph.core.files import reading
from skiagraph.core.progress import report
from skiagraph.files import limits

_SLAB_BYTES = 2**26
_MOST_SLABS_IN_MEMORY = 8


class Blocks:
    """A read-only array (z, y, x). Indexing it with numbers and slices reads that box, as a NumPy array.

    `source` has `shape` and `dtype`, perhaps `chunks`, and takes a tuple of slices: a Zarr or Dask array, or
    an object that computes the box. For each of its axes, `axes` has "z", "y", "x" or the one index to read.
    `path` is the file that errors name. Threads may read at once, and it can be pickled if `source` can.
    """

    ndim = 3

    def __init__(self, source: Any, axes: Sequence[str | int] = "zyx", path: Path | None = None) -> None:
        self._source, self._axes, self._path = source, tuple(axes), path
        self._ranges = [range(size) for size in self._along(source.shape)]
        self.boolean = bool(source.dtype == bool)
        self.dtype = np.dtype(np.uint8) if self.boolean else np.dtype(source.dtype).newbyteorder("=")

    def _along(self, sizes: Sequence[Any]) -> list[Any]:
        return [sizes[self._axes.index(axis)] if axis in self._axes else 1 for axis in "zyx"]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self._ranges))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def chunks(self) -> tuple[int, ...]:
        """The box that is unpacked as one. Boxes that are made of whole chunks are read fastest."""
        given = getattr(self._source, "chunksize", None) or getattr(self._source, "chunks", None)
        sizes = self._along(given) if given else [1, *(one.stop for one in self._ranges[1:])]
        return tuple(-(-size // one.step) for size, one in zip(sizes, self._ranges, strict=True))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        key = (*(key if isinstance(key, tuple) else (key,)), *[slice(None)] * 3)[:3]
        picked = [whole[part] for whole, part in zip(self._ranges, key, strict=True)]
        spans = [one if isinstance(one, range) else range(one, one + 1) for one in picked]
        box = self._read(spans) if all(spans) else np.empty([*map(len, spans)], self.dtype)
        return box[tuple(slice(None) if isinstance(one, range) else 0 for one in picked)]

    def _read(self, spans: list[range]) -> np.ndarray:
        parts = {
            axis: slice(span[0], span[-1] + 1, span.step) for axis, span in zip("zyx", spans, strict=True)
        }
        key = tuple(parts[axis] if isinstance(axis, str) else axis for axis in self._axes)
        if self._path is None:
            box = np.asarray(self._source[key])
        else:
            with reading(self._path, "a volume"):
                box = np.asarray(self._source[key])
        box = box.transpose(np.argsort(["zyx".index(axis) for axis in self._axes if isinstance(axis, str)]))
        return np.ascontiguousarray(box, self.dtype).reshape([*map(len, spans)])

    def view(self, *box: slice) -> "Blocks":
        """A part, such as every fourth voxel, with nothing read yet. Steps must be positive."""
        part = copy(self)
        part._ranges = [whole[one] for whole, one in zip(self._ranges, box, strict=True)]
        return part

    def __iter__(self) -> Iterator[np.ndarray]:
        return (plane for slab in slabs(self) for plane in slab)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if self.nbytes > limits.memory_bytes():
            factor = 2 ** math.ceil(math.log(4 * self.nbytes / limits.memory_bytes(), 8))
            raise FileError(
                f"{self._path.name if self._path else 'The volume'} is "
                f"{limits.describe(self.shape, self.dtype)}, or {limits.size_text(self.nbytes)}, and this "
                f"computer has {limits.size_text(limits.memory_bytes())} of memory. "
                f"Take a coarser level (--coarse {factor}), or a part (volume.blocks[...])."
            )
        whole, done = np.empty(self.shape, dtype or self.dtype), 0
        for slab in slabs(self):
            whole[done : done + len(slab)] = slab
            done += len(slab)
        return whole


def slabs(voxels: np.ndarray | Blocks) -> Iterator[np.ndarray]:
    """All slices in order, several at a time, with progress. A chunk is read once if memory allows."""
    plane = voxels.nbytes // len(voxels)
    chunk = voxels.chunks[0] if isinstance(voxels, Blocks) else 1
    depth = chunk * max(1, _SLAB_BYTES // (chunk * plane))
    depth = max(1, min(depth, limits.memory_bytes() // _MOST_SLABS_IN_MEMORY // plane))
    for start in range(0, len(voxels), depth):
        report(start / len(voxels))
        yield voxels[start : start + depth]
