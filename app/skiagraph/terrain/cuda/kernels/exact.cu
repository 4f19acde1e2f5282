// The exact shadow of the bilinear ground. One thread a cell follows the ray to its own sun, through every patch and
// the parabola in it, but only along the few runs of RUN steps in which the ground can be highest.
//
// To find those, the map is cut into legs of RUNS runs, and each leg into strips along the light, one lane wide.
// Each run of a strip gets a roof: a plane that climbs like a ray, slopes across the strip, and is nowhere under the
// ground. A patch has no summit, so the roof need only clear the strip's two edges and the cell centres between them.
// Each leg of a strip gets a roof over those. A ray asks whichever strips it passes through, so one that strays from
// their direction is slower but as right. Bound by issue.
#include "follow.cuh"
#include "result.cuh"

constexpr int LEG = RUN * RUNS;
constexpr float EMPTY = -1e30f;

// At its first step, it is `edge` high over the strip's first edge, and `rise` higher over the other.
struct __align__(8) Roof {
    float edge, rise;

    __device__ float highest(float from, float to) const { return fmaxf(fmaf(from, rise, edge), fmaf(to, rise, edge)); }
};

// A leg of a strip has RUNS roofs and then its own, each so far from the last.
constexpr int PITCH = 32;

__device__ inline size_t roofs_of(const Strips& strips, int leg, int strip) {
    const unsigned tiles = (strips.count + PITCH - 1u) / PITCH;
    return (size_t)(leg * tiles + (unsigned)strip / PITCH) * (PITCH * (RUNS + 1)) + (unsigned)strip % PITCH;
}

// A block has a leg's runs along 32 edges, so 31 strips. Its runs start side by side, so that their loads share rows.
extern "C" __global__ void roof_runs(Strips strips, const float* __restrict__ heights, Roof* __restrict__ roofs) {
    __shared__ float edges[RUNS][33];
    const int across = (strips.count + 30) / 31, leg = blockIdx.x / across;
    const int x = strips.quadrant < 2 ? threadIdx.x / RUNS : threadIdx.x % 32;
    const int run = strips.quadrant < 2 ? threadIdx.x % RUNS : threadIdx.x / 32;
    const int step = leg * LEG, first = run * RUN, stop = min(first + RUN, strips.steps - 1 - step);
    const int strip = ((int)blockIdx.x % across * 31 + x - whole(first * strips.drift) + strips.count) % strips.count;
    Ray line = {};
    line.drift = strips.drift, line.pace = in_lanes(strips.drift), line.length = 1;
    line.tangent = strips.sink;
    const int lane = strip - strips.margin;
    const float left = edges[run][x] = line.follow(strips, heights, step, lane, 0, first, stop, EMPTY) + first * strips.sink;
    __syncthreads();
    if (x == 31) return;
    const float right = strip + 1 < strips.count ? edges[run][x + 1] : EMPTY;
    const float rise = fminf(left, right) > EMPTY ? right - left : 0;
    float edge = fmaxf(left, right - rise);
#pragma unroll
    for (int n = 0; n <= RUN; n++) {
        const long long back = -(first + n) * strips.drift;
        const int i = lane - whole(back);
        const float centre = first + n <= stop ? strips.height(strips.cell(heights, step + first + n, i), i) : NO_DATA;
        edge = fmaxf(edge, centre - fmaf(fraction(back), rise, n * strips.sink));
    }
    roofs[roofs_of(strips, leg, strip) + run * PITCH] = {edge, rise};
}

extern "C" __global__ void roof_legs(Strips strips, Roof* roofs) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x, leg = index / strips.count;
    if (leg >= strips.legs) return;
    Roof* runs = roofs + roofs_of(strips, leg, index % strips.count);
    float left = EMPTY, right = EMPTY;
#pragma unroll
    for (int run = 0; run < RUNS; run++) {
        const Roof roof = runs[run * PITCH];
        const float edge = fmaf(-run * RUN, strips.sink, roof.edge);
        left = fmaxf(left, edge), right = fmaxf(right, edge + roof.rise);
    }
    runs[RUNS * PITCH] = {left, right - left};
}

// Unless the sky turns, a row's rays differ only in their tangents, so its cells are spared the doubles.
extern "C" __global__ void aim_rows(Surface surface, Sky sky, Ray* rays) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x, last = surface.columns - 1;
    if (row >= surface.rows) return;
    Ray ray = aim(surface, sky, row, 0);
    ray.per_column = (surface.own_sun(sky, row, last).tangent - surface.own_sun(sky, row, 0).tangent) / max(last, 1);
    rays[row] = ray;
}

