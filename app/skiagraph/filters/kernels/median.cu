// The median of a cube, by a network of minima and maxima with no branch (see network.py).
// A thread takes DEPTH voxels along z, which share the sorting of the planes between them.
// Bound by the rate of min and max instructions.
#include "voxels.cuh"

constexpr int WIDTH = 32, HEIGHT = 4, R = SIZE / 2;

extern "C" __global__ void __launch_bounds__(WIDTH * HEIGHT) median(const IN* __restrict__ in, IN* out, Grid grid) {
    using Value = decltype(+IN());  // int or float
    const int3 corner = block_corner(grid, WIDTH, HEIGHT, DEPTH);
    const int x = corner.x + threadIdx.x, y = corner.y + threadIdx.y;
    if (x >= grid.nx || y >= grid.ny) return;

    int rows[SIZE], columns[SIZE], planes[DEPTH + 2 * R];
#pragma unroll
    for (int i = 0; i < SIZE; ++i) {
        rows[i] = source_index(y + i - R, grid.ny, grid.edge) * grid.nx;
        columns[i] = source_index(x + i - R, grid.nx, grid.edge);
    }
#pragma unroll
    for (int i = 0; i < DEPTH + 2 * R; ++i) planes[i] = source_index(corner.z + i - R, grid.nz, grid.edge);

    const auto read = [&](int k, int j, int i) -> Value {
        if (ZERO_EDGE && (planes[k] | rows[j] | columns[i]) < 0) return 0;
        return (in + planes[k] * grid.plane())[(unsigned)(rows[j] + columns[i])];
    };
    const auto write = [&](int k, Value value) {
        if (corner.z + k < grid.last) out[grid.at(corner.z + k, y, x)] = value;
    };
#include "network.cuh"
}
