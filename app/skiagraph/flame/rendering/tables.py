"""A flame as the arrays that the chaos game reads, on either back end."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from skiagraph.core.errors import ParameterError, note
from skiagraph.flame.emitter.shapes import HEAD, Shape, Split, split, split_final
from skiagraph.flame.emitter.xforms import CUBE, Dialect
from skiagraph.flame.model import Flame, Xform
from skiagraph.flame.palette import Palette
from skiagraph.flame.rendering.lenses import lenses
from skiagraph.flame.variations import find

# An orbit is as in flam3: FUSE iterations unseen, then LIFE plotted. Short orbits would show how they began,
# so after a change all of ours run SETTLE iterations unseen, and their first lives end at random times.
FUSE, LIFE, SETTLE = 15, 10_000, 200
TRIES = 5
_RARE_TURNS = 12
MOST_XFORMS = 4095  # an entry of `Tables.choices` has 12 bits for one


@dataclass(frozen=True)
class Structure:
    """All that compiled code depends on."""

    shapes: tuple[Shape, ...]
    final_shapes: tuple[Shape, ...]
    carried: tuple[str, ...]
    """Which of "depth" and "paint" the orbits need."""
    tinted: bool
    """Whether variations give colours of their own, from a cube that follows the palette."""
    long_palette: bool

    @classmethod
    def of(cls, flames: Sequence[Flame]) -> Self:
        def shapes(*carried: str, final: bool = False) -> tuple[Shape, ...]:
            if final:
                found = {_final(flame, carried).shape for flame in flames}
            else:
                found = {split(x, _dialect(flame, carried)).shape for flame in flames for x in flame.xforms}
            return tuple(sorted(found, key=lambda shape: shape.key))

        flat = shapes()
        deep = any(shape.raises for shape in flat) and any(
            shape.reads_depth for shape in (*shapes("depth"), *shapes("depth", final=True))
        )
        carried = ("depth",) * deep + ("paint",) * any(shape.hides or shape.tints for shape in flat)
        has_final = "paint" in carried or any(flame.final or lenses(flame) for flame in flames)
        finals = shapes(*carried, final=True) if has_final else ()
        tinted = any(shape.tints for shape in finals)
        long_palette = tinted or any(flame.palette.size > 256 for flame in flames)
        return cls(shapes(*carried), finals, carried, tinted, long_palette)


def _dialect(flame: Flame, carried: tuple[str, ...]) -> Dialect:
    return Dialect(flame.program, flame.preserve_z, carried)


def _final(flame: Flame, carried: tuple[str, ...]) -> Split:
    size, (a, b) = flame.palette.size, palette_index(flame)
    within = 0.5 if flame.palette_mode == "step" else 0.002  # where an entry's colour is all its own
    cube = {
        "per_tint": 1 / a,
        "first_tint": (size + within - b) / a,
        "last_colour": (size - 1 + within - b) / a,
    }
    return split_final(flame.finals, lenses(flame), _dialect(flame, carried), cube)


def visibility(flame: Flame, xform: Xform) -> float:
    """The weight of its hits. Where opacity is the chance of being plotted, that is the same on average."""
    match flame.program:
        case "flam3":
            return min(xform.opacity, 1e6) ** math.log2(10)
        case "fractorium":
            return min(xform.opacity, 1e20)
        case "apophysis" | "jwildfire":
            return min(xform.opacity, 1)


def palette_index(flame: Flame) -> tuple[float, float]:
    """a and b, with which colour c is at entry a c + b of the palette."""
    size = flame.palette.size
    match flame.program:
        case "flam3" | "apophysis":
            return size, 0
        case "fractorium":
            return size - 1, 0
        case "jwildfire":
            return size - 2, 0.5 * (flame.palette_mode == "step")


def brightest_tint(flame: Flame) -> float:
    """JWildfire dims its palette, and not the colours that variations give."""
    return 256 / 200 if flame.program == "jwildfire" else 1


def is_empty(flame: Flame) -> bool:
    return not any(xform.weight for xform in flame.xforms)


def note_faults(flame: Flame) -> None:
    for xform in (*flame.xforms, *flame.finals):
        for used in xform.variations:
            kind = find(used.name, flame.program)
            if kind and (strays := dict(used.parameters).keys() - kind.defaults.keys()):
                known = ", ".join(kind.defaults) or "none"
                note(f"The variation {kind.name} has no parameter {min(strays)!r:.40}. It has {known}.")
    if all(map(is_empty, flame.each_layer)):
        note("The picture is blank: the flame has no xform with a weight above 0.")
    elif not is_empty(flame) and _choices(*_odds(flame))[1]:
        note("Xaos lets nothing follow one of the xforms, so the plain weights are used after it.")


@dataclass(frozen=True)
class Tables:
    records: np.ndarray
    """For each xform, and last for the way to the picture: its shape's place in the structure, its
    visibility, and its shape's numbers. Further rows hold the tables that shapes look up."""
    choices: np.ndarray
    """Walker's alias tables. Row 0 picks an orbit's first xform and, with xaos, row 1 + i what follows i.
    An entry is the odds of keeping its column in 20 bits, then the xform to take otherwise in 12."""
    palette: np.ndarray
    """The RGBA of each colour, then the change in each on the way to the next."""

    @classmethod
    def of(cls, flame: Flame, structure: Structure) -> Self:
        if len(flame.xforms) > MOST_XFORMS:
            raise ParameterError(f"The flame has {len(flame.xforms)} xforms, and {MOST_XFORMS} can be drawn.")
        splits = [split(xform, _dialect(flame, structure.carried)) for xform in flame.xforms]
        heads = [
            (structure.shapes.index(own.shape), visibility(flame, x))
            for own, x in zip(splits, flame.xforms, strict=True)
        ]
        if structure.final_shapes:
            splits.append(_final(flame, structure.carried))
            heads.append((structure.final_shapes.index(splits[-1].shape), 0))
        palette = _palette(flame.palette, flame.palette_mode, structure.tinted * brightest_tint(flame))
        return cls(records_of(splits, heads, len(flame.xforms) + 1), _choices(*_odds(flame))[0], palette)


