// A separable filter as one pass for each axis, at any radius with no new compilation.
//
// A thread slides a window of RUN results along the axis, so that each value it loads is used RUN times.
// Bound by memory (three reads and three writes a voxel) up to a radius of about 16, then by arithmetic.
#include "separable.cuh"

constexpr int THREADS = 256;

struct Taps {
    const float* coefficient;
    float gain;
    int before, after;
};

// Add `count` terms to each of RUN totals; the first term of the first starts at `start`. In a WIDE window a
// term is the voxel after that, less the centre.
template <int RUN, int N, typename Read>
__device__ __forceinline__ void slide(
    float (&totals)[RUN][N], const Read& read, int start, const float* coefficient, int count,
    const float (*centres)[N] = nullptr) {
    float latest[N], terms[RUN][N];
    const auto advance = [&](int position, float* into) {
        float values[N];
        read(position, values);
#pragma unroll
        for (int i = 0; i < N; ++i) into[i] = WIDE ? values[i] : term(latest[i], values[i]), latest[i] = values[i];
    };
    const auto tap = [&](int k, int phase) {
        advance(start + k + RUN, terms[(phase + RUN - 1) % RUN]);
        const float c = coefficient[k];
#pragma unroll
        for (int j = 0; j < RUN; ++j) {
#pragma unroll
            for (int i = 0; i < N; ++i) {
                const float value = terms[(phase + j) % RUN][i];
                totals[j][i] = gather(totals[j][i], c, WIDE ? value - centres[j][i] : value);
            }
        }
    };
    if (count == 0) return;
    if (!WIDE) read(start, latest);
#pragma unroll
    for (int j = 0; j < RUN - 1; ++j) advance(start + j + 1, terms[j]);
    int k = 0;
#pragma unroll 1
    for (; k + RUN <= count; k += RUN) {
#pragma unroll
        for (int phase = 0; phase < RUN; ++phase) tap(k + phase, phase);
    }
#pragma unroll
    for (int phase = 0; phase < RUN - 1; ++phase) {
        if (k + phase < count) tap(k + phase, phase);
    }
}

// The results at positions `first` to first + RUN - 1.
template <int RUN, int N, typename Read>
__device__ __forceinline__ void filter_run(float (&totals)[RUN][N], const Read& read, int first, const Taps& taps) {
#pragma unroll
    for (int j = 0; j < RUN * N; ++j) totals[j / N][j % N] = nothing();
    if constexpr (WIDE) {
        // Summed in stretches, so that thousands of small terms are not each rounded to the size of the whole.
        constexpr int STRETCH = 128 / RUN * RUN;
        float centres[RUN][N];
#pragma unroll
        for (int j = 0; j < RUN; ++j) read(first + j, centres[j]);
        for (int k = 0, count = taps.before + 1 + taps.after; k < count; k += STRETCH) {
            float part[RUN][N] = {};
            slide(part, read, first - taps.before + k - 1, taps.coefficient + k, min(STRETCH, count - k), centres);
#pragma unroll
            for (int j = 0; j < RUN * N; ++j) totals[j / N][j % N] += part[j / N][j % N];
        }
#pragma unroll
        for (int j = 0; j < RUN * N; ++j) totals[j / N][j % N] = fmaf(taps.gain, centres[j / N][j % N], totals[j / N][j % N]);
        return;
    }
    // The fused kernel must add the centre half way. Beyond its reach the centre goes last, where it cannot
    // swallow the many small terms.
    const int centre_after = taps.after <= MAX_RADIUS ? 0 : 1;
#pragma unroll 1
    for (int side = 0; side < 2; ++side) {
        const int skipped = side * taps.before;
        slide(totals, read, first - taps.before + skipped, taps.coefficient + skipped, side ? taps.after : taps.before);
        if (side != centre_after) continue;
#pragma unroll
        for (int j = 0; j < RUN; ++j) {
            float values[N];
            read(first + j, values);
#pragma unroll
            for (int i = 0; i < N; ++i) totals[j][i] = gather(totals[j][i], taps.gain, values[i]);
        }
    }
}

