"""EPW, TMY3 and PVGIS files, each with its own convention for time.

pvlib gets text, never a name, which it might take for a URL.
"""

import csv
import io
import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skiagraph.core.errors import FileError
from skiagraph.files.numbers import with_point
from skiagraph.terrain.weather.model import HOUR_S, Floats

_EPW, _TMY3, _PVGIS = "LOCATION", "Date (MM/DD/YYYY)", "Latitude (decimal degrees)"
Rows = list[list[str]]

_COMPONENTS = ["ghi", "dni", "dhi"]
_EPW_FIELDS = 35
_TMY3_STAMP = re.compile(r"(0?[1-9]|1[0-2])/\d\d?/(\d\d){1,2} \d\d?:\d\d(:00)?")
_PVGIS_STAMP = re.compile(r"\d{8}:\d{4}")


class Records(NamedTuple):
    """A file's rows. They may have gaps, be shorter than an hour, or cover several years."""

    latitude: float
    longitude: float
    hours: NDArray[np.int64]
    """The hour of each row, counted from 1970 on the file's clock."""
    start_s: float
    """What to add to that hour to get the UTC time at which it begins."""
    irradiances: Floats
    """GHI, DNI and DHI, as (3, rows)."""


def begins_as_weather(head: str) -> bool:
    """By the start of a text, which in JSON comes before the records."""
    headings = "|".join(map(re.escape, (_EPW, _TMY3, _PVGIS)))
    return bool(re.search(rf'^"?({headings})\W|"meteo_data"', head, re.MULTILINE))


def read_records(name: str, text: str) -> Records:
    if text.lstrip().startswith("{"):
        if '"tmy_hourly"' in text:
            return _pvgis_year(io.StringIO(text), "json")
        if '"hourly"' in text:
            return _pvgis_series(name, io.StringIO(text), "json")
    else:
        rows = _rows(text)
        for index, (first, *_) in enumerate(rows[:20]):
            if first.upper() == _EPW:
                return _epw(rows[index:])
            if first == _TMY3:
                return _tmy3(rows[max(index - 1, 0) :])
            if first.startswith(_PVGIS):
                return _pvgis_csv(name, rows[index:])
    raise FileError(f"{name} is no EPW, TMY3 or PVGIS weather file, or it has lost its header.")


def _rows(text: str) -> Rows:
    """Without what spreadsheets add: padding, quotes, other separators and decimal commas."""
    lines = text.splitlines()
    sample = "".join(lines[len(lines) // 2 :][:5])
    separator = next((mark for mark in ";\t" if sample.count(mark) > 10), ",")
    rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator)]
    for row in rows:
        while row and not row[-1]:
            row.pop()
    return [with_point("\n".join(row)).split("\n") for row in rows if row]


def _text(rows: Rows) -> str:
    return "".join(",".join(row) + "\n" for row in rows)


def _hours(stamps: Any) -> NDArray[np.int64]:
    return np.asarray(stamps.tz_localize(None).to_numpy().astype("datetime64[h]").astype(np.int64))


def _numbers(table: Any, columns: list[str]) -> Floats:
    """Words, such as "n/a", are gaps."""
    import pandas as pd

    numbers = np.array([pd.to_numeric(table[column], errors="coerce") for column in columns], np.float64)
    fractions = numbers[np.isfinite(numbers) & (numbers != numbers.round())]
    if len(fractions) and ((fractions > 1) & (fractions < 2) | (fractions == 9.999)).all():
        raise ValueError(f"the mark in {fractions[0]:.3f} seems to group thousands. Save it ungrouped")
    return numbers


def _epw(rows: Rows) -> Records:
    """Hours end at their stamps, in standard time. But PVGIS writes UTC, whatever zone its header names."""
    from pvlib.iotools import read_epw

    header = _text([row for row in rows[:8] if not row[0].isdigit()])
    location = [*rows[0][:6], *rows[0][-4:]]  # some names have a comma in them
    data = [row[:_EPW_FIELDS] for row in rows if row[0].isdigit() and len(row) > 4]
    if not data:
        raise ValueError("it has no hours")
    table, site = read_epw(io.StringIO(_text([location, *[["-"] * _EPW_FIELDS] * 7, *data])), 2000)
    start_s = -site["TZ"] * HOUR_S
    if offset := re.search(r"Irradiance Time Offset \(h\):\s*(-?[\d.]+)", header):
        start_s = (float(offset[1]) + 0.5) * HOUR_S  # the offset leads from the hour's end to the sample
    elif "unknown,ECMWF/ERA,unknown" in header:
        start_s = -HOUR_S / 2
    hours = _hours(table.index)
    return Records(site["latitude"], site["longitude"], hours, start_s, _numbers(table, _COMPONENTS))


