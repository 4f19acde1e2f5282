// One thread traces one pixel's ray, by the function that METHOD names.
// A warp is a tile of 8 x 4 pixels and steps in unison, so that its fetches fall in a few cache sectors.
// joseph and march are bound by the texture units: four bilinear or two trilinear fetches a clock in each
// multiprocessor. siddon is bound by its arithmetic, and linear by how many sectors a warp touches.
// Samples lie where they would if nothing were skipped, and are added in order, so skipping changes no bit.
#include "detector.cuh"
#include "rays.cuh"
#include "target.cuh"

enum Projection { xray, maximum, mean };

// With SPLIT, what samples exceed the knee by is summed too. That tells bone from water, for no further fetch.
struct Sums {
    float all = 0, excess = 0;

    __device__ void gather(const Grid& grid, float sample, float weight) {
        all = PROJECTION != maximum ? fmaf(sample, weight, all) : weight > 0 ? fmaxf(all, sample) : all;
        if (SPLIT) excess = fmaf(fmaxf(sample - grid.knee, 0.0f), weight, excess);
    }
    __device__ Sums finish(float mm_per_weight) const {
        return PROJECTION == maximum ? *this : Sums{all * mm_per_weight, excess * mm_per_weight};
    }
    __device__ Sums operator+(Sums other) const { return {all + other.all, excess + other.excess}; }
};

template <int AXIS>
__device__ inline float3 axis_last(float3 v) {
    return AXIS == 0 ? make_float3(v.y, v.z, v.x) : AXIS == 1 ? make_float3(v.x, v.z, v.y) : v;
}

// Adds up the planes across one axis, for the threads that are `chosen`.
template <int AXIS>
__device__ inline Sums across_planes(const Grid& grid, const Ray& ray, Span span, Span ends, bool chosen) {
    if (!__any_sync(WARP, chosen)) return {};
    float3 origin = axis_last<AXIS>(ray.origin), heading = axis_last<AXIS>(ray.heading);
    auto along = [&](Span s) {
        float a = fmaf(s.start, heading.z, origin.z), b = fmaf(s.end, heading.z, origin.z);
        return Span{fminf(a, b), fmaxf(a, b)};
    };
    int count = AXIS == 0 ? grid.nx : AXIS == 1 ? grid.ny : grid.nz;
    int first = chosen ? max((int)along(span).start, 0) : NOWHERE;
    int last = chosen ? min((int)along(span).end, count - 1) : -NOWHERE;
    unite(first, last);
    if (!chosen) return {};

    ends = along(ends);
    float du = heading.x / heading.z, dv = heading.y / heading.z;
    float u = fmaf(0.5f - origin.z, du, origin.x), v = fmaf(0.5f - origin.z, dv, origin.y);
    Sums result;
    float k = first;
    if (grid.planes[AXIS]) {
#pragma unroll 8
        for (int plane = first; plane <= last; ++plane, ++k) {
            float sample = tex2DLayered<float>(grid.planes[AXIS], fmaf(k, du, u), fmaf(k, dv, v), plane);
            result.gather(grid, sample, overlap(k, ends));
        }
    } else {
#pragma unroll 4
        for (int plane = first; plane <= last; ++plane, ++k) {
            float a = fmaf(k, du, u), b = fmaf(k, dv, v), c = k + 0.5f;
            float sample = tex3D<float>(grid.volume, AXIS == 0 ? c : a, AXIS == 0 ? a : AXIS == 1 ? c : b, AXIS == 2 ? c : b);
            result.gather(grid, sample, overlap(k, ends));
        }
    }
    return result.finish(ray.mm / fabsf(heading.z));
}

// One bilinear sample in each voxel plane across the ray's main axis.
__device__ inline Sums joseph(const Grid& grid, const Ray& ray, Span span, Span ends) {
    int axis = span.empty() ? -1 : ray.main_axis();
    Sums result = across_planes<0>(grid, ray, span, ends, axis == 0);
    result = result + across_planes<1>(grid, ray, span, ends, axis == 1);
    return result + across_planes<2>(grid, ray, span, ends, axis == 2);
}

// Steps of one voxel's length.
template <typename Sampler>
__device__ inline Sums evenly(const Grid& grid, const Ray& ray, Span span, Span ends, Sampler sample) {
    float pace = length(ray.heading), step = 1 / pace;
    int first = span.empty() ? NOWHERE : (int)floorf(span.start * pace);
    int last = span.empty() ? -NOWHERE : (int)floorf(span.end * pace);
    unite(first, last);
    if (span.empty()) return {};

    ends = {ends.start * pace, ends.end * pace};
    Ray steps = {ray.at(step / 2), make_float3(ray.heading.x * step, ray.heading.y * step, ray.heading.z * step), 0};
    Sums result;
    float k = first;
#pragma unroll 16
    for (int i = first; i <= last; ++i, ++k) result.gather(grid, sample(steps.at(k)), overlap(k, ends));
    return result.finish(ray.mm * step);
}

