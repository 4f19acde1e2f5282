"""Finding a volume's format, and loading it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from skiagraph.core.errors import FileError, ParameterError, note
from skiagraph.core.files import PathLike, reading
from skiagraph.core.paths import as_paths
from skiagraph.core.provenance import without_results
from skiagraph.core.questions import OptionQuestion, can_ask
from skiagraph.files import archives, limits, stores
from skiagraph.files.source import FileBytes
from skiagraph.volume import folders
from skiagraph.volume.formats import FORMATS, identify
from skiagraph.volume.formats.headerless import catalogue
from skiagraph.volume.hounsfield import units_of
from skiagraph.volume.model import Frames, Units, Volume, from_file, require_units, set_rest_of_file
from skiagraph.volume.storage.stored import Options, Stored, index_among, rescaled

_RAW_IF_TOLD = ("vienna", "mrc", "neuro", "hdf5")  # whose suffixes bare voxels may have too


def load_volume(
    path: PathLike | Sequence[PathLike],
    *,
    spacing: float | Sequence[float] | None = None,
    hounsfield: bool | None = None,
    series: int | None = None,
    frame: int | None = None,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    byte_order: Literal["little", "big"] | None = None,
    header_bytes: int | None = None,
    mmap: bool | None = None,
    hounsfield_offset: float | None = None,
    guess_units: bool = False,
    stack: bool = False,
    channel: int | str | None = None,
    time: int | None = None,
    coarse: int | None = None,
) -> Volume:
    """Read a volume from a file, a folder of slices, or a list of slices.

    The voxels are indexed (z, y, x) in the file's own order, and `affine` places them in LPS millimetres.

    `spacing` (z, y, x, in mm) and `hounsfield` overrule the file. `hounsfield_offset` says that the values
    are Hounsfield units plus that much, and takes it off. With `guess_units`, values that the file does not
    explain are Hounsfield units if they have a peak at air, and otherwise raw.

    `series` picks one of several series, positions or data sets. `channel` (a name, or a number from 0) and
    `time` pick a frame, and overrule `frame`, which picks a frame or a layer by one number. `stack`
    takes pictures for slices, even if they are named as channels or times. `shape` (z, y, x), `dtype`,
    `byte_order` and `header_bytes` describe a headerless file. `mmap` leaves uncompressed voxels on the disk
    until they are used; by default that is done for those over a quarter of the computer's memory.
    Of Zarr and HDF5 it leaves compressed ones there too, and the volume is `lazy`. `coarse` gives
    `Volume.coarse` of that factor, which reads only that level of a pyramid.
    """
    keywords = {name: value for name, value in locals().items() if name != "path"}
    if hounsfield_offset is not None and (hounsfield is False or not np.isfinite(hounsfield_offset)):
        raise ParameterError("A Hounsfield offset must be a number, and the values then Hounsfield units.")
    paths = as_paths(path)
    steps = None if spacing is None else _steps(spacing)
    options = Options(
        shape, dtype, byte_order, header_bytes, series, frame, mmap, stack, channel=channel, time=time
    )
    if len(paths) > 1 and any(map(stores.is_store, paths)):
        raise FileError(f"{paths[0].name} and {paths[1].name} are not slices of one volume. Open one.")
    whole = (stores.store_of(paths[0]) or paths[0]) if len(paths) == 1 else paths[0].absolute().parent
    # Broken headers give NaN and infinity, which the checks below turn into a sentence.
    with reading(whole, "a volume"), np.errstate(all="ignore"):
        stored = _read_files(whole, paths, options, named=True) if len(paths) > 1 else _read(whole, options)
        data = stored.data
        if data.dtype.kind not in "biuf":
            raise FileError(f"{whole.name} holds values of type {data.dtype}, not real numbers.")
        if data.dtype.kind == "f" and data.dtype.itemsize not in (4, 8):
            data = np.asarray(data, np.float32)  # the engines have no half or extended precision
        affine = _checked(whole, stored.affine, steps)
        if steps is None and not stored.spaced:
            note(f"{whole.name} gives no spacing, so its voxels are taken as 1 mm. --spacing gives another.")
        name = whole.name or whole.resolve().name
        units: Units = "raw" if hounsfield is False else "HU"
        if hounsfield_offset is not None:
            data = rescaled(name, np.asarray(data), 1, -hounsfield_offset)
        elif hounsfield is None:
            said = stored.units or ("probably raw" if catalogue.lists(name, data.shape) else None)
            said = "raw" if stored.kind == "labels" and data.dtype.kind in "iu" else said
            units = units_of(data, said, never_ask=guess_units)
        volume = from_file(
            data,
            affine,
            name,
            units,
            stored.segments,
            stored.layers,
            stored.study,
            stored.contours,
            stored.kind,
        )
        frames = _frames(name, options, partial(load_volume, [*map(Path.absolute, paths)], **keywords))
        set_rest_of_file(volume, frames, stored.levels if data is stored.data else ())
        if coarse is not None and (smaller := volume.coarse(coarse)) is not volume:
            set_rest_of_file(volume := smaller, frames, ())
        if volume.lazy and not limits.stays_on_disk(volume.blocks.nbytes, mmap):
            volume.data  # noqa: B018 (reads it)
        if can_ask():
            require_units(volume)
        return volume


def _frames(name: str, options: Options, read: Callable[..., Volume]) -> Frames:
    for what, wanted in (("channels", options.channel), ("times", options.time)):
        if what not in options.found:
            index_among(name, what, [""], wanted)  # refuses any but the first
    (channels, channel), (times, time) = (options.found.get(one, ([""], 0)) for one in ("channels", "times"))
    return Frames(tuple(channels), len(times), channel, time or 0, read)


def _read(path: Path, options: Options) -> Stored:
    if stores.is_store(path):
        with reading(path, FORMATS["zarr"]):
            return import_module("skiagraph.volume.formats.zarr").read_store(path, options)
    if path.is_dir():
        return _read_files(path, folders.files_under(path), options)
    archives.report_used(path)
    source = FileBytes(path)
    if (inner := stores.zipped(source)) is not None:
        with archives.extracted(path, "zip", paperwork=True) as folder:
            return _in_memory(_read(stores.inside(folder, folder / inner), options))
    key = None if source.several else identify(source)
    if source.several or (source.packed and key == "hdf5"):
        with archives.extracted(
            path, archives.detect(path, FileBytes(path, unpack=False).head(16)) or ""
        ) as folder:
            return _in_memory(_read(folder, replace(options, mmap=False)))
    if key is None and options.shape is None:
        raise FileError(
            f"{path.name} is in no volume format that Skiagraph reads. "
            "If it is bare voxels, give --raw-size and --raw-type, or end its name in .raw."
        )
    if key is None or (key in _RAW_IF_TOLD and options.shape is not None):
        key = "raw"
    elif key not in ("raw", "vienna") and options.give_a_layout:
        note(f"{path.name} has a header, so the layout given for a raw file is not used.")
    if options.series and key not in ("dicom", "tiff", "hdf5"):
        note(f"{path.name} has no series {options.series}. Its only volume is read.")
    with reading(path, FORMATS[key]):
        return import_module(f"skiagraph.volume.formats.{key}").read(source, options)


def _in_memory(stored: Stored) -> Stored:
    """For voxels in a temporary copy of their file."""
    return replace(stored, data=np.asarray(stored.data), levels=())


def _read_files(folder: Path, paths: list[Path], options: Options, *, named: bool = False) -> Stored:
    paths = without_results(folders.in_number_order(paths) if named else folders.candidates(paths))
    key, chosen = folders.content(folder, paths)
    if named and (left := sorted(set(paths) - set(chosen))):
        more = f" and {len(left) - 1} more" * (len(left) > 1)
        note(f"Of the files given, the volume is that of {chosen[0].name}, not of {left[0].name}{more}.")
    if key is None:
        return _read(chosen[0], options)
    archives.report_used(*chosen)  # other series and channels too, which are no less the user's originals
    return import_module(f"skiagraph.volume.formats.{key}").read_files(
        folder, chosen, replace(options, named=named)
    )


def _steps(spacing: float | Sequence[float]) -> np.ndarray:
    try:
        steps = np.array(spacing, float)
    except (TypeError, ValueError):
        steps = np.array(np.nan)
    if steps.shape not in ((), (3,)) or not (np.isfinite(steps) & (steps > 0)).all():
        raise ParameterError(f"The spacing must be one or three positive numbers, not {spacing!r}.")
    return np.broadcast_to(steps, 3)[::-1]


def _checked(path: Path, affine: np.ndarray, steps: np.ndarray | None) -> np.ndarray:
    name = path.name
    affine = affine + 0.0  # a copy, without negative zeros
    lengths = np.linalg.norm(affine[:3, :3], axis=0)
    usable = np.isfinite(lengths) & (lengths > 0)
    if steps is not None:
        affine[:3, :3] = np.where(usable, affine[:3, :3] / lengths, np.eye(3)) * steps
    elif not usable.all():
        given = " x ".join(f"{length:g}" for length in lengths).replace("nan", "NaN")
        raise OptionQuestion(
            path, f"{name} gives a spacing of {given}. Give the right one with --spacing XxYxZ."
        )
    if not np.isfinite(affine).all():
        raise FileError(f"{name} gives an origin that is not a number.")
    if np.linalg.matrix_rank(affine[:3, :3]) < 3:
        raise FileError(f"{name} gives axes that lie in one plane, so its voxels have no volume.")
    return affine
