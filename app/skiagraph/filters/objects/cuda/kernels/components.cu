// Connected components by union-find over the runs along x, which are found in a mask of one bit a voxel.
// A run's number is the count of the starts up to it, so parents lie densely and in scan order; 0 is the outside.
// A set's root is its first run, and counting the roots in the same way numbers the objects as a scan would.
// The bits stay in the cache. Smooth masks are bound by writing the labels, and noise by following parents.
#include "quads.cuh"

// 32 marks, and how many precede them.
struct alignas(8) Marks {
    unsigned bits, before;

    __device__ unsigned below(int bit) const { return before + __popc(bits & ((1u << bit) - 1)); }
    __device__ unsigned up_to(int bit) const { return before + __popc(bits << (31 - bit)); }
};

// Rows are not padded. The last word is empty.
extern "C" __global__ void find_runs(
    const unsigned char* __restrict__ mask, unsigned count, unsigned nx, int inside, unsigned* voxels, Marks* starts) {
    const size_t word = thread_number(), first = 32 * word;
    if (word > count / 32 + 1) return;
    unsigned bits = 0;
    if (first + 32 <= count && (size_t)mask % 16 == 0) {
        const Quad<unsigned> halves[2] = {*(const Quad<unsigned>*)(mask + first), *(const Quad<unsigned>*)(mask + first + 16)};
#pragma unroll
        for (int k = 0; k < 8; ++k) {
            const unsigned bytes = halves[k / 4].voxel[k % 4];
            const unsigned tops = (((bytes & 0x7f7f7f7f) + 0x7f7f7f7f) | bytes) & 0x80808080;  // of those not 0
            bits |= tops * 0x00204081 >> 28 << 4 * k;
        }
        if (!inside) bits = ~bits;
    } else {
        for (int k = 0; k < 32 && first + k < count; ++k) bits |= unsigned((mask[first + k] != 0) == inside) << k;
    }
    unsigned continued = bits << 1 | (first && first < count && (mask[first - 1] != 0) == inside);
    for (size_t k = (nx - (unsigned)first % nx) % nx; k < 32; k += nx) continued &= ~(1u << k);
    voxels[word] = bits, starts[word].bits = bits & ~continued;
}

// The sum over this thread and those before it in the block.
__device__ unsigned running_sum(unsigned value, unsigned& total) {
    __shared__ unsigned of_warp[THREADS / 32];
    for (int by = 1; by < 32; by *= 2) {
        const unsigned other = __shfl_up_sync(~0u, value, by);
        if (threadIdx.x % 32 >= by) value += other;
    }
    __syncthreads();
    if (threadIdx.x % 32 == 31) of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    total = 0;
    for (int warp = 0; warp < THREADS / 32; ++warp) {
        total += of_warp[warp];
        if (warp < threadIdx.x / 32) value += of_warp[warp];
    }
    return value;
}

