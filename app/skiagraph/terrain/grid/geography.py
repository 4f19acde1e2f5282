"""Where a grid lies on its planet: the size of its cells, its latitude and longitude, and true north."""

import json
import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from skiagraph.core.errors import FileError, note

Transform = tuple[float, float, float, float, float, float]

EARTH_RADIUS_KM = 6371.0
METRES_PER = {
    **dict.fromkeys(["m", "metre", "meter", "metres", "meters"], 1.0),
    **dict.fromkeys(["ft", "foot", "feet", "international foot"], 0.3048),
    **dict.fromkeys(["us survey foot", "us survey feet", "ftus", "us-ft", "foot_us"], 1200 / 3937),
    "km": 1000.0,
    "dm": 0.1,
    "cm": 0.01,
    "mm": 0.001,
}
_WGS84 = (6378137.0, 298.257223563)
# A projection's stretch below this is left in, so that a 30 m grid has 30 m cells as it does in a GIS.
_STRETCH_TOLERANCE = 0.02
_SQUARE_WITHIN = 1e-3  # radians, for transforms written with few digits
_MOST_SHEAR = 2.0  # degrees, by a projection


@dataclass(frozen=True)
class Place:
    """A point in the file's own map coordinates and in degrees. What the file does not tell is None."""

    x: float | None = None
    y: float | None = None
    latitude: float | None = None
    longitude: float | None = None


@dataclass(frozen=True)
class Georeference:
    """What a file said of its place, kept so that results are written back onto the same grid."""

    transform: Transform
    """The file's own (a, b, c, d, e, f): x = a column + b row + c, y = d column + e row + f, at corners."""
    crs: str | None = None
    """As WKT."""
    nodata: float | None = None

    @property
    def flipped_rows(self) -> bool:
        """The file was south-up, or mirrored in another way, so its rows were reversed on loading."""
        a, b, _, d, e, _ = self.transform
        return (a * e - b * d > 0) != self.flipped_columns

    @property
    def flipped_columns(self) -> bool:
        return self.transform[0] < 0

    def locate(self, shape: tuple[int, int], row: float, column: float) -> Place:
        down = shape[0] - 0.5 - row if self.flipped_rows else row + 0.5
        along = shape[1] - 0.5 - column if self.flipped_columns else column + 0.5
        a, b, c, d, e, f = self.transform
        x, y = a * along + b * down + c, d * along + e * down + f
        if self.crs and np.isfinite(degrees := _to_degrees(self.crs, x, y)).all():
            return Place(x, y, *degrees.tolist())
        return Place(x, y)


@dataclass(frozen=True)
class Survey:
    """The ground under a grid. Single figures are the centre's."""

    cell_size_m: tuple[float, float]
    latitude: float | None = None
    longitude: float | None = None
    true_north: float = 0.0
    metres_per_map_unit: float = 1.0
    """1 for maps in degrees."""
    radius_km: float = EARTH_RADIUS_KM
    row_cell_size_m: np.ndarray | None = None
    """None where the centre's size serves all rows."""


def epsg(code: int) -> str:
    """The WKT of a coordinate system."""
    from rasterio.crs import CRS

    return CRS.from_epsg(code).to_wkt()


@lru_cache(maxsize=16)
def parsed(wkt: str) -> Any:
    import rasterio

    with rasterio.Env():  # outside one, GDAL prints its errors on stderr
        return rasterio.CRS.from_wkt(wkt)


def is_earth(radius_km: float) -> bool:
    """The nearest other body in size, Venus, is 5% smaller."""
    return abs(radius_km / EARTH_RADIUS_KM - 1) < 0.01


