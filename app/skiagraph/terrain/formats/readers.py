"""Which reader a path goes to: by its first bytes where the format has a signature, else by its suffix."""

import itertools
import tempfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from skiagraph.core.errors import FileError
from skiagraph.core.files import reading
from skiagraph.core.inputs import report_input
from skiagraph.core.provenance import is_result, without_results
from skiagraph.files import archives, text
from skiagraph.files.source import regular_file
from skiagraph.terrain.formats import arrays, ascii_grids, companions, gdal, lidar, srtm, xyz
from skiagraph.terrain.formats.raster import Hints, Raster
from skiagraph.terrain.grid.geography import is_rotated

GIS_SUFFIXES = (
    *(".bil", ".bip", ".bsq", ".flt", ".adf", ".sdat", ".rst", ".grd", ".nc", ".nc4", ".jp2", ".gpkg"),
    *(".dem", ".dt0", ".dt1", ".dt2", ".bt", ".hf2", ".ter", ".gxf", ".bag", ".sigdem", ".grb", ".grb2"),
)
"""Of the rasters that only GDAL reads. It knows them by their content, so other names open too."""
# A folder's tiles are its files of the first of these groups that it has, since previews and notes lie about.
_TILE_SUFFIXES = (
    (".tif", ".tiff", ".hgt", ".asc"),
    (".xyz",),
    (*(suffix for suffix in GIS_SUFFIXES if suffix != ".gpkg"), ".img"),
    (".hdr",),
    lidar.SUFFIXES,
    (".vrt",),
    (".zip", ".gz", ".bz2", ".sg-grd-z"),
    (".gpkg",),  # which is as often the index of the tiles
    (".png", ".webp", ".pngraw"),
    (".npy", *arrays.RAW_TYPES),
    (".csv", ".txt"),
)
SUFFIXES = tuple(suffix for group in _TILE_SUFFIXES for suffix in group)
_MAX_ARCHIVE_DEPTH = 2  # a download of several zipped tiles


def read_all(paths: list[Path], hints: Hints) -> Iterator[Raster]:
    """One at a time, so that a large region need not be held."""
    rotated = None
    for index, raster in enumerate(_rasters(paths, hints)):
        if raster.transform and is_rotated(raster.values.shape, raster.transform):
            rotated = raster.path.name
        if rotated and index:
            raise FileError(
                f"{rotated} is a rotated grid, which opens only alone. Join the tiles with gdalwarp."
            )
        yield raster


def _rasters(paths: list[Path], hints: Hints) -> Iterator[Raster]:
    """Every grid that the files, folders and archives hold. All their point clouds make one."""
    clouds: list[Path] = []
    with ExitStack() as stack:
        for path, depth in stack.enter_context(closing(_files(paths, 0))):
            with reading(path, "an elevation model"):
                if not _head(path).startswith(lidar.SIGNATURE):
                    raster = _read(path, hints)
                    if depth == 0:
                        report_input(*raster.companions)
                    yield raster
                elif depth:  # it must outlast its archive's folder
                    kept = stack.enter_context(tempfile.TemporaryDirectory(prefix="skiagraph-"))
                    clouds.append(lidar.moved(path, Path(kept)))
                else:
                    clouds.append(path)
        if clouds:
            with reading(clouds[0], "a point cloud"):
                yield lidar.read(clouds, hints.cell_size)


def _files(paths: list[Path], depth: int) -> Generator[tuple[Path, int], None, None]:
    """Each file, with the count of archives around it. An unpacked one lasts until the next is asked for."""
    for path in without_results(paths) if len(paths) > 1 else paths:
        if depth == 0:
            report_input(path)
        with reading(path, "an elevation model"):
            if path.is_dir():
                tiles = _tiles(path, path.name)
                report_input(*(path / above for tile in tiles for above in tile.relative_to(path).parents))
                yield from _files(tiles, depth)
            elif (packing := archives.detect(path, _head(path))) is None:
                yield companions.samples_of(path), depth
            elif depth == _MAX_ARCHIVE_DEPTH:
                raise FileError(f"{path.name} is an archive inside {depth} others. Unpack them first.")
            else:
                with archives.extracted(path, packing, paperwork=True) as folder:
                    members = _tiles(folder, path.name) if packing == "zip" else list(folder.iterdir())
                    yield from _files(members, depth + 1)


def _head(path: Path) -> bytes:
    with regular_file(path).open("rb") as file:
        return file.read(4096)


def _read(path: Path, hints: Hints) -> Raster:
    suffix, head = path.suffix.lower(), _head(path)
    if suffix in (".epw", ".geojson", ".shp"):
        raise FileError(f"{path.name} holds no heights. Open the elevation model first, and then this.")
    if suffix == ".hgt":
        return srtm.read(path)
    if suffix in arrays.RAW_TYPES and (hints.shape or not companions.header_of(path)):
        return arrays.read_raw(path, hints)
    if head.startswith(b"\x93NUMPY"):
        return arrays.read_npy(path)
    if hints.shape and not head.startswith((*gdal.TIFF_SIGNATURES, b"\x89PNG", b"RIFF")):
        return arrays.read_raw(path, hints)
    if head.startswith((b"\xff\xd8\xff", b"GIF8")) or head[4:8] == b"ftyp":
        raise FileError(f"{path.name} is a photograph or a picture, not a grid of heights.")
    with text.opened(path) as stream:
        start = stream.read(len(head))
    if ascii_grids.has_header(start) and "\0" not in start:
        return ascii_grids.read(path)
    if ("\0" in start or suffix not in (".xyz", ".csv", ".txt")) and (driver := gdal.driver_of(path)):
        return gdal.read(path, driver, hints)
    named = suffix in (".tif", ".tiff", ".png", ".webp", ".npy", ".zip", ".gz")
    if named or "\0" in start or start.lstrip().startswith(("<", "{")):
        raise FileError(
            f"{path.name} is no elevation model that can be read here: its format is unknown, its header is "
            "missing, or it points to data elsewhere. If GDAL reads it, make a GeoTIFF with gdal_translate."
        )
    return xyz.read(path)


def _tiles(folder: Path, name: str) -> list[Path]:
    """The first group that holds more than our own results, which must not hide the tiles."""
    results: list[list[Path]] = []
    for found in _groups(folder):
        if not all(map(is_result, found)):
            return without_results([*itertools.chain(*results), *found])
        results.append(found)
    if not results:
        raise FileError(f"{name} holds no elevation model.")
    return results[0]


def _groups(folder: Path) -> Iterator[list[Path]]:
    """Three levels down reach the ZOOM/X/Y.png of web tiles. Shallower files come first."""
    for pattern in ("*", "*/*", "*/*/*", "*/*/*/*"):
        # macOS leaves a hidden twin of each file in archives and on foreign disks.
        files = sorted(path for path in folder.glob(pattern) if path.is_file() and path.name[0] != ".")
        for group in _TILE_SUFFIXES:
            if found := [path for path in files if path.suffix.lower() in group and _is_tile(path)]:
                yield found


def _is_tile(path: Path) -> bool:
    match path.suffix.lower():
        case ".adf":  # an Arc/Info grid is a folder of them
            return path.name.lower() == "hdr.adf"
        case ".hdr":
            return companions.header_of(path) is not None
        case suffix:
            return suffix not in _TILE_SUFFIXES[-1] or _opens_with_numbers(path)


def _opens_with_numbers(path: Path) -> bool:
    """Whether a text file is data, and not a licence or a read-me."""
    with path.open("rb") as file:
        head = file.read(4096)
    return ascii_grids.has_header(text.decode(head)) or sum(map(head.count, b"0123456789")) > len(head) / 5
