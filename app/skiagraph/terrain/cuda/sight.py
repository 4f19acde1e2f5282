"""The viewshed's launches."""

from typing import Any

import numpy as np

from skiagraph.device import Program, blocks, kernel
from skiagraph.device.structs import fields_of, struct
from skiagraph.terrain.cuda.launches import KERNELS, over
from skiagraph.terrain.sight import formulas
from skiagraph.terrain.sight.observer import Observer
from skiagraph.terrain.sight.octants import NEAR, RUN, Octant, Sight, divide

_OCTANT = struct("Octant", **fields_of(Octant) | {"start": "i8"})
_OCTANTS = struct("Octants", at=(_OCTANT, 8))
_SIGHT = struct("Sight", **fields_of(Sight))
PROGRAM = Program(
    KERNELS / "sight.cu", {"RUN": RUN, "NEAR": NEAR}, structs=[_OCTANT, _OCTANTS, _SIGHT], formulas=formulas
)
_LINE_BLOCK = 128


def add_viewshed(ground: Any, observer: Observer) -> None:
    """Add 1 to the values of a `CudaGround` in every cell that the observer sees."""
    sight, octants, entries = divide(ground.surface, observer, ground.height_range)
    # Rounded up, so that a moving observer seldom allocates.
    grain = ground.heights.size // 16 + 1
    tangents = ground.buffers.at_least("tangents", ((entries // grain + 1) * grain, 2), np.float32)
    table = np.array((octants,), _OCTANTS)
    arguments = table, np.array(sight, _SIGHT), ground.heights, ground.shape[1], tangents
    if entries:
        runs, lines = max(one.runs for one in octants), blocks(max(one.lines for one in octants), _LINE_BLOCK)
        kernel(PROGRAM, "walk_runs")((runs, lines, len(octants)), _LINE_BLOCK, *arguments)
        kernel(PROGRAM, "carry_runs")((lines, len(octants)), _LINE_BLOCK, table, tangents)
    box = over(sight.bottom - sight.top, sight.right - sight.left)
    kernel(PROGRAM, "see_cells")(*box, *arguments, ground.values)
