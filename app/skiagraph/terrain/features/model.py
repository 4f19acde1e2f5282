"""Polygons or points with their attributes, and where they lie on a terrain."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from skiagraph.core.errors import FileError, note
from skiagraph.core.libraries import library
from skiagraph.terrain.grid.geography import epsg, full_turn, parsed
from skiagraph.terrain.model import Terrain, map_matrix, reference_of

POINT, POLYGON, MULTIPOLYGON = 0, 3, 6
"""Shapely's numbers for them."""


@dataclass(frozen=True, eq=False)
class Features:
    """Polygons or points, in the order of their file."""

    geometries: np.ndarray = field(repr=False)
    """Shapely's, in two dimensions. A feature that has none holds None."""
    attributes: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    """A column for each field. Gaps are NaN in floats, None in text, and masked in whole numbers."""
    crs: str | None = field(default=None, repr=False)
    """As WKT. Without one, they are longitudes and latitudes if those lie on the map, or else its own."""
    name: str = "The data"
    height_field: str | None = None
    """Of footprints, if it has none of the usual names."""

    def __len__(self) -> int:
        return len(self.geometries)

    def in_cells(self, terrain: Terrain) -> np.ndarray:
        """The geometries as (column, row) of `terrain.heights`, made valid. Centres are at whole indices."""
        return self.placed(terrain)[0]

    def polygons(self, terrain: Terrain) -> tuple[np.ndarray, np.ndarray]:
        """Every single polygon of `in_cells`, and the index of its feature."""
        return self.parts(self.in_cells(terrain), POLYGON)

    def points(self, terrain: Terrain) -> np.ndarray:
        """(n, 2): every point as the map's x and y. Some may lie off the map."""
        cells = library("shapely").get_coordinates(self.parts(self.in_cells(terrain), POINT)[0])
        return through(map_matrix(terrain), cells)

    def parts(self, geometries: np.ndarray, kind: int) -> tuple[np.ndarray, np.ndarray]:
        """`single`, of these features' geometries. It is an error if there is none of that kind."""
        parts, owners = single(geometries, kind)
        if not len(parts):
            found = next(one.geom_type for one in self.geometries if one is not None)
            wanted = {POINT: "points", POLYGON: "polygons with an area"}[kind]
            raise FileError(f"{self.name} holds no {wanted}: its first feature is a {found}.")
        return parts, owners

    def placed(self, terrain: Terrain) -> tuple[np.ndarray, str | None]:
        """`in_cells`, and the coordinate system that the features turn out to be in."""
        shapely = library("shapely")
        xy, owners = shapely.get_coordinates(self.geometries, return_index=True)
        if not np.isfinite(xy).all(axis=1).any():
            raise FileError(f"{self.name} holds no polygons or points.")
        target = reference_of(terrain).crs
        for crs in self._readings(xy, target):
            cells = _to_cells(terrain, reprojected(xy, crs, target), owners)
            lost = ~np.isfinite(cells).all(axis=1)
            cells[lost] = 0
            moved = shapely.set_coordinates(self.geometries.copy(), cells)
            moved[owners[lost]] = None
            broken = ~shapely.is_valid(moved)
            moved[broken] = shapely.make_valid(moved[broken], method="structure", keep_collapsed=False)
            if shapely.intersects(extent(terrain), moved).any():
                if self.crs and crs != self.crs:
                    note(f"{self.name} claims to be in degrees but is not, so the map's system is taken.")
                return moved, crs
        raise FileError(f"Nothing in {self.name} lies on the map. {self._why_off(terrain, xy, target)}")

    def _readings(self, xy: np.ndarray, target: str | None) -> list[str | None]:
        """The systems that the coordinates may be in, the likeliest first."""
        if self.crs and not (target and parsed(self.crs).is_geographic and not _fit_degrees(xy)):
            return [self.crs]
        return [epsg(4326), target] if target and _fit_degrees(xy) else [target]

    def _why_off(self, terrain: Terrain, xy: np.ndarray, target: str | None) -> str:
        rows, columns = terrain.shape
        own, middle = np.nanmedian(xy, axis=0), through(map_matrix(terrain), [(columns / 2, rows / 2)])[0]
        places = "It lies around {:.8g}, {:.8g} and the map around {:.8g}, {:.8g}".format(*own, *middle)
        if not target:
            return f"{places}. The map has no coordinate system: give it one, or use its own x and y."
        for crs in self._readings(xy, target):
            swapped = _to_cells(terrain, reprojected(xy[:, ::-1], crs, target), np.arange(len(xy)))
            if library("shapely").intersects_xy(extent(terrain), *swapped.T).any():
                return "Its x and y are swapped: longitude or easting comes first."
        if not self.crs and not _fit_degrees(xy):
            return f"{places}. It names no coordinate system: save it with one, as a Shapefile's .prj does."
        return f"{places}, each in its own system. It shows another place, or names the wrong system."


