"""Kernels for a scan's stored pictures, which are on the host with either back end."""

import numpy as np

from skiagraph.core.jit import kernel


@kernel
def fill_gaps(values: np.ndarray, given: np.ndarray) -> None:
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
def without_outliers(values: np.ndarray, least: float) -> np.ndarray:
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
def binned(values: np.ndarray, down: int, across: int) -> np.ndarray:
    result = np.zeros((values.shape[0] // down, values.shape[1] // across), np.float32)
    for row in range(len(result) * down):
        sums = result[row // down]
        for column in range(len(sums)):
            for part in range(across):
                sums[column] += values[row, column * across + part] / (down * across)
    return result


@kernel
def interpolated(
    values: np.ndarray, views: np.ndarray, shares: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Between each view and the next, or beyond them."""
    result, (_, high, wide) = np.zeros(len(views)), values.shape
    for n in range(len(views)):
        y, x = min(max(rows[n], 0.0), high - 1.0), min(max(columns[n], 0.0), wide - 1.0)
        top, left, bottom, right = int(y), int(x), min(int(y) + 1, high - 1), min(int(x) + 1, wide - 1)
        for later in range(2):
            picture = values[views[n] + later]
            upper = picture[top, left] + (x - left) * (picture[top, right] - picture[top, left])
            lower = picture[bottom, left] + (x - left) * (picture[bottom, right] - picture[bottom, left])
            result[n] += (upper + (y - top) * (lower - upper)) * (shares[n] if later else 1 - shares[n])
    return result
