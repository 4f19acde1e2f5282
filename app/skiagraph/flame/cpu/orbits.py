"""The chaos game on the CPU.

A thread has a pool of orbits. At each step they are sorted by their next xform, so that its vector code runs
over a row of points. Hits go into one list for each band of the histogram, and each band has one writer.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from skiagraph.core.jit import inline, kernel, prefetch
from skiagraph.flame.emitter.graph import INPUTS
from skiagraph.flame.emitter.shapes import BAD
from skiagraph.flame.emitter.to_llvm import LANES, compiled
from skiagraph.flame.model import Flame
from skiagraph.flame.rendering.tables import FUSE, LIFE, TRIES, Structure, Tables, palette_index

f32, u32, u64 = np.float32, np.uint32, np.uint64

X, Y, COLOUR, DEPTH, PAINT = range(len(INPUTS))  # rows of points
STATE, NEXT, SHOWN = range(3)  # rows of marks
HIDDEN = 0xFFFF  # in place of the xform, where a point is not to be plotted
RANDOM, COUNTED, ESCAPED, ABANDONED = range(4)
# A state is the steps until the orbit starts again, then its bad values in a row, then its row of `choices`.
_ROW, _TRY, _STEP = 0xFFF, 1 << 12, 1 << 16
AHEAD = 32  # hits: how early a cell is asked for. A list has that much room at its end.
WAYS = 8  # neighbouring points use different counters, so that none waits for the one before
_BAND_BITS = 9  # bands take turns every 512 cells


class Rules(NamedTuple):
    records: np.ndarray
    choices: np.ndarray
    code: np.ndarray
    """The address of each record's machine code; 0 for no final xform."""
    rows: int
    """Of points, that are in use."""
    colour_map: tuple[float, float]
    """a and b, with which a c + b runs from 0 to 65,536 over the palette."""


def rules(flame: Flame, tables: Tables, structure: Structure) -> tuple[Rules, list[object]]:
    """With the compiled code, which must be kept while they are used."""
    *places, last = tables.records[: len(flame.xforms) + 1, 0].astype(int)
    final = structure.final_shapes[last : last + 1]
    code = [compiled(shape) for shape in (*(structure.shapes[place] for place in places), *final)]
    addresses = np.array([each.address for each in code] + [0] * (not final), np.intp)
    a, b = (part * 65536 / tables.palette.shape[1] for part in palette_index(flame))
    rows = 1 + INPUTS.index(("colour", *structure.carried)[-1])
    return Rules(tables.records, tables.choices, addresses, rows, (a, b)), list(code)


class Pool(NamedTuple):
    points: np.ndarray
    """Where the orbits are, then what is to be plotted. Each xform's run is padded to whole vectors."""
    marks: np.ndarray
    spare: np.ndarray
    counts: np.ndarray
    """Where each xform's run begins and ends, and how many points wait for it."""
    totals: np.ndarray


