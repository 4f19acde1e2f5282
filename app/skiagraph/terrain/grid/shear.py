"""A grid whose cells are no rectangles, resampled to one whose cells are."""

import math

import numpy as np

from skiagraph.core.errors import note
from skiagraph.files import limits
from skiagraph.terrain.grid.geography import Transform


def unsheared(name: str, values: np.ndarray, transform: Transform) -> tuple[np.ndarray, Transform]:
    """Bilinear, onto north-up square cells of the same area. NaN is no data, in both grids."""
    import rasterio.warp

    a, b, c, d, e, f = transform
    rows, columns = values.shape
    step = math.sqrt(abs(a * e - b * d))
    xs, ys = np.array([[a, b], [d, e]]) @ [[0, columns, 0, columns], [0, 0, rows, rows]] + [[c], [f]]
    upright = step, 0.0, float(xs.min()), 0.0, -step, float(ys.max())
    shape = math.ceil(np.ptp(ys) / step), math.ceil(np.ptp(xs) / step)
    resampled = limits.allocate(name, shape, np.dtype(np.float32))
    rasterio.warp.reproject(
        np.ascontiguousarray(values),
        resampled,
        src_transform=rasterio.Affine(*transform),
        dst_transform=rasterio.Affine(*upright),
        src_crs="EPSG:3857",  # any will do, as long as both are the same
        dst_crs="EPSG:3857",
        src_nodata=math.nan,
        dst_nodata=math.nan,
        resampling=rasterio.warp.Resampling.bilinear,
        XSCALE=1,  # or GDAL would blur
        YSCALE=1,
    )
    note(
        f"{name} is a sheared grid, so it is resampled to {shape[1]:,} x {shape[0]:,} north-up cells. "
        "Results are on those."
    )
    return resampled, upright
