// What the workspace shows, all drawn from device memory: slices, the 3D view and the histogram.
// The voxel type is a run-time choice that all threads share, so that one compilation serves every volume.
// cpu/view.py has the same arithmetic.
#include "view.cuh"

extern "C" __global__ void slice(
    Target target, Voxels original, Cut before, Voxels result, Cut after, int wiped, float gain, float offset, float minus) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (!target.holds(x, y)) return;
    if (x < wiped) return target.put(x, y, fmaf(gain, before.value(original, x, y), offset));
    const float value = after.value(result, x, y);
    target.put(x, y, minus ? value + minus * before.value(original, x, y) : value);
}

// Hand each finite value of `voxels` (less `minus`, if there is one) to one thread of the grid.
template <typename Visit>
__device__ inline void for_finite(const Voxels& voxels, const Voxels& minus, size_t count, const Visit& visit) {
#pragma unroll 4
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        const float value = minus.data ? voxels[i] - minus[i] : voxels[i];
        if (isfinite(value)) visit(value);
    }
}

// Both bounds are kept as the greatest of some keys that start at zero: of -value, and of value.
extern "C" __global__ void extremes(Voxels voxels, Voxels minus, size_t count, unsigned* bounds) {
    const auto key = [](float value) { return __float_as_uint(value) ^ (__float_as_int(value) >> 31 | 0x80000000u); };
    unsigned keys[2] = {};
    for_finite(voxels, minus, count, [&](float value) {
        keys[0] = max(keys[0], key(-value)), keys[1] = max(keys[1], key(value));
    });
    for (int i = 0; i < 2; ++i) {
        for (int lane = 16; lane; lane /= 2) keys[i] = max(keys[i], __shfl_xor_sync(~0u, keys[i], lane));
        if (threadIdx.x % 32 == 0) atomicMax(bounds + i, keys[i]);
    }
}

extern "C" __global__ void histogram(
    Voxels voxels, Voxels minus, size_t count, float start, float width, unsigned long long* counts) {
    __shared__ unsigned own[BINS];
    for (int i = threadIdx.x; i < BINS; i += blockDim.x) own[i] = 0;
    __syncthreads();
    // A run in one bin is added at once, since a background would have all threads queue for it.
    int bin = 0, run = 0;
    for_finite(voxels, minus, count, [&](float value) {
        const int next = fminf(fmaxf((value - start) * (1 / width), 0), BINS - 1);
        if (next != bin) atomicAdd(own + bin, run), bin = next, run = 0;
        ++run;
    });
    atomicAdd(own + bin, run);
    __syncthreads();
    for (int i = threadIdx.x; i < BINS; i += blockDim.x) {
        if (own[i]) atomicAdd(counts + i, (unsigned long long)own[i]);
    }
}

// Copy the volume into the 3D view's 16-bit texture. A thread takes FILL_DEPTH cells along z.
extern "C" __global__ void fill_block(
    cudaSurfaceObject_t block, Voxels voxels, Grid grid, int3 factor, float low, float span) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    const int first = blockIdx.z * FILL_DEPTH;
    if (x * factor.x >= grid.nx || y * factor.y >= grid.ny) return;
    float tops[FILL_DEPTH];
#pragma unroll
    for (int k = 0; k < FILL_DEPTH; ++k) tops[k] = low;
    for (int dz = 0; dz < factor.z; ++dz) {
        for (int row = y * factor.y; row < min((y + 1) * factor.y, grid.ny); ++row) {
#pragma unroll 1
            for (int column = x * factor.x; column < min((x + 1) * factor.x, grid.nx); ++column) {
#pragma unroll
                for (int k = 0; k < FILL_DEPTH; ++k) {
                    tops[k] = fmaxf(tops[k], voxels[grid.at(min((first + k) * factor.z + dz, grid.nz - 1), row, column)]);
                }
            }
        }
    }
#pragma unroll
    for (int k = 0; k < FILL_DEPTH; ++k) {
        if ((first + k) * factor.z >= grid.nz) return;
        surf3Dwrite(rounded<uint16>((tops[k] - low) * (65535 / span)), block, 2 * x, y, first + k);
    }
}

struct Ray : Span {
    cudaTextureObject_t block;

    __device__ Ray(cudaTextureObject_t block, const Rays& rays, int x, int y) : Span(rays, x, y), block(block) {}

    // At the n-th sample, or one cell from it along an axis.
    __device__ float value(float n, int axis = -1, float shift = 0) const {
        float at[3];
        for (int i = 0; i < 3; ++i) at[i] = along(i, n) + (i == axis ? shift : 0);
        return tex3D<float>(block, at[0], at[1], at[2]);
    }

    __device__ float brightness(float n) const {
        float facing = 0, squared = 1e-20f;
#pragma unroll
        for (int i = 0; i < 3; ++i) {
            const float slope = (value(n, i, 1) - value(n, i, -1)) * rays.per_length[i];
            facing += slope * rays.light[i], squared += slope * slope;
        }
        return formula::brightness(facing, squared);
    }
};

// Both views are bound by the texture units: one trilinear fetch a sample.
extern "C" __global__ void maximum_intensity(
    Target target, cudaTextureObject_t block, Rays rays, float low, float span, float) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (!target.holds(x, y)) return;
    const Ray ray(block, rays, x, y);
    float top = 0;
#pragma unroll 8
    for (int n = 0; n < ray.samples(); ++n) top = fmaxf(top, ray.value(n));
    target.put(x, y, ray.samples() ? low + top * span : __uint_as_float(0x7fc00000u));
}

extern "C" __global__ void shaded(Target target, cudaTextureObject_t block, Rays rays, float, float, float threshold) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (!target.holds(x, y)) return;
    const Ray ray(block, rays, x, y);
    float clear = 1, light = 0, previous = threshold;
    for (int n = 0; n < ray.samples() && clear > 0.02f; ++n) {
        const float value = ray.value(n);
        if (value > threshold) {
            const float back = n ? formula::back_to_crossing(value, previous, threshold) : 0;
            const float taken = clear * formula::absorbed(value, threshold, rays.step_length);
            light += taken * (n ? ray.brightness(n - back) : 0.6f), clear -= taken;
        }
        previous = value;
    }
    const auto [shade, alpha] = formula::shade_and_alpha(light, clear);
    target.put(x, y, make_uchar4(rounded<uint8>(255 * shade), rounded<uint8>(240 * shade),
                                 rounded<uint8>(214 * shade), rounded<uint8>(255 * alpha)));
}
