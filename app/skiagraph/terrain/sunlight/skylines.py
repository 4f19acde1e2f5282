"""How both back ends walk a map to give every cell its horizon in one direction.

Lines run away from the sun, a row or a column a *step*, and one passes within half a cell of every centre.
`cuda/kernels/skylines.cu` explains the method.
"""

import math
from typing import NamedTuple

import numpy as np

from skiagraph.terrain.sunlight.sectors import Sectors
from skiagraph.terrain.sunlight.surface import Surface
from skiagraph.terrain.sunlight.sweep import LIT_BELOW_M, LitSum

OWN_STEPS = 16
"""How far each cell follows its own ray before it trusts its line."""
BORDER = OWN_STEPS + 3
"""Cells of no data around the heights, so that no load needs a test."""
SLOPES = np.tan(
    np.radians([-2, -1, -0.3, 0.4, 1.2, 2.2, 3.5, 5, 7, 9.5, 12.5, 16, 20, 25, 31, 38, 47, 58, 70])
).astype(np.float32)
"""A line remembers the point that would cast its shadow for a sun at each of these."""
PACE_BITS = 30
_FAR_OFF = 1_000_003  # steps. Lines anchored near a cell would pass it on the same side in every sector.


class Outlook(NamedTuple):
    """What holds for all sectors."""

    rows: int
    columns: int
    bands: int
    levels: int
    centre_row: float
    centre_column: float
    dy: float
    dx: float
    fall_per_m2: float
    per_radius: float
    """How fast the zenith turns from the centre's. 0 where every cell has the same sky."""
    lowest: float
    above: float
    faces: float
    """1 if a surface takes no light from behind it."""
    rise_east: float
    rise_south: float
    """Of a panel, or NaN for the ground's own slope."""
    first_level_m: float
    levels_per_m: float
    per_quantum: float
    quantum: float
    """Whole numbers of this are added, so that float32 gives one sum in any order. It has the sum's sign."""


class Sector(NamedTuple):
    by_rows: int
    """Whether the steps are rows."""
    sense: int
    """Of the light, along the steps."""
    pace: int
    """Line k is in lane `k + (step - anchor) * pace / 2**PACE_BITS`."""
    anchor: int
    first_line: int
    lines: int
    patches: int
    east: float
    south: float
    """The unit vector to the sun."""
    drift: float
    """The size of the pace, in lanes."""
    length: float
    """Of a step, in metres."""


class Patch(NamedTuple):
    """A cell's ray crosses the patch so many steps and lanes sunwards, from `near` to `far` steps away."""

    step: float
    lane: float
    near: float
    far: float


def outlook(surface: Surface, sectors: Sectors, tally: LitSum, lowest: float) -> Outlook:
    _, bands, levels, _, _ = sectors.tables.shape
    (low, high), quantum = sectors.levels_m, 2.0 ** (math.frexp(sectors.bound)[1] - 24)
    reals = (
        *surface.centre,
        *surface.cell_size_m,
        surface.fall_per_m2,
        surface.has_parallel_rays / surface.radius_m,
        lowest,
        tally.above + LIT_BELOW_M,
        tally.energy,
        *tally.rise,
        low,
        (levels - 1) / (high - low or 1),
        1 / quantum,
        math.copysign(quantum, tally.weight),
    )
    return Outlook(*surface.shape, bands, levels, *np.array(reals, np.float32))


def sector_towards(surface: Surface, azimuth: float) -> tuple[Sector, np.ndarray]:
    """With the `2 * OWN_STEPS` rows of `Patch`, of which the sector says how many count."""
    east, south = math.sin(math.radians(azimuth)), -math.cos(math.radians(azimuth))
    down, across = south / surface.cell_size_m[0], east / surface.cell_size_m[1]
    by_rows = abs(down) >= abs(across)
    (major, minor), (steps, lanes) = (
        ((down, across), surface.shape) if by_rows else ((across, down), surface.shape[::-1])
    )
    pace, anchor = round(minor / major * 2**PACE_BITS), math.floor(surface.centre[not by_rows]) - _FAR_OFF
    drift = abs(pace) / 2**PACE_BITS
    shifts = [((step - anchor) * pace + 2 ** (PACE_BITS - 1)) >> PACE_BITS for step in (0, steps - 1)]
    crossings = np.arange(1, drift * OWN_STEPS - 1e-6) / (drift or 1)
    ends = np.union1d(np.arange(OWN_STEPS + 1), crossings.round(5))
    middles, patches = (ends[:-1] + ends[1:]) / 2, np.zeros((2 * OWN_STEPS, 4), np.float32)
    patches[: len(middles)] = np.transpose(
        [middles // 1, middles * drift // 1, ends[:-1].clip(1e-4), ends[1:]]
    )
    wholes = by_rows, -1 if major > 0 else 1, pace, anchor, -max(shifts), lanes + abs(shifts[1] - shifts[0])
    reals = np.array([east, south, drift, 1 / abs(major)], np.float32)
    return Sector._make([*map(int, wholes), len(middles), *reals]), patches
