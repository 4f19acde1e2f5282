// A block's tile of each plane, with its halo, streamed along z through a ring in shared memory.
// Copies are asked for STAGES - 1 planes ahead, so that memory stays busy while the block computes.
//
// Where rows are ALIGNED to 16 bytes they move in chunks of that size, and only the voxels beyond the
// volume's left and right faces are "loose", fetched one by one. Otherwise all are loose.
#pragma once
#include "staging.cuh"

// A block's results are `planes` tiles from `corner` on. A thread's are COLUMNS x LINES from (x, y) in each tile,
// beyond which the volume has `room` columns and so many `lines`.
struct Place {
    const int3 corner;
    const int planes, nx, ny;

    __device__ Place(const Grid& grid, int depth)
        : corner(block_corner(grid, WIDTH, HEIGHT, depth)), planes(min(depth, grid.nz - corner.z)), nx(grid.nx), ny(grid.ny) {}

    // As fields, these would make the compiler move the whole stream out of its uniform registers.
    __device__ int x() const { return threadIdx.x % (WIDTH / COLUMNS) * COLUMNS; }
    __device__ int y() const { return threadIdx.x / (WIDTH / COLUMNS) * LINES; }
    __device__ int room() const { return nx - corner.x - x(); }
    __device__ int lines() const { return ny - corner.y - y(); }

    // Of the thread's first voxel, `z` planes from the block's first.
    __device__ size_t index(const Grid& grid, int z) const { return grid.at(corner.z + z, corner.y + y(), corner.x + x()); }
};

// A kernel that FOLDS the left and right faces into its weights gets nothing beyond them, unless they wrap.
// It gets chunks even if rows are not ALIGNED, but then they cannot wrap, and each lies `displaced` in the ring.
template <typename T, bool FOLDS = false>
struct Planes {
    static_assert(STAGES >= 3, "loose voxels land one plane late");
    // The block's last FETCHERS threads fetch. If they are FEW, their moves are too many for registers.
    static constexpr bool FEW = FETCHERS < THREADS, CHUNKED = ALIGNED || FOLDS;
    static constexpr int CHUNK = 16 / sizeof(T);
    static constexpr int MARGIN = ceil_div(RX, CHUNK) * CHUNK;
    static constexpr int ROWS = HEIGHT + 2 * RY;
    static constexpr int CHUNKS = (WIDTH + 2 * MARGIN) / CHUNK;
    // Odd in chunks, so that neighbouring rows lie in different banks.
    static constexpr int PITCH = (CHUNKS | 1) * CHUNK;
    static constexpr int LOOSE = CHUNKED ? (RX ? 2 * RX : 1) : WIDTH + 2 * RX;
    static constexpr int CHUNK_TURNS = ceil_div(ROWS * CHUNKS, FETCHERS);
    static constexpr int LOOSE_TURNS = ceil_div(ROWS * LOOSE, FETCHERS);

    // From a place in a plane to an address in the ring's first stage. A negative `from` moves nothing.
    struct alignas(8) Move {
        int from;
        unsigned to;
    };

    struct alignas(16) Shared {
        T ring[STAGES][ROWS * PITCH];
        Move moves[FEW ? CHUNK_TURNS + LOOSE_TURNS : 1][FEW ? FETCHERS : 2];
    };

    Shared& shared;
    const T* volume;
    const Grid grid;
    int next_z, end_z, filling = 0;
    Move chunks[CHUNK_TURNS], loose[LOOSE_TURNS];
    // Voxels under four bytes cannot be copied in the background, so they wait here for one plane.
    unsigned waiting[LOOSE_TURNS] = {};

    // Streams the block's planes and `reach` more at either end, which may lie beyond the volume.
    __device__ __forceinline__ Planes(void* memory, const T* volume, const Grid& grid, const Place& place, int reach)
        : shared(*static_cast<Shared*>(memory)), volume(volume), grid(grid), next_z(place.corner.z - reach),
          end_z(place.corner.z + place.planes + reach) {
        const int3 corner = place.corner;
        if (grid.edge == CONSTANT) {  // the zeros around each plane stay for good
            Chunk* ring = reinterpret_cast<Chunk*>(&shared);
            for (int i = threadIdx.x; i < sizeof(shared.ring) / sizeof(Chunk); i += THREADS) ring[i] = Chunk{};
            __syncthreads();
        }
        const auto move = [&](int row, int x, bool wanted) -> Move {
            wanted &= fetching() && row < ROWS && corner.y + row < grid.ny + 2 * RY;
            const int y = wanted ? source_index(corner.y + row - RY, grid.ny, grid.edge) : -1;
            const int edge = FOLDS && grid.edge != WRAP ? CONSTANT : grid.edge;
            // A displaced chunk may hold voxels of its row though it begins before it.
            const int column = !wanted ? -1 : FOLDS && !ALIGNED ? MARGIN + x : source_index(x, grid.nx, edge);
            const T* to = shared.ring[0] + (row * PITCH + x - corner.x + MARGIN);
            return {(y | column) < 0 ? -1 : y * grid.nx + column, kept((unsigned)__cvta_generic_to_shared(to))};
        };
#pragma unroll
        for (int turn = 0; turn < CHUNK_TURNS; ++turn) {
            const int i = turn * FETCHERS + fetcher(), x = corner.x - MARGIN + i % CHUNKS * CHUNK;
            chunks[turn] = move(i / CHUNKS, x, FOLDS ? x < grid.nx + MARGIN : ALIGNED && x >= 0 && x < grid.nx);
        }
#pragma unroll
        for (int turn = 0; turn < LOOSE_TURNS; ++turn) {
            const int i = turn * FETCHERS + fetcher(), n = i % LOOSE;
            const int x = !ALIGNED ? corner.x - RX + n : n < RX ? -1 - n : grid.nx + n - RX;
            loose[turn] = move(i / LOOSE, x, !FOLDS && x >= corner.x - RX && x < min(corner.x + WIDTH, grid.nx) + RX);
        }
        if (FEW && fetching()) each_move([](Move& held, Move& stored) { stored = held; });
#pragma unroll 1
        for (int stage = 0; stage < STAGES - 1; ++stage) request();
    }

