// What the surroundings hold in one direction. See surroundings.py.
#pragma once
#include "formulas.cuh"
#include "slope.cuh"
#include "structs.cuh"

struct Rim {
    FIELDS_OF(Rim);

    // Of the `count` points that each line has, the n-th for the line through a place: how far along, and how high.
    __device__ float2 point(const float2* __restrict__ points, int count, int n, float east_m, float south_m) const {
        const float place = formula::place_on_rim(*this, east_m, south_m), share = place - floorf(place);
        const float2 a = points[(int)place * count + n], b = points[((int)place + 1) * count + n];
        return {mix(a.x, b.x, share), mix(a.y, b.y, share)};
    }
};
