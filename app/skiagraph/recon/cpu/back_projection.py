"""The twins of `kernels/back_project.cu`."""

from typing import Any

import numpy as np

from skiagraph.core.jit import kernel

TILE = 16, 4
"""Lines of voxels along x and y. They share a view's columns while those are in the cache."""

_f32: Any = np.float32
_index: Any = np.uint32  # an unsigned index needs no test for counting from the end


@kernel
def stand_up(first: int, stop: int, columns: np.ndarray, pictures: np.ndarray) -> None:
    """Transpose each picture into a border of zeros, which is one pixel wide before it and two after."""
    for view in range(first, stop):
        for top in range(0, pictures.shape[1], 16):
            for column in range(pictures.shape[2]):
                for row in range(top, min(top + 16, pictures.shape[1])):
                    columns[view, column + 1, row + 1] = pictures[view, row, column]


@kernel
def by_lines(
    first: int, stop: int, volume: np.ndarray, columns: np.ndarray, matrices: np.ndarray, by_depth: bool
) -> None:
    """For upright views, in which a line of voxels along z lies between the same two columns.

    Those are blended once. Every loop is vector code, but for the one that fetches each voxel's two rows.
    """
    (deep, high, wide), rows = volume.shape, columns.shape[2] - 3
    sums, line = np.empty((TILE[1], TILE[0], deep), np.float32), np.zeros((rows + 3, 2), np.float32)
    places, fetched = np.empty(deep, np.uint32), np.empty((deep, 2), np.float32)
    shares, counting = np.empty(deep, np.float32), np.arange(deep).astype(np.float32)
    pairs, fetched_pairs = line.reshape(-1).view(np.uint64), fetched.reshape(-1).view(np.uint64)
    flat_line, flat_fetched, flat_sums, flat = (
        line.reshape(-1),
        fetched.reshape(-1),
        sums.reshape(-1),
        columns.reshape(-1),
    )
    for tile in range(first, stop):
        top, left = divmod(tile, -(-wide // TILE[0]))
        top, left = top * TILE[1], left * TILE[0]
        down, across = min(TILE[1], high - top), min(TILE[0], wide - left)
        sums[:] = 0
        for view in range(len(matrices)):
            m = matrices[view]
            for j in range(down):
                for i in range(across):
                    x, y = left + i, top + j
                    near = 1 / (m[2, 0] * x + m[2, 1] * y + m[2, 3])
                    u = (m[0, 0] * x + m[0, 1] * y + m[0, 3]) * near + 1
                    v, dv = (m[1, 0] * x + m[1, 1] * y + m[1, 3]) * near + 1, m[1, 2] * near
                    a, b = -v / dv, (rows + 1 - v) / dv
                    low, end = int(max(np.ceil(min(a, b)), 0.0)), int(min(max(a, b) + 1, float(deep)))
                    if not (0 < u < columns.shape[1] - 2 and low < end):
                        continue
                    count, start, rise = end - low, _f32(v + low * dv), _f32(dv)
                    for k in range(count):
                        place = counting[k] * rise + start
                        places[k] = np.int32(place)
                        shares[k] = place - _f32(np.int32(place))
                    weight, ends = near * near if by_depth else 1.0, (places[0], places[count - 1])
                    one, other = _f32(weight * (1 - (u - int(u)))), _f32(weight * (u - int(u)))
                    at = np.uint64((view * columns.shape[1] + int(u)) * (rows + 3))
                    beside, lowest = at + np.uint64(rows + 3), np.uint64(min(ends))
                    for n in range(max(ends) - min(ends) + 1):
                        r = lowest + np.uint64(n)
                        s = r + np.uint64(1)
                        flat_line[r + r] = one * flat[at + r] + other * flat[beside + r]
                        flat_line[r + s] = one * flat[at + s] + other * flat[beside + s]
                    for k in range(count):
                        fetched_pairs[k] = pairs[places[k]]
                    into = np.uint64((j * TILE[0] + i) * deep + low)
                    for k in range(count):
                        upper, lower = flat_fetched[2 * k], flat_fetched[2 * k + 1]
                        flat_sums[into + np.uint64(k)] += upper + shares[k] * (lower - upper)
        for z in range(deep):
            for j in range(down):
                for i in range(across):
                    volume[z, top + j, left + i] += sums[j, i, z]


@kernel
def by_voxels(
    first: int, stop: int, volume: np.ndarray, pictures: np.ndarray, matrices: np.ndarray, by_depth: bool
) -> None:
    """For any views. It takes the rows of voxels from `first` to `stop`, counted through all slices."""
    (_, high, wide), (_, rows, columns) = volume.shape, pictures.shape
    us, vs, weights = np.empty(wide, np.float32), np.empty(wide, np.float32), np.ones(wide, np.float32)
    for view in range(len(matrices)):
        m, picture = matrices[view], pictures[view]
        for line in range(first, stop):
            z, y = divmod(line, high)
            a, b, c = (
                _f32(m[0, 1] * y + m[0, 2] * z + m[0, 3]),
                _f32(m[1, 1] * y + m[1, 2] * z + m[1, 3]),
                _f32(m[2, 1] * y + m[2, 2] * z + m[2, 3]),
            )
            da, db, dc = _f32(m[0, 0]), _f32(m[1, 0]), _f32(m[2, 0])
            for x in range(wide):
                near = _f32(1) / (c + dc * _f32(np.int32(x)))
                us[x], vs[x] = (a + da * _f32(np.int32(x))) * near, (b + db * _f32(np.int32(x))) * near
                weights[x] = near * near if by_depth else _f32(1)
            for x in range(wide):
                u, v = us[x], vs[x]
                if 0 <= u < columns - 1 and 0 <= v < rows - 1:
                    i, j, i1, j1 = _index(u), _index(v), _index(u) + _index(1), _index(v) + _index(1)
                    upper = picture[j, i] + (u - _f32(i)) * (picture[j, i1] - picture[j, i])
                    lower = picture[j1, i] + (u - _f32(i)) * (picture[j1, i1] - picture[j1, i])
                    volume[z, y, x] += weights[x] * (upper + (v - _f32(j)) * (lower - upper))
                elif -1 < u < columns and -1 < v < rows:
                    for row in range(max(int(v + 1) - 1, 0), min(int(v + 1) + 1, rows)):
                        for column in range(max(int(u + 1) - 1, 0), min(int(u + 1) + 1, columns)):
                            share = (1 - abs(u - column)) * (1 - abs(v - row))
                            volume[z, y, x] += weights[x] * share * picture[row, column]
