"""Closing the cells that a laser's pulses missed, through which light would leak."""

import numpy as np

from skiagraph.core.progress import report

_CELLS_PER_PASS = 2**18
_DOWN, _ALONG = np.delete(np.mgrid[-1:2, -1:2].reshape(2, 9), 4, axis=1)


def fill_holes(values: np.ndarray, reach: int) -> None:
    """Fill, in place, the gaps of up to 2 `reach` cells across. Wider ones and the outline stay as they are.

    From the rim inwards, a cell takes the median of its neighbours, which keeps both slopes and edges.
    """
    from scipy import ndimage

    empty = np.isnan(values)
    side = 2 * reach + 1
    wide = ndimage.maximum_filter(ndimage.minimum_filter(empty, side, mode="mirror"), side, mode="mirror")
    holes = np.flatnonzero(empty & ~wide)
    for _ in range(reach):
        parts = np.split(holes, range(_CELLS_PER_PASS, len(holes), _CELLS_PER_PASS))
        values.flat[holes] = filled = np.concatenate([_median_around(values, part) for part in parts])
        holes = holes[np.isnan(filled)]


def _median_around(values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    report()
    rows, columns = np.divmod(cells[:, None], values.shape[1])
    around = values[
        np.clip(rows + _DOWN, 0, len(values) - 1), np.clip(columns + _ALONG, 0, values.shape[1] - 1)
    ]
    around.sort()  # NaN goes last
    count = np.count_nonzero(~np.isnan(around), axis=1)
    return np.take_along_axis(around, np.stack([(count - 1) // 2, count // 2], 1), 1).mean(axis=1)
