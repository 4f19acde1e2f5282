"""The steps on objects, a piece at a time, to the same result as in one piece.

One that depends on the whole volume first surveys every piece, settles the matter from what they found, and
then fills in its result. Between the two, only some numbers for each object are held.
"""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from skiagraph.core.errors import DeviceMemoryError
from skiagraph.core.progress import share
from skiagraph.device import DeviceArray, choose_backend
from skiagraph.filters.forms import LABELS, MASK, Form, as_type
from skiagraph.filters.objects import components, measuring, resampling, thresholds
from skiagraph.filters.objects.backends import twin
from skiagraph.filters.operations import FLOAT
from skiagraph.filters.running.choices import Choices, operations
from skiagraph.filters.running.joining import Outline, Sizes, added_up, first_voxels, joined
from skiagraph.filters.running.pieces import BYTES_PER_VOXEL, Cutter, Piece, pieces_of, shape_of
from skiagraph.filters.running.pipeline import halo_of, run_step
from skiagraph.filters.running.plans import Plan
from skiagraph.filters.running.ranks import ByRanks, Retype
from skiagraph.filters.steps import Step
from skiagraph.filters.steps.objects import Ball, Distance, FillHoles, Keep, Label, Split, Threshold
from skiagraph.filters.steps.regridding import Crop, Interpolate, Nearest

_NO_HALO, _NEIGHBOURS = (0, 0, 0), (1, 1, 1)


@dataclass(frozen=True)
class Worker:
    """Works on blocks of one volume. Dask sends it to other processes, which choose their own back end."""

    choices: Choices
    form: Form

    def typed(self, block: np.ndarray) -> np.ndarray:
        return as_type(block, self.form.dtype, self.form.kind)

    def placed(self, block: np.ndarray) -> Any:
        block = self.typed(block)
        return DeviceArray.of(block) if choose_backend(self.choices.backend) == "cuda" else block

    def run(self, step: Step, block: np.ndarray) -> np.ndarray:
        ops = operations(choose_backend(self.choices.backend), self.choices.mode, self.choices.method)
        try:
            return _fetched(run_step(ops, step, self.placed(block), self.form.spacing))
        finally:
            ops.close()

    def core(self, step: Step, piece: Piece, block: np.ndarray) -> np.ndarray:
        return self.run(step, block)[piece.own]


def _fetched(array: Any) -> np.ndarray:
    return array.download() if isinstance(array, DeviceArray) else array


Filter = Callable[[Plan, Any], Any]
"""Runs windowed steps on a whole array."""


def run_blockwise(
    cutter: Cutter,
    plan: Plan,
    array: Any,
    choices: Choices,
    filter_all: Filter,
    before_last: Callable[[], None] = lambda: None,
) -> Any:
    steps = plan.steps
    cuts = [n for n in range(1, len(steps)) if not (steps[n - 1].windowed and steps[n].windowed)]
    for start, stop in itertools.pairwise([0, *cuts, len(steps)]):
        if stop == len(steps):
            before_last()
        with share(start / len(steps), stop / len(steps)):
            if steps[start].windowed:
                array = filter_all(plan.part(start, stop), array)
            else:
                way = _WAYS[type(steps[start])]
                array = way(cutter, Worker(choices, plan.forms[start]), steps[start], array)
    return array


def _local(cutter: Cutter, worker: Worker, step: Step, array: Any) -> Any:
    pieces = cutter.cut(array, halo_of([step], worker.form.spacing), f"{step.title} reads")
    return cutter.fill(partial(worker.core, step), pieces, array, step.dtype(worker.form.dtype))


def _by_ranks(cutter: Cutter, worker: Worker, step: ByRanks, array: Any) -> Any:
    """A filter that wraps needs both ends of an axis."""
    if worker.choices.mode != "wrap":
        return _local(cutter, worker, step, array)
    halo = [n * bool(step.reach(worker.form.spacing, axis)) for axis, n in enumerate(array.shape)]
    pieces = cutter.cut(array, halo, f"With edges that wrap, {step.title.lower()} of labels reads")
    return cutter.fill(partial(worker.core, step), pieces, array, LABELS)


