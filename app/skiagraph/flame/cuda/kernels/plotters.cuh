// What the chaos game does with a hit, for each method. All threads of a block construct one and call `finish`.
// A step begins with `send`, and ends by handing its answer to `plot`.
#pragma once
#include "cells.cuh"
#include "maths.cuh"

struct Output {
    FIELDS_OF(Output);
};

// One atomic a hit, bound by the L2 cache's atomic units. They take hits on one address in turn, so each block
// keeps some cells in shared memory: a slot goes to the first cell that asks. A cell with a share p of the hits
// then sends less than 1 / SLOTS of all hits to global memory, whatever p is.
struct Atomic {
    static constexpr unsigned SLOTS = 1 << SLOT_BITS, FREE = ~0u;
    struct Shared {
        unsigned cells[SLOTS];
        uint4 sums[SLOTS];
    };

    Shared& hot;
    Cells cells;
    unsigned hash = salt(4, blockIdx.x);  // two hot cells collide in few blocks
    Hit waiting = {0, 0};  // it is sent as the next step begins, so that the answer comes while the xform runs

    __device__ Atomic(Shared& shared, Output output) : hot(shared), cells(output.cells) {
        for (int slot = threadIdx.x; slot < SLOTS; slot += THREADS) {
            hot.cells[slot] = FREE;
            hot.sums[slot] = make_uint4(0, 0, 0, 0);
        }
    }

    __device__ u64 send() const {
        return waiting.colour ? atomicAdd(cells.words + waiting.cell, widen(waiting.colour)) : 0;
    }

    __device__ void plot(int, bool lands, Hit hit, u64 old) {
        cells.count_carries(waiting.cell, old, widen(waiting.colour));
        waiting = hit;
        if (lands && keeps(hit)) waiting.colour = 0;
    }

    __device__ bool keeps(Hit hit) {
        const unsigned slot = hit.cell * hash >> (32 - SLOT_BITS);
        unsigned owner = *(volatile unsigned*)&hot.cells[slot];
        if (owner == FREE) owner = atomicCAS(&hot.cells[slot], FREE, hit.cell);
        if (owner != hit.cell) return false;
#pragma unroll
        for (unsigned turn = 0; turn < 4; turn++) {
            const unsigned channel = turn ^ threadIdx.x % 4;  // so that fewer lanes meet on one word
            atomicAdd(&hot.sums[slot].x + channel, __byte_perm(hit.colour, 0, 0x4440 | channel));
        }
        return true;
    }

    __device__ void finish() {
        if (waiting.colour) cells.add(waiting.cell, widen(waiting.colour));
        __syncthreads();
        for (int slot = threadIdx.x; slot < SLOTS; slot += THREADS) {
            if (hot.cells[slot] != FREE) cells.add(hot.cells[slot], hot.sums[slot]);
        }
    }
};

// Where the histogram outgrows the cache, each atomic would wait for memory. So a block first lists its hits by
// tile, and `add_tiles` then works through one tile at a time, in the cache. Runs of cells are dealt out among
// the tiles, so that all get about as many hits. A hit whose list is full is added at once.
struct Tiled : Atomic {
    static constexpr int RUN_BITS = 9;
    struct Shared : Atomic::Shared {
        unsigned lengths[MOST_TILES];
    };

    unsigned* lengths;
    Output output;

    __device__ Tiled(Shared& shared, Output output) : Atomic(shared, output), lengths(shared.lengths), output(output) {
        for (int tile = threadIdx.x; tile < output.tiles; tile += THREADS) lengths[tile] = output.lengths[list(tile)];
    }

    __device__ static unsigned list(unsigned tile) { return tile * gridDim.x + blockIdx.x; }

    __device__ void plot(int step, bool lands, Hit hit, u64 old) {
        Atomic::plot(step, lands, hit, old);
        if (!waiting.colour) return;
        const unsigned tile = __umulhi((hit.cell >> RUN_BITS) * GOLDEN, output.tiles);
        const unsigned place = atomicAdd(lengths + tile, 1);
        if (place >= output.room) return;
        static_cast<Hit*>(output.list)[(size_t)list(tile) * output.room + place] = hit;
        waiting.colour = 0;
    }

    __device__ void finish() {
        Atomic::finish();
        for (int tile = threadIdx.x; tile < output.tiles; tile += THREADS) {
            output.lengths[list(tile)] = min(lengths[tile], output.room);
        }
    }
};

// A plain read and write of four sums. Of hits that meet on a cell, all but one are lost.
struct Direct {
    struct Shared {};
    Output output;
    unsigned offered = 0;

    __device__ Direct(Shared&, Output output) : output(output) {}

    __device__ u64 send() const { return 0; }

    __device__ void plot(int, bool lands, Hit hit, u64) {
        if (!lands) return;
        uint4* cell = static_cast<uint4*>(output.list) + hit.cell;
        const uint4 old = __ldcg(cell), added = sums_of(widen(hit.colour));
        *cell = make_uint4(old.x + added.x, old.y + added.y, old.z + added.z, old.w + added.w);
        offered += added.w;
    }

    __device__ void finish() { add_up(&output.tally->offered, offered); }
};

// Writes every iteration to a list, for other kernels to gather.
struct Listed {
    struct Shared {};
    void* list;

    __device__ Listed(Shared&, Output output) : list(output.list) {}

    __device__ u64 send() const { return 0; }

    template <typename Item>
    __device__ void plot(int step, bool, Item item, u64) {
        static_cast<Item*>(list)[((size_t)step * gridDim.x + blockIdx.x) * THREADS + threadIdx.x] = item;
    }

    __device__ void finish() {}
};
