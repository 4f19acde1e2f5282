"""What the back ends are asked for."""

from dataclasses import dataclass, replace

from skiagraph.drr.imaging.chain import Imaging
from skiagraph.xray.rays import Method, Projection, Rays, Views
from skiagraph.xray.seeds import picture_seed


@dataclass(frozen=True)
class Acquisition:
    """One or many pictures. Without `imaging`, a ray's result r becomes `gain r + offset`."""

    views: Views
    rays: Rays
    """Those of the field, which may be less than the views."""
    method: Method = "joseph"
    projection: Projection = "xray"
    skip_empty: bool = True
    gain: float = 1.0
    offset: float = 0.0
    absorption: float = 1.0
    """exp(-absorption x value) of the beam gets through."""
    intensity: bool = False
    photons: float = 0.0
    seed: int = 0
    """Of the first view."""
    imaging: Imaging | None = None

    def part(self, first: int, count: int) -> "Acquisition":
        some = slice(first, first + count)
        return replace(
            self, views=self.views[some], rays=self.rays[some], seed=picture_seed(self.seed, first)
        )

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.views.shape

    @property
    def bare(self) -> "Acquisition":
        """Of the sums themselves."""
        return Acquisition(self.views, self.rays, self.method, self.projection, self.skip_empty)
