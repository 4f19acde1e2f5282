"""Opening a weather file."""

from collections.abc import Sequence

from skiagraph.core.files import PathLike, reading
from skiagraph.core.inputs import report_input
from skiagraph.core.libraries import library
from skiagraph.core.paths import as_paths
from skiagraph.files.text import read_text
from skiagraph.terrain.weather.model import Weather
from skiagraph.terrain.weather.readers import read_records
from skiagraph.terrain.weather.year import whole_year


def load_weather(path: PathLike | Sequence[PathLike]) -> Weather:
    """Read an EPW, TMY3 or PVGIS file, for the option `weather` of irradiation.

    Its year repeats on every calendar year. Of several years, each month is the most typical one,
    scaled to that month's mean.
    """
    library("pvlib")
    file = as_paths(path)[0]
    report_input(file)
    with reading(file, "a weather file"):
        records = read_records(file.name, read_text(file).text)
    return whole_year(file.name, records)
