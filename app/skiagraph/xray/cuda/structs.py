"""What `kernels/rays.cuh` is given."""

import numpy as np

from skiagraph.device.structs import FLOAT3, TEXTURE, pointer, struct
from skiagraph.xray.rays import Rays

GRID = struct(
    "Grid",
    volume=TEXTURE,
    planes=(TEXTURE, 3),  # layered copies across x, y and z, or 0
    linear=pointer("const void"),
    clearance=pointer(
        "const unsigned char"
    ),  # by brick: how many bricks away the nearest density is; or null
    **dict.fromkeys(("nx", "ny", "nz"), "i4"),
    knee="f4",  # the sample above which the excess is summed too
)
VIEW = struct(
    "View",
    **dict.fromkeys(("origin", "heading", "heading_mm"), (FLOAT3, 3)),
    near="f4",
    far="f4",
    number="u4",  # of its picture, among those of one call
)


def packed_views(rays: Rays) -> np.ndarray:
    views = np.empty(len(rays), VIEW)
    views["origin"], views["heading"], views["heading_mm"] = rays.matrices.swapaxes(0, 1)
    views["near"], views["far"] = rays.ends.T
    views["number"] = np.arange(len(rays))
    return views
