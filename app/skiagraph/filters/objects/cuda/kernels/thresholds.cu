// A threshold, and the range and histogram from which Otsu's method picks one. All are bound by memory.
#include "keys.cuh"
#include "quads.cuh"

extern "C" __global__ void threshold(const VALUE* values, unsigned count, VALUE low, VALUE high, unsigned char* out) {
    const size_t first = 4 * thread_number();
    if (first >= count) return;
    const auto quad = Quad<VALUE>::read(values, first, count);
    Quad<unsigned char> inside;
#pragma unroll
    for (int k = 0; k < 4; ++k) inside.voxel[k] = low <= quad.voxel[k] && quad.voxel[k] <= high;
    inside.write(out, first, count);
}

// Threads stride over the volume.
template <typename Use>
__device__ void for_finite_values(const VALUE* values, unsigned count, Use use) {
    for (size_t first = 4 * thread_number(); first < count; first += 4 * gridDim.x * blockDim.x) {
        const auto quad = Quad<VALUE>::read(values, first, count);
#pragma unroll
        for (int k = 0; k < 4; ++k) {
            const float value = quad.voxel[k];
            if (first + k < count && value - value == 0) use(value);
        }
    }
}

// The complement of the least value's key, and the greatest's key.
extern "C" __global__ void value_range(const VALUE* values, unsigned count, unsigned* highs) {
    unsigned low = 0, high = 0;
    for_finite_values(values, count, [&](float value) { low = max(low, ~key_of(value)), high = max(high, key_of(value)); });
    for (int lanes = 16; lanes; lanes /= 2) {
        low = max(low, __shfl_xor_sync(~0u, low, lanes)), high = max(high, __shfl_xor_sync(~0u, high, lanes));
    }
    if (threadIdx.x % 32 == 0) atomicMax(highs, low), atomicMax(highs + 1, high);
}

// A block counts in shared memory, for the window of bins that its y names. `scale` is the bins to two units of value.
extern "C" __global__ void otsu_histogram(
    const VALUE* values, unsigned count, const float* __restrict__ edges, int bins, float scale, unsigned* counts) {
    __shared__ unsigned window[WINDOW];
    for (int i = threadIdx.x; i < WINDOW; i += blockDim.x) window[i] = 0;
    __syncthreads();
    const float low = edges[0], high = edges[bins];
    for_finite_values(values, count, [&](float value) {
        if (value < low || value > high) return;
        int bin = fminf((value / 2 - low / 2) * scale, bins - 1);  // halves cannot overflow
        if constexpr (sizeof(VALUE) == 4) {  // the edges are rounded
            while (value < edges[bin]) --bin;
            while (bin < bins - 1 && value >= edges[bin + 1]) ++bin;
        }
        if (bin / WINDOW == blockIdx.y) atomicAdd(&window[bin % WINDOW], 1u);
    });
    __syncthreads();
    for (int i = threadIdx.x; i < WINDOW; i += blockDim.x) {
        if (window[i]) atomicAdd(&counts[blockIdx.y * WINDOW + i], window[i]);
    }
}
