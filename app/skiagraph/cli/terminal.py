"""Messages and progress on stderr, and Ctrl-C."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

from skiagraph.core.errors import collecting_notes, note
from skiagraph.core.progress import Progress, watching

_WIDTH = 30
_LINE = _WIDTH + 24
_ERASE = "\r" + " " * _LINE + "\r"
_THREAD_MODULES = ("threading", "queue", "concurrent.futures")


def say(message: str) -> None:
    """One line. A name from a file must not steer the terminal."""
    plain = "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in message)
    sys.stderr.write(f"{_ERASE if sys.stderr.isatty() else ''}{plain}\n")


def warn(message: str) -> None:
    say(f"warning: {message}")


@contextmanager
def warning_afterwards() -> Iterator[None]:
    """A script gets the body's warnings or its failure, never both. A terminal gets them at once."""
    if sys.stderr.isatty():
        yield
        return
    with collecting_notes() as notes:
        yield
    for message in notes:
        note(message)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """On a terminal, show how far the job is once it has taken half a second."""
    due = time.monotonic() + 0.5
    first: tuple[float, float] | None = None  # reading and compiling come before it, and tell no speed

    def show(fraction: float) -> None:
        nonlocal due, first
        now = time.monotonic()
        if now < due:
            return
        due = now + 0.1
        if first is None or fraction < first[1]:
            first = now, fraction
        line = f"[{'#' * round(fraction * _WIDTH):{_WIDTH}}] {fraction:4.0%}"
        if now - first[0] > 2 and fraction > first[1]:
            minutes, seconds = divmod(round((now - first[0]) * (1 - fraction) / (fraction - first[1])), 60)
            line += f"  {minutes}:{seconds:02} left"
        print(f"\r{line:{_LINE}}\r", end="", file=sys.stderr, flush=True)

    try:
        with watching(Progress(show if sys.stderr.isatty() else None)) as progress:
            yield progress
    finally:
        if first:
            print(_ERASE, end="", file=sys.stderr)


def _handles_locks(frame: FrameType | None) -> bool:
    """An exception there could strand a lock or a new thread, so the job's next `report` has to stop it."""
    calls = []
    while frame and frame.f_globals.get("__name__", "").startswith(_THREAD_MODULES):
        calls.append(frame.f_code.co_name)
        frame = frame.f_back
    return bool(calls) and ("start" in calls or not ("wait" in calls[0] or calls[0] == "join"))


@contextmanager
def stoppable(progress: Progress) -> Iterator[list[int]]:
    """Ctrl-C, `kill` and a closed terminal all unwind the job, which removes its scratch files.

    Yields the signals received.
    """
    received: list[int] = []

    def stop(number: int, frame: FrameType | None) -> None:
        received.append(number)
        progress.cancel()  # in case a callback or a finaliser swallows the exception
        if len(received) > 1 or not _handles_locks(frame):
            raise KeyboardInterrupt

    with ExitStack() as stack:
        for name in ("SIGINT", "SIGTERM", "SIGHUP") * (threading.current_thread() is threading.main_thread()):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) not in (signal.SIG_IGN, None):  # as under nohup
                stack.callback(signal.signal, number, signal.signal(number, stop))
        yield received
