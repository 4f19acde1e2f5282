"""GDAL's virtual rasters, which may name any file or web address.

GDAL never sees the file, only a copy in memory. That has nothing but the elements listed here, and each of
its sources is a local file, tied to the one driver that was found to read it.
"""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from skiagraph.core.errors import FileError
from skiagraph.core.progress import report
from skiagraph.files import text
from skiagraph.files.archives import report_used
from skiagraph.files.source import regular_file
from skiagraph.terrain.formats import offline
from skiagraph.terrain.grid.geography import parsed

_SOURCE_DRIVERS = (
    "GTiff",
    "PNG",
    "JPEG",
    "WEBP",
    "SRTMHGT",
    "AAIGrid",
    "GRASSASCIIGrid",
    "XYZ",
    *offline.DRIVERS,
)
_DROPPED = re.compile(
    "Metadata|Overview|OverviewList|Histograms|GCPList|GDALRasterAttributeTable|CategoryNames|OpenOptions"
)
_ELEMENTS = re.compile(
    "VRTDataset|VRTRasterBand|MaskBand|GeoTransform|(Source|Target)?SRS|Description|UnitType|Offset|Scale"
    "|(Hide)?No[Dd]ataValue|ColorInterp|ColorTable|Entry|Block[XY]Size"
    "|(Simple|Complex|Averaged|KernelFiltered|NoDataFromMask)Source|Source(Filename|Band|Properties)"
    "|(Src|Dst)Rect|NODATA|UseMaskBand|Scale(Offset|Ratio)|LUT|Exponent|(Src|Dst)(Min|Max)|ColorTableComponent"
    "|MaskValueThreshold|RemappedValue|Kernel|Size|Coefs"
    "|(Image|Pixel|Line)Offset|ByteOrder"
    "|PixelFunction(Type|Arguments)|SourceTransferType|SkipNonContributingSources|BufferRadius"
    "|GDALWarpOptions|WarpMemoryLimit|ResampleAlg|WorkingDataType|Options?|SourceDataset|Band(List|Mapping)"
    "|(Src|Dst)(NoDataReal|NoDataImag|AlphaBand)|(Src|Dst)(Inv)?GeoTransform|Cutline(BlendDist)?|MaxError"
    "|(Approx|Base|GenImgProj|Reproject|Reprojection)?Transformer"
)
# GDAL takes an attribute for an element of the same name.
_ATTRIBUTES = re.compile(
    "raster[XY]Size|subClass|dataType|band|block[XY]Size|dataAxisToSRSAxisMapping|coordinateEpoch|resampling"
    "|relativeToVRT|shared|[xy](Off|Size)|normalized|name|key|src|dst|c[1-4]",
    re.I,
)
_CLASSES = (
    "",
    "VRTWarpedDataset",
    *(f"VRT{kind}RasterBand" for kind in ("Sourced", "Derived", "Raw", "Warped")),
)
_GRID_IN_FILE = re.compile(r'(?:NETCDF|GPKG):"?(.+?)"?:([^:]+)', re.I)
_ELSEWHERE = re.compile(r"[\\/]+vsi|[\\/]\?|[^\\/]{2,}:|.*<", re.I | re.S)
_MAX_DEPTH = 8


def is_vrt(head: bytes) -> bool:
    return b"<VRTDataset" in head.replace(b"\0", b"")


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    import rasterio

    with offline.guarded(path), ExitStack() as copies:
        name = _copy(path, copies, {}, 0)
        with rasterio.open(name, driver="VRT") as dataset:
            yield dataset


def _copy(path: Path, copies: ExitStack, known: dict[tuple[Path, str | None], str], depth: int) -> str:
    """The name of the checked copy. `known` has GDAL's names for the sources that were met before."""
    from defusedxml import ElementTree
    from rasterio.io import MemoryFile

    if depth > _MAX_DEPTH:
        raise FileError(f"{path.name} names itself, or lies inside more than {_MAX_DEPTH} other VRT files.")
    root = ElementTree.fromstring(text.read_text(path).text.strip(), forbid_dtd=True)
    for parent, element in list(_checked(path, root)):
        if element.tag.endswith("SRS") and element.text:
            element.text = _coordinate_system(path, element.text.strip())
        elif element.tag in ("SourceFilename", "SourceDataset"):
            report()
            source, variable = _source(path, element)
            if parent.tag == "VRTRasterBand":  # bare samples, for which any of the user's files would do
                if not source.is_relative_to(path.absolute().parent.resolve()):
                    raise FileError(f"{path.name} takes raw bytes from outside its folder: {source}.")
                name = str(source)
            elif not (name := known.get((source, variable), "")):
                with source.open("rb") as file:
                    nested = is_vrt(file.read(4096))
                name = _copy(source, copies, known, depth + 1) if nested else _tied(path, source, variable)
                known[source, variable] = name
            element.text, element.attrib = name, {"relativeToVRT": "0"}
    if depth == 0 and root.find("GeoTransform") is not None:
        _mark_gaps(root)
    return copies.enter_context(MemoryFile(tostring(root, "unicode").encode(), ext=".vrt")).name


