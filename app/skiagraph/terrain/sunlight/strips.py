"""The strips along one sun's light in which the exact method bounds the ground. See `kernels/exact.cu`."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from skiagraph.terrain.sunlight.rays import LANE, LANE_BITS, Sky
from skiagraph.terrain.sunlight.surface import Surface

SWAY = 2
"""Lanes by which a ray may stray from its strip, and still trust the bound over the rest of it."""
FAR_LEGS = 64
"""Beyond so many, that bound takes all ground to be as high as the highest, which limits its cost."""
_STEEPEST_M = 1000.0  # any sink gives true bounds, but a huge one would round the heights away


class Strips(NamedTuple):
    """For the rays of one quadrant: they step along the same axis, in the same sense."""

    quadrant: int
    """0 to 3 for a sun in the west, east, north or south."""
    steps: int
    lanes: int
    origin: int
    """Steps count sunwards. A cell's index is `origin + step * step_stride + lane * lane_stride`."""
    step_stride: int
    lane_stride: int
    drift: int
    """Of the strips, in `LANE`s a step."""
    sink: float
    """Metres that a typical ray climbs in a step."""
    legs: int
    margin: int
    """The strips of a leg that start before lane 0."""
    count: int  # type: ignore[assignment]
    """The strips of a leg."""


def by_quadrant(
    surface: Surface, sky: Sky, leg_steps: int, wanted: Callable[[], Iterable[int]]
) -> Iterator[Strips]:
    """Those of the middle cell's quadrant, and then of the others that its pass has marked as `wanted`."""
    rows, columns = surface.shape
    south, east, tangent = surface.own_sun(sky, rows // 2, columns // 2)
    dy, dx = surface.row_cell_size_m[rows // 2].tolist()
    down, across = south / dy, east / dx

    def strips(quadrant: int) -> Strips:
        axes = (across, columns, 1), (down, rows, columns)
        (major, steps, step_stride), (minor, lanes, lane_stride) = axes[:: 1 if quadrant < 2 else -1]
        length = 1 / max(abs(major), abs(minor), 1e-30)
        drift = int(math.copysign(abs(minor) * length * 2**30 + 1e-3, minor)) << (LANE_BITS - 30)
        origin, step_stride = (0, step_stride) if quadrant % 2 else ((steps - 1) * step_stride, -step_stride)
        aside = abs(drift) * leg_steps // LANE + 1
        frame = quadrant, steps, lanes, origin, step_stride, lane_stride
        sink = min(max(tangent * length, -_STEEPEST_M), _STEEPEST_M)
        return Strips(
            *frame, drift, sink, -(-steps // leg_steps), aside if drift > 0 else 1, lanes + aside + 1
        )

    first = 2 + (down > 0) if abs(down) >= abs(across) else int(across > 0)
    yield strips(first)
    yield from [strips(quadrant) for quadrant, found in enumerate(wanted()) if found and quadrant != first]


class Alike(NamedTuple):
    """Straight rays that all run along the strips, and differ only in their tangents."""

    length: float
    """Of a step, in metres."""
    tangent: float
    """At the middle of the map. It grows by so much with each step and lane."""
    per_step: float
    per_lane: float


def is_even(surface: Surface) -> bool:
    """Whether all rows have cells of one size. Then the rays are `Alike`, unless the sky turns."""
    return not (surface.rows[:, 4:].any() or np.ptp(surface.rows[:, 2:4], axis=0).any())


def alike(surface: Surface, sky: Sky, strips: Strips) -> Alike:
    spans = strips.steps - 1, strips.lanes - 1
    ends = 0, spans[0] * strips.step_stride, spans[1] * strips.lane_stride
    suns = [surface.own_sun(sky, *divmod(strips.origin + end, surface.shape[1])) for end in ends]
    (south, east, first), (dy, dx) = suns[0], surface.row_cell_size_m[0].tolist()
    along, across = suns[1][2] - first, suns[2][2] - first
    length = 1 / max(abs(south / dy), abs(east / dx), 1e-30)
    return Alike(length, first + (along + across) / 2, along / max(spans[0], 1), across / max(spans[1], 1))
