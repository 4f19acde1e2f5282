"""Bare voxels. Their layout comes from the user, a header beside them, their name, or the catalogue."""

import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path, PurePosixPath
from types import ModuleType

import numpy as np

from skiagraph.core.errors import ParameterError, SkiagraphError, note
from skiagraph.core.questions import LayoutQuestion
from skiagraph.volume import catalogue, guessing, layouts, limits, sink, stored
from skiagraph.volume.formats import identify, nrrd
from skiagraph.volume.layouts import Layout
from skiagraph.volume.model import Volume
from skiagraph.volume.source import Source
from skiagraph.volume.stored import Options, Stored

_HEADER_SUFFIXES = (".nhdr", ".mhd", ".dat", ".nrrd", ".hdr", ".hdr.gz", ".mha")
_NAMED = re.compile(
    r"(?:(?P<name>.*)[_ .-])?(?P<x>\d+)[x×](?P<y>\d+)[x×](?P<z>\d+)"
    r"(?:[_ .-](?P<type>u?int(?:8|16|32|64)|float(?:32|64)))?(?:[_ .-](?P<order>[bl]e))?",
    re.I,
)


def read(source: Source, options: Options) -> Stored:
    described = (options.shape, options.dtype, options.byte_order, options.header_bytes) != (None,) * 4
    if not described and (found := header_beside(source)):
        return found[0].read(found[1], options)
    layout = _with_options(source, options)
    data = source.array(layout.shape, layout.stored_type, layout.header_bytes, mmap=options.mmap, last=True)
    return Stored(data, stored.place(layout.spacing[::-1]))


def header_beside(source: Source) -> tuple[ModuleType, Source] | None:
    """A header in the same folder that names this file, and its format's module."""
    names = [source.path.name.lower(), source.name.lower()]
    stems = (*names, Path(names[1]).stem)
    beside = {path.name.lower(): path for path in source.path.parent.iterdir()}
    for path in (beside.get(stem + suffix) for stem in stems for suffix in _HEADER_SUFFIXES):
        try:
            if path is None or (key := identify(header := Source(path))) not in (
                "nrrd",
                "metaimage",
                "dat",
                "nifti",
            ):
                continue
            module = import_module(f"skiagraph.volume.formats.{key}")
            if any(
                PurePosixPath(one.replace("\\", "/")).name.lower() in names
                for one in module.data_files(header)
            ):
                return module, header
        except (SkiagraphError, OSError, EOFError) as error:
            note(f"The header beside {source.path.name} is not used. {error}")
    return None


def known_layout(source: Source) -> Layout | None:
    """What the file's name tells, with its size."""
    stem = Path(source.name).stem
    if match := _NAMED.fullmatch(stem):
        shape = int(match["z"]), int(match["y"]), int(match["x"])
        dtype = (match["type"] or "").lower() or _type_that_fits(source, shape, 0)
        if dtype:
            order = "big" if (match["order"] or "").lower() == "be" else "little"
            return Layout(shape, dtype, order, spacing=catalogue.spacing(match["name"] or "", shape))
    return catalogue.find(stem, source.size) if catalogue.sizes(stem) else None


def _with_options(source: Source, options: Options) -> Layout:
    name = source.path.name
    if options.byte_order not in (None, "little", "big"):
        raise ParameterError(f"The byte order must be little or big, not {options.byte_order!r}.")
    if (options.header_bytes or 0) < 0:
        raise ParameterError(f"The header cannot be {options.header_bytes} bytes long.")
    if options.shape is None:
        layout = layouts.remembered(source.path) or known_layout(source)
        if layout is None:
            raise LayoutQuestion(source.path, source.size, advice=_advice(source))
        if layout == layouts.remembered(source.path):
            note(f"{name} is read as {layout}, as it was the last time.")
    elif len(options.shape) != 3:
        raise ParameterError(
            f"A volume's size is three numbers, such as 256x256x128, not {len(options.shape)}."
        )
    else:
        z, y, x = map(int, options.shape)
        fitting = options.dtype or _type_that_fits(source, (z, y, x), options.header_bytes or 0) or "uint8"
        layout = Layout(
            (z, y, x), np.dtype(fitting).name, spacing=catalogue.spacing(Path(source.name).stem, (z, y, x))
        )
    if options.dtype is not None:
        dtype = np.dtype(options.dtype)
        if dtype.kind not in "iuf":
            raise ParameterError(f"A volume holds real numbers, not {dtype}.")
        layout = replace(
            layout, dtype=dtype.name, byte_order="big" if dtype.byteorder == ">" else layout.byte_order
        )
    return replace(
        layout,
        byte_order=options.byte_order or layout.byte_order,
        header_bytes=layout.header_bytes if options.header_bytes is None else options.header_bytes,
    )


def _type_that_fits(source: Source, shape: tuple[int, int, int], header_bytes: int) -> str | None:
    voxels = limits.check_size(source.path.name, shape, "uint8", in_memory=False)
    dtype = {voxels: "uint8", 2 * voxels: "uint16", 4 * voxels: "float32"}.get(source.size - header_bytes)
    if dtype not in (None, "uint8"):
        note(f"{source.path.name} is taken to hold {dtype}, from its size. --raw-type gives another type.")
    return dtype


def _advice(source: Source) -> str:
    stem = Path(source.name).stem
    if sizes := catalogue.sizes(stem):
        return f"The volvis data set of that name is {sizes[0]:,} bytes, so this is another, or truncated."
    if source.size > 2**28 and source.packed:
        return ""
    best = guessing.propose(guessing.content(source))[:1]
    return f"It looks most like {best[0]}." if best else ""


def write(volume: Volume, path: Path) -> None:
    sink.write_detached(path.with_name(path.name + ".nhdr"), nrrd.header_for(volume, path), path, volume.data)
