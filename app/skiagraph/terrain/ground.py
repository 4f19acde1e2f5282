"""What a back end does with a terrain. `cuda/` and `cpu/` each hold one kind of `Ground`."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from skiagraph.core.render import Backend, Box
from skiagraph.terrain.grid.heights import Heights, height_range
from skiagraph.terrain.sunlight.rays import Sky
from skiagraph.terrain.sunlight.sun import apparent
from skiagraph.terrain.sunlight.surface import Seen, Surface
from skiagraph.terrain.sunlight.sweep import LIT_BELOW_M, LitSum, Method, Sun, Sweep
from skiagraph.terrain.view.camera import Camera

Source = Literal["heights", "values", "light"]
Light = Literal["picture", "hours", "energy"]


class Window(NamedTuple):
    """A part of the map, in cells from its north-west corner, and the pixels that show it."""

    cells: Box
    rows: int
    columns: int


class Lamp(NamedTuple):
    """A cell's light is `sky`, dimmed by its slope, plus `sun` times the sunlight that meets it."""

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

    def span(self, pixels: int) -> tuple[int, int]:
        """The cells that the pixels read."""
        last = self.first + (pixels - 1) * self.pitch
        return max(int(self.first - self.radius), 0), min(int(last + self.radius) + 2, self.cells)


class Ground(ABC):
    """A terrain's heights and one layer of values over them, in the back end's memory.

    Images are the back end's own arrays. One that is made under a name lasts until that name is used again.
    """

    backend: ClassVar[Backend]

    values: Any

    def __init__(self, heights: Heights, surface: Surface) -> None:
        self.shape, self.surface = surface.shape, surface
        self.heights = self._take(heights)

    @abstractmethod
    def _take(self, heights: Any) -> Any:
        """The heights as the kernels read them."""

    @cached_property
    def height_range(self) -> tuple[float, float]:
        return height_range(self.heights)

    @abstractmethod
    def fill(self, value: float) -> None:
        """Set the values of all cells that have a height, and the others to NaN."""

    def cast(self, sun: Sun, method: Method, tally: LitSum | None = None, seen: Seen = "at_centre") -> None:
        """Store a sun's shadow heights as the values, or add its light to them."""
        sky = self.surface.sky(sun, seen)
        if seen == "unrefracted":
            sun = Sun(sun.azimuth, float(apparent(sun.elevation)))
        above = tally.above if tally else 0.0
        if sun.elevation < 0 and self.surface.is_night(sun.elevation, self.height_range, above):
            if tally is None:
                self.fill(math.inf)
            return
        tally = tally and tally._replace(above=above + LIT_BELOW_M)
        twilight = method != "exact" and sun.elevation < self.surface.span
        # A plain tally can be made while casting. Otherwise the shadows are kept for a second look.
        apart = tally is not None and (tally.energy or twilight or not self._tallies_in_passing(method))
        out, in_passing = (self._shadows, None) if apart else (self.values, tally)
        if method == "exact":
            self._march(sky, out, in_passing)
        else:
            self._follow_lines(self.surface.sweep(sun, sky), method, out, in_passing)
        if twilight:
            self._shade_limb(sky, out)
        if tally and apart:
            light: Light = "energy" if tally.energy else "hours"
            self._shine(light, sky, out, self.values, Lamp(tally.weight, 0), tally.above)

    def illuminate(self, sun: Sun, seen: Seen, lamp: Lamp, *, tallied: bool) -> None:
        """Work out each cell's light. The values are shadow heights, or else a tally of the lit share."""
        lit_below = math.nan if tallied else LIT_BELOW_M
        self._shine("picture", self.surface.sky(sun, seen), self.values, self.light, lamp, lit_below)

    @property
    @abstractmethod
    def light(self) -> Any: ...

    @property
    @abstractmethod
    def _shadows(self) -> Any:
        """Room for shadow heights on their way into a tally."""

    @abstractmethod
    def _tallies_in_passing(self, method: Method) -> bool: ...

    @abstractmethod
    def _march(self, sky: Sky, out: Any, tally: LitSum | None) -> None: ...

    @abstractmethod
    def _follow_lines(self, sweep: Sweep, method: Method, out: Any, tally: LitSum | None) -> None: ...

    @abstractmethod
    def _shade_limb(self, sky: Sky, shadows: Any) -> None: ...

    @abstractmethod
    def _shine(self, light: Light, sky: Sky, values: Any, out: Any, lamp: Lamp, lit_below: float) -> None:
        """The values are shadow heights, or the lit share if `lit_below` is NaN."""

    @abstractmethod
    def read(self) -> np.ndarray:
        """The values, on the host. The array may change with the next call of `fill` or `cast`."""

    @abstractmethod
    def hand_over(self) -> Any:
        """The finished values in the back end's own array, which then outlives the ground."""

    @abstractmethod
    def value_at(self, row: int, column: int) -> float: ...

    @abstractmethod
    def resample(self, source: Source, window: Window, name: str) -> Any:
        """An image of floats."""

    @abstractmethod
    def painter(self, values: Any, light: Any | None, tint: Tint) -> Any:
        """A function that colours an image of values into a target, and neither waits nor copies."""

    @abstractmethod
    def drape(self, paint: Any, heights: Any, camera: Camera) -> Any:
        """A function like `painter`'s, for a block of land with these heights and `paint`'s colours."""

    def axes(self, window: Window) -> tuple[Axis, Axis]:
        """Down, then across."""

        def axis(start: float, length: float, pixels: int, index: int) -> Axis:
            pitch = length / pixels
            return Axis(start + pitch / 2 - 0.5, pitch, max(pitch, 1.0), self.shape[index])

        left, top, width, height = window.cells
        return axis(top, height, window.rows, 0), axis(left, width, window.columns, 1)

    def close(self) -> None:  # noqa: B027
        """Free device memory."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
