"""The length of rays in each label: the twin of `kernels/lengths.cu`.

One ray's steps wait for one another, so a tile of rays steps together, in vector instructions.
"""

import math
from typing import Any

import numpy as np

from skiagraph.core.jit import compile_formulas, higher, inline, kernel
from skiagraph.core.parallel import spread
from skiagraph.core.timing import timed
from skiagraph.device import blocks
from skiagraph.xray import formulas
from skiagraph.xray.cpu.projection import HEADING, HEADING_MM, ORIGIN, at_pixel, inside
from skiagraph.xray.rays import BRICK, Rays
from skiagraph.xray.regions import Regions

compile_formulas(formulas)
_SIDE = 8
_LANES = _SIDE**2
# Where each value of the tile's rays starts, in one array: so the compiler sees that they do not overlap.
_CELL, _ORIGIN, _HEADING, _INVERSE = (3 * _LANES * n for n in range(4))
_T, _END, _SINCE, _MM, _REACH, _ALL = (_LANES * n for n in range(12, 18))
_index: Any = np.uint64  # an unsigned index needs no test for counting from the end


def add_lengths(
    regions: Regions,
    into: np.ndarray,
    corner: tuple[int, int, int],
    rays: Rays,
    slots: np.ndarray,
    crop: np.ndarray,
) -> None:
    """Add mm to `into`, which is (slots, views, rows, columns), from that view, row and column on.

    `slots` has a place for each of the regions' labels, or -1. In an array of uint32 a slot is a bit,
    which is set. Only voxels between the two corners of `crop` count.
    """
    scene = regions.indices, regions.reach, slots, crop, rays.matrices, rays.ends, rays.rows, rays.columns
    arrays = into.view(np.float32), into.view(np.uint32), into.dtype == np.uint32
    with timed("path lengths"):
        spread(_walk, len(rays) * blocks(rays.rows, _SIDE), *arrays, corner, *scene, chunks_per_thread=16)


@kernel
def _start(
    state: np.ndarray,
    lane: int,
    matrix: np.ndarray,
    ends: np.ndarray,
    column: int,
    row: int,
    crop: np.ndarray,
) -> None:
    origin, heading = at_pixel(matrix, ORIGIN, column, row), at_pixel(matrix, HEADING, column, row)
    t, end = inside(origin, heading, (ends[0], ends[1]), crop)
    for axis in range(3):
        at = axis * _LANES + lane
        state[_CELL + at] = formulas.cell_at(origin[axis] + t * heading[axis], crop[0, axis], crop[1, axis])
        state[_ORIGIN + at], state[_HEADING + at], state[_INVERSE + at] = (
            origin[axis],
            heading[axis],
            1 / heading[axis],
        )
    x, y, z = at_pixel(matrix, HEADING_MM, column, row)
    state[_T + lane], state[_END + lane], state[_MM + lane] = t, end, math.sqrt(x * x + y * y + z * z)


@inline
def _ahead(state: np.ndarray, at: int, reach: float) -> tuple[float, float]:
    face = formulas.face_ahead(state[_CELL + at], reach, state[_HEADING + at])
    return face, formulas.arrival(face, state[_ORIGIN + at], state[_INVERSE + at])


@inline
def _move(state: np.ndarray, at: int, t: float, ahead: tuple[float, float]) -> None:
    place = state[_ORIGIN + at] + t * state[_HEADING + at]
    state[_CELL + at] = formulas.next_cell(
        state[_CELL + at], ahead[0], place, state[_HEADING + at], t - ahead[1]
    )


@kernel
def _step(state: np.ndarray) -> None:
    for lane in range(_LANES):
        reach = state[_REACH + lane]
        x, y, z = (
            _ahead(state, lane, reach),
            _ahead(state, _LANES + lane, reach),
            _ahead(state, 2 * _LANES + lane, reach),
        )
        t = state[_T + lane] = higher(
            state[_T + lane], -higher(higher(-x[1], -y[1]), higher(-z[1], -state[_END + lane]))
        )
        _move(state, lane, t, x)
        _move(state, _LANES + lane, t, y)
        _move(state, 2 * _LANES + lane, t, z)


@kernel
def _walk(
    first: int,
    stop: int,
    lengths: np.ndarray,
    bits: np.ndarray,
    as_bits: bool,
    corner: tuple[int, int, int],
    indices: np.ndarray,
    reaches: np.ndarray,
    slots: np.ndarray,
    crop: np.ndarray,
    matrices: np.ndarray,
    ends: np.ndarray,
    rows: int,
    columns: int,
) -> None:
    (x0, y0, z0), (x1, y1, z1) = crop.astype(np.float32)
    state, held, walking = np.zeros(_ALL, np.float32), np.empty(_LANES, np.int64), np.empty(_LANES, np.int64)
    for band in range(first, stop):
        view, top = divmod(band, math.ceil(rows / _SIDE))
        for left in range(0, columns, _SIDE):
            count = 0
            for lane in range(_LANES):
                row, column = top * _SIDE + lane // _SIDE, left + lane % _SIDE
                if row < rows and column < columns:
                    _start(state, lane, matrices[view], ends[view], column, row, crop)
                    held[lane], walking[count] = -1, lane
                    count += 1
            while count:
                before, count = count, 0
                for n in range(before):
                    lane = walking[n]
                    x, y, z = state[lane], state[_LANES + lane], state[2 * _LANES + lane]
                    t, here = state[_T + lane], np.int64(-1)
                    if t < state[_END + lane] and x0 <= x < x1 and y0 <= y < y1 and z0 <= z < z1:
                        i, j, k, brick = _index(int(x)), _index(int(y)), _index(int(z)), _index(BRICK)
                        here, state[_REACH + lane] = (
                            np.int64(indices[k, j, i]),
                            reaches[k // brick, j // brick, i // brick],
                        )
                        walking[count] = lane
                        count += 1
                    if here == held[lane]:
                        continue
                    slot, mm = slots[held[lane]], (t - state[_SINCE + lane]) * state[_MM + lane]
                    if held[lane] >= 0 and slot >= 0 and mm > 0:
                        row, column = corner[1] + top * _SIDE + lane // _SIDE, corner[2] + left + lane % _SIDE
                        if as_bits:
                            bits[slot // 32, corner[0] + view, row, column] |= 1 << slot % 32
                        else:
                            lengths[slot, corner[0] + view, row, column] += mm
                    held[lane], state[_SINCE + lane] = here, t
                _step(state)