// The launch covers the map's rows from `first_row` on. Cells of another quadrant only mark it as `wanted`.
extern "C" __global__ void march_cells(Surface surface, Sky sky, Strips strips, const float* __restrict__ heights,
                                       const Roof* __restrict__ roofs, const Ray* __restrict__ rays, float lowest,
                                       float highest, int run_mask, int first_row, int* wanted, Result result) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x, row = first_row + blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= surface.rows || column >= surface.columns) return;
    Ray ray = TURNS ? aim(surface, sky, row, column) : rays[row];
    if (!TURNS) ray.tangent = fmaf(column, ray.per_column, ray.tangent);
    if (ray.quadrant != strips.quadrant) return void(wanted[ray.quadrant] = 1);
    const size_t cell = (size_t)row * surface.columns + column;
    const float own = heights[cell];
    if (isnan(own)) return result.put(result.values + cell, own);
    const int along = strips.quadrant < 2 ? column : row, lane = strips.quadrant < 2 ? row : column;
    const int step = strips.quadrant % 2 ? along : strips.steps - 1 - along;
    const int last = min(strips.steps - 1 - step, ray.most);

    // A tally only asks whether the shadow reaches `above`.
    float shadow = fmaxf(formula::limb_shadow(ray.tangent, ray.fall, own - lowest), TALLY ? result.above : 0.0f);
    auto settled = [&] { return TALLY ? shadow > result.above : isinf(shadow); };
    auto visit = [&](int run) {
        const int k = run * RUN - step;
        shadow = ray.follow(strips, heights, step, lane, own, max(k, 0), min(k + RUN, last), shadow);
    };
    // Hands over how far the roofs of a leg's runs are above the ray, for each leg in which that may exceed `floor`.
    auto survey = [&](const float& floor, auto take) {
        for (int k = RUN - step % RUN, n; k < last && !settled(); k += n) {
            const int leg = (unsigned)(step + k) / LEG, done = (unsigned)(step + k) % LEG;
            n = LEG - done;
            // The ray is no lower than a straight one that is `low` here, and climbs by `climb` a step.
            const float at = k, low = ray.climb(at), slope = fmaf(2 * ray.fall, ray.metres(at), ray.tangent);
            if (slope >= 0 && low + floor >= highest - own) break;
            const float climb = fmaf(slope, fmaf(2 * at, ray.stretch, ray.length), fminf(slope * ray.stretch, 0) * LEG);
            const float lag = fminf(climb - strips.sink, 0), base = own + low;
            const long long place = ray.aside(k) - done * strips.drift;
            const int strip = lane + strips.margin + whole(place);
            const float stray = n * fmaf(2 * at + n, ray.swerve, ray.pace - in_lanes(strips.drift));
            const float bulge = fabsf(ray.swerve) * (LEG * LEG / 4);
            const float from = fraction(place) + fminf(stray, 0) - bulge, to = fraction(place) + fmaxf(stray, 0) + bulge;
            const int first = max(__float2int_rd(from), -strip), end = min(__float2int_rd(to), strips.count - 1 - strip);
            const float enough = base + floor + fmaf(n, lag, -done * strips.sink);
            float over[RUNS];
            bool any = false;
#pragma unroll 1
            for (int i = first; i <= end; i++) {
                const Roof* runs = roofs + roofs_of(strips, leg, strip + i);
                const float a = __saturatef(from - i), b = __saturatef(to - i);
                if (runs[RUNS * PITCH].highest(a, b) <= enough) continue;
                if (!any) {
#pragma unroll
                    for (int run = 0; run < RUNS; run++) over[run] = EMPTY;
                }
                any = true;
#pragma unroll
                for (int run = 0; run < RUNS; run++) over[run] = fmaxf(over[run], runs[run * PITCH].highest(a, b));
            }
            if (!any) continue;
            const float start = base + fmaf(-done, climb, RUN * lag);
#pragma unroll
            for (int run = 0; run < RUNS; run++) {
                over[run] = run * RUN < done ? EMPTY : over[run] - fmaf(run * RUN, climb, start);
            }
            take(leg * RUNS, over);
        }
    };
    if (!settled()) visit(step / RUN);

    // The BEST highest roofs, in order. Positive floats sort as integers, and their last bits make room for the run.
    const int mask = run_mask;
    int best[BEST];
#pragma unroll
    for (int& key : best) key = 0;
    float floor = shadow;
    survey(floor, [&](int first, const float* over) {
#pragma unroll
        for (int run = 0; run < RUNS; run++) {
            int key = (__float_as_int(over[run]) & ~mask) | (first + run);
#pragma unroll
            for (int& kept : best) {
                const int lower = min(kept, key);
                kept = max(kept, key), key = lower;
            }
        }
        floor = fmaxf(floor, __int_as_float(best[BEST - 1] & ~mask));
    });
    auto matters = [&](int key) { return key && (key | mask) > __float_as_int(shadow) && !settled(); };
    int tried = 0;
#pragma unroll 1
    for (; tried < BEST && matters(best[0]); tried++) {
        visit(best[0] & mask);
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
