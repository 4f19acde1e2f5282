"""Writing CSV that a spreadsheet opens as it was meant."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from skiagraph.core.files import reading, replacing
from skiagraph.core.progress import report

_FORMULA = re.compile(r"(?![-+]\d+([.,]\d+)?([eE][-+]?\d+)?\Z)(\s*[-=+@]|[\t\r])")
_ROWS_AT_A_TIME = 2**14


def as_text(cell: str) -> str:
    """What a spreadsheet would run as a formula gets an apostrophe."""
    return "'" + cell if _FORMULA.match(cell) else cell


@contextmanager
def _writing(path: Path, header: Sequence[str], texts: Sequence[str] = ()) -> Iterator[IO[str]]:
    plain = all(text.isascii() for text in (*header, *texts))
    encoding = "ascii" if plain else "utf_8_sig"  # without the mark, Excel garbles all but ASCII
    with (
        replacing(path) as scratch,
        scratch.open("w", encoding=encoding, errors="replace", newline="") as file,
    ):
        csv.writer(file).writerow(map(as_text, header))
        yield file


def write_numbers(path: Path, columns: Mapping[str, np.ndarray]) -> None:
    """Fractions have 10 digits, and those of float32 have 8."""
    forms = (
        "%d" if one.dtype.kind in "iu" else f"%.{min(2 * one.itemsize, 10)}g" for one in columns.values()
    )
    line, count = ",".join(forms) + "\r\n", len(next(iter(columns.values())))
    with _writing(path, [*columns]) as file:
        for start in range(0, count, _ROWS_AT_A_TIME):
            report(start / count)
            rows = zip(
                *(one[start : start + _ROWS_AT_A_TIME].tolist() for one in columns.values()), strict=True
            )
            file.writelines(map(line.__mod__, rows))


def write_joined(path: Path, parts: Mapping[Path, Mapping[str, str]]) -> None:
    """The rows of tables that `write_numbers` wrote, each after the texts that its table is given."""
    headers = {}
    for part in parts:
        with _rows(part) as rows:
            headers[part] = next(rows)
    names = list(dict.fromkeys(name for header in headers.values() for name in header))
    leading = list(dict.fromkeys(name for texts in parts.values() for name in texts))
    header = [f"{name}_given" if name in names else name for name in leading] + names
    with _writing(path, header, [text for texts in parts.values() for text in texts.values()]) as file:
        for part, texts in parts.items():
            report()
            first = [as_text(texts.get(name, "")) for name in leading]
            places = [headers[part].index(name) if name in headers[part] else None for name in names]
            with _rows(part) as rows:
                next(rows)
                lines = (first + ["" if at is None else row[at] for at in places] for row in rows)
                csv.writer(file).writerows(lines)


@contextmanager
def _rows(path: Path) -> Iterator[Iterator[list[str]]]:
    with reading(path, "a table"):
        file = path.open(encoding="utf_8_sig", newline="")
    with file:
        yield csv.reader(file)
