// Squared Euclidean distances, an axis at a time, up to a cap.
// Along x, a warp takes a row and finds the ends of each run in ballots. Along y and z, a voxel takes the least of
// f(j) + weight (i - j)^2, searching outwards until the step alone costs as much as the best so far. That is more
// arithmetic than a lower envelope, but has no stack and no chain of dependent loads.
// Bound by memory while objects are some tens of voxels thick, and then by the rate of minima.
// VOXEL is unsigned char for a mask, and unsigned for labels.

constexpr bool IS_MASK = sizeof(VOXEL) == 1;
constexpr int NOWHERE = 0x7fffffff;

__device__ inline float infinity() { return __int_as_float(0x7f800000); }
__device__ inline float square(float x) { return x * x; }

// A `unit` of 0 leaves it a square.
__device__ inline float finished(float squared, float unit) { return unit ? sqrtf(squared) * unit : squared; }

__device__ inline bool starts_run(const VOXEL* row, int x, int nx) {
    if (x < 1 || x >= nx) return false;
    return IS_MASK ? !row[x] != !row[x - 1] : row[x] != row[x - 1];
}

extern "C" __global__ void distance_along_rows(
    const VOXEL* __restrict__ in, float* __restrict__ out, unsigned* __restrict__ nearest, unsigned rows, int nx,
    float weight, float cap, int outside) {
    const size_t own = ((size_t)blockIdx.x * blockDim.x + threadIdx.x) / 32, first = own * nx;
    if (own >= rows) return;
    const VOXEL* row = in + first;
    const int lane = threadIdx.x % 32;
    // Runs start at `last` before these 32 voxels, and at `next` after them. `coming` has the starts around `next`.
    int last = 0, next = 0;
    unsigned coming = __ballot_sync(~0u, starts_run(row, lane, nx));
    for (int left = 0; left < nx; left += 32) {
        const int x = left + lane;
        unsigned starts = 0;
        if (next < left + 32) {
            starts = coming, next = NOWHERE;
            for (int ahead = left + 32; ahead < nx && next == NOWHERE; ahead += 32) {
                coming = __ballot_sync(~0u, starts_run(row, ahead + lane, nx));
                if (coming) next = ahead + __ffs(coming) - 1;
            }
        }
        int start = last, stop = next;
        if (starts) {
            const unsigned mirrored = __ballot_sync(~0u, starts >> (31 - lane) & 1);
            const unsigned behind = mirrored >> (31 - lane), beyond = starts >> lane >> 1;
            if (behind) start = x + 1 - __ffs(behind);
            if (beyond) stop = x + __ffs(beyond);
            last = left + 32 - __ffs(mirrored);
        }
        if (x >= nx) continue;
        const int before = start ? x - start + 1 : NOWHERE, after = stop == NOWHERE ? NOWHERE : stop - x;
        const int steps = !row[x] == outside ? min(before, after) : 0;
        const float squared = steps == NOWHERE ? cap : fminf(weight * square(steps), cap);
        out[first + x] = squared;
        if (nearest) nearest[first + x] = squared < cap ? row[before <= after ? x - steps : x + steps] : 0;
    }
}

// The volume as lines of `length` voxels that lie `stride` apart. A block has neighbouring lines along its x, and
// successive blocks go along them, so that what lies around a block is in the cache.
struct Place {
    size_t line;
    int first;
    bool exists;

    __device__ Place(unsigned block, unsigned lines, int length, unsigned stride, int run) {
        const unsigned along = (length - 1) / (run * blockDim.y) + 1, index = block / along * blockDim.x + threadIdx.x;
        line = (size_t)(index / stride) * length * stride + index % stride;
        first = (block % along * blockDim.y + threadIdx.y) * run;
        exists = index < lines && first < length;
    }
};

__device__ inline void load_run(const float* line, int first, int length, size_t stride, float (&run)[RUN]) {
#pragma unroll
    for (int i = 0; i < RUN; ++i) run[i] = (unsigned)(first + i) < length ? line[(first + i) * stride] : infinity();
}

