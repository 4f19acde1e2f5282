// Voxel-driven back-projection: each voxel adds its bilinear sample of each view.
// A view is the three rows of a matrix from (x, y, z, 1) to w (column, row, 1).
#include "structs.cuh"

struct Job {
    FIELDS_OF(Job);

    __device__ float pixel(const float* picture, int column, int row) const {
        return (unsigned)column < columns && (unsigned)row < rows ? __ldg(picture + row * columns + column) : 0.0f;
    }
    __device__ float& voxel(int x, int y, int z) const { return volume[((size_t)z * ny + y) * nx + x]; }
};

__device__ inline float at(float4 row, float x, float y, float z) { return fmaf(row.x, x, fmaf(row.y, y, fmaf(row.z, z, row.w))); }

// In an upright view, a line of voxels along z keeps its column and its weight, and its row goes in even steps.
struct Line {
    float u, v, dv, weight;

    __device__ Line(const Job& job, int view, float x, float y, float z) {
        const float4* m = job.matrices + 3 * view;
        const float4 across = __ldg(m), down = __ldg(m + 1), depth = __ldg(m + 2);
        const float near = __fdividef(1.0f, fmaf(depth.x, x, fmaf(depth.y, y, depth.w)));
        u = fmaf(across.x, x, fmaf(across.y, y, across.w)) * near, v = at(down, x, y, z) * near;
        dv = down.z * near, weight = job.by_depth ? near * near : 1.0f;
    }
};

// A block owns WIDE x HIGH lines of DEEP voxels. For each view it turns the pixels under them into the four
// coefficients of each cell's bilinear patch, in shared memory. An update is then one 16-byte load and four
// multiply-adds, with exact weights. Bound by shared memory: eight updates a clock, twice the texture units' rate.
// `pitch` is 4 more than a multiple of 8, so that the cells of eight neighbouring lines lie in different banks.
extern "C" __global__ void __launch_bounds__(WIDE * HIGH, 1024 / (WIDE * HIGH)) by_tiles(Job job, int pitch) {
    extern __shared__ float4 cells[];
    __shared__ int4 boxes[MOST_VIEWS];
    constexpr int WARPS = WIDE * HIGH / 32;
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const int left = blockIdx.x * WIDE, top = blockIdx.y * HIGH, z = job.first_slice + blockIdx.z * DEEP;
    const int x = left + warp % (WIDE / 8) * 8 + lane % 4 + lane / 16 * 4, y = top + warp / (WIDE / 8) * 4 + lane / 4 % 4;

    for (int view = threadIdx.x; view < job.views; view += WIDE * HIGH) {
        float2 low = make_float2(1e9f, 1e9f), high = make_float2(-1e9f, -1e9f);
        for (int corner = 0; corner < 4; ++corner) {
            const Line line(job, view, min(left + corner % 2 * (WIDE - 1), job.nx - 1), min(top + corner / 2 * (HIGH - 1), job.ny - 1), z);
            const float last = fmaf(DEEP - 1, line.dv, line.v);
            low = make_float2(fminf(low.x, line.u), fminf(low.y, fminf(line.v, last)));
            high = make_float2(fmaxf(high.x, line.u), fmaxf(high.y, fmaxf(line.v, last)));
        }
        const int column = __float2int_rd(low.x - 0.05f), row = __float2int_rd(low.y - 0.05f);  // with room for rounding
        const int wide = __float2int_rd(high.x + 0.05f) + 1 - column, tall = __float2int_rd(high.y + 0.05f) + 1 - row;
        const bool seen = column < job.columns && column + wide >= 0 && row < job.rows && row + tall >= 0;
        boxes[view] = make_int4(column, row, seen ? wide : 0, tall);
    }
    __syncthreads();

    float sums[DEEP] = {};
    for (int view = 0; view < job.views; ++view) {
        const int4 box = boxes[view];
        if (!box.z) continue;
        const float* picture = job.pictures + (size_t)view * job.rows * job.columns;
        for (int row = warp * RUN; row < box.w; row += WARPS * RUN) {
            for (int column = lane; column < box.z; column += 32) {
                float own[RUN + 1], step[RUN + 1];
#pragma unroll
                for (int n = 0; n <= RUN; ++n) {
                    own[n] = job.pixel(picture, box.x + column, box.y + row + n);
                    step[n] = job.pixel(picture, box.x + column + 1, box.y + row + n) - own[n];
                }
#pragma unroll
                for (int n = 0; n < RUN; ++n) {
                    const float rise = own[n + 1] - own[n], twist = step[n + 1] - step[n], back = -(row + n);
                    cells[(row + n) * pitch + column] = make_float4(fmaf(back, rise, own[n]), fmaf(back, twist, step[n]), rise, twist);
                }
            }
        }
        const Line line(job, view, min(x, job.nx - 1), min(y, job.ny - 1), z);
        const float column = floorf(line.u), share = line.u - column, start = line.v - box.y;
        // Adding 2^23 leaves a number's whole part in its lowest bits.
        const unsigned stride = pitch * sizeof(float4), offset = ((int)column - box.x) * sizeof(float4) - 0x4b000000u * stride;
        __syncthreads();
#pragma unroll
        for (int k = 0; k < DEEP; ++k) {
            const float v = fmaf(k, line.dv, start);
            const float4 cell = *(const float4*)((const char*)cells + (__float_as_uint(__fadd_rd(v, 0x1p23f)) * stride + offset));
            sums[k] = fmaf(line.weight, fmaf(v, fmaf(share, cell.w, cell.z), fmaf(share, cell.y, cell.x)), sums[k]);
        }
        __syncthreads();
    }
    if (x >= job.nx || y >= job.ny) return;
#pragma unroll
    for (int k = 0; k < DEEP; ++k)
        if (z + k < job.nz) job.voxel(x, y, z + k) += sums[k];
}

