"""Variations that cut a pattern out of a square, by hiding points."""

from math import copysign, cos, floor, sin

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.variations.painting import at_cell, clipped, in_square, seeded_origin, sine_hashes
from skiagraph.flame.variations.registry import Whole, variation


@variation(author="Jesus Sosa")
def cut_fun(
    z: complex,
    w: float,
    total: complex,
    seed: Whole = 1000,
    mode: Whole = 1,
    zoom: float = 10,
    invert: Whole = 0,
) -> Point:
    """Cuts random squares out of a grid, and rounds the corners that are left."""
    x0, y0 = seeded_origin(seed)
    hashes = sine_hashes(12.9898 * floor(x0) + 78.233 * floor(y0), 12.9898, 78.233, 43758.5453)
    middle = 0.5 + 0.5j if mode >= 1 else 0j
    point = in_square() if mode >= 1 else z
    place = zoom * (point + middle) + complex(x0 % 1, y0 % 1)
    i, j = floor(place.real), floor(place.imag)
    d = place - complex(i + 0.5, j + 0.5)
    m, n = i + copysign(1, d.real), j + copysign(1, d.imag)
    around = min(at_cell(hashes, m, j), at_cell(hashes, i, n), at_cell(hashes, m, n))
    cut = (at_cell(hashes, i, j) >= 0.5 or (abs(d) > 0.505 and around >= 0.5)) != (invert >= 1)
    return Point(w * (-middle if cut else point) - total, hidden=cut)


def _row_edge(row: float) -> float:
    """Solves y + sin(1.6 y) / 10 = row, by Newton's method."""
    y = row
    for _ in range(2):
        y -= (y + sin(1.6 * y) / 10 - row) / (1 + 0.16 * cos(1.6 * y))
    return y


@variation(author="Jesus Sosa")
def cut_tileillusion(
    z: complex,
    w: float,
    total: complex,
    time: float = 0,
    mode: Whole = 1,
    zoom: float = 15,
    invert: Whole = 0,
) -> Point:
    """Cuts out the café wall illusion: rows of tiles that seem to slope."""
    point = in_square() if mode >= 1 else z
    place = clipped(zoom, 0.1, 50) * point
    level = place.imag + sin(1.6 * place.imag) / 10
    row = floor(level)
    column = floor(place.real / (_row_edge(row + 1) - _row_edge(row)) + (time if row % 2 else -time))
    cut = (level - row > 0.05 and (row + column) % 2 == 1) == (invert >= 1)
    return Point((0j if cut else w * point) - total, hidden=cut)
