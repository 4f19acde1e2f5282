"""What a picture shows, for its marks, its panel and its file."""

from dataclasses import dataclass

from skiagraph.core.render import MAIN
from skiagraph.drr.aiming import Aim
from skiagraph.drr.masks import Outlines
from skiagraph.drr.treatment.plan import Plan
from skiagraph.xray.geometry import Geometry

PROCESSED = "processed brightness"
PANES = MAIN, "second"
"""Of the two X-rays."""


@dataclass(frozen=True)
class Compared:
    geometries: dict[str, Geometry]
    """By pane, as the moved CT sees them."""
    score: float | None


@dataclass(frozen=True)
class Facts:
    geometry: Geometry
    isocentre: tuple[float, ...]
    hounsfield: bool
    quantity: str
    full_scale: tuple[float, float]
    """A range that holds the pictures from every side, but for those along a very thin volume."""
    labels: dict[int, str]
    """The structures' names."""
    value_range: tuple[float, float]
    """Of the volume."""
    noise: dict[str, float]
    """What repeats the noise, if there is any."""
    aim: Aim
    plan: Plan | None
    outlines: Outlines | None
    water_per_mm: float | None
    compared: Compared | None = None

    def geometry_of(self, pane: str) -> Geometry:
        return self.compared.geometries.get(pane, self.geometry) if self.compared else self.geometry
