"""Tone curves, as Fractorium draws them."""

from functools import lru_cache

import numpy as np

from skiagraph.flame.model import Curve


def along(curve: Curve, levels: np.ndarray) -> np.ndarray:
    """What a curve makes of levels from 0 to 1. It is level beyond its first and last points.

    It is a cubic spline whose bend at each point comes from that point's two neighbours alone.
    """
    # Rounded, since the slope between two points that all but coincide would overflow.
    if len(points := sorted(dict(np.clip(curve, 0, 1).round(12).tolist()).items())) < 2:
        return levels
    x, y = np.array(points, float).T
    widths = np.diff(x)
    bends = np.pad(3 * np.diff(np.diff(y) / widths) / (widths[1:] + widths[:-1]), 1)
    levels = np.clip(levels, x[0], x[-1])
    i = np.clip(np.searchsorted(x, levels) - 1, 0, len(widths) - 1)
    t = (levels - x[i]) / widths[i]
    sag = t * (1 - t) * ((2 - t) * bends[i] + (1 + t) * bends[i + 1]) * widths[i] ** 2 / 6
    return np.clip(y[i] + t * (y[i + 1] - y[i]) - sag, 0, 1)


@lru_cache(maxsize=16)
def tables(curves: tuple[Curve, ...]) -> np.ndarray:
    """What becomes of the levels 0 to 255, for red, green and blue in turn."""
    common = along(curves[0], np.linspace(0, 1, 256))
    return 255 * np.concatenate([along(curve, common) for curve in curves[1:]])
