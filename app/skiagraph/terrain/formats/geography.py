"""Where a grid lies on the Earth: the size of its cells, its latitude and longitude, and true north."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from skiagraph.core.errors import FileError, note
from skiagraph.terrain.formats.raster import Transform
from skiagraph.terrain.model import Terrain

_WGS84 = (6378137.0, 298.257223563)
# A projection's stretch below this is left in, so that a 30 m grid has 30 m cells as it does in a GIS.
_STRETCH_TOLERANCE = 0.02


@dataclass(frozen=True)
class Place:
    """A point in the file's own map coordinates and in degrees. What the file does not tell is None."""

    x: float | None = None
    y: float | None = None
    latitude: float | None = None
    longitude: float | None = None


@dataclass(frozen=True)
class Survey:
    """The ground under a grid's centre."""

    cell_size_m: tuple[float, float]
    latitude: float | None = None
    longitude: float | None = None
    true_north: float = 0.0
    metres_per_map_unit: float = 1.0
    """1 for maps in degrees."""


def epsg(code: int) -> str:
    """The WKT of a coordinate system."""
    from rasterio.crs import CRS

    return CRS.from_epsg(code).to_wkt()


@lru_cache(maxsize=16)
def parsed(wkt: str) -> Any:
    import rasterio

    with rasterio.Env():  # outside one, GDAL prints its errors on stderr
        return rasterio.CRS.from_wkt(wkt)


def locate(terrain: Terrain, row: float, column: float) -> Place:
    """Where a cell of `terrain.heights` lies. Centres are at whole indices."""
    reference = terrain.georeference
    if reference is None:
        return Place()
    rows, columns = terrain.heights.shape
    down = rows - 0.5 - row if reference.flipped_rows else row + 0.5
    along = columns - 0.5 - column if reference.flipped_columns else column + 0.5
    a, b, c, d, e, f = reference.transform
    x, y = a * along + b * down + c, d * along + e * down + f
    degrees = _to_degrees(reference.crs, x, y) if reference.crs else None
    return Place(x, y, *(degrees or (None, None)))


def survey(name: str, shape: tuple[int, int], transform: Transform, wkt: str | None) -> Survey:
    """Measure a north-up grid. Without a coordinate system its units are taken as metres."""
    dx, _, west, _, minus_dy, north = transform
    dy = -minus_dy
    if wkt is None:
        return Survey((dy, dx))
    x, y = west + dx * shape[1] / 2, north - dy * shape[0] / 2
    crs = parsed(wkt)
    unit = crs.units_factor[1]  # in metres, or in radians for a geographic system
    centre = _to_degrees(wkt, x, y)
    if crs.is_geographic:
        if centre is None:
            raise FileError(f"{name} says that it is in degrees, but its centre lies at latitude {y:,.1f}.")
        _note_span(name, centre[0], shape[0] * dy * unit)
        return Survey(_ground_steps(wkt, centre[0], dy * unit, dx * unit), *centre)
    size = dy * unit, dx * unit
    step = 10 / unit
    east, up = _to_degrees(wkt, x + step, y), _to_degrees(wkt, x, y + step)
    if centre is None or east is None or up is None:
        return Survey(size, metres_per_map_unit=unit)
    per_x, per_y = _offset_m(wkt, centre, east), _offset_m(wkt, centre, up)
    # Solve for the move on the grid that goes due north on the ground.
    handed = math.copysign(1, per_x[1] * per_y[0] - per_x[0] * per_y[1])
    true_north = math.degrees(math.atan2(-per_y[1] * handed, per_x[1] * handed)) + 0.0
    stretch = math.hypot(*per_y) / 10, math.hypot(*per_x) / 10
    terms = crs.to_dict()  # older rasterio gives only the code
    if terms.get("init") == "epsg:3857" or (terms.get("proj"), terms.get("b")) == ("merc", _WGS84[0]):
        size = size[0] * math.cos(math.radians(centre[0])), size[1] * math.cos(math.radians(centre[0]))
    elif max(abs(factor - 1) for factor in stretch) > _STRETCH_TOLERANCE:
        size = size[0] * stretch[0], size[1] * stretch[1]
        note(f"The projection of {name} distorts lengths: its cells cover {size[1]:.4g} x {size[0]:.4g} m.")
    return Survey(size, *centre, true_north, unit)


def seems_in_degrees(shape: tuple[int, int], transform: Transform, relief: float) -> bool:
    """Whether a north-up grid with no coordinate system fits the globe, and makes no sense in metres."""
    dx, _, west, _, minus_dy, north = transform
    width, height = dx * shape[1], -minus_dy * shape[0]
    on_globe = west >= -181 and west + width <= 361 and north <= 91 and north - height >= -91
    too_steep = relief > 2 * max(width, height)
    arc_seconds = dx < 0.01 and abs(dx - round(dx, 4)) > 1e-9  # a grid in metres has a round step
    return on_globe and dx <= 0.25 and (too_steep or arc_seconds)


def _to_degrees(wkt: str, x: float, y: float) -> tuple[float, float] | None:
    """Latitude and longitude, or None where the coordinate system cannot give them."""
    import rasterio.warp

    crs = parsed(wkt)
    try:
        with rasterio.Env():
            (longitude,), (latitude,) = rasterio.warp.transform(crs, parsed(epsg(4326)), [x], [y])
    except Exception:  # a site grid, another planet, or a point off the map; rasterio's classes are private
        if not crs.is_geographic:
            return None
        longitude, latitude = (math.degrees(value * crs.units_factor[1]) for value in (x, y))
    if not (abs(latitude) <= 90 and math.isfinite(longitude)):
        return None
    return latitude, longitude if abs(longitude) <= 180 else (longitude + 180) % 360 - 180


def _ground_steps(wkt: str, latitude: float, north_rad: float, east_rad: float) -> tuple[float, float]:
    """Metres northwards and eastwards, from the ellipsoid's two radii of curvature."""
    found = re.search(r'(?:SPHEROID|ELLIPSOID)\["[^"]*",\s*([\d.eE+]+),\s*([\d.eE+]+)', wkt)
    radius, inverse_flattening = map(float, found.groups()) if found else _WGS84
    flattening = 1 / inverse_flattening if inverse_flattening else 0.0
    eccentricity2 = flattening * (2 - flattening)
    w2 = 1 - eccentricity2 * math.sin(math.radians(latitude)) ** 2
    return (
        north_rad * radius * (1 - eccentricity2) / w2**1.5,
        east_rad * radius * math.cos(math.radians(latitude)) / w2**0.5,
    )


def _offset_m(wkt: str, start: tuple[float, float], end: tuple[float, float]) -> tuple[float, float]:
    """Metres north and east from one point to another nearby. It holds at the poles too."""
    latitude0, latitude1, turn = map(math.radians, (start[0], end[0], end[1] - start[1]))
    north = math.sin(latitude1 - latitude0) + math.sin(latitude0) * math.cos(latitude1) * (1 - math.cos(turn))
    east = math.cos(latitude1) * math.sin(turn)
    per_north, per_east = _ground_steps(wkt, start[0], 1, 1)
    return north * per_north, east * per_east / math.cos(latitude0)


def _note_span(name: str, latitude: float, span_rad: float) -> None:
    middle = math.radians(abs(latitude))
    error = 1 - math.cos(min(middle + span_rad / 2, math.pi / 2)) / math.cos(middle)
    if error > 0.05:
        note(
            f"{name} spans {math.degrees(span_rad):.1f}° of latitude, so one cell width is up to {error:.0%} "
            "off at its edges. Reproject it for exact shadows."
        )
