"""Filtering a host array in bounded memory, whatever its size."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np

from skiagraph.core.parallel import spread
from skiagraph.core.progress import report
from skiagraph.device import DeviceArray, free_memory, synchronize
from skiagraph.device.context import Stream, on_stream
from skiagraph.device.transfers import page_locked
from skiagraph.filters.forms import as_type
from skiagraph.filters.operations import Operations
from skiagraph.filters.running.pipeline import Slab, halo_of, plan_slabs, run_plan
from skiagraph.filters.running.plans import Plan
from skiagraph.volume.blocks import Blocks

Voxels = np.ndarray | Blocks

_HOST_BUDGET = 2 << 30
_PIPELINED_SLAB_BYTES = 64 << 20  # thicker slabs would only take longer to page-lock


def _cut(ops: Operations, plan: Plan, voxels: Voxels, budgets: Sequence[int], cost: int) -> list[Slab]:
    """By the first of `budgets` in which the halos are at most a quarter of a slab, or else by the last."""
    halo, shape = halo_of(plan.steps, plan.source.spacing)[0], voxels.shape
    packed = 2 * voxels.chunks[0] if isinstance(voxels, Blocks) else 1  # a thinner slab unpacks as much
    ample = min(shape[0], max(8 * halo, packed)) * math.prod(shape[1:]) * cost
    return plan_slabs(shape, halo, ops.mode, min(max(budgets[0], ample), budgets[-1]), cost)


def _cost(plan: Plan) -> int:
    """For each voxel, at most: both ends, two float32 volumes within a step, and results between steps."""
    between = {form.dtype.itemsize for form in plan.forms[1:-1]}
    scratch = 8 + 2 * plan.source.dtype.itemsize + min(len(plan.steps) - 1, 2) * sum(between)
    return plan.source.dtype.itemsize + plan.result.dtype.itemsize + scratch


def _gather(slab: Slab, voxels: Voxels, into: np.ndarray) -> np.ndarray:
    for there, here in slab.runs(len(voxels)):
        _copy(voxels[here], into[there])
    return into


def _copy(source: np.ndarray, into: np.ndarray) -> None:
    """On all cores, since one cannot keep up with the bus."""

    def part(start: int, stop: int) -> None:
        with np.errstate(over="ignore"):
            np.copyto(into[start:stop], source[start:stop], "unsafe")

    spread(part, len(source), chunks_per_thread=1)


def filter_on_cpu(
    ops: Operations[np.ndarray], plan: Plan, voxels: Voxels, out: np.ndarray, budget: int | None
) -> Counter[int]:
    """Like `filter_on_gpu`, it returns what `take_clipped` does."""
    dtype, cost = plan.source.dtype, _cost(plan)
    slabs = _cut(ops, plan, voxels, [budget] if budget else [_HOST_BUDGET, 2**62], cost)
    counted = ops.counted
    for slab in slabs:
        ops.counted = slab.share_of(counted)
        if voxels.dtype == dtype and slab.low >= 0 and slab.high <= len(voxels):
            source = as_type(voxels[slab.low : slab.high], dtype)
        else:
            source = _gather(slab, voxels, np.empty((slab.high - slab.low, *voxels.shape[1:]), dtype))
        if len(slabs) == 1:
            run_plan(ops, plan, source, out)
        else:
            _copy(run_plan(ops, plan, source)[slab.kept], out[slab.start : slab.stop])
        report(slab.stop / len(voxels))
    return ops.take_clipped()


class _Lane:
    """A stream with its own memory. While one lane uploads, the other filters and downloads."""

    def __init__(
        self, ops: Operations[DeviceArray], shape: tuple[int, ...], types: Sequence[np.dtype]
    ) -> None:
        self.ops, self.stream = ops, Stream()
        self.sent, self.received = (page_locked(shape, dtype) for dtype in types)
        self.source, self.result = (DeviceArray(shape, dtype) for dtype in types)
        self.slab: Slab | None = None

    def collect(self, out: np.ndarray) -> None:
        if self.slab:
            with on_stream(self.stream):
                synchronize()
            _copy(self.received[self.slab.kept], out[self.slab.start : self.slab.stop])
            report(self.slab.stop / len(out))

    def free(self) -> None:
        with on_stream(self.stream):
            synchronize()
        for held in (self.ops.close, self.source.free, self.result.free):
            held()
        self.stream.free()
        del self.sent, self.received


def filter_on_gpu(
    ops: Operations[DeviceArray], plan: Plan, voxels: Voxels, out: np.ndarray, budget: int | None
) -> Counter[int]:
    dtype, cost = plan.source.dtype, _cost(plan)
    budget = min(budget or 2**62, free_memory() * 3 // 4)
    if voxels.size * cost <= budget and voxels.nbytes <= 16 * _PIPELINED_SLAB_BYTES:
        source = DeviceArray.of(as_type(voxels, dtype))
        result = run_plan(ops, plan, source)
        result.download(out)
        source.free()
        result.free()
        return ops.take_clipped()
    preferred = _PIPELINED_SLAB_BYTES // dtype.itemsize * 2 * cost
    slabs = _cut(ops, plan, voxels, [preferred, budget], 2 * cost)
    shape = (slabs[0].high - slabs[0].low, *voxels.shape[1:])
    with ExitStack() as stack:
        lanes = []
        for _ in slabs[:2]:
            lanes.append(_Lane(type(ops)(ops.mode, ops.method), shape, (dtype, out.dtype)))
            stack.callback(lanes[-1].free)
        for slab in slabs:
            lane = lanes.pop(0)
            lanes.append(lane)
            lane.collect(out)
            lane.slab, lane.ops.counted = slab, slab.share_of(ops.counted)
            with on_stream(lane.stream):
                lane.source.upload(_gather(slab, voxels, lane.sent))
                run_plan(lane.ops, plan, lane.source, lane.result)
                lane.result[slab.kept].download(lane.received[slab.kept], wait=False)
        for lane in lanes:
            lane.collect(out)
        return sum((lane.ops.take_clipped() for lane in lanes), Counter())
