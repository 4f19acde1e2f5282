"""What a folder's outputs were made from, as JSON Lines: a header, and then a line for each output.

Lines are appended as outputs are finished, so a killed batch loses nothing. An output's last line counts.
"""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from skiagraph.core.errors import FileError
from skiagraph.core.files import reading, replacing
from skiagraph.core.params import Params
from skiagraph.jobs.batches.stamps import input_stamp
from skiagraph.jobs.job import Job

NAME = "skiagraph-manifest.jsonl"
_HEADER = {"format": "skiagraph-manifest", "version": 1}

Entry = dict[str, Any]


@dataclass(frozen=True)
class Output:
    """One file of a batch."""

    path: Path
    jobs: Sequence[Job]
    """Only a movie has several."""
    values: Mapping[str, str]
    """What sweeps and tables gave it."""


class Manifest:
    def __init__(self, folder: Path) -> None:
        self.path, self._folder = folder / NAME, folder
        self._inputs: dict[object, Entry] = {}
        self._entries, self._untidy = self._read()

    def _read(self) -> tuple[dict[str, Entry], bool]:
        """The entries by output, and whether any lines are torn or superseded."""
        with reading(self.path, "a manifest"):
            lines = self.path.read_bytes().splitlines(keepends=True) if self.path.exists() else []
        if not lines:
            return {}, False
        header, *entries = map(_parsed, lines)
        if header.get("format") != _HEADER["format"]:
            raise FileError(f"{self.path} is not a Skiagraph manifest. Move it away, or write elsewhere.")
        if header.get("version") != _HEADER["version"]:
            raise FileError(
                f"{self.path} has format version {header.get('version')}, and this Skiagraph reads "
                f"version {_HEADER['version']}. Update Skiagraph, or write to another folder."
            )
        found = {entry["output"]: entry for entry in entries if isinstance(entry.get("output"), str)}
        return found, len(found) < len(entries) or not lines[-1].endswith(b"\n")

    def is_finished(self, output: Output) -> bool:
        """Whether the file is as it was written, from the inputs as they are and with these parameters."""
        described = [self._input(job) for job in output.jobs]  # stamped now, before they are read
        entry = self._entries.get(self._name(output.path))
        if not entry or "error" in entry or entry.get("file") != _file_stamp(output.path):
            return False
        records = entry.get("frames", [entry])
        return (
            isinstance(records, list)
            and len(records) == len(output.jobs)
            and all(map(_describes, records, output.jobs, described))
        )

    def record(self, output: Output, **results: Any) -> None:
        """`results` are `facts`, `notes` and `error`."""
        entry: Entry = {"output": self._name(output.path), "values": dict(output.values)}
        records = [self._record_of(job) for job in output.jobs]
        entry |= records[0] if output.jobs[0].output else {"frames": records}
        entry |= {name: value for name, value in results.items() if value}
        if "error" not in entry:
            entry["file"] = _file_stamp(output.path)
        self._untidy |= entry["output"] in self._entries
        self._append(entry)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Superseded lines are dropped at the start and at the end."""
        self._tidy()
        if not self.path.exists() or not self.path.stat().st_size:
            self._append(_HEADER)
        try:
            yield
        finally:
            self._tidy()

    def _tidy(self) -> None:
        if self._untidy:
            entries = self._read()[0].values()
            with replacing(self.path) as scratch, scratch.open("wb") as file:
                file.writelines(map(_line, [_HEADER, *entries]))
            self._untidy = False

    def _append(self, entry: Entry) -> None:
        try:
            with self.path.open("ab") as file:
                file.write(_line(entry))
        except OSError as error:
            raise FileError(f"{self.path} cannot be written: {error.strerror}.") from error

    def _record_of(self, job: Job) -> Entry:
        record = {
            "workspace": job.workspace,
            "input": self._input(job),
            "params": job.params.model_dump(mode="json"),
        }
        return record | ({"view": job.view.model_dump(mode="json")} if job.view else {})

    def _input(self, job: Job) -> Entry:
        if job.data_key not in self._inputs:
            source = job.source
            self._inputs[job.data_key] = {
                "paths": [self._name(path) for path in source.paths],
                "options": json.loads(json.dumps(dict(source.options), default=str)),
                "stamp": input_stamp([*source.paths, *job.side_files], without=self._folder),
            }
        return self._inputs[job.data_key]

    def _name(self, path: Path) -> str:
        try:
            return Path(os.path.relpath(path, self._folder)).as_posix()
        except ValueError:  # on another drive
            return path.absolute().as_posix()


def _describes(record: Any, job: Job, described_input: Entry) -> bool:
    return (
        isinstance(record, dict)
        and (record.get("workspace"), record.get("input")) == (job.workspace, described_input)
        and _equal(record.get("params"), job.params)
        and _equal(record.get("view"), job.view)
    )


def _equal(recorded: Any, params: Params | None) -> bool:
    """A parameter that was added since has its default."""
    if recorded is None or params is None:
        return recorded is params
    with suppress(ValidationError):
        return type(params).model_validate(recorded).__dict__ == params.__dict__
    return False


def _file_stamp(path: Path) -> dict[str, int]:
    try:
        status = path.stat()
    except OSError:
        return {}
    return {"bytes": status.st_size, "modified_ns": status.st_mtime_ns}


def _line(entry: Entry) -> bytes:
    return json.dumps(entry).encode() + b"\n"


def _parsed(line: bytes) -> Entry:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return entry if isinstance(entry, dict) else {}