def north_up(name: str, values: np.ndarray, transform: Transform) -> tuple[np.ndarray, Transform]:
    """A view with row 0 north and column 0 west, and its transform.

    A rotated grid stays rotated, by 90° at most, and is only rid of its mirroring.
    """
    a, b, c, d, e, f = transform
    rows, columns = values.shape
    if not all(map(math.isfinite, transform)) or a * e == b * d:
        raise FileError(f"{name} gives its cells a size of {a:g} by {e:g}, or no valid origin.")
    if not is_rotated((rows, columns), transform):
        b = d = 0.0
    stored = Georeference(transform)
    if stored.flipped_columns:
        values, a, c, d, f = values[:, ::-1], -a, c + a * columns, -d, f + d * columns
    if stored.flipped_rows:
        values, b, c, e, f = values[::-1], -b, c + b * rows, -e, f + e * rows
    return values, (a, b + 0.0, c, d + 0.0, e, f)


def is_rotated(shape: tuple[int, ...], transform: Transform) -> bool:
    """Whether its edges leave the map's axes by over a hundredth of a cell."""
    a, b, _, d, e, _ = transform
    return abs(b) * shape[0] > 0.01 * abs(a) or abs(d) * shape[1] > 0.01 * abs(e)


def is_sheared(shape: tuple[int, ...], transform: Transform, wkt: str | None) -> bool:
    """Whether its cells are no rectangles on the ground. Those of a rotated grid in degrees are not."""
    a, b, _, d, e, _ = transform
    dx, dy = math.hypot(a, d), math.hypot(b, e)
    in_degrees = parsed(wkt).is_geographic if wkt else max(dx, dy) < 0.01
    return is_rotated(shape, transform) and (in_degrees or abs(a * b + d * e) > _SQUARE_WITHIN * dx * dy)


def metres_per_vertical_unit(wkt: str | None) -> float | None:
    """None unless the coordinate system has a vertical part."""
    found = re.search(r'VERT(?:_CS|CS|CRS)\[.*?UNIT\["([^"]*)",\s*([\d.eE+-]+)', wkt or "", re.S)
    return METRES_PER.get(found[1].lower(), float(found[2])) if found else None  # some give a foot as 1.0


def rough_scale(transform: Transform, wkt: str | None) -> tuple[float, float, bool]:
    """A cell's longer side in metres, the likely metres in a unit of height, and whether it is the Earth."""
    step = max(map(abs, transform[:2] + transform[3:5]))
    if wkt is None:
        return step * (_WGS84[0] * math.pi / 180 if step < 0.01 else 1), 1, True
    crs, radius_km = parsed(wkt), _radius_km(wkt)
    unit = crs.units_factor[1]
    if crs.is_geographic:
        return step * unit * 1000 * radius_km, 1, is_earth(radius_km)
    return step * unit, unit if is_foot(unit) else 1, is_earth(radius_km)


def is_foot(metres: float) -> bool:
    return math.isclose(metres, METRES_PER["ft"], rel_tol=1e-4)


