"""Thresholds and histograms on the CPU."""

import numpy as np

from skiagraph.core.jit import kernel
from skiagraph.core.parallel import spread
from skiagraph.core.timing import Work, timed


@kernel
def _threshold(start: int, stop: int, values: np.ndarray, low: float, high: float, out: np.ndarray) -> None:
    values, out = values[start:stop], out[start:stop]
    for i in range(len(values)):
        out[i] = (low <= values[i]) & (values[i] <= high)


def threshold(values: np.ndarray, low: float, high: float, out: np.ndarray) -> None:
    with timed("threshold", Work(values.nbytes + out.nbytes, "bytes")):
        spread(_threshold, values.size, values.reshape(-1), low, high, out.reshape(-1))


def _range(start: int, stop: int, values: np.ndarray) -> tuple[float, float]:
    part = values[start:stop]
    if not np.isfinite(ends := (part.min(), part.max())).all():
        part = part[np.isfinite(part)]
        return part.min(initial=np.inf), part.max(initial=-np.inf)
    return ends


def value_range(values: np.ndarray) -> tuple[float, float]:
    with timed("value range", Work(values.nbytes, "bytes")):
        lows, highs = zip(*spread(_range, values.size, values.reshape(-1)), strict=True)
    return min(lows), max(highs)


@kernel
def _histogram(start: int, stop: int, values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    bins, low, high = len(edges) - 1, float(edges[0]), float(edges[-1])
    counts, scale = np.zeros(bins, np.int64), bins / max(np.float64(high) - low, 1e-300)
    for value in values[start:stop]:
        if low <= value <= high:
            at = min(int((np.float64(value) - low) * scale), bins - 1)
            while value < edges[at]:  # the edges are rounded
                at -= 1
            while at < bins - 1 and value >= edges[at + 1]:
                at += 1
            counts[at] += 1
    return counts


def histogram(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    with timed("Otsu's histogram", Work(values.nbytes, "bytes")):
        return np.sum(spread(_histogram, values.size, values.reshape(-1), edges), axis=0)
