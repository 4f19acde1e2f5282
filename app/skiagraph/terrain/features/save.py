"""Writing a table, alone or with its polygons."""

import csv
import io
import re
import shutil
import sqlite3
import tempfile
import warnings
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.errors import FileError, note
from skiagraph.core.files import check_replaceable, output_suffix, replacing
from skiagraph.core.libraries import library
from skiagraph.files.sheets import as_text
from skiagraph.terrain.features.model import MULTIPOLYGON, POLYGON, reprojected
from skiagraph.terrain.features.names import distinct
from skiagraph.terrain.grid.geography import epsg, parsed

FORMATS = {".csv": "CSV table", ".geojson": "GeoJSON", ".gpkg": "GeoPackage", ".shp": "Shapefile"}

_SHAPEFILE_TEXT_BYTES = 254
# What describes the Shapefile that is replaced, unless it is written anew.
_STALE = (".prj", ".qpj", ".qix", ".sbn", ".sbx")


def save_table(path: Path, table: Mapping[str, np.ndarray], geometries: np.ndarray, crs: str | None) -> None:
    suffix = output_suffix(path, FORMATS)
    if suffix == ".csv":
        _save_csv(path, table)
        return
    if suffix == ".gpkg" and any(Path(f"{path.resolve()}-{log}").exists() for log in ("wal", "journal")):
        raise FileError(f"{path.name} is open in another program. Close it there, or choose another name.")
    # GDAL cannot write into an empty file, and pyogrio takes a "!" in a name for an archive.
    with replacing(path) as scratch, tempfile.TemporaryDirectory(prefix="skiagraph-") as folder:
        made = Path(folder, "table" + suffix)
        layers: set[str] = set()
        if suffix == ".gpkg" and path.exists() and path.stat().st_size:
            layers = _layers(shutil.copyfile(path, made), path)
        _write(made, path, table, geometries, crs)
        if layers and not layers <= _layers(made, path):  # pyogrio starts anew if it cannot open a file
            raise FileError(f"{path.name} would lose its other layers. Choose another name.")
        shutil.copyfile(made, scratch)
        if suffix == ".shp":
            _replace_companions(made, path)


def _layers(copy: Path, path: Path) -> set[str]:
    try:
        with closing(sqlite3.connect(copy)) as database:
            return {name.lower() for (name,) in database.execute("SELECT table_name FROM gpkg_contents")}
    except sqlite3.Error as error:
        raise FileError(
            f"{path.name} is damaged or is no GeoPackage, so no layer can be added. Choose another name."
        ) from error


def _save_csv(path: Path, table: Mapping[str, np.ndarray]) -> None:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(map(_cell, table))
    writer.writerows(zip(*(map(_cell, column.tolist()) for column in table.values()), strict=True))
    content = text.getvalue()
    with replacing(path) as scratch:  # without the mark, Excel garbles all but ASCII
        scratch.write_bytes(content.encode("ascii" if content.isascii() else "utf_8_sig", "replace"))


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if value != value else repr(value).removesuffix(".0")
    return as_text(value) if isinstance(value, str) else value


def _write(
    made: Path, path: Path, table: Mapping[str, np.ndarray], geometries: np.ndarray, crs: str | None
) -> None:
    pyogrio, shapely = library("pyogrio"), library("shapely")
    warnings.filterwarnings("ignore", "'crs' was not provided|Value '.*has been truncated")
    names, columns, options = list(table), [_field(column) for column in table.values()], {}
    if made.suffix == ".shp":
        names = distinct((re.sub(r"[:\s]", "_", name) for name in names), most_bytes=10)
        geometries = np.where(
            np.isin(shapely.get_type_id(geometries), (POLYGON, MULTIPOLYGON)), geometries, np.array(None)
        )
        texts = (text for column in columns if column.dtype == object for text in column if text)
        if any(len(text.encode()) > _SHAPEFILE_TEXT_BYTES for text in texts):
            note(f"Long text is cut to {_SHAPEFILE_TEXT_BYTES} bytes in {path.name}. A GeoPackage keeps it.")
    elif made.suffix == ".gpkg":
        options = dict(zip(("FID", "GEOMETRY_NAME"), distinct(("fid", "geom"), names), strict=True))
    elif crs and (code := parsed(crs).to_epsg()):
        crs = f"EPSG:{code}"
    elif crs and parsed(crs).is_projected:
        note(f"GeoJSON cannot name the polygons' coordinate system, so {path.name} is in degrees of WGS 84.")
        geometries = shapely.transform(geometries, lambda xy: reprojected(xy, crs, epsg(4326)))
        crs = "EPSG:4326"
    kinds = set(shapely.get_type_id(geometries).tolist()) - {-1}
    kind = (
        "Polygon" if kinds == {POLYGON} else "MultiPolygon" if kinds <= {POLYGON, MULTIPOLYGON} else "Unknown"
    )
    try:
        pyogrio.raw.write(
            str(made),
            shapely.to_wkb(geometries),
            [np.ma.getdata(column) for column in columns],
            names,
            field_mask=[
                np.ma.getmaskarray(column) if np.ma.is_masked(column) else None for column in columns
            ],
            layer=None if made.suffix == ".shp" else re.sub(r"^(?=gpkg|sqlite_|\W)", "table_", path.stem),
            geometry_type=kind,
            promote_to_multi=kind == "MultiPolygon" and made.suffix == ".gpkg",
            crs=crs,
            encoding="UTF-8",
            layer_options=options,
        )
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise FileError(f"{path} cannot be written: {' '.join(str(error).split()).rstrip('.')}.") from error


def _field(column: np.ndarray) -> np.ndarray:
    if column.dtype.kind == "f":
        return np.where(np.isinf(column), np.nan, column)
    if column.dtype.kind in "OU":
        return np.array([one if one is None else str(one) for one in column.tolist()], object)
    return column


def _replace_companions(made: Path, path: Path) -> None:
    """All are written before the first is renamed."""
    case = str.upper if path.suffix.isupper() else str.lower
    written = {one.suffix: one for one in made.parent.iterdir() if one != made}
    stale = [path.with_suffix(case(suffix)) for suffix in _STALE if suffix not in written]
    for one in stale:
        check_replaceable(one)
    with ExitStack() as stack:
        for suffix, one in written.items():
            shutil.copyfile(one, stack.enter_context(replacing(path.with_suffix(case(suffix)))))
    for one in stale:
        one.unlink(missing_ok=True)
