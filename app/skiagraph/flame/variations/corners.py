"""Small copies of space at the corners of a cube or a hexagon. They also reshape the sum so far."""

from math import atan2, copysign, cos, floor, pi, sin, sqrt
from random import random

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.variations.plane import cis
from skiagraph.flame.variations.registry import variation


def _onset(w: float) -> float:
    return 2 * w if abs(w) <= 0.5 else 1


def _at_either_end(value: float, so_far: float, warp: float, fill: float, w: float) -> float:
    return (
        so_far + _onset(w) * warp * (fill * value - (1 - fill) * so_far) + copysign(0.5, random() - 0.5) * w
    )


@variation(author="Larry Berlin")
def cubic3D(
    z: complex, depth: float, w: float, total: complex, total_depth: float, program: str, stage: str,
    xpand: float = 0.25, style: float = 1,
) -> Point:  # fmt: skip
    """Puts a warped copy of space at each corner of a cube."""
    so_far, below = (total, total_depth) if program == "jwildfire" or stage == "sum" else (z, depth)
    fill = (xpand if abs(xpand) <= 1 else sqrt(xpand)) / 2
    bend = style if abs(style) <= 1 else (style + copysign(3, style)) / 4
    across, down = 1 - bend * (1 - cos(atan2(z.real, depth))), 1 - bend * (1 - sin(atan2(z.imag, depth)))
    deep = 1 - bend * (1 - (across + down) / 2 * max(bend, 1))
    flat = complex(
        _at_either_end(z.real, so_far.real, across, fill, w),
        _at_either_end(z.imag, so_far.imag, down, fill, w),
    )
    height = _at_either_end(depth, below, deep, fill, w)
    return Point(flat - total, height - total_depth) if program == "jwildfire" else Point(flat, height)


@variation(author="Larry Berlin")
def hexnix3D(
    z: complex, depth: float, w: float, total: complex, total_depth: float, program: str, stage: str,
    majp: float = 1, scale: float = 0.25, zlift: float = 0, _3side: float = 0.67,
) -> Point:  # fmt: skip
    """Puts turned copies at the corners of a hexagon and a triangle, in one plane or two."""
    jwildfire, onset = program == "jwildfire", _onset(w)
    so_far, below = (total, total_depth) if jwildfire or stage == "sum" else (z, depth)
    # The programs choose a figure for a run of six or three points. These are the hexagon's shares of them.
    on_hexagon, pick = random() < (4 / 5 if jwildfire else 2 / 3), random()
    corner = cis(pi / 3 * floor(6 * pick) if on_hexagon else pi / 6 + 2 * pi / 3 * floor(3 * pick))
    copy = corner * (scale * (so_far + z) + w * (1 if on_hexagon else _3side))
    lift, gap = onset * scale * zlift * depth, onset * max(abs(majp) - 2, 0) / 2
    lower = random() < 0.5
    if majp <= -2:
        height = (1 - 2 * onset) * below - total_depth - lift - gap if lower else lift + gap
    elif majp < -1:
        height = (2 * (majp + 1) * below if lower else 0) + (lift if jwildfire else 0)
    else:
        height = (2 if jwildfire and majp <= 1 else 1) * lift + (-gap if lower else gap)
    return Point((1 - onset) * so_far + onset * copy - total, height)