// A thread keeps RUN results in registers, so that each value that it loads serves them all.
extern "C" __global__ void distance_across_rows(
    const float* __restrict__ in, float* __restrict__ out, unsigned first_block, unsigned lines, int length,
    unsigned stride, float weight, float unit) {
    const Place at(first_block + blockIdx.x, lines, length, stride, RUN);
    if (!at.exists) return;
    float best[RUN], run[RUN], worst = 0;
    load_run(in + at.line, at.first, length, stride, run);
#pragma unroll
    for (int i = 0; i < RUN; ++i) {
        best[i] = at.first + i < length ? run[i] : 0;
        worst = fmaxf(worst, best[i]);
    }
    auto weigh = [&](float offset) {
        worst = 0;
#pragma unroll
        for (int i = 0; i < RUN; ++i) {
#pragma unroll
            for (int j = 0; j < RUN; ++j) best[i] = fminf(best[i], fmaf(weight, square(offset + (j - i)), run[j]));
            worst = fmaxf(worst, best[i]);
        }
    };
    if (worst > weight) weigh(0);
    for (int gap = RUN; gap <= at.first || at.first + gap < length; gap += RUN) {
        const float nearest = square(gap - RUN + 1);
        if (weight * nearest >= worst) break;
#pragma unroll
        for (int side = -1; side <= 1; side += 2) {
            const int first = at.first + side * gap;
            if (first < 0 || first >= length) continue;
            load_run(in + at.line, first, length, stride, run);
            float lowest = run[0];
#pragma unroll
            for (int j = 1; j < RUN; ++j) lowest = fminf(lowest, run[j]);
            if (fmaf(weight, nearest, lowest) < worst) weigh(side * gap);
        }
    }
#pragma unroll
    for (int i = 0; i < RUN; ++i) {
        if (at.first + i < length) out[at.line + (size_t)(at.first + i) * stride] = finished(best[i], unit);
    }
}

// For a voxel of an object, every voxel of another is background.
extern "C" __global__ void distance_within_labels(
    const float* __restrict__ in, float* __restrict__ out, unsigned first_block, unsigned lines, int length,
    unsigned stride, float weight, float unit, const unsigned* __restrict__ labels) {
    const Place at(first_block + blockIdx.x, lines, length, stride, 1);
    if (!at.exists) return;
    const size_t own = at.line + (size_t)at.first * stride;
    const unsigned label = labels[own];
    const int after = length - 1 - at.first;
    float best = in[own];
    for (int k = 1; k <= max(at.first, after) && weight * square(k) < best; ++k) {
        auto weigh = [&](size_t other) {
            const float height = in[other];
            best = fminf(best, fmaf(weight, square(k), labels[other] == label ? height : 0));
        };
        if (k <= at.first) weigh(own - (size_t)k * stride);
        if (k <= after) weigh(own + (size_t)k * stride);
    }
    out[own] = finished(best, unit);
}

// Hands on the label that lies nearest. Sums that round alike are compared exactly, and the first wins a true tie.
extern "C" __global__ void distance_to_labels(
    const float* __restrict__ in, float* __restrict__ out, unsigned first_block, unsigned lines, int length,
    unsigned stride, float weight, float cap, const unsigned* __restrict__ labels, unsigned* __restrict__ nearest) {
    const Place at(first_block + blockIdx.x, lines, length, stride, 1);
    if (!at.exists) return;
    const size_t own = at.line + (size_t)at.first * stride;
    const int after = length - 1 - at.first;
    float best = in[own], best_height = best;
    int best_step = 0;
    auto weigh = [&](int step) {
        const float height = in[own + (long long)step * stride], sum = fmaf(weight, square(step), height);
        if (sum > best || sum >= cap) return;
        if (sum == best) {
            const double lead = (double)height - best_height + (double)weight * (step - best_step) * (step + best_step);
            if (lead > 0 || (lead == 0 && step > best_step)) return;
        }
        best = sum, best_height = height, best_step = step;
    };
    for (int k = 1; k <= max(at.first, after) && weight * square(k) <= best; ++k) {
        if (k <= at.first) weigh(-k);
        if (k <= after) weigh(k);
    }
    out[own] = best;
    nearest[own] = labels[own + (long long)best_step * stride];
}

// Each choice is labels, which may be `out` itself, or else its number.
extern "C" __global__ void choose_by_distance(
    const float* __restrict__ squares, VOXEL* out, size_t count, float cap, const VOXEL* near, int near_number,
    const VOXEL* far, int far_number) {
    const size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) out[i] = squares[i] < cap ? (near ? near[i] : near_number) : (far ? far[i] : far_number);
}
