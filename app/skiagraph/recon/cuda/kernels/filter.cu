// The ramp filter, as rows of pixels times a matrix that also holds the window and the padding.
// That takes n^2 steps for a row, where an FFT takes n log n. But so does the row's back-projection, at ten times the cost.
// A block of 256 threads makes 128 x 128 results, and a thread 8 x 8. Bound by its multiply-adds.

extern "C" __global__ void __launch_bounds__(256, 2)
    filter(float* results, const float* pixels, const float* matrix, int rows, int inner, int columns) {
    constexpr int SIDE = 128, STEP = 16;
    __align__(16) __shared__ float left[STEP][SIDE + 4], right[STEP][SIDE];
    const int top = blockIdx.y * SIDE, first = blockIdx.x * SIDE, x = threadIdx.x % 16 * 4, y = threadIdx.x / 16 * 4;
    float sums[8][8] = {};
    for (int start = 0; start < inner; start += STEP) {
#pragma unroll
        for (int n = 0; n < SIDE * STEP / 256; ++n) {
            const int i = threadIdx.x + 256 * n, row = top + i / STEP, k = start + i % STEP;
            left[i % STEP][i / STEP] = row < rows && k < inner ? pixels[(size_t)row * inner + k] : 0.0f;
            const int line = start + i / SIDE, column = first + i % SIDE;
            right[i / SIDE][i % SIDE] = line < inner && column < columns ? matrix[line * columns + column] : 0.0f;
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < STEP; ++k) {
            const float4 a0 = *(const float4*)&left[k][y], a1 = *(const float4*)&left[k][y + 64];
            const float4 b0 = *(const float4*)&right[k][x], b1 = *(const float4*)&right[k][x + 64];
            const float a[8] = {a0.x, a0.y, a0.z, a0.w, a1.x, a1.y, a1.z, a1.w}, b[8] = {b0.x, b0.y, b0.z, b0.w, b1.x, b1.y, b1.z, b1.w};
#pragma unroll
            for (int i = 0; i < 64; ++i) sums[i / 8][i % 8] = fmaf(a[i / 8], b[i % 8], sums[i / 8][i % 8]);
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 64; ++i) {
        const int row = top + y + i / 32 * 64 + i / 8 % 4, column = first + x + i % 8 / 4 * 64 + i % 4;
        if (row < rows && column < columns) results[(size_t)row * columns + column] = sums[i / 8][i % 8];
    }
}