def _threshold(cutter: Cutter, worker: Worker, step: Threshold, array: Any) -> Any:
    if step.otsu:
        pieces = cutter.cut(array, _NO_HALO, "Otsu's method reads")
        lows, highs = zip(*cutter.survey(partial(_range, worker), pieces, array), strict=True)
        ends = min(lows), max(highs)
        counts = reduce(np.add, cutter.survey(partial(_histogram, worker, ends), pieces, array))
        low, high = step.bounds(thresholds.otsu_of(counts, *ends, worker.form.dtype))
        step = Threshold.model_construct(low=low, high=high)
    return _local(cutter, worker, step, array)


def _range(worker: Worker, piece: Piece, block: np.ndarray) -> tuple[float, float]:
    return thresholds.value_range(worker.placed(block))


def _histogram(worker: Worker, ends: tuple[float, float], piece: Piece, block: np.ndarray) -> np.ndarray:
    return thresholds.histogram(worker.placed(block), *ends)


@dataclass(frozen=True)
class _Components:
    """Those of a mask, or of its `background`."""

    worker: Worker
    connectivity: Any
    background: bool = False

    def labels(self, block: np.ndarray) -> np.ndarray:
        mask = block == 0 if self.background else block != 0
        worker = Worker(self.worker.choices, self.worker.form.of("mask", MASK))
        return worker.run(Label(connectivity=self.connectivity), mask.view(MASK))

    def _outline(self, further: Callable[..., Any] | None, piece: Piece, block: np.ndarray) -> Any:
        found = piece, self.labels(block), self.worker.form.shape
        return Outline.of(*found), further and further(*found)

    def join(
        self, cutter: Cutter, array: Any, further: Callable[..., Any] | None = None
    ) -> tuple[list[Piece], int, Sequence[Any]]:
        """Pieces that are given their tables, the number of objects, and what `further` found in each."""
        edges = cutter.edges(array, _NEIGHBOURS, "Labelling reads")
        pieces = pieces_of(edges, lambda axis, start, stop: (start, min(stop + 1, array.shape[axis])))
        outlines, found = zip(*cutter.survey(partial(self._outline, further), pieces, array), strict=True)
        tables, count = joined(pieces, outlines)
        return (
            [piece._replace(given=table) for piece, table in zip(pieces, tables, strict=True)],
            count,
            found,
        )

    def renumbered(self, dtype: np.dtype, piece: Piece, block: np.ndarray) -> np.ndarray:
        result = _relabelled(self.labels(block), piece.given, dtype)[piece.own]
        return result | (block[piece.own] != 0) if self.background else result

    def kept(self, cutter: Cutter, array: Any, step: Keep) -> Any:
        pieces, count, parts = self.join(cutter, array, Sizes.of)
        rows = [piece.given[part.labels] - 1 for piece, part in zip(pieces, parts, strict=True)]
        table = step.table(*added_up(parts, rows, count))
        pieces = [piece._replace(given=table[piece.given]) for piece in pieces]
        return cutter.fill(partial(self.renumbered, MASK), pieces, array, MASK)


def _relabelled(labels: np.ndarray, table: np.ndarray, dtype: np.dtype, known: Any = None) -> np.ndarray:
    components.relabel(labels, table, out := np.empty(labels.shape, dtype), known)
    return out


def _label(cutter: Cutter, worker: Worker, step: Label, array: Any) -> Any:
    objects = _Components(worker, step.connectivity)
    return cutter.fill(partial(objects.renumbered, LABELS), objects.join(cutter, array)[0], array, LABELS)


def _fill_holes(cutter: Cutter, worker: Worker, step: FillHoles, array: Any) -> Any:
    return _Components(worker, 6, background=True).kept(cutter, array, Keep(off_border=True))


