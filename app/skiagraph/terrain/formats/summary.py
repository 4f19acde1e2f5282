"""What an elevation model holds, found without holding a large one in memory."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.files import PathLike, reading
from skiagraph.core.inputs import report_input
from skiagraph.core.paths import as_paths
from skiagraph.terrain.formats import gdal, load
from skiagraph.terrain.formats.raster import Raster
from skiagraph.terrain.grid.pieces import strips
from skiagraph.terrain.grid.voids import Voids, extremes
from skiagraph.terrain.model import Terrain

_MOST_CELLS_HELD = 2**24


@dataclass(frozen=True)
class Summary:
    shape: list[int]
    cell_size_m: list[float]
    min: float
    """In the file's own unit."""
    max: float
    metres_per_unit: float
    nodata_cells: int
    latitude: float | None
    longitude: float | None
    radius_km: float


def summarise_terrain(path: PathLike | Iterable[PathLike], **options: Any) -> Summary:
    """Takes what `load_terrain` takes. One large GeoTIFF is read a window at a time."""
    paths = as_paths(path)
    if len(paths) == 1 and options.get("height_range") is None and (raster := _large_geotiff(paths[0])):
        with reading(raster.path, "an elevation model"):
            return _by_windows(raster, **options)
    terrain = load.load_terrain(paths, **options)
    low, high = extremes(terrain.heights)
    if terrain.metres_per_unit != 1:  # scaling rounded the last digit
        low, high = (float(f"{end / terrain.metres_per_unit:.7g}") for end in (low, high))
    voids = sum(int(np.count_nonzero(np.isnan(terrain.heights[rows]))) for rows in strips(terrain.shape))
    return _summary(terrain, terrain.shape, low, high, voids)


def _summary(terrain: Terrain, shape: tuple[int, ...], low: float, high: float, voids: int) -> Summary:
    low, high = (float(str(np.float32(end))) + 0.0 for end in (low, high))
    return Summary(
        list(shape),
        list(terrain.cell_size_m),
        low,
        high,
        terrain.metres_per_unit,
        voids,
        terrain.latitude,
        terrain.longitude,
        terrain.radius_km,
    )


def _large_geotiff(path: Path) -> Raster | None:
    with reading(path, "an elevation model"):
        if not path.is_file():
            return None
        with path.open("rb") as file:
            raster = gdal.header(path) if file.read(4) in gdal.TIFF_SIGNATURES else None
    return raster if raster and raster.values.size > _MOST_CELLS_HELD else None


def _by_windows(
    raster: Raster,
    *,
    cell_size: Any = None,
    height_unit: Any = None,
    nodata: float | None = None,
    guess_voids: bool = True,
    **_layout: Any,
) -> Summary:
    name = raster.path.name
    report_input(raster.path, *raster.companions)
    voids = load.voids_of(raster, cell_size, height_unit) if guess_voids else None
    low, high, count = _scan(raster, nodata, voids)
    if voids and voids.levels:  # a window that lies wholly in a void learns of it from the others
        voids.spoiled_cells = 0
        low, high, count = _scan(raster, nodata, voids)
    if voids:
        voids.tell(name, load.KEEPING_VOIDS)
    ground, _ = load.surveyed(raster, name, low, high, sized=cell_size is not None)
    stand_in = Terrain(
        [[0]],
        ground.cell_size_m if cell_size is None else cell_size,
        latitude=ground.latitude,
        longitude=ground.longitude,
        metres_per_unit=load.metres_per_height_unit(raster, name, height_unit, ground.metres_per_map_unit),
        radius_km=ground.radius_km,
    )
    return _summary(stand_in, raster.values.shape, low, high, count)


def _scan(raster: Raster, nodata: float | None, voids: Voids | None) -> tuple[float, float, int]:
    """The lowest and the highest value, and how many cells have none."""
    ends, count = [], 0
    for part in gdal.parts(raster):
        values = part if part.flags.writeable else part[:1, :1].copy()
        load.clear_voids(values, nodata, voids)
        ends.append(extremes(values))
        count += int(np.count_nonzero(np.isnan(values))) * (part.size // values.size)
    return *extremes(np.array(ends)), count
