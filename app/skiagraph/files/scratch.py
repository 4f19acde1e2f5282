"""Arrays too large for memory, which lie in nameless files."""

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
from skiagraph.files.limits import memory_bytes, size_text

MOST_HELD_BYTES = min(memory_bytes() // 4, 2**33)
"""A larger array lies on the disk."""
_WAY_OUT = "Take a smaller region, or set SKIAGRAPH_CACHE to a folder on another disk."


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
