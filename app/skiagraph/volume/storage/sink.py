"""Writing voxels in pieces, so that a mapped volume never has to fit in memory."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Literal

import numpy as np

from skiagraph.core.deflate import PIECE_BYTES, deflated
from skiagraph.core.errors import FileError
from skiagraph.core.files import check_replaceable, replacing
from skiagraph.core.progress import report
from skiagraph.volume.blocks import Blocks, slabs

Wrapper = Literal["gzip", "zlib"] | None


def _pieces(data: np.ndarray | Blocks) -> Iterator[memoryview]:
    """The samples, little-endian."""
    step, done = PIECE_BYTES // data.dtype.itemsize, 0
    for slab in slabs(data) if isinstance(data, Blocks) else [data]:
        flat = slab.reshape(-1)
        for start in range(0, flat.size, step):
            report((done + start) / data.size)
            yield flat[start : start + step].astype(flat.dtype.newbyteorder("<"), copy=False).data
        done += flat.size


def stream(file: IO[bytes], data: np.ndarray | Blocks, wrapper: Wrapper = None, prefix: bytes = b"") -> None:
    """Write the prefix and the samples, compressed if a `wrapper` is given."""
    pieces = itertools.chain([memoryview(prefix)] * bool(prefix), _pieces(data))
    file.writelines(deflated(pieces, wrapper) if wrapper else pieces)


def write_attached(path: Path, header: bytes, data: np.ndarray | Blocks, wrapper: Wrapper = None) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(header)
        stream(file, data, wrapper)


def write_detached(
    header_path: Path,
    header: bytes,
    path: Path,
    data: np.ndarray | Blocks,
    prefix: bytes = b"",
    wrapper: Wrapper = None,
) -> None:
    """Neither file is replaced until both are written."""
    with replacing(header_path) as scratch:
        scratch.write_bytes(header)
        write_attached(path, prefix, data, wrapper)


def data_file(header_path: Path, compressed: bool) -> Path:
    """Where a new header keeps its voxels. The usual NAME.raw may well be the user's original."""
    # ITK takes a name with % for a pattern, and a backslash for a folder.
    name = re.sub(r"[%\\]", lambda sign: f"_{ord(sign[0]):X}_", header_path.name)
    return header_path.with_name(name + (".zraw" if compressed else ".raw"))


def drop_former_data_file(header_path: Path, compressed: bool) -> None:
    """What was saved under this name with the other compression, unless it may not be replaced."""
    former = data_file(header_path, not compressed)
    with suppress(FileError, OSError):
        check_replaceable(former)
        former.unlink()


def name_in_header(path: Path) -> str:
    if any(letter in "\r\n\\" or "\ud800" <= letter <= "\udfff" for letter in path.name):
        raise FileError(
            f"A header cannot hold the name {path.name!r}: it takes one line of UTF-8, without \\."
        )
    # Other names may be taken for LIST, LOCAL, standard input or a drive, or be stripped.
    return path.name if re.fullmatch(r"(?!list|local)[a-z0-9][^:]*", path.name, re.I) else f"./{path.name}"


def aligned(header: Callable[[str], str]) -> bytes:
    """`header(padding)`, padded so that the voxels after it can be mapped."""
    return header(" " * (-len(header("").encode()) % 16)).encode()


def exact(numbers: Iterable[float], separator: str = " ") -> str:
    return separator.join(repr(float(number) + 0.0).removesuffix(".0") for number in numbers)
