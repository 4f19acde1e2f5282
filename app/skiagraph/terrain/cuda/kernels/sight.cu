// The viewshed of the bilinear ground. Radial lines, which are at most a cell apart even at the rim, are cut into runs.
// `walk_runs` finds the steepest tangent from the eye to the ground in each run, and `carry_runs` the steepest so far.
// In `see_cells`, a cell is hidden if the lines on both sides of it are. Otherwise it follows its own sight line over
// the last few steps, and over each earlier run that would hide it on either line. So a cell can be wrong only by a
// peak or a notch that fits between two lines. Bound by issue, in warps that diverge.
#include "formulas.cuh"
#include "slope.cuh"
#include "structs.cuh"

struct Octant {
    FIELDS_OF(Octant);
};
struct Octants {
    FIELDS_OF(Octants);
};
struct Sight {
    FIELDS_OF(Sight);
};

// A line through a point near a cell's centre. Places and heights count from there, which keeps floats exact enough.
struct Line {
    int step, lane;
    float offset, drift;  // it is `offset` lanes aside at that step
    float base, lift;     // and `base + lift` high,
    float metres, tangent;  // so far from the eye
};

// By how much the steepest tangent to the ground from step `first` to `last` exceeds the line's own.
__device__ inline float walk(const float* __restrict__ origin, const Octant& octant, float fall, const Line& line,
                             int first, int last) {
    const float from = fmaxf(first, octant.eye_step), drift = line.drift, per_drift = 1 / drift;
    const float far_m = last == line.step ? line.metres : formula::metres(octant, last - octant.eye_step, drift);
    float start_m = formula::metres(octant, from - octant.eye_step, drift);
    const float pace = (far_m - start_m) / (last - from), arch = fall * pace * pace, stop = last - line.step;
    auto clearance = [&](float back) { return line.lift - back * fmaf(fall, 2 * line.metres - back, line.tangent); };
    float at = from - line.step, step = first - line.step;
    const float aside = fmaf(at, drift, line.offset);
    float lane = floorf(aside);
    int index = line.lane + (int)lane;
    const float* cell = origin + (long long)first * octant.step_stride + (long long)index * octant.lane_stride;
    auto ground = [&](int steps, int lanes) {
        const bool inside = (unsigned)(index + lanes) < (unsigned)octant.lanes;
        return inside ? cell[steps * octant.step_stride + lanes * octant.lane_stride] - line.base : NO_DATA;
    };
    float start = formula::between(formula::between(ground(0, 0), ground(1, 0), at - step),
                                   formula::between(ground(0, 1), ground(1, 1), at - step), aside - lane) -
                  clearance(line.metres - start_m);
    float top = -__int_as_float(0x7f800000);
    while (step < stop) {
        const float near = ground(0, 0), far = ground(1, 0), near_next = ground(0, 1), far_next = ground(1, 1);
        const float crossing = (lane + 1 - line.offset) * per_drift, to = fminf(crossing, step + 1);
        const bool turns = crossing <= step + 1, goes_on = !(crossing < step + 1);
        const float share = turns ? to - step : fmaf(to, drift, line.offset) - lane;
        const float short_m = (stop - to) * pace, end_m = fmaxf(far_m - short_m, 1e-9f);
        const float end =
            formula::between(turns ? near_next : far, far_next, share) - clearance(line.metres - far_m + short_m);
        const float bend = fmaf(far_next - far - (near_next - near), drift, -arch) * (to - at) * (to - at);
        top = formula::steepest(top, start, end, bend, start_m, end_m);
        at = to, start = end, start_m = end_m;
        if (turns) lane++, index++, cell += octant.lane_stride;
        if (goes_on) step++, cell += octant.step_stride;
    }
    return top;
}

