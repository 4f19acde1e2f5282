"""The bytes of a file, whether it is plain, gzipped or zipped."""

import io
import stat
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from pathlib import Path
from typing import IO, Literal

import numpy as np
from numpy.typing import DTypeLike

from skiagraph.core.errors import FileError, note
from skiagraph.core.progress import report
from skiagraph.files import archives, inflating, limits

_CHUNK = 2**22


def regular_file(path: Path) -> Path:
    """`path`, unless reading it could block or never end."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        raise FileError(f"{path} does not exist.") from None
    except OSError as error:
        raise FileError(f"{path} cannot be read: {error.strerror}.") from error
    if not stat.S_ISREG(status.st_mode):
        what = "a folder" if stat.S_ISDIR(status.st_mode) else "a device, a pipe or a socket"
        raise FileError(f"{path} is {what}, not an ordinary file.")
    if status.st_size == 0:
        raise FileError(f"{path.name} is empty.")
    return path


class FileBytes:
    """A file's content, unpacked. Of a zip it is the largest file; `several` tells if there are more."""

    def __init__(self, path: Path, *, unpack: bool = True) -> None:
        self.path = regular_file(path)
        self.name = path.name
        """The content's own name, without .gz or .zip."""
        self.several = False
        self._size: int | None = path.stat().st_size
        self._member: zipfile.ZipInfo | None = None
        self._layers: tuple[tuple[int, str], ...] = ()
        head = self.head(4096)
        if head.startswith(b"version https://git-lfs"):
            raise FileError(f"{path.name} is a Git LFS pointer, not the data. Fetch it with `git lfs pull`.")
        found = archives.detect(path, head) if unpack else None
        if found == "zip":
            members = archives.members(path)
            self._member = max(members, key=lambda member: member.file_size)
            self.name, self._size = archives.inner_name(self._member), self._member.file_size
            self.several = len(members) > 1
            # Other methods put no bound on what one read unpacks into memory.
            if any(one.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for one in members):
                raise FileError(f"{path.name} is compressed by a method other than deflate. Unpack it first.")
        elif found:
            self._layers, self._size = ((0, found),), None
            self.name = archives.stream_name(path)

    @property
    def packed(self) -> bool:
        return bool(self._member or self._layers)

    @property
    def zipped(self) -> bool:
        return self._member is not None

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()

    @property
    def size(self) -> int:
        """In bytes. A stream is unpacked to tell, since gzip's trailer is wrong if it is cut or long."""
        if self._size is None:
            with self.open() as stream:
                size = _skip(stream, limits.MAX_UNDECLARED_BYTES + 1)
            if size > limits.MAX_UNDECLARED_BYTES:
                raise FileError(
                    f"{self.path.name} unpacks to more than {limits.size_text(limits.MAX_UNDECLARED_BYTES)}, "
                    "the limit for a compressed file that does not state its size. Unpack it first."
                )
            self._size = size
        return self._size

    def compressed_from(self, start: int, method: str) -> "FileBytes":
        """What the bytes from `start` on unpack to, by "deflate" (zlib or gzip) or "bzip2"."""
        inner = copy(self)
        inner._layers, inner._size = (*self._layers, (start, method)), None
        return inner

    @contextmanager
    def open(self, offset: int = 0, *, whole: bool = False) -> Iterator[IO[bytes]]:
        """A stream to read forwards. `whole` says that more than a header will be read."""
        if whole and self._layers == ((0, "deflate"),) and (begun := inflating.take_over(self.path)):
            _skip(begun, offset)
            yield begun
            return
        with ExitStack() as stack:
            stream: IO[bytes] = stack.enter_context(self.path.open("rb"))
            if self._member:
                stream = stack.enter_context(stack.enter_context(zipfile.ZipFile(stream)).open(self._member))
            for start, method in self._layers:
                _skip(stream, start)
                stream = stack.enter_context(archives.unpacking(stream, method))
            if self.packed:
                _skip(stream, offset)
            else:
                stream.seek(offset)
            yield stream

    def head(self, count: int = limits.MAX_HEADER_BYTES, offset: int = 0) -> bytes:
        with self.open(offset) as stream:
            return stream.read(count)

    def seekable(self) -> IO[bytes]:
        """A file object for a library that jumps about in it."""
        return io.BytesIO(self.head(self.size)) if self.packed else self.path.open("rb")

    def array(
        self,
        shape: Sequence[int],
        dtype: DTypeLike,
        offset: int = 0,
        *,
        mmap: bool | None = False,
        rest: Literal["ignore", "warn", "refuse"] = "ignore",
    ) -> np.ndarray:
        """The samples from `offset` on, in native byte order. `rest` is for bytes that follow them.

        `mmap` maps the file where that is possible; None does so if it is over a quarter of the memory.
        """
        stored = np.dtype(dtype)
        count = limits.check_size(self.path.name, shape, stored, in_memory=False)
        spare = None if self._size is None else self._size - offset - count
        if offset < 0 or offset + count > self._most_bytes() or (rest == "refuse" and spare):
            raise self._mismatch(shape, stored, max(offset, 0), self._size)
        if rest == "warn" and spare and spare > len(b"\r\n"):
            note(f"{self.path.name} holds {spare:,} bytes more than {limits.describe(shape, stored)} needs.")
        mmap = limits.stays_on_disk(count, mmap)
        if mmap and not self.packed and stored.isnative and offset % stored.itemsize == 0:
            return np.memmap(self.path, stored, "r", offset, tuple(shape))
        array = limits.allocate(self.path.name, shape, stored)
        flat = array.reshape(-1).view(np.uint8)
        with self.open(offset, whole=True) as stream:
            for start in range(0, count, _CHUNK):
                chunk = flat[start : start + _CHUNK]
                read = stream.readinto(chunk.data)  # type: ignore[attr-defined]
                if read < chunk.size:
                    raise self._mismatch(shape, stored, offset, offset + start + read)
                if not stored.isnative:
                    chunk.view(stored).byteswap(inplace=True)
                report((start + read) / count if count > _CHUNK else None)
            # Reading past the end is also what checks a stream's checksum.
            if stream.read(1) and spare is None and rest != "ignore":
                if rest == "refuse":
                    raise self._mismatch(shape, stored, offset, self.size)
                note(f"{self.path.name} unpacks to more than {limits.describe(shape, stored)} needs.")
        return array

    def _most_bytes(self) -> int:
        if self._size is not None:
            return self._size
        if any(method == "bzip2" for _, method in self._layers):
            return limits.MAX_BYTES
        return self.path.stat().st_size * limits.DEFLATE_RATIO ** (len(self._layers) + bool(self._member))

    def _mismatch(self, shape: Sequence[int], dtype: np.dtype, offset: int, size: int | None) -> FileError:
        name, layout = self.path.name, limits.describe(shape, dtype)
        needed = limits.check_size(name, shape, dtype, in_memory=False)
        if size is None:
            return FileError(f"{name} is too short to unpack to the {needed} bytes that {layout} needs.")
        held = max(size - offset, 0)
        layers, rest = divmod(held, needed // shape[0])
        if layers and not rest:
            advice = f"{limits.describe((layers, *shape[1:]), dtype)} would fit."
        else:
            advice = "It is truncated, or that layout is wrong." if held < needed else "That layout is wrong."
        after = " after its header" if offset else ""
        return FileError(f"{name} holds {held} bytes{after}, but {layout} needs {needed}. {advice}")


def _skip(stream: IO[bytes], count: int) -> int:
    """Pass over up to `count` bytes, and say how many there were."""
    done = 0
    while done < count and (chunk := stream.read(min(_CHUNK, count - done))):
        done += len(chunk)
        report()
    return done
