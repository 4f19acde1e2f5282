// Multi-scale contrast, the tone curve and the marker; `imaging/stages.py` says what each kernel gives.
// A thread has a pixel. Most levels of the pyramid are so small that their launch is all that they cost.
#include "formulas.cuh"
#include "pictures.cuh"
#include "target.cuh"

struct Markers {
    FIELDS_OF(Markers);
};

extern "C" __global__ void shrink(Pictures fine, Pictures coarse) {
    int x = own_column(), y = own_row();
    if (!coarse.holds(x, y)) return;
    float sum = 0;
    for (int j = 0; j < 4; ++j)
        for (int i = 0; i < 4; ++i) sum += (i % 3 ? 3 : 1) * (j % 3 ? 3 : 1) * fine.nearest(2 * x - 1 + i, 2 * y - 1 + j);
    coarse(x, y) = sum / 64;
}

// One block of 32 x 32 for each picture.
extern "C" __global__ void measure(Pictures pictures, float2* levels) {
    __shared__ float of_warps[3][32];
    float sums[3] = {};
    for (int y = threadIdx.y; y < pictures.rows; y += 32)
        for (int x = threadIdx.x; x < pictures.columns; x += 32) {
            float value = pictures(x, y), weight = formula::in_patient(value);
            sums[0] += weight, sums[1] += weight * value, sums[2] += weight * value * value;
        }
    auto of_warp = [](float sum) {
        for (int lanes = 16; lanes; lanes /= 2) sum += __shfl_xor_sync(0xffffffff, sum, lanes);
        return sum;
    };
    for (int n = 0; n < 3; ++n) of_warps[n][threadIdx.y] = of_warp(sums[n]);
    __syncthreads();
    if (threadIdx.y) return;
    for (int n = 0; n < 3; ++n) sums[n] = of_warp(of_warps[n][threadIdx.x]);
    levels[blockIdx.z] = make_float2(sums[1] / sums[0], formula::latitude(sums[1] / sums[0], sums[2] / sums[0]));
}

extern "C" __global__ void expand(Pictures fine, Pictures coarse, Pictures raised, const float2* levels, float gain, float boost,
                                  float* enhanced) {
    int x = own_column(), y = own_row();
    if (!fine.holds(x, y)) return;
    const float2 level = levels[blockIdx.z];
    const float u = x / 2.0f - 0.25f, v = y / 2.0f - 0.25f;
    const float before = coarse.pixels ? coarse.between(u, v) : level.x, after = coarse.pixels ? raised.between(u, v) : level.x;
    enhanced[fine.index(x, y)] = after + formula::band(fine(x, y) - before, gain, boost, level.y);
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
