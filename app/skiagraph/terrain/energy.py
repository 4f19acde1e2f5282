"""The light of a period, before the land shades it: from a weather file, or under a clear sky."""

from typing import NamedTuple

import numpy as np

from skiagraph.core.libraries import library
from skiagraph.terrain.sunlight.sun import beam_above_air
from skiagraph.terrain.weather import Weather

_SECONDS_A_DEGREE = 240


class Daylight(NamedTuple):
    """kWh/m² in each step of time."""

    beam: np.ndarray
    """Facing the sun. Under a clear sky it has yet to pass through the air."""
    circumsolar: np.ndarray
    """Facing the sun."""
    isotropic: np.ndarray
    horizon: np.ndarray
    level: np.ndarray
    """All that open, level ground takes."""


def daylight(
    times: np.ndarray, seconds: np.ndarray, elevation: np.ndarray, weather: Weather | None, longitude: float
) -> Daylight:
    """For steps with these middles, lengths and refracted elevations, in the order of time."""
    pvlib = library("pvlib")
    above_air, up = 1000 * beam_above_air(times), elevation.clip(0.01, 89.99)
    if weather and len(times):
        # The station's day is moved to the map's, so that its morning's light meets a morning sun.
        shift = ((longitude - weather.longitude + 180) % 360 - 180) * _SECONDS_A_DEGREE
        level, beam, diffuse = _measured(weather, times + shift, seconds)
        direct, beam = beam, np.minimum(beam, above_air)  # an hour's sunlit part may last only seconds
    else:
        clear = pvlib.clearsky.simplified_solis(up, dni_extra=above_air)
        level, direct, diffuse = (clear[name] * (elevation > 0) for name in ("ghi", "dni", "dhi"))
        beam = above_air
    zenith, tilt = 90 - up, np.radians(90 - up)
    with np.errstate(divide="ignore", invalid="ignore"):
        air_mass = pvlib.atmosphere.get_relative_airmass(zenith)
        # Perez's model is linear in the sky's brightness, diffuse * air_mass / extra, which cannot pass 1.
        extra = np.maximum(above_air, diffuse * air_mass)
        # A plane that faces the sun has some of each part, by known factors.
        sky = pvlib.irradiance.perez(
            zenith, 0, diffuse, direct, extra, zenith, 0, air_mass, return_components=True
        )
    aureole = np.nan_to_num(sky["poa_circumsolar"])
    dome = np.maximum(diffuse - aureole * np.cos(np.radians(zenith.clip(max=85))), 0)  # as Perez limits it
    # A dark horizon can take from a wall no more than the half of the dome that it sees.
    parts = aureole, dome, np.maximum(sky["poa_horizon"] / np.sin(tilt), -dome / 2)
    return Daylight(*(np.nan_to_num(part) * seconds / 3.6e6 for part in (beam, *parts, level)))


def _measured(weather: Weather, times: np.ndarray, seconds: np.ndarray) -> list[np.ndarray]:
    """Global, direct and diffuse W/m². An hour's light is spread over the part of it that has the sun up."""
    bounds = np.column_stack([times - seconds / 2, times + seconds / 2]).ravel()
    sunny = np.append(0, np.cumsum(seconds))
    hours = weather.during(bounds[0] - 3600, bounds[-1] + 3600)
    sunny_by = np.interp(hours.edges, bounds, np.repeat(sunny, 2)[1:-1])
    lasting = np.diff(hours.edges) * (np.diff(sunny_by) > 1)
    energies = (np.append(0, np.cumsum(mean * lasting)) for mean in (hours.ghi, hours.dni, hours.dhi))
    return [np.diff(np.interp(sunny, sunny_by, energy)) / seconds for energy in energies]
