// The exact shadow of the bilinear ground. One thread a cell follows the ray to its own sun, through every patch and
// the parabola in it, but only along the few runs of RUN steps in which the ground can be highest.
//
// To find those, the map is cut into legs of RUNS runs, and each leg into strips along the light, one lane wide.
// Each run of a strip gets a bound: a plane that climbs like a ray, slopes across the strip, and is nowhere under the
// ground. A patch has no summit, so the bound need only clear the strip's two edges and the cell centres between them.
// Each leg of a strip gets a bound over those, and one over all that lies beyond. A ray notes the runs whose bounds
// are highest above it, and follows them in that order for as long as one is above its shadow: mostly one or two.
// It asks whichever strips it passes through, so one that strays from them is slower but as right. Bound by issue.
#include "follow.cuh"
#include "result.cuh"

constexpr int LEG = RUN * RUNS;
constexpr float EMPTY = -1e30f;

// At its first step, it is `edge` high over the strip's first edge, and `rise` higher over the other.
struct __align__(8) Bound {
    float edge, rise;

    __device__ float at(float across) const { return fmaf(across, rise, edge); }
};

// A leg of a strip has RUNS bounds, then its own, then a level one over all that is left of the strip; each so far on.
constexpr int PITCH = 32, OWN = RUNS * PITCH, REST = OWN + PITCH;

__device__ inline size_t bounds_of(const Strips& strips, int leg, int strip) {
    const unsigned tiles = (strips.count + PITCH - 1u) / PITCH;
    return (size_t)(leg * tiles + (unsigned)strip / PITCH) * (REST + PITCH) + (unsigned)strip % PITCH;
}

// A block has a leg's runs along 32 edges, so 31 strips. Its runs start side by side, so that their loads share rows.
extern "C" __global__ void bound_runs(Strips strips, const float* __restrict__ heights, Bound* __restrict__ bounds) {
    __shared__ float edges[RUNS][33];
    const int across = (strips.count + 30) / 31, leg = blockIdx.x / across;
    const int x = strips.quadrant < 2 ? threadIdx.x / RUNS : threadIdx.x % 32;
    const int run = strips.quadrant < 2 ? threadIdx.x % RUNS : threadIdx.x / 32;
    const int step = leg * LEG, first = run * RUN, stop = min(first + RUN, strips.steps - 1 - step);
    const int strip = ((int)blockIdx.x % across * 31 + x - whole(first * strips.drift) + strips.count) % strips.count;
    Ray<false> line = {strips.drift};
    line.length = 1, line.tangent = strips.sink;
    const int lane = strip - strips.margin;
    const float left = line.follow(strips, heights, step, lane, 0, first, stop, EMPTY) + first * strips.sink;
    edges[run][x] = left;
    __syncthreads();
    if (x == 31) return;
    const float right = strip + 1 < strips.count ? edges[run][x + 1] : EMPTY;
    const float rise = fminf(left, right) > EMPTY ? right - left : 0;
    float edge = fmaxf(left, right - rise);
    const float* row = strips.row(heights, step + first);
#pragma unroll
    for (int n = 0; n <= RUN; n++, row += strips.step_stride) {
        const long long back = -(first + n) * strips.drift;
        const float centre = first + n > stop ? NO_DATA : Lane(strips, lane - whole(back), 0).in(row);
        edge = fmaxf(edge, centre - fmaf(fraction(back), rise, n * strips.sink));
    }
    bounds[bounds_of(strips, leg, strip) + run * PITCH] = {edge, rise};
}

extern "C" __global__ void bound_legs(Strips strips, Bound* bounds) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x, leg = index / strips.count;
    if (leg >= strips.legs) return;
    Bound* runs = bounds + bounds_of(strips, leg, index % strips.count);
    float left = EMPTY, right = EMPTY;
#pragma unroll
    for (int run = 0; run < RUNS; run++) {
        const Bound bound = runs[run * PITCH];
        const float edge = fmaf(-run * RUN, strips.sink, bound.edge);
        left = fmaxf(left, edge), right = fmaxf(right, edge + bound.rise);
    }
    runs[OWN] = {left, right - left};
}

