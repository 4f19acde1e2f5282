"""Telling projections, flats and darks apart by their names, and putting them in order."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skiagraph.core.errors import FileError, note
from skiagraph.core.provenance import without_results
from skiagraph.files.numbers import by_number
from skiagraph.recon.formats.pictures import is_single

_ROLES = {
    "dark": r"darks?|dark(field|frame|current|image)s?|df|dc|di",
    "flat": r"(flat|white)(field|frame|image)?s?|bright(field)?s?|obs?|openbeam|ff|io|refs?|air",
    "slice": r"rec|recon\w*|slices?",
    "projection": r"proj|projs|projections?",
}
_DECIMAL = r"(?:(?<![a-z\d])-)?\d+(?:\.\d+)?"
_MOST_FLATS = 100
_LONGER = 4
"""A run of pictures outweighs another if it has this many times as many."""


@dataclass(frozen=True)
class Sorted:
    projections: list[Path]
    flats: list[Path]
    darks: list[Path]
    others: list[Path]
    named: bool
    """The projections are called so."""


def _words(pattern: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", pattern).lower()
    return set(re.findall(r"[a-z]+", re.sub(r"open[ _-]beam", "openbeam", spaced)))


def _role(words: set[str]) -> str:
    return next((role for role, names in _ROLES.items() if any(re.fullmatch(names, w) for w in words)), "")


def sort_out(folder: Path, paths: list[Path]) -> Sorted:
    """Pictures whose names differ only in their numbers are a run, and one run is the projections."""
    runs: dict[tuple[Path, str, str], list[Path]] = {}
    for path in paths:
        pattern = re.sub(_DECIMAL, "#", path.stem.lower())
        runs.setdefault((path.parent, pattern, path.suffix.lower()), []).append(path)
    firsts = {run[0]: run for run in runs.values()}
    if len(firsts) > 1:
        firsts = {first: firsts[first] for first in without_results([*firsts])}
    words = {
        first: _words(
            str(first.with_suffix("")).removeprefix(f"{folder}" if first.is_relative_to(folder) else "")
        )
        for first in firsts
    }

    def weight(first: Path) -> float:
        factor = {"": 1, "projection": _LONGER**2}.get(_role(words[first]), _LONGER**-2)
        return factor * (len(firsts[first]) - 0.99)  # one picture alone is hardly the scan

    main = max(firsts, key=weight)
    if _role(words[main]) in ("flat", "dark") and len(firsts[main]) <= _MOST_FLATS:
        alone = (one for one in firsts if len(firsts[one]) == 1 and _role(words[one]) in ("", "projection"))
        main = next((one for one in alone if not is_single(one)), main)  # a stack, among its flats
    found: dict[str, list[Path]] = {"flat": [], "dark": [], "": []}
    for first, run in firsts.items():
        role = _role(words[first] - words[main])  # the sample may be called "white oak"
        if first != main:
            found.get(role, found[""]).extend(run)
            if role in ("", "projection") and len(run) > 1 and _LONGER * weight(first) > weight(main):
                raise FileError(
                    f"{folder.name} holds several runs of pictures, such as those of {main.name} and of "
                    f"{first.name}. Open the files of one, or a folder that has only them."
                )
    return Sorted(firsts[main], found["flat"], found["dark"], found[""], _role(words[main]) == "projection")


def in_order(paths: list[Path]) -> tuple[list[Path], np.ndarray]:
    """By the number that counts them, with each one's place in steps from the first, or NaN if uneven."""
    for numbers in _columns(paths):
        order = np.argsort(numbers)
        steps = np.diff(numbers[order])
        steps /= np.quantile(steps, 0.25, method="lower")
        if (
            (abs(steps - np.rint(steps)) < 0.3).all()
            and len(paths) > np.rint(steps).sum() / 2
            and steps.min() > 0.5
        ):
            return [paths[index] for index in order], np.append(0, np.rint(steps).cumsum())
    return sorted(paths, key=by_number), np.full(len(paths), np.nan)


def _columns(paths: list[Path]) -> list[np.ndarray]:
    """The numbers in the names that differ for every picture, the last ones first."""
    found = []
    for number in (_DECIMAL, r"\d+"):
        columns = zip(*(re.findall(number, path.stem.lower()) for path in paths), strict=False)
        found += [np.array(column, float) for column in columns][::-1]
    distinct = [one for one in found if len(set(one)) == len(paths) > 1 and np.isfinite(one).all()]
    return [-one if np.signbit(one).all() else one for one in distinct]  # then it is a hyphen


def note_gaps(paths: list[Path], places: np.ndarray) -> None:
    if len(gaps := np.flatnonzero(np.diff(places) > 1)):
        note(
            f"{places[-1] + 1 - len(paths):.0f} of {places[-1] + 1:.0f} pictures are missing, the first "
            f"after {paths[gaps[0]].name}. The others keep their angles."
        )


def numbered(folder: Path, prefix: str) -> dict[int, Path]:
    """A scanner's TIFFs, which are called by a prefix and a number."""
    pattern = re.compile(re.escape(prefix) + r"(\d{1,9})\.tiff?", re.I)
    found = ((pattern.fullmatch(path.name), path) for path in folder.iterdir())
    return dict(sorted((int(match[1]), path) for match, path in found if match))