#if ACROSS_ROWS

// Along the middle axis of a grid, for which the caller reshapes the volume. A thread takes four neighbouring
// columns if it can, and a block's warps take successive runs, whose windows overlap in the L1 cache.
// Writes positions first to last - 1 of `length`, in each of `sheets` sheets of `columns` columns.
extern "C" __global__ void __launch_bounds__(THREADS, WIDE ? 1 : 2) across_rows(
    const IN* __restrict__ in, OUT* out, int length, int columns, int first, int last, int edge, Taps taps, Blend blend) {
    constexpr int RUN = COLUMN_RUN, N = ALIGNED ? 4 : 1;
    const int runs = ceil_div(last - first, RUN * blockDim.y), across = ceil_div(columns, N * blockDim.x);
    const int position = first + (blockIdx.x % runs * blockDim.y + threadIdx.y) * RUN;
    const int column = (blockIdx.x / runs % across * blockDim.x + threadIdx.x) * N;
    if (position >= last || column >= columns) return;
    const size_t origin = (size_t)(blockIdx.x / runs / across) * length * columns + column;

    float totals[RUN][N];
    in += origin;
    const auto inside = [&](int at, float* values) { read_floats<N>(in + (size_t)(unsigned)at * (unsigned)columns, values); };
    const auto anywhere = [&](int at, float* values) {
        at = source_index(at, length, edge);
#pragma unroll
        for (int i = 0; i < N; ++i) values[i] = 0;
        if (at >= 0) inside(at, values);
    };
    if (position >= taps.before && position + RUN + taps.after <= length) {
        filter_run(totals, inside, position, taps);
    } else {
        filter_run(totals, anywhere, position, taps);
    }
    const size_t index = origin + (size_t)position * columns;
    float others[RUN][N];
#pragma unroll
    for (int j = 0; j < RUN; ++j) blend.read<N>(index + (size_t)j * columns, others[j], position + j < last ? N : 0);
#pragma unroll
    for (int j = 0; j < RUN; ++j) {
        blend.write<N>(out + index + (size_t)j * columns, totals[j], others[j], position + j < last ? N : 0);
    }
}

#else

// Along x. A warp takes 32 RUN voxels of one row through shared memory; an odd RUN keeps its lanes in
// different banks.
extern "C" __global__ void __launch_bounds__(THREADS)
along_rows(const IN* __restrict__ in, OUT* out, int rows, int length, int edge, Taps taps) {
    constexpr int RUN = ROW_RUN, SPAN = 32 * RUN;
    extern __shared__ float memory[];
    const int lane = threadIdx.x, spans = ceil_div(length, SPAN), reach = taps.before + taps.after;
    const int warp = blockIdx.x * blockDim.y + threadIdx.y, first = warp % spans * SPAN;
    if (warp / spans >= rows) return;
    const size_t origin = (size_t)(warp / spans) * length;
    float* line = memory + threadIdx.y * (SPAN + reach) + taps.before;

    const int count = min(SPAN, length - first);
#pragma unroll
    for (int j = 0; j < RUN; ++j) {
        const int i = 32 * j + lane;
        if (i < count) line[i] = in[origin + first + i];
    }
    for (int i = lane; i < reach; i += 32) {
        const int at = i < taps.before ? i - taps.before : count + i - taps.before;
        const int x = source_index(first + at, length, edge);
        line[at] = x < 0 ? 0.f : (float)in[origin + x];
    }
    __syncwarp();
    float totals[RUN][1];
    filter_run(totals, [&](int at, float* value) { *value = line[at]; }, lane * RUN, taps);
    __syncwarp();
#pragma unroll
    for (int j = 0; j < RUN; ++j) line[lane * RUN + j] = totals[j][0];
    __syncwarp();
#pragma unroll
    for (int j = 0; j < RUN; ++j) {
        const int i = 32 * j + lane;
        if (i < count) out[origin + first + i] = rounded<OUT, false>(line[i]);
    }
}

#endif
