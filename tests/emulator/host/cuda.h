// The part of CUDA C++ that our kernels use. It is included before each of them.
// Approximate functions are exact here, and atomics are plain, since one thread runs at a time.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

#define __CUDA_ARCH__ 750
#define __device__
#define __host__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __shared__ static
#define __launch_bounds__(...)
#define __align__(bytes) alignas(bytes)
#define __builtin_assume(fact)

// Vectors

#define VECTORS(name, T)                                                     \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                       \
    struct name##3 { T x, y, z; };                                           \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }               \
    inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }       \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
VECTORS(float, float)
VECTORS(int, int)
VECTORS(uint, unsigned)
VECTORS(uchar, unsigned char)
VECTORS(ushort, unsigned short)
VECTORS(ulonglong, unsigned long long)

// Bits

template <typename To, typename From>
To same_bits(From from) {
    To to{};
    memcpy(&to, &from, sizeof from < sizeof to ? sizeof from : sizeof to);
    return to;
}
inline float __int_as_float(int bits) { return same_bits<float>(bits); }
inline float __uint_as_float(unsigned bits) { return same_bits<float>(bits); }
inline int __float_as_int(float value) { return same_bits<int>(value); }
inline unsigned __float_as_uint(float value) { return same_bits<unsigned>(value); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
    const unsigned long long bytes = (unsigned long long)high << 32 | low;
    unsigned result = 0;
    for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selectors >> 4 * i & 7) & 255) << 8 * i;
    return result;
}

// Arithmetic. Of a number and a NaN, `min` and `max` give the number.

template <typename A, typename B>
auto min(A a, B b) -> decltype(a + b) { return b < a || a != a ? b : a; }
template <typename A, typename B>
auto max(A a, B b) -> decltype(a + b) { return b > a || a != a ? b : a; }
#define fminf min<float, float>
#define fmaxf max<float, float>

template <typename Half>
unsigned by_halves(unsigned a, unsigned b, int (*choose)(Half, Half)) {
    return (choose(a, b) & 0xffff) | choose(a >> 16, b >> 16) << 16;
}
inline unsigned __vmins2(unsigned a, unsigned b) { return by_halves<short>(a, b, min); }
inline unsigned __vmaxs2(unsigned a, unsigned b) { return by_halves<short>(a, b, max); }
inline unsigned __vminu2(unsigned a, unsigned b) { return by_halves<unsigned short>(a, b, min); }
inline unsigned __vmaxu2(unsigned a, unsigned b) { return by_halves<unsigned short>(a, b, max); }

#define __expf expf
inline float __saturatef(float x) { return min(max(x, 0.f), 1.f); }
inline float __fdividef(float a, float b) { return a / b; }
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float cospif(float x) { return cos(M_PI * x); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
template <typename Real>
Real rsqrt(Real x) { return 1 / sqrt(x); }

inline float __fmaf_rd(float a, float b, float c) {
    const double product = (double)a * b, sum = product + c;
    const double from_c = sum - product, lost = (product - (sum - from_c)) + (c - from_c);  // Knuth's two-sum
    const float nearest = sum;
    return nearest - sum > lost ? nextafterf(nearest, -INFINITY) : nearest;
}
inline float __fadd_rd(float a, float b) { return __fmaf_rd(a, 1, b); }

inline int __float2int_rd(float x) { return x != x ? 0 : min(max(floorf(x), -0x1p31), 0x1p31 - 1); }
inline int __float2int_rn(float x) { return __float2int_rd(rintf(x)); }
inline unsigned __float2uint_rd(float x) { return min(max(floorf(x), 0.0), 0x1p32 - 1); }

// Memory

template <typename T>
T __ldg(const T* from) { return *from; }
template <typename T>
T __ldcg(const T* from) { return *from; }
template <typename T>
T __ldcs(const T* from) { return *from; }
inline size_t __cvta_generic_to_shared(const void* at) { return (const char*)at - emulator::dynamic_shared; }
inline void* __cvta_shared_to_generic(size_t address) { return emulator::dynamic_shared + address; }

template <typename T, typename U>
T atomicExch(T* at, U value) {
    const T old = *at;
    *at = value;
    return old;
}
template <typename T, typename U>
T atomicAdd(T* at, U value) { return atomicExch(at, *at + (T)value); }
template <typename T, typename U>
T atomicMin(T* at, U value) { return atomicExch(at, min(*at, (T)value)); }
template <typename T, typename U>
T atomicMax(T* at, U value) { return atomicExch(at, max(*at, (T)value)); }
template <typename T>
T atomicCAS(T* at, T expected, T value) { return atomicExch(at, *at == expected ? value : *at); }

// Blocks and warps. Our kernels' masks name every lane.

inline void __trap() { emulator::trap("it trapped"); }
inline void __syncthreads() { emulator::meet_block(false); }
inline int __syncthreads_count(int vote) { return emulator::meet_block(vote); }
inline void __syncwarp() { emulator::meet_warp(0); }

template <typename T>
T __shfl_sync(unsigned, T value, int from) {
    return same_bits<T>(emulator::meet_warp(same_bits<emulator::Bits>(value))[from & 31]);
}
template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int bits) { return __shfl_sync(mask, value, emulator::lane() ^ bits); }
template <typename T>
T __shfl_up_sync(unsigned mask, T value, int by) {
    const int lane = emulator::lane();
    return __shfl_sync(mask, value, lane - by < 0 ? lane : lane - by);
}
template <typename T>
T __shfl_down_sync(unsigned mask, T value, int by) {
    const int lane = emulator::lane();
    return __shfl_sync(mask, value, lane + by > 31 ? lane : lane + by);
}

