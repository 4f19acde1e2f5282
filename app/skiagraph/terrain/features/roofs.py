"""Sums over the cells of polygons, which hold for a roof in a surface model.

A cell counts by the exact share of it that the polygon covers. But a footprint's rim may be wall or street,
and a cell on a ridge has the slope of neither face. Such a cell hands its share to the nearest that are
sound: those that are joined to the polygon's middle without a step, and whose slope is that of a plane
through their neighbours.
"""

import math

import numpy as np
from numba import float32 as f32

from skiagraph.core.jit import compile_formulas, kernel
from skiagraph.terrain.sunlight import formulas

compile_formulas(formulas)

PLAN, SLOPED, WEIGHT, TILTED, TILT, STEEP, EAST, NORTH, AXIS_EAST, AXIS_NORTH, VALUE, MONTHS = range(12)
"""The columns of the sums. PLAN and SLOPED are the areas that have data. VALUE and the MONTHS are over
WEIGHT, and TILT over TILTED. EAST and NORTH are the way downhill, and the AXIS is that at twice the azimuth,
so that opposite faces add up: both are over STEEP."""

_RIM_M = 1.0
"""How far a footprint may be off its roof, or a cell if that is more."""
_JOINED = math.tan(math.radians(62))
_WALL = math.tan(math.radians(70))
_IN_PLANE = formulas.STEP_FROM / 4
_MARGIN = 2
"""Empty cells round each window, so that no neighbour needs a test."""


@kernel
def _covered(
    corners: np.ndarray, last: np.ndarray, left: int, top: int, wide: int, cover: np.ndarray
) -> None:
    """Each piece of an edge adds the area to its right, so outer rings must run up their left sides."""
    for n in range(len(corners) - 1):
        if last[n]:
            continue
        x, y = corners[n, 0] + 0.5 - left, corners[n, 1] + 0.5 - top
        dx, dy = corners[n + 1, 0] - corners[n, 0], corners[n + 1, 1] - corners[n, 1]
        to_column = (math.floor(x) + (dx > 0) - x) / dx if dx else math.inf
        to_row = (math.floor(y) + (dy > 0) - y) / dy if dy else math.inf
        done = 0.0
        while done < 1:
            end = min(to_column, to_row, 1.0)
            middle_x, middle_y = x + dx * (done + end) / 2, y + dy * (done + end) / 2
            cell, beyond = int(middle_y) * wide + int(middle_x), middle_x - int(middle_x)
            cover[cell] -= dy * (end - done) * (1 - beyond)
            cover[cell + 1] -= dy * (end - done) * beyond
            if to_column <= to_row:
                to_column += 1 / abs(dx)
            else:
                to_row += 1 / abs(dy)
            done = end
    running = 0.0
    for cell in range(len(cover)):
        running = running + cover[cell] if cell % wide else 0.0
        cover[cell] = running if running > 1e-9 else 0.0


@kernel
def _on_roof(
    cover: np.ndarray, z: np.ndarray, wide: int, dy: float, dx: float, queue: np.ndarray
) -> np.ndarray:
    """The cells that lie well inside, and those of the rim that are joined to them without a step."""
    count = len(cover)
    depth, deepest = np.zeros(count), 0.0  # in cells, from the outline to a cell's far side
    for way in (1, -1):
        for n in range(count):
            cell = n if way > 0 else count - 1 - n
            if cover[cell] > 0:
                before = cell - way * wide
                found = cover[cell] + min(
                    depth[cell - way], depth[before - 1], depth[before], depth[before + 1]
                )
                depth[cell] = found if way > 0 else min(found, depth[cell])
                if way < 0 and z[cell] == z[cell]:
                    deepest = max(deepest, depth[cell])
    deep = min(deepest, 0.51 + max(1.0, _RIM_M / min(dx, dy))) * (1 - 1e-6)
    roof, found = np.zeros(count, np.bool_), 0
    for cell in range(count):
        if cover[cell] > 0 and depth[cell] >= deep and z[cell] == z[cell]:
            roof[cell], queue[found] = True, cell
            found += 1
    while found:
        found -= 1
        cell = queue[found]
        for step in (-1, 1, -wide, wide):
            other, run = cell + step, dx if abs(step) == 1 else dy
            if not roof[other] and cover[other] >= 0.5 and abs(z[other] - z[cell]) < _JOINED * run:
                roof[other], queue[found] = True, other
                found += 1
    return roof


