"""A smooth palette with a picture's characteristic colours.

The colours are clustered by k-means in Oklab, put in the order of the shortest round trip, and blended.
"""

import itertools

import numpy as np

from skiagraph.flame.editing.palettes import SIZE, loop, to_oklab
from skiagraph.flame.palette import Palette

_STRESS = np.array([1, 2, 2])  # hues tell pictures apart, and every picture has light and shade
_BIN = 0.04
_ROUNDS = 20


def sampled(rgb: np.ndarray, count: int) -> Palette:
    """From rows of RGB from 0 to 1. It starts at the darkest of up to `count` colours."""
    centres, shares = _clusters(to_oklab(rgb) * _STRESS, count)
    order = _round_trip(centres)
    centres, shares = centres[order], shares[order]
    # Unlike colours need room to blend, and common ones deserve it.
    steps = np.linalg.norm(np.roll(centres, -1, axis=0) - centres, axis=1)
    widths = steps / (steps.sum() or 1) + (shares + np.roll(shares, -1)) / 8
    return loop(centres / _STRESS, np.rint(SIZE * (widths.cumsum() - widths) / widths.sum()))


def _clusters(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Their centres and shares. An area counts by its root, so that a sky does not outvote a flower."""
    _, bins, areas = np.unique(np.rint(points / _BIN), axis=0, return_inverse=True, return_counts=True)
    points = np.transpose([np.bincount(bins.ravel(), axis) / areas for axis in points.T])
    weights = np.sqrt(areas)

    def distances(centres: np.ndarray) -> np.ndarray:
        return ((points[:, None] - centres) ** 2).sum(axis=2)

    centres = points[[weights.argmax()]]
    for _ in range(min(count, len(points)) - 1):
        centres = np.vstack([centres, points[(weights * distances(centres).min(axis=1)).argmax()]])
    for _ in range(_ROUNDS):
        nearest = distances(centres).argmin(axis=1)
        members = (nearest == np.unique(nearest)[:, None]) * weights
        centres = members @ points / members.sum(axis=1, keepdims=True)
    return centres, members.sum(axis=1) / weights.sum()


def _round_trip(points: np.ndarray) -> list[int]:
    """By 2-opt, from the darkest."""
    apart = np.linalg.norm(points[:, None] - points, axis=2)
    order: list[int] = points[:, 0].argsort().tolist()
    shortened = True
    while shortened:
        shortened = False
        for i, j in itertools.combinations(range(1, len(order)), 2):
            a, b, c, d = order[i - 1], order[i], order[j], order[(j + 1) % len(order)]
            if apart[a, c] + apart[b, d] < apart[a, b] + apart[c, d] - 1e-9:
                order[i : j + 1], shortened = order[i : j + 1][::-1], True
    return order
