"""A NetCDF grid that GDAL cannot place, placed as its `DataArray` would be.

GDAL needs CF attributes on the axes, takes y to come first, and does not tell a variable's dimensions.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skiagraph.core.errors import FileError, ParameterError
from skiagraph.core.libraries import library
from skiagraph.terrain.grid import labelled
from skiagraph.terrain.grid.geography import Transform

_NO_VARIABLE = "This is a netCDF dimension but not a netCDF variable"
_ROTATED = ("xc", "yc")


class Layout(NamedTuple):
    transform: Transform | None
    """Of the samples in their stored order, once y is first."""
    crs: str | None
    x_first: bool


@dataclass
class _Variable:
    """As much of a `DataArray` as `labelled` asks for."""

    name: str
    values: np.ndarray
    attrs: dict[str, Any]
    dims: tuple[str, ...] = ()
    coords: dict[str, "_Variable"] = field(default_factory=dict)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.values, name)

    def __getitem__(self, name: str) -> "_Variable":
        return self.coords.get(name, _Variable(name, np.empty(0), {}))

    @property
    def T(self) -> "_Variable":
        coords = {name: one.T for name, one in self.coords.items()}
        return replace(self, values=self.values.T, dims=self.dims[::-1], coords=coords)


def layout(path: Path, dataset: Any) -> Layout | None:
    """None where GDAL's own reading holds."""
    if not (stored := _stored(path, dataset)):
        return None
    plane = labelled.as_plane(stored)
    x_first, has_axes = plane.dims != stored.dims, set(plane.dims) <= plane.coords.keys()
    placed = has_axes and not x_first and not dataset.transform.is_identity
    if placed and (dataset.crs or "degrees_east" in dataset.tags().values()):
        return None
    if not has_axes and "NC_GLOBAL#GDAL" in dataset.tags():  # it writes from the bottom up
        return None
    try:
        transform, crs = labelled.grid_of(plane)
    except ParameterError as error:
        raise FileError(f"In {path.name}, {str(error).replace('The DataArray', 'the grid')}") from None
    if placed and not crs:
        return None
    if transform == (1, 0, 0, 0, 1, 0) and not (crs and has_axes):  # a picture's pixel numbers
        transform = None
    if transform is None and dataset.tags(ns="GEOLOCATION"):  # weather models count from the south
        return None
    return Layout(transform, crs, x_first)


def _stored(path: Path, dataset: Any) -> _Variable | None:
    """The grid's last two dimensions and its coordinates, without its samples."""
    with path.open("rb") as file:
        head = file.read(4)
    if head not in (b"CDF\1", b"CDF\2", b"\x89HDF"):
        return None
    name, tags = dataset.tags(1)["NETCDF_VARNAME"], dataset.tags(1)
    name = name if dataset.name == str(path.absolute()) else dataset.name.rpartition(":")[2].lstrip("/")
    named = [*tags.get("coordinates", "").split(), tags.get("grid_mapping", "spatial_ref")]
    dims, coords = (_hdf5 if head == b"\x89HDF" else _classic)(path, name, named)
    if len(dims) != 2:
        return None
    nothing = np.broadcast_to(np.float32(0), dataset.shape)
    return _Variable(name, nothing, tags, dims, {one.name: one for one in coords})


def _classic(path: Path, name: str, named: list[str]) -> tuple[tuple[str, ...], list[_Variable]]:
    from scipy.io import netcdf_file

    with netcdf_file(path) as file:
        dims = file.variables[name].dimensions[-2:]
        return dims, [
            _coordinate(key, one.data, one._attributes)
            for key, one in file.variables.items()
            if key in dims or (key in named and (not one.shape or key in _ROTATED))
        ]


def _hdf5(path: Path, name: str, named: list[str]) -> tuple[tuple[str, ...], list[_Variable]]:
    with library("h5py").File(path, locking=False) as file:
        grid = file[
            name if name in file else file.visit(lambda key: (key.endswith("/" + name) and key) or None)
        ]
        scales = {dim[0].name.rpartition("/")[2]: dim[0] for dim in list(grid.dims)[-2:] if len(dim)}
        others = {key: grid.parent[key] for key in named if key in grid.parent}
        return tuple(scales), [
            _coordinate(key, one[()], one.attrs)
            for key, one in (others | scales).items()
            if (key in scales or not one.shape or key in _ROTATED)
            and _NO_VARIABLE not in str(one.attrs.get("NAME"))
        ]


def _coordinate(name: str, values: Any, attributes: Any) -> _Variable:
    attrs = {
        key: value.decode(errors="replace") if isinstance(value, bytes) else value
        for key, value in attributes.items()
    }
    if not np.ndim(values):
        return _Variable(name, np.zeros(()), attrs)
    unpacked = np.array(values, float) * attrs.get("scale_factor", 1) + attrs.get("add_offset", 0)
    return _Variable(name, unpacked, attrs)
