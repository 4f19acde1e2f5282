"""The type of a pipeline's result, and the conversions that give it."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from skiagraph.core.errors import note
from skiagraph.filters.forms import Spacing
from skiagraph.filters.operations import FLOAT, VOXEL_TYPES, A, Operations
from skiagraph.filters.steps import Step
from skiagraph.volume.model import Volume

ResultType = Literal["auto", "input", "uint8", "uint16", "int16", "float32"]

_WIDENED = {np.dtype(np.int8): np.dtype(np.int16)}


class Convert(Step):
    title, selects = "Conversion", True
    to: str

    def dtype(self, source: np.dtype) -> np.dtype:
        return np.dtype(self.to)

    def reach(self, spacing: Spacing, axis: int) -> int:
        return 0

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> None:
        ops.convert(source, out)


def working_type(dtype: np.dtype, *, quiet: bool = False) -> np.dtype:
    """The type in which such voxels are filtered. Tells the user if it is another."""
    if dtype in VOXEL_TYPES:
        return dtype
    working = _WIDENED.get(dtype, FLOAT)
    loss = ", which keeps about 7 digits" if dtype.itemsize >= 4 else ""
    if not quiet:
        note(f"The {dtype} voxels are filtered as {working}{loss}.")
    return working


def note_overlaps(volume: Volume) -> None:
    if any(segment.layer for segment in volume.segments):
        note("Where segments overlap, the first is filtered. --frame N reads one layer of them whole.")


def result_type(steps: Sequence[Step], dtype: np.dtype) -> np.dtype:
    for step in steps:
        dtype = step.dtype(dtype)
    return dtype


def with_conversions(
    steps: Sequence[Step], dtype: np.dtype, mask: bool, wanted: ResultType
) -> tuple[Step, ...]:
    """The steps that take voxels of a working type to the wanted result.

    A result of the input's type is rounded by each step. Any other is computed in float32 and rounded once.
    """
    steps = tuple(steps)
    exact = next((place for place, step in enumerate(steps) if not step.selects), len(steps))
    if wanted == "auto":
        wanted = "float32" if mask and steps[exact:] else "input"
    if wanted == "input" or wanted == dtype == result_type(steps, dtype):
        return steps
    if steps[exact:] and steps[exact].dtype(dtype) != FLOAT:
        steps = (*steps[:exact], Convert(to=FLOAT.name), *steps[exact:])
    return steps if result_type(steps, dtype) == wanted else (*steps, Convert(to=wanted))


def stays_a_mask(steps: Sequence[Step], dtype: np.dtype) -> bool:
    """Whether these steps leave only 0 and 1 in a mask of this working type."""
    rounded = result_type(steps, dtype) != FLOAT
    return all(step.selects or (rounded and not (step.overshoots or step.derivative)) for step in steps)


def note_clipped(clipped: Mapping[int, int], steps: Sequence[Step], dtype: np.dtype, where: str = "") -> None:
    """`clipped` has a count for some places among the steps. `where` names a part of the volume."""
    for place, step in enumerate(steps):
        dtype = step.dtype(dtype)
        if count := clipped.get(place):
            limits = np.iinfo(dtype)
            note(
                f"{step.title} clipped {count:,} voxel{'s' * (count > 1)}{where} to the range of {dtype}, "
                f"{limits.min} to {limits.max}. The result type float32 keeps all values."
            )
