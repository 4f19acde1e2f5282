"""Marching cubes on the GPU. `meshes/layout.py` has the numbering."""

from functools import cache
from pathlib import Path

import numpy as np

from skiagraph.core.timing import Work
from skiagraph.device import DeviceArray, Program, blocks, kernel
from skiagraph.device.structs import C_TYPES, pointer, struct
from skiagraph.filters.objects.meshes import formulas
from skiagraph.filters.objects.meshes.cubes import cases
from skiagraph.filters.objects.meshes.layout import GAP, RUN, SIDES_AT, VERTICES_AT, Placing, Slab
from skiagraph.filters.objects.meshes.model import Mesh
from skiagraph.filters.objects.meshes.window import TAP

_BLOCK = struct(
    "Block", voxels=pointer("const VOXEL"), nz="i4", ny="i4", nx="i4", first_plane="i4", runs="i4"
)
_AFFINE = struct("Affine", row=("f8", (3, 4)))
_THREADS = 128


@cache
def _program(dtype: str) -> Program:
    return Program(
        Path(__file__).parent / "kernels" / "mesh.cu",
        {"VOXEL": C_TYPES[dtype], "RUN": RUN, "VERTICES_AT": VERTICES_AT, "SIDES_AT": SIDES_AT, "GAP": GAP},
        structs=[_BLOCK, _AFFINE, TAP],
        formulas=formulas,
    )


def programs() -> list[Program]:
    return [_program("uint8"), _program("uint32")]


class Marcher:
    """Its arrays are freed with it."""

    def __init__(self, voxels: np.ndarray | DeviceArray, slab: Slab) -> None:
        self._voxels = voxels if isinstance(voxels, DeviceArray) else DeviceArray.of(voxels)
        self._slab, self._program = slab, _program("uint32" if voxels.dtype == np.uint32 else "uint8")
        plane = voxels.shape[1] * voxels.shape[2]
        self._runs = blocks(plane, RUN)
        self._codes = DeviceArray((slab.counted - slab.start, plane), np.uint32)
        self._block = np.array((self._voxels.argument, *voxels.shape, slab.start, self._runs), _BLOCK)
        self._table = DeviceArray.of(cases())

    def count(self) -> np.ndarray:
        counts = DeviceArray((self._codes.shape[0], self._runs), np.uint32)
        kernel(self._program, "mesh_count")(
            counts.size,
            RUN,
            self._block,
            self._table,
            self._codes,
            counts,
            work=Work(self._codes.size, "samples"),
        )
        return counts.download()

    def march(self, before: np.ndarray, first_vertex: int, placing: Placing, out: Mesh) -> None:
        results = out.vertices, out.faces, out.labels
        vertices, faces, labels = made = [DeviceArray(one.shape, one.dtype) for one in results]
        starts, taps = DeviceArray.of(before.astype(np.int32)), DeviceArray.of(placing.taps)
        kernel(self._program, "mesh_connect")(
            (self._slab.stop - self._slab.start) * self._runs,
            RUN,
            *(self._block, self._table, self._codes, starts[:1], starts[1:], first_vertex, placing.mirrored),
            *(vertices, faces, labels),
            label="mesh triangles",
            work=Work(len(out.faces), "samples"),
        )
        place, affine = kernel(self._program, "mesh_place"), np.array((placing.affine[:3],), _AFFINE)
        count, tap_count = labels.size, taps.shape[1]
        for part in place.parts(blocks(count, _THREADS), _THREADS, _THREADS * 50 * (tap_count + 1)):
            first, stop = part.start * _THREADS, min(part.stop * _THREADS, count)
            place(
                len(part),
                _THREADS,
                *(self._block, self._slab.origin, taps, tap_count, affine, first, stop, vertices, labels),
                label="mesh vertices",
                work=Work(stop - first, "samples"),
            )
        for array, into in zip(made, results, strict=True):
            array.download(into)
            array.free()
