// Shadow height as a prefix maximum along lines of light, in three launches.
//   reduce_runs  the shadow's top that each line gathers within each run of steps
//   carry_tops   the scan of those tops along each line
//   shade_runs   each line again, from its carry; each cell's own ray takes over from the two lines beside it
//                for the last NEAR steps
// A block holds a tile in shared memory, in the sweep's frame. It loads and stores whole cache lines along the
// map's rows whichever way the light runs, so no transposed or rotated copy exists. Each warp walks one run of the
// tile. A thread keeps the rays over its SPAN lanes in registers and hands them on as they drift; all drift alike,
// so no branch diverges. Two reads and one write a cell; the first launch is bound by memory, the last by issue.
#include "kept.cuh"
#include "sweep.cuh"

constexpr int RESIDENT = 10;  // blocks; more registers for fewer warps would leave latency unhidden
constexpr int SPAN = WIDTH / 32, THREADS = 32 * RUNS, RUN_STEPS = STEPS / RUNS;
constexpr int HALF = ONE / 2;
static_assert(LINES == 2 && NEAR == 4 && STEPS == 32 && WIDTH % THREADS == 0, "the shapes that this is written for");

// Rays enter a tile from its side, so its first `margin` lanes only gather light for the next `useful` ones.
// A run's tops are kept for `pitch` lanes.
struct Tiling {
    FIELDS_OF(Tiling);
};

// How a block shares out ROWS steps of its tile: a thread's n-th cell is step(n) and lane(n) beyond its first.
template <int ROWS>
struct Share {
    static constexpr int COUNT = ROWS * WIDTH / THREADS;
    const int first_step = LANES_ARE_COLUMNS ? 0 : threadIdx.x % ROWS;
    const int first_lane = LANES_ARE_COLUMNS ? threadIdx.x : threadIdx.x / ROWS;

    __device__ static constexpr int step(int n) { return LANES_ARE_COLUMNS ? n % ROWS : 0; }
    __device__ static constexpr int lane(int n) { return LANES_ARE_COLUMNS ? n / ROWS * THREADS : n * (THREADS / ROWS); }
};

// Steps -NEAR to STEPS - 1 from its corner. Neighbouring blocks are neighbours in memory.
struct Tile {
    // An odd pitch and a gap after every 32 lanes: no bank conflicts along either axis, nor at a stride of SPAN.
    static constexpr int PITCH = WIDTH + SPAN - 1, SIZE = (NEAR + STEPS) * PITCH;
    float* memory;
    const int step, lane;

    __device__ Tile(float* memory, const Tiling& tiling, unsigned down)
        : memory(memory), step((LANES_ARE_COLUMNS ? down : blockIdx.x) * STEPS),
          lane((LANES_ARE_COLUMNS ? blockIdx.x : down) * tiling.useful - tiling.margin) {}

    __device__ static constexpr int offset(int j, unsigned i) { return j * PITCH + i + i / 32; }
    __device__ float* at(int j, int i) const { return memory + offset(NEAR + j, i); }

    // Cells beyond the map are read from within it, so that no load needs a branch.
    template <int FIRST, int ROWS>
    __device__ __forceinline__ void fetch(const Sweep& sweep, const float* heights) const {
        const Share<ROWS> share;
        const int left = max(lane, 0);
        const float* corner = kept(heights + sweep.index(step, left));
#pragma unroll
        for (int n = 0; n < share.COUNT; n++) {
            const int j = min(max(FIRST + share.first_step + share.step(n), -step), sweep.steps - 1 - step);
            const int i = min((unsigned)(lane - left + share.first_lane + share.lane(n)), min(sweep.lanes - left, WIDTH) - 1u);
            at(FIRST + share.first_step, share.first_lane)[offset(share.step(n), share.lane(n))] =
                __ldg(corner + kept(j * sweep.step_stride + i * sweep.lane_stride));
        }
    }

