"""Every cell's horizon on the CPU: the twin of `kernels/skylines.cu`, which explains it.

The inner loops run across neighbouring lines, which all take the same turns, so they compile to vector code.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import float32 as f32
from numba import uint64 as u64

from skiagraph.core.jit import compile_formulas, higher, inline, kernel
from skiagraph.core.parallel import spread
from skiagraph.core.timing import timed
from skiagraph.terrain.cpu.surroundings import rim_point
from skiagraph.terrain.sunlight import formulas
from skiagraph.terrain.sunlight.skylines import (
    BORDER,
    OWN_STEPS,
    PACE_BITS,
    SLOPES,
    Outlook,
    Patch,
    Sector,
    sector_towards,
)
from skiagraph.terrain.surroundings import Beyond, Rim

compile_formulas(formulas)

_LINES = 128  # that a thread takes through the map together
_ONE, _HULL = 1 << PACE_BITS, len(SLOPES)
# The rows of a thread's scratch, each with a number for every line.
_EAST, _SOUTH, _ALONG, _CREST_ALONG, _CREST, _EYE, _RISE, _STEP_RISE, _LANE_RISE, _PER_LENGTH, _HULLS = range(
    11
)


class Skylines:
    at_once = 1

    def __init__(self, ground: Any) -> None:
        self._ground = ground
        upright = np.pad(ground.heights, BORDER, constant_values=np.nan)
        self._bordered = upright.T.flatten(), upright.ravel()
        self._sizes = np.array(ground.surface.row_cell_size_m.T, np.float32, order="C")

    def add(
        self, outlook: Outlook, azimuths: np.ndarray, tables: np.ndarray, beyond: Sequence[Beyond]
    ) -> None:
        sloping = (self._ground.bare or self._ground).skylines._bordered
        sums = self._ground.sums.reshape(outlook.bands, -1)
        for azimuth, table, far in zip(azimuths, tables, beyond, strict=True):
            sector, patches = sector_towards(self._ground.surface, azimuth)
            arguments = (
                outlook,
                sector,
                patches,
                table,
                *far,
                self._sizes,
                self._bordered[sector.by_rows],
                sloping[sector.by_rows],
                sums,
            )
            with timed("sweep horizons"):
                spread(sweep_lines, -(-sector.lines // _LINES), *arguments)


@kernel
def sweep_lines(
    start: int,
    stop: int,
    outlook: Outlook,
    sector: Sector,
    patches: np.ndarray,
    table: np.ndarray,
    rim: Rim,
    rim_points: np.ndarray,
    sizes: np.ndarray,
    heights: np.ndarray,
    bare: np.ndarray,
    sums: np.ndarray,
) -> None:
    steps, lanes = (outlook.rows, outlook.columns) if sector.by_rows else (outlook.columns, outlook.rows)
    pitch, work = lanes + 2 * BORDER, np.ones((_HULLS + 2 * _HULL, _LINES), f32)
    found, own_sizes = np.empty((5, _LINES), f32), np.ones((2, _LINES), f32)
    for line in range(sector.first_line + start * _LINES, sector.first_line + stop * _LINES, _LINES):
        entered = 0, 0
        for n in range(steps):
            step = n if sector.sense > 0 else steps - 1 - n
            place = (step - sector.anchor) * sector.pace
            shift = (place + _ONE // 2) >> PACE_BITS
            lane = line + shift
            low, high = max(-lane, 0), min(lanes - lane, _LINES)
            if low >= high:
                continue
            # Whole vectors cost less than the remainders of loops, and the border makes them safe.
            span = u64(low & -8), u64(high + 7 & -8)
            cell, off = (step + BORDER) * pitch + BORDER + lane, f32((place - shift * _ONE) / _ONE)
            for x in range(low, high):
                row = step if sector.by_rows else lane + x
                own_sizes[0, x], own_sizes[1, x] = sizes[1 - sector.by_rows, row], sizes[sector.by_rows, row]
            _stand(work, span, outlook, sector, bare, cell, pitch, step, lane, off, own_sizes)
            for x in range(low, min(high, entered[0])):
                _enter(work, x, sector, rim, rim_points)
            for x in range(max(low, entered[1]), high):
                _enter(work, x, sector, rim, rim_points)
            entered = low, high
            _look_far(work, span, outlook, sector, heights, cell - shift, pitch, place)
            _look_near(work[_RISE], span, outlook, sector, patches, heights, cell, pitch)
            for k in range(span[0], span[1]):
                along, aside = work[_STEP_RISE, k], work[_LANE_RISE, k]
                found[0, k], found[1, k], found[2, k], found[3, k], found[4, k] = formulas.reception(
                    outlook,
                    sector,
                    work[_RISE, k] * work[_PER_LENGTH, k],
                    heights[u64(cell) + k],
                    aside if sector.by_rows else along,
                    along if sector.by_rows else aside,
                    work[_EAST, k],
                    work[_SOUTH, k],
                )
            first, stride = (step * lanes + lane, 1) if sector.by_rows else (lane * steps + step, steps)
            for x in range(low, high):
                if heights[u64(cell + x)] == heights[u64(cell + x)]:
                    _take(sums, u64(first + x * stride), outlook, table, found, u64(x))


@inline
def _stand(
    work: np.ndarray,
    span: tuple,
    outlook: Outlook,
    sector: Sector,
    heights: np.ndarray,
    cell: int,
    pitch: int,
    step: int,
    lane: int,
    off: float,
    sizes: np.ndarray,
) -> None:
    """Where each cell is, how it slopes, and its eye on the line."""
    lane_along = outlook.dx * sector.east if sector.by_rows else outlook.dy * sector.south
    for k in range(span[0], span[1]):
        across, own, step_m, lane_m = (
            f32(np.int32(lane) + np.int32(k)),
            heights[u64(cell) + k],
            sizes[0, k],
            sizes[1, k],
        )
        east_m = ((across if sector.by_rows else f32(step)) - outlook.centre_column) * outlook.dx
        south_m = ((f32(step) if sector.by_rows else across) - outlook.centre_row) * outlook.dy
        along = east_m * sector.east + south_m * sector.south + off * lane_along
        rise = formulas.slope(heights[u64(cell - 1) + k], own, heights[u64(cell + 1) + k], f32(1) / lane_m)
        work[_EAST, k], work[_SOUTH, k], work[_ALONG, k], work[_LANE_RISE, k] = east_m, south_m, along, rise
        work[_EYE, k] = own + outlook.above + off * lane_m * rise - outlook.fall_per_m2 * along * along
    for k in range(span[0], span[1]):
        before, own, after = (
            heights[u64(cell - pitch) + k],
            heights[u64(cell) + k],
            heights[u64(cell + pitch) + k],
        )
        step_m, aside_m = sizes[0, k], sector.drift * sizes[1, k]
        work[_STEP_RISE, k] = formulas.slope(before, own, after, f32(1) / step_m)
        work[_PER_LENGTH, k] = f32(1) / np.sqrt(step_m * step_m + aside_m * aside_m)


@inline
def _enter(work: np.ndarray, x: int, sector: Sector, rim: Rim, points: np.ndarray) -> None:
    for m in range(_HULL):
        point = work[_ALONG, x] + sector.length, f32(-1e30)
        if len(points):
            point = rim_point(rim, points, m, work[_EAST, x], work[_SOUTH, x])
        work[_HULLS + 2 * m, x], work[_HULLS + 2 * m + 1, x] = point


@inline
def _look_far(
    work: np.ndarray,
    span: tuple,
    outlook: Outlook,
    sector: Sector,
    heights: np.ndarray,
    line: int,
    pitch: int,
    place: int,
) -> None:
    there, ahead = place - sector.sense * OWN_STEPS * sector.pace, -sector.sense * pitch
    left, before = there >> PACE_BITS, (there - sector.sense * sector.pace) >> PACE_BITS
    share = f32((there & _ONE - 1) / _ONE)
    since = f32(np.nan if left == before else abs(max(left, before) - left - share) / sector.drift)
    here, crossed = line + OWN_STEPS * ahead + left, line + OWN_STEPS * ahead + max(left, before)
    for k in range(span[0], span[1]):
        beside, behind = heights[u64(here + 1) + k], heights[u64(crossed + ahead) + k]
        crest, back = formulas.line_crest(
            heights[u64(here) + k], beside, share, heights[u64(crossed) + k], behind, since
        )
        along = work[_ALONG, k] + (f32(OWN_STEPS) + back) * sector.length
        work[_CREST_ALONG, k], work[_CREST, k] = along, crest - outlook.fall_per_m2 * along * along
        work[_RISE, k] = -1e30
    for m in range(_HULL):
        slope, alongs, tops = SLOPES[m], work[_HULLS + 2 * m], work[_HULLS + 2 * m + 1]
        for k in range(span[0], span[1]):
            along, top, new_along, new_top = alongs[k], tops[k], work[_CREST_ALONG, k], work[_CREST, k]
            touches = new_top - top >= slope * (new_along - along)
            alongs[k] = along = new_along if touches else along
            tops[k] = top = new_top if touches else top
            work[_RISE, k] = higher(work[_RISE, k], (top - work[_EYE, k]) / (along - work[_ALONG, k]))
    for k in range(span[0], span[1]):
        work[_RISE, k] = (work[_RISE, k] + f32(2) * outlook.fall_per_m2 * work[_ALONG, k]) * sector.length


@inline
def _look_near(
    rise: np.ndarray,
    span: tuple,
    outlook: Outlook,
    sector: Sector,
    patches: np.ndarray,
    heights: np.ndarray,
    cell: int,
    pitch: int,
) -> None:
    ahead, aside = -sector.sense * pitch, -sector.sense * np.sign(sector.pace)
    bow, above = outlook.fall_per_m2 * sector.length * sector.length, outlook.above
    for n in range(sector.patches):
        patch = Patch(patches[n, 0], patches[n, 1], patches[n, 2], patches[n, 3])
        corner = cell + int(patch.step) * ahead + int(patch.lane) * aside
        for k in range(span[0], span[1]):
            own = heights[u64(cell) + k]
            a, b = heights[u64(corner) + k] - own - above, heights[u64(corner + ahead) + k] - own - above
            c, d = (
                heights[u64(corner + aside) + k] - own - above,
                heights[u64(corner + ahead + aside) + k] - own - above,
            )
            rise[k] = higher(rise[k], formulas.steepest(patch, sector.drift, bow, a, b, c, d))


@inline
def _take(
    sums: np.ndarray, cell: int, outlook: Outlook, table: np.ndarray, found: np.ndarray, x: int
) -> None:
    at, level = u64(np.int32(found[0, x])), u64(min(np.int32(found[1, x]), max(outlook.levels - 2, 0)))
    for band in range(u64(outlook.bands)):
        light = _taken(table, band, level, at, found, x)
        if outlook.levels > 1:
            light += (found[1, x] - f32(level)) * (_taken(table, band, level + u64(1), at, found, x) - light)
        sums[band, cell] += np.rint(light * outlook.per_quantum) * outlook.quantum


@inline
def _taken(table: np.ndarray, band: int, level: int, at: int, found: np.ndarray, x: int) -> float:
    share, light = found[0, x] - f32(np.int32(at)), f32(0)
    for part in range(4):
        low, high = table[band, level, at, part], table[band, level, at + u64(1), part]
        light += (low + share * (high - low)) * (found[2 + part, x] if part < 3 else f32(1))
    return light
