// Random numbers for each pixel of each picture, which need no state.
#pragma once

// The output function of SplitMix64.
__device__ inline unsigned long long scrambled(unsigned long long bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ull;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebull;
    return bits ^ bits >> 31;
}

// The picture's seed is that of `picture_seed` in seeds.py. Its low half joins the counter, and the rest is a key.
__device__ inline unsigned long long random_bits(unsigned long long first_seed, unsigned picture, unsigned pixel) {
    unsigned long long seed = (first_seed + picture * SEED_STRIDE) % SEEDS, counter = seed << 32 | pixel;
    return scrambled((counter + 1) * 0x9e3779b97f4a7c15ull ^ scrambled(seed >> 32));
}

__device__ inline float uniform_of(unsigned long long bits) { return ((bits >> 41) + 0.5f) / (1 << 23); }

__device__ inline float normal(unsigned long long bits) {
    return sqrtf(-2 * logf(uniform_of(bits))) * cospif((bits & 0xffffff) * (2.0f / (1 << 24)));
}

// By inversion; for a large mean, by a normal deviate corrected for skew, whose error falls as 1 / mean.
__device__ inline float poisson(float mean, unsigned long long bits) {
    if (mean > 64) {
        float z = normal(bits);
        return rintf(mean + sqrtf(mean) * z + (z * z - 1) / 6);
    }
    float uniform = uniform_of(bits), count = 0, chance = expf(-mean);
    // The second test ends the tail where rounding has left the chances short of 1.
    while (uniform > chance && (count < mean || chance > 1e-8f)) {
        uniform -= chance;
        count += 1;
        chance *= mean / count;
    }
    return count;
}
