"""The objects in some order, with one column's histogram. A row is worked out when it is looked at."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skiagraph.core.progress import report
from skiagraph.filters.objects.measuring import Tally

_BINS = 48
_WIDE = 100  # the ratio of positive values from which bins are logarithmic, if most are small


class Spread(NamedTuple):
    edges: np.ndarray
    counts: np.ndarray
    log: bool


def spread_of(column: np.ndarray) -> Spread:
    values = column[np.isfinite(column)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    if log := bool(0 < _WIDE * low <= high and values.mean() < high / 5):
        edges = np.geomspace(low, high, _BINS + 1)
    elif column.dtype.kind != "f":  # bins between whole numbers would look like a comb
        width = (high - low) // _BINS + 1
        edges = np.arange(low - 0.5, high + width, width)
    else:
        margin = (abs(low) or 1) / 10 * (high - low <= 1e-9 * abs(low))
        edges = np.linspace(low - margin, high + margin, _BINS + 1)
    return Spread(edges, np.histogram(values, edges)[0], log)


class Arrangement(NamedTuple):
    sorted_by: str = "label"
    descending: bool = False
    plotted: str = "diameter_mm"


@dataclass(frozen=True, eq=False)
class Listing:
    tally: Tally
    """On the host."""
    affine: np.ndarray
    order: np.ndarray
    """For each row, its place in the tally."""
    spread: Spread

    @classmethod
    def of(cls, tally: Tally, affine: np.ndarray, arrangement: Arrangement) -> "Listing":
        sorted_by, descending, plotted = arrangement
        held = tally.on_host()
        report()
        columns = held.table(affine, [*{sorted_by, plotted}])
        report()
        order = np.argsort(columns[sorted_by], kind="stable")
        return cls(held, affine, order[::-1] if descending else order, spread_of(columns[plotted]))

    def rows(self, start: int, stop: int) -> dict[str, np.ndarray]:
        places, tally = self.order[start:stop], self.tally
        records = tuple(np.asarray(part)[places] for part in tally.records)
        return replace(tally, labels=np.asarray(tally.labels)[places], records=records).table(self.affine)

    def row_of(self, label: int) -> int | None:
        labels = np.asarray(self.tally.labels)
        place = np.searchsorted(labels, labels.dtype.type(label))
        return int(np.argmax(self.order == place)) if place < len(labels) and labels[place] == label else None
