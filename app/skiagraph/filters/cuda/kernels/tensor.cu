// A smoothing of bytes, with x and y on the tensor cores, in the fixed point of separable.cuh.
//
// Filtering 32 voxels to the middle 16 is a product with a banded matrix. A warp takes 32 x 32 voxels to 16 x 16
// by two such products, each made of the high and low bytes of its factors. The first leaves its results in the
// lanes where the second needs them, so they stay in registers. Streamed along z like fused.cu, with the same
// results. Bound by latency: the sums along z leave registers for few warps, whose products wait for one another.
constexpr int RX = 8, RY = 8;  // shorter windows are padded with zeros

#include "planes.cuh"
#include "unrolled.cuh"

using Input = Planes<uint8, true>;

struct Bands {
    FIELDS_OF(Bands);
};

// Lane 4 g + t holds sums[2 i + j] = (row g + 8 i, column 2 t + j) of the product. Its word a[2 h + i] is of that
// row, and b[h] of column g. Both have the four bytes from 16 h + 4 t on.
__device__ inline void add_product(int (&sums)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
#pragma unroll
    for (int n = 0; n < 4; ++n) {
        int &left = sums[n % 2 * 2], &right = sums[n % 2 * 2 + 1];
        asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};" : "+r"(left), "+r"(right) : "r"(a[n]), "r"(b[n / 2]));
    }
#endif
}

// A lane's part of a matrix of 16-bit numbers.
template <int WORDS>
struct Split {
    unsigned low[WORDS], high[WORDS];

    __device__ void set(int word, int a, int b, int c, int d) {
        const unsigned first = __byte_perm(a, b, 0x5140), second = __byte_perm(c, d, 0x5140);
        low[word] = __byte_perm(first, second, 0x5410), high[word] = __byte_perm(first, second, 0x7632);
    }

    // The weights with which the four voxels from `input` on enter an `output`. `source` says what a place stands for.
    template <typename Source>
    __device__ void set_band(int word, const int* weights, int input, int output, Source source) {
        int sums[4] = {};
#pragma unroll 1
        for (int k = 0; k <= 2 * RX; ++k) {
            const int place = source(output - RX + k) - input;
#pragma unroll
            for (int i = 0; i < 4; ++i) sums[i] += place == i ? weights[k] : 0;
        }
        set(word, sums[0], sums[1], sums[2], sums[3]);
    }
};

// Eight voxels, from `shift` beyond an aligned place.
__device__ inline Pack<unsigned, 2> read_eight(const uint8* voxels, int shift) {
    if (ALIGNED) return *reinterpret_cast<const Pack<unsigned, 2>*>(voxels);
    const unsigned *words = reinterpret_cast<const unsigned*>(voxels + (shift & ~3)), bytes = 0x3210 + 0x1111 * (shift & 3);
    return {__byte_perm(words[0], words[1], bytes), __byte_perm(words[1], words[2], bytes)};
}

__device__ inline void drop_a_byte(int (&sums)[4]) {
#pragma unroll
    for (int& sum : sums) sum >>= 8;
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
tensor(const uint8* in, uint8* out, Grid grid, int depth, const __grid_constant__ Bands bands, Taps along_z) {
    extern __shared__ uint4 memory[];
    const Place place(grid, depth);
    Input input(memory, in, grid, place, RZ);
    const int warp = threadIdx.x / 32, g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
    const int left = warp % (WIDTH / 16) * 16, top = warp / (WIDTH / 16) * 16;

    // Rows and columns are shuffled so that a lane reads eight neighbours along x, and ends with four.
    // Voxels beyond the left and right faces would come one by one, and hold up every plane.
    const auto folded = [&](int x) {
        const int source = grid.edge == WRAP ? x : source_index(x, grid.nx, grid.edge);
        return source < 0 && grid.edge == CONSTANT ? -2 * RX : source;
    };
    Split<4> along_x, along_y;
#pragma unroll
    for (int word = 0; word < 4; ++word) {
        const int x = place.corner.x + left, half = word / 2, i = word % 2;
        along_x.set_band(word, bands.x, x - RX + 8 * t + 4 * half, x + g / 2 * 4 + g % 2 + 2 * i, folded);
        along_y.set_band(word, bands.y, -RY + 4 * t + 16 * half, g + 8 * i, [](int y) { return y; });
    }
    const int x = place.corner.x + left + 4 * t, y = place.corner.y + top + g;
    const int lines = kept(x < grid.nx ? grid.ny - y : 0), first = kept((top + 2 * g) * Input::PITCH + left - RX + 8 * t);
    uint8* to = out + grid.at(place.corner.z - 2 * RZ, y, x);  // the first results are incomplete
    unsigned row_starts[4];  // only their last four bits matter
#pragma unroll
    for (int n = 0; n < 4; ++n) row_starts[n] = (size_t)in + source_index(y + g - RY + n / 2 * 16 + n % 2, grid.ny, grid.edge) * grid.nx;
    Pending pending[2][4];

    constexpr int UNROLLED = UNROLL;
#pragma unroll UNROLLED
    for (int plane = 0; plane < place.planes + 2 * RZ; ++plane, to += grid.plane()) {
        const uint8* voxels = input.next() + first;
        const unsigned plane_start = ALIGNED ? 0 : source_index(place.corner.z - RZ + plane, grid.nz, grid.edge) * grid.plane();
        Split<2> smoothed[2];
#pragma unroll
        for (int half = 0; half < 2; ++half) {
            int rows[2][4];  // even and odd
#pragma unroll
            for (int odd = 0; odd < 2; ++odd) {
                const int shift = Input::displaced(plane_start + row_starts[2 * half + odd]);
                const auto words = read_eight(voxels + (16 * half + odd) * Input::PITCH, shift);
#pragma unroll
                for (int& sum : rows[odd]) sum = 128;
                add_product(rows[odd], along_x.low, words.voxel);
                drop_a_byte(rows[odd]);
                add_product(rows[odd], along_x.high, words.voxel);
            }
#pragma unroll
            for (int i = 0; i < 2; ++i) smoothed[i].set(half, rows[0][2 * i], rows[1][2 * i], rows[0][2 * i + 1], rows[1][2 * i + 1]);
        }
        float results[2][4];
#pragma unroll
        for (int i = 0; i < 2; ++i) {
            int low[4] = {}, high[4] = {};
            add_product(low, along_y.low, smoothed[i].low);
            add_product(high, along_y.high, smoothed[i].high);
            drop_a_byte(low);
            add_product(low, along_y.low, smoothed[i].high);
            add_product(low, along_y.high, smoothed[i].low);
#pragma unroll
            for (int n = 0; n < 4; ++n) {
                const int line = n / 2, column = 2 * i + n % 2;
                results[line][column] = pending[line][column].push(high[n] * 256 + low[n], along_z) * 0x1p-16f;
            }
        }
#pragma unroll
        for (int line = 0; line < 2; ++line) {
            const int room = plane < 2 * RZ || 8 * line >= lines ? 0 : ALIGNED ? 4 : grid.nx - x;
            write_floats<4, ALIGNED, false>(to + 8 * line * grid.nx, results[line], room);
        }
    }
}
