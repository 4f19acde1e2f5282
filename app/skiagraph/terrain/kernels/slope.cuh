// The ground between cells. No-data and the world beyond the map are NaN, which fmaxf and fminf drop.
#pragma once

#define NO_DATA __int_as_float(0x7fc00000)

__device__ inline float mix(float a, float b, float share) { return fmaf(share, b - a, a); }

// Metres a cell, by central differences, or one-sided ones beside an edge or a void.
__device__ inline float rise(float before, float own, float after) {
    float both = 0.5f * (after - before), one = fmaxf(after - own, own - before);
    return !isnan(both) ? both : !isnan(one) ? one : 0.0f;
}
