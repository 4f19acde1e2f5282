"""Labels past 2^24, which float32 would change. Morphology and the median need only their order."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.device import DeviceArray
from skiagraph.filters.forms import KindChoice, Spacing, as_type
from skiagraph.filters.operations import FLOAT, A, Operations
from skiagraph.filters.running.result_types import Convert, ResultType
from skiagraph.filters.steps import Step
from skiagraph.volume.model import Volume

_EXACT = 2**24


class Retype(Convert):
    """Labels in another type, which must hold them all."""

    windowed = False

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> None:
        _store(as_type(_on_host(source), out.dtype, "labels"), out)


class ByRanks(Step):
    """A filter that selects, on uint32 labels."""

    title, selects, windowed = "Filtering labels", True, False
    step: Step

    def reach(self, spacing: Spacing, axis: int) -> int:
        return self.step.reach(spacing, axis)

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> None:
        def filter_ranks(ranks: np.ndarray) -> np.ndarray:
            with ops.borrowed(ranks.shape, FLOAT) as before, ops.borrowed(ranks.shape, FLOAT) as after:
                _store(ranks, before)
                self.step.run(ops, before, after, spacing)
                return _on_host(after)

        labels = _on_host(source)
        exact = labels.max() <= _EXACT
        result = filter_ranks(labels.astype(FLOAT)) if exact else by_ranks(labels, filter_ranks)
        _store(result.astype(out.dtype, copy=False), out)

    def coarsened(self, factor: int) -> Self:
        return self.replace(step=self.step.coarsened(factor))


def _on_host(array: Any) -> np.ndarray:
    return array.download() if isinstance(array, DeviceArray) else array


def _store(voxels: np.ndarray, out: Any) -> None:
    out.upload(voxels) if isinstance(out, DeviceArray) else np.copyto(out, voxels)


def keeps_labels(steps: Sequence[Step], dtype: np.dtype, wanted: ResultType) -> bool:
    """Whether these steps are expected to leave each value of a 32-bit or 64-bit integer type as it is."""
    wide = dtype.kind in "iu" and dtype.itemsize >= 4
    return wide and wanted in ("auto", "input") and all(s.selects and s.windowed for s in steps if s.on)


def needs_ranks(volume: Volume, steps: Sequence[Step], wanted: ResultType, kind: KindChoice = "auto") -> bool:
    """Of a volume that is not known to hold labels. One that is has its ranks taken step by step."""
    unknown = kind == "values" or (kind == "auto" and not volume.labels)
    return (
        unknown
        and keeps_labels(steps, volume.dtype, wanted)
        and any(_farthest(plane) > _EXACT for plane in volume.blocks)
    )


def by_ranks(labels: np.ndarray, filter_ranks: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Label 0 has rank 0, since that is what lies beyond the faces in the mode `constant`."""
    levels = np.unique(np.concatenate([np.zeros(1, labels.dtype), *map(np.unique, labels)]))
    if levels.size > _EXACT:
        raise ParameterError(
            f"The volume has {levels.size:,} different values, and filters keep at most {_EXACT:,} apart. "
            "The result type float32 rounds them."
        )
    zero = np.searchsorted(levels, 0)
    ranks, result = np.empty(labels.shape, np.float32), np.empty_like(labels)
    for index, plane in enumerate(labels):
        ranks[index] = np.searchsorted(levels, plane) - zero
    for index, plane in enumerate(filter_ranks(ranks)):
        result[index] = levels[plane.astype(np.intp) + zero]
    return result


def checked_chunk(labels: np.ndarray) -> np.ndarray:
    """A lazy array's type is fixed before its values are seen."""
    if labels.size and (farthest := _farthest(labels)) > _EXACT:
        raise ParameterError(
            f"A Dask array is filtered in float32, which would change a label as large as {farthest:,}. "
            "Compute the array first, or accept that with the result type float32."
        )
    return labels


def _farthest(labels: np.ndarray) -> int:
    return max(int(labels.max()), -int(labels.min()))
