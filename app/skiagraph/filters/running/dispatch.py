"""From any kind of input to its result: whole on the GPU, in slabs, in chunks or by ranks."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from skiagraph.core.errors import ParameterError, note
from skiagraph.core.render import Backend
from skiagraph.device import DeviceArray, choose_backend, synchronize
from skiagraph.device.exchange import borrow, is_on_gpu
from skiagraph.files import limits
from skiagraph.filters.forms import MASK, Form, as_type
from skiagraph.filters.operations import EVERYWHERE, VOXEL_TYPES, Operations, Region
from skiagraph.filters.running import ranks, slabs
from skiagraph.filters.running.blockwise import run_blockwise
from skiagraph.filters.running.choices import Choices, operations
from skiagraph.filters.running.chunks import Chunks, check_chunked, filter_chunks, is_chunked
from skiagraph.filters.running.pieces import BYTES_PER_VOXEL, MOST_VOXELS, Slabs, room_for
from skiagraph.filters.running.pipeline import check_shape, run_plan
from skiagraph.filters.running.plans import Plan
from skiagraph.filters.running.result_types import (
    Convert,
    ResultType,
    note_clipped,
    note_overlaps,
    working_type,
)
from skiagraph.filters.running.sources import plan_for
from skiagraph.filters.steps import Step
from skiagraph.filters.steps.regridding import Resample
from skiagraph.volume.blocks import Blocks
from skiagraph.volume.model import Volume, resident, with_voxels

_LARGEST_RESULT_IN_MEMORY = 1 << 30


def run(data: Any, steps: Sequence[Step], *, out: Any = None, **options: Any) -> Any:
    choices = Choices.create(**options)
    steps = [step for step in steps if step.on]
    volume = as_volume(data)
    if volume is data:
        note_overlaps(data)
    elif any(map(_needs_spacing, steps)):
        note("An array has no spacing, so its voxels are taken as 1 mm. Volume(array, spacing) gives it one.")
    if is_chunked(data):
        if out is not None or choices.on_device:
            raise ParameterError("A Dask array gives a Dask array, so it takes neither out nor on_device.")
        if choices.kind == "auto" and ranks.keeps_labels(steps, data.dtype, choices.dtype):
            data = data.map_blocks(ranks.checked_chunk, meta=data._meta)
        plan = plan_to_run(volume, steps, choices)
        result = run_chunked(data, plan, choices)
    elif (labels := _wide_labels(volume, steps, choices, out)) is not None:
        return with_voxels(volume, labels, same_labels=True) if volume is data else labels
    else:
        plan = plan_to_run(volume, steps, choices, out)
        fills_a_mask = _is_boolean(out) and _is_mask(plan.result)
        target = _viewed(out, np.uint8) if fills_a_mask else out
        result = run_on(volume, plan, choices, target, keep=volume is data and out is None)
        if volume is data:
            return filtered(volume, plan, result)
    if out is not None:
        return out
    # Boolean, so that the next step knows it for a mask too.
    return _viewed(result, bool) if choices.dtype == "auto" and _is_mask(plan.result) else result


def as_volume(data: Any) -> Volume:
    if isinstance(data, Volume):
        return data
    if is_chunked(data):
        check_chunked(data)
        return Volume(Blocks(data), mask=data.dtype.kind == "b")
    return Volume(_viewed(data, np.uint8), mask=True) if _is_boolean(data) else Volume(data)


def _needs_spacing(step: Step) -> bool:
    return not step.factor if isinstance(step, Resample) else vars(step).get("unit", "voxels") != "voxels"


def _is_mask(form: Form) -> bool:
    return form.kind == "mask" and form.dtype == MASK


def _wide_labels(volume: Volume, steps: Sequence[Step], choices: Choices, out: Any) -> Any:
    """The result in the input's own type, if float32 would change its labels. Otherwise None."""
    fills = isinstance(out, np.ndarray) and out.dtype == volume.dtype
    if not (out is None or fills) or not ranks.needs_ranks(volume, steps, choices.dtype, choices.kind):
        return None
    form = Form("labels", volume.shape, volume.dtype, volume.affine)
    target = _target(out, volume, form, choices.on_device) if fills else None
    backend = choose_backend(choices.backend, on_device=choices.on_device)
    on_host = dict(choices) | {"backend": backend, "on_device": False}
    labels = ranks.by_ranks(
        volume.data, lambda data: run(Volume(data, volume.spacing), steps, **on_host).data
    )
    if isinstance(target, np.ndarray):
        target[:] = labels
        return out
    return DeviceArray.of(labels) if choices.on_device else labels


