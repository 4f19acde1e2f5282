// Each object's records, gathered at three levels so that neither one giant nor millions of specks queue for atomics.
// A thread walks along y and sums in registers until it meets another object. The first objects that a block meets get
// a slot in shared memory, and a giant is always among them. The rest add straight to their records.
// Sums within a block count from its corner, and so fit 32 bits. Bound by instructions, and for specks by atomics.
#include "keys.cuh"
#include "quads.cuh"
#include "structs.cuh"

struct Shape { FIELDS_OF(Shape); };
struct Values { FIELDS_OF(Values); };
struct Size { FIELDS_OF(Size); };
struct Block { FIELDS_OF(Block); };
struct Weights { unsigned of_step[13]; };

// Without `known`, row 0 is label 1 and so on. A label that has no row gets `count`.
struct Rows {
    FIELDS_OF(Rows);

    __device__ unsigned of(unsigned label) const {
        if (!known) return min(label - 1, count);
        unsigned low = 0;
        for (unsigned high = count; low < high;) {
            const unsigned middle = low + (high - low) / 2;
            if (known[middle] < label) low = middle + 1; else high = middle;
        }
        return low < count && known[low] == label ? low : count;
    }
};

template <typename Sum, int SUMS, int HIGHS>
struct Partial {
    Sum sums[SUMS];
    unsigned highs[HIGHS];

    __device__ void add(const Partial& other) {
#pragma unroll
        for (int i = 0; i < SUMS; ++i) sums[i] += other.sums[i];
#pragma unroll
        for (int i = 0; i < HIGHS; ++i) highs[i] = max(highs[i], other.highs[i]);
    }
};

template <typename Record>
__device__ void add_atomically(Record& to, const Record& more) {
#pragma unroll
    for (int i = 0; i < sizeof to.sums / sizeof to.sums[0]; ++i) atomicAdd(&to.sums[i], more.sums[i]);
#pragma unroll
    for (int i = 0; i < sizeof to.highs / sizeof to.highs[0]; ++i) atomicMax(&to.highs[i], more.highs[i]);
}

struct Place { unsigned z, y, x; };

// `sample` gives a voxel's partial sums, and `finish` makes a record of such sums. Both get the block's corner.
template <typename Part, typename Record, typename Sample, typename Finish>
__device__ void gather(
    const LABEL* __restrict__ labels, const Block& block, const Rows& rows, Record* records, Sample sample, Finish finish) {
    __shared__ unsigned owners[SLOTS];
    __shared__ Part slots[SLOTS];
    for (int i = threadIdx.x; i < SLOTS; i += 32 * DEPTH) owners[i] = 0, slots[i] = {};
    __syncthreads();

    const unsigned across = (block.stop[2] - block.start[2] + 31) / 32;
    const unsigned down = (block.stop[1] - block.start[1] + HEIGHT - 1) / HEIGHT;
    const Place corner = {
        block.start[0] + blockIdx.x / across / down * DEPTH,
        block.start[1] + blockIdx.x / across % down * HEIGHT,
        block.start[2] + blockIdx.x % across * 32};
    Place at = {corner.z + threadIdx.x / 32, corner.y, corner.x + threadIdx.x % 32};
    if (at.z < block.stop[0] && at.x < block.stop[2]) {
        const unsigned stop = min(corner.y + HEIGHT, block.stop[1]), nx = block.shape[2];
        size_t index = ((size_t)at.z * block.shape[1] + at.y) * nx + at.x;
        unsigned current = 0, next = labels[index];
        int slot = -1;
        Part own = {};
        const auto hand_in = [&] {
            if (slot >= 0) add_atomically(slots[slot], own);
            else if (current) add_atomically(records[rows.of(current)], finish(own, corner));
        };
        for (; at.y < stop; ++at.y, index += nx) {
            const unsigned label = next;
            if (at.y + 1 < stop) next = labels[index + nx];
            if (!label) continue;
            const Part more = sample(label, index, at, corner);
            if (label != current) {
                hand_in();
                current = label, own = {}, slot = (label * 0x9e3779b1 >> 16) % SLOTS;
                const unsigned owner = owners[slot] ? owners[slot] : atomicCAS(&owners[slot], 0u, label);
                if (owner && owner != label) slot = -1;
            }
            own.add(more);
        }
        hand_in();
    }
    __syncthreads();
    for (int i = threadIdx.x; i < SLOTS; i += 32 * DEPTH) {
        if (owners[i]) add_atomically(records[rows.of(owners[i])], finish(slots[i], corner));
    }
}

