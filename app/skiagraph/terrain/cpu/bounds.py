"""The bounds over the strips of one sun, which `kernels/exact.cu` explains.

They are kept by leg, row and strip, with at least `PAD` strips more on each side. A leg's rows are the edge
and the rise for each run, then those of its own bound, and then the bound over the rest of the strip.
"""

import numpy as np
from numba import float32 as f32

from skiagraph.core.jit import kernel
from skiagraph.terrain.cpu.follow import RUN, Land, Patches, follow_alike, heights_at, split
from skiagraph.terrain.cpu.packs import WIDTH, bits, full, load, lower, store, upper, where
from skiagraph.terrain.sunlight.strips import FAR_LEGS, SWAY, Strips

RUNS = 8
LEG = RUN * RUNS
OWN, REST, ROWS = 2 * RUNS, 2 * RUNS + 2, 2 * RUNS + 3
PAD = 2 * WIDTH
EMPTY = np.float32(-1e30)


def bounds_shape(strips: Strips) -> tuple[int, int, int]:
    return strips.legs, ROWS, -(-strips.count // WIDTH) * WIDTH + 2 * PAD


@kernel
def bound_legs(start: int, stop: int, land: Land, strips: Strips, line: Patches, bounds: np.ndarray) -> None:
    zero, pitch = f32(0), bounds.shape[2]
    edges = np.empty((RUNS, pitch + WIDTH), f32)
    for leg in range(start, stop):
        step = leg * LEG
        last = min(LEG, strips.steps - 1 - step)
        for run in range(RUNS):
            first = run * RUN
            for at in range(0, pitch + WIDTH, WIDTH):
                lane = at - PAD - strips.margin
                top = follow_alike(
                    land, line, f32(strips.sink), step, lane, zero, first, min(first + RUN, last), full(EMPTY)
                )
                store(edges, run * (pitch + WIDTH) + at, top + f32(first * strips.sink))
        for at in range(0, pitch, WIDTH):
            to, lane = leg * ROWS * pitch + at, at - PAD - strips.margin
            leg_left = leg_right = full(EMPTY)
            for run in range(RUNS):
                first, edge_at = run * RUN, run * (pitch + WIDTH) + at
                left, right = load(edges, edge_at), load(edges, edge_at + 1)
                rise = where(lower(left, right) > EMPTY, right - left, zero)
                edge = upper(left, right - rise)
                for n in range(first, min(first + RUN, last) + 1):
                    whole, part = split(-n * strips.drift)
                    lift = rise * part + f32((n - first) * strips.sink)
                    edge = upper(edge, heights_at(land, step + n, lane - whole) - lift)
                store(bounds, to + 2 * run * pitch, edge)
                store(bounds, to + (2 * run + 1) * pitch, rise)
                edge -= f32(first * strips.sink)
                leg_left, leg_right = upper(leg_left, edge), upper(leg_right, edge + rise)
            store(bounds, to + OWN * pitch, leg_left)
            store(bounds, to + (OWN + 1) * pitch, leg_right - leg_left)


@kernel
def bound_rests(start: int, stop: int, strips: Strips, highest: float, bounds: np.ndarray) -> None:
    pitch = bounds.shape[2]
    for first in range(start, stop):
        for at in range(0, pitch, WIDTH):
            top = full(EMPTY)
            for leg in range(first, strips.legs):
                k = (leg - first) * LEG
                middle, fallen = at + split(k * strips.drift)[0], f32(k * strips.sink)
                if not (SWAY <= middle < pitch - WIDTH - SWAY and bits(highest - fallen > top)):
                    break
                if k == FAR_LEGS * LEG:
                    top = upper(top, highest - fallen)
                    break
                for i in range(middle - SWAY, middle + SWAY + 2):
                    index = (leg * ROWS + OWN) * pitch + i
                    top = upper(
                        top, load(bounds, index) + upper(f32(0), load(bounds, index + pitch)) - fallen
                    )
            store(bounds, (first * ROWS + REST) * pitch + at, top)
