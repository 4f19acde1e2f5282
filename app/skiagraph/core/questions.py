"""Errors that a reader raises when only the user knows the answer.

Each is answered by opening the file again with further keyword options, which its docstring names.
The window asks in a dialog; on the command line the message says which option to add.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skiagraph.core.errors import FileError

KIND_NAMES = {"volume": "a volume", "terrain": "an elevation model", "flames": "a flame"}


class Question(FileError):
    """A file can be read, but does not say how."""

    path: Path

    def __reduce__(self) -> tuple:
        # Exceptions are rebuilt from their message alone, which loses what a worker process asked about.
        return _restore, (type(self), self.args), self.__dict__


def _restore(kind: type[Question], args: tuple) -> Question:
    return kind.__new__(kind, *args)


class KindQuestion(Question):
    """The file could be of several kinds, the likeliest first. Answered by `kind`."""

    def __init__(self, path: Path, kinds: Sequence[str]) -> None:
        self.path, self.kinds = path, tuple(kinds)
        super().__init__(
            f"{path.name} could be {' or '.join(KIND_NAMES[kind] for kind in kinds)}. "
            f"Say which with {' or '.join(f'--as {kind}' for kind in kinds)}."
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
    """One stack of images in a DICOM folder."""

    description: str
    modality: str
    shape: tuple[int, int, int]
    """Slices, rows, columns."""

    def __str__(self) -> str:
        slices, rows, columns = self.shape
        return " ".join(filter(None, [self.modality, self.description, f"({columns} x {rows} x {slices})"]))


class SeriesQuestion(Question):
    """A folder holds several series, the largest first. Answered by `series`, an index into them."""

    def __init__(self, path: Path, series: Sequence[Series]) -> None:
        self.path, self.series = path, tuple(series)
        listed = "; ".join(f"{index} is {one}" for index, one in enumerate(series))
        super().__init__(f"{path.name} holds {len(series)} series. Choose one with --series N: {listed}.")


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