def records_of(splits: Sequence[Split], heads: Sequence[tuple[float, float]], rows: int) -> np.ndarray:
    """The tables begin after `rows` rows. Xforms with the same table share it."""
    width = 4 * math.ceil((HEAD + max(len(own.numbers) for own in splits)) / 4)
    tables = {id(table): table for own in splits for table in own.tables.values()}
    *starts, end = np.cumsum([rows * width, *map(len, tables.values())]).tolist()
    records, places = (
        np.zeros((math.ceil(end / width), width), np.float32),
        dict(zip(tables, starts, strict=True)),
    )
    with np.errstate(over="ignore"):
        for key, table in tables.items():
            records.ravel()[places[key] :][: len(table)] = table
        for row, (head, own) in enumerate(zip(heads, splits, strict=True)):
            records[row, : HEAD + len(own.numbers)] = *head, *own.numbers
            for place, table in own.tables.items():
                records.view(np.int32)[row, HEAD + place] = places[id(table)] - row * width
    return records


def _odds(flame: Flame) -> tuple[tuple[float, ...], tuple[tuple[float, ...], ...]]:
    weights, chaos = tuple(x.weight for x in flame.xforms), tuple(x.chaos for x in flame.xforms)
    if flame.program == "fractorium":  # where xaos lets nothing follow, its first xform does
        chaos = tuple(row if any(row) or len(row) < len(weights) else (1.0, *row[1:]) for row in chaos)
    return weights, chaos


def settling(flame: Flame) -> int:
    """The steps after which an orbit has forgotten its start.

    That takes long where one xform all but rules, or where colours change slowly.
    """
    shares = np.array([xform.weight for xform in flame.xforms])
    shares /= shares.sum()
    speed = shares @ np.abs([xform.color_speed for xform in flame.xforms])
    steps = max(_RARE_TURNS / max(1 - shares.max(), 1e-9) * (shares.max() < 1), 4 / speed if speed else 0)
    return int(min(max(steps, SETTLE), LIFE / 4))


@lru_cache(maxsize=16)
def _choices(weights: tuple[float, ...], chaos: tuple[tuple[float, ...], ...]) -> tuple[np.ndarray, bool]:
    """The alias tables, and whether an xform that is used has nothing to follow it."""
    plain = np.array(weights) / max(weights)
    rows, dead_end = [plain], False
    if any(factor != 1 for factors in chaos for factor in factors):
        for weight, factors in zip(weights, chaos, strict=True):
            odds = plain.copy()
            odds[: len(factors)] *= factors[: len(plain)]
            rows.append(odds if odds.any() else plain)
            dead_end |= weight > 0 and not odds.any()
    return np.array([_alias_row(odds / odds.max()) for odds in rows], np.uint32), dead_end


def _alias_row(odds: np.ndarray) -> list[int]:
    heights = (odds * (len(odds) / odds.sum())).tolist()
    entries = list(range(len(odds)))
    low, high = [i for i in entries if heights[i] < 1], [i for i in entries if heights[i] >= 1]
    while low and high:
        short, tall = low.pop(), high[-1]
        entries[short] = min(round(heights[short] * 2**20), 2**20 - 1) << 12 | tall
        heights[tall] -= 1 - heights[short]
        if heights[tall] < 1:
            low.append(high.pop())
    return entries


@lru_cache(maxsize=16)
def _palette(palette: Palette, mode: str, tint: float) -> np.ndarray:
    colours = np.clip(palette.array, 0, 1)
    if tint:  # a spare entry at each end catches what rounding spills
        cube = np.column_stack([*np.indices([CUBE] * 3).reshape(3, -1) * tint / (CUBE - 1), np.ones(CUBE**3)])
        colours = np.concatenate([colours, colours[-1:], cube, cube[-1:]])
    slopes = np.diff(colours, axis=0, append=colours[-1:]) * (mode == "linear")
    return np.stack([colours, slopes]).astype(np.float32)
