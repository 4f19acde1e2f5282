"""NumPy's .npy, never unpickled. Geometry is kept in a NRRD header beside it."""

import io
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from skiagraph.core.errors import FileError, SkiagraphError, note
from skiagraph.files import archives
from skiagraph.files.source import FileBytes
from skiagraph.volume import hounsfield
from skiagraph.volume.formats import nrrd
from skiagraph.volume.model import Volume
from skiagraph.volume.storage import sink, stored
from skiagraph.volume.storage.stored import Options, Stored


def read_header(source: FileBytes) -> tuple[tuple[int, ...], bool, np.dtype, int]:
    """The shape, whether the first axis runs fastest, the type, and where the samples start."""
    file = io.BytesIO(source.head(2**16))
    reader = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    return *reader(file), file.tell()


def read(source: FileBytes, options: Options) -> Stored:
    name = source.path.name
    shape, fortran, dtype, offset = read_header(source)
    if dtype.kind not in "biuf":
        raise FileError(f"{name} holds values of type {dtype}, not real numbers.")
    if len(shape) not in (3, 4):
        raise FileError(f"{name} holds an array of shape {shape}, and a volume needs three axes.")
    data = stored.read_block(source, shape[::-1] if fortran else shape, dtype, offset, options)
    data = data.T if fortran else data
    if data.ndim == 4 and shape[3] <= 4 < shape[0]:
        return Stored(stored.single_channel(name, data, options))
    frames = data if data.ndim == 4 else data[None]
    data = frames[stored.chosen_frame(name, len(frames), options)]
    beside = header_path(source.path)
    archives.report_used(beside if beside.is_file() else beside.parent)
    if beside.is_file():
        try:
            fields = nrrd.read_header(FileBytes(beside)).fields
            if fields.integers("sizes") != list(data.shape[::-1]):
                raise FileError("It gives another size.")
            affine, mark = nrrd.geometry(fields, 3, [0, 1, 2], name), fields.get("content")
            return Stored(data, affine, hounsfield.marked(mark), kind=hounsfield.kind_marked(mark))
        except SkiagraphError as error:
            note(f"{beside.name} is not used for the geometry of {name}. {error}")
    return Stored(data)


def write(volume: Volume, path: Path) -> None:
    start = io.BytesIO()
    descr = volume.dtype.newbyteorder("<").str
    npy.write_array_header_1_0(start, {"descr": descr, "fortran_order": False, "shape": volume.shape})
    beside, data = header_path(path), volume.blocks
    judged = hounsfield.units_of(data, None)
    plain = np.array_equal(volume.affine, np.eye(4)) and volume.hounsfield == (judged == "probably HU")
    if plain and not volume.labels and judged.startswith("probably") and not beside.exists():
        sink.write_attached(path, start.getvalue(), data)
    else:
        sink.write_detached(beside, nrrd.header_for(volume, path, start.tell()), path, data, start.getvalue())


def header_path(path: Path) -> Path:
    return path.with_name(path.name + ".nhdr")
