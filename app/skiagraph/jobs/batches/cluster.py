"""Running jobs on Dask distributed. Only the client touches inputs and outputs, so no disk need be shared.

The client places work itself. Dask would drop and send again a copy of the data that it thinks is spare,
and with it the worker's upload to its GPU.
"""

import logging
import math
import tempfile
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from skiagraph import __version__
from skiagraph.core.errors import SkiagraphError, note
from skiagraph.core.files import replacing
from skiagraph.core.parallel import Cluster, spreading, thread_count
from skiagraph.core.progress import report
from skiagraph.core.render import BackendChoice
from skiagraph.device import choose_backend
from skiagraph.device.context import usable_cards
from skiagraph.files import stores
from skiagraph.jobs.batches.pipeline import Done, Load, Outcome, Reader, Writers, attempt, by_data, run_here
from skiagraph.jobs.exporter import Exporter, Loaded, Rendered, exporter_for
from skiagraph.jobs.job import Job
from skiagraph.jobs.projects import Source

LOCAL = "local"
PATIENCE_S = 120
"""How long a batch waits while there is no worker."""

_TASK_SECONDS, _TASK_BYTES, _MOST_JOBS_IN_TASK = 0.5, 32 * 2**20, 128
_MOST_DEATHS = 3
_rendering = threading.Lock()  # on a worker: one thread renders while the others encode


@dataclass
class Parcel:
    """Data that was sent to a worker. Its upload to the GPU lasts as long as it does."""

    workspace: str
    data: Loaded
    backend: BackendChoice

    @cached_property
    def exporter(self) -> Exporter:
        return exporter_for(self.workspace)(self.data, choose_backend(self.backend))

    def __reduce__(self) -> tuple:
        return Parcel, (self.workspace, self.data, self.backend)


Files = dict[str, bytes]


def work(parcel: Parcel, jobs: dict[int, Job]) -> tuple[list[tuple[Outcome, Files]], float]:
    """On a worker. Returns each job's files by name, and the seconds taken."""
    start, results = time.perf_counter(), []
    for place, job in jobs.items():
        outcome, rendered = Outcome(place), None
        with tempfile.TemporaryDirectory(prefix="skiagraph-") as folder:
            here = replace(job, output=job.output and Path(folder, job.output))
            with outcome.recording():
                with _rendering:
                    rendered = attempt(parcel.exporter, here, outcome)
                if rendered:
                    rendered.write()
            files = {
                file.relative_to(folder).as_posix(): file.read_bytes()
                for file in stores.files_in(Path(folder))
            }
            results.append((outcome, files))
    return results, time.perf_counter() - start


def _store(output: Path, files: Files) -> None:
    """The output itself comes last, after any header or samples beside it."""
    if output.name.lower().endswith(stores.SUFFIX):
        with stores.replacing_store(output) as store:
            for name, content in files.items():
                path = stores.inside(store, store / name.partition("/")[2])
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        return
    for name in sorted(files, key=lambda name: name == output.name):
        with replacing(output.with_name(name)) as scratch:
            scratch.write_bytes(files[name])


@dataclass
class _Lane:
    """A worker, the data that it holds and the tasks that it has been given."""

    depth: int
    group: int | None = None
    parcel: Any = None
    tasks: dict[Any, list[int]] = field(default_factory=dict)
    jobs_in_task: int = 1