__device__ inline Sums march(const Grid& grid, const Ray& ray, Span span, Span ends) {
    return evenly(grid, ray, span, ends, [&](float3 p) { return tex3D<float>(grid.volume, p.x, p.y, p.z); });
}

__device__ inline Sums linear(const Grid& grid, const Ray& ray, Span span, Span ends) {
    return evenly(grid, ray, span, ends, [&](float3 p) {
        unsigned x = __float2int_rd(p.x), y = __float2int_rd(p.y), z = __float2int_rd(p.z);
        bool within = x < grid.nx && y < grid.ny && z < grid.nz;
        return within ? (float)static_cast<const TEXEL*>(grid.linear)[(size_t)(z * grid.ny + y) * grid.nx + x] : 0.0f;
    });
}

// A ray's way through the faces across one axis. Each crossing is computed afresh, so no error builds up.
struct Faces {
    float origin, inverse, half, centre, next;

    __device__ Faces(float origin, float heading, float t)
        : origin(origin), inverse(1 / heading), half(copysignf(0.5f, heading)), centre(floorf(fmaf(t, heading, origin)) + 0.5f) {
        next = heading == 0 ? 3e38f : (centre + half - origin) * inverse;
    }
    __device__ void pass(float t) {
        if (next <= t) {
            centre += 2 * half;
            next = (centre + half - origin) * inverse;
        }
    }
};

// The exact length in each voxel. A fetch at a texel's centre interpolates nothing.
__device__ inline Sums siddon(const Grid& grid, const Ray& ray, Span span, Span) {
    if (span.empty()) return {};
    float t = span.start;
    Sums result;
    Faces x(ray.origin.x, ray.heading.x, t), y(ray.origin.y, ray.heading.y, t), z(ray.origin.z, ray.heading.z, t);
    while (t < span.end) {
#pragma unroll
        for (int i = 0; i < 4; ++i) {  // so that four fetches are under way; those past the end weigh nothing
            float next = fmaxf(t, fminf(fminf(x.next, y.next), fminf(z.next, span.end)));
            result.gather(grid, tex3D<float>(grid.volume, x.centre, y.centre, z.centre), next - t);
            t = next;
            x.pass(t), y.pass(t), z.pass(t);
        }
    }
    return result.finish(ray.mm);
}

// The whole warp must call this together.
__device__ inline Sums trace(const Grid& grid, const View& view, const Detector& detector, int column, int row) {
    Ray ray = ray_of(view, column, row);
    // Interpolated values fade out half a voxel beyond the grid.
    float3 low = make_float3(-FRINGE, -FRINGE, -FRINGE);
    Span span = inside(view, ray, low, make_float3(grid.nx + FRINGE, grid.ny + FRINGE, grid.nz + FRINGE));
    if (grid.clearance) trim(span, ray, grid);
    Sums result = METHOD(grid, ray, span, {view.near, view.far});
    if (PROJECTION != mean) return result;
    Span box = inside(view, ray, detector.crop_low, detector.crop_high);
    return {box.empty() ? 0 : fminf(fmaxf(result.all / ((box.end - box.start) * ray.mm), detector.lowest), detector.highest)};
}

// Traces `views`, or without them `view`. Blocks that run together have the same tile of similar views, so that
// a voxel that one brings into the L2 cache serves the others.
extern "C" __global__ void __launch_bounds__(1024)
    project(Target target, Grid grid, Detector detector, View view, const View* views, int first_row) {
    if (views) view = views[blockIdx.x];
    // A block is (32 lanes, warps across, warps down). The texture unit takes four lanes at a time, and filters
    // in 3D a quarter faster if their pixels form a row than if they form a square.
    int column = (blockIdx.y * blockDim.y + threadIdx.y) * 8 + threadIdx.x % 8;
    int row = first_row + (blockIdx.z * blockDim.z + threadIdx.z) * 4 + threadIdx.x / 8;
    Sums result = trace(grid, view, detector, column, row);
    if (!target.holds(column, row)) return;
    const size_t before = (size_t)view.number * target.height * target.width;
    const unsigned pixel = row * target.width + column;
    target.pixels = static_cast<float*>(target.pixels) + before;
    target.put(column, row, detect(detector, result.all, view.number, pixel));
    if (SPLIT) detector.excess[before + pixel] = result.excess * detector.gain;
}
