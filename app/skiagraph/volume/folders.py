"""What volume a folder, or a choice of files, holds."""

import os
import re
from collections import Counter
from pathlib import Path

from skiagraph.core.errors import FileError
from skiagraph.core.progress import report
from skiagraph.files import archives, limits, stores
from skiagraph.files.numbers import by_number
from skiagraph.files.source import regular_file
from skiagraph.volume.formats import PICTURE_SUFFIXES, is_dicom

PASSED_OVER = r"\.|__MACOSX|(thumbs|thumbnails?|previews?)$"
_HEADERS = r"\.(nhdr|mhd|hdr|dat)$"
_WHOLE = r"\.(nrrd|mha|nii|vtk|pvm)(\.gz)?$"
_BARE = r"\.(npy|raw)(\.gz)?$"  # which a header may describe
_OTHERS = r"\.(h5|hdf5|ims|mrc|mgz|mgh|mnc|par|head)$"


def files_under(folder: Path, *, deep: bool = True) -> list[Path]:
    """The ordinary files that are neither hidden nor empty, with 2 before 10. A Zarr store's are left out."""
    found, zarrs = [], []
    for parent, folders, names in os.walk(folder):
        if stores.is_store(Path(parent)):
            folders.clear()
            zarrs += [Path(parent)] * (Path(parent) != folder)
            continue
        archives.report_used(Path(parent))
        folders[:] = [name for name in folders if deep and not re.match(PASSED_OVER, name, re.I)]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
        if len(found) > limits.MAX_FILES:
            raise FileError(f"{folder} holds over {limits.MAX_FILES:,} files. Open the volume's own folder.")
        report()
    if zarrs and not found:
        raise FileError(f"{folder.name} holds Zarr stores, such as {min(zarrs).name}. Open one.")
    return sorted((path for path in found if path.is_file() and path.stat().st_size), key=by_number)


def in_number_order(paths: list[Path]) -> list[Path]:
    return sorted(map(regular_file, paths), key=by_number)


def candidates(paths: list[Path]) -> list[Path]:
    """Those that could be a volume or a part of one."""
    named = "|".join([_HEADERS, _WHOLE, _BARE, _OTHERS])
    return [
        path
        for path in paths
        if path.suffix.lower() in PICTURE_SUFFIXES or re.search(named, path.name, re.I) or is_dicom(path)
    ]


def content(folder: Path, paths: list[Path]) -> tuple[str | None, list[Path]]:
    """("dicom" or "slices", its files), or (None, the one file that is a whole volume)."""
    if dicom := [path for path in paths if is_dicom(path)]:
        return "dicom", dicom
    pictures = [path for path in paths if path.suffix.lower() in PICTURE_SUFFIXES]
    counts = Counter((path.parent, path.suffix.lower()) for path in pictures)
    if homes := {parent for (parent, _), count in counts.items() if count > 1}:
        main = counts.most_common(1)[0][0][1]
        if len(homes | {parent for parent, suffix in counts if suffix == main}) > 1:
            raise FileError(f"{folder.name} has pictures in several folders. Open the one with the slices.")
        return "slices", [path for path in pictures if counts[path.parent, path.suffix.lower()] > 1]
    for pattern in [f"{_HEADERS}|{_WHOLE}", _BARE, r"\.tiff?$", _OTHERS]:
        volumes = [path for path in paths if re.search(pattern, path.name, re.I)]
        if len(volumes) > 1:
            raise FileError(
                f"{folder.name} holds {volumes[0].name}, {volumes[1].name} and perhaps more. Open one."
            )
        if volumes:
            return None, volumes
    raise FileError(f"{folder.name or folder} holds no DICOM files, numbered pictures or volume file.")
