"""LAS and LAZ point clouds, gridded to the surface that light meets: the highest return in each cell.

The points are read twice, a chunk at a time: for their extent and density, and then for their heights.
"""

import io
import math
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.errors import FileError, ParameterError, collecting_notes, note
from skiagraph.core.files import reading
from skiagraph.core.libraries import library
from skiagraph.core.progress import report
from skiagraph.files import text
from skiagraph.files.archives import report_used
from skiagraph.terrain.formats import companions
from skiagraph.terrain.formats.raster import Raster, check_shape
from skiagraph.terrain.grid import geography
from skiagraph.terrain.grid.geography import METRES_PER
from skiagraph.terrain.grid.holes import fill_holes

SIGNATURE = b"LASF"
SUFFIXES = (".las", ".laz")

_POINTS_PER_READ = 2**20
_NOISE = (7, 18)  # low and high, in the ASPRS classes
_PULSES_PER_CELL = 1.5  # with fewer, many cells hold only a wall's or the ground's return, or none
_ROUND_SIZES = (1, 2, 2.5, 5, 10)
_HOLE_SPACINGS = 4
_WKT, _KEYS, _DOUBLES, _WORDS = 2112, 34735, 34736, 34737  # records; the last three are GeoTIFF's tags
_VERTICAL_UNIT_KEY = 4099
_UNITS = {9001: "m", 9002: "ft", 9003: "us-ft"}
_EMPTY = np.empty((0, 0), np.float32)


def read(paths: Sequence[Path], cell_size: float | tuple[float, float] | None) -> Raster:
    """One grid for all the tiles, whose lines lie at whole multiples of the cell size, in metres."""
    raster, *others = map(_header, paths)
    for other in others:
        if _system(other) != _system(raster):
            raise FileError(
                f"{raster.path.name} and {other.path.name} cannot be joined: their coordinate systems differ."
            )
    low, high, area_per_pulse = _extent(paths)
    metres = _metres_per_map_unit(raster, *(low + high) / 2)
    spacing_m = math.sqrt(area_per_pulse * metres.prod())
    cell_m = _checked(_round_up(spacing_m * _PULSES_PER_CELL**0.5) if cell_size is None else cell_size)
    dx, dy = step = cell_m / metres
    (west, south), (east, north) = (map(int, np.floor(corner / step)) for corner in (low, high))
    shape = north - south + 1, east - west + 1
    check_shape(f"In cells of {cell_m[0]:g} m, {raster.path.name}", *shape)
    raster.values = np.full(shape, np.nan, np.float32)
    raster.transform = float(dx), 0.0, float(west * dx), 0.0, float(-dy), float((north + 1) * dy)
    for path in paths:
        for x, y, z, _ in _points(path):
            rows, columns = north - np.floor(y / dy).astype(int), np.floor(x / dx).astype(int) - west
            np.fmax.at(raster.values.reshape(-1), rows * shape[1] + columns, z.astype(np.float32))
    fill_holes(raster.values, math.ceil(max(_HOLE_SPACINGS * spacing_m / cell_m.min(), 2) / 2))
    if cell_size is None:
        apart = np.format_float_positional(spacing_m, 2, fractional=False, trim="-")
        note(
            f"The pulses of {raster.path.name} are about {apart} m apart, so they are gridded to "
            f"cells of {cell_m[0]:g} m. --cell-size sets another size."
        )
    return raster


def moved(path: Path, folder: Path) -> Path:
    """Take an unpacked tile, and its .prj, to another temporary folder."""
    for prj in filter(Path.is_file, (path.with_suffix(".prj"), path.with_suffix(".PRJ"))):
        shutil.copy(prj, folder)
    return Path(shutil.move(path, folder))


def _system(raster: Raster) -> tuple[Any, float | None]:
    return raster.crs and geography.parsed(raster.crs), raster.metres_per_unit


def _checked(cell_size: Any) -> np.ndarray:
    """Along x, then along y."""
    sizes = np.asarray(cell_size)
    if (
        sizes.dtype.kind not in "iuf"
        or sizes.shape not in ((), (2,))
        or not all(0 < s < math.inf for s in sizes.flat)
    ):
        raise ParameterError(f"The cell size must be one or two positive numbers, not {cell_size}.")
    return np.broadcast_to(sizes, 2)[::-1].astype(float)


def _round_up(size: float) -> float:
    decade = 10.0 ** math.floor(math.log10(size))
    return next(factor * decade for factor in _ROUND_SIZES if factor * decade >= size)


def _metres_per_map_unit(raster: Raster, x: float, y: float) -> np.ndarray:
    """Along x, then along y."""
    tiny = 2.0**-16
    with collecting_notes():  # the whole grid is surveyed later
        ground = geography.survey(raster.path.name, (1, 1), (tiny, 0, x, 0, -tiny, y), raster.crs, sized=True)
    return np.array(ground.cell_size_m[::-1]) / tiny


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    laspy, _ = library("laspy"), library("lazrs")
    with reading(path, "a LAS or LAZ point cloud"), laspy.open(path) as reader:
        header = reader.header
        needed = header.offset_to_point_data + header.point_count * header.point_format.size
        if not header.are_points_compressed and path.stat().st_size < needed:
            raise FileError(
                f"{path.name} is cut short: its {header.point_count:,} points need {needed:,} bytes."
            )
        yield reader


