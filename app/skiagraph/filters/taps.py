"""The weights of a filter along one axis, and what lies beyond the axis's ends."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, get_args

import numpy as np

Mode = Literal["reflect", "nearest", "constant", "mirror", "wrap"]
MODES: tuple[Mode, ...] = get_args(Mode)  # in the order of `enum Edge` in kernels/voxels.cuh
NO_SIGMA = 1e-15
FIXED_ONE = 2**16
NARROW = 256
"""The longest reach that is not `wide`."""


def source_indices(start: int, stop: int, length: int, mode: Mode) -> np.ndarray:
    """The index that each of `range(start, stop)` stands for on an axis, or -1 for a zero."""
    indices = np.arange(start, stop)
    if mode == "constant":
        return np.where((indices >= 0) & (indices < length), indices, -1)
    if mode == "nearest":
        return np.clip(indices, 0, length - 1)
    period = _period(length, mode)
    indices %= period
    return np.where(indices < length, indices, period - indices - (mode == "reflect"))


def _period(length: int, mode: Mode) -> int:
    return {"wrap": length, "reflect": 2 * length, "mirror": max(2 * length - 2, 1)}[mode]


def gaussian_radius(sigma: float) -> int:
    return int(4 * sigma + 0.5)


@dataclass(frozen=True, eq=False)
class Taps:
    """Weights for a correlation. `before` of them lie before the centre."""

    weights: np.ndarray
    before: int

    @cached_property
    def after(self) -> int:
        return len(self.weights) - 1 - self.before

    @cached_property
    def gain(self) -> float:
        total = float(self.weights.sum())
        return total if abs(total) > 1e-12 else 0.0

    @property
    def wide(self) -> bool:
        return self.before + self.after > NARROW

    @cached_property
    def coefficients(self) -> np.ndarray:
        """The sum is `gain * centre + coefficients @ diff(window)`, in which a constant stays exact.

        Over a `wide` window its rounding would add up, so there it is `coefficients @ (window - centre)`
        that is added, in short stretches.
        """
        if self.wide:
            return self.weights.astype(np.float32)
        rising, falling = np.cumsum(self.weights), np.cumsum(self.weights[::-1])[::-1]
        return np.concatenate([-rising[: self.before], falling[self.before + 1 :]]).astype(np.float32)

    @cached_property
    def fixed(self) -> "Taps":
        """Weights that sum to 1, rounded to multiples of 1 / `FIXED_ONE` that still do."""
        whole = np.rint(self.weights * FIXED_ONE)
        whole[self.before] += FIXED_ONE - whole.sum()
        return Taps(whole / FIXED_ONE, self.before)

    def mirrored(self) -> "Taps":
        symmetric = self.before == self.after and np.array_equal(self.weights, self.weights[::-1])
        return self if symmetric else Taps(self.weights[::-1], self.after)

    def folded(self, length: int, mode: Mode) -> "Taps":
        """The same filter on an axis of this length, reaching no further than the axis is long."""
        if max(self.before, self.after) <= length:
            return self
        offsets = np.arange(-self.before, self.after + 1)
        if mode in ("nearest", "constant"):
            offsets = np.clip(offsets, -length, length)
        else:
            period = _period(length, mode)
            offsets = (offsets + period // 2) % period - period // 2
        first = int(offsets.min())
        return Taps(np.bincount(offsets - first, self.weights), -first)


ZERO = Taps(np.zeros(1), 0)


@lru_cache(maxsize=64)
def box(size: int) -> Taps:
    return Taps(np.full(size, 1 / size), size // 2)


@lru_cache(maxsize=64)
def binomial(size: int) -> Taps:
    return Taps(np.array([math.comb(size - 1, k) / 2 ** (size - 1) for k in range(size)]), size // 2)


@lru_cache(maxsize=64)
def gaussian(sigma: float, order: int = 0) -> Taps:
    """A sampled Gaussian or its first or second derivative, as in SciPy. Sigma 0 leaves the axis alone."""
    if sigma <= NO_SIGMA:
        return Taps(np.ones(1), 0)
    radius = gaussian_radius(sigma)
    offsets = np.arange(-radius, radius + 1) / sigma
    bell = np.exp(-0.5 * offsets**2)
    factor = (1, offsets / sigma, (offsets**2 - 1) / sigma**2)[order]
    return Taps(bell / bell.sum() * factor, radius)
