// One axis of a separable filter, at any radius with no new compilation. See passes.cu.
// A thread slides a window of RUN results along the axis, so that each value it loads is used RUN times.
#pragma once
#include "separable.cuh"

// Coefficients that fit among a launch's arguments come from the constant cache, and take no register.
struct Taps {
    FIELDS_OF(Taps);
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
        for (int i = 0; i < N; ++i) into[i] = WIDE ? values[i] : term<FIXED>(latest[i], values[i]), latest[i] = values[i];
    };
    const auto tap = [&](int k, int phase) {
        advance(start + k + RUN, terms[(phase + RUN - 1) % RUN]);
        const float c = REDUCTION == SUM ? coefficient[k] : 0;
#pragma unroll
        for (int j = 0; j < RUN; ++j) {
#pragma unroll
            for (int i = 0; i < N; ++i) {
                const float value = terms[(phase + j) % RUN][i];
                totals[j][i] = gather<FIXED>(totals[j][i], c, WIDE ? value - centres[j][i] : value);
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
__device__ __forceinline__ void filter_run(float (&totals)[RUN][N], const Read& read_voxels, int first, const Taps& taps) {
    const auto read = [&](int at, float* values) {
        read_voxels(at, values);
#pragma unroll
        for (int i = 0; FIXED && i < N; ++i) values[i] = to_whole(values[i]);
    };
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
    const int reach = taps.before + taps.after, early = taps.after <= MAX_RADIUS ? taps.before : reach;
#pragma unroll 1
    for (int late = 0; late < 2; ++late) {
        const int skipped = late * early;
        slide(totals, read, first - taps.before + skipped, taps.coefficient + skipped, late ? reach - early : early);
        if (late) break;
#pragma unroll
        for (int j = 0; j < RUN; ++j) {
            float values[N];
            read(first + j, values);
#pragma unroll
            for (int i = 0; i < N; ++i) totals[j][i] = gather<FIXED>(totals[j][i], taps.gain, values[i]);
        }
    }
#pragma unroll
    for (int j = 0; FIXED && j < RUN * N; ++j) totals[j / N][j % N] = from_whole(totals[j / N][j % N]);
}

template <int RUN, int N>
__device__ __forceinline__ void write_run(
    OUT* out, size_t index, int columns, float (&totals)[RUN][N], int count, const Blend& blend) {
    float others[RUN][N];
#pragma unroll
    for (int j = 0; j < RUN; ++j) blend.read<N>(index + (size_t)j * columns, others[j], j < count ? N : 0);
    OUT* to = out + index;
#pragma unroll
    for (int j = 0; j < RUN; ++j, to = kept(to + columns)) blend.write<N>(to, totals[j], others[j], j < count ? N : 0);
}
