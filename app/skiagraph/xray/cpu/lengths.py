"""The length of rays in each label: the twin of `kernels/lengths.cu`."""

import math

import numpy as np

from skiagraph.core.jit import compile_formulas, kernel
from skiagraph.core.parallel import spread
from skiagraph.core.timing import timed
from skiagraph.xray import formulas
from skiagraph.xray.cpu.projection import HEADING, HEADING_MM, ORIGIN, at_pixel, inside
from skiagraph.xray.rays import BRICK, Rays
from skiagraph.xray.regions import Regions

compile_formulas(formulas)
_index = np.uint64  # an unsigned index needs no test for counting from the end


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
        spread(_walk, len(rays) * rays.rows, *arrays, corner, *scene, chunks_per_thread=16)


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
    (x0, y0, z0), (x1, y1, z1) = crop[0], crop[1]
    for line in range(first, stop):
        view, row = divmod(line, rows)
        matrix = matrices[view]
        for column in range(columns):
            ox, oy, oz = origin = at_pixel(matrix, ORIGIN, column, row)
            hx, hy, hz = heading = at_pixel(matrix, HEADING, column, row)
            t, end = inside(origin, heading, (ends[view, 0], ends[view, 1]), crop)
            a, b, c = at_pixel(matrix, HEADING_MM, column, row)
            mm, ix, iy, iz = math.sqrt(a * a + b * b + c * c), 1 / hx, 1 / hy, 1 / hz
            x, y = formulas.cell_at(ox + t * hx, x0, x1), formulas.cell_at(oy + t * hy, y0, y1)
            z = formulas.cell_at(oz + t * hz, z0, z1)
            picture, down, across = corner[0] + view, corner[1] + row, corner[2] + column
            index, since = np.int64(-1), t
            while True:
                within = t < end and x0 <= x < x1 and y0 <= y < y1 and z0 <= z < z1
                i, j, k = int(x), int(y), int(z)
                here = np.int64(indices[_index(k), _index(j), _index(i)]) if within else np.int64(-1)
                if here != index:
                    slot = slots[index]
                    if index >= 0 and t > since and slot >= 0:
                        if as_bits:
                            bits[slot // 32, picture, down, across] |= 1 << slot % 32
                        else:
                            lengths[slot, picture, down, across] += (t - since) * mm
                    index, since = here, t
                if not within:
                    break
                reach = float(reaches[_index(k // BRICK), _index(j // BRICK), _index(i // BRICK)])
                fx, fy = formulas.face_ahead(x, reach, hx), formulas.face_ahead(y, reach, hy)
                fz = formulas.face_ahead(z, reach, hz)
                tx, ty, tz = (
                    formulas.arrival(fx, ox, ix),
                    formulas.arrival(fy, oy, iy),
                    formulas.arrival(fz, oz, iz),
                )
                t = max(t, min(tx, ty, tz, end))
                x = formulas.next_cell(x, fx, ox + t * hx, hx, t - tx)
                y = formulas.next_cell(y, fy, oy + t * hy, hy, t - ty)
                z = formulas.next_cell(z, fz, oz + t * hz, hz, t - tz)
