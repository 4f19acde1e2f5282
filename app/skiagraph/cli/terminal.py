"""Warnings and progress, on stderr."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from skiagraph.core.progress import Progress, watching

_WIDTH = 30
_ERASE = "\r" + " " * (_WIDTH + 8) + "\r"


def warn(message: str) -> None:
    print(f"{_ERASE if sys.stderr.isatty() else ''}warning: {message}", file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[None]:
    """On a terminal, show how far the job is once it has taken half a second."""
    due = time.monotonic() + 0.5
    shown = False

    def show(fraction: float) -> None:
        nonlocal due, shown
        if time.monotonic() >= due:
            due, shown = time.monotonic() + 0.1, True
            bar = "#" * round(fraction * _WIDTH)
            print(f"\r[{bar:{_WIDTH}}] {fraction:4.0%}\r", end="", file=sys.stderr, flush=True)

    try:
        with watching(Progress(show if sys.stderr.isatty() else None)):
            yield
    finally:
        if shown:
            print(_ERASE, end="", file=sys.stderr)