def survey(
    name: str, shape: tuple[int, int], transform: Transform, wkt: str | None, *, sized: bool = False
) -> Survey:
    """Measure a grid as `north_up` gives it. Without a coordinate system its units are taken as metres.

    `sized`: the user gives a cell size, and so takes the cells for rectangles.
    """
    a, b, c, d, e, f = transform
    if is_sheared(shape, transform, wkt):
        raise FileError(f"{name} is a sheared grid. Resample it first, as gdalwarp -r bilinear does.")
    dx, dy = math.hypot(a, d), math.hypot(b, e)
    turn = np.array([[-e / dy, -b / dy], [d / dx, a / dx]])  # the grid's up and right, in the map's y and x
    map_north = _north(turn)
    if b or d:
        note(
            f"{name} is a rotated grid, and is kept so. An azimuth counts from its top, "
            f"and the map's north is at {map_north % 360:.4g}°."
        )
    if wkt is None:
        return Survey((dy, dx), true_north=map_north)
    x, y = c + (a * shape[1] + b * shape[0]) / 2, f + (d * shape[1] + e * shape[0]) / 2
    down, across = np.arange(shape[0]) + 0.5 - shape[0] / 2, np.array([-0.5, 0.5]) * shape[1]
    xs, ys = x + b * down, y + e * down
    crs, radius_km = parsed(wkt), _radius_km(wkt)
    unit = crs.units_factor[1]  # in metres, or in radians for a geographic system
    nominal = np.array([dy, dx]) * unit
    latitude, longitude = _to_degrees(wkt, x, y).tolist()
    if crs.is_geographic:
        if math.isnan(latitude):
            raise FileError(f"{name} says that it is in degrees, but its centre lies at latitude {y:,.1f}.")
        pole = math.pi / 2 - min(nominal[0], 1) / 4  # a row that is centred on it still has a width
        rows = nominal * _metres_per_radian(wkt, np.clip(ys * unit, -pole, pole))
        size = nominal * _metres_per_radian(wkt, np.radians(latitude))
        return Survey(tuple(size), latitude, longitude, radius_km=radius_km, row_cell_size_m=rows)
    axes = turn @ _grid_axes(wkt, x, y)
    if np.isnan(axes).any():
        return Survey(tuple(nominal), true_north=map_north, metres_per_map_unit=unit, radius_km=radius_km)
    stretch, by_row = (np.linalg.norm(found, axis=-1) for found in (axes, turn @ _grid_axes(wkt, xs, ys)))
    shear = math.degrees(math.atan2(abs(axes[0] @ axes[1]), abs(np.linalg.det(axes))))
    if shear > _MOST_SHEAR and not sized:
        raise FileError(
            f"The projection of {name} shears its cells by {shear:.1f}°, so shadows, slopes and areas would "
            "be wrong. Reproject it to UTM, as gdalwarp -t_srs does."
        )
    by_row = np.where(by_row > 0, by_row, stretch)  # rows that lie off the globe
    if _is_web_mercator(wkt):
        size, true_rows = nominal * math.cos(math.radians(latitude)), True
    else:
        size, true_rows = nominal * stretch if _differ(stretch, 1) else nominal, _differ(by_row, 1)
        if _differ(stretch, 1):
            note(
                f"The projection of {name} distorts lengths: its cells cover {size[1]:.4g} x {size[0]:.4g} m."
            )
    sides = np.linalg.norm(turn @ _grid_axes(wkt, x + a * across, y + d * across), axis=-1)
    if _differ(sides, stretch):
        note(
            f"The scale of {name} changes by {np.nanmax(abs(sides / stretch - 1)):.0%} from its middle to "
            "its sides, and the middle's is used. Reproject it to degrees, or open a narrower part."
        )
    rows = nominal * by_row
    return Survey(
        tuple(size), latitude, longitude, _north(axes), unit, radius_km, rows if true_rows else None
    )


def _north(axes: np.ndarray) -> float:
    """The azimuth of the move on the grid that goes due north. `axes` are as `_grid_axes` gives them."""
    (up, along), _ = np.linalg.inv(axes)
    return math.degrees(math.atan2(along, up)) + 0.0


def full_turn(wkt: str) -> float | None:
    """The distance in x after which a map of the whole globe repeats."""
    if parsed(wkt).is_geographic:
        return 2 * math.pi / parsed(wkt).units_factor[1]
    return 2 * math.pi * _WGS84[0] if _is_web_mercator(wkt) else None


def _is_web_mercator(wkt: str) -> bool:
    terms = parsed(wkt).to_dict()  # older rasterio gives only the code
    return terms.get("init") == "epsg:3857" or (terms.get("proj"), terms.get("b")) == ("merc", _WGS84[0])


def _differ(scales: np.ndarray, others: np.ndarray | float) -> bool:
    return bool((abs(scales / others - 1) > _STRETCH_TOLERANCE).any())


