"""Reading a `<flame>` element as the program that wrote it does."""

import math
import re
from typing import Any
from xml.etree.ElementTree import Element, tostring

from skiagraph.core.params import specs
from skiagraph.flame.editing.palettes import default_palette
from skiagraph.flame.formats import colours, settings
from skiagraph.flame.formats.markup import NOT_XML, lowered
from skiagraph.flame.formats.numbers import mend_decimal_commas, number, numbers
from skiagraph.flame.formats.xforms import MAX_XFORMS, read_xform, symmetry_xforms
from skiagraph.flame.model import MAX_FINALS, MAX_LAYERS, Flame, Layer, OriginalXml, Program, Xform
from skiagraph.flame.motion.curves import awake, posed
from skiagraph.flame.rendering.undrawn import plain_background

MAX_QUALITY = 10**8

SETTINGS = {
    name: spec
    for name, spec in specs(Flame).items()
    if spec.kind != "custom" and not spec.only and name not in ("program", *settings.FIELDS)
}
"""Those that flam3 has, under their names in files."""
BALANCES = ("balancing_red", "balancing_green", "balancing_blue")
JWILDFIRE_NUMBERS = (
    "contrast",
    "white_level",
    "low_density_brightness",
    "antialias_amount",
    "antialias_radius",
)
OLD_NAMES = {
    "cam_perspective": "cam_persp",
    "oversample": "supersample",
    "interpolation_space": "interpolation_type",
}
FURTHER_FINAL = "further_finalxform"
"""Our tag for a second final xform, which only JWildfire accepts."""

_USED_UP = {*SETTINGS, *OLD_NAMES, "name", "version", "angle", "soloxform", "cam_zoom", "enable_de"}
_USED_UP_IN_JWILDFIRE = {
    *JWILDFIRE_NUMBERS,
    *BALANCES,
    "preserve_z",
    "new_linear",
    "smooth_gradient",
    "filter_kernel",
}
_JWILDFIRE_2011 = re.compile(r"0\.\d+ \(\d\d\.\d\d\.2011\)")
_DEFAULTS: dict[Program, dict[str, Any]] = {
    "flam3": {},
    "apophysis": {},  # Fr0st, which renders with flam3, signs its flames as Apophysis does
    "fractorium": {"palette_mode": "linear", "highlight_power": 1},
    "jwildfire": {
        "estimator_radius": 0,
        "size": (800, 600),
        "quality": 100,
        "filter": 0.75,
        "filter_shape": "mitchell",
    },
}


def read_flame(element: Element, source: OriginalXml) -> tuple[Flame, list[str]]:
    """The flame, and what had to be guessed, as phrases. A fault raises `ValueError`."""
    mend_decimal_commas(element)
    attributes, body, program = lowered(element), body_of(element), _program(element)
    guesses: list[str] = []
    values = _DEFAULTS[program] | _settings(element, guesses) | settings.read_settings(attributes, program)
    _read_camera(attributes, values)
    if attributes.get("enable_de", "").strip() == "0":
        values["estimator_radius"] = 0
    if corner := plain_background(attributes):
        values["background"] = numbers("background_ul", corner, 3)
    if values.get("quality", 1) > MAX_QUALITY:
        raise ValueError(f"its quality is above {MAX_QUALITY:,} iterations a pixel, the limit")
    used_up = _USED_UP | settings.attribute_names(program) | ({"background_type"} if corner else set())
    if program == "jwildfire":
        values |= _jwildfires(attributes)
        used_up |= _USED_UP_IN_JWILDFIRE
    shown = [each for each in element.findall("layer") if each.get("visible") != "0" and body is not element]
    around = [child for child in element if child not in (body, *shown)]
    if len(shown) > MAX_LAYERS:
        raise ValueError(f"it has more than {MAX_LAYERS} layers, the limit")
    own, unknown = _layer(element, body, around, program, guesses)
    mode = {"palette_mode": values.get("palette_mode", "step")}
    layers = [Layer.create(**mode | _layer(element, each, [], program, guesses)[0]) for each in shown[1:]]
    used_up |= set() if own["palette"].stand_in else {"palette", "hue"}
    flame = Flame.create(
        **values | own,
        layers=layers,
        program=program,
        name=attributes.get("name", ""),
        extras=tuple(item for item in element.items() if item[0].lower() not in used_up),
        children=unknown,
        source=source,
    )
    return posed(flame, number("cam_zoom", attributes.get("cam_zoom", "1"))), list(dict.fromkeys(guesses))


def _layer(
    element: Element, body: Element, around: list[Element], program: Program, guesses: list[str]
) -> tuple[dict[str, Any], list[str]]:
    """The fields of a `Layer`, and the XML of the elements that mean nothing to us."""
    attributes, own = lowered(element), {} if body is element else lowered(body)
    children = around + list(body if body is not element else ())
    palette = colours.read_palette(attributes, children)
    if palette is None:
        guesses.append("there is no palette, so a built-in one is used")
    children = [
        child for child in children if (palette and palette.stand_in) or child.tag not in colours.TAGS
    ]
    values, unknown = _children(children, attributes, program)
    if program == "jwildfire":
        values["layer_weight"] = number("weight", own.get("weight", "1"))
        if smooth := (attributes | own).get("smooth_gradient"):
            values["palette_mode"] = "linear" if smooth == "1" else "step"
    extras = [item for item in body.items() if own and item[0].lower() not in ("weight", "smooth_gradient")]
    return values | {"palette": palette or default_palette(), "layer_extras": extras}, unknown


