"""Writing a `<flame>` element. One that was read keeps its own text, with the edits worked in."""

import re
from collections.abc import Callable
from contextlib import suppress
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from skiagraph import __version__
from skiagraph.flame.formats import colours, settings
from skiagraph.flame.formats.flames import (
    BALANCES,
    FURTHER_FINAL,
    JWILDFIRE_NUMBERS,
    OLD_NAMES,
    SETTINGS,
    body_of,
    final_slot,
    read_flame,
)
from skiagraph.flame.formats.markup import NOT_XML, find_flames
from skiagraph.flame.formats.numbers import spell
from skiagraph.flame.formats.xforms import in_full, our_name, read_xform, write_motion, xform_attributes
from skiagraph.flame.model import Flame, Layer, OriginalXml, Program, Xform
from skiagraph.flame.motion.curves import awake, posed
from skiagraph.flame.rendering.undrawn import plain_background

# Other programs tell by the version whose rules a flame follows.
_VERSIONS: dict[Program, str] = {
    "flam3": "Skiagraph {}",
    "apophysis": "Apophysis (Skiagraph {})",
    "fractorium": "EMBER (Skiagraph {})",
    "jwildfire": "JWildfire (Skiagraph {})",
}
# Attributes that decide one value between them, so that an edit of one rewrites all.
_TOGETHER = (
    ("symmetry", "color_speed", "animate", "color_type"),
    ("opacity", "plotmode"),
    ("curves", *settings.CURVES),
    ("preserve_z", "new_linear"),
    ("rotate", "angle"),
    ("scale", "cam_zoom"),
    ("estimator_radius", "enable_de"),
    ("background", "background_type"),
)
_FILE_ATTRIBUTE = re.compile(
    r"(?!zbuffer_).*(filename|_file|_image|gradient_map|_image_(src|desc_src))", re.I
)
_FILE_TEXT = re.compile(
    r"(^|\s)([a-z]:[\\/]|\\\\\w|~?/\w[^/]*+/)|\w\.(flame|flam3|png|jpe?g|ugr|map)\b", re.I
)


def flame_xml(flame: Flame) -> str:
    """One element, with whatever came along that we do not draw."""
    afresh = _afresh(flame)
    for found in find_flames(flame.source.text):
        # Some of the oldest forms cannot take every edit, and a project's text may have been tampered with.
        with suppress(ValueError):
            original = _read(found.element)
            if original == flame and not found.fault:
                return flame.source.text[found.start : found.end]
            _edit(found.element, original, flame)
            if _in_order(_read(found.element)) == _in_order(_read(afresh)):
                return _text(found.element)
    return _text(afresh)


def without_file_names(flame: Flame) -> Flame:
    """For a picture. Files are named by flam3's history of edits, and by JWildfire's backgrounds and maps."""
    element = next(find_flames(flame_xml(flame))).element
    for each in element.iter():
        each.text = None if each.text and _FILE_TEXT.search(each.text) else each.text
        for name, text in list(each.items()):
            if (text and _FILE_ATTRIBUTE.fullmatch(name)) or _FILE_TEXT.search(text):
                each.set(name, "")
    return read_flame(element, OriginalXml(text=_text(element)))[0]


def read_again(flame: Flame) -> Flame:
    """What its fields say when they are read as a file. The order of its source's attributes is kept."""
    again = _read(_afresh(flame))
    for found in find_flames(flame.source.text):
        with suppress(ValueError):
            if _in_order(original := _read(found.element)) == _in_order(again):
                return original
    return again


def _read(element: Element) -> Flame:
    return read_flame(element, OriginalXml())[0]


def _text(element: Element) -> str:
    indent(element, level=1)
    return NOT_XML.sub("", tostring(element, "unicode"))


def _in_order(flame: Flame) -> Flame:
    """With what has no order of its own sorted, to be compared."""

    def ordered(xform: Xform) -> Xform:
        whole = (in_full(used, flame.program) for used in xform.variations)
        variations = [used.replace(parameters=sorted(used.parameters)) for used in whole]
        return xform.replace(variations=variations, extras=sorted(xform.extras))

    def layer(own: Layer) -> Layer:
        finals = {slot: ordered(x) for slot in ("final", "idle_final") if (x := getattr(own, slot))}
        lists = {name: [*map(ordered, getattr(own, name))] for name in ("xforms", "further_finals")}
        return own.replace(**finals, **lists)

    return flame.replace(
        **dict(layer(flame.layer)), layers=[*map(layer, flame.layers)], extras=sorted(flame.extras)
    )


def _afresh(flame: Flame) -> Element:
    hidden = any(child.startswith("<layer") and "<xform" in child for child in flame.children)
    layered = (
        flame.layers
        or hidden
        or (flame.program == "jwildfire" and (flame.layer_weight != 1 or flame.layer_extras))
    )
    element = Element("jwf-flame" if layered else "flame", _attributes(flame))
    for layer in flame.each_layer:
        body = SubElement(element, "layer", _layer_attributes(layer)) if layered else element
        # flam3 would draw Apophysis's <finalxform enabled="0">, but passes over a tag that it does not know.
        further = "finalxform" if flame.program == "jwildfire" and layer.final else FURTHER_FINAL
        for tag, xforms in (
            *(("xform", layer.xforms), ("finalxform", [layer.final])),
            *((further, layer.further_finals), ("idle_finalxform", [layer.idle_final])),
        ):
            body.extend(_xform(Element(tag), None, xform, layer) for xform in xforms if xform)
        colours.write_palette(body, layer.palette)
    for found in find_flames(f"<flame>{''.join(flame.children)}</flame>"):
        element.extend(c for c in found.element if flame.palette.stand_in or c.tag not in colours.TAGS)
    return element


