"""How benchmarks time things and what they report."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from skiagraph.core.render import Backend
from skiagraph.core.timing import Span, recording
from skiagraph.device import DeviceArray, card


@dataclass(frozen=True)
class Row:
    """One measured case. `figures` are rates and ratios within the same run, named with their unit."""

    case: str
    ms: float
    figures: dict[str, float | str] = field(default_factory=dict)


@dataclass(frozen=True)
class Measured:
    ms: float
    """The sum of the spans."""
    spans: dict[str, Span]
    wall_ms: float


def measure(job: Callable[[], object], backend: Backend, repeats: int = 7) -> Measured:
    """The median over `repeats` calls, after one to warm up, of each span that `job` records."""
    job()
    runs, walls = [], []
    for _ in range(repeats):
        if backend == "cuda":
            _keep_busy()
        start = time.perf_counter()
        with recording() as recorded:
            job()
        runs.append(recorded.spans())
        walls.append((time.perf_counter() - start) * 1e3)
    spans = {
        name: replace(span, ms=statistics.median(run[name].ms for run in runs if name in run))
        for name, span in runs[0].items()
    }
    return Measured(sum(span.ms for span in spans.values()), spans, statistics.median(walls))


_filler: list[DeviceArray] = []


def _keep_busy() -> None:
    """Queue other work, so that events time the kernel and not Python's way to it. It empties the cache."""
    if not _filler:
        _filler.append(DeviceArray(4 * card().l2_bytes, "uint8"))
    for _ in range(8):
        _filler[0].zero()
