"""A scan that had no file: an .npy of its pictures, followed in the same file by an .npz of all the rest."""

import io
import math
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import write_array_header_1_0

from skiagraph.core.errors import FileError
from skiagraph.core.files import replacing
from skiagraph.device import DeviceArray
from skiagraph.files.source import FileBytes
from skiagraph.recon.formats.stored import Options, Stored
from skiagraph.recon.scan import Scan
from skiagraph.volume.blocks import slabs
from skiagraph.volume.formats.npy import read_header
from skiagraph.xray.rays import Views

SUFFIX = ".npy"

_MARK = b"skiagraph scan 1\n"


def write(scan: Scan, path: Path) -> None:
    pictures = scan.pictures.download() if isinstance(scan.pictures, DeviceArray) else scan.pictures
    rest = asdict(scan.geometry) | {
        name: getattr(scan, name) for name in ("logged", "flat", "dark", "water", "name")
    }
    archive = io.BytesIO()
    np.savez(archive, **{name: value for name, value in rest.items() if value is not None})
    with replacing(path) as scratch, scratch.open("wb") as file:
        write_array_header_1_0(
            file, {"descr": pictures.dtype.str, "fortran_order": False, "shape": scan.shape}
        )
        file.writelines(np.ascontiguousarray(slab).data for slab in slabs(pictures))
        file.writelines([_MARK, archive.getbuffer()])


def _end_of_pictures(source: FileBytes) -> int:
    shape, _, dtype, offset = read_header(source)
    return min(offset + abs(math.prod(shape)) * dtype.itemsize, source.size)


def is_kept(source: FileBytes) -> bool:
    with suppress(Exception):  # its reader will say what is wrong with a broken file
        return source.head(len(_MARK), _end_of_pictures(source)) == _MARK
    return False


def read(paths: list[Path], options: Options) -> Stored:
    source = FileBytes(paths[0])
    shape, _, dtype, offset = read_header(source)
    with np.load(io.BytesIO(source.head(source.size, _end_of_pictures(source) + len(_MARK)))) as archive:
        rest: dict[str, Any] = {name: one if one.ndim else one.item() for name, one in archive.items()}
    if "vectors" in rest:
        views = Views(*(rest.pop(name) for name in ("rows", "columns", "vectors", "pitch", "parallel")))
        fits, rest["views"] = (len(views), views.rows, views.columns) == shape, views
    else:
        fits = len(shape) == 3 and np.shape(rest["angles"]) == shape[:1]
        rest |= {
            "pixel_size_mm": tuple(rest["pixel_size_mm"].tolist()),
            "parallel": "source_to_axis" not in rest,
        }
    if not fits:
        raise FileError(f"{paths[0].name} is damaged: its pictures do not match its geometry.")
    return Stored(source.array(shape, dtype, offset, mmap=True), **rest)
