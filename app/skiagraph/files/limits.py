"""How large a file may claim to be. Everything here is checked before memory is allocated."""

import ctypes
import math
import os
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from skiagraph.core.errors import FileError

MAX_BYTES = 4 * 2**40
MAX_HEADER_BYTES = 2**20
MAX_TEXT_BYTES = 2**27
"""Of a text that is read whole, such as flames or a table."""
MAX_FILES = 100_000
"""In one folder, archive or list of slices."""
MAX_UNDECLARED_BYTES = 2 * 2**30
"""How far a compressed stream is unpacked just to learn its length."""
DEFLATE_RATIO = 1032
"""No deflate stream unpacks to more than this many times its length."""


@cache
def memory_bytes() -> int:
    """The computer's memory, or the container's if that is less."""
    if sys.platform == "win32":
        status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX: its own length first, the total second
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return status[1]
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    try:
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    except (OSError, ValueError):
        return total


def stays_on_disk(count: int, mmap: bool | None) -> bool:
    """Whether so many bytes are read only when they are used. `mmap` is the user's word."""
    return count > memory_bytes() // 4 if mmap is None else mmap


def unpacked_bytes(packed_bytes: int) -> int:
    """The most that an archive may unpack to. Flat ground packs best, so a small result is always allowed."""
    return min(max(2**28, DEFLATE_RATIO * packed_bytes), max(2**34, memory_bytes()))


def describe(shape: Sequence[int], dtype: DTypeLike) -> str:
    """As headers give it, x first: "256 x 256 x 128 uint8"."""
    return f"{' x '.join(map(str, reversed(shape)))} {np.dtype(dtype).name}"


def size_text(count: float) -> str:
    power = min(int(math.log(max(count, 1), 1024)), 6)
    return f"{count / 1024**power:,.1f} {'KMGTPE'[power - 1]}iB" if power else f"{count} bytes"


def check_size(name: str, shape: Sequence[int], dtype: DTypeLike, *, in_memory: bool = True) -> int:
    """The bytes of such an array, unless it is empty or too large."""
    if min(shape, default=0) < 1:
        raise FileError(f"{name} claims a size of {describe(shape, dtype)}, which holds nothing.")
    count = math.prod(map(int, shape)) * np.dtype(dtype).itemsize
    claim = f"{name} claims {describe(shape, dtype)}, which is {size_text(count)}"
    if count > MAX_BYTES:
        raise FileError(f"{claim}; the limit is {size_text(MAX_BYTES)}.")
    if in_memory and count > memory_bytes():
        raise FileError(
            f"{claim}, and this computer has {size_text(memory_bytes())} of memory. "
            "Only uncompressed little-endian volumes can be used straight from the disk."
        )
    return count


def allocate(name: str, shape: Sequence[int], dtype: DTypeLike) -> np.ndarray:
    check_size(name, shape, dtype)
    return np.empty(shape, np.dtype(dtype).newbyteorder("="))
