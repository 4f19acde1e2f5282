"""Arrays too large for memory, which lie in nameless files, and the pieces in which to work on them."""

import itertools
import math
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from skiagraph.core.errors import FileError
from skiagraph.core.folders import cache_folder
from skiagraph.core.progress import report
from skiagraph.files.limits import memory_bytes, size_text

MOST_HELD_BYTES = min(memory_bytes() // 4, 2**33)
"""A larger array lies on the disk."""
_CELLS_PER_STRIP = 2**20
_WAY_OUT = "Open a smaller region, or set SKIAGRAPH_CACHE to a folder on another disk."


def is_large(size_bytes: int) -> bool:
    return size_bytes > MOST_HELD_BYTES


def large_array(shape: Sequence[int], dtype: DTypeLike) -> np.ndarray:
    """As `np.empty`, but on the disk if it is large. Its file goes with the last view of it."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not is_large(size):
        return np.empty(shape, dtype)
    with scratch_file() as file:
        check_room(size)
        if sys.platform == "linux":  # a sparse file would kill the process when the disk fills up
            os.posix_fallocate(file.fileno(), 0, size)
        return np.asarray(np.memmap(file, dtype, "r+", shape=tuple(shape)))


@contextmanager
def scratch_file() -> Iterator[IO[bytes]]:
    """A file that cannot outlive the process. It is in the cache folder, since /tmp is often memory."""
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as file:
            yield file
    except OSError as error:
        raise FileError(
            f"The region is too large for memory, and {folder} cannot hold it ({error.strerror}). {_WAY_OUT}"
        ) from error


def check_room(size_bytes: int) -> None:
    """Refuse to take the last tenth of the room that is left for scratch files."""
    if size_bytes > 0.9 * (free := shutil.disk_usage(cache_folder()).free):
        raise FileError(
            f"The region is too large for memory, and needs {size_text(size_bytes)} more in "
            f"{cache_folder()}, whose disk has only {size_text(free)} free. {_WAY_OUT}"
        )


def strips(shape: Sequence[int]) -> Iterator[slice]:
    """Runs of a grid's rows, so short that their temporaries cost nothing. The job can stop at each."""
    step = max(_CELLS_PER_STRIP // shape[1], 1)
    for top in range(0, shape[0], step):
        report()
        yield slice(top, min(top + step, shape[0]))


def windows(shape: Sequence[int], rows: int, columns: int, overlap: int = 0) -> list[tuple[slice, ...]]:
    """Rectangles that cover a grid, row by row. Each reaches `overlap` cells into the next."""
    spans = (
        [slice(start, min(start + step + overlap, size)) for start in range(0, size, step)]
        for size, step in zip(shape, (rows, columns), strict=True)
    )
    return list(itertools.product(*spans))
