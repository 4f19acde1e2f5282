"""Which choices each filter kernel is compiled for."""

import math
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from skiagraph.device import Program, blocks, card
from skiagraph.filters.geometry import OPACITY
from skiagraph.filters.histogram import BINS
from skiagraph.filters.network import cuda_source
from skiagraph.filters.operations import FLOAT, Reduction, Separable
from skiagraph.filters.tiling import MAX_RADIUS, STENCIL, Tiling, fused_tiling

KERNELS = Path(__file__).parent / "kernels"
MEDIAN_DEPTH = {3: 8, 5: 2}
DIFFUSION_DEPTH = 4
FILL_DEPTH = 8
COLUMN_RUN = 7  # with 8, registers spill


@lru_cache(maxsize=512)
def typed(name: str, source: np.dtype, out: np.dtype, **defines: int | str) -> Program:
    return Program(KERNELS / f"{name}.cu", {"IN": source.name, "OUT": out.name, **defines})


def _separable(name: str, source: np.dtype, out: np.dtype, job: Separable, **defines: int | str) -> Program:
    other = FLOAT if job.other is None else job.other.dtype
    choices = {"REDUCTION": job.reduction.upper(), "BLENDING": job.blending.upper(), "OTHER": other.name}
    return typed(name, source, out, MAX_RADIUS=MAX_RADIUS, **choices, **defines)


def fused(
    source: np.dtype, out: np.dtype, job: Separable, radii: tuple[int, ...], tiling: Tiling, aligned: bool
) -> Program:
    rz, ry, rx = radii
    return _separable("fused", source, out, job, RZ=rz, RY=ry, RX=rx, ALIGNED=aligned, **tiling.defines)


def row_run(length: int) -> int:
    """Voxels to a thread along x: the odd number that leaves the fewest lanes idle in rows this long."""
    return min((17, 13, 9, 5), key=lambda run: blocks(length, 32 * run) * (run + 2))


def along_rows(source: np.dtype, out: np.dtype, reduction: Reduction, run: int, wide: bool) -> Program:
    job: Separable = Separable((), reduction)
    return _separable("passes", source, out, job, ACROSS_ROWS=False, ALIGNED=False, ROW_RUN=run, WIDE=wide)


def across_rows(source: np.dtype, out: np.dtype, job: Separable, aligned: bool, wide: bool) -> Program:
    return _separable(
        "passes", source, out, job, ACROSS_ROWS=True, COLUMN_RUN=COLUMN_RUN, ALIGNED=aligned, WIDE=wide
    )


def stencil(source: np.dtype, out: np.dtype, aligned: bool) -> Program:
    return typed("stencil", source, out, ALIGNED=aligned, **STENCIL.defines)


def median_rows(dtype: np.dtype, capability: tuple[int, int]) -> int:
    """Rows to a thread: two where one instruction compares two such voxels."""
    return 2 if capability >= {1: (8, 0), 2: (9, 0)}.get(dtype.itemsize, (math.inf,)) else 1


def median(dtype: np.dtype, size: int, zero_edge: bool, rows: int) -> Program:
    depth = MEDIAN_DEPTH[size]
    defines: dict[str, int | str] = {"IN": dtype.name, "SIZE": size, "DEPTH": depth, "ZERO_EDGE": zero_edge}
    return Program(
        KERNELS / "median.cu", defines | {"ROWS": rows}, generated={"network.cuh": cuda_source(size, depth)}
    )


def edge_preserving(name: str, source: np.dtype, out: np.dtype) -> Program:
    return typed("edge_preserving", source, out, DEPTH=DIFFUSION_DEPTH, BILATERAL=name == "bilateral")


def view() -> Program:
    return Program(KERNELS / "view.cu", {"BINS": BINS, "FILL_DEPTH": FILL_DEPTH, "OPACITY": f"{OPACITY}f"})


def representative() -> Iterable[Program]:
    byte, short = np.dtype(np.uint8), np.dtype(np.int16)
    plain: Separable = Separable(())
    sharpen = Separable((), blending="sharpen", other=np.empty(0, short))
    cases: list[tuple[np.dtype, Separable, tuple[int, ...], bool]] = [
        (byte, plain, (1, 1, 1), True),
        (FLOAT, Separable((), "minimum"), (0, 2, 2), False),
        (short, sharpen, (8, 8, 8), True),
    ]
    for dtype, job, radii, aligned in cases:
        tiling = fused_tiling(radii, dtype.itemsize, aligned, job.other is not None, 64 << 10)
        yield fused(dtype, dtype, job, radii, tiling, aligned)
    yield along_rows(byte, FLOAT, "sum", 5, True)
    yield across_rows(FLOAT, short, sharpen, False, False)
    yield stencil(byte, FLOAT, True)
    yield typed("stencil_baselines", short, short)
    yield median(FLOAT, 3, False, 1)
    yield median(byte, 3, True, 2)
    yield edge_preserving("diffuse", byte, FLOAT)
    yield edge_preserving("bilateral", short, short)
    yield view()


_compiling: dict[Program, Future] = {}


@cache
def _compiler() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(2, thread_name_prefix="skiagraph-nvrtc")


def compiled_in_background(program: Program) -> bool:
    """Whether the program is ready. If not, it is compiled next, ahead of any that a drag has passed."""
    future = _compiling.get(program)
    if future is None or future.cancelled():
        waiting = [other for other in list(_compiling.values()) if not other.done()]
        for other in waiting[:-3]:
            other.cancel()
        capability = card().capability
        _compiling.pop(program, None)
        future = _compiling[program] = _compiler().submit(lambda: bool(program.cubin(capability)))
        wait([future], timeout=0.004)  # long enough to find it in the disk cache
    return future.done()