def _checked(path: Path, parent: Element) -> Iterator[tuple[Element, Element]]:
    """Each element below `parent`, after its own parent. What does not shape the values is taken out."""
    if not _ELEMENTS.fullmatch(parent.tag):
        raise _unread(path, f"<{parent.tag}>")
    for key, value in parent.items():
        if key.lower() == "subclass" and value not in _CLASSES:
            raise _unread(path, value)
        if not (_ATTRIBUTES.fullmatch(key) or parent.tag == "PixelFunctionArguments"):
            raise _unread(path, key)
    parent[:] = [
        element
        for element in parent
        if not _DROPPED.fullmatch(element.tag) and element.get("name", "").upper() != "NUM_THREADS"
    ]
    for element in parent:
        yield parent, element
        yield from _checked(path, element)


def _unread(path: Path, what: str) -> FileError:
    return FileError(
        f"{path.name} uses {what[:80]}, which is not read here, since it could run code or use the network. "
        "If you trust the file, save it as GeoTIFF with gdal_translate."
    )


def _coordinate_system(path: Path, given: str) -> str:
    """GDAL would also take the address of one."""
    if re.fullmatch(r"EPSG:[\d+]+|WGS84|NAD(27|83)|\+proj=[-+=.,\w\s]+", given, re.I):
        return given
    if not re.match(r"\w+\[", given):
        raise _unread(path, f"the coordinate system {given!r}")
    return parsed(given).to_wkt()


def _source(path: Path, element: Element) -> tuple[Path, str | None]:
    """The local file that an element names, and the grid in it."""
    name, variable = (element.text or "").strip(), None
    if inner := _GRID_IN_FILE.fullmatch(name):
        name, variable = inner.groups()
    flags = {key.lower(): value for key, value in element.items()}
    relative = flags.get("relativetovrt", "0") != "0"
    folder = path.absolute().parent
    # On Windows, a mere look at a share's name connects to its host.
    shared = re.match(r"[\\/]{2}", name) and PureWindowsPath(name).drive.lower() != folder.drive.lower()
    if shared or _ELSEWHERE.match(name):
        raise FileError(
            f"{path.name} names {' '.join(name.split())[:200]}, which is no plain file on this computer. "
            "Opening never uses the network: download or unpack the data, and name the files."
        )
    source = Path(name.replace("\\", "/"))
    source = folder / source if relative or not os.path.lexists(source) else source
    source = source.parent.resolve() / source.name
    source = source / "hdr.adf" if source.is_dir() else source
    if not source.exists():
        raise FileError(f"{path.name} names {name}, which does not exist.")
    report_used(regular_file(source))
    return source, variable


def _tied(path: Path, source: Path, variable: str | None) -> str:
    """GDAL's name for the source as read by one driver. Left to itself, it would try all of them."""
    if (driver := offline.identify(source, _SOURCE_DRIVERS)) is None:
        raise _unread(path, f"the format of {source.name}")
    with offline.opened(source, driver, variable, alone=False) as dataset:
        if "?" in dataset.name:
            raise FileError(
                f"{path.name} cannot use {source}, since its name has a question mark. Rename it."
            )
        return f"vrt://{dataset.name}?if={driver}"


def _mark_gaps(root: Element) -> None:
    """In a mosaic with no no-data value, GDAL would put ground at height 0 wherever no tile lies."""
    for band in root.findall("VRTRasterBand"):
        plain = band.get("subClass", "VRTSourcedRasterBand") == "VRTSourcedRasterBand"
        marked = any(element.tag.lower() == "nodatavalue" for element in band)
        if (
            plain
            and not marked
            and band.get("dataType") in ("Int16", "UInt16", "Int32", "Float32", "Float64")
        ):
            band.set("dataType", "Float64")
            SubElement(band, "NoDataValue").text = "nan"