// The bound over the rest of a strip also covers the SWAY strips on either side.
extern "C" __global__ void bound_rests(Strips strips, float highest, Bound* bounds) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x, first = index / strips.count;
    if (first >= strips.legs) return;
    const int strip = index % strips.count;
    float top = EMPTY;
    const int stop = min(first + FAR_LEGS + 1, strips.legs);
    for (int leg = first, k = 0; leg < stop && highest - k * strips.sink > top; leg++, k += LEG) {
        if (k == FAR_LEGS * LEG) top = highest - k * strips.sink;
        const int middle = strip + whole(k * strips.drift);
        if (middle + SWAY + 1 < 0 || middle - SWAY >= strips.count) break;
#pragma unroll
        for (int i = -SWAY; i <= SWAY + 1; i++) {
            const Bound bound = bounds[bounds_of(strips, leg, min(max(middle + i, 0), strips.count - 1)) + OWN];
            top = fmaxf(top, fmaxf(bound.at(0), bound.at(1)) - k * strips.sink);
        }
    }
    bounds[bounds_of(strips, first, strip) + REST] = {top, 0};
}

struct Alike {
    FIELDS_OF(Alike);
};

// The launch covers the map's rows from `first_row` on. Where rays STRAY, cells of another quadrant only mark it as
// `wanted`. Where they do not, they are `alike`, and need no doubles.
extern "C" __global__ void march_cells(Surface surface, Sky sky, Alike alike, Strips strips,
                                       const float* __restrict__ heights, const Bound* __restrict__ bounds, float lowest,
                                       float highest, int run_mask, int first_row, int* wanted, Result result) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x, row = first_row + blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= surface.rows || column >= surface.columns) return;
    const int along = strips.quadrant < 2 ? column : row, lane = strips.quadrant < 2 ? row : column;
    const int step = strips.quadrant & 1 ? along : strips.steps - 1 - along;
    const size_t cell = (size_t)row * surface.columns + column;
    const float own = heights[cell];
#if STRAY
    const Ray<true> ray = aim(surface, sky, row, column);
    if (ray.quadrant != strips.quadrant) return void(wanted[ray.quadrant] = 1);
    const int last = min(strips.steps - 1 - step, ray.most);
#else
    Ray<false> ray = {strips.drift};
    ray.length = alike.length, ray.fall = surface.fall_per_m2;
    ray.tangent = alike.tangent + ((step - 0.5f * (strips.steps - 1)) * alike.per_step +
                                   (lane - 0.5f * (strips.lanes - 1)) * alike.per_lane);
    const int last = strips.steps - 1 - step;
