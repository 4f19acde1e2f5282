// The picture of `joseph` with its derivatives by six motions, and its transpose. A thread has one ray.
// Three bilinear fetches give a sample and both its slopes, so `differentiate` is bound by the texture units as
// `joseph` is. `transpose` is bound by its four atomic adds for each sample.
#include "formulas.cuh"
#include "rays.cuh"

struct Motions {
    FIELDS_OF(Motions);
};

// A ray as it crosses the planes across its main axis, which is the last of (u, v, w).
struct Crossing {
    int axis, first, last;
    float3 origin, heading;
    float u, v, du, dv, scale;
    Span ends;

    __device__ float3 sorted(float3 p) const { return axis == 0 ? make_float3(p.y, p.z, p.x) : axis == 1 ? make_float3(p.x, p.z, p.y) : p; }
    __device__ float3 unsorted(float a, float b, float c) const {
        return axis == 0 ? make_float3(c, a, b) : axis == 1 ? make_float3(a, c, b) : make_float3(a, b, c);
    }
    __device__ Span along(Span s) const {
        float a = fmaf(s.start, heading.z, origin.z), b = fmaf(s.end, heading.z, origin.z);
        return {fminf(a, b), fmaxf(a, b)};
    }

    // The whole warp must call this together.
    __device__ Crossing(const Grid& grid, const View& view, const Ray& ray) {
        Span span = inside(view, ray, make_float3(-0.5f, -0.5f, -0.5f), make_float3(grid.nx + 0.5f, grid.ny + 0.5f, grid.nz + 0.5f));
        if (grid.clearance) trim(span, ray, grid);
        axis = ray.main_axis(), origin = sorted(ray.origin), heading = sorted(ray.heading);
        first = span.empty() ? NOWHERE : (int)along(span).start, last = span.empty() ? -NOWHERE : (int)along(span).end;
        unite(first, last);
        first = max(first, 0), last = span.empty() ? -1 : min(last, (axis == 0 ? grid.nx : axis == 1 ? grid.ny : grid.nz) - 1);
        du = heading.x / heading.z, dv = heading.y / heading.z;
        u = fmaf(0.5f - origin.z, du, origin.x), v = fmaf(0.5f - origin.z, dv, origin.y);
        scale = ray.mm / fabsf(heading.z), ends = along({view.near, view.far});
    }

    // From the first of the two texels, in the 8 bits of a fraction that the texture units keep.
    static __device__ float rounded(float place) { return place - 0.5f + 0xc000p0f - 0xc000p0f; }
};

__device__ inline int own_column() { return blockIdx.y * 16 + threadIdx.y % 2 * 8 + threadIdx.x % 8; }
__device__ inline int own_row(int first_row) { return first_row + blockIdx.z * 8 + threadIdx.y / 2 * 4 + threadIdx.x / 8; }
__device__ inline float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

struct Slopes {
    float value = 0, u = 0, v = 0, u_moment = 0, v_moment = 0;

    template <typename Fetch>
    __device__ void gather(const Crossing& ray, Fetch fetch) {
        float k = ray.first;
#pragma unroll 4
        for (int plane = ray.first; plane <= ray.last; ++plane, ++k) {
            const float x = fmaf(k, ray.du, ray.u), y = fmaf(k, ray.dv, ray.v), a = Crossing::rounded(x), b = Crossing::rounded(y);
            // Slopes jump at a cell's faces, so the cell is chosen before rounding.
            const float left = floorf(x - 0.5f), top = floorf(y - 0.5f), farther = top + (b - top < 0.5f), weight = overlap(k, ray.ends);
            const float before = fetch(left + 0.5f, b + 0.5f, plane, k), after = fetch(left + 1.5f, b + 0.5f, plane, k);
            const float sample = fmaf(a - left, after - before, before), across = weight * (after - before);
            const float down = weight * __fdividef(fetch(a + 0.5f, farther + 0.5f, plane, k) - sample, farther - b);
            value = fmaf(weight, sample, value), u += across, v += down;
            u_moment = fmaf(k, across, u_moment), v_moment = fmaf(k, down, v_moment);
        }
    }
};

