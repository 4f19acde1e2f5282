"""Random flames, and mutations of a flame."""

import cmath
import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from skiagraph.core.progress import report
from skiagraph.flame.editing import edits, palettes
from skiagraph.flame.editing.affine import columns, from_columns
from skiagraph.flame.editing.framing import Glimpse, framed
from skiagraph.flame.editing.varying import is_summed
from skiagraph.flame.formats.xforms import symmetry_xforms
from skiagraph.flame.model import Affine, Flame, Variation, Xform
from skiagraph.flame.variations import find

Random = np.random.Generator
Trend = Literal["anything", "shape", "variations", "parameters", "weights", "colours", "symmetry"]

_ATTEMPTS = 60

# Variations of flam3 that tend to give structure rather than haze, with good ranges for their parameters.
# A range of whole numbers gives whole numbers.
_PLAIN = (
    "linear linear spherical spherical swirl horseshoe polar disc spiral hyperbolic diamond julia eyefish "
    "bubble cylinder sinusoidal elliptic edisc loonie scry foci polar2 log sin tanh"
)
_RANGES: dict[str, dict[str, tuple[float, float]]] = {
    "julian": {"power": (2, 6), "dist": (-1.2, 1.2)},
    "juliascope": {"power": (2, 6), "dist": (0.6, 1.4)},
    "curl": {"c1": (-0.8, 0.8), "c2": (-0.6, 0.6)},
    "ngon": {"sides": (3, 6), "power": (1.8, 2.2), "corners": (0.2, 1.0)},
    "bipolar": {"shift": (-0.5, 0.5)},
    "rings2": {"val": (0.4, 1.0)},
    "cpow": {"r": (0.7, 1.3), "i": (-0.6, 0.6), "power": (2, 4)},
    "waves2": {"scalex": (0.03, 0.2), "scaley": (0.03, 0.2), "freqx": (2.0, 7.0), "freqy": (2.0, 7.0)},
}
_CHOICES = [*_PLAIN.split(), *_RANGES]


def random_flame(seed: int, size: tuple[int, int] = (1920, 1080)) -> Flame:
    """A framed and exposed flame. Dull ones are thrown away, all but the last of many."""
    random = np.random.default_rng(seed)
    blank = edits.BLANK.replace(name=f"Random {seed}", size=size)
    family = _FAMILIES[random.integers(len(_FAMILIES))]  # once, or those that are rarely dull would prevail
    for _ in range(_ATTEMPTS):
        report()
        xforms = family(random)
        final = edits.PLAIN.replace(variations=(_variation(random),)) if random.random() < 0.25 else None
        flame = framed(blank.replace(xforms=_coloured(xforms, random), final=final))
        glimpse = Glimpse(flame)
        if not glimpse.dull:
            break
    return _new_palette(flame, random).replace(brightness=glimpse.brightness)


def _variation(random: Random, name: str = "", weight: float = 1.0) -> Variation:
    name = name or _CHOICES[random.integers(len(_CHOICES))]
    parameters = tuple(
        (
            key,
            float(random.integers(low, int(high) + 1) if isinstance(low, int) else random.uniform(low, high)),
        )
        for key, (low, high) in _RANGES.get(name, {}).items()
    )
    return Variation(name=name, weight=weight, parameters=parameters)


def _step(random: Random, spread: float) -> complex:
    return complex(*random.normal(0, spread, 2))


def _similarity(random: Random, low: float, high: float, offset: float) -> Affine:
    """A turn and a scaling without shear, which keeps the copies of a shape recognisable."""
    axis = cmath.rect(random.uniform(low, high), random.uniform(0, math.tau))
    return from_columns(axis, axis * 1j, _step(random, offset))


def _free(random: Random) -> list[Xform]:
    xforms = [
        Xform(
            weight=random.uniform(0.3, 1),
            coefs=_similarity(random, 0.5, 1.3, 0.6),
            variations=(_variation(random),),
        )
        for _ in range(random.integers(2, 4))
    ]
    return xforms + (symmetry_xforms(int(random.choice([-1, 2, 3, -3, 5]))) if random.random() < 0.3 else [])


def _spiral(random: Random) -> list[Xform]:
    """A heavy xform that barely shrinks repeats what the light ones draw, many times over."""
    carrier = (Variation(name="linear"), _variation(random, weight=random.uniform(0, 0.04)))
    heavy = Xform(
        weight=random.uniform(5, 14),
        color_speed=random.uniform(0.04, 0.15),
        coefs=_similarity(random, 0.86, 0.97, 0.1),
        variations=carrier[: 1 if carrier[1].name == "linear" else 2],
    )
    light = [
        Xform(
            weight=1,
            color_speed=0.8,
            coefs=_similarity(random, 0.5, 1.5, 0.4),
            post=_similarity(random, 0.2, 0.6, 0.7),
            variations=(_variation(random),),
        )
        for _ in range(random.integers(1, 3))
    ]
    return [heavy, *light]


def _rosette(random: Random) -> list[Xform]:
    """Rings of high powers, which a heavy xform of a low power turns inside out."""

    def julian(weight: float, power: int) -> tuple[Variation, ...]:
        return (Variation(name="julian", weight=weight, parameters=(("power", power), ("dist", -1))),)

    coefs = _similarity(random, 0.5, 1.1, 0.22)
    heavy = Xform(weight=5, color_speed=0.25, coefs=coefs, variations=julian(1, int(random.integers(2, 5))))
    rings = [
        Xform(
            weight=0.8,
            color_speed=0.85,
            variations=julian(random.uniform(0.2, 0.7), int(random.integers(5, 24))),
        )
        for _ in range(2)
    ]
    bead = (
        Variation(name="bubble", weight=random.uniform(0.1, 0.25)),
        Variation(name="pre_blur", weight=1.5),
    )
    return [heavy, *rings, Xform(weight=0.4, color_speed=0.9, variations=bead)]


