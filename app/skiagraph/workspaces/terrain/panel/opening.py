"""Weather, polygons and points that the user opens or drops, which belong to the terrain on show."""

import re
import sqlite3
import zipfile
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from skiagraph.core.errors import collecting_notes
from skiagraph.files.text import decode
from skiagraph.terrain.features.load import load_features
from skiagraph.terrain.features.model import POLYGON, single
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.weather import load_weather
from skiagraph.terrain.weather.readers import begins_as_weather
from skiagraph.workspaces.terrain.panel.buildings import check_buildings

_GEOJSON = re.compile(r'"type"\s*:\s*"(Feature|FeatureCollection|(Multi)?(Polygon|Point))"')
_BESIDE_A_SHAPEFILE = (".shx", ".dbf", ".prj", ".cpg", ".qix", ".qmd", ".sbn", ".sbx", ".xml")
_RASTERS = (".tif", ".tiff", ".hgt", ".asc", ".xyz", ".img", ".bil", ".flt", ".dem", ".adf", ".las", ".laz")


def further_inputs(paths: Sequence[Path]) -> list[Path]:
    """The files to read, or none if any of them is something else."""
    if any(path.suffix.lower() == ".shp" for path in paths):
        paths = [path for path in paths if path.suffix.lower() not in _BESIDE_A_SHAPEFILE]
    with suppress(OSError, sqlite3.Error, zipfile.BadZipFile):  # the usual reader says what is wrong
        if all(path.is_file() and (_is_weather(path) or _has_features(path)) for path in paths):
            return [*paths]
    return []


def changes_for(
    paths: Sequence[Path], terrain: Terrain, params: TerrainParams, *, as_buildings: bool
) -> dict[str, Any]:
    """The parameters that put them to use. It reads them, and raises if one does not suit the terrain."""
    changes: dict[str, Any] = {}
    with collecting_notes():  # the frame loop shows them
        for path in paths:
            if _is_weather(path):
                load_weather(path)
                changes |= {"weather_file": str(path)} | (
                    {} if params.sums_energy else {"layer": "irradiation"}
                )
                continue
            features = load_features(path)
            if not len(single(features.geometries, POLYGON)[0]):
                features.points(terrain)
                name, changes["layer"] = "observers", "viewshed"
            elif as_buildings:
                check_buildings(features, terrain)
                name = "buildings"
            else:
                features.polygons(terrain)
                name = "zones"
            changes |= {f"{name}_file": str(path), f"{name}_options": {}}
    return changes


def _head(path: Path) -> str:
    with path.open("rb") as file:
        return decode(file.read(4096)) if path.suffix.lower() in (".csv", ".txt", ".json") else ""


def _is_weather(path: Path) -> bool:
    return path.suffix.lower() == ".epw" or begins_as_weather(_head(path))


def _has_features(path: Path) -> bool:
    """And no heights, which a GeoPackage or a zip may hold beside them."""
    match path.suffix.lower():
        case ".gpkg":
            with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as package:
                held = {kind for (kind,) in package.execute("SELECT data_type FROM gpkg_contents")}
            return held <= {"features", "attributes"}
        case ".zip":
            with zipfile.ZipFile(path) as archive:
                names = [name.lower() for name in archive.namelist()]
            vectors = any(name.endswith((".shp", ".geojson")) for name in names)
            return vectors and not any(name.endswith(_RASTERS) for name in names)
        case suffix:
            return suffix in (".geojson", ".shp") or bool(_GEOJSON.search(_head(path)))
