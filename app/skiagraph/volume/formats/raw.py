"""Bare voxels. Their layout comes from the user, a header beside them, their name, or the catalogue."""

import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path, PureWindowsPath
from types import ModuleType

import numpy as np

from skiagraph.core.errors import ParameterError, SkiagraphError, note
from skiagraph.core.questions import LayoutQuestion
from skiagraph.files import archives, limits
from skiagraph.files.source import FileBytes
from skiagraph.volume.formats import identify, nrrd
from skiagraph.volume.formats.headerless import catalogue, guessing, layouts
from skiagraph.volume.formats.headerless.layouts import Layout
from skiagraph.volume.model import Volume
from skiagraph.volume.storage import sink, stored
from skiagraph.volume.storage.stored import Options, Stored

_HEADER_SUFFIXES = (".nhdr", ".mhd", ".dat", ".nrrd", ".hdr", ".hdr.gz", ".mha")
_HEADER_FORMATS = ("nrrd", "metaimage", "dat", "nifti")
_SIZE_IN_NAME = re.compile(r"(.*)(?<![\d.x×])(\d+)[x×](\d+)[x×](\d+)(?![\dx×]|\.\d| ?[mun]m)")
_TYPE_IN_NAME = re.compile(r"(?<![a-z])(u?int(?:8|16|32|64)|float(?:32|64))(?:[_-]?(be)(?![a-z]))?")
_GUESSED_UP_TO = 2**28  # bytes that are worth unpacking for a hint in a message


def read(source: FileBytes, options: Options) -> Stored:
    if not options.give_a_layout and (found := header_beside(source)):
        module, header = found
        archives.report_used(header.path)
        return module.read(header, options)
    if options.shape is not None:
        layout, sure = _given(source, options), options.dtype is not None and options.header_bytes is not None
    elif remembered := layouts.remembered(source.path):
        layout, sure = remembered, True
        note(f"{source.path.name} is read as {layout}, as it was the last time.")
    elif known := known_layout(source):
        layout, sure = known, False
    else:
        raise LayoutQuestion(source.path, source.size, advice=_advice(source))
    layout = _amended(layout, options)
    # Bytes left over mostly mean a wrong layout, so only one that the user spelled out may leave any.
    data = source.array(
        layout.shape,
        layout.stored_type,
        layout.header_bytes,
        mmap=options.mmap,
        rest="warn" if sure else "refuse",
    )
    return Stored(data, stored.place(layout.spacing[::-1]))


def header_beside(source: FileBytes) -> tuple[ModuleType, FileBytes] | None:
    """A header in the same folder that names this file, after its format's module."""
    names = [source.path.name.lower(), source.name.lower()]
    archives.report_used(source.path.parent)
    beside = {path.name.lower(): path for path in source.path.parent.iterdir() if path != source.path}
    wanted = (stem + suffix for stem in (*names, Path(names[1]).stem) for suffix in _HEADER_SUFFIXES)
    for path in (beside[name] for name in wanted if name in beside):
        try:
            header = FileBytes(path)
            if (key := identify(header)) in _HEADER_FORMATS:
                module = import_module(f"skiagraph.volume.formats.{key}")
                if any(
                    PureWindowsPath(one.strip("\"'")).name.lower() in names
                    for one in module.data_files(header)
                ):
                    return module, header
        except (SkiagraphError, OSError, EOFError) as error:
            note(f"{path.name} is not used as the header of {source.path.name}: {error}")
    return None


def known_layout(source: FileBytes) -> Layout | None:
    """What the file's name tells, with its size."""
    stem = Path(source.name).stem.lower()
    if size := _SIZE_IN_NAME.match(stem):
        shape, named = (int(size[4]), int(size[3]), int(size[2])), _TYPE_IN_NAME.search(stem)
        if dtype := named[1] if named else _type_that_fits(source, shape, 0):
            order = "big" if named and named[2] else "little"
            return Layout(shape, dtype, order, spacing=catalogue.spacing(size[1], shape))
    return catalogue.find(stem, source.size) if catalogue.sizes(stem) else None


def _given(source: FileBytes, options: Options) -> Layout:
    shape = tuple(map(int, options.shape or ()))
    if len(shape) != 3:
        raise ParameterError(f"A volume's size is three numbers, such as 256x256x128, not {len(shape)}.")
    fitting = None if options.dtype is not None else _type_that_fits(source, shape, options.header_bytes or 0)
    return Layout(shape, fitting or "uint8", spacing=catalogue.spacing(Path(source.name).stem, shape))


def _amended(layout: Layout, options: Options) -> Layout:
    if options.dtype is not None:
        dtype = np.dtype(options.dtype)
        if dtype.kind not in "iuf":
            raise ParameterError(f"A volume holds real numbers, not {dtype}.")
        layout = replace(
            layout, dtype=dtype.name, byte_order="big" if dtype.byteorder == ">" else layout.byte_order
        )
    if options.byte_order is not None:
        if options.byte_order not in ("little", "big"):
            raise ParameterError(f"The byte order must be little or big, not {options.byte_order!r}.")
        layout = replace(layout, byte_order=options.byte_order)
    if options.header_bytes is not None:
        if options.header_bytes < 0:
            raise ParameterError(f"A header cannot be {options.header_bytes} bytes long.")
        layout = replace(layout, header_bytes=options.header_bytes)
    return layout


def _type_that_fits(source: FileBytes, shape: tuple[int, ...], header_bytes: int) -> str | None:
    voxels = limits.check_size(source.path.name, shape, "uint8", in_memory=False)
    dtype = {voxels: "uint8", 2 * voxels: "uint16", 4 * voxels: "float32"}.get(source.size - header_bytes)
    if dtype not in (None, "uint8"):
        note(f"{source.path.name} is taken to hold {dtype}, from its size. --raw-type gives another type.")
    return dtype


def _advice(source: FileBytes) -> str:
    if sizes := catalogue.sizes(Path(source.name).stem):
        return f"The volvis data set of that name is {sizes[0]} bytes, so this is another, or truncated."
    if source.packed and source.size > _GUESSED_UP_TO:
        return ""
    return "".join(
        f"It looks most like {best}." for best in guessing.propose(guessing.content(source), count=1)
    )


def write(volume: Volume, path: Path) -> None:
    sink.write_detached(
        path.with_name(path.name + ".nhdr"), nrrd.header_for(volume, path), path, volume.blocks
    )
