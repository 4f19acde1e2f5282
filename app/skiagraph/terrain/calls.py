"""The public calls. Each takes a `Terrain`, and returns an array on its grid with NaN where it has no data.

`curvature` lets the ground fall away as the Earth's does, less the 13% that refraction gives back.
`method` is "scan", "ray" or "exact". `above` is metres above the ground.
"""

import datetime as dt
from typing import Any

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.core.render import BackendChoice
from skiagraph.device import choose_backend
from skiagraph.terrain.export import layer_values
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.params import TerrainParams, sun_given
from skiagraph.terrain.sun import Site, aware
from skiagraph.terrain.sweep import Method, Sun


def _layer(terrain: Terrain, backend: BackendChoice, **values: Any) -> np.ndarray:
    if not isinstance(terrain, Terrain):
        raise ParameterError(
            f"A Terrain is needed, not {type(terrain).__name__}: "
            "use load_terrain(path) or Terrain(heights, cell_size_m)."
        )
    return layer_values(terrain, TerrainParams.create(**values), choose_backend(backend))


def shadow_height(
    terrain: Terrain,
    azimuth: float | None = None,
    elevation: float | None = None,
    *,
    time: dt.datetime | str | None = None,
    curvature: bool = False,
    method: Method = "scan",
    backend: BackendChoice = "auto",
) -> np.ndarray:
    """How many metres above the ground the shadow reaches: 0 where lit, infinity when the sun is down.

    Give the sun's azimuth (clockwise from the grid's north) and elevation, or a `time` with its UTC offset.
    """
    sun = sun_given(azimuth, elevation, time)
    return _layer(terrain, backend, layer="shadow_height", **sun, curvature=curvature, method=method)


def relief(
    terrain: Terrain,
    azimuth: float | None = None,
    elevation: float | None = None,
    *,
    time: dt.datetime | str | None = None,
    soft: bool = True,
    curvature: bool = False,
    method: Method = "scan",
    backend: BackendChoice = "auto",
) -> np.ndarray:
    """Tinted relief with cast shadows, as RGBA bytes. `soft` blurs their edges as the sun's disc does."""
    sun = sun_given(azimuth, elevation, time)
    return _layer(terrain, backend, layer="relief", **sun, soft=soft, curvature=curvature, method=method)


def sun_hours(
    terrain: Terrain,
    date: dt.date | str,
    *,
    days: int = 1,
    step_minutes: float = 5,
    time_zone: str = "",
    above: float = 0,
    curvature: bool = False,
    method: Method = "scan",
    backend: BackendChoice = "auto",
) -> np.ndarray:
    """Hours for which the sun's centre is in sight, over `days` from `date` on."""
    period = {"date": date, "days": days, "step_minutes": step_minutes, "time_zone": time_zone}
    return _layer(
        terrain, backend, layer="sun_hours", **period, above=above, curvature=curvature, method=method
    )


def irradiation(
    terrain: Terrain,
    date: dt.date | str,
    *,
    days: int = 1,
    step_minutes: float = 5,
    time_zone: str = "",
    above: float = 0,
    curvature: bool = False,
    method: Method = "scan",
    backend: BackendChoice = "auto",
) -> np.ndarray:
    """Direct sunlight under a clear sky, in kWh a square metre of the sloping ground."""
    period = {"date": date, "days": days, "step_minutes": step_minutes, "time_zone": time_zone}
    return _layer(
        terrain, backend, layer="irradiation", **period, above=above, curvature=curvature, method=method
    )


def sky_view(
    terrain: Terrain,
    *,
    above: float = 0,
    curvature: bool = False,
    method: Method = "scan",
    backend: BackendChoice = "auto",
) -> np.ndarray:
    """The share of an even sky's light that reaches a level surface: the mean of cos² of the horizon."""
    return _layer(terrain, backend, layer="sky_view", above=above, curvature=curvature, method=method)


def sun_position(time: dt.datetime | str, latitude: float, longitude: float) -> Sun:
    """The sun's `azimuth` from true north and its refracted `elevation`, in degrees."""
    TerrainParams.create(latitude=latitude, longitude=longitude)
    return Site(latitude, longitude).sun(aware(time))