// A block has a `share` of the words.
extern "C" __global__ void count_marks(const Marks* marks, unsigned words, unsigned share, unsigned* totals) {
    const unsigned stop = min(words, (blockIdx.x + 1) * share);
    unsigned own = 0, total;
    for (unsigned i = blockIdx.x * share + threadIdx.x; i < stop; i += THREADS) own += __popc(marks[i].bits);
    running_sum(own, total);
    if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

extern "C" __global__ void rank_marks(Marks* marks, unsigned words, unsigned share, const unsigned* totals) {
    const unsigned stop = min(words, (blockIdx.x + 1) * share);
    unsigned own = 0, before, total;
    for (unsigned i = threadIdx.x; i < blockIdx.x; i += THREADS) own += totals[i];
    running_sum(own, before);
    for (unsigned first = blockIdx.x * share; first < stop; first += THREADS, before += total) {
        const unsigned i = first + threadIdx.x, count = i < stop ? __popc(marks[i].bits) : 0;
        const unsigned sum = running_sum(count, total);
        if (i < stop) marks[i].before = before + sum - count;
    }
}

extern "C" __global__ void separate_runs(unsigned* parents, unsigned runs) {
    const size_t first = 4 * thread_number();
    const unsigned run = first;
    if (first < runs) Quad<unsigned>{{run, run + 1, run + 2, run + 3}}.write(parents, first, runs);
}

// Parents are read through the multiprocessor's cache, or a giant object's root would be a bottleneck.
// A stale one is still an ancestor, and only an atomic gives a root a parent.
__device__ inline unsigned climb(unsigned* parents, unsigned run, unsigned parent) {
    const unsigned above = parents[parent];
    if (above != parent) parents[run] = above;
    return above;
}

__device__ inline unsigned root_of(unsigned* parents, unsigned run) {
    for (unsigned parent; (parent = parents[run]) != run;) run = climb(parents, run, parent);
    return run;
}

__device__ inline void unite(unsigned* parents, unsigned a, unsigned b) {
    a = root_of(parents, a), b = root_of(parents, b);
    while (a != b) {  // more than once only if another thread came first
        const unsigned later = max(a, b);
        b = min(a, b), a = parents[later];
        a = a != later ? climb(parents, later, a) : atomicCAS(&parents[later], later, b);
        if (a == later) return;
    }
}

// Up to 32 voxels of a row.
struct Stretch {
    unsigned bits;
    Marks starts;
    bool left, right;  // the voxels beside it

    __device__ Stretch(const unsigned* __restrict__ voxels, const Marks* __restrict__ all, size_t row, unsigned x, unsigned nx) {
        const size_t first = row * nx + x, word = first / 32;
        const int shift = first % 32;
        const unsigned in_row = ~0u >> (32 - min(nx - x, 32u));
        const unsigned long long pair = (unsigned long long)voxels[word + 1] << 32 | voxels[word];
        const Marks marks = all[word];
        bits = pair >> shift & in_row;
        starts = {unsigned(((unsigned long long)all[word + 1].bits << 32 | marks.bits) >> shift) & in_row, marks.below(shift)};
        left = x && voxels[(first - 1) / 32] >> (first - 1) % 32 & 1;
        right = nx - x > 32 && pair >> (shift + 32) & 1;
    }
    __device__ unsigned at_left() const { return bits << 1 | left; }
    __device__ unsigned at_right() const { return bits >> 1 | (unsigned)right << 31; }
};

// A thread has a stretch, and unites two runs once, where they begin to touch. A step may go along `axes` axes.
// With `to_outside`, the runs on the border join number 0.
extern "C" __global__ void join_runs(
    const unsigned* __restrict__ voxels, const Marks* __restrict__ starts, unsigned nz, unsigned ny, unsigned nx,
    int axes, int to_outside, unsigned* parents) {
    const unsigned across = (nx + 31) / 32, number = thread_number(), row = number / across;
    const unsigned x = number % across * 32, y = row % ny, z = row / ny;
    if (z >= nz) return;
    const Stretch own(voxels, starts, row, x, nx);
    if (!own.bits) return;
    if (to_outside) {
        unsigned border = own.bits & ((x == 0) | (nx - x <= 32 ? 1u << (nx - x - 1) : 0));
        if (z == 0 || z == nz - 1 || y == 0 || y == ny - 1) border = own.starts.bits;
        for (; border; border &= border - 1) unite(parents, own.starts.up_to(__ffs(border) - 1), 0);
    }
    unsigned joined = 0;  // where a voxel that shares a face stands in for those at its edges and corners
    for (int step = 0; step < (axes == 1 ? 2 : 4); ++step) {
        const int dz = step ? -1 : 0, dy = step == 1 ? 0 : step == 3 ? 1 : -1;
        if (z + dz >= nz || y + dy >= ny) continue;
        const Stretch other(voxels, starts, (size_t)(z + dz) * ny + (y + dy), x, nx);
        const unsigned open = own.bits & ~joined;
        unsigned straight = open & other.bits & (own.starts.bits | other.starts.bits), left = 0, right = 0;
        if (axes > (step < 2 ? 1 : 2)) {
            left = open & ~other.bits & other.at_left() & ~own.at_left();
            right = open & ~other.bits & other.at_right() & ~own.at_right();
        }
        if (step == 1) joined = other.bits;
        // Where the other row is empty, the count of its starts names the run to the left.
        for (unsigned to_left = straight | left; to_left | right;) {
            const bool is_right = !to_left;
            const int bit = __ffs(is_right ? right : to_left) - 1;
            if (is_right) right &= right - 1; else to_left &= to_left - 1;
            unite(parents, own.starts.up_to(bit), other.starts.up_to(bit) + is_right);
        }
    }
}

// It also shortens the paths for the painting. The grid covers the words of `roots` exactly.
extern "C" __global__ void mark_roots(unsigned* parents, unsigned runs, Marks* roots) {
    const unsigned run = thread_number(), root = run < runs ? root_of(parents, run) : ~0u;
    if (root < run) parents[run] = root;
    const unsigned bits = __ballot_sync(~0u, root == run);
    if (threadIdx.x % 32 == 0) roots[run / 32].bits = bits;
}

template <typename Out, typename Number>
__device__ void paint(
    const unsigned* voxels, const Marks* starts, const unsigned* parents, unsigned count, Out between, Out* out,
    Number number_of) {
    const size_t first = 4 * thread_number();
    if (first >= count) return;
    const unsigned shift = first % 32, bits = voxels[first / 32] >> shift;
    const Marks marks = starts[first / 32];
    Quad<Out> quad;
    unsigned last = 0;
    Out number;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
        quad.voxel[k] = between;
        if (!(bits >> k & 1)) continue;
        unsigned run = marks.up_to(shift + k);
        if (run != last) {
            last = run;
            for (unsigned parent; (parent = parents[run]) != run;) run = parent;
            number = number_of(run);
        }
        quad.voxel[k] = number;
    }
    quad.write(out, first, count);
}

extern "C" __global__ void paint_labels(
    const unsigned* __restrict__ voxels, const Marks* __restrict__ starts, const unsigned* __restrict__ parents,
    const Marks* __restrict__ roots, unsigned count, unsigned* __restrict__ out) {
    paint(voxels, starts, parents, count, 0u, out, [=](unsigned root) { return roots[root / 32].below(root % 32); });
}

extern "C" __global__ void paint_holes(
    const unsigned* __restrict__ voxels, const Marks* __restrict__ starts, const unsigned* __restrict__ parents,
    unsigned count, unsigned char* __restrict__ out) {
    paint(voxels, starts, parents, count, (unsigned char)1, out, [](unsigned root) { return root != 0; });
}
