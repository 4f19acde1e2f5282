"""A line of sight straight from its definition, by dense sampling in float64."""

import numpy as np


def bilinear(heights, rows, columns):
    """NaN only where a void has some weight."""
    rows, columns = (
        np.round(at, 10).clip(0, n - 1) for at, n in zip((rows, columns), heights.shape, strict=True)
    )
    total = 0.0
    for row, down in (np.floor(rows), 1 - rows % 1), (np.ceil(rows), rows % 1):
        for column, across in (np.floor(columns), 1 - columns % 1), (np.ceil(columns), columns % 1):
            total = total + down * across * heights[row.astype(int), column.astype(int)]
    return total


def distance_m(sizes_m, observer, rows, columns):
    """By the sizes of the cells halfway."""
    dy, dx = (np.interp((rows + observer.row) / 2, np.arange(len(sizes_m)), size) for size in sizes_m.T)
    return np.hypot((rows - observer.row) * dy, (columns - observer.column) * dx)


def sees(heights, sizes_m, fall_per_m2, observer, rows, columns, samples_per_cell=8):
    """For each of these cells, whether no ground is above the line from the eye to its target."""
    heights, seen = np.asarray(heights, float), []
    rounding_m = 5e-7 * np.nanmax(abs(heights), initial=10)  # of float32 heights
    for row, column in zip(rows, columns, strict=True):
        down, across = row - observer.row, column - observer.column
        cells = max(np.hypot(down, across), 1)
        # The ground has kinks on the grid's lines, and may graze the line just beside either end.
        ends = np.geomspace(1e-3, 1, 40) / cells
        shares = [np.linspace(0, 1, int(cells * samples_per_cell)), ends, 1 - ends]
        for start, end in (observer.row, row), (observer.column, column):
            if start != end:
                shares.append((np.arange(np.ceil(min(start, end)), max(start, end)) - start) / (end - start))
        share = np.concatenate(shares)
        at = observer.row + share * down, observer.column + share * across
        metres, whole = distance_m(sizes_m, observer, *at), distance_m(sizes_m, observer, row, column)
        if abs(down) <= 0.5 and abs(across) <= 0.5 and max(-down, -across) < 0.5:
            seen.append(True)
            continue
        target = heights[row, column] + observer.target_m - fall_per_m2 * whole**2
        line = observer.eye_m + (target - observer.eye_m) * metres / whole
        hidden = (bilinear(heights, *at) - fall_per_m2 * metres**2 > line + rounding_m).any()
        seen.append(whole <= observer.reach_m and not hidden)
    return np.array(seen)
