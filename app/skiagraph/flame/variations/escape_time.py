"""Variations that scatter points over Mandelbrot and Julia sets."""

from math import floor, log10
from random import random
from typing import Any

import numpy as np

from skiagraph.flame.emitter.graph import MOST_TURNS
from skiagraph.flame.emitter.values import Point, prepared
from skiagraph.flame.variations.plane import squared
from skiagraph.flame.variations.registry import Mode, Whole, variation

_GRID = 400  # cells along each side of the map of mandelbrot's walk
_STARTS = 2**15


def _anywhere(low: complex, high: complex) -> complex:
    return low + complex((high - low).real * random(), (high - low).imag * random())


def _escape(z: complex, c: complex, most: float, power: int = 2) -> tuple[int, complex]:
    """How many steps take z out of the circle of radius 2, and where it is then."""
    steps = 0
    while squared(z) < 4 and steps < most:
        z, steps = z**power + c, steps + 1
    return steps, z


@prepared
def _haunts(
    most: float, xmin: float, xmax: float, ymin: float, ymax: float, skin: float, invert: float
) -> Any:
    """Where mandelbrot's walk is found in the long run: equally likely x and y, or 0 between two walks.

    A walk starts anywhere in a band round the set, and ends when it leaves that. So its density solves
    Poisson's equation there.
    """
    from scipy.sparse import diags_array, eye_array, kronsum
    from scipy.sparse.linalg import spsolve

    centres, size = (np.arange(_GRID) + 0.5) / _GRID, complex(xmax - xmin, ymax - ymin)
    c = (xmin + size.real * centres + 1j * (ymin + size.imag * centres[:, None])).ravel()
    # The main cardioid and the largest disc never escape, and would take nine tenths of the time.
    inside, turns = (
        (abs(1 - np.sqrt(1 - 4 * c)) < 1) | (abs(c + 1) < 0.25),
        min(max(int(most), 0), MOST_TURNS),
    )
    steps, left, z = inside * float(turns), np.flatnonzero(~inside), c[~inside]
    for _ in range(turns):
        left, z = left[staying := abs(z) < 2], z[staying]
        z = z * z + c[left]
        steps[left] += 1
    band = np.flatnonzero((steps < most) & (steps >= most * (1 - skin) / 10))
    if skin == 1 or not (len(band) and size.real and size.imag):
        return np.zeros(2 * _STARTS)
    bend = diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(_GRID, _GRID))
    spread = ((skin + 0.001) * _GRID) ** 2 / 24
    loss = kronsum(bend * spread / size.real**2, bend * spread / size.imag**2, "csr")[band][:, band]
    visits = 1 + spsolve(loss + 1e-9 * eye_array(len(band)), np.ones(len(band)))
    # For each fresh try: how many points begin within a walk, and how many outside one. A point has 10 tries.
    share = np.mean(steps >= most) if invert else len(band) / len(c)
    missed = (1 - share) ** 10
    idle = share * (1 if invert else missed) / (1 - missed) if share else 0.1
    weights = np.cumsum([idle, *visits / len(c) / (10 if invert else 1)])
    chosen = np.searchsorted(weights, (np.arange(_STARTS) + 0.5) / _STARTS * weights[-1])
    return np.r_[0, c[band]][chosen].view(float)


@variation(author="Jed Kelsey")
def mandelbrot(
    w: float,
    iter_: Whole = 100,
    xmin: float = -1.6,
    xmax: float = 1.6,
    ymin: float = -1.2,
    ymax: float = 1.2,
    invert: Whole = 0,
    skin: float = 0.012,
    cx: float = 0,
    cy: float = 0,
    max_points: Whole = -1,
    seed: Whole = 1234,
    rnd_z_range: float = 0,
) -> Point:
    """A random walk along the outside of the Mandelbrot set or, inverted, the set itself."""
    most, at = round(iter_), 2 * floor(_STARTS * random())
    haunts = _haunts(most, xmin, xmax, ymin, ymax, skin, invert >= 1)
    c = complex(haunts[at], haunts[at + 1])
    walking = squared(c) > 0
    for _ in range(8):
        step = (skin + 0.001) * complex(random() - 0.5, random() - 0.5)
        c = c + step if walking else _anywhere(complex(xmin, ymin), complex(xmax, ymax))
        steps, end = _escape(c, c, most)
        in_band = most * (1 - skin) / 10 <= steps < most
        walking, found = in_band and skin != 1, steps >= most if invert >= 1 else in_band
        if found:
            break
    point = c if found else (random() - 0.5) * (1e5 + 1e5j)
    return Point(w * (point + complex(cx * end.real, cy * end.imag)), rnd_z_range * random())


def _buddhabrot(
    low: complex, high: complex, c: complex, power: int, least: int, most: int
) -> tuple[complex, float, bool]:
    """A point of an escaping orbit, how far along that it is, and whether none was found."""
    for _ in range(max(floor(MOST_TURNS / (most + 2)) - 2, 1)):
        z, wanted = _anywhere(low, high), least + 1 + floor((most + 1 - least) * random())
        steps = _escape(z, c, most, power)[0]
        found = steps < most and wanted <= steps + 2  # so an orbit counts by its length
        if found:
            break
    for _ in range(wanted if found else 0):
        z = z**power + c
    return z, wanted / (steps + 2), not found


@variation(author="JWildfire")
def fract_julia_wf(
    z: complex,
    w: float,
    colour: float,
    max_iter: Whole = 100,
    xmin: float = -1,
    xmax: float = 1,
    ymin: float = -1.2,
    ymax: float = 1.2,
    buddhabrot_mode: Mode = 0,
    power: Mode = 2,
    xseed: float = 0.35,
    yseed: float = 0.09,
    direct_color: Whole = 1,
    scalez: float = 1,
    clip_iter_min: Whole = 4,
    clip_iter_max: Whole = -5,
    max_clip_iter: Whole = 3,
    buddhabrot_min_iter: Whole = 7,
    scale: float = 3.8,
    offsetx: float = 0,
    offsety: float = 0,
    offsetz: float = 0,
    z_fill: float = 0,
    z_logscale: Whole = 0,
    color_only: Whole = 0,
) -> Point:
    """A Julia set, coloured and raised by the time that its points take to escape."""
    low, high, c, most = complex(xmin, ymin), complex(xmax, ymax), complex(xseed, yseed), round(max_iter)
    size, offset, power = w * scale, complex(offsetx, offsety), max(power, 2)
    if buddhabrot_mode > 0:
        point, along, clipped = _buddhabrot(low, high, c, power, round(buddhabrot_min_iter), most)
        shade = min(max(colour + along, 0), 1)
        return Point(
            0j if clipped else size * (point + offset), 0, colour if clipped else shade, hidden=clipped
        )
    for _ in range(max(round(max_clip_iter), 1)):
        point = z if color_only > 0 else _anywhere(low, high)
        count = _escape(point, c, most - 1, power)[0] + 2  # JWildfire notices an escape late
        clipped = (clip_iter_max < 0 and count >= most + clip_iter_max) or count <= clip_iter_min
        if not clipped:
            break
    level = (count - random() * (random() < z_fill)) / most
    height = size * (scalez / 10 * (log10(1 + level) if z_logscale > 0 else level) + offsetz)
    shade = colour + count / most
    shade = min(max(shade - (shade > 1), 0), 1) if direct_color else colour
    if clipped:
        return Point(0j, 0, colour, hidden=True)
    return Point(0j if color_only > 0 else size * (point + offset), height, shade, hidden=False)
