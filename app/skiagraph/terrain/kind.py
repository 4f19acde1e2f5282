"""Elevation models, as a kind of data."""

import math
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from skiagraph.core.errors import FileError
from skiagraph.core.pictures import write_npy
from skiagraph.core.questions import HeightmapQuestion
from skiagraph.files import archives, text
from skiagraph.files.kinds import Claim, Facts, Kind
from skiagraph.files.reading_options import LAYOUT, ReadingOption
from skiagraph.files.source import FileBytes
from skiagraph.terrain.formats import companions, gdal, lidar, load_terrain, summarise_terrain, write_geotiff
from skiagraph.terrain.formats.ascii_grids import has_header
from skiagraph.terrain.formats.readers import GIS_SUFFIXES
from skiagraph.terrain.grid.labelled import is_labelled
from skiagraph.terrain.model import Terrain
from skiagraph.volume.folders import files_under
from skiagraph.volume.formats import PICTURE_SUFFIXES, identify
from skiagraph.volume.survey import first_picture, holds_pictures, is_map, is_one_file, survey

_SUFFIXES = (".hgt", ".asc", ".xyz", ".csv", ".r8", ".r16", ".r32", ".webp", ".pngraw")
_GIS_SUFFIXES = (*GIS_SUFFIXES, *lidar.SUFFIXES, ".vrt", ".sgrd", ".sg-grd-z", ".rdc")
_SIGNATURES = (b"EHFA_HEADER_TAG", b"CDF\1", b"CDF\2", b"<VRTDataset", lidar.SIGNATURE)
_LABELS = {
    "shape": "shape (rows, columns)",
    "dtype": "type",
    "cell_size_m": "cell size (y, x), m",
    "radius_km": "body's radius, km",
}
_OPTIONS = (
    ReadingOption("cell_size", "Cell size", "lengths", "cell size in metres: one number, or XxY"),
    ReadingOption("height_range", "Black and white", "range", "metres of black and of white in a heightmap"),
    ReadingOption(
        "height_unit", "Height unit", "choice", "the unit of the file's heights", ("m", "ft", "us-ft")
    ),
    ReadingOption("nodata", "No data", "number", "a further value that marks a cell without data"),
    ReadingOption(
        "guess_voids", "Find voids", "yes or no", "take undeclared voids as no data too (default: yes)"
    ),
    ReadingOption("variable", "Variable", "text", "which grid of a NetCDF file or a GeoPackage, by name"),
    ReadingOption(
        "encoding", "Encoding", "choice", "how RGB tiles hold heights", ("terrain-rgb", "terrarium")
    ),
    *LAYOUT,
)


def _claim(paths: list[Path]) -> Claim:
    if is_one_file(paths):
        return _claim_file(FileBytes(paths[0]))
    found = survey(paths)
    if "dicom" in found.values():
        return Claim.NONE
    if any(source.suffix in _SUFFIXES and source.suffix != ".csv" for source in found):
        return Claim.NAME
    if any(
        source.packed and source.suffix in (*_GIS_SUFFIXES, ".img") and _claim_file(source) == Claim.NAME
        for source in found
    ):
        return Claim.NAME
    files = [file for path in paths for file in (files_under(path) if path.is_dir() else [path])]
    if _are_gis_tiles({str(file): partial(file.open, "rb") for file in files}):
        return Claim.NAME
    if picture := first_picture(found):
        return _claim_tiles(picture)
    return _claim_file(next(iter(found))) if len(paths) > 1 else Claim.NONE


def _are_gis_tiles(files: Mapping[str, Callable[[], IO[Any]]]) -> bool:
    """Given how to open each name. A stack of slices may have a stray file of these formats beside it."""
    tiles = pictures = 0
    for name, opened in files.items():
        suffix = Path(name).suffix.lower()
        pictures += suffix in PICTURE_SUFFIXES
        tiles += suffix in _GIS_SUFFIXES
        if suffix in (".img", ".hdr"):  # which volumes use too
            with opened() as file:
                head = file.read(4096)
            tiles += head.startswith(_SIGNATURES) or _is_placed(head)
    return pictures <= 2 * tiles > 0


def _is_placed(header: bytes) -> bool:
    """ENVI's format also holds stacks that are no maps."""
    return companions.is_header(header) and bool(re.search(rb"(?i)map info|ncols", header))


def _claim_tiles(picture: FileBytes) -> Claim:
    """Maps, or the square colour pictures that web maps are cut into."""
    head = picture.head(32)
    web_tile = head.startswith(b"\x89PNG") and head[16:20] == head[20:24] and head[25] in (2, 6)
    return Claim.CONTENT if is_map(picture) else Claim.POSSIBLE if web_tile else Claim.NONE


