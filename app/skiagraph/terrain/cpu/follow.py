"""A pack of rays from neighbouring lanes over the bilinear ground: the twin of `kernels/follow.cuh`."""

from typing import NamedTuple

import numpy as np
from numba import float32 as f32
from numba import uint64 as u64

from skiagraph.terrain.cpu.packs import WIDTH, Pack, bits, full, lean, load, lower, pick, upper, where
from skiagraph.terrain.sunlight.rays import LANE, LANE_BITS

RUN = 4
SLACK = 2 * RUN
"""More lanes than a straight ray crosses in a run."""
VOIDS = WIDTH + 2 * SLACK


class Land(NamedTuple):
    """The heights with a row for each step, and `VOIDS` on both sides of it."""

    cells: np.ndarray
    origin: int
    step_stride: int
    lanes: int


class Rays(NamedTuple):
    """As `rays.course` has them. Where they are alike, numbers stand for all packs but the tangents."""

    drift: int
    curl: int
    more_drift: Pack
    """Each one's own, in lanes, beyond what they share."""
    more_curl: Pack
    most: Pack
    length: Pack
    stretch: Pack
    tangent: Pack
    fall: float


class Patches(NamedTuple):
    """Those that a straight ray passes through, in order."""

    ends: np.ndarray
    """For each step, the one that it ends in."""
    cells: np.ndarray
    """The two ends of the side by which the ray leaves, and of the opposite side."""
    numbers: np.ndarray
    """Where on that side; the parabola's bend for a unit of twist and for none; metres, and their fall."""
    drift: int


@lean
def heights_at(land: Land, step: int, lane: int) -> Pack:
    return load(land.cells, land.origin + step * land.step_stride + min(max(lane, -WIDTH), land.lanes))


@lean
def split(place: int) -> tuple[int, float]:
    return place >> LANE_BITS, (place & LANE - 1) * (1 / LANE)


@lean
def floor(x: float) -> int:
    """The library's is a call, which empties the vector registers."""
    return int(x) - (x < int(x))


@lean
def in_lanes(drift: int) -> float:
    return drift * (1 / LANE)


@lean
def metres(rays: Rays, k: Pack) -> Pack:
    return k * (k * rays.stretch + rays.length)


@lean
def climb(rays: Rays, k: Pack) -> Pack:
    far = metres(rays, k)
    return far * (far * rays.fall + rays.tangent)


@lean
def _between(a: Pack, b: Pack, part: Pack) -> Pack:
    return where(part == f32(0), a, a + part * (b - a))


@lean
def _peak(start: Pack, end: Pack, bend: Pack) -> Pack:
    """Its crest lies between the ends where it bends by more than they differ."""
    bulge = lower(f32(0), bend + upper(end - start, start - end))
    return upper(end, upper(end, start) - f32(0.25) * (bulge * bulge / bend))


@lean
def follow(
    land: Land, rays: Rays, step: int, lane: int, own: Pack, k: int, stop: int, top: Pack, leader: int
) -> tuple[Pack, int]:
    """All take the turns of ray `leader`. Also returns the bits of those whose turns they really were."""
    last = lower(rays.most, f32(stop))
    agreed, stop = bits(last == pick(last, leader)), int(pick(last, leader))
    arch = rays.stretch * rays.tangent + rays.fall * rays.length * rays.length
    pace, swerve = in_lanes(rays.drift) + rays.more_drift, in_lanes(rays.curl) + rays.more_curl
    while k < stop:
        at = f32(k)
        speed = (at + at + f32(1)) * swerve + pace
        turn = -1 if pick(speed, leader) < 0 else 1
        sign = f32(turn)
        whole, fraction = split(turn * k * (rays.drift + k * rays.curl))
        part = fraction + sign * at * (rays.more_drift + at * rays.more_curl)
        more = floor(pick(part, leader))
        i, part, speed = lane + turn * (whole + more), part - f32(more), speed * sign
        agreed &= bits(part >= f32(0)) & bits(f32(1) > part)
        near_here, near_next = heights_at(land, step + k, i) - own, heights_at(land, step + k, i + turn) - own
        start = _between(near_here, near_next, part) - climb(rays, at)
        top = upper(top, start)
        while k < stop and pick(speed, leader) >= 0:
            k, at, part, left = k + 1, at + f32(1), part + speed, full(1)
            far_here, far_next = (
                heights_at(land, step + k, i) - own,
                heights_at(land, step + k, i + turn) - own,
            )
            while pick(part, leader) >= 1:
                part, i = part - f32(1), i + turn
                back = part / speed
                end = far_next + back * (near_next - far_next) - climb(rays, at - back)
                bend = (far_next - far_here - (near_next - near_here)) * speed - arch
                top = upper(top, _peak(start, end, bend * ((left - back) * (left - back))))
                start, left, near_here, far_here = end, back, near_next, far_next
                near_next = heights_at(land, step + k - 1, i + turn) - own
                far_next = heights_at(land, step + k, i + turn) - own
            end = _between(far_here, far_next, part) - climb(rays, at)
            bend = (far_next - far_here - (near_next - near_here)) * speed - arch
            top = upper(top, _peak(start, end, bend * (left * left)))
            agreed &= bits(part >= f32(0)) & bits(f32(1) > part) & bits(speed >= f32(0))
            start, near_here, near_next, speed = end, far_here, far_next, speed + (sign + sign) * swerve
    return top, agreed | 1 << leader


