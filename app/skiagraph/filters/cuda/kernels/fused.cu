// A separable filter in one kernel: each voxel is read from memory once and written once.
//
// A block owns a WIDTH x HEIGHT tile and streams along z. It filters each plane along x into shared memory,
// RUN voxels to a thread. One barrier later each thread filters its own COLUMNS x LINES patch along y, and
// adds that to the 2 RZ partial sums along z that it keeps in registers; the oldest is then complete.
// Bound by memory at small radii, and by the rate of issue for large ones and for narrow voxels.
#include "planes.cuh"
#include "unrolled.cuh"

using Input = Planes<IN>;
constexpr int SMOOTHED_PITCH = WIDTH + 4;

struct Shared {
    Input::Shared input;
    float smoothed[2][Input::ROWS * SMOOTHED_PITCH];
};

__device__ __forceinline__ void filter_rows(const IN* plane, float* smoothed, const Taps& taps) {
    constexpr int RUNS = Input::ROWS * (WIDTH / RUN);
#pragma unroll
    for (int turn = 0; turn < ceil_div(RUNS, THREADS); ++turn) {
        // Neighbouring threads take neighbouring rows, which lie in different banks.
        const unsigned run = turn * THREADS + threadIdx.x, row = run % Input::ROWS, x = run / Input::ROWS * RUN;
        if (run >= RUNS) break;
        const RowWindow<IN, RUN, RX> window(plane + row * Input::PITCH + x);
        float results[RUN];
#pragma unroll
        for (int i = 0; i < RUN; ++i) results[i] = FIXED ? to_whole(taps.apply<RX>(window, i)) : taps.apply<RX>(window, i);
        write_floats<RUN, true, false>(smoothed + row * SMOOTHED_PITCH + x, results, RUN);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
fused(const IN* in, OUT* out, Grid grid, int depth, Axes axes, Blend blend) {
    // One set of taps stays in the uniform registers; three must be loaded again for every plane.
    const Taps &along_z = axes.taps[0], &along_x = axes.taps[ISOTROPIC ? 0 : 2];
    const Taps& along_y = axes.taps[ISOTROPIC && !FIXED ? 0 : 1];
    extern __shared__ uint4 memory[];
    Shared& shared = *reinterpret_cast<Shared*>(memory);
    const Place place(grid, depth);
    Input input(&shared.input, in, grid, place, RZ);

    const int lines = kept(place.room() > 0 ? place.lines() : 0);
    OUT* to = kept(out + place.index(grid, -2 * RZ));  // the first results are incomplete
    Pending pending[LINES][COLUMNS];

    filter_rows(input.next(), shared.smoothed[0], along_x);
    // Unrolled, the partial sums move on without being copied from register to register.
    constexpr int UNROLLED = UNROLL;
#pragma unroll UNROLLED
    for (int plane = 0; plane < place.planes + 2 * RZ; ++plane) {
        const int wanted = plane >= 2 * RZ ? lines : 0;
        const auto room_in = [&](int line) { return line >= wanted ? 0 : ALIGNED ? COLUMNS : place.room(); };
        float others[LINES][COLUMNS];
#pragma unroll
        for (int line = 0; line < LINES; ++line) blend.read<COLUMNS>(to - out + line * grid.nx, others[line], room_in(line));
        filter_rows(input.next(), shared.smoothed[~plane & 1], along_x);

        float columns[COLUMNS][LINES + 2 * RY];
#pragma unroll
        for (int row = 0; row < LINES + 2 * RY; ++row) {
            float values[COLUMNS];
            read_floats<COLUMNS>(shared.smoothed[plane & 1] + (place.y() + row) * SMOOTHED_PITCH + place.x(), values);
#pragma unroll
            for (int i = 0; i < COLUMNS; ++i) columns[i][row] = values[i];
        }
        OUT* at = to;
#pragma unroll
        for (int line = 0; line < LINES; ++line) {
            float results[COLUMNS];
#pragma unroll
            for (int i = 0; i < COLUMNS; ++i) {
                const float smoothed = along_y.apply<RY, FIXED>(columns[i], line + RY);
                results[i] = pending[line][i].push(FIXED ? from_whole(smoothed) : smoothed, along_z);
            }
            blend.write<COLUMNS>(Input::FEW ? at : to + line * grid.nx, results, others[line], room_in(line));
            if (Input::FEW) at = kept(at + grid.nx);  // fewer instructions, where there are registers for it
        }
        to = kept(to + grid.plane());
    }
}
