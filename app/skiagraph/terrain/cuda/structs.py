"""The structs that the terrain's kernels take."""

import numpy as np

from skiagraph.device import DeviceArray
from skiagraph.device.structs import fields_of, pointer, struct
from skiagraph.terrain.ground import Axis, Lamp
from skiagraph.terrain.sunlight.rays import Air, Column, Row, Sky
from skiagraph.terrain.sunlight.sweep import NEAR_STEPS, LitSum
from skiagraph.terrain.surroundings import Rim
from skiagraph.terrain.view.camera import Camera

RESULT = struct("Result", values=pointer("float"), weight="f4", above="f4")
SWEEP = struct(
    "Sweep",
    origin="i8",
    drift="f8",
    phase="f8",
    **dict.fromkeys(("step_stride", "lane_stride", "steps", "lanes"), "i4"),
    **dict.fromkeys(("sink", "bow", "tilt"), "f4"),
)
ARRIVAL = struct("Arrival", shift="i4", share="f4", back="f4")
NEAR_RAY = struct("NearRay", at=(ARRIVAL, NEAR_STEPS), drift="f4")
TILING = struct("Tiling", margin="i4", useful="i4", pitch="i4")
SURFACE = struct(
    "Surface",
    by_row=pointer("const Row"),
    by_column=pointer("const Column"),
    air=pointer("const Air"),
    rows="i4",
    columns="i4",
    fall_per_m2="f4",
)
SKY = {real: struct("Sky", **fields_of(Sky, real=real)) for real in ("f4", "f8")}
AXIS = struct("Axis", **fields_of(Axis, real="f8") | {"radius": "f4"})
LAND = struct(
    "Land", heights=pointer("const float"), colours=pointer("const uchar4"), rows="i4", columns="i4"
)
RIM, LAMP = struct("Rim", **fields_of(Rim)), struct("Lamp", **fields_of(Lamp))
CAMERA = struct("Camera", **fields_of(Camera))


def of_sky(real: str) -> list[np.dtype]:
    """What `kernels/sky.cuh` needs, in one precision."""
    tables = [struct(entry.__name__, **dict.fromkeys(entry._fields, real)) for entry in (Row, Column, Air)]
    return [SURFACE, SKY[real], *tables]


def result(out: DeviceArray, tally: LitSum | None) -> np.ndarray:
    return np.array((out.pointer, *(tally or LitSum(0))[:2]), RESULT)
