// Joseph's method for views whose columns of pixels run along z, as an upright gantry's do.
//
// A column's rays then cross each plane in one upright line, so they can share its samples. A block has COLUMNS
// columns and goes through the planes, STRETCH at a time. First each thread fetches one slice's samples for one
// column, and notes their running sums. Then each ray takes from those sums all the planes in which it stays between
// the same two slices. So there is a fetch for each slice, not for each pixel.
// Bound by the texture units, or by the rate of issue where many rays share a slice.
#include "detector.cuh"
#include "rays.cuh"
#include "target.cuh"

constexpr int THREADS = COLUMNS * SLICES;

// Of the samples up to each plane: their sum, and the sum of each times its plane's place in the stretch.
using Moments = float2[STRETCH][THREADS];

// A column's way across the planes of one axis.
struct Sheet {
    bool across_x;
    float u, du;  // the place within plane k is u + k du
    float origin, per_plane;
    Span ends;

    __device__ Sheet(const View& view, const Ray& ray) : across_x(fabsf(ray.heading.x) >= fabsf(ray.heading.y)) {
        const float heading = across_x ? ray.heading.x : ray.heading.y;
        origin = across_x ? ray.origin.x : ray.origin.y, per_plane = 1 / heading;
        du = (across_x ? ray.heading.y : ray.heading.x) / heading;
        u = fmaf(0.5f - origin, du, across_x ? ray.origin.y : ray.origin.x);
        const float a = fmaf(view.near, heading, origin), b = fmaf(view.far, heading, origin);
        ends = {fminf(a, b), fmaxf(a, b)};
    }

    // A ray's height in plane 0, where slice i is at i, and its rise for each plane.
    __device__ float2 course(const Ray& ray) const {
        const float rise = ray.heading.z * per_plane;
        return {fmaf(0.5f - origin, rise, ray.origin.z - 0.5f), rise};
    }
};

__device__ inline float height(float2 course, float plane) { return fmaf(plane, course.y, course.x); }

template <typename Sampler>
__device__ inline void note_moments(Moments& moments, Sampler sample) {
    float samples[STRETCH];
#pragma unroll
    for (int i = 0; i < STRETCH; ++i) samples[i] = sample(i);
    float2 sums = {0, 0};
#pragma unroll
    for (int i = 0; i < STRETCH; ++i) moments[i][threadIdx.x] = sums = {sums.x + samples[i], fmaf(samples[i], i, sums.y)};
}

// Conversion instructions are slow, so a number is rounded down by adding this. The sum's bits then count in ones.
constexpr float WHOLE = 12582912;

// A ray's sum over a stretch that it enters at `height`. `sums` are its column's, of the slice `lowest`.
__device__ inline float integrate(const float2* sums, float lowest, float height, float rise, float per_rise) {
    const float slice = __fadd_rd(height, WHOLE), up = rise > 0, turn = rise > 0 ? 1 : -1;
    int level = __float_as_int(slice) - __float_as_int(lowest + WHOLE);
    float share = height - (slice - WHOLE), total = 0;
    // Adds the planes after `done`, up to the next crossing of a slice, and says where that was.
    const auto add_planes = [&](int done) {
        const float crossing = fminf((up - share) * per_rise, STRETCH - 1);
        const int last = __float_as_int(__fadd_rd(crossing, WHOLE)) - __float_as_int(WHOLE);
        const float2* pair = sums + min((unsigned)level, SLICES - 2u) * COLUMNS;
        float2 low = pair[last * THREADS], high = pair[last * THREADS + COLUMNS];
        if (done >= 0) {
            const float2 a = pair[done * THREADS], b = pair[done * THREADS + COLUMNS];
            low = {low.x - a.x, low.y - a.y}, high = {high.x - b.x, high.y - b.y};
        }
        total += fmaf(rise, high.y - low.y, fmaf(share, high.x - low.x, low.x));
        return last;
    };
    for (int done = add_planes(-1); done < STRETCH - 1; done = add_planes(done)) {
        __builtin_assume(done >= 0);
        share -= turn, level += rise > 0 ? 1 : -1;
    }
    return total;
}

