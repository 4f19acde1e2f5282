"""The two ways to give a filter's window: by its width, or by a Gaussian's sigma."""

from typing import Annotated, Self

from pydantic import Field

from skiagraph.core.errors import ParameterError
from skiagraph.core.params import Slider
from skiagraph.filters import taps
from skiagraph.filters.forms import Spacing
from skiagraph.filters.steps.base import Step, Unit, voxel_in

Size = Annotated[int, Field(ge=1, le=1001)]
Factor = Annotated[float, Field(ge=0)]

MAX_SIGMA = 10_000  # in voxels


class Sized(Step):
    size: Annotated[Size, Slider(1, 25)] = 3
    """The window's width in voxels."""
    axis_sizes: Annotated[tuple[Size, Size, Size] | None, Field(title="Size along z, y, x")] = None
    """A width for each axis, in place of the one above."""

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.axis_sizes or (self.size,) * 3

    def reach(self, spacing: Spacing, axis: int) -> int:
        return self.sizes[axis] // 2

    def coarsened(self, factor: int) -> Self:
        return self.replace(axis_sizes=tuple(size // factor | 1 for size in self.sizes))


class Scaled(Step):
    sigma: Annotated[float, Field(ge=0, le=MAX_SIGMA), Slider(0, 10)] = 1.0
    """The Gaussian's standard deviation. The window reaches four times as far."""
    unit: Unit = "voxels"
    """In mm or um, the filter is round even where the voxels are not."""
    stretch: Annotated[tuple[Factor, Factor, Factor], Field(title="Stretch along z, y, x")] = (1.0, 1.0, 1.0)
    """Multiplies sigma along each axis. 0, 1, 1 filters each slice on its own."""

    def sigmas(self, spacing: Spacing, times: float = 1) -> tuple[float, ...]:
        """In voxels, along z, y and x."""
        steps = voxel_in(self.unit, spacing)
        sigmas = tuple(
            times * self.sigma * factor / step for factor, step in zip(self.stretch, steps, strict=True)
        )
        if max(sigmas) > MAX_SIGMA:
            raise ParameterError(f"sigma comes to {max(sigmas):.6g} voxels, and the most is {MAX_SIGMA}.")
        return sigmas

    def gaussian(self, spacing: Spacing, times: float = 1) -> tuple[taps.Taps, ...]:
        return tuple(map(taps.gaussian, self.sigmas(spacing, times)))

    def reach(self, spacing: Spacing, axis: int) -> int:
        return taps.gaussian_radius(self.sigmas(spacing)[axis])

    def coarsened(self, factor: int) -> Self:
        return self.replace(sigma=self.sigma / factor) if self.unit == "voxels" else self
