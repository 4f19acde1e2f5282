"""The sun's rays in the grid's own terms, as both back ends walk them.

The map is flipped and transposed, by strides alone, so that light advances one *step* at a time along one
axis and drifts by 0 to 1 *lanes* along the other.
"""

import math
from typing import Literal, NamedTuple

Method = Literal["scan", "ray", "exact"]

NEAR_STEPS = 4
"""How far each cell follows its own ray before it trusts the shared lines."""
LINES_PER_LANE = 2
LIT_BELOW_M = 1e-3
"""A shadow lower than this is rounding."""
EMPTY = -1e30
"""The shadow's top on a line that has met no ground. Finite, so that a weight of 0 removes it."""
STEEPEST = 89.99999
"""Degrees. A sun at the zenith would have no direction."""


class Sun(NamedTuple):
    """Degrees clockwise from the grid's north, and above the horizon."""

    azimuth: float
    elevation: float

    def vector(self) -> tuple[float, float, float]:
        """The unit vector to the sun: east, south, up."""
        azimuth, elevation = math.radians(self.azimuth), math.radians(self.elevation)
        level = math.cos(elevation)
        return level * math.sin(azimuth), -level * math.cos(azimuth), math.sin(elevation)


class LitSum(NamedTuple):
    """Instead of storing shadow heights, add `weight` to the cells that are lit at `above` metres."""

    weight: float
    above: float = 0.0
    energy: bool = False
    """Also multiply by the share that the air lets through, and by the cosine of the angle of incidence."""
    arrived: float = 0.0
    """More energy, which has passed the air already."""
    rise: tuple[float, float] = math.nan, math.nan
    """A panel's, to the east and to the south. NaN is the ground's own."""


class Sweep(NamedTuple):
    """Cell (step, lane) is element `origin + step * step_stride + lane * lane_stride` of the flat map."""

    origin: int
    step_stride: int
    lane_stride: int
    steps: int
    lanes: int
    drift: float
    """Lanes a step. A multiple of 2**-30, so that its product with any step is exact in float64."""
    sink: float
    """Metres that a ray falls in a step."""
    lanes_are_columns: bool
    bow: float = 0.0
    """With j steps and i lanes from the middle, heights gain `j (bow j + tilt i)`: rays fall unequally."""
    tilt: float = 0.0
    phase: float = 0.0
    """The lane of a line at step 0, from 0 up to the lines' spacing. A multiple of 2**-30 too."""


def sweep_of(shape: tuple[int, ...], cell_size_m: tuple[float, float], sun: Sun) -> Sweep:
    rows, columns = shape
    azimuth = math.radians(sun.azimuth % 360)
    # Cells that the light crosses in a metre, the cells there are, and their stride.
    down = (math.cos(azimuth) / cell_size_m[0], rows, columns)
    across = (-math.sin(azimuth) / cell_size_m[1], columns, 1)
    lanes_are_columns = abs(down[0]) >= abs(across[0])
    major, minor = (down, across) if lanes_are_columns else (across, down)
    origin = sum((count - 1) * stride for pace, count, stride in (major, minor) if pace < 0)
    step_stride, lane_stride = (-stride if pace < 0 else stride for pace, _, stride in (major, minor))
    # Rounded down, so that a ray through a cell at the map's side passes just inside it, not just outside.
    drift = math.floor(abs(minor[0] / major[0]) * 2**30 + 1e-3) / 2**30
    sink = math.tan(math.radians(min(max(sun.elevation, -STEEPEST), STEEPEST))) / abs(major[0])
    return Sweep(origin, step_stride, lane_stride, major[1], minor[1], drift, sink, lanes_are_columns)
