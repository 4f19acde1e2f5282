"""What the window asks of the renderer besides pictures, and what it is told."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from skiagraph.filters.forms import Form, Kind
from skiagraph.filters.objects.measuring import Tally
from skiagraph.filters.params import FilterParams
from skiagraph.filters.view.histogram import Histogram

Range = tuple[float, float]

FIRST_ROWS = 1024


class Inspection(FilterParams):
    """The window's request: the objects are measured too, and the steps run as far as they fit."""

    channels: tuple[int, ...] = ()
    """The file's other channels to measure."""


class Unfit(NamedTuple):
    """The first step that cannot run."""

    place: int
    reason: str


class Thresholded(NamedTuple):
    """What a threshold step is given, and what Otsu's method made of it."""

    histogram: Histogram
    otsu: float | None


@dataclass(frozen=True, eq=False)
class Objects:
    tally: Tally
    """It may lie on the GPU. Any thread may fetch it."""
    first: Tally
    """Its `FIRST_ROWS` on the host."""
    form: Form
    factor: int
    """Above 1, they are those of a preview, and neither their count nor their sizes are the volume's."""

    @property
    def summary(self) -> str:
        count = len(self.tally)
        if self.form.kind == "mask":
            text = "a mask" if len(self.first) else "an empty mask"
        else:
            text = f"{count:,} object{'s' * (count != 1)}"
        return text + " in the preview" * (self.factor > 1)


@dataclass(frozen=True)
class Facts:
    """What the panel shows beside the pictures."""

    before: Histogram
    after: Histogram
    bulk: Range
    """Where most of the values on show lie."""
    window: Range
    """The automatic one, like the threshold."""
    threshold: float
    kind: Kind
    """Of the result."""
    previewed: bool
    shapes: Mapping[int | None, tuple[int, ...]]
    """Of the input of the step at each place, and under None, of the result."""
    cropped: tuple[Range, ...] | None
    """Where the result begins and ends along z, y and x, in the volume's voxels, if it is not all of it."""
    thresholded: Mapping[int, Thresholded]
    """By the step's place."""
    objects: Objects | None
    unfit: Unfit | None
