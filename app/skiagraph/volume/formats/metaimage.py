"""MetaImage: .mha with the voxels attached, .mhd with them in other files."""

import math
import re
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from skiagraph.core.errors import FileError
from skiagraph.core.files import replacing
from skiagraph.files import text
from skiagraph.files.source import FileBytes
from skiagraph.volume import hounsfield
from skiagraph.volume.model import Volume
from skiagraph.volume.storage import headers, sink, stored
from skiagraph.volume.storage.stored import Options, Stored

_TYPE_NAMES = {
    "int8": "MET_CHAR",
    "uint8": "MET_UCHAR",
    "int16": "MET_SHORT",
    "uint16": "MET_USHORT",
    "int32": "MET_INT",
    "uint32": "MET_UINT",
    "int64": "MET_LONG_LONG",
    "uint64": "MET_ULONG_LONG",
    "float32": "MET_FLOAT",
    "float64": "MET_DOUBLE",
}
_TYPES = {headers.key(name + array): dtype for dtype, name in _TYPE_NAMES.items() for array in ("", "_ARRAY")}
_TYPES |= {"metlong": "int32", "metulong": "uint32"}


def _header(source: FileBytes) -> tuple[headers.Fields, int, list[str]]:
    """The fields, where they end, and the names of the data files."""
    fields, lines, end = headers.Fields(source.path.name), text.lines(source.head()), 0
    for line, end in lines:  # noqa: B007
        name, _, value = line.partition("=")
        fields[name] = value
        if fields.get("ElementDataFile").upper().split()[:1] in (["LOCAL"], ["LIST"]):
            break
    named = fields["ElementDataFile"]
    if named.upper() == "LOCAL":
        return fields, end, []
    if re.fullmatch(r"LIST(\s+\dD?)?", named, re.I):
        return fields, end, [line for line, _ in lines if line]
    if match := re.fullmatch(stored.NUMBERED, named):
        return fields, end, stored.numbered_names(source.path.name, match[1], *map(int, match.groups()[1:]))
    return fields, end, [named]


def data_files(source: FileBytes) -> list[str]:
    return _header(source)[2]


def read(source: FileBytes, options: Options) -> Stored:
    fields, end, names = _header(source)
    name = source.path.name
    sizes = fields.integers("DimSize", fields.integer("NDims", least=1))
    if not 3 <= len(sizes) <= 5:
        raise FileError(f"{name} has {len(sizes)} axes, and a volume needs three.")
    dtype = np.dtype(fields.choice("ElementType", _TYPES))
    dtype = dtype.newbyteorder(
        ">" if _true(fields.get("BinaryDataByteOrderMSB", "ElementByteOrderMSB")) else "<"
    )
    affine = _affine(fields, len(sizes))
    frames, channels = math.prod(sizes[3:]), fields.integer("ElementNumberOfChannels", 1, least=1)
    shape = [*sizes[::-1], *([channels] if channels > 1 else [])]

    compressed = _true(fields.get("CompressedData"))

    def samples(file: str | None, shape: list[int]) -> np.ndarray:
        held, first = (
            (headers.companion(source.path, file, compressed=compressed), 0) if file else (source, end)
        )
        start = fields.integer("HeaderSize", 0, least=-1) or first
        if compressed:
            held, start = held.compressed_from(max(start, first), "deflate"), 0
        if not _true(fields.get("BinaryData", default="True")):
            return stored.read_numbers(held, shape, dtype, max(start, 0))
        return stored.read_block(held, shape, dtype, start, options)

    data = stored.read_parts(name, names, shape, dtype, samples)
    data = data.reshape(frames, *sizes[2::-1], channels)
    frame, options = stored.frame_then_channel(name, frames, channels, options)
    data = stored.single_channel(name, data[frame], options)
    slope, intercept = (
        fields.numbers(field, 1)[0] if field in fields else default
        for field, default in (
            ("ElementToIntensityFunctionSlope", 1.0),
            ("ElementToIntensityFunctionOffset", 0.0),
        )
    )
    modality = fields.get("Modality").upper().removeprefix("MET_MOD_")
    units = hounsfield.marked(fields.get("Comment")) or hounsfield.of_modality(modality)
    return Stored(
        stored.rescaled(name, data, slope, intercept),
        affine,
        units,
        kind=hounsfield.kind_marked(fields.get("Comment")),
    )


def _true(value: str) -> bool:
    return value[:1].upper() in ("T", "1")


def _affine(fields: headers.Fields, dimension: int) -> np.ndarray:
    def numbers(default: np.ndarray, *names: str) -> np.ndarray:
        name = fields.first(*names)
        return np.reshape(fields.numbers(name, default.size), default.shape) if name else default

    return stored.place(
        numbers(np.ones(dimension), "ElementSpacing", "ElementSize")[:3],
        numbers(np.zeros(dimension), "Offset", "Position", "Origin")[:3],
        numbers(np.eye(dimension), "TransformMatrix", "Rotation", "Orientation")[:3, :3],
    )


def write(volume: Volume, path: Path, *, compress: bool = False) -> None:
    beside = None if path.suffix.lower() == ".mha" else sink.data_file(path, compress)
    room = _new_header(volume, beside, 0 if compress else None)
    with ExitStack() as stack:  # neither file is replaced until both are written
        head = voxels = stack.enter_context(stack.enter_context(replacing(path)).open("wb"))
        if beside:
            voxels = stack.enter_context(stack.enter_context(replacing(beside)).open("wb"))
        head.write(room)
        start = voxels.tell()
        sink.stream(voxels, volume.blocks, "zlib" if compress else None)
        if compress:  # ITK needs the size, which is known only now
            header = _new_header(volume, beside, voxels.tell() - start)
            head.seek(0)
            head.write(header)
        head.flush()


def _new_header(volume: Volume, data_file: Path | None, packed_size: int | None) -> bytes:
    """Its length does not depend on the size."""
    spacing = volume.spacing[::-1]
    fields = {
        "NDims": 3,
        "BinaryData": True,
        "BinaryDataByteOrderMSB": False,
        "CompressedData": packed_size is not None,
        **({} if packed_size is None else {"CompressedDataSize": f"{packed_size:<15}"}),
        "TransformMatrix": sink.exact((volume.affine[:3, :3] / spacing).T.flat),
        "Offset": sink.exact(volume.affine[:3, 3]),
        "ElementSpacing": sink.exact(spacing),
        "DimSize": sink.exact(volume.shape[::-1]),
        "ElementType": _TYPE_NAMES[volume.dtype.name],
        "ElementDataFile": sink.name_in_header(data_file) if data_file else "LOCAL",
    }
    body = "".join(f"{name} = {value}\n" for name, value in fields.items())
    mark = hounsfield.mark_of(volume)
    return sink.aligned(lambda padding: f"Comment = {mark}{padding}\nObjectType = Image\n{body}")
