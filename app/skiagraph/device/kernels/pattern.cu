// A picture that is easy to check, for trying out a route to the screen.
#include "target.cuh"

extern "C" __global__ void pattern(Target out, int frame) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (out.holds(x, y)) out.put(x, y, make_uchar4(x, y, frame, 255));
}
