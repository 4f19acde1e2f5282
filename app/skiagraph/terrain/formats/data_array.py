"""A layer as an xarray `DataArray`, by the CF conventions that rioxarray follows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.terrain.grid import geography, labelled
from skiagraph.terrain.model import Terrain, map_matrix, reference_of

_MAPPING = "spatial_ref"
_IN_DEGREES = {
    "x": {"standard_name": "longitude", "units": "degrees_east"},
    "y": {"standard_name": "latitude", "units": "degrees_north"},
}


def as_data_array(
    values: Any, terrain: Terrain, name: str, attrs: Mapping[str, Any], like: Any = None
) -> Any:
    """`values` lie as `terrain.heights` do: one plane, twelve months of them, or a picture with colours last.

    `like` is the `DataArray` that the terrain was made from. The result then has its dimensions, order and
    coordinates, with `month` before them or `band` after them; unless it was sheared, and so resampled.
    """
    import xarray as xr

    values = np.asarray(values)
    before, after = _further_axes(values, terrain)
    plane = None if like is None else labelled.as_plane(like)
    if plane is None or _was_resampled(plane):
        dims, order, coords = ("y", "x"), ["y", "x"], _coordinates(terrain)
    elif plane.shape != terrain.shape:
        raise ParameterError(
            f"A DataArray of {dict(like.sizes)} is not that of a terrain of {terrain.shape}."
        )
    else:
        dims, order = plane.dims, [dim for dim in like.dims if dim not in before | after]
        coords = {key: one.variable for key, one in plane.coords.items() if key not in before | after}
        if reference := terrain.georeference:
            flipped = reference.flipped_rows, reference.flipped_columns
            values = np.flip(values, tuple(len(before) + axis for axis in (0, 1) if flipped[axis]))
            if reference.crs and not labelled.grid_mapping(plane):
                coords[_MAPPING] = _mapping(reference.transform, reference.crs)
    array = xr.DataArray(values, coords | before | after, (*before, *dims, *after), name, dict(attrs))
    array = array.expand_dims([dim for dim in order if dim not in dims]).transpose(*before, *order, *after)
    if mapping := labelled.grid_mapping_name(array):
        array.encoding["grid_mapping"] = mapping
    return array


def _further_axes(values: np.ndarray, terrain: Terrain) -> tuple[dict[str, Any], dict[str, Any]]:
    """The coordinates of the axes before the map's, and of those after them."""
    if values.shape == terrain.shape:
        return {}, {}
    if values.shape == (12, *terrain.shape):
        return {"month": np.arange(1, 13)}, {}
    if values.shape in ((*terrain.shape, 3), (*terrain.shape, 4)):
        return {}, {"band": np.arange(values.shape[2]) + 1}
    raise ParameterError(f"A layer of shape {values.shape} does not fit a terrain of {terrain.shape}.")


def _was_resampled(plane: Any) -> bool:
    transform, crs = labelled.grid_of(plane)
    return transform is not None and geography.is_sheared(plane.shape, transform, crs)


def _coordinates(terrain: Terrain) -> dict[Any, Any]:
    """Of the cells' centres. A rotated grid has them for every cell, as `xc` and `yc`."""
    (a, b, x), (d, e, y), _ = map_matrix(terrain).tolist()
    crs = reference_of(terrain).crs
    transform = a, b, x - (a + b) / 2, d, e, y - (d + e) / 2
    rows, columns = np.ogrid[: terrain.shape[0], : terrain.shape[1]]
    if geography.is_rotated(terrain.shape, transform):
        return {
            "xc": (("y", "x"), x + a * columns + b * rows, _described("x", crs)),
            "yc": (("y", "x"), y + d * columns + e * rows, _described("y", crs)),
            _MAPPING: _mapping(transform, crs),
        }
    return {
        "x": ("x", x + a * columns[0], _described("x", crs) | {"axis": "X"}),
        "y": ("y", y + e * rows[:, 0], _described("y", crs) | {"axis": "Y"}),
        _MAPPING: _mapping((a, 0, transform[2], 0, e, transform[5]), crs),
    }


def _described(axis: str, crs: str | None) -> dict[str, str]:
    if crs and geography.parsed(crs).is_geographic:
        return _IN_DEGREES[axis]
    metres = geography.parsed(crs).units_factor[1] if crs else 1
    return {
        "standard_name": f"projection_{axis}_coordinate",
        "units": "metre" if metres == 1 else f"{metres} metre",
    }


def _mapping(transform: geography.Transform, crs: str | None) -> tuple[tuple[()], int, dict[str, str]]:
    a, b, c, d, e, f = transform
    system = {"crs_wkt": crs, "spatial_ref": crs} if crs else {}
    return (), 0, system | {"GeoTransform": " ".join(map(str, (c, a, b, f, d, e)))}


def from_data_array(layer: Any) -> tuple[np.ndarray, Terrain]:
    """The reverse of `as_data_array`: north-up values, and a level terrain on their grid."""
    further = [dim for dim in ("month", "band") if layer.sizes.get(dim, 1) > 1]
    plane = labelled.as_plane(layer.isel(dict.fromkeys(further, 0)))
    terrain = Terrain(plane.copy(data=np.zeros(plane.shape, np.float32)).assign_attrs(units="m"))
    squeezed = layer.squeeze([dim for dim in layer.dims if dim not in (*further, *plane.dims)])
    values = squeezed.transpose("month", *plane.dims, "band", missing_dims="ignore").values
    if reference := terrain.georeference:
        flipped = reference.flipped_rows, reference.flipped_columns
        values = np.flip(values, tuple(("month" in further) + axis for axis in (0, 1) if flipped[axis]))
    return values, terrain
