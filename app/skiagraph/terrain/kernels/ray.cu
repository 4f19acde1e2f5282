// The baseline: one thread walks each line from edge to edge with a running maximum, and a second launch gives
// each cell the tops of the two lines beside its ray. A few thousand threads cannot fill the card, and each waits
// for memory at every step: bound by latency.
#include "sweep.cuh"

// tops[step][family][lane] belongs to the line that is in that lane at that step.
__device__ inline size_t slot(const Sweep& sweep, int step, int family, int lane) {
    return (size_t)(step * LINES + family) * sweep.lanes + lane;
}

extern "C" __global__ void walk_rays(Sweep sweep, const float* __restrict__ heights, float* __restrict__ tops) {
    const int family = blockIdx.y, line = sweep.lanes - 1 - (blockIdx.x * blockDim.x + threadIdx.x);
    float top = EMPTY, behind = NO_DATA;
    int since = 0;  // steps from the top's ground: counting them rounds less than sinking the top every step
#pragma unroll 4
    for (int step = 0; step < sweep.steps; step++) {
        Arrival at = arrival(sweep.offset(step, family), (float)sweep.drift);
        int lane = line + at.shift;
        float here = sweep.at(heights, step, lane);
        float next = sweep.at(heights, step, lane + 1 < sweep.lanes ? lane + 1 : lane - 1);
        if (lane + 1 >= sweep.lanes) next = past_the_edge(here, next);
        float ground = crest(at, here, next, behind, sweep.sink);
        behind = next;
        since++;
        if (ground > top - since * sweep.sink) top = ground, since = 0;
        if (sweep.holds(step, lane)) tops[slot(sweep, step, family, lane)] = top - since * sweep.sink;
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
    result.put(sweep, heights, step, lane, result.values + sweep.index(step, lane), shadow);
}
