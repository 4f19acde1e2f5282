// Marching cubes of a mask or of labels, numbered as meshes/layout.py says.
// `mesh_count` and `mesh_connect` give a block a run of a plane, and a thread a voxel. Only a voxel at a surface
// does more than compare its six neighbours. Few lanes of a warp have one, so the costly fit of the vertices is
// left to `mesh_place`, which has a thread for each. All three are bound by loads from the cache.
#include "formulas.cuh"
#include "structs.cuh"

struct Tap { FIELDS_OF(Tap); };
struct Affine { FIELDS_OF(Affine); };

struct Block {
    FIELDS_OF(Block);

    __device__ bool holds(int x, int y, int z) const {
        return (unsigned)x < nx && (unsigned)y < ny && (unsigned)z < nz;
    }
    __device__ unsigned label(int x, int y, int z) const {
        const unsigned value = __ldg(voxels + (long long)z * (ny * nx) + (y * nx + x));
        return sizeof(VOXEL) == 1 ? value != 0 : value;
    }
    __device__ bool is(unsigned own, int x, int y, int z) const { return holds(x, y, z) && label(x, y, z) == own; }
    __device__ unsigned nearest(int x, int y, int z) const {
        return label(min(max(x, 0), nx - 1), min(max(y, 0), ny - 1), min(max(z, 0), nz - 1));
    }

    // A bit for each of the 27 voxels around this one that has its label.
    __device__ unsigned alike(int x, int y, int z) const {
        const unsigned own = label(x, y, z);
        unsigned bits = 0;
#pragma unroll
        for (int n = 0; n < 27; ++n) bits |= is(own, x + n % 3 - 1, y + n / 3 % 3 - 1, z + n / 9 - 1) << n;
        return bits;
    }
};

// The row of the table for the cube that has the middle voxel at this corner.
__device__ const unsigned char* row_of(const unsigned char* table, unsigned alike, int corner) {
    const unsigned bits = alike >> (13 - (corner & 1) - 3 * (corner >> 1 & 1) - 9 * (corner >> 2));
    return table + 16 * (corner << 8 | (bits & 3) | (bits >> 1 & 12) | (bits >> 5 & 48) | (bits >> 6 & 192));
}

__device__ unsigned running_sum(unsigned value) {
    for (int by = 1; by < 32; by *= 2) {
        const unsigned below = __shfl_up_sync(~0u, value, by);
        if (threadIdx.x % 32 >= by) value += below;
    }
    return value;
}

// A run with no surface leaves its codes unwritten.
extern "C" __global__ void __launch_bounds__(RUN)
mesh_count(Block block, const unsigned char* __restrict__ table, unsigned* codes, unsigned* counts) {
    const unsigned plane = block.ny * block.nx, k = blockIdx.x / block.runs;
    const unsigned i = blockIdx.x % block.runs * RUN + threadIdx.x;
    unsigned sides = 0, count = 0;
    if (i < plane) {
        const int x = i % block.nx, y = i / block.nx, z = block.first_plane + k;
        if (const unsigned own = block.label(x, y, z))
            sides = 63 ^ (block.is(own, x - 1, y, z) | block.is(own, x + 1, y, z) << 1 |
                          block.is(own, x, y - 1, z) << 2 | block.is(own, x, y + 1, z) << 3 |
                          block.is(own, x, y, z - 1) << 4 | block.is(own, x, y, z + 1) << 5);
        if (sides) {
            const unsigned alike = block.alike(x, y, z);
            count = __popc(sides) << VERTICES_AT;
#pragma unroll
            for (int corner = 0; corner < 8; ++corner) count += *row_of(table, alike, corner);
        }
    }
    if (!__syncthreads_count(sides)) {
        if (threadIdx.x == 0) counts[blockIdx.x] = 0;
        return;
    }
    __shared__ unsigned of_warp[RUN / 32];
    unsigned sum = running_sum(count);
    if (threadIdx.x % 32 == 31) of_warp[threadIdx.x / 32] = sum;
    __syncthreads();
    for (int warp = 0; warp < threadIdx.x / 32; ++warp) sum += of_warp[warp];
    if (i < plane) codes[(size_t)k * plane + i] = sides << SIDES_AT | (sum - count);
    if (threadIdx.x == RUN - 1) counts[blockIdx.x] = sum;
}

