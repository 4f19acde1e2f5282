"""Threads for the CPU back end.

Kernels are `core.jit.kernel` functions over a range, and this pool spreads the ranges.
Numba's own `parallel=True` compiles slowly, cannot be cancelled, and may abort if two threads enter it.
"""

import itertools
import os
import time
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from skiagraph.core.errors import SkiagraphError
from skiagraph.core.progress import report, share

T = TypeVar("T")


class Cluster(NamedTuple):
    client: Any
    """Dask's."""
    backend: Any
    """As the user chose it, since the workers may have cards although this computer has none."""


cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)
"""Set while a job may spread its parts over workers."""


@contextmanager
def spreading(over: Cluster | None) -> Iterator[None]:
    token = cluster.set(over)
    try:
        yield
    finally:
        cluster.reset(token)


def in_turn(parts: Iterator[Callable[[Any], T]], count: int, backend: Any, way_out: str) -> Iterator[T]:
    """Call each part with the back end: here, or on the `cluster`. Only a few are in memory at a time."""
    (client, backend), sent = cluster.get() or (None, backend), deque[Any]()
    for index in range(count):
        report(index / count)
        if client is None:
            with share(index / count, (index + 1) / count):
                result = next(parts)(backend)
            yield result
            continue
        for part in itertools.islice(parts, max(2 * len(client.nthreads()) - len(sent), not sent)):
            # Sent with its task, so that Dask can give it to another worker if one is lost.
            warnings.filterwarnings("ignore", "Sending large graph")
            sent.append(client.submit(partial(part, backend), key=f"part-{uuid.uuid4()}"))
        while not sent[0].done():
            report()
            time.sleep(0.02)
        if type(error := sent[0].exception()).__name__ == "KilledWorker":
            raise SkiagraphError(f"Several workers died on one part of the job. {way_out}") from error
        yield sent.popleft().result()


@cache
def thread_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="skiagraph-cpu")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.cache_clear)  # a forked child has none of the threads


def spread(kernel: Callable[..., Any], count: int, *args: Any, chunks_per_thread: int = 4) -> list[Any]:
    """Call `kernel(start, stop, *args)` on all cores, over ranges that cover `range(count)`.

    Returns the results in order. Can be cancelled between ranges.
    """
    chunks = min(count, thread_count() * chunks_per_thread)
    futures = [
        pool().submit(kernel, count * i // chunks, count * (i + 1) // chunks, *args) for i in range(chunks)
    ]
    try:
        results = []
        for future in futures:
            results.append(future.result())
            report()
        return results
    except BaseException:
        # The caller may reuse the arrays as soon as we return.
        wait([future for future in futures if not future.cancel()])
        raise
