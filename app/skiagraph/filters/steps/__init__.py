"""The steps of a pipeline: each one's parameters, what it takes and gives, and how it is run."""

from typing import Any, get_args

from skiagraph.filters.steps.base import Step, Unit
from skiagraph.filters.steps.edges import (
    Convolve,
    DifferenceOfGaussians,
    GradientMagnitude,
    LaplacianOfGaussian,
    UnsharpMask,
)
from skiagraph.filters.steps.morphology import Close, Dilate, Erode, Open
from skiagraph.filters.steps.objects import Ball, Distance, FillHoles, Keep, Label, Split, Threshold
from skiagraph.filters.steps.regridding import Crop, Resample
from skiagraph.filters.steps.smoothing import (
    Background,
    Bilateral,
    Binomial,
    Box,
    Diffusion,
    Gaussian,
    Median,
)

__all__ = ["STEPS", "AnyStep", "Convolve", "Gaussian", "Median", "Step", "Unit"]

AnyStep = (
    Gaussian
    | Box
    | Binomial
    | Median
    | Bilateral
    | Diffusion
    | UnsharpMask
    | Convolve
    | GradientMagnitude
    | LaplacianOfGaussian
    | DifferenceOfGaussians
    | Erode
    | Dilate
    | Open
    | Close
    | Background
    | Crop
    | Resample
    | Threshold
    | FillHoles
    | Ball
    | Label
    | Split
    | Keep
    | Distance
)
STEPS: dict[str, Any] = {step.model_fields["filter"].default: step for step in get_args(AnyStep)}
