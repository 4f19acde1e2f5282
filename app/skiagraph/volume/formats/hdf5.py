"""HDF5 data sets, with the spacing of Fiji and ilastik, and Imaris's pyramids.

Only what the file itself holds is read: no link is followed, and no data set that lies in other files.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from skiagraph.core.errors import FileError
from skiagraph.core.libraries import library
from skiagraph.core.progress import report
from skiagraph.core.questions import Series
from skiagraph.files.numbers import by_number
from skiagraph.files.source import FileBytes
from skiagraph.volume.storage import arrays, headers, stored
from skiagraph.volume.storage.stored import Options, Stored

h5py = library("h5py")

_IMARIS = "DataSet/ResolutionLevel {}/TimePoint {}/Channel {}/Data"


@dataclass(frozen=True)
class _DataSet:
    """Its file is open only while a box is read, so it can be pickled and the file replaced."""

    path: Path
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    chunks: tuple[int, ...] | None

    def __getitem__(self, key: Any) -> np.ndarray:
        with opened(self.path) as file:
            return file[self.name][key]


def opened(path: Path | IO[bytes]) -> Any:
    return h5py.File(path, "r", locking=False)  # which network disks may lack


def contents(file: Any) -> dict[str, Any]:
    """The groups and data sets by their paths, without those that a link leads to."""
    found: dict[str, Any] = {}

    def add(name: str | bytes, item: Any) -> None:
        report()
        if isinstance(name, str):
            found[name] = item

    file.visititems(add)
    return found


def check_own(name: str, data: Any) -> None:
    if data.is_virtual or data.external:
        raise FileError(
            f"{name} keeps {data.name[:60]} in other files, which are not followed. "
            "Open those, or join them with h5repack."
        )


def _volumes(found: dict[str, Any]) -> dict[str, Any]:
    sets = {name: one for name, one in found.items() if isinstance(one, h5py.Dataset)}
    named = [name for name, one in sets.items() if 3 <= one.ndim <= 5 and one.dtype.kind in "biuf"]
    return {name: sets[name] for name in sorted(named, key=by_number)}


def holds_volumes(source: FileBytes) -> bool:
    """NetCDF is HDF5 too, but its third axis is a map's time."""
    with suppress(OSError), opened(source.path) as file:
        return "_NCProperties" not in file.attrs and bool(_volumes(contents(file)))
    return False


def read(source: FileBytes, options: Options) -> Stored:
    path = source.path
    with opened(path) as file:
        found = contents(file)
        if _IMARIS.format(0, 0, 0) in found and "DataSetInfo/Image" in found:
            return _imaris(path, found, options)
        if not (volumes := _volumes(found)):
            raise FileError(
                f"{path.name} holds no data set of numbers with three to five axes. "
                "Links to other files are not followed."
            )
        listed = [Series(name, "", arrays.space(one.shape, _axes(one))) for name, one in volumes.items()]
        data = list(volumes.values())[stored.chosen_series(path, listed, options)]
        voxels = blocks_of(path, data, arrays.chosen(path.name, data.shape, _axes(data), options))
        for holder in (data, data.parent, file):
            if "element_size_um" in holder.attrs:
                zyx = np.array(holder.attrs["element_size_um"], float).ravel()[-3:]
                return Stored(voxels, stored.place(np.broadcast_to(zyx, 3)[::-1] * 1e-3), "probably raw")
        return Stored(voxels, spaced=False)


def blocks_of(path: Path, data: Any, axes: Any) -> Any:
    check_own(path.name, data)
    return arrays.blocks(
        path, _DataSet(path.absolute(), data.name, data.shape, data.dtype, data.chunks), axes
    )


def _axes(data: Any) -> str:
    names = [text_of(one) for one in data.attrs.get("DIMENSION_LABELS", ())]
    with suppress(KeyError, TypeError, ValueError):
        names = [axis["key"] for axis in json.loads(data.attrs["axistags"])["axes"]]  # ilastik's
    return arrays.axes_of(data.shape, names)


def text_of(value: Any) -> str:
    """Imaris writes an array of letters."""
    parts = np.ravel(value).tolist()
    if all(isinstance(part, bytes) for part in parts):
        return b"".join(parts).decode(errors="replace")
    return "".join(map(str, parts))


def _imaris(path: Path, found: dict[str, Any], options: Options) -> Stored:
    pattern = _IMARIS.format(*[r"(\d{1,5})"] * 3)
    places = [[*map(int, match.groups())] for name in found if (match := re.fullmatch(pattern, name))]
    levels, times, channels = (np.max(places, axis=0) + 1).tolist()
    about = [found.get(f"DataSetInfo/Channel {index}") for index in range(channels)]
    names = ["" if one is None else text_of(one.attrs.get("Name", "")) for one in about]
    time, channel = arrays.chosen(path.name, (times, channels), "tc", options, names)
    pyramid = []
    for level in range(levels):
        data = found[_IMARIS.format(level, time, channel)]
        # Data sets are padded to whole chunks.
        box = (slice(int(text_of(data.parent.attrs[f"ImageSize{axis}"]))) for axis in "ZYX")
        pyramid.append(blocks_of(path, data, "zyx").view(*box))
    said = found["DataSetInfo/Image"].attrs
    mm = stored.millimetres(text_of(said.get("Unit", "um")), path.name)
    low, high = (
        np.array([headers.number(text_of(said[f"Ext{end}{axis}"])) for axis in range(3)]) * mm
        for end in ("Min", "Max")
    )
    full, spacing = pyramid[0], (high - low) / pyramid[0].shape[::-1]
    coarser = [(one, arrays.in_place_of(full.shape, one.shape)) for one in pyramid[1:]]
    return Stored(full, stored.place(spacing, low + spacing / 2), "probably raw", levels=coarser)
