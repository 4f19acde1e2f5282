"""Running a batch: skip what is finished, record what is done, and go on after a failure."""

import queue
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from skiagraph.core.errors import FileError
from skiagraph.core.inputs import refuse_input, spared, sparing
from skiagraph.core.progress import Cancelled
from skiagraph.jobs.batches.manifest import Manifest, Output
from skiagraph.jobs.batches.pipeline import Done, Load, Outcome
from skiagraph.jobs.exporter import exporter_for
from skiagraph.jobs.job import Job
from skiagraph.jobs.movies import write_movie

Runner = Callable[[Sequence[Job], Load, Done], None]
Listener = Callable[[Output, Outcome], None]


@dataclass
class BatchCounts:
    written: int = 0
    skipped: int = 0
    failed: int = 0


def run_batch(
    outputs: Sequence[Output], folder: Path, runner: Runner, listener: Listener, *, force: bool = False
) -> BatchCounts:
    """The outputs lie under `folder`, and are all movies or none. `listener` hears of each as it ends."""
    manifest = Manifest(folder, outputs)
    due = [output for output in outputs if force or not manifest.is_finished(output)]
    counts = BatchCounts(skipped=len(outputs) - len(due))
    if not outputs:
        return counts
    with sparing(manifest.stamps.known):
        for output in due:
            refuse_input(output.path)
    for parent in {output.path.parent for output in due}:
        try:
            parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise FileError(f"The folder {parent} cannot be made: {error.strerror}.") from error

    def finished(outcome: Outcome) -> None:
        output = due[outcome.place]
        manifest.record(output, facts=outcome.facts, notes=outcome.notes, error=outcome.error)
        counts.failed += outcome.error is not None
        counts.written += outcome.error is None
        listener(output, outcome)

    jobs = [job for output in due for job in output.jobs]
    with manifest.writing(), sparing(manifest.stamps):
        if jobs and jobs[0].output:
            runner(jobs, manifest.stamps.load, finished)
        elif jobs:
            with closing(_Movies(due, finished)) as movies:
                runner(jobs, manifest.stamps.load, movies.take)
    return counts


class _Movies:
    """Puts the frames of several movies in order, and encodes each on a thread while the next render."""

    def __init__(self, outputs: Sequence[Output], finished: Done) -> None:
        self._outputs, self._finished = outputs, finished
        self._early: dict[int, Outcome] = {}
        self._next = self._shown = 0
        self._movie = Outcome(0)
        self._reel: _Reel | None = None

    def take(self, frame: Outcome) -> None:
        self._early[frame.place] = frame
        while self._next in self._early:
            self._add(self._early.pop(self._next))
            self._next += 1

    def _add(self, frame: Outcome) -> None:
        movie = self._movie
        output = self._outputs[movie.place]
        movie.error = movie.error or frame.error
        movie.notes += [text for text in frame.notes if text not in movie.notes]
        self._shown += 1
        last = self._shown == len(output.jobs)
        if movie.error is None:
            assert frame.picture is not None
            self._reel = self._reel or _Reel(output)
            with movie.recording():
                self._reel.add(frame.picture, last)
        if last:
            self.close()
            self._movie, self._shown = Outcome(movie.place + 1), 0
            self._finished(movie)

    def close(self) -> None:
        if self._reel:
            self._reel.close()
        self._reel = None


class _Reel:
    """One movie on its way into its file. If it is closed before its last frame, it leaves no file."""

    def __init__(self, output: Output) -> None:
        self._frames: queue.Queue[tuple[np.ndarray, bool]] = queue.Queue(8)
        self._closed = False
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="skiagraph-encoder")
        self._path, self._spared = output.path, spared()
        self._rate = exporter_for(output.jobs[0].workspace).frame_rate(output.jobs[0].params)

    @cached_property
    def _writing(self) -> Future[None]:
        """Not begun in `__init__`, where Ctrl-C would leave a thread that nobody can stop."""
        return self._pool.submit(self._write)

    def _write(self) -> None:
        with sparing(*self._spared):
            write_movie(self._path, self._taken(), self._rate)

    def _taken(self) -> Iterator[np.ndarray]:
        last = False
        while not last:
            if self._closed:
                raise Cancelled
            try:
                picture, last = self._frames.get(timeout=0.05)
            except queue.Empty:
                continue
            yield picture

    def add(self, picture: np.ndarray, last: bool) -> None:
        while not self._writing.done():
            with suppress(queue.Full):
                self._frames.put((picture, last), timeout=0.05)
                break
        if last or self._writing.done():
            self._writing.result()

    def close(self) -> None:
        self._closed = True
        self._pool.shutdown()
