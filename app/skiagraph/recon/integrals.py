"""From a scan's stored pictures to line integrals, on the host, for any views and rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from skiagraph.core.errors import note
from skiagraph.core.parallel import spread
from skiagraph.core.timing import timed
from skiagraph.device import DeviceArray, blocks
from skiagraph.recon.geometry import runs
from skiagraph.recon.scan import Scan

_PIXELS_AT_ONCE = 2**24


@dataclass(frozen=True, eq=False)
class Integrals:
    """Sliced as an array (views, rows, columns) is, by views and rows. The steps follow the fields' order."""

    scan: Scan
    """Its `flat` is known, unless it is logged."""
    transposed: bool = False
    outliers: float = 0.0
    bins: tuple[int, int] = (1, 1)
    """Columns and rows."""
    rings: int = 0
    """In pixels before binning."""

    @property
    def shape(self) -> tuple[int, int, int]:
        count, *sides = self.scan.shape
        rows, columns = sides[:: -1 if self.transposed else 1]
        return count, rows // self.bins[1], columns // self.bins[0]

    def __getitem__(self, part: tuple[slice, slice]) -> np.ndarray | DeviceArray:
        """float32. What needs no change is passed on where it lies, and may then hold NaN."""
        views, rows = part
        pictures = self.scan.pictures
        changed = self.transposed or self.outliers or self.rings or self.bins != (1, 1)
        if self.scan.logged and not changed and pictures.dtype == np.float32:
            if not isinstance(pictures, DeviceArray):
                return pictures[views, rows]
            if len(range(self.shape[1])[rows]) == self.shape[1]:
                return pictures[views]
        return self.read(views, rows)

    def read(self, views: slice, rows: slice = slice(None)) -> np.ndarray:
        """Finite, and on the host."""
        from skiagraph.recon.cpu import pictures as kernels  # Numba is slow to import

        wanted, (across, down) = range(self.shape[1])[rows], self.bins
        top, bottom = wanted.start * down, wanted.stop * down
        around = slice(max(top - 1, 0), bottom + 1)  # so that any rows come out as they do in the whole
        box = (slice(None), around) if self.transposed else (around, slice(None))
        chosen = range(self.shape[0])[views]
        result = np.empty((len(chosen), len(wanted), self.shape[2]), np.float32)
        scan, stripes = self.scan, self._stripes[rows] if self.rings else 0
        dark, flat = (
            np.broadcast_to(np.asarray(0 if one is None else one, np.float32), scan.shape[1:])[box]
            for one in (scan.dark, scan.flat)
        )
        beam = np.where(flat > dark, flat - dark, np.nan)

        def convert(first: int, stop: int, stored: np.ndarray, into: np.ndarray) -> bool:
            gaps = False
            for picture, out in zip(stored[first:stop], into[first:stop], strict=True):
                with np.errstate(all="ignore"):
                    values = picture.astype(np.float32)
                    values = values if scan.logged else np.log(beam / (values - dark))
                values = np.ascontiguousarray(values.T if self.transposed else values)
                if not np.isfinite(values).all():
                    kernels.fill_gaps(values, values.copy())
                    gaps = True
                values = kernels.without_outliers(values, self.outliers) if self.outliers else values
                kept = values[top - around.start : bottom - around.start]
                np.subtract(
                    kernels.binned(kept, down, across) if down * across > 1 else kept, stripes, out=out
                )
            return gaps

        step = max(_PIXELS_AT_ONCE // beam.size, 8)
        with timed("line integrals"):
            for first in range(0, len(chosen), step):
                stored = stored_pictures(scan, chosen[first : first + step], box)
                if any(spread(convert, len(stored), stored, result[first:], chunks_per_thread=1)):
                    what = (
                        "are not finite"
                        if scan.logged
                        else "are stuck, or so dark that they have no logarithm"
                    )
                    note(f"Some pixels of {scan.name or 'the scan'} {what}. Neighbours stand in for them.")
        return result

    @cached_property
    def _stripes(self) -> np.ndarray:
        """What the mean picture has that is thin across the axis. A median keeps edges, such as a wall's."""
        from scipy.ndimage import median_filter

        plain, (count, rows, columns) = replace(self, rings=0), self.shape
        step = max(_PIXELS_AT_ONCE // (rows * columns), 1)
        total: Any = sum(plain.read(views).sum(0, float) for views in runs(count, step))
        width = 2 * blocks(self.rings, self.bins[0]) + 1
        return ((total - median_filter(total, (1, width), mode="nearest")) / count).astype(np.float32)


def stored_pictures(scan: Scan, views: range, box: tuple[slice, slice] = (slice(None), slice(None))) -> Any:
    if isinstance(scan.pictures, DeviceArray):
        return np.array([scan.pictures[view : view + 1].download()[0, *box] for view in views])
    return scan.pictures[views.start : views.stop : views.step, *box]
