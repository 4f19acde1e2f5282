"""Giving an xform another variation."""

from functools import cache
from typing import Literal

from skiagraph.flame.emitter.shapes import split
from skiagraph.flame.emitter.xforms import Dialect
from skiagraph.flame.model import Program, Variation, Xform
from skiagraph.flame.variations import Kind, find, kinds, placed

Placing = Literal["instead", "beside", "pre", "post"]
"""Where a variation goes: in place of the xform's sum, into it, before it or after it."""


def offered(placing: Placing, program: Program) -> list[Kind]:
    """In the order of their names. Those with a prefix of their own are also offered for the sum."""
    prefix = f"{placing}_" if placing in ("pre", "post") else ""
    names = (name if name.startswith(prefix) else prefix + name for name in kinds())
    found = {kind.name: kind for name in names if (kind := find(name, program))}
    return sorted(found.values(), key=lambda kind: kind.name.lower())


def with_variation(
    xform: Xform, kind: Kind, program: Program, amount: float = 1, *, instead: bool = False
) -> Xform:
    """One that it has already keeps its numbers: a file can name each only once."""

    def is_same(used: Variation) -> bool:
        return (find(used.name, program) or used).name == kind.name

    if instead and kind.stage == "sum":
        for place, used in reversed([*enumerate(xform.variations)]):
            if is_summed(used, program) and not is_same(used):
                xform = without_variation(xform, place)
    if any(map(is_same, xform.variations)):
        return xform
    return xform.replace(variations=(*xform.variations, Variation(name=kind.name, weight=amount)))


def without_variation(xform: Xform, place: int) -> Xform:
    # Its unknown parameters would pass for variations when the file is next read.
    prefix = f"{xform.variations[place].name}_"
    extras = tuple(item for item in xform.extras if not item[0].startswith(prefix))
    return xform.replace(variations=xform.variations[:place] + xform.variations[place + 1 :], extras=extras)


def is_summed(used: Variation, program: Program) -> bool:
    kind = placed(used.name, used.priority, program)
    return kind.stage == "sum" if kind else not used.name.startswith(("pre_", "post_"))


def heeds_var_color(xform: Xform, program: Program) -> bool:
    """Whether it has a direct-colour variation. In JWildfire, any colour speed gives that the whole say."""
    if program == "jwildfire" and xform.color_speed:
        return False
    for used in xform.variations:
        modes = kind.modes if (kind := find(used.name, program)) else ()
        if _colours(used.name, tuple(pair for pair in used.parameters if pair[0] in modes), program):
            return True
    return False


@cache
def _colours(name: str, modes: tuple[tuple[str, float], ...], program: Program) -> bool:
    shape = split(Xform(variations=(Variation(name=name, parameters=modes),)), Dialect(program)).shape
    return shape.tints or any(step.value == (0, "colour", 2) for step in shape.preparation.values())