def patches_along(land: Land, drift: int, steps: int, length: float, fall: float) -> Patches:
    """Of a straight ray from lane 0, over so many steps."""
    turn, pace, k = -1 if drift < 0 else 1, abs(drift), np.arange(steps + 1)
    lane, part = np.divmod(k * pace, LANE)
    speed, here, part = pace / LANE, k * land.step_stride + turn * lane, part / LANE
    crosses, back = np.diff(lane, prepend=0) > 0, part / (speed or 1)
    near, aside = -land.step_stride, np.full_like(here, turn)
    # A step ends on a row, between two lanes. Before that it may cross a lane, between two rows.
    cells = [
        [here, here + near, here - aside, here - aside + near],
        [here, here + aside, here + near, here + near + aside],
    ]
    span, at = np.array([1 - back, np.where(crosses, back, 1)]), np.array([k - back, k])
    twist = speed * span**2 * [[-1], [1]]
    numbers = [back, part], twist, fall * (length * span) ** 2, length * at, fall * (length * at) ** 2
    kept = np.column_stack([crosses, ~crosses | (part > 0)])
    table = np.transpose(numbers, (2, 1, 0))[kept].astype(np.float32)
    return Patches(np.cumsum(kept.sum(axis=1)) - 1, np.transpose(cells, (2, 0, 1))[kept], table, drift)


@lean
def follow_alike(
    land: Land, patches: Patches, tangent: Pack, step: int, lane: int, own: Pack, k: int, stop: int, top: Pack
) -> Pack:
    """`follow` over a run for rays that are alike, whose turns have been worked out once for all."""
    if k >= stop or not -VOIDS + SLACK <= lane + (k * patches.drift >> LANE_BITS) <= land.lanes + SLACK:
        return top
    cell, first = land.origin + step * land.step_stride + lane, patches.ends[u64(k)]
    start, _ = _patch_end(land, patches, u64(first), cell, tangent, own)
    top = upper(top, start)
    for n in range(u64(first + 1), u64(patches.ends[u64(stop)] + 1)):
        end, rise = _patch_end(land, patches, n, cell, tangent, own)
        other = load(land.cells, cell + patches.cells[n, 3]) - load(land.cells, cell + patches.cells[n, 2])
        bend = (rise - other) * patches.numbers[n, 1] - patches.numbers[n, 2]
        top, start = upper(top, _peak(start, end, bend)), end
    return top


@lean
def _patch_end(
    land: Land, patches: Patches, n: int, cell: int, tangent: Pack, own: Pack
) -> tuple[Pack, Pack]:
    """The ground over the ray where it leaves a patch, and the rise along that side."""
    ground, share = load(land.cells, cell + patches.cells[n, 0]), patches.numbers[n, 0]
    rise = load(land.cells, cell + patches.cells[n, 1]) - ground
    over = ground - own - (tangent * patches.numbers[n, 3] + patches.numbers[n, 4])
    return over + rise * share if share else over, rise
