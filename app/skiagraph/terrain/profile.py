"""The horizon of one place, from true north, as solar planning programs want it."""

import math
from dataclasses import dataclass

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.core.files import PathLike, output_suffix
from skiagraph.core.paths import as_path
from skiagraph.terrain.features.model import on_map
from skiagraph.terrain.formats.horizons import FORM_OF_SUFFIX, write_horizon
from skiagraph.terrain.grid.geography import epsg
from skiagraph.terrain.grid.heights import height_range
from skiagraph.terrain.model import Terrain, cell_at, locate, reference_of
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.scene import Scene
from skiagraph.terrain.sunlight.horizon import AZIMUTHS, Spot


@dataclass(frozen=True, eq=False)
class Horizon:
    azimuth: np.ndarray
    """Every half degree, clockwise from true north."""
    elevation: np.ndarray
    """In degrees."""
    latitude: float | None
    longitude: float | None

    def save(self, path: PathLike, form: str | None = None) -> None:
        """The form is "csv", "pvgis" or "pvsyst". By default the suffix picks it: .csv, .txt or .hor."""
        path = as_path(path)
        form = form or FORM_OF_SUFFIX[output_suffix(path, FORM_OF_SUFFIX)]
        if form == "pvsyst" and None in (self.latitude, self.longitude):
            raise ParameterError(
                "PVsyst's azimuths depend on the hemisphere: give a latitude and a longitude."
            )
        place = {"latitude": self.latitude or 0.0, "longitude": self.longitude or 0.0}
        write_horizon(path, self.azimuth, self.elevation, form, **place)


def horizon_of(scene: Scene, params: TerrainParams, row: float, column: float, above: float) -> Horizon:
    """From the centre of the cell that holds a place."""
    terrain = scene.built(params)
    row, column = np.rint([row, column]).astype(int).clip(0, np.subtract(terrain.shape, 1)).tolist()
    spot = Spot(
        terrain,
        int(row),
        int(column),
        params.surface(scene.terrain),
        height_range(terrain.heights),
        scene.around,
    )
    if math.isnan(spot.height):
        raise ParameterError("The map has no data at this place, so it has no horizon.")
    place, corrected = locate(terrain, row, column), (params.latitude, params.longitude) != (None, None)
    degrees = (
        params.place(terrain) if place.latitude is None or corrected else (place.latitude, place.longitude)
    )
    return Horizon(
        AZIMUTHS[:-1].copy(),
        spot.horizon(above, AZIMUTHS[:-1] + true_north_at(terrain, row, column)),
        *degrees,
    )


def coordinates_of(terrain: Terrain, latitude: float, longitude: float) -> tuple[float, float]:
    """The map's x and y of a place on the Earth."""
    if not (terrain.on_earth and reference_of(terrain).crs):
        raise ParameterError("The map has no coordinate system of the Earth: give the place as its x and y.")
    x, y = on_map(terrain, np.array([[longitude, latitude]], float), epsg(4326))[0].tolist()
    try:
        cell_at(terrain, x, y)
    except ParameterError:
        raise ParameterError(
            f"Latitude {latitude:g}, longitude {longitude:g} is not on the map, which lies around "
            f"{terrain.latitude:.4f}, {terrain.longitude:.4f}."
        ) from None
    return x, y


def true_north_at(terrain: Terrain, row: float, column: float) -> float:
    """Its grid azimuth at a cell. In a wide projected map that can differ from the centre's by degrees."""
    here, above = (locate(terrain, at, column) for at in (row, row - 1))
    if here.latitude is None or None in (here.longitude, above.latitude, above.longitude):
        return terrain.true_north
    (start, west), (end, east) = np.radians(
        np.array([(one.latitude, one.longitude) for one in (here, above)], float)
    )
    north = np.cos(start) * np.sin(end) - np.sin(start) * np.cos(end) * np.cos(east - west)
    return -math.degrees(math.atan2(np.sin(east - west) * np.cos(end), north))
