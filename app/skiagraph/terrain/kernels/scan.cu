// Shadow height as a prefix maximum along lines of light, in three launches.
//   reduce_tiles  the shadow's top that each line gathers within each run of STEPS steps
//   carry_tops    the scan of those tops along each line
//   shade_tiles   each line again, from its carry; each cell then joins its own first NEAR steps to the two
//                 lines beside its ray
// A block holds a tile in shared memory in the sweep's frame. It loads and stores with its warps along the map's
// rows whichever way the light runs, so no transposed or rotated copy exists. Two reads and one write a cell;
// bound by shared-memory loads and instruction issue.
#include "sweep.cuh"

constexpr int STEPS = 32;
constexpr int WARPS = THREADS / 32;
constexpr int MARGIN = STEPS + NEAR + 1;         // lanes before the tile from which light can drift into it
constexpr int PITCH = (MARGIN + LANES + 1) | 1;  // odd: no bank conflicts along either axis
constexpr int FAR_PITCH = LANES + 1;
static_assert(WARPS * 31 >= LANES + STEPS && LANES % 32 == 0 && NEAR <= 4, "a thread for every line");

struct __align__(16) Entry {
    Arrival at;
    float weight;
};

struct Tile {
    Entry lines[LINES][STEPS + 1];
    // Lines that have left the tile read on harmlessly, into the next row or this slack.
    float heights[(STEPS + NEAR) * PITCH + 2 * STEPS];

    __device__ float* at(int step, int lane) { return heights + (step + NEAR) * PITCH + MARGIN + lane; }
};

struct Corner {
    int run, step, lane;
};

// Neighbouring blocks are neighbours in memory.
__device__ inline Corner corner() {
    int run = LANES_ARE_COLUMNS ? blockIdx.y : blockIdx.x;
    return {run, run * STEPS, (int)(LANES_ARE_COLUMNS ? blockIdx.x : blockIdx.y) * LANES};
}

// Copy COUNT cells a thread, all in flight at once. The thread's n-th is n (STEP, LANE) beyond its first.
template <int COUNT, int STEP, int LANE, bool CHECKED>
__device__ inline void fetch(Tile& tile, const Sweep& sweep, const float* __restrict__ heights, Corner c, int step,
                             int lane, int first_lane, int last_step) {
    const float* source = heights + sweep.index(c.step + step, c.lane + lane);
    const int stride = STEP * sweep.step_stride + LANE * sweep.lane_stride;
    auto wanted = [&](int n) {
        return lane + n * LANE >= first_lane && lane + n * LANE <= LANES && step + n * STEP <= last_step;
    };
    float held[COUNT];
#pragma unroll
    for (int n = 0; n < COUNT; n++) {
        bool there = !CHECKED || sweep.holds(c.step + step + n * STEP, c.lane + lane + n * LANE);
        held[n] = wanted(n) && there ? source[(long long)n * stride] : NO_DATA;
    }
#pragma unroll
    for (int n = 0; n < COUNT; n++)
        if (lane + n * LANE <= LANES && lane + n * LANE >= -MARGIN && step + n * STEP <= last_step)
            *tile.at(step + n * STEP, lane + n * LANE) = held[n];
}

__host__ __device__ constexpr int parts(int count, int each) { return (count + each - 1) / each; }

template <int LAST_STEP, bool CHECKED>
__device__ inline void fetch_tile(Tile& tile, const Sweep& sweep, const float* __restrict__ heights, Corner c) {
    const int first_lane = -2 - (int)((STEPS + NEAR - 1) * (float)sweep.drift);
    const int t = threadIdx.x, warp = t / 32;
    constexpr int WIDTH = MARGIN + LANES + 1;
    if (LANES_ARE_COLUMNS) {
        static_assert(THREADS >= WIDTH, "a thread for every lane");
        int lane = t <= LANES ? t : LANES - t;  // the tile proper first, so that its loads are aligned
        if (lane >= first_lane)
            fetch<NEAR + LAST_STEP + 1, 1, 0, CHECKED>(tile, sweep, heights, c, -NEAR, lane, -MARGIN, STEPS);
    } else {
        fetch<parts(WIDTH, WARPS), 0, WARPS, CHECKED>(tile, sweep, heights, c, t & 31, warp - MARGIN, first_lane,
                                                      STEPS);
        if ((t & 3) < NEAR)
            fetch<parts(WIDTH, THREADS / 4), 0, THREADS / 4, CHECKED>(tile, sweep, heights, c, (t & 3) - NEAR,
                                                                      t / 4 - MARGIN, first_lane, STEPS);
    }
}

