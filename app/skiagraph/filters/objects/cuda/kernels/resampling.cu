// Voxels picked by a table for each axis, or weighed along one axis by a table of weights.
// A thread takes a result. Sums are doubles, so that a constant stays exact. Bound by memory and by finding indices.

__device__ inline size_t own_voxel() { return (size_t)blockIdx.x * blockDim.x + threadIdx.x; }

// `indices` has those along z, then y, then x. One of -1 gives zero.
extern "C" __global__ void gather_voxels(
    const IN* __restrict__ in, IN* __restrict__ out, int in_ny, int in_nx, int nz, int ny, int nx,
    const int* __restrict__ indices) {
    if (own_voxel() >= (size_t)nz * ny * nx) return;
    const unsigned i = own_voxel(), row = i / nx;
    const int z = indices[row / ny], y = indices[nz + row % ny], x = indices[nz + ny + i % nx];
    out[i] = (z | y | x) < 0 ? 0 : in[((size_t)z * in_ny + y) * in_nx + x];
}

// A voxel of no weight is not read: it may lie outside, or be a NaN.
extern "C" __global__ void weigh_voxels(
    const IN* __restrict__ in, OUT* __restrict__ out, size_t count, int in_length, int length, unsigned stride,
    const int* __restrict__ firsts, const double* __restrict__ weights, int taps, float low, float high) {
    if (own_voxel() >= count) return;
    const unsigned i = own_voxel(), row = i / stride, at = row % length;
    const long long first = ((long long)(row / length) * in_length + firsts[at]) * stride + i % stride;
    double sum = 0;
    for (int tap = 0; tap < taps; ++tap) {
        const double weight = weights[(size_t)at * taps + tap];
        if (weight) sum += weight * in[first + (long long)tap * stride];
    }
    out[i] = sizeof(OUT) == 4 ? (float)sum : fminf(fmaxf(rintf((float)sum), low), high);
}
