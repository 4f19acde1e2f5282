// The baseline: one thread walks each line from edge to edge with a running maximum, and a second launch gives
// each cell the tops of the two lines beside its ray. A few thousand threads cannot fill the card, and each waits
// for memory at every step: bound by latency.
#include "sweep.cuh"

constexpr int BATCH = 8;

// tops[step][family][lane] belongs to the line that is in that lane at that step.
__device__ inline size_t slot(const Sweep& sweep, int step, int family, int lane) {
    return (size_t)(step * LINES + family) * sweep.lanes + lane;
}

extern "C" __global__ void walk_rays(Sweep sweep, const float* __restrict__ heights, float* __restrict__ tops) {
    const int family = blockIdx.y, line = sweep.lanes - 1 - (blockIdx.x * blockDim.x + threadIdx.x);
    const float drift = (float)sweep.drift, per_drift = 1 / drift;
    const long long pace = (long long)(sweep.drift * ONE);
    long long place = (long long)line * ONE + family * (ONE / LINES) + (int)(sweep.phase * ONE);
    float peak = EMPTY, behind = NO_DATA;
    int since = 0;  // steps from the peak: counting them rounds less than sinking the top all the way
    // A few steps' loads are issued together and ahead, always from inside the map, so that none needs a branch.
    float2 coming[BATCH];
    auto fetch = [&](int first, long long place) {
#pragma unroll
        for (int n = 0; n < BATCH; n++) {
            int lane = min(max((int)((place + n * pace) >> 30), 0), sweep.lanes - 1);
            const float* cell = heights + sweep.index(min(first + n, sweep.steps - 1), lane);
            coming[n] = {cell[0], cell[lane + 1 < sweep.lanes ? sweep.lane_stride : lane ? -sweep.lane_stride : 0]};
        }
    };
    fetch(0, place);
    for (int first = 0; first < sweep.steps; first += BATCH) {
        float here[BATCH], next[BATCH];
#pragma unroll
        for (int n = 0; n < BATCH; n++) here[n] = coming[n].x, next[n] = coming[n].y;
        fetch(first + BATCH, place + BATCH * pace);
        const float carried = fmaf(-since, sweep.sink, peak);
        float top = carried;
#pragma unroll
        for (int n = 0; n < BATCH; n++, place += pace) {
            const int lane = (int)(place >> 30);
            const float share = (int)(place & (ONE - 1)) * (1.0f / ONE);
            const Arrival at = {lane, share, share < drift ? share * per_drift : NO_DATA};
            const float own = here[n] + sweep.warp(first + n, max(lane, 0));
            const float beside = (lane + 1 < sweep.lanes ? next[n] : past_the_edge(here[n], next[n])) +
                                 sweep.warp(first + n, lane + 1);
            const float ground = crest(at, lane >= 0 ? own : NO_DATA, beside, behind, sweep.sink);
            behind = lane >= 0 ? beside : own;
            top = fmaxf(top, fmaf(n + 1, sweep.sink, ground));
            if (sweep.holds(first + n, lane)) tops[slot(sweep, first + n, family, lane)] = fmaf(-n - 1, sweep.sink, top);
        }
        if (top > carried) peak = top, since = 0;
        since += BATCH;
    }
}

extern "C" __global__ void shade_cells(Sweep sweep, NearRay ray, const float* __restrict__ heights,
                                       const float* __restrict__ tops, Result result) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    const int step = LANES_ARE_COLUMNS ? y : x, lane = LANES_ARE_COLUMNS ? x : y;
    if (!sweep.holds(step, lane)) return;
    const double offset = sweep.offset(step, 0);
    const int line = lane - (int)ceil(offset);
    const float weight = (float)(ceil(offset) - offset) * LINES, share = fabsf(weight - 1);
    auto top_of = [&](int line, int family) {
        int there = line + sweep.shift(step - NEAR, family);
        return sweep.holds(step - NEAR, there) ? tops[slot(sweep, step - NEAR, family, there)] : EMPTY;
    };
    float far = fmaf(share, top_of(line + (weight >= 1), 0), (1 - share) * top_of(line, 1)) - NEAR * sweep.sink;
    auto ground = [&](int steps, int lanes) { return sweep.at(heights, step - steps, lane - lanes); };
    float shadow = fmaxf(near_top(ray, sweep.sink, ground), far) - ground(0, 0);
    result.put(result.values + sweep.index(step, lane), shadow);
}
