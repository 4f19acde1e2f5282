"""Telling whether inputs have changed, without reading them."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from skiagraph.volume.folders import files_under

# Files of an input's own name that hold its samples, or say how to read them.
_SAMPLES = (".raw", ".zraw", ".raw.gz", ".img", ".img.gz")
_HEADERS = (".hdr", ".nhdr", ".mhd", ".dat")
_PLACES = (".prj", ".tfw", ".pgw", ".wld", ".aux.xml")


def input_stamp(paths: Iterable[Path], without: Path) -> str:
    """A digest of sizes and times. `without` is the folder of outputs, which may lie inside an input."""
    digest = hashlib.sha256()
    for path in paths:
        with suppress(OSError):
            for file in sorted(_parts(path, without.absolute())):
                with suppress(OSError):
                    status = file.stat()
                    digest.update(f"{status.st_size} {status.st_mtime_ns}\n".encode())
    return digest.hexdigest()[:16]


def _parts(path: Path, outputs: Path) -> Iterator[Path]:
    if path.is_dir():
        inside = path.absolute() in outputs.parents
        yield from (file for file in files_under(path) if not (inside and outputs in file.absolute().parents))
        return
    yield path
    yield from sample_files(path) or _beside(path, _HEADERS + _PLACES)


def sample_files(path: Path) -> list[Path]:
    """Where the samples usually lie, if `path` is a header."""
    return _beside(path, _SAMPLES) if path.suffix.lower() in _HEADERS else []


def _beside(path: Path, endings: Iterable[str]) -> list[Path]:
    return [path.with_name(start + ending) for start in (path.stem, path.name) for ending in endings]
