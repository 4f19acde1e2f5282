"""Opening polygons and points.

Some of GDAL's formats can point at a web address, and pyogrio cannot be held to one driver. So it sees only
a file that starts as a GeoPackage or a Shapefile does, copied under a plain name into a folder of its own.
"""

import dataclasses
import json
import os
import shutil
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.errors import FileError, ParameterError, note
from skiagraph.core.files import PathLike, reading
from skiagraph.core.libraries import library
from skiagraph.core.paths import as_paths
from skiagraph.files import archives
from skiagraph.files.text import decode, read_text
from skiagraph.terrain.features.geojson import from_geojson
from skiagraph.terrain.features.model import Features
from skiagraph.terrain.features.points import read_points

_SHAPEFILE, _SQLITE = b"\0\0\x27\x0a", b"SQLite format 3\0"
_COMPANIONS = (".shx", ".dbf", ".prj", ".cpg")
_LAYERS = (".shp", ".gpkg", ".geojson", ".json")
_FORMATS = "GeoJSON, a GeoPackage, a Shapefile or a CSV of points"


def load_features(
    path: PathLike | Sequence[PathLike], *, layer: str | None = None, height_field: str | None = None
) -> Features:
    """Polygons or points from GeoJSON, a GeoPackage, a Shapefile, a zip of those, or a CSV of points.

    `layer` chooses among a GeoPackage's layers, or a zip's files. `height_field` holds footprints' heights.
    """
    if len(paths := as_paths(path)) > 1:
        raise FileError(f"Polygons and points are read from one file, not from {len(paths)}.")
    file = paths[0]
    with reading(file, "polygons or points"):
        features = _read(file, layer)
    if all(one is None or one.is_empty for one in features.geometries):
        raise FileError(f"{file.name} holds no polygons or points.")
    return dataclasses.replace(features, name=file.name, height_field=height_field)


def as_features(thing: Any) -> Features:
    """From a path, a GeoJSON dict, or anything with `__geo_interface__`, such as a GeoDataFrame."""
    if isinstance(thing, Features):
        return thing
    if isinstance(thing, str | os.PathLike):
        return load_features(thing)
    content = getattr(thing, "__geo_interface__", thing)
    if isinstance(content, list | tuple):
        listed: list[Any] = [getattr(one, "__geo_interface__", one) for one in content]
        if all(isinstance(one, Mapping) for one in listed):
            listed = [one if one.get("type") == "Feature" else {"geometry": one} for one in listed]
            content = {"type": "FeatureCollection", "features": listed}
    if not isinstance(content, Mapping):
        raise ParameterError(
            f"Polygons or points are a path, GeoJSON or a thing with __geo_interface__, not {thing!r:.40}."
        )
    with reading(Path("The data"), "GeoJSON"):
        features = from_geojson(content, f"the {type(thing).__name__}")
        crs = getattr(thing, "crs", None)
        return dataclasses.replace(features, crs=_wkt(crs)) if crs else features


def _read(path: Path, layer: str | None) -> Features:
    if path.suffix.lower() in _COMPANIONS:
        path = _beside(path, ".shp") or path.with_suffix(".shp")
    archives.report_used(path)
    with path.open("rb") as file:
        head = file.read(512)
    if head.startswith(_SQLITE):
        # While QGIS has it open, the latest edits are in the log beside it.
        log = path.with_name(path.name + "-wal")
        return _through_gdal(path, {".gpkg": path, ".gpkg-wal": log if log.is_file() else None}, layer)
    if archives.detect(path, head) == "zip":
        return _from_zip(path, layer)
    if layer not in (None, path.stem):
        note(f"{path.name} has only one layer, so {layer!r} is ignored.")
    if head.startswith(_SHAPEFILE):
        files = {suffix: _beside(path, suffix) for suffix in _COMPANIONS}
        if not files[".shx"]:
            raise FileError(f"{path.name} needs {path.stem}.shx beside it. Copy all of a Shapefile's files.")
        return _through_gdal(path, files | {".shp": path}, None)
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        return read_points(path)
    if path.suffix.lower() in (".geojson", ".json") or decode(head).lstrip().startswith("{"):
        return from_geojson(json.loads(read_text(path).text), path.name)
    raise FileError(f"{path.name} is not {_FORMATS}. Save it as one of them.")


def _beside(path: Path, suffix: str) -> Path | None:
    return next(filter(Path.is_file, map(path.with_suffix, (suffix, suffix.upper()))), None)


def _chosen(path: Path, names: Sequence[str], layer: str | None) -> str:
    if not names:
        raise FileError(f"{path.name} holds no polygons or points.")
    if layer is None and len(names) == 1:
        return names[0]
    if layer is None or layer not in names:
        problem = f"has {len(names)} layers" if layer is None else f"has no layer {layer!r}"
        raise FileError(f"{path.name} {problem}. Choose a layer: {', '.join(names[:20])}.")
    return layer


def _from_zip(path: Path, layer: str | None) -> Features:
    with archives.extracted(path, "zip") as folder:
        files = sorted(one for one in folder.rglob("*") if one.suffix.lower() in _LAYERS)
        files = [one for one in files if one.suffix.lower() != ".json"] or files  # or else it is metadata
        names = [one.stem for one in files]
        if len(set(names)) < len(names):
            names = [one.relative_to(folder).as_posix() for one in files]
        file = files[0] if len(files) == 1 else files[names.index(_chosen(path, names, layer))]
        with file.open("rb") as stream:
            if archives.detect(file, stream.read(16)):
                raise FileError(f"{path.name} holds another archive. Unpack it first.")
        return _read(file, layer if len(files) == 1 else None)


def _through_gdal(path: Path, files: Mapping[str, Path | None], layer: str | None) -> Features:
    pyogrio, shapely = library("pyogrio"), library("shapely")
    warnings.filterwarnings("ignore", r"Measured \(M\) geom|Non closed ring|.*invalid winding order")
    with tempfile.TemporaryDirectory(prefix="skiagraph-", ignore_cleanup_errors=True) as folder:
        for suffix, file in files.items():
            if file:
                archives.report_used(file)
                shutil.copyfile(file, Path(folder, "features" + suffix))
        copy = str(Path(folder, "features.shp" if ".shp" in files else "features.gpkg"))
        source = copy if ".shp" in files else f'GPKG:"{Path(copy).as_posix()}"'  # and not any SQLite file
        try:
            layer = _chosen(path, [name for name, kind in pyogrio.list_layers(source) if kind], layer)
            key = pyogrio.read_info(source, layer=layer)["fid_column"]
            meta, keys, wkb, columns = pyogrio.raw.read(
                source, layer=layer, force_2d=True, return_fids=True, datetime_as_string=True
            )
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
            raise FileError(f"{path.name} is damaged or cut short, or is not {_FORMATS}.") from error
    attributes = {key: keys} if key else {}
    for name, dtype, column in zip(meta["fields"], meta["dtypes"], columns, strict=True):
        if column.dtype.kind == "f" and dtype.startswith(("int", "bool")):  # pyogrio's way with gaps
            column = np.ma.array(np.nan_to_num(column).astype(dtype), mask=np.isnan(column))
        attributes[name] = column
    # A GeoPackage that has no coordinate system may hold a stand-in for one.
    crs = _wkt(meta["crs"]) if meta["crs"] and '["undefined ' not in meta["crs"][:24].lower() else None
    return Features(shapely.from_wkb(wkb, on_invalid="fix"), attributes, crs)


def _wkt(crs: Any) -> str:
    import rasterio

    with rasterio.Env():
        return rasterio.CRS.from_user_input(crs).to_wkt()
