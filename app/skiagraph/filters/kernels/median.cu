// The median of a cube, by a network of minima and maxima with no branch (see network.py).
// A thread takes DEPTH voxels along z, which share the sorting of the planes between them.
// Bound by the rate of min and max instructions, so where the card can, a register holds voxels of two ROWS.
#include "voxels.cuh"

constexpr int WIDTH = 32, HEIGHT = 4, R = SIZE / 2;

// Two integers of up to 16 bits. Bytes are in the same order as the half-precision floats with their bits.
struct Pair {
    unsigned bits;
};

__device__ inline Pair lesser(Pair a, Pair b) {
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof(IN) == 1) {
        asm("min.f16x2 %0, %0, %1;" : "+r"(a.bits) : "r"(b.bits));
        return a;
    }
#endif
    return {IN(-1) < 0 ? __vmins2(a.bits, b.bits) : __vminu2(a.bits, b.bits)};
}

__device__ inline Pair greater(Pair a, Pair b) {
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof(IN) == 1) {
        asm("max.f16x2 %0, %0, %1;" : "+r"(a.bits) : "r"(b.bits));
        return a;
    }
#endif
    return {IN(-1) < 0 ? __vmaxs2(a.bits, b.bits) : __vmaxu2(a.bits, b.bits)};
}

extern "C" __global__ void __launch_bounds__(WIDTH * HEIGHT) median(const IN* __restrict__ in, IN* out, Grid grid) {
    const int3 corner = block_corner(grid, WIDTH, HEIGHT * ROWS, DEPTH);
    const int x = corner.x + threadIdx.x, y = corner.y + threadIdx.y * ROWS;
    if (x >= grid.nx || y >= grid.ny) return;

    int rows[SIZE + ROWS - 1], columns[SIZE], planes[DEPTH + 2 * R];
#pragma unroll
    for (int i = 0; i < SIZE + ROWS - 1; ++i) rows[i] = source_index(y + i - R, grid.ny, grid.edge) * grid.nx;
#pragma unroll
    for (int i = 0; i < SIZE; ++i) columns[i] = source_index(x + i - R, grid.nx, grid.edge);
#pragma unroll
    for (int i = 0; i < DEPTH + 2 * R; ++i) planes[i] = source_index(corner.z + i - R, grid.nz, grid.edge);

    const auto voxel = [&](int k, int j, int i) -> decltype(+IN()) {  // int or float
        if (ZERO_EDGE && (planes[k] | rows[j] | columns[i]) < 0) return 0;
        return (in + planes[k] * grid.plane())[(unsigned)(rows[j] + columns[i])];
    };
    const auto store = [&](int k, int row, IN value) {
        if (corner.z + k < grid.last && y + row < grid.ny) out[grid.at(corner.z + k, y + row, x)] = value;
    };
#if ROWS == 2
    const auto read = [&](int k, int j, int i) { return Pair{__byte_perm(voxel(k, j, i), voxel(k, j + 1, i), 0x5410)}; };
    const auto write = [&](int k, Pair pair) { store(k, 0, pair.bits), store(k, 1, pair.bits >> 16); };
#else
    const auto read = voxel;
    const auto write = [&](int k, IN value) { store(k, 0, value); };
#endif
#include "network.cuh"
}
