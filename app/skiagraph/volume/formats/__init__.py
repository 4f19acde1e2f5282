"""One module a format, imported on first use, with `read(source, options)` and perhaps `write`."""

import re
import struct
from pathlib import Path

from skiagraph.core.errors import note
from skiagraph.core.progress import report
from skiagraph.files import text
from skiagraph.files.source import FileBytes

FORMATS = {
    "dat": "a volume descriptor",
    "dicom": "DICOM",
    "hdf5": "HDF5",
    "metaimage": "MetaImage",
    "mrc": "MRC",
    "neuro": "MGH, MINC, PAR/REC or AFNI",
    "nifti": "NIfTI",
    "npy": "a NumPy array",
    "nrrd": "NRRD",
    "pvm": "PVM",
    "raw": "a raw volume",
    "slices": "a picture",
    "tiff": "TIFF",
    "vienna": "a Vienna .dat volume",
    "vtk": "legacy VTK",
    "zarr": "Zarr",
}
PICTURE_SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".pgm")

_MAGIC = {
    "npy": rb"\x93NUMPY",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "pvm": rb"DDS v3[de]\n|PVM[23]?\r?\n",
    "dicom": rb".{128}DICM",
    "nifti": rb".{344}n[+i]1\0|.{4}n[+i]2\0\r\n",
    "mrc": rb"(?:...\0|\0...){4}.{192}MAP[ \0]",
    "slices": rb"\x89PNG\r\n|\xff\xd8\xff[\xdb\xe0-\xef]",
}
_WORDS = {
    "nrrd": r"\A\s*NRRD\d{4}",
    "vtk": r"\A\s*# vtk DataFile",
    "metaimage": r"^(NDims|DimSize)\s*=",
    "dat": r"^(ObjectFileName|RawFile|SliceThickness)\s*[:=]",
}
# For files whose content did not tell. Most are broken, and their own reader says best how.
_SUFFIXES = {
    "dicom": ".dcm .dicom .ima",
    "hdf5": ".h5 .hdf5 .ims",
    "metaimage": ".mha .mhd",
    "mrc": ".mrc .mrcs .st .ali .ccp4",
    "neuro": ".mgz .mgh .mnc .par .rec .head .brik",
    "nifti": ".nii .hdr",
    "npy": ".npy",
    "nrrd": ".nrrd .nhdr",
    "pvm": ".pvm",
    "raw": ".raw .img .vol .bin .zraw",
    "tiff": ".tif .tiff",
    "vienna": ".dat",
    "vtk": ".vtk",
    "zarr": ".zarr .ozx",
}
SUFFIXES = {suffix: key for key, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def identify(source: FileBytes) -> str | None:
    """The format's key: by the file's content, or failing that by its suffix."""
    head = source.head(4096)
    by_suffix = SUFFIXES.get(source.suffix)
    # A DICOM preamble may hold a TIFF header, so DICOM is tried before the others.
    for key in sorted(_MAGIC, key=lambda key: key != "dicom"):
        # Bare voxels may start with any four bytes.
        if re.match(_MAGIC[key], head, re.S) and not (by_suffix == "raw" and key in ("tiff", "slices")):
            return key
    if head.startswith(b"\x89HDF\r\n") and not (
        by_suffix or source.packed or source.suffix in (".nc", ".bag")
    ):
        from skiagraph.volume.formats import hdf5

        return "hdf5" if hdf5.holds_volumes(source) else None
    words = "\n".join(line for line, _ in text.lines(head))
    for key, pattern in _WORDS.items():
        if re.search(pattern, words, re.I | re.M):
            return key
    return by_suffix or ("dicom" if _bare_dicom(head) else None)


def is_dicom(path: Path) -> bool:
    report()
    try:
        with path.open("rb") as file:
            head = file.read(132)
    except OSError as error:
        note(f"{path.name} is left out: {error.strerror}.")
        return False
    suffix = path.suffix.lower()
    return (
        head[128:] == b"DICM"
        or SUFFIXES.get(suffix) == "dicom"
        or (suffix not in SUFFIXES and _bare_dicom(head))
    )


def _bare_dicom(head: bytes) -> bool:
    """Old files lack the preamble, and start with one of the first elements of group 8."""
    return len(head) >= 132 and struct.unpack_from("<HH", head) in {(8, 0), (8, 5), (8, 8), (8, 0x16)}
