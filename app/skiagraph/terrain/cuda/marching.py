"""The exact method's launches."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from skiagraph.core.progress import report
from skiagraph.device import DeviceArray, Program, blocks, card, kernel, synchronize
from skiagraph.device.structs import fields_of, struct
from skiagraph.terrain.cuda import structs
from skiagraph.terrain.cuda.launches import KERNELS
from skiagraph.terrain.sunlight import formulas
from skiagraph.terrain.sunlight.rays import LANE_BITS, Sky
from skiagraph.terrain.sunlight.strips import FAR_LEGS, SWAY, Alike, Strips, alike, by_quadrant, is_even
from skiagraph.terrain.sunlight.sweep import LitSum

_MARCHED = 64_000  # cells in a launch, for each multiprocessor: well clear of a display's watchdog
_RUN, _RUNS, _BEST = 4, 8, 4
_BLOCKS = (4, 32), (8, 16)  # with steps along columns, and rows: a warp's rays stay close, in few rows
_STRIPS = struct("Strips", **fields_of(Strips) | {"origin": "i8", "drift": "i8"})
_ALIKE = struct("Alike", **fields_of(Alike))


@cache
def _exact(tally: bool, stray: bool) -> Program:
    sizes = {
        "LANE_BITS": LANE_BITS,
        "RUN": _RUN,
        "RUNS": _RUNS,
        "BEST": _BEST,
        "SWAY": SWAY,
        "FAR_LEGS": FAR_LEGS,
    }
    return Program(
        KERNELS / "exact.cu",
        {"REAL": "double", "TALLY": tally, "STRAY": stray, **sizes},
        structs=[structs.RESULT, _STRIPS, _ALIKE, *structs.of_sky("f8")],
        formulas=formulas,
    )


def programs() -> Iterable[Program]:
    return _exact(False, False), _exact(True, True)


class Marcher:
    """Its memory is among the buffers of its `CudaGround`."""

    def __init__(self, ground: Any) -> None:
        self._ground, self._even = ground, is_even(ground.surface)

    def cast(self, sky: Sky, out: DeviceArray, tally: LitSum | None) -> None:
        ground, stray = self._ground, bool(sky.turns) or not self._even
        (rows, columns), heights, program = ground.shape, ground.heights, _exact(tally is not None, stray)
        wanted = ground.buffers.get("quadrants", 4, np.int32).zero() if stray else None
        for strips in by_quadrant(ground.surface, sky, _RUN * _RUNS, wanted.download if wanted else tuple):
            frame, legs = np.array(strips, _STRIPS), strips.legs
            shape = legs, blocks(strips.count, 32), _RUNS + 2, 32, 2
            bounds = ground.buffers.at_least("bounds", shape, np.float32)
            kernel(program, "bound_runs")(legs * blocks(strips.count, 31), 32 * _RUNS, frame, heights, bounds)
            over_legs = blocks(legs * strips.count, 256), 256, frame
            kernel(program, "bound_legs")(*over_legs, bounds)
            kernel(program, "bound_rests")(*over_legs, ground.height_range[1], bounds)
            run_mask = 2 ** (legs * _RUNS - 1).bit_length() - 1
            rays = *ground.under(sky, "f8"), np.array(alike(ground.surface, sky, strips), _ALIKE)
            arguments = *rays, frame, heights, bounds, *ground.height_range, run_mask
            block = _BLOCKS[strips.quadrant // 2]
            band = block[1] * min(blocks(card().multiprocessors * _MARCHED, columns * block[1]), 65535)
            for first in range(0, rows, band):
                if first:
                    synchronize()  # so that a cancel is heard, and the window's drawing gets its turn
                report()
                grid = blocks(columns, block[0]), blocks(min(band, rows - first), block[1])
                kernel(program, "march_cells")(
                    grid, block, *arguments, first, wanted, structs.result(out, tally)
                )
