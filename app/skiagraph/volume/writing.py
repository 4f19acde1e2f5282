"""Saving a volume with its geometry and units."""

from importlib import import_module

from skiagraph.core.errors import ParameterError
from skiagraph.core.files import PathLike, output_suffix
from skiagraph.core.paths import as_path
from skiagraph.volume.model import Volume

_WRITERS = {
    ".nrrd": "nrrd",
    ".nhdr": "nrrd",
    ".nii": "nifti",
    ".nii.gz": "nifti",
    ".mha": "metaimage",
    ".mhd": "metaimage",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".raw": "raw",
    ".npy": "npy",
}
SUFFIXES = tuple(_WRITERS)


def save_volume(volume: Volume, path: PathLike) -> None:
    """Write the format that the suffix names. An old file stays whole until the new one is complete.

    A .raw or .npy file has no room for geometry, which goes in a NRRD header beside it.
    """
    if not isinstance(volume, Volume):
        raise ParameterError(
            f"save_volume takes a Volume and then a path, not {type(volume).__name__} first."
        )
    path = as_path(path)
    import_module(f"skiagraph.volume.formats.{_WRITERS[output_suffix(path, SUFFIXES)]}").write(volume, path)