template <int LAST_STEP>
__device__ inline void load(Tile& tile, const Sweep& sweep, const float* __restrict__ heights, Corner c) {
    if (sweep.holds(c.step - NEAR, c.lane - MARGIN) && sweep.holds(c.step + STEPS - 1, c.lane + LANES)) {
        fetch_tile<LAST_STEP, false>(tile, sweep, heights, c);
    } else {
        fetch_tile<LAST_STEP, true>(tile, sweep, heights, c);
    }
    // The last warps have the least to load.
    if (int t = THREADS - 1 - threadIdx.x; t < LINES * (STEPS + 1)) {
        int family = t / (STEPS + 1), n = t % (STEPS + 1);
        Entry entry = {arrival(sweep.offset(c.step - NEAR + n, family), (float)sweep.drift)};
        if (family == 0) {
            // The cell NEAR steps on lies this far beyond the line of family 0 that comes before it.
            double offset = sweep.offset(c.step + n, 0);
            entry.weight = (float)(ceil(offset) - offset) * LINES;
        } else {
            entry.weight = __int_as_float((int)ceil(sweep.offset(c.step + n, 0)));
        }
        tile.lines[family][n] = entry;
    }
    __syncthreads();
    if (int edge = sweep.lanes - c.lane; edge <= LANES) {
        if (threadIdx.x <= NEAR + LAST_STEP) {
            float* past = tile.at((int)threadIdx.x - NEAR, edge);
            *past = past_the_edge(past[-1], past[-2]);
        }
        __syncthreads();
    }
}

// One line on its way through a tile. `top` is kept as at the tile's first step, where it rounds only once.
struct Line {
    const float* lane_zero;
    float top, behind;

    __device__ Line(Tile& tile, int lane, int family, float carry) : lane_zero(tile.at(-NEAR, 0) + lane), top(carry) {
        behind = lane_zero[tile.lines[family][0].at.shift + 1];
    }
    __device__ void advance(int n, const Arrival& at, float sink) {
        const float* cell = lane_zero + at.shift + n * PITCH;
        float next = cell[1];
        top = fmaxf(top, fmaf(n, sink, crest(at, cell[0], next, behind, sink)));
        behind = next;
    }
};

