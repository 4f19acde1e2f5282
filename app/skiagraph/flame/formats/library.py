"""The user's palettes: a folder with a gradient file for each, to which packs may be added."""

import difflib
import os
from pathlib import Path
from urllib.parse import quote, unquote

from skiagraph.core.errors import FileError, ParameterError, SkiagraphError, note
from skiagraph.core.files import PathLike, unwritable
from skiagraph.core.folders import config_folder
from skiagraph.files.text import read_text
from skiagraph.flame.editing.palettes import built_in
from skiagraph.flame.formats.gradients import PALETTE_SUFFIXES, gradient_text, load_palettes, save_palettes
from skiagraph.flame.palette import Palette

_LONGEST_STEM = 240


def library_files() -> dict[str, Path]:
    paths = sorted(config_folder("palettes").glob("[!.]*"), key=lambda path: path.name.casefold())
    return {unquote(path.stem): path for path in paths if path.suffix.lower() in PALETTE_SUFFIXES}


def palette_library() -> dict[str, Palette]:
    """The palettes in the `palettes` folder of the settings. Those of a pack are named `pack:palette`."""
    found: dict[str, Palette] = {}
    for name, path in library_files().items():
        try:
            held = load_palettes(path)
        except SkiagraphError as error:
            note(f"The palette library leaves out a file. {error}")
        else:
            found |= {name if len(held) == 1 else f"{name}:{title}": each for title, each in held.items()}
    return found


def find_palette(name: PathLike) -> Palette:
    """The palette of a gradient file or a picture, of `FILE:NAME` in a pack, or of that name.

    A name is looked up in the user's library and then among the built-in palettes, whatever its case.
    """
    text = os.fspath(name)
    cuts = [len(text), *(place for place, letter in enumerate(text) if letter == ":")]
    cut = next((cut for cut in cuts if os.path.isfile(text[:cut])), None)  # noqa: PTH113 (any length of name)
    if cut is None:
        return _named(text, built_in() | palette_library(), f"{text} is neither a file nor a palette's name")
    path, title = Path(text[:cut]), text[cut + 1 :]
    held = load_palettes(path)
    if title:
        return _named(title, held, f"{path.name} has no palette {title}")
    if len(held) > 1:
        note(f"{path.name} has {len(held)} palettes, and the first is taken; {path.name}:NAME picks another.")
    return next(iter(held.values()))


def _named(name: str, held: dict[str, Palette], lack: str) -> Palette:
    folded = {title.casefold(): title for title in held}
    if (title := name if name in held else folded.get(name.casefold())) is None:
        near = difflib.get_close_matches(name.casefold(), folded, n=5, cutoff=0)
        raise ParameterError(f"{lack}. The nearest names are {', '.join(folded[each] for each in near)}.")
    return held[title]


def is_taken(name: str) -> bool:
    return name in library_files() or _path(name).exists()


def add_to_library(name: str, palette: Palette) -> None:
    """It replaces a palette of that name."""
    path, old = _path(name), library_files().get(name)
    if any(each and each.exists() and len(load_palettes(each)) > 1 for each in (path, old)):
        raise ParameterError(f"{name} is a pack of palettes in the library. Choose another name.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        save_palettes({name: palette}, path)
        if old and not old.samefile(path):
            old.unlink()
    except OSError as error:
        raise unwritable(path, error) from error


def rename_in_library(name: str, new_name: str) -> None:
    old = _file(name)
    new = _path(new_name).with_suffix(old.suffix)
    taken = library_files().get(new_name, new)
    if taken.exists() and not taken.samefile(old):
        raise ParameterError(f"The library has a palette {new_name} already. Choose another name.")
    palette, *_ = load_palettes(old).values()
    try:
        old.rename(new)
    except OSError as error:
        raise unwritable(new, error) from error
    # Other programs show the title inside. A file that one of them wrote may hold more, and stays as it is.
    if read_text(new).text.splitlines() == gradient_text(name, palette).splitlines():
        save_palettes({new_name: palette}, new)


def remove_from_library(name: str) -> None:
    path = _file(name)
    try:
        path.unlink()
    except OSError as error:
        raise FileError(f"{path} cannot be removed: {error.strerror}.") from error


def _file(name: str) -> Path:
    if name not in (files := library_files()):
        raise FileError(f"The palette {name} is no longer in {config_folder('palettes')}.")
    return files[name]


def _path(name: str) -> Path:
    stem = "".join(c if c.isalnum() else quote(c, safe=" ") for c in name).replace(".", "%2E")
    if not 0 < len(stem.encode()) <= _LONGEST_STEM:
        raise ParameterError("A palette needs a name that is short enough for a file.")
    return config_folder("palettes", f"{stem}.ugr")
