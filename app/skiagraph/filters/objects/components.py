"""Connected components, and what is done with them: filling holes, choosing and renumbering."""

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.filters.objects.backends import Array, twin
from skiagraph.filters.objects.measuring import sizes

_AXES_OF_A_STEP = {6: 1, 18: 2, 26: 3}


def label(mask: Array, connectivity: int, out: Array) -> int:
    """Number the objects from 1 in scan order, as `scipy.ndimage.label` does, and count them."""
    if connectivity not in _AXES_OF_A_STEP:
        raise ParameterError(f"connectivity cannot be {connectivity!r}: it should be 6, 18 or 26.")
    shape = (1, 1, 1, *(length for length in mask.shape if length != 1))[-3:]  # for long rows
    return twin("components", mask).label(mask, shape, _AXES_OF_A_STEP[connectivity], out)


def fill_holes(mask: Array, out: Array) -> None:
    """Add the background that no path through faces joins to the border, as SciPy's `binary_fill_holes`."""
    if min(mask.shape) < 3:  # all of it is border
        twin("thresholds", mask).threshold(mask, np.uint8(1), np.uint8(255), out)
    else:
        twin("components", mask).fill_holes(mask, out)


def relabel(labels: Array, table: np.ndarray, out: Array, known: np.ndarray | None = None) -> None:
    """out = table[labels], and 0 for a label beyond the table. `out` may be `labels`, or a mask.

    With `known`, a sorted array of labels, `table[i + 1]` stands for `known[i]`.
    """
    table = (table != 0 if out.dtype == np.uint8 else table).astype(out.dtype, copy=False)
    twin("measuring", labels).relabel(labels, known, table, out)


def keep(
    labels: Array,
    count: int | None,
    out: Array,
    *,
    least: float | None = None,
    most: float | None = None,
    largest: int | None = None,
    off_border: bool = False,
) -> int:
    """Keep what `choose` picks, renumbered in order, and count it. `count` is the highest label, if known."""
    known, voxels, on_border = sizes(labels, count)
    table = choose(voxels, on_border & off_border, least=least, most=most, largest=largest)
    relabel(labels, table, out, known)
    return int(table.max())


def choose(
    voxels: np.ndarray,
    barred: np.ndarray,
    *,
    least: float | None = None,
    most: float | None = None,
    largest: int | None = None,
) -> np.ndarray:
    """The table for `relabel`, given the size of each object from label 1 on.

    Of those that are not barred and have from `least` to `most` voxels, the `largest` stay. Ties go to
    the first.
    """
    kept = (voxels >= max(least or 1, 1)) & (voxels <= (np.inf if most is None else most)) & ~barred
    if largest and largest < np.count_nonzero(kept):
        smallest = np.partition(voxels[kept], -largest)[-largest]
        tied = np.flatnonzero(kept & (voxels == smallest))
        kept &= voxels > smallest
        kept[tied[: largest - np.count_nonzero(kept)]] = True
    table = np.zeros(len(voxels) + 1, np.uint32)
    table[1:] = np.cumsum(kept, dtype=np.uint32) * kept
    return table
