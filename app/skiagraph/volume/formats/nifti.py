"""NIfTI-1, NIfTI-2 and Analyze. nibabel reads and writes the header, and the voxels are streamed."""

import json
import math
import struct
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.nifti1 import Nifti1Header
from nibabel.nifti2 import Nifti2Header
from nibabel.spm99analyze import Spm99AnalyzeHeader

from skiagraph.core.errors import FileError, note
from skiagraph.core.files import replacing
from skiagraph.files import archives, limits
from skiagraph.files.source import FileBytes
from skiagraph.volume import hounsfield
from skiagraph.volume.model import Volume
from skiagraph.volume.storage import headers, sink, stored
from skiagraph.volume.storage.stored import Options, Stored

_MM_PER_UNIT_CODE = {1: 1e3, 3: 1e-3}
_LABEL_INTENTS = (1002, 1003)


def _header(source: FileBytes) -> Any:
    head = source.head(540)
    for order in "<>":
        size = struct.unpack(order + "i", head[:4].ljust(4))[0]
        if size in (348, 540):
            if len(head) < size:
                raise FileError(f"{source.path.name} is truncated: it ends inside its header.")
            first = Nifti1Header if head[344:347] in (b"n+1", b"ni1") else Spm99AnalyzeHeader
            return (Nifti2Header if size == 540 else first)(head[:size], order, check=False)
    raise FileError(f"{source.path.name} does not start with a NIfTI or Analyze header.")


def data_files(source: FileBytes) -> list[str]:
    attached = b"n+" in _header(source).binaryblock[344:346] + _header(source).binaryblock[4:6]
    return [] if attached else [Path(source.name).stem + ".img"]


def read(source: FileBytes, options: Options) -> Stored:
    header, name = _header(source), source.path.name
    axes, *sizes = map(int, header["dim"])
    if not 3 <= axes <= 7:
        raise FileError(f"{name} has {axes} axes, and a volume needs three.")
    try:
        dtype = header.get_data_dtype()
    except KeyError:
        raise FileError(f"{name} has the unknown data type {int(header['datatype'])}.") from None
    channels = [len(dtype.names)] if dtype.names else []
    dtype = np.dtype(np.uint8) if channels else dtype
    if dtype.kind not in "iuf":
        raise FileError(
            f"{name} holds values of type {header.get_value_label('datatype')}, not real numbers."
        )
    affine = _affine(header, name)
    limits.check_size(name, sizes[axes - 1 :: -1], dtype, in_memory=False)
    shape = [*sizes[2::-1], *channels]
    offset = int(header["vox_offset"])
    if names := data_files(source):
        source = headers.companion(source.path, names[0])
    else:
        offset = max(offset, header.sizeof_hdr + 4)
    frames = math.prod(sizes[3:axes])
    times, *others = sizes[3:axes] or [1]
    if math.prod(others) > 1 and frames <= limits.MAX_FILES and not channels:
        named = {
            "channels": [f"c{n}" for n in range(frames // times)],
            "times": [f"t{n}" for n in range(times)],
        }
        frame = stored.chosen_frame(name, frames, options, named)
    else:
        frame, options = stored.frame_then_channel(name, frames, math.prod(channels), options)
    data = source.array(shape, dtype, offset + frame * math.prod(shape) * dtype.itemsize, mmap=options.mmap)
    slope, intercept = float(header["scl_slope"]), float(header.get("scl_inter", 0))
    if channels:
        data = stored.single_channel(name, data, options)
    elif slope != 0 and math.isfinite(slope):
        data = stored.rescaled(name, data, slope, intercept if math.isfinite(intercept) else 0.0)
    mark = header["descrip"].tobytes().decode("latin-1")
    labels = isinstance(header, Nifti1Header) and header["intent_code"] in _LABEL_INTENTS
    kind = "labels" if labels else hounsfield.kind_marked(mark)
    return Stored(data, affine, hounsfield.marked(mark) or _said_beside(source), kind=kind)


def _said_beside(source: FileBytes) -> hounsfield.Said:
    """dcm2niix keeps DICOM's modality in a JSON file of the same name."""
    path = source.path.with_name(Path(source.name).stem + ".json")
    if not path.is_file():
        return None
    archives.report_used(path)
    try:
        return hounsfield.of_modality(str(json.loads(path.read_bytes())["Modality"]))
    except (ValueError, KeyError, TypeError):  # some other program's
        return None


def _affine(header: Any, name: str) -> np.ndarray:
    spacing = np.abs(header["pixdim"][1:4]).astype(float)
    if not isinstance(header, Nifti1Header):
        note(f"{name} is an Analyze file, which does not say which side is the patient's left.")
        return stored.place(spacing * [1, -1, 1])  # the format's own convention: LAS
    if header["sform_code"] > 0:
        affine = stored.RAS_TO_LPS @ header.get_sform()
    elif header["qform_code"] > 0:
        header["pixdim"][:4] = -1 if header["pixdim"][0] < 0 else 1, *spacing
        affine = stored.RAS_TO_LPS @ header.get_qform()
    else:
        affine = stored.RAS_TO_LPS @ stored.place(spacing)
    affine[:3] *= _MM_PER_UNIT_CODE.get(int(header["xyzt_units"]) & 7, 1)
    return affine


def write(volume: Volume, path: Path) -> None:
    header = (Nifti1Header if max(volume.shape) < 2**15 else Nifti2Header)(endianness="<")
    header.set_data_shape(volume.shape[::-1])
    header.set_data_dtype(volume.dtype)
    header.set_xyzt_units("mm")
    header.set_slope_inter(1, 0)
    header["descrip"] = hounsfield.mark_of(volume)
    header["intent_code"] = _LABEL_INTENTS[0] * volume.labels
    header["vox_offset"] = header.sizeof_hdr + 4
    affine = stored.RAS_TO_LPS @ volume.affine
    axes = affine[:3, :3] / volume.spacing[::-1]
    header.set_sform(affine, "scanner")
    # A quaternion cannot hold a shear, and readers that prefer it would misplace the voxels.
    sheared = not np.allclose(axes.T @ axes, np.eye(3), atol=1e-4)
    header.set_qform(affine, "unknown" if sheared else "scanner")
    if sheared:
        note(
            f"{path.name} has a sheared grid, as from a tilted gantry, and programs built on ITK refuse "
            "such a NIfTI file. Save it as NRRD (.nrrd) for them."
        )
    start = header.binaryblock + bytes(4)
    with replacing(path) as scratch, scratch.open("wb") as file:
        sink.stream(file, volume.blocks, "gzip" if path.suffix.lower() == ".gz" else None, start)
