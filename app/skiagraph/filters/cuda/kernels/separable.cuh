// The arithmetic of one axis of a separable filter, shared so that all methods give the same bytes.
//
// A weighted sum is taken by parts: gain * centre + sum of coefficient[k] * (v[k + 1] - v[k]). That costs
// no more than the plain sum, leaves a constant exactly as it was, and keeps a large offset out of the
// rounding. A minimum or maximum fits the same three steps.
#pragma once
#include "voxels.cuh"

enum Reduction { SUM, MINIMUM, MAXIMUM };
enum Blending { NONE, ADD, SUBTRACT, HYPOT, SHARPEN };

__device__ inline float nothing() {
    return REDUCTION == SUM ? 0.f : __uint_as_float(REDUCTION == MINIMUM ? 0x7f800000u : 0xff800000u);
}

__device__ inline float extreme(float a, float b) { return REDUCTION == MINIMUM ? lesser(a, b) : greater(a, b); }

// What tensor.cu can take is done in FIXED point by every method. The weights are multiples of 2^-16, so the sums
// along x are exact. They are rounded to 16 bits, and summed along y as WHOLE numbers. Those, and the coefficients
// along y, are kept in floats' bits.
// The bits of 2^23 drop out of a difference, and overflow out of the centre's term.
__device__ inline float to_whole(float value) { return __fadd_rd(fmaf(value, 256, 0.5f), 0x1p23f); }
__device__ inline float from_whole(float total) { return (__float_as_uint(total) >> 8) * 0x1p-16f; }

template <bool WHOLE = false>
__device__ inline float term(float before, float after) {
    if (WHOLE) return __int_as_float(__float_as_int(after) - __float_as_int(before));
    return REDUCTION == SUM ? after - before : extreme(before, after);
}

template <bool WHOLE = false>
__device__ inline float gather(float total, float coefficient, float value) {
    if (WHOLE) return __uint_as_float(__float_as_uint(total) + __float_as_uint(coefficient) * __float_as_uint(value));
    return REDUCTION == SUM ? fmaf(coefficient, value, total) : extreme(total, value);
}

// How the result joins another volume on its way out, which spares a pass over memory.
struct Blend {
    FIELDS_OF(Blend);

    // Apart from `write`, since `other` may be the output: a load would have to wait for the store before it.
    template <int N>
    __device__ void read(size_t index, float* others, int room) const {
#pragma unroll
        for (int i = 0; i < N; ++i) others[i] = BLENDING != NONE && !ALIGNED && i < room ? other[index + i] : 0;
        if (BLENDING != NONE && ALIGNED && room > 0) read_floats<N>(other + index, others);
    }

    template <int N>
    __device__ void write(OUT* to, float* values, const float* others, int room) const {
#pragma unroll
        for (int i = 0; i < N; ++i) {
            if (BLENDING == ADD) values[i] += others[i];
            if (BLENDING == HYPOT) values[i] = hypotf(values[i], others[i]);
            if (BLENDING == SUBTRACT) values[i] = others[i] - values[i];
            if (BLENDING == SHARPEN) values[i] = fmaf(amount, others[i] - values[i], others[i]);
        }
        write_floats<N, ALIGNED, BLENDING != NONE>(to, values, room);
    }
};
