"""The viewshed on the CPU: the twin of `kernels/sight.cu`, which explains it.

Here the maxima of blocks of cells spare most of the work: a run that lies below its line's horizon is not
walked, and a block that lies below all of its lines' horizons is not looked at.
"""

import math
from typing import Any

import numpy as np
from numba import uint64 as u64

from skiagraph.core.jit import compile_formulas, higher, inline, kernel
from skiagraph.core.parallel import spread
from skiagraph.core.timing import timed
from skiagraph.terrain.ground import Ground
from skiagraph.terrain.sight import formulas
from skiagraph.terrain.sight.observer import Observer
from skiagraph.terrain.sight.octants import NEAR, RUN, Octant, Sight, divide

compile_formulas(formulas)

_OCTANT = np.dtype(list(Octant.__annotations__.items()))


def add_viewshed(ground: Ground, observer: Observer) -> None:
    """Add 1 to the values of a `CpuGround` in every cell that the observer sees."""
    sight, octants, entries = divide(ground.surface, observer, ground.height_range)
    tangents = np.empty((entries, 2), np.float32)
    arguments = np.array(octants, _OCTANT), sight, ground.heights.ravel(), ground.shape[1], tangents
    most = max(octant.lines for octant in octants)
    maxima = np.empty(
        [-(-size // RUN) for size in (sight.bottom - sight.top, sight.right - sight.left)], np.float32
    )
    with timed("walk runs"):
        spread(_block_maxima, len(maxima), sight, ground.heights, maxima, chunks_per_thread=1)
        spread(_walk_runs, most, most, maxima, *arguments)
    with timed("see cells"):
        spread(_see_blocks, len(maxima), maxima, *arguments, ground.values)


@kernel
def _block_maxima(start: int, stop: int, sight: Sight, heights: np.ndarray, maxima: np.ndarray) -> None:
    """Of the box, in blocks of `RUN` cells a side."""
    tops = np.empty(maxima.shape[1] * RUN, np.float32)
    for y in range(start, stop):
        tops[:] = -np.inf
        for row in range(sight.top + y * RUN, min(sight.top + (y + 1) * RUN, sight.bottom)):
            for i in range(sight.right - sight.left):
                tops[u64(i)] = higher(tops[u64(i)], heights[row, u64(sight.left + i)])
        for x in range(maxima.shape[1]):
            maxima[y, x] = tops[x * RUN : (x + 1) * RUN].max()


@inline
def _highest(maxima: np.ndarray, sight: Sight, octant: Any, steps: tuple, lanes: tuple) -> np.float32:
    """No cell between these steps and these lanes is higher."""
    rows, columns = (steps, lanes) if octant.by_rows else (lanes, steps)
    down, across = octant.step_stride, octant.lane_stride
    down, across = (down, across) if octant.by_rows else (across, down)
    row, column = octant.row - sight.top, octant.column - sight.left
    north, south = rows if down > 0 else (-rows[1], -rows[0])
    west, east = columns if across > 0 else (-columns[1], -columns[0])
    top = np.float32(-np.inf)
    for y in range((row + north) // RUN, (row + south) // RUN + 1):
        for x in range((column + west) // RUN, (column + east) // RUN + 1):
            top = higher(top, maxima[u64(y), u64(x)])
    return top


@kernel
def _walk_runs(
    start: int,
    stop: int,
    most: int,
    maxima: np.ndarray,
    octants: np.ndarray,
    sight: Sight,
    cells: np.ndarray,
    columns: int,
    tangents: np.ndarray,
) -> None:
    """Takes the same share of each octant's lines."""
    for octant in octants:
        begin, end = octant.lines * start // most, octant.lines * stop // most
        drifts = np.empty(end - begin)
        for index in range(begin, end):
            drifts[index - begin] = formulas.drift_of(octant, index)
        for run in range(octant.runs):
            first = run * RUN
            for index in range(begin, end):
                drift, entry = drifts[index - begin], octant.start + run * octant.lines + index
                offset, top = octant.eye_lane - octant.eye_step * drift, -math.inf
                known = tangents[entry - octant.lines, 1] if run else -math.inf
                near_m, lane = formulas.metres(octant, first - octant.eye_step, drift), offset + first * drift
                if near_m <= sight.reach_m and lane < octant.lanes:
                    lanes = int(lane), min(int(lane + RUN * drift) + 1, octant.lanes - 1)
                    rise = _highest(maxima, sight, octant, (first, first + RUN), lanes) - sight.eye_m
                    metres = (
                        near_m if rise > 0 else formulas.metres(octant, first + RUN - octant.eye_step, drift)
                    )
                    top = rise / metres - sight.fall_per_m2 * near_m if run else math.inf
                if top > known:
                    line = 0, 0, offset, drift, sight.eye_m, sight.slack_m, 0.0, 0.0
                    top = _walk(cells, columns, octant, sight.fall_per_m2, line, first, first + RUN)
                tangents[entry, 0], tangents[entry, 1] = top, higher(known, top)


@kernel
def _see_blocks(
    start: int,
    stop: int,
    maxima: np.ndarray,
    octants: np.ndarray,
    sight: Sight,
    cells: np.ndarray,
    columns: int,
    tangents: np.ndarray,
    values: np.ndarray,
) -> None:
    for y in range(start, stop):
        for x in range(maxima.shape[1]):
            top, left = sight.top + y * RUN, sight.left + x * RUN
            if _is_sunk(octants, sight, tangents, top, left, maxima[y, x]):
                continue
            for row in range(top, min(top + RUN, sight.bottom)):
                for column in range(left, min(left + RUN, sight.right)):
                    own = row == sight.own_row and column == sight.own_column
                    if own or _sees(octants, sight, cells, columns, tangents, row, column):
                        values[u64(row), u64(column)] += 1


@inline
def _place(octants: np.ndarray, row: int, column: int) -> tuple[int, int, int]:
    """A cell's octant, step and lane."""
    quadrant = 4 * (row >= octants[0].row) + 2 * (column >= octants[0].column)
    upright = octants[u64(quadrant + 1)]
    down, across = abs(row - upright.row), abs(column - upright.column)
    by_rows = down - upright.eye_step >= across - upright.eye_lane
    return (quadrant + 1, down, across) if by_rows else (quadrant, across, down)


@inline
def _is_sunk(
    octants: np.ndarray, sight: Sight, tangents: np.ndarray, top: int, left: int, highest: float
) -> bool:
    """Whether a block is in one octant, and all of it below the horizon of every line that passes it."""
    which, step, lane = _place(octants, top, left)
    for down, across in (0, RUN - 1), (RUN - 1, 0), (RUN - 1, RUN - 1):
        other, other_step, other_lane = _place(octants, top + down, left + across)
        if other != which:
            return False
        step, lane = min(step, other_step), min(lane, other_lane)
    octant, run = octants[u64(which)], (step - NEAR) // RUN
    if run < 1:
        return False
    near, side = step - octant.eye_step, lane - octant.eye_lane
    far, far_side = near + RUN - 1, side + RUN - 1
    near_m, rise = formulas.metres(octant, near, side / near), highest + sight.target_m - sight.eye_m
    metres = near_m if rise > 0 else formulas.metres(octant, far, far_side / far)
    tangent = rise / metres - sight.fall_per_m2 * near_m
    first = min(int(formulas.line_of(octant, side / far)), octant.lines - 2)
    for line in range(first, min(int(formulas.line_of(octant, far_side / near)) + 2, octant.lines)):
        if not tangents[u64(octant.start + (run - 1) * octant.lines + line), 1] > tangent:
            return False
    return True


@inline
def _sees(
    octants: np.ndarray,
    sight: Sight,
    cells: np.ndarray,
    columns: int,
    tangents: np.ndarray,
    row: int,
    column: int,
) -> bool:
    which, step, lane = _place(octants, row, column)
    octant, own = octants[u64(which)], np.float64(cells[u64(row * columns + column)])
    drift = (lane - octant.eye_lane) / (step - octant.eye_step)
    metres = formulas.metres(octant, step - octant.eye_step, drift)
    if own != own or metres > sight.reach_m:
        return False
    tangent = (own - sight.eye_m + sight.target_m) / metres - sight.fall_per_m2 * metres
    beside = octant.start + min(int(formulas.line_of(octant, drift)), octant.lines - 2)
    run, last = max(step - NEAR, 0) // RUN, step
    pair = beside + (run - 1) * octant.lines
    if run and tangents[u64(pair), 1] > tangent and tangents[u64(pair + 1), 1] > tangent:
        return False
    line = step, lane, 0.0, drift, own, sight.target_m + sight.slack_m, metres, tangent
    while run >= 0:
        if _walk(cells, columns, octant, sight.fall_per_m2, line, run * RUN, last) > 0:
            return False
        run = _run_in_the_way(tangents, beside, octant.lines, run, tangent)
        last = (run + 1) * RUN
    return True


@inline
def _run_in_the_way(tangents: np.ndarray, beside: int, lines: int, before: int, tangent: float) -> int:
    """The last that is steeper on line `beside` or the next, or -1."""
    for run in range(before - 1, -1, -1):
        a, b = u64(beside + run * lines), u64(beside + run * lines + 1)
        if higher(tangents[a, 1], tangents[b, 1]) <= tangent:
            break
        if higher(tangents[a, 0], tangents[b, 0]) > tangent:
            return run
    return -1


@inline
def _walk(
    cells: np.ndarray, columns: int, octant: Any, fall: float, line: tuple, first: int, last: int
) -> float:
    line_step, line_lane, offset, drift, base, lift, metres, tangent = line
    begin, per_drift = higher(float(first), octant.eye_step), 1 / drift
    start_m = formulas.metres(octant, begin - octant.eye_step, drift)
    far_m = metres if last == line_step else formulas.metres(octant, last - octant.eye_step, drift)
    pace, stop = (far_m - start_m) / (last - begin), float(last - line_step)
    at, step = begin - line_step, float(first - line_step)
    lane = np.floor(offset + at * drift)
    index = line_lane + int(lane)
    cell = octant.row * columns + octant.column + first * octant.step_stride + index * octant.lane_stride
    near, far, near_next, far_next = _patch(cells, octant, cell, index)
    here, beside = formulas.between(near, far, at - step), formulas.between(near_next, far_next, at - step)
    back, climb = metres - start_m, tangent + 2 * fall * metres
    start = (
        formulas.between(here, beside, offset + at * drift - lane)
        - base
        - lift
        + back * (climb - fall * back)
    )
    top = -math.inf
    while step < stop:
        near, far, near_next, far_next = _patch(cells, octant, cell, index)
        crossing = (lane + 1 - offset) * per_drift
        turns, goes_on = crossing <= step + 1, not crossing < step + 1
        to = crossing if turns else step + 1
        share = to - step if turns else offset + to * drift - lane
        end_m = higher(1e-9, far_m - (stop - to) * pace)
        back = metres - end_m
        land = formulas.between(near_next if turns else far, far_next, share)
        end = land - base - lift + back * (climb - fall * back)
        bend = ((far_next - far - (near_next - near)) * drift - fall * pace * pace) * (to - at) ** 2
        top = formulas.steepest(top, start, end, bend, start_m, end_m)
        at, start, start_m = to, end, end_m
        step, lane, index = step + goes_on, lane + turns, index + turns
        cell += goes_on * octant.step_stride + turns * octant.lane_stride
    return top


@inline
def _patch(cells: np.ndarray, octant: Any, cell: int, lane: int) -> tuple[float, float, float, float]:
    near = far = near_next = far_next = math.nan
    if u64(lane) < u64(octant.lanes):
        near, far = cells[u64(cell)], cells[u64(cell + octant.step_stride)]
    if u64(lane + 1) < u64(octant.lanes):
        cell += octant.lane_stride
        near_next, far_next = cells[u64(cell)], cells[u64(cell + octant.step_stride)]
    return near, far, near_next, far_next
