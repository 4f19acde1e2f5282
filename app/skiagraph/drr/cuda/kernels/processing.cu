// Multi-scale contrast, the tone curve and the marker; `imaging/stages.py` says what each kernel gives.
// A thread has a pixel. The small levels of the pyramid would cost only their launches, so one block does them all.
#include "formulas.cuh"
#include "pictures.cuh"
#include "target.cuh"

struct Markers {
    FIELDS_OF(Markers);
};

struct Bands {
    FIELDS_OF(Bands);
};

__device__ inline float shrunk(const Pictures& fine, int x, int y) {
    float sum = 0;
    for (int j = 0; j < 4; ++j)
        for (int i = 0; i < 4; ++i) sum += (i % 3 ? 3 : 1) * (j % 3 ? 3 : 1) * fine.nearest(2 * x - 1 + i, 2 * y - 1 + j);
    return sum / 64;
}

__device__ inline float enlarged(const Pictures& coarse, int x, int y) { return coarse.between(x / 2.0f - 0.25f, y / 2.0f - 0.25f); }

extern "C" __global__ void shrink(Pictures fine, Pictures coarse) {
    int x = own_column(), y = own_row();
    if (coarse.holds(x, y)) coarse(x, y) = shrunk(fine, x, y);
}

template <typename Work>
__device__ inline void in_block(const Pictures& pictures, Work work) {
    for (int y = threadIdx.y; y < pictures.rows; y += 32)
        for (int x = threadIdx.x; x < pictures.columns; x += 32) work(x, y);
    __syncthreads();
}

__device__ inline float2 mean_and_spread(const Pictures& pictures) {
    __shared__ float of_warps[3][32];
    float sums[3] = {};
    in_block(pictures, [&](int x, int y) {
        float value = pictures(x, y), weight = formula::in_patient(value);
        sums[0] += weight, sums[1] += weight * value, sums[2] += weight * value * value;
    });
    auto of_warp = [](float sum) {
        for (int lanes = 16; lanes; lanes /= 2) sum += __shfl_xor_sync(0xffffffff, sum, lanes);
        return sum;
    };
    for (int n = 0; n < 3; ++n) of_warps[n][threadIdx.y] = of_warp(sums[n]);
    __syncthreads();
    for (int n = 0; n < 3; ++n) sums[n] = of_warp(of_warps[n][threadIdx.x]);
    return make_float2(sums[1] / sums[0], formula::latitude(sums[1] / sums[0], sums[2] / sums[0]));
}

// A block of 32 x 32 for each picture. `room` takes two copies of `first` for each level, and starts with the result.
extern "C" __global__ void __launch_bounds__(1024)
    small_levels(Pictures first, const __grid_constant__ Bands bands, float2* levels, float* room) {
    auto level = [&](int depth, bool raised) {
        float* pixels = room + (size_t)(2 * depth + !raised) * gridDim.z * first.rows * first.columns;
        return depth || raised ? Pictures{pixels, (first.rows - 1 >> depth) + 1, (first.columns - 1 >> depth) + 1} : first;
    };
    const float2 whole = levels[blockIdx.z] = mean_and_spread(first);
    for (int depth = 1; depth < bands.count; ++depth) {
        const Pictures fine = level(depth - 1, false), coarse = level(depth, false);
        in_block(coarse, [&](int x, int y) { coarse(x, y) = shrunk(fine, x, y); });
    }
    for (int depth = bands.count - 1; depth >= 0; --depth) {
        const Pictures fine = level(depth, false), coarse = level(depth + 1, false), raised = level(depth + 1, true);
        const bool last = depth == bands.count - 1;
        in_block(fine, [&](int x, int y) {
            float before = last ? whole.x : enlarged(coarse, x, y), after = last ? whole.x : enlarged(raised, x, y);
            level(depth, true)(x, y) = after + formula::band(fine(x, y) - before, bands.gains[depth], bands.boosts[depth], whole.y);
        });
    }
}

extern "C" __global__ void expand(Pictures fine, Pictures coarse, Pictures raised, const float2* levels, float gain, float boost,
                                  float* enhanced) {
    int x = own_column(), y = own_row();
    if (!fine.holds(x, y)) return;
    const float contrast = fine(x, y) - enlarged(coarse, x, y);
    enhanced[fine.index(x, y)] = enlarged(raised, x, y) + formula::band(contrast, gain, boost, levels[blockIdx.z].y);
}

extern "C" __global__ void frame(Target target, Pictures field, const float2* levels, const __grid_constant__ Markers markers) {
    int column = own_column(), row = own_row();
    if (!target.holds(column, row)) return;
    int x = column - (target.width - field.columns) / 2, y = row - (target.height - field.rows) / 2;
    float value = 0;
    if (x >= 0 && y >= 0 && field.holds(x, y)) {
        value = levels ? formula::brightness(field(x, y), levels[blockIdx.z].x, levels[blockIdx.z].y) : field(x, y);
        int marker = markers.of_views[blockIdx.z];
        if (marker && y < field.rows / 8) value = formula::marked(value, x, y, field.columns, field.rows, marker);
    }
    target.pixels = static_cast<float*>(target.pixels) + (size_t)blockIdx.z * target.height * target.width;
    target.put(column, row, value);
}
