"""A layer summed over polygons: the area, tilt, aspect and energy of every roof."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from skiagraph.core.errors import ParameterError, note
from skiagraph.core.files import PathLike
from skiagraph.core.libraries import library
from skiagraph.core.parallel import spread
from skiagraph.core.paths import as_path
from skiagraph.terrain.features.model import POLYGON, Features, extent, single
from skiagraph.terrain.features.names import distinct
from skiagraph.terrain.features.save import save_table
from skiagraph.terrain.model import Terrain

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
ENERGY = "kWh/m2"
_MOST_CELLS = 2**22
"""In one window. A larger polygon is cut up, so that memory does not grow with it."""
_LEVEL_DEGREES = 1
_ROUGH_DEGREES = 5
"""A level roof's noise can pass for this tilt. Under it, the roof's mean plane counts, not its cells."""


class Outlines:
    """Polygons on a terrain's grid, as (column, row) with centres at whole indices."""

    def __init__(self, zones: Features, terrain: Terrain) -> None:
        geometries, self.crs = zones.placed(terrain)
        self.polygons, self.owners = zones.parts(geometries, POLYGON)

    def at(self, row: float, column: float) -> int | None:
        """The index of the feature that holds this place, and the smallest if several do."""
        shapely = library("shapely")
        found = self._tree.query(shapely.Point(column, row), predicate="intersects")
        return int(self.owners[found[shapely.area(self.polygons[found]).argmin()]]) if len(found) else None

    def rings(self, index: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The (n, 2) corners of all rings, or of one feature's, and whether each is joined to the next."""
        corners, last, _ = _corners(self.polygons if index is None else self.polygons[self.owners == index])
        return corners, ~last

    @cached_property
    def _tree(self) -> Any:
        return library("shapely").STRtree(self.polygons)


class ZoneTable(dict[str, np.ndarray]):
    """Columns, with a row for each polygon in order. Its own attributes come first, and then:

    - `plan_m2`: the whole polygon's area on the map.
    - `sloped_m2`: the surface's area where there is data.
    - `tilt`: the mean of the cells' tilts, in degrees. A gable's is its pitch.
    - `aspect`: the way it faces, clockwise from true north. A gable's is its face's towards the equator.
      It is NaN for a roof that is flat, or faces all ways.
    - `kwh_m2` and `kwh`, which is that times `sloped_m2`. A layer in another unit has its `mean` instead.
    - `kwh_jan` to `kwh_dec`, or `mean_jan` to `mean_dec`, if there are months.
    - `coverage`: the share of `plan_m2` that has data. Nothing is counted for the rest.
    """

    zones: Features
    outlines: Outlines
    unit: str
    month_columns: list[str]

    def months(self, index: int) -> np.ndarray:
        """One polygon's twelve values, or none."""
        return np.array([self[name][index] for name in self.month_columns])

    def save(self, path: PathLike) -> None:
        """As .csv, or with the polygons in their own coordinate system as .geojson, .gpkg or .shp."""
        save_table(as_path(path), self, self.zones.geometries, self.outlines.crs)


def zone_table(
    terrain: Terrain,
    zones: Features,
    values: Any,
    *,
    unit: str,
    months: Any = None,
    panel: tuple[float, float] | None = None,
) -> ZoneTable:
    """Sum a layer, and its (12, rows, columns) `months`, over each polygon.

    `panel` is the tilt and azimuth of fixed panels that the layer holds for. They are then the table's tilt
    and aspect, and the kWh are for as many square metres of panel as there are of roof.
    """
    from skiagraph.terrain.features import roofs

    values = _layer(values, terrain.shape, "The layer")
    months = (
        _layer(np.empty((0, 0, 0), "f4"), (0, 0, 0), "")
        if months is None
        else _layer(months, (12, *terrain.shape), "The months")
    )
    shapely, outlines = library("shapely"), Outlines(zones, terrain)
    pieces, owners = _pieces(terrain, outlines.polygons, outlines.owners)
    corners, last, firsts = _corners(shapely.orient_polygons(pieces))
    windows = (
        np.floor(shapely.bounds(pieces) + 0.5).astype(np.int64).clip(0, np.tile(terrain.shape[::-1], 2) - 1)
    )
    by_piece, sums = (np.zeros((len(of), roofs.MONTHS + len(months))) for of in (pieces, zones))
    grids = terrain.heights, np.array(terrain.row_cell_size_m, order="C"), values, months
    on_slope = unit == ENERGY and panel is None
    spread(
        roofs.sum_polygons,
        len(pieces),
        corners,
        last,
        firsts,
        windows,
        *grids,
        on_slope,
        by_piece,
        chunks_per_thread=16,
    )
    np.add.at(sums, owners, by_piece)
    sums[sums[:, roofs.PLAN] == 0] = np.nan
    plan = _plan_areas(terrain, outlines, len(zones))
    with np.errstate(invalid="ignore", divide="ignore"):
        tilt = np.degrees(sums[:, roofs.TILT] / sums[:, roofs.TILTED])
        ways = sums[:, roofs.EAST : roofs.AXIS_NORTH + 1] / sums[:, [roofs.STEEP]]
        means = sums[:, roofs.VALUE :] / sums[:, [roofs.WEIGHT]]
    whole = np.degrees(np.arctan(np.hypot(sums[:, roofs.EAST], sums[:, roofs.NORTH]) / sums[:, roofs.PLAN]))
    tilt = np.where(tilt < _ROUGH_DEGREES, whole, tilt)
    area, aspect = sums[:, roofs.SLOPED], _aspect(terrain, tilt, *ways.T)
    if panel is not None:
        tilt, aspect = area * 0 + panel[0], area * 0 + (panel[1] % 360 if panel[0] else np.nan)
    found = {"plan_m2": plan, "sloped_m2": area, "tilt": tilt, "aspect": aspect}
    total = "mean"
    if unit == ENERGY:
        found["kwh_m2"], total, means = means[:, 0], "kwh", means * area[:, None]
    month_columns = [f"{total}_{month}" for month in MONTHS[: len(months)]]
    found |= zip([total, *month_columns], means.T, strict=True)
    found["coverage"] = np.nan_to_num(sums[:, roofs.PLAN] / plan).round(4).clip(0, 1)
    if partial := np.count_nonzero(found["coverage"] < 0.99):
        note(
            f"{partial:,} of {len(zones):,} polygons in {zones.name} lie partly or wholly where the map has "
            "no data. Only the rest of each is counted, and the column coverage has its share."
        )
    table = ZoneTable(_beside(zones, {name: column.round(6) + 0.0 for name, column in found.items()}))
    table.zones, table.outlines, table.unit, table.month_columns = zones, outlines, unit, month_columns
    return table


def _layer(given: Any, shape: tuple[int, ...], name: str) -> np.ndarray:
    """A view, so that a file's pages are read only when they are touched."""
    layer = np.asarray(np.where(given.mask, np.nan, given.data) if np.ma.is_masked(given) else given).view()
    if layer.shape != shape:
        raise ParameterError(f"{name} must have the shape {shape} for this terrain, not {layer.shape}.")
    layer.flags.writeable = False  # Numba would compile again for the other kind
    return layer


def _pieces(terrain: Terrain, polygons: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What lies on the map, in pieces whose windows are small enough."""
    shapely, polygons = library("shapely"), polygons.copy()
    over = ~shapely.covers(extent(terrain), shapely.envelope(polygons))
    polygons[over] = shapely.intersection(polygons[over], extent(terrain))
    while True:
        polygons, index = single(polygons, POLYGON)
        owners, (left, top, right, bottom) = owners[index], shapely.bounds(polygons).T
        if not (large := (right - left) * (bottom - top) > _MOST_CELLS).any():
            return polygons, owners
        x, y = np.floor((left + right) / 2) + 0.5, np.floor((top + bottom) / 2) + 0.5
        quarters = [shapely.box(x, y, side, end)[large] for side in (left, right) for end in (top, bottom)]
        polygons = np.concatenate([polygons[~large], *shapely.intersection(polygons[large], quarters)])
        owners = np.concatenate([owners[~large], np.tile(owners[large], 4)])


def _corners(polygons: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All their corners, whether each is the last of its ring, and where each polygon's begin."""
    shapely = library("shapely")
    rings, polygon = shapely.get_rings(polygons, return_index=True)
    corners, ring = shapely.get_coordinates(rings, return_index=True)
    return (
        corners,
        np.diff(ring, append=-1) != 0,
        np.searchsorted(polygon[ring], np.arange(len(polygons) + 1)),
    )


def _plan_areas(terrain: Terrain, outlines: Outlines, count: int) -> np.ndarray:
    shapely = library("shapely")
    rows = shapely.get_y(shapely.centroid(outlines.polygons))
    cell_m2 = np.interp(rows, np.arange(terrain.shape[0]), terrain.row_cell_size_m.prod(axis=1))
    areas = np.bincount(outlines.owners, shapely.area(outlines.polygons) * cell_m2, count)
    return np.where(areas > 0, areas, np.nan)


def _aspect(terrain: Terrain, tilt: np.ndarray, *ways: np.ndarray) -> np.ndarray:
    east, north, axis_east, axis_north = ways
    facing = np.degrees(np.arctan2(east, north)) - terrain.true_north
    axis = np.degrees(np.arctan2(axis_east, axis_north)) / 2 - terrain.true_north
    equator = 0 if (terrain.latitude or 0) < 0 else 180
    sunny = equator + (axis - equator + 90).round(3) % 180 - 90
    one_face = (np.hypot(east, north) > 0.5) & (tilt >= _LEVEL_DEGREES)
    two_faces = (np.hypot(axis_east, axis_north) > 0.3) & (tilt >= _ROUGH_DEGREES)
    return np.select([one_face, two_faces], [facing, sunny], np.nan).round(3) % 360


def _beside(zones: Features, found: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The user's field gives way, so that a script always finds the results by their names."""
    names = distinct(zones.attributes, found)
    if renamed := [f"{old} as {new}" for old, new in zip(zones.attributes, names, strict=True) if old != new]:
        note(f"The table keeps fields of {zones.name} under new names: {', '.join(renamed)}.")
    return {**dict(zip(names, zones.attributes.values(), strict=True)), **found}
