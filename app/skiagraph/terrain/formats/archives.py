"""Zip and gzip files, unpacked into a scratch folder so that every reader sees plain files."""

import gzip
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skiagraph.core.errors import FileError
from skiagraph.core.files import reading
from skiagraph.core.progress import report

# Flat ground packs a thousandfold, so the ratio counts only beyond a size that is harmless.
_HARMLESS_BYTES = 2**28
_MAX_RATIO = 200
_MAX_BYTES = 2**34
_MAX_MEMBERS = 10_000


@contextmanager
def unpacked(path: Path, zipped: bool) -> Iterator[Path]:
    """A folder with the archive's files, which is removed afterwards."""
    limit = min(max(_HARMLESS_BYTES, _MAX_RATIO * path.stat().st_size), _MAX_BYTES)
    with tempfile.TemporaryDirectory(prefix="skiagraph-", ignore_cleanup_errors=True) as scratch:
        with reading(path, "an archive"):
            (_unzip if zipped else _gunzip)(path, Path(scratch), limit)
        yield Path(scratch)


def _unzip(path: Path, folder: Path, limit: int) -> None:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if len(members) > _MAX_MEMBERS:
            raise FileError(f"{path.name} holds over {_MAX_MEMBERS:,} files. Unpack those that you need.")
        if sum(member.file_size for member in members) > limit:
            raise _too_large(path, limit)
        for done, member in enumerate(members):
            report(done / len(members))
            archive.extract(member, folder)  # it keeps to the folder, and to the size declared


def _gunzip(path: Path, folder: Path, limit: int) -> None:
    name = path.stem if path.suffix.lower() == ".gz" else path.name
    with gzip.open(path) as source, (folder / name).open("wb") as target:
        while chunk := source.read(2**22):
            report()
            if target.tell() + len(chunk) > limit:
                raise _too_large(path, limit)
            target.write(chunk)


def _too_large(path: Path, limit: int) -> FileError:
    return FileError(f"{path.name} unpacks to over {limit >> 20:,} MiB. If it is sound, unpack it yourself.")
