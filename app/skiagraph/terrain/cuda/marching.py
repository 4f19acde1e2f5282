"""The exact method's launches."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from skiagraph.core.progress import report
from skiagraph.device import DeviceArray, Program, blocks, card, kernel, synchronize
from skiagraph.terrain.cuda import structs
from skiagraph.terrain.cuda.launches import CELL_BLOCK, KERNELS, over
from skiagraph.terrain.sunlight import formulas
from skiagraph.terrain.sunlight.rays import BLOCK_BITS, LANE_BITS, LEVELS, Sky, pyramid
from skiagraph.terrain.sunlight.sweep import LitSum

_MARCHED = 64_000  # cells in a launch, for each multiprocessor: well clear of a display's watchdog


@cache
def _exact(tally: bool) -> Program:
    levels = {"BLOCK_BITS": BLOCK_BITS, "LEVELS": LEVELS}
    return Program(
        KERNELS / "exact.cu",
        {"REAL": "double", "TALLY": tally, "LANE_BITS": LANE_BITS, **levels},
        structs=[structs.RESULT, *structs.of_sky("f8")],
        formulas=formulas,
    )


def programs() -> Iterable[Program]:
    return _exact(False), _exact(True)


class Marcher:
    """Its memory is among the buffers of its `CudaGround`."""

    def __init__(self, ground: Any) -> None:
        self._ground = ground
        shapes, starts = pyramid(*ground.shape)
        self._maxima = ground.buffers.get("maxima", int(starts[-1]), np.float32)
        self._starts = ground.buffers.get("starts", starts.shape, starts.dtype).upload(starts)
        source, stride, count = ground.heights, 2**BLOCK_BITS, 2**BLOCK_BITS + 1
        for shape, start in zip(shapes, starts.tolist(), strict=False):
            level = self._maxima.view(shape, None, 4 * start)
            arguments = source, *source.shape, stride, count, level, *shape
            kernel(_exact(False), "block_maxima")(*over(*shape), *arguments)
            source, stride, count = level, 2, 2

    def cast(self, sky: Sky, out: DeviceArray, tally: LitSum | None) -> None:
        ground = self._ground
        rows, columns = ground.shape
        arguments = *ground.under(sky, "f8"), ground.heights, self._maxima, self._starts, *ground.height_range
        band = CELL_BLOCK[1] * blocks(card().multiprocessors * _MARCHED, columns * CELL_BLOCK[1])
        for first in range(0, rows, band):
            if first:
                synchronize()  # so that a cancel is heard, and the window's drawing gets its turn
            report()
            kernel(_exact(tally is not None), "march_cells")(
                *over(min(band, rows - first), columns), *arguments, first, structs.result(out, tally)
            )
