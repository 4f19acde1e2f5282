// The steps between projecting and back-projecting. A thread has one element, and each is bound by memory.
#include "formulas.cuh"
#include "target.cuh"

__device__ inline int3 own_place() {
    return make_int3(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y, blockIdx.z * blockDim.z + threadIdx.z);
}
__device__ inline bool holds(int3 size, int3 p) { return p.x < size.x && p.y < size.y && p.z < size.z; }
__device__ inline size_t index_of(int3 size, int3 p) { return ((size_t)p.z * size.y + p.y) * size.x + p.x; }

__device__ inline float resampled(const float* picture, int rows, int columns, const float* m, int column, int row) {
    const float w = m[6] * column + m[7] * row + m[8];
    const float u = fminf(fmaxf((m[0] * column + m[1] * row + m[2]) / w, 0.0f), columns - 1);
    const float v = fminf(fmaxf((m[3] * column + m[4] * row + m[5]) / w, 0.0f), rows - 1);
    float total = 0;
#pragma unroll
    for (int n = 0; n < 16; ++n) {
        const int x = (int)u + n % 4 - 1, y = (int)v + n / 4 - 1;
        total += formula::cubic(u - x) * formula::cubic(v - y) * picture[min(max(y, 0), rows - 1) * columns + min(max(x, 0), columns - 1)];
    }
    return total;
}

// See `Weighting`. The pictures have `rows` rows.
extern "C" __global__ void weigh(int3 size, float* into, const float* pictures, int rows, float hardening, const float* weights,
                                 const float4* tangents, const float* sources) {
    const int3 p = own_place();
    if (!holds(size, p)) return;
    const float* picture = pictures + (size_t)p.z * rows * size.x;
    const float value = sources ? resampled(picture, rows, size.x, sources + 9 * p.z, p.x, p.y) : picture[p.y * size.x + p.x];
    const float4 t = tangents[p.z];
    into[index_of(size, p)] = formula::weighted(value, hardening, weights[p.z * size.x + p.x], fmaf(t.x, p.x, t.y), fmaf(t.z, p.y, t.w));
}

extern "C" __global__ void blend(int3 size, float* into, float a, const float* x, float b, const float* y, const float* divisor,
                                 float plus, float lowest) {
    if (!holds(size, own_place())) return;
    const size_t n = index_of(size, own_place());
    into[n] = formula::blended(a, x[n], b, y[n], divisor ? divisor[n] : 1.0f, plus, lowest);
}

// Each warp leaves its own sum, so that the total never depends on their order.
extern "C" __global__ void dot(float* sums, const float* x, const float* y, unsigned long long count) {
    const size_t thread = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
#pragma unroll 8
    for (size_t n = thread; n < count; n += gridDim.x * blockDim.x) sum = fmaf(x[n], y[n], sum);
    for (int lanes = 16; lanes; lanes /= 2) sum += __shfl_xor_sync(0xffffffff, sum, lanes);
    if (thread % 32 == 0) sums[thread / 32] = sum;
}

extern "C" __global__ void primal(int3 size, float* into, const float* noisy, const float* dual, float lowest) {
    const int3 p = own_place();
    if (!holds(size, p)) return;
    const size_t n = index_of(size, p), slice = (size_t)size.x * size.y, whole = slice * size.z;
    const float *x = dual + n, *y = x + whole, *z = y + whole;
    into[n] = fmaxf(lowest, noisy[n] + *x + *y + *z - (p.x ? *(x - 1) : 0.0f) - (p.y ? *(y - size.x) : 0.0f) - (p.z ? *(z - slice) : 0.0f));
}

extern "C" __global__ void ascend(int3 size, float* dual, const float* volume, float weight, float step) {
    const int3 p = own_place();
    if (!holds(size, p)) return;
    const size_t n = index_of(size, p), slice = (size_t)size.x * size.y, whole = slice * size.z;
    auto moved = [&](int axis, size_t next) { return fmaf(step, volume[n + next] - volume[n], dual[n + axis * whole]); };
    const auto held = formula::within_ball(moved(0, p.x + 1 < size.x), moved(1, p.y + 1 < size.y ? size.x : 0),
                                           moved(2, p.z + 1 < size.z ? slice : 0), weight);
    dual[n] = held._0, dual[n + whole] = held._1, dual[n + 2 * whole] = held._2;
}

// Copies a volume into the layered texture whose layers lie across one axis, as the projector reads them.
extern "C" __global__ void lay_out(int3 size, cudaSurfaceObject_t planes, const float* volume, int axis) {
    const int3 p = own_place();
    if (!holds(size, p)) return;
    surf2DLayeredwrite(volume[index_of(size, p)], planes, 4 * (axis ? p.x : p.y), axis == 2 ? p.y : p.z, axis == 0 ? p.x : axis == 1 ? p.y : p.z);
}

extern "C" __global__ void crop(int3 size, float* into, const float* volume, int3 whole, int3 corner) {
    const int3 p = own_place();
    if (holds(size, p)) into[index_of(size, p)] = volume[index_of(whole, make_int3(p.x + corner.x, p.y + corner.y, p.z + corner.z))];
}

extern "C" __global__ void show(Target target, const float* array, int upside_down) {
    const int3 p = own_place();
    if (target.holds(p.x, p.y)) target.put(p.x, p.y, array[(upside_down ? target.height - 1 - p.y : p.y) * target.width + p.x]);
}
