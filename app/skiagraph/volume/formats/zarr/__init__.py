"""OME-Zarr, and plain Zarr arrays."""

from skiagraph.volume.formats.zarr.reading import read, read_store
from skiagraph.volume.formats.zarr.writing import write

__all__ = ["read", "read_store", "write"]
