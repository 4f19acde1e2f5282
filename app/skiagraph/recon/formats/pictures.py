"""Projections in a stack or in a file each, left on the disk until they are used."""

from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.errors import FileError, collecting_notes
from skiagraph.core.files import reading
from skiagraph.core.inputs import report_input
from skiagraph.core.progress import report
from skiagraph.files import limits
from skiagraph.files.source import FileBytes
from skiagraph.recon.scan import MOST_PIXELS, MOST_VIEWS
from skiagraph.volume import formats
from skiagraph.volume.blocks import Blocks, slabs
from skiagraph.volume.storage import stored

SUFFIXES = (*formats.PICTURE_SUFFIXES, ".npy")
"""Of files that may hold one picture."""

_STACKS = ("tiff", "npy", "metaimage", "nrrd", "nifti", "mrc")
_MAPPED = stored.Options(stack=True, mmap=True)


def check_count(name: str, views: int) -> None:
    if not 2 <= views <= MOST_VIEWS:
        held = f"{views:,} view" + "s" * (views != 1)
        raise FileError(f"{name} has {held}, and a scan must have from 2 to {MOST_VIEWS:,}.")


def check_pictures(name: str, shape: Sequence[int], dtype: np.dtype) -> None:
    if dtype.kind not in "iuf":
        raise FileError(f"{name} holds values of type {dtype}, not real numbers.")
    if not 1 <= min(shape[-2:]) <= max(shape[-2:]) <= MOST_PIXELS:
        raise FileError(
            f"{name} has pictures of {shape[-1]:,} x {shape[-2]:,} pixels, "
            f"and a scan's must have from 1 to {MOST_PIXELS:,} along a side."
        )


def read_picture(path: Path) -> np.ndarray:
    from skiagraph.volume.formats import npy, slices

    with reading(path, "a projection"):
        if path.suffix.lower() != ".npy":
            check_pictures(path.name, slices.size_of(path), np.dtype(float))
            return slices.read_slice(path, path.parent.name, _MAPPED)
        shape, fortran, dtype, offset = npy.read_header(source := FileBytes(path))
        if len(shape) != 2:
            raise FileError(f"{path.name} holds an array of shape {shape}, not one picture.")
        check_pictures(path.name, shape, dtype)
        picture = source.array(shape[::-1] if fortran else shape, dtype, offset, mmap=True)
        return picture.T if fortran else picture


class _Files:
    """A source for `Blocks`."""

    def __init__(self, paths: Sequence[Path], read: Callable[[Path], np.ndarray]) -> None:
        self._paths, self._read = [path.absolute() for path in paths], read
        first = read(paths[0])
        self.shape, self.dtype = (len(paths), *first.shape), first.dtype

    def __getitem__(self, key: tuple[slice, ...]) -> np.ndarray:
        return np.stack([self._part(path, key[1:]) for path in self._paths[key[0]]])

    def _part(self, path: Path, box: tuple[slice, ...]) -> np.ndarray:
        report()
        with collecting_notes():  # the first picture's were told
            picture = self._read(path)
        if (picture.shape, picture.dtype) != (self.shape[1:], self.dtype):
            raise FileError(
                f"{path.name} is {limits.describe(picture.shape, picture.dtype)}, but {self._paths[0].name} "
                f"is {limits.describe(self.shape[1:], self.dtype)}. The pictures of a scan must be alike."
            )
        return np.array(picture[box])  # a copy lets a mapped file close


def of_files(name: str, paths: Sequence[Path], read: Callable[[Path], np.ndarray] = read_picture) -> Blocks:
    check_count(name, len(paths))
    report_input(*paths)
    return Blocks(_Files(paths, read))


class _Pages:
    """A source for `Blocks`: a TIFF that cannot be mapped, since it is compressed or in pieces."""

    def __init__(self, path: Path, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self._path, self.shape, self.dtype = path.absolute(), shape, dtype

    def __getitem__(self, key: tuple[slice, ...]) -> np.ndarray:
        from skiagraph.volume.formats import tiff

        with reading(self._path, "projections"), tiff.opened(source := FileBytes(self._path)) as file:
            pages = (tiff.samples(source, file, self.shape[1:], [page], False) for page in file.pages[key[0]])
            return np.stack([page[key[1:]].copy() for page in pages])


def _pages_of(source: FileBytes) -> Blocks | None:
    from skiagraph.volume.formats import tiff

    with tiff.opened(source) as file:
        first, count = file.pages.first, len(file.pages)
        check_pictures(source.path.name, (first.imagelength, first.imagewidth), np.dtype(float))
        if count > 1:
            check_count(source.path.name, count)
        if count < 2 or first.ndim != 2 or file.is_imagej or source.packed:
            return None
        if not limits.stays_on_disk(count * first.nbytes, None):
            return None
        if len(file.series) == 1 and file.series[0].dataoffset is not None and file.byteorder == "<":
            return None
        if any((page.shape, page.dtype) != (first.shape, first.dtype) for page in file.pages):
            raise FileError(
                f"The pages of {source.path.name} differ, but the pictures of a scan must be alike."
            )
        return Blocks(_Pages(source.path, (count, *first.shape), first.dtype))


def is_single(path: Path) -> bool:
    """Whether it is one picture, and no stack."""
    from skiagraph.volume.formats import npy, tiff

    with reading(path, "a picture"):
        key = formats.identify(source := FileBytes(path))
        if key == "npy":
            return len(npy.read_header(source)[0]) == 2
        return key == "slices" or (key == "tiff" and not tiff.is_stack(source))


def read_stack(path: Path) -> stored.Stored:
    report_input(path)
    if (key := formats.identify(source := FileBytes(path))) not in _STACKS:
        raise FileError(f"{path.name} is in no format of scans that Skiagraph reads.")
    with reading(path, formats.FORMATS[key]), np.errstate(all="ignore"):
        if key == "tiff" and (pages := _pages_of(source)) is not None:
            return stored.Stored(pages)
        reader: Any = import_module(f"skiagraph.volume.formats.{key}")
        stack = reader.read(source, _MAPPED)
    check_pictures(path.name, stack.data.shape, stack.data.dtype)
    return stack


def mean_of(stack: np.ndarray | Blocks) -> np.ndarray:
    with np.errstate(all="ignore"):
        return (sum(slab.sum(axis=0, dtype=float) for slab in slabs(stack)) / np.float64(len(stack))).astype(
            "f4"
        )


def mean_of_files(paths: Sequence[Path], shape: Sequence[int]) -> np.ndarray | None:
    """Flats or darks for pictures of this shape. Each file is a picture or a stack."""
    report_input(*paths)
    total, count = np.zeros(shape[1:]), 0
    for path in paths:
        stack = read_picture(path)[None] if is_single(path) else read_stack(path).data
        check_fit(path.name, stack.shape, shape)
        total, count = total + mean_of(stack) * float(len(stack)), count + len(stack)
    return (total / count).astype(np.float32) if count else None


def check_fit(name: str, shape: Sequence[int], projections: Sequence[int]) -> None:
    if tuple(shape[-2:]) != tuple(projections[-2:]):
        raise FileError(
            f"{name} is {shape[-1]} x {shape[-2]} pixels, but the projections are "
            f"{projections[-1]} x {projections[-2]}. Flats and darks must have their size."
        )