// A block takes `rows` rows, few enough that in any stretch their rays lie within SLICES slices.
extern "C" __global__ void __launch_bounds__(THREADS, 1024 / THREADS)
    project_upright(Target target, Grid grid, Detector detector, View view, const View* views, int first_row,
                    int end_row, int rows) {
    __shared__ Moments moments;
    if (views) view = views[blockIdx.x];
    const int lane = threadIdx.x % COLUMNS, level = threadIdx.x / COLUMNS;
    const int column = blockIdx.y * COLUMNS + lane, top = first_row + blockIdx.z * rows;
    rows = min(rows, end_row - top);
    const Sheet sheet(view, ray_of(view, column, 0));
    const float2 outer[2] = {sheet.course(ray_of(view, column, top)), sheet.course(ray_of(view, column, top + rows - 1))};
    float2 courses[RAYS];
    float per_rise[RAYS], totals[RAYS] = {};
#pragma unroll
    for (int n = 0; n < RAYS; ++n) {
        courses[n] = sheet.course(ray_of(view, column, top + level + n * SLICES));
        if (fabsf(courses[n].y) < 1e-20f) courses[n].y = 1e-20f;
        per_rise[n] = 1 / courses[n].y;
    }

    const int count = sheet.across_x ? grid.nx : grid.ny, width = sheet.across_x ? grid.ny : grid.nx;
    const cudaTextureObject_t planes = sheet.across_x ? grid.planes[0] : grid.planes[1];
    for (int first = 0; first < max(grid.nx, grid.ny); first += STRETCH) {
        const float k = first, last = k + (STRETCH - 1), middle = k + STRETCH / 2;
        const float a = height(outer[0], k), b = height(outer[0], last), c = height(outer[1], k), d = height(outer[1], last);
        const float lowest = floorf(fminf(fminf(a, b), fminf(c, d)) - 0.01f), highest = fmaxf(fmaxf(a, b), fmaxf(c, d)) + 1.01f;
        const float slice = lowest + level, z = slice + 0.5f, u = fmaf(middle, sheet.du, sheet.u);
        const bool reached = slice <= highest;
        bool filled = reached && slice >= 0 && slice < grid.nz && first < count && k < sheet.ends.end &&
                      last + 1 > sheet.ends.start && u > -STRETCH && u < width + STRETCH;
        if (filled && grid.clearance) {
            filled = leap(grid, sheet.across_x ? make_float3(middle, u, z) : make_float3(u, middle, z)) <= STRETCH / 2;
        }
        if (!__syncthreads_count(filled)) continue;

        const auto place = [&](int i) { return fmaf(k + i, sheet.du, sheet.u); };
        if (!filled) {
            if (reached) note_moments(moments, [](int) { return 0.f; });
        } else if (planes && first + STRETCH <= count && k >= sheet.ends.start && last + 1 <= sheet.ends.end) {
            if (sheet.across_x) {
                note_moments(moments, [&](int i) { return tex2DLayered<float>(grid.planes[0], place(i), z, first + i); });
            } else {
                note_moments(moments, [&](int i) { return tex2DLayered<float>(grid.planes[1], place(i), z, first + i); });
            }
        } else {
            note_moments(moments, [&](int i) {
                const float plane = k + i + 0.5f, x = sheet.across_x ? plane : place(i), y = sheet.across_x ? place(i) : plane;
                return tex3D<float>(grid.volume, x, y, z) * overlap(k + i, sheet.ends);
            });
        }
        __syncthreads();
#pragma unroll
        for (int n = 0; n < RAYS; ++n) {
            if (level + n * SLICES < rows) totals[n] += integrate(&moments[0][lane], lowest, height(courses[n], k), courses[n].y, per_rise[n]);
        }
    }
    target.pixels = static_cast<float*>(target.pixels) + (size_t)view.number * target.height * target.width;
#pragma unroll
    for (int n = 0; n < RAYS; ++n) {
        const int row = top + level + n * SLICES;
        if (row >= top + rows || column >= target.width) return;
        const float sum = totals[n] * (ray_of(view, column, row).mm * fabsf(sheet.per_plane));
        target.put(column, row, detect(detector, sum, view.number, row * target.width + column));
    }
}
