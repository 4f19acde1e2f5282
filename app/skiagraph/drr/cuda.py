"""Radiographs on an NVIDIA GPU."""

from collections.abc import Iterable
from functools import cache
from typing import get_args

import numpy as np

from skiagraph.core.timing import Limit, Work, recording
from skiagraph.device import DeviceArray, DeviceRenderer, Program, Target, Texture, blocks, card, kernel
from skiagraph.drr.attenuation import Material
from skiagraph.drr.cuda_voxels import C_TYPES, KERNELS, DeviceVoxels, converter
from skiagraph.drr.params import DrrParams, Method, Projection
from skiagraph.drr.rays import BRICK
from skiagraph.drr.renderer import DrrRenderer, Shot
from skiagraph.volume.model import Volume

TUNE = {"TILE_COLUMNS": 16, "TILE_ROWS": 16, "UNROLL": 8, "LANES": 0}
_SAMPLES_PER_MULTIPROCESSOR = 2**25  # in one launch: some tens of milliseconds at worst
_DETECTOR = np.dtype(
    [("response", "f4", 4), ("seed", "u4"), ("intensity", "i4"), ("crop", "f4", (2, 3)), ("range", "f4", 2)],
    align=True,
)

FETCH_RATE = Program(KERNELS / "fetch_rate.cu")


@cache
def _projector(method: Method, projection: Projection, texel: str) -> Program:
    defines = {
        "METHOD": method,
        "PROJECTION": projection,
        "TEXEL": C_TYPES[texel],
        "FRINGE": "0.5f" if method in ("joseph", "march") else "0.0f",
        "BRICK": BRICK,
    }
    return Program(KERNELS / "project.cu", defines | TUNE)


def programs() -> Iterable[Program]:
    yield from (_projector(method, "xray", "uint16") for method in get_args(Method))
    yield from (_projector("joseph", projection, "float32") for projection in ("maximum", "mean"))
    yield from (converter("int16", "uint16"), converter("uint8", "uint8"), converter("float64", "float32"))
    yield FETCH_RATE


@cache
def fetch_rate() -> float:
    """Trilinear fetches a second, when all hit the cache."""
    fetch, fetches = kernel(FETCH_RATE, "fetch_rate"), 2048
    grid = 2 * fetch.resident_blocks(256)
    small = Texture((16, 16, 16), np.uint16).fill(np.arange(4096, dtype=np.uint16))
    sums, times = DeviceArray(grid * 256, np.float32), []
    for _ in range(5):
        fetch(grid, 256, small, sums, fetches)  # hides the time that the next takes to launch
        with recording() as recorded:
            fetch(grid, 256, small, sums, fetches)
        times.append(recorded.spans()["fetch rate"].ms)
    small.free()
    sums.free()
    return sums.size * fetches / min(times) * 1e3


class CudaRenderer(DrrRenderer, DeviceRenderer[DrrParams]):
    def __init__(self, volume: Volume, labels: Volume | None = None) -> None:
        super().__init__(volume, labels)
        self._voxels = DeviceVoxels(volume)
        self._grid = self._voxels.affine, self._voxels.shape

    def _load(self, material: Material, mask: np.ndarray | None) -> None:
        self._voxels.load(material, mask)
        self._crop = np.transpose(material.crop) / self._voxels.bin

    def _aim(self, shot: Shot) -> None:
        voxels, linear = self._voxels, shot.method == "linear"
        self._samples, axes = shot.rays.steps(shot.method)
        grid = voxels.grid(
            linear=linear, axes=axes if shot.method == "joseph" else [], skip_empty=shot.skip_empty
        )
        unit = voxels.per_sample(linear)
        response = shot.gain * unit, shot.offset, shot.absorption, shot.photons
        limits = voxels.lowest / unit, voxels.highest / unit
        detector = np.array((response, shot.seed, shot.intensity, self._crop, limits), _DETECTOR)
        # Only plain memory needs to know the texels' type.
        program = _projector(shot.method, shot.projection, voxels.texel.name if linear else "float32")
        self._kernel, self._label = kernel(program, "project"), shot.method
        self._arguments = grid, shot.rays.packed(), detector

    def draw(self, pane: str, target: Target) -> None:
        across, down = TUNE["TILE_COLUMNS"], TUNE["TILE_ROWS"]
        tile_rows = blocks(target.rows, down)
        bands = 1 + int(self._samples / (_SAMPLES_PER_MULTIPROCESSOR * card().multiprocessors))
        step = blocks(tile_rows, bands)
        for first in range(0, tile_rows, step):
            count = min(step, tile_rows - first)
            work = Work(self._samples * count / tile_rows, "samples")
            grid = blocks(target.columns, across), count
            self._kernel(
                grid, across * down, target, *self._arguments, first * down, label=self._label, work=work
            )

    def limit(self) -> Limit | None:
        return Limit("trilinear fetch rate", Work(fetch_rate(), "samples"))

    def close(self) -> None:
        self._voxels.free()
        super().close()
