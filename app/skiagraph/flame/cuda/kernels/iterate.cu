// The chaos game, for the xforms in the generated xforms.cuh. A thread has one orbit at a time.
// A warp draws one random number, so without xaos all its lanes run the same xform. Its points would then
// merge, so after every step they change warps through shared memory. Bound by the plotter for a light flame,
// and by arithmetic for a heavy one. The tables are described in tables.py.
#include "xforms.cuh"
#include "plotters.cuh"

struct Tables {
    FIELDS_OF(Tables);
};

struct Camera {
    FIELDS_OF(Camera);
};

constexpr unsigned STEP = 1 << 16;

struct Orbit {
    float2 point;
    float colour;
    unsigned state;  // the STEPs until it starts again, plus its row of `choices`
};

// In one access, which the compiler would split up.
__device__ inline void put(float4& place, Orbit orbit) {
    place = make_float4(orbit.point.x, orbit.point.y, orbit.colour, __uint_as_float(orbit.state));
}

__device__ inline Orbit take(float4 place) { return {{place.x, place.y}, place.z, __float_as_uint(place.w)}; }

__device__ inline bool is_good(float2 point) { return (fabsf(point.x) <= BAD) & (fabsf(point.y) <= BAD); }

__device__ inline int choose(const Tables& tables, unsigned row, unsigned dice) {
    const unsigned column = __umulhi(dice, tables.xforms);
    const unsigned entry = __ldg(tables.choices + (row * tables.xforms + column));
    return (dice * tables.xforms | 4095) < entry ? column : entry & 4095;
}

// RGBA as bytes, right on average. Between two palette entries it draws lots, which saves a load. One dither for
// all channels keeps the hue of a faint hit; it stops short of 0 and 1, so that whole numbers stay as they are.
__device__ inline unsigned shade(const float4* palette, const Tables& tables, float colour, float weight, Random& random) {
    const float place = fmaf(tables.blend, random.uniform(), fmaf(tables.per_colour, colour, tables.first_colour));
    const float dither = 1e-4f + 0.9998f * random.uniform();
    const unsigned index = min(__float2uint_rd(place), tables.last_entry);
    const float4 entry = LONG_PALETTE ? __ldg(tables.palette + index) : palette[index];
    const auto byte = [&](float level) { return __float_as_uint(__fadd_rd(fmaf(level, weight, dither), 8388608.0f)); };
    return __byte_perm(__byte_perm(byte(entry.x), byte(entry.y), 0x40), __byte_perm(byte(entry.z), byte(entry.w), 0x40),
                       0x5410);
}

