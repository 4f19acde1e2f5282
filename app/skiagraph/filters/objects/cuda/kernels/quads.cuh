// Four voxels that move in one instruction, except at an array's end or where a view does not start on such a bound.
#pragma once

template <typename T>
struct alignas(4 * sizeof(T)) Quad {
    T voxel[4];

    __device__ static bool is_whole(const T* array, size_t first, size_t count) {
        return first + 4 <= count && (size_t)array % sizeof(Quad) == 0;
    }
    // Beyond the end, the last voxel repeats.
    __device__ static Quad read(const T* array, size_t first, size_t count) {
        if (is_whole(array, first, count)) return *(const Quad*)(array + first);
        Quad quad;
#pragma unroll
        for (int k = 0; k < 4; ++k) quad.voxel[k] = array[first + k < count ? first + k : count - 1];
        return quad;
    }
    __device__ void write(T* array, size_t first, size_t count) const {
        if (is_whole(array, first, count)) {
            *(Quad*)(array + first) = *this;
            return;
        }
#pragma unroll
        for (int k = 0; k < 4; ++k) {
            if (first + k < count) array[first + k] = voxel[k];
        }
    }
};

__device__ inline size_t thread_number() { return (size_t)blockIdx.x * blockDim.x + threadIdx.x; }
