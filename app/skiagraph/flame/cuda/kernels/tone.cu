// From histogram to pixels: log density, density estimation, the spatial filter along each axis, and gamma.
// The numbers come from tone.py. Blocks are 32 threads wide. All but `estimate` are bound by memory.
#include "cells.cuh"
#include "formulas.cuh"
#include "target.cuh"

struct Density {
    FIELDS_OF(Density);
};

struct Gamma {
    FIELDS_OF(Gamma);
};

// By one weight for colour, and one for alpha.
__device__ inline void add_scaled(float4& sum, float2 weights, float4 value) {
    sum = make_float4(fmaf(weights.x, value.x, sum.x), fmaf(weights.x, value.y, sum.y), fmaf(weights.x, value.z, sum.z),
                      fmaf(weights.y, value.w, sum.w));
}

// With `levels`, it also finds each cell's blur, and the farthest reach in each run of 32 cells.
extern "C" __global__ void log_density(Cells cells, int columns, int rows, float unit, Density density,
                                       const float4* levels, int last_level, float4* values, float2* blurs,
                                       int* reaches, Tally* tally) {
    const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    const size_t cell = (size_t)y * columns + x;
    const bool inside = x < columns && y < rows;
    const float4 sums = inside ? cells.read(cell) : make_float4(0, 0, 0, 0);
    float4 value = make_float4(0, 0, 0, 0), level = make_float4(0, -1, 1, -1);
    if (sums.w > 0) {
        if (levels) {
            float near = 0;
            for (int j = max(y - density.window, 0); j <= min(y + density.window, rows - 1); j++) {
                for (int i = max(x - density.window, 0); i <= min(x + density.window, columns - 1); i++) {
                    near += cells.read((size_t)j * columns + i).w;
                }
            }
            level = levels[(int)fminf(formula::blur_level(density, near / unit), last_level)];
        }
        const float scale = level.z * formula::log_density(density, sums.w / unit) / sums.w;
        value = make_float4(scale * density.tint[0] * sums.x, scale * density.tint[1] * sums.y,
                            scale * density.tint[2] * sums.z, scale * sums.w);
    }
    if (inside) values[cell] = value;
    if (levels) {
        int reach = level.w;
        for (int distance = 16; distance; distance /= 2) reach = max(reach, __shfl_xor_sync(~0u, reach, distance));
        if (inside) blurs[cell] = make_float2(level.x, level.y);
        if (inside && threadIdx.x == 0) reaches[y * gridDim.x + blockIdx.x] = reach;
    }
    const int lit = __syncthreads_count(sums.w > 0);
    if (lit && threadIdx.x == 0 && threadIdx.y == 0 && tally->lit < 64) atomicAdd(&tally->lit, lit);
}

// The radius belongs to the cell that gives, so each cell that takes must ask all that might reach it. A thread
// takes for a column of STACK cells, so that one load serves them all, and a warp skips what `reaches` rules
// out. Bound by arithmetic while hits are few; where they are many it is a copy.
extern "C" __global__ void estimate(const float4* __restrict__ values, const float2* __restrict__ blurs,
                                    const int* __restrict__ reaches, int columns, int rows, int widest,
                                    int first_block, float4* blurred) {
    const int runs = (columns + 31) / 32, block = first_block + blockIdx.x, run = block % runs;
    const int x = run * 32 + threadIdx.x, top = (block / runs * blockDim.y + threadIdx.y) * STACK;
    const int runs_away = (widest + 31) / 32;
    const int lowest = min(top + STACK - 1 + widest, rows - 1);
    float4 sums[STACK] = {};
    for (int first = max(top - widest, 0); first <= lowest; first += 32) {
        // Each lane finds how far to look along one of the next 32 rows.
        const int row = first + threadIdx.x, gap = max(max(top - row, row - (top + STACK - 1)), 0);
        int reach = -1;
        for (int other = max(run - runs_away, 0); other <= min(run + runs_away, runs - 1); other++) {
            const int theirs = row <= lowest ? reaches[row * runs + other] : -1;
            if (theirs > 32 * (abs(other - run) - 1)) reach = max(reach, theirs);
        }
        if (reach >= gap) reach = min(reach, (int)sqrtf((reach + 1.0f) * (reach + 1) - gap * gap + 0.5f));
        else reach = -1;

        for (unsigned busy = __ballot_sync(~0u, reach >= 0); busy; busy &= busy - 1) {
            const int y = first + __ffs(busy) - 1, span = __shfl_sync(~0u, reach, y - first);
            float down[STACK], down_marked[STACK];
#pragma unroll
            for (int k = 0; k < STACK; k++) {
                down[k] = (top + k - y) * (top + k - y);
                down_marked[k] = fmaxf(down[k], 0.5f);
            }
            // Columns, not offsets: NVRTC 13.0 loses a sign in the trip count of a loop from max(-span, -x).
            const int left = max(x - span, 0), right = min(x + span, columns - 1);
            const size_t cell = (size_t)y * columns;
            float offset = left - x;
#pragma unroll 2
            for (int i = left; i <= right; i++, offset++) {
                const float2 blur = blurs[cell + i];
                const float4 value = values[cell + i];
                const float across = offset * offset, room = blur.y - fmaxf(across, 0.5f);
#pragma unroll
                for (int k = 0; k < STACK; k++) {
                    const float weight = exp2f(fmaf(blur.x, down[k], blur.x * across));
                    const float kept = down_marked[k] <= room ? weight : 0;
                    add_scaled(sums[k], make_float2(kept, kept), value);
                }
            }
        }
    }
#pragma unroll
    for (int k = 0; k < STACK; k++) {
        if (x < columns && top + k < rows) blurred[(size_t)(top + k) * columns + x] = sums[k];
    }
}