#endif
    if (isnan(own)) return result.put(result.values + cell, own);

    // A tally only asks whether the shadow reaches `above`.
    float shadow = fmaxf(formula::limb_shadow(ray.tangent, ray.fall, own - lowest), TALLY ? result.above : 0.0f);
    auto settled = [&] { return TALLY ? shadow > result.above : isinf(shadow); };
    auto visit = [&](int run) {
        const int k = run * RUN - step;
        shadow = ray.follow(strips, heights, step, lane, own, max(k, 0), min(k + RUN, last), shadow);
    };
    // Within `reach` steps the ray is over all land. If it sways little until then, it can trust the bounds over the
    // rest of a strip, less what it may lag behind them.
    const float reach = fminf(last, __fdividef((STRAY ? 2 : 1) * (highest - own), ray.tangent * ray.length) + 1);
    const float veer = STRAY ? in_lanes(ray.drift) - in_lanes(strips.drift) : 0;
    const float slowest = ray.tangent * (STRAY ? fmaf(2 * reach, fminf(ray.stretch, 0), ray.length) : ray.length);
    const float sway = reach * fmaf(reach, fabsf(ray.swerve), fabsf(veer));
    const bool steady = ray.tangent > 0 && strips.sink > 0 && sway <= SWAY;
    const float behind = steady ? reach * fminf(slowest - strips.sink, 0) : NO_DATA;

    // Hands over how far a leg's bounds are above the ray, which has `done` so much of it, if that may exceed `floor`.
    // Returns whether a later leg may.
    auto ask = [&](int k, int done, float floor, auto take) {
        // The ray is no lower than a straight one that is `base` high here, and climbs by `climb` a step.
        const float at = k, base = own + ray.climb(at), slope = fmaf(2 * ray.fall, ray.metres(at), ray.tangent);
        if (k >= last || settled() || (slope >= 0 && base + floor >= highest)) return false;
        const float n = LEG - done, stretched = fminf(slope * ray.stretch, 0) * LEG;
        const float climb = STRAY ? fmaf(slope, fmaf(2 * at, ray.stretch, ray.length), stretched) : slope * ray.length;
        const float lag = fminf(climb - strips.sink, 0), level = base + floor - done * strips.sink;
        // Where it is among the strips, which start at the leg's first step.
        const long long place = STRAY ? ray.aside(k) - done * strips.drift : ray.aside(k - done);
        const int leg = (step + k) / (unsigned)LEG, strip = lane + strips.margin + whole(place);
        const bool inside = (unsigned)strip < (unsigned)strips.count;
        if (!STRAY && !inside) return false;
        const Bound* runs = bounds + bounds_of(strips, leg, inside ? strip : 0);
        const Bound whole_leg = runs[OWN];
        if (inside && runs[REST].edge <= level + behind) return false;
        float over[RUNS];
#if STRAY
        const float stray = n * fmaf(2 * at + n, ray.swerve, veer), bulge = fabsf(ray.swerve) * (LEG * LEG / 4);
        const float from = fraction(place) + fminf(stray, 0) - bulge, to = fraction(place) + fmaxf(stray, 0) + bulge;
        const int end = min(__float2int_rd(to), strips.count - 1 - strip);
        bool any = false;
#pragma unroll 1
        for (int i = max(__float2int_rd(from), -strip); i <= end; i++) {
            runs = bounds + bounds_of(strips, leg, strip + i);
            const float a = __saturatef(from - i), b = __saturatef(to - i);
            auto top = [&](Bound bound) { return bound.at(bound.rise > 0 ? b : a); };
            if (top(i ? runs[OWN] : whole_leg) <= fmaf(n, lag, level)) continue;
#pragma unroll
            for (int run = 0; run < RUNS; run++) over[run] = fmaxf(any ? over[run] : EMPTY, top(runs[run * PITCH]));
            any = true;
        }
        if (!any) return true;
#else
        if (whole_leg.at(fraction(place)) <= fmaf(n, lag, level)) return true;
#pragma unroll
        for (int run = 0; run < RUNS; run++) over[run] = runs[run * PITCH].at(fraction(place));
#endif
        const float start = base + fmaf(n - LEG, climb, RUN * lag);
#pragma unroll
        for (int run = 0; run < RUNS; run++) {
            over[run] = (run + 1) * RUN <= done ? EMPTY : over[run] - fmaf(run * RUN, climb, start);
        }
        take(leg * RUNS, over);
        return true;
    };
    auto survey = [&](const float& floor, auto take) {
        const int done = step % (unsigned)LEG;
        if (!ask(0, done, floor, take)) return;
        for (int k = LEG - done; ask(k, 0, floor, take);) k += LEG;
    };

    // The BEST highest bounds, in order. Positive floats sort as integers, and their last bits make room for the run.
    int best[BEST];
#pragma unroll
    for (int& key : best) key = 0;
    float floor = shadow;
    survey(floor, [&](int first, const float* over) {
#pragma unroll
        for (int run = 0; run < RUNS; run++) {
            int key = (__float_as_int(over[run]) & ~run_mask) | (first + run);
#pragma unroll
            for (int& kept : best) {
                const int lower = min(kept, key);
                kept = max(kept, key), key = lower;
            }
        }
        floor = fmaxf(floor, __int_as_float(best[BEST - 1] & ~run_mask));
    });
    auto matters = [&](int key) { return key && (key | run_mask) > __float_as_int(shadow) && !settled(); };
    int tried = 0;
#pragma unroll 1
    for (; tried < BEST && matters(best[0]); tried++) {
        visit(best[0] & run_mask);
#pragma unroll
        for (int i = 0; i + 1 < BEST; i++) best[i] = best[i + 1];
    }
    if (tried == BEST && matters(best[0])) {  // the ray grazes more runs than were kept
        survey(shadow, [&](int first, const float* over) {
            unsigned runs = 0;
#pragma unroll
            for (int run = 0; run < RUNS; run++) runs |= (over[run] > shadow) << run;
            for (; runs; runs &= runs - 1) visit(first + __ffs(runs) - 1);
        });
    }
    result.put(result.values + cell, shadow);
}
