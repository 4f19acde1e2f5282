"""The public calls. Each takes a `Terrain`, and gives an array on its grid with NaN where it has no data.

Given an xarray `DataArray` of heights in its place, it gives a `DataArray` with the same coordinates.
"""

import datetime as dt
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.core.files import PathLike, output_suffix
from skiagraph.core.paths import as_path
from skiagraph.device import DeviceArray
from skiagraph.terrain.export import layer_and_table, layer_tags, layer_values
from skiagraph.terrain.features.zones import ZoneTable
from skiagraph.terrain.formats import write_geotiff
from skiagraph.terrain.formats.data_array import as_data_array, from_data_array
from skiagraph.terrain.grid.labelled import is_labelled
from skiagraph.terrain.layers import LAYERS
from skiagraph.terrain.model import Terrain, cell_at
from skiagraph.terrain.options import arguments_for, job_of, places_of, terrain_of
from skiagraph.terrain.params import TerrainParams, days_given, sun_given
from skiagraph.terrain.profile import Horizon, horizon_of
from skiagraph.terrain.sunlight.sun import civil_zone
from skiagraph.terrain.sunlight.sweep import Sun

_tags: dict[int, dict[str, str]] = {}
"""What each living result is, by its `id`, for `save_layer`."""


def _layer(given: Any, options: dict[str, Any], **values: Any) -> Any:
    if "zones" in options:
        raise ParameterError("A layer takes no zones: `roofs` gives their table.")
    with job_of(given, options, **values) as job:
        layer = layer_values(*job, on_device=options.get("on_device", False))
    if isinstance(given, Terrain) or isinstance(layer, DeviceArray):
        _tags[id(layer)] = layer_tags(*job[:2])
        weakref.finalize(layer, _tags.pop, id(layer), None)
        return layer
    tags = {"units" if key == "UNIT" else key.lower(): tag for key, tag in layer_tags(*job[:2]).items()}
    return as_data_array(layer, job.scene.terrain, job.params.layer, tags, like=given)


def shadow_height(
    terrain: Terrain,
    azimuth: float | None = None,
    elevation: float | None = None,
    *,
    time: dt.datetime | str | None = None,
    time_zone: str = "",
    **options: Any,
) -> Any:
    """How many metres above the ground the shadow reaches: 0 where lit, infinity when the sun is down.

    Give the sun's azimuth (clockwise from the grid's north) and elevation at the map's centre, or a `time`.
    One with no UTC offset is that of `time_zone`, or else the place's civil time.
    Like every layer, it takes these options:

    latitude, longitude: of the map's centre in degrees, if the terrain does not tell or is wrong.
    curvature: let the ground curve, so that each cell has its own sun. By default a map with a place does.
    refraction: the share of that curve which light follows: 0.13 on Earth, and 0 elsewhere.
    radius_km: the planet's radius, if not the terrain's own.
    method: "exact", "scan" (faster, but single cells can be metres off) or "ray" (its slower baseline).
        The default, "auto", is exact for one sun, scans for a few days, and sweeps horizons for the rest.
    surroundings: a coarser `Terrain` of the land around, or its file, which casts its shadows into the map.
    buildings: footprints with a field named height, as a file, `load_features` of one, or a GeoDataFrame.
    tile_size: cells along the side of a tile. By default there are tiles only if the map is too large.
    cluster: a Dask client, over whose workers the tiles are spread.
    backend: "auto", "cuda" or "cpu".
    on_device: leave the result on the GPU, as an array that CuPy and PyTorch take without a copy.
    """
    sun = sun_given(azimuth, elevation, time, time_zone)
    return _layer(terrain, options, layer="shadow_height", **sun)


def lit(
    terrain: Terrain,
    azimuth: float | None = None,
    elevation: float | None = None,
    *,
    time: dt.datetime | str | None = None,
    time_zone: str = "",
    above: float = 0,
    **options: Any,
) -> Any:
    """1 where the sun reaches a point `above` metres over the ground, and 0 where it does not."""
    return _layer(
        terrain, options, layer="lit", **sun_given(azimuth, elevation, time, time_zone), above=above
    )


def relief(
    terrain: Terrain,
    azimuth: float | None = None,
    elevation: float | None = None,
    *,
    time: dt.datetime | str | None = None,
    time_zone: str = "",
    soft: bool = True,
    **options: Any,
) -> Any:
    """Tinted relief with cast shadows, as RGBA bytes. `soft` blurs their edges as the sun's disc does."""
    sun = sun_given(azimuth, elevation, time, time_zone)
    return _layer(terrain, options, layer="relief", **sun, soft=soft)


def sun_hours(
    terrain: Terrain,
    date: dt.date | str | None = None,
    *,
    days: int | None = None,
    step_minutes: float = 5,
    time_zone: str = "",
    above: float = 0,
    monthly: bool = False,
    **options: Any,
) -> Any:
    """Hours for which the sun's centre is in sight `above` metres up: in a year, or `days` (1) from `date`.

    `monthly` gives twelve maps, January first.
    """
    period = {"step_minutes": step_minutes, "time_zone": time_zone, "monthly": monthly} | days_given(
        date, days
    )
    return _layer(terrain, options, layer="sun_hours", **period, above=above)


