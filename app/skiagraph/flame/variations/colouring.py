"""Variations that set a point's place in the palette from where it is, or its depth from that place."""

from math import cos, fmod, pi, sin
from random import random

from skiagraph.flame.emitter.values import Point
from skiagraph.flame.variations.later import modulus
from skiagraph.flame.variations.plane import EPS, cis, squared
from skiagraph.flame.variations.registry import Whole, variation


@variation(author="Xyrus02", hands_on=True)
def dc_linear(
    z: complex,
    w: float,
    total: complex,
    stage: str,
    offset: float = 0,
    angle: float = 0.3,
    scale: float = 0.8,
) -> Point:
    """Linear, coloured in parallel stripes."""
    along = (((total if stage == "sum" else z) + w * z) * cis(-angle)).real + offset
    return Point(w * z, colour=abs(along / (scale if scale else 1e-5) + 1) / 2 % 1)


@variation(author="Xyrus02")
def dc_bubble(
    z: complex,
    w: float,
    total: complex,
    stage: str,
    centerx: float = 0,
    centery: float = 0,
    scale: float = 1,
    invert: Whole = 1,
) -> Point:
    """Bubble, coloured in rings."""
    shrink = squared(z) / 4 + 1
    seen = (total if stage == "sum" else z) + w / shrink * z + complex(centerx, centery)
    height = 2 * (shrink if invert >= 1 else w / shrink) - w
    return Point(w / shrink * z, height, squared(seen) / abs(scale if scale else 1e-5) % 1)


@variation(author="Xyrus02")
def dc_ztransl(
    z: complex,
    depth: float,
    w: float,
    colour: float,
    x0: float = 0,
    x1: float = 1,
    factor: float = 1,
    overwrite: Whole = 1,
    clamp: Whole = 0,
) -> Point:
    """Linear, with a depth that follows the colour."""
    x0, x1 = min(max(x0, 0), 1), min(max(x1, 0), 1)
    height = factor * (colour - min(x0, x1)) / (abs(x1 - x0) + EPS)
    height = min(max(height, 0), 1) if clamp > 0 else height
    return Point(w * z, w * height * (1 if overwrite > 0 else depth))


@variation(author="Jesus Sosa, Brad Stefanov and Rick Sidwell")
def dc_dmodulus(
    z: complex,
    w: float,
    x: float = 2,
    y: float = 2,
    angle: float = 45,
    shiftx: float = 0,
    shifty: float = 0,
    color1: float = 0,
    speed1: float = 0,
    color2: float = 1,
    speed2: float = 0,
    square: Whole = 1,
) -> Point:
    """Modulus, then one of two spiralling maps, each with a colour of its own."""
    turn = angle * pi / 180
    first, turned = random() < cos(turn) ** 2, modulus(z, 1, x, y) * cis(-turn)
    point = cos(turn) * turned + complex(x, -y) if first else sin(turn) * turned
    point += complex(shiftx, shifty)
    # JWildfire blends the colours of all its earlier choices. These are drawn anew, latest first.
    shade, left = 0.0, 1.0
    for _ in range(100):
        kept = (1 + (speed1 if first else speed2)) / 2
        shade, left = shade + left * (1 - kept) * (color1 if first else color2), left * kept
        if abs(left) < 2**-8:
            break
        first = random() < cos(turn) ** 2
    return Point(w * (modulus(point, 1, x, y) if square > 0 else point), colour=fmod(shade + left / 2, 1))


@variation(author="JWildfire", adds=True)
def colorscale_wf(
    x: float,
    y: float,
    w: float,
    colour: float,
    total_depth: float,
    scale_x: float = 0,
    scale_y: float = 0,
    scale_z: float = 0.5,
    offset_z: float = 0,
    reset_z: Whole = 0,
    sides: Whole = 0,
) -> Point:
    """Raises points by their colour, as a relief."""
    rise = w * scale_z * colour + offset_z
    rise = rise - total_depth if reset_z > 0 else rise * random() if sides > 0 else rise
    return Point(w * complex(scale_x * x, scale_y * y), rise)


@variation(author="JWildfire")
def post_zscale_wf(
    z: complex, depth: float, w: float, total_depth: float, stage: str, ztranslate: float = 0
) -> Point:
    """Scales and shifts the depth that the other variations have given."""
    if stage == "sum":  # where JWildfire puts it, despite its name
        return Point(0j, (w - 1) * total_depth + ztranslate)
    return Point(z, w * depth + ztranslate)
