"""What every reader is told, and what it returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from skiagraph.core.errors import FileError
from skiagraph.files.limits import memory_bytes, size_text
from skiagraph.terrain.grid.geography import Transform, is_sheared, north_up
from skiagraph.terrain.grid.shear import unsheared

Encoding = Literal["terrain-rgb", "terrarium"]
HeightUnit = Literal["m", "ft", "us-ft"]

MAX_CELLS = 2**31
"""Of a file that is read whole."""
MAX_REGION_CELLS = 2**38
"""Of a mosaic, or of a file that is read by windows."""


@dataclass(frozen=True)
class Hints:
    """What the user says of a file's samples. `load_terrain` explains each."""

    encoding: Encoding | None = None
    shape: tuple[int, int] | None = None
    dtype: str | None = None
    byte_order: Literal["little", "big"] | None = None
    header_bytes: int = 0
    variable: str | None = None
    cell_size: float | tuple[float, float] | None = None


@dataclass
class Raster:
    """One file's grid, in its own orientation and units."""

    path: Path
    values: np.ndarray
    """float32 and writable, NaN where there is no data."""
    transform: Transform | None = None
    crs: str | None = None
    nodata: float | None = None
    metres_per_unit: float | None = None
    """Of the values, if the file or its format says."""
    white: float | None = None
    """The top level, if the values are grey levels and not heights."""
    companions: list[Path] = field(default_factory=list)
    """The files beside it that were read too."""
    is_ours: bool = False
    """Skiagraph wrote it, so it says all that there is to know of itself."""

    def north_up(self) -> "tuple[np.ndarray, Transform]":
        """A view with row 0 north and column 0 west, and its transform."""
        assert self.transform is not None
        return north_up(self.path.name, self.values, self.transform)

    def unshear(self) -> None:
        """Resample it if its cells are no rectangles. Voids must be NaN by now, or they would smear."""
        if self.transform and is_sheared(self.values.shape, self.transform, self.crs):
            self.values, self.transform = unsheared(self.path.name, *self.north_up())


def check_shape(name: str, rows: int, columns: int, *, held: bool = True) -> None:
    """Refuse what a header claims, before anything is allocated for it. `held` is whether it all will be."""
    if rows < 1 or columns < 1:
        raise FileError(f"{name} has no cells: its grid is {columns} x {rows}.")
    if rows * columns > (limit := MAX_CELLS if held else MAX_REGION_CELLS):
        raise FileError(
            f"{name} is {columns:,} x {rows:,} cells, over the limit of {limit:,}. Crop or resample it."
        )
    if held and 4 * rows * columns > memory_bytes():
        raise FileError(f"{name} needs {size_text(4 * rows * columns)}, more memory than this computer has.")


def as_values(samples: np.ndarray, nodata: float | None = None) -> np.ndarray:
    """A float32 copy with NaN for `nodata`, which is compared before any rounding."""
    with np.errstate(over="ignore", invalid="ignore"):
        values = samples.astype(np.float32, order="C")
        if nodata is not None:
            values[samples == nodata] = np.nan
    return values