def irradiation(
    terrain: Terrain,
    date: dt.date | str | None = None,
    *,
    days: int | None = None,
    step_minutes: float = 5,
    time_zone: str = "",
    above: float = 0,
    monthly: bool = False,
    weather: Any = None,
    part: str = "global",
    **options: Any,
) -> Any:
    """kWh a square metre of the sloping ground: in a year, or in `days` (1) from `date` on.

    weather: an EPW, TMY3 or PVGIS file, or `load_weather` of one. Without it the result is a clear-sky bound.
    part: "global", or "direct", "diffuse" (the Perez sky) or "reflected" (by ground of `albedo` 0.2) alone.
    monthly: twelve maps, January first.
    panel_tilt, panel_azimuth: take the light on such panels, `above` metres up. They face the equator unless
        the azimuth, in degrees from true north, says otherwise.
    """
    period = {"step_minutes": step_minutes, "time_zone": time_zone, "monthly": monthly} | days_given(
        date, days
    )
    return _layer(
        terrain, options | {"weather": weather}, layer="irradiation", **period, above=above, part=part
    )


def hours_lost(terrain: Terrain, date: dt.date | str | None = None, **options: Any) -> Any:
    """The `sun_hours` that planned `buildings` take away. It is NaN under them."""
    return any_layer("hours_lost", terrain, date=date, **options)


def energy_lost(terrain: Terrain, date: dt.date | str | None = None, **options: Any) -> Any:
    """The `irradiation` that planned `buildings` take away. It is NaN under them."""
    return any_layer("energy_lost", terrain, date=date, **options)


def viewshed(terrain: Terrain, at: Any = (), **options: Any) -> Any:
    """How many observers see each cell. They stand `at` an (x, y) of the map's coordinates, or at several.

    observers: further ones, as a file of points, `load_features` of one, or a GeoDataFrame.
    observer_height, target_height: in metres over the ground: 1.7 and 0 by default.
    sight_radius: in metres. By default they see to the map's edge.
    """
    if not np.size(at) and options.get("observers") is None:
        raise ParameterError("A viewshed needs observers: give at=(x, y).")
    return _layer(terrain, options, layer="viewshed", at=places_of(at))


def roofs(terrain: Terrain, zones: Any, *, layer: str = "irradiation", **options: Any) -> ZoneTable:
    """A dict of columns with a row for each polygon: its area, tilt, aspect, kWh/m², kWh and months.

    `zones` is a file, `load_features` of one, or a GeoDataFrame. The options are those of the layer's call.
    The table's `save` writes .csv, .geojson, .gpkg or .shp.
    """
    if layer not in LAYERS:
        raise ParameterError(f"There is no layer {layer!r}.")
    with job_of(terrain, **arguments_for(layer, options | {"zones": zones})) as job:
        return layer_and_table(*job)[1]


def horizon(terrain: Terrain, at: tuple[float, float], *, above: float = 0, **options: Any) -> Horizon:
    """The `azimuth` from true north and the `elevation` of the horizon, `above` metres over the map's (x, y).

    Its `save` writes CSV, and the files that PVGIS and PVsyst import.
    """
    if len(places := places_of(at)) != 1:
        raise ParameterError("A horizon needs one place: give at=(x, y).")
    with job_of(terrain, options | {"backend": "cpu"}, layer="sky_view", above=above) as (scene, params, _):
        return horizon_of(scene, params, *cell_at(scene.terrain, *places[0]), above)


def save_layer(
    path: PathLike, values: Any, terrain: Terrain | None = None, *, name: str = "", unit: str = ""
) -> None:
    """Write values on a terrain's grid as a GeoTIFF in its coordinate system: a map, twelve months, or RGBA.

    The very array that a call gave brings its name, unit and tags along. A `DataArray` needs no terrain.
    """
    output_suffix(as_path(path), [".tif", ".tiff"])
    tags: Mapping[str, Any] = _tags.get(id(values), {})
    if is_labelled(values):
        tags = {
            "UNIT" if key == "units" else key.upper(): tag
            for key, tag in values.attrs.items()
            if isinstance(tag, str)
        }
        values, terrain = from_data_array(values)
    elif is_labelled(terrain):
        raise ParameterError("A plain array does not say which way up it is: save the DataArray itself.")
    elif isinstance(values, DeviceArray):
        values = values.download()
    tags = {"LAYER": "values", **tags} | {key: tag for key, tag in (("LAYER", name), ("UNIT", unit)) if tag}
    write_geotiff(path, values, terrain_of(terrain), tags)


def sky_view(terrain: Terrain, *, above: float = 0, **options: Any) -> Any:
    """The share of an even sky's light that reaches a level surface: the mean of cos² of the horizon."""
    return _layer(terrain, options, layer="sky_view", above=above)


def any_layer(name: str, terrain: Terrain, **options: Any) -> Any:
    """`sg.terrain.NAME` for a layer that has no call of its own, with the arguments of others of its kind."""
    return _layer(terrain, **arguments_for(name, options))


def sun_position(time: dt.datetime | str, latitude: float, longitude: float, *, time_zone: str = "") -> Sun:
    """The sun's `azimuth` from true north and its refracted `elevation`, in degrees."""
    params = TerrainParams.create(**sun_given(None, None, time, time_zone))
    return params.sun(_point(latitude, longitude))


def time_zone_at(latitude: float, longitude: float) -> str:
    """The name of the zone in which a time with no UTC offset is read there, such as "Europe/Madrid"."""
    site = TerrainParams().site(_point(latitude, longitude))
    return civil_zone(site.latitude, site.longitude)


def _point(latitude: float, longitude: float) -> Terrain:
    if latitude is None or longitude is None:
        raise ParameterError("A place needs a latitude and a longitude.")
    return Terrain([[0]], 1, latitude=latitude, longitude=longitude)
