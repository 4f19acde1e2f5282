"""A CSV file whose header names options and whose rows give their values."""

import csv
import io
import re
from collections.abc import Callable, Collection
from pathlib import Path

from skiagraph.core.errors import FileError, note
from skiagraph.core.files import reading
from skiagraph.core.inputs import report_input
from skiagraph.files.numbers import doubtful, with_point
from skiagraph.files.text import read_text
from skiagraph.jobs.batches.sweeps import MOST_ROWS, Row, plain_name

_LINES_ABOVE_HEADER = 20
_NUMBER = re.compile(r"[-−]?\d+[.,]\d+")
# Units that a header may add to a name. Any other is no option's, so its column is refused.
_UNIT = re.compile(r"(_?[(\[](°|deg|degrees|mm|m|px|kev)[)\]]|_(°|deg|degrees|mm))$")
# How spreadsheets label a row that sums up the others. Some options take "mean" as a value.
_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(total[se]?|totaal)|gesamt(summe|ergebnis)?|summe|somme|合计|合計|итого"
)
_STATISTIC = re.compile(r"sum|mean|average|avg|mittelwert|moyenne")


def read_table(
    path: Path,
    options: Collection[str],
    labels: Collection[str] = (),
    is_option: Callable[[str], bool] | None = None,
) -> list[Row]:
    """The header is the first line that names an option or a label. Titles above it are skipped."""
    known = {*options, *labels}
    report_input(path)
    with reading(path, "a table"):
        text = read_text(path).text
        if "\0" in text:
            raise ValueError("it is not text; save it as CSV")
        lines = io.StringIO(text, newline=None).readlines()
        if is_option:  # for names that cannot be listed
            words = re.findall(r"[\w.-]+", "".join(lines[:_LINES_ABOVE_HEADER]))
            known.update(filter(is_option, map(plain_name, words)))
        start, delimiter, names = _header(path, lines, known)
        reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
        rows: list[Row] = []
        for cells in reader:
            if not any(map(str.strip, cells)):
                continue
            origin = f"{path.name}, line {start + 1 + reader.line_num}"
            if cells[0].startswith("# ") and (names[0] in options or len(cells) < len(names)):
                note(f"{origin} is left out as a comment.")
            elif rows and (label := _summary_label(names, cells, known)):
                note(f"{origin} is left out, since {label!r} marks a summary. To render it, rename it.")
            else:
                rows.append(Row(_values(names, cells, known, origin), origin))
    if not 0 < len(rows) <= MOST_ROWS:
        raise FileError(f"{path.name} has {len(rows):,} rows under its header, and needs 1 to {MOST_ROWS:,}.")
    if delimiter != ",":
        _settle_commas(rows, known)
    return rows


def _summary_label(names: list[str], cells: list[str], known: Collection[str]) -> str | None:
    """The row's first filled cell, if that says "Total" or the like."""
    for name, cell in zip(names, map(str.strip, cells), strict=False):
        if word := cell.lower().rstrip(": "):
            return (
                cell if _TOTAL.fullmatch(word) or (name not in known and _STATISTIC.fullmatch(word)) else None
            )
    return None


def _settle_commas(rows: list[Row], known: Collection[str]) -> None:
    """Beside a 2,5 the cell 1,500 is one and a half, and 1.500 may be that or fifteen hundred."""
    cells = [
        (row, name, cell)
        for row in rows
        for name, cell in row.values.items()
        if name in known and _NUMBER.fullmatch(cell)
    ]
    doubt = doubtful([cell for *_, cell in cells])
    for row, name, cell in cells:
        if cell == doubt and "." in cell:
            raise FileError(
                f"{row.origin}: {cell} is ambiguous in a table with decimal commas. "
                "Save it without thousands separators."
            )
        if not doubt and re.search(r",\d{3}$", cell):  # its option does not see the other cells
            row.values[name] = with_point(cell)


def _header(path: Path, lines: list[str], known: Collection[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:_LINES_ABOVE_HEADER]):
        readings = {delimiter: _names(line, delimiter) for delimiter in ",;\t|"}
        delimiter = max(readings, key=lambda one: sum(name in known for name in readings[one]))
        names = readings[delimiter]
        if twice := [name for name in names if name in known and names.count(name) > 1]:
            raise FileError(f"{path.name} has two columns named {twice[0]}.")
        if any(name in known for name in names):
            return number, delimiter, names
    raise FileError(f"{path.name} needs a first line that names its columns after the command's options.")


def _names(line: str, delimiter: str) -> list[str]:
    # NumPy's savetxt writes its header as a comment.
    cells = next(csv.reader([line.lstrip("# ")], delimiter=delimiter, skipinitialspace=True), [])
    return [_UNIT.sub("", plain_name(cell)) for cell in cells]


def _values(names: list[str], cells: list[str], known: Collection[str], origin: str) -> dict[str, str]:
    cells = [cell.strip() for cell in cells]
    if any(cells[len(names) :]):
        raise FileError(f"{origin} has {len(cells)} values, and the header has {len(names)} names.")
    cells += [""] * (len(names) - len(cells))
    values = {name: cell for name, cell in zip(names, cells, strict=False) if name}
    if empty := [name for name, cell in values.items() if not cell and name in known]:
        raise FileError(f"{origin} has no value for {empty[0]}.")
    return values
