"""What a back end does with a terrain. `cuda/` and `cpu/` each hold one kind of `Ground`."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from skiagraph.core.render import Backend, Box
from skiagraph.terrain.grid.heights import Heights, height_range
from skiagraph.terrain.sight.observer import Observer
from skiagraph.terrain.sunlight.rays import Sky
from skiagraph.terrain.sunlight.sectors import Sectors
from skiagraph.terrain.sunlight.skylines import SLOPES, outlook
from skiagraph.terrain.sunlight.sun import apparent
from skiagraph.terrain.sunlight.surface import Seen, Surface
from skiagraph.terrain.sunlight.sweep import LIT_BELOW_M, STEEPEST, LitSum, Method, Sun, Sweep
from skiagraph.terrain.surroundings import NOTHING, Beyond, Surroundings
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
    """In a sum of energy, the sunlight that has passed the air already."""
    rise_east: float = math.nan
    rise_south: float = math.nan
    """Of a panel, which then counts in place of the ground's slope."""


class Tint(NamedTuple):
    """Values from `low` to `high` run through 256 RGBA colours."""

    table: np.ndarray
    low: float
    high: float

    @property
    def gain(self) -> float:
        return 255 / max(self.high - self.low, 1e-9)


class Photo(NamedTuple):
    """RGBA bytes that show by `share` through an image's colours, and fill its gaps unless it is lit."""

    name: str
    pixels: np.ndarray
    share: float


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

    def __init__(self, heights: Heights, surface: Surface, bands: int = 1) -> None:
        self.shape, self.surface, self.bands = surface.shape, surface, bands
        self.heights = self._take(heights)
        self.surroundings: Surroundings | None = None
        self.band = 0
        self.bare: Ground | None = None
        """The same land without its planned buildings, whose slopes count: a new wall tilts nothing."""

    @cached_property
    def sums(self) -> Any:
        """The values of all bands. Two grounds may share them."""
        return self._empty(self.shape if self.bands == 1 else (self.bands, *self.shape))

    @abstractmethod
    def _empty(self, shape: tuple[int, ...]) -> Any: ...

    @property
    @abstractmethod
    def values(self) -> Any:
        """Those of the `band`."""

    @abstractmethod
    def _take(self, heights: Any) -> Any:
        """The heights as the kernels read them."""

    @cached_property
    def height_range(self) -> tuple[float, float]:
        return height_range(self.heights)

    @abstractmethod
    def fill(self, value: float) -> None:
        """Set the values of cells that have a height and are not built on, and the others to NaN."""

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
        plain = self._tallies_in_passing(method) and not (twilight or self.surroundings)
        apart = tally is not None and (tally.energy or not plain)
        out, in_passing = (self._shadows, None) if apart else (self.values, tally)
        if method == "exact":
            self._march(sky, out, in_passing)
        else:
            self._follow_lines(self.surface.sweep(sun, sky), method, out, in_passing)
        if twilight or self.surroundings:
            slope = math.tan(math.radians(min(sun.elevation, STEEPEST)))
            self._shade_from_afar(sky, self._beyond(sun.azimuth, np.array([slope])), out)
        if tally and apart:
            light: Light = "energy" if tally.energy else "hours"
            self._shine(
                light, sky, out, self.values, Lamp(tally.weight, tally.arrived, *tally.rise), tally.above
            )

    @cached_property
    def skylines(self) -> Any:
        """It has `add`, and says how many sectors that should take `at_once`."""
        return self._skylines()

    @abstractmethod
    def _skylines(self) -> Any: ...

    def gather(self, sectors: Sectors, some: slice, tally: LitSum) -> None:
        """Add the light of some sectors to the sums, or subtract it if the tally's weight is negative."""
        azimuths = sectors.azimuths[some]
        beyond = [self._beyond(azimuth, SLOPES) for azimuth in azimuths]
        common = outlook(self.surface, sectors, tally, self.height_range[0])
        self.skylines.add(common, azimuths, sectors.tables[some], beyond)

    def _beyond(self, azimuth: float, slopes: np.ndarray) -> Beyond:
        around = self.surroundings
        return around.beyond(azimuth, slopes, self.surface.fall_per_m2) if around else NOTHING

    @abstractmethod
    def look(self, observer: Observer) -> None:
        """Add 1 to the cells that are in sight."""

    def illuminate(self, sun: Sun, seen: Seen, lamp: Lamp, lit_below: float) -> None:
        """Each cell's light. The values are shadow heights, or the lit share if `lit_below` is NaN."""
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
    def _shade_from_afar(self, sky: Sky, beyond: Beyond, shadows: Any) -> None:
        """Raise the shadows to the planet's own, and to those of the surroundings."""

    @abstractmethod
    def _shine(self, light: Light, sky: Sky, values: Any, out: Any, lamp: Lamp, lit_below: float) -> None:
        """The values are shadow heights, or the lit share if `lit_below` is NaN."""

    @abstractmethod
    def read(self) -> np.ndarray:
        """The sums, on the host. The array may change with the next call of `fill` or `cast`."""

    @abstractmethod
    def hand_over(self) -> Any:
        """The finished sums in the back end's own array, which then outlives the ground."""

    @abstractmethod
    def value_at(self, row: int, column: int) -> float: ...

    @abstractmethod
    def resample(self, source: Source, window: Window, name: str) -> Any:
        """An image of floats."""

    @abstractmethod
    def painter(self, values: Any, light: Any | None, tint: Tint, photo: Photo | None = None) -> Any:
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