// `unseen` steps come first, and with `fresh` the orbits begin here. `clock` counts the steps since then.
extern "C" __global__ void __launch_bounds__(THREADS, 2)
    iterate(float4* orbits, Tables tables, Camera camera, Output output, unsigned seed, unsigned clock, int fresh,
            int unseen, int steps) {
    constexpr int WARPS = THREADS / 32;
    __shared__ float4 exchange[2][THREADS];
    __shared__ float depth_exchange[2][DEEP ? THREADS : 1], paint_exchange[2][PAINTED ? THREADS : 1];
    __shared__ float4 palette[LONG_PALETTE ? 1 : 256];
    __shared__ PLOTTER::Shared plotter_memory;
    for (int i = threadIdx.x; i < 256 && !LONG_PALETTE; i += THREADS) palette[i] = tables.palette[i];
    PLOTTER plotter(plotter_memory, output);
    __syncthreads();

    const unsigned thread = blockIdx.x * THREADS + threadIdx.x;
    const unsigned thread_salt = salt(1, thread), warp_salt = salt(2, thread / tables.sharing), lane_salt = salt(3, thread % 32);
    Orbit orbit;
    float2* extras = (float2*)(orbits + gridDim.x * THREADS);
    float depth = DEEP && !fresh ? extras[thread].x : 0, paint = PAINTED && !fresh ? extras[thread].y : 0;
    if (fresh) {
        Random random(mix(~seed), thread_salt);
        orbit = {random.point(), random.uniform(), STEP * (unsigned)(1 + LIFE * random.uniform())};
    } else {
        orbit = take(orbits[thread]);
        if (orbit.state % STEP > tables.xforms * tables.xaos) orbit.state -= orbit.state % STEP;
    }
    unsigned escaped = 0, abandoned = 0;

    for (int step = -unseen; step < steps; step++) {
        const u64 answer = plotter.send();
        const unsigned key = mix(clock++ * GOLDEN + seed);
        Random random(key, thread_salt);
        if (orbit.state < STEP) {
            orbit = {random.point(), random.uniform(), STEP * (LIFE + FUSE)};
            depth = paint = 0;
        }

        unsigned dice = key * warp_salt;
        float visibility;
#pragma unroll 1
        for (int tries = 1;; tries++, dice = mix(dice)) {
            const int xform = choose(tables, orbit.state % STEP, dice);
            const float4* record = tables.records + xform * tables.record_size;
            const float4 head = __ldg(record);
            transform(record, head, orbit.point, orbit.colour, depth, paint, random);
            visibility = head.y;
            if (!is_good(orbit.point)) {
                orbit.point = random.point();
                depth = paint = 0;
                escaped += step >= 0 && tries == 1;
                if (tries < TRIES) continue;
                abandoned += step >= 0;
            }
            orbit.state = orbit.state / STEP * STEP + (xform + 1) * tables.xaos;
            break;
        }

        float2 point = orbit.point;
        float colour = orbit.colour;
        const bool seen = orbit.state < STEP * (LIFE + 1);
        if (step >= 0) orbit.state -= STEP;
        put(exchange[step & 1][threadIdx.x], orbit);
        if (DEEP) depth_exchange[step & 1][threadIdx.x] = depth;
        if (PAINTED) paint_exchange[step & 1][threadIdx.x] = paint;

        if (step >= 0) {
            if (HAS_FINAL) {
                const float4* record = tables.records + tables.xforms * tables.record_size;
                final_transform(record, __ldg(record), point, colour, depth, paint, random);
                if (!is_good(point)) point = random.point();
            }
            // Rounded down, so that a point just short of a cell's edge does not stray over it.
            const float dx = __fadd_rd(point.x, -camera.centre[0]), dy = __fadd_rd(point.y, -camera.centre[1]);
            const float x = __fmaf_rd(dx, camera.turn[0], __fmaf_rd(-dy, camera.turn[1], camera.middle[0]));
            const float y = __fmaf_rd(dx, camera.turn[1], __fmaf_rd(dy, camera.turn[0], camera.middle[1]));
#if POINTS
            plotter.plot(step, true, make_float4(x, y, colour, seen ? visibility : 0), answer);
#else
            Hit hit = {(unsigned)(camera.rows * camera.columns), 0};
            if (seen & x >= 0 & x < camera.columns & y >= camera.top & y < camera.top + camera.rows) {
                hit.colour = shade(palette, tables, colour, visibility * tables.unit, random);
                if (hit.colour) hit.cell = ((int)y - camera.top) * camera.columns + (int)x;
            }
            plotter.plot(step, hit.colour != 0, hit, answer);
#endif
        }

        __syncthreads();
        const unsigned next = (threadIdx.x + 32 * __umulhi(key * lane_salt, WARPS)) % THREADS;
        orbit = take(exchange[step & 1][next]);
        if (DEEP) depth = depth_exchange[step & 1][next];
        if (PAINTED) paint = paint_exchange[step & 1][next];
    }

    put(orbits[thread], orbit);
    if (DEEP || PAINTED) extras[thread] = make_float2(depth, paint);
    plotter.finish();
    add_up(&output.tally->escaped, escaped);
    add_up(&output.tally->abandoned, abandoned);
}