def seems_in_degrees(shape: tuple[int, int], transform: Transform, relief: float) -> bool:
    """Whether a north-up grid with no coordinate system fits the globe, and makes no sense in metres."""
    dx, _, west, _, minus_dy, north = transform
    width, height = dx * shape[1], -minus_dy * shape[0]
    on_globe = west >= -181 and west + width <= 361 and north <= 91 and north - height >= -91
    too_steep = relief > 2 * max(width, height)
    arc_seconds = dx < 0.01 and abs(dx - round(dx, 4)) > 1e-9  # a grid in metres has a round step
    return on_globe and not is_rotated(shape, transform) and dx <= 0.25 and (too_steep or arc_seconds)


def _ellipsoid(wkt: str) -> tuple[float, float]:
    """The equator's radius in metres, and the flattening."""
    found = re.search(r'(?:SPHEROID|ELLIPSOID)\["[^"]*",\s*([\d.eE+]+),\s*([\d.eE+]+)', wkt)
    radius, inverse_flattening = map(float, found.groups()) if found else _WGS84
    return radius, 1 / inverse_flattening if inverse_flattening else 0.0


def _radius_km(wkt: str) -> float:
    equator_m, flattening = _ellipsoid(wkt)
    mean = equator_m * (1 - flattening / 3) / 1000
    return EARTH_RADIUS_KM if is_earth(mean) else mean


@lru_cache(maxsize=16)
def _globe(wkt: str) -> Any:
    """The latitudes and longitudes of the map's own body."""
    if is_earth(_radius_km(wkt)):
        return parsed(epsg(4326))
    terms = parsed(wkt).to_dict(projjson=True)
    while inner := terms.get("base_crs") or terms.get("source_crs") or terms.get("components", [None])[0]:
        terms = inner
    return parsed(wkt).from_user_input(json.dumps(terms))


def _to_degrees(wkt: str, x: Any, y: Any) -> np.ndarray:
    """Latitudes, then longitudes. NaN where the coordinate system cannot give them."""
    import rasterio.warp

    crs, points = parsed(wkt), np.array(np.broadcast_arrays(x, y), float)
    try:
        with rasterio.Env():
            found = np.reshape(
                rasterio.warp.transform(crs, _globe(wkt), *points.reshape(2, -1)), points.shape
            )
    except Exception:  # a site grid, or a point off the map; rasterio's classes are private
        found = np.degrees(points * crs.units_factor[1]) if crs.is_geographic else points * np.nan
    longitude, latitude = np.where((abs(found[1]) <= 90) & np.isfinite(found[0]), found, np.nan)
    return np.array([latitude, np.where(abs(longitude) <= 180, longitude, (longitude + 180) % 360 - 180)])


def _metres_per_radian(wkt: str, latitude_rad: Any) -> np.ndarray:
    """Of latitude and of longitude, along the last axis, from the ellipsoid's two radii of curvature."""
    radius, flattening = _ellipsoid(wkt)
    eccentricity2 = flattening * (2 - flattening)
    w2 = 1 - eccentricity2 * np.sin(latitude_rad) ** 2
    return radius * np.stack([(1 - eccentricity2) / w2**1.5, np.cos(latitude_rad) / w2**0.5], -1)


def _grid_axes(wkt: str, x: Any, y: Any) -> np.ndarray:
    """What a metre of the map's y, then of its x, covers northwards and eastwards. It holds at the poles."""
    step = 10 / parsed(wkt).units_factor[1]
    latitude0, longitude0 = np.radians(_to_degrees(wkt, x, y))
    metres = _metres_per_radian(wkt, latitude0)
    axes = []
    for end in ((x, y + step), (x + step, y)):
        latitude, longitude = np.radians(_to_degrees(wkt, *end))
        turn = longitude - longitude0
        north = np.sin(latitude - latitude0) + np.sin(latitude0) * np.cos(latitude) * (1 - np.cos(turn))
        east = np.cos(latitude) * np.sin(turn) / np.cos(latitude0)
        axes.append(np.stack([north, east], -1) * metres / 10)
    return np.stack(axes, -2)
