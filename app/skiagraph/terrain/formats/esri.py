"""Esri ASCII grids. GDAL's reader takes a word that is no number for 0, so this one is ours."""

import itertools
import re
from pathlib import Path

import numpy as np

from skiagraph.core.errors import FileError
from skiagraph.terrain.formats import companions
from skiagraph.terrain.formats.raster import Raster, as_values, check_shape
from skiagraph.terrain.formats.text import numbers, pieces

_ENTRY = re.compile(
    r"\s*(?:#.*\n\s*)*(ncols|nrows|[xy]llc(?:orner|enter|entre)|cellsize|dx|dy|nodata(?:_value)?)"
    r"[^\S\n]*[=:]?[^\S\n]*(\S+)",
    re.IGNORECASE,
)


def has_header(text: str) -> bool:
    return _ENTRY.match(text) is not None


def read(path: Path) -> Raster:
    texts = (piece.replace(",", ".") for piece in pieces(path))
    header, rest = _header(path, next(texts, ""))
    dx, dy = (header.get(key, header.get("cellsize")) for key in ("dx", "dy"))
    if dx is None or dy is None or not {"ncols", "nrows"} <= header.keys():
        missing = next(key for key in ("ncols", "nrows", "cellsize") if key not in header)
        raise FileError(f"{path.name} is no Esri ASCII grid: its header has no {missing}.")
    if not (header["nrows"].is_integer() and header["ncols"].is_integer()):
        raise FileError(f"{path.name} needs whole numbers for ncols and nrows.")
    if not (dx > 0 and dy > 0):
        raise FileError(f"{path.name} gives its cells a size of {dx:g} by {dy:g}. Both must be above 0.")
    rows, columns = int(header["nrows"]), int(header["ncols"])
    check_shape(path.name, rows, columns)
    needs = f"its header's {columns:,} x {rows:,} cells need {rows * columns:,}"
    if 2 * rows * columns > path.stat().st_size:
        raise FileError(
            f"{path.name} is cut short: {needs} values, which {path.stat().st_size:,} bytes cannot hold."
        )

    west = header["xllcenter"] - dx / 2 if "xllcenter" in header else header.get("xllcorner", 0.0)
    south = header["yllcenter"] - dy / 2 if "yllcenter" in header else header.get("yllcorner", 0.0)
    raster = Raster(path, np.empty((rows, columns), np.float32), (dx, 0, west, 0, -dy, south + rows * dy))
    raster.nodata = header.get("nodata")
    companions.complete(raster)
    flat, count = raster.values.reshape(-1), 0
    for text in itertools.chain([rest], texts):
        part = as_values(numbers(path, text.split()), raster.nodata)
        if count + part.size <= flat.size:
            flat[count : count + part.size] = part
        count += part.size
    if count != flat.size:
        raise FileError(f"{path.name} holds {count:,} values, but {needs}.")
    return raster


def _header(path: Path, text: str) -> tuple[dict[str, float], str]:
    """The header's values by lower-case key, and the text after it."""
    header, end = {}, 0
    while entry := _ENTRY.match(text, end):
        key = entry[1].lower().replace("centre", "center").removesuffix("_value")
        header[key], end = float(numbers(path, [entry[2]])[0]), entry.end()
    return header, text[end:]
