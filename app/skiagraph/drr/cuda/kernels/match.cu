// Local correlation of radiographs with X-rays, and its normal equations by pose; `Stages.match` gives the layout.
// A block has one picture, and a thread one patch at a time. The pictures are small, so latency bounds it.
#include "formulas.cuh"

constexpr int THREADS = 256, TERMS = 45, CHANNELS = 8, F = 7;

extern "C" __global__ void __launch_bounds__(THREADS)
    match(const float* pictures, const float3* targets, int views, int rows, int columns, int side, float m_floor, float f_floor,
          float trust, float* results) {
    const size_t area = (size_t)rows * columns, stride = gridDim.x * area;
    pictures += blockIdx.x * area, targets += blockIdx.x % views * area;
    float terms[TERMS] = {};
    for (int patch = threadIdx.x; patch < area / (side * side); patch += blockDim.x) {
        const int corner = (patch / (columns / side) * columns + patch % (columns / side)) * side;
        // Values count from the corner's, or float32 would lose faint contrast.
        const float m0 = pictures[corner], f0 = targets[corner].x, b0 = targets[corner].z;
        float count = 0, moving = 0, moving_squares = 0, sums[CHANNELS] = {}, products[CHANNELS][CHANNELS] = {};
        for (int y = 0; y < side; ++y)
#pragma unroll 4
            for (int x = 0; x < side; ++x) {
                const int at = corner + y * columns + x;
                const float3 target = targets[at];
                float values[CHANNELS];
#pragma unroll
                for (int i = 0; i < F; ++i) values[i] = pictures[i * stride + at];
                values[0] -= m0, values[F] = target.x - f0, count += target.y;
                moving += target.y * values[0], moving_squares += target.y * values[0] * values[0];
                values[0] += target.z - b0;
#pragma unroll
                for (int i = 0; i < CHANNELS; ++i) {
                    sums[i] += target.y * values[i];
#pragma unroll
                    for (int j = 0; j <= i; ++j) products[i][j] += target.y * values[i] * values[j];
                }
            }
        if (count < side * side / 4) continue;
        auto covariance = [&](int i, int j) { return (products[max(i, j)][min(i, j)] - sums[i] * sums[j] / count) / count; };
        moving = fmaxf(moving_squares - moving * moving / count, 0.0f) / count;
        const auto of = formula::patch(covariance(0, 0), covariance(F, F), covariance(F, 0), moving, m_floor, f_floor, trust);
        const float share = count / (side * side);
        terms[0] += share * of._0, terms[1] += share * of._1, terms[2] += share * of._2;
#pragma unroll
        for (int i = 1; i < F; ++i) {
            terms[2 + i] += share * (of._3 * covariance(F, i) - of._4 * covariance(i, 0));
#pragma unroll
            for (int j = 1; j <= i; ++j) terms[2 + 6 * i + j] += share * (of._5 * covariance(i, j) - of._6 * covariance(i, 0) * covariance(j, 0));
        }
    }
    __shared__ float of_warps[THREADS / 32][TERMS];
#pragma unroll
    for (int n = 0; n < TERMS; ++n) {
        for (int lanes = 16; lanes; lanes /= 2) terms[n] += __shfl_xor_sync(0xffffffff, terms[n], lanes);
        of_warps[threadIdx.x / 32][n] = terms[n];
    }
    __syncthreads();
    if (threadIdx.x >= TERMS) return;
    float sum = 0;
    for (int warp = 0; warp < blockDim.x / 32; ++warp) sum += of_warps[warp][threadIdx.x];
    results[blockIdx.x * TERMS + threadIdx.x] = sum;
}