def _points(path: Path) -> Iterator[tuple[np.ndarray, ...]]:
    """The x, y and z of those that are neither noise nor withheld, and which are first returns."""
    with _opened(path) as reader:
        for chunk in reader.chunk_iterator(_POINTS_PER_READ):
            report(reader.points_read / reader.header.point_count)
            kept = ~np.isin(np.asarray(chunk.classification), _NOISE) & (np.asarray(chunk.withheld) == 0)
            if kept.any():
                x, y, z = (np.asarray(axis)[kept] for axis in (chunk.x, chunk.y, chunk.z))
                yield x, y, z, np.asarray(chunk.return_number)[kept] <= 1


def _extent(paths: Sequence[Path]) -> tuple[np.ndarray, np.ndarray, float]:
    """The least and the greatest x and y, and the area for each pulse where there are any."""
    tiles = [tile for tile in map(_coverage, paths) if tile]
    if not tiles:
        raise FileError(f"{paths[0].name} holds no points, or only noise and withheld ones.")
    lows, highs, areas = zip(*tiles, strict=True)
    return np.min(lows, axis=0), np.max(highs, axis=0), float(np.median(areas))


def _coverage(path: Path, box: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray, float] | None:
    """The same three for one tile, whose points fill a `box` of these sides. None if no point is kept.

    Along a coast or a flight line the box is partly empty, and where lines overlap it is crowded. So pulses
    are counted in small squares, and the median of those that have any is taken.
    """
    with _opened(path) as reader:
        sides = (reader.header.maxs - reader.header.mins)[:2] if box is None else box
        area = sides.prod() / max(reader.header.point_count, 1)
    side = 4 * math.sqrt(area) if 0 < area < math.inf else 4.0
    corners, counted = [], []
    for x, y, _, first in _points(path):
        corners += [(x.min(), y.min()), (x.max(), y.max())]
        squares = (np.floor(x / side).astype(int) << 32) + np.floor(y / side).astype(int)
        counted.append(np.unique(squares[first] if first.any() else squares, return_counts=True))
    if not corners:
        return None
    low, high = np.min(corners, axis=0), np.max(corners, axis=0)
    if box is None and not np.allclose(sides, high - low, rtol=0.5, atol=0):  # the header's is wrong
        return _coverage(path, high - low)
    squares, counts = np.concatenate(counted, axis=1)
    return low, high, side**2 / np.median(np.bincount(np.unique(squares, return_inverse=True)[1], counts))


def _header(path: Path) -> Raster:
    """The coordinate system and the unit of height, with no grid yet."""
    with _opened(path) as reader:
        header = reader.header
        records = {
            record.record_id: record.record_data_bytes()
            for record in [*header.vlrs, *(header.evlrs or [])]
            if record.user_id == "LASF_Projection"
        }
        raster = Raster(path, _EMPTY, (1, 0, 0, 0, -1, 0))
        wkt = text.decode(records.get(_WKT, b"").strip(b"\0")).strip("' \n")
        if wkt and (header.global_encoding.wkt or _KEYS not in records):
            raster.crs = companions.coordinate_system(path, wkt)
            raster.metres_per_unit = geography.metres_per_vertical_unit(wkt)
        elif _KEYS in records:
            raster.crs, raster.metres_per_unit = _from_keys(records)
    companions.complete(raster)
    report_used(*raster.companions)
    return raster


def _from_keys(records: dict[int, bytes]) -> tuple[str | None, float | None]:
    """GDAL reads GeoTIFF keys, a projection's own terms included, once they are put in a TIFF."""
    import rasterio
    import tifffile

    directory = np.frombuffer(records[_KEYS], "<u2").reshape(-1, 4)
    keys = directory[1:][directory[1:, 0] > 0]  # some writers pad them
    numbers = [*directory[0, :3].tolist(), len(keys), *keys.ravel().tolist()]
    tags: list[Any] = [
        (_KEYS, "H", len(numbers), numbers),
        (33550, "d", 3, (1, 1, 0)),
        (33922, "d", 6, (0,) * 6),
    ]
    if doubles := np.frombuffer(records.get(_DOUBLES, b""), "<f8").tolist():
        tags.append((_DOUBLES, "d", len(doubles), doubles))
    if words := records.get(_WORDS):
        tags.append((_WORDS, "s", 0, words.replace(b"\0", b"|")))
    tifffile.imwrite(tiff := io.BytesIO(), np.zeros((1, 1), np.uint8), extratags=tags)
    with (
        rasterio.Env(GTIFF_REPORT_COMPD_CS="YES"),
        rasterio.MemoryFile(tiff.getvalue()) as file,
        file.open(driver="GTiff") as dataset,
    ):
        wkt = dataset.crs.to_wkt() if dataset.crs else None
    # Files in feet often name a vertical system that is defined in metres, so the unit's own key decides.
    unit = next((_UNITS.get(value) for key, _, _, value in keys.tolist() if key == _VERTICAL_UNIT_KEY), None)
    return wkt, METRES_PER[unit] if unit else geography.metres_per_vertical_unit(wkt)