// The baseline: a thread has 16 voxels along z, and one fetch for each. Bound by the texture units, whose weights have 8 bits.
extern "C" __global__ void by_texture(Job job, cudaTextureObject_t pictures) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = job.first_slice + blockIdx.z * 16;
    if (x >= job.nx || y >= job.ny) return;
    float sums[16] = {};
    for (int view = 0; view < job.views; ++view) {
        const Line line(job, view, x, y, z);
#pragma unroll
        for (int k = 0; k < 16; ++k)
            sums[k] = fmaf(line.weight, tex2DLayered<float>(pictures, line.u + 0.5f, fmaf(k, line.dv, line.v + 0.5f), view), sums[k]);
    }
#pragma unroll
    for (int k = 0; k < 16; ++k)
        if (z + k < job.nz) job.voxel(x, y, z + k) += sums[k];
}

// For any views, and for single slices: a thread has one voxel. Bound by its arithmetic.
extern "C" __global__ void by_voxels(Job job) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = job.first_slice + blockIdx.z;
    if (x >= job.nx || y >= job.ny) return;
    float sum = 0;
#pragma unroll 4
    for (int view = 0; view < job.views; ++view) {
        const float4* m = job.matrices + 3 * view;
        const float near = __fdividef(1.0f, at(__ldg(m + 2), x, y, z)), u = at(__ldg(m), x, y, z) * near, v = at(__ldg(m + 1), x, y, z) * near;
        const float* picture = job.pictures + (size_t)view * job.rows * job.columns;
        const int i = __float2int_rd(u), j = __float2int_rd(v);
        const float a = job.pixel(picture, i, j), b = job.pixel(picture, i, j + 1);
        const float upper = fmaf(u - i, job.pixel(picture, i + 1, j) - a, a), lower = fmaf(u - i, job.pixel(picture, i + 1, j + 1) - b, b);
        sum = fmaf(job.by_depth ? near * near : 1.0f, fmaf(v - j, lower - upper, upper), sum);
    }
    job.voxel(x, y, z) += sum;
}
