"""What the two back ends have in common: a histogram of hits, filled by orbits and developed into pixels."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from skiagraph.core.errors import note
from skiagraph.core.render import Backend
from skiagraph.device.structs import struct
from skiagraph.flame.model import Flame
from skiagraph.flame.params import Method
from skiagraph.flame.rendering.tables import FUSE, LIFE, Structure

COUNTED = LIFE / (LIFE + FUSE)  # the share of iterations that count towards quality

CAMERA = struct(
    "Camera", centre=("f4", 2), turn=("f4", 2), middle=("f4", 2), top="i4", columns="i4", rows="i4"
)


@dataclass(frozen=True)
class Grid:
    """The cells behind rows `top` to `top + height` of a picture, with `border` more on every side."""

    width: int
    height: int
    supersample: int
    border: int
    top: int = 0

    @property
    def columns(self) -> int:
        return self.width * self.supersample + 2 * self.border

    @property
    def rows(self) -> int:
        return self.height * self.supersample + 2 * self.border

    @property
    def cells(self) -> int:
        return self.rows * self.columns

    def first_tap(self, taps: int) -> int:
        """The cell at which the filter of the first pixel begins."""
        return self.border - (taps - self.supersample) // 2

    def camera(self, flame: Flame) -> np.ndarray:
        """A point's cell is floor((point - centre) turn + middle), less `top` rows.

        All strips of a picture round alike, since `top` comes off last.
        """
        s = self.supersample
        turn = [s * part for part in flame.camera[:2]]
        # JWildfire's pixels are not centred on their cells.
        shift = (1 - s / 2 if flame.filter else -0.5) if flame.program == "jwildfire" else 0
        middle = [s * side / 2 + self.border - shift for side in flame.size]
        with np.errstate(over="ignore"):
            return np.array(
                ((flame.middle.real, flame.middle.imag), turn, middle, s * self.top, self.columns, self.rows),
                CAMERA,
            )


@dataclass(frozen=True)
class IterationCounts:
    """What became of the iterations."""

    iterations: float = 0
    escaped: int = 0
    """Iterations in which the point flew off, and was replaced by a random one."""
    abandoned: int = 0
    """Those in which that happened at every try."""
    lit: int = 0
    """Cells with hits. Counting may stop after the first few."""
    offered: int = 0
    arrived: int = 0
    """The weight of the hits, before and after a method that loses some."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def lost_share(self) -> float | None:
        return 1 - self.arrived / self.offered if self.offered else None

    @property
    def exploded(self) -> bool:
        """Nothing is left of the flame but the random points that replace those that flew off."""
        return self.abandoned > 0.9 * self.iterations

    @property
    def is_sparse(self) -> bool:
        return self.lit <= 4

    def note_trouble(self) -> None:
        if self.exploded:
            note("The picture is blank: the flame's xforms send every point to infinity.")
        elif not self.lit:
            note("The picture is blank: no visible point of the flame falls inside it.")
        elif self.escaped > 0.01 * self.iterations:
            note("The flame is unstable: its points keep flying off to infinity, and start again at random.")
        elif self.is_sparse:
            note("The picture is all but blank: the flame collapses to a point.")


class Histogram(ABC):
    """Call `prepare`, `clear` and `aim`; then `advance` and `develop` as often as wanted."""

    backend: ClassVar[Backend]
    grid: Grid
    iterations: float = 0
    """Those counted since `clear`."""

    @property
    @abstractmethod
    def stride(self) -> float:
        """Iterations that take some tens of milliseconds: enough to keep busy, and few enough to cancel."""

    @abstractmethod
    def prepare(self, structure: Structure, method: Method, cells: int = 0) -> None:
        """Compile, for a grid of so many cells. Any thread may call it, and it is quick the second time."""

    @abstractmethod
    def most_cells(self, method: Method) -> int:
        """The largest grid that there is memory for."""

    @abstractmethod
    def clear(
        self, grid: Grid, flames: Sequence[Flame], method: Method, seed: int, iterations: float
    ) -> None:
        """Start again, with orbits enough for about `iterations` of each of these flames."""

    @abstractmethod
    def aim(self, flame: Flame, *, anew: bool = False) -> None:
        """Move the orbits onto one of the flames. `anew` says that it is nothing like the one before."""

    @abstractmethod
    def advance(self, iterations: float) -> None:
        """Plot about this many more. On CUDA it does not wait."""

    @abstractmethod
    def develop(self, flame: Flame, *, estimate: bool = True, clip: np.ndarray | None = None) -> None:
        """Take the log density, blur it where hits are few if `estimate`, and filter it. The sums are kept.

        For early clip, `clip` is the `tone.gamma` that comes before the filter.
        """

    @abstractmethod
    def draw(self, gamma: np.ndarray, target: Any) -> None:
        """What was developed, as RGBA bytes in a `Renderer`'s target."""

    @abstractmethod
    def fill(self, gamma: np.ndarray, pixels: Any) -> None:
        """The same in an array of uint8, uint16 or float32: NumPy's or, on CUDA, a `DeviceArray`."""

    @abstractmethod
    def tally(self) -> IterationCounts:
        """Call it after `develop`. On CUDA it waits, and reads a few bytes back."""

    @abstractmethod
    def read(self) -> np.ndarray:
        """The sums of red, green, blue and alpha in each cell, as float64."""

    @abstractmethod
    def write(self, sums: np.ndarray, iterations: float) -> None:
        """Replace the sums, as if that many iterations had made them."""

    def wait(self) -> None:  # noqa: B027
        """Until the work given so far is done."""

    def close(self) -> None:  # noqa: B027
        """Free device memory."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()
