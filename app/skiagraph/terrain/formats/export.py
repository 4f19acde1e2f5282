"""Results as GeoTIFF, on the grid that the heights came from."""

import errno
import math
import os
import re
import shutil
import warnings
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.errors import FileError, ParameterError, note
from skiagraph.core.files import PathLike, replacing
from skiagraph.core.pictures import SOFTWARE
from skiagraph.core.progress import report, share
from skiagraph.terrain.formats import companions
from skiagraph.terrain.grid.geography import parsed
from skiagraph.terrain.grid.pieces import strips, windows
from skiagraph.terrain.model import Terrain, reference_of

_MASK_NODATA = 255
_WINDOW = 256, 4096  # whole blocks of the file
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
# GDAL is to keep few blocks in memory, and to look for or write no file beside this one.
_SETTINGS = {"GDAL_CACHEMAX": 2**22, "GDAL_PAM_ENABLED": "NO", "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR"}
_HEIGHTS = {"LAYER": "height", "UNIT": "m"}


def write_geotiff(
    path: PathLike, layer: np.ndarray, terrain: Terrain, tags: Mapping[str, str] = _HEIGHTS
) -> None:
    """Write a layer of the terrain's shape with its file's coordinate system, transform and orientation.

    Floats keep the file's no-data value for their NaNs, unless a result could equal it. Those of shape
    (12, rows, columns) become bands named January to December. A mask (bool or uint8) has 255 where the
    terrain has no data. A picture is uint8 with three or four channels last.
    `tags` say what it is: LAYER names the band, UNIT is its unit, and all go into the file's metadata.
    """
    import rasterio

    if re.search(r"[\udc80-\udcff]", os.path.realpath(path)):
        raise FileError(f"{path} cannot be written: GDAL takes only paths in UTF-8. Choose another name.")
    (rows, columns), reference = terrain.shape, reference_of(terrain)
    bands, profile = _bands(np.asarray(layer), terrain.shape, reference.nodata)
    stored = np.s_[..., :: -1 if reference.flipped_rows else 1, :: -1 if reference.flipped_columns else 1]
    parts = partial(_parts, bands[stored], terrain.heights[stored], profile)
    warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
    with replacing(Path(path)) as scratch, rasterio.Env(**_SETTINGS):
        with (
            share(0, 0.7),
            rasterio.open(
                scratch,
                "w",
                driver="GTiff",
                width=columns,
                height=rows,
                count=len(bands),
                crs=parsed(reference.crs) if reference.crs else None,
                transform=rasterio.Affine(*reference.transform),
                tiled=True,
                compress="deflate",
                zlevel=1,
                num_threads="all_cpus",
                bigtiff="if_safer",
                **profile,
            ) as dataset,
        ):
            dataset.update_tags(TIFFTAG_SOFTWARE=SOFTWARE, TIFFTAG_IMAGEDESCRIPTION=caption(tags), **tags)
            if "photometric" not in profile:
                dataset.descriptions = _MONTHS if len(bands) > 1 else [tags["LAYER"]]
                dataset.units = [tags.get("UNIT", "")] * len(bands)
            for window, part in parts():
                # On a full disk GDAL would go on to the end, and print a line for each block.
                if shutil.disk_usage(scratch.parent).free < 2 * part.nbytes:
                    raise OSError(errno.ENOSPC, "the disk is full")
                dataset.write(part, window=window)
        # Read back, because GDAL does not raise when the disk fills up as it closes a file.
        with share(0.7, 1), rasterio.open(scratch, driver="GTiff", num_threads="all_cpus") as dataset:
            if any(dataset.read(window=window).tobytes() != part.tobytes() for window, part in parts()):
                raise OSError(errno.EIO, "the disk did not take all of it")
    companions.remove_stale(Path(path))


def caption(tags: Mapping[str, str]) -> str:
    """The tags on one line, for programs that show only a description."""
    return ", ".join(f"{key.lower()}={value}" for key, value in tags.items())


def _bands(
    layer: np.ndarray, shape: tuple[int, ...], nodata: float | None
) -> tuple[np.ndarray, dict[str, Any]]:
    """A view of the layer with bands first, and the options that describe it."""
    if layer.dtype == np.uint8 and layer.shape in ((*shape, 3), (*shape, 4)):
        alpha = {"alpha": "yes"} if layer.shape[2] == 4 else {}
        return np.moveaxis(layer, 2, 0), {"dtype": "uint8", "photometric": "rgb", "predictor": 2, **alpha}
    if layer.shape != shape and (layer.dtype.kind, layer.shape) != ("f", (len(_MONTHS), *shape)):
        raise ParameterError(
            f"A {layer.dtype} layer of shape {layer.shape} does not fit a terrain of {shape}."
        )
    if layer.dtype in (np.bool_, np.uint8):
        return layer[None], {"dtype": "uint8", "nodata": _MASK_NODATA}
    bands = layer[None] if layer.shape == shape else layer
    return bands, {"dtype": "float32", "nodata": _nodata(bands, nodata), "predictor": 3, "interleave": "band"}


def _nodata(bands: np.ndarray, given: float | None) -> float | None:
    """What is to stand for NaN, where the input's no-data value is `given`."""
    parts = (np.asarray(band[rows], np.float32) for band in bands for rows in strips(band.shape))
    if given is None:
        return math.nan if any(np.isnan(part).any() for part in parts) else None
    if not abs(given) <= float(np.finfo(np.float32).max):
        return math.nan
    if given == 0 or any((part == np.float32(given)).any() for part in parts):
        note(f"The input's no-data value, {given:g}, is a valid result, so the output uses NaN.")
        return math.nan
    return float(np.float32(given))


def _parts(
    bands: np.ndarray, heights: np.ndarray, profile: dict[str, Any]
) -> Iterator[tuple[tuple[tuple[int, int], ...], np.ndarray]]:
    """Windows, with their values as the file is to hold them."""
    for rows, columns in windows(heights.shape, *_WINDOW):
        report(rows.start / len(heights))
        part = bands[:, rows, columns].astype(profile["dtype"], order="C")
        if (nodata := profile.get("nodata")) is not None:
            void = np.isnan(heights[rows, columns] if part.dtype == np.uint8 else part)
            np.copyto(part, part.dtype.type(nodata), where=void)
        yield ((rows.start, rows.stop), (columns.start, columns.stop)), part
