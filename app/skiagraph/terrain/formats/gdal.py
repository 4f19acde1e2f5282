"""Rasters through GDAL: GeoTIFF, pictures, VRT, and the other formats of `offline.DRIVERS`."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.errors import FileError, note
from skiagraph.core.pictures import SOFTWARE
from skiagraph.core.progress import report
from skiagraph.files.scratch import large_array
from skiagraph.terrain.formats import colours, companions, netcdf, offline, vrt
from skiagraph.terrain.formats.raster import Hints, Raster, as_values, check_shape
from skiagraph.terrain.grid.geography import METRES_PER, epsg, is_rotated, metres_per_vertical_unit
from skiagraph.terrain.grid.pieces import strips

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_CELLS_PER_READ = 2**22


def driver_of(path: Path) -> str | None:
    """GDAL's name for the file's format, if it is one of those that are left to GDAL."""
    with path.open("rb") as file:
        head = file.read(4096)
    if head.startswith(TIFF_SIGNATURES):
        return "GTiff"
    if head.startswith(b"\x89PNG"):
        return "PNG"
    if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
        return "WEBP"
    return "VRT" if vrt.is_vrt(head) else offline.identify(path, offline.DRIVERS)


@contextmanager
def opened(path: Path, driver: str, variable: str | None = None, *, alone: bool = True) -> Iterator[Any]:
    with (
        vrt.opened(path)
        if driver == "VRT"
        else offline.opened(path, driver, variable, alone=alone) as dataset
    ):
        yield dataset


def read(path: Path, driver: str, hints: Hints) -> Raster:
    layout = None
    if driver == "netCDF":
        with opened(path, driver, hints.variable) as dataset:
            _check_whole(path, dataset)
            layout = netcdf.layout(path, dataset)
    with offline.rows_as_stored(layout is not None), opened(path, driver, hints.variable) as dataset:
        check_shape(path.name, *dataset.shape, held=_is_picture(dataset))
        raster = _header(path, dataset, layout)
        x_first = layout is not None and layout.x_first
        raster.values = large_array(dataset.shape[:: -1 if x_first else 1], np.float32)
        if _is_picture(dataset):
            colours.decode(raster, _colours(dataset), dataset.dataset_mask() == 0, hints.encoding)
        else:
            for window, part in _parts(dataset, raster):
                (raster.values.T if x_first else raster.values)[window] = part
            raster.white = _white(dataset) if driver in ("PNG", "WEBP") or not raster.transform else None
    if mask := companions.beside(raster, path.name + ".msk"):
        with opened(mask, "GTiff") as dataset:
            if dataset.shape == raster.values.shape:
                for rows in strips(dataset.shape):
                    valid = dataset.read(1, window=((rows.start, rows.stop), (0, dataset.width)))
                    raster.values[rows][valid == 0] = np.nan
    return raster


def header(path: Path) -> Raster | None:
    """A placed raster of heights that is not rotated, with a stand-in for its values.

    None if `parts` cannot give them.
    """
    if (driver := driver_of(path)) in (None, "PNG", "WEBP", "netCDF"):
        return None
    with opened(path, driver) as dataset:
        check_shape(path.name, *dataset.shape, held=False)
        raster = _header(path, dataset)
        plain = not _is_picture(dataset) and not companions.beside(raster, path.name + ".msk")
        upright = raster.transform and not is_rotated(dataset.shape, raster.transform)
        return raster if plain and upright else None


def parts(raster: Raster) -> Iterator[np.ndarray]:
    """The values of `header`'s raster, a window at a time. One that is not stored is a read-only view."""
    with opened(raster.path, driver_of(raster.path) or "GTiff") as dataset:
        yield from (part for _, part in _parts(dataset, raster))