// `pictures` is (7, views, rows, columns), with `stride` from one of the seven to the next.
extern "C" __global__ void differentiate(Grid grid, const View* views, Motions motions, float gain, float* pictures,
                                         unsigned long long stride, int rows, int columns, int first_row) {
    const int column = own_column(), row = own_row(first_row);
    const Ray ray = ray_of(views[blockIdx.x], column, row);
    const Crossing crossing(grid, views[blockIdx.x], ray);
    if (column >= columns || row >= rows) return;
    Slopes sums;
    bool layered = false;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        if (axis != crossing.axis || !grid.planes[axis]) continue;
        sums.gather(crossing, [&](float a, float b, int plane, float) { return tex2DLayered<float>(grid.planes[axis], a, b, plane); });
        layered = true;
    }
    if (!layered) {
        sums.gather(crossing, [&](float a, float b, int, float k) {
            const float3 p = crossing.unsorted(a, b, k + 0.5f);
            return tex3D<float>(grid.volume, p.x, p.y, p.z);
        });
    }
    const auto by = formula::by_ray(sums.value, sums.u, sums.v, sums.u_moment, sums.v_moment, crossing.origin.z, crossing.du,
                                    crossing.dv, crossing.heading.z);
    const float3 by_origin = crossing.unsorted(by._0, by._1, by._2), by_heading = crossing.unsorted(by._3, by._4, by._5);
    float* pixel = pictures + ((size_t)blockIdx.x * rows + row) * columns + column;
    *pixel = gain * crossing.scale * sums.value;
#pragma unroll
    for (int n = 0; n < 6; ++n) {
        const float3(&m)[4] = motions.columns[n];
        const float3 o = ray.origin, h = ray.heading;
        const float slope = dot(m[0], by_origin) * o.x + dot(m[1], by_origin) * o.y + dot(m[2], by_origin) * o.z + dot(m[3], by_origin) +
                            dot(m[0], by_heading) * h.x + dot(m[1], by_heading) * h.y + dot(m[2], by_heading) * h.z;
        pixel[(n + 1) * stride] = gain * crossing.scale * slope;
    }
}

extern "C" __global__ void transpose(Grid grid, const View* views, float* voxels, const float* pictures, int rows, int columns,
                                     int first_row) {
    const int column = own_column(), row = own_row(first_row);
    const Crossing ray(grid, views[blockIdx.x], ray_of(views[blockIdx.x], column, row));
    if (column >= columns || row >= rows) return;
    const float value = ray.scale * pictures[((size_t)blockIdx.x * rows + row) * columns + column];
    const float3 counts = ray.sorted(make_float3(grid.nx, grid.ny, grid.nz));
    const size_t slice = (size_t)grid.nx * grid.ny, right = ray.axis ? 1 : grid.nx, down = ray.axis == 2 ? grid.nx : slice;
    const size_t deeper = ray.axis == 0 ? 1 : ray.axis == 1 ? grid.nx : slice;
    float k = ray.first;
    for (int plane = ray.first; plane <= ray.last && value != 0; ++plane, ++k) {
        const float a = Crossing::rounded(fmaf(k, ray.du, ray.u)), b = Crossing::rounded(fmaf(k, ray.dv, ray.v));
        for (int corner = 0; corner < 4; ++corner) {
            const float i = floorf(a) + corner % 2, j = floorf(b) + corner / 2;
            const float share = value * overlap(k, ray.ends) * (1 - fabsf(a - i)) * (1 - fabsf(b - j));
            if (share != 0 && i >= 0 && i < counts.x && j >= 0 && j < counts.y) atomicAdd(voxels + plane * deeper + (int)i * right + (int)j * down, share);
        }
    }
}
