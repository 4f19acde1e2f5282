"""Masks from a range of values, and Otsu's choice of that range."""

import math

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.filters.objects.backends import Array, twin

_FLOAT_BINS = 256


def threshold(values: Array, low: float, high: float, out: Array) -> None:
    """1 where low <= value <= high, which NaN never is. For float32 the bounds are rounded to that type."""
    if values.dtype.kind == "f":
        with np.errstate(over="ignore"):
            bounds = np.array([low, high], values.dtype)
    else:
        limits = np.iinfo(values.dtype.name)
        first, last = np.ceil(float(max(low, limits.min))), np.floor(float(min(high, limits.max)))
        bounds = np.array([first, last] if first <= last else [1, 0], values.dtype)
    twin("thresholds", values).threshold(values, *bounds, out)


def otsu(values: Array) -> float:
    """The lowest value above scikit-image's `threshold_otsu` of the finite values."""
    low, high = value_range(values)
    return otsu_of(histogram(values, low, high), low, high, values.dtype)


def value_range(values: Array) -> tuple[float, float]:
    """The least and the greatest finite value; (inf, -inf) if there is none."""
    low, high = twin("thresholds", values).value_range(values)
    return float(low), float(high)


def histogram(values: Array, low: float, high: float) -> np.ndarray:
    """The counts that `otsu_of` takes. Those of a volume's blocks add up, given the range of the whole."""
    return twin("thresholds", values).histogram(values, _edges(low, high, values.dtype))


def otsu_of(counts: np.ndarray, low: float, high: float, dtype: np.dtype) -> float:
    from skimage.filters import threshold_otsu

    edges, level = _edges(low, high, dtype), low
    if np.count_nonzero(counts) > 1:
        centres = edges[:-1] / 2 + edges[1:] / 2 if dtype.kind == "f" else edges[:-1].astype(float)
        # A power of two changes no digit, and keeps the squares within float32.
        exponent = math.frexp(max(-low, high))[1]
        level = math.ldexp(threshold_otsu(hist=(counts, np.ldexp(centres, -exponent))), exponent)
    with np.errstate(over="ignore"):
        return float(np.nextafter(np.float32(level), np.inf)) if dtype.kind == "f" else level + 1


def _edges(low: float, high: float, dtype: np.dtype) -> np.ndarray:
    """Each whole number has a bin of its own. Floats have NumPy's bins, of which the last holds both ends."""
    if low > high:
        raise ParameterError("Otsu's method needs finite values, and the volume has none. Give a range.")
    if dtype.kind != "f":
        return np.arange(int(low), int(high) + 2).astype(np.float32)
    kind = np.float32 if high - low < float(np.finfo(np.float32).max) else np.float64
    return np.linspace(kind(low), kind(high), _FLOAT_BINS + 1 if high > low else 2, dtype=np.float32)
