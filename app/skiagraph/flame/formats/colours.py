"""A flame's palette in its three inline forms, or by its number in flam3's library."""

import os
import re
from functools import cache
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from skiagraph.core.folders import config_folder
from skiagraph.core.inputs import report_input
from skiagraph.files.text import read_text
from skiagraph.flame.editing import palettes
from skiagraph.flame.formats.markup import lowered
from skiagraph.flame.formats.numbers import number, numbers
from skiagraph.flame.palette import MAX_COLOURS, Palette

TAGS = ("color", "colors", "palette")

_LIBRARY = "flam3-palettes.xml"
_LIBRARY_FOLDERS = ("/usr/share/flam3", "/usr/local/share/flam3", "/opt/homebrew/share/flam3")
_LIBRARY_ENTRY = re.compile(r'<palette number="(\d+)"[^<>]*? data="([^"]*)"')


def read_palette(own: dict[str, str], children: list[Element]) -> Palette | None:
    """From a flame's attributes and elements. A number that flam3's library does not give gets a stand-in."""
    given: dict[int, np.ndarray | tuple[float, ...]] = {}
    numbered = own.get("palette", "-1").strip() != "-1"
    for element in children:
        attributes = lowered(element)
        if element.tag == "color":
            given[int(number("index", attributes.get("index", "")))] = _colour(attributes)
        elif element.tag == "colors":
            given |= enumerate(_opaque(palettes.from_hex(attributes.get("data", ""), 4)[:, 1:]))
        elif element.tag == "palette" and "index0" in attributes:
            given |= enumerate(_library_mix(attributes))
            numbered = True
        elif element.tag == "palette":
            with_alpha = attributes.get("format", "").strip().upper() == "RGBA"
            colours = palettes.from_hex(element.text or "", 4 if with_alpha else 3)
            given |= enumerate(colours if with_alpha else _opaque(colours))
    if not given and "palette" in own:
        hsv = _library_entry(own["palette"], own.get("hue", "0"))
        given = {} if hsv is None else dict(enumerate(_opaque(palettes.from_hsv(hsv))))
    if not given:
        return palettes.default_palette().replace(stand_in=True) if numbered else None
    if min(given) < 0 or max(given) >= MAX_COLOURS:
        raise ValueError(f"its palette has entries outside 0 to {MAX_COLOURS - 1:,}, the limit")
    size = max(max(given) + 1, palettes.SIZE)
    return Palette.of(np.clip(palettes.spread(list(given), np.array(list(given.values())), size), 0, 1))


def _colour(attributes: dict[str, str]) -> tuple[float, ...]:
    if "rgba" in attributes:
        *rgb, alpha = numbers("rgba", attributes["rgba"], 4)
    else:
        *rgb, alpha = *numbers("rgb", attributes.get("rgb", ""), 3), number("a", attributes.get("a", "255"))
    return (*(value / 255 * (alpha / 255) for value in rgb), alpha / 255)


def _opaque(rgb: np.ndarray) -> np.ndarray:
    return np.column_stack([rgb, np.ones(len(rgb))])


def _library_mix(attributes: dict[str, str]) -> np.ndarray:
    first, second = (
        _library_entry(attributes.get(f"index{end}", attributes["index0"]), attributes.get(f"hue{end}", "0"))
        for end in "01"
    )
    if first is None or second is None:
        return np.empty((0, 4))
    blend = np.clip(number("blend", attributes.get("blend", "0.5")), 0, 1)
    return _opaque(palettes.from_hsv(first + blend * (second - first)))


def _library_entry(index: str, hue: str) -> np.ndarray | None:
    """In HSV, with its hue turned."""
    places = [Path(os.environ.get("flam3_palettes", "")), config_folder(_LIBRARY)]  # noqa: SIM112
    places += [Path(folder, _LIBRARY) for folder in _LIBRARY_FOLDERS]
    path = next((place for place in places if place.is_file()), None)
    if not path or not (data := _library(path).get(int(number("palette", index)))):
        return None
    report_input(path)
    hsv = palettes.to_hsv(palettes.from_hex(data, 4)[:, 1:])
    hsv[:, 0] = (hsv[:, 0] + number("hue", hue)) % 1
    return hsv


@cache
def _library(path: Path) -> dict[int, str]:
    return {int(index): data for index, data in _LIBRARY_ENTRY.findall(read_text(path).text)}


def write_palette(flame: Element, palette: Palette) -> None:
    """In hexadecimal, which every program reads, unless that would round it."""
    if palette.stand_in:
        return
    levels = palette.array * 255
    whole = np.rint(np.clip(levels, 0, 255))
    opaque = bool((whole[:, 3] == 255).all())
    if opaque and not np.allclose(levels, whole, rtol=0, atol=1e-6):
        for index, colour in enumerate(levels[:, :3]):
            SubElement(flame, "color", index=str(index), rgb=" ".join(f"{level:.13g}" for level in colour))
        return
    channels = 3 if opaque else 4
    digits = whole[:, :channels].astype(np.uint8).tobytes().hex("\n", -8 * channels).upper()
    element = SubElement(flame, "palette", count=str(palette.size), format="RGB" if opaque else "RGBA")
    element.text = f"\n{digits}".replace("\n", "\n      ") + "\n    "