class _Dispatcher:
    def __init__(
        self,
        client: Any,
        jobs: Sequence[Job],
        load: Load,
        backend: BackendChoice,
        writers: Writers,
        stack: ExitStack,
    ) -> None:
        self._client, self._jobs, self._backend, self._writers = client, jobs, backend, writers
        groups = by_data(jobs)
        self._reader = stack.enter_context(Reader([jobs[group[0]] for group in groups], load))
        self._group_of = {place: number for number, group in enumerate(groups) for place in group}
        self._queue = deque(self._group_of)
        self._lanes: dict[str, _Lane] = {}
        self._deaths: Counter[int] = Counter()
        self._left = len(jobs)
        self._woken = threading.Event()

    def run(self) -> None:
        last_seen, looked, told = time.monotonic(), 0.0, False
        while self._left:
            report(1 - self._left / len(self._jobs))
            if time.monotonic() - looked > 0.5:
                self._look()
                looked = time.monotonic()
            if self._lanes:
                last_seen = looked
            elif looked - last_seen > PATIENCE_S:
                raise SkiagraphError(f"The cluster has had no worker for {PATIENCE_S} s. A rerun goes on.")
            elif looked - last_seen > 5 and not told:
                note(f"The cluster has no workers. The batch waits {PATIENCE_S} s for one.")
                told = True
            for address, lane in list(self._lanes.items()):
                self._feed(address, lane)
            self._woken.wait(0.1)
            self._woken.clear()
            for address, lane in list(self._lanes.items()):
                self._collect(address, lane)

    def _look(self) -> None:
        """Workers may come and go at any time."""
        if self._client.status != "running":
            raise OSError("the connection to it was lost")
        threads = self._client.nthreads()
        for address in self._lanes.keys() - threads.keys():
            self._lose(address)
        for address in threads.keys() - self._lanes.keys():
            with suppress(OSError, KeyError):  # it has gone again
                _check_version(self._client, address)
                self._lanes[address] = _Lane(min(threads[address], 8) + 1)

    def _feed(self, address: str, lane: _Lane) -> None:
        while self._queue and len(lane.tasks) < lane.depth:
            # A job that has seen a worker die runs alone, so that only the guilty one is blamed again.
            firsts = [self._queue[0], *(places[0] for places in lane.tasks.values())]
            if lane.tasks and any(self._deaths[place] for place in firsts):
                return
            group = self._group_of[self._queue[0]]
            if lane.group != group:
                data, error = self._reader.get(group)
                if error:
                    for place in self._take(group, len(self._queue)):
                        self._finish(Outcome(place, error))
                    continue
                parcel = Parcel(self._jobs[self._queue[0]].workspace, data, self._backend)
                try:
                    (lane.parcel,) = self._client.scatter([parcel], workers=[address], hash=False, timeout=2)
                except (OSError, KeyError):
                    self._deaths[self._queue[0]] += 1
                    self._lose(address)
                    return
                lane.group = group
            fair = math.ceil(len(self._queue) / (2 * len(self._lanes)))
            places = self._take(group, 1 if self._deaths[self._queue[0]] else min(lane.jobs_in_task, fair))
            jobs = {place: _portable(self._jobs[place]) for place in places}
            task = self._client.submit(partial(work, jobs=jobs), lane.parcel, workers=[address], pure=False)
            task.add_done_callback(lambda _: self._woken.set())
            lane.tasks[task] = places

    def _take(self, group: int, most: int) -> list[int]:
        places: list[int] = []
        while self._queue and len(places) < most and self._group_of[self._queue[0]] == group:
            places.append(self._queue.popleft())
        return places

    def _collect(self, address: str, lane: _Lane) -> None:
        from distributed import KilledWorker

        for task in [task for task in lane.tasks if task.done()]:
            try:
                results, seconds = task.result()
            except (CancelledError, KilledWorker, OSError):
                self._lose(address)
                return
            del lane.tasks[task]
            size = 0
            for outcome, files in results:
                output, stored = self._jobs[outcome.place].output, sum(map(len, files.values()))
                size += stored if outcome.picture is None else outcome.picture.nbytes
                due = output and not outcome.error
                self._finish(outcome, Rendered(partial(_store, output, files), stored) if due else None)
            growth = min(_TASK_SECONDS / max(seconds, 1e-6), _TASK_BYTES / max(size, 1), 4)
            lane.jobs_in_task = min(max(int(len(results) * growth), 1), _MOST_JOBS_IN_TASK)

    def _lose(self, address: str) -> None:
        lane = self._lanes.pop(address)
        note(f"The worker {address} was lost, and its jobs go to the others.")
        places = [place for places in lane.tasks.values() for place in places]
        self._deaths.update(places)
        self._queue.extendleft(sorted(places, reverse=True))
        for place in [place for place in self._queue if self._deaths[place] >= _MOST_DEATHS]:
            self._queue.remove(place)
            cause = f"{_MOST_DEATHS} workers died on this job. They may have too little memory for it."
            self._finish(Outcome(place, cause))

    def _finish(self, outcome: Outcome, rendered: Rendered | None = None) -> None:
        self._left -= 1
        self._writers.finish(outcome, rendered)


