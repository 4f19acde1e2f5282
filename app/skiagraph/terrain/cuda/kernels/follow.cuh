// One ray over the bilinear ground, in the frame of strips.py: it advances a step at a time, and drifts over lanes.
#pragma once
#include "sky.cuh"

constexpr long long LANE = 1ll << LANE_BITS;

struct Strips {
    FIELDS_OF(Strips);

    __device__ const float* cell(const float* heights, int step, int lane) const {
        return heights + origin + (long long)step * step_stride + (long long)lane * lane_stride;
    }
    __device__ float height(const float* cell, int lane) const {
        return (unsigned)lane < (unsigned)lanes ? __ldg(cell) : NO_DATA;
    }
};

__device__ inline int whole(long long place) { return (int)(place >> LANE_BITS); }
__device__ inline float fraction(long long place) { return ((int)(place >> (LANE_BITS - 24)) & 0xffffff) * 0x1p-24f; }
__device__ inline float in_lanes(long long drift) { return (int)(drift >> (LANE_BITS - 30)) * 0x1p-30f; }

// Unlike `mix`, it lets a ray over a cell's centre pass a void beside it.
__device__ inline float between(float a, float b, float part) { return part == 0 ? a : part == 1 ? b : mix(a, b, part); }

// The highest point after `start` of a parabola to `end` whose second-order term is `bend`.
__device__ inline float peak(float start, float end, float bend) {
    float per_bend;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(per_bend) : "f"(bend));
    const float slope = end - start - bend, t = __saturatef(-0.5f * slope * per_bend);
    return fmaxf(end, fmaf(t, fmaf(t, bend, slope), start));
}

// After k steps it lies `k (drift + k curl)` aside. `pace` and `swerve` are those two in lanes.
struct Ray {
    FIELDS_OF(Ray);

    __device__ long long aside(int k) const { return k * (drift + k * curl); }
    __device__ float metres(float k) const { return k * fmaf(k, stretch, length); }
    __device__ float climb(float k) const { return metres(k) * fmaf(metres(k), fall, tangent); }

    // How far the ground rises over the ray from step `k` to `stop`, if it set out from `own` metres at (step, lane).
    __device__ float follow(const Strips& map, const float* heights, int step, int lane, float own, int k, int stop,
                            float top) const {
        const float arch = fmaf(stretch, tangent, fall * length * length);
        while (k < stop) {  // once, unless the ray curls back
            float at = k, speed = fmaf(2 * at + 1, swerve, pace);
            const int turn = speed < 0 ? -1 : 1, next = turn * map.lane_stride;
            const float gain = 2 * turn * swerve;
            // Lane `i` is the one that the ray has passed last, and `part` how far.
            const long long from = turn < 0 ? -aside(k) : aside(k);
            int i = lane + turn * whole(from);
            float part = fraction(from);
            const float* cell = map.cell(heights, step + k, i);
            float near_here = map.height(cell, i) - own, near_next = map.height(cell + next, i + turn) - own;
            float start = between(near_here, near_next, part) - climb(at);
            top = fmaxf(top, start), speed = fabsf(speed);
            do {
                cell += map.step_stride, part += speed, at += 1;
                float far_here = map.height(cell, i) - own, far_next = map.height(cell + next, i + turn) - own, left = 1;
                auto reach = [&](float end, float span) {
                    const float twist = far_next - far_here - (near_next - near_here);
                    top = fmaxf(top, peak(start, end, fmaf(twist, speed, -arch) * span * span));
                    start = end;
                };
#pragma unroll 1
                while (part > 1) {
                    part -= 1, i += turn, cell += next;
                    const float near = map.height(cell + next - map.step_stride, i + turn);
                    const float far = map.height(cell + next, i + turn), back = __fdividef(part, speed);
                    reach(mix(far_next, near_next, back) - climb(at - back), left - back);
                    near_here = near_next, far_here = far_next, near_next = near - own, far_next = far - own, left = back;
                }
                reach(between(far_here, far_next, part) - climb(at), left);
                near_here = far_here, near_next = far_next, speed += gain;
            } while (++k < stop && speed >= 0);
        }
        return top;
    }
};

// `course` in rays.py, for a cell's own sun.
__device__ inline Ray aim(const Surface& surface, const Sky& sky, int row, int column) {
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
    Ray ray;
    ray.quadrant = 2 * by_rows + (major > 0);
    ray.drift = minor > 0 ? drift : -drift, ray.curl = (long long)(curl * LANE);
    ray.pace = in_lanes(ray.drift), ray.swerve = (float)curl;
    ray.length = (float)metres, ray.stretch = (float)growth;
    ray.most = (int)(ray.length / fmaxf(-2 * ray.stretch, 1e-9f * ray.length));
    ray.tangent = (float)beam.tangent, ray.fall = surface.fall_per_m2;
    return ray;
}
