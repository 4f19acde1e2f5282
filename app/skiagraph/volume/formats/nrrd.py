"""NRRD, with the voxels attached or in other files.

pynrrd is not used: it unpacks without a bound, and drops non-ASCII letters from file names.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skiagraph.core.errors import FileError
from skiagraph.files import limits, text
from skiagraph.files.source import FileBytes
from skiagraph.volume import hounsfield
from skiagraph.volume.model import Segment, Volume
from skiagraph.volume.storage import headers, segments, sink, stored
from skiagraph.volume.storage.stored import Options, Stored

_TYPE_NAMES = {
    "int8": "signedchar",
    "uint8": "uchar unsignedchar",
    "int16": "short shortint signedshort signedshortint",
    "uint16": "ushort unsignedshort unsignedshortint",
    "int32": "int signedint",
    "uint32": "uint unsignedint",
    "int64": "longlong longlongint signedlonglong signedlonglongint",
    "uint64": "ulonglong unsignedlonglong unsignedlonglongint",
    "float32": "float",
    "float64": "double",
}
_TYPES = {
    name: dtype for dtype, names in _TYPE_NAMES.items() for name in (*names.split(), dtype, dtype + "t")
}
_ENCODINGS = {
    "raw": "raw",
    **dict.fromkeys(["gzip", "gz"], "deflate"),
    **dict.fromkeys(["bzip2", "bz2"], "bzip2"),
    **dict.fromkeys(["ascii", "text", "txt"], "text"),
}
_FIELD = re.compile(r"([^:]+):(?!=)(.*)")  # "key:=value" is a writer's own note, whatever its key
_SEGMENT_FIELD = re.compile(r"(Segment\d+_(?:Name|LabelValue|Layer)):=(.*)", re.I)
_HEADER_GOES_ON = re.compile(
    r"(type|dimension|sizes|spac\w+[ \w]*|encoding|endian|kinds|content|(data|byte|line) ?\w+)\s*:|#[ -~]{8}",
    re.I,
)


@dataclass(frozen=True)
class Header:
    fields: headers.Fields
    end: int
    data_files: list[str]


def read_header(source: FileBytes) -> Header:
    name = source.path.name
    lines = text.lines(source.head())
    if not next((line for line, _ in lines if line), "").upper().startswith("NRRD"):
        raise FileError(f"{name} does not start with NRRD, as a NRRD file must.")
    fields, blank_end, end = headers.Fields(name), None, 0
    for line, end in lines:
        if not line:
            blank_end = blank_end or end
            continue
        # A blank line ends the header, unless an editor left it between two fields.
        if blank_end and not _HEADER_GOES_ON.match(line):
            break
        blank_end = None
        if match := _SEGMENT_FIELD.match(line):
            fields[match[1]] = match[2]
        elif not line.startswith("#") and (match := _FIELD.match(line)):
            fields[match[1]] = match[2]
            if re.fullmatch(r"LIST( \d)?", fields.get("data file"), re.I):
                return Header(fields, end, [line for line, _ in lines if line])
    names = [fields["data file"]] if "data file" in fields else []
    if names and (match := re.fullmatch(stored.NUMBERED, names[0])):
        names = stored.numbered_names(name, match[1], *map(int, match.groups()[1:]))
    return Header(fields, blank_end or end, names)


def data_files(source: FileBytes) -> list[str]:
    return read_header(source).data_files


def read(source: FileBytes, options: Options) -> Stored:
    header = read_header(source)
    fields, name = header.fields, source.path.name
    sizes = fields.integers("sizes", fields.integer("dimension", least=1))
    if not 3 <= len(sizes) <= 5:
        raise FileError(f"{name} has {len(sizes)} axes, and a volume needs three.")
    dtype = np.dtype(fields.choice("type", _TYPES))
    encoding = fields.choice("encoding", _ENCODINGS)
    if dtype.itemsize > 1 and encoding != "text":
        dtype = np.dtype(fields.choice("endian", {"little": "<", "big": ">"}) + dtype.str[1:])
    spatial = _spatial_axes(fields, sizes)
    affine = geometry(fields, len(sizes), spatial, name)

    compressed = encoding in ("deflate", "bzip2")

    def samples(file: str | None, shape: list[int]) -> np.ndarray:
        held, start = (
            (headers.companion(source.path, file, compressed=compressed), 0) if file else (source, header.end)
        )
        start = _after_lines(held, start, fields.integer("line skip", 0))
        if compressed:
            held, start = held.compressed_from(start, encoding), 0
        skip = fields.integer("byte skip", 0, least=-1)
        if encoding == "text":
            return stored.read_numbers(held, shape, dtype, start + max(skip, 0))
        return stored.read_block(held, shape, dtype, -1 if skip == -1 else start + skip, options)

    data = stored.read_parts(name, header.data_files, sizes[::-1], dtype, samples)
    data = np.moveaxis(data, [len(sizes) - 1 - axis for axis in reversed(spatial)], [0, 1, 2])
    if "Segment0_Name" in fields:
        layers = list(np.moveaxis(data.reshape(*data.shape[:3], -1), 3, 0))
        return segments.segmentation(name, layers, _segments(fields, len(layers)), affine, options)
    if spatial[0] == 0:  # what follows space is time, never colour
        data = stored.single_frame(name, data, options)
    else:
        data = stored.single_channel(name, data.reshape(*data.shape[:3], -1), options)
    units = headers.key(fields.get("sample units")).strip('"') in ("hu", "hounsfield", "hounsfieldunits")
    mark = fields.get("content")
    return Stored(data, affine, "HU" if units else hounsfield.marked(mark), kind=hounsfield.kind_marked(mark))


def _segments(fields: headers.Fields, layers: int) -> list[Segment]:
    """As 3D Slicer lists them. Its older files have a layer for each, and say neither layer nor value."""
    found: list[Segment] = []
    while f"{(start := f'Segment{len(found)}_')}Name" in fields:
        layer = fields.integer(start + "Layer", len(found) if layers > 1 else 0)
        if layer >= layers:
            raise fields.wrong(start + "Name", f"in layer {layer}, but its layers end at {layers - 1}")
        found.append(Segment(fields.integer(start + "LabelValue", 1), fields[start + "Name"], layer))
    return found


def _after_lines(source: FileBytes, start: int, count: int) -> int:
    if count == 0:
        return start
    *skipped, _ = source.head(offset=start).split(b"\n", min(count, limits.MAX_HEADER_BYTES))
    if len(skipped) < count:
        raise FileError(f"{source.path.name} does not start with the {count} lines that its header skips.")
    return start + sum(len(line) + 1 for line in skipped)


def _directions(fields: headers.Fields) -> list[str]:
    """One entry an axis: a vector's numbers, or "" for an axis that is not in space."""
    return re.findall(r"\(([^()]*)\)|none", fields.get("space directions"), re.I)


