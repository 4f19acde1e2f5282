"""A flame part of the way between two others, by flam3's rules."""

import cmath
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, zip_longest
from typing import Any

import numpy as np

from skiagraph.core.params import Params, specs
from skiagraph.flame.editing.affine import columns, from_columns, spun
from skiagraph.flame.editing.edits import PLAIN, xaos_row
from skiagraph.flame.editing.palettes import from_hsv, spread, to_hsv
from skiagraph.flame.model import Affine, Curve, Flame, Layer, Variation, Xform
from skiagraph.flame.motion.curves import frozen
from skiagraph.flame.motion.envelopes import catmull_rom
from skiagraph.flame.numbers import bounded
from skiagraph.flame.palette import Palette
from skiagraph.flame.rendering.curves import along
from skiagraph.flame.variations import find

_TINY = math.exp(-10)
_LEVELS = np.linspace(0, 1, 33)

# Opposite these, an identity made of two half turns passes through better-looking shapes.
_INVERTING = {"spherical", "julian", "juliascope", "ngon", "polar", "wedge_sph", "wedge_julia"}
_TWICE_TURNED = PLAIN.replace(coefs=(-1, 0, 0, -1, 0, 0), variations=(Variation(name="linear", weight=-1),))


def mixed(first: Flame, second: Flame, share: float, turns: float = 0.0) -> Flame:
    """`share` of the way to the second, with the animated xforms of both turned by `turns`.

    It has the variations of both at every share, so that one kernel serves a whole transition.
    What cannot be mixed is the nearer flame's.
    """
    return _Mix([frozen(first), frozen(second)], [1 - share, share], share, turns).flame()


def smoothly_mixed(four: Sequence[Flame], share: float) -> Flame:
    """From the second to the third, on a Catmull-Rom spline through all four."""
    return _Mix([*map(frozen, four)], catmull_rom(share).tolist(), share, 0).flame()


@cache
def _number_fields(model: type[Params]) -> list[str]:
    fields = specs(model).values()
    return [s.name for s in fields if (s.kind == "float" or float in s.item_types) and s.group != "Animation"]


def _unwound(angles: Sequence[float], turn: float) -> list[float]:
    """Each the short way round from the one before."""
    return [*accumulate(angles, lambda last, angle: last + math.remainder(angle - last, turn))]


