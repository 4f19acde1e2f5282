"""A CT scan: its pictures as they were stored, and what is known of how they were taken."""

from dataclasses import dataclass, field

import numpy as np

from skiagraph.device import DeviceArray
from skiagraph.volume.blocks import Blocks
from skiagraph.xray.rays import Views

MOST_VIEWS = 50_000
MOST_PIXELS = 8192
"""Along a side of a picture."""


@dataclass(frozen=True, eq=False)
class Orbit:
    """A turn about one axis. Where that axis lies, and which way the turn went, is left to the pictures."""

    angles: np.ndarray
    """Of each view, in degrees."""
    pixel_size_mm: tuple[float, float] = (1.0, 1.0)
    """At the detector: from column to column, and from row to row."""
    source_to_axis: float | None = None
    """In mm. Both distances are None for a parallel beam."""
    source_to_detector: float | None = None
    source_row: float | None = None
    """The row that is level with the source, if not the middle one."""
    upright: bool = False
    """The axis is known to run down the pictures, and not along their rows."""


@dataclass(frozen=True, eq=False)
class Scan:
    """Made by `skiagraph.load_scan` or `skiagraph.scan_volume`."""

    pictures: np.ndarray | DeviceArray | Blocks = field(repr=False)
    """(views, rows, columns), of any type of real number. On the GPU they are float32 line integrals."""
    geometry: Orbit | Views = field(repr=False)
    """`Views` are exact, in LPS mm, so nothing is searched for."""
    logged: bool = False
    """The pictures are line integrals already, and not counts."""
    flat: np.ndarray | float | None = field(default=None, repr=False)
    """The counts of the open beam, dark included: a picture or one white level. None finds it in the air."""
    dark: np.ndarray | None = field(default=None, repr=False)
    water: float | None = None
    """The attenuation of water per mm in this beam, if it is known."""
    name: str = ""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.pictures.shape)
