"""Weather, as a kind of data."""

from skiagraph.files.kinds import InputKind
from skiagraph.terrain.weather.files import load_weather

KIND = InputKind(
    key="weather",
    name="a weather file",
    title="Weather files",
    patterns="*.epw *.csv *.json",
    load=load_weather,
)
