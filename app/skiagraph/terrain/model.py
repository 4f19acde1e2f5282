"""A grid of heights and where it lies."""

import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from skiagraph.core.errors import ParameterError
from skiagraph.core.params import Params
from skiagraph.core.render import Backend
from skiagraph.device import DeviceArray
from skiagraph.device.exchange import borrow, is_on_gpu
from skiagraph.files.scratch import large_array
from skiagraph.terrain.grid.geography import EARTH_RADIUS_KM, Georeference, Place, is_earth
from skiagraph.terrain.grid.heights import Heights, height_range
from skiagraph.terrain.grid.labelled import is_labelled, read_labelled
from skiagraph.terrain.grid.pieces import strips


class _Place(Params):
    """A terrain's numbers, checked. Some maps count longitude from 0 to 360."""

    latitude: Annotated[float, Field(ge=-90, le=90)] | None
    longitude: Annotated[float, Field(ge=-360, le=360)] | None
    true_north: float
    metres_per_unit: Annotated[float, Field(gt=0)]
    radius_km: Annotated[float, Field(gt=0)]


@dataclass(frozen=True, eq=False, init=False)
class Terrain:
    """An elevation model. Row 0 is north and column 0 west; heights sit at cell centres.

    Float32 heights are not copied, be they a NumPy, CuPy or PyTorch array. An xarray `DataArray` is read
    as a file is: it is turned north-up, and gives the cell size, place and fill value unless they are given.
    """

    shape: tuple[int, int]
    cell_size_m: tuple[float, float]
    """Between rows, then between columns, at the centre."""
    row_cell_size_m: np.ndarray = field(repr=False)
    """The same two for each row, as float64 of shape (rows, 2). They vary on a map in degrees."""
    latitude: float | None
    """Of the centre, in degrees."""
    longitude: float | None
    true_north: float
    """The grid azimuth of true north at the centre, in degrees."""
    metres_per_unit: float
    """What the file's heights were multiplied by: 0.3048 for feet."""
    radius_km: float
    """The mean radius of the body that the map shows."""
    georeference: Georeference | None = field(repr=False)
    name: str
    _held: Heights = field(repr=False)

    def __init__(
        self,
        heights: Any,
        cell_size_m: float | tuple[float, float] | None = None,
        *,
        latitude: float | None = None,
        longitude: float | None = None,
        true_north: float = 0.0,
        metres_per_unit: float = 1.0,
        radius_km: float = EARTH_RADIUS_KM,
        row_cell_size_m: Any = None,
        georeference: Georeference | None = None,
        name: str = "",
    ) -> None:
        if is_labelled(heights):
            heights, ground, georeference, metres_per_unit = read_labelled(heights, cell_size_m is not None)
            if ground:
                if cell_size_m is None:
                    cell_size_m, row_cell_size_m = ground.cell_size_m, ground.row_cell_size_m
                latitude = ground.latitude if latitude is None else latitude
                longitude = ground.longitude if longitude is None else longitude
                true_north = true_north or ground.true_north
                radius_km = ground.radius_km if radius_km == EARTH_RADIUS_KM else radius_km
        grid = _on_gpu(borrow(heights)) if is_on_gpu(heights) else _on_host(heights)
        if (size := _lengths(cell_size_m, (), (2,))) is None:
            raise ParameterError(f"The cell size must be one or two positive numbers, not {cell_size_m}.")
        by_row = size if row_cell_size_m is None else _lengths(row_cell_size_m, (grid.shape[0], 2))
        if by_row is None:
            raise ParameterError(f"row_cell_size_m must be {grid.shape[0]:,} pairs of positive numbers.")
        place = _Place.create(
            latitude=latitude,
            longitude=longitude,
            true_north=true_north,
            metres_per_unit=metres_per_unit,
            radius_km=radius_km,
        )
        vars(self).update(
            vars(place),
            shape=grid.shape,
            cell_size_m=tuple(np.broadcast_to(size, 2).tolist()),
            row_cell_size_m=np.broadcast_to(by_row, (grid.shape[0], 2)),
            georeference=georeference,
            name=name,
            _held=grid,
        )

    @property
    def on_earth(self) -> bool:
        return is_earth(self.radius_km)

    @property
    def has_one_cell_size(self) -> bool:
        """Whether `cell_size_m` holds for every row."""
        return bool((self.row_cell_size_m == self.cell_size_m).all())

    @cached_property
    def heights(self) -> np.ndarray:
        """float32 metres, NaN where there is no data. Read-only, and downloaded on first use if need be.

        Those of a region too large for memory lie on the disk, and are read as they are sliced.
        """
        return self._held if isinstance(self._held, np.ndarray) else _on_host(self._held.download())

    def to_device(self) -> "Terrain":
        """The same terrain with its heights kept on the GPU, so that many suns need one upload."""
        if isinstance(self._held, DeviceArray):
            return self
        kept = copy.copy(self)
        vars(kept).update(heights=self._held, _held=DeviceArray.of(self._held))
        return kept

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_held": self.heights} if isinstance(self._held, DeviceArray) else vars(self)


