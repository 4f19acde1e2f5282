// Texture fetches and surface addresses, as the CUDA programming guide's appendix "Texture Fetching" defines them.
#include <math.h>

#include "runtime.h"
#include "structs.cuh"

namespace emulator {

// A texture's or a surface's handle is the address of one of these.
struct Array {
    FIELDS_OF(Array);

    bool holds(int x, int y, int z) const {
        return x >= 0 && x < size[0] && y >= 0 && y < size[1] && z >= 0 && z < size[2];
    }
    char* at(int x, int y, int z) const { return data + (((long)z * size[1] + y) * size[0] + x) * itemsize; }
};

static const Array& array_of(Bits handle, bool layered) {
    if (!handle) trap("it used a null texture or surface");
    const Array& array = *(const Array*)handle;
    if (!array.data) trap("it used a freed texture or surface");
    if (array.layered != layered) trap("it mistook layers for depth, or depth for layers");
    return array;
}

// The two texels around a coordinate, and their weights.
struct Neighbours {
    int index[2];
    double weight[2];

    Neighbours(float coordinate, int size, bool linear, bool clamp) {
        const double near = coordinate > -2 ? coordinate < size + 2 ? coordinate : size + 2 : -2;
        const double place = linear ? rint((near - 0.5) * 256) / 256 : floor(near);  // 8 bits of fraction
        for (int i = 0; i < 2; ++i) {
            index[i] = (int)floor(place) + i;
            if (clamp) index[i] = index[i] < 0 ? 0 : index[i] < size ? index[i] : size - 1;
        }
        weight[1] = place - floor(place), weight[0] = 1 - weight[1];
    }
    int count() const { return weight[1] ? 2 : 1; }
};

// Texels outside count as 0. Where it filters, `one` is scaled to 1, and no integer is less than -1.
template <typename T>
static double blend(const Array& array, float x, float y, float z, double one) {
    const Neighbours across(x, array.size[0], array.linear, array.clamp);
    const Neighbours down(y, array.size[1], array.linear, array.clamp);
    const Neighbours deep(z, array.size[2], array.linear && !array.layered, array.clamp || array.layered);
    double sum = 0;
    for (int k = 0; k < deep.count(); ++k) {
        for (int j = 0; j < down.count(); ++j) {
            for (int i = 0; i < across.count(); ++i) {
                if (!array.holds(across.index[i], down.index[j], deep.index[k])) continue;
                const double value = *(const T*)array.at(across.index[i], down.index[j], deep.index[k]);
                const double weight = across.weight[i] * down.weight[j] * deep.weight[k];
                sum += weight * (array.linear && one > 1 && value < -one ? -one : value);
            }
        }
    }
    return array.linear ? sum / one : sum;
}

double sample(Bits texture, float x, float y, float z, bool layered) {
    const Array& array = array_of(texture, layered);
    switch (array.type) {
        case 'B': return blend<unsigned char>(array, x, y, z, 255);
        case 'H': return blend<unsigned short>(array, x, y, z, 65535);
        case 'h': return blend<short>(array, x, y, z, 32767);
        case 'f': return blend<float>(array, x, y, z, 1);
        default: trap("the emulator lacks this type of texel");
    }
}

void* texel(Bits surface, int x_bytes, int y, int z, int size, bool layered) {
    const Array& array = array_of(surface, layered);
    if (size != array.itemsize || x_bytes % size) trap("it took a surface's texels for another size");
    if (!array.holds(x_bytes / size, y, z)) trap("it went outside a surface");
    return array.at(x_bytes / size, y, z);
}

}  // namespace emulator
