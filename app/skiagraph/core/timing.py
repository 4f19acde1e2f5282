"""Named spans of time, gathered a frame at a time from the host's clock and from CUDA events."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Work:
    """What a span got done, for its throughput. Bytes are those that must be read plus written."""

    amount: float
    unit: Literal["bytes", "samples", "iterations"]


@dataclass(frozen=True)
class Limit:
    """The most work that the hardware does in a second, such as a copy's bytes."""

    name: str
    per_second: Work


@dataclass(frozen=True)
class Resources:
    """What a kernel takes of a multiprocessor."""

    registers: int
    shared_bytes: int
    local_bytes: int
    occupancy: float


@dataclass(frozen=True)
class Span:
    name: str
    ms: float
    work: Work | None = None
    resources: Resources | None = None

    def __add__(self, other: "Span") -> "Span":
        both = (
            Work(self.work.amount + other.work.amount, self.work.unit) if self.work and other.work else None
        )
        return Span(self.name, self.ms + other.ms, both, self.resources)


class Recording:
    """The spans of one frame. Those on the GPU are read later, so that launching never waits."""

    def __init__(self) -> None:
        self._entries: list[Span | Callable[[], Span]] = []

    def add(self, entry: Span | Callable[[], Span]) -> None:
        self._entries.append(entry)

    def spans(self) -> dict[str, Span]:
        """The total under each name, in order of first use. Waits for kernels that still run."""
        spans = [entry if isinstance(entry, Span) else entry() for entry in self._entries]
        self._entries = list(spans)
        totals: dict[str, Span] = {}
        for span in spans:
            totals[span.name] = totals[span.name] + span if span.name in totals else span
        return totals


_current: ContextVar[Recording | None] = ContextVar("recording", default=None)


def current_recording() -> Recording | None:
    return _current.get()


@contextmanager
def recording(into: Recording | None = None) -> Iterator[Recording]:
    """Record this thread's spans."""
    active = into or Recording()
    token = _current.set(active)
    try:
        yield active
    finally:
        _current.reset(token)


@contextmanager
def timed(name: str, work: Work | None = None) -> Iterator[None]:
    """Time a stretch of host code, such as a CPU kernel."""
    start = time.perf_counter()
    yield
    if active := _current.get():
        active.add(Span(name, (time.perf_counter() - start) * 1e3, work))


def throughput(span: Span, copy_rate: float | None = None) -> str:
    """For example "412 G samples/s" or "2410 GB/s (81% of copy)". `copy_rate` is in bytes a second."""
    if span.work is None or span.ms <= 0:
        return ""
    rate = span.work.amount / span.ms * 1e3
    if span.work.unit == "bytes":
        share = f" ({rate / copy_rate:.0%} of copy)" if copy_rate else ""
        return f"{rate / 1e9:.{0 if rate >= 1e11 else 1}f} GB/s{share}"
    count, prefix = (rate / 1e9, "G") if rate >= 1e9 else (rate / 1e6, "M")
    return f"{count:{'.0f' if count >= 100 else '.3g'}} {prefix} {span.work.unit}/s"
