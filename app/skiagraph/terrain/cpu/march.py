"""The exact shadow on the CPU: the twin of `kernels/exact.cu`, which explains it.

A pack of cells in neighbouring lanes searches together, and follows every run that any of them needs.
"""

import numpy as np
from numba import float32 as f32
from numba import uint64 as u64
from numba.cpython.unsafe.numbers import trailing_zeros

from skiagraph.core.jit import compile_formulas, inline, kernel
from skiagraph.terrain.cpu.follow import Land, Patches, Rays, climb, floor, follow, follow_alike, heights_at, in_lanes, metres, split
from skiagraph.terrain.cpu.packs import WIDTH, Pack, bits, full, lean, load, lower, mask_of, pick, store, upper, where
from skiagraph.terrain.sunlight import formulas, rays
from skiagraph.terrain.sunlight.strips import SWAY, Alike, Strips
from skiagraph.terrain.sunlight.sweep import EMPTY

RUN, RUNS = 4, 8
LEG = RUN * RUNS
ROOF_ROWS = 2 * RUNS + 3
"""The edge and the rise for each run and for the leg, and the roof over the rest of the strip."""
PAD = 2 * WIDTH
_OWN, _REST = 2 * RUNS, 2 * RUNS + 2
_EMPTY = np.float32(EMPTY)

compile_formulas(formulas)
own_sun, course = inline(rays.own_sun), inline(rays.course)


@kernel
def roof_legs(start: int, stop: int, land: Land, strips: Strips, line: Patches, roofs: np.ndarray) -> None:
    """`roofs` is by leg, one of `ROOF_ROWS`, and strip, with at least `PAD` more on each side."""
    zero, pitch = f32(0), roofs.shape[2]
    edges = np.empty((RUNS, pitch + WIDTH), f32)
    for leg in range(start, stop):
        step = leg * LEG
        last = min(LEG, strips.steps - 1 - step)
        for run in range(RUNS):
            first = run * RUN
            for at in range(0, pitch + WIDTH, WIDTH):
                lane = at - PAD - strips.margin
                top = follow_alike(land, line, f32(strips.sink), step, lane, zero, first, min(first + RUN, last), full(_EMPTY))
                store(edges, run * (pitch + WIDTH) + at, top + f32(first * strips.sink))
        for at in range(0, pitch, WIDTH):
            to, lane = leg * ROOF_ROWS * pitch + at, at - PAD - strips.margin
            leg_left = leg_right = full(_EMPTY)
            for run in range(RUNS):
                first, edge_at = run * RUN, run * (pitch + WIDTH) + at
                left, right = load(edges, edge_at), load(edges, edge_at + 1)
                rise = where(lower(left, right) > _EMPTY, right - left, zero)
                edge = upper(left, right - rise)
                for n in range(first, min(first + RUN, last) + 1):
                    whole, part = split(-n * strips.drift)
                    lift = rise * part + f32((n - first) * strips.sink)
                    edge = upper(edge, heights_at(land, step + n, lane - whole) - lift)
                store(roofs, to + 2 * run * pitch, edge)
                store(roofs, to + (2 * run + 1) * pitch, rise)
                edge -= f32(first * strips.sink)
                leg_left, leg_right = upper(leg_left, edge), upper(leg_right, edge + rise)
            store(roofs, to + _OWN * pitch, leg_left)
            store(roofs, to + (_OWN + 1) * pitch, leg_right - leg_left)


@kernel
def roof_rests(start: int, stop: int, strips: Strips, highest: float, roofs: np.ndarray) -> None:
    pitch = roofs.shape[2]
    for first in range(start, stop):
        for at in range(0, pitch, WIDTH):
            top = full(_EMPTY)
            for leg in range(first, strips.legs):
                k = (leg - first) * LEG
                middle, fallen = at + split(k * strips.drift)[0], f32(k * strips.sink)
                if not (SWAY <= middle < pitch - WIDTH - SWAY and bits(highest - fallen > top)):
                    break
                for i in range(middle - SWAY, middle + SWAY + 2):
                    index = (leg * ROOF_ROWS + _OWN) * pitch + i
                    top = upper(top, load(roofs, index) + upper(f32(0), load(roofs, index + pitch)) - fallen)
            store(roofs, (first * ROOF_ROWS + _REST) * pitch + at, top)


