"""Writing OME-TIFF. Its description has the affine, since OME has no place for one."""

from pathlib import Path

import numpy as np
import tifffile

from skiagraph.core.errors import ParameterError
from skiagraph.core.files import replacing
from skiagraph.core.lengths import unit_for
from skiagraph.core.pictures import SOFTWARE
from skiagraph.volume import hounsfield
from skiagraph.volume.formats import tiff
from skiagraph.volume.model import Volume, with_voxels
from skiagraph.volume.storage import sink


def _narrowed(volume: Volume, name: str) -> Volume:
    """OME has no integers of 64 bits, which is how scikit-image gives labels."""
    data = volume.data.astype(np.uint32 if volume.data.min() >= 0 else np.int32)
    if not np.array_equal(data, volume.data):
        raise ParameterError(f"OME-TIFF holds integers of up to 32 bits. Save {name} as OME-Zarr or NRRD.")
    return with_voxels(volume, data)


def write(volume: Volume, path: Path, *, compress: bool = False) -> None:
    if volume.dtype.kind in "iu" and volume.dtype.itemsize == 8:
        volume = _narrowed(volume, path.name)
    symbol, mm = unit_for(max(volume.spacing))
    sizes = [float(f"{length / mm:.15g}") for length in volume.spacing]
    metadata = {
        "axes": "ZYX",
        "Creator": SOFTWARE,
        "Description": f"{hounsfield.mark_of(volume)}; affine {sink.exact(volume.affine[:3].flat)}",
        **{f"PhysicalSize{axis}": size for axis, size in zip("ZYX", sizes, strict=True)},
        **{f"PhysicalSize{axis}Unit": symbol for axis in "ZYX"},
    }
    name = "" if volume.channel is None else volume.channels[volume.channel]
    channel = {"Channel": {"Name": ["".join(filter(str.isprintable, name))]}} if name else {}
    with replacing(path) as scratch:
        tifffile.imwrite(
            scratch,
            tiff.planes(volume),
            shape=volume.shape,
            dtype=volume.dtype,
            bigtiff=tiff.is_big(volume),
            photometric="minisblack",
            compression="zlib" if compress else None,
            software=SOFTWARE,
            ome=True,
            metadata=metadata | channel,
        )