// tops[run][family][lane] belongs to the line that is in that lane where the run ends.
__device__ inline size_t slot(const Sweep& sweep, int run, int family, int lane) {
    return (size_t)(run * LINES + family) * sweep.lanes + lane;
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    reduce_tiles(Sweep sweep, const float* __restrict__ heights, float* __restrict__ tops) {
    __shared__ Tile tile;
    const Corner c = corner();
    load<STEPS - NEAR>(tile, sweep, heights, c);
    for (int t = threadIdx.x; t < LINES * LANES; t += THREADS) {
        int family = t / LANES, lane = t % LANES;
        Line line(tile, lane - tile.lines[family][STEPS].at.shift, family, EMPTY);
#pragma unroll
        for (int n = 1; n <= STEPS; n++) {
            Entry entry = tile.lines[family][n];
            line.advance(n, entry.at, sweep.sink);
        }
        if (c.lane + lane < sweep.lanes) tops[slot(sweep, c.run, family, c.lane + lane)] = line.top - STEPS * sweep.sink;
    }
}

// A block takes 32 lines, and its warps share out their runs.
extern "C" __global__ void __launch_bounds__(1024) carry_tops(Sweep sweep, float* tops, int runs) {
    __shared__ float gathered[32][32];
    const int family = blockIdx.y, line = sweep.lanes - 1 - sweep.shift(-NEAR, 0) - (blockIdx.x * 32 + threadIdx.x);
    const int each = parts(runs, blockDim.y), first = threadIdx.y * each, last = min(first + each, runs);
    const float fall = STEPS * sweep.sink;
    auto find = [&](int run) {
        int lane = line + sweep.shift((run + 1) * STEPS - NEAR, family);
        return (unsigned)lane < (unsigned)sweep.lanes ? tops + slot(sweep, run, family, lane) : nullptr;
    };
    float top = EMPTY;
#pragma unroll 4
    for (int run = first; run < last; run++) {
        const float* own = find(run);
        top = fmaxf(top - fall, own ? *own : EMPTY);
    }
    gathered[threadIdx.y][threadIdx.x] = top;
    __syncthreads();
    top = EMPTY;
    for (int warp = 0; warp < threadIdx.y; warp++) top = fmaxf(top - each * fall, gathered[warp][threadIdx.x]);
    for (int run = first; run < last; run++) {
        top -= fall;
        if (float* own = find(run)) *own = top = fmaxf(top, *own);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, 4)
    shade_tiles(Sweep sweep, NearRay ray, const float* __restrict__ heights, const float* __restrict__ tops,
                Result result) {
    __shared__ Tile tile;
    __shared__ float far[STEPS * FAR_PITCH];
    const Corner c = corner();
    const int t = threadIdx.x, warp = t / 32;

    // A warp's last thread repeats the next warp's first, so that every line finds its neighbour by a shuffle.
    const int lead = (int)ceil(sweep.offset(c.step + STEPS - 1, 0));
    const int count = LANES + lead - (int)ceil(sweep.offset(c.step, 0));
    const int line = min(t - warp, count) - lead;
    float carry[LINES];
#pragma unroll
    for (int family = 0; family < LINES; family++) {
        int lane = c.lane + line + sweep.shift(c.step - NEAR, family);
        bool known = c.run > 0 && (unsigned)lane < (unsigned)sweep.lanes;
        carry[family] = known ? tops[slot(sweep, c.run - 1, family, lane)] : EMPTY;
    }
    load<STEPS - 1>(tile, sweep, heights, c);

    if (warp * 31 < count) {
        Line whole(tile, line, 0, carry[0]), half(tile, line, 1, carry[1]);
#pragma unroll
        for (int n = 0; n < STEPS; n++) {
            const Entry first = tile.lines[0][n], second = tile.lines[1][n];
            if (n > 0) {
                whole.advance(n, first.at, sweep.sink);
                half.advance(n, second.at, sweep.sink);
            }
            float beyond = __shfl_down_sync(~0u, whole.top, 1);
            bool early = first.weight < 1;
            float share = fabsf(first.weight - 1);
            float top = fmaf(share, early ? whole.top : beyond, (1 - share) * half.top);
            int lane = line + __float_as_int(second.weight);
            if ((unsigned)lane < LANES && (t & 31) < 31) far[n * FAR_PITCH + lane] = fmaf(-(n + NEAR), sweep.sink, top);
        }
    }
    __syncthreads();

    constexpr int STEP = LANES_ARE_COLUMNS ? THREADS / LANES : 0, LANE = LANES_ARE_COLUMNS ? 0 : WARPS;
    static_assert(THREADS % LANES == 0, "threads cover whole rows of the tile");
    const int step = LANES_ARE_COLUMNS ? t / LANES : t & 31, lane = LANES_ARE_COLUMNS ? t % LANES : warp;
    float* value = result.values + sweep.index(c.step + step, c.lane + lane);
    const int stride = STEP * sweep.step_stride + LANE * sweep.lane_stride;
#pragma unroll
    for (int n = 0; n < STEPS * LANES / THREADS; n++, value += stride) {
        const int j = step + n * STEP, i = lane + n * LANE;
        const float* own = tile.at(j, i);
        float top = near_top(ray, sweep.sink, [&](int steps, int lanes) { return own[-steps * PITCH - lanes]; });
        float shadow = fmaxf(top, far[j * FAR_PITCH + i]) - *own;
        if (sweep.holds(c.step + j, c.lane + i)) result.put(sweep, heights, c.step + j, c.lane + i, value, shadow);
    }
}
