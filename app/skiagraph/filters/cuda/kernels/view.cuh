// What the panes' kernels share: voxels of any type, a slice through them, and the 3D view's rays.
#pragma once
#include "formulas.cuh"
#include "target.cuh"
#include "voxels.cuh"

// `type` is the position in operations.VOXEL_TYPES, or the next for uint32 labels.
struct Voxels {
    FIELDS_OF(Voxels);

    __device__ float operator[](size_t i) const {
        if (type == 0) return static_cast<const uint8*>(data)[i];
        if (type == 1) return static_cast<const uint16*>(data)[i];
        if (type == 2) return static_cast<const int16*>(data)[i];
        return static_cast<const float*>(data)[i];
    }
    __device__ unsigned label(size_t i) const {
        return type == 4 ? static_cast<const unsigned*>(data)[i] : (unsigned)(int)(*this)[i];
    }
};

struct Cut {
    FIELDS_OF(Cut);

    // The voxel under a pixel, or -1.
    __device__ long long at(int x, int y) const {
        const long long row = floor(first_row + y * row_step), column = floor(first_column + x * column_step);
        const bool inside = origin >= 0 && row >= 0 && row < rows && column >= 0 && column < columns;
        return inside ? origin + row * row_stride + column * column_stride : -1;
    }
    __device__ float value(const Voxels& voxels, int x, int y) const {
        const long long i = at(x, y);
        return i < 0 ? __uint_as_float(0x7fc00000u) : voxels[i];
    }
};

struct Rays {
    FIELDS_OF(Rays);
};

// The part of a pixel's ray that lies in the block.
struct Span {
    const Rays& rays;
    float middle[3], enter = -1e30f, leave = 1e30f;

    __device__ Span(const Rays& rays, int x, int y) : rays(rays) {
        for (int i = 0; i < 3; ++i) {
            middle[i] = rays.origin[i] + x * rays.right[i] + y * rays.down[i];
            const float step = fabsf(rays.step[i]) < 1e-12f ? 1e-12f : rays.step[i];
            const float a = -middle[i] / step, b = (rays.size[i] - middle[i]) / step;
            enter = fmaxf(enter, fminf(a, b)), leave = fminf(leave, fmaxf(a, b));
        }
    }
    __device__ int samples() const { return leave > enter ? (int)(leave - enter) + 1 : 0; }
    __device__ float along(int axis, float n) const { return middle[axis] + (enter + n) * rays.step[axis]; }
};
