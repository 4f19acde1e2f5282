"""Opening an orthophoto."""

import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from skiagraph.core.errors import FileError
from skiagraph.core.files import PathLike, reading
from skiagraph.core.inputs import report_input
from skiagraph.core.paths import as_paths
from skiagraph.files.source import regular_file
from skiagraph.terrain.drape import model
from skiagraph.terrain.drape.colours import bands_of
from skiagraph.terrain.drape.model import Drape, Sheet, opened
from skiagraph.terrain.formats import companions, gdal, offline
from skiagraph.terrain.formats.raster import Raster, check_shape


def load_drape(paths: PathLike | Iterable[PathLike]) -> Drape:
    """Open an orthophoto, or its sheets: GeoTIFF, JPEG 2000, VRT, or JPEG or PNG with a world file.

    It may be in any coordinate system, and is in the map's if it names none. A picture with no place must
    have the map's proportions, and is stretched over it.

    Up to 268 million pixels are read at once, or fewer with under 8 GiB of memory. A larger photo stays in
    its files until it is draped. Then the part under the map is read, and reduced to that many if need be.
    """
    files = as_paths(paths)
    sheets = [_sheet(path) for path in files]
    if len(sheets) > 1 and (loose := next((one for one in sheets if not one.transform), None)):
        raise FileError(f"{loose.path.name} has no place, so it can only be draped alone.")
    held = sum(math.prod(sheet.size) for sheet in sheets) <= model.MOST_PIXELS
    white = max(sheet.bands.white for sheet in sheets)
    for index, sheet in enumerate(sheets):
        if sheet.bands.white > 255:  # a dark sheet must not be brightened
            sheet = replace(sheet, bands=sheet.bands._replace(white=white))
        sheets[index] = replace(sheet, pixels=sheet.read((0, 0, *sheet.size)) if held else None)
    return Drape(files[0].name + f" and {len(files) - 1} more" * (len(files) > 1), tuple(sheets))


def _sheet(path: Path) -> Sheet:
    report_input(path)
    with reading(path, "an orthophoto"):
        driver = gdal.driver_of(regular_file(path)) or offline.identify(path, ("JPEG", "BMP", "GIF"))
    if driver is None:
        raise FileError(f"{path.name} is no picture that can be draped. Save it as GeoTIFF, JPEG or PNG.")
    with opened(path, driver) as dataset:
        check_shape(path.name, *dataset.shape, held=False)
        transform = None if dataset.transform.is_identity else tuple(dataset.transform)[:6]
        raster = Raster(path, np.empty(0), transform, dataset.crs.to_wkt() if dataset.crs else None)
        raster.nodata = dataset.nodata
        companions.complete(raster)
        report_input(*raster.companions)
        if raster.transform:
            a, b, _, d, e, _ = raster.transform
            if a * e == b * d or not np.isfinite(raster.transform).all():
                raise FileError(f"{path.name} gives its pixels a size of {a:g} by {e:g}, or no valid origin.")
        bands = bands_of(path.name, dataset, raster.nodata)
        return Sheet(path.absolute(), driver, dataset.shape[::-1], raster.transform, raster.crs, bands)
