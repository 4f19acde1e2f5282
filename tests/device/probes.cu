// Small kernels that show what the device layer hands to the GPU.
#include "target.cuh"

struct Pair { int count; double value; };

extern "C" __global__ void echo(int a, double* out, float b, Pair pair, int flag, long long big, float* none) {
    const double seen[] = {(double)a, b, (double)pair.count, pair.value, (double)flag, (double)big, none ? 0.0 : 1.0};
    for (int i = 0; i < 7; ++i) out[i] = seen[i];
}

extern "C" __global__ void ramp(Target out) {
    const int x = threadIdx.x, y = threadIdx.y;
    if (out.holds(x, y)) out.put(x, y, x + 100.f * y);
}

extern "C" __global__ void read_2d(Target out, cudaTextureObject_t texture) {
    const int x = threadIdx.x, y = threadIdx.y;
    if (out.holds(x, y)) out.put(x, y, tex2D<float>(texture, x + .5f, y + .5f));
}

extern "C" __global__ void read_3d(float* out, cudaTextureObject_t texture, const float* points) {
    const float* p = points + 3 * threadIdx.x;
    out[threadIdx.x] = tex3D<float>(texture, p[0], p[1], p[2]);
}

// Ends this process's context, as a watchdog or a faulty kernel would.
extern "C" __global__ void fail() { __trap(); }