def _portable(job: Job) -> Job:
    """Without the client's paths, which a worker on another system could not even unpickle."""
    output: Any = job.output and job.output.name
    return Job(job.workspace, Source(job.source.name), job.params, job.view, output)


def _check_version(client: Any, address: str) -> None:
    def version() -> str | None:  # nested, so that it travels as code and needs no import
        try:
            return __import__("skiagraph").__version__
        except ImportError:
            return None

    if (theirs := client.run(version, workers=[address])[address]) != __version__:
        has = f"Skiagraph {theirs}" if theirs else "no Skiagraph"
        raise SkiagraphError(f"The worker {address} has {has}. Install version {__version__} there.")


def visible_cards(backend: BackendChoice) -> list[str]:
    """A value of CUDA_VISIBLE_DEVICES for each local worker. Without a GPU, one worker has all the cores."""
    return [""] if choose_backend(backend) == "cpu" else usable_cards()


def _local_cluster(backend: BackendChoice) -> Any:
    from distributed import Nanny, Scheduler, SpecCluster

    cards, host = visible_cards(backend), "127.0.0.1"
    shared = {"host": host, "dashboard": False, "dashboard_address": f"{host}:0"}
    each = {"nthreads": min(max(thread_count() // len(cards), 2), 8), "memory_limit": 0, **shared}
    # Ctrl-C reaches every process of the terminal, and it is the client that stops the workers.
    deaf = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
    each |= {"silence_logs": logging.CRITICAL, "preload": [deaf]}
    workers = {
        number: {"cls": Nanny, "options": {"env": {"CUDA_VISIBLE_DEVICES": card}, **each}}
        for number, card in enumerate(cards)
    }
    scheduler = {"cls": Scheduler, "options": {"port": 0, **shared}}
    return SpecCluster(workers, scheduler, silence_logs=logging.CRITICAL)


@contextmanager
def _connected(scheduler: str, backend: BackendChoice) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise SkiagraphError("--scheduler needs Dask: pip install 'skiagraph[cluster]'") from None
    with ExitStack() as stack:
        # Dask logs tracebacks for what is told here in one line.
        for log in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)
        target = stack.enter_context(_local_cluster(backend)) if scheduler == LOCAL else scheduler
        try:
            client = stack.enter_context(Client(target, set_as_default=False))
        except (OSError, ValueError, RuntimeError) as error:
            raise SkiagraphError(f"No Dask scheduler answers at {scheduler}: {error}.") from None
        try:
            yield client
        except OSError as error:
            raise SkiagraphError(f"The scheduler at {scheduler} failed: {error}. A rerun goes on.") from None


def run_on_cluster(
    jobs: Sequence[Job], load: Load, done: Done, backend: BackendChoice, scheduler: str
) -> None:
    """`scheduler` is an address, or `LOCAL` for a worker on each of this machine's GPUs."""
    with _connected(scheduler, backend) as client:
        if len(jobs) == 1 and jobs[0].view is None and exporter_for(jobs[0].workspace).spreads:
            with spreading(Cluster(client, backend)):
                client.wait_for_workers(1, PATIENCE_S)
                for address in client.nthreads():
                    _check_version(client, address)
                run_here(jobs, load, done, "cpu")
            return
        with Writers(done) as writers, ExitStack() as stack:
            _Dispatcher(client, jobs, load, backend, writers, stack).run()
