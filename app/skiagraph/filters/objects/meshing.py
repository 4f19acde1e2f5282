"""Closed surfaces of a mask or of labels, by marching cubes.

Every vertex stays on the line between an inside voxel's centre and an outside one's, so smoothing changes no
topology and loses no object. Where it lies on that line is fitted to the voxels around it.
"""

from importlib import import_module
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skiagraph.core.errors import ParameterError
from skiagraph.core.progress import report
from skiagraph.core.render import Backend
from skiagraph.device import DeviceArray, free_memory
from skiagraph.files import limits
from skiagraph.filters.objects.meshes.layout import VERTICES_AT, Placing, Slab
from skiagraph.filters.objects.meshes.model import MESH_SUFFIXES, Mesh
from skiagraph.filters.objects.meshes.window import taps

__all__ = ["MAX_TRIANGLES", "MESH_SUFFIXES", "Mesh", "mesh"]

MAX_TRIANGLES = 2**27
"""They still fit the 4 GiB of a .glb. A lone voxel has 8."""
_TRIANGLE_BYTES = 33  # with its share of vertices, at most
_SLAB_BYTES = 2**31


def mesh(
    source: Any,
    affine: ArrayLike,
    *,
    smooth: bool = True,
    backend: Backend | None = None,
    memory_bytes: int | None = None,
) -> Mesh:
    """The surface of a mask (bool or uint8), or of each label (uint32), which `affine` takes to the world.

    `source` is a DeviceArray, or any (z, y, x) array whose slices NumPy can read. It is read in slabs of
    `memory_bytes`, which do not change the mesh. `backend` is for a host array, and is the CPU by default.
    Without `smooth`, vertices lie halfway between voxels.
    """
    if len(source.shape) != 3 or source.dtype not in (np.bool_, np.uint8, np.uint32):
        raise ParameterError(
            f"A mesh needs a 3D mask or labels, not {len(source.shape)}D {source.dtype}. Threshold it first."
        )
    depth, plane = source.shape[0], source.shape[1] * source.shape[2]
    if plane >= 2**31:
        raise ParameterError(f"A mesh takes slices of under 2^31 voxels, not {plane:,}. Crop or resample it.")
    placing = _placing(affine, smooth)
    backend = "cuda" if isinstance(source, DeviceArray) else backend or "cpu"
    marcher = import_module(f"skiagraph.filters.objects.{backend}.meshing").Marcher
    halo = 2 + int(np.abs(placing.taps["offset"][..., 2]).max(initial=0))
    room = free_memory() if backend == "cuda" else limits.memory_bytes()
    budget = memory_bytes or min(_SLAB_BYTES, room // 4)
    step = max(budget // (plane * (4 + source.dtype.itemsize) + 32) - 2 * halo, 1)
    firsts = range(0, depth if plane else 0, step)

    def counted(first: int) -> _Counted:
        low, stop = max(first - halo, 0), min(first + step, depth)
        block = source[low : min(stop + halo, depth)]
        return _count(marcher, block, Slab(first - low, stop - low, min(stop + 1, depth) - low, low))

    # All is counted first, so that too large a mesh is refused at once and the result is allocated once.
    only = counted(0) if len(firsts) == 1 else None
    most = min(MAX_TRIANGLES, limits.memory_bytes() // 2 // _TRIANGLE_BYTES)
    ends = [np.zeros(2, np.int64)]
    for first in firsts:
        report(0.2 * first / depth)
        ends.append(ends[-1] + (only or counted(first)).totals)
        if ends[-1][1] > most:
            raise ParameterError(
                f"The mesh would have more than {most:,} triangles, which is the limit. "
                "Drop the small objects, smooth before the threshold, or resample."
            )
    vertices, labels = np.empty((ends[-1][0], 3)), np.empty(ends[-1][0], np.uint32)
    faces = np.empty((ends[-1][1], 3), np.int32)
    for first, (start, end) in zip(firsts, pairwise(ends), strict=True):
        report(0.2 + 0.8 * first / depth)
        if end[0] > start[0]:
            points, triangles = map(slice, start, end)
            slab, before, _ = only or counted(first)
            slab.march(
                before, int(start[0]), placing, Mesh(vertices[points], faces[triangles], labels[points])
            )
            del slab  # before the next is read
    return Mesh(vertices, faces, labels)


class _Counted(NamedTuple):
    marcher: Any
    before: np.ndarray
    """How many vertices, and how many triangles, come before each run."""
    totals: np.ndarray


def _count(marcher: Any, block: Any, slab: Slab) -> _Counted:
    if not isinstance(block, DeviceArray):
        block = np.ascontiguousarray(block)
        block = block.view(np.uint8) if block.dtype == bool else block
    started = marcher(block, slab)
    counts = started.count()
    before = np.zeros((2, counts.size + 1), np.int64)
    np.cumsum(counts >> VERTICES_AT, out=before[0, 1:])
    np.cumsum(counts & (1 << VERTICES_AT) - 1, out=before[1, 1:])
    return _Counted(started, before, before[:, (slab.stop - slab.start) * counts.shape[1]])


def _placing(affine: ArrayLike, smooth: bool) -> Placing:
    matrix = np.array(affine, np.float64, order="C")
    if matrix.shape != (4, 4) or not np.isfinite(matrix).all() or np.linalg.matrix_rank(matrix[:3, :3]) < 3:
        raise ParameterError("A mesh needs a finite 4 x 4 affine that does not flatten the volume.")
    window = taps(np.linalg.norm(matrix[:3, :3], axis=0))
    return Placing(matrix, bool(np.linalg.det(matrix[:3, :3]) < 0), window if smooth else window[:, :0])
