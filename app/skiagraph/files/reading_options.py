"""The keywords of a reader, from which commands and the window make their options."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from skiagraph.core.errors import SkiagraphError, collecting_notes, note

Form = Literal[
    "length", "lengths", "counts", "index", "number", "range", "text", "path", "choice", "yes or no", "switch"
]

_TYPES = tuple(f"{kind}{bits}" for kind in ("uint", "int", "float") for bits in (8, 16, 32, 64))


@dataclass(frozen=True)
class ReadingOption:
    keyword: str
    title: str
    form: Form
    help: str
    choices: tuple[str, ...] = ()
    flag_name: str = ""

    def flag(self, of: str = "") -> str:
        """Of the input, or of a further file such as the "labels"."""
        return "--" + f"{of}-" * bool(of) + (self.flag_name or self.keyword.replace("_", "-"))


LAYOUT = (
    ReadingOption(
        "shape", "Raw size", "counts", "samples along each axis of a headerless file", (), "raw-size"
    ),
    ReadingOption(
        "dtype",
        "Raw type",
        "choice",
        "its samples, such as uint8, int16 or float32",
        tuple(name for name in _TYPES if name != "float8"),
        "raw-type",
    ),
    ReadingOption(
        "byte_order", "Byte order", "choice", "its byte order (default: little)", ("little", "big")
    ),
    ReadingOption("header_bytes", "Header bytes", "index", "bytes to skip at its start"),
)
"""Of any file that has no header."""


@contextmanager
def naming_options_of(of: str, options: Iterable[ReadingOption]) -> Iterator[None]:
    """While a further file is read, such as the "labels", messages name its own options."""
    flags = {option.flag(): option.flag(of) for option in options}

    def renamed(message: str) -> str:
        return re.sub(r"(?<!\S)--[a-z-]+", lambda match: flags.get(match[0], match[0]), message)

    try:
        with collecting_notes() as notes:
            yield
    except SkiagraphError as error:
        error.args = (renamed(str(error)),)
        raise
    for message in notes:
        note(renamed(message))
