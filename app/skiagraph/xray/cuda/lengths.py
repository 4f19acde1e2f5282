"""The length of rays in each label, on the GPU."""

from functools import cache
from pathlib import Path

import numpy as np

from skiagraph.device import Buffers, DeviceArray, Program, blocks, kernel
from skiagraph.device.structs import C_TYPES, FLOAT3, pointer, struct
from skiagraph.xray import formulas
from skiagraph.xray.cuda.structs import GRID, VIEW, packed_views
from skiagraph.xray.rays import BRICK, Rays
from skiagraph.xray.regions import Regions

_PIXELS_A_LAUNCH = 2**22
_REGIONS = struct(
    "Regions",
    indices=pointer("const INDEX"),
    reach=pointer("const unsigned char"),
    slots=pointer("const int"),  # for each index: which picture it adds to, or -1
    nx="i4",
    ny="i4",
    low=FLOAT3,
    high=FLOAT3,
)
_TALLY = struct(
    "Tally",
    first=pointer("float"),
    **dict.fromkeys(("slot_stride", "view_stride"), "u8"),
    **dict.fromkeys(("row_stride", "rows", "columns", "as_bits"), "i4"),
)


@cache
def program(index: str) -> Program:
    defines: dict[str, int | str] = {"INDEX": C_TYPES[index], "BRICK": BRICK}
    path = Path(__file__).parent / "kernels" / "lengths.cu"
    return Program(path, defines, structs=(_REGIONS, _TALLY, GRID, VIEW), formulas=formulas)


class DeviceRegions:
    def __init__(self, regions: Regions) -> None:
        self._buffers = Buffers()
        self._indices, self._reach = (
            one if isinstance(one, DeviceArray) else DeviceArray.of(one)
            for one in (regions.indices, regions.reach)
        )

    def _upload(self, name: str, host: np.ndarray) -> DeviceArray:
        return self._buffers.get(name, host.shape, host.dtype).upload(host)

    def add_lengths(
        self, into: DeviceArray, corner: tuple[int, int, int], rays: Rays, slots: np.ndarray, crop: np.ndarray
    ) -> None:
        """The twin of `cpu.lengths.add_lengths`."""
        _, count, rows, columns = into.shape
        pointers = (one.argument for one in (self._indices, self._reach, self._upload("slots", slots)))
        regions = np.array((*pointers, *self._indices.shape[:0:-1], *crop), _REGIONS)
        views, walk = (
            self._upload("views", packed_views(rays)),
            kernel(program(self._indices.dtype.name), "lengths"),
        )
        step = max(_PIXELS_A_LAUNCH // (rows * columns), 1)
        for first in range(0, len(rays), step):
            start = into.pointer + 4 * (((corner[0] + first) * rows + corner[1]) * columns + corner[2])
            strides, some = (count * rows * columns, rows * columns, columns), views[first : first + step]
            tally = np.array((start, *strides, rays.rows, rays.columns, into.dtype == np.uint32), _TALLY)
            grid = some.shape[0], blocks(rays.columns, 16), blocks(rays.rows, 8)
            walk(grid, (32, 4), regions, tally, some, label="path lengths")

    def free(self) -> None:
        for part in (self._buffers, self._indices, self._reach):
            part.free()