def _keep(cutter: Cutter, worker: Worker, step: Keep, array: Any) -> Any:
    if worker.form.kind == "mask":
        return _Components(worker, step.connectivity).kept(cutter, array, step)
    pieces = cutter.cut(array, _NO_HALO, "Keeping objects reads")
    parts = cutter.survey(partial(_sizes, worker), pieces, array)
    known, places = np.unique(np.concatenate([part.labels for part in parts]), return_inverse=True)
    rows = np.split(places, np.cumsum([len(part.labels) for part in parts[:-1]], dtype=int))
    table = step.table(*added_up(parts, rows, len(known)))
    given = [(np.insert(table[row + 1], 0, 0), part.labels) for row, part in zip(rows, parts, strict=True)]
    pieces = [piece._replace(given=one) for piece, one in zip(pieces, given, strict=True)]
    return cutter.fill(partial(_kept_labels, worker), pieces, array, LABELS)


def _sizes(worker: Worker, piece: Piece, block: np.ndarray) -> Sizes:
    return Sizes.of(piece, worker.typed(block), worker.form.shape)


def _kept_labels(worker: Worker, piece: Piece, block: np.ndarray) -> np.ndarray:
    table, known = piece.given
    return _relabelled(worker.typed(block), table, LABELS, known)


def _distance(cutter: Cutter, worker: Worker, step: Distance, array: Any) -> Any:
    """A piece can only overestimate a distance, and does not if its halo reaches that far."""

    def cut(reach_mm: float) -> list[Piece]:
        sides = zip(worker.form.spacing, array.shape, strict=True)
        halo = [math.ceil(min(reach_mm / size, length)) for size, length in sides]
        return cutter.cut(array, halo, "The objects are so thick that their exact distance reads")

    reach_mm = 0.0
    while True:
        pieces = cut(reach_mm)
        if all(shape_of(piece.read) == array.shape for piece in pieces):
            break
        deepest = max(cutter.survey(partial(_deepest, worker, step), pieces, array))
        if deepest <= reach_mm:
            break
        if deepest < math.inf:
            with suppress(DeviceMemoryError):
                pieces = cut(deepest)
                break
        reach_mm = max(2 * reach_mm, 2 * max(worker.form.spacing))
    return cutter.fill(partial(worker.core, step), pieces, array, FLOAT)


def _deepest(worker: Worker, step: Distance, piece: Piece, block: np.ndarray) -> float:
    return float(worker.core(step, piece, block).max())


def _split(cutter: Cutter, worker: Worker, step: Split, array: Any) -> Any:
    """An object's parts depend on it alone, so a halo that holds any object will do."""
    pieces, count, boxes = _Components(worker, 26).join(cutter, array, _boxes)
    starts, stops = np.full((count, 3), max(array.shape)), np.zeros((count, 3), int)
    for piece, (start, stop) in zip(pieces, boxes, strict=True):
        np.minimum.at(starts, piece.given[1:] - 1, start)
        np.maximum.at(stops, piece.given[1:] - 1, stop)
    halo = (stops - starts).max(axis=0, initial=1).tolist()
    why = "Touching objects are split together, and span up to {:,} x {:,} x {:,}. That reads"
    pieces = cutter.cut(array, halo, why.format(*halo[::-1]))
    parts = cutter.survey(partial(_parts, worker, step), pieces, array)
    firsts = np.unique(np.concatenate([first for _, first in parts]))
    given = [(np.insert(np.searchsorted(firsts, first) + 1, 0, 0), known) for known, first in parts]
    pieces = [piece._replace(given=one) for piece, one in zip(pieces, given, strict=True)]
    return cutter.fill(partial(_numbered_parts, worker, step), pieces, array, LABELS)


def _boxes(piece: Piece, labels: np.ndarray, shape: tuple[int, ...]) -> list[np.ndarray]:
    table = measuring.tally(labels, {}, (1, 1, 1), origin=piece.origin).table(np.eye(4))
    return [np.column_stack([table[f"box_{end}_{axis}"] for axis in "zyx"]) for end in ("start", "stop")]


