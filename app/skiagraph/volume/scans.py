"""A folder of scans, as opposed to the folder of one scan's slices."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from skiagraph.core.errors import FileError
from skiagraph.core.files import reading
from skiagraph.core.provenance import without_results
from skiagraph.files import stores
from skiagraph.files.numbers import by_number
from skiagraph.files.source import FileBytes
from skiagraph.volume import folders
from skiagraph.volume.formats import PICTURE_SUFFIXES, is_dicom


def scans_in(path: Path) -> list[Path]:
    """The volumes, or folders of slices, that lie in a folder. Anything else stands for itself."""
    with suppress(FileError), reading(path, "a folder"):  # its reader will say what is wrong
        if path.is_dir() and not stores.is_store(path):
            entries = sorted((one for one in path.iterdir() if one.name[0] != "."), key=by_number)
            files = without_results(folders.candidates([one for one in entries if one.is_file()]))
            pictures = _pictures(files)
            if any(map(is_dicom, files)) or _are_slices(pictures):
                return [path]
            left = _described(files) | {one for one in pictures if not _has_pages(one)}
            zarrs, stacks = [*filter(stores.is_store, entries)], [*filter(_holds_slices, entries)]
            scans = sorted([*(one for one in files if one not in left), *zarrs, *stacks], key=by_number)
            return scans if len(scans) > 1 or zarrs else [path]
    return [path]


def _pictures(files: Iterable[Path]) -> list[Path]:
    return [one for one in files if one.suffix.lower() in PICTURE_SUFFIXES and one.name[0] != "."]


def _are_slices(pictures: list[Path]) -> bool:
    return len(pictures) > 1 and not any(map(_has_pages, pictures[:2]))


def _holds_slices(path: Path) -> bool:
    if not path.is_dir() or re.match(folders.PASSED_OVER, path.name, re.I):
        return False
    return _are_slices(_pictures(sorted(path.iterdir())))


def _described(files: list[Path]) -> set[Path]:
    """Bare voxels whose header is there too."""
    headers = [one for one in files if one.suffix.lower() in (".nhdr", ".mhd", ".dat")]
    names = {name for one in headers for name in (one.name, one.stem)}
    return {one for one in files if one not in headers and names & {one.name, one.stem}}


def _has_pages(picture: Path) -> bool:
    if picture.suffix.lower() not in (".tif", ".tiff"):
        return False
    from skiagraph.volume.formats import tiff

    with tiff.opened(FileBytes(picture)) as file:
        return bool(file.pages.is_multipage)
