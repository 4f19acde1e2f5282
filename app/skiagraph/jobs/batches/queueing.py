"""The render queue: batches that wait on disk, each in a folder with its own copy of its inputs.

A batch renders into its folder, and each result is then delivered and logged. So wherever a crash falls, a
finished picture is either in that folder or in the log. Whoever runs a batch holds its lock, which the system
frees when a process dies.
"""

import contextvars
import filecmp
import json
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from skiagraph.core.errors import FileError, ParameterError, SkiagraphError, note
from skiagraph.core.files import check_replaceable, free_name, reading, replacing, unwritable
from skiagraph.core.folders import config_folder
from skiagraph.core.inputs import status_of
from skiagraph.core.progress import Cancelled, Progress, report, watching
from skiagraph.core.render import BackendChoice
from skiagraph.device import choose_backend
from skiagraph.jobs.batches.batch import run_batch
from skiagraph.jobs.batches.manifest import Output
from skiagraph.jobs.batches.pipeline import Outcome, run_here
from skiagraph.jobs.exporter import View, exporter_for
from skiagraph.jobs.job import Job, load_source
from skiagraph.jobs.movies import write_movie
from skiagraph.jobs.projects import Source
from skiagraph.jobs.workspaces import workspace

_VERSION = 1
_HEAD, _PLAN, _PLACE, _LOG, _ERROR, _MADE = "job.json", "plan.json", "place", "delivered", "error", "made"


@dataclass(frozen=True)
class QueuedJob:
    """How a job in the render queue stands."""

    id: str
    output: Path
    """Its first file."""
    state: Literal["waiting", "running", "failed", "finished", "cancelled"]
    """A job in the queue has one of the first three."""
    done: int
    total: int
    """Of its pictures or frames."""
    error: str = ""


class RenderQueue:
    """The user's render queue, which all windows, commands and scripts share. A finished job leaves it."""

    def __init__(self) -> None:
        self._root = config_folder("queue")

    def jobs(self) -> list[QueuedJob]:
        """In the order in which they will run."""
        return [job for folder in self._folders() if (job := _status(folder))]

    def _folders(self) -> list[Path]:
        folders = [head.parent for head in self._root.glob(f"[!.]*/{_HEAD}")]
        return sorted(folders, key=lambda folder: (_text(folder / _PLACE), folder.name))

    def _folder(self, job_id: str) -> Path:
        if (folder := self._root / job_id) not in self._folders():
            raise ParameterError(f"The queue has no job {job_id!r:.40}. It may have finished.")
        return folder

    def add(
        self, outputs: Sequence[Output], load: Callable[[Source], Any] | None = None, *, replace: bool = False
    ) -> str:
        """Returns the job's id. `replace` allows replacing the files that exist now, as they are now."""
        refuse_existing([] if replace else [output.path for output in outputs])
        for output in outputs:
            check_replaceable(output.path)
            if output.path.is_dir():
                raise FileError(f"{output.path} cannot be written: it is a folder.")
        job_id, first = secrets.token_hex(3), outputs[0].jobs[0]
        draft = self._root / f".{job_id}"
        try:
            for parent in {output.path.parent for output in outputs}:
                parent.mkdir(parents=True, exist_ok=True)
            self._root.mkdir(0o700, parents=True, exist_ok=True)
            (draft / _MADE).mkdir(parents=True)
            plan = _plan(draft, outputs, load or partial(load_source, first.workspace))
            head = {"output": plan["outputs"][0]["path"], "total": sum(len(one.jobs) for one in outputs)}
            _write(draft / _PLAN, json.dumps(plan))
            _write(draft / _HEAD, json.dumps(head))
            _write(draft / _PLACE, f"{time.time_ns():020}")
            draft.rename(self._root / job_id)
        except OSError as error:
            raise unwritable(Path(error.filename or draft), error) from error
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return job_id

    def move(self, job_id: str, place: int) -> None:
        """Put a job at a place, from 0. The job that is running is not interrupted."""
        moved = self._folder(job_id)
        folders = [folder for folder in self._folders() if folder != moved]
        folders.insert(max(place, 0), moved)
        for number, folder in enumerate(folders):
            with suppress(FileError):  # it has just finished
                _write(folder / _PLACE, f"{number:020}")

    def cancel(self, job_id: str) -> None:
        """Take a job off the queue, and stop whoever runs it. The files that it delivered stay."""
        (self._folder(job_id) / _HEAD).unlink(missing_ok=True)
        self._sweep()

    def retry(self, job_id: str) -> None:
        """Let a failed job wait again."""
        (self._folder(job_id) / _ERROR).unlink(missing_ok=True)

    def run(self, backend: BackendChoice = "auto") -> list[QueuedJob]:
        """Do the waiting jobs, each from where it stopped. Returns those that failed, which stay queued."""
        failed = []
        while job := self.run_next(backend):
            failed += [job] * bool(job.error)
        return failed

    def run_next(self, backend: BackendChoice = "auto") -> QueuedJob | None:
        """Do the first job that waits, if there is one, and return how it ended."""
        choose_backend(backend)
        for folder in self._folders():
            with _holding(folder, 0.05) as held:  # another process may be looking
                if not (held and (job := _status(folder, held=True)) and not job.error):
                    continue
                job = _attempt(folder, job, backend)
            self._sweep()
            return job
        return None

    def _sweep(self) -> None:
        for folder in self._root.glob("[!.]*/"):
            if not (folder / _HEAD).exists() and _is_free(folder):
                shutil.rmtree(folder, ignore_errors=True)


