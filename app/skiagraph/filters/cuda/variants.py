"""Which choices each filter kernel is compiled for."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from skiagraph.device import Program, card
from skiagraph.filters.cuda.structs import (
    AXES,
    BANDS,
    BLEND,
    CUT,
    FUSED_TAPS,
    GRID,
    REGION,
    SIGNS,
    TAPS,
    VOXELS,
    WEIGHTS,
    WIDE_TAPS,
)
from skiagraph.filters.cuda.tiling import (
    MAX_RADIUS,
    STENCIL,
    TENSOR,
    Tiling,
    bytes_tiling,
    fused_tiling,
    median_tiling,
)
from skiagraph.filters.network import cuda_source
from skiagraph.filters.objects.cuda import (
    components,
    distance,
    measuring,
    meshing,
    resampling,
    thresholds,
    watershed,
)
from skiagraph.filters.operations import FLOAT, VOXEL_TYPES, Separable
from skiagraph.filters.taps import NARROW
from skiagraph.filters.view import formulas, overlay
from skiagraph.filters.view.geometry import RAYS
from skiagraph.filters.view.histogram import BINS

KERNELS = Path(__file__).parent / "kernels"
RATES = Program(KERNELS / "rates.cu")
DIFFUSION_DEPTH = 4
FILL_DEPTH = 8
_BYTE = np.dtype(np.uint8)
_NAMES = {dtype: dtype.name for dtype in VOXEL_TYPES}  # NumPy works a name out slowly


@lru_cache(maxsize=512)
def typed(name: str, source: np.dtype, out: np.dtype, **defines: int | str) -> Program:
    taps = FUSED_TAPS if name in ("fused", "tensor") else WIDE_TAPS if defines.get("WIDE") else TAPS
    structs = GRID, BLEND, taps, AXES, BANDS, WEIGHTS, REGION
    return Program(KERNELS / f"{name}.cu", {"IN": source.name, "OUT": out.name, **defines}, structs=structs)


def _separable(name: str, source: np.dtype, out: np.dtype, job: Separable, **defines: int | str) -> Program:
    other = FLOAT if job.other is None else job.other.dtype
    choices = {"REDUCTION": job.reduction.upper(), "BLENDING": job.blending.upper(), "OTHER": _NAMES[other]}
    return typed(name, source, out, MAX_RADIUS=MAX_RADIUS, FIXED=job.fixed, **choices, **defines)


def fused(
    source: np.dtype,
    out: np.dtype,
    job: Separable,
    radii: tuple[int, ...],
    tiling: Tiling,
    aligned: bool,
    isotropic: bool,
) -> Program:
    rz, ry, rx = radii
    choices = {"RZ": rz, "RY": ry, "RX": rx, "ALIGNED": aligned, "ISOTROPIC": isotropic}
    return _separable("fused", source, out, job, **choices, **tiling.defines)


def tensor(z_radius: int, aligned: bool) -> Program:
    return _separable("tensor", _BYTE, _BYTE, Separable(()), RZ=z_radius, ALIGNED=aligned, **TENSOR.defines)


def small_bytes(middle: int, tiling: Tiling) -> Program:
    return typed("bytes", _BYTE, _BYTE, MIDDLE=middle, **tiling.defines)


def one_pass(
    kind: Literal["ALONG_ROWS", "ACROSS_ROWS", "STAGED"],
    source: np.dtype,
    out: np.dtype,
    job: Separable,
    run: int,
    columns: int,
    warps: int,
    wide: bool,
) -> Program:
    """A thread takes a `run` along the axis in so many neighbouring `columns`."""
    shape = {"RUN_LENGTH": run, "COLUMNS": columns, "WARPS": warps, "ALIGNED": columns > 1}
    return _separable("passes", source, out, job, KIND=kind, WIDE=wide, NARROW=NARROW, **shape)


def stencil(source: np.dtype, out: np.dtype, aligned: bool) -> Program:
    return typed("stencil", source, out, ALIGNED=aligned, **STENCIL.defines)


@cache
def median(dtype: np.dtype, size: int, tiling: Tiling, aligned: bool) -> Program:
    defines: dict[str, int | str] = {"IN": dtype.name, "FLOATING": dtype == FLOAT, "SIZE": size}
    network = {"network.cuh": cuda_source(size, tiling.lines)}
    return Program(
        KERNELS / "median.cu",
        {**defines, **tiling.defines, "ALIGNED": aligned},
        structs=(GRID, SIGNS),
        generated=network,
    )


def edge_preserving(name: str, source: np.dtype, out: np.dtype) -> Program:
    return typed("edge_preserving", source, out, DEPTH=DIFFUSION_DEPTH, BILATERAL=name == "bilateral")


@cache
def view() -> Program:
    defines: dict[str, int | str] = {"BINS": BINS, "FILL_DEPTH": FILL_DEPTH}
    return Program(KERNELS / "view.cu", defines, structs=(GRID, VOXELS, CUT, RAYS), formulas=formulas)


@cache
def view_objects() -> Program:
    names = ("RIM", "GHOST", "DIMMED", "THROUGH", "REACH", "HALVINGS")
    defines = {name: getattr(overlay, name) for name in names}
    structs = (GRID, VOXELS, CUT, RAYS, overlay.HIT)
    return Program(KERNELS / "view_objects.cu", defines, structs=structs, formulas=formulas)


def programs() -> Iterable[Program]:
    """Between them, these take every branch of the preprocessor."""
    byte, short = np.dtype(np.uint8), np.dtype(np.int16)
    plain: Separable = Separable(())
    sharpen = Separable((), blending="sharpen", other=np.empty(0, short))
    cases: list[tuple[np.dtype, Separable, tuple[int, ...], bool]] = [
        (byte, plain, (1, 1, 1), True),
        (FLOAT, Separable((), "minimum"), (0, 2, 2), False),
        (short, sharpen, (8, 8, 8), True),
        (FLOAT, plain, (5, 1, 1), True),
        (byte, Separable((), fixed=True), (2, 2, 2), False),
    ]
    for dtype, job, radii, aligned in cases:
        tiling = fused_tiling(radii, dtype.itemsize, aligned, job.other is not None, 64 << 10)
        yield fused(dtype, dtype, job, radii, tiling, aligned, aligned)
    yield tensor(4, False)
    yield small_bytes(2, bytes_tiling(512))
    yield one_pass("ALONG_ROWS", byte, FLOAT, plain, 5, 1, 2, True)
    yield one_pass("ACROSS_ROWS", FLOAT, short, sharpen, 7, 4, 8, False)
    yield one_pass("STAGED", FLOAT, short, sharpen, 16, 2, 4, False)
    yield stencil(byte, FLOAT, True)
    yield typed("stencil_baselines", short, short)
    yield median(FLOAT, 3, median_tiling(3, 4, (9, 0)), False)
    yield median(byte, 3, median_tiling(3, 1, (9, 0)), True)
    yield median(short, 3, median_tiling(3, 2, (9, 0)), True)
    yield edge_preserving("diffuse", byte, FLOAT)
    yield edge_preserving("bilateral", short, short)
    yield typed("convert", FLOAT, byte)
    yield typed("convert", short, FLOAT)
    yield view()
    yield view_objects()
    yield RATES
    yield from (thresholds.program(FLOAT), components.PROGRAM, measuring.program(np.dtype(np.uint32)))
    yield from (distance.program(byte), watershed.PROGRAM, resampling.program(FLOAT, short))
    yield from meshing.programs()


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
