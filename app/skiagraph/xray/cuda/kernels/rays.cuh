// A pixel's ray through the voxel grid, where voxel i reaches from i to i + 1, and the part of it worth tracing.
#pragma once
#include "structs.cuh"

constexpr unsigned WARP = 0xffffffff;
constexpr int NOWHERE = 1 << 30;

// Each triple is to be multiplied by (column, row, 1). See rays.py.
struct View {
    FIELDS_OF(View);
};

struct Grid {
    FIELDS_OF(Grid);
};

struct Ray {
    float3 origin, heading;
    float mm;  // per unit of t

    __device__ float3 at(float t) const {
        return make_float3(fmaf(t, heading.x, origin.x), fmaf(t, heading.y, origin.y), fmaf(t, heading.z, origin.z));
    }
    __device__ float fastest() const { return fmaxf(fmaxf(fabsf(heading.x), fabsf(heading.y)), fabsf(heading.z)); }
    __device__ int main_axis() const { return fabsf(heading.x) == fastest() ? 0 : fabsf(heading.y) == fastest() ? 1 : 2; }
};

struct Span {
    float start, end;

    __device__ bool empty() const { return !(start < end); }
};

__device__ inline float3 at_pixel(const float3 (&m)[3], float column, float row) {
    return make_float3(fmaf(m[0].x, column, fmaf(m[1].x, row, m[2].x)), fmaf(m[0].y, column, fmaf(m[1].y, row, m[2].y)),
                       fmaf(m[0].z, column, fmaf(m[1].z, row, m[2].z)));
}

__device__ inline float length(float3 v) { return sqrtf(v.x * v.x + v.y * v.y + v.z * v.z); }

__device__ inline Ray ray_of(const View& view, int column, int row) {
    return {at_pixel(view.origin, column, row), at_pixel(view.heading, column, row),
            length(at_pixel(view.heading_mm, column, row))};
}

// A ray within a face belongs to the voxel above it.
__device__ inline void clip(Span& span, float origin, float heading, float low, float high) {
    if (heading == 0) {
        if (origin < low || origin >= high) span.end = span.start;
        return;
    }
    float inverse = 1 / heading, a = (low - origin) * inverse, b = (high - origin) * inverse;
    span = {fmaxf(span.start, fminf(a, b)), fminf(span.end, fmaxf(a, b))};
}

__device__ inline Span inside(const View& view, const Ray& ray, float3 low, float3 high) {
    Span span = {view.near, view.far};
    clip(span, ray.origin.x, ray.heading.x, low.x, high.x);
    clip(span, ray.origin.y, ray.heading.y, low.y, high.y);
    clip(span, ray.origin.z, ray.heading.z, low.z, high.z);
    return span;
}

// How many voxels one can go from `p` along every axis and still interpolate nothing but zeros.
__device__ inline int leap(const Grid& grid, float3 p) {
    unsigned x = min(max((int)p.x, 0), grid.nx - 1), y = min(max((int)p.y, 0), grid.ny - 1);
    unsigned z = min(max((int)p.z, 0), grid.nz - 1);
    unsigned columns = (grid.nx + BRICK - 1u) / BRICK, rows = (grid.ny + BRICK - 1u) / BRICK;
    return (grid.clearance[(z / BRICK * rows + y / BRICK) * columns + x / BRICK] - 1) * BRICK - 1;
}

// Closes in from both ends at once, so that the two chains of dependent loads overlap.
__device__ inline void trim(Span& span, const Ray& ray, const Grid& grid) {
    float per_voxel = 1 / ray.fastest();
    while (!span.empty()) {
        Span next = {fmaf(max(leap(grid, ray.at(span.start)), 0), per_voxel, span.start),
                     fmaf(-max(leap(grid, ray.at(span.end)), 0), per_voxel, span.end)};
        if (next.start == span.start && next.end == span.end) return;
        span = next;
    }
}

// How much of the step from `k` to `k + 1` lies between the source and the detector.
__device__ inline float overlap(float k, Span ends) { return __saturatef(ends.end - k) - __saturatef(ends.start - k); }

// Widens each thread's range of steps to the warp's.
__device__ inline void unite(int& first, int& last) {
    for (int lanes = 16; lanes; lanes /= 2) {
        first = min(first, __shfl_xor_sync(WARP, first, lanes));
        last = max(last, __shfl_xor_sync(WARP, last, lanes));
    }
}
