"""A kind of data, such as a volume, with all that the application does with its files."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from importlib import import_module
from pathlib import Path
from typing import Any, Generic, TypeVar

from skiagraph.core.errors import note
from skiagraph.files.reading_options import ReadingOption

D = TypeVar("D")
Facts = dict[str, Any]


class Claim(IntEnum):
    """How sure a kind is that files are its own. Among weaker claims than `CONTENT`, the user chooses."""

    NONE = 0
    POSSIBLE = 1
    LIKELY = 2
    CONTENT = 3
    """What the file holds shows it."""
    NAME = 4
    """The suffix belongs to this kind alone."""
    BOTH = 5
    """The suffix shows which use of a shared container it is, as for MINC in NetCDF."""


def plain_rows(facts: Facts) -> Iterable[tuple[str, Any]]:
    return ((name.replace("_", " "), value) for name, value in facts.items())


@dataclass(frozen=True, eq=False, kw_only=True)
class InputKind(Generic[D]):
    """A package that defines a kind of data holds one, as `KIND` in its `kind.py`.

    This much serves a further input. A workspace's own data needs a `Kind`.
    """

    key: str
    """Its name in `--as`, in projects and in `load_sample`."""
    name: str
    """With its article, for messages."""
    title: str
    patterns: str
    """Under that title, the files that a dialog offers."""
    load: Callable[..., D]
    """Takes the paths of a file, a folder or several files, and reading options by keyword."""
    options: Sequence[ReadingOption] = ()
    axes: str = ""
    """Those of its samples, as people write them: "xyz"."""
    length_unit: str = ""

    @property
    def keywords(self) -> set[str]:
        return set(list(inspect.signature(self.load).parameters)[1:])

    def taken(self, path: Path, options: Mapping[str, Any]) -> dict[str, Any]:
        """The options that `load` knows. The others get a warning."""
        known = self.keywords
        if unused := [name.replace("_", " ") for name in options if name not in known]:
            note(f"{path.name} is {self.name}, which takes no {' or '.join(unused)}.")
        return {name: value for name, value in options.items() if name in known}


@dataclass(frozen=True, eq=False, kw_only=True)
class Kind(InputKind[D]):
    claim: Callable[[list[Path]], Claim]
    """Of a file, a folder, or several files that are opened as one."""
    describe: Callable[..., Facts]
    """Takes what `load` does, and gives the JSON values that `skiagraph info` prints."""
    keep: Callable[[D, Callable[[str], Path]], dict[str, Any]]
    """Writes data that is in no file, to the path for a suffix. Returns the options that read it back."""
    rows: Callable[[Facts], Iterable[tuple[str, Any]]] = field(default=plain_rows)
    """The facts as labels and values, for people."""
    not_kept: Callable[[D], Mapping[str, Any]] = field(default=lambda data: {})
    """What `keep` cannot write, as values for the parameters of those names."""
    adopt: Callable[[Any], D | None] = field(default=lambda thing: None)
    """A script's object as data, if it is of this kind."""
    implied_by: Sequence[str] = ()
    """Reading options that show files to be of this kind, whatever they look like."""


def kind_in(package: str) -> Any:
    return import_module(f"skiagraph.{package}.kind").KIND
