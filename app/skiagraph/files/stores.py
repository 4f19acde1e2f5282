"""Zarr stores: folders that stand for one file."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from skiagraph.core.errors import FileError
from skiagraph.core.files import check_replaceable, free_name, scratch_beside, unwritable
from skiagraph.core.progress import report
from skiagraph.files import archives, limits, text
from skiagraph.files.source import FileBytes, regular_file

SUFFIX = ".zarr"
METADATA = ("zarr.json", ".zarray", ".zgroup", ".zattrs")
_CLUTTER = (".DS_Store", "Thumbs.db", "desktop.ini")


def is_store(path: Path) -> bool:
    """Whether it is the folder of a Zarr group or array."""
    return any(os.path.lexists(path / name) for name in METADATA[:3])


def store_of(path: Path) -> Path | None:
    """A file dialog cannot choose a folder, so a store's metadata stand for it."""
    folder = path.absolute().parent if path.name in METADATA else path
    return folder if is_store(folder) else None


def zipped(source: FileBytes) -> str | None:
    """Where in a zip archive a store starts, if it holds one."""
    if not source.zipped:
        return None
    names = [PurePosixPath(one.filename) for one in archives.members(source.path, paperwork=True)]
    roots = [name.parent for name in names if name.name in METADATA[:3]]
    return str(min(roots, key=lambda root: len(root.parts))) if roots else None


def inside(store: Path, path: Path) -> Path:
    """`path`, unless ".." or a link takes it out of the store."""
    if not Path(os.path.normpath(path)).is_relative_to(os.path.normpath(store)) or not Path(
        os.path.realpath(path)
    ).is_relative_to(os.path.realpath(store)):
        raise FileError(
            f"{store.name} points to {path.name[:60]!r} outside itself, which is not followed. "
            "If you trust it, copy the store with its links resolved (cp -L)."
        )
    return path


def metadata(store: Path, folder: Path) -> dict[str, Any]:
    """Of a group or an array in the store, with its "attributes" as Zarr 3 has them."""
    found: dict[str, Any] = {}
    for name in METADATA[:1] if (inside(store, folder) / METADATA[0]).exists() else METADATA[1:]:
        if inside(store, path := folder / name).exists():
            if regular_file(path).stat().st_size > limits.MAX_TEXT_BYTES:
                raise FileError(f"{path} is over {limits.size_text(limits.MAX_TEXT_BYTES)}, the limit.")
            try:
                said = dict(json.loads(text.decode(path.read_bytes())))
            except (ValueError, TypeError, RecursionError):
                raise FileError(f"{path} is damaged: it is not a JSON object.") from None
            found |= {"attributes": said} if name == ".zattrs" else said
    return found


def files_in(folder: Path) -> Iterator[Path]:
    """At any depth, as they are found. Links to folders are not followed."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            report()
            yield from files_in(Path(entry)) if entry.is_dir(follow_symlinks=False) else [Path(entry)]


def check_output(path: Path) -> None:
    """Refuse what may not be replaced. Of folders, only a store that holds nothing but our own work may."""
    check_replaceable(path)
    if not path.is_dir():
        return
    if not path.name.lower().endswith(SUFFIX):
        raise FileError(f"{path} cannot be written: it is a folder.")
    ours: list[str] = []
    with suppress(FileError, KeyError, TypeError):
        ours = list(metadata(path, path)["attributes"]["skiagraph"]["folders"])
    for folder in [path, *(inside(path, path / name) for name in ours)]:
        for entry in folder.iterdir() if folder.is_dir() else ():
            name = entry.relative_to(path).as_posix()
            if ours and entry.name in METADATA:
                check_replaceable(entry)
            elif not (name in ours or entry.name in _CLUTTER or _holds_chunks(folder, entry, ours)):
                raise FileError(
                    f"{path} holds {name}, which Skiagraph did not write, so it is not replaced. "
                    "Choose another name."
                )


def _holds_chunks(folder: Path, entry: Path, ours: list[str]) -> bool:
    return bool(ours) and folder.name.isdecimal() and (entry.name == "c" or entry.name.isdecimal())


@contextmanager
def replacing_store(path: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `path` on success, as `replacing` does for a file."""
    check_output(path)
    target = Path(os.path.realpath(path))
    scratch = scratch_beside(target, path.name)
    try:
        scratch.mkdir()
        if target.is_dir():
            shutil.copymode(target, scratch)
        yield scratch
        for file in files_in(scratch):
            with file.open("r+b") as written:
                os.fsync(written.fileno())
        check_output(path)  # writing may have taken hours
        _swap(scratch, target)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _swap(scratch: Path, target: Path) -> None:
    """No rename replaces a folder. The old one steps aside under a name that shows after a kill."""
    if not target.exists():
        scratch.rename(target)
        return
    aside = target.rename(free_name(target))
    try:
        scratch.rename(target)
    except BaseException:
        aside.rename(target)
        raise
    if aside.is_dir():
        aside.rename(scratch)
    else:
        aside.unlink()
