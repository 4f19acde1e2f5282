"""TIFF stacks: plain, ImageJ and OME. What is written here is ImageJ's kind, with the affine added."""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from skiagraph.core.errors import FileError, note
from skiagraph.core.files import replacing
from skiagraph.core.pictures import SOFTWARE
from skiagraph.core.progress import report
from skiagraph.core.questions import Series
from skiagraph.files import limits, numbers
from skiagraph.files.source import FileBytes
from skiagraph.volume import hounsfield
from skiagraph.volume.formats.stacks import ome
from skiagraph.volume.model import Volume
from skiagraph.volume.storage import headers, sink, stored
from skiagraph.volume.storage.stored import Options, Stored

_MAP_TAGS = ("GeoKeyDirectoryTag", "ModelPixelScaleTag", "ModelTransformationTag")
_UNNAMED_AXES = "QI"
_FRAME_AXES = {"C": "channels", "T": "times", "S": "colours", "R": "positions", "M": "tiles"}
_MOST_IMAGEJ_CHANNELS = 7
_CLASSIC_LIMIT = 2**32 - 2**26
_PAGE_BYTES = 512


@contextmanager
def opened(source: FileBytes, **kinds: Any) -> Iterator[Any]:
    """The file. tifffile only logs a broken chain of pages and goes on with fewer, so its log is watched."""
    thread, errors = threading.get_ident(), []

    def passes(record: logging.LogRecord) -> bool:
        if record.thread == thread and record.levelno >= logging.ERROR:
            errors.append(record)
        return record.thread != thread

    logging.getLogger("tifffile").addFilter(passes)
    try:
        # These settings keep it from opening other files that the metadata name.
        with (
            source.seekable() as file,
            tifffile.TiffFile(file, _multifile=False, is_mmstack=False, is_ndtiff=False, **kinds) as tiff,
        ):
            if not tiff.pages:
                raise _truncated(source)
            if tiff.is_ome and "<!DOCTYPE" in tiff.pages.first.description:
                raise FileError(f"{source.path.name} declares XML entities, which are not allowed.")
            yield tiff
    except tifffile.TiffFileError as error:
        raise FileError(f"{source.path.name} is truncated or damaged: {error}.") from error
    finally:
        logging.getLogger("tifffile").removeFilter(passes)
    if any(word in record.getMessage() for record in errors for word in ("page offset", "corrupted")):
        raise _truncated(source)


def _truncated(source: FileBytes) -> FileError:
    return FileError(f"{source.path.name} is truncated or damaged: some of its slices are missing.")


def is_map(tiff: Any) -> bool:
    return any(tag in tiff.pages.first.tags for tag in _MAP_TAGS)


def is_stack(source: FileBytes) -> bool:
    """Whether it holds slices, rather than one picture or a map."""
    with opened(source) as tiff:
        if is_map(tiff):
            return False
        found = _stacks(tiff, stack=False)
        if _mark(tiff, found[0]) or len(found) > 1:
            return True
        return any(
            size > 1 for axis, size in zip(found[0].axes, found[0].shape, strict=True) if axis not in "YXS"
        )


@dataclass(frozen=True)
class _Stack:
    axes: str
    """As tifffile names them."""
    shape: tuple[int, ...]
    pages: Any
    image: Any = None
    """Its element in OME's XML."""

    def size(self, axis: str) -> int:
        return self.shape[self.axes.index(axis)] if axis in self.axes else 1


def _mark(tiff: Any, stack: _Stack) -> str:
    """What we said of the values, if the file is ours."""
    described = "" if stack.image is None else ome.description(stack.image)
    return (
        described if hounsfield.marked(described) else str((tiff.imagej_metadata or {}).get("skiagraph", ""))
    )


def _stacks(tiff: Any, *, stack: bool) -> list[_Stack]:
    """The file's series. With `stack`, pictures that have no z are slices whatever they are called."""
    first, images = tiff.series[0], ome.images(tiff)
    if len(first) == 1 and (stack or not images):  # perhaps written a slice at a time
        pages = [one[0] for one in tiff.series if one.shape == first.shape and one.dtype == first.dtype]
        if len(pages) > 1:
            return [
                _Stack("Z" + first.axes, (len(pages), *first.shape), pages, images[0] if images else None)
            ]
    others = [one for one in tiff.series[1:] if images or (len(one) > 1 and not one.keyframe.is_reduced)]
    return [
        _Stack(_with_depth(tiff, series, stack=stack), series.shape, series, image)
        for series, image in zip([first, *others], chain(images, repeat(None)), strict=False)
    ]


def _with_depth(tiff: Any, series: Any, *, stack: bool) -> str:
    """The axes, with a Z in place of one that holds slices under another name."""
    axes, shape = series.axes, series.shape
    # By default tifffile writes three or four slices as colours, and for ImageJ any number as channels.
    if tiff.is_shaped and axes == "SYX":
        return "ZYX"
    if tiff.is_imagej and axes == "CYX" and shape[0] > _MOST_IMAGEJ_CHANNELS:
        return "ZYX"
    free = [
        index for index, axis in enumerate(axes) if axis not in "YXS" and (stack or axis in _UNNAMED_AXES)
    ]
    if "Z" in axes or not free:
        return axes
    depth = max(free, key=shape.__getitem__)
    return axes[:depth] + "Z" + axes[depth + 1 :]


