// The chaos game, for the xforms in the generated xforms.cuh. A thread has one orbit at a time.
// A warp draws one random number, so without xaos all its lanes run the same xform. Its points would then
// merge, so after every step they change warps through shared memory. Bound by the plotter for a light flame,
// and by arithmetic for a heavy one. The tables are described in tables.py.
#include "xforms.cuh"
#include "plotters.cuh"

struct Tables {
    const float4* records;
    const unsigned* choices;
    const float4* palette;
    int record_size, xforms, xaos;
    float unit;  // what a fully visible hit adds to alpha
};

struct Camera {
    float centre[2], turn[2], middle[2];
    int top, columns, rows;
};

struct alignas(16) Orbit {
    float2 point;
    float colour;
    unsigned short row, life;  // its row of `choices`, and the steps until it starts again
};

__device__ inline bool is_good(float2 point) { return fabsf(point.x) <= BAD && fabsf(point.y) <= BAD; }

__device__ inline int choose(const Tables& tables, unsigned row, unsigned dice) {
    const unsigned column = __umulhi(dice, tables.xforms);
    const unsigned entry = __ldg(tables.choices + row * tables.xforms + column);
    return (dice * tables.xforms | 4095) < entry ? column : entry & 4095;
}

// RGBA as bytes. One dither for all channels rounds without bias, and keeps the hue of a faint hit.
__device__ inline unsigned shade(const float4* palette, float colour, float weight, float dither) {
    const float place = fminf(fmaxf(256 * colour, 0), 255);
    const float between = place - (int)place;
    const float4 base = palette[(int)place], slope = palette[256 + (int)place];
    const auto byte = [&](float from, float change) {
        return __float_as_uint(__fadd_rd(fmaf(fmaf(between, change, from), weight, dither), 8388608.0f));
    };
    return __byte_perm(__byte_perm(byte(base.x, slope.x), byte(base.y, slope.y), 0x40),
                       __byte_perm(byte(base.z, slope.z), byte(base.w, slope.w), 0x40), 0x5410);
}

// `unseen` steps come first, and with `fresh` the orbits begin here. `clock` counts the steps since then.
extern "C" __global__ void __launch_bounds__(THREADS)
    iterate(Orbit* orbits, Tables tables, Camera camera, Output output, unsigned seed, unsigned clock, int fresh,
            int unseen, int steps) {
    constexpr int WARPS = THREADS / 32;
    __shared__ Orbit exchange[2][THREADS];
    __shared__ float4 palette[512];
    __shared__ PLOTTER::Shared plotter_memory;
    for (int i = threadIdx.x; i < 512; i += THREADS) palette[i] = tables.palette[i];
    PLOTTER plotter(plotter_memory, output);
    __syncthreads();

    const unsigned thread = blockIdx.x * THREADS + threadIdx.x, lane_hash = mix(threadIdx.x % 32 + GOLDEN) | 1;
    Orbit orbit;
    if (fresh) {
        Random random(mix(~seed), thread);
        orbit = {random.point(), random.uniform(), 0, (unsigned short)(1 + LIFE * random.uniform())};
    } else {
        orbit = orbits[thread];
        if (orbit.row > tables.xforms * tables.xaos) orbit.row = 0;
    }
    unsigned escaped = 0, abandoned = 0;

    for (int step = -unseen; step < steps; step++) {
        const unsigned key = mix(mix(clock++) + seed);
        Random random(key, thread);
        if (orbit.life == 0) orbit = {random.point(), random.uniform(), 0, LIFE + FUSE};

        unsigned dice = ~key + thread / 32 * 0x85ebca6b;
        float visibility;
        for (int tries = 1;; tries++) {
            dice = mix(dice);
            const int xform = choose(tables, orbit.row, dice);
            const float4* record = tables.records + xform * tables.record_size;
            const float4 head = __ldg(record);
            orbit.point = transform((int)head.x, record + 1, orbit.point, random);
            orbit.colour = fmaf(orbit.colour, head.y, head.z);
            visibility = head.w;
            if (!is_good(orbit.point)) {
                orbit.point = random.point();
                escaped += step >= 0 && tries == 1;
                if (tries < TRIES) continue;
                abandoned += step >= 0;
            }
            orbit.row = (xform + 1) * tables.xaos;
            break;
        }

        float2 point = orbit.point;
        float colour = orbit.colour;
        const bool seen = orbit.life <= LIFE;
        orbit.life -= step >= 0;
        exchange[step & 1][threadIdx.x] = orbit;

        if (step >= 0) {
            if (HAS_FINAL) {
                const float4* record = tables.records + tables.xforms * tables.record_size;
                const float4 head = __ldg(record);
                if (random.uniform() < head.w) {
                    point = final_transform((int)head.x, record + 1, point, random);
                    colour = fmaf(colour, head.y, head.z);
                    if (!is_good(point)) point = random.point();
                }
            }
            // Rounded down, so that a point just short of a cell's edge does not stray over it.
            const float dx = __fadd_rd(point.x, -camera.centre[0]), dy = __fadd_rd(point.y, -camera.centre[1]);
            const float x = __fmaf_rd(dx, camera.turn[0], __fmaf_rd(-dy, camera.turn[1], camera.middle[0]));
            const float y = __fmaf_rd(dx, camera.turn[1], __fmaf_rd(dy, camera.turn[0], camera.middle[1]));
#if POINTS
            plotter.plot(step, true, make_float4(x, y, colour, seen ? visibility : 0));
#else
            Hit hit = {(unsigned)(camera.rows * camera.columns), 0};
            if (seen && x >= 0 && x < camera.columns && y >= camera.top && y < camera.top + camera.rows) {
                // The dither stops short of 0 and 1, so that whole numbers stay as they are.
                hit.colour = shade(palette, colour, visibility * tables.unit, 1e-4f + 0.9998f * random.uniform());
                if (hit.colour) hit.cell = ((int)y - camera.top) * camera.columns + (int)x;
            }
            plotter.plot(step, hit.colour != 0, hit);
#endif
        }

        __syncthreads();
        const unsigned turn = __umulhi(key * lane_hash, WARPS);
        orbit = exchange[step & 1][(threadIdx.x + 32 * turn) % THREADS];
    }

    orbits[thread] = orbit;
    plotter.finish();
    add_up(&output.tally->escaped, escaped);
    add_up(&output.tally->abandoned, abandoned);
}
