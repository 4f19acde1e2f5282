"""Progress and cancellation, for whatever job runs on the current thread.

Long loops call `report`; whoever started the job listens with `watching`. Nothing between has to pass it on.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Cancelled(BaseException):
    """The job is no longer wanted. Not an `Exception`, so that no reader mistakes it for a broken file."""


class Progress:
    """The link between a running job and the thread that waits for it."""

    def __init__(self, listener: Callable[[float], None] | None = None) -> None:
        self.fraction: float | None = None
        self.cancelled = False
        self.listener = listener
        self.span = (0.0, 1.0)

    def cancel(self) -> None:
        self.cancelled = True


_current: ContextVar[Progress | None] = ContextVar("progress", default=None)


@contextmanager
def watching(progress: Progress) -> Iterator[Progress]:
    token = _current.set(progress)
    try:
        yield progress
    finally:
        _current.reset(token)


def report(fraction: float | None = None) -> None:
    """Say how much is done, from 0 to 1, if known. Raises `Cancelled` when the job should stop."""
    progress = _current.get()
    if progress is None:
        return
    if progress.cancelled:
        raise Cancelled
    if fraction is not None:
        start, end = progress.span
        progress.fraction = start + fraction * (end - start)
        if progress.listener:
            progress.listener(progress.fraction)


@contextmanager
def share(start: float, end: float) -> Iterator[None]:
    """What the body reports, from 0 to 1, counts as this part of the whole."""
    progress = _current.get() or Progress()
    low, high = outer = progress.span
    progress.span = (low + start * (high - low), low + end * (high - low))
    try:
        yield
    finally:
        progress.span = outer