def held(terrain: Terrain, backend: Backend = "cuda") -> Heights:
    """The heights where they lie, unless the CPU is to work on them. They belong to the terrain."""
    return terrain._held if backend == "cuda" else terrain.heights


def locate(terrain: Terrain, row: float, column: float) -> Place:
    """Where a cell of `terrain.heights` lies. Centres are at whole indices."""
    return terrain.georeference.locate(terrain.shape, row, column) if terrain.georeference else Place()


def reference_of(terrain: Terrain) -> Georeference:
    """A terrain with no coordinates of its own has metres from its south-west corner."""
    dy, dx = terrain.cell_size_m
    return terrain.georeference or Georeference((dx, 0, 0, 0, -dy, terrain.shape[0] * dy))


def map_matrix(terrain: Terrain) -> np.ndarray:
    """From (column, row, 1) of `terrain.heights` to the map's (x, y, 1). Centres are at whole indices."""
    (rows, columns), reference = terrain.shape, reference_of(terrain)
    across = (-1, 0, columns - 0.5) if reference.flipped_columns else (1, 0, 0.5)
    down = (0, -1, rows - 0.5) if reference.flipped_rows else (0, 1, 0.5)
    return np.reshape([*reference.transform, 0, 0, 1], (3, 3)) @ [across, down, (0, 0, 1)]


def cell_at(terrain: Terrain, x: float, y: float) -> tuple[float, float]:
    """The row and the column of a place in the map's coordinates, which must lie on it."""
    matrix, (rows, columns) = map_matrix(terrain), terrain.shape
    column, row = np.linalg.solve(matrix[:2, :2], (x, y) - matrix[:2, 2]).tolist()
    if not (-0.501 <= row <= rows - 0.499 and -0.501 <= column <= columns - 0.499):
        corners = matrix @ [[-0.5, columns - 0.5] * 2, [-0.5, -0.5, rows - 0.5, rows - 0.5], [1] * 4]
        spans = (
            f"{axis} from {min(ends):.9g} to {max(ends):.9g}"
            for axis, ends in zip("xy", corners, strict=False)
        )
        raise ParameterError(f"{x:.9g}, {y:.9g} is not on the map, which has {' and '.join(spans)}.")
    return row, column


def _lengths(given: Any, *shapes: tuple[int, ...]) -> np.ndarray | None:
    """None unless they are positive numbers in one of these shapes."""
    try:
        lengths = np.array(given, float)
    except (TypeError, ValueError):
        return None
    return lengths if lengths.shape in shapes and (np.isfinite(lengths) & (lengths > 0)).all() else None


def _check(heights: Heights) -> None:
    if len(heights.shape) != 2 or heights.size == 0 or heights.dtype.kind not in "iuf":
        raise ParameterError(f"Heights must be a 2D array of numbers, not {heights.shape} {heights.dtype}.")


def _on_host(given: Any) -> np.ndarray:
    try:
        heights = np.asarray(given)
    except ValueError:
        raise ParameterError(
            "Heights must be a 2D array of numbers, and these rows differ in length."
        ) from None
    _check(heights)
    masked = np.ma.is_masked(given)
    plain = heights.dtype == np.float32 and heights.flags.c_contiguous and not masked
    if plain and not any(np.isinf(heights[rows]).any() for rows in strips(heights.shape)):
        grid = heights.view()
    else:
        grid = large_array(heights.shape, np.float32)
        for rows in strips(grid.shape):
            grid[rows] = heights[rows]
            grid[rows][np.isinf(grid[rows]) | (masked and np.ma.getmaskarray(given)[rows])] = np.nan
    grid.flags.writeable = False
    return grid


def _on_gpu(heights: DeviceArray) -> DeviceArray:
    """Other types, and infinities, are put right on the host."""
    _check(heights)
    if heights.dtype == np.float32 and np.isfinite(height_range(heights)).all():
        return heights
    return DeviceArray.of(_on_host(heights.download()))
