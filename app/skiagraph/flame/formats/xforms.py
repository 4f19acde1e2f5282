"""`<xform>`, `<finalxform>` and `<symmetry>` elements, read and written."""

import math
import re
from collections import Counter
from collections.abc import Container
from typing import Any
from xml.etree.ElementTree import Element

from skiagraph.flame.formats.numbers import is_number, number, numbers, spell
from skiagraph.flame.model import IDENTITY, Flame, Motion, Program, Variation, Xform
from skiagraph.flame.rendering.undrawn import is_xform_setting
from skiagraph.flame.variations import find, kinds, parameter_of

MAX_XFORMS = 1024
MAX_VARIATIONS = 512  # on one xform; old files list every one that their program knew

_REPEAT = re.compile(r"#\d+#")  # JWildfire's mark on a variation that an xform has already
_PRIORITY = "fx_priority"
_TILTS = ("yzCoefs", "zxCoefs", "yzPost", "zxPost")


def read_xform(element: Element, position: int, program: Program) -> Xform:
    values: dict[str, Any] = {"color": position % 2}
    others: dict[str, str] = {}
    tilts: dict[str, tuple[float, ...]] = {name.lower(): IDENTITY for name in _TILTS}
    for spelling, text in _attributes(element):
        name = spelling.lower()
        if name in ("weight", "color_speed", "opacity", "var_color"):
            values[name] = number(name, text)
        elif name == "color":
            values[name] = (*numbers(name, text), 0.0)[0]
        elif name in ("coefs", "post"):
            values[name] = numbers(name, text, 6)
        elif name in tilts:
            tilts[name] = numbers(name, text, 6)
        elif name == "chaos":
            values[name] = numbers(name, text)[:MAX_XFORMS]
        elif name == "animate":
            values[name] = number(name, text) != 0
        elif name == "symmetry":
            if program != "fractorium" or "color_speed" not in values:  # it writes this, and ignores it
                symmetry = number(name, text)
                values |= {"color_speed": (1 - symmetry) / 2, "animate": symmetry <= 0}
        elif name == "plotmode":
            if text.strip().lower() == "off":
                values["opacity"] = 0.0
        elif name in ("var", "var1"):
            others |= _numbered_variations(name, text)
        elif name != "enabled":
            others[spelling] = text
    if program == "jwildfire" and others.get("color_type", "UNSET") in ("UNSET", "NONE", "DIFFUSION"):
        colouring = others.pop("color_type", "UNSET")
        if colouring == "NONE" or (colouring == "UNSET" and element.tag != "xform"):
            values |= {"color_speed": 0.0, "var_color": 0.0}
    motion = tuple(_read_motion(child, program) for child in element.iterfind("motion"))
    moving = {name for item in motion for name, _ in item.amplitudes}
    variations, extras = _variations(others, moving, program)
    return Xform.create(
        **values, tilts=[*tilts.values()], variations=variations, motion=motion, extras=extras
    )


def _attributes(element: Element) -> list[tuple[str, str]]:
    """Its own, and those of the variations that JWildfire's export for FACLRender nests."""
    groups = element.iterfind("variationgroup")
    nested = [(name.removeprefix("jwf_"), text) for group in groups for name, text in group.items()]
    return [*element.items(), *nested]


def _numbered_variations(name: str, text: str) -> dict[str, str]:
    by_number = {kind.number: kind.name for kind in kinds().values()}
    weights = {number(name, text): 1.0} if name == "var1" else dict(enumerate(numbers(name, text)))
    if not all(key in by_number for key in weights):
        raise ValueError(f"{name}={text!r:.60} names a variation that flam3 does not have")
    return {by_number[int(key)]: spell(weight) for key, weight in weights.items()}


def _our_spelling(attribute: str, program: Program) -> tuple[str, str | None] | None:
    """The variation that an attribute belongs to, with any mark of a repeat, and which parameter it is."""
    mark = repeat[0] if (repeat := _REPEAT.search(attribute)) else ""
    attribute = attribute.replace(mark, "")
    for spelling in (attribute, attribute.lower().replace("3d", "3D")):
        if kind := find(spelling, program):
            return kind.name + mark, None
        if spelling.endswith(f"_{_PRIORITY}") and (kind := find(spelling[: -len(_PRIORITY) - 1], program)):
            return kind.name + mark, _PRIORITY
        if parameter := parameter_of(spelling, program):
            return parameter[0] + mark, parameter[1]
    return None


def our_name(attribute: str, program: Program) -> str:
    """As we would write an xform's attribute."""
    return "_".join(filter(None, _our_spelling(attribute, program) or (attribute.lower(),)))