def _tmy3(rows: Rows) -> Records:
    """Hours end at their stamps, in standard time."""
    import pandas as pd
    from pvlib.iotools import read_tmy3

    if len(rows[0]) < 7 or rows[0] == rows[1] or not rows[0][0].isdigit():
        raise ValueError("its first line, with the station's time zone and place, is missing")
    names = [name.replace("))", ")") for name in rows[1]]  # a slip in SolarAnywhere's files
    data = [row[: len(names)] for row in rows[2:] if len(row) > 2 and row[0][:1].isdigit()]
    if not data:
        raise ValueError("it has no hours")
    for date, time, *_ in data:
        if not _TMY3_STAMP.fullmatch(stamp := f"{date} {time}"):
            raise ValueError(f"{stamp[:40]!r} is not MM/DD/YYYY HH:MM. Use the file as it was downloaded")
    text = re.sub(r"(?m)^(\d+/\d+/)(\d\d),", r"\g<1>20\2,", _text([rows[0], names, *data]))
    table, site = read_tmy3(io.StringIO(text))
    # pvlib's own stamps move 29 February, and the midnight before it, into March.
    days = pd.DatetimeIndex(pd.to_datetime(table[names[0]], format="%m/%d/%Y"))
    hour, minute = np.array([time.split(":")[:2] for time in table[names[1]]], np.int64).T
    hours = _hours(days) + hour - (minute == 0)
    start_s = -site["TZ"] * HOUR_S
    return Records(site["latitude"], site["longitude"], hours, start_s, _numbers(table, _COMPONENTS))


def _pvgis_csv(name: str, rows: Rows) -> Records:
    data = [row for row in rows if _PVGIS_STAMP.fullmatch(row[0])]
    if not data:
        raise ValueError("it has no hours. Download a typical year (TMY) from PVGIS")
    header = rows[: rows.index(data[0])]
    width = len(header[-1])
    data = [[cell or "nan" for cell in row] + ["nan"] * (width - len(row)) for row in data]
    text = _text(header).replace(":,", ":") + _text(data)
    if header[-1][0] == "time":
        return _pvgis_series(name, io.StringIO(text), "csv")
    if len(data) != 8760:
        raise ValueError(f"it has {len(data):,} hours, and a typical year has 8,760. Download it again")
    return _pvgis_year(io.BytesIO(text.encode()), "csv")


def _pvgis_year(stream: io.IOBase, form: str) -> Records:
    """Each value is a sample, at its stamp in UTC plus an offset. It stands for the hour around it."""
    from pvlib.iotools import read_pvgis_tmy

    table, about = read_pvgis_tmy(stream, form)
    site = about["inputs"].get("location", about["inputs"])
    offset_h = site.get("irradiance_time_offset", site.get("irradiance time offset", 0))
    start_s = (offset_h - 0.5) * HOUR_S + 60 * table.index[0].minute
    hours = _hours(table.index)
    return Records(site["latitude"], site["longitude"], hours, start_s, _numbers(table, _COMPONENTS))


def _pvgis_series(name: str, stream: io.IOBase, form: str) -> Records:
    """Samples at their stamps in UTC, on a plane. Only a level one gets no light from the ground."""
    from pvlib.iotools import read_pvgis_hourly

    table, about = read_pvgis_hourly(stream, form)
    if "poa_ground_diffuse" not in table or table["poa_ground_diffuse"].max() > 0:
        raise FileError(
            f"{name} does not hold the direct and diffuse light on level ground. From PVGIS, download a "
            "typical year (TMY), or hourly data with a fixed slope of 0 and radiation components."
        )
    direct, dhi, elevation = _numbers(table, ["poa_direct", "poa_sky_diffuse", "solar_elevation"])
    dni = direct / np.sin(np.radians(np.maximum(elevation, 1)))
    site = about["inputs"].get("location", about["inputs"])
    start_s = 60 * table.index[0].minute - HOUR_S / 2
    irradiances = np.array([direct + dhi, dni, dhi])
    return Records(site["latitude"], site["longitude"], _hours(table.index), start_s, irradiances)