    __device__ __forceinline__ void load(const Sweep& sweep, const float* heights) const {
        fetch<-NEAR, NEAR>(sweep, heights);
        fetch<0, STEPS>(sweep, heights);
        __syncthreads();
        const int edge = sweep.lanes - lane;
        if (lane >= 0 && step > 0 && edge >= WIDTH) return;
        for (int j = threadIdx.x - NEAR; j < STEPS; j += THREADS) {
            for (int i = 0; i < -lane; i++) *at(j, i) = NO_DATA;
            if (edge >= 2 && edge < WIDTH) *at(j, edge) = past_the_edge(*at(j, edge - 1), *at(j, edge - 2));
        }
        __syncthreads();
        for (int n = threadIdx.x; n < (step ? 0 : NEAR * PITCH); n += THREADS) memory[n] = NO_DATA;
        __syncthreads();
    }
};

using Row = float[SPAN];

__device__ inline float from_the_left(float value) { return __shfl_up_sync(~0u, value, 1); }

// One warp's way through its run, which begins NEAR steps before its cells.
struct Run {
    int number, lane;
    float* cells;  // the thread's, at the step that it has come to
    // Heights are lifted by the fall of a ray, after which rays are level and a top is a plain maximum.
    Row ground, across, along;  // the last two are the rises to the lane before and the step before
    // Two lines lie between each lane and the one before: `lag` and `lag + HALF` short of it, in units of ONE.
    Row near_line, far_line;
    int lag, pace;
    float per_pace;
    float bow, tilt, from_middle, tilted;  // for `Sweep::warp`, by the step and for the thread's first lane

    __device__ Run(const Sweep& sweep, const Tile& tile) {
        const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);  // which tells the compiler that it is uniform
        number = tile.step / RUN_STEPS + warp, lane = tile.lane + threadIdx.x % 32 * SPAN;
        cells = tile.at(warp * RUN_STEPS - NEAR, lane - tile.lane);
        pace = (int)(sweep.drift * ONE), per_pace = __fdividef(1, pace);
        bow = sweep.bow, tilt = sweep.tilt, tilted = tilt * (lane - 0.5f * (sweep.lanes - 1));
        from_middle = number * RUN_STEPS - NEAR - 0.5f * (sweep.steps - 1);
        lag = ((unsigned)(NEAR - number * RUN_STEPS) * pace - (int)(sweep.phase * ONE)) % HALF;
#pragma unroll
        for (int i = 0; i < SPAN; i++) ground[i] = NO_DATA, near_line[i] = far_line[i] = EMPTY;
    }

    __device__ __forceinline__ void read(float lift) {
        lift = fmaf(from_middle, fmaf(bow, from_middle, tilted), lift);
        const float per_lane = from_middle * tilt;
#pragma unroll
        for (int i = 0; i < SPAN; i++) {
            const float height = cells[i] + (i ? fmaf(i, per_lane, lift) : lift);
            along[i] = ground[i] - height, ground[i] = height;
        }
        const float before = from_the_left(ground[SPAN - 1]);
#pragma unroll
        for (int i = 0; i < SPAN; i++) across[i] = (i ? ground[i - 1] : before) - ground[i];
    }

    __device__ __forceinline__ void step(float lift) {
        cells += Tile::PITCH, from_middle++;
        read(lift);
    }

    // Rays that have come to lie `share` of a lane short of each lane meet the ground there.
    __device__ __forceinline__ void arrive(Row& to, const Row& from, float share) const {
        // EMPTY in place of NaN lets a ray over a cell's centre pass a void beside it.
#pragma unroll
        for (int i = 0; i < SPAN; i++) to[i] = fmaxf(from[i], fmaf(share, fmaxf(across[i], EMPTY), ground[i]));
    }

    // Rays cross their lanes, `share` of the way from the last step to this one, and belong to the next.
    __device__ __forceinline__ void cross(Row& to, const Row& from, float share) const {
        Row tops;
#pragma unroll
        for (int i = 0; i < SPAN; i++) tops[i] = fmaxf(from[i], fmaf(1 - share, along[i], ground[i]));
#pragma unroll
        for (int i = 0; i < SPAN; i++) to[i] = i ? tops[i - 1] : from_the_left(tops[SPAN - 1]);
    }

    __device__ __forceinline__ void advance_lines() {
        const int before = lag, ahead = pace - lag;
        lag = -ahead & (HALF - 1);
        const float near_share = lag * (1.0f / ONE), far_share = near_share + 0.5f;
        Row crossed;
        if (ahead <= 0) {
            arrive(near_line, near_line, near_share);
            arrive(far_line, far_line, far_share);
        } else if (ahead <= HALF) {
            cross(crossed, near_line, before * per_pace);
            arrive(near_line, far_line, near_share);
            arrive(far_line, crossed, far_share);
        } else {
            cross(crossed, near_line, before * per_pace);
            arrive(near_line, crossed, near_share);
            cross(crossed, far_line, (before + HALF) * per_pace);
            arrive(far_line, crossed, far_share);
        }
    }

    // The tops of rays that lie `short_by` before each lane, from the two lines beside them.
    __device__ __forceinline__ void between_lines(Row& to, int short_by) const {
        const int beyond = short_by - lag;
        const float share = (beyond & (HALF - 1)) * (1.0f / HALF);
        auto mixed = [&](float later, float earlier) { return fmaf(share, earlier, (1 - share) * later); };
        if (beyond < 0) {
            const float next = __shfl_down_sync(~0u, far_line[0], 1);
#pragma unroll
            for (int i = 0; i < SPAN; i++) to[i] = mixed(i + 1 < SPAN ? far_line[i + 1] : next, near_line[i]);
        } else if (beyond < HALF) {
#pragma unroll
            for (int i = 0; i < SPAN; i++) to[i] = mixed(near_line[i], far_line[i]);
        } else {
            const float previous = from_the_left(near_line[SPAN - 1]);
#pragma unroll
            for (int i = 0; i < SPAN; i++) to[i] = mixed(far_line[i], i ? near_line[i - 1] : previous);
        }
    }

    // tops[run][lane] holds the far line and the near one that lie before that lane where the run ends.
    __device__ size_t slot(const Tiling& tiling, int run) const { return (size_t)run * tiling.pitch + lane; }
};

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    reduce_runs(Sweep sweep, Tiling tiling, const float* __restrict__ heights, float4* __restrict__ tops) {
    __shared__ float memory[Tile::SIZE];
    const Tile tile(memory, tiling, blockIdx.y);
    Run run(sweep, tile);
    tile.load(sweep, heights);
    run.read(0);
#pragma unroll 2
    for (int n = 1; n <= RUN_STEPS; n++) {
        run.step(n * sweep.sink);
        run.advance_lines();
    }
    if (run.lane < tile.lane + tiling.margin || run.lane >= tiling.pitch) return;
    const float fall = RUN_STEPS * sweep.sink;
#pragma unroll
    for (int i = 0; i < SPAN; i += 2) {
        tops[(run.slot(tiling, run.number) + i) / 2] = make_float4(
            run.far_line[i] - fall, run.near_line[i] - fall, run.far_line[i + 1] - fall, run.near_line[i + 1] - fall);
    }
}

