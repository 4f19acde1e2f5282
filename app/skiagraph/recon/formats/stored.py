"""What the readers of scans take and give."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.core.files import PathLike
from skiagraph.volume.blocks import Blocks
from skiagraph.xray.rays import Views

SHORTEST_MM, LONGEST_MM = 1e-9, 1e9


@dataclass(frozen=True)
class Options:
    """The keywords of `load_scan`."""

    beam: str | None = None
    source_to_axis: float | None = None
    source_to_detector: float | None = None
    pixel_pitch: float | None = None
    angles: PathLike | Sequence[float] | None = None
    angle_step: float | None = None
    arc: float | None = None
    flats: PathLike | Sequence[PathLike] | None = None
    darks: PathLike | Sequence[PathLike] | None = None
    white: float | None = None
    logged: bool | None = None
    projections: PathLike | None = None
    mmap: bool | None = None

    def __post_init__(self) -> None:
        if self.beam not in (None, "cone", "parallel"):
            raise ParameterError(f'The beam is "cone" or "parallel", not {self.beam!r}.')
        if self.logged not in (None, True, False):
            raise ParameterError(f"logged is True or False, not {self.logged!r}.")
        for name in self.given("source_to_axis", "source_to_detector", "pixel_pitch"):
            if not SHORTEST_MM <= self._number(name) <= LONGEST_MM:
                raise self._wrong(name, "a positive length in mm")
        for name in self.given("angle_step", "arc"):
            if not 1e-6 <= abs(self._number(name)) <= 1e6:
                raise self._wrong(name, "a number of degrees other than 0")
        if self.given("white") and not 0 < self._number("white") < 1e38:
            raise self._wrong("white", "a level above 0")
        for rivals in (("angles", "angle_step", "arc"), ("flats", "white")):
            if len(both := self.given(*rivals)) > 1:
                raise ParameterError(f"Give {flags(both[:1])} or {flags(both[1:2])}, not both.")
        if self.beam == "parallel" and (distances := self.given("source_to_axis", "source_to_detector")):
            raise ParameterError(f"A parallel beam has no source. Leave out {flags(distances)}.")
        if self.logged and (levels := self.given("flats", "darks", "white")):
            raise ParameterError(f"Line integrals are corrected already. Leave out {flags(levels)}.")

    def given(self, *names: str) -> list[str]:
        return [name for name in names if getattr(self, name) is not None]

    def _number(self, name: str) -> float:
        value = getattr(self, name)
        return float(value) if isinstance(value, Real) else math.nan

    def _wrong(self, name: str, wanted: str) -> ParameterError:
        return ParameterError(f"{flags([name])} must be {wanted}, not {getattr(self, name)!r}.")


def flags(names: Sequence[str]) -> str:
    """Such as "--flats, --darks and --white"."""
    *others, last = ("--" + name.replace("_", "-") for name in names)
    return f"{', '.join(others)} and {last}" if others else last


@dataclass(frozen=True, eq=False)
class Stored:
    """A scan as its files give it, with None for what they do not. Its pictures may still be on the disk."""

    pictures: np.ndarray | Blocks
    views: Views | None = None
    """With these, nothing else is said of the geometry."""
    angles: np.ndarray | None = None
    places: np.ndarray | None = None
    """Of each picture, in steps from the first, if their names tell. NaN if those are numbered unevenly."""
    parallel: bool = False
    source_to_axis: float | None = None
    source_to_detector: float | None = None
    pixel_size_mm: tuple[float, float] | None = None
    source_row: float | None = None
    upright: bool = False
    flat: np.ndarray | float | None = None
    dark: np.ndarray | None = None
    logged: bool | None = None
    water: float | None = None
    name: str = ""
