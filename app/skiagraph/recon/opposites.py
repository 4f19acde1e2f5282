"""Finding the axis of rotation in the pictures.


Every ray that is level with the source is measured again from the other side. The centre, tilt and sense are
those under which such pairs agree best. Rays above and below pair up nearly, and their errors cancel.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skiagraph.core.errors import collecting_notes
from skiagraph.core.progress import report
from skiagraph.device import blocks
from skiagraph.recon.integrals import Integrals
from skiagraph.recon.scan import Orbit
from skiagraph.recon.weights import Sweep

_MOST_VIEWS, _MOST_ROWS, _MOST_COLUMNS = 240, 128, 512
_ROUGH_PAIRS, _PAIRS = 3000, 30_000
_CLEARLY = 0.97
"""A tilt or a reversal counts if it lowers the mismatch to this share."""
_POOR = 0.04, 0.25
"""Mismatches of values and of slopes. Uneven air raises only the first, and noise mostly the second."""
_MOST_TILT = 10
_LEVEL = 2  # coarse pixels by which the rays of a short scan's pair may part within the object
_NOTHING = 1e-5
"""A mismatch that is only rounding."""


class Found(NamedTuple):
    centre: float
    tilt: float
    reverse: bool | None
    """None if the pictures cannot tell."""
    doubtful: bool


@dataclass(frozen=True, eq=False)
class Sample:
    """Some of the views, in coarse pixels."""

    pictures: np.ndarray
    views: np.ndarray
    bins: tuple[int, int]
    """Columns and rows."""
    shape: tuple[int, ...]
    """Of the whole scan."""

    @classmethod
    def of(cls, whole: Integrals) -> "Sample":
        count, rows, columns = whole.shape
        bins = blocks(columns, _MOST_COLUMNS), blocks(rows, _MOST_ROWS)
        coarse, step = replace(whole, bins=bins), blocks(count, _MOST_VIEWS)
        # The ends of half a turn are its only pairs.
        ends = range(max(count - 2, 2), count)
        parts = [range(min(count, 2)), range(2, ends.start, step), ends]
        with collecting_notes():
            pictures = [coarse.read(slice(one.start, one.stop, one.step)) for one in parts if one]
        return cls(np.concatenate(pictures), np.concatenate(parts).astype(int), bins, whole.shape)


class Opposites:
    def __init__(self, sample: Sample, orbit: Orbit, transposed: bool) -> None:
        from scipy.ndimage import gaussian_filter, median_filter

        self._sample, self._distance = sample, orbit.source_to_detector or math.inf
        self._pitch = orbit.pixel_size_mm[:: -1 if transposed else 1]
        self._level = (
            0 if orbit.source_row is None or transposed else orbit.source_row - (sample.shape[1] - 1) / 2
        )
        self._sweep = sweep = Sweep(np.radians(orbit.angles))
        self._angles, order = np.unique(sweep.travelled[sample.views].round(9), return_index=True)
        if sweep.closed:
            self._angles, order = (
                np.append(self._angles, self._angles[0] + math.tau),
                np.append(order, order[0]),
            )
        # A faulty column is its own mirror image, and would be taken for the axis.
        mean = sample.pictures.mean(axis=0)
        pictures = sample.pictures[order] - (mean - median_filter(mean, (1, 7), mode="nearest"))
        # Or interpolating would smooth the noise, most of all half-way between two pixels.
        self._values = gaussian_filter(pictures, (1, 1), axes=(1, 2), mode="nearest")
        self._shares = np.random.default_rng(0).random((3, _PAIRS))

    def best(self) -> Found | None:
        from scipy.optimize import minimize

        (_, rows, columns), step = self._sample.shape, self._sample.bins[0]
        if len(self._angles) < 2 or columns < 8:
            return None
        senses = (1,) if self._distance == math.inf else (1, -1)
        # Slopes come first, since values would agree in any strip of air.
        slopes = np.gradient(self._values, axis=2)
        centres = np.arange(0.04 * columns, 0.96 * columns, step)
        floor = 1e-3 * float(np.square(slopes).mean()) + 1e-30
        rough = [[self._mismatch(slopes, one, 0, sense, floor) for one in centres] for sense in senses]
        if np.min(rough) > 0.9:
            return None
        start, reach = centres[np.argmin(np.min(rough, axis=0))], math.degrees(step / max(rows, columns) * 2)

        def fit(sense: int, *first: float) -> tuple[float, np.ndarray]:
            """In units that move the pictures by about one coarse pixel."""

            def mismatch(at: np.ndarray) -> float:
                return self._mismatch(self._values, start + at[0] * step, at[1:].sum() * reach, sense)

            simplex = np.array(first) + np.eye(len(first) + 1, len(first), -1)
            options = {"initial_simplex": simplex, "xatol": 0.01, "fatol": math.inf}
            bounds = [(-8, 8), (-_MOST_TILT / reach, _MOST_TILT / reach)][: len(first)]
            result = minimize(mismatch, first, method="Nelder-Mead", bounds=bounds, options=options)
            return result.fun + _NOTHING, result.x

        fits = []
        for sense in senses:
            level, at = fit(sense, 0)
            leaning, both = fit(sense, min(at[0], 7), 0) if rows >= 8 else (level, at)
            clear = leaning < _CLEARLY * level and abs(both[1]) > 0.1
            fits.append((leaning, *both) if clear else (level, at[0], 0))
        scores = [one[0] for one in fits]
        reverse = scores[-1] < scores[0] if min(scores) < _CLEARLY * max(scores) else None
        _, shift, lean = fits[bool(reverse)]
        centre, tilt = round(float(start + shift * step), 2), round(float(lean * reach), 3)
        of_slopes = self._mismatch(slopes, centre, tilt, -1 if reverse else 1, floor)
        poor = min(scores) > _POOR[0] and of_slopes > _POOR[1]
        return Found(centre, tilt, reverse, poor or abs(tilt) > 0.98 * _MOST_TILT)

    def _mismatch(
        self, values: np.ndarray, centre: float, tilt: float, sense: int, floor: float = 0
    ) -> float:
        """0 if the pairs agree, and 1 if they are unrelated. With a `floor`, the values are slopes."""
        from skiagraph.recon.cpu.pictures import interpolated  # Numba is slow to import

        report()
        (_, rows, columns), (wide, high), sweep = self._sample.shape, self._pitch, self._sweep
        sideways, down, along = self._shares[:, : _ROUGH_PAIRS if floor else _PAIRS]
        across = (2 * sideways - 1) * max(min(centre, columns - 1 - centre), 0) * wide
        down = (down - 0.5) * (rows - 1) * high * 0.9
        apart = math.pi - 2 * sense * np.arctan(across / self._distance)
        if sweep.closed:
            first = along * math.tau
            turns = (np.array([first, first + apart]) - self._angles[0]) % math.tau + self._angles[0]
        else:
            # Errors no longer cancel, so only those rows count whose pairs nearly coincide.
            down *= min(_LEVEL * 4 * self._distance * self._sample.bins[0] / (columns * wide * rows), 1)
            down += self._level * high
            room = sweep.length - apart
            there = room > -sweep.step
            if there.sum() < 100:
                return 1.0
            first = np.where(room > 0, along * room, room / 2)[there]
            turns, across, down = np.array([first, first + apart[there]]), across[there], down[there]
        cosine, sine = math.cos(math.radians(tilt)), math.sin(math.radians(tilt))
        sides = np.array([across, -across])
        pixels = (
            centre + (sides * cosine + down * sine) / wide,
            (rows - 1) / 2 + (down * cosine - sides * sine) / high,
        )
        column, row = ((one + 0.5) / size - 0.5 for one, size in zip(pixels, self._sample.bins, strict=True))
        view = np.clip(np.searchsorted(self._angles, turns) - 1, 0, len(self._angles) - 2)
        share = (turns - self._angles[view]) / np.diff(self._angles)[view]
        one, other = interpolated(values, *(a.ravel() for a in (view, share, row, column))).reshape(2, -1)
        if floor:
            return float((np.square(one + other).mean() + floor) / (np.mean(one**2 + other**2) + floor))
        return float((one - other).var() / (one.var() + other.var() + 1e-30))