extern "C" __global__ void __launch_bounds__(32 * DEPTH)
measure_shapes(const LABEL* __restrict__ labels, Block block, Rows rows, Shape* records, Weights weights) {
    using Part = Partial<unsigned, 5, 6>;
    const long long nx = block.shape[2], plane = nx * block.shape[1];
    const auto sample = [&](unsigned label, size_t index, Place at, Place corner) {
        unsigned area = 0;
#pragma unroll
        for (int step = 0; step < 13; ++step) {
            const int dz = step / 9 - 1, dy = step / 3 % 3 - 1, dx = step % 3 - 1;
            const bool exists = (!dz || at.z) && (!dy || at.y + dy < block.shape[1]) && (!dx || at.x + dx < block.shape[2]);
            const unsigned other = exists ? (labels + index + dz * plane + dy * nx)[dx] : 0;
            if (other != label) area += weights.of_step[step];
        }
        const unsigned z = at.z + block.origin[0], y = at.y + block.origin[1], x = at.x + block.origin[2];
        return Part{{1, at.z - corner.z, at.y - corner.y, at.x - corner.x, area}, {~z, ~y, ~x, z, y, x}};
    };
    gather<Part>(labels, block, rows, records, sample, [&](const Part& part, Place corner) {
        const unsigned long long voxels = part.sums[0];
        const unsigned* highs = part.highs;
        return Shape{
            {voxels, part.sums[1] + voxels * (corner.z + block.origin[0]), part.sums[2] + voxels * (corner.y + block.origin[1]),
             part.sums[3] + voxels * (corner.x + block.origin[2]), part.sums[4]},
            {highs[0], highs[1], highs[2], highs[3], highs[4], highs[5]}};
    });
}

extern "C" __global__ void __launch_bounds__(32 * DEPTH)
measure_values(const LABEL* __restrict__ labels, Block block, Rows rows, Values* records, const VALUE* __restrict__ values) {
    using Part = Partial<double, 1, 2>;
    const auto sample = [&](unsigned, size_t index, Place, Place) {
        const float value = values[index];
        const unsigned spoilt = value != value ? ~0u : 0;
        return Part{{value}, {~key_of(value) | spoilt, key_of(value) | spoilt}};
    };
    gather<Part>(labels, block, rows, records, sample, [](const Part& part, Place) {
        return Values{{part.sums[0]}, {part.highs[0], part.highs[1]}};
    });
}

extern "C" __global__ void __launch_bounds__(32 * DEPTH)
measure_sizes(const LABEL* __restrict__ labels, Block block, Rows rows, Size* records) {
    using Part = Partial<unsigned, 1, 1>;
    const auto sample = [&](unsigned, size_t, Place at, Place) {
        const bool is_last = at.z + 1 == block.shape[0] || at.y + 1 == block.shape[1] || at.x + 1 == block.shape[2];
        return Part{{1}, {!at.z || !at.y || !at.x || is_last}};
    };
    gather<Part>(labels, block, rows, records, sample, [](const Part& part, Place) {
        return Size{{part.sums[0]}, {part.highs[0]}};
    });
}

// Lists the labels of the voxels that differ from their neighbours before them. Without `found`, it only counts them.
extern "C" __global__ void find_labels(
    const LABEL* __restrict__ labels, unsigned count, unsigned nx, unsigned plane, unsigned* total, unsigned* found) {
    const size_t index = thread_number();
    const unsigned label = index < count ? labels[index] : 0, lane = threadIdx.x % 32;
    const auto differs = [&](unsigned step) { return index < step || labels[index - step] != label; };
    const unsigned corners = __ballot_sync(~0u, label && differs(1) && differs(nx) && differs(plane));
    if (!corners) return;
    const unsigned first = __shfl_sync(~0u, lane ? 0 : atomicAdd(total, (unsigned)__popc(corners)), 0);
    if (found && corners >> lane & 1) found[first + __popc(corners & ((1u << lane) - 1))] = label;
}

extern "C" __global__ void relabel(const LABEL* labels, unsigned count, Rows rows, const VALUE* __restrict__ table, VALUE* out) {
    const size_t first = 4 * thread_number();
    if (first >= count) return;
    const auto quad = Quad<LABEL>::read(labels, first, count);
    Quad<VALUE> numbers;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
        const unsigned entry = quad.voxel[k] ? rows.of(quad.voxel[k]) + 1 : 0;
        numbers.voxel[k] = entry <= rows.count ? table[entry] : 0;
    }
    numbers.write(out, first, count);
}
