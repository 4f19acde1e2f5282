"""The score that a fit would have without the noise in its pictures."""

import numpy as np

from skiagraph.drr.registration.formulas import EDGE
from skiagraph.drr.registration.search import FLOORS


def score_without_noise(radiograph: np.ndarray, target: np.ndarray, side: int) -> float:
    """`target` has the X-ray and its weights on the last axis.

    Noise is what is left over even in the quarter of the patches that fit best. A wrong pose leaves more in
    the others, and that still counts against it.
    """
    m, f, weights = (
        one.reshape(len(one) // side, side, -1, side).swapaxes(1, 2).reshape(-1, side * side)
        for one in (radiograph, target[..., 0], target[..., 1])
    )
    variance = m.var(axis=1)
    mm, ff = variance + FLOORS[0], f.var(axis=1) + FLOORS[1]
    rho = ((m * f).mean(axis=1) - m.mean(axis=1) * f.mean(axis=1)) / np.sqrt(mm * ff)
    edges = variance / (variance + EDGE * FLOORS[0]) * (weights.min(axis=1) > 0.5)
    if edges.sum() < 1:
        return 0.0
    noise = np.quantile(ff * (1 - rho * rho), 0.25, weights=edges, method="inverted_cdf")
    return float(abs(edges @ rho) / (edges @ np.sqrt(np.maximum(1 - noise / ff, 0.1))))
