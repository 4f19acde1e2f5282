// One axis of a separable filter whose radius is known to the compiler. Terms are added as in sliding.cuh.
#pragma once
#include "separable.cuh"

struct Taps {
    FIELDS_OF(Taps);

    // The result at `centre`, which indexes `window`.
    template <int R, bool WHOLE = false, typename Window>
    __device__ __forceinline__ float apply(const Window& window, int centre) const {
        float total = nothing();
#pragma unroll
        for (int k = 0; k < R; ++k) {
            total = gather<WHOLE>(total, coefficient[k], term<WHOLE>(window[centre - R + k], window[centre - R + k + 1]));
        }
        total = gather<WHOLE>(total, gain, window[centre]);
#pragma unroll
        for (int k = 0; k < R; ++k) {
            total = gather<WHOLE>(total, coefficient[R + k], term<WHOLE>(window[centre + k], window[centre + k + 1]));
        }
        return total;
    }
};

struct Axes {
    FIELDS_OF(Axes);
};

// The same sum for values that arrive one at a time. partial[k] holds k terms.
struct Pending {
    float latest = 0, partial[2 * RZ + 1] = {};

    __device__ __forceinline__ float push(float value, const Taps& taps) {
        const float step = term(latest, value);
        latest = value;
        partial[0] = nothing();
#pragma unroll
        for (int k = 2 * RZ; k > 0; --k) partial[k] = gather(partial[k - 1], taps.coefficient[k - 1], step);
        partial[RZ] = gather(partial[RZ], taps.gain, value);
        return partial[2 * RZ];
    }
};
