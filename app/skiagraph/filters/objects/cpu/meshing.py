"""Marching cubes on the CPU. `meshes/layout.py` has the numbering."""

from typing import Any

import numpy as np

from skiagraph.core.jit import compile_formulas, inline, kernel
from skiagraph.core.parallel import spread
from skiagraph.core.timing import Work, timed
from skiagraph.filters.objects.meshes import formulas
from skiagraph.filters.objects.meshes.cubes import cases
from skiagraph.filters.objects.meshes.layout import GAP, RUN, SIDES_AT, VERTICES_AT, Placing, Slab
from skiagraph.filters.objects.meshes.model import Mesh

compile_formulas(formulas)

_ONES = np.array([bits.bit_count() for bits in range(64)], np.uint8)
_Three = tuple[int, int, int]


class Marcher:
    def __init__(self, voxels: np.ndarray, slab: Slab) -> None:
        self._slab, self._plane = slab, voxels[0].size
        self._runs = -(-self._plane // RUN)
        self._codes = np.empty((slab.counted - slab.start, self._plane), np.uint32)
        flat = voxels.reshape(-1).view()
        flat.flags.writeable = False  # or Numba would compile for both kinds
        top = 1 if voxels.dtype == np.uint8 else 2**32 - 1  # any value of a mask but 0 is label 1
        self._common = flat, voxels.shape, top, slab.start, self._runs, cases(), self._codes

    def count(self) -> np.ndarray:
        counts = np.empty((len(self._codes), self._runs), np.uint32)
        with timed("mesh count", Work(self._codes.size, "samples")):
            spread(_count, counts.size, *self._common, counts.reshape(-1))
        return counts

    def march(self, before: np.ndarray, first_vertex: int, placing: Placing, out: Mesh) -> None:
        runs = (self._slab.stop - self._slab.start) * self._runs
        offsets, weights = (placing.taps[name].copy() for name in ("offset", "weight"))
        with timed("mesh triangles", Work(len(out.faces), "samples")):
            spread(
                _connect,
                runs,
                *self._common,
                before,
                first_vertex,
                placing.mirrored,
                out.vertices,
                out.faces,
                out.labels,
                chunks_per_thread=16,
            )
        with timed("mesh vertices", Work(len(out.vertices), "samples")):
            spread(
                _place,
                len(out.vertices),
                *self._common[:3],
                self._slab.origin,
                offsets,
                weights,
                placing.affine,
                out.vertices,
                out.labels,
                chunks_per_thread=32,
            )


@inline
def _label(voxels: np.ndarray, top: int, index: int) -> int:
    value: Any = np.int64(voxels[np.uint64(index)])
    return min(value, top)


@inline
def _nearest(voxels: np.ndarray, shape: _Three, top: int, x: int, y: int, z: int) -> int:
    nz, ny, nx = shape
    return _label(
        voxels, top, (min(max(z, 0), nz - 1) * ny + min(max(y, 0), ny - 1)) * nx + min(max(x, 0), nx - 1)
    )


@inline
def _alike(voxels: np.ndarray, shape: _Three, top: int, x: int, y: int, z: int) -> int:
    """A bit for each of the 27 voxels around this one that has its label."""
    nz, ny, nx = shape
    own, bits = _label(voxels, top, (z * ny + y) * nx + x), 0
    for k in range(3):
        for j in range(3):
            if 0 < z + k <= nz and 0 < y + j <= ny:
                at = ((z + k - 1) * ny + y + j - 1) * nx + x
                left = x > 0 and _label(voxels, top, at - 1) == own
                right = x + 1 < nx and _label(voxels, top, at + 1) == own
                bits |= (left | (_label(voxels, top, at) == own) << 1 | right << 2) << 9 * k + 3 * j
    return bits


@inline
def _case(alike: int, corner: int) -> int:
    """Of the cube that has the middle voxel at this corner."""
    bits = alike >> 13 - (corner & 1) - 3 * (corner >> 1 & 1) - 9 * (corner >> 2)
    return bits & 3 | bits >> 1 & 12 | bits >> 5 & 48 | bits >> 6 & 192


@kernel
def _count(
    start: int,
    stop: int,
    voxels: np.ndarray,
    shape: _Three,
    top: int,
    first_plane: int,
    runs: int,
    table: np.ndarray,
    codes: np.ndarray,
    counts: np.ndarray,
) -> None:
    nz, ny, nx = shape
    plane = ny * nx
    for run in range(start, stop):
        z, first, total = first_plane + run // runs, run % runs * RUN, 0
        y, x = divmod(first, nx)
        for i in range(first, min(first + RUN, plane)):
            at, sides = z * plane + i, 0
            own = _label(voxels, top, at)
            if own:
                sides |= x == 0 or _label(voxels, top, at - 1) != own
                sides |= (x == nx - 1 or _label(voxels, top, at + 1) != own) << 1
                sides |= (y == 0 or _label(voxels, top, at - nx) != own) << 2
                sides |= (y == ny - 1 or _label(voxels, top, at + nx) != own) << 3
                sides |= (z == 0 or _label(voxels, top, at - plane) != own) << 4
                sides |= (z == nz - 1 or _label(voxels, top, at + plane) != own) << 5
            codes[np.uint64(z - first_plane), np.uint64(i)] = sides << SIDES_AT | total
            if sides:
                alike = _alike(voxels, shape, top, x, y, z)
                total += _ONES[sides] << VERTICES_AT
                for corner in range(8):
                    total += table[corner, _case(alike, corner), 0]
            x += 1
            if x == nx:
                x, y = 0, y + 1
        counts[run] = total


@kernel
def _connect(
    start: int,
    stop: int,
    voxels: np.ndarray,
    shape: _Three,
    top: int,
    first_plane: int,
    runs: int,
    table: np.ndarray,
    codes: np.ndarray,
    before: np.ndarray,
    first_vertex: int,
    mirrored: bool,
    vertices: np.ndarray,
    faces: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Writes the triangles, and leaves each vertex its voxel, with its side in place of its label."""
    _, ny, nx = shape
    for run in range(start, stop):
        vertex, face = before[0, run], before[1, run]
        if vertex == before[0, run + 1]:
            continue
        z, first = run // runs, run % runs * RUN
        for i in range(first, min(first + RUN, ny * nx)):
            sides = codes[np.uint64(z), np.uint64(i)] >> SIDES_AT
            if not sides:
                continue
            y, x = divmod(i, nx)
            for side in range(6):
                if sides >> side & 1:
                    vertices[vertex, 0], vertices[vertex, 1], vertices[vertex, 2] = x, y, first_plane + z
                    labels[vertex] = side
                    vertex += 1
            alike = _alike(voxels, shape, top, x, y, first_plane + z)
            for corner in range(8):
                case = _case(alike, corner)
                for triangle in range(table[corner, case, 0]):
                    for n in range(3):
                        entry = np.int64(table[corner, case, 1 + 3 * triangle + (2 - n if mirrored else n)])
                        k = z + (entry >> 5) - (corner >> 2)
                        j = i + ((entry >> 4 & 1) - (corner >> 1 & 1)) * nx + (entry >> 3 & 1) - (corner & 1)
                        code = np.int64(codes[k, j])
                        in_run = (code & (1 << SIDES_AT) - 1) >> VERTICES_AT
                        in_voxel = _ONES[code >> SIDES_AT & (1 << (entry & 7)) - 1]
                        faces[face, n] = first_vertex + before[0, k * runs + j // RUN] + in_run + in_voxel
                    face += 1


@inline
def _vote(label: int, own: int, other: int) -> int:
    """Against the background, any other label counts as outside. At a wall, only the two labels vote."""
    return int(label == own) - int((label != own) & ((other == 0) | (label == other)))


@kernel
def _place(
    start: int,
    stop: int,
    voxels: np.ndarray,
    shape: _Three,
    top: int,
    origin: int,
    offsets: np.ndarray,
    weights: np.ndarray,
    affine: np.ndarray,
    vertices: np.ndarray,
    labels: np.ndarray,
) -> None:
    nz, ny, nx = shape
    steps, reach = np.empty(offsets.shape[:2], np.int64), np.zeros(3, np.int64)
    for axis in range(3):
        for tap in range(offsets.shape[1]):
            steps[axis, tap] = (offsets[axis, tap, 2] * ny + offsets[axis, tap, 1]) * nx + offsets[
                axis, tap, 0
            ]
            for n in range(3):
                reach[n] = max(reach[n], abs(offsets[axis, tap, n]) + 1)
    for vertex in range(start, stop):
        x, y, z = int(vertices[vertex, 0]), int(vertices[vertex, 1]), int(vertices[vertex, 2])
        axis, up = labels[vertex] >> 1, labels[vertex] & 1
        own = _label(voxels, top, (z * ny + y) * nx + x)
        dx, dy, dz = int(axis == 0), int(axis == 1), int(axis == 2)
        if not up:
            x, y, z = x - dx, y - dy, z - dz
        step = 0.5  # at the volume's faces, which cut an object flat
        if min(x, y, z) >= 0 and x + dx < nx and y + dy < ny and z + dz < nz:
            low, high = (z * ny + y) * nx + x, ((z + dz) * ny + y + dy) * nx + x + dx
            other = _label(voxels, top, high if up else low)
            clear = (
                reach[0] <= x < nx - reach[0]
                and reach[1] <= y < ny - reach[1]
                and reach[2] <= z < nz - reach[2]
            )
            zero: Any = np.float32(0)
            depth = along = across = aside = zero
            for tap in range(offsets.shape[1]):
                if clear:
                    near = _label(voxels, top, low + steps[axis, tap])
                    far = _label(voxels, top, high - steps[axis, tap])
                else:
                    i, j, k = offsets[axis, tap, 0], offsets[axis, tap, 1], offsets[axis, tap, 2]
                    near = _nearest(voxels, shape, top, x + i, y + j, z + k)
                    far = _nearest(voxels, shape, top, x + dx - i, y + dy - j, z + dz - k)
                near, far = _vote(near, own, other), _vote(far, own, other)
                depth += weights[axis, tap, 0] * np.float32(near + far)
                along += weights[axis, tap, 1] * np.float32(near - far)
                across += weights[axis, tap, 2] * np.float32(near - far)
                aside += weights[axis, tap, 3] * np.float32(near - far)
            sign: Any = np.float32(1 if up else -1)
            step += formulas.crossing(sign * depth, sign * along, across, aside) - (
                sign * GAP if other else 0
            )
        px, py, pz = x + dx * step, y + dy * step, origin + z + dz * step
        for n in range(3):
            vertices[vertex, n] = affine[n, 0] * px + affine[n, 1] * py + affine[n, 2] * pz + affine[n, 3]
        labels[vertex] = own
