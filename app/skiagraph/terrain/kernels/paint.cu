// From a layer to a picture of the part of the map in view.
//   illuminate  each cell's light, from its slope and its shadow
//   resample    a tent filter as wide as a pixel, down and then across: every cell counts at any zoom, so that
//               nothing shimmers, and only window-sized images exist
//   paint       the colour of each pixel, into the target
// All are bound by memory.
#include "colour.cuh"
#include "slope.cuh"
#include "target.cuh"

extern "C" __global__ void fill(const float* __restrict__ heights, float* __restrict__ values, int rows, int columns,
                                float value) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    const size_t cell = (size_t)y * columns + x;
    if (x < columns && y < rows) values[cell] = isnan(heights[cell]) ? NO_DATA : value;
}

// The values are shadow heights, or the lit share if `lit_below` is NaN.
extern "C" __global__ void illuminate(const float* __restrict__ heights, const float* __restrict__ values,
                                      float* __restrict__ light, int rows, int columns, float per_row,
                                      float per_column, float east, float south, float up, float sun, float sky,
                                      float lit_below) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, top = (blockIdx.y * blockDim.y + threadIdx.y) * STRIP;
    auto at = [&](const float* map, int y, int x) {
        return (unsigned)x < (unsigned)columns && (unsigned)y < (unsigned)rows ? map[(size_t)y * columns + x] : NO_DATA;
    };
    float z[STRIP + 2], value[STRIP];
#pragma unroll
    for (int n = 0; n < STRIP + 2; n++) z[n] = at(heights, top + n - 1, x);
#pragma unroll
    for (int n = 0; n < STRIP; n++) value[n] = at(values, top + n, x);
#pragma unroll
    for (int n = 0; n < STRIP; n++) {
        const int y = top + n;
        const float own = z[n + 1];
        float p = rise(at(heights, y, x - 1), own, at(heights, y, x + 1)) * per_column;
        float q = rise(z[n], own, z[n + 2]) * per_row;
        float away = p * east + q * south, lit = isnan(lit_below) ? value[n] : value[n] <= lit_below;
        // The sky is brightest near the sun, which keeps the land's form inside shadows.
        float sum = sun * lit * fmaxf(0.0f, up - away) + sky * fmaxf(0.3f, 1 - 0.7f * away);
        if (x < columns && y < rows) light[(size_t)y * columns + x] = sum * rsqrtf(1 + p * p + q * q) + (own - own);
    }
}

struct Axis {
    double first, pitch;
    float radius;
    int cells;
    float bowl;
};

// The mean about one pixel, where `line[n * stride]` is cell n. No data if most of the weight has none.
__device__ inline float filtered(const float* __restrict__ line, int stride, const Axis& axis, int pixel) {
    const double centre = axis.first + pixel * axis.pitch;
    const int low = max((int)floor(centre - axis.radius) + 1, 0), high = min((int)ceil(centre + axis.radius), axis.cells);
    const float from_low = (float)(centre - low), from_middle = (float)centre - 0.5f * (axis.cells - 1);
    float sum = 0, weight = 0, whole = 0;
#pragma unroll 4
    for (int n = low; n < high; n++) {
        float value = line[(long long)n * stride], tent = axis.radius - fabsf(n - low - from_low);
        whole += tent;
        if (!isnan(value) && tent > 0) sum += tent * value, weight += tent;
    }
    return weight >= 0.5f * whole ? sum / weight + axis.bowl * from_middle * from_middle : NO_DATA;
}

extern "C" __global__ void resample_down(const float* __restrict__ map, int map_columns, int left, Axis axis,
                                         float* __restrict__ strip, int rows, int columns) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < columns && y < rows) strip[(size_t)y * columns + x] = filtered(map + left + x, map_columns, axis, y);
}

extern "C" __global__ void resample_across(const float* __restrict__ strip, int strip_columns, int left, Axis axis,
                                           float* __restrict__ image, int rows, int columns) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < columns && y < rows) image[(size_t)y * columns + x] = filtered(strip + (size_t)y * strip_columns - left, 1, axis, x);
}

extern "C" __global__ void paint(const float* __restrict__ values, const float* __restrict__ light,
                                 const uchar4* __restrict__ table, float low, float gain, Target target) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (!target.holds(x, y)) return;
    const size_t pixel = (size_t)y * target.width + x;
    const float value = values[pixel];
    uchar4 colour = table[to_byte((value - low) * gain)];
    if (light) {
        // The root stands in for the screen's gamma. Dim light is the sky's, and bluer.
        float green = sqrtf(light[pixel]), warmth = 0.36f * (__saturatef(green) - 0.91f);
        colour = scaled(colour, green * (1 + warmth), green, green * (1 - 2.4f * warmth));
    }
    target.put(x, y, isnan(value) ? make_uchar4(0, 0, 0, 0) : colour);
}