inline unsigned __ballot_sync(unsigned, int vote) {
    const emulator::Bits* votes = emulator::meet_warp(vote != 0);
    unsigned bits = 0;
    for (int lane = 0; lane < 32; ++lane) bits |= votes[lane] << lane;
    return bits;
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }

// A tensor core's product of 8 x 16 and 16 x 8 bytes. Lane 4 g + t has bytes 4 t to 4 t + 3 of row g of the first and
// of column g of the second, and the sums of row g in columns 2 t and 2 t + 1.
inline void mma_m8n8k16(int& left, int& right, unsigned a, unsigned b) {
    const int g = emulator::lane() / 4, t = emulator::lane() % 4;
    const auto lanes = (const unsigned char(*)[2][4])emulator::meet_warp((emulator::Bits)b << 32 | a);
    for (int k = 0; k < 16; ++k) {
        left += lanes[4 * g + k / 4][0][k % 4] * lanes[8 * t + k / 4][1][k % 4];
        right += lanes[4 * g + k / 4][0][k % 4] * lanes[8 * t + 4 + k / 4][1][k % 4];
    }
}

// Textures and surfaces

using cudaTextureObject_t = emulator::Bits;
using cudaSurfaceObject_t = emulator::Bits;

template <typename T>
T tex3D(cudaTextureObject_t texture, float x, float y, float z) { return emulator::sample(texture, x, y, z, false); }
template <typename T>
T tex2D(cudaTextureObject_t texture, float x, float y) { return tex3D<T>(texture, x, y, 0.5f); }
template <typename T>
T tex2DLayered(cudaTextureObject_t texture, float x, float y, int layer) {
    return emulator::sample(texture, x, y, layer, true);
}

template <typename T>
T surf3Dread(cudaSurfaceObject_t surface, int x_bytes, int y, int z) {
    return *(T*)emulator::texel(surface, x_bytes, y, z, sizeof(T), false);
}
template <typename T>
void surf3Dwrite(T value, cudaSurfaceObject_t surface, int x_bytes, int y, int z) {
    *(T*)emulator::texel(surface, x_bytes, y, z, sizeof(T), false) = value;
}
template <typename T>
void surf2Dwrite(T value, cudaSurfaceObject_t surface, int x_bytes, int y) { surf3Dwrite(value, surface, x_bytes, y, 0); }
template <typename T>
void surf2DLayeredwrite(T value, cudaSurfaceObject_t surface, int x_bytes, int y, int layer) {
    *(T*)emulator::texel(surface, x_bytes, y, layer, sizeof(T), true) = value;
}
