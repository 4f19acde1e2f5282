// Some pictures of one size in plain memory. A block works in the picture that `blockIdx.z` names.
#pragma once
#include "structs.cuh"

struct Pictures {
    FIELDS_OF(Pictures);

    __device__ size_t index(int x, int y) const { return ((size_t)blockIdx.z * rows + y) * columns + x; }
    __device__ bool holds(int x, int y) const { return x < columns && y < rows; }
    __device__ float& operator()(int x, int y) const { return pixels[index(x, y)]; }
    __device__ float nearest(int x, int y) const { return (*this)(min(max(x, 0), columns - 1), min(max(y, 0), rows - 1)); }
    __device__ float between(float x, float y) const {
        int i = floorf(x), j = floorf(y);
        float a = nearest(i, j), b = nearest(i + 1, j), c = nearest(i, j + 1), d = nearest(i + 1, j + 1);
        float upper = fmaf(x - i, b - a, a), lower = fmaf(x - i, d - c, c);
        return fmaf(y - j, lower - upper, upper);
    }
};

__device__ inline int own_column() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int own_row() { return blockIdx.y * blockDim.y + threadIdx.y; }
