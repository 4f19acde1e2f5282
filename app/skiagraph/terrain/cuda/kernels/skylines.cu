// Every cell's horizon in one direction, and with it all the light of that sector. See skylines.py and sectors.py.
// A thread walks one line away from the sun. The horizon lies on the upper hull of the ground that it has passed, and
// it keeps that hull in registers, as the points that touch it at a few fixed slopes: no stack, and no divergence.
// The cell beside the line follows its own ray exactly for OWN_STEPS, and takes the rest from those points.
// One sector has too few lines to fill a card, so a launch takes several. Bound by issue.
#include "rim.cuh"

constexpr int ONE = 1 << PACE_BITS;

struct Outlook { FIELDS_OF(Outlook); };
struct Sector { FIELDS_OF(Sector); };
struct __align__(16) Patch { FIELDS_OF(Patch); };
struct Slopes { FIELDS_OF(Slopes); };

// The heights with a border of no data, as they are and transposed, so that neighbouring lines always read neighbours.
extern "C" __global__ void add_border(const float* __restrict__ heights, int rows, int columns,
                                      float* __restrict__ upright, float* __restrict__ transposed) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= columns + 2 * BORDER || y >= rows + 2 * BORDER) return;
    const bool inside = (unsigned)(x - BORDER) < (unsigned)columns && (unsigned)(y - BORDER) < (unsigned)rows;
    const float height = inside ? heights[(size_t)(y - BORDER) * columns + x - BORDER] : NO_DATA;
    upright[(size_t)y * (columns + 2 * BORDER) + x] = transposed[(size_t)x * (rows + 2 * BORDER) + y] = height;
}

