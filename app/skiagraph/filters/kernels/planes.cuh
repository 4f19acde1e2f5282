// A block's tile of each plane, with its halo, streamed along z through a ring in shared memory.
// Copies are asked for STAGES - 1 planes ahead, so that memory stays busy while the block computes.
//
// Where rows are ALIGNED to 16 bytes they move in chunks of that size, and only the voxels beyond the
// volume's left and right faces are "loose", fetched one by one. Otherwise all are loose.
#pragma once
#include "voxels.cuh"

template <typename T>
__device__ inline void copy_async(T* to, const T* from) {
#if __CUDA_ARCH__ >= 800
    const unsigned address = __cvta_generic_to_shared(to);
    if constexpr (sizeof(T) == 16) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
    } else {
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(address), "l"(from) : "memory");
    }
#else
    *to = *from;
#endif
}

template <typename T>
struct Planes {
    static_assert(STAGES >= 3, "loose voxels land one plane late");
    static constexpr int CHUNK = 16 / sizeof(T);
    static constexpr int MARGIN = ceil_div(RX, CHUNK) * CHUNK;
    static constexpr int ROWS = HEIGHT + 2 * RY;
    static constexpr int CHUNKS = (WIDTH + 2 * MARGIN) / CHUNK;
    // Odd in chunks, so that neighbouring rows lie in different banks.
    static constexpr int PITCH = (CHUNKS | 1) * CHUNK;
    static constexpr int LOOSE = ALIGNED ? (RX ? 2 * RX : 1) : WIDTH + 2 * RX;
    static constexpr int CHUNK_TURNS = ceil_div(ROWS * CHUNKS, THREADS);
    static constexpr int LOOSE_TURNS = ceil_div(ROWS * LOOSE, THREADS);
    static constexpr int ZERO = -1, UNUSED = -2;
    using Chunk = Pack<unsigned, 4>;

    struct alignas(16) Shared {
        T ring[STAGES][ROWS * PITCH];
        int row_start[ROWS];
        int loose_from[LOOSE], loose_to[LOOSE];
    };

    Shared& shared;
    const T* volume;
    const Grid grid;
    int next_z, end_z, filling = 0, reading = 0;
    bool has_loose;
    int chunk_from[CHUNK_TURNS], chunk_to[CHUNK_TURNS];
    // Voxels under four bytes cannot be copied in the background, so they wait here for one plane.
    T waiting[LOOSE_TURNS] = {};

    // Streams planes corner.z to end - 1, which may lie beyond the volume.
    __device__ __forceinline__ Planes(Shared& shared, const T* volume, const Grid& grid, int3 corner, int end)
        : shared(shared), volume(volume), grid(grid), next_z(corner.z), end_z(end) {
        has_loose = !ALIGNED || (RX && (corner.x == 0 || corner.x + WIDTH + RX > grid.nx));
        for (int row = threadIdx.x; row < ROWS; row += THREADS) {
            const int y = source_index(min(corner.y + row, grid.ny + 2 * RY) - RY, grid.ny, grid.edge);
            shared.row_start[row] = y < 0 ? ZERO : y * grid.nx;
        }
        for (int i = threadIdx.x; i < LOOSE; i += THREADS) {
            const int x = !ALIGNED ? corner.x - RX + i : i < RX ? -1 - i : grid.nx + i - RX;
            const bool wanted = x >= corner.x - RX && x < min(corner.x + WIDTH, grid.nx) + RX;
            shared.loose_from[i] = wanted ? source_index(x, grid.nx, grid.edge) : ZERO;
            shared.loose_to[i] = wanted ? x - corner.x + MARGIN : UNUSED;
        }
        __syncthreads();
#pragma unroll
        for (int turn = 0; turn < CHUNK_TURNS; ++turn) {
            const int i = turn * THREADS + threadIdx.x, row = i / CHUNKS, column = i % CHUNKS * CHUNK;
            const int x = corner.x - MARGIN + column;
            chunk_to[turn] = row * PITCH + column;
            chunk_from[turn] = UNUSED;
            if (ALIGNED && row < ROWS && x >= 0 && x < grid.nx) {
                chunk_from[turn] = shared.row_start[row] < 0 ? ZERO : shared.row_start[row] + x;
            }
        }
#pragma unroll 1
        for (int stage = 0; stage < STAGES - 1; ++stage) request();
    }

    // The next plane: voxel (y, x) of the tile is at [(y + RY) * PITCH + x]. All threads must call it, and it
    // is a barrier. The plane stays until the next call.
    __device__ __forceinline__ const T* next() {
#if __CUDA_ARCH__ >= 800
        asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
#endif
        __syncthreads();
        request();
        const T* plane = shared.ring[reading] + MARGIN;
        reading = reading == STAGES - 1 ? 0 : reading + 1;
        return plane;
    }

private:
    __device__ __forceinline__ void request() {
        const int z = next_z < end_z ? source_index(next_z, grid.nz, grid.edge) : ZERO;
        const T* plane = volume + max(z, 0) * grid.plane();
        T* stage = shared.ring[filling];
        if (has_loose) request_loose(plane, z < 0, stage);
#pragma unroll
        for (int turn = 0; turn < (ALIGNED ? CHUNK_TURNS : 0); ++turn) {
            Chunk* to = reinterpret_cast<Chunk*>(stage + chunk_to[turn]);
            if ((chunk_from[turn] | z) >= 0) {
                copy_async(to, reinterpret_cast<const Chunk*>(plane + chunk_from[turn]));
            } else if (chunk_from[turn] != UNUSED) {
                *to = Chunk{};
            }
        }
#if __CUDA_ARCH__ >= 800
        asm volatile("cp.async.commit_group;" ::: "memory");
#endif
        ++next_z;
        filling = filling == STAGES - 1 ? 0 : filling + 1;
    }

    __device__ __forceinline__ void request_loose(const T* plane, bool zeros, T* stage) {
        T* previous = shared.ring[filling == 0 ? STAGES - 1 : filling - 1];
#pragma unroll
        for (int turn = 0; turn < LOOSE_TURNS; ++turn) {
            const unsigned i = turn * THREADS + threadIdx.x, row = i / LOOSE, column = i % LOOSE;
            if (row >= ROWS || shared.loose_to[column] == UNUSED) continue;
            const int start = shared.row_start[row], x = shared.loose_from[column];
            const int to = row * PITCH + shared.loose_to[column];
            const bool zero = zeros || (start | x) < 0;
            if constexpr (sizeof(T) < 4) {
                previous[to] = waiting[turn];
                waiting[turn] = zero ? T(0) : plane[start + x];
            } else if (zero) {
                stage[to] = 0;
            } else {
                copy_async(stage + to, plane + (start + x));
            }
        }
    }
};

// Read voxels -R to N + R - 1 of a row in shared memory, in aligned packs. Voxel 0 is at [REACH].
template <typename T, int N, int R>
struct RowWindow {
    static constexpr int PACK = N * sizeof(T) < 16 ? N : 16 / sizeof(T);
    static constexpr int REACH = ceil_div(R, PACK) * PACK;
    float values[N + 2 * REACH];

    __device__ __forceinline__ explicit RowWindow(const T* row) {
#pragma unroll
        for (int i = 0; i < N + 2 * REACH; i += PACK) read_floats<PACK>(row - REACH + i, values + i);
    }
    __device__ float operator[](int i) const { return values[REACH + i]; }
};
