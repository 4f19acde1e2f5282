"""The exact shadow on the CPU: the twin of `kernels/exact.cu`, which explains it."""

import numpy as np
from numba import float32 as f32
from numba import uint64 as u64

from skiagraph.core.jit import compile_formulas, inline, kernel
from skiagraph.terrain.cpu.bounds import LEG, RUNS
from skiagraph.terrain.cpu.follow import Land, Patches, Rays, heights_at, in_lanes
from skiagraph.terrain.cpu.packs import WIDTH, bits, full, lean, load, mask_of, pick, store, upper, where
from skiagraph.terrain.cpu.search import Scene, search
from skiagraph.terrain.sunlight import formulas, rays
from skiagraph.terrain.sunlight.strips import Alike, Strips

_COUNTED = np.arange(WIDTH, dtype=np.float32)

compile_formulas(formulas)
own_sun, course = inline(rays.own_sun), inline(rays.course)


@kernel
def march_legs(
    start: int,
    stop: int,
    alike: tuple[Alike, Patches] | None,
    unlike: tuple | None,
    fall: float,
    land: Land,
    strips: Strips,
    bounds: np.ndarray,
    height_range: tuple[float, float],
    tally: tuple[float, float],
    wanted: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add the tally's weight where the shadow ends below its height. If that is NaN, store the shadow.

    The range counts tiles, of a leg by a pack. One of `alike` and `unlike` describes the rays.
    """
    (lowest, highest), (weight, above) = height_range, tally
    notes, starts = np.empty((RUNS + strips.legs + 1, WIDTH), f32), np.empty(strips.legs + 1, np.int64)
    scene = Scene(land, strips, bounds, f32(highest), f32(above), notes, starts)
    shadows, ours = np.empty((LEG, WIDTH), f32), np.empty(LEG, np.int64)
    table, packs = np.empty((6, WIDTH), f32), -(-strips.lanes // WIDTH)
    for tile in range(start, stop):
        first, lane = tile // packs * LEG, tile % packs * WIDTH
        steps, lanes = min(LEG, strips.steps - first), min(WIDTH, strips.lanes - lane)
        for n in range(steps):
            step = first + n
            if unlike is not None:  # Numba compiles only one of these two
                pack, spread, ours[n] = _aim(unlike, fall, strips, step, lane, lanes, table, wanted)
                patches = None
            if alike is not None:
                pack, spread, ours[n] = _aim_alike(alike[0], fall, strips, step, lane), None, 2**lanes - 1
                patches = alike[1]
            own = where(mask_of(ours[n]), heights_at(land, step, lane), f32(np.nan))
            shadow = full(0)
            if bits(f32(0) > pack.tangent):
                for i in range(WIDTH):
                    shadows[n, i] = formulas.limb_shadow(pick(pack.tangent, i), fall, pick(own, i) - lowest)
                shadow = load(shadows, n * WIDTH)
            shadow = where(own == own, upper(shadow, above), own)
            store(shadows, n * WIDTH, search(scene, pack, patches, spread, step, lane, own, shadow))
        corner = strips.origin + first * strips.step_stride + lane * strips.lane_stride
        for i in range(lanes if strips.quadrant < 2 else steps):  # along the map's rows
            for j in range(steps if strips.quadrant < 2 else lanes):
                n, m = (j, i) if strips.quadrant < 2 else (i, j)
                if unlike is not None and not ours[n] >> m & 1:
                    continue
                cell = u64(corner + n * strips.step_stride + m * strips.lane_stride)
                value = shadows[u64(n), u64(m)]
                out[cell] = value if above != above else out[cell] + f32(weight) * f32(value <= f32(above))


@lean
def _aim_alike(alike: Alike, fall: float, strips: Strips, step: int, lane: int) -> Rays:
    along, aside = step - (strips.steps - 1) / 2, load(_COUNTED, 0) + (lane - (strips.lanes - 1) / 2)
    tangent, zero = alike.tangent + along * alike.per_step + aside * alike.per_lane, f32(0)
    return Rays(strips.drift, 0, zero, zero, f32(np.inf), f32(alike.length), zero, tangent, f32(fall))


@lean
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
    """The cells' own rays, their spread, and the bits of those that are in the quadrant."""
    sky, air, by_row, by_column = unlike
    along = step if strips.quadrant % 2 else strips.steps - 1 - step
    ours = shared_drift = shared_curl = 0
    drifts = curls = f32(0)
    for row in range(len(table)):
        store(table, row * WIDTH, 0)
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
