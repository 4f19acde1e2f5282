"""Changes to a flame that touch more than one number."""

import cmath
import math
from collections.abc import Iterable

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.flame.editing import palettes
from skiagraph.flame.formats.xforms import MAX_XFORMS
from skiagraph.flame.model import Flame, Layer, Variation, Xform

PLAIN = Xform(color_speed=0, animate=False, variations=(Variation(name="linear"),))
"""It leaves a point and its colour as they are."""

BLANK = Flame(
    size=(1920, 1080), quality=1000, gamma=3, gamma_threshold=0.02, highlight_power=1,
    palette_mode="linear", estimator_radius=5, estimator_curve=0.6,
)  # fmt: skip
"""The settings of a flame that is made here."""

_SCALES = (1e-6, 1e12)


def new_flame() -> Flame:
    """Sierpinski's triangle. One xform alone would draw a point; here each plainly draws one corner."""
    corners = zip(((0, -0.5), (-0.5, 0.5), (0.5, 0.5)), (0.15, 0.5, 0.85), strict=True)
    xforms = [fresh_xform(0).replace(coefs=(0.5, 0, 0, 0.5, *at), color=colour) for at, colour in corners]
    return BLANK.replace(name="New flame", xforms=xforms, palette=palettes.default_palette(), scale=360)


def fresh_xform(index: int) -> Xform:
    """The identity, in a colour unlike those of the xforms that were added just before it."""
    return PLAIN.replace(weight=0.5, color=round(index * 0.382 % 1, 3), color_speed=0.5, animate=True)


def all_xforms(flame: Flame) -> tuple[Xform, ...]:
    """The final ones come last. The functions here count xforms in this order."""
    return (*flame.xforms, *flame.finals)


def with_xform(flame: Flame, xform: Xform, like: int | None = None) -> Flame:
    """With one more xform at the end. Xaos leads to it as it does to xform `like`, and links stay."""
    count = len(flame.xforms)
    if count >= MAX_XFORMS:
        raise ParameterError(f"A flame cannot have more than {MAX_XFORMS} xforms.")

    linked = links(flame)

    def extended(index: int, each: Xform) -> Xform:
        row = xaos_row(each, count)
        odds = float(index not in linked) if like is None else row[like]
        return each.replace(chaos=(*row, odds)) if each.chaos else each

    if like is None and linked:
        xform = xform.replace(chaos=[float(index not in linked.values()) for index in range(count)])
    return flame.replace(xforms=[extended(*each) for each in enumerate((*flame.xforms, xform))])


def with_copy(flame: Flame, index: int) -> Flame:
    """The copy of a final xform is the last final one."""
    xform = all_xforms(flame)[index]
    if index < len(flame.xforms):
        return with_xform(flame, xform, like=index)
    return _with_finals(flame, (*flame.finals, xform))


def without_xform(flame: Flame, index: int) -> Flame:
    """A linked xform hands back what it took over, and a final one leaves its place to the next."""
    if (place := index - len(flame.xforms)) >= 0:
        return _with_finals(flame, flame.finals[:place] + flame.finals[place + 1 :])
    gone = flame.xforms[index]
    for first in (first for first, then in links(flame).items() if then == index):
        xform = flame.xforms[first].replace(chaos=gone.chaos, opacity=gone.opacity)
        flame = replacing_xform(flame, first, xform)
    others = flame.xforms[:index] + flame.xforms[index + 1 :]
    return flame.replace(xforms=tuple(_with_row(x, x.chaos[:index] + x.chaos[index + 1 :]) for x in others))


def replacing_xform(flame: Flame, index: int, xform: Xform) -> Flame:
    if (place := index - len(flame.xforms)) >= 0:
        return _with_finals(flame, (*flame.finals[:place], xform, *flame.finals[place + 1 :]))
    return flame.replace(xforms=(*flame.xforms[:index], xform, *flame.xforms[index + 1 :]))


def _with_finals(flame: Flame, finals: tuple[Xform, ...]) -> Flame:
    return flame.replace(final=finals[0] if finals else None, further_finals=finals[1:])


def xaos_row(xform: Xform, count: int) -> tuple[float, ...]:
    return (xform.chaos + (1.0,) * count)[:count]


def _with_row(xform: Xform, row: Iterable[float]) -> Xform:
    row = tuple(row)
    return xform.replace(chaos=() if set(row) == {1} else row)


def with_xaos(flame: Flame, cells: Iterable[tuple[int, int]], factor: float) -> Flame:
    """Each cell is an xform and one that may follow it."""
    rows: dict[int, list[float]] = {}
    for first, then in cells:
        rows.setdefault(first, [*xaos_row(flame.xforms[first], len(flame.xforms))])[then] = factor
    return flame.replace(
        xforms=[_with_row(x, rows[i]) if i in rows else x for i, x in enumerate(flame.xforms)]
    )


def links(flame: Flame) -> dict[int, int]:
    """For each hidden xform that has one, the xform that always follows it and follows no other."""
    count, xforms = len(flame.xforms), flame.xforms
    if all(xform.opacity for xform in xforms) or not all(xform.chaos for xform in xforms):
        return {}
    leads = np.array([xaos_row(xform, count) for xform in xforms]).reshape(count, count) > 0
    alone = leads & (leads.sum(axis=0) == 1) & (leads.sum(axis=1, keepdims=True) == 1)
    return {a: b for a, b in np.argwhere(alone).tolist() if a != b and not xforms[a].opacity}


def with_link(flame: Flame, index: int) -> Flame:
    """With a last xform that takes each point of this one, and is plotted in its place, as in Apophysis."""
    count, first = len(flame.xforms), flame.xforms[index]
    flame = with_xform(flame, PLAIN.replace(weight=0.5, color=first.color, opacity=first.opacity))
    flame = replacing_xform(flame, count, flame.xforms[count].replace(chaos=first.chaos))
    flame = with_xaos(flame, [(other, count) for other in range(count + 1)], 0)
    return replacing_xform(flame, index, first.replace(opacity=0, chaos=(0,) * count + (1,)))


def solo(flame: Flame, index: int) -> Flame:
    """Only this xform's points are plotted. A final xform has none of its own, so its whole layer is."""

    def lit(xforms: tuple[Xform, ...], only: int | None) -> list[Xform]:
        return [x.replace(opacity=(x.opacity or 1) * (i == only)) for i, x in enumerate(xforms)]

    return flame.replace(
        xforms=lit(flame.xforms, index) if index < len(flame.xforms) else flame.xforms,
        layers=[layer.replace(xforms=lit(layer.xforms, None)) for layer in flame.layers],
    )


def with_final(flame: Flame, active: bool) -> Flame:
    """With the final xforms switched on or off, all together. Those that are off are kept for later."""
    final = flame.final or flame.idle_final
    if active:
        return flame.replace(final=final or PLAIN, idle_final=None)
    return flame.replace(final=None, idle_final=final)


def layers_of(flame: Flame) -> list[Layer]:
    return [flame.layer, *flame.layers]


def with_layers(flame: Flame, layers: list[Layer]) -> Flame:
    return flame.replace(**dict(layers[0]), layers=layers[1:])


def swapped(flame: Flame, layer: int) -> Flame:
    """With this layer and the first in each other's places."""
    if not 0 < layer <= len(flame.layers):
        return flame
    layers = layers_of(flame)
    layers[0], layers[layer] = layers[layer], layers[0]
    return with_layers(flame, layers)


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
