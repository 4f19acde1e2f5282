"""What each filter should give: scipy.ndimage in float64, or the formula written out in NumPy."""

import itertools
import math

import numpy as np
from scipy import ndimage

_PADDING = {
    "reflect": "symmetric",
    "nearest": "edge",
    "constant": "constant",
    "mirror": "reflect",
    "wrap": "wrap",
}


def noise(shape, dtype, seed=0):
    """Over the type's whole range."""
    random = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return random.uniform(-100, 100, shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def _neighbours(data, radii, mode):
    padded = np.pad(data, [(r, r) for r in radii], _PADDING[mode])
    for offset in itertools.product(*(range(-r, r + 1) for r in radii)):
        corner = np.add(offset, radii)
        yield (
            np.array(offset),
            padded[tuple(slice(c, c + n) for c, n in zip(corner, data.shape, strict=True))],
        )


def _binomial(data, size, mode):
    for axis, width in enumerate(np.broadcast_to(size, 3).tolist()):
        row = [math.comb(width - 1, k) / 2 ** (width - 1) for k in range(width)]
        data = ndimage.correlate1d(data, row, axis, mode=mode)
    return data


def _median(data, size, mode):
    return np.median([values for _, values in _neighbours(data, [size // 2] * 3, mode)], axis=0)


def _bilateral(data, sigma, range_sigma, mode):
    sigmas = np.broadcast_to(sigma, 3)
    total = weights = 0
    for offset, values in _neighbours(data, (4 * sigmas + 0.5).astype(int), mode):
        distance = np.sum((offset / np.maximum(sigmas, 1e-9)) ** 2)
        weight = np.exp(-0.5 * (distance + ((values - data) / range_sigma) ** 2))
        total, weights = total + weight * values, weights + weight
    return total / weights


def _diffusion(data, kappa, iterations, mode, rate=0.125):
    for _ in range(iterations):
        steps = [
            values - data for offset, values in _neighbours(data, [1] * 3, mode) if abs(offset).sum() == 1
        ]
        data = data + rate * sum(step * np.exp(-((step / kappa) ** 2)) for step in steps)
    return data


def _difference_of_gaussians(data, sigma, mode, ratio=1.6):
    wide = ndimage.gaussian_filter(data, np.multiply(sigma, ratio), mode=mode)
    return ndimage.gaussian_filter(data, sigma, mode=mode) - wide


def _unsharp_mask(data, sigma, amount, mode):
    return data + amount * (data - ndimage.gaussian_filter(data, sigma, mode=mode))


_REFERENCES = {
    "box": ndimage.uniform_filter,
    "binomial": _binomial,
    "gaussian": ndimage.gaussian_filter,
    "convolve": ndimage.convolve,
    "median": _median,
    "gradient_magnitude": ndimage.gaussian_gradient_magnitude,
    "laplacian_of_gaussian": ndimage.gaussian_laplace,
    "difference_of_gaussians": _difference_of_gaussians,
    "unsharp_mask": _unsharp_mask,
    "erode": ndimage.grey_erosion,
    "dilate": ndimage.grey_dilation,
    "opening": ndimage.grey_opening,
    "closing": ndimage.grey_closing,
    "bilateral": _bilateral,
    "diffusion": _diffusion,
}
EXACT = {"median", "erode", "dilate", "opening", "closing"}
DERIVATIVES = {"gradient_magnitude", "laplacian_of_gaussian", "difference_of_gaussians"}


def reference(name, data, mode="reflect", **options):
    return _REFERENCES[name](data.astype(np.float64), mode=mode, **options)


def assert_right(name, data, result, mode="reflect", **options):
    """Integers within 1 level with a mean error under 0.02; float32 within 1e-5 of the range."""
    expected = reference(name, data, mode, **options)
    assert result.shape == data.shape
    assert result.dtype == (np.float32 if name in DERIVATIVES else data.dtype)
    if name in EXACT:
        np.testing.assert_array_equal(result, expected)
    elif result.dtype.kind == "f":
        # On a handful of voxels the range may be nearly nothing, so it counts from zero.
        span = max(float(data.max()), 0) - min(float(data.min()), 0)
        np.testing.assert_allclose(result, expected, rtol=0, atol=1e-5 * span)
    else:
        limits = np.iinfo(result.dtype)
        error = np.abs(result - np.clip(np.rint(expected), limits.min, limits.max))
        assert error.max() <= 1
        assert error.sum() <= max(0.02 * error.size, 2)  # a mean says little about a few voxels
