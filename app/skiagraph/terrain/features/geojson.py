"""GeoJSON, from a file or from Python. GDAL would follow a link to a coordinate system, so it is not used."""

import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from skiagraph.core.errors import note
from skiagraph.core.libraries import library
from skiagraph.terrain.features.model import Features
from skiagraph.terrain.grid.geography import epsg


def from_geojson(content: Mapping[str, Any], name: str) -> Features:
    if content["type"] == "FeatureCollection":
        features = [one or {} for one in content["features"]]
    elif content["type"] == "Topology":
        raise ValueError("it is TopoJSON; save it as GeoJSON")
    else:
        features = [content if content["type"] == "Feature" else {"geometry": content}]
    geometries = np.array([_geometry(one.get("geometry")) for one in features], object)
    records = [
        ({"id": one["id"]} if "id" in one else {}) | dict(one.get("properties") or {}) for one in features
    ]
    fields = dict.fromkeys(key for record in records for key in record)
    attributes = {str(key): _column([record.get(key) for record in records]) for key in fields}
    return Features(library("shapely").force_2d(geometries), attributes, _crs(content.get("crs"), name), name)


def _geometry(given: Mapping[str, Any] | None) -> Any:
    if not given:
        return None
    shape = library("shapely.geometry").shape
    try:
        return shape(given)
    except (ValueError, TypeError):
        return shape({"type": given["type"], "coordinates": _mended(given["coordinates"])})


def _mended(nested: Any) -> Any:
    """Without measures, which Shapely refuses, and with rings of too few corners filled up."""
    if not nested or not isinstance(nested[0], list | tuple):
        return nested[:2]
    inner = [_mended(one) for one in nested]
    is_ring = inner[0] and not isinstance(inner[0][0], list | tuple)
    return inner + inner[:1] * (4 - len(inner)) if is_ring else inner


def _column(values: list[Any]) -> np.ndarray:
    values = [one.item() if isinstance(one, np.generic) else one for one in values]
    kinds = {type(one) for one in values} - {type(None)}
    if kinds == {bool} or (kinds == {int} and all(abs(one or 0) < 2**63 for one in values)):
        whole = np.array([one or 0 for one in values], bool if kinds == {bool} else np.int64)
        return np.ma.array(whole, mask=[one is None for one in values]) if None in values else whole
    if float in kinds and kinds <= {int, float}:
        return np.array(values, float)
    return np.array([one if one is None else _text(one) for one in values], object)


def _text(value: Any) -> str:
    return (
        json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else str(value)
    )


def _crs(member: Any, name: str) -> str | None:
    """The standard has dropped this member, but GDAL and QGIS still write it."""
    if not member:
        return None
    text = json.dumps(member)
    if "CRS84" in text:
        return epsg(4326)
    if code := re.search(r'(EPSG|ESRI)(?:[:/](?:[\d.]*[:/])?|".*"code": "?)(\d{4,6})\b', text, re.I):
        import rasterio

        with rasterio.Env():
            return rasterio.CRS.from_authority(code[1].upper(), code[2]).to_wkt()
    note(f"{name} names its coordinate system by no EPSG code, so that is ignored.")
    return None
