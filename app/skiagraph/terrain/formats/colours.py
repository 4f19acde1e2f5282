"""Colour pictures: grey heightmaps saved as RGB, and the two encodings of web elevation tiles."""

import math
import re

import numpy as np

from skiagraph.core.errors import FileError, note
from skiagraph.terrain.formats.raster import Encoding, Raster
from skiagraph.terrain.grid.geography import epsg

# Metres for one step of red, and for black.
_ENCODINGS: dict[Encoding, tuple[float, float]] = {
    "terrain-rgb": (6553.6, -10000),
    "terrarium": (256, -32768),
}
_EQUATOR_M = 2 * math.pi * 6378137


def decode(raster: Raster, planes: np.ndarray, void: np.ndarray, encoding: Encoding | None) -> None:
    """Fill `raster` from the red, green and blue planes of a picture."""
    red, green, blue = planes
    raster.nodata = None
    if encoding is None and (((red == green) & (green == blue)) | void).all():
        raster.values[:] = np.where(void, np.nan, red)
        raster.white = np.iinfo(planes.dtype).max
        return
    fitting = (name for name in _ENCODINGS if _fits(_heights(planes, void, name), red, name))
    encoding = (encoding or next(fitting, None)) if planes.dtype == np.uint8 else None
    if encoding is None:
        raise FileError(
            f"{raster.path.name} is a colour picture, not a grid of heights. "
            "If it is an 8-bit elevation tile, give --encoding terrain-rgb or terrarium. "
            "A photo is loaded as a drape."
        )
    raster.values[:] = _heights(planes, void, encoding)
    raster.metres_per_unit = 1.0
    if raster.transform is None:
        _place_tile(raster)


def _heights(planes: np.ndarray, void: np.ndarray, encoding: Encoding) -> np.ndarray:
    per_red, black = _ENCODINGS[encoding]
    level = planes[0] + planes[1] / 256 + planes[2] / 65536
    return np.where(void | (level == 0), np.nan, level * per_red + black)  # black pads the edge of coverage


def _fits(heights: np.ndarray, red: np.ndarray, encoding: Encoding) -> bool:
    """Whether these are heights on Earth that run on smoothly where red steps, as no photograph's do."""
    valid = heights[~np.isnan(heights)]
    if valid.size == 0 or valid.min() < -11100 or valid.max() > 8900:
        return False
    jumps = np.concatenate([np.diff(heights, axis=axis)[np.diff(red, axis=axis) != 0] for axis in (0, 1)])
    jumps = np.abs(jumps[~np.isnan(jumps)])
    return jumps.size == 0 or bool(np.median(jumps) < 0.75 * _ENCODINGS[encoding][0])


def _place_tile(raster: Raster) -> None:
    """Web tiles are saved as ZOOM/X/Y.png or ZOOM-X-Y.png, which gives their place in Web Mercator."""
    name = raster.path.absolute().as_posix()
    found = re.search(r"(?<!\d)(\d{1,2})([/_.-])(\d+)\2(\d+)(?:@\dx)?\.\w+$", name)
    rows, columns = raster.values.shape
    if not found or rows != columns:
        return
    zoom, x, y = map(int, found.group(1, 3, 4))
    if zoom > 24 or max(x, y) >= 2**zoom:
        return
    side = _EQUATOR_M / 2**zoom
    raster.transform = side / rows, 0, x * side - _EQUATOR_M / 2, 0, -side / rows, _EQUATOR_M / 2 - y * side
    raster.crs = epsg(3857)
    note(f"The place and the cell size are taken from the file's name, as a web tile of zoom {zoom}.")
