"""What a DICOM header says of each of its images."""

import math
import zlib
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataelem import RawDataElement
from pydicom.tag import Tag

from skiagraph.core.errors import FileError
from skiagraph.core.files import reading
from skiagraph.files import limits, numbers
from skiagraph.files.source import FileBytes
from skiagraph.volume import hounsfield
from skiagraph.volume.model import Study

_MAX_DEFLATED_BYTES = 2**30
_PHASE_ORDER = ("TemporalPositionIdentifier", "EchoNumbers", "AcquisitionNumber", "InstanceNumber")
_FRAME_GROUPS = (
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
    "SegmentIdentificationSequence",
)
_PIXEL_FIELDS = (
    "SamplesPerPixel", "PhotometricInterpretation", "BitsAllocated", "BitsStored", "PixelRepresentation",
    "PixelPaddingValue", "PixelPaddingRangeLimit",
)  # fmt: skip
STUDY_FIELDS = (
    "PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyInstanceUID", "StudyDate",
    "StudyTime", "StudyID", "AccessionNumber", "ReferringPhysicianName", "PositionReferenceIndicator",
)  # fmt: skip
_PIXEL_DATA_TAG = b"\xe0\x7f\x10\x00"
_PLAIN_SYNTAXES = uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian
_PIXEL_SIZES = ("PixelSpacing", "ImagePlanePixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing")


@dataclass(frozen=True, eq=False)
class Image:
    path: Path
    frame: int
    series: str
    instance: str
    description: str
    modality: str
    kinds: str
    """ImageType."""
    order: tuple[float, ...]
    """Among images at one position, or with none."""
    size: tuple[int, int]
    position: np.ndarray | None
    axes: np.ndarray
    """The directions of a row and of a column, and their normal."""
    spacing: tuple[float, float] | None
    """Between rows, then between columns."""
    thickness: float
    stepped: bool
    """Whether `thickness` is the stated distance between slices."""
    slope: float
    intercept: float
    units: hounsfield.Said
    segment: int
    plain: "Plain | None"


class Fields(dict[str, Any]):
    """The few of a dataset that the pixels' values depend on."""

    def __getattr__(self, name: str) -> Any:
        return self[name]


class Plain(NamedTuple):
    """One frame of grey that lies in its file as it does in memory, so the header need not be read again."""

    offset: int
    dtype: np.dtype
    fields: Fields


def read_dataset(path: Path, *, pixels: bool) -> Any:
    return _read(path, pixels=pixels)[0]


def study_in(dataset: Any, frame: str = "") -> Study:
    def text(name: str) -> str:
        return str(dataset.get(name) or "").strip()

    details = {name: text(name) for name in STUDY_FIELDS if text(name)}
    return Study(text("PatientPosition").upper(), str(frame) or text("FrameOfReferenceUID"), details)


def _read(path: Path, *, pixels: bool) -> tuple[Any, int | None]:
    """Also where the pixels' values start, if the reading stopped there in a file that is not packed."""
    source = FileBytes(path)
    _refuse_a_bomb(source)
    with source.seekable() as file:
        dataset = pydicom.dcmread(file, stop_before_pixels=not pixels, force=True)
        start = None if source.packed else _start_of_values(file)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, little = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    return dataset, start


def _start_of_values(file: IO[bytes]) -> int | None:
    """By the element itself, since some files misstate their syntax. A type's letters are no even length."""
    if file.read(4) != _PIXEL_DATA_TAG:
        return None
    if (length := file.read(4)) in (b"OW\0\0", b"OB\0\0"):
        length = file.read(4)
    return None if int.from_bytes(length, "little") % 2 else file.tell()


def _refuse_a_bomb(source: FileBytes) -> None:
    """pydicom inflates a deflated file in one go, however large it turns out."""
    if (
        source.size * limits.DEFLATE_RATIO < _MAX_DEFLATED_BYTES
        or uid.DeflatedExplicitVRLittleEndian.encode() not in source.head(4096)
    ):
        return
    start = 144 + int.from_bytes(source.head(4, 140), "little")
    inflater, total = zlib.decompressobj(-zlib.MAX_WBITS), 0
    with source.open(start) as stream:
        while not inflater.eof and (chunk := stream.read(2**12)):
            total += len(inflater.decompress(chunk))
            if total > _MAX_DEFLATED_BYTES:
                raise FileError(
                    f"{source.path.name} unpacks to over {limits.size_text(_MAX_DEFLATED_BYTES)}, the limit."
                )


def images_in(path: Path) -> list[Image]:
    """One a frame. A report, a plan or an index has none."""
    with reading(path, "DICOM"):
        dataset, start = _read(path, pixels=False)
        if "Rows" not in dataset or "Columns" not in dataset:
            kind = dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID")
            if not kind or "Image Storage" in kind.name:
                raise FileError(f"{path.name} is truncated, or is not DICOM: it has no image size.")
            return []
        count = int((numbers_of([dataset], "NumberOfFrames", 1) or [1])[0]) or 1
        if not 0 < count <= limits.MAX_FILES:
            raise FileError(f"{path.name} claims {count:,} frames; the limit is {limits.MAX_FILES:,}.")
        limits.check_size(path.name, (count, _value(dataset, "Rows"), _value(dataset, "Columns")), np.int16)
        shared = list(dataset.get("SharedFunctionalGroupsSequence", []))
        each = dataset.get("PerFrameFunctionalGroupsSequence", [])
        images = []
        for frame in range(count):
            groups = [each[frame], *shared] if frame < len(each) else shared
            places = [group[name][0] for group in groups for name in _FRAME_GROUPS if group.get(name)]
            plain = _plain(dataset, start) if start and count == 1 else None
            images.append(_image(path, frame, dataset, [*places, dataset], plain))
        return images


