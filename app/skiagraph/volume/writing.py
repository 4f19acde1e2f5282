"""Saving a volume with its geometry and units."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

import numpy as np

from skiagraph.core.errors import FileError, ParameterError, note
from skiagraph.core.files import PathLike, output_suffix
from skiagraph.core.paths import as_path
from skiagraph.volume.model import Volume, with_voxels
from skiagraph.volume.storage.sink import drop_former_data_file

_WRITERS = {
    ".nrrd": "nrrd",
    ".nhdr": "nrrd",
    ".nii": "nifti",
    ".nii.gz": "nifti",
    ".mha": "metaimage",
    ".mhd": "metaimage",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".ome.tif": "ome_tiff",
    ".ome.tiff": "ome_tiff",
    ".ome.zarr": "zarr",
    ".zarr": "zarr",
    ".raw": "raw",
    ".npy": "npy",
}
SUFFIXES = tuple(_WRITERS)
VOLUMES = {
    ".nrrd": "NRRD",
    ".nhdr": "NRRD header, with the voxels beside it",
    ".nii.gz": "NIfTI, compressed",
    ".nii": "NIfTI",
    ".mha": "MetaImage",
    ".mhd": "MetaImage header, with the voxels beside it",
    ".tif": "TIFF stack",
    ".tiff": "TIFF stack",
    ".ome.tif": "OME-TIFF",
    ".ome.tiff": "OME-TIFF",
    ".ome.zarr": "OME-Zarr",
    ".zarr": "OME-Zarr",
    ".raw": "Raw voxels with a header beside them",
    ".npy": "NumPy array",
}


def compression(path: Path, compress: bool) -> dict[str, bool]:
    """The writer's options. It is an error to ask for what a format cannot do."""
    suffix = output_suffix(path, SUFFIXES)
    if not compress or suffix == ".nii.gz" or _WRITERS[suffix] == "zarr":
        return {}
    if _WRITERS[suffix] not in ("nrrd", "metaimage", "ome_tiff"):
        raise ParameterError(f"A {suffix} file cannot be compressed. Write .nrrd, .mha or .nii.gz.")
    return {"compress": True}


def save_volume(
    volume: Volume,
    path: PathLike,
    *,
    compress: bool = False,
    ome_version: Literal["0.4", "0.5"] = "0.5",
    labels: Mapping[str, Volume] | None = None,
) -> None:
    """Write the format that the suffix names. An old file stays whole until the new one is complete.

    The suffixes are .nrrd, .nhdr, .nii, .nii.gz, .mha, .mhd, .tif, .tiff, .ome.tif, .ome.zarr, .raw and .npy.
    All keep the affine and the units. A .raw or .npy file has no room for them, so a NRRD header goes beside
    it. `compress` is for NRRD, MetaImage and OME-TIFF. A .nii.gz and a Zarr store are always compressed.

    OME-Zarr has a pyramid, in the layout of `ome_version`, and may have `labels` by name in its group of
    them. A `lazy` volume is written a block at a time.
    """
    if not isinstance(volume, Volume):
        raise ParameterError(
            f"save_volume takes a Volume and then a path, not {type(volume).__name__} first."
        )
    path = as_path(path)
    writer = _WRITERS[output_suffix(path, SUFFIXES)]
    options: dict[str, Any] = compression(path, compress)
    if writer == "zarr":
        options = {"version": ome_version, "labels": labels}
    elif labels:
        raise ParameterError(f"Only OME-Zarr holds labels beside an image, and {path.name} is none.")
    if writer != "nrrd" and volume.segments:
        if any(((layer != 0) & (layer != volume.data)).any() for layer in volume.layers):
            raise FileError(f"{path.name} cannot hold segments that overlap. Save them as NRRD (.seg.nrrd).")
        note(f"The segments keep their numbers in {path.name}, but only NRRD (.seg.nrrd) has their names.")
    if volume.dtype.itemsize > 8:
        raise ParameterError(f"No format holds {volume.dtype}. Convert the voxels to float64.")
    if volume.dtype == np.float16:  # which NRRD, NIfTI and MetaImage lack
        volume = with_voxels(volume, volume.data.astype(np.float32))
    import_module(f"skiagraph.volume.formats.{writer}").write(volume, path, **options)
    if path.suffix.lower() in (".nhdr", ".mhd"):
        drop_former_data_file(path, compress)
