"""Numbers as people write them.

A comma inside a number is its decimal mark. Only a number such as 1,500 is in doubt, since its mark may group
thousands, and `doubtful` says whether the numbers around it settle that.

`--help` imports this module, so it must not import NumPy or pydantic.
"""

import re
from collections.abc import Sequence

from skiagraph.core.errors import FileError, note

_GROUPED = re.compile(r"\s*[-+−]?[1-9]\d{0,2}[.,]\d{3}\s*")


def with_point(text: str) -> str:
    """As `float` reads it. Editors put in typeset minus signs."""
    return text.replace(",", ".").replace("−", "-")


def doubtful(words: Sequence[str]) -> str | None:
    """The first number whose mark may group thousands: 1,500 unless there is a 2,5, and then 1.500."""
    commas = [word for word in words if "," in word]
    if all(map(_GROUPED.fullmatch, commas)):
        return commas[0] if commas else None
    return next((word for word in words if "." in word and _GROUPED.fullmatch(word)), None)


def typed(word: str) -> float:
    """A number that stands alone, and can be typed again. It is a `ValueError` if it is none, or in doubt."""
    if doubtful([word]):
        raise ValueError(f"the comma in {word!r} may group thousands")
    return float(with_point(word))


def samples_with_points(file_name: str, words: Sequence[str]) -> list[str]:
    """A file's samples, for `float`. Doubt is a warning, or an error if the file has both marks."""
    if word := doubtful(words):
        if any("." in other for other in words):
            raise FileError(f"{file_name} mixes points and commas, as in {word[:40]!r}. Save it ungrouped.")
        note(f"The commas in {file_name} are taken as decimal marks, not as marks of thousands.")
    return [with_point(word) for word in words]


def by_number(name: object) -> list[str | int]:
    """A key that sorts names or paths with 2 before 10."""
    parts = re.split(r"(\d+)", str(name).lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def in_header(text: str, count: int | None = None) -> list[float] | None:
    """A comma is a decimal mark or a separator, whichever gives `count` numbers. None if neither does.

    Programs write headers, and never group thousands.
    """
    spaced = [word.rstrip(",") for word in text.replace(";", " ").split()]
    for words in (spaced, text.replace(",", " ").split()):
        try:
            if words and count in (None, len(words)):
                return [float(with_point(word)) for word in words]
        except ValueError:
            continue
    return None