@dataclass(frozen=True)
class _Mix:
    """Each method takes a value for each of the flames."""

    flames: Sequence[Flame]
    weights: Sequence[float]
    share: float
    turns: float

    def start(self, values: Sequence[Any]) -> Any:
        return values[len(values) // 2 - 1]

    def nearer(self, values: Sequence[Any]) -> Any:
        return values[len(values) // 2 - (self.share <= 0.5)]

    @property
    def polar(self) -> bool:
        return self.start(self.flames).interpolation_type == "log"

    def sum(self, values: Sequence[Any]) -> Any:
        if all(value == values[0] for value in values):
            return values[0]
        if isinstance(values[0], tuple):
            return tuple(map(self.sum, zip(*values, strict=True)))
        return sum(weight * value for weight, value in zip(self.weights, values, strict=True))

    def numbers(self, parts: Sequence[Any]) -> dict[str, Any]:
        model: Any = type(parts[0])
        mixes = {name: self.sum([getattr(part, name) for part in parts]) for name in _number_fields(model)}
        return {name: bounded(model, name, value) for name, value in mixes.items()}

    def flame(self) -> Flame:
        flames, start = self.flames, self.start(self.flames)
        stacks = [(flame.layer, *flame.layers) for flame in flames]
        # Layers share the iterations, so a repeat of one changes a picture less than an empty one would.
        own, *layers = (
            self.layer([stack[place % len(stack)] for stack in stacks])
            for place in range(max(map(len, stacks)))
        )
        kept = [name for name, spec in specs(Flame).items() if spec.group == "Animation"]
        rotate = _unwound([flame.rotate for flame in flames], 360)
        return self.nearer(flames).replace(
            **self.numbers(flames)
            | dict(own)
            | {name: getattr(start, name) for name in (*kept, "name", "size", "source")}
            | {"rotate": self.sum(rotate) + start.rotate - self.start(rotate)},
            layers=layers,
            curves=[*map(self.curve, zip(*(flame.curves for flame in flames), strict=True))],
            supersample=max(flame.supersample for flame in flames),
        )

    def layer(self, layers: Sequence[Layer]) -> Layer:
        count = max(len(layer.xforms) for layer in layers)
        finals = [(layer.final, *layer.further_finals) if layer.final else () for layer in layers]
        mixes = [self.xform(each, 0, 0) for each in zip_longest(*finals)]
        return self.nearer(layers).replace(
            **self.numbers(layers),
            xforms=[self.xform(each, self.turns, count) for each in zip_longest(*(x.xforms for x in layers))],
            final=mixes[0] if mixes else None,
            further_finals=mixes[1:],
            palette=self.palette([layer.palette for layer in layers]),
        )

    def curve(self, curves: Sequence[Curve]) -> Curve:
        if self.share in (0, 1) or len(set(curves)) == 1:
            return self.nearer(curves)
        levels = np.dot(self.weights, [along(curve, _LEVELS) for curve in curves]).clip(0, 1)
        return tuple(zip(_LEVELS.tolist(), levels.tolist(), strict=True))

    def xform(self, given: Sequence[Xform | None], turns: float, count: int) -> Xform:
        """A missing xform is an identity of weight 0."""
        there = [xform for xform in given if xform]
        inverts = any(v.name in _INVERTING and v.weight > 0 for xform in there for v in xform.variations)
        padding = (_TWICE_TURNED if inverts and self.polar else PLAIN).replace(
            color=there[0].color, var_color=there[0].var_color, extras=there[0].extras
        )
        xforms = [xform or padding for xform in given]
        if self.polar:
            # Turning after the mix keeps the short way between two angles the same throughout.
            angle = math.tau * turns * self.sum([x.animate for x in xforms])
            coefs = spun(self.affine([x.coefs for x in xforms]), cmath.rect(1, angle))
        else:
            coefs = self.sum([spun(x.coefs, cmath.rect(1, math.tau * turns * x.animate)) for x in xforms])
        chaos = self.sum([xaos_row(x, count) for x in xforms]) if any(x.chaos for x in xforms) else ()
        return self.nearer(xforms).replace(
            **self.numbers(xforms),
            coefs=coefs,
            post=self.affine([x.post for x in xforms]),
            tilts=[*map(self.affine, zip(*(x.tilts for x in xforms), strict=True))],
            var_color=self.sum([x.var_color for x in xforms]),
            variations=self.variations(xforms),
            chaos=[max(factor, 0) for factor in chaos],
            motion=(),
        )

    def affine(self, affines: Sequence[Affine]) -> Affine:
        """If polar, each axis turns the short way and grows by a steady factor, so it never passes zero."""
        if not self.polar or len(set(affines)) == 1:
            return self.sum(affines)
        x_axes, y_axes, origins = zip(*map(columns, affines), strict=True)
        return from_columns(self.axis(x_axes), self.axis(y_axes), self.sum(origins))

    def axis(self, axes: Sequence[complex]) -> complex:
        other = next(filter(None, axes), 0)
        angle = self.sum(_unwound([cmath.phase(axis or other) for axis in axes], math.tau))
        lengths = [*map(abs, axes)]
        length = self.sum(lengths) if min(lengths) < _TINY else math.exp(self.sum([*map(math.log, lengths)]))
        return cmath.rect(length, angle)

    def variations(self, xforms: Sequence[Xform]) -> list[Variation]:
        """One that a flame lacks has weight 0 there, and the parameters of the nearest flame that has it."""
        sides, mixes = [*map(_numbered, xforms)], []
        for key in {key: None for side in sides for key in side}:
            having = [place for place, side in enumerate(sides) if key in side]
            used = [
                side.get(key) or sides[min(having, key=lambda n: abs(n - place))][key].replace(weight=0)
                for place, side in enumerate(sides)
            ]
            kind = find(key[0], self.nearer(self.flames).program)
            defaults, modes = (dict(kind.defaults), kind.modes) if kind else ({}, ())
            values = [defaults | dict(each.parameters) for each in used]
            parameters = [
                (name, (self.nearer if name in modes else self.sum)([each[name] for each in values]))
                for name in defaults
            ]
            weight = self.sum([each.weight for each in used])
            mixes.append(self.nearer(used).replace(weight=weight, parameters=parameters))
        return mixes

    def palette(self, palettes: Sequence[Palette]) -> Palette:
        if self.share in (0, 1) or all(palette == palettes[0] for palette in palettes):
            return self.nearer(palettes)
        size, manner = max(p.size for p in palettes), self.start(self.flames).palette_interpolation
        colours = np.array([spread(np.linspace(0, size - 1, p.size), p.array, size) for p in palettes])
        if manner == "sweep":
            swept = np.arange(size)[:, None] < size * self.share
            return Palette.of(np.where(swept, colours[len(colours) // 2], self.start([*colours])))
        rgba = np.tensordot(self.weights, colours, 1)
        if manner != "rgb":
            hsv = np.array([to_hsv(each[:, :3]) for each in colours])
            if manner == "hsv_circular":
                hsv[..., 0] = np.unwrap(hsv[..., 0], period=1, axis=0)
            rgba[:, :3] = from_hsv(np.tensordot(self.weights, hsv, 1).clip((-np.inf, 0, 0), (np.inf, 1, 1)))
        return Palette.of(np.clip(rgba, 0, 1))


def _numbered(xform: Xform) -> dict[tuple[str, int], Variation]:
    """In JWildfire an xform can have one variation twice."""
    seen: Counter[str] = Counter()
    found = {}
    for used in xform.variations:
        seen[used.name] += 1
        found[used.name, seen[used.name]] = used
    return found