@kernel
def _in_plane(z: np.ndarray, roof: np.ndarray, cell: int, step: int, rise: float, run: float) -> bool:
    """Whether three of the roof's cells in a line, this among them, rise as this one does."""
    for middle in (cell, cell - step, cell + step):
        if roof[middle - step] and roof[middle] and roof[middle + step]:
            behind, ahead = (z[middle] - z[middle - step]) / run, (z[middle + step] - z[middle]) / run
            if max(abs(behind - rise), abs(ahead - rise)) < max(_IN_PLANE, abs(rise) / 8):
                return True
    return False


@kernel
def _under_ridge(z: np.ndarray, roof: np.ndarray, cell: int, step: int, rise: float, run: float) -> bool:
    """Whether the roof rises from this cell to the next as this one does, and falls as steeply beyond."""
    uphill = step if rise > 0 else -step
    if not (roof[cell + uphill] and roof[cell + 2 * uphill]):
        return False
    up, down = (z[cell + uphill] - z[cell]) / run, (z[cell + 2 * uphill] - z[cell + 3 * uphill]) / run
    return abs(up - abs(rise)) < up / 3 and abs(up - down) < up / 2


@kernel
def _handed_on(shares: np.ndarray, sound: np.ndarray, wide: int, queue: np.ndarray) -> np.ndarray:
    """Each share flows to the nearest sound cells, in equal parts where several are as near."""
    count = len(shares)
    away, kept, found, n = np.empty(count, np.int32), np.empty(count), 0, 0
    for cell in range(count):
        away[cell], kept[cell] = 0 if sound[cell] else -1, shares[cell]
        if not (wide <= cell < count - wide and 0 < cell % wide < wide - 1):
            away[cell] = -2
        elif sound[cell]:
            queue[found] = cell
            found += 1
    while n < found:
        for step in (-1, 1, -wide, wide):
            if away[queue[n] + step] == -1:
                away[queue[n] + step], queue[found] = away[queue[n]] + 1, queue[n] + step
                found += 1
        n += 1
    for n in range(found - 1, -1, -1):
        cell, nearer = queue[n], 0
        if away[cell] and kept[cell]:
            for step in (-1, 1, -wide, wide):
                nearer += away[cell + step] == away[cell] - 1
            for step in (-1, 1, -wide, wide):
                if away[cell + step] == away[cell] - 1:
                    kept[cell + step] += kept[cell] / nearer
            kept[cell] = 0
    return kept


