// Floats as whole numbers that sort in the same order, for atomics.
#pragma once

__device__ inline unsigned key_of(float value) {
    const int bits = __float_as_int(value);
    return bits ^ (bits >> 31 | 1u << 31);
}