def _plain(dataset: Any, start: int) -> Plain | None:
    if dataset.file_meta.TransferSyntaxUID not in _PLAIN_SYNTAXES:
        return None
    fields = Fields({name: _value(dataset, name) for name in _PIXEL_FIELDS}, PixelData=True)
    grey = fields.SamplesPerPixel == 1 and fields.PhotometricInterpretation == "MONOCHROME2"
    whole = fields.BitsAllocated in (8, 16, 32) and fields.BitsStored in range(1, fields.BitsAllocated + 1)
    sign_known = fields.PixelRepresentation in (0, 1)
    if not (grey and whole and sign_known) or _tag("ModalityLUTSequence") in dataset:
        return None
    return Plain(start, np.dtype(f"<{'ui'[fields.PixelRepresentation]}{fields.BitsAllocated // 8}"), fields)


_tag = cache(Tag)
_converted: dict[tuple, Any] = {}


def _value(dataset: Any, name: str) -> Any:
    """A number or a code. The slices of a series share most, and pydicom takes long to convert each."""
    element = dataset.get_item(_tag(name))
    if not isinstance(element, RawDataElement):
        return None if element is None else element.value
    key = name, element.VR, element.value, element.is_little_endian
    if key not in _converted:
        if len(_converted) > 1000:
            _converted.clear()
        _converted[key] = dataset.get(name)
    return _converted[key]


@lru_cache(maxsize=16)
def _axes(orientation: tuple[float, ...]) -> np.ndarray | None:
    across, down = np.reshape(orientation, (2, 3))
    axes = np.array([across, down, np.cross(across, down)], float)
    return axes if np.allclose(np.linalg.norm(axes, axis=1), 1, atol=0.05) else None


def _image(path: Path, frame: int, dataset: Any, places: list[Any], plain: Plain | None) -> Image:
    """`places` are where to look for a field, the frame's own first."""

    def number(*names: str, default: float) -> float:
        return next((found[0] for name in names if (found := numbers_of(places, name, 1))), default)

    axes = _axes(tuple(numbers_of(places, "ImageOrientationPatient", 6) or [1, 0, 0, 0, 1, 0]))
    if axes is None:
        raise FileError(f"{path.name} gives an ImageOrientationPatient that is not two unit vectors.")
    step = number("SpacingBetweenSlices", default=0)
    thickness = step or number("SliceThickness", default=1) or 1
    given = numbers_of(places, "ImagePositionPatient", 3)
    position = None if given is None else np.array(given)
    if position is not None and "PerFrameFunctionalGroupsSequence" not in dataset:
        offsets = numbers_of(places, "GridFrameOffsetVector", None)
        position += axes[2] * (offsets[frame] - offsets[0] if offsets else frame * thickness)
    sizes = (numbers_of([place], name, 2) for name in _PIXEL_SIZES for place in places)
    spacing = next((found for found in sizes if found and all(found)), None)
    modality = str(_value(dataset, "Modality") or "").strip()
    return Image(
        path,
        frame,
        series=str(_value(dataset, "SeriesInstanceUID") or ""),
        instance=str(dataset.get("SOPInstanceUID", "")),
        description=" ".join(str(dataset.get("SeriesDescription", "")).split()),
        modality=modality,
        kinds=str(_value(dataset, "ImageType") or "").upper(),
        order=(*(_lenient(dataset, name) for name in _PHASE_ORDER), frame),
        size=(_value(dataset, "Rows"), _value(dataset, "Columns")),
        position=position,
        axes=axes,
        spacing=(spacing[0], spacing[1]) if spacing else None,
        thickness=abs(thickness),
        stepped=bool(step),
        slope=number("RescaleSlope", "DoseGridScaling", default=1.0) or 1.0,
        intercept=number("RescaleIntercept", default=0.0),
        units=_units(modality, places),
        segment=next(
            (int(one.ReferencedSegmentNumber) for one in places if "ReferencedSegmentNumber" in one), 0
        ),
        plain=plain,
    )


def _units(modality: str, places: list[Any]) -> hounsfield.Said:
    said = next(
        (str(place.RescaleType).strip().upper() for place in places if place.get("RescaleType")), "US"
    )
    if said.startswith(("HU", "HOUN")):
        return "HU"
    # Many scanners write US, for unspecified, on ordinary CT.
    return hounsfield.of_modality(modality) if said == "US" else "raw"


def numbers_of(places: list[Any], name: str, count: int | None) -> list[float] | None:
    """Read from the stored text, since pydicom refuses the decimal commas that some exports have."""
    for place in places:
        element = place.get_item(_tag(name))
        if element is None or element.value is None:
            continue
        if isinstance(element, RawDataElement):
            written = element.value.decode("latin-1").replace("\\", " ").strip("\0 ")
        else:
            written = " ".join(map(str, element.value if element.VM > 1 else [element.value]))
        if written:
            found = numbers.in_header(written, count)
            if found is None or not all(map(math.isfinite, found)):
                raise ValueError(f"its {name} is {written[:60]!r}")
            return found
    return None


def _lenient(dataset: Any, name: str) -> float:
    try:
        return (numbers_of([dataset], name, None) or [0])[0]
    except ValueError:
        return 0
