"""The projection kernels, compiled for a method and a type of voxel."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import get_args

import numpy as np

from skiagraph.device import DeviceArray, Program, Texture, kernel
from skiagraph.device.limits import least_ms
from skiagraph.device.structs import C_TYPES, FLOAT3, pointer, struct
from skiagraph.xray import formulas
from skiagraph.xray.cuda import derivatives, lengths, regions, upright
from skiagraph.xray.cuda.structs import GRID, VIEW
from skiagraph.xray.rays import BRICK, Method, Projection
from skiagraph.xray.seeds import SEEDS, STRIDE

KERNELS = Path(__file__).parent / "kernels"

DETECTOR = struct(
    "Detector",
    **dict.fromkeys(("gain", "offset", "absorption", "photons"), "f4"),
    seed="u8",
    intensity="i4",
    crop_low=FLOAT3,  # a mean is taken over this box
    crop_high=FLOAT3,
    lowest="f4",  # and lies between these texels
    highest="f4",
    excess=pointer("float"),  # where the second sums go, with SPLIT
)

SEED_DEFINES = {"SEEDS": f"{SEEDS}ull", "SEED_STRIDE": f"{STRIDE}ull"}

FETCH_RATE = Program(KERNELS / "fetch_rate.cu")


@cache
def projector(method: Method, projection: Projection, texel: str, split: bool = False) -> Program:
    defines: dict[str, int | str] = {
        "METHOD": method,
        "PROJECTION": projection,
        "SPLIT": split,
        "TEXEL": C_TYPES[texel],
        "FRINGE": "0.5f" if method in ("joseph", "march") else "0.0f",
        "BRICK": BRICK,
        **SEED_DEFINES,
    }
    return Program(KERNELS / "project.cu", defines, structs=(DETECTOR, GRID, VIEW), formulas=formulas)


@cache
def upright_projector() -> Program:
    shape = {name: getattr(upright, name) for name in ("COLUMNS", "SLICES", "STRETCH", "RAYS")}
    defines = {**shape, "BRICK": BRICK, **SEED_DEFINES}
    return Program(KERNELS / "upright.cu", defines, structs=(DETECTOR, GRID, VIEW), formulas=formulas)


def programs() -> Iterable[Program]:
    yield from (projector(method, "xray", "uint16") for method in get_args(Method))
    yield from (projector("joseph", projection, "float32") for projection in ("maximum", "mean"))
    yield from (
        projector("joseph", "xray", "float32", True),
        upright_projector(),
        lengths.program("uint8"),
        regions.program("uint32", "uint16"),
        derivatives.PROGRAM,
        FETCH_RATE,
    )


@cache
def fetch_rate() -> float:
    """Trilinear fetches a second, when all hit the cache."""
    fetch, fetches = kernel(FETCH_RATE, "fetch_rate"), 2048
    grid = 2 * fetch.resident_blocks(256)
    small = Texture((16, 16, 16), np.uint16).fill(np.arange(4096, dtype=np.uint16))
    sums = DeviceArray(grid * 256, np.float32)
    ms = least_ms(lambda: fetch(grid, 256, small, sums, fetches))
    small.free()
    sums.free()
    return sums.size * fetches / ms * 1e3