def refuse_existing(paths: Sequence[Path]) -> None:
    if there := [path for path in paths if os.path.lexists(path)]:
        more = f", and so do {len(there) - 1:,} more of the files" * (len(there) > 1)
        raise FileError(
            f"{there[0]} exists{more}. Choose another name, or allow replacing with --force "
            "(in Python, replace=True)."
        )


def _write(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, "utf-8")


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text("utf-8", "replace")
    return ""


def _stamp(path: Path) -> list[int] | None:
    return [status.st_size, status.st_mtime_ns] if (status := status_of(path)) else None


@contextmanager
def _holding(folder: Path, wait_s: float = 0) -> Iterator[bool]:
    from filelock import FileLock

    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / "lock", wait_s))
            held = True
        except OSError:  # it is taken, or its job has gone
            held = False
        yield held


def _is_free(folder: Path) -> bool:
    with _holding(folder) as held:
        return held


def _delivered(folder: Path) -> dict[int, int]:
    """The number of frames of each output. A line that a crash tore does not count."""
    lines = (line.split() for line in _text(folder / _LOG).splitlines())
    return {int(words[0]): int(words[1]) for words in lines if words[2:] == ["delivered"]}


def _status(folder: Path, *, held: bool = False) -> QueuedJob | None:
    if not (text := _text(folder / _HEAD)) and not (folder / _HEAD).exists():
        return None
    try:
        head = json.loads(text)
        output, total = Path(head["output"]), int(head["total"])
    except (ValueError, KeyError, TypeError):
        return QueuedJob(folder.name, folder, "failed", 0, 0, "Its record is damaged. Cancel it.")
    done = sum(_delivered(folder).values()) + sum(1 for _ in folder.glob(f"{_MADE}/[0-9]*-*.png"))
    error = _text(folder / _ERROR)
    state: Any = "failed" if error else "waiting" if held or _is_free(folder) else "running"
    return QueuedJob(folder.name, output, state, min(done, total), total, error)


def _plan(folder: Path, outputs: Sequence[Output], load: Callable[[Source], Any]) -> dict[str, Any]:
    """Each job's parameters are kept as they differ from the first's."""
    first = outputs[0].jobs[0]
    copies: dict[object, int] = {}
    sources = []

    def record(job: Job) -> dict[str, Any]:
        if job.data_key not in copies:
            copies[job.data_key], paths = len(copies), []

            def path_for(suffix: str) -> Path:
                paths.append(f"input-{len(copies)}{suffix}")
                return folder / paths[-1]

            options = workspace(job.workspace).kind.keep(load(job.source), path_for)
            sources.append({"name": job.source.name, "path": paths[0], "options": options})
        changed = {name for name, value in job.params if value != getattr(first.params, name)}
        view = job.view and job.view.model_dump(mode="json")
        params = job.params.model_dump(mode="json", include=changed)
        return {"source": copies[job.data_key], "params": params, "view": view}

    records = [
        {
            "path": str(output.path.absolute()),
            "replaces": _stamp(output.path),
            "movie": output.jobs[0].output is None,
            "jobs": [*map(record, output.jobs)],
        }
        for output in outputs
    ]
    shared = {"workspace": first.workspace, "params": first.params.model_dump(mode="json")}
    return {"version": _VERSION, **shared, "sources": sources, "outputs": records}


