// Sends each point once through the xform that it names. A point is x, y, colour, depth, paint and that xform.
#ifndef __CUDACC_RTC__
#pragma GCC optimize("O0")  // the emulator would take far longer to optimise so many variations than to run them
#endif
#include "xforms.cuh"

extern "C" __global__ void probe(const float4* records, int record_size, float* points, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    Random random(mix(i + 1), mix(~i) | 1);
    if (i >= count) return;
    float* own = points + 6 * i;
    const float4* record = records + (int)own[5] * record_size;
    float2 point = make_float2(own[0], own[1]);
    transform(record, record[0], point, own[2], own[3], own[4], random);
    own[0] = point.x;
    own[1] = point.y;
}
