// The sum of circular waves. A thread owns a pixel.
#include "target.cuh"

extern "C" __global__ void ripples(Target out, const float2* sources, int count, float wavelength, float phase) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (!out.holds(x, y)) return;
    float sum = 0;
    for (int i = 0; i < count; ++i) {
        sum += cospif(2 * (hypotf(x - sources[i].x, y - sources[i].y) / wavelength - phase));
    }
    out.put(x, y, sum);
}
