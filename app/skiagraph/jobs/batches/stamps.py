"""The files that a batch reads: which they are, and whether they have changed since an earlier run."""

import hashlib
import os
import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skiagraph.core.errors import SkiagraphError, collecting_notes
from skiagraph.core.inputs import Inputs, collecting_inputs, status_of
from skiagraph.files import stores
from skiagraph.jobs.job import Job, load_data


@dataclass(frozen=True)
class Stamp:
    """What the readers reported of one input."""

    read: frozenset[Path]
    """Files, and the folders that were searched."""
    digest: str
    """Of the files' names, sizes and times."""
    surroundings: str
    """The same of all that lies in their folders. While it holds, no slice or companion has joined."""


class Stamps:
    """As a container, it holds all files that the jobs read. An input is read early only if it must be."""

    def __init__(
        self,
        jobs: Iterable[Job],
        earlier: Callable[[Job], Stamp | None],
        record: Callable[[Job, Stamp], None],
        outputs: Collection[Path],
    ) -> None:
        """`outputs` are the `plain` paths that batches write to, which do not count as surroundings."""
        self._unsurveyed = list({job.data_key: job for job in jobs}.values())
        self._earlier, self._record, self._outputs = earlier, record, outputs
        self._output_folders = {up for at in {path.parent for path in outputs} for up in (at, *at.parents)}
        self._digests: dict[object, str | None] = {}
        self._listings: dict[Path, str] = {}
        self._surveying = threading.Lock()
        self.known = Inputs(*(path for job in self._unsurveyed for path in job.paths))
        self._surroundings(self.known)  # before any reading, so that what arrives meanwhile counts as new

    def digest(self, job: Job) -> str | None:
        """Of the job's input as it is now. None if that is not known yet, and so matches no earlier run."""
        key = job.data_key
        if key not in self._digests:
            self._digests.setdefault(key, None)
            if earlier := self._earlier(job):
                now = self._stamp(inputs := Inputs(*earlier.read))
                if now == earlier:
                    self._learn(job, inputs, now)
                elif now.digest == earlier.digest:  # only the readers know if the newcomer matters
                    self._survey(job)
        return self._digests[key]

    def load(self, job: Job) -> Any:
        with collecting_inputs() as inputs:
            try:
                data = load_data(job)
            except SkiagraphError:
                self._learn(job, inputs, None)
                raise
        stamp = self._stamp(inputs)
        self._learn(job, inputs, stamp)
        if stamp != self._earlier(job):
            self._record(job, stamp)
        return data

    def __contains__(self, path: object) -> bool:
        with self._surveying:
            while self._unsurveyed and path not in self.known:
                job = self._unsurveyed.pop()
                if self.digest(job) is None:
                    self._survey(job)
            return path in self.known

    def _survey(self, job: Job) -> None:
        with suppress(SkiagraphError), collecting_notes():  # its own jobs will tell
            self.load(job)

    def _learn(self, job: Job, inputs: Inputs, stamp: Stamp | None) -> None:
        self.known.report(*inputs)
        self._digests[job.data_key] = stamp.digest if stamp else None

    def _stamp(self, inputs: Inputs) -> Stamp:
        # A store's reader opens few of its chunks, and a manifest could not list them all.
        chunks = "".join(sorted(map(_chunks, filter(stores.is_store, set(map(plain, inputs.folders))))))
        return Stamp(
            frozenset(map(plain, inputs)), _digest(inputs.files) + chunks, self._surroundings(inputs)
        )

    def _surroundings(self, inputs: Inputs) -> str:
        folders = sorted({*map(plain, inputs.folders), *(plain(path).parent for path in inputs.files)})
        return _hashed([self._listing(folder) for folder in folders])

    def _listing(self, folder: Path) -> str:
        if folder not in self._listings:
            others = Inputs()
            with suppress(OSError):
                for path in set(folder.iterdir()) - self._output_folders:
                    if not is_among(path, self._outputs):
                        others.report(path)
            self._listings[folder] = _digest(others.files) + _hashed(sorted(f.name for f in others.folders))
        return self._listings[folder]


def plain(path: Path) -> Path:
    """Absolute and without "..", as a manifest's paths come back."""
    return Path(os.path.abspath(path))  # noqa: PTH100 (resolve would ask the disk for each of many outputs)


def is_among(path: Path, outputs: Collection[Path]) -> bool:
    """An output's header or voxels have its name with a further suffix."""
    return path in outputs or path.parent / path.stem in outputs


def _digest(files: Mapping[Path, os.stat_result]) -> str:
    return _hashed(sorted((path.name, one.st_size, one.st_mtime_ns) for path, one in files.items()))


def _chunks(store: Path) -> str:
    """Of the names, sizes and times of a store's files. A sum needs no order, and so no list of them."""
    statuses = ((path.relative_to(store).as_posix(), status_of(path)) for path in stores.files_in(store))
    return _hashed(
        [sum(int(_hashed([name, one.st_size, one.st_mtime_ns]), 16) for name, one in statuses if one)]
    )


def _hashed(values: Sequence[object]) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]
