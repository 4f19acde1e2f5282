"""From what the files hold to a `Terrain`: no-data, orientation, units and scale."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal, get_args

import numpy as np

from skiagraph.core.errors import FileError, ParameterError, note
from skiagraph.core.files import PathLike, reading
from skiagraph.core.paths import as_paths
from skiagraph.core.questions import HeightmapQuestion, LayoutQuestion
from skiagraph.terrain.formats import mosaic
from skiagraph.terrain.formats.raster import Encoding, HeightUnit, Hints, Raster
from skiagraph.terrain.formats.readers import read_all
from skiagraph.terrain.formats.spool import spooled
from skiagraph.terrain.grid import geography
from skiagraph.terrain.grid.geography import METRES_PER, Georeference, Survey
from skiagraph.terrain.grid.pieces import strips
from skiagraph.terrain.grid.voids import Voids, extremes
from skiagraph.terrain.model import Terrain

KEEPING_VOIDS = "If they are real heights, give --no-guess-voids."


def load_terrain(
    path: PathLike | Iterable[PathLike],
    *,
    cell_size: float | tuple[float, float] | None = None,
    height_range: tuple[float, float] | None = None,
    height_unit: HeightUnit | None = None,
    nodata: float | None = None,
    guess_voids: bool = True,
    variable: str | None = None,
    encoding: Encoding | None = None,
    shape: tuple[int, int] | None = None,
    dtype: str | None = None,
    byte_order: Literal["little", "big"] | None = None,
    header_bytes: int | None = None,
) -> Terrain:
    """Open an elevation model. Several paths, a folder or a zip of adjacent tiles open as one mosaic.

    Heights that would take over a quarter of the memory, or 8 GiB, stay in a temporary file on the disk.

    cell_size: in metres, as one number or as (between rows, between columns). It overrides the file's,
        and is the size of the cells that a point cloud is gridded to.
    height_range: the heights in metres of black and of white, for a heightmap of grey levels.
    height_unit: the unit of the file's heights, where it is not recorded or is wrong.
    nodata: a value that marks cells without data, besides the one that the file names.
    guess_voids: also take as no data what is walled off as no real ground is, and its resampled fringe.
    variable: the name of the grid with the heights, in a NetCDF file or a GeoPackage that has several.
    encoding: how an RGB tile holds heights, where that is not recognised.
    shape, dtype, byte_order, header_bytes: the layout of a headerless file; `shape` is (rows, columns).
    """
    paths, header_bytes = as_paths(path), header_bytes or 0
    _check_choice("height_unit", height_unit, get_args(HeightUnit))
    _check_choice("encoding", encoding, get_args(Encoding))
    _check_choice("byte_order", byte_order, ("little", "big"))
    if shape is not None and len(shape) != 2:
        raise ParameterError(f"A heightmap's shape is two numbers, rows and columns, not {shape}.")
    if header_bytes < 0:
        raise ParameterError(f"header_bytes cannot be {header_bytes}: it should be 0 or more.")
    if height_range is not None and not (len(height_range) == 2 and np.isfinite(height_range).all()):
        raise ParameterError(f"The height range must be two numbers, not {height_range}.")
    try:
        tiles = spooled(
            read_all(paths, Hints(encoding, shape, dtype, byte_order, header_bytes, variable, cell_size))
        )
    except LayoutQuestion as question:
        if not question.path.exists():  # it was unpacked from the archive, which is what to open again
            question.path = paths[0]
        raise
    with reading(paths[0], "an elevation model"):
        name = paths[0].name if len(paths) == 1 else f"{paths[0].name} and {len(paths) - 1} more"
        voids = voids_of(tiles[0], cell_size, height_unit) if guess_voids else None
        for tile in tiles:
            clear_voids(tile.values, nodata, voids)
        raster = mosaic.join(tiles)
        several = len(tiles) > 1
        del tiles, tile  # they take as much room as the mosaic
        if voids and several:  # a void's wall may be a tile's edge
            voids.clear(raster.values)
        if voids:
            voids.tell(name, KEEPING_VOIDS)
        raster.nodata = nodata if raster.nodata is None else raster.nodata
        if raster.nodata is None and voids and voids.levels:
            raster.nodata = voids.levels[0]
        raster.path = paths[0]
        raster.unshear()
        return _terrain(raster, name, cell_size, height_range, height_unit)


def _check_choice(name: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise ParameterError(f"{name} cannot be {value!r}: it should be one of {', '.join(choices)}.")


def voids_of(
    raster: Raster, cell_size: float | tuple[float, float] | None, unit: HeightUnit | None
) -> Voids | None:
    """None where nothing is to be guessed: in grey levels, and in our own files."""
    if raster.white or raster.is_ours:
        return None
    cell_m, likely_unit, on_earth = geography.rough_scale(raster.transform or (1, 0, 0, 0, 1, 0), raster.crs)
    with suppress(TypeError, ValueError):  # `Terrain` will say what is wrong with it
        cell_m = cell_m if cell_size is None else float(np.max(cell_size))
    return Voids(
        cell_m, METRES_PER[unit] if unit else raster.metres_per_unit or likely_unit, on_earth, raster.nodata
    )


def clear_voids(values: np.ndarray, nodata: float | None, voids: Voids | None) -> None:
    """Turn into NaN the user's no-data value, those near float32's limit, and what `voids` finds."""
    for rows in strips(values.shape):
        part = values[rows]
        if nodata is not None:
            with np.errstate(over="ignore"):
                part[part == np.float32(nodata)] = np.nan
        if max(map(abs, extremes(part))) > 1e30:
            part[np.abs(part) > 1e30] = np.nan
    if voids:
        voids.clear(values)


def surveyed(
    raster: Raster, name: str, low: float, high: float, *, sized: bool
) -> tuple[Survey, Georeference | None]:
    """The ground under a raster whose values run from `low` to `high`. `sized`: a cell size is given."""
    if math.isnan(low):
        raise FileError(f"{name} holds no heights: every cell is no-data.")
    shape, crs = raster.values.shape, raster.crs
    if raster.transform is None:
        if not sized:
            raise HeightmapQuestion(raster.path, shape, raster.white)
        return Survey((1, 1)), None
    _, transform = raster.north_up()
    if crs is None and not sized and geography.seems_in_degrees(shape, transform, high - low):
        note(f"{name} names no coordinate system and seems to be in degrees. If not, give --cell-size.")
        crs = geography.epsg(4326)
    ground = geography.survey(name, shape, transform, crs, sized=sized)
    return ground, Georeference(raster.transform, crs, raster.nodata)


def _terrain(
    raster: Raster,
    name: str,
    cell_size: float | tuple[float, float] | None,
    height_range: tuple[float, float] | None,
    height_unit: HeightUnit | None,
) -> Terrain:
    ground, reference = surveyed(raster, name, *extremes(raster.values), sized=cell_size is not None)
    metres_per_unit = 1.0
    if height_range is not None:
        _spread_levels(raster, name, *height_range)
    else:
        metres_per_unit = metres_per_height_unit(raster, name, height_unit, ground.metres_per_map_unit)
        if metres_per_unit != 1:
            raster.values *= metres_per_unit
    if raster.white == 255:
        note(f"{name} has only 256 levels, whose terraces cast false shadows. A 16-bit export has none.")
    return Terrain(
        raster.north_up()[0] if reference else raster.values,
        ground.cell_size_m if cell_size is None else cell_size,
        latitude=ground.latitude,
        longitude=ground.longitude,
        true_north=ground.true_north,
        metres_per_unit=metres_per_unit,
        radius_km=ground.radius_km,
        row_cell_size_m=ground.row_cell_size_m if cell_size is None else None,
        georeference=reference,
        name=name,
    )


def _spread_levels(raster: Raster, name: str, black_m: float, white_m: float) -> None:
    if not raster.white:
        low, high = extremes(raster.values)
        if low < 0 or high > 1:
            raise ParameterError(f"{name} holds heights, not grey levels, so it takes no height range.")
    raster.values *= (white_m - black_m) / (raster.white or 1)
    raster.values += black_m


def metres_per_height_unit(
    raster: Raster, name: str, chosen: HeightUnit | None, metres_per_map_unit: float
) -> float:
    if chosen:
        return METRES_PER[chosen]
    if raster.metres_per_unit:
        return raster.metres_per_unit
    if raster.white:
        note(f"The grey levels of {name} are taken as metres. Give --height-range LOW HIGH to scale them.")
    elif geography.is_foot(metres_per_map_unit):
        note(f"{name} is mapped in feet, so its heights are taken as feet too. If not, give --height-unit m.")
        return metres_per_map_unit
    return 1.0