def _variations(
    attributes: dict[str, str], moving: set[str], program: Program
) -> tuple[tuple[Variation, ...], tuple[tuple[str, str], ...]]:
    """Sort attributes into variations and the rest. Those of weight 0 go, unless a motion raises it."""
    if len(attributes) > 16 * MAX_VARIATIONS:
        raise ValueError(f"it has more than {16 * MAX_VARIATIONS} attributes")
    weights: dict[str, float] = {}
    parameters: dict[str, dict[str, float]] = {}
    extras = []
    # Old files list `blur="0"` whatever they use, which does not make `blur_linear` its parameter.
    owners = {name for name, text in attributes.items() if not find(name, program) or number(name, text)}
    for attribute, text in attributes.items():
        name, parameter = _our_spelling(attribute, program) or (None, None)
        if name and parameter:
            parameters.setdefault(name, {})[parameter] = number(attribute, text)
        elif name:  # `linear` and `linear3D` may both be there
            weights[name] = weights.get(name, 0.0) + number(attribute, text)
        elif is_number(text) and not is_xform_setting(attribute) and not _has_owner(attribute, owners):
            weights[attribute] = number(attribute, text)
        else:
            extras.append((attribute, text))
    weights |= {name: 0.0 for name in parameters if name in moving and name not in weights}
    used = [name for name, weight in weights.items() if weight or name in moving]
    if len(used) > MAX_VARIATIONS:
        raise ValueError(f"it has more than {MAX_VARIATIONS} variations")
    variations = []
    for name in used:
        own, plain = parameters.get(name, {}), _REPEAT.sub("", name)
        values = {"weight": weights[name], "priority": own.pop(_PRIORITY, None), "parameters": [*own.items()]}
        variations.append(Variation.create(name=plain if find(plain, program) else name, **values))
    # The parameters of an unknown variation that went would be taken for variations at the next reading.
    kept = (e for e in extras if not _has_owner(e[0], weights) or _has_owner(e[0], used))
    return tuple(variations), tuple(kept)


def _has_owner(attribute: str, names: Container[str]) -> bool:
    """Whether it looks like a parameter of one of `names`, as `crackle_z` does of `crackle`."""
    return any(attribute[:cut] in names for cut, letter in enumerate(attribute) if letter == "_")


def _read_motion(element: Element, program: Program) -> Motion:
    values: dict[str, Any] = {}
    amplitudes = []
    for attribute, text in element.items():
        if attribute.lower() == "motion_frequency":
            values["frequency"] = number(attribute, text)
        elif attribute.lower() == "motion_function":
            values["function"] = text.strip().lower()
        else:
            name = our_name(attribute, program)
            count = 6 if name in ("coefs", "post") else None
            amplitudes.append((name, numbers(attribute, text, count)))
    return Motion.create(**values, amplitudes=tuple(amplitudes))


def symmetry_xforms(kind: int) -> list[Xform]:
    """Rotations by every multiple of 360/|kind| degrees, after a mirror if `kind` is negative."""
    if abs(kind) > MAX_XFORMS:
        raise ValueError(f"a symmetry of {kind} needs more than {MAX_XFORMS} xforms")
    turns = [2 * math.pi * k / abs(kind) for k in range(1, abs(kind))]
    matrices = [(-1.0, 0.0, 0.0, 1.0)] * (kind < 0)
    matrices += [(math.cos(t), math.sin(t), -math.sin(t), math.cos(t)) for t in turns]
    plain = Xform(weight=1, color_speed=0, animate=False, variations=(Variation(name="linear"),))
    return [plain.replace(coefs=(*(round(value, 15) for value in m), 0, 0)) for m in matrices]


def xform_attributes(xform: Xform, tag: str, flame: Flame) -> dict[str, str]:
    """As flam3 wants them: a final xform has no weight, and xaos no more numbers than there are xforms.

    JWildfire and Apophysis read `symmetry`, and for flam3 the two that follow overrule it.
    """
    ordinary = tag == "xform"
    attributes = {"weight": spell(xform.weight)} if ordinary else {}
    attributes |= {"color": spell(xform.color), "symmetry": spell(1 - 2 * xform.color_speed)}
    attributes |= {name: spell(getattr(xform, name)) for name in ("color_speed", "animate", "opacity")}
    if flame.program == "jwildfire":
        attributes["color_type"] = dict(xform.extras).get(
            "color_type", "DIFFUSION" if xform.color_speed or xform.var_color else "NONE"
        )
    if xform.var_color != 1 and attributes.get("color_type") != "NONE":
        attributes["var_color"] = spell(xform.var_color)
    seen: Counter[str] = Counter()
    for used in xform.variations:
        name = f"{used.name}#{seen[used.name]}#" if seen[used.name] else used.name
        seen[used.name] += 1
        attributes[name] = spell(used.weight)
        own = [*used.parameters, *([] if used.priority is None else [(_PRIORITY, used.priority)])]
        kind = find(used.name, flame.program)
        theirs = kind.in_fractorium if kind and flame.program == "fractorium" else {}
        attributes |= {f"{name}_{theirs.get(short, short)}": spell(value) for short, value in own}
    attributes["coefs"] = spell(*xform.coefs)
    if xform.post != IDENTITY:
        attributes["post"] = spell(*xform.post)
    attributes |= {
        name: spell(*tilt) for name, tilt in zip(_TILTS, xform.tilts, strict=True) if tilt != IDENTITY
    }
    if xform.chaos and ordinary:
        attributes["chaos"] = spell(*xform.chaos[: len(flame.xforms)])
    return attributes | {name: text for name, text in xform.extras if name not in attributes}


def write_motion(motion: Motion) -> Element:
    rhythm = {"motion_frequency": spell(motion.frequency), "motion_function": motion.function}
    return Element("motion", rhythm | {name: spell(*values) for name, values in motion.amplitudes})
