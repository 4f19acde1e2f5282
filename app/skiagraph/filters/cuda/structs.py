"""The structs that the filter kernels take."""

from skiagraph.device.structs import fields_of, pointer, struct
from skiagraph.filters.cuda.tiling import MAX_RADIUS, TENSOR_RADIUS
from skiagraph.filters.taps import NARROW
from skiagraph.filters.view.geometry import Cut

GRID = struct("Grid", nz="i4", ny="i4", nx="i4", edge="i4", first_block="u4")
BLEND = struct("Blend", other=pointer("const OTHER"), amount="f4")
FUSED_TAPS = struct("Taps", gain="f4", coefficient=("f4", 2 * MAX_RADIUS))
AXES = struct("Axes", taps=(FUSED_TAPS, 3))
BANDS = struct("Bands", **dict.fromkeys("yx", ("i4", 2 * TENSOR_RADIUS + 1)))
TAPS = struct("Taps", gain="f4", before="i4", after="i4", coefficient=("f4", NARROW))
WIDE_TAPS = struct("Taps", gain="f4", before="i4", after="i4", coefficient=pointer("const float"))
WEIGHTS = struct("Stencil", weight=("f4", (3, 3, 3)), plane_sum=("f4", 3), sum="f4")
SIGNS = struct("Other", plus="u4", minus="u4")
REGION = struct("Region", start=("i4", 3), stop=("i4", 3))
VOXELS = struct("Voxels", data=pointer("const void"), type="i4")
CUT = struct("Cut", **fields_of(Cut, whole="i8", real="f8"))
