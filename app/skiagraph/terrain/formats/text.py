"""Long text files of numbers, read a piece at a time."""

import codecs
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from skiagraph.core.errors import FileError
from skiagraph.core.progress import report

_PIECE = 2**20
_MAX_LINE = 2**26
_VOIDS = {"", "null", "na", "n/a", "*", "nodata", "1.#qnan", "-1.#ind", "-nan(ind)"}


def encoding_of(head: bytes) -> str:
    return "utf-16" if head[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"


def pieces(path: Path) -> Iterator[str]:
    """The text in runs of whole lines. Only numbers matter, so letters that do not decode are replaced."""
    size = path.stat().st_size
    with path.open("rb") as file, io.TextIOWrapper(file, encoding_of(file.peek()), "replace") as text:
        while piece := text.read(_PIECE):
            rest = text.readline(_MAX_LINE)
            if len(rest) == _MAX_LINE:
                raise FileError(f"{path.name} has a line of over {_MAX_LINE >> 20} MiB.")
            report(file.tell() / size)
            # Editors put in typeset minus signs, and DOS ended a file with Ctrl-Z.
            yield (piece + rest).replace("−", "-").replace("\x1a", "")


def numbers(path: Path, words: Sequence[str]) -> np.ndarray:
    """The words as float64, with NaN for the usual spellings of no data."""
    try:
        return np.array(words, float)
    except ValueError:
        return np.array([_number(path, word) for word in words])


def _number(path: Path, word: str) -> float:
    try:
        return float(word)
    except ValueError:
        if word.strip().lower() in _VOIDS:
            return np.nan
        raise FileError(f"{path.name} has {word[:40]!r} where a number should be.") from None
