"""The structs that only the flame's CUDA kernels take."""

from dataclasses import fields

from skiagraph.device.structs import pointer, struct
from skiagraph.flame.rendering.histogram import IterationCounts

TALLY = struct("Tally", **{field.name: "u8" for field in fields(IterationCounts)[1:]})
"""All but the iterations, which the host counts."""
CELLS = struct("Cells", words=pointer("u64"), carries=pointer("u64"))
OUTPUT = struct(
    "Output",
    cells=CELLS,
    list=pointer("void"),  # for the methods that do not add to the cells at once
    tally=pointer("Tally"),
    lengths=pointer("unsigned"),  # with tiles: of the list that each block has for each of them
    tiles="u4",
    room="u4",  # in one of those lists
)
TABLES = struct(
    "Tables",
    records=pointer("const float4"),
    choices=pointer("const unsigned"),
    palette=pointer("const float4"),
    record_size="i4",
    xforms="i4",
    xaos="i4",
    sharing="i4",  # how many lanes share the random number that picks an xform: 32, or 1
    unit="f4",  # what a fully visible hit adds to alpha
    blend="f4",  # 1 if colours between two palette entries are mixed, or else 0
    per_colour="f4",  # with the next, from a colour to its place in the palette
    first_colour="f4",
    last_entry="u4",
)
FILTER = struct(
    "Filter",
    taps=pointer("const float2"),  # for colour, and for alpha
    count="i4",
    first="i4",
    supersample="i4",
    early_clip="i4",  # gamma comes before the filter, not after
)
