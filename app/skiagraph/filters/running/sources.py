"""What kind of volume a pipeline starts from."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from skiagraph.core.errors import note
from skiagraph.core.progress import report
from skiagraph.filters.forms import LABELS, MASK, Form, KindChoice
from skiagraph.filters.objects.thresholds import value_range
from skiagraph.filters.operations import VOXEL_TYPES
from skiagraph.filters.running.plans import Misfit, Plan, planned
from skiagraph.filters.running.result_types import ResultType, working_type
from skiagraph.filters.steps import Step
from skiagraph.filters.steps.objects import Threshold
from skiagraph.filters.steps.regridding import Regridding, Resample
from skiagraph.volume.model import Volume, resident

T = TypeVar("T")
_ENOUGH_VOXELS = 2**20
_ENOUGH_PAIRS = 100


def form_of(volume: Volume, kind: KindChoice = "auto") -> Form:
    """By what the volume says of itself, unless a kind is given. Its type is the one to work in."""
    if kind == "auto":
        kind = "labels" if volume.labels else "mask" if volume.mask else "values"
    wide = kind == "labels" and (volume.dtype not in VOXEL_TYPES or volume.dtype.kind == "f")
    return Form(kind, volume.shape, LABELS if wide else working_type(volume.dtype, quiet=True), volume.affine)


def plan_for(
    volume: Volume, steps: Sequence[Step], wanted: ResultType = "auto", kind: KindChoice = "auto"
) -> Plan:
    """Where the steps ask for objects, a volume that says nothing of its kind may still hold them."""
    if kind == "mask":
        return _as_mask(volume, steps, wanted)
    form = form_of(volume, kind)
    if kind != "auto" or form.kind != "values":
        return planned(steps, form, wanted)
    if _may_be_labels(volume, [step for step in steps if step.on]):
        with suppress(Misfit):
            plan = planned(steps, form_of(volume, "labels"), wanted)
            pairs = zip(plan.steps, plan.forms, strict=False)
            if volume.dtype != LABELS and any(
                isinstance(s, Regridding) and f.kind == "labels" for s, f in pairs
            ):
                note(f"The {volume.dtype} voxels are taken as labels. If not, give the kind as values.")
            return plan
    try:
        return planned(steps, form, wanted)
    except Misfit:
        if only_mark(volume) is None:
            raise
    return _as_mask(volume, steps, wanted)


def _may_be_labels(volume: Volume, steps: Sequence[Step]) -> bool:
    """Labelling gives 32 or 64 bits in every library, and hardly any scanner does."""
    if volume.dtype.kind not in "iu" or volume.hounsfield:
        return False
    if volume.dtype.itemsize < 4:  # it matters only where values would be mixed
        first = next((step for step in steps if not step.selects), None)
        return isinstance(first, Resample) and (only_mark(volume) is not None or _is_painted(volume))
    if all(step.windowed for step in steps) or any(isinstance(s, Threshold) and s.otsu for s in steps):
        return False
    return volume.dtype == LABELS or (
        not is_grainy(volume) and only_mark(volume) is None and _fits_labels(volume)
    )


def _as_mask(volume: Volume, steps: Sequence[Step], wanted: ResultType) -> Plan:
    """All that is above zero is inside."""
    if volume.mask or only_mark(volume) == 1:
        return planned(steps, form_of(volume, "mask").of("mask", MASK), wanted)
    start = Plan.of(form_of(volume, "values")).then(Threshold(low=float(np.finfo(np.float32).tiny)))
    return start.followed(planned(steps, start.result, wanted))


def _once(search: Callable[[Volume], T]) -> Callable[[Volume], T]:
    """The window plans anew for every frame."""
    found: WeakKeyDictionary[Volume, T] = WeakKeyDictionary()

    @wraps(search)
    def remembered(volume: Volume) -> T:
        if volume not in found:
            found[volume] = search(volume)
        return found[volume]

    return remembered


@_once
def only_mark(volume: Volume) -> float | None:
    """The one value above zero in a volume that is zero elsewhere, such as 255. None if it is no such."""
    if (held := resident(volume)) is not None and held.dtype == MASK and value_range(held)[1] <= 1:
        return 1
    mark = 0
    for plane in volume.blocks:
        report()
        if inside := np.count_nonzero(plane):
            mark = mark or plane.max()
            if not mark > 0 or np.count_nonzero(plane == mark) < inside:
                return None
    return float(mark or 1)


@_once
def is_grainy(volume: Volume) -> bool:
    """Whether most neighbours in the middle slice differ, background aside. Those of labels seldom do."""
    plane = np.asarray(volume.blocks[volume.shape[0] // 2])
    left, right = plane[:, :-1], plane[:, 1:]
    inside = (left != 0) & (right != 0)
    return 2 * int((inside & (left != right)).sum()) > max(int(inside.sum()), _ENOUGH_PAIRS)


@_once
def _is_painted(volume: Volume) -> bool:
    """Whether it is flat patches that are numbered from 1, as a segmentation is."""
    numbers, flat, inside, before = np.zeros(0, volume.dtype), 0, 0, None
    for plane in volume.blocks:
        report()
        same = plane != 0
        inside += int(np.count_nonzero(same))
        same[1:] &= plane[1:] == plane[:-1]
        same[:, 1:] &= plane[:, 1:] == plane[:, :-1]
        flat += int(np.count_nonzero(same if before is None else same & (plane == before)))
        numbers, before = np.union1d(numbers, plane[~same]), plane
        if numbers.min(initial=0) < 0 or (inside > _ENOUGH_VOXELS and 10 * flat < inside):
            return False
    return 2 * flat > inside and 2 * len(numbers) > numbers.max(initial=0) > 0


@_once
def _fits_labels(volume: Volume) -> bool:
    return all(plane.min() >= 0 and plane.max() < 2**32 for plane in volume.blocks)