def body_of(element: Element) -> Element:
    """What holds the xforms. JWildfire's layers are whole flames that share a camera."""
    layers = element.findall("layer") if element.find("xform") is None else []
    return next(iter([layer for layer in layers if layer.get("visible") != "0"] + layers), element)


def _program(element: Element) -> Program:
    version = lowered(element).get("version", "").lower()
    if "ember" in version:
        return "fractorium"
    unsigned = not version and (element.tag == "jwf-flame" or "white_level" in element.attrib)
    if "jwildfire" in version or unsigned or _JWILDFIRE_2011.fullmatch(version):
        return "jwildfire"
    return "apophysis" if "apophysis" in version else "flam3"


def _settings(element: Element, guesses: list[str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for spelling, text in element.items():
        name = OLD_NAMES.get(spelling.lower(), spelling.lower())
        if (spec := SETTINGS.get(name)) is None or not text.strip():
            continue
        if spec.kind == "vector":
            values[name] = numbers(name, text, len(spec.item_types))
        elif spec.kind != "choice":
            values[name] = number(name, text)
        elif text.strip().lower() in spec.choices:
            values[name] = text.strip().lower()
        else:
            guesses.append(f"{name}={text!r:.40} is unknown, so {spec.default} is used")
    if values.get("temporal_samples") == 0:
        values["temporal_samples"] = 1
    if max(values.get("background", [0])) > 1:
        guesses.append("the background is taken to run from 0 to 255")
        values["background"] = tuple(level / 255 for level in values["background"])
    return values


def _jwildfires(attributes: dict[str, str]) -> dict[str, Any]:
    values: dict[str, Any] = {
        name: number(name, attributes[name]) for name in JWILDFIRE_NUMBERS if name in attributes
    }
    kernel = attributes.get("filter_kernel", "").lower().partition("_")[0]
    if kernel in SETTINGS["filter_shape"].choices:
        values["filter_shape"] = kernel
    return values | {
        "balance": tuple(number(name, attributes.get(name, "1")) for name in BALANCES),
        "preserve_z": attributes.get("new_linear", attributes.get("preserve_z")) == "1",
    }


def _read_camera(attributes: dict[str, str], values: dict[str, Any]) -> None:
    """Other programs' ways of turning and zooming, as flam3's."""
    if "rotate" not in values and "angle" in attributes:
        values["rotate"] = -math.degrees(number("angle", attributes["angle"]))
    if "cam_zoom" in attributes:
        zoom = number("cam_zoom", attributes["cam_zoom"])
        values["scale"] = values.get("scale", SETTINGS["scale"].default) * zoom


def _children(
    children: list[Element], attributes: dict[str, str], program: Program
) -> tuple[dict[str, Any], list[str]]:
    xforms: list[Xform] = []
    further: list[Xform] = []
    unknown = []
    finals: dict[str, Any] = {}
    for child in map(awake, children):
        try:
            if child.tag == "xform":
                xforms.append(read_xform(child, len(xforms), program))
            elif child.tag == "symmetry":
                xforms += symmetry_xforms(int(number("kind", lowered(child).get("kind", "0"))))
            elif (slot := final_slot(child)) and slot not in finals:
                finals[slot] = read_xform(child, 0, program).replace(weight=0, chaos=())
            elif slot == "final" or child.tag == FURTHER_FINAL:
                further.append(read_xform(child, 0, program).replace(weight=0, chaos=()))
            else:
                kept = Element(child.tag, child.attrib)
                kept.text = child.text
                kept.extend(child)
                unknown.append(NOT_XML.sub("", tostring(kept, "unicode")))
        except ValueError as error:
            where = f"xform {len(xforms) + 1}" if child.tag == "xform" else f"<{child.tag}>"
            raise ValueError(f"in {where}, {error}") from None
        if len(xforms) + len(further) > MAX_XFORMS:
            raise ValueError(f"it has more than {MAX_XFORMS} xforms, the limit")
    if len(further) >= MAX_FINALS:
        raise ValueError(f"it has more than {MAX_FINALS} final xforms, the limit")
    if 0 <= (solo := number("soloxform", attributes.get("soloxform", "-1"))) < len(xforms):
        xforms = [xform if i == solo else xform.replace(opacity=0) for i, xform in enumerate(xforms)]
    return {"xforms": xforms, "further_finals": further, **finals}, unknown


def final_slot(element: Element) -> str | None:
    if element.tag == "finalxform":
        return "idle_final" if lowered(element).get("enabled", "").strip() == "0" else "final"
    return "idle_final" if element.tag == "idle_finalxform" else None
