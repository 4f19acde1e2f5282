"""Errors and warnings whose text is written for the user."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class SkiagraphError(Exception):
    """A problem that the user can act on. The message is one line: what, why, and the way out."""


class FileError(SkiagraphError):
    """A file cannot be read or written."""


class ParameterError(SkiagraphError, ValueError):
    """An argument is out of range or makes no sense."""


class DeviceError(SkiagraphError):
    """The GPU, its driver or the kernel compiler failed."""


class DeviceMemoryError(DeviceError):
    """The GPU has too little free memory."""


class SkiagraphWarning(UserWarning):
    """The job went on, but guessed, converted or left out something."""


_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


def note(message: str) -> None:
    """Tell the user of a guess or an omission: a warning in scripts, a notice in the window."""
    collected = _notes.get()
    if collected is None:
        warnings.warn(message, SkiagraphWarning, stacklevel=2)
    elif message not in collected:
        collected.append(message)


@contextmanager
def collecting_notes() -> Iterator[list[str]]:
    """Gather this thread's notes in a list. `warnings.catch_warnings` is not thread-safe."""
    collected: list[str] = []
    token = _notes.set(collected)
    try:
        yield collected
    finally:
        _notes.reset(token)
