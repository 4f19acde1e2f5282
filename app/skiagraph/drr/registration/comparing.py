"""An X-ray and a radiograph of the CT in one picture."""

from typing import Literal

import numpy as np

Comparison = Literal["edges", "blend", "checkerboard", "difference"]

_EDGE = np.array([255, 150, 40], np.uint8)
_SQUARES = 8
_EDGE_SHARE = 0.2  # of the CT's shadow, where it is steepest


def resized(picture: np.ndarray, rows: int, columns: int) -> np.ndarray:
    from PIL import Image

    return np.asarray(
        Image.fromarray(picture.astype(np.float32)).resize((columns, rows), Image.Resampling.BILINEAR)
    )


def fitted_within(picture: np.ndarray, size_mm: np.ndarray, side: int) -> np.ndarray:
    """In true proportions."""
    from PIL import Image

    columns, rows = np.maximum(np.rint(size_mm / size_mm.max() * side), 1).astype(int).tolist()
    return np.asarray(Image.fromarray(picture).resize((columns, rows), Image.Resampling.BICUBIC))


def with_histogram(picture: np.ndarray, own: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Through the rising curve that takes the sample `own` to the sample `wanted`, which is as long."""
    nodes = np.linspace(0, len(own) - 1, 65).astype(int)
    levels, ties = np.unique(np.sort(own)[nodes], return_inverse=True)  # air is one value, or many by noise
    means = np.bincount(ties, np.sort(wanted)[nodes]) / np.bincount(ties)
    return np.interp(picture, levels, means).astype(np.float32)


def compared(how: Comparison, xray: np.ndarray, radiograph: np.ndarray) -> np.ndarray:
    """RGBA. The X-ray runs from 0 to 1 and keeps its look, which the radiograph takes on."""
    rgba = np.full((*xray.shape, 4), 255, np.uint8)
    if how == "edges":
        rgba[..., :3] = _bytes(0.85 * xray)[..., None]
        rgba[_edges(radiograph), :3] = _EDGE
        return rgba
    drawn, seen = (
        one[:: 1 + len(one) // 64, :: 1 + one.shape[1] // 64].ravel() for one in (radiograph, xray)
    )
    sign = 1 if (drawn - drawn.mean()) @ seen >= 0 else -1
    alike = with_histogram(sign * radiograph, sign * drawn, seen)
    if how == "blend":  # grey where they agree
        rgba[..., 0] = rgba[..., 2] = _bytes(xray)
        rgba[..., 1] = _bytes(alike)
        return rgba
    rows, columns = (np.arange(count) * _SQUARES // max(xray.shape) for count in xray.shape)
    shades = {
        "checkerboard": lambda: np.where((rows[:, None] + columns) % 2, alike, xray),
        "difference": lambda: 0.5 + xray - alike,
    }
    rgba[..., :3] = _bytes(shades[how]())[..., None]
    return rgba


def _bytes(shades: np.ndarray) -> np.ndarray:
    return (255 * shades + 0.5).clip(0, 255).astype(np.uint8)


def _edges(picture: np.ndarray) -> np.ndarray:
    """Where it is steep, and steeper than on either side."""
    from scipy import ndimage

    sigma = max(picture.shape) / 400
    down, across = (
        ndimage.gaussian_filter(picture, sigma, order, mode="nearest", truncate=3)
        for order in ((1, 0), (0, 1))
    )
    slope = down * down + across * across
    around = np.pad(slope, 1, "edge")
    peaks = np.where(
        abs(down) > abs(across),
        (slope > around[:-2, 1:-1]) & (slope >= around[2:, 1:-1]),
        (slope > around[1:-1, :-2]) & (slope >= around[1:-1, 2:]),
    )
    shadow = slope[::4, ::4][picture[::4, ::4] > 0.02 * picture.max()]
    return peaks & (slope > np.quantile(shadow, 1 - _EDGE_SHARE)) if shadow.size else np.zeros_like(peaks)