def _header(path: Path, dataset: Any, layout: netcdf.Layout | None = None) -> Raster:
    if "complex" in dataset.dtypes[0]:
        raise FileError(f"{path.name} holds complex numbers, not heights.")
    _check_whole(path, dataset)
    transform = None if dataset.transform.is_identity else tuple(dataset.transform)[:6]
    crs = dataset.crs.to_wkt() if dataset.crs else None
    if layout:
        transform, crs = layout.transform, crs or layout.crs
    if crs is None and {"degrees_east", "degrees_north"} <= set(dataset.tags().values()):  # NetCDF's axes
        crs = epsg(4326)
    raster = Raster(path, np.broadcast_to(np.float32("nan"), dataset.shape), transform, crs, dataset.nodata)
    unit = (dataset.units[0] or "").strip().lower()
    raster.metres_per_unit = METRES_PER.get(unit) or metres_per_vertical_unit(crs)
    raster.is_ours = dataset.driver == "GTiff" and dataset.tags().get("TIFFTAG_SOFTWARE") == SOFTWARE
    companions.complete(raster)
    return raster


def _check_whole(path: Path, dataset: Any) -> None:
    """GDAL gives zeros for what a cut ENVI or classic NetCDF file lacks."""
    with path.open("rb") as file:
        classic = dataset.driver == "netCDF" and file.read(3) == b"CDF"
    envi = dataset.tags(ns="ENVI")
    if classic or (dataset.driver == "ENVI" and envi.get("file_compression", "0") == "0"):
        needed = dataset.count * dataset.height * dataset.width * np.dtype(dataset.dtypes[0]).itemsize
        if (size := path.stat().st_size - int(envi.get("header_offset", 0))) < needed:
            raise FileError(f"{path.name} is cut short: it holds {size:,} bytes, and needs {needed:,}.")


def _is_picture(dataset: Any) -> bool:
    kinds = {kind.name for kind in dataset.colorinterp}
    if dataset.dtypes[0] == "uint16":  # heights may carry a colour ramp, and further bands
        return "red" in kinds
    return dataset.dtypes[0] == "uint8" and ("palette" in kinds or dataset.count >= 3)


def _colours(dataset: Any) -> np.ndarray:
    """Red, green and blue, as three planes."""
    if dataset.count >= 3:
        return dataset.read([1, 2, 3])
    palette = np.zeros((3, 256), np.uint8)
    for index, colour in dataset.colormap(1).items():
        palette[:, index] = colour[:3]
    return palette[:, dataset.read(1)]


def _parts(dataset: Any, raster: Raster) -> Iterator[tuple[tuple[slice, slice], np.ndarray]]:
    """Windows of whole blocks, with their values."""
    bands = sum(kind.name != "alpha" for kind in dataset.colorinterp)
    if bands > 1:
        note(f"{raster.path.name} has {bands} bands. The first is taken as the heights.")
    (rows, columns), (block_rows, block_columns) = dataset.shape, dataset.block_shapes[0]
    scale, offset = dataset.scales[0], dataset.offsets[0]
    flags = {flag.name for flag in dataset.mask_flag_enums[0]}
    width = min(max(_CELLS_PER_READ // block_rows // block_columns, 1) * block_columns, columns)
    height = max(_CELLS_PER_READ // width // block_rows, 1) * block_rows
    for top, left in itertools.product(range(0, rows, height), range(0, columns, width)):
        report(top / rows)
        bottom, right = min(top + height, rows), min(left + width, columns)
        blocks = itertools.product(range(left, right, block_columns), range(top, bottom, block_rows))
        stored = (
            dataset.driver != "GTiff"
            or "per_dataset" in flags
            or any(
                dataset.get_tag_item(f"BLOCK_OFFSET_{x // block_columns}_{y // block_rows}", "TIFF", 1)
                for x, y in blocks
            )
        )
        window = ((top, bottom), (left, right)) if stored else ((top, top + 1), (left, left + 1))
        part = as_values(dataset.read(1, window=window), raster.nodata)
        if flags != {"all_valid"}:
            part[dataset.read_masks(1, window=window) == 0] = np.nan
        if (scale, offset) != (1, 0):
            part = as_values(part.astype(float) * scale + offset)
        yield (
            np.s_[top:bottom, left:right],
            part if stored else np.broadcast_to(part, (bottom - top, right - left)),
        )


def _white(dataset: Any) -> float | None:
    if dataset.dtypes[0] not in ("uint8", "uint16") or (dataset.scales[0], dataset.offsets[0]) != (1, 0):
        return None
    bits = dataset.tags(1, "IMAGE_STRUCTURE").get("NBITS") or 8 * np.dtype(dataset.dtypes[0]).itemsize
    return 2 ** int(bits) - 1
