// The exact length of each ray in each label, in one walk. A thread has one ray.
// It leaves, at each step, the largest box around it that is known to be of one label: a voxel near a border, and
// up to 31 bricks a side elsewhere. Bound by the latency of the two loads of a step.
#include "formulas.cuh"
#include "rays.cuh"

struct Regions {
    FIELDS_OF(Regions);
};

struct Tally {
    FIELDS_OF(Tally);
};

extern "C" __global__ void lengths(Regions regions, Tally tally, const View* views) {
    int column = blockIdx.y * 16 + threadIdx.y % 2 * 8 + threadIdx.x % 8;
    int row = blockIdx.z * 8 + threadIdx.y / 2 * 4 + threadIdx.x / 8;
    if (column >= tally.columns || row >= tally.rows) return;
    const View view = views[blockIdx.x];
    const Ray ray = ray_of(view, column, row);
    const float3 low = regions.low, high = regions.high, origin = ray.origin, heading = ray.heading;
    const Span span = inside(view, ray, low, high);
    if (span.empty()) return;

    float* pixel = tally.first + blockIdx.x * tally.view_stride + (size_t)row * tally.row_stride + column;
    auto add = [&](int index, float t) {
        int slot = regions.slots[index];
        if (slot < 0 || !(t > 0)) return;
        if (tally.as_bits) {
            ((unsigned*)pixel)[slot / 32 * tally.slot_stride] |= 1u << slot % 32;
        } else {
            atomicAdd(pixel + slot * tally.slot_stride, t * ray.mm);  // no other thread adds, but this does not wait
        }
    };
    const float3 inverse = make_float3(1 / heading.x, 1 / heading.y, 1 / heading.z), entry = ray.at(span.start);
    float x = formula::cell_at(entry.x, low.x, high.x), y = formula::cell_at(entry.y, low.y, high.y);
    float z = formula::cell_at(entry.z, low.z, high.z), t = span.start, since = t;
    const unsigned wide = (regions.nx + BRICK - 1u) / BRICK, tall = (regions.ny + BRICK - 1u) / BRICK;
    int index = 0;
    do {
        unsigned i = x, j = y, k = z;
        int here = regions.indices[((size_t)k * regions.ny + j) * regions.nx + i];
        float reach = regions.reach[(k / BRICK * tall + j / BRICK) * wide + i / BRICK];
        if (here != index) add(index, t - since), since = t, index = here;
        float fx = formula::face_ahead(x, reach, heading.x), fy = formula::face_ahead(y, reach, heading.y);
        float fz = formula::face_ahead(z, reach, heading.z);
        float tx = formula::arrival(fx, origin.x, inverse.x), ty = formula::arrival(fy, origin.y, inverse.y);
        float tz = formula::arrival(fz, origin.z, inverse.z);
        t = fmaxf(t, fminf(fminf(tx, ty), fminf(tz, span.end)));
        const float3 p = ray.at(t);
        x = formula::next_cell(x, fx, p.x, heading.x, t - tx), y = formula::next_cell(y, fy, p.y, heading.y, t - ty);
        z = formula::next_cell(z, fz, p.z, heading.z, t - tz);
    } while (t < span.end && x >= low.x && x < high.x && y >= low.y && y < high.y && z >= low.z && z < high.z);
    add(index, t - since);
}
