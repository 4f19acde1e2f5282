"""What single xforms make of given points, in the code that either back end really runs."""

import ctypes
from pathlib import Path

import numpy as np

from skiagraph.device import DeviceArray, Program, blocks, kernel
from skiagraph.flame.cuda.orbits import KERNELS
from skiagraph.flame.emitter import to_cuda
from skiagraph.flame.emitter.shapes import split
from skiagraph.flame.emitter.to_llvm import LANES, compiled
from skiagraph.flame.emitter.xforms import CUBE, Dialect
from skiagraph.flame.rendering.tables import records_of

PARTS = ("x", "y", "z", "colour", "hidden", "red", "green", "blue")


def moved(cases, backend):
    """For each (flame of one xform, rows of x, y, z and colour): rows of `PARTS`, with NaN for no RGB."""
    splits = [split(f.xforms[0], Dialect(f.program, f.preserve_z, ("depth", "paint"))) for f, _ in cases]
    shapes = list(dict.fromkeys(own.shape for own in splits))
    records = records_of(splits, [(shapes.index(own.shape), 1) for own in splits], len(splits))
    given = [np.asarray(rows, np.float32)[:, [0, 1, 3, 2, 0, 0]] for _, rows in cases]
    for place, points in enumerate(given):
        points[:, 4:] = 0, place
    if backend == "cpu":
        found = [_on_cpu(own.shape, *rest) for own, *rest in zip(splits, records, given, strict=False)]
    else:
        found = np.split(_on_cuda(shapes, records, np.concatenate(given)), np.cumsum([*map(len, given)])[:-1])
    for x, y, colour, depth, paint in (points[:, :5].T.astype(float) for points in found):
        rgb = np.array(np.unravel_index(np.maximum(paint - 1, 0).astype(int), [CUBE] * 3)) / (CUBE - 1)
        yield np.column_stack([x, y, depth, colour, paint < 0, *np.where(paint > 0, rgb, np.nan)])


def _on_cpu(shape, record, points):
    rows = np.ascontiguousarray(np.pad(points, [(0, -len(points) % LANES), (0, 0)], "edge").T)
    call = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 2, *[ctypes.c_int] * 3)(compiled(shape).address)
    call(record.ctypes.data, rows.ctypes.data, rows.shape[1], rows.shape[1], 1)
    return rows.T[: len(points)]


def _on_cuda(shapes, records, points):
    generated = {"xforms.cuh": to_cuda.source(shapes, ()), "maths.cuh": (KERNELS / "maths.cuh").read_text()}
    program = Program(Path(__file__).with_suffix(".cu"), generated=generated, fast_math=True)
    numbers, moving = (
        DeviceArray(a.shape, a.dtype).upload(np.ascontiguousarray(a)) for a in (records, points)
    )
    kernel(program, "probe")(
        blocks(len(points), 128), 128, numbers, records.shape[1] // 4, moving, len(points)
    )
    return moving.download()
