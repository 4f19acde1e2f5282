"""Weather files: the light of every hour of a year, as measured or modelled at one place."""

from skiagraph.terrain.weather.files import load_weather
from skiagraph.terrain.weather.model import Hours, Weather

__all__ = ["Hours", "Weather", "load_weather"]