@kernel
def sum_polygons(
    start: int,
    stop: int,
    corners: np.ndarray,
    last: np.ndarray,
    firsts: np.ndarray,
    windows: np.ndarray,
    heights: np.ndarray,
    cell_sizes: np.ndarray,
    values: np.ndarray,
    months: np.ndarray,
    on_slope: bool,
    sums: np.ndarray,
) -> None:
    """The polygons lie within the map. `last` marks each ring's end among `corners`, `firsts` has where each
    polygon starts, and `windows` its first and last column and row. `on_slope`: the values are for a unit of
    the sloping surface, so they are only as sound as the slopes.
    """
    for n in range(start, stop):
        left, top, total = windows[n, 0] - _MARGIN, windows[n, 1] - _MARGIN, sums[n]
        wide, high = windows[n, 2] + _MARGIN + 1 - left, windows[n, 3] + _MARGIN + 1 - top
        count = wide * high
        cover, shares, z = np.zeros(count), np.zeros(count), np.empty(count, f32)
        _covered(corners[firsts[n] : firsts[n + 1]], last[firsts[n] : firsts[n + 1]], left, top, wide, cover)
        for cell in range(count):
            row, column = top + cell // wide, left + cell % wide
            on_map = 0 <= row < heights.shape[0] and 0 <= column < heights.shape[1]
            z[cell] = heights[row, column] if on_map else f32(np.nan)
        queue, middle = np.empty(count, np.int64), (windows[n, 1] + windows[n, 3]) // 2
        roof = _on_roof(cover, z, wide, cell_sizes[middle, 0], cell_sizes[middle, 1], queue)

        east, south = np.zeros(count), np.zeros(count)
        gentle, plane, any_gentle, any_plane = (
            np.zeros(count, np.bool_),
            np.zeros(count, np.bool_),
            False,
            False,
        )
        for cell in range(count):
            row, column = top + cell // wide, left + cell % wide
            if not (cover[cell] > 0 and z[cell] == z[cell] and values[row, column] == values[row, column]):
                roof[cell] = False
            else:
                shares[cell] = cover[cell] * cell_sizes[row, 0] * cell_sizes[row, 1]
        for cell in range(count):
            if roof[cell]:
                dy, dx = cell_sizes[top + cell // wide, 0], cell_sizes[top + cell // wide, 1]
                east[cell] = formulas.slope(z[cell - 1], z[cell], z[cell + 1], f32(1 / dx))
                south[cell] = formulas.slope(z[cell - wide], z[cell], z[cell + wide], f32(1 / dy))
                gentle[cell] = math.hypot(east[cell], south[cell]) < _WALL
                plane[cell] = (
                    gentle[cell]
                    and _in_plane(z, roof, cell, np.int64(1), east[cell], dx)
                    and _in_plane(z, roof, cell, wide, south[cell], dy)
                )
                any_gentle, any_plane = any_gentle or gentle[cell], any_plane or plane[cell]
        sound = (plane if any_plane else gentle if any_gentle else roof).copy()
        # A face that is two cells wide has no plane, and only its lower cells have its slope.
        for cell in range(count):
            if any_plane and gentle[cell] and not plane[cell]:
                dy, dx = cell_sizes[top + cell // wide, 0], cell_sizes[top + cell // wide, 1]
                alone = True
                for middle in (cell - wide, cell, cell + wide):
                    alone = alone and not (plane[middle - 1] or plane[middle] or plane[middle + 1])
                for step, rise, run in ((np.int64(1), east[cell], dx), (wide, south[cell], dy)):
                    alone = alone and (
                        _in_plane(z, roof, cell, step, rise, run)
                        or _under_ridge(z, roof, cell, step, rise, run)
                    )
                sound[cell] = alone
        by_slope = _handed_on(shares, sound, wide, queue)
        by_value = by_slope if on_slope else _handed_on(shares, roof, wide, queue)

        for cell in range(count):
            if not roof[cell]:
                continue
            # What is all wall counts as level, and has no tilt.
            p, q = (east[cell], south[cell]) if any_gentle else (0.0, 0.0)
            plan, steep = by_slope[cell], math.hypot(p, q)
            area = plan * math.sqrt(1 + steep * steep)
            total[PLAN] += plan
            total[SLOPED] += area
            total[TILTED] += area * any_gentle
            total[TILT] += area * math.atan(steep)
            if steep:
                total[STEEP] += plan * steep
                total[EAST] -= plan * p
                total[NORTH] += plan * q
                total[AXIS_EAST] -= plan * 2 * p * q / steep
                total[AXIS_NORTH] += plan * (q * q - p * p) / steep
            if weight := area if on_slope else by_value[cell]:
                row, column = top + cell // wide, left + cell % wide
                total[WEIGHT] += weight
                total[VALUE] += weight * values[row, column]
                for month in range(len(months)):
                    total[MONTHS + month] += weight * months[month, row, column]
