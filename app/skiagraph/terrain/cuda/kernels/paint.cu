// From a layer to a picture of the part of the map in view.
//   resample    a tent filter as wide as a pixel, down and then across: every cell counts at any zoom, so that
//               nothing shimmers, and only window-sized images exist
//   paint       the colour of each pixel, into the target. A photo is mixed in before the light, and fills the gaps
//               of a layer that has no light
// All are bound by memory.
#include "colour.cuh"
#include "formulas.cuh"
#include "slope.cuh"
#include "target.cuh"

extern "C" __global__ void fill(const float* __restrict__ heights, const float* __restrict__ like,
                                float* __restrict__ values, int rows, int columns, float value) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    const size_t cell = (size_t)y * columns + x;
    if (x < columns && y < rows) values[cell] = heights[cell] == like[cell] ? value : NO_DATA;
}

struct Axis {
    FIELDS_OF(Axis);
};

// The mean about one pixel, where `line[n * stride]` is cell n. No data if most of the weight has none.
__device__ inline float filtered(const float* __restrict__ line, int stride, const Axis& axis, int pixel) {
    const double centre = axis.first + pixel * axis.pitch;
    const int low = max((int)floor(centre - axis.radius) + 1, 0), high = min((int)ceil(centre + axis.radius), axis.cells);
    const float from_low = (float)(centre - low);
    float sum = 0, weight = 0, whole = 0;
#pragma unroll 4
    for (int n = low; n < high; n++) {
        float value = line[(long long)n * stride], tent = axis.radius - fabsf(n - low - from_low);
        whole += tent;
        if (!isnan(value) && tent > 0) sum += tent * value, weight += tent;
    }
    return weight >= 0.5f * whole ? sum / weight : NO_DATA;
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
                                 const uchar4* __restrict__ table, float low, float gain,
                                 const uchar4* __restrict__ photo, float share, Target target) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (!target.holds(x, y)) return;
    const size_t pixel = (size_t)y * target.width + x;
    const float value = values[pixel];
    uchar4 colour = table[to_byte((value - low) * gain)];
    const uchar4 under = photo ? photo[pixel] : make_uchar4(0, 0, 0, 0);
    if (photo) {
        share *= under.w / 255.0f;
        colour = make_uchar4(to_byte(mix(colour.x, under.x, share)), to_byte(mix(colour.y, under.y, share)),
                             to_byte(mix(colour.z, under.z, share)), 255);
    }
    if (light) {
        const auto [red, green, blue] = formula::light_colour(light[pixel]);
        colour = scaled(colour, red, green, blue);
    }
    target.put(x, y, !isnan(value) ? colour : light ? make_uchar4(0, 0, 0, 0) : under);
}
