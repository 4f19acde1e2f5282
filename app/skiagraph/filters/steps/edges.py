"""Derivatives, and filters that sharpen."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from skiagraph.core.params import Custom, Slider
from skiagraph.filters import taps
from skiagraph.filters.forms import Spacing
from skiagraph.filters.operations import A, Blending, Operations, Separable
from skiagraph.filters.steps.base import Step
from skiagraph.filters.steps.windows import Scaled


class _Derivative(Scaled):
    order: ClassVar[int]
    blending: ClassVar[Blending]

    @property
    def derivative(self) -> bool:
        return True

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> None:
        sigmas = self.sigmas(spacing)
        # An axis with sigma 0 has no derivative. With none at all, the result is zero.
        terms = [
            tuple(taps.gaussian(sigma, self.order * (i == axis)) for i, sigma in enumerate(sigmas))
            for axis in range(3)
            if sigmas[axis] > taps.NO_SIGMA
        ] or [(taps.ZERO,) * 3]
        if len(terms) == 1 and self.blending == "hypot":
            terms.append((taps.ZERO,) * 3)  # takes the sign away
        ops.separable(source, out, Separable(terms[0]))
        for term in terms[1:]:
            ops.separable(source, out, Separable(term, blending=self.blending, other=out))


class GradientMagnitude(_Derivative):
    """The steepness of the smoothed volume, per voxel: high at edges."""

    title, order, blending = "Gradient magnitude", 1, "hypot"
    filter: Annotated[Literal["gradient_magnitude"], Custom()] = "gradient_magnitude"


class LaplacianOfGaussian(_Derivative):
    """The sum of the smoothed volume's second derivatives, per voxel squared: negative in bright blobs."""

    title, order, blending = "Laplacian of Gaussian", 2, "add"
    filter: Annotated[Literal["laplacian_of_gaussian"], Custom()] = "laplacian_of_gaussian"


class DifferenceOfGaussians(Scaled):
    """A Gaussian less a wider one: keeps detail between two scales."""

    title = "Difference of Gaussians"
    filter: Annotated[Literal["difference_of_gaussians"], Custom()] = "difference_of_gaussians"
    ratio: Annotated[float, Field(ge=1), Slider(1, 5)] = 1.6
    """The wider sigma over the narrower."""

    @property
    def derivative(self) -> bool:
        return True

    def reach(self, spacing: Spacing, axis: int) -> int:
        return taps.gaussian_radius(self.sigmas(spacing, self.ratio)[axis])

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> None:
        ops.separable(source, out, Separable(self.gaussian(spacing)))
        ops.separable(
            source, out, Separable(self.gaussian(spacing, self.ratio), blending="subtract", other=out)
        )


class UnsharpMask(Scaled):
    """Sharpens, by adding back what a Gaussian takes away."""

    title = "Unsharp mask"
    filter: Annotated[Literal["unsharp_mask"], Custom()] = "unsharp_mask"
    amount: Annotated[float, Field(ge=0, le=100), Slider(0, 5)] = 1.0
    """How many times the detail is added."""

    @property
    def overshoots(self) -> bool:
        return True

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> None:
        job = Separable[A](self.gaussian(spacing), blending="sharpen", other=source, amount=self.amount)
        ops.separable(source, out, job)


class Convolve(Step):
    """Any 3 x 3 x 3 kernel. If its weights sum to zero, it is a derivative."""

    title = "3 × 3 × 3 kernel"
    filter: Annotated[Literal["convolve"], Custom()] = "convolve"
    weights: Annotated[tuple[float, ...], Field(min_length=27, max_length=27), Custom()]
    """In (z, y, x) order."""

    @property
    def derivative(self) -> bool:
        return abs(sum(self.weights)) <= 1e-6 * sum(map(abs, self.weights))

    @property
    def overshoots(self) -> bool:
        return min(self.weights) < 0 or sum(self.weights) > 1 + 1e-6

    def reach(self, spacing: Spacing, axis: int) -> int:
        return 1

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> None:
        ops.stencil(source, out, np.reshape(self.weights[::-1], (3, 3, 3)))
