"""Threads for the CPU back end.

Kernels are `core.jit.kernel` functions over a range, and this pool spreads the ranges.
Numba's own `parallel=True` compiles slowly, cannot be cancelled, and may abort if two threads enter it.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple

from skiagraph.core.progress import report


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