def _attempt(folder: Path, job: QueuedJob, backend: BackendChoice) -> QueuedJob:
    caller = contextvars.copy_context()

    def follow(fraction: float) -> None:
        caller.run(report, fraction)
        if not (folder / _HEAD).exists():
            raise Cancelled

    try:
        with watching(Progress(follow)):
            _Batch(folder).run(backend)
    except Cancelled:
        report()  # it was the caller who cancelled
        return replace(job, state="cancelled")
    except Exception as failure:
        error = str(failure) or type(failure).__name__
        _write(folder / _ERROR, error)  # also after a fault, or every start would meet it again
        if not isinstance(failure, SkiagraphError):
            raise
        return _status(folder) or replace(job, state="cancelled")
    (folder / _HEAD).unlink(missing_ok=True)
    return replace(job, state="finished", done=job.total)


@dataclass(frozen=True)
class _Delivery:
    number: int
    path: Path
    replaces: list[int] | None
    """The size and time of the file that the user gave up."""
    made: Path
    """Where it waits, once it is whole."""
    jobs: list[Job]
    """Those of a movie write its frames."""


class _Batch:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with reading(folder / _PLAN, "a queued job"):
            plan = json.loads((folder / _PLAN).read_bytes())
            if plan["version"] != _VERSION:
                raise ValueError("a later Skiagraph wrote it")
            self._key = plan["workspace"]
            self._params = exporter_for(self._key).settings.create(**plan["params"])
            self._sources = [Source(s["name"], (folder / s["path"],), s["options"]) for s in plan["sources"]]
            done = _delivered(folder)
            self._due = [self._delivery(n, one) for n, one in enumerate(plan["outputs"]) if n not in done]

    def _delivery(self, number: int, record: dict[str, Any]) -> _Delivery:
        path = Path(record["path"])
        made = self._folder / _MADE / f"{number}{path.suffix}"
        jobs = [
            Job(
                self._key,
                self._sources[job["source"]],
                self._params.replace(**job["params"]),
                job["view"] and View.create(**job["view"]),
                made.with_name(f"{number}-{frame}.png") if record["movie"] else made,
            )
            for frame, job in enumerate(record["jobs"])
        ]
        return _Delivery(number, path, record["replaces"], made, jobs)

    def run(self, backend: BackendChoice) -> None:
        errors, notes = [], list[str]()
        by_file = {one.made: one for one in self._due}

        def ended(output: Output, outcome: Outcome) -> None:
            """On a writer's thread, where a note would reach nobody."""
            notes.extend(outcome.notes)
            if outcome.error:
                errors.append(outcome.error)
            elif output.path in by_file:
                notes.extend(self._deliver(by_file[output.path]))

        try:
            left = [one for one in self._due if not one.made.exists()]
            for one in self._due:
                notes += self._deliver(one) if one.made.exists() else []
            jobs = (job for one in left for job in one.jobs)
            outputs = [
                Output(job.output, [job], {}) for job in jobs if job.output and not job.output.exists()
            ]
            run_batch(outputs, self._folder / _MADE, partial(run_here, backend=backend), ended)
            for movie in left:
                if all(job.output and job.output.exists() for job in movie.jobs):
                    rate = exporter_for(self._key).frame_rate(movie.jobs[0].params)
                    write_movie(movie.made, _frames(movie.jobs), rate)
                    notes += self._deliver(movie)
        finally:
            for text in dict.fromkeys(notes):
                note(text)
        if errors:
            raise SkiagraphError(f"{len(errors):,} failed: {errors[0]}" if len(errors) > 1 else errors[0])

    def _deliver(self, one: _Delivery) -> list[str]:
        """Returns what the user should hear. An equal file is our own, from just before a crash."""
        path = one.path
        if not (path.is_file() and filecmp.cmp(one.made, path, shallow=False)):
            path = path if one.replaces and _stamp(path) == one.replaces else free_name(path)
            with replacing(path) as scratch:
                shutil.copyfile(one.made, scratch)
        try:
            with (self._folder / _LOG).open("a") as log:
                log.write(f"\n{one.number} {len(one.jobs)} delivered")
                log.flush()
                os.fsync(log.fileno())
            for made in {one.made, *(job.output for job in one.jobs if job.output)}:
                made.unlink(missing_ok=True)
        except OSError as error:
            raise unwritable(self._folder / _LOG, error) from error
        moved = f"{one.path} was made or changed after its job was queued, so the result is {path.name}."
        return [moved] * (path != one.path)


def _frames(jobs: Sequence[Job]) -> Iterator[np.ndarray]:
    from PIL import Image

    for number, job in enumerate(jobs):
        report(number / len(jobs))
        assert job.output
        with reading(job.output, "a frame"), Image.open(job.output) as frame:
            pixels = np.asarray(frame)
        yield pixels
