"""Each object's size, place, shape and values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.core.parallel import spread
from skiagraph.device import DeviceArray
from skiagraph.filters.objects.backends import Array, twin
from skiagraph.filters.objects.records import Block, crofton_weights, merge, value_of

_ROWS_AT_ONCE = 1 << 14  # so that what lies between records and columns stays in the cache


@dataclass(frozen=True, eq=False)
class Tally:
    """The sums from which a table follows. Those made on the GPU stay there until they are asked for."""

    labels: np.ndarray | range
    """Of the rows, in rising order. Those of a range may lack voxels, and are then in no table."""
    records: tuple[Array, ...]
    """The objects' shapes, and then their values in each channel."""
    channels: tuple[str, ...]
    area_unit_mm2: float

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice) -> "Tally":
        """A run of rows, so that a page of a long table costs only its own."""
        return replace(self, labels=self.labels[rows], records=tuple(part[rows] for part in self.records))

    def on_host(self) -> "Tally":
        """Without the labels that have no voxels."""
        records = [_fetched(part) for part in self.records]
        labels = self.labels
        if isinstance(labels, range):
            labels = np.arange(labels.start, labels.stop, labels.step, dtype=np.uint32)
        if not (present := records[0]["sums"][:, 0] > 0).all():
            labels, records = labels[present], [part[present] for part in records]
        return replace(self, labels=labels, records=tuple(records))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self.on_host())

    def __add__(self, other: "Tally") -> "Tally":
        return total([self, other])

    def table(self, affine: np.ndarray, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
        """All columns or those named, given the matrix from (x, y, z) indices to LPS millimetres.

        A box in millimetres reaches to the voxels' faces. One in voxels is a slice's start and stop.
        """
        held = self.on_host()
        if len(held) <= _ROWS_AT_ONCE and names is None:
            return held._columns(affine)
        kinds = held[:0]._columns(affine)
        table = {name: np.empty(len(held), kinds[name].dtype) for name in names or kinds}

        def fill(start: int, stop: int) -> None:
            for first in range(start, stop, _ROWS_AT_ONCE):
                rows = slice(first, min(first + _ROWS_AT_ONCE, stop))
                columns = held[rows]._columns(affine)
                for name, column in table.items():
                    column[rows] = columns[name]

        spread(fill, len(held))
        return table

    def _columns(self, affine: np.ndarray) -> dict[str, np.ndarray]:
        shapes, *values = map(np.asarray, self.records)
        voxels, *moments, area = (column.astype(np.int64) for column in shapes["sums"].T)
        highs = shapes["highs"].T
        start, stop = (~highs[2::-1]).astype(np.int64, "C"), highs[:2:-1].astype(np.int64, "C") + 1
        matrix, shift = affine[:3, :3], affine[:3, 3:]
        middle, half = matrix / 2 @ (start + stop - 1.0) + shift, abs(matrix) / 2 @ (stop - start * 1.0)
        volume, area = voxels * abs(np.linalg.det(matrix)), area * self.area_unit_mm2
        diameter = np.cbrt(6 / np.pi * volume)
        columns = {
            "label": np.asarray(self.labels),
            "voxels": voxels,
            "volume_mm3": volume,
            "diameter_mm": diameter,
            "area_mm2": area,
            "sphericity": np.pi * diameter**2 / area,
        }
        for number, (name, channel) in enumerate(zip(self.channels, values, strict=True)):
            suffix = f"_{name}" if number else ""
            columns[f"mean{suffix}"] = channel["sums"][:, 0] / voxels
            columns[f"minimum{suffix}"] = value_of(~channel["highs"][:, 0])
            columns[f"maximum{suffix}"] = value_of(channel["highs"][:, 1])
        for name, triple in {
            "centroid_{}_mm": matrix @ (np.array(moments[::-1]) / voxels) + shift,
            "box_min_{}_mm": middle - half,
            "box_max_{}_mm": middle + half,
            "box_start_{}": start,
            "box_stop_{}": stop,
        }.items():
            columns.update(zip(map(name.format, "xyz"), triple, strict=True))
        return columns


def total(tallies: Sequence[Tally]) -> Tally:
    """The sum of many, without the copies that adding them one by one makes."""
    parts = [part.on_host() for part in tallies]
    labels = _distinct(np.concatenate([part.labels for part in parts]))
    records = tuple(np.zeros(len(labels), kind.dtype) for kind in parts[0].records)
    for part in parts:
        rows = np.searchsorted(labels, part.labels)
        for into, other in zip(records, part.records, strict=True):
            merge(into, rows, np.asarray(other))
    return replace(parts[0], labels=labels, records=records)


def tally(
    labels: Array,
    channels: Mapping[str, Array],
    spacing: Sequence[float],
    *,
    count: int | None = None,
    core: Sequence[slice] | None = None,
    origin: Sequence[int] = (0, 0, 0),
) -> Tally:
    """Measure the objects. `count`, the highest label, spares a search for those that there are.

    Of a larger volume, `labels` is a block whose first voxel has the index `origin`. Only its `core` counts,
    around which it has a halo of one voxel wherever the volume goes on.
    """
    for name, values in channels.items():
        if values.shape != labels.shape:
            raise ParameterError(
                f"The labels have the shape {labels.shape}, but {name!r} has {values.shape}. "
                "Crop or resample both alike."
            )
    ranges = [part.indices(n) for part, n in zip(core or [slice(None)] * 3, labels.shape, strict=True)]
    block = Block(tuple(r[0] for r in ranges), tuple(r[1] for r in ranges), tuple(origin))
    weights, unit = crofton_weights(tuple(spacing))
    known, shapes = _gather(labels, count, "shapes", block, weights)
    back_end, rows = twin("measuring", labels), shapes.size
    found = [back_end.values(labels, known, rows, block, one)[:-1] for one in channels.values()]
    return Tally(range(1, rows + 1) if known is None else known, (shapes, *found), tuple(channels), unit)


def sizes(labels: Array, count: int | None = None) -> tuple[np.ndarray | None, np.ndarray, np.ndarray]:
    """The labels, or None for 1, 2, 3 and so on; the voxels of each; and whether it touches the border."""
    known, records = _gather(labels, count, "sizes", Block((0, 0, 0), labels.shape, (0, 0, 0)))
    records = _fetched(records)
    return known, records["sums"][:, 0], records["highs"][:, 0] > 0


def _distinct(labels: np.ndarray) -> np.ndarray:
    labels.sort()  # `np.unique` hashes, which is slower for millions
    return labels[np.diff(labels, prepend=np.uint32(0)) != 0]


def _fetched(records: Array) -> np.ndarray:
    return records.download() if isinstance(records, DeviceArray) else records


def _gather(labels: Array, count: int | None, what: str, *arguments: Any) -> tuple[np.ndarray | None, Array]:
    """A back end gives a record for each row, and a last one for all labels that have no row."""
    back_end = twin("measuring", labels)
    gather = getattr(back_end, what)
    if count is not None and count <= labels.size // 8:  # more rows, if mostly empty, would waste memory
        records = gather(labels, None, count, *arguments)
        if not _fetched(records[-1:])["sums"].any():
            return None, records[:-1]
    found = _distinct(back_end.corner_labels(labels))
    known = found if len(found) and found[-1] > len(found) else None
    return known, gather(labels, known, len(found), *arguments)[:-1]
