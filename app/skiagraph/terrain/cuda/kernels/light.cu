// What each cell makes of its own sun, once the shadows are cast. A thread takes STRIP rows.
//   shade_from_afar  raises the shadows to those of the planet and the surroundings, which lines that end at the
//                    map's edge cannot see
//   shine            light on the ground: for a picture, or added to a sum of hours or of energy
// The first is bound by memory, and the second by issue.
#include "rim.cuh"
#include "sky.cuh"

enum { PICTURE, HOURS, ENERGY };

struct Lamp { FIELDS_OF(Lamp); };

extern "C" __global__ void shade_from_afar(Surface surface, Sky sky, const float* __restrict__ heights, float lowest,
                                           Rim rim, const float2* __restrict__ points, float centre_row,
                                           float centre_column, float dy, float dx, float* __restrict__ shadows) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, top = (blockIdx.y * blockDim.y + threadIdx.y) * STRIP;
    for (int y = top; x < surface.columns && y < min(top + STRIP, surface.rows); y++) {
        const size_t cell = (size_t)y * surface.columns + x;
        const float tangent = surface.own_sun(sky, y, x).tangent;
        if (tangent >= 0 && !points) continue;
        float shadow = formula::limb_shadow(tangent, surface.fall_per_m2, heights[cell] - lowest);
        if (points) {
            const float east_m = (x - centre_column) * dx, south_m = (y - centre_row) * dy;
            const float2 point = rim.point(points, 1, 0, east_m, south_m);
            const float along = east_m * rim.east + south_m * rim.south;
            shadow = fmaxf(shadow, formula::far_shadow(tangent, surface.fall_per_m2, along, point.x, point.y) - heights[cell]);
        }
        if (shadow > shadows[cell]) shadows[cell] = shadow;
    }
}

// The values are shadow heights, or the lit share if `lit_below` is NaN.
extern "C" __global__ void shine(Surface surface, Sky sky, const float* __restrict__ heights,
                                 const float* __restrict__ values, float* __restrict__ out, Lamp lamp,
                                 float lit_below) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, top = (blockIdx.y * blockDim.y + threadIdx.y) * STRIP;
    if (x >= surface.columns || top >= surface.rows) return;
    auto at = [&](const float* map, int y, int x) {
        const bool inside = (unsigned)x < (unsigned)surface.columns && (unsigned)y < (unsigned)surface.rows;
        return inside ? map[(size_t)y * surface.columns + x] : NO_DATA;
    };
    float z[STRIP + 2], value[STRIP];
#pragma unroll
    for (int n = 0; n < STRIP + 2; n++) z[n] = at(heights, top + n - 1, x);
#pragma unroll
    for (int n = 0; n < STRIP; n++) value[n] = at(values, top + n, x);
#pragma unroll
    for (int n = 0; n < STRIP; n++) {
        const int y = top + n;
        const float own = z[n + 1], lit = isnan(lit_below) ? value[n] : value[n] <= lit_below;
        if (y >= surface.rows || (LIGHT != PICTURE && !lit)) continue;
        float* const result = out + (size_t)y * surface.columns + x;
        if (LIGHT == HOURS) {
            atomicAdd(result, lamp.sun);
            continue;
        }
        const Beam beam = surface.own_sun(sky, y, x);
        float p = formula::slope(at(heights, y, x - 1), own, at(heights, y, x + 1), __fdividef(1, surface.by_row[y].dx));
        float q = formula::slope(z[n], own, z[n + 2], __fdividef(1, surface.by_row[y].dy));
        if (!isnan(lamp.rise_east)) p = lamp.rise_east, q = lamp.rise_south;
        const auto [taken, away, level] = formula::incidence(p, q, beam.south, beam.east, beam.tangent);
        if (LIGHT == ENERGY) {
            atomicAdd(result, fmaf(lamp.sun, formula::through_air(beam.depth, own + lit_below), lamp.sky) * taken * level);
        } else {
            *result = (lamp.sun * lit * taken + lamp.sky * formula::sky_glow(away)) * level + (own - own);
        }
    }
}
