// Kernels that bring hits into the histogram for the methods other than `atomic`.
// For `sort`, a list is ordered by a stable radix sort on 8 bits of the cell at a time: count, scan, scatter.
// That is bound by memory: a pass reads a hit twice and writes it once.
#include "cells.cuh"

constexpr int THREADS = 256, WARPS = THREADS / 32, DIGITS = 256, ITEMS = BATCH / THREADS;

// Moves the sums of `direct` into the histogram, and sees how much arrived.
extern "C" __global__ void fold(uint4* sums, int count, Cells cells, Tally* tally) {
    u64 arrived = 0;
    for (int cell = blockIdx.x * THREADS + threadIdx.x; cell < count; cell += gridDim.x * THREADS) {
        const uint4 sum = sums[cell];
        if (sum.x | sum.y | sum.z | sum.w) {
            cells.add(cell, sum);
            sums[cell] = make_uint4(0, 0, 0, 0);
            arrived += sum.w;
        }
    }
    add_up(&tally->arrived, arrived);
}

// The sum of the values of the block's threads before this one, and of all.
__device__ unsigned sum_before(unsigned value, unsigned& total) {
    __shared__ unsigned of_warp[WARPS];
    unsigned sum = value;
    for (int distance = 1; distance < 32; distance *= 2) {
        const unsigned other = __shfl_up_sync(~0u, sum, distance);
        if (threadIdx.x % 32 >= distance) sum += other;
    }
    __syncthreads();
    if (threadIdx.x % 32 == 31) of_warp[threadIdx.x / 32] = sum;
    __syncthreads();
    total = 0;
    for (int warp = 0; warp < WARPS; warp++) {
        if (warp == threadIdx.x / 32) sum += total;
        total += of_warp[warp];
    }
    return sum - value;
}

// counts[digit][block], for a block's BATCH hits.
extern "C" __global__ void count_digits(const Hit* hits, int count, int shift, unsigned* counts) {
    __shared__ unsigned found[DIGITS];
    found[threadIdx.x] = 0;
    __syncthreads();
#pragma unroll
    for (int item = 0; item < ITEMS; item++) {
        const int i = blockIdx.x * BATCH + item * THREADS + threadIdx.x;
        if (i < count) atomicAdd(&found[hits[i].cell >> shift & 255], 1);
    }
    __syncthreads();
    counts[threadIdx.x * gridDim.x + blockIdx.x] = found[threadIdx.x];
}

// A block turns one digit's counts into offsets.
extern "C" __global__ void scan_digits(unsigned* counts, int batches, unsigned* totals) {
    unsigned* row = counts + blockIdx.x * batches;
    unsigned running = 0, total;
    for (int start = 0; start < batches; start += THREADS) {
        const int i = start + threadIdx.x;
        const unsigned before = sum_before(i < batches ? row[i] : 0, total);
        if (i < batches) row[i] = running + before;
        running += total;
    }
    if (threadIdx.x == 0) totals[blockIdx.x] = running;
}

// A block orders its hits in shared memory first, so that it writes runs.
extern "C" __global__ void __launch_bounds__(THREADS)
    scatter_digits(const Hit* hits, int count, int shift, const unsigned* offsets, const unsigned* totals,
                   Hit* sorted) {
    __shared__ Hit ordered[BATCH];
    __shared__ unsigned places[WARPS][DIGITS], moves[DIGITS];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, digit = threadIdx.x;
    for (int w = 0; w < WARPS; w++) places[w][digit] = 0;
    __syncthreads();

    Hit mine[ITEMS];
    unsigned ranks[ITEMS];
#pragma unroll
    for (int item = 0; item < ITEMS; item++) {
        const int i = blockIdx.x * BATCH + (warp * ITEMS + item) * 32 + lane;
        mine[item] = i < count ? hits[i] : Hit{~0u, 0};
    }
#pragma unroll
    for (int item = 0; item < ITEMS; item++) {
        const unsigned value = mine[item].cell >> shift & 255;
        unsigned peers = ~0u;
#pragma unroll
        for (int bit = 0; bit < 8; bit++) {
            const unsigned set = __ballot_sync(~0u, value >> bit & 1);
            peers &= value >> bit & 1 ? set : ~set;
        }
        ranks[item] = places[warp][value] + __popc(peers & (1u << lane) - 1);
        __syncwarp();
        if (peers >> lane == 1) places[warp][value] = ranks[item] + 1;
        __syncwarp();
    }
    __syncthreads();

    unsigned in_block = 0, total;
    for (int w = 0; w < WARPS; w++) in_block += places[w][digit];
    unsigned place = sum_before(in_block, total);
    moves[digit] = sum_before(totals[digit], total) + offsets[digit * gridDim.x + blockIdx.x] - place;
    for (int w = 0; w < WARPS; w++) {
        const unsigned next = place + places[w][digit];
        places[w][digit] = place;
        place = next;
    }
    __syncthreads();
#pragma unroll
    for (int item = 0; item < ITEMS; item++) {
        ordered[places[warp][mine[item].cell >> shift & 255] + ranks[item]] = mine[item];
    }
    __syncthreads();
    for (int i = threadIdx.x; i < min(BATCH, count - (int)blockIdx.x * BATCH); i += THREADS) {
        sorted[moves[ordered[i].cell >> shift & 255] + i] = ordered[i];
    }
}

// For a list sorted by cell: a warp adds up each run among its 32 hits.
extern "C" __global__ void reduce_runs(const Hit* hits, Cells cells) {
    const Hit hit = hits[blockIdx.x * THREADS + threadIdx.x];
    const int lane = threadIdx.x % 32;
    u64 sum = widen(hit.colour);
    for (int distance = 1; distance < 32; distance *= 2) {
        const u64 other = __shfl_down_sync(~0u, sum, distance);
        if (__shfl_down_sync(~0u, hit.cell, distance) == hit.cell && lane + distance < 32) sum += other;
    }
    const unsigned before = __shfl_up_sync(~0u, hit.cell, 1);
    if (sum && (lane == 0 || before != hit.cell)) cells.add(hit.cell, sum);
}

// A block adds one of the lists of `Tiled`. Those that run at once are of one tile, which stays in the L2 cache.
// Bound by its atomic units.
extern "C" __global__ void __launch_bounds__(1024)
    add_tiles(const u64* lists, const unsigned* lengths, unsigned room, Cells cells) {
    constexpr int AT_ONCE = 4;
    const u64* list = lists + (size_t)blockIdx.x * room;
    const unsigned length = lengths[blockIdx.x];
    for (unsigned first = threadIdx.x; first < length; first += AT_ONCE * blockDim.x) {
        u64 hits[AT_ONCE], olds[AT_ONCE];
#pragma unroll
        for (int k = 0; k < AT_ONCE; k++) hits[k] = first + k * blockDim.x < length ? __ldcs(list + first + k * blockDim.x) : 0;
#pragma unroll
        for (int k = 0; k < AT_ONCE; k++) olds[k] = hits[k] ? atomicAdd(cells.words + (unsigned)hits[k], widen(hits[k] >> 32)) : 0;
#pragma unroll
        for (int k = 0; k < AT_ONCE; k++) cells.count_carries(hits[k], olds[k], widen(hits[k] >> 32));
    }
}
