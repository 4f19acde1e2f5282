// Once for each terrain: the range of its heights, and the Earth's curvature. Both are bound by memory.
#include "slope.cuh"

// Each warp writes the lowest and the highest that it has seen, or NaN.
extern "C" __global__ void extremes(const float* __restrict__ heights, size_t count, float2* ends) {
    const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    float lowest = NO_DATA, highest = NO_DATA;
#pragma unroll 4
    for (size_t cell = thread; cell < count; cell += gridDim.x * blockDim.x) {
        lowest = fminf(lowest, heights[cell]), highest = fmaxf(highest, heights[cell]);
    }
    for (int distance = 16; distance; distance /= 2) {
        lowest = fminf(lowest, __shfl_xor_sync(~0u, lowest, distance));
        highest = fmaxf(highest, __shfl_xor_sync(~0u, highest, distance));
    }
    if (thread % 32 == 0) ends[thread / 32] = make_float2(lowest, highest);
}

// `falls` holds a number for each row, then one for each column.
extern "C" __global__ void curve(const float* __restrict__ heights, int rows, int columns,
                                 const float* __restrict__ falls, float* __restrict__ bent) {
    for (int y = blockIdx.x; y < rows; y += gridDim.x) {
        for (int x = threadIdx.x; x < columns; x += blockDim.x) {
            const size_t cell = (size_t)y * columns + x;
            bent[cell] = heights[cell] - falls[y] - falls[rows + x];
        }
    }
}
