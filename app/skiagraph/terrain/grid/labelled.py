"""An xarray `DataArray` as heights and a place, by the CF conventions that rioxarray follows."""

from typing import Any

import numpy as np

from skiagraph.core.errors import ParameterError, note
from skiagraph.terrain.grid import geography
from skiagraph.terrain.grid.geography import Georeference, Survey, Transform
from skiagraph.terrain.grid.shear import unsheared
from skiagraph.terrain.grid.voids import Voids, extremes

_NAME = "the DataArray"
_DEGREES = {"lon", "long", "longitude", "degrees_east", "lat", "latitude", "degrees_north"}
_AXES = {
    "y": {"y", "northing", "projection_y_coordinate", "lat", "latitude", "degrees_north"},
    "x": {"x", "easting", "projection_x_coordinate", "lon", "long", "longitude", "degrees_east"},
}
_SLACK_CELLS = 0.2  # for coordinates stored as float32


def is_labelled(array: Any) -> bool:
    return all(hasattr(array, name) for name in ("dims", "coords", "attrs", "encoding"))


def read_labelled(array: Any, sized: bool) -> tuple[np.ndarray, Survey | None, Georeference | None, float]:
    """North-up heights in metres, their ground and grid if the array tells, and the metres in its unit.

    `sized` is whether the caller has given a cell size.
    """
    array = as_plane(array)
    values, nodata = _unpacked(array)
    unit = geography.METRES_PER.get(str(array.attrs.get("units", "")).strip().lower())
    mapping = grid_mapping(array)
    transform, crs = grid_of(array)
    if crs is None and not sized and not mapping and "grid_mapping" in array.attrs:
        raise ParameterError(
            "The DataArray's coordinate system stayed behind in its dataset. "
            'Open that with decode_coords="all", or give cell_size_m.'
        )
    if transform is None or (crs is None and transform == (1, 0, 0, 0, 1, 0)):  # a picture's pixel numbers
        return values * np.float32(unit or 1), None, None, unit or 1
    values, upright = geography.north_up("The DataArray", values, transform)
    cell_m, likely_unit, on_earth = geography.rough_scale(transform, crs)
    voids = Voids(cell_m, unit or likely_unit, on_earth, nodata)
    voids.clear(values := np.ascontiguousarray(values))
    voids.tell(_NAME, "If they are real heights, give Terrain a plain array.")
    if geography.is_sheared(values.shape, upright, crs):
        values, upright = unsheared("The DataArray", values, upright)
        transform = upright
    low, high = extremes(values)
    if crs is None and not sized and geography.seems_in_degrees(values.shape, upright, high - low):
        note("The DataArray names no coordinate system and seems to be in degrees. If not, give cell_size_m.")
        crs = geography.epsg(4326)
    if unit is None and likely_unit != 1:
        note(
            "The DataArray is mapped in feet, so its heights are taken as feet too. "
            'If not, set its "units" to "m".'
        )
    values *= voids.metres_per_unit
    ground = geography.survey(_NAME, values.shape, upright, crs, sized=sized)
    return values, ground, Georeference(transform, crs, nodata), voids.metres_per_unit


def grid_of(plane: Any) -> tuple[Transform | None, str | None]:
    """The transform and the coordinate system of what `as_plane` gives."""
    mapping = grid_mapping(plane)
    return _transform(plane, mapping), _crs(plane, mapping)


def _words(array: Any, dimension: Any) -> set[str]:
    attributes = array[dimension].attrs
    return {
        str(word).lower() for word in (dimension, *map(attributes.get, ("axis", "standard_name", "units")))
    }


def as_plane(array: Any) -> Any:
    """Without its single band or time, and with y first."""
    y, x = ([name for name in array.dims if _words(array, name) & _AXES[axis]] for axis in "yx")
    if array.ndim > 2:
        array = array.squeeze([name for name in array.dims if array.sizes[name] == 1 and name not in y + x])
    if array.ndim != 2 or array.size == 0 or array.dtype.kind not in "iuf":
        raise ParameterError(
            f"Heights must be a 2D array of numbers, not {dict(array.sizes)} {array.dtype}. Select one plane."
        )
    return array.T if array.dims[0] in x or array.dims[1] in y else array