def _spatial_axes(fields: headers.Fields, sizes: list[int]) -> list[int]:
    """Which three of the header's axes are x, y and z."""
    directions, kinds = _directions(fields), fields.get("kinds").lower().split()
    if "space directions" in fields:
        axes = [axis for axis, vector in enumerate(directions) if vector]
        if len(directions) != len(sizes) or len(axes) < 3:
            raise fields.wrong(
                "space directions", "but it needs an entry for each axis, three of them vectors"
            )
        return axes[:3]
    axes = [axis for axis, kind in enumerate(kinds[: len(sizes)]) if kind in ("domain", "space")]
    if len(axes) >= 3:
        return axes[:3]
    return [1, 2, 3] if len(sizes) > 3 and sizes[0] <= 4 else [0, 1, 2]


def geometry(fields: headers.Fields, dimension: int, spatial: list[int], name: str) -> np.ndarray:
    space = headers.key(fields.get("space"))
    world = fields.integer("space dimension", 4 if space.endswith(("time", "st")) else 3, least=3)
    origin = [0.0] * 3
    if "space origin" in fields:
        origin = fields.numbers("space origin", world, fields["space origin"].strip("()"))[:3]
    if "space directions" in fields:
        vectors = _directions(fields)
        axes = [fields.numbers("space directions", world, vectors[axis])[:3] for axis in spatial]
        affine = stored.place([1, 1, 1], origin, axes)
    else:
        spacings = fields.numbers("spacings", dimension) if "spacings" in fields else [1.0] * dimension
        affine = stored.place([spacings[axis] for axis in spatial], origin)
    units = re.findall(r'"([^"]*)"', fields.get("space units")) or fields.get("space units").split()
    per_axis = re.findall(r'"([^"]*)"', fields.get("units"))
    if len(units) >= 3:
        affine[:3] *= [[stored.millimetres(unit, name)] for unit in units[:3]]
    elif len(per_axis) == dimension:
        affine[:3, :3] *= [stored.millimetres(per_axis[axis], name) for axis in spatial]
    if space.startswith(("ras", "rightanterior")):
        return stored.RAS_TO_LPS @ affine
    if space.startswith(("las", "leftanterior")):
        affine[1] *= -1
    return affine


def header_for(
    volume: Volume, data_file: Path | None = None, skip: int = 0, layers: int = 1, encoding: str = "raw"
) -> bytes:
    vectors = [f"({sink.exact(column, ',')})" for column in volume.affine[:3].T]
    listed = layers > 1
    as_list = "LIST 3\n" if data_file and "%" in data_file.name else ""  # where % is no pattern
    lines = [
        f"type: {_TYPE_NAMES[volume.dtype.name] if volume.dtype.kind == 'f' else volume.dtype.name}",
        f"dimension: {3 + listed}",
        "space: left-posterior-superior",
        f"sizes: {f'{layers} ' * listed}{sink.exact(volume.shape[::-1])}",
        f"space directions: {'none ' * listed}{' '.join(vectors[:3])}",
        f"space origin: {vectors[3]}",
        'space units: "mm" "mm" "mm"',
        f"kinds: {'list ' * listed}domain domain domain",
        "endian: little",
        f"encoding: {encoding}",
        f"content: {hounsfield.mark_of(volume)}",
        *(
            f"Segment{index}_{field}:={value}"
            for index, segment in enumerate(volume.segments)
            for field, value in {
                "ID": f"Segment_{segment.label}",
                "Name": " ".join(segment.name.split()),
                "LabelValue": segment.label,
                "Layer": segment.layer if listed else 0,
            }.items()
        ),
        *([f"byte skip: {skip}"] if skip else []),
        *([f"data file: {as_list}{sink.name_in_header(data_file)}"] if data_file else []),
    ]
    body = "\n".join(lines) + "\n" * (data_file is None)
    return sink.aligned(lambda padding: f"NRRD0004\n# Skiagraph{padding}\n{body}\n")


def write(volume: Volume, path: Path, *, compress: bool = False) -> None:
    layers = 1 if volume.lazy else len(volume.layers)
    data = np.stack(volume.layers, axis=-1) if layers > 1 else volume.blocks
    wrapper: sink.Wrapper = "gzip" if compress else None
    file = None if path.suffix.lower() == ".nrrd" else sink.data_file(path, compress)
    header = header_for(volume, file, layers=layers, encoding=wrapper or "raw")
    if file is None:
        sink.write_attached(path, header, data, wrapper)
    else:
        sink.write_detached(path, header, file, data, wrapper=wrapper)