def _is_boolean(array: Any) -> bool:
    return isinstance(array, np.ndarray | DeviceArray) and array.dtype == bool


def _viewed(array: Any, dtype: type) -> Any:
    return array.view(array.shape, dtype) if isinstance(array, DeviceArray) else array.view(dtype)


def plan_to_run(volume: Volume, steps: Sequence[Step], choices: Choices, out: Any = None) -> Plan:
    """At least one step. Where no type is asked for, that of `out` is taken."""
    plan = plan_for(volume, steps, choices.dtype, choices.kind)
    if choices.dtype == "auto" and out is not None:
        given = borrow(out).dtype if is_on_gpu(out) else getattr(out, "dtype", None)
        if isinstance(given, np.dtype) and given in VOXEL_TYPES and given != plan.result.dtype:
            plan = plan_for(volume, steps, cast(ResultType, given.name), choices.kind)
    source = plan.source
    if source.dtype == working_type(volume.dtype, quiet=True):
        working_type(volume.dtype)  # which tells of a change
    copy = Convert if source.dtype in VOXEL_TYPES else ranks.Retype
    return plan if plan.steps else plan.then(copy(to=source.dtype.name))


def run_chunked(array: Any, plan: Plan, choices: Choices) -> Any:
    def filter_all(part: Plan, chunked: Any) -> Any:
        return filter_chunks(chunked, part, choices.mode, partial(_filter_block, part, choices))

    if plan.windowed:
        return filter_all(plan, array)
    return run_blockwise(Chunks.within(choices), plan, array, choices, filter_all)


def _filter_block(plan: Plan, choices: Choices, block: np.ndarray, **where: Any) -> Any:
    out = np.empty(block.shape, plan.result.dtype)
    return _in_slabs(choose_backend(choices.backend), choices, plan, block, out, **where)


def run_on(
    volume: Volume,
    plan: Plan,
    choices: Choices,
    out: Any = None,
    *,
    keep: bool = False,
    folder: Path | None = None,
) -> Any:
    """The voxels after at least one step. With `keep`, those that come from the GPU stay there.

    Given a `folder`, large results wait in temporary files there, so that host memory stays bounded.
    """
    check_shape(volume.shape)
    target = None if out is None else _target(out, volume, plan.result, choices.on_device)
    stays = choices.on_device or isinstance(target, DeviceArray)
    backend = choose_backend(choices.backend, on_device=stays)
    whole = plan.windowed or fits(plan.forms, choices, backend)
    in_place = backend == "cuda" and resident(volume) is not None and not choices.memory_bytes and whole
    # A Volume downloads its voxels when they are asked for, so it may as well stay where it is.
    stays |= keep and in_place
    if target is None and not stays:
        most = (choices.memory_bytes or _LARGEST_RESULT_IN_MEMORY) if folder else limits.memory_bytes() // 2
        target = room_for(plan.result.shape, plan.result.dtype, most, folder)
    if stays or in_place or (whole and not plan.windowed):
        return _at_once(
            operations(backend, choices.mode, choices.method), plan, volume, target, backend, stays
        )
    cutter = Slabs(0 if plan.windowed else choices.budget(backend), folder)

    def filter_all(part: Plan, voxels: Any) -> Any:
        return _in_slabs(backend, choices, part, voxels, cutter.room(part.result.shape, part.result.dtype))

    return run_blockwise(
        cutter, plan, volume.blocks, choices, filter_all, partial(setattr, cutter, "out", target)
    )