@kernel
def march_legs(
    start: int,
    stop: int,
    alike: tuple[Alike, Patches] | None,
    unlike: tuple | None,
    fall: float,
    land: Land,
    strips: Strips,
    roofs: np.ndarray,
    height_range: tuple[float, float],
    tally: tuple[float, float],
    wanted: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add the tally's weight where the shadow ends below its height. If that is NaN, store the shadow.

    The range counts tiles, of a leg by a pack. One of `alike` and `unlike` describes the rays.
    """
    (lowest, highest), (weight, above) = height_range, tally
    notes, shadows = np.empty((RUNS + strips.legs + 1, WIDTH), f32), np.empty((LEG, WIDTH), f32)
    table, counted = np.empty((6, WIDTH), f32), np.arange(WIDTH).astype(f32)
    ours, starts, packs = np.empty(LEG, np.int64), np.empty(strips.legs + 1, np.int64), -(-strips.lanes // WIDTH)
    for tile in range(start, stop):
        first, lane = tile // packs * LEG, tile % packs * WIDTH
        steps, lanes = min(LEG, strips.steps - first), min(WIDTH, strips.lanes - lane)
        for n in range(steps):
            step = first + n
            if unlike is not None:  # Numba compiles only one of these two
                pack, spread, ours[n] = _aim(unlike, fall, strips, step, lane, lanes, table, wanted)
                patches = None
            if alike is not None:
                (shared, patches), zero, aside = alike, f32(0), load(counted, 0) + (lane - (strips.lanes - 1) / 2)
                tangent = shared.tangent + (step - (strips.steps - 1) / 2) * shared.per_step + aside * shared.per_lane
                pack = Rays(strips.drift, 0, zero, zero, f32(np.inf), f32(shared.length), zero, tangent, f32(fall))
                spread, ours[n] = None, 2**lanes - 1
            own = where(mask_of(ours[n]), heights_at(land, step, lane), f32(np.nan))
            shadow = full(0)
            if bits(f32(0) > pack.tangent):
                for i in range(WIDTH):
                    shadows[n, i] = formulas.limb_shadow(pick(pack.tangent, i), fall, pick(own, i) - lowest)
                shadow = load(shadows, n * WIDTH)
            shadow = where(own == own, upper(shadow, above), own)
            scene = land, strips, roofs, f32(highest), f32(above), notes, starts
            store(shadows, n * WIDTH, _search(scene, pack, patches, spread, step, lane, own, shadow))
        corner = strips.origin + first * strips.step_stride + lane * strips.lane_stride
        for i in range(lanes if strips.quadrant < 2 else steps):  # along the map's rows
            for j in range(steps if strips.quadrant < 2 else lanes):
                n, m = (j, i) if strips.quadrant < 2 else (i, j)
                cell, value = u64(corner + n * strips.step_stride + m * strips.lane_stride), shadows[u64(n), u64(m)]
                if unlike is None or ours[n] >> m & 1:
                    out[cell] = value if above != above else out[cell] + f32(weight) * f32(value <= f32(above))


@inline
def _aim(
    unlike: tuple,
    fall: float,
    strips: Strips,
    step: int,
    lane: int,
    lanes: int,
    table: np.ndarray,
    wanted: np.ndarray,
) -> tuple[Rays, tuple[float, float], int]:
    """Each cell's own ray, the most that their drifts and curls differ, and the bits of those in the quadrant."""
    sky, air, by_row, by_column = unlike
    along = step if strips.quadrant % 2 else strips.steps - 1 - step
    ours = shared_drift = shared_curl = 0
    drifts = curls = f32(0)
    table[:] = 0
    for i in range(lanes):
        row, column = (lane + i, along) if strips.quadrant < 2 else (along, lane + i)
        place = by_row[row, 0], by_row[row, 1], by_column[column, 0], by_column[column, 1]
        south, east, tangent, _ = own_sun(sky, air, row, column, *place)
        by_rows, sense, most, drift, curl, length, stretch = course(south, east, by_row[row], fall > 0)
        quadrant = 2 * by_rows + (sense > 0)
        if quadrant != strips.quadrant:
            wanted[quadrant] = 1
            continue
        if not ours:
            shared_drift, shared_curl = drift, curl
        ours |= 1 << i
        table[0, i], table[1, i] = in_lanes(drift - shared_drift), in_lanes(curl - shared_curl)
        table[2, i], table[3, i], table[4, i], table[5, i] = most, length, stretch, tangent
        drifts, curls = max(drifts, abs(table[0, i])), max(curls, abs(table[1, i]))
    ways = shared_drift, shared_curl, load(table, 0), load(table, WIDTH), load(table, 2 * WIDTH)
    climbs = load(table, 3 * WIDTH), load(table, 4 * WIDTH), load(table, 5 * WIDTH), f32(fall)
    return Rays(*ways, *climbs), (drifts, curls), ours


@lean
def _search(scene: tuple, pack: Rays, patches: Patches | None, spread: tuple, step: int, lane: int, own: Pack, shadow: Pack) -> Pack:
    """Legs, and the runs of a leg, are taken in two rounds: those that are some cell's highest go first."""
    land, strips, roofs, highest, above, notes, starts = scene
    last, cells = strips.steps - 1 - step, bits(f32(np.inf) > shadow)
    behind, sink = _behind(strips, pack, spread, last, highest - own), f32(strips.sink)
    legs, k, best, best_run, runs, opened = 0, 0, full(_EMPTY), full(_EMPTY), 0, -1
    while k < last:
        done = (step + k) % LEG
        (index, crossed), ray, rate = _enter(strips, roofs, pack, spread, step, lane, own, k)
        level = ray - f32(done) * sink
        clear = bits(level + behind + shadow >= load(roofs, index + crossed[4] + _REST * roofs.shape[2]))
        clear |= bits(ray + shadow >= highest) & bits(rate >= f32(0))
        if not cells & ~clear:
            break
        if done:  # the leg's roof is no use, as it also covers what lies behind
            best_run, runs = _open(scene, (index, crossed), spread, ray, rate, done, shadow)
            over, opened = best_run, k
        else:
            over = _roof(roofs, index, _OWN, crossed, spread) - (level + f32(LEG) * lower(f32(0), rate - sink))
        store(notes, (RUNS + legs) * WIDTH, over)
        starts[u64(legs)] = k
        legs, k, best = legs + (bits(over > shadow) != 0), k + LEG - done, upper(best, over)
    for leg_round in range(2):
        for leg in range(legs):
            if not _needy(notes, RUNS + leg, shadow, best, leg_round):
                continue
            store(notes, (RUNS + leg) * WIDTH, _EMPTY)
            k = starts[u64(leg)]
            done = (step + k) % LEG
            if k != opened:
                place, ray, rate = _enter(strips, roofs, pack, spread, step, lane, own, k)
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
    """How far a ray may lag behind the roof over the rest of a strip. NaN if it cannot trust that."""
    reach = lower(f32(last), (depth + depth) / (pack.tangent * pack.length) + f32(1))
    slowest = pack.tangent * ((reach + reach) * lower(f32(0), pack.stretch) + pack.length)
    behind = where(lower(pack.tangent, f32(strips.sink)) > f32(0), reach, f32(np.nan))
    if spread is not None:
        veer, swerve = abs(in_lanes(pack.drift - strips.drift)) + spread[0], abs(in_lanes(pack.curl)) + spread[1]
        behind = where(reach * (reach * swerve + veer + spread[0]) > f32(SWAY), f32(np.nan), behind)
    return behind * lower(f32(0), slowest - f32(strips.sink))


@lean
def _needy(notes: np.ndarray, index: int, shadow: Pack, best: Pack, any_will_do: int) -> int:
    """The bits of the cells whose shadow a roof is above, if its turn has come."""
    over = load(notes, index * WIDTH)
    needy = bits(over > shadow)
    return needy if needy & (bits(over >= best) | -any_will_do) else 0


@lean
def _visit(
    land: Land, pack: Rays, patches: Patches | None, spread: tuple | None, way: tuple, shadow: Pack, needy: int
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
    strips: Strips, roofs: np.ndarray, pack: Rays, spread: tuple | None, step: int, lane: int, own: Pack, k: int
) -> tuple[tuple, Pack, Pack]:
    """The strips that the rays cross in a leg from step `k` on, their height, and the least that they climb."""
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
    index = leg * ROOF_ROWS * roofs.shape[2] + PAD + strip
    return (index, (first, last, f32(low), f32(high), nearest)), own + climb(pack, at), rate


@lean
def _open(
    scene: tuple, place: tuple, spread: tuple | None, ray: Pack, rate: Pack, done: int, shadow: Pack
) -> tuple[Pack, int]:
    """Note how far each run's roof is above the rays. Returns the most, and the bits of the runs that matter."""
    _, strips, roofs, _, _, notes, _ = scene
    best, runs, ray = full(_EMPTY), 0, ray + (f32(RUN) * lower(f32(0), rate - f32(strips.sink)) - f32(done % RUN) * rate)
    for run in range(done // RUN, RUNS):
        over = _roof(roofs, place[0], 2 * run, place[1], spread) - ray
        store(notes, run * WIDTH, over)
        best, runs, ray = upper(best, over), runs | (bits(over > shadow) != 0) << run, ray + f32(RUN) * rate
    return best, runs


@lean
def _roof(roofs: np.ndarray, index: int, row: int, crossed: tuple, spread: tuple | None) -> Pack:
    (first, last, low, high, _), pitch = crossed, roofs.shape[2]
    index += row * pitch
    if spread is None:
        return load(roofs, index + first) + low * load(roofs, index + first + pitch)
    top = full(_EMPTY)
    for i in range(first, last + 1):
        edge, rise = load(roofs, index + i), load(roofs, index + i + pitch)
        top = upper(top, edge + upper(rise * max(low - f32(i), f32(0)), rise * min(high - f32(i), f32(1))))
    return top
