"""Flame files of flam3, Apophysis, Fractorium, Fr0st and JWildfire, and pictures with a flame inside."""

import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from skiagraph.core.errors import FileError, note
from skiagraph.core.files import PathLike, output_suffix, reading, replacing
from skiagraph.core.inputs import Inputs, report_input
from skiagraph.core.paths import as_path
from skiagraph.core.progress import report
from skiagraph.files.text import read_text
from skiagraph.flame.formats import writing
from skiagraph.flame.formats.flames import read_flame
from skiagraph.flame.formats.markup import find_flames, lowered
from skiagraph.flame.formats.pictures import PICTURE_SUFFIXES, embedded_text, is_picture, save_picture
from skiagraph.flame.formats.writing import without_file_names
from skiagraph.flame.model import Flame, OriginalXml, Pack, as_flames
from skiagraph.flame.motion.curves import rekeyed
from skiagraph.flame.rendering.undrawn import missing_parts, undrawn, unknown_settings
from skiagraph.flame.variations import users_files

__all__ = [
    "PICTURE_SUFFIXES",
    "SUFFIXES",
    "flame_xml",
    "holds_flames",
    "load_flames",
    "pack_xml",
    "parse_flames",
    "save_flames",
    "save_picture",
    "without_file_names",
]

SUFFIXES = (".flame", ".flam3")
MAX_FLAMES = 20_000
MAX_XFORMS_IN_FILE = 300_000

_NAMED_IN_A_NOTE = 3


def holds_flames(path: Path) -> bool:
    """Whether the file is named as a flame file, or is a picture with a flame inside."""
    try:
        return path.suffix.lower() in SUFFIXES or (is_picture(path) and bool(embedded_text(path)))
    except (OSError, ValueError, zlib.error):
        return False


def load_flames(path: PathLike) -> list[Flame]:
    """The flames in a `.flame` or `.flam3` file, or the one that a PNG, JPEG or EXR was rendered from.

    A flame that cannot be read is left out, with a warning. So is a warning given for whatever a flame uses
    that is not drawn. It is a `SkiagraphError` if no flame can be read.
    """
    path = as_path(path)
    if path.is_dir():
        raise FileError(f"{path.absolute()} is a folder, not a file of flames.")
    report_input(path, *users_files())
    with reading(path, "flames"):
        if not is_picture(path):
            text, encoding = read_text(path)
            return parse_flames(text, path.name, path.absolute(), encoding)
        if text := embedded_text(path):
            return parse_flames(text, path.name)
        raise FileError(f"{path.name} is a picture with no flame inside.")


def parse_flames(text: str, source: str, path: Path | None = None, encoding: str = "utf-8") -> list[Flame]:
    """The flames in a text. `source` names it in messages, and `path` is its file."""
    read: list[tuple[Flame, str]] = []
    gaps = []
    faults: dict[str, list[str]] = {}  # the flames that each applies to
    remarks: dict[str, list[str]] = {}
    xform_count = position = 0
    with reading(Path(source), "flames"):
        for count, found in enumerate(find_flames(text), 1):
            if count > MAX_FLAMES:
                raise ValueError(f"it has more than {MAX_FLAMES:,} of them, the limit")
            report(found.end / len(text))
            name = lowered(found.element).get("name")
            label = f"{name!r:.60}" if name else f"flame {count}"
            try:
                if found.fault:
                    raise ValueError(found.fault)
                flame, guesses = read_flame(found.element, OriginalXml(text=text[found.start : found.end]))
            except ValueError as error:
                faults.setdefault(str(error).rstrip("."), []).append(label)
                continue
            read.append((flame, label))
            gaps.append((position, found.start))
            position = found.end
            if (xform_count := xform_count + len(flame.xforms)) > MAX_XFORMS_IN_FILE:
                raise ValueError(f"it has more than {MAX_XFORMS_IN_FILE:,} xforms in all, the limit")
            if unknown := unknown_settings(flame):
                guesses.append(f"unknown settings are kept, and have no effect: {_listed(unknown):.200}")
            for remark in guesses:
                remarks.setdefault(remark, []).append(label)
    if not read and not faults:
        raise FileError(f"{source} holds no flames: it has no <flame> element.")
    for fault, labels in faults.items():
        if not read:
            raise FileError(f"{source} cannot be read as flames: in {labels[0]}, {fault}.")
        note(f"{source}: left out {_listed(labels)}: {fault}.")
    for remark, labels in remarks.items():
        note(f"{source}: {remark}{f' ({_listed(labels)})' if len(read) > 1 else ''}.")
    _note_incomplete(source, read)
    if path is None:
        return [flame for flame, _ in read]
    around = tuple(text[start:end] for start, end in [*gaps, (position, len(text))])
    pack = Pack(gaps=around, path=path, encoding=encoding)
    return [flame.replace(source=flame.source.replace(pack=pack)) for flame, _ in read]


def _note_incomplete(source: str, read: list[tuple[Flame, str]]) -> None:
    lacking = [(label, found) for flame, label in read if (found := undrawn(flame))]
    if lacking and len(read) == 1:
        note(missing_parts(read[0][0]))
    elif lacking:
        parts = ", ".join(dict.fromkeys(part for _, found in lacking for part in found))
        labels = _listed([label for label, _ in lacking])
        note(f"{source}: {len(lacking)} of {len(read)} flames are incomplete ({labels}). Not drawn: {parts}.")


def _listed(labels: list[str]) -> str:
    more = len(labels) - _NAMED_IN_A_NOTE
    return ", ".join(labels[:_NAMED_IN_A_NOTE]) + (f" and {more} more" if more > 0 else "")


def flame_xml(flame: Flame) -> str:
    """One element. Its motion curves pass through its numbers, or reading would undo an edit."""
    return writing.flame_xml(rekeyed(flame))


def pack_xml(flames: Iterable[Flame]) -> str:
    return "<flames>\n" + "".join(f"  {flame_xml(flame)}\n" for flame in flames) + "</flames>\n"


def save_flames(flames: Flame | Iterable[Flame], path: PathLike) -> None:
    """Write a `.flame` or `.flam3` file. What was read and not edited is written as it came.

    All the flames of a file take the rest of it along, with any flame that could not be read.
    """
    flames = as_flames(flames, "save_flames")
    path = as_path(path)
    output_suffix(path, SUFFIXES)
    packs = [flame.source.pack for flame in flames if flame.source.pack]
    own = next((pack for pack in packs if path in Inputs(pack.path)), None)
    whole = packs and all(pack is packs[0] for pack in packs) and len(flames) >= len(packs[0].gaps) - 1
    if pack := own or (packs[0] if whole else None):
        content = _repacked([*map(flame_xml, flames)], pack.gaps).encode(pack.encoding, "xmlcharrefreplace")
    else:
        content = pack_xml(flames).encode()
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def _repacked(texts: list[str], gaps: Sequence[str]) -> str:
    """In the places of the file's own flames. The last place takes all that are left."""
    last = len(gaps) - 2
    places = [*(texts + [""] * last)[:last], "\n".join(texts[last:]), ""]
    text = "".join(gap + place for gap, place in zip(gaps, places, strict=True))
    lone = len(gaps) == 2 and not gaps[-1].strip()  # XML has one root
    return f"{gaps[0]}<flames>\n{places[0]}\n</flames>\n" if lone and len(texts) > 1 else text
