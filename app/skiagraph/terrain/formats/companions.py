"""The small files that lie beside a raster: its header, its world file, its .prj and its .aux.xml."""

import glob
import os
import re
from pathlib import Path

from skiagraph.core.errors import FileError, note
from skiagraph.core.files import reading
from skiagraph.core.inputs import refuse_input
from skiagraph.files.archives import report_used
from skiagraph.files.numbers import with_point
from skiagraph.files.text import read_text
from skiagraph.terrain.formats.raster import Raster
from skiagraph.terrain.grid.geography import parsed

_HEADER = re.compile(rb"\A\W*ENVI\b|^\s*ncols\s", re.I | re.M)
_SAMPLES = {
    ".hdr": ("", ".bil", ".bip", ".bsq", ".flt", ".dem", ".img", ".dat", ".bin", ".raw", ".envi"),
    ".sgrd": (".sdat",),
    ".rdc": (".rst",),
}


def is_header(head: bytes) -> bool:
    """Whether a .hdr file is ENVI's or Esri's. Those of Analyze and NIfTI are not."""
    return _HEADER.search(head) is not None


def header_of(path: Path) -> bytes | None:
    """The start of the ENVI or Esri header that the file is, or has beside it."""
    for name in (stem + suffix for stem in (path.stem, path.name) for suffix in (".hdr", ".HDR")):
        if os.path.isfile(found := path.with_name(name)):  # noqa: PTH113 (is_file raises for an overlong name)
            with found.open("rb") as file:
                if is_header(head := file.read(4096)):
                    return head
    return None


def samples_of(path: Path) -> Path:
    """The file that a header describes, which is the one that GDAL opens. Any other file is its own."""
    if (suffixes := _SAMPLES.get(path.suffix.lower())) is None:
        return path
    for found in sorted(path.parent.glob(glob.escape(path.stem) + "*")):
        if found.name[len(path.stem) :].lower() in suffixes and found.is_file():
            report_used(found)
            return found
    raise FileError(f"{path.name} is only a header, and the file with its heights is not beside it.")


def beside(raster: Raster, *names: str) -> Path | None:
    """The first of `names` in the raster's folder, with its suffix in either case."""
    for name in names:
        stem, dot, suffix = name.rpartition(".")
        for spelling in (suffix.lower(), suffix.upper()):
            if (found := raster.path.with_name(stem + dot + spelling)).is_file():
                raster.companions.append(found)
                return found
    return None


def complete(raster: Raster) -> None:
    """Fill in the transform, coordinate system and no-data value where the raster itself has none."""
    path = raster.path
    if found := beside(raster, path.name + ".aux.xml"):
        with reading(found, "a raster's auxiliary XML"):
            _read_auxiliary(found, raster)
    if raster.is_ours:  # files that share only its stem belong to another raster, or to an earlier one
        return
    suffix = path.suffix or ".tif"
    worlds = [path.stem + ending for ending in (suffix[:2] + suffix[-1] + "w", suffix + "w", ".wld")]
    if raster.transform is None and (found := beside(raster, *worlds)):
        with reading(found, "a world file of six numbers"):
            a, d, b, e, x, y = map(float, with_point(_text(found)).split())
        raster.transform = a, b, x - (a + b) / 2, d, e, y - (d + e) / 2  # it names the first cell's centre
    if raster.crs is None and (found := beside(raster, path.stem + ".prj")):
        raster.crs = coordinate_system(found, _text(found))


def remove_stale(path: Path) -> None:
    """Delete what a GIS kept of the file that `path` replaced, as GDAL's writers do. It would show the old
    overviews, statistics, mask and place."""
    for suffix in (".aux.xml", ".aux.XML", ".ovr", ".OVR", ".msk", ".MSK", ".msk.ovr"):
        if os.path.lexists(stale := path.with_name(path.name + suffix)):
            refuse_input(stale)
            try:
                stale.unlink()
            except OSError as error:
                raise FileError(
                    f"{path.name} is written, but {stale.name} describes the file before it and cannot be "
                    f"removed: {error.strerror}. Delete it before you open the result."
                ) from error


def _text(path: Path) -> str:
    return read_text(path).text.strip()


def _read_auxiliary(path: Path, raster: Raster) -> None:
    from defusedxml import ElementTree

    if not (text := _text(path)):
        return
    root = ElementTree.fromstring(text, forbid_dtd=True)
    if raster.transform is None and (numbers := root.findtext("GeoTransform")):
        c, a, b, f, d, e = map(float, numbers.split(","))
        raster.transform = a, b, c, d, e, f
    if raster.crs is None and (wkt := root.findtext("SRS")):
        raster.crs = coordinate_system(path, wkt)
    if raster.nodata is None and (nodata := root.findtext("PAMRasterBand/NoDataValue")):
        raster.nodata = float(nodata)


def coordinate_system(path: Path, text: str) -> str | None:
    from rasterio.errors import CRSError

    try:
        return parsed(text).to_wkt()
    except CRSError:
        wkt = _from_arcinfo(text)
    if wkt is None:
        note(f"{path.name} describes no known coordinate system, and is ignored.")
    return wkt


def _from_arcinfo(text: str) -> str | None:
    """ArcInfo's older keyword format, which rasterio parses only as the companion of a grid."""
    from rasterio.io import MemoryFile

    grid = b"ncols 1\nnrows 1\nxllcorner 1\nyllcorner 1\ncellsize 1\n0\n"
    with MemoryFile(grid, filename="grid.asc") as file:
        folder = file.name.split("/")[-2]
        with MemoryFile(text.encode(), dirname=folder, filename="grid.prj"), file.open("AAIGrid") as dataset:
            return dataset.crs.to_wkt() if dataset.crs else None
