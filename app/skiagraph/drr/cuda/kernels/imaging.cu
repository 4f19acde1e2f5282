// From the sums along rays to what the detector reads; `imaging/stages.py` says what each kernel gives.
// A thread has a pixel. The pictures fit in the L2 cache, so each kernel takes little more than its launch.
#include "formulas.cuh"
#include "noise.cuh"
#include "pictures.cuh"

struct Beam {
    FIELDS_OF(Beam);
};

struct Scatter {
    FIELDS_OF(Scatter);
};

struct Weights {
    FIELDS_OF(Weights);
};

// Exponents count from the least, so that no thickness underflows.
extern "C" __global__ void absorb(Beam beam, const float* density, const float* excess, const float* lengths, Pictures signal,
                                  float* quanta, float per_integral) {
    int x = own_column(), y = own_row();
    if (!signal.holds(x, y)) return;
    const size_t at = signal.index(x, y), all = (size_t)gridDim.z * signal.rows * signal.columns;
    float paths[PATHS] = {density[at], excess ? excess[at] : 0};
    for (int path = 2; path < PATHS; ++path) paths[path] = lengths ? lengths[(path - 2) * all + at] : 0;
    float each[BINS], least = 3e38f, share = 0, variance = 0;
#pragma unroll
    for (int bin = 0; bin < BINS; ++bin) {
        each[bin] = 0;
        for (int path = 0; path < PATHS; ++path) each[bin] = fmaf(beam.attenuation[path][bin], paths[path], each[bin]);
        least = fminf(least, each[bin]);
    }
#pragma unroll
    for (int bin = 0; bin < BINS; ++bin) {
        float passed = __expf(least - each[bin]);
        share = fmaf(beam.signal[bin], passed, share), variance = fmaf(beam.variance[bin], passed, variance);
    }
    const float integral = least - logf(share / beam.open);
    signal(x, y) = per_integral ? integral * per_integral : expf(fminf(-integral, 10.0f));
    quanta[at] = variance / share;
}

// A warp probes one cell, and gives its source of each Gaussian.
extern "C" __global__ void scatter_sources(const __grid_constant__ Scatter scatter, const float* density, const float* excess,
                                           Pictures signal, float* sources) {
    const int cell_x = blockIdx.x * blockDim.y + threadIdx.y, cell_y = blockIdx.y, lane = threadIdx.x;
    float source = 0, moment = 0;
    for (int probe = lane; probe < PROBES * PROBES; probe += 32) {
        int x = (2 * (cell_x * PROBES + probe % PROBES) + 1) * signal.columns / (2 * CELLS * PROBES);
        int y = (2 * (cell_y * PROBES + probe / PROBES) + 1) * signal.rows / (2 * CELLS * PROBES);
        float mm = formula::water_mm(density[signal.index(x, y)], excess ? excess[signal.index(x, y)] : 0);
        source += signal(x, y) * mm / (PROBES * PROBES), moment += signal(x, y) * mm * mm / (PROBES * PROBES);
    }
    for (int lanes = 16; lanes; lanes /= 2) {
        source += __shfl_xor_sync(0xffffffff, source, lanes), moment += __shfl_xor_sync(0xffffffff, moment, lanes);
    }
    if (lane >= GAUSSIANS) return;
    const float thickness = moment / (source + 1e-30f);
    const float thick = fminf(fmaxf(thickness / scatter.thickness_step, 0.0f), THICKNESSES - 1.0f);
    const float far = fminf(formula::gap_node(scatter.distances[blockIdx.z], thickness), GAPS - 1.0f);
    const int t0 = min((int)thick, THICKNESSES - 2), g0 = min((int)far, GAPS - 2);
    float amplitude = 0;
    for (int t = t0; t < t0 + 2; ++t)
        for (int g = g0; g < g0 + 2; ++g)
            amplitude += formula::tent(thick - t) * formula::tent(far - g) * scatter.amplitudes[(t * GAPS + g) * GAUSSIANS + lane];
    sources[((blockIdx.z * GAUSSIANS + lane) * CELLS + cell_y) * CELLS + cell_x] = source * amplitude;
}

// A block makes one row of cells. Each of its warps spreads one Gaussian, first down and then across.
extern "C" __global__ void spread_scatter(const __grid_constant__ Scatter scatter, const float* sources, Pictures cells) {
    __shared__ float across[GAUSSIANS][CELLS], down[GAUSSIANS][CELLS], row[GAUSSIANS][CELLS];
    const int x = threadIdx.x, y = blockIdx.y, k = threadIdx.y;
    auto share = [&](float cell_mm) {
        float step = cell_mm * 0.70710678f / scatter.sigmas[k];
        return (erff((x + 0.5f) * step) - erff((x - 0.5f) * step)) / 2;
    };
    across[k][x] = share(scatter.cell_mm[0]), down[k][x] = share(scatter.cell_mm[1]);
    __syncthreads();
    float sum = 0;
    for (int j = 0; j < CELLS; ++j) sum += down[k][abs(j - y)] * sources[((blockIdx.z * GAUSSIANS + k) * CELLS + j) * CELLS + x];
    row[k][x] = sum;
    __syncthreads();
    sum = 0;
    for (int i = 0; i < CELLS; ++i) sum += across[k][abs(i - x)] * row[k][i];
    down[k][x] = sum;
    __syncthreads();
    if (k) return;
    for (int other = 1; other < GAUSSIANS; ++other) sum += down[other][x];
    cells(x, y) = sum;
}

extern "C" __global__ void blur(Pictures source, Pictures blurred, const __grid_constant__ Weights weights, int down) {
    int x = own_column(), y = own_row(), dx = !down, dy = down;
    if (!source.holds(x, y)) return;
    float sum = weights.outwards[0] * source(x, y);
    for (int n = 1; n <= weights.reach; ++n) {
        sum = fmaf(weights.outwards[n], source.nearest(x - n * dx, y - n * dy) + source.nearest(x + n * dx, y + n * dy), sum);
    }
    blurred(x, y) = sum;
}

// Equal quanta that have the spectrum's mean and variance. For a counting detector they are its photons.
extern "C" __global__ void count(Pictures signal, Pictures cells, const float* quanta, float photons, unsigned long long seed) {
    int x = own_column(), y = own_row();
    if (!signal.holds(x, y)) return;
    float share = signal(x, y);
    if (cells.pixels) share += cells.between((x + 0.5f) * CELLS / signal.columns - 0.5f, (y + 0.5f) * CELLS / signal.rows - 0.5f);
    if (photons > 0) {
        float quantum = quanta[signal.index(x, y)] / photons;
        share = quantum * poisson(share / quantum, random_bits(seed, blockIdx.z, y * signal.columns + x));
    }
    signal(x, y) = share;
}

extern "C" __global__ void read_out(Pictures signal, float noise, unsigned long long seed, float least, float per_integral) {
    int x = own_column(), y = own_row();
    if (!signal.holds(x, y)) return;
    float share = signal(x, y);
    // No pixel's number has the top bit, so these draws are not the quanta's.
    if (noise > 0) share += noise * normal(random_bits(seed, blockIdx.z, 1u << 31 | (y * signal.columns + x)));
    signal(x, y) = per_integral ? -per_integral * logf(fmaxf(share, least)) : share;
}
