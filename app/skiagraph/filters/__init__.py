"""3D filters with the meaning of scipy.ndimage in float64, rounded once. `apply` lists the common options."""

from skiagraph.filters.calls import (
    apply,
    bilateral,
    binomial,
    box,
    closing,
    convolve,
    difference_of_gaussians,
    diffusion,
    dilate,
    erode,
    gaussian,
    gradient_magnitude,
    laplacian_of_gaussian,
    median,
    opening,
    unsharp_mask,
)

__all__ = [
    "apply",
    "bilateral",
    "binomial",
    "box",
    "closing",
    "convolve",
    "difference_of_gaussians",
    "diffusion",
    "dilate",
    "erode",
    "gaussian",
    "gradient_magnitude",
    "laplacian_of_gaussian",
    "median",
    "opening",
    "unsharp_mask",
]