def _parts(worker: Worker, step: Split, piece: Piece, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The labels in the core, and where each begins."""
    labels = worker.run(step, block)
    known = Sizes.of(piece, labels, worker.form.shape).labels
    return known, first_voxels(piece, labels, worker.form.shape)[known - 1]


def _numbered_parts(worker: Worker, step: Split, piece: Piece, block: np.ndarray) -> np.ndarray:
    table, known = piece.given
    return _relabelled(np.ascontiguousarray(worker.core(step, piece, block)), table, LABELS, known)


def _crop(cutter: Cutter, worker: Worker, step: Crop, array: Any) -> Any:
    box = step.box(array.shape)
    sides = zip(cutter.edges(array, _NO_HALO, "Cropping reads"), box, strict=True)
    edges = [np.unique(np.clip(np.subtract(cuts, side.start), 0, len(side))).tolist() for cuts, side in sides]
    pieces = pieces_of(edges, lambda axis, start, stop: (start + box[axis].start, stop + box[axis].start))
    return cutter.fill(partial(_copied, worker), pieces, array, worker.form.dtype)


def _copied(worker: Worker, piece: Piece, block: np.ndarray) -> np.ndarray:
    return worker.typed(block)


def _resample(cutter: Cutter, worker: Worker, step: Interpolate, array: Any) -> Any:
    sizes = list(zip(array.shape, step.to, strict=True))
    halo = [2 * math.ceil(old / new) for old, new in sizes]
    cost = BYTES_PER_VOXEL * math.prod(max(new / old, 1) for old, new in sizes)
    sides = zip(cutter.edges(array, halo, "Resampling reads", cost), sizes, strict=True)
    edges = [sorted({cut * new // old for cut in cuts}) for cuts, (old, new) in sides]

    def reads(axis: int, start: int, stop: int) -> tuple[int, int]:
        old, new = sizes[axis]
        reach = math.ceil(old / new)
        return max(start * old // new - reach, 0), min(-(-stop * old // new) + reach, old)

    return cutter.fill(partial(_resampled, worker, step), pieces_of(edges, reads), array, worker.form.dtype)


def _resampled(worker: Worker, step: Interpolate, piece: Piece, block: np.ndarray) -> np.ndarray:
    """With the weights and in the order that the whole volume has."""
    sizes = list(zip(worker.form.shape, step.to, strict=True))
    if step.selects:
        indices = [
            (2 * np.arange(side.start, side.stop) + 1) * old // (2 * new) - first
            for side, (old, new), first in zip(piece.core, sizes, piece.origin, strict=True)
        ]
        return worker.typed(block)[np.ix_(*indices)]
    source = worker.placed(block)
    axes = [axis for axis, (old, new) in enumerate(sizes) if old != new] or [0]
    for axis in (axes := sorted(axes, key=lambda axis: sizes[axis][1] / sizes[axis][0])):
        firsts, weights = (part[piece.core[axis]] for part in resampling.triangles(*sizes[axis]))
        shape = (*source.shape[:axis], len(firsts), *source.shape[axis + 1 :])
        result = type(source)(shape, worker.form.dtype if axis == axes[-1] else FLOAT)
        twin("resampling", source).interpolate(source, axis, firsts - piece.origin[axis], weights, result)
        source = result
    return _fetched(source)[tuple(slice(None) if axis in axes else piece.own[axis] for axis in range(3))]


_WAYS: dict[type, Callable[..., Any]] = {
    Threshold: _threshold,
    FillHoles: _fill_holes,
    Ball: _local,
    Label: _label,
    Split: _split,
    Keep: _keep,
    Distance: _distance,
    Crop: _crop,
    Interpolate: _resample,
    Nearest: _resample,
    ByRanks: _by_ranks,
    Retype: _local,
}


def tally_blockwise(cutter: Cutter, workers: Mapping[str | None, Worker], *arrays: Any) -> measuring.Tally:
    """The labels come first, and then the channels by their names."""
    pieces = cutter.cut(arrays[0], _NEIGHBOURS, "Measuring reads", BYTES_PER_VOXEL + 4 * len(arrays))
    return measuring.total(cutter.survey(partial(_tally, workers), pieces, *arrays))


def _tally(workers: Mapping[Any, Worker], piece: Piece, *blocks: np.ndarray) -> measuring.Tally:
    placed = {
        name: worker.placed(block) for (name, worker), block in zip(workers.items(), blocks, strict=True)
    }
    labels, spacing = placed.pop(None), workers[None].form.spacing
    return measuring.tally(labels, placed, spacing, core=piece.own, origin=piece.origin).on_host()
