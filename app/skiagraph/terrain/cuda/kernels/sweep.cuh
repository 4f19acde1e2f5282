// What the kernels with shared lines have in common: the sweep's frame (see sweep.py), and one step of a ray.
#pragma once
#include "result.cuh"
#include "slope.cuh"

constexpr float EMPTY = -1e30f;
constexpr int ONE = 1 << 30;  // a lane, in the units of which the drift is a whole number

struct Sweep {
    FIELDS_OF(Sweep);

    __device__ long long index(int step, int lane) const {
        return origin + (long long)step * step_stride + (long long)lane * lane_stride;
    }
    __device__ bool holds(int step, int lane) const {
        return (unsigned)step < (unsigned)steps && (unsigned)lane < (unsigned)lanes;
    }
    // What is added to a height, so that lines which all sink alike fall as each cell's own ray does.
    __device__ float warp(int step, int lane) const {
        const float j = step - 0.5f * (steps - 1);
        return j * fmaf(bow, j, tilt * (lane - 0.5f * (lanes - 1)));
    }
    __device__ float at(const float* __restrict__ heights, int step, int lane) const {
        return holds(step, lane) ? heights[index(step, lane)] + warp(step, lane) : NO_DATA;
    }
    // Line k of family f passes through lane k + offset(step, f).
    __device__ double offset(int step, int family) const { return phase + step * drift + family * (1.0 / LINES); }
    __device__ int shift(int step, int family) const { return (int)floor(offset(step, family)); }
};

// The ground one lane past the last, for lines that leave the map beside a cell's ray that is still on it.
// It is never above a plane's continuation, so that a plane cannot shade itself.
__device__ inline float past_the_edge(float last, float before) { return fminf(last, 2 * last - before); }

// A ray arrives at a step `share` of the way from lane `shift` to the next. If it crossed lane `shift` on its
// way, that was `back` steps ago; if not, `back` is NaN.
struct Arrival {
    FIELDS_OF(Arrival);
};

__device__ inline Arrival arrival(double offset, float drift) {
    double whole = floor(offset);
    float share = (float)(offset - whole);
    return {(int)whole, share, share < drift ? __fdividef(share, drift) : NO_DATA};
}

// The highest of the ground at both crossings, as seen along a ray that loses `sink` a step. `here` and `next`
// are the cells on either side, and `behind` is the last step's `next`.
__device__ inline float crest(const Arrival& at, float here, float next, float behind, float sink) {
    return fmaxf(at.share > 0 ? mix(here, next, at.share) : here, fmaf(at.back, behind - here - sink, here));
}

// The first NEAR steps from a cell towards the sun. They are the same for all cells.
struct NearRay {
    FIELDS_OF(NearRay);
};

// Whether a slope shades itself is settled in the first patch, where the ground under the ray is a parabola.
__device__ inline float first_patch(float own, float slope, float bend) {
    float per_bend;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(per_bend) : "f"(bend));
    const float t = __saturatef(-0.5f * slope * per_bend);
    return fmaxf(own, fmaf(t, fmaf(t, bend, slope), own));
}

// The shadow's top over a cell from its own ray. `ground(steps, lanes)` is the height so far sunwards.
template <typename Ground>
__device__ inline float near_top(const NearRay& ray, float sink, Ground ground) {
    float own = ground(0, 0), behind = ground(0, 1), ahead = ground(1, 0);
    float slope = fmaf(ray.drift, behind - own, ahead - own - sink);
    float top = first_patch(own, slope, ray.drift * (ground(1, 1) - ahead - (behind - own)));
#pragma unroll
    for (int k = 1; k <= NEAR; k++) {
        const Arrival& at = ray.at[k - 1];
        float next = ground(k, at.shift + 1);
        top = fmaxf(top, fmaf(-k, sink, crest(at, ground(k, at.shift), next, behind, -sink)));
        behind = next;
    }
    return top;
}
