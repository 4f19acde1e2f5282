"""The search of `kernels/exact.cu`, for a pack of cells. It follows every run that any of them needs.

Rays that are alike come with their `patches`, and others with their `spread`: the most by which their drifts
and their curls differ. The other is None, so that Numba leaves its code out.
"""

from typing import NamedTuple

import numpy as np
from numba import float32 as f32
from numba import uint64 as u64
from numba.cpython.unsafe.numbers import trailing_zeros

from skiagraph.terrain.cpu.bounds import EMPTY, LEG, OWN, PAD, REST, ROWS, RUNS
from skiagraph.terrain.cpu.follow import (
    RUN,
    Land,
    Patches,
    Rays,
    climb,
    floor,
    follow,
    follow_alike,
    in_lanes,
    metres,
    split,
)
from skiagraph.terrain.cpu.packs import (
    WIDTH,
    Pack,
    bits,
    full,
    lean,
    load,
    lower,
    mask_of,
    store,
    upper,
    where,
)
from skiagraph.terrain.sunlight.strips import SWAY, Strips


class Scene(NamedTuple):
    land: Land
    strips: Strips
    bounds: np.ndarray
    highest: float
    above: float
    """The height that a tally asks about, or NaN."""
    notes: np.ndarray
    """Room for how far bounds are above the rays: those of one leg's runs, and then those of the legs."""
    starts: np.ndarray
    """Room for the step at which each noted leg starts."""


@lean
def search(
    scene: Scene,
    pack: Rays,
    patches: Patches | None,
    spread: tuple | None,
    step: int,
    lane: int,
    own: Pack,
    shadow: Pack,
) -> Pack:
    """Legs, and the runs of a leg, are taken in two rounds: those that are some cell's highest go first."""
    land, strips, bounds, highest, above, notes, starts = scene
    last, cells = strips.steps - 1 - step, bits(f32(np.inf) > shadow)
    behind, sink = _behind(strips, pack, spread, last, highest - own), f32(strips.sink)
    legs, k, best, best_run, runs, opened = 0, 0, full(EMPTY), full(EMPTY), 0, -1
    while k < last:
        done = (step + k) % LEG
        (index, crossed), ray, rate = _enter(scene, pack, spread, step, lane, own, k)
        level = ray - f32(done) * sink
        clear = bits(level + behind + shadow >= load(bounds, index + crossed[4] + REST * bounds.shape[2]))
        clear |= bits(ray + shadow >= highest) & bits(rate >= f32(0))
        if not cells & ~clear:
            break
        if done:  # the leg's bound is no use, as it also covers what lies behind
            best_run, runs = _open(scene, (index, crossed), spread, ray, rate, done, shadow)
            over, opened = best_run, k
        else:
            over = _bound(bounds, index, OWN, crossed, spread) - (
                level + f32(LEG) * lower(f32(0), rate - sink)
            )
        store(notes, (RUNS + legs) * WIDTH, over)
        starts[u64(legs)] = k
        legs, k, best = legs + (bits(over > shadow) != 0), k + LEG - done, upper(best, over)
    for leg_round in range(2):
        for leg in range(legs):
            if not _needy(notes, RUNS + leg, shadow, best, leg_round):
                continue
            store(notes, (RUNS + leg) * WIDTH, EMPTY)
            k = starts[u64(leg)]
            done = (step + k) % LEG
            if k != opened:
                place, ray, rate = _enter(scene, pack, spread, step, lane, own, k)
                best_run, runs = _open(scene, place, spread, ray, rate, done, shadow)
            opened = -1
            for run_round in range(2):
                left = runs
                while left:
                    run, left = trailing_zeros(left), left & left - 1
                    needy = _needy(notes, run, shadow, best_run, run_round)
                    if needy:
                        first, runs = k - done + run * RUN, runs & ~(1 << run)
                        way = step, lane, own, max(first, 0), min(first + RUN, last)
                        shadow = _visit(land, pack, patches, spread, way, shadow, needy)
                        if above == above:  # a tally asks no more of a cell in shadow
                            shadow = where(shadow > above, f32(np.inf), shadow)
    return shadow