def read(source: FileBytes, options: Options) -> Stored:
    name = source.path.name
    with opened(source) as tiff:
        found = _stacks(tiff, stack=options.stack)
        listed = [
            Series(
                "" if one.image is None else one.image.get("Name", ""),
                "",
                (one.size("Z"), one.size("Y"), one.size("X")),
            )
            for one in found
        ]
        stack = found[stored.chosen_series(source.path, listed, options)]
        metadata, mark = tiff.imagej_metadata or {}, _mark(tiff, stack)
        data = samples(source, tiff, stack.shape, stack.pages, options.mmap)
        affine = None if stack.image is None else ome.affine(stack.image, name, stack.size("Z"))
        affine = _imagej_affine(tiff, name) if affine is None else affine
    if set(stack.axes) <= set("YXS") and len(found) == 1 and not mark:
        raise FileError(f"{name} is a single picture. To stack several, open their folder.")
    data, axes = (data, stack.axes) if "Z" in stack.axes else (data[None], "Z" + stack.axes)
    data = np.moveaxis(data, [axes.index(axis) for axis in "ZYX"], [0, 1, 2])
    if "S" in axes and data.ndim == 4:
        data = stored.single_channel(name, data, options)
    else:
        advice = "" if "Z" in stack.axes else "--stack takes them for slices."
        data = stored.single_frame(name, data, options, _frame_names(stack), advice)
    data = calibrated(name, data, metadata)
    units = hounsfield.marked(mark) or (None if stack.image is None else "probably raw")
    placed = np.eye(4) if affine is None else affine
    return Stored(data, placed, units, affine is not None, kind=hounsfield.kind_marked(mark))


def _frame_names(stack: _Stack) -> dict[str, list[str]] | None:
    """None if the file does not say what its further axes are."""
    axes = [axis for axis in stack.axes if axis not in "ZYX"]
    if not set(axes) <= set(_FRAME_AXES):
        return None
    channels = dict(enumerate([] if stack.image is None else ome.channel_names(stack.image)))
    return ({} if "C" in axes or "S" in axes else {"channels": [channels.get(0, "")]}) | {
        _FRAME_AXES[axis]: [
            (axis == "C" and channels.get(index)) or f"{axis.lower()}{index}"
            for index in range(stack.size(axis))
        ]
        for axis in axes
    }


def calibrated(name: str, data: np.ndarray, imagej: dict[str, Any]) -> np.ndarray:
    """The values that ImageJ shows. It saves signed ones, such as CT, as unsigned with a straight line."""
    if "cf" not in imagej or "c0" not in imagej:
        return data
    slope, intercept = headers.number(imagej.get("c1")), headers.number(imagej["c0"])
    if imagej["cf"] != 0 or not math.isfinite(slope + intercept):
        note(f"{name} has an ImageJ calibration that is not a straight line, so its stored values are used.")
        return data
    return stored.rescaled(name, data, slope, intercept)


def samples(
    source: FileBytes, tiff: Any, shape: tuple[int, ...], pages: Any, mmap: bool | None
) -> np.ndarray:
    dtype = np.dtype(pages[0].keyframe.dtype)
    if getattr(pages, "dataoffset", None) is not None:
        return source.array(shape, dtype.newbyteorder(tiff.byteorder), pages.dataoffset, mmap=mmap)
    limits.check_size(source.path.name, shape, dtype)
    for page in pages:
        if (
            page is None
            or max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))) > source.size
        ):
            raise _truncated(source)
        key = page.keyframe
        if len(page.dataoffsets) < math.prod(key.chunked) or (
            key.compression == 1 and key.size * key.bitspersample > 8 * source.size
        ):
            raise _truncated(source)
    data = limits.allocate(source.path.name, shape, dtype)
    for index, (page, part) in enumerate(zip(pages, data.reshape(len(pages), -1), strict=True)):
        part[:] = page.asarray().reshape(-1)
        report((index + 1) / len(pages) if len(pages) > 1 else None)
    return data


def _imagej_affine(tiff: Any, name: str) -> np.ndarray | None:
    said = tiff.imagej_metadata or {}
    if "unit" not in said and "spacing" not in said:
        return None  # a resolution alone is a printer's, and says nothing of the depth
    resolutions = [tiff.pages.first.tags.valueof(f"{axis}Resolution", (1, 1)) for axis in "XY"]
    steps = [
        *(np.divide(per, count) for count, per in resolutions),
        abs(headers.number(said.get("spacing", 1))),
    ]
    units = [said.get(key, said.get("unit", "")) for key in ("unit", "yunit", "zunit")]
    spacing = np.multiply(steps, [stored.millimetres(str(unit), name) for unit in units])
    return stored.with_axes(stored.place(spacing), numbers.in_header(str(said.get("affine", "")), 12))


def planes(volume: Volume) -> Iterator[np.ndarray]:
    for index, plane in enumerate(volume.blocks):
        report(index / volume.shape[0])
        yield plane


def is_big(volume: Volume) -> bool:
    """Whether it needs BigTIFF."""
    return math.prod(volume.shape) * volume.dtype.itemsize + _PAGE_BYTES * volume.shape[0] > _CLASSIC_LIMIT


def write(volume: Volume, path: Path) -> None:
    data, (z, y, x) = volume.blocks, volume.spacing
    fields = {
        "ImageJ": "1.11a",
        "images": len(data),
        "slices": len(data),
        "unit": "mm",
        "spacing": repr(z),
        "affine": sink.exact(volume.affine[:3].flat),
        "skiagraph": hounsfield.mark_of(volume),
    }

    with replacing(path) as scratch:
        tifffile.imwrite(
            scratch,
            planes(volume),
            shape=data.shape,
            dtype=data.dtype,
            bigtiff=is_big(volume),
            photometric="minisblack",
            resolution=(1 / x, 1 / y),
            resolutionunit="none",
            description="".join(f"{key}={value}\n" for key, value in fields.items()),
            software=SOFTWARE,
            metadata=None,
        )
