// A watershed by steepest ascent, whose shallow basins are joined in rounds, as in Boruvka's spanning tree.
// A voxel's parent is another's flat index plus one, and 0 is background. A basin's root is its highest voxel.
// A thread takes a voxel. Only those near a peak's height look for saddles, so a round is bound by memory.

constexpr int LANES = 32;

struct Terrain {
    const float* heights;
    const unsigned* labels;  // null for a mask
    int nz, ny, nx;

    __device__ size_t size() const { return (size_t)nz * ny * nx; }
    __device__ bool same_object(unsigned i, unsigned j) const { return !labels || labels[i] == labels[j]; }

    // In scan order, with each one's place among the 27.
    template <typename Visit>
    __device__ void around(unsigned i, Visit visit) const {
        const int x = i % nx, y = i / nx % ny, z = i / nx / ny;
#pragma unroll
        for (int k = 0; k < 27; ++k) {
            const int dz = k / 9 - 1, dy = k / 3 % 3 - 1, dx = k % 3 - 1;
            const bool inside = (unsigned)(z + dz) < nz && (unsigned)(y + dy) < ny && (unsigned)(x + dx) < nx;
            if (inside && k != 13) visit(i + ((unsigned)dz * ny + dy) * nx + dx, k);
        }
    }
};

struct Steps {
    float per_length[27];
};

__device__ inline size_t own_voxel() { return (size_t)blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void watershed_climb(
    const float* __restrict__ heights, const unsigned* __restrict__ labels, int nz, int ny, int nx, Steps steps,
    unsigned* __restrict__ parents) {
    const Terrain terrain{heights, labels, nz, ny, nx};
    if (own_voxel() >= terrain.size()) return;
    const unsigned i = own_voxel();
    const float own = heights[i];
    unsigned parent = i;
    float steepest = -1;
    if (own) {
        terrain.around(i, [&](unsigned j, int k) {
            const float other = heights[j], slope = other > own ? (other - own) * steps.per_length[k] : 0;
            const bool above = k < 13 ? other >= own : other > own;
            if (above && slope > steepest && terrain.same_object(i, j)) parent = j, steepest = slope;
        });
    }
    parents[i] = own ? parent + 1 : 0;
}

// A few hops towards the root. Each launch multiplies their length, so a long slope takes only a few launches.
// Whether another thread's write is seen does not matter: the old parent is an ancestor too.
extern "C" __global__ void watershed_flatten(unsigned* parents, size_t count, int hops, unsigned* unfinished) {
    const size_t i = own_voxel();
    const unsigned old = i < count ? parents[i] : 0;
    if (!old) return;
    unsigned parent = old, next = parents[old - 1];
    for (; next != parent && hops; --hops) parent = next, next = parents[next - 1];
    if (next != old) parents[i] = next;
    if (next != parent && !*unfinished) *unfinished = 1;
}

// A root gets its basin's highest shallow saddle: the height's bits above those of the basin beyond, inverted.
extern "C" __global__ void watershed_find_saddles(
    const float* __restrict__ heights, const unsigned* __restrict__ labels, int nz, int ny, int nx, float depth,
    float share, float thin, const unsigned* __restrict__ parents, unsigned long long* saddles, unsigned* found) {
    const Terrain terrain{heights, labels, nz, ny, nx};
    if (own_voxel() >= terrain.size()) return;
    const unsigned i = own_voxel(), basin = parents[i];
    const float own = heights[i];
    if (!basin) return;
    const float peak = heights[basin - 1];
    const float lowest = peak <= 2 * thin ? peak - thin : fminf(peak - depth, peak * share);
    if (own < lowest) return;
    unsigned long long best = 0;
    terrain.around(i, [&](unsigned j, int) {
        const unsigned beyond = parents[j];
        if (!beyond || beyond == basin || heights[j] < lowest || !terrain.same_object(i, j)) return;
        best = max(best, (unsigned long long)__float_as_uint(fminf(own, heights[j])) << 32 | ~beyond);
    });
    if (!best || best <= __ldcg(&saddles[basin - 1])) return;
    if (!atomicMax(&saddles[basin - 1], best) && !__ldcg(found)) *found = 1;
}

__device__ inline unsigned root_of(volatile unsigned* parents, unsigned voxel) {
    for (unsigned parent; (parent = parents[voxel - 1]) != voxel;) {
        const unsigned next = parents[parent - 1];
        if (next != parent) parents[voxel - 1] = next;
        voxel = next;
    }
    return voxel;
}

// The lower root goes under the higher, so the outcome does not depend on the order. Leaves `saddles` zero.
extern "C" __global__ void watershed_join(
    const float* __restrict__ heights, unsigned* parents, unsigned long long* saddles, size_t count) {
    const size_t i = own_voxel();
    if (i >= count || !saddles[i]) return;
    unsigned one = i + 1, other = ~(unsigned)saddles[i];
    saddles[i] = 0;
    while ((one = root_of(parents, one)) != (other = root_of(parents, other))) {
        const float a = heights[one - 1], b = heights[other - 1];
        const bool above = a > b || (a == b && one < other);
        const unsigned higher = above ? one : other, lower = above ? other : one;
        if (atomicCAS(&parents[lower - 1], lower, higher) == lower) break;
    }
}

// `firsts` starts as zeros. A root gets the index of its basin's first voxel, inverted.
extern "C" __global__ void watershed_find_firsts(const unsigned* __restrict__ parents, unsigned* firsts, size_t count) {
    if (own_voxel() >= count) return;
    const unsigned i = own_voxel(), basin = parents[i];
    if (basin && (!i || parents[i - 1] != basin) && ~i > __ldcg(&firsts[basin - 1])) atomicMax(&firsts[basin - 1], ~i);
}

// A warp takes STRETCH voxels. Without `numbers` it counts the basins that start there. With them, `counts` has
// how many start earlier, and each root gets its number.
extern "C" __global__ void watershed_number(
    const unsigned* __restrict__ parents, const unsigned* __restrict__ firsts, size_t count, unsigned* counts,
    unsigned* __restrict__ numbers) {
    const size_t stretch = own_voxel() / LANES;
    const int lane = threadIdx.x % LANES;
    if (stretch * STRETCH >= count) return;
    unsigned total = numbers ? counts[stretch] : 0;
    if (numbers && total == counts[stretch + 1]) return;
    for (size_t left = stretch * STRETCH; left < min(count, (stretch + 1) * STRETCH); left += LANES) {
        const unsigned i = left + lane, basin = left + lane < count ? parents[i] : 0;
        const bool first = basin && firsts[basin - 1] == ~i;
        const unsigned votes = __ballot_sync(~0u, first);
        if (first && numbers) numbers[basin - 1] = total + __popc(votes << (31 - lane));
        total += __popc(votes);
    }
    if (!numbers && !lane) counts[stretch + 1] = total;
}

extern "C" __global__ void watershed_paint(unsigned* parents, const unsigned* __restrict__ numbers, size_t count) {
    const size_t i = own_voxel();
    if (i < count && parents[i]) parents[i] = numbers[parents[i] - 1];
}