def _claim_file(source: FileBytes) -> Claim:
    if source.several:
        names = [archives.inner_name(member).lower() for member in archives.members(source.path)]
        if any(name.endswith((*_SUFFIXES, ".hgt.zip")) for name in names):
            return Claim.NAME
        with zipfile.ZipFile(source.path) as archive:
            members = {one.filename: partial(archive.open, one) for one in archives.members(source.path)}
            if _are_gis_tiles(members):
                return Claim.NAME
        return _claim_tiles(source) if holds_pictures(source) else Claim.NONE
    if source.suffix in (*_SUFFIXES, *_GIS_SUFFIXES) or source.head(32).startswith(_SIGNATURES):
        return Claim.NAME
    if identify(source) in (None, "raw", "vienna", "nifti") and (header := companions.header_of(source.path)):
        return Claim.NAME if _is_placed(header) else Claim.LIKELY
    match identify(source):
        case "tiff" | "npy" | "slices":
            likely = True
        case "raw":
            likely = _is_heightmap(source)
        case "vienna":
            return Claim.CONTENT if _is_text_grid(source) else Claim.NONE
        case key:
            likely = key is None and (_is_text_grid(source) or _is_gdal_raster(source))
    return Claim.LIKELY if likely else Claim.NONE


def _is_gdal_raster(source: FileBytes) -> bool:
    """XML is not asked about, so that a flame need not wait for GDAL."""
    with suppress(FileError):
        return b"<" not in source.head(16) and gdal.driver_of(source.path) is not None
    return False


def _is_heightmap(source: FileBytes) -> bool:
    """Its name gives two sides; or it is square with an odd side, as game engines want it."""
    counts = (source.size / width for width in (2, 4))
    return bool(re.search(r"(?<![\dx])\d+x\d+(?![\dx])", source.name.lower())) or any(
        count % 2 == 1 and math.isqrt(int(count)) ** 2 == count for count in counts
    )


def _is_text_grid(source: FileBytes) -> bool:
    start = text.decode(source.head(4096))
    lines = start.count("\n") + start.count("\r")
    return has_header(start) or (
        "\0" not in start and lines > 1 and sum(map(str.isdigit, start)) > len(start) / 3
    )


def _describe(paths: list[Path], **options: Any) -> Facts:
    try:
        return asdict(summarise_terrain(paths, **options))
    except HeightmapQuestion as question:
        levels = {"height_range": (0, question.white)} if question.white else {}
        return asdict(summarise_terrain(paths, **levels | options | {"cell_size": 1})) | {"cell_size_m": None}


def _rows(facts: Facts) -> Iterator[tuple[str, Any]]:
    return ((_LABELS.get(name, name.replace("_", " ")), value) for name, value in facts.items())


def _keep(terrain: Terrain, path_for: Callable[[str], Path]) -> dict[str, Any]:
    if terrain.georeference:
        write_geotiff(path_for(".tif"), terrain.heights, terrain)
    else:
        write_npy(path_for(".npy"), terrain.heights)
    sized = terrain.has_one_cell_size or not terrain.georeference
    return {"height_unit": "m", "guess_voids": False} | ({"cell_size": terrain.cell_size_m} if sized else {})


def _not_kept(terrain: Terrain) -> dict[str, Any]:
    names = ["latitude", "longitude", *["radius_km"] * (not terrain.on_earth)]
    return {} if terrain.georeference else {name: getattr(terrain, name) for name in names}


def _adopt(thing: Any) -> Terrain | None:
    if isinstance(thing, Terrain):
        return thing
    if is_labelled(thing) and (
        thing.ndim == 2 or thing.shape[0] == 1
    ):  # rioxarray keeps an axis for its band
        return Terrain(thing)
    axes = len(thing.shape) if hasattr(thing, "shape") else np.ndim(thing)
    return Terrain(thing, (1.0, 1.0)) if axes == 2 else None


KIND = Kind(
    key="terrain",
    name="an elevation model",
    title="Elevation models",
    patterns="*.tif *.tiff *.hgt *.asc *.xyz *.csv *.txt *.png *.webp *.npy *.raw *.r8 *.r16 *.r32 "
    "*.zip *.gz *.img *.hdr " + " ".join(f"*{suffix}" for suffix in _GIS_SUFFIXES),
    claim=_claim,
    load=load_terrain,
    describe=_describe,
    rows=_rows,
    keep=_keep,
    not_kept=_not_kept,
    adopt=_adopt,
    options=_OPTIONS,
    axes="xy",
    length_unit="m",
)
