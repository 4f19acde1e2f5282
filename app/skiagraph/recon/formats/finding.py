"""Which format a scan is in, and which of a folder's files is its header."""

import re
from contextlib import suppress
from pathlib import Path

from skiagraph.core.errors import FileError, SkiagraphError
from skiagraph.core.files import reading
from skiagraph.core.inputs import report_input
from skiagraph.files import text
from skiagraph.files.numbers import by_number
from skiagraph.files.source import FileBytes
from skiagraph.recon.formats import batches, kept, nikon, skyscan

FORMATS = {
    "batches": "a batch of radiographs",
    "dxchange": "a DXchange scan",
    "kept": "a saved scan",
    "nikon": "a Nikon scan",
    "projections": "a set of projections",
    "rtk": "an RTK geometry",
    "skyscan": "a SkyScan scan",
}
HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")

_HEADER_SUFFIXES = (".xtekct", ".log", ".xml", ".jsonl")
_MOST_HEADERS = 200
_WORDS = {
    "batches": r'\s*\{.*"format":\s*"skiagraph-manifest"',
    "nikon": r"\s*\[XTekCT\]",
    "rtk": r"(?s)\s*(<[?!].*)?<RTKThreeDCircularGeometry",
    "skyscan": r"(?s)\s*(\[\w+\].*)?\[Acquisition\]",
}


def format_of(path: Path) -> str | None:
    """Of a file that says how a scan was taken."""
    source = FileBytes(path, unpack=False)
    head = source.head(8192)
    if head.startswith(b"\x89HDF\r\n"):
        return "dxchange"
    if head.startswith(b"\x93NUMPY"):
        return "kept" if kept.is_kept(source) else None
    words = text.decode(head)
    by_name = "nikon" if source.suffix == ".xtekct" else None
    return next((key for key, pattern in _WORDS.items() if re.match(pattern, words, re.I)), by_name)


def headers_in(folder: Path) -> list[tuple[str, Path]]:
    """Those whose pictures are there too."""
    report_input(folder)
    named = [one for one in folder.iterdir() if one.suffix.lower() in _HEADER_SUFFIXES and one.name[0] != "."]
    has_pictures = {
        "nikon": nikon.has_pictures,
        "skyscan": skyscan.has_pictures,
        "batches": batches.has_pictures,
    }
    found = []
    for path in sorted(named, key=by_number)[:_MOST_HEADERS]:
        with suppress(SkiagraphError), reading(path, "a header"):  # a folder may hold anything
            if (key := format_of(path)) == "rtk" or (key in has_pictures and has_pictures[key](path)):
                found.append((key, path))
    return found


def identify(paths: list[Path]) -> tuple[str, list[Path]]:
    """The format's key, and the paths for its reader, of which any header is the first."""
    if len(paths) == 1 and not paths[0].is_dir():
        return format_of(paths[0]) or "projections", paths
    if len(paths) == 1:
        headers, others = headers_in(paths[0]), []
    else:
        named = [path for path in paths if path.suffix.lower() in _HEADER_SUFFIXES + HDF5_SUFFIXES]
        headers = [(key, path) for path in named if (key := format_of(path))]
        headers = [(key, path) for key, path in headers if key != "skyscan" or not skyscan.is_of_slices(path)]
        others = [path for path in paths if path not in named]
        if not headers and batches.lists(manifest := paths[0].parent / batches.NAME, paths):
            headers = [("batches", manifest)]
    if len(headers) > 1:
        raise FileError(f"{headers[0][1].name} and {headers[1][1].name} each describe a scan. Open one.")
    if not headers:
        return "projections", paths
    ((key, header),) = headers
    return key, [header, *others * (key in ("rtk", "batches"))]