// The grid is runs by blocks of lines by octants. An entry's x is the run's own tangent.
extern "C" __global__ void walk_runs(const __grid_constant__ Octants all, Sight sight,
                                     const float* __restrict__ heights, int columns, float2* __restrict__ tangents) {
    const Octant& octant = all.at[blockIdx.z];
    const int run = blockIdx.x, index = blockIdx.y * blockDim.x + threadIdx.x, first = run * RUN;
    if (run >= octant.runs || index >= octant.lines) return;
    const float drift = formula::drift_of(octant, index), offset = octant.eye_lane - octant.eye_step * drift;
    const Line line{0, 0, offset, drift, sight.eye_m, sight.slack_m, 0, 0};
    const bool needed = fmaf(first, drift, offset) < octant.lanes &&
                        formula::metres(octant, first - octant.eye_step, drift) <= sight.reach_m;
    const float* origin = heights + (size_t)octant.row * columns + octant.column;
    tangents[octant.start + (size_t)run * octant.lines + index].x =
        needed ? walk(origin, octant, sight.fall_per_m2, line, first, first + RUN) : -__int_as_float(0x7f800000);
}

// An entry's y is the steepest tangent from the eye to the run's end.
extern "C" __global__ void carry_runs(const __grid_constant__ Octants all, float2* tangents) {
    const Octant& octant = all.at[blockIdx.y];
    const int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= octant.lines) return;
    float2* entries = tangents + octant.start + index;
    float top = NO_DATA;
    constexpr int AHEAD = 16;  // loads in flight, since there are too few lines to hide the wait for each
    for (int first = 0; first < octant.runs; first += AHEAD) {
        float own[AHEAD];
#pragma unroll
        for (int i = 0; i < AHEAD; i++) own[i] = entries[(size_t)min(first + i, octant.runs - 1) * octant.lines].x;
#pragma unroll
        for (int i = 0; i < AHEAD; i++) {
            top = fmaxf(top, own[i]);
            if (first + i < octant.runs) entries[(size_t)(first + i) * octant.lines].y = top;
        }
    }
}

extern "C" __global__ void see_cells(const __grid_constant__ Octants all, Sight sight,
                                     const float* __restrict__ heights, int columns,
                                     const float2* __restrict__ tangents, float* __restrict__ values) {
    const int column = sight.left + blockIdx.x * blockDim.x + threadIdx.x;
    const int row = sight.top + blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= sight.bottom || column >= sight.right) return;
    const size_t cell = (size_t)row * columns + column;
    const float own = heights[cell], fall = sight.fall_per_m2;
    if (isnan(own)) return;
    if (row != sight.own_row || column != sight.own_column) {
        const int quadrant = 4 * (row >= all.at[0].row) + 2 * (column >= all.at[0].column);
        const Octant& upright = all.at[quadrant + 1];
        const int down = abs(row - upright.row), across = abs(column - upright.column);
        const bool by_rows = down - upright.eye_step >= across - upright.eye_lane;
        const Octant octant = all.at[quadrant + by_rows];
        const int step = by_rows ? down : across, lane = by_rows ? across : down;
        const float drift = (lane - octant.eye_lane) / (step - octant.eye_step);
        const float metres = formula::metres(octant, step - octant.eye_step, drift);
        if (metres > sight.reach_m) return;
        const float tangent = (own - sight.eye_m + sight.target_m) / metres - fall * metres;
        const Line line{step, lane, 0, drift, own, sight.target_m + sight.slack_m, metres, tangent};
        const float* origin = heights + (size_t)octant.row * columns + octant.column;
        const float2* beside = tangents + octant.start + min((int)formula::line_of(octant, drift), octant.lines - 2);
        int run = max(step - NEAR, 0) / RUN, last = step;
        if (run) {
            const float2* pair = beside + (size_t)(run - 1) * octant.lines;
            if (fminf(pair[0].y, pair[1].y) > tangent) return;
        }
        // The search for the next run is a loop of its own, so that a warp's threads do their walks together.
        while (run >= 0) {
            if (walk(origin, octant, fall, line, run * RUN, last) > 0) return;
            while (--run >= 0) {
                const float2 *pair = beside + (size_t)run * octant.lines, a = pair[0], b = pair[1];
                if (fmaxf(a.x, b.x) > tangent) break;
                if (!(fmaxf(a.y, b.y) > tangent)) run = 0;
            }
            last = (run + 1) * RUN;
        }
    }
    values[cell] += 1;
}
