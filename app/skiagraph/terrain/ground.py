"""What a back end does with a terrain. `cuda.py` and `cpu.py` each hold one kind of `Ground`."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from skiagraph.core.render import Backend, Box
from skiagraph.terrain.camera import Camera
from skiagraph.terrain.heights import Heights, height_range
from skiagraph.terrain.sweep import Method, Sun, Tally

Source = Literal["heights", "values", "light"]


class Window(NamedTuple):
    """A part of the map, in cells from its north-west corner, and the pixels that show it."""

    cells: Box
    rows: int
    columns: int


class Lamp(NamedTuple):
    """A cell's light is `sky`, dimmed by its slope, plus `sun` times the sunlight that meets it."""

    direction: tuple[float, float, float]
    sun: float
    sky: float


class Tint(NamedTuple):
    """Values from `low` to `high` run through 256 RGBA colours."""

    table: np.ndarray
    low: float
    high: float

    @property
    def gain(self) -> float:
        return 255 / max(self.high - self.low, 1e-9)


class Axis(NamedTuple):
    """One direction of a resampling: pixel p is a tent-weighted mean about cell `first + p * pitch`."""

    first: float
    pitch: float
    radius: float
    cells: int
    bowl: float
    """Curvature to undo, times the squared cells from the middle."""

    def span(self, pixels: int) -> tuple[int, int]:
        """The cells that the pixels read."""
        last = self.first + (pixels - 1) * self.pitch
        return max(int(self.first - self.radius), 0), min(int(last + self.radius) + 2, self.cells)


class Ground(ABC):
    """A terrain's heights and one layer of values over them, in the back end's memory.

    Images are the back end's own arrays. One that is made under a name lasts until that name is used again.
    """

    backend: ClassVar[Backend]

    def __init__(self, heights: Heights, cell_size_m: tuple[float, float], fall_per_m2: float = 0.0) -> None:
        self.shape, self.cell_size_m, self.fall_per_m2 = heights.shape, cell_size_m, fall_per_m2
        self.heights = self._take(heights)

    @abstractmethod
    def _take(self, heights: Any) -> Any:
        """The heights as the kernels read them, curved if need be."""

    @cached_property
    def height_range(self) -> tuple[float, float]:
        return height_range(self.heights)

    @abstractmethod
    def fill(self, value: float) -> None:
        """Set the values of all cells that have a height, and the others to NaN."""

    @abstractmethod
    def cast(self, sun: Sun, method: Method, tally: Tally | None = None) -> None:
        """Store the shadow heights of a sun above the horizon as the values, or add its light to them."""

    @abstractmethod
    def read(self) -> np.ndarray:
        """The values, on the host. The array may change with the next call of `fill` or `cast`."""

    @abstractmethod
    def hand_over(self) -> Any:
        """The finished values in the back end's own array, which then outlives the ground."""

    @abstractmethod
    def value_at(self, row: int, column: int) -> float: ...

    @abstractmethod
    def illuminate(self, lamp: Lamp, *, tallied: bool) -> None:
        """Work out each cell's light. The values are shadow heights, or else a tally of the lit share."""

    @abstractmethod
    def resample(self, source: Source, window: Window, name: str) -> Any:
        """An image of floats."""

    @abstractmethod
    def painter(self, values: Any, light: Any | None, tint: Tint) -> Any:
        """A function that colours an image of values into a target, and neither waits nor copies."""

    @abstractmethod
    def drape(self, paint: Any, heights: Any, camera: Camera) -> Any:
        """A function like `painter`'s, for a block of land with these heights and `paint`'s colours."""

    def axes(self, source: Source, window: Window) -> tuple[Axis, Axis]:
        """Down, then across."""

        def axis(start: float, length: float, pixels: int, index: int) -> Axis:
            pitch = length / pixels
            bowl = self.fall_per_m2 * self.cell_size_m[index] ** 2 if source == "heights" else 0.0
            return Axis(start + pitch / 2 - 0.5, pitch, max(pitch, 1.0), self.shape[index], bowl)

        left, top, width, height = window.cells
        return axis(top, height, window.rows, 0), axis(left, width, window.columns, 1)

    def close(self) -> None:  # noqa: B027
        """Free device memory."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def ground_on(
    backend: Backend, heights: Heights, cell_size_m: tuple[float, float], fall_per_m2: float = 0.0
) -> Ground:
    # Numba takes a while to import, and CUDA does not need it.
    if backend == "cuda":
        from skiagraph.terrain.cuda import CudaGround

        return CudaGround(heights, cell_size_m, fall_per_m2)
    from skiagraph.terrain.cpu import CpuGround

    return CpuGround(heights, cell_size_m, fall_per_m2)
