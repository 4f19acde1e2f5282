// One ray over the bilinear ground, in the frame of strips.py: it advances a step at a time, and drifts over lanes.
#pragma once
#include "sky.cuh"

constexpr long long LANE = 1ll << LANE_BITS;

struct Strips {
    FIELDS_OF(Strips);

    __device__ const float* row(const float* heights, int step) const {
        return heights + origin + (long long)step * step_stride;
    }
};

// A lane's heights over `level`. Beyond the map that is NaN, so that loads need no branch.
struct Lane {
    unsigned lane, stride;
    float level;

    __device__ Lane(const Strips& map, int at, float own) : stride(4 * map.lane_stride) {
        const bool inside = (unsigned)at < (unsigned)map.lanes;
        lane = inside ? at : 0, level = inside ? own : NO_DATA;
    }
    __device__ float in(const float* row) const {
        return __ldg((const float*)((const char*)row + (size_t)lane * stride)) - level;
    }
};

__device__ inline int whole(long long place) { return (int)(place >> LANE_BITS); }
__device__ inline float fraction(long long place) { return ((int)(place >> (LANE_BITS - 24)) & 0xffffff) * 0x1p-24f; }
// A drift is a whole number of 2^-30 lanes.
__device__ inline int narrow(long long drift) { return (int)(drift >> (LANE_BITS - 30)); }
__device__ inline float in_lanes(int drift) { return drift * 0x1p-30f; }
__device__ inline float in_lanes(long long lanes) { return whole(lanes) + in_lanes(narrow(lanes & (LANE - 1))); }

__device__ inline float reciprocal(float x) {
    float y;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    return y;
}

// The highest point after `start` of a parabola to `end` whose second-order term is `bend`.
__device__ inline float peak(float start, float end, float bend) {
    const float slope = end - start - bend, t = __saturatef(-0.5f * slope * reciprocal(bend));
    return fmaxf(end, fmaf(t, fmaf(t, bend, slope), start));
}

// After k steps it lies `k (drift + k curl)` aside, and `k (length + k stretch)` metres away. Unless it CURLS, the
// second of each is 0.
template <bool CURLS>
struct Ray {
    long long drift, curl;
    int quadrant, most;
    float swerve;  // the curl in lanes
    float length, stretch, tangent, fall;

    __device__ long long aside(int k) const { return CURLS ? k * (drift + k * curl) : k * drift; }
    __device__ static auto fixed(long long lanes) {
        if constexpr (CURLS) return lanes;
        else return narrow(lanes);
    }
    __device__ float metres(float k) const { return k * (CURLS ? fmaf(k, stretch, length) : length); }
    __device__ float arch() const { return fmaf(fall * length, length, CURLS ? stretch * tangent : 0); }
    __device__ float climb(float k) const {
        return CURLS ? metres(k) * fmaf(metres(k), fall, tangent) : k * fmaf(k, arch(), length * tangent);
    }

    // How far the ground rises over the ray from step `k` to `stop`, at most RUN later. It set out from `own` metres
    // at (step, lane).
    __device__ float follow(const Strips& map, const float* heights, int step, int lane, float own, int k, int stop,
                            float top) const {
        if (k >= stop) return top;
        do {
            auto pace = fixed(CURLS ? drift + (2 * k + 1) * curl : drift);
            const int turn = pace < 0 ? -1 : 1;
            // Lane `here` is the one that the ray has passed last, and `part` how far.
            const long long from = pace < 0 ? -aside(k) : aside(k);
            int i = lane + turn * whole(from) + turn;
            auto part = fixed(from & (LANE - 1));
            // Unlike `mix`, it lets a ray over a cell's centre pass a void beside it.
            auto between = [&](float a, float b) { return part == 0 ? a : mix(a, b, in_lanes(part)); };
            float at = k;
            Lane here(map, i - turn, own), next(map, i, own);
            const float* near = map.row(heights, step + k);
            float near_next = next.in(near), near_rise = near_next - here.in(near);
            float start = between(here.in(near), near_next) - climb(at);
            top = fmaxf(top, start), pace = pace < 0 ? -pace : pace;
#pragma unroll(CURLS ? 1 : RUN)
            for (int n = 0; n < RUN; n++) {
                const float* far = near + map.step_stride;
                float far_here = here.in(far), far_next = next.in(far), left = 1;
                const float speed = in_lanes(pace);
                part += pace, at += 1;
                auto reach = [&](float end, float span) {
                    const float bend = fmaf(far_next - far_here - near_rise, speed, -arch());
                    top = fmaxf(top, peak(start, end, bend * span * span)), start = end;
                };
#pragma unroll 1
                while (part >= fixed(LANE)) {
                    part -= fixed(LANE), i += turn, here = next, next = Lane(map, i, own);
                    const float near_after = next.in(near), far_after = next.in(far);
                    const float back = __saturatef(in_lanes(part) * reciprocal(speed));
                    reach(mix(far_next, near_next, back) - climb(at - back), left - back);
                    near_rise = near_after - near_next, near_next = near_after;
                    far_here = far_next, far_next = far_after, left = back;
                    if (!CURLS) break;
                }
                reach(between(far_here, far_next) - climb(at), left);
                near = far, near_rise = far_next - far_here, near_next = far_next;
                if (CURLS) pace += 2 * turn * curl;
                if (++k == stop || (CURLS && pace < 0)) break;
            }
        } while (CURLS && k < stop);  // it has curled back
        return top;
    }
};

// `course` in rays.py, for a cell's own sun.
__device__ inline Ray<true> aim(const Surface& surface, const Sky& sky, int row, int column) {
    const Beam beam = surface.own_sun(sky, row, column);
    const Row metric = surface.by_row[row];
    const int geodesic = surface.fall_per_m2 > 0;
    const double per_dy = 1 / metric.dy, down = beam.south * per_dy, across = beam.east / metric.dx;
    const double aside = beam.east * per_dy;
    const double down_turn = geodesic * metric.dx_growth * aside * aside - metric.dy_growth * down * down;
    const double across_turn = -(1 + geodesic) * metric.dx_growth * down * across;
    const bool by_rows = fabs(down) >= fabs(across);
    const double major = by_rows ? down : across, minor = by_rows ? across : down;
    const double major_turn = by_rows ? down_turn : across_turn, minor_turn = by_rows ? across_turn : down_turn;
    const double metres = 1 / fmax(fabs(major), 1e-30), squared = metres * metres;
    const double growth = -0.5 * major_turn * major * squared * squared;
    const double curl = fmin(fmax(minor * growth + 0.5 * minor_turn * squared, -1.0), 1.0);
    const long long drift = (long long)(int)(fabs(minor) * metres * (1 << 30) + 1e-3) << (LANE_BITS - 30);
    Ray<true> ray;
    ray.quadrant = 2 * by_rows + (major > 0);
    ray.drift = minor > 0 ? drift : -drift, ray.curl = (long long)(curl * LANE);
    ray.swerve = ray.curl * (1.0f / LANE);
    ray.length = (float)metres, ray.stretch = (float)growth;
    ray.most = (int)(ray.length / fmaxf(-2 * ray.stretch, 1e-9f * ray.length));
    ray.tangent = (float)beam.tangent, ray.fall = surface.fall_per_m2;
    return ray;
}
