"""A pack of rays from neighbouring lanes over the bilinear ground: the twin of `kernels/follow.cuh`."""

from typing import NamedTuple

import numpy as np
from numba import float32 as f32

from skiagraph.core.jit import inline
from skiagraph.terrain.cpu.packs import WIDTH, Pack, agree, load, lower, pick, upper, where
from skiagraph.terrain.sunlight.rays import LANE, LANE_BITS


class Land(NamedTuple):
    """The heights with a row for each step, and `WIDTH` voids on both sides of it."""

    cells: np.ndarray
    origin: int
    step_stride: int
    lanes: int


class Rays(NamedTuple):
    """As `rays.course` has them. Where they are alike, a number stands for a pack."""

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


@inline
def heights_at(land: Land, step: int, lane: int) -> Pack:
    return load(land.cells, land.origin + step * land.step_stride + min(max(lane, -WIDTH), land.lanes))


@inline
def split(place: int) -> tuple[int, float]:
    return place >> LANE_BITS, (place & LANE - 1) * (1 / LANE)


@inline
def floor(x: float) -> int:
    """The library's is a call, which empties the vector registers."""
    return int(x) - (x < int(x))


@inline
def in_lanes(drift: int) -> float:
    return drift * (1 / LANE)


@inline
def metres(rays: Rays, k: Pack) -> Pack:
    return k * (k * rays.stretch + rays.length)


@inline
def climb(rays: Rays, k: Pack) -> Pack:
    far = metres(rays, k)
    return far * (far * rays.fall + rays.tangent)


@inline
def _between(a: Pack, b: Pack, part: Pack) -> Pack:
    return where(part == f32(0), a, a + part * (b - a))


@inline
def _peak(start: Pack, end: Pack, bend: Pack) -> Pack:
    """Its crest lies between the ends where it bends by more than they differ."""
    high = upper(end, start)
    bulge = lower(bend + upper(end - start, start - end), f32(0))
    return upper(high, high - f32(0.25) * bulge * bulge / bend)


@inline
def follow(
    land: Land, rays: Rays, step: int, lane: int, own: Pack, k: int, stop: int, top: Pack, leader: int
) -> tuple[Pack, int]:
    """All take the turns of ray `leader`. Also returns the bits of those whose turns they really were."""
    last = lower(rays.most, f32(stop))
    agreed, stop = agree(last == pick(last, leader)), int(pick(last, leader))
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
        agreed &= agree(part >= f32(0)) & agree(f32(1) > part)
        near_here, near_next = heights_at(land, step + k, i) - own, heights_at(land, step + k, i + turn) - own
        start = _between(near_here, near_next, part) - climb(rays, at)
        top, whole_step = upper(top, start), speed * f32(0) + f32(1)
        while k < stop and pick(speed, leader) >= 0:
            k, at, part, left = k + 1, at + f32(1), part + speed, whole_step
            far_here, far_next = heights_at(land, step + k, i) - own, heights_at(land, step + k, i + turn) - own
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
            agreed &= agree(part >= f32(0)) & agree(f32(1) > part) & agree(speed >= f32(0))
            start, near_here, near_next, speed = end, far_here, far_next, speed + (sign + sign) * swerve
    return top, agreed | 1 << leader
