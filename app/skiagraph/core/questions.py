"""Errors that a reader raises when only the user knows the answer.

Each is answered by opening the file again with further keyword options, which its docstring names.
The window asks in a dialog; on the command line the message says which option to add.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skiagraph.core.errors import FileError

_MOST_LISTED = 30
_asking = ContextVar("asking", default=False)


@contextmanager
def asking(at_hand: bool) -> Iterator[None]:
    """With the user at hand, readers also ask what a script is only told of, or is asked later."""
    token = _asking.set(at_hand)
    try:
        yield
    finally:
        _asking.reset(token)


def can_ask() -> bool:
    return _asking.get()


class Question(FileError):
    """A file can be read, but does not say how."""

    path: Path

    def __reduce__(self) -> tuple:
        # Exceptions are rebuilt from their message alone, which loses what a worker process asked about.
        return _restore, (type(self), self.args), self.__dict__


def _restore(kind: type[Question], args: tuple) -> Question:
    return kind.__new__(kind, *args)


class KindQuestion(Question):
    """The file could be of several kinds, whose `names` start with the likeliest. Answered by `kind`."""

    def __init__(self, path: Path, names: Mapping[str, str]) -> None:
        self.path, self.names, self.kinds = path, dict(names), tuple(names)
        super().__init__(
            f"{path.name} could be {' or '.join(names.values())}. "
            f"Say which with {' or '.join(f'--as {kind}' for kind in names)}."
        )


class LayoutQuestion(Question):
    """Samples with no header: a volume (`axes` 3) or a heightmap (`axes` 2), of `size` bytes unpacked.

    Answered by `shape` (slowest axis first), `dtype`, `byte_order` ("little" or "big") and `header_bytes`.
    `advice` is a further sentence for the message.
    """

    def __init__(self, path: Path, size: int, axes: int = 3, advice: str = "") -> None:
        self.path, self.size, self.axes = path, size, axes
        super().__init__(
            f"{path.name} is {size} bytes with no header. Give its layout with "
            f"--raw-size {'XxYxZ' if axes == 3 else 'WxH'} and --raw-type, and if need be --byte-order "
            f"and --header-bytes. {advice}".rstrip()
        )


@dataclass(frozen=True)
class Series:
    """One stack of images among several in a folder or a file."""

    description: str
    modality: str
    shape: tuple[int, int, int]
    """Slices, rows, columns."""

    def __str__(self) -> str:
        slices, rows, columns = self.shape
        return " ".join(filter(None, [self.modality, self.description, f"({columns} x {rows} x {slices})"]))


class SeriesQuestion(Question):
    """A folder or a file holds several series. Answered by `series`, an index into them."""

    def __init__(self, path: Path, series: Sequence[Series], advice: str = "") -> None:
        self.path, self.series = path, tuple(series)
        listed = "; ".join(f"{index} is {one}" for index, one in enumerate(series[:_MOST_LISTED]))
        listed += "; and so on" * (len(series) > _MOST_LISTED)
        super().__init__(
            f"{path.name} holds {len(series)} series. Choose one with --series N: {listed}. {advice}".rstrip()
        )


class FrameQuestion(Question):
    """A file holds several channels or times, with these `names`. Answered by `frame`, an index into them."""

    def __init__(self, name: str, held: str, names: Sequence[str]) -> None:
        self.path, self.held, self.names = Path(name), held, tuple(names)
        super().__init__(f"{name} holds {held}. Choose one with --frame N.")


class UnitsQuestion(Question):
    """The values could be those of a CT. Answered by `hounsfield`, or by `hounsfield_offset`."""

    def __init__(self, name: str, *, offset: bool) -> None:
        self.path, self.offset = Path(name), offset
        if offset:
            self.cause = f"{name} looks like a CT stored with an offset of 1024, but does not say so."
            cure = "Give --hounsfield-offset 1024 if it is one, and otherwise --no-hounsfield"
        else:
            self.cause = f"{name} does not say whether it holds Hounsfield units, and its values do not tell."
            cure = "Give --hounsfield or --no-hounsfield"
        keyword = "hounsfield_offset=1024" if offset else "hounsfield=True"
        super().__init__(f"{self.cause} {cure} (for load_volume, {keyword} or hounsfield=False).")


class OptionQuestion(Question):
    """Data of this `kind` needs the reading option that the message names."""

    def __init__(self, path: Path, message: str, kind: str = "volume") -> None:
        self.path, self.kind = path, kind
        super().__init__(message)


class BeamQuestion(OptionQuestion):
    """A scan that does not say how it was taken, beyond the lengths that are `known`.

    Answered by `beam`, `source_to_axis`, `source_to_detector`, `pixel_pitch` and perhaps `arc`.
    """

    def __init__(
        self,
        path: Path,
        cause: str,
        cure: str,
        known: Mapping[str, Any],
        *,
        parallel: bool,
        has_angles: bool,
        needs_arc: bool,
    ) -> None:
        self.cause, self.known = cause, dict(known)
        self.parallel, self.has_angles, self.needs_arc = parallel, has_angles, needs_arc
        super().__init__(path, f"{cause} {cure}", "scan")


class HeightmapQuestion(Question):
    """A grid of heights that does not give its scale.

    Answered by `cell_size` in metres and, if it holds grey levels from 0 to `white`, by `height_range`:
    the heights in metres of black and of white. `white` is None where the values are heights already.
    """

    def __init__(self, path: Path, shape: tuple[int, int], white: float | None = None) -> None:
        self.path, self.shape, self.white = path, shape, white
        heights = "" if white is None else ", and the heights of black and white with --height-range LOW HIGH"
        super().__init__(
            f"{path.name} does not give the size of its cells. Give it in metres with --cell-size M{heights}."
        )