// Writes the triangles, and leaves each vertex its voxel, with its side in place of its label.
extern "C" __global__ void __launch_bounds__(RUN)
mesh_connect(Block block, const unsigned char* __restrict__ table, const unsigned* __restrict__ codes,
             const int* __restrict__ vertices_before, const int* __restrict__ faces_before, int first_vertex,
             int mirrored, double* vertices, int* faces, unsigned* labels) {
    const unsigned plane = block.ny * block.nx, k = blockIdx.x / block.runs;
    const unsigned i = blockIdx.x % block.runs * RUN + threadIdx.x;
    if (i >= plane || vertices_before[blockIdx.x] == vertices_before[blockIdx.x + 1]) return;
    const unsigned code = codes[(size_t)k * plane + i];
    if (!(code >> SIDES_AT)) return;
    const auto in_run = [](unsigned code) { return (code & ((1 << SIDES_AT) - 1)) >> VERTICES_AT; };

    const int x = i % block.nx, y = i / block.nx, z = block.first_plane + k;
    size_t vertex = vertices_before[blockIdx.x] + in_run(code);
    for (unsigned sides = code >> SIDES_AT; sides; sides &= sides - 1, ++vertex) {
        vertices[3 * vertex] = x, vertices[3 * vertex + 1] = y, vertices[3 * vertex + 2] = z;
        labels[vertex] = __ffs(sides) - 1;
    }

    const unsigned alike = block.alike(x, y, z);
    int* face = faces + 3 * (size_t)(faces_before[blockIdx.x] + (code & ((1 << VERTICES_AT) - 1)));
    for (int corner = 0; corner < 8; ++corner) {
        const unsigned char* row = row_of(table, alike, corner);
        for (int left = *row++; left; --left, row += 3, face += 3)
#pragma unroll
            for (int n = 0; n < 3; ++n) {
                const int entry = row[mirrored ? 2 - n : n];
                const unsigned its_k = k + (entry >> 5) - (corner >> 2);
                const unsigned its_i =
                    i + ((entry >> 4 & 1) - (corner >> 1 & 1)) * block.nx + (entry >> 3 & 1) - (corner & 1);
                const unsigned its = codes[(size_t)its_k * plane + its_i];
                face[n] = first_vertex + vertices_before[its_k * block.runs + its_i / RUN] + in_run(its) +
                          __popc(its >> SIDES_AT & ((1 << (entry & 7)) - 1));
            }
    }
}

extern "C" __global__ void mesh_place(Block block, int origin, const Tap* __restrict__ taps, int tap_count,
                                      Affine affine, int first, int count, double* vertices, unsigned* labels) {
    const size_t vertex = first + blockIdx.x * blockDim.x + threadIdx.x;
    if (vertex >= count) return;
    double* point = vertices + 3 * vertex;
    int x = point[0], y = point[1], z = point[2];
    const int axis = labels[vertex] / 2, up = labels[vertex] % 2;
    const int dx = axis == 0, dy = axis == 1, dz = axis == 2;
    const unsigned own = block.label(x, y, z);
    if (!up) x -= dx, y -= dy, z -= dz;

    double step = 0.5;  // at the volume's faces, which cut an object flat
    if (block.holds(x, y, z) && block.holds(x + dx, y + dy, z + dz)) {
        const unsigned other = block.label(x + up * dx, y + up * dy, z + up * dz);
        // Against the background, any other label counts as outside. At a wall, only the two labels vote.
        const auto vote = [&](unsigned label) { return label == own ? 1.f : !other || label == other ? -1.f : 0.f; };
        float depth = 0, along = 0, across = 0, aside = 0;
        for (int n = axis * tap_count; n < (axis + 1) * tap_count; ++n) {
            const int4 to = *(const int4*)taps[n].offset;
            const float4 weight = *(const float4*)taps[n].weight;
            const float near = vote(block.nearest(x + to.x, y + to.y, z + to.z));
            const float far = vote(block.nearest(x + dx - to.x, y + dy - to.y, z + dz - to.z));
            depth += weight.x * (near + far);
            along += weight.y * (near - far);
            across += weight.z * (near - far);
            aside += weight.w * (near - far);
        }
        const float sign = 2 * up - 1;
        step += formula::crossing(sign * depth, sign * along, across, aside) - (other ? sign * GAP : 0.0);
    }
    const double px = x + dx * step, py = y + dy * step, pz = origin + z + dz * step;
#pragma unroll
    for (int n = 0; n < 3; ++n)
        point[n] = affine.row[n][0] * px + affine.row[n][1] * py + affine.row[n][2] * pz + affine.row[n][3];
    labels[vertex] = own;
}
