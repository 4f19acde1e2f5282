"""Points from a table with columns for x and y, or for longitude and latitude."""

import csv
import io
import math
import re
from pathlib import Path

import numpy as np

from skiagraph.core.errors import FileError
from skiagraph.core.libraries import library
from skiagraph.files.numbers import samples_with_points
from skiagraph.files.text import read_text
from skiagraph.terrain.features.model import Features
from skiagraph.terrain.features.names import distinct
from skiagraph.terrain.grid.geography import epsg

_LINES_ABOVE_HEADER = 20
# Degrees come first: a table that has both may have its x and y in any system.
_AXES = (("longitude|long?|lng", "latitude|lat"), ("x|easting|east", "y|northing|north"))
_HEADING = r"[#\s]*(point_)?({})(_?coord\w*|[\s_]*([(\[].*[)\]]|deg|dd|m))?\s*"


def read_points(path: Path) -> Features:
    lines = io.StringIO(read_text(path).text, newline=None).readlines()
    start, delimiter, names, axes, in_degrees = _header(path, lines)
    reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, numbers = [], []
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        if not any(cells) or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        numbers.append(start + 1 + reader.line_num)
        if any(cells[len(names) :]):
            raise FileError(
                f"{path.name}, line {numbers[-1]} has {len(cells)} values for {len(names)} names."
            )
        rows.append(cells + [""] * (len(names) - len(cells)))
    words = samples_with_points(path.name, [row[axis] for row in rows for axis in axes])
    xy = [_coordinate(word, f"{path.name}, line {numbers[n // 2]}") for n, word in enumerate(words)]
    attributes = {
        name: np.array([row[n] for row in rows], object)
        for n, name in enumerate(distinct(names))
        if n not in axes and names[n]
    }
    points = library("shapely").points(np.reshape(xy, (-1, 2)))
    return Features(points, attributes, epsg(4326) if in_degrees else None, path.name)


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str], list[int], bool]:
    for number, line in enumerate(lines[:_LINES_ABOVE_HEADER]):
        for delimiter in ",;\t| ":
            names = [
                name.strip() for name in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            ]
            for pair in _AXES:
                found = [
                    [n for n, name in enumerate(names) if re.fullmatch(_HEADING.format(axis), name, re.I)]
                    for axis in pair
                ]
                # Parted by spaces, a title such as "Places by x and y" would pass for a header.
                if all(found) and (delimiter != " " or found[0][0] + found[1][0] == 1):
                    return number, delimiter, names, [found[0][0], found[1][0]], pair is _AXES[0]
    raise FileError(f"{path.name} needs a first line that names its columns: x,y or longitude,latitude.")


def _coordinate(word: str, origin: str) -> float:
    try:
        if math.isfinite(number := float(word.removesuffix("°"))):
            return number
    except ValueError:
        pass
    raise FileError(f"{origin} has {word[:40]!r} for a coordinate, which must be a plain decimal number.")