@lean
def _behind(strips: Strips, pack: Rays, spread: tuple | None, last: int, depth: Pack) -> Pack:
    """How far a ray may lag behind the bound over the rest of a strip. NaN if it cannot trust that."""
    reach = lower(f32(last), (depth + depth) / (pack.tangent * pack.length) + f32(1))
    slowest = pack.tangent * ((reach + reach) * lower(f32(0), pack.stretch) + pack.length)
    behind = where(lower(pack.tangent, f32(strips.sink)) > f32(0), reach, f32(np.nan))
    if spread is not None:
        veer, swerve = (
            abs(in_lanes(pack.drift - strips.drift)) + spread[0],
            abs(in_lanes(pack.curl)) + spread[1],
        )
        behind = where(reach * (reach * swerve + veer + spread[0]) > f32(SWAY), f32(np.nan), behind)
    return behind * lower(f32(0), slowest - f32(strips.sink))


@lean
def _needy(notes: np.ndarray, index: int, shadow: Pack, best: Pack, any_will_do: int) -> int:
    """The bits of the cells whose shadow a bound is above, if its turn has come."""
    over = load(notes, index * WIDTH)
    needy = bits(over > shadow)
    return needy if needy & (bits(over >= best) | -any_will_do) else 0


@lean
def _visit(
    land: Land,
    pack: Rays,
    patches: Patches | None,
    spread: tuple | None,
    way: tuple,
    shadow: Pack,
    needy: int,
) -> Pack:
    step, lane, own, k, stop = way
    if patches is not None:
        shadow = follow_alike(land, patches, pack.tangent, step, lane, own, k, stop, shadow)
    if spread is not None:
        while needy:
            top, agreed = follow(land, pack, step, lane, own, k, stop, shadow, trailing_zeros(needy))
            shadow, needy = where(mask_of(agreed), top, shadow), needy & ~agreed
    return shadow


@lean
def _enter(
    scene: Scene, pack: Rays, spread: tuple | None, step: int, lane: int, own: Pack, k: int
) -> tuple[tuple, Pack, Pack]:
    """The strips that the rays cross in a leg from step `k` on, their height, and their least climb."""
    strips, bounds = scene.strips, scene.bounds
    leg, done, at = (step + k) // LEG, (step + k) % LEG, f32(k)
    slope = f32(2) * pack.fall * metres(pack, at) + pack.tangent
    rate = slope * ((at + at) * pack.stretch + pack.length)
    whole, low = split(k * (pack.drift + k * pack.curl) - done * strips.drift)
    strip, high = lane + strips.margin + whole, low
    first = last = nearest = min(max(0, -WIDTH - strip), strips.count - strip)
    if spread is not None:
        rate += lower(f32(0), slope * pack.stretch) * f32(LEG)
        end, curl = k + LEG - done, in_lanes(pack.curl)
        stray = (end - k) * (in_lanes(pack.drift - strips.drift) + (k + end) * curl)
        slack = abs(curl) * (LEG * LEG / 4) + end * (spread[0] + end * spread[1])
        low, high = low + min(stray, 0) - slack, high + max(stray, 0) + slack
        first, last = max(floor(low), -WIDTH - strip), min(floor(high), strips.count - strip)
    index = leg * ROWS * bounds.shape[2] + PAD + strip
    return (index, (first, last, f32(low), f32(high), nearest)), own + climb(pack, at), rate


@lean
def _open(
    scene: Scene, place: tuple, spread: tuple | None, ray: Pack, rate: Pack, done: int, shadow: Pack
) -> tuple[Pack, int]:
    """Note how far each run's bound is above the rays. Returns the most, and bits for those that matter."""
    strips, bounds, notes = scene.strips, scene.bounds, scene.notes
    best, runs, ray = (
        full(EMPTY),
        0,
        ray + (f32(RUN) * lower(f32(0), rate - f32(strips.sink)) - f32(done % RUN) * rate),
    )
    for run in range(done // RUN, RUNS):
        over = _bound(bounds, place[0], 2 * run, place[1], spread) - ray
        store(notes, run * WIDTH, over)
        best, runs, ray = upper(best, over), runs | (bits(over > shadow) != 0) << run, ray + f32(RUN) * rate
    return best, runs


@lean
def _bound(bounds: np.ndarray, index: int, row: int, crossed: tuple, spread: tuple | None) -> Pack:
    (first, last, low, high, _), pitch = crossed, bounds.shape[2]
    index += row * pitch
    if spread is None:
        return load(bounds, index + first) + low * load(bounds, index + first + pitch)
    top = full(EMPTY)
    for i in range(first, last + 1):
        edge, rise = load(bounds, index + i), load(bounds, index + i + pitch)
        top = upper(top, edge + upper(rise * max(low - f32(i), f32(0)), rise * min(high - f32(i), f32(1))))
    return top
