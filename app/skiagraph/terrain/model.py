"""A grid of heights and where on Earth it lies."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from skiagraph.core.errors import ParameterError


@dataclass(frozen=True)
class Georeference:
    """What a file said of its place, kept so that results are written back onto the same grid."""

    transform: tuple[float, float, float, float, float, float]
    """The file's own (a, b, c, d, e, f): x = a column + b row + c and y = d column + e row + f, at corners."""
    crs: str | None = None
    """As WKT."""
    nodata: float | None = None
    flipped_rows: bool = False
    """The file was south-up, so its rows were reversed on loading."""
    flipped_columns: bool = False


@dataclass(frozen=True, eq=False)
class Terrain:
    """An elevation model. Row 0 is north and column 0 west; heights sit at cell centres."""

    heights: np.ndarray
    """float32 metres, NaN where there is no data. Read-only."""
    cell_size_m: tuple[float, float]
    """Between rows, then between columns."""
    _: KW_ONLY
    latitude: float | None = None
    """Of the centre, in degrees."""
    longitude: float | None = None
    true_north: float = 0.0
    """The grid azimuth of true north at the centre, in degrees."""
    metres_per_unit: float = 1.0
    """What the file's heights were multiplied by: 0.3048 for feet."""
    georeference: Georeference | None = None
    name: str = ""

    def __post_init__(self) -> None:
        heights = np.asarray(self.heights)
        if heights.ndim != 2 or heights.size == 0 or heights.dtype.kind not in "iuf":
            raise ParameterError(
                f"Heights must be a 2D array of numbers, not {heights.shape} {heights.dtype}."
            )
        heights = np.ascontiguousarray(heights, np.float32).view()
        if np.ma.is_masked(self.heights) or np.isinf(heights).any():
            heights = np.where(
                np.ma.getmaskarray(self.heights) | np.isinf(heights), np.float32("nan"), heights
            )
        heights.flags.writeable = False
        size = np.array(self.cell_size_m, float)
        if size.shape not in ((), (2,)) or not (np.isfinite(size) & (size > 0)).all():
            raise ParameterError(
                f"The cell size must be one or two positive numbers, not {self.cell_size_m}."
            )
        object.__setattr__(self, "heights", heights)
        object.__setattr__(self, "cell_size_m", tuple(np.broadcast_to(size, 2).tolist()))
