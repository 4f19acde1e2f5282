// The exact shadow of the bilinear ground. One thread a cell follows its ray towards the sun, through every patch
// and the parabola in it, until the ray has cleared the map's highest point. The work is cells times ray length,
// so it grows as the sun sinks. Bound by arithmetic.
#include "sweep.cuh"

// The highest point of a parabola from `start` to `end` whose second-order term is `bend`.
__device__ inline float peak(float start, float end, float bend) {
    float slope = end - start - bend, t = __saturatef(__fdividef(-0.5f * slope, bend));
    return fmaxf(end, fmaf(t, fmaf(t, bend, slope), start));
}

// The launch covers the map's rows from `first_row` on, counted in the sweep's direction.
extern "C" __global__ void march_cells(Sweep sweep, const float* __restrict__ heights, float highest, int first_row,
                                       Result result) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = first_row + blockIdx.y * blockDim.y + threadIdx.y;
    const int step = LANES_ARE_COLUMNS ? y : x, lane = LANES_ARE_COLUMNS ? x : y;
    if (!sweep.holds(step, lane)) return;
    const float* cell = heights + sweep.index(step, lane);
    const float own = *cell, drift = (float)sweep.drift, per_drift = 1 / drift;
    const unsigned pace = (unsigned)(sweep.drift * ONE);
    unsigned part = 0;
    int left = lane;  // lanes between `cell` and the map's edge
    auto ground = [&](int lanes) { return lanes <= left ? cell[-lanes * sweep.lane_stride] - own : NO_DATA; };

    float shadow = own - own, start = 0, last_here = 0, last_next = ground(1);
    for (int k = 1; k <= step && left >= 0 && (k - 1) * sweep.sink + shadow < highest - own; k++) {
        cell -= sweep.step_stride;
        float here = ground(0), next = ground(1), length = 1;
        part += pace;
        if (part >= ONE) {
            part -= ONE;
            length = part * (1.0f / ONE) * per_drift;
            float crossing = mix(next, last_next, length) - (k - length) * sweep.sink;
            float twist = next - here - (last_next - last_here);
            shadow = fmaxf(shadow, peak(start, crossing, twist * drift * (1 - length) * (1 - length)));
            start = crossing;
            last_here = last_next;
            last_next = left >= 2 ? cell[sweep.step_stride - 2 * sweep.lane_stride] - own : NO_DATA;
            here = next;
            next = ground(2);
            cell -= sweep.lane_stride;
            left--;
        }
        float end = (part ? mix(here, next, part * (1.0f / ONE)) : here) - k * sweep.sink;
        float twist = next - here - (last_next - last_here);
        shadow = fmaxf(shadow, peak(start, end, twist * drift * length * length));
        start = end;
        last_here = here;
        last_next = next;
    }
    result.put(sweep, heights, step, lane, result.values + sweep.index(step, lane), shadow);
}
