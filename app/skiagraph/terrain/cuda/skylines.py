"""The launches that give every cell its horizon."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skiagraph.device import Program, blocks, kernel, synchronize
from skiagraph.device.structs import fields_of, struct
from skiagraph.terrain.cuda import structs
from skiagraph.terrain.cuda.launches import KERNELS, over
from skiagraph.terrain.sunlight import formulas
from skiagraph.terrain.sunlight.skylines import (
    BORDER,
    OWN_STEPS,
    PACE_BITS,
    SLOPES,
    Outlook,
    Patch,
    Sector,
    sector_towards,
)
from skiagraph.terrain.surroundings import Beyond

_THREADS, _RESIDENT, _WAVES = 128, 6, 4
_OUTLOOK, _SECTOR, _PATCH = (struct(one.__name__, **fields_of(one)) for one in (Outlook, Sector, Patch))
_SLOPES = struct("Slopes", tangents=("f4", len(SLOPES)))
PROGRAM = Program(
    KERNELS / "skylines.cu",
    {"OWN_STEPS": OWN_STEPS, "BORDER": BORDER, "PACE_BITS": PACE_BITS, "HULL": len(SLOPES)}
    | {"ELEVATIONS": formulas.STEPS_OF_ELEVATION, "THREADS": _THREADS, "RESIDENT": _RESIDENT},
    structs=[_OUTLOOK, _SECTOR, _PATCH, _SLOPES, structs.RIM],
    formulas=formulas,
    fast_math=True,
)


class Skylines:
    """Its memory is among the buffers of its `CudaGround`."""

    def __init__(self, ground: Any) -> None:
        self._ground = ground
        rows, columns = (side + 2 * BORDER for side in ground.shape)
        self._bordered = [
            ground.buffers.get(name, rows * columns, np.float32) for name in ("upright", "transposed")
        ]
        kernel(PROGRAM, "add_border")(*over(rows, columns), ground.heights, *ground.shape, *self._bordered)
        self._sizes = ground.sent("cell sizes", ground.surface.row_cell_size_m.astype(np.float32))
        resident = kernel(PROGRAM, "sweep_horizons").resident_blocks(_THREADS)
        self.at_once = blocks(_WAVES * resident * _THREADS, sum(ground.shape))

    def add(
        self, outlook: Outlook, azimuths: np.ndarray, tables: np.ndarray, beyond: Sequence[Beyond]
    ) -> None:
        ground = self._ground
        sectors, patches = zip(
            *(sector_towards(ground.surface, azimuth) for azimuth in azimuths), strict=True
        )
        arrays = {"sectors": np.array(list(sectors), _SECTOR), "patches": np.array(patches), "tables": tables}
        if ground.surroundings:
            rims, points = zip(*beyond, strict=True)
            arrays |= {"rims": np.array(list(rims), structs.RIM), "rim points": np.array(points)}
        synchronize()  # so that a cancel is heard; only now, so that the above overlaps the last launch
        sent = [ground.sent(*named) for named in arrays.items()] + [None] * (5 - len(arrays))
        grid = blocks(max(sector.lines for sector in sectors), _THREADS), len(sectors)
        sloping = (ground.bare or ground).skylines._bordered
        constants = np.array(outlook, _OUTLOOK), np.array((SLOPES,), _SLOPES)
        kernel(PROGRAM, "sweep_horizons")(
            grid, _THREADS, *constants, *sent, self._sizes, *self._bordered, *sloping, ground.sums
        )
