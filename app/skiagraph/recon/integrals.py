"""From a scan's stored pictures to line integrals, on the host, for any views and rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from skiagraph.core.errors import note
from skiagraph.core.jit import kernel
from skiagraph.core.parallel import spread
from skiagraph.core.timing import timed
from skiagraph.device import DeviceArray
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
                    _fill_gaps(values, values.copy())
                    gaps = True
                values = _without_outliers(values, self.outliers) if self.outliers else values
                kept = values[top - around.start : bottom - around.start]
                np.subtract(_binned(kept, down, across) if down * across > 1 else kept, stripes, out=out)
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
        total: Any = sum(plain.read(slice(at, at + step)).sum(0, float) for at in range(0, count, step))
        width = 2 * -(-self.rings // self.bins[0]) + 1
        return ((total - median_filter(total, (1, width), mode="nearest")) / count).astype(np.float32)


def stored_pictures(scan: Scan, views: range, box: tuple[slice, slice] = (slice(None), slice(None))) -> Any:
    if isinstance(scan.pictures, DeviceArray):
        return np.array([scan.pictures[view : view + 1].download()[0, *box] for view in views])
    return scan.pictures[views.start : views.stop : views.step, *box]


@kernel
def _fill_gaps(values: np.ndarray, given: np.ndarray) -> None:
    """From above and below if both are there, or else along the row."""
    rows, columns = values.shape
    for row in range(rows):
        last = -1  # the column of the latest value
        for column in range(columns):
            if not np.isfinite(given[row, column]) and 0 < row < rows - 1:
                values[row, column] = (given[row - 1, column] + given[row + 1, column]) / 2
            end = values[row, column]
            if np.isfinite(end):
                start = values[row, last] if last >= 0 else end
                for between in range(last + 1, column):
                    values[row, between] = start + (end - start) * (between - last) / (column - last)
                last = column
        for column in range(last + 1, columns):
            values[row, column] = values[row, last] if last >= 0 else 0


@kernel
def _without_outliers(values: np.ndarray, least: float) -> np.ndarray:
    """A pixel that is brighter than seven of its eight neighbours gets their mean.

    Stray photons only add counts. A dark speck may be a dense grain, and stays.
    """
    result, (rows, columns) = values.copy(), values.shape
    for row in range(rows):
        for column in range(columns):
            own = values[row, column] + least
            if 0 < column < columns - 1 and max(values[row, column - 1], values[row, column + 1]) <= own:
                continue
            darker, count, total = 0, 0, 0.0
            for y in range(max(row - 1, 0), min(row + 2, rows)):
                for x in range(max(column - 1, 0), min(column + 2, columns)):
                    darker, total, count = (
                        darker + (values[y, x] > own),
                        total + values[y, x] * (values[y, x] > own),
                        count + 1,
                    )
            if darker >= max(count - 1 - (count == 9), 2):
                result[row, column] = total / darker
    return result


@kernel
def _binned(values: np.ndarray, down: int, across: int) -> np.ndarray:
    result = np.zeros((values.shape[0] // down, values.shape[1] // across), np.float32)
    for row in range(len(result) * down):
        sums = result[row // down]
        for column in range(len(sums)):
            for part in range(across):
                sums[column] += values[row, column * across + part] / (down * across)
    return result
