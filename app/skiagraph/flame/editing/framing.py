"""Judging a flame by a few of its points: where it lies, how bright it should be, and whether it is dull."""

import cmath
import math

import numpy as np

from skiagraph.flame.cpu.histogram import sample_points
from skiagraph.flame.model import Flame

_POINTS = 60_000
_CELLS = 96  # across the picture, when points are counted
_STRAYS = 0.04  # the share of points on each side that may lie outside the picture


def _plotted(flame: Flame) -> tuple[np.ndarray, np.ndarray]:
    """Visible points as complex numbers, and their colour coordinates."""
    layers = flame.each_layer
    points = np.concatenate([sample_points(layer, math.ceil(_POINTS / len(layers))) for layer in layers])
    x, y, colour, visibility = points.astype(float).T
    seen = (visibility > 0) & np.isfinite(x) & np.isfinite(y)
    return x[seen] + 1j * y[seen], colour[seen]


def framed(flame: Flame, *, whole: bool = False) -> Flame:
    """With the camera on the bulk of its points, or on the `whole` of them unless some lie far out.

    A flame with no extent keeps its camera.
    """
    turn = cmath.rect(1, math.radians(flame.rotate))
    points = _plotted(flame)[0] * turn
    if not len(points):
        return flame
    low, high = np.quantile([points.real, points.imag], [_STRAYS, 1 - _STRAYS], axis=1)
    if whole:
        least, most = np.quantile([points.real, points.imag], [0.001, 0.999], axis=1)
        if np.all(most - least < 2 * (high - low)):
            low, high = least, most
    units_per_pixel = 1.2 * float(np.max((high - low) / flame.size))
    if units_per_pixel < 1e-9:
        return flame
    return flame.replace(scale=1 / units_per_pixel, zoom=0).centred_on(complex(*(low + high) / 2) / turn)


class Glimpse:
    """A coarse histogram of what the flame's camera sees."""

    def __init__(self, flame: Flame) -> None:
        self._flame = flame.fitted(_CELLS, max(2, min(_CELLS * flame.size[1] // flame.size[0], 4 * _CELLS)))
        points, colours = _plotted(flame)
        xx, xy, _, _, ox, oy = self._flame.camera
        pixels, (width, height) = points * complex(xx, xy) + complex(ox, oy), self._flame.size
        self.counts = np.histogram2d(pixels.imag, pixels.real, (height, width), ((0, height), (0, width)))[0]
        self.colour_spread = float(colours.std()) if len(colours) else 0.0

    @property
    def coverage(self) -> float:
        """The share of the picture that is lit, counted so that a few hot cells make it small."""
        shares = self.counts[self.counts > 0] / max(self.counts.sum(), 1)
        return float(np.exp(-(shares * np.log(shares)).sum()) / self.counts.size) if len(shares) else 0.0

    @property
    def detail(self) -> float:
        """How much more neighbouring cells differ than chance would have it. A smooth cloud gives about 1."""
        a = np.concatenate([self.counts[1:].ravel(), self.counts[:, 1:].ravel()])
        b = np.concatenate([self.counts[:-1].ravel(), self.counts[:, :-1].ravel()])
        lit = a + b >= 8
        return float(np.minimum((a - b)[lit] ** 2 / (a + b)[lit], 25).mean()) if lit.any() else 0.0

    @property
    def blank(self) -> bool:
        return bool(self.counts.sum() < 0.02 * _POINTS or self.coverage < 0.004)

    @property
    def dull(self) -> bool:
        """Specks, thin lines, a featureless cloud, or all of one colour."""
        return self.blank or self.coverage < 0.14 or self.detail < 3.5 or self.colour_spread < 0.1

    @property
    def brightness(self) -> float:
        """The setting at which the denser parts just reach full colour."""
        if not self.counts.any():
            return self._flame.brightness
        density = np.quantile(self.counts[self.counts > 0], 0.93) * self._flame.pixels_per_unit**2 / _POINTS
        return float(f"{min(1.6 / math.log1p(density), 1000):.3g}")