// Colour from 0 to 255, or beyond in linear light, and alpha from 0 to 1.
__device__ float4 expose(float4 light, const Gamma& gamma) {
    const float plain[] = {fmaxf(light.x, 0), fmaxf(light.y, 0), fmaxf(light.z, 0)};
    const float brightest = fmaxf(plain[0], fmaxf(plain[1], plain[2]));
    const auto [alpha, gain] = formula::opacity(gamma, light.w);
    float colour[3];
    for (int k = 0; k < 3; k++) colour[k] = formula::channel(gamma, plain[k], brightest, alpha, gain, gamma.background[k]);
    const auto [red, green, blue] = formula::saturated(gamma, colour[0], colour[1], colour[2]);
    const auto curved = [&](int channel, float level) {
        if (!gamma.curved) return formula::decoded(gamma, level);
        const int entry = min((int)level, 254);
        const float low = gamma.curves[256 * channel + entry], high = gamma.curves[256 * channel + entry + 1];
        return formula::decoded(gamma, fmaf(level - entry, high - low, low) / 256);
    };
    return make_float4(curved(0, red), curved(1, green), curved(2, blue), gamma.transparent ? alpha : 1);
}

struct Filter {
    FIELDS_OF(Filter);
};

extern "C" __global__ void filter_rows(const float4* __restrict__ values, int columns, int rows, Filter filter,
                                       const __grid_constant__ Gamma gamma, float4* narrowed, int width) {
    const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= rows) return;
    const float4* source = values + (size_t)y * columns + filter.first + x * filter.supersample;
    float4 sum = make_float4(0, 0, 0, 0);
    for (int i = 0; i < filter.count; i++) {
        add_scaled(sum, filter.taps[i], filter.early_clip ? expose(source[i], gamma) : source[i]);
    }
    narrowed[(size_t)y * width + x] = sum;
}

// Filters the columns. With `deep`, it writes there, and not to the target: 16 bits, or floats of linear light.
extern "C" __global__ void tone_map(const float4* __restrict__ narrowed, Filter filter,
                                    const __grid_constant__ Gamma gamma, Target target, void* deep) {
    const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (!target.holds(x, y)) return;
    const float4* source = narrowed + (size_t)(filter.first + y * filter.supersample) * target.width + x;
    float4 pixel = make_float4(0, 0, 0, 0);
    for (int i = 0; i < filter.count; i++) add_scaled(pixel, filter.taps[i], source[(size_t)i * target.width]);
    if (!filter.early_clip) pixel = expose(pixel, gamma);
    const size_t place = (size_t)y * target.width + x;
    if (gamma.linear) {
        const float alpha = gamma.transparent ? __saturatef(pixel.w) : 1;
        static_cast<float4*>(deep)[place] = make_float4(fmaxf(pixel.x, 0) / 255, fmaxf(pixel.y, 0) / 255, fmaxf(pixel.z, 0) / 255, alpha);
        return;
    }
    const auto level = [&](float value) { return (int)(fminf(fmaxf(value, 0), 255) * (deep ? 256 : 1)); };
    const int alpha = (gamma.transparent ? __saturatef(pixel.w) : 1) * (deep ? 65535 : 255);
    if (deep) static_cast<ushort4*>(deep)[place] = make_ushort4(level(pixel.x), level(pixel.y), level(pixel.z), alpha);
    else target.put(x, y, make_uchar4(level(pixel.x), level(pixel.y), level(pixel.z), alpha));
}