_FAMILIES = (_free, _free, _free, _spiral, _spiral, _spiral, _rosette)


def _coloured(xforms: list[Xform] | tuple[Xform, ...], random: Random) -> tuple[Xform, ...]:
    """With the colours of those that have a say spread over the whole palette."""
    places = iter(random.permutation(np.linspace(0, 1, sum(x.color_speed != 0 for x in xforms))).tolist())
    return tuple(x.replace(color=next(places)) if x.color_speed else x for x in xforms)


def _new_palette(flame: Flame, random: Random) -> Flame:
    ours = list(palettes.built_in().values())
    palette = ours[random.integers(len(ours))] if random.random() < 0.6 else palettes.random_palette(random)
    return flame.replace(palette=palette.rotated(int(random.integers(palettes.SIZE))))


def mutated(flame: Flame, seed: int, trend: Trend = "anything", strength: float = 0.3) -> Flame:
    """A relative of the flame, seen by the same camera. One that leaves the picture blank is thrown away."""
    if not flame.xforms:
        made = random_flame(seed, flame.size)
        return flame.replace(xforms=made.xforms, final=made.final) if flame.layers else made
    random = np.random.default_rng(seed)
    for _ in range(_ATTEMPTS // 6):
        report()
        chosen = _ANYTHING[random.integers(len(_ANYTHING))] if trend == "anything" else trend
        child = _MUTATIONS[chosen](flame, random, strength)
        if not Glimpse(child).blank:
            break
    return child


def _shape(flame: Flame, random: Random, strength: float) -> Flame:
    def nudged(xform: Xform) -> Xform:
        x_axis, y_axis, origin = columns(xform.coefs)
        factor = cmath.exp(complex(random.normal(0, 0.15), random.normal(0, 0.8)) * strength)
        origin += _step(random, 0.5 * strength)
        return xform.replace(coefs=from_columns(x_axis * factor, y_axis * factor, origin))

    chosen = _shaping(flame)
    return flame.replace(xforms=tuple(nudged(x) if i in chosen else x for i, x in enumerate(flame.xforms)))


def _shaping(flame: Flame) -> list[int]:
    """The xforms to change: not those of a symmetry, which any change would break."""
    linked = edits.links(flame).values()
    free = [i for i, xform in enumerate(flame.xforms) if xform.color_speed or xform.animate or i in linked]
    return free or list(range(len(flame.xforms)))


def _variations(flame: Flame, random: Random, strength: float) -> Flame:
    index = int(random.choice(_shaping(flame)))
    xform, added = flame.xforms[index], _variation(random, weight=strength * random.uniform(0.3, 1))
    kept = (
        v.replace(weight=v.weight * (1 - added.weight / 2)) if is_summed(v, flame.program) else v
        for v in xform.variations
        if v.name != added.name
    )
    return edits.replacing_xform(flame, index, xform.replace(variations=(*kept, added)))


def _parameters(flame: Flame, random: Random, strength: float) -> Flame:
    """A few of them, or the shape if there are none. Modes stay, and no count falls to 0 or changes sign."""
    xforms = edits.all_xforms(flame)
    found = [
        (index, place, kind, name)
        for index, xform in enumerate(xforms)
        for place, used in enumerate(xform.variations)
        if (kind := find(used.name, flame.program))
        for name in kind.defaults
        if name not in kind.modes
    ]
    if not found:
        return _shape(flame, random, strength)
    for index, place, kind, name in (found[i] for i in random.permutation(len(found))[:3]):
        xform = edits.all_xforms(flame)[index]
        variations = list(xform.variations)
        old = dict(variations[place].parameters).get(name, kind.defaults[name])
        new = old + random.normal(0, strength * max(abs(old), 0.5) / 2)
        if name in kind.whole:
            size = abs(round(old)) + random.choice([-1, 1]) * math.ceil(abs(new - old))
            new = math.copysign(size if size > 0 else abs(round(old)) + 1, old)
        variations[place] = variations[place].with_parameter(name, float(new))
        flame = edits.replacing_xform(flame, index, xform.replace(variations=variations))
    return flame


def _weights(flame: Flame, random: Random, strength: float) -> Flame:
    factors = np.exp(random.normal(0, 2 * strength, len(flame.xforms))).tolist()
    pairs = zip(flame.xforms, factors, strict=True)
    return flame.replace(xforms=tuple(xform.replace(weight=xform.weight * factor) for xform, factor in pairs))


def _colours(flame: Flame, random: Random, strength: float) -> Flame:
    return _new_palette(flame.replace(xforms=_coloured(flame.xforms, random)), random)


def _symmetry(flame: Flame, random: Random, strength: float) -> Flame:
    weight = sum(xform.weight for xform in flame.xforms)  # so that each copy is as bright as the original
    for xform in symmetry_xforms(int(random.choice([-1, -2, 2, 3, -3, 4, 5, 6]))):
        flame = edits.with_xform(flame, xform.replace(weight=weight))
    return flame


_MUTATIONS: dict[Trend, Callable[[Flame, Random, float], Flame]] = {
    "shape": _shape,
    "variations": _variations,
    "parameters": _parameters,
    "weights": _weights,
    "colours": _colours,
    "symmetry": _symmetry,
}
_ANYTHING: tuple[Trend, ...] = (
    "shape",
    "shape",
    "shape",
    "variations",
    "variations",
    "parameters",
    "weights",
    "colours",
)
