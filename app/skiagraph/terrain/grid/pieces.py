"""The pieces in which to work on a large grid."""

import itertools
from collections.abc import Iterator, Sequence

from skiagraph.core.progress import report

_CELLS_PER_STRIP = 2**20


def strips(shape: Sequence[int]) -> Iterator[slice]:
    """Runs of a grid's rows, so short that their temporaries cost nothing. The job can stop at each."""
    step = max(_CELLS_PER_STRIP // shape[1], 1)
    for top in range(0, shape[0], step):
        report()
        yield slice(top, min(top + step, shape[0]))


def windows(shape: Sequence[int], rows: int, columns: int, overlap: int = 0) -> list[tuple[slice, ...]]:
    """Rectangles that cover a grid, row by row. Each reaches `overlap` cells into the next."""
    spans = (
        [slice(start, min(start + step + overlap, size)) for start in range(0, size, step)]
        for size, step in zip(shape, (rows, columns), strict=True)
    )
    return list(itertools.product(*spans))