__device__ inline float taken(const float4* __restrict__ entries, float share, float east, float south, float up) {
    auto of = [&](float4 light) { return fmaf(east, light.x, fmaf(south, light.y, fmaf(up, light.z, light.w))); };
    return mix(of(entries[0]), of(entries[1]), share);
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    sweep_horizons(Outlook outlook, Slopes slopes, const Sector* __restrict__ sectors, const Patch* __restrict__ patches,
                   const float4* __restrict__ tables, const Rim* __restrict__ rims, const float2* __restrict__ rim_points,
                   const float2* __restrict__ cell_sizes, const float* __restrict__ upright,
                   const float* __restrict__ transposed, const float* __restrict__ bare_upright,
                   const float* __restrict__ bare_transposed, float* sums) {
    __shared__ Patch ray[2 * OWN_STEPS];
    __shared__ int corners[2 * OWN_STEPS];
    const Sector sector = sectors[blockIdx.y];
    const int steps = sector.by_rows ? outlook.rows : outlook.columns, lanes = sector.by_rows ? outlook.columns : outlook.rows;
    const int pitch = lanes + 2 * BORDER, line = sector.first_line + blockIdx.x * THREADS + threadIdx.x;
    const int ahead = -sector.sense * pitch, aside = -sector.sense * ((sector.pace > 0) - (sector.pace < 0));
    if (threadIdx.x < sector.patches) {
        const Patch patch = ray[threadIdx.x] = patches[blockIdx.y * 2 * OWN_STEPS + threadIdx.x];
        corners[threadIdx.x] = (int)patch.step * ahead + (int)patch.lane * aside;
    }
    __syncthreads();
    const float* const heights = (sector.by_rows ? upright : transposed) + BORDER * pitch + BORDER;
    const int entries = ELEVATIONS + 1;
    const float4* const table = tables + (size_t)blockIdx.y * outlook.bands * outlook.levels * entries;
    const float fall = outlook.fall_per_m2, bow = fall * sector.length * sector.length;
    const float lane_along = sector.by_rows ? outlook.dx * sector.east : outlook.dy * sector.south;

    float hull_along[HULL], hull_top[HULL];  // towards the sun from the centre, and lowered by the planet's curve
    bool entered = false;
    for (int n = 0; n < steps; n++) {
        const int step = sector.sense > 0 ? n : steps - 1 - n;
        const long long place = (long long)(step - sector.anchor) * sector.pace;
        const int shift = (int)((place + ONE / 2) >> PACE_BITS), lane = line + shift;
        if ((unsigned)lane >= (unsigned)lanes) continue;
        const int row = sector.by_rows ? step : lane, column = sector.by_rows ? lane : step;
        const float east_m = (column - outlook.centre_column) * outlook.dx, south_m = (row - outlook.centre_row) * outlook.dy;
        const float off = (int)(place - (long long)shift * ONE) * (1.0f / ONE);
        const float along = east_m * sector.east + south_m * sector.south + off * lane_along;
        if (!entered) {
            entered = true;
#pragma unroll
            for (int m = 0; m < HULL; m++) {
                float2 point = {along + sector.length, -1e30f};
                if (rims) {
                    const Rim rim = rims[blockIdx.y];
                    const float2* points = rim_points + (size_t)blockIdx.y * (2 * (int)rim.half + 1) * HULL;
                    point = rim.point(points, HULL, m, east_m, south_m);
                }
                hull_along[m] = point.x, hull_top[m] = point.y;
            }
        }

        const long long there = place - (long long)sector.sense * OWN_STEPS * sector.pace;
        const int left = (int)(there >> PACE_BITS), before = (int)((there - sector.sense * sector.pace) >> PACE_BITS);
        const int crossed = max(left, before);
        const float* const cells = heights + (long long)step * pitch + line;
        const float* const behind = cells + OWN_STEPS * ahead;
        const float share = (int)(there & (ONE - 1)) * (1.0f / ONE);
        const float since = left == before ? NO_DATA : fabsf(crossed - left - share) / sector.drift;
        const auto [crest, back] =
            formula::line_crest(behind[left], behind[left + 1], share, behind[crossed], behind[crossed + ahead], since);
        const float crest_along = fmaf(OWN_STEPS + back, sector.length, along);
        const float crest_top = fmaf(-fall * crest_along, crest_along, crest);

        const float* const cell = cells + shift;
        const float own = *cell;
        const float2 size = cell_sizes[row];
        const float step_m = sector.by_rows ? size.x : size.y, lane_m = sector.by_rows ? size.y : size.x;
        const float* const bare = (sector.by_rows ? bare_upright : bare_transposed) + (step + BORDER) * (long long)pitch + BORDER + lane;
        const float step_rise = formula::slope(bare[-pitch], own, bare[pitch], 1 / step_m);
        const float lane_rise = formula::slope(bare[-1], own, bare[1], 1 / lane_m);
        // The eye moves onto the line along the cell's own plane, so that a plane cannot shade itself.
        const float eye = fmaf(-fall * along, along, fmaf(off * lane_m, lane_rise, own + outlook.above));
        float far = -1e30f;
#pragma unroll
        for (int m = 0; m < HULL; m++) {
            if (crest_top - hull_top[m] >= slopes.tangents[m] * (crest_along - hull_along[m])) {
                hull_along[m] = crest_along, hull_top[m] = crest_top;
            }
            far = fmaxf(far, (hull_top[m] - eye) / (hull_along[m] - along));
        }
        if (isnan(own)) continue;

        float rise = fmaf(2 * fall, along, far) * sector.length;
#pragma unroll 4
        for (int k = 0; k < sector.patches; k++) {
            const float* const corner = cell + corners[k];
            auto over = [&](int offset) { return corner[offset] - own - outlook.above; };
            const float own_rise =
                formula::steepest(ray[k], sector.drift, bow, over(0), over(ahead), over(aside), over(ahead + aside));
            rise = fmaxf(rise, own_rise);
        }
        const float tangent = rise * rsqrtf(step_m * step_m + sector.drift * sector.drift * lane_m * lane_m);
        const auto [at, height, east, south, up] =
            formula::reception(outlook, sector, tangent, own, sector.by_rows ? lane_rise : step_rise,
                               sector.by_rows ? step_rise : lane_rise, east_m, south_m);
        const int level = min((int)height, max(outlook.levels - 2, 0));
        for (int band = 0; band < outlook.bands; band++) {
            const float4* const entry = table + (band * outlook.levels + level) * entries + (int)at;
            float light = taken(entry, at - floorf(at), east, south, up);
            if (outlook.levels > 1) light = mix(light, taken(entry + entries, at - floorf(at), east, south, up), height - level);
            float* const sum = sums + ((size_t)band * outlook.rows + row) * outlook.columns + column;
            if (light != 0) atomicAdd(sum, rintf(light * outlook.per_quantum) * outlook.quantum);
        }
    }
}
