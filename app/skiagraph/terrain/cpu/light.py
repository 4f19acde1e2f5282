"""What each cell makes of its own sun, on the CPU: the twin of `kernels/light.cu`."""

import numpy as np
from numba import float32 as f32

from skiagraph.core.jit import compile_formulas, higher, inline, kernel
from skiagraph.terrain.cpu.march import own_sun
from skiagraph.terrain.cpu.surroundings import rim_point
from skiagraph.terrain.ground import Lamp
from skiagraph.terrain.sunlight import formulas
from skiagraph.terrain.sunlight.rays import Sky
from skiagraph.terrain.surroundings import Rim

compile_formulas(formulas)


@inline
def _own_suns(tables: tuple, sky: Sky, row: int, beams: np.ndarray) -> None:
    by_row, by_column, air = tables
    sine, cosine = by_row[row, 0], by_row[row, 1]
    for x in range(beams.shape[1]):
        beams[0, x], beams[1, x], beams[2, x], beams[3, x] = own_sun(
            sky, air, f32(row), f32(np.int32(x)), sine, cosine, by_column[0, x], by_column[1, x]
        )


@kernel
def afar_rows(
    start: int,
    stop: int,
    tables: tuple,
    sky: Sky,
    heights: np.ndarray,
    fall: float,
    lowest: float,
    rim: Rim,
    points: np.ndarray,
    frame: tuple,
    shadows: np.ndarray,
) -> None:
    beams = np.empty((4, heights.shape[1]), f32)
    for row in range(start, stop):
        _own_suns(tables, sky, row, beams)
        for x in range(heights.shape[1]):
            shadows[row, x] = higher(
                shadows[row, x], formulas.limb_shadow(beams[2, x], fall, heights[row, x] - lowest)
            )
        centre_row, centre_column, dy, dx = frame
        for x in range(heights.shape[1] if len(points) else 0):
            east_m, south_m = (f32(x) - centre_column) * dx, (f32(row) - centre_row) * dy
            along, top = rim_point(rim, points, 0, east_m, south_m)
            over = formulas.far_shadow(beams[2, x], fall, east_m * rim.east + south_m * rim.south, along, top)
            shadows[row, x] = higher(shadows[row, x], over - heights[row, x])


@kernel
def shine_rows(
    start: int,
    stop: int,
    tables: tuple,
    sky: Sky,
    heights: np.ndarray,
    values: np.ndarray,
    out: np.ndarray,
    lamp: Lamp,
    lit_below: float,
    energy: bool,
) -> None:
    rows, columns = heights.shape
    near, beams = np.full((3, columns + 2), np.nan, f32), np.empty((4, columns), f32)
    for row in range(start, stop):
        _own_suns(tables, sky, row, beams)
        per_row, per_column = f32(1) / tables[0][row, 2], f32(1) / tables[0][row, 3]
        for n in range(3):
            inside = 0 <= row + n - 1 < rows
            source = min(max(row + n - 1, 0), rows - 1)
            for x in range(columns):
                near[n, x + 1] = heights[source, x] if inside else f32(np.nan)
        for x in range(columns):
            own, value = near[1, x + 1], values[row, x]
            p = formulas.slope(near[1, x], own, near[1, x + 2], per_column)
            q = formulas.slope(near[0, x + 1], own, near[2, x + 1], per_row)
            if lamp.rise_east == lamp.rise_east:
                p, q = lamp.rise_east, lamp.rise_south
            taken, away, level = formulas.incidence(p, q, beams[0, x], beams[1, x], beams[2, x])
            lit = value if lit_below != lit_below else f32(1) if value <= lit_below else f32(0)
            if energy:
                beam = lamp.sun * formulas.through_air(beams[3, x], own + lit_below) + lamp.sky
                out[row, x] += beam * lit * taken * level
            else:
                out[row, x] = (lamp.sun * lit * taken + lamp.sky * formulas.sky_glow(away)) * level + (
                    own - own
                )


@kernel
def tally_rows(
    start: int, stop: int, shadows: np.ndarray, out: np.ndarray, weight: float, above: float
) -> None:
    for row in range(start, stop):
        for x in range(out.shape[1]):
            out[row, x] += weight if shadows[row, x] <= above else f32(0)
