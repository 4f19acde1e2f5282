// From labels that are on the GPU to what rays read, with a thread for each voxel or brick.
// The labels are listed through a hash set, and voxels find their place in that list by bisection.
// These run once for each label volume or choice of structures, and are bound by memory.

__device__ inline size_t thread_number() { return (size_t)blockIdx.x * blockDim.x + threadIdx.x; }

__device__ inline int3 place_of(size_t i, int3 size) {
    return make_int3(i % size.x, i / size.x % size.y, i / size.x / size.y);
}

__device__ inline size_t index_of(int x, int y, int z, int3 size) { return ((size_t)z * size.y + y) * size.x + x; }

// Lists each label but 0 once. `set` has twice the `room`, a power of two. A `total` over `room` means that it gave up.
extern "C" __global__ void list_labels(
    const LABEL* labels, int3 size, unsigned long long* set, unsigned long long room, unsigned long long* total, LABEL* found) {
    const size_t i = thread_number();
    if (i >= index_of(0, 0, size.z, size)) return;
    const LABEL label = labels[i];
    const auto follows = [&](size_t step) { return i >= step && labels[i - step] == label; };
    if (!label || follows(1) || follows(size.x) || follows((size_t)size.x * size.y)) return;
    const unsigned long long key = label;
    for (size_t slot = (key ^ key >> 32) * 0x9e3779b97f4a7c15ull >> 28; *(volatile unsigned long long*)total <= room; ++slot) {
        unsigned long long* at = set + (slot & (2 * room - 1));
        const unsigned long long owner = *at ? *at : atomicCAS(at, 0ull, key);
        if (!owner) {
            const unsigned long long place = atomicAdd(total, 1ull);
            if (place < room) found[place] = label;
        }
        if (!owner || owner == key) return;
    }
}

// `terms` has a row for each x, then each y, then each z of `out`. Those of a voxel add up to its place in `labels`.
extern "C" __global__ void pick_labels(const LABEL* labels, int3 from, const double* terms, LABEL* out, int3 size) {
    const size_t i = thread_number();
    const int3 at = place_of(i, size);
    if (at.z >= size.z) return;
    const auto along = [&](int axis) {
        return terms[3 * at.x + axis] + terms[3 * (size.x + at.y) + axis] + terms[3 * (size.x + size.y + at.z) + axis];
    };
    const double x = along(0), y = along(1), z = along(2);
    const bool inside = x >= 0 && x < from.x && y >= 0 && y < from.y && z >= 0 && z < from.z;
    out[i] = inside ? labels[index_of(x, y, z, from)] : 0;
}

// `known` rises and holds every label. What lies outside `within`, if that is given, gets 0.
extern "C" __global__ void look_up_labels(
    const LABEL* labels, unsigned long long count, const LABEL* known, int last, const INDEX* table,
    const unsigned char* within, INDEX* out) {
    const size_t i = thread_number();
    if (i >= count) return;
    const LABEL label = labels[i];
    int low = 0;
    for (int high = label == known[0] ? 0 : last; low < high;) {
        const int middle = low + (high - low) / 2;
        if (known[middle] < label) low = middle + 1; else high = middle;
    }
    out[i] = !within || within[i] ? table[low] : 0;
}

// The one value in a box, of which the part inside the array counts, or -1.
template <typename T>
__device__ int sole_value(const T* values, int3 size, int3 corner, int side) {
    const int3 low = make_int3(max(corner.x, 0), max(corner.y, 0), max(corner.z, 0));
    const int first = values[index_of(low.x, low.y, low.z, size)];
    for (int z = low.z; z < min(corner.z + side, size.z); ++z)
        for (int y = low.y; y < min(corner.y + side, size.y); ++y)
            for (int x = low.x; x < min(corner.x + side, size.x); ++x)
                if (values[index_of(x, y, z, size)] != first) return -1;
    return first;
}

extern "C" __global__ void start_reach(const INDEX* indices, int3 size, int3 bricks, int* sole, unsigned char* reach) {
    const size_t i = thread_number();
    const int3 at = place_of(i, bricks);
    if (at.z >= bricks.z) return;
    sole[i] = sole_value(indices, size, make_int3(at.x * BRICK, at.y * BRICK, at.z * BRICK), BRICK);
    reach[i] = sole[i] >= 0;
}

// An erosion by one brick on every side. Those that are left reach one further.
extern "C" __global__ void widen_reach(const int* before, int3 bricks, int* sole, unsigned char* reach) {
    const size_t i = thread_number();
    const int3 at = place_of(i, bricks);
    if (at.z >= bricks.z) return;
    sole[i] = sole_value(before, bricks, make_int3(at.x - 1, at.y - 1, at.z - 1), 3);
    reach[i] += sole[i] >= 0;
}
