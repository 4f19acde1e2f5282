"""The weights and the ramp of filtered back-projection, worked out on the host for both back ends."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from skiagraph.recon.params import Filter

_WIDEST_GAP = math.radians(5)
"""That its neighbours can bridge, if views are missing from a whole turn."""
_OFFSET = 1.1
"""A detector is offset if it reaches so many times as far on one side of the axis as on the other."""

_WINDOWS: dict[Filter, Callable[[np.ndarray], np.ndarray]] = {  # of cycles for each pixel
    "ramp": np.ones_like,
    "shepp-logan": np.sinc,
    "cosine": lambda f: np.cos(np.pi * f),
    "hamming": lambda f: 0.54 + 0.46 * np.cos(2 * np.pi * f),
    "hann": lambda f: 0.5 + 0.5 * np.cos(2 * np.pi * f),
}


class Sweep:
    """The arc that views cover, in radians. They may come in any order, unevenly, or more than once."""

    def __init__(self, angles: np.ndarray) -> None:
        distinct, which, repeats = np.unique(
            (angles % math.tau).round(7) % round(math.tau, 7), return_inverse=True, return_counts=True
        )
        gaps = np.diff(distinct, append=distinct[0] + math.tau)
        widest = int(gaps.argmax())
        others = np.delete(gaps, widest) if len(gaps) > 1 else gaps
        self.step = float(np.median(others))
        self.closed = len(gaps) > 2 and gaps[widest] <= max(_WIDEST_GAP, 2.5 * others.max())
        self.closed &= gaps[widest] < 0.95 * math.pi
        self.length = math.tau if self.closed else math.tau - gaps[widest] + self.step
        gaps[widest] = gaps[widest] if self.closed else self.step
        self.shares = ((gaps + np.roll(gaps, 1)) / 2 / repeats)[which]
        """The angle that each view stands for."""
        self.travelled = (distinct[which] - distinct[(widest + 1) % len(gaps)]) % math.tau + self.step / 2
        """Of each view, from the arc's start."""


def redundancy(sweep: Sweep, fan: Callable[[], np.ndarray], edges: np.ndarray) -> np.ndarray | float:
    """Each ray's share, so that the two measurements of a line add up to 1, and change smoothly.

    `fan` gives (views, columns): the sine of the angle from the axis to each ray, or in a parallel beam a
    tiny multiple of its distance. `edges` are those of the first and the last column. That makes Parker's
    weights for a short scan, in Noo's general form, and Wang's for an offset detector.
    """
    near, far = sorted(abs(edges))
    if sweep.closed and not is_offset(edges):
        return 0.5
    if sweep.closed:
        outwards, width = fan() * np.sign(edges.sum()), 2 * min(near, far - near) + 1e-30
        shares = (_rise((outwards + near) / width) + _rise((outwards - near) / width + 1)) / 2
        return shares if edges.prod() < 0 else 1.0
    ramp = max(min(sweep.length - math.pi, math.radians(30)), math.radians(1), 2 * math.asin(far))

    def weight(travelled: np.ndarray) -> np.ndarray:
        return _rise(travelled / ramp) * _rise((sweep.length - travelled) / ramp)

    own = weight(sweep.travelled[:, None]) + 1e-12
    return own / (own + weight((sweep.travelled[:, None] + math.pi - 2 * np.arcsin(fan())) % math.tau))


def is_offset(edges: np.ndarray) -> bool:
    return bool(abs(edges).max() >= _OFFSET * abs(edges).min())


def padding_matrix(columns: int, tails: tuple[int, int]) -> np.ndarray:
    """A row of pixels times this is the row with a tail on each side, as `filter_matrix` has them."""
    matrix = np.eye(columns, columns + sum(tails), tails[0], np.float32)
    matrix[0, : tails[0]], matrix[-1, tails[0] + columns :] = _falling(tails[0])[::-1], _falling(tails[1])
    return matrix


def _falling(count: int) -> np.ndarray:
    return _rise(np.arange(count, 0, -1) / (count + 1))


def _rise(share: np.ndarray) -> np.ndarray:
    return np.sin(np.pi / 2 * np.clip(share, 0, 1)) ** 2


@lru_cache(maxsize=2)
def filter_matrix(columns: int, wanted: range, name: Filter, padding: float) -> np.ndarray:
    """A row of pixels times this is the filtered row at the columns `wanted`, which may lie beyond its ends.

    The ramp is sampled in space, so that it has no offset. Each end pixel also stands for a tail that falls
    to 0 over the padding.
    """
    tail = round(padding * columns)
    reach = max(columns + tail - wanted.start, wanted.stop + tail)
    lags = np.fft.fftfreq(size := 1 << (2 * reach).bit_length(), 1 / size)
    ramp = np.where(lags == 0, 0.25, -(lags % 2) / (np.pi * np.maximum(abs(lags), 1)) ** 2)
    ramp = np.fft.irfft(np.fft.rfft(ramp) * _WINDOWS[name](np.fft.rfftfreq(size)))
    line = ramp[np.arange(wanted.start - columns - tail + 1, wanted.stop + tail)]
    rows = np.lib.stride_tricks.sliding_window_view(line, len(wanted))[::-1]
    matrix, falling = rows[tail : tail + columns].astype(np.float32), _falling(tail)
    matrix[0] += falling[::-1] @ rows[:tail]
    matrix[-1] += falling @ rows[tail + columns :]
    return matrix
