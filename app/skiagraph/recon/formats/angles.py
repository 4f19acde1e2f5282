"""Lists of angles, from Python or from a text file."""

import csv
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from skiagraph.core.errors import FileError, ParameterError
from skiagraph.core.files import PathLike, reading
from skiagraph.core.inputs import report_input
from skiagraph.core.paths import as_path
from skiagraph.files import text
from skiagraph.files.numbers import with_point
from skiagraph.files.source import regular_file
from skiagraph.recon.scan import MOST_VIEWS

_MOST_BYTES = 200 * MOST_VIEWS
_MOST_TITLES = 20
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?", re.I)


def could_be_radians(angles: np.ndarray) -> bool:
    return bool(np.ptp(angles) < 6.4)


def are_usable(angles: np.ndarray) -> bool:
    return bool(angles.size and (abs(angles) < 1e9).all() and np.ptp(angles) > 0)


def listed(given: PathLike | Sequence[float]) -> np.ndarray:
    """In degrees."""
    if isinstance(given, str | os.PathLike):
        angles, name = _column(path := as_path(given)), f"The angles in {path.name}"
    else:
        try:
            angles, name = np.array(given, float), "The angles"
        except (TypeError, ValueError):
            raise ParameterError("angles must be numbers of degrees, or the path of a text file.") from None
    if angles.ndim != 1 or not are_usable(angles):
        raise ParameterError(f"{name} must be a list of finite numbers that are not all the same.")
    if could_be_radians(angles):
        raise ParameterError(
            f"{name} span only {np.ptp(angles):.3g}, as radians would. Give them in degrees."
        )
    return angles


def lines_of(path: Path) -> list[str]:
    """Without remarks and marks."""
    report_input(path)
    if regular_file(path).stat().st_size > _MOST_BYTES:
        raise FileError(f"{path.name} is over {_MOST_BYTES // 10**6} MB, the limit for a list of angles.")
    with reading(path, "a list of angles"):
        return [
            re.sub(r"^\s*#.*|\s#.*|[°\[\]]", " ", line) for line in text.read_text(path).text.splitlines()
        ]


def rows_of(name: str, lines: list[str]) -> list[list[float]]:
    """The numbers that follow any lines of words."""
    cells = [[cell for cell in re.split(r",*(?:[\s;:\"']|$)|^,+", line) if cell] for line in lines]
    if _commas_separate([row for row in cells if row and _NUMBER.match(row[0])]):
        cells = [[part for cell in row for part in cell.split(",") if part] for row in cells]
    rows: list[list[float]] = []
    for index, row in enumerate(cells):
        if row and all(map(_NUMBER.fullmatch, row)):
            rows.append([float(with_point(cell)) for cell in row])
        elif row and len(rows) < 2:
            rows.clear()
        elif row:
            raise _no_angle(name, index, lines[index])
    return rows


def _no_angle(name: str, index: int, found: str) -> FileError:
    return FileError(f"Line {index + 1} of {name} has {found.strip()[:40]!r} in place of an angle.")


def _commas_separate(rows: list[list[str]]) -> bool:
    """Rather than mark decimals. "1,0" and "2,4" are a picture's number and its angle if the former count."""
    if any(re.search(r",.*[,.]|\..*,", cell) for row in rows for cell in row):
        return True
    pairs = [re.fullmatch(r"(\d{1,9}),(-?(?:0|[1-9]\d{0,8}))", " ".join(row)) for row in rows]
    table = np.array([pair.groups() for pair in pairs if pair], float)
    return len(table) == len(rows) > 1 and _counts(table[:, 0]) and np.ptp(table[:, 1]) > 0


def _counts(column: np.ndarray) -> bool:
    return bool(column[0] in (0, 1) and (np.diff(column) == 1).all())


def _column(path: Path) -> np.ndarray:
    lines = lines_of(path)
    if (headed := _headed(path.name, lines)) is not None:
        return np.array(headed)
    rows = rows_of(path.name, lines)
    if len(rows) < 2 or len({*map(len, rows)}) > 1:
        return np.array([number for row in rows for number in row])
    columns = np.array(rows).T
    if len(columns) == 1 or (len(columns) == 2 and _counts(columns[0])):
        return columns[-1]
    raise FileError(f"{path.name} has {len(columns)} columns. Head that of the angles with the word angle.")


def _headed(name: str, lines: list[str]) -> list[float] | None:
    """The column that is headed as the angles. The others may hold anything."""
    for start, line in enumerate(lines[:_MOST_TITLES]):
        mark = next((mark for mark in "\t;," if mark in line), " ")
        rows = csv.reader(lines[start:], delimiter=mark, skipinitialspace=True)
        titles = [title for title in next(rows) if not (mark == " " and title.startswith("("))]
        named = [
            at for at, title in enumerate(titles) if re.match(r"(.*[ _])?(angle|theta|deg)", title, re.I)
        ]
        if len(titles) < 2 + (mark == " ") or not named:  # two words may be a title, such as "Angle list"
            continue
        table = {index: row for index, row in enumerate(rows, start + 1) if "".join(row).strip()}
        cells = {index: "".join(row[named[0] : named[0] + 1]).strip() for index, row in table.items()}
        # Else it was a title above the numbers.
        if (
            sum(len(row) >= len(titles) and bool(_NUMBER.fullmatch(cells[at])) for at, row in table.items())
            > 1
        ):
            for index, cell in cells.items():
                if not _NUMBER.fullmatch(cell):
                    raise _no_angle(name, index, cell)
            return [float(with_point(cell)) for cell in cells.values()]
    return None
