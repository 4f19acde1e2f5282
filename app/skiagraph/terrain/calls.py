"""The public calls. Each takes a `Terrain`, and gives an array on its grid with NaN where it has no data."""

import datetime as dt
from typing import Any, TypedDict, Unpack

from skiagraph.core.errors import ParameterError, note
from skiagraph.core.render import BackendChoice
from skiagraph.device import choose_backend
from skiagraph.terrain.export import layer_values
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.params import TerrainParams, sun_given
from skiagraph.terrain.sun import Site, aware
from skiagraph.terrain.sweep import Method, Sun


class Options(TypedDict, total=False):
    """What every layer takes. See `shadow_height`."""

    curvature: bool
    refraction: float
    radius_km: float
    method: Method
    backend: BackendChoice
    on_device: bool


def _layer(terrain: Terrain, options: Options, **values: Any) -> Any:
    if not isinstance(terrain, Terrain):
        raise ParameterError(
            f"A Terrain is needed, not {type(terrain).__name__}: "
            "use load_terrain(path) or Terrain(heights, cell_size_m)."
        )
    if unknown := sorted(options.keys() - Options.__optional_keys__):
        raise ParameterError(f"There is no parameter {unknown[0]!r}.")
    choice, on_device = options.pop("backend", "auto"), options.pop("on_device", False)
    params = TerrainParams.create(**values, **options)
    if not params.curvature and (idle := sorted(options.keys() & {"refraction", "radius_km"})):
        note(f"{idle[0]} has no effect without curvature=True.")
    return layer_values(terrain, params, choose_backend(choice, on_device=on_device), on_device=on_device)


def shadow_height(
    terrain: Terrain,
    azimuth: float | None = None,
    elevation: float | None = None,
    *,
    time: dt.datetime | str | None = None,
    **options: Unpack[Options],
) -> Any:
    """How many metres above the ground the shadow reaches: 0 where lit, infinity when the sun is down.

    Give the sun's azimuth (clockwise from the grid's north) and elevation, or a `time` with its UTC offset.
    Like every layer, it takes these options:

    curvature: let the ground fall away as a planet's does.
    refraction, radius_km: the share of that fall which light follows (0.13), and the planet's size (6371).
    method: "scan" (default), "ray" (its slower baseline) or "exact".
    backend: "auto", "cuda" or "cpu".
    on_device: leave the result on the GPU, as an array that CuPy and PyTorch take without a copy.
    """
    sun = sun_given(azimuth, elevation, time)
    return _layer(terrain, options, layer="shadow_height", **sun)


def lit(
    terrain: Terrain,
    azimuth: float | None = None,
    elevation: float | None = None,
    *,
    time: dt.datetime | str | None = None,
    above: float = 0,
    **options: Unpack[Options],
) -> Any:
    """1 where the sun reaches a point `above` metres over the ground, and 0 where it does not."""
    return _layer(terrain, options, layer="lit", **sun_given(azimuth, elevation, time), above=above)


def relief(
    terrain: Terrain,
    azimuth: float | None = None,
    elevation: float | None = None,
    *,
    time: dt.datetime | str | None = None,
    soft: bool = True,
    **options: Unpack[Options],
) -> Any:
    """Tinted relief with cast shadows, as RGBA bytes. `soft` blurs their edges as the sun's disc does."""
    sun = sun_given(azimuth, elevation, time)
    return _layer(terrain, options, layer="relief", **sun, soft=soft)


def sun_hours(
    terrain: Terrain,
    date: dt.date | str,
    *,
    days: int = 1,
    step_minutes: float = 5,
    time_zone: str = "",
    above: float = 0,
    **options: Unpack[Options],
) -> Any:
    """Hours for which the sun's centre is in sight `above` metres up, over `days` from `date` on."""
    period = {"date": date, "days": days, "step_minutes": step_minutes, "time_zone": time_zone}
    return _layer(terrain, options, layer="sun_hours", **period, above=above)


def irradiation(
    terrain: Terrain,
    date: dt.date | str,
    *,
    days: int = 1,
    step_minutes: float = 5,
    time_zone: str = "",
    above: float = 0,
    **options: Unpack[Options],
) -> Any:
    """Direct sunlight under a clear sky, in kWh a square metre of the sloping ground."""
    period = {"date": date, "days": days, "step_minutes": step_minutes, "time_zone": time_zone}
    return _layer(terrain, options, layer="irradiation", **period, above=above)


def sky_view(terrain: Terrain, *, above: float = 0, **options: Unpack[Options]) -> Any:
    """The share of an even sky's light that reaches a level surface: the mean of cos² of the horizon."""
    return _layer(terrain, options, layer="sky_view", above=above)


def sun_position(time: dt.datetime | str, latitude: float, longitude: float) -> Sun:
    """The sun's `azimuth` from true north and its refracted `elevation`, in degrees."""
    place = TerrainParams.create(latitude=latitude, longitude=longitude)
    if place.latitude is None or place.longitude is None:
        raise ParameterError("The sun's position needs a latitude and a longitude.")
    return Site(place.latitude, place.longitude).sun(aware(time))