def fits(forms: Sequence[Form], choices: Choices, backend: Backend) -> bool:
    """Whether steps on objects can take volumes like these in one piece."""
    voxels = max(math.prod(form.shape) for form in forms)
    return voxels <= MOST_VOXELS and voxels * BYTES_PER_VOXEL <= choices.budget(backend)


def _in_slabs(
    backend: Backend,
    choices: Choices,
    plan: Plan,
    voxels: Any,
    out: np.ndarray,
    counted: Region = EVERYWHERE,
    where: str = "",
) -> np.ndarray:
    ops = operations(backend, choices.mode, choices.method)
    ops.counted = counted
    try:
        work = slabs.filter_on_gpu if backend == "cuda" else slabs.filter_on_cpu
        clipped = work(ops, plan, voxels, out, choices.memory_bytes)
    finally:
        ops.close()
    note_clipped(clipped, plan.steps, plan.source.dtype, where)
    return out


def placed(volume: Volume, form: Form, backend: Backend) -> Any:
    """All of the voxels in the form's type, where the back end needs them. They may be the volume's own."""
    held = resident(volume)
    if backend == "cuda" and held is not None and held.dtype == form.dtype:
        return held
    voxels = as_type(volume.blocks, form.dtype, form.kind)
    return DeviceArray.of(voxels) if backend == "cuda" else voxels


def _at_once(ops: Operations, plan: Plan, volume: Volume, out: Any, backend: Backend, stays: bool) -> Any:
    """Nothing is left running on the GPU, since the arrays may be another library's."""
    direct = stays or backend == "cpu"
    try:
        try:
            result = run_plan(ops, plan, placed(volume, plan.source, backend), out if direct else None)
        finally:
            if backend == "cuda":
                synchronize()
        if not direct:
            ops.release(result)
            result = result.download(out)
        clipped = ops.take_clipped()
    finally:
        ops.close()
    note_clipped(clipped, plan.steps, plan.source.dtype)
    return result


def filtered(volume: Volume, plan: Plan, voxels: Any) -> Volume:
    """The plan's result, in the volume's place. Derivatives and objects are no longer Hounsfield units."""
    other_units = any(step.derivative or step.gives for step in plan.steps)
    return with_voxels(
        volume,
        voxels,
        hounsfield=False if other_units else None,
        mask=plan.result.kind == "mask",
        labels=plan.result.kind == "labels",
        same_labels=plan.keeps_labels,
        affine=plan.result.affine,
    )


def _target(out: Any, volume: Volume, form: Form, on_device: bool) -> np.ndarray | DeviceArray:
    """`out`, as the engine writes it."""
    if is_on_gpu(out):
        target, source = borrow(out), resident(volume)
        if target.pointer != out.__cuda_array_interface__["data"][0]:
            raise ParameterError("out must begin on a multiple of 16 bytes, which this slice does not.")
        usable = True
        overlaps = source is not None and -target.nbytes < target.pointer - source.pointer < source.nbytes
    elif on_device:
        raise ParameterError("With on_device, out must be an array on the GPU.")
    else:
        target, usable = out, isinstance(out, np.ndarray) and out.flags.c_contiguous and out.flags.writeable
        on_host = resident(volume) is None and not volume.lazy
        overlaps = usable and on_host and np.may_share_memory(out, volume.data)
    if not usable or (target.shape, target.dtype) != (form.shape, form.dtype):
        raise ParameterError(f"out must be a writable, C-ordered {form.dtype} array of shape {form.shape}.")
    if overlaps:
        raise ParameterError("out cannot be the input: a filter needs the old neighbours of each voxel.")
    return target
