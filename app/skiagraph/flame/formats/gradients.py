"""Palette files: Fractint's `.map`, Ultra Fractal's `.ugr` and `.gradient`, and flam3's `.xml` lists."""

import html
import re
from collections.abc import Mapping

import numpy as np

from skiagraph.core.errors import ParameterError, note
from skiagraph.core.files import PathLike, output_suffix, reading, replacing
from skiagraph.core.inputs import report_input
from skiagraph.core.paths import as_path
from skiagraph.core.progress import report
from skiagraph.files.text import read_text
from skiagraph.flame.editing.palettes import SIZE, eight_bit, from_hex, levels, spread
from skiagraph.flame.formats.photographs import PHOTOGRAPH_SUFFIXES, palette_from_picture
from skiagraph.flame.palette import Palette

GRADIENT_SUFFIXES = (".ugr", ".gradient")
PALETTE_SUFFIXES = (".map", *GRADIENT_SUFFIXES, ".xml")
MAX_PALETTES = 10_000

_GRADIENT_PLACES = 400
# Where flame programs put 256 colours among those places.
_ENTRY_PLACES = np.rint(np.linspace(0, _GRADIENT_PLACES - 1, SIZE)).astype(int)
_MAP_LINE = re.compile(r"(\d{1,3})[\s,;]+(\d{1,3})[\s,;]+(\d{1,3})(?![\d.])", re.ASCII)
_STOP = re.compile(r"\bindex\s*=\s*(-?\d{1,9})\s+color\s*=\s*(-?\d{1,10})", re.IGNORECASE)
_TITLE = re.compile(r'\btitle\s*=\s*"([^"\n]+)"', re.IGNORECASE)
_WHOLE = re.compile(r"; skiagraph rgba (\w+)")
_XML_ENTRY = re.compile(r"<palette\s([^<>]*+)>")
_XML_ATTRIBUTE = re.compile(r"""\b(name|data)\s*=\s*(["'])(.*?)\2""", re.DOTALL)


def load_palettes(path: PathLike) -> dict[str, Palette]:
    """The palettes in a `.ugr`, `.gradient`, `.map` or flam3 `.xml` file, by name, or a picture's one."""
    path = as_path(path)
    suffix = path.suffix.lower()
    if suffix in PHOTOGRAPH_SUFFIXES:
        return {path.stem: palette_from_picture(path)}
    report_input(path)
    with reading(path, "palettes"):
        text = read_text(path).text
        if suffix == ".map":
            return {path.stem: _map(text)}
        return _xml_list(text) if suffix == ".xml" else _gradients(text, path.name)


def save_palettes(palettes: Mapping[str, Palette], path: PathLike) -> None:
    """Write palettes by name to a `.ugr` or `.gradient` file, with 8 bits for each channel.

    Other programs see 256 opaque colours. Alpha and further colours go in a remark, for `load_palettes`.
    """
    path = as_path(path)
    output_suffix(path, GRADIENT_SUFFIXES)
    if not (isinstance(palettes, Mapping) and {type(each) for each in palettes.values()} == {Palette}):
        raise ParameterError('save_palettes needs palettes by name, as in {"Dusk": palette}.')
    with replacing(path) as scratch:
        scratch.write_text("\n".join(gradient_text(*named) for named in palettes.items()), "utf-8")


def gradient_text(name: str, palette: Palette) -> str:
    title = " ".join(re.sub(r'[{}"=;]', " ", name).split()) or "Palette"  # the format has no escapes
    rgba = levels(palette)
    colours = rgba[np.linspace(0, palette.size - 1, SIZE).round().astype(int), :3] @ [1, 1 << 8, 1 << 16]
    lines = [f"{title.replace(' ', '_')} {{", "gradient:", f' title="{title}" smooth=no']
    lines += [f" index={place} color={colour}" for place, colour in zip(_ENTRY_PLACES, colours, strict=True)]
    if palette.size > SIZE or rgba[:, 3].min() < 255:
        lines.append(f"; skiagraph rgba {rgba.tobytes().hex()}")
    return "\n".join([*lines, "}\n"])


def _xml_list(text: str) -> dict[str, Palette]:
    """Entries like `<palette name="..." data="00rrggbb..."/>`, as flam3 and Fractorium keep them."""
    entries = _XML_ENTRY.findall(text)
    if len(entries) > MAX_PALETTES:
        raise ValueError(f"it has more than {MAX_PALETTES:,} palettes, the limit")
    found: dict[str, Palette] = {}
    for count, entry in enumerate(entries, 1):
        report(count / len(entries))
        given = {key: html.unescape(value) for key, _, value in _XML_ATTRIBUTE.findall(entry)}
        if len(colours := from_hex(given.get("data", ""), 4)[:SIZE, 1:]):
            name = given.get("name") or str(count)
            found[f"{name} ({count})" if name in found else name] = _stretched(colours)
    if not found:
        raise ValueError("it has no <palette> with data")
    return found


def _stretched(colours: np.ndarray) -> Palette:
    return eight_bit(spread(np.linspace(0, SIZE - 1, len(colours)), colours))


def _map(text: str) -> Palette:
    """A line of red, green and blue for each colour, and then any remark. Any count is stretched to 256."""
    rows = []
    for count, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line[:1].isdigit() or line[:1] == "-":
            match = _MAP_LINE.match(line)
            if not match or max(map(int, match.groups())) > 255:
                raise ValueError(f"line {count} does not begin with three whole numbers from 0 to 255")
            rows.append([int(level) for level in match.groups()])
    if not rows:
        raise ValueError("it has no lines of red, green and blue")
    return _stretched(np.array(rows) / 255)


def _gradients(text: str, file_name: str) -> dict[str, Palette]:
    """Entries like `name { gradient: title="..." index=0 color=255 ... }`. Red is the low byte."""
    *entries, rest = text.split("}")
    if len(entries) > MAX_PALETTES:
        raise ValueError(f"it has more than {MAX_PALETTES:,} gradients, the limit")
    found: dict[str, Palette] = {}
    skipped = int("{" in rest)
    for count, entry in enumerate(entries, 1):
        report(count / len(entries))
        before, _, body = entry.partition("{")
        stops = {int(index) % _GRADIENT_PLACES: int(colour) for index, colour in _STOP.findall(body)}
        if not stops:
            skipped += not before.strip().lower().endswith("comment")
            continue
        title = _TITLE.search(body)
        name = title[1] if title else before.strip().rpartition("\n")[2] or str(count)
        whole = _WHOLE.search(body)
        palette = Palette.of(from_hex(whole[1], 4)) if whole else _between(stops)
        found[f"{name} ({count})" if name in found else name] = palette
    if not found:
        raise ValueError("it has no whole gradient with index and color pairs")
    if skipped:
        note(
            f"{file_name}: {skipped:d} of its gradients are cut short or have no colours, and were left out."
        )
    return found


def _between(stops: dict[int, int]) -> Palette:
    places = np.array(list(stops))
    rgb = np.array(list(stops.values()), np.int64)[:, None] >> [0, 8, 16] & 255
    if len(places) == SIZE and abs(places - _ENTRY_PLACES).max() <= 1:
        return Palette.of(rgb / 255)  # a flame program's own entries, which mixing would blur
    return eight_bit(spread(places * SIZE / _GRADIENT_PLACES, rgb / 255))