// A block takes 32 lines through the map. At each turn its warps take CARRIED runs each.
extern "C" __global__ void __launch_bounds__(1024) carry_tops(Sweep sweep, Tiling tiling, float* tops, int runs) {
    __shared__ float gathered[2][32][32];
    const int count = LINES * tiling.pitch, line = count - 1 - (blockIdx.x * 32 + threadIdx.x);
    const long long pace = (long long)(sweep.drift * ONE), phase = (long long)(sweep.phase * ONE);
    const float fall = RUN_STEPS * sweep.sink;
    float carry = EMPTY;
    for (int turn = 0; turn * blockDim.y * CARRIED < runs; turn++) {
        const int first = (turn * blockDim.y + threadIdx.y) * CARRIED;
        const long long start = ((first + 1) * RUN_STEPS - NEAR) * pace + phase + HALF - 1;
        float* const corner = tops + (size_t)first * count;
        float own[CARRIED], top = EMPTY;
        int slots[CARRIED];
#pragma unroll
        for (int n = 0; n < CARRIED; n++) {
            const int place = line + (int)((start + n * RUN_STEPS * pace) >> 29);
            slots[n] = first + n < runs && (unsigned)place < (unsigned)count ? n * count + place : -1;
            own[n] = slots[n] < 0 ? EMPTY : corner[slots[n]];
        }
#pragma unroll
        for (int n = 0; n < CARRIED; n++) top = fmaxf(top - fall, own[n]);
        gathered[turn % 2][threadIdx.y][threadIdx.x] = top;
        __syncthreads();
        for (int warp = 0; warp < blockDim.y; warp++) {
            if (warp == threadIdx.y) top = carry;
            carry = fmaxf(carry - CARRIED * fall, gathered[turn % 2][warp][threadIdx.x]);
        }
        float within = EMPTY;
#pragma unroll
        for (int n = 0; n < CARRIED; n++) {
            const float carried = fmaxf(within - fall, fmaf(-n - 1, fall, top));
            within = fmaxf(within - fall, own[n]);
            if (slots[n] >= 0 && carried > own[n]) corner[slots[n]] = carried;  // in sunlit land, seldom
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    shade_runs(Sweep sweep, Tiling tiling, NearRay ray, const float* __restrict__ heights,
               const float2* __restrict__ tops, Result result) {
    __shared__ float memory[Tile::SIZE];
    const Tile tile(memory, tiling, gridDim.y - 1 - blockIdx.y);  // what was read last is still in the cache
    Run run(sweep, tile);
#pragma unroll
    for (int i = 0; i < SPAN; i++) {
        if (run.number == 0 || (unsigned)(run.lane + i) >= (unsigned)tiling.pitch) continue;
        const float2 both = tops[run.slot(tiling, run.number - 1) + i];
        run.far_line[i] = both.x, run.near_line[i] = both.y;
    }
    tile.load(sweep, heights);
    run.read(0);
    Row rays[NEAR];  // rays[k] are on their way to the cells k + 1 steps on
    Row leaning, found;
    auto launch_rays = [&] {
        run.between_lines(found, (unsigned)run.pace * NEAR % ONE);
        run.arrive(rays[NEAR - 1], found, ray.at[NEAR - 1].share);
    };
    auto advance_rays = [&](int first) {
#pragma unroll
        for (int k = first; k < NEAR; k++) {
            if (isnan(ray.at[k].back)) {
                run.arrive(rays[k - 1], rays[k], ray.at[k - 1].share);
            } else {
                run.cross(found, rays[k], ray.at[k].back);
                run.arrive(rays[k - 1], found, ray.at[k - 1].share);
            }
        }
        run.advance_lines();
        launch_rays();
    };
    launch_rays();
#pragma unroll
    for (int n = 1; n < NEAR; n++) {
        run.step(n * sweep.sink);
        advance_rays(NEAR - n);
    }
#pragma unroll
    for (int i = 0; i < SPAN; i++) leaning[i] = ray.drift * run.across[i];
    __syncthreads();  // shadows now take the place of heights, of which the next run needed the last
#pragma unroll 1
    for (int n = NEAR; n < NEAR + RUN_STEPS; n++) {
        run.step(n * sweep.sink);
        if (!isnan(ray.at[0].back)) run.cross(rays[0], rays[0], ray.at[0].back);
#pragma unroll
        for (int i = 0; i < SPAN; i++) {
            const float own = run.ground[i], lean = ray.drift * run.across[i];
            run.cells[i] = fmaxf(rays[0][i], first_patch(own, lean + run.along[i], leaning[i] - lean)) - own;
            leaning[i] = lean;
        }
        advance_rays(1);
    }
    __syncthreads();

    const Share<STEPS> share;
    const int step = tile.step + share.first_step, lane = tile.lane + share.first_lane;
    const int left = tile.lane + tiling.margin, lanes = min(tiling.useful, sweep.lanes - left);
    const int rows = sweep.steps - step, from_left = kept(lane - left);
    float* const first = result.values + sweep.index(step, lane);
#pragma unroll
    for (int n = 0; n < share.COUNT; n++) {
        const int j = share.step(n), i = share.lane(n);
        const float shadow = tile.at(share.first_step, share.first_lane)[tile.offset(j, i)];
        float* const value = kept(first) + kept(j * sweep.step_stride + i * sweep.lane_stride);
        const bool wanted = (j < rows) & ((unsigned)(from_left + i) < (unsigned)lanes);
        if (wanted) result.put(value, shadow);
    }
}
