"""FreeSurfer's MGH and MGZ, MINC 1 and 2, Philips's PAR/REC and AFNI, through nibabel."""

import io
import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel import brikhead, minc1, minc2, parrec
from nibabel.fileholders import FileHolder

from skiagraph.core.errors import FileError
from skiagraph.files import limits
from skiagraph.files.source import FileBytes
from skiagraph.files.text import decode
from skiagraph.volume.storage import headers, stored
from skiagraph.volume.storage.stored import Options, Stored

_PAIRS: dict[tuple[str, str], Any] = {
    (".par", ".rec"): parrec.PARRECImage,
    (".head", ".brik"): brikhead.AFNIImage,
}


def read(source: FileBytes, options: Options) -> Stored:
    name = source.path.name
    with ExitStack() as stack:
        image = _opened(source, stack)
        shape, minc = [*map(int, image.shape)], source.suffix == ".mnc"
        if not 3 <= len(shape) <= 4:
            raise FileError(f"{name} has {len(shape)} axes, and a volume needs three.")
        # MINC lists its slowest axis first, and the others their fastest.
        shape = shape if minc else shape[::-1]
        limits.check_size(name, shape[-3:], image.get_data_dtype())
        frame = stored.chosen_frame(name, math.prod(shape[:-3]), options)
        at = (frame,) * (len(shape) - 3)
        data = np.array(image.dataobj[(*at, ...)] if minc else image.dataobj[(..., *at)].T, order="C")
        if data.dtype.kind == "f" and image.get_data_dtype().itemsize < 4:
            data = data.astype(np.float32)  # nibabel scales in doubles
        affine = stored.RAS_TO_LPS @ (image.affine[:, [2, 1, 0, 3]] if minc else image.affine)
    return Stored(data, affine, "raw" if isinstance(image, parrec.PARRECImage) else None)


def _opened(source: FileBytes, stack: ExitStack) -> Any:
    def held(file: FileBytes) -> FileHolder:
        return FileHolder(fileobj=stack.enter_context(file.seekable()))  # type: ignore[arg-type]

    for suffixes, kind in _PAIRS.items():
        if source.suffix in suffixes:
            header, voxels = (
                headers.companion(source.path, Path(source.name).stem + one) for one in suffixes
            )
            text = io.StringIO(decode(header.head(limits.MAX_TEXT_BYTES)), newline=None)
            files = {"header": FileHolder(fileobj=text), "image": held(voxels)}  # type: ignore[arg-type]
            return kind.from_file_map(files, mmap=False)
    if source.suffix != ".mnc":
        return nibabel.MGHImage.from_file_map({"image": held(source)}, mmap=False)
    if source.head(3) == b"CDF":
        return nibabel.Minc1Image.from_file_map({"image": held(source)}, mmap=False)
    return _minc2(source, stack)


def _minc2(source: FileBytes, stack: ExitStack) -> Any:
    """It is HDF5, whose links nibabel would follow."""
    from skiagraph.volume.formats import hdf5

    name = source.path.name
    file = stack.enter_context(hdf5.opened(stack.enter_context(source.seekable())))
    found = hdf5.contents(file)
    for group_name, item in {"": file, **found}.items():
        if hasattr(item, "is_virtual"):
            hdf5.check_own(name, item)
        elif any(f"{group_name}/{child}".lstrip("/") not in found for child in item):
            raise FileError(f"{name} holds a link, which is not followed.")
    minc = minc2.Minc2File(file)
    header = minc2.Minc2Header(minc.get_data_dtype(), minc.get_data_shape(), minc.get_zooms())
    return minc2.Minc2Image(minc1.MincImageArrayProxy(minc), minc.get_affine(), header)  # type: ignore[arg-type]
