// Masks and labels in colour over the original. A label is always that of one voxel, never a blend.
// Rays read the labels where the steps left them, so a new threshold costs no texture. They stop at the first
// object, and are bound by the cache: neighbouring pixels read the same lines. view/overlay.py has the constants.
#include "view.cuh"

// objects/colours.py, to the bit.
__device__ inline float3 colour_of(unsigned label) {
    const int hue = (label * 0x9E3779B9u >> 16) * 6 >> 8, saturation = 255 - (label * 0x6A09E667u >> 25);
    const auto channel = [=](int turn) {
        const int turned = (hue + turn) % 1536;
        return float(255 - (min(max(min(turned, 1024 - turned), 0), 256) * saturation >> 8));
    };
    return make_float3(channel(1280), channel(768), channel(256));
}

__device__ inline float3 scaled(float3 colour, float by) { return make_float3(colour.x * by, colour.y * by, colour.z * by); }

__device__ inline float3 towards(float3 from, float3 to, float share) {
    return make_float3(from.x + share * (to.x - from.x), from.y + share * (to.y - from.y), from.z + share * (to.z - from.z));
}

__device__ inline uchar4 opaque(float3 colour) {
    return make_uchar4(rounded<uint8>(colour.x), rounded<uint8>(colour.y), rounded<uint8>(colour.z), 255);
}

// `first` are the labels that the steps start from, if they do. Then the original is black.
extern "C" __global__ void tinted_slice(
    Target target, Voxels original, Voxels first, Cut before, Voxels result, Cut after, int wiped,
    const uchar4* colours, float low, float gain, float opacity, unsigned selected) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (!target.holds(x, y)) return;
    const auto label_at = [&](int dx, int dy) -> unsigned {
        const bool left = x + dx < wiped;
        const long long i = left ? (first.data ? before.at(x + dx, y + dy) : -1) : after.at(x + dx, y + dy);
        return i < 0 ? 0 : left ? first.label(i) : result.label(i);
    };
    const unsigned label = label_at(0, 0);
    const auto on_edge = [&](int width) {
        return label_at(-width, 0) != label || label_at(width, 0) != label || label_at(0, -width) != label ||
               label_at(0, width) != label;
    };
    const float value = first.data && before.at(x, y) >= 0 ? low : before.value(original, x, y);
    uchar4 pixel = make_uchar4(0, 0, 0, 0);
    if (value == value) pixel = colours[(int)(fminf(fmaxf((value - low) * gain, 0), 1) * 255 + 0.5f)];
    if (label) {
        const float share = on_edge(1) ? fminf(1, 2 * opacity) : opacity;
        pixel = opaque(towards(make_float3(pixel.x, pixel.y, pixel.z), colour_of(label), share));
        if (label == selected && on_edge(RIM)) pixel = make_uchar4(255, 255, 255, 255);
    }
    target.put(x, y, pixel);
}

struct Hit {
    FIELDS_OF(Hit);
};

template <typename Label>
struct Tracer : Span {
    const Label* labels;
    const Grid& grid;

    __device__ Tracer(const void* labels, const Grid& grid, const Rays& rays, int x, int y)
        : Span(rays, x, y), labels(static_cast<const Label*>(labels)), grid(grid) {}

    __device__ int3 cell(float n) const {
        const auto within = [&](int axis, int length) { return min(max((int)along(axis, n), 0), length - 1); };
        return make_int3(within(0, grid.nx), within(1, grid.ny), within(2, grid.nz));
    }
    __device__ size_t voxel(float n) const {
        const int3 at = cell(n);
        return grid.at(at.z, at.y, at.x);
    }
    __device__ bool meets(float n, unsigned wanted) const {
        const unsigned label = labels[voxel(n)];
        return wanted ? label == wanted : label != 0;
    }

    // Where the ray enters an object, or any for 0; or -1. Several loads are in flight before the first is tested.
    __device__ float entry(int start, unsigned wanted) const {
        constexpr int AHEAD = 8;
        const int count = samples();
        for (int n = start; n < count; n += AHEAD) {
            unsigned met = 0;
#pragma unroll
            for (int k = 0; k < AHEAD; ++k) met |= meets(min(n + k, count - 1), wanted) << k;
            if (!met) continue;
            float inside = n + __ffs(met) - 1, step = 0.5f;
            for (int i = inside ? HALVINGS : 0; i; --i, step *= 0.5f) {
                if (meets(inside - step, wanted)) inside -= step;
            }
            return inside;
        }
        return -1;
    }

    // The surface faces away from the object's voxels nearby, which hides their steps.
    __device__ float shade(float n) const {
        constexpr int NEAR = (int)REACH;
        const int3 at = cell(n);
        const unsigned label = labels[voxel(n)];
        float inwards[3] = {};
        for (int z = max(at.z - NEAR, 0); z <= min(at.z + NEAR, grid.nz - 1); ++z) {
            for (int y = max(at.y - NEAR, 0); y <= min(at.y + NEAR, grid.ny - 1); ++y) {
#pragma unroll
                for (int k = -NEAR; k <= NEAR; ++k) {
                    const int x = at.x + k;
                    const bool own = x >= 0 && x < grid.nx && labels[grid.at(z, y, x)] == label;
                    const float d[3] = {x + 0.5f - along(0, n), y + 0.5f - along(1, n), z + 0.5f - along(2, n)};
                    const float weight = own ? fmaxf(float(REACH * REACH) - d[0] * d[0] - d[1] * d[1] - d[2] * d[2], 0) : 0;
                    for (int i = 0; i < 3; ++i) inwards[i] += weight * d[i];
                }
            }
        }
        float facing = 0, squared = 1e-20f;
        for (int i = 0; i < 3; ++i) {
            const float slope = inwards[i] * rays.per_length[i];
            facing += slope * rays.light[i], squared += slope * slope;
        }
        return formula::brightness(facing, squared);
    }

    __device__ Hit hit(unsigned selected) const {
        const float front = entry(0, 0);
        if (front < 0) return {-1, 0, 0};
        const float behind = selected ? entry((int)front, selected) : -1;
        return {(long long)voxel(front), shade(front), behind < 0 ? 0 : shade(behind)};
    }
};

extern "C" __global__ void trace_objects(Hit* hits, int width, int height, Voxels labels, Grid grid, Rays rays, unsigned selected) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    hits[(size_t)y * width + x] = labels.type ? Tracer<unsigned>(labels.data, grid, rays, x, y).hit(selected)
                                              : Tracer<uint8>(labels.data, grid, rays, x, y).hit(selected);
}

extern "C" __global__ void paint_objects(Target target, const Hit* hits, Voxels labels, const float* ghost, unsigned selected) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (!target.holds(x, y)) return;
    const size_t pixel = (size_t)y * target.width + x;
    const Hit hit = hits[pixel];
    if (hit.voxel < 0) {
        const float behind = ghost ? fminf(fmaxf(ghost[pixel], 0), 1) : 0;
        target.put(x, y, make_uchar4(255, 255, 255, rounded<uint8>(float(255 * GHOST) * behind)));
        return;
    }
    const unsigned label = labels.label(hit.voxel);
    float3 colour = scaled(colour_of(label), hit.shade);
    if (selected && label != selected) {
        colour = scaled(colour, DIMMED);
        if (hit.selected > 0) colour = towards(colour, scaled(colour_of(selected), hit.selected), THROUGH);
    }
    target.put(x, y, opaque(colour));
}
