"""Reading and writing files so that a failure names its cause and loses nothing."""

import errno
import hashlib
import itertools
import os
import platform
import re
import secrets
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from skiagraph.core.errors import FileError, SkiagraphError
from skiagraph.core.inputs import refuse_input, status_of

PathLike = str | os.PathLike[str]

# A scratch file's name goes on with its process. The computer is in it since a folder may be shared.
_SCRATCH = f".skiagraph-{hashlib.sha256(platform.node().encode()).hexdigest()[:6]}-"
_RENAME_WAITS_S = (0.05, 0.1, 0.25, 0.5, 1, 0)


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a reader raises into a `FileError`. `kind` is, for example, "a NIfTI volume"."""
    try:
        yield
    except SkiagraphError:
        raise
    except FileNotFoundError as error:
        raise FileError(f"{error.filename or path} does not exist.") from error
    except MemoryError as error:
        raise FileError(f"{path.name} does not fit in this computer's memory.") from error
    except KeyError as error:
        raise FileError(f"{path.name} cannot be read as {kind}: {error} is missing or unknown.") from error
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise FileError(
            f"{path.name} cannot be read as {kind}: {' '.join(cause.split()).rstrip('.')}."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` on success, so a full disk or a kill leaves the old file.

    The scratch name ends as `path` does, since many writers pick their format by it. A link is followed, and
    the old file's permissions are kept.
    """
    check_replaceable(path)
    target = Path(os.path.realpath(path))
    scratch = scratch_beside(target, path.name)
    try:
        scratch.touch(0o600 if target.exists() else 0o666)
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        with suppress(OSError):  # there is no old file, or its file system has no permissions
            shutil.copymode(target, scratch)
        _rename(scratch, target)
    except SkiagraphError:
        raise
    except Exception as error:
        if not isinstance(failure := _cannot_grow(scratch) or error, OSError):
            raise
        raise unwritable(path, failure) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def scratch_beside(target: Path, name: str) -> Path:
    """A free name, whose file or folder is removed by a later write there if this process is killed."""
    _remove_orphans(target.parent)
    return target.with_name(f"{_SCRATCH}{os.getpid()}-{secrets.token_hex(4)}.{name[-50:]}")


def check_replaceable(path: Path) -> None:
    refuse_input(path)
    # A rename asks only the folder's leave, and root is let do anything.
    if (status := status_of(path)) and not (status.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise FileError(f"{path} cannot be written: it is write-protected.")


def unwritable(path: Path, error: OSError) -> FileError:
    cause = "the disk is full" if error.errno == errno.ENOSPC else error.strerror or str(error)
    cause = cause if path.parent.is_dir() else "its folder does not exist"
    return FileError(f"{path} cannot be written: {cause}.")


def _cannot_grow(scratch: Path) -> OSError | None:
    """Libraries report a full disk in their own ways, or lose the cause. One more write tells it."""
    try:
        with scratch.open("ab") as file:
            file.write(bytes(2**20))
    except OSError as error:
        return error
    return None


def _rename(scratch: Path, target: Path) -> None:
    """Windows refuses while another program, such as a virus scanner, holds either file."""
    for wait_s in _RENAME_WAITS_S:
        with suppress(PermissionError):
            scratch.replace(target)
            return
        time.sleep(wait_s)
    kept = free_name(target)
    with suppress(PermissionError):  # it was copied, and the scratch file is still held
        shutil.move(scratch, kept)
    if not kept.exists():
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    raise FileError(f"{target} is held by another program, so the result is kept as {kept.name}.")


def free_name(path: Path) -> Path:
    """`head.nii.gz` if there is no such file, or else the first of `head-2.nii.gz`, `head-3.nii.gz`, ..."""
    twofold = path.suffix.lower() == ".gz" or path.stem.lower().endswith(".ome")
    suffix = "".join(path.suffixes[-2:]) if twofold else path.suffix
    others = (path.with_name(f"{path.name.removesuffix(suffix)}-{n}{suffix}") for n in itertools.count(2))
    return next(name for name in itertools.chain([path], others) if not os.path.lexists(name))


@cache
def _remove_orphans(folder: Path) -> None:
    """Scratch files whose process was killed."""
    with suppress(OSError):
        for scratch in folder.glob(f"{_SCRATCH}*"):
            import psutil

            owner = re.match(r"\d{1,9}(?=-)", scratch.name.removeprefix(_SCRATCH))
            if owner and not psutil.pid_exists(int(owner[0])):
                (shutil.rmtree if scratch.is_dir() else Path.unlink)(scratch)


def output_suffix(path: Path, allowed: Collection[str]) -> str:
    """Which of `allowed` the name ends in. Call it before the work, so that a typing slip costs nothing."""
    matches = [suffix for suffix in allowed if path.name.lower().endswith(suffix)]
    if not matches:
        raise FileError(f"{path.name} must end in one of {', '.join(allowed)}: the suffix picks the format.")
    if not path.parent.is_dir():
        raise FileError(f"{path} cannot be written: its folder does not exist.")
    return max(matches, key=len)


def write_cache(path: Path, content: bytes) -> None:
    """A cache that cannot be written only costs time, so that is no error."""
    with suppress(OSError, FileError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(hashlib.sha256(content).digest() + content)


def read_cache(path: Path) -> bytes | None:
    """What `write_cache` stored, or None if it is absent or damaged."""
    with suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            return stored[32:]
    return None
