"""Which reader a path goes to: by its first bytes where the format has a signature, else by its suffix."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from skiagraph.core.errors import FileError
from skiagraph.core.files import reading
from skiagraph.core.inputs import report_input
from skiagraph.core.provenance import is_result, without_results
from skiagraph.files import archives, text
from skiagraph.files.source import regular_file
from skiagraph.terrain.formats import arrays, ascii_grids, gdal, srtm, xyz
from skiagraph.terrain.formats.raster import Hints, Raster

# A folder's tiles are its files of the first of these groups that it has, since previews and notes lie about.
_TILE_SUFFIXES = (
    (".tif", ".tiff", ".hgt", ".asc"),
    (".xyz",),
    (".zip", ".gz", ".bz2"),
    (".png", ".webp", ".pngraw"),
    (".npy", *arrays.RAW_TYPES),
    (".csv", ".txt"),
)
SUFFIXES = tuple(suffix for group in _TILE_SUFFIXES for suffix in group)
_MAX_ARCHIVE_DEPTH = 2  # a download of several zipped tiles


def read_all(paths: list[Path], hints: Hints, depth: int = 0) -> Iterator[Raster]:
    """Every grid that the files, folders and archives hold. `depth` counts the archives around them."""
    for path in without_results(paths) if len(paths) > 1 else paths:
        if depth == 0:
            report_input(path)
        with reading(path, "an elevation model"):
            if path.is_dir():
                tiles = _tiles(path, path.name)
                report_input(*(path / above for tile in tiles for above in tile.relative_to(path).parents))
                yield from read_all(tiles, hints, depth)
            else:
                yield from _read(path, hints, depth)


def _read(path: Path, hints: Hints, depth: int) -> Iterator[Raster]:
    with regular_file(path).open("rb") as file:
        head = file.read(4096)
    if (packing := archives.detect(path, head)) is None:
        raster = _read_plain(path, head, hints)
        if depth == 0:
            report_input(*raster.companions)
        yield raster
        return
    if depth == _MAX_ARCHIVE_DEPTH:
        raise FileError(f"{path.name} is an archive inside {depth} others. Unpack them first.")
    with archives.extracted(path, packing, paperwork=True) as folder:
        members = _tiles(folder, path.name) if packing == "zip" else list(folder.iterdir())
        yield from read_all(members, hints, depth + 1)


def _read_plain(path: Path, head: bytes, hints: Hints) -> Raster:
    suffix = path.suffix.lower()
    if suffix == ".hgt":
        return srtm.read(path)
    if suffix in arrays.RAW_TYPES:
        return arrays.read_raw(path, hints)
    if head.startswith(gdal.TIFF_SIGNATURES):
        return gdal.read(path, "GTiff", hints)
    if head.startswith(b"\x89PNG"):
        return gdal.read(path, "PNG", hints)
    if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
        return gdal.read(path, "WEBP", hints)
    if head.startswith(b"\x93NUMPY"):
        return arrays.read_npy(path)
    if hints.shape:
        return arrays.read_raw(path, hints)
    if head.startswith((b"\xff\xd8\xff", b"GIF8")) or head[4:8] == b"ftyp":
        raise FileError(f"{path.name} is a photograph or a picture, not a grid of heights.")
    with text.opened(path) as stream:
        start = stream.read(len(head))
    if "\0" in start or suffix in (".tif", ".tiff", ".png", ".webp", ".npy", ".zip", ".gz"):
        raise FileError(
            f"{path.name} is no elevation model that can be read here: GeoTIFF, ASCII grid, SRTM .hgt, "
            "PNG or RAW heightmap, Terrain-RGB, XYZ text or .npy."
        )
    return ascii_grids.read(path) if ascii_grids.has_header(start) else xyz.read(path)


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
            found = [path for path in files if path.suffix.lower() in group]
            if found := [path for path in found if group != _TILE_SUFFIXES[-1] or _opens_with_numbers(path)]:
                yield found


def _opens_with_numbers(path: Path) -> bool:
    """Whether a text file is data, and not a licence or a read-me."""
    with path.open("rb") as file:
        head = file.read(4096)
    return ascii_grids.has_header(text.decode(head)) or sum(map(head.count, b"0123456789")) > len(head) / 5
