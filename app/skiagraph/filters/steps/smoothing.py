"""Filters that take away noise, or an uneven background."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field

from skiagraph.core.errors import ParameterError
from skiagraph.core.params import Custom, Slider
from skiagraph.core.progress import report
from skiagraph.filters import taps
from skiagraph.filters.forms import Spacing
from skiagraph.filters.objects.background import background, background_reach
from skiagraph.filters.operations import FLOAT, A, Operations, Separable
from skiagraph.filters.steps.base import Step, Unit, voxel_in
from skiagraph.filters.steps.windows import MAX_SIGMA, Scaled, Sized

MAX_BILATERAL_NEIGHBOURS = 65**3


class Box(Sized):
    """The mean of a window."""

    title = "Box"
    filter: Annotated[Literal["box"], Custom()] = "box"

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> None:
        ops.separable(source, out, Separable(tuple(map(taps.box, self.sizes))))


class Binomial(Sized):
    """A mean weighted by a row of Pascal's triangle, such as 1 2 1."""

    title = "Binomial"
    filter: Annotated[Literal["binomial"], Custom()] = "binomial"

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> None:
        ops.separable(source, out, Separable(tuple(map(taps.binomial, self.sizes))))


class Gaussian(Scaled):
    """Smooths alike in all directions."""

    title = "Gaussian"
    filter: Annotated[Literal["gaussian"], Custom()] = "gaussian"

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> None:
        ops.separable(source, out, Separable(self.gaussian(spacing)))


class Bilateral(Scaled):
    """Smooths among neighbours of similar value, so that edges stay."""

    title = "Bilateral"
    filter: Annotated[Literal["bilateral"], Custom()] = "bilateral"
    sigma: Annotated[float, Field(ge=0, le=MAX_SIGMA), Slider(0, 2)] = 1.0
    """The standard deviation in space. The cost grows with its cube."""
    range_sigma: Annotated[float, Field(gt=0), Slider(1, 1000, log=True)]
    """The standard deviation in value. Make it larger than the noise and smaller than the edges."""

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> None:
        sigmas = self.sigmas(spacing)
        neighbours = math.prod(2 * taps.gaussian_radius(sigma) + 1 for sigma in sigmas)
        if neighbours > MAX_BILATERAL_NEIGHBOURS:
            raise ParameterError(
                f"A bilateral filter with this sigma weighs {neighbours:,} neighbours of each voxel. "
                "Keep sigma to 8 voxels, or use diffusion."
            )
        ops.bilateral(source, out, sigmas, self.range_sigma)


class Median(Step):
    """The middle value of a window: removes specks and keeps edges."""

    title, selects = "Median", True
    filter: Annotated[Literal["median"], Custom()] = "median"
    size: Literal[3, 5] = 3
    """The window's width in voxels."""

    def reach(self, spacing: Spacing, axis: int) -> int:
        return self.size // 2

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> None:
        ops.median(source, out, self.size)

    def coarsened(self, factor: int) -> Self:
        return self.replace(size=3)


class Diffusion(Step):
    """Perona-Malik: values flow between the six nearest neighbours, but hardly across edges."""

    title = "Diffusion"
    filter: Annotated[Literal["diffusion"], Custom()] = "diffusion"
    kappa: Annotated[float, Field(gt=0), Slider(1, 1000, log=True)]
    """The difference in value that counts as an edge: flow is damped by exp(-(difference / kappa)²)."""
    iterations: Annotated[int, Field(ge=1, le=10_000), Slider(1, 50)] = 5
    """How many times values flow."""
    rate: Annotated[float, Field(gt=0, le=1 / 6), Slider(0.01, 0.16)] = 0.125
    """The share of a difference that flows at a time. Above 1/6 it would oscillate."""

    def reach(self, spacing: Spacing, axis: int) -> int:
        return self.iterations

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> None:
        with ops.borrowed(source.shape, FLOAT) as even, ops.borrowed(source.shape, FLOAT) as odd:
            for remaining in reversed(range(self.iterations)):
                result = (even, odd)[remaining % 2] if remaining else out
                ops.diffuse(source, result, self.kappa, self.rate)
                source = result
                report()

    def coarsened(self, factor: int) -> Self:
        return self.replace(iterations=max(1, self.iterations // factor**2))


class Background(Step):
    """Subtracts an uneven background, so that one threshold serves everywhere."""

    title, takes = "Remove background", ("values",)
    filter: Annotated[Literal["background"], Custom()] = "background"
    radius: Annotated[float, Field(gt=0), Slider(1, 100, log=True)] = 10.0
    """That of the largest object. Anything wider is background."""
    unit: Unit = "voxels"
    """Of the radius."""
    light: bool = False
    """The background is lighter than the objects. They come out bright all the same."""

    @property
    def derivative(self) -> bool:
        return True

    def reach(self, spacing: Spacing, axis: int) -> int:
        return background_reach(self.radius, voxel_in(self.unit, spacing), axis)

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> None:
        background(ops, source, self.radius, voxel_in(self.unit, spacing), self.light, out)

    def coarsened(self, factor: int) -> Self:
        return self.replace(radius=self.radius / factor) if self.unit == "voxels" else self