def _attributes(flame: Flame) -> dict[str, str]:
    if not flame.estimator_radius or flame.estimator_minimum > flame.estimator_radius:
        flame = flame.replace(estimator_minimum=flame.estimator_radius)  # flam3 refuses a larger one
    attributes = {"name": flame.name, "version": _VERSIONS[flame.program].format(__version__)}
    for name, spec in SETTINGS.items():
        value = getattr(flame, name)
        attributes[name] = value if spec.kind == "choice" else spell(*value if spec.item_types else [value])
    attributes |= settings.settings_attributes(flame)
    if flame.program == "apophysis":
        attributes["enable_de"] = spell(flame.estimator_radius > 0)
    if flame.program == "jwildfire":
        attributes |= {name: spell(getattr(flame, name)) for name in (*JWILDFIRE_NUMBERS, "preserve_z")}
        attributes |= dict(zip(BALANCES, map(spell, flame.balance), strict=True))
        attributes["oversample"] = attributes.pop("supersample")
        attributes["filter_kernel"] = flame.filter_shape.upper()
        attributes["smooth_gradient"] = spell(flame.palette_mode == "linear")
    # In flam3 a palette's number would overrule the colours, as a gradient would the background in JWildfire.
    stale = [] if flame.palette.stand_in else ["palette", "hue"]
    stale += ["background_type"] * bool(plain_background(dict(flame.extras)))
    return attributes | {k: v for k, v in flame.extras if k not in attributes and k.lower() not in stale}


def _layer_attributes(flame: Flame) -> dict[str, str]:
    own = {"weight": spell(flame.layer_weight), "smooth_gradient": spell(flame.palette_mode == "linear")}
    return own | dict(flame.layer_extras)


def _edit(element: Element, old: Flame, new: Flame) -> None:
    body = body_of(element)
    _patch(
        element, _attributes(old), _attributes(new), lambda name: OLD_NAMES.get(name.lower(), name.lower())
    )
    if body is not element:
        _patch(body, _layer_attributes(old), _layer_attributes(new), str.lower)
    if new.xforms != old.xforms:
        element.attrib.pop("soloxform", None)
        _edit_xforms(body, new)
    if (new.final, new.idle_final) != (old.final, old.idle_final):
        first = next(filter(final_slot, body), None)
        finals = [("finalxform", new.final), ("idle_finalxform", new.idle_final)]
        before = old.final or old.idle_final
        edited = [_xform(_copy(first, tag), before, final, new) for tag, final in finals if final]
        for final in edited:
            final.attrib.pop("enabled", None)
        _replace(body, [] if first is None else [first], edited)
    if new.palette != old.palette:
        element.attrib = {k: v for k, v in element.items() if k.lower() not in ("palette", "hue")}
        _replace(body, [child for child in body if child.tag in colours.TAGS], [])
        colours.write_palette(body, new.palette)


def _edit_xforms(body: Element, flame: Flame) -> None:
    """Each is made from the element that is most like it, since xforms can be added, removed and moved."""
    elements = body.findall("xform")
    stored = [read_xform(awake(each), place, flame.program) for place, each in enumerate(elements)]
    read = dict(zip(posed(flame.replace(xforms=stored), 1).xforms, elements, strict=True))
    spelled = {xform: xform_attributes(xform, "xform", flame).items() for xform in read}
    edited = []
    for xform in flame.xforms:
        wanted = xform_attributes(xform, "xform", flame).items()
        like = xform if xform in read else max(read, key=lambda x: len(spelled[x] & wanted), default=None)
        edited.append(_xform(_copy(read[like] if like else None, "xform"), like, xform, flame))
        # Left out, these would follow from the xform's place and the number of xforms.
        for name in {"color"} - edited[-1].attrib.keys() if len(flame.xforms) != len(elements) else ():
            edited[-1].set(name, spell(xform.color))
    _replace(body, [child for child in body if child.tag in ("xform", "symmetry")], edited)


def _copy(element: Element | None, tag: str) -> Element:
    copy = Element(tag, {} if element is None else element.attrib)
    copy.extend([] if element is None else element)
    return copy


def _replace(parent: Element, old: list[Element], new: list[Element]) -> None:
    children = list(parent)
    place = children.index(old[0]) if old else len(children)
    parent[:] = children[:place] + new + [child for child in children[place:] if child not in old]


def _xform(element: Element, old: Xform | None, new: Xform, flame: Flame) -> Element:
    before = xform_attributes(old, element.tag, flame) if old else {}
    after = xform_attributes(new, element.tag, flame)
    _patch(element, before, after, lambda name: our_name(name, flame.program))
    if new.motion != (old.motion if old else ()):
        _replace(element, element.findall("motion"), [*map(write_motion, new.motion)])
    return element


def _patch(element: Element, old: dict[str, str], new: dict[str, str], ours: Callable[[str], str]) -> None:
    """Change the attributes in which two of our spellings differ. `ours` translates the element's names."""
    changed = {ours(name) for name in old | new if old.get(name) != new.get(name)}
    for group in _TOGETHER:
        if changed.intersection(group):  # their order matters, too
            changed.update(group)
            element.attrib = {name: text for name, text in element.items() if ours(name) not in group}
    wanted = {ours(name): (name, text) for name, text in new.items() if ours(name) in changed}
    theirs = {ours(name): name for name in element.attrib}
    attributes = {}
    for name, text in element.items():
        if ours(name) not in changed:
            attributes[name] = text
        elif ours(name) in wanted:
            attributes[name] = wanted.pop(ours(name))[1]
    for name, text in wanted.values():
        owner, _, rest = name.partition("_")  # a new parameter follows its variation's spelling
        respelled = f"{theirs.get(owner, owner)}_{rest}"
        attributes[respelled if rest and ours(respelled) == name else name] = text
    element.attrib = attributes