    // The next plane: voxel (y, x) of the tile is at [(y + RY) * PITCH + x]. All threads must call it, and it
    // is a barrier. The plane stays until the next call.
    __device__ __forceinline__ const T* next() {
        wait_for_copies<STAGES - 2>();
        __syncthreads();
        request();
        return shared.ring[filling] + MARGIN;
    }

    // How many bytes further on the voxels lie of a row that starts at this address.
    __device__ static int displaced(unsigned address) { return (int)((address + 7) % 16) - 7; }

private:
    __device__ unsigned fetcher() const { return threadIdx.x - (THREADS - FETCHERS); }
    __device__ bool fetching() const { return !FEW || fetcher() < FETCHERS; }

    template <typename Copy>
    __device__ __forceinline__ void each_move(Copy copy) {
#pragma unroll
        for (int turn = 0; turn < CHUNK_TURNS + LOOSE_TURNS; ++turn) {
            copy(turn < CHUNK_TURNS ? chunks[turn] : loose[turn - CHUNK_TURNS], shared.moves[turn][fetcher()]);
        }
    }

    // It runs for every plane in every thread, so the usual way through it is kept short.
    __device__ __forceinline__ void request() {
        if (fetching()) request_next();
        filling = filling == STAGES - 1 ? 0 : filling + 1;
    }

    __device__ __forceinline__ void request_next() {
        if constexpr (FEW) each_move([](Move& held, Move& stored) { held = stored; });
        constexpr unsigned STAGE = sizeof(shared.ring[0]);
        const unsigned stage = filling * STAGE, previous = (filling == 0 ? STAGES - 1 : filling - 1) * STAGE;
        if constexpr (sizeof(T) < 4) {
            // All land before any is asked for: a store between two loads would wait for the first.
#pragma unroll
            for (int turn = 0; turn < LOOSE_TURNS; ++turn) {
                if (loose[turn].from >= 0) shared_at<T>(previous + loose[turn].to) = kept(waiting[turn]);
            }
        }
        int z = next_z;
        if (__builtin_expect((unsigned)z >= (unsigned)min(end_z, grid.nz), 0)) {
            z = z < end_z ? source_index(z, grid.nz, grid.edge) : -1;
            if (z < 0) clear(stage);
        }
        if (z >= 0) fetch(stage, kept(volume + (size_t)(unsigned)z * (unsigned)(grid.ny * grid.nx)));
        commit_copies();
        ++next_z;
    }

    // Of those that hold a part of the volume.
    __device__ const Chunk* nearest_chunk(const T* at) const {
        const size_t first = (size_t)volume, last = (size_t)(volume + grid.nz * grid.plane() - 1);
        return (const Chunk*)(min(max((size_t)at + 7, first), last) & ~(size_t)15);
    }

    __device__ __forceinline__ void fetch(unsigned stage, const T* plane) {
#pragma unroll
        for (const auto [from, to] : chunks) {
            if (ALIGNED && from >= 0) copy_async(stage + to, (const Chunk*)(plane + (unsigned)from));
            if (FOLDS && !ALIGNED && from >= 0) copy_async(stage + to, nearest_chunk(plane + (unsigned)from - MARGIN));
        }
#pragma unroll
        for (int turn = 0; turn < LOOSE_TURNS; ++turn) {
            const auto [from, to] = loose[turn];
            if constexpr (sizeof(T) == 4) {
                if (from >= 0) copy_async(stage + to, plane + (unsigned)from);
            } else {
                if (from >= 0) waiting[turn] = __ldg(plane + (unsigned)from);
            }
        }
    }

    __device__ __forceinline__ void clear(unsigned stage) {
#pragma unroll
        for (const auto [from, to] : chunks) {
            if (CHUNKED && from >= 0) shared_at<Chunk>(stage + to) = Chunk{};
        }
#pragma unroll
        for (int turn = 0; turn < LOOSE_TURNS; ++turn) {
            waiting[turn] = 0;
            if (sizeof(T) == 4 && loose[turn].from >= 0) shared_at<T>(stage + loose[turn].to) = 0;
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
