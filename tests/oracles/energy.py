"""A year's irradiation on shaded planes, as a sum over suns and sky patches, with pvlib and SciPy alone.

Perez's sky has three parts. The circumsolar one is shaded as the sun is. The isotropic one, and the horizon
band from 0 to 6.5 degrees, count by the share of their light on the plane that comes from patches in sight.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pvlib
from scipy.ndimage import map_coordinates

GREENSBORO = Path(pvlib.__file__).parent / "data" / "723170TYA.CSV"
SAND_POINT = GREENSBORO.with_name("703165TY.csv")

AZIMUTHS = (np.arange(1440) + 0.5) / 4
SUNS_PER_HOUR = 6


class Parts(NamedTuple):
    """kWh/m², as (cells, 12 months)."""

    direct: np.ndarray
    diffuse: np.ndarray
    reflected: np.ndarray


def horizon(heights, cell_size_m, cell, height_m=0.0):
    """Degrees at `AZIMUTHS`, over the bilinear ground between the cells' centres. Row 0 is the north."""
    heights, turn = np.asarray(heights, float), np.radians(AZIMUTHS)[:, None]
    lines = np.arange(1, max(heights.shape))
    even = np.concatenate([np.geomspace(1e-4, 2, 30), np.arange(2, np.hypot(*heights.shape), 0.25)])
    # The ground has kinks on the grid's lines, so those are sampled too.
    cells = np.hstack([np.tile(even, (len(turn), 1)), lines / abs(np.cos(turn)), lines / abs(np.sin(turn))])
    at = cell[0] - cells * np.cos(turn), cell[1] + cells * np.sin(turn)
    rise = map_coordinates(heights, np.round(at, 11), order=1, cval=np.nan) - heights[tuple(cell)] - height_m
    return np.degrees(np.arctan(np.fmax.reduce(rise / (cells * cell_size_m), axis=1, initial=-np.inf)))


@cache
def suns(tmy3, latitude, longitude, year):
    """The file's hours, at the same solar time here. An hour's light is shared by its suns that are up."""
    weather, site = pvlib.iotools.read_tmy3(tmy3)
    assert len(weather) == 8760
    assert not pd.Timestamp(year, 1, 1).is_leap_year
    clock = pd.date_range(f"{year}-01-01", periods=8760 * SUNS_PER_HOUR, freq=f"{3600 // SUNS_PER_HOUR}s")
    to_utc_h = 0.5 / SUNS_PER_HOUR - site["TZ"] + (site["longitude"] - longitude) / 15
    times = (clock + pd.Timedelta(seconds=round(3600 * to_utc_h))).tz_localize("UTC")
    sun = pvlib.solarposition.get_solarposition(times, latitude, longitude)
    table = pd.DataFrame(
        {
            key: np.repeat(weather[key].to_numpy(float), SUNS_PER_HOUR)
            for key in weather[["ghi", "dni", "dhi"]]
        }
    )
    table["zenith"], table["azimuth"] = sun["apparent_zenith"].to_numpy(), sun["azimuth"].to_numpy()
    table["extra"] = pvlib.irradiance.get_extra_radiation(clock.day_of_year.to_numpy())
    table["month"], table["hour"] = clock.month - 1, np.arange(len(clock)) // SUNS_PER_HOUR
    table = table[(table["zenith"] < 90) & (table["dni"] + table["dhi"] > 0)]
    return table.assign(hours=1 / table.groupby("hour")["hour"].transform("size"))


def share_in_sight(skyline, tilt, azimuth, top, rings):
    """Of the light on a plane from an even sky between level and `top` degrees."""
    elevations = (np.arange(rings)[:, None] + 0.5) * top / rings
    facing = pvlib.irradiance.aoi_projection(tilt, azimuth, 90 - elevations, AZIMUTHS)
    light = np.maximum(facing, 0) * np.cos(np.radians(elevations))
    return light[elevations > skyline].sum() / light.sum()


def irradiation(
    heights,
    cell_size_m,
    latitude,
    longitude,
    cells,
    tmy3,
    tilt=0,
    azimuth=180,
    height_m=0,
    albedo=0.2,
    year=2025,
):
    """`cells` are (row, column). `tilt` and `azimuth` are degrees, for all cells or for each."""
    sun, found = suns(tmy3, latitude, longitude, year), []
    ghi, dni, dhi, zenith, bearing, extra = (
        sun[["ghi", "dni", "dhi", "zenith", "azimuth", "extra"]].to_numpy().T
    )
    airmass = pvlib.atmosphere.get_relative_airmass(zenith)
    planes = np.broadcast_to(tilt, len(cells)), np.broadcast_to(azimuth, len(cells))
    for cell, *plane in zip(cells, *planes, strict=True):
        skyline = horizon(heights, cell_size_m, cell, height_m)
        seen = 90 - zenith > np.interp(bearing, AZIMUTHS, skyline, period=360)
        direct = seen * pvlib.irradiance.beam_component(*plane, zenith, bearing, dni)
        sky = pvlib.irradiance.perez(
            *plane, np.maximum(dhi, 1e-9), dni, extra, zenith, bearing, airmass, return_components=True
        )
        sky = {key.removeprefix("poa_"): value for key, value in sky.items()}
        diffuse = (
            sky["circumsolar"] * seen
            + sky["isotropic"] * share_in_sight(skyline, *plane, 90, 360)
            + sky["horizon"] * share_in_sight(skyline, *plane, 6.5, 65)
        )
        reflected = albedo * ghi * (1 - np.cos(np.radians(plane[0]))) / 2
        found.append(
            [np.bincount(sun["month"], part * sun["hours"], 12) for part in (direct, diffuse, reflected)]
        )
    return Parts(*np.moveaxis(found, 1, 0) / 1000)