def extent(terrain: Terrain) -> Any:
    """The map's outline, in cells."""
    return library("shapely").box(-0.5, -0.5, terrain.shape[1] - 0.5, terrain.shape[0] - 0.5)


def single(geometries: np.ndarray, kind: int) -> tuple[np.ndarray, np.ndarray]:
    """The polygons or the points in geometries of any kind, each with the index of its geometry."""
    shapely = library("shapely")
    parts, owners = geometries, np.arange(len(geometries))
    while (shapely.get_type_id(parts) > POLYGON).any():
        parts, index = shapely.get_parts(parts, return_index=True)
        owners = owners[index]
    kept = (shapely.get_type_id(parts) == kind) & ~shapely.is_empty(parts)
    return parts[kept], owners[kept]


def through(matrix: np.ndarray, xy: Any) -> np.ndarray:
    return np.asarray(xy, float) @ matrix[:2, :2].T + matrix[:2, 2]


def reprojected(xy: np.ndarray, source: str | None, target: str | None) -> np.ndarray:
    """NaN where a point has no place in the target. If either system is unknown, they are taken as one."""
    import rasterio.warp

    if not source or not target or source == target:
        return xy
    systems = parsed(source), parsed(target)
    if not all(crs.is_geographic or crs.is_projected for crs in systems):  # a site's own grid
        return xy
    moved = np.full(xy.shape, np.nan)
    sound = np.isfinite(xy).all(axis=1) & ((abs(xy[:, 1]) <= 90) | systems[0].is_projected)
    # GDAL raises for the first few points that fail, and gives infinities once it has tired of saying so.
    for _ in range(25):
        try:
            with rasterio.Env():
                moved[sound] = np.transpose(rasterio.warp.transform(*systems, *xy[sound].T))
            break
        except Exception:  # rasterio's classes are private
            continue
    return np.where(np.isfinite(moved), moved, np.nan)


def on_map(terrain: Terrain, xy: np.ndarray, source: str | None) -> np.ndarray:
    """Points in the map's coordinates. Where those repeat around the globe, they are the nearest to it."""
    crs, (rows, columns) = reference_of(terrain).crs, terrain.shape
    xy = reprojected(xy, source, crs)
    if crs and (turn := full_turn(crs)):
        away = xy[:, 0] - through(map_matrix(terrain), [(columns / 2, rows / 2)])[0, 0]
        return xy - np.outer(np.round(away / turn), (turn, 0))
    return xy


def _fit_degrees(xy: np.ndarray) -> bool:
    return bool((np.nanmedian(abs(xy), axis=0) <= (360, 180)).all())


def _to_cells(terrain: Terrain, xy: np.ndarray, owners: np.ndarray) -> np.ndarray:
    matrix, (rows, columns) = map_matrix(terrain), terrain.shape
    if (crs := reference_of(terrain).crs) and (turn := full_turn(crs)):
        # Some maps count longitude from 0 to 360. Each feature goes round whole, by its first corner.
        away = xy[np.searchsorted(owners, owners), 0] - through(matrix, [(columns / 2, rows / 2)])[0, 0]
        xy = xy - np.outer(np.clip(np.round(away / turn), -1, 1), (turn, 0))
    return (xy - matrix[:2, 2]) @ np.linalg.inv(matrix[:2, :2]).T
