"""One axis of a separable filter on the GPU: which kernel of passes.cu takes it, and in what blocks."""

import math
from typing import NamedTuple

import numpy as np

from skiagraph.device import Buffers, DeviceArray, Program, blocks, card, kernel
from skiagraph.filters.cuda import variants
from skiagraph.filters.cuda.launches import Launch, blend_of, make_whole
from skiagraph.filters.cuda.structs import TAPS, WIDE_TAPS
from skiagraph.filters.operations import FLOAT, Separable
from skiagraph.filters.taps import NARROW, Mode, Taps


class _Plan(NamedTuple):
    program: Program
    shape: tuple[int, int, int]
    """The volume as the kernel sees it."""
    tile: tuple[int, int, int]
    block: tuple[int, int]
    shared_bytes: int = 0


def filter_axis(
    source: DeviceArray, out: DeviceArray, job: Separable, axis: int, mode: Mode, label: str, buffers: Buffers
) -> None:
    """Along x, the job cannot blend."""
    taps, plan = job.taps[axis], _plan(source, out, job, axis)
    reach = taps.before + taps.after
    arrays = source.view(plan.shape), out.view(plan.shape)
    launch = Launch(kernel(plan.program, "pass"), *arrays, mode, f"{label}, {'zyx'[axis]} pass", reach + 16)
    packed = _packed(taps, job, buffers)
    launch.tiled(plan.tile, plan.block, packed, blend_of(job), shared_bytes=plan.shared_bytes)


def load_axis(source: DeviceArray, out: DeviceArray, job: Separable, axis: int) -> None:
    """Have ready the kernel that `filter_axis` would launch."""
    kernel(_plan(source, out, job, axis).program, "pass")


def _plan(source: DeviceArray, out: DeviceArray, job: Separable, axis: int) -> _Plan:
    taps = job.taps[axis]
    reach, wide = taps.before + taps.after, job.reduction == "sum" and taps.wide
    plan = _along_rows(source, out, job, reach, wide) if axis == 2 else None
    return plan or _across_rows(source, out, job, axis, reach, wide)


def _packed(taps: Taps, job: Separable, buffers: Buffers) -> np.ndarray:
    reach = taps.gain, taps.before, taps.after
    if job.reduction != "sum":
        return np.array((*reach, 0), TAPS)
    if taps.wide:
        coefficients = buffers.get("coefficients", len(taps.coefficients), FLOAT).upload(taps.coefficients)
        return np.array((*reach, coefficients.pointer), WIDE_TAPS)
    record = np.array((*reach, 0), TAPS)
    record["coefficient"][: len(taps.coefficients)] = taps.coefficients
    if job.fixed:
        make_whole(record)
    return record


def _along_rows(
    source: DeviceArray, out: DeviceArray, job: Separable, reach: int, wide: bool
) -> _Plan | None:
    """None if a window does not fit in shared memory."""
    nz, ny, nx = source.shape
    # The odd run that leaves the fewest lanes idle.
    run, warps = min((17, 13, 9, 5), key=lambda run: blocks(nx, 32 * run) * (run + 2)), 2
    shared_bytes = warps * (32 * run + reach) * 4
    if shared_bytes > card().shared_bytes_per_block:
        return None
    program = variants.one_pass("ALONG_ROWS", source.dtype, out.dtype, job, run, 1, warps, wide)
    return _Plan(program, (nz, ny, nx), (1, warps, 32 * run), (32, warps), shared_bytes)


def _across_rows(
    source: DeviceArray, out: DeviceArray, job: Separable, axis: int, reach: int, wide: bool
) -> _Plan:
    length, columns = source.shape[axis], math.prod(source.shape[axis + 1 :])
    shape = source.size // (length * columns), length, columns
    aligned = columns % 4 == 0 and all(a is None or a.pointer % 16 == 0 for a in (source, out, job.other))
    run, each, warps = 16, 2, 4 if reach <= 128 else 8  # a long window needs a taller tile to pay for it
    shared_bytes = (warps * run + reach) * 32 * each * source.dtype.itemsize
    fits = reach <= NARROW and shared_bytes <= card().shared_bytes_per_block
    if fits and aligned and columns * source.dtype.itemsize % 16 == 0:
        program = variants.one_pass("STAGED", source.dtype, out.dtype, job, run, each, warps, wide)
        return _Plan(program, shape, (1, warps * run, 32 * each), (32, warps), shared_bytes)
    run, each = 7, 4 if aligned else 1  # with a longer run, registers spill
    across = min(
        1 << (columns // each - 1).bit_length(), max(32, 256 >> (blocks(length, run) - 1).bit_length())
    )
    program = variants.one_pass("ACROSS_ROWS", source.dtype, out.dtype, job, run, each, 8, wide)
    return _Plan(program, shape, (1, 256 // across * run, across * each), (across, 256 // across))
