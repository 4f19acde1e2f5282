"""Numbered pictures, one a slice."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from skiagraph.core.errors import FileError
from skiagraph.core.files import reading
from skiagraph.core.progress import report
from skiagraph.core.questions import Series
from skiagraph.files import archives, limits
from skiagraph.files.source import FileBytes
from skiagraph.volume.formats import tiff
from skiagraph.volume.formats.stacks import naming, ome, skyscan
from skiagraph.volume.formats.stacks.naming import Place
from skiagraph.volume.storage import stored
from skiagraph.volume.storage.stored import Options, Stored

# Pillow would otherwise try every format that it knows, one of which runs Ghostscript.
_PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "PPM")


def read(source: FileBytes, options: Options) -> Stored:
    raise FileError(f"{source.path.name} is a single picture. To stack several, open their folder.")


def read_files(folder: Path, paths: list[Path], options: Options) -> Stored:
    listed = {} if options.stack else _listed_by_ome(paths)
    if options.stack:
        suffix = Counter(path.suffix.lower() for path in paths).most_common(1)[0][0]
        places = {path: Place() for path in paths if path.suffix.lower() == suffix}
    else:
        places = {path: place for path, (place, _) in listed.items()}
        places = places or naming.places(folder, paths, named=options.named)
    paths, options = _chosen(folder, places, options)
    data = _stacked(folder, paths, options)
    if listed:
        affine = ome.affine(listed[paths[0]][1], folder.name, len(paths))
    else:
        spacing = skyscan.spacing(paths[0], naming.number_step(paths))
        affine = None if spacing is None else stored.place(spacing)
    return Stored(data, spaced=False) if affine is None else Stored(data, affine, "probably raw")


def _listed_by_ome(paths: list[Path]) -> dict[Path, tuple[Place, Any]]:
    """Empty unless the first file's metadata place all of them."""
    source = FileBytes(paths[0])
    if not _is_tiff(source):
        return {}
    with reading(paths[0], "a slice"), tiff.opened(source) as file:
        planes = ome.files(ome.images(file))
    by_name = {path.name: path for path in paths}
    if not by_name.keys() <= planes.keys():
        return {}
    archives.report_used(paths[0])
    return {by_name[name]: plane for name, plane in planes.items() if name in by_name}


def _chosen(folder: Path, places: dict[Path, Place], options: Options) -> tuple[list[Path], Options]:
    """The slices of one frame of one series, and the options that are left for each picture."""
    series: dict[str, dict[Place, list[Path]]] = {}
    for path, place in places.items():
        series.setdefault(place.series, {}).setdefault(place, []).append(path)
    firsts = {name: next(iter(frames.values())) for name, frames in series.items()}
    listed = [Series(name, "", (len(slices), *size_of(slices[0]))) for name, slices in firsts.items()]
    frames = list(series.values())[stored.chosen_series(folder, listed, options, naming.STACK_ADVICE)]
    if len(frames) == 1:
        return next(iter(frames.values())), options
    times, channels = ([*dict.fromkeys(getattr(one, axis) for one in frames)] for axis in ("time", "channel"))
    advice = naming.STACK_ADVICE * all(len(slices) == 1 for slices in frames.values())
    axes = {"times": times, "channels": channels}
    frame = stored.chosen_frame(folder.name, len(times) * len(channels), options, axes, advice)
    time, channel = times[frame // len(channels)], channels[frame % len(channels)]
    if (place := replace(next(iter(frames)), time=time, channel=channel)) not in frames:
        raise FileError(f"{folder.name} has no pictures of {channel} at {time}.")
    return frames[place], replace(options, frame=None, channel=None, time=None, found={})


def size_of(path: Path) -> tuple[int, int]:
    with reading(path, "a slice"):
        if _is_tiff(source := FileBytes(path)):
            with tiff.opened(source) as file:
                return file.pages.first.imagelength, file.pages.first.imagewidth
        with Image.open(path, formats=_PILLOW_FORMATS) as picture:
            return picture.height, picture.width


def _is_tiff(source: FileBytes) -> bool:
    return source.head(2) in (b"II", b"MM")


def _stacked(folder: Path, paths: list[Path], options: Options) -> np.ndarray:
    archives.report_used(*paths)
    first = read_slice(paths[0], folder.name, options)
    data = limits.allocate(folder.name, (len(paths), *first.shape), first.dtype)
    for index, path in enumerate(paths):
        plane = read_slice(path, folder.name, options) if index else first
        if (plane.shape, plane.dtype) != (first.shape, first.dtype):
            raise FileError(
                f"{path.name} is {limits.describe(plane.shape, plane.dtype)}, but {paths[0].name} is "
                f"{limits.describe(first.shape, first.dtype)}. The slices of a volume must be alike."
            )
        data[index] = plane
        report((index + 1) / len(paths))
    return data


def read_slice(path: Path, whole: str, options: Options) -> np.ndarray:
    source = FileBytes(path)
    with reading(path, "a slice"):
        imagej: dict[str, object] = {}
        if _is_tiff(source):
            with tiff.opened(source, is_ome=False) as file:  # whose series would be the whole set's
                series = file.series[0]
                if series.axes not in ("YX", "YXS", "SYX"):
                    raise FileError(f"{path.name} is a stack itself, not one slice. Open it alone.")
                pixels = tiff.samples(source, file, series.shape, series, mmap=bool(options.mmap))
                pixels = np.moveaxis(pixels, 0, -1) if series.axes == "SYX" else pixels
                imagej = file.imagej_metadata or {}
        else:
            pixels = _picture(source)
    return tiff.calibrated(whole, stored.single_channel(whole, np.atleast_3d(pixels)[None], options), imagej)[
        0
    ]


def _picture(source: FileBytes) -> np.ndarray:
    """The stored values. Pillow would stretch a PGM to its type's range, and cut 16-bit colour to 8 bits."""
    with Image.open(source.path, formats=_PILLOW_FORMATS) as picture:
        head = source.head(26)
        if head[:2] in (b"P2", b"P5"):
            layout = picture.size[::-1], "u1" if picture.mode == "L" else ">u2", picture.tile[0][2]
            if head[:2] == b"P5":
                return source.array(*layout, mmap=False)
            return stored.read_numbers(source, *layout)
        if picture.format == "PNG" and picture.mode in ("RGB", "RGBA") and head[24] == 16:
            import imagecodecs

            pixels = imagecodecs.png_decode(source.path.read_bytes())
            return pixels[..., 0] if pixels.shape[2] == 2 else pixels  # grey, with alpha
        plain = {"P": "RGB", "CMYK": "RGB", "LA": "L"}.get(picture.mode)
        return np.asarray(picture.convert(plain) if plain else picture)