def _unpacked(array: Any) -> tuple[np.ndarray, float | None]:
    """A float32 copy with NaN for no data, and the fill value. What xarray has decoded is not in `attrs`."""
    stored, attributes = np.asarray(array), array.attrs
    keys = "_FillValue", "missing_value", "nodata", "nodatavals"
    fills = [fill for key in keys for fill in np.ravel(attributes.get(key)).tolist() if fill is not None]
    scale, offset = attributes.get("scale_factor", 1), attributes.get("add_offset", 0)
    with np.errstate(over="ignore"):
        values = (stored if (scale, offset) == (1, 0) else stored * np.float64(scale) + offset).astype(
            np.float32
        )
        for fill in fills:
            values[stored == fill] = np.nan
    values[abs(values) > 1e30] = np.nan
    return values, float(fills[0]) if fills else None


def grid_mapping_name(array: Any) -> Any:
    """Arithmetic drops the attribute that names it, so it is known by what it holds."""
    keys = {"crs_wkt", "spatial_ref", "GeoTransform"}
    return next(
        (name for name, one in array.coords.items() if one.ndim == 0 and one.attrs.keys() & keys), None
    )


def grid_mapping(array: Any) -> dict[str, Any]:
    return array[name].attrs if (name := grid_mapping_name(array)) else {}


def _crs(array: Any, mapping: dict[str, Any]) -> str | None:
    if given := mapping.get("crs_wkt") or mapping.get("spatial_ref") or array.attrs.get("crs"):
        import rasterio

        try:
            with rasterio.Env():
                return rasterio.CRS.from_user_input(given).to_wkt()
        except ValueError as error:
            raise ParameterError(f"The DataArray's coordinate system is not known: {error}") from None
    return geography.epsg(4326) if all(_words(array, name) & _DEGREES for name in array.dims) else None


def _transform(array: Any, mapping: dict[str, Any]) -> Transform | None:
    """From the coordinates, since slicing and sorting leave the stored transform as it was."""
    c, a, b, f, d, e = map(float, mapping.get("GeoTransform", "0 1 0 0 0 1").split())
    known = "GeoTransform" in mapping or any(
        _words(array, name) & (_AXES["x"] | _AXES["y"]) for name in array.dims
    )
    if not known:
        return None
    if (b or d) and {"xc", "yc"} <= array.coords.keys() and min(array.shape) > 1:
        (a, b, c), (d, e, f) = (_plane(array[name]) for name in ("xc", "yc"))
        return a, b, c, d, e, f
    if b or d or not all(name in array.coords for name in array.dims):
        return a, b, c, d, e, f
    (top, dy), (left, dx) = (_axis(array[name], step) for name, step in zip(array.dims, (e, a), strict=True))
    return dx, 0, left, 0, dy, top


def _plane(coordinate: Any) -> tuple[float, float, float]:
    """Of a rotated grid's x or y: the step to the next column, that to the next row, and the outer corner."""
    centres = np.asarray(coordinate, float)
    along, down = (float(np.diff(edge).mean()) for edge in (centres[0], centres[:, 0]))
    return along, down, float(centres[0, 0]) - (along + down) / 2


def _axis(coordinate: Any, stored_step: float) -> tuple[float, float]:
    """The outer edge of the first cell, and the step."""
    centres = np.asarray(coordinate, float)
    step = (centres[-1] - centres[0]) / (centres.size - 1) if centres.size > 1 else stored_step
    if not abs(centres - centres[0] - step * np.arange(centres.size)).max() < _SLACK_CELLS * abs(step):
        raise ParameterError(
            f"The DataArray's {coordinate.name} is not evenly spaced. "
            "Sort it, or interpolate it onto a regular grid."
        )
    scale = 1000 if coordinate.attrs.get("units") == "km" else 1
    return float(centres[0] - step / 2) * scale, float(step) * scale
