"""Changes to a flame that touch more than one number."""

import cmath
import math

from skiagraph.core.errors import ParameterError
from skiagraph.flame.formats.xforms import MAX_XFORMS
from skiagraph.flame.model import Flame, Variation, Xform

PLAIN = Xform(color_speed=0, animate=False, variations=(Variation(name="linear"),))
"""It leaves a point and its colour as they are."""

_SCALES = (1e-6, 1e12)


def with_xform(flame: Flame, xform: Xform, like: int | None = None) -> Flame:
    """With one more xform at the end. Xaos leads to it as it does to xform `like`."""
    count = len(flame.xforms)
    if count >= MAX_XFORMS:
        raise ParameterError(f"A flame cannot have more than {MAX_XFORMS} xforms.")

    def extended(each: Xform) -> Xform:
        row = xaos_row(each, count)
        return each.replace(chaos=(*row, 1.0 if like is None else row[like])) if each.chaos else each

    return flame.replace(xforms=tuple(map(extended, (*flame.xforms, xform))))


def without_xform(flame: Flame, index: int) -> Flame:
    others = flame.xforms[:index] + flame.xforms[index + 1 :]
    return flame.replace(
        xforms=tuple(x.replace(chaos=x.chaos[:index] + x.chaos[index + 1 :]) for x in others)
    )


def replacing_xform(flame: Flame, index: int, xform: Xform) -> Flame:
    return flame.replace(xforms=(*flame.xforms[:index], xform, *flame.xforms[index + 1 :]))


def xaos_row(xform: Xform, count: int) -> tuple[float, ...]:
    return (xform.chaos + (1.0,) * count)[:count]


def with_final(flame: Flame, active: bool) -> Flame:
    """With the final xform switched on or off. One that is off is kept for later."""
    final = flame.final or flame.idle_final
    if active:
        return flame.replace(final=final or PLAIN, idle_final=None)
    return flame.replace(final=None, idle_final=final)


def panned(flame: Flame, shift: complex) -> Flame:
    """With the picture moved by a step in the plane."""
    return flame.centred_on(flame.middle - shift)


def magnified(flame: Flame, factor: float, about: complex) -> Flame:
    """The point `about` stays where it is in the picture. Unlike `zoom`, this costs no more iterations."""
    scale = min(max(flame.scale * factor, _SCALES[0]), _SCALES[1])
    return flame.replace(scale=scale).centred_on(about + (flame.middle - about) * flame.scale / scale)


def swung(flame: Flame, start: complex, end: complex) -> Flame:
    """Turned about the picture's middle, so that the point `start` comes to lie towards `end`."""
    degrees = math.degrees(cmath.phase(end - flame.middle) - cmath.phase(start - flame.middle))
    return flame.replace(rotate=math.remainder(flame.rotate + degrees, 360)).centred_on(flame.middle)