def new_pool(size: int, xforms: int, seed: np.random.SeedSequence) -> Pool:
    random, room = np.random.default_rng(seed), (size // LANES + xforms + 1) * LANES
    points, marks = np.zeros((2, len(INPUTS), room), f32), np.zeros((3, room), u32)
    points[0, :DEPTH, :size] = random.uniform([[-1], [-1], [0]], 1, (3, size))
    marks[STATE, :size] = random.integers(1, LIFE, size, endpoint=True) * _STEP
    counts = np.zeros((3, xforms), u32)
    counts[1, 0] = size
    return Pool(points, marks, np.zeros(room, u32), counts, np.array([random.integers(2**63), 0, 0, 0], u64))


@intrinsic
def _transform(_: Any, code: Any, numbers: Any, points: Any, pitch: Any, count: Any, key: Any) -> Any:
    """Call a shape's machine code. The first three are addresses."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, word = ir.FloatType().as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer] * 2 + [word] * 3)
        pointers = [builder.inttoptr(address, pointer) for address in arguments[1:3]]
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), [*pointers, *arguments[3:]])

    return numba.void(*[numba.intp] * 3, *[numba.uint32] * 3), build


@inline
def _following(random: Any) -> Any:
    """The next state of a 64-bit congruential generator, of which only the high bits are used."""
    return random * u64(6364136223846793005) + u64(1442695040888963407)


@inline
def _mixed(word: Any) -> Any:
    """As `mix` in kernels/maths.cuh. Unlike the generator, it can be worked out for many points at once."""
    word = u32(u32(word ^ word >> u32(16)) * u32(0x7FEB352D))
    word = u32(u32(word ^ word >> u32(15)) * u32(0x846CA68B))
    return u32(word ^ word >> u32(16))


@inline
def _uniform(random: Any) -> Any:
    return f32(np.int32(random >> u64(40))) * f32(2.0**-24)


@inline
def _is_good(x: Any, y: Any) -> Any:
    return (abs(x) <= f32(BAD)) & (abs(y) <= f32(BAD))


@kernel
def step(pool: Pool, rules: Rules, seen: bool) -> None:
    """Move every orbit once. Then `points[1]` and `marks[SHOWN]` say what to plot, within the runs."""
    records, choices, code, rows, _ = rules
    points, moved = pool.points[0], pool.points[1]
    xs, ys, colours = pool.points[0, X], pool.points[0, Y], pool.points[0, COLOUR]
    new_xs, new_ys, new_colours = pool.points[1, X], pool.points[1, Y], pool.points[1, COLOUR]
    states, nexts, shown, new_states = pool.marks[STATE], pool.marks[NEXT], pool.marks[SHOWN], pool.spare
    starts, ends, waiting = pool.counts[0], pool.counts[1], pool.counts[2]
    random, xforms, xaos = pool.totals[RANDOM], u32(choices.shape[1]), len(choices) > 1
    ranks = shown  # until the points have moved

    random = _following(random)
    key, flat, last_row = u32(random >> u64(32)), choices.ravel(), u32(len(choices) - 1)
    queues = np.zeros(WAYS * len(starts), u32)
    for run in range(len(starts)):
        start, end, youngest = u64(starts[run]), u64(ends[run]), u32(_STEP)
        for i in range(start, end):
            youngest = min(youngest, states[i])
        for i in range(start, end if youngest < _STEP else start):
            if states[i] < _STEP:
                for row in range(3):
                    random = _following(random)
                    pool.points[0, row, i] = _uniform(random) if row == COLOUR else 2 * _uniform(random) - 1
                states[i], points[DEPTH, i], points[PAINT, i] = (LIFE + FUSE) * _STEP, 0, 0
        for i in range(start, end):
            dice = u64(_mixed(u32(key + u32(i)))) * u64(xforms)
            nexts[i] = u32(min(u32(states[i] & u32(_ROW)), last_row) * xforms) + u32(dice >> u64(32))
            ranks[i] = u32(dice) | u32(4095)
            new_states[i] = u32(dice >> u64(32))
        for i in range(start, end):
            entry = flat[nexts[i]]
            keeps = u32(0) - u32(ranks[i] < entry)  # a mask, for a branch would be a toss-up
            nexts[i] = new_states[i] & keeps | entry & u32(4095) & ~keeps
        for i in range(start, end):
            nexts[i] = queue = u32(nexts[i] * u32(WAYS) + u32(i % u64(WAYS)))
            ranks[i] = rank = queues[queue]
            queues[queue] = rank + u32(1)

    room: Any = 0
    firsts = np.empty_like(waiting)
    for run in range(len(starts)):
        firsts[run] = room
        for way in range(WAYS * run, WAYS * (run + 1)):
            room, queues[way] = room + queues[way], room
        waiting[run], room = room, (room + LANES - 1) // LANES * LANES
    for run in range(len(starts)):
        for i in range(u64(starts[run]), u64(ends[run])):
            place = u32(queues[nexts[i]] + ranks[i])
            new_xs[place], new_ys[place], new_colours[place] = xs[i], ys[i], colours[i]
            new_states[place] = states[i]
            if rows > DEPTH:
                moved[DEPTH, place], moved[PAINT, place] = points[DEPTH, i], points[PAINT, i]

    counted = 0
    for run in range(len(starts)):
        start, end = firsts[run], waiting[run]
        starts[run], ends[run] = start, end
        if start == end:
            continue
        random = _following(random)
        numbers, first = records[run].ctypes.data, moved.ctypes.data + 4 * start
        _transform(code[run], numbers, first, len(xs), end - start, random >> u64(32))
        for i in range(u64(start), u64(end if rows > DEPTH else start)):
            points[DEPTH, i], points[PAINT, i] = moved[DEPTH, i], moved[PAINT, i]
        follows, label = u32((run + 1) * xaos), u32(run if records[run, 1] > 0 else HIDDEN)
        ageing, all_good = u32(_STEP * seen), True
        for i in range(u64(start), u64(end)):
            xs[i], ys[i], colours[i] = new_xs[i], new_ys[i], new_colours[i]
            all_good &= _is_good(new_xs[i], new_ys[i])
        for i in range(u64(start), u64(end)):
            plotted = new_states[i] < u32((LIFE + 1) * _STEP)
            states[i] = (new_states[i] & u32(0xFFFF0000) | follows) - ageing
            shown[i] = label if plotted else u32(HIDDEN)
            counted += plotted
        for i in range(u64(start), u64(start if all_good else end)):
            if not _is_good(xs[i], ys[i]):
                xs[i] = 2 * _uniform(_following(random)) - 1
                random = _following(_following(random))
                ys[i] = 2 * _uniform(random) - 1
                new_xs[i], new_ys[i] = xs[i], ys[i]
                points[DEPTH, i] = moved[DEPTH, i] = points[PAINT, i] = moved[PAINT, i] = 0
                tries = new_states[i] % _STEP // _TRY + 1
                pool.totals[ESCAPED] += u64(seen and tries == 1)
                if tries < TRIES:
                    states[i], shown[i] = new_states[i] + _TRY, HIDDEN
                    counted -= new_states[i] < (LIFE + 1) * _STEP
                else:
                    pool.totals[ABANDONED] += u64(seen)

    if seen and code[-1]:
        random, numbers, all_good = _following(random), records[len(code) - 1].ctypes.data, True
        _transform(code[-1], numbers, moved.ctypes.data, len(xs), room, random >> u64(32))
        for i in range(room):
            all_good &= _is_good(new_xs[i], new_ys[i])
        for i in range(0 if all_good else room):
            if not _is_good(new_xs[i], new_ys[i]):
                new_xs[i] = 2 * _uniform(_following(random)) - 1
                random = _following(_following(random))
                new_ys[i] = 2 * _uniform(random) - 1
    pool.totals[RANDOM] = random
    pool.totals[COUNTED] += u64(counted * seen)


@kernel
def iterate(
    pool: Pool, rules: Rules, unseen: int, wanted: int, camera: Any, lists: np.ndarray, lengths: np.ndarray
) -> None:
    """List hits until about `wanted` more iterations are counted, or a band's list might overflow.

    A hit is its cell in the high 32 bits, then its colour in 16, then its xform.
    """
    (centre_x, centre_y), (cos, sin) = (camera.centre[0], camera.centre[1]), (camera.turn[0], camera.turn[1])
    middle_x, middle_y, top, columns = camera.middle[0], camera.middle[1], camera.top, camera.columns
    left, right, upper, lower = f32(0), f32(columns), f32(top), f32(top + camera.rows)
    xs, ys, colours = pool.points[1, X], pool.points[1, Y], pool.points[1, COLOUR]
    shown, cells, last_band = pool.marks[SHOWN], pool.spare, u32(len(lists) // WAYS - 1)
    per_colour, first_colour = f32(rules.colour_map[0]), f32(rules.colour_map[1])
    goal = pool.totals[COUNTED] + u64(wanted)
    lengths[:] = 0
    while pool.totals[COUNTED] < goal and lengths.max() + len(xs) // WAYS + AHEAD < lists.shape[1]:
        step(pool, rules, unseen <= 0)
        unseen -= 1
        if unseen >= 0:
            continue
        for i in range(len(xs)):
            # In float64, so that a point just short of a cell's edge does not stray over it.
            dx, dy = np.float64(xs[i]) - centre_x, np.float64(ys[i]) - centre_y
            x, y = dx * cos - dy * sin + middle_x, dx * sin + dy * cos + middle_y
            lands = (x >= left) & (x < right) & (y >= upper) & (y < lower)
            row, column = np.int32(y if lands else upper), np.int32(x if lands else left)
            cells[i] = np.int32(row - top) * columns + column
            place = colours[i] * per_colour + first_colour
            place = min(place, f32(65535)) if place > 0 else f32(0)
            shown[i] = u32(np.int32(place) << 16) | (shown[i] & u32(HIDDEN) if lands else u32(HIDDEN))
        for run in range(pool.counts.shape[1]):
            for i in range(u64(pool.counts[0, run]), u64(pool.counts[1, run])):
                cell, mark = cells[i], shown[i]
                band = u32((cell >> u32(_BAND_BITS) & last_band) * u32(WAYS) + u32(i % u64(WAYS)))
                length = lengths[band]
                lengths[band] = length + u32(mark & u32(HIDDEN) != HIDDEN)
                lists[band, length] = u64(cell) << u64(32) | u64(mark)


@kernel
def add_hits(
    start: int,
    stop: int,
    lists: np.ndarray,
    lengths: np.ndarray,
    records: np.ndarray,
    palette: np.ndarray,
    sums: np.ndarray,
) -> None:
    """For some bands, from the lists of all pools."""
    size = u64(palette.shape[1])
    for band in range(WAYS * start, WAYS * stop):
        for pool in range(len(lists)):
            hits = lists[pool, band]
            for i in range(u64(lengths[pool, band])):
                prefetch(sums, (hits[i + u64(AHEAD)] >> u64(32)) * u64(4))
                hit = hits[i]
                cell, place = hit >> u64(32), (hit >> u64(16) & u64(0xFFFF)) * size + size // u64(2)
                entry, between = place >> u64(16), f32(np.int32(place & u64(0xFFFF))) * f32(1 / 65536)
                visibility = records[hit & u64(HIDDEN), 1]
                red = visibility * (palette[0, entry, 0] + between * palette[1, entry, 0])
                green = visibility * (palette[0, entry, 1] + between * palette[1, entry, 1])
                blue = visibility * (palette[0, entry, 2] + between * palette[1, entry, 2])
                alpha = visibility * (palette[0, entry, 3] + between * palette[1, entry, 3])
                at = cell * u64(4)
                sums[at] += red
                sums[at + u64(1)] += green
                sums[at + u64(2)] += blue
                sums[at + u64(3)] += alpha
