"""What the pictures of a scan tell of it: the white level, stuck pixels, what is cut off, and the axis."""

import math
from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from skiagraph.core.errors import ParameterError, collecting_notes
from skiagraph.device import blocks
from skiagraph.recon.geometry import Axis
from skiagraph.recon.integrals import Integrals, stored_pictures
from skiagraph.recon.opposites import Found, Opposites, Sample
from skiagraph.recon.scan import Orbit, Scan
from skiagraph.recon.weights import is_offset
from skiagraph.xray.rays import Views

_CUT_OFF = 0.3
"""An edge with less than this share of the thickest path is uneven air, or barely cut off."""
SLIGHT_PADDING = 0.05
_FEW = 0.08
"""As a share of the pixels: the most that can be stuck, and the least air that gives a white level."""


class Survey:
    """Each finding is made when it is first asked for."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self.white: float | None = None
        """If it had to be found."""
        self.lacks_air = False
        self._found: dict[bool, Found | None] = {}
        self._samples: dict[bool, Sample] = {}

    @cached_property
    def scan(self) -> Scan:
        """With a flat, which is NaN where pixels are stuck. Without one, white is the brightest air."""
        from scipy.ndimage import median_filter

        scan, count = self._scan, self._scan.shape[0]
        if scan.logged:
            return scan
        some, flat = stored_pictures(scan, range(0, count, blocks(count, 24))), scan.flat
        if flat is None:
            dark, step = 0 if scan.dark is None else scan.dark, blocks(min(scan.shape[1:]), 256)
            mean = np.nan_to_num(some.mean(axis=0, dtype=float) - dark, posinf=0)
            mean = median_filter(mean[::step, ::step], 3)
            low, self.white = np.percentile(mean, (1, 99)).tolist()
            if not self.white > 0:
                raise ParameterError(
                    f"The pictures of {scan.name or 'the scan'} are black: no beam is in them."
                )
            self.lacks_air = bool((mean >= 0.88 * self.white + 0.12 * low).mean() < _FEW)
            flat = self.white + dark
        # Noise moves every pixel that works, unless the air is saturated or the scan was computed.
        stuck = (some == some[0]).all(axis=0)
        if len(some) >= 12 and 0 < stuck.mean() < _FEW and _is_noisy(some):
            flat = np.where(stuck, np.nan, flat)
        return replace(scan, flat=flat)

    @cached_property
    def given_axis(self) -> tuple[Axis, Views]:
        """That of a scan with exact views, and those views about it."""
        assert isinstance(self._scan.geometry, Views)
        axis = Axis.of(self._scan.geometry)
        return axis, self._scan.geometry.moved(axis.frame)

    def sample(self, transposed: bool) -> "Sample":
        if transposed not in self._samples:
            self._samples[transposed] = Sample.of(Integrals(self.scan, transposed))
        return self._samples[transposed]

    @cached_property
    def is_horizontal(self) -> bool:
        """The sum along a line across the axis hardly changes as the object turns."""
        pictures = self.sample(False).pictures
        if min(pictures.shape[1:]) < 8:
            return False
        pictures = pictures - pictures.mean(axis=(1, 2), keepdims=True)  # the source may flicker
        by_column, by_row = (pictures.mean(axis=axis).var(axis=0).mean() for axis in (1, 2))
        return bool(2 * by_column + 1e-6 * pictures.var() < by_row)

    def axis(self, transposed: bool) -> Found | None:
        """None if no ray is measured twice, or none meets anything."""
        if transposed not in self._found:
            assert isinstance(self.scan.geometry, Orbit)
            self._found[transposed] = Opposites(
                self.sample(transposed), self.scan.geometry, transposed
            ).best()
        return self._found[transposed]


def _is_noisy(pictures: np.ndarray) -> bool:
    """Whether the changes from view to view are rough from pixel to pixel, as no moving shadow's are."""
    changes = np.diff(pictures[:3].astype(np.float32), axis=0)
    return bool(np.median(abs(np.diff(changes, 3))) > np.median(abs(np.diff(changes))))


_surveys: WeakKeyDictionary[Scan, Survey] = WeakKeyDictionary()


def survey_of(scan: Scan) -> Survey:
    if scan not in _surveys:
        _surveys[scan] = Survey(replace(scan))  # a copy, or the key would never be let go
    return _surveys[scan]


def padding_for(whole: Integrals, edges: np.ndarray) -> float:
    """As a share of the width: the tail that holds as much as is missing, if the object is a cylinder.

    `edges` are those of `Plan`. An offset detector cuts nothing off on its short side.
    """
    count, rows, columns = whole.shape
    if columns < 8:
        return 0.0
    with collecting_notes():
        some = whole.read(slice(None, None, blocks(count, 4) - (count > 8)))
    bands = np.array([band.mean(axis=1) for band in np.array_split(some, min(rows, 8), axis=1)])
    lines = np.array([bands, bands[..., ::-1]])[[abs(edges).argmax()] if is_offset(edges) else [0, 1]]
    lines, inwards = lines.reshape(-1, columns), max(columns // 16, 2)
    # Those that are cut off most, but for the very few that a holder may cross.
    cut = lines[lines[:, 0].argsort()[len(lines) * 3 // 4 : len(lines) * 7 // 8 + 1]].mean(axis=0)
    if not cut[0] > 0:
        return 0.0
    # Its chords' squares fall with the square of the distance from the axis.
    half = columns * (abs(edges).max() / abs(edges).sum() if is_offset(edges) else 0.5)
    fall = (max(cut[inwards] / cut[0], 1.001) ** 2 - 1) / (half**2 - (half - inwards) ** 2)
    padding = 1.4 * (math.sqrt(half**2 + 1 / fall) - half) / columns
    return min(padding, 1.0 if cut[0] > _CUT_OFF * lines.max() else SLIGHT_PADDING)
