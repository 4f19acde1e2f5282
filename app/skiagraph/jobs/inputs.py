"""A workspace's further inputs, such as labels: the files that its parameters name."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from skiagraph.core.errors import collecting_notes, note
from skiagraph.core.inputs import Versions, collecting_inputs
from skiagraph.core.params import Input, Params, specs
from skiagraph.files.kinds import InputKind, kind_in
from skiagraph.files.reading_options import ReadingOption, naming_options_of


@dataclass(frozen=True)
class NamedInput:
    field: str
    mark: Input
    path: Path | None
    options: Mapping[str, Any]
    """All that it can be read with, given or not."""

    @property
    def kind(self) -> InputKind:
        return kind_in(self.mark.package)

    @property
    def reading_options(self) -> list[ReadingOption]:
        return [option for option in self.kind.options if option.keyword in self.options]

    def load(self) -> Any:
        with naming_options_of(self.mark.name, self.reading_options):
            return self.kind.load([self.path], **self.options, **dict(self.mark.fixed))


def named_input(params: Params, field: str) -> NamedInput:
    mark, path = specs(type(params))[field].input, getattr(params, field)
    assert mark
    options = dict(getattr(params, mark.options)) if mark.options else {}
    return NamedInput(field, mark, Path(path) if path else None, options)


def named_inputs(params: Params) -> list[NamedInput]:
    """Also those for which no file is given."""
    return [named_input(params, name) for name, spec in specs(type(params)).items() if spec.input]


def given_inputs(params: Params) -> list[NamedInput]:
    return [one for one in named_inputs(params) if one.path]


def files_named(params: Params) -> dict[str, Path]:
    """By field."""
    return {one.field: one.path for one in named_inputs(params) if one.path}


def inputs_key(params: Params) -> str:
    """Equal for parameters whose inputs are read alike."""
    return repr([(one.field, str(one.path), one.options) for one in given_inputs(params)])


def load_inputs(params: Params) -> dict[str, Any]:
    """By name, as a renderer takes them."""
    return {one.mark.name: one.load() for one in given_inputs(params)}


class Reading(NamedTuple):
    asked: NamedInput
    data: Any
    files: Versions
    notes: list[str]


class KeptInputs:
    """The window's. What it shows and what it exports come from one reading, though the files may change."""

    def __init__(self) -> None:
        self.readings: dict[str, Reading] = {}
        """By field."""

    def load(self, params: Params) -> dict[str, Any]:
        """As `load_inputs` does."""
        readings = {one.field: self._reading(one) for one in given_inputs(params)}
        self.readings = readings
        for text in (text for reading in readings.values() for text in reading.notes):
            note(text)
        return {reading.asked.mark.name: reading.data for reading in readings.values()}

    def _reading(self, asked: NamedInput) -> Reading:
        if (kept := self.readings.get(asked.field)) and kept.asked == asked:
            return kept
        with collecting_inputs() as read, collecting_notes() as notes:
            return Reading(asked, asked.load(), read.versions, notes)

    def copy(self) -> "KeptInputs":
        """For a job that goes on while the window loads others."""
        return copy.copy(self)
