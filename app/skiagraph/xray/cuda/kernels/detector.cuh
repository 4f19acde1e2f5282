// From a ray's result to a pixel: scaling, photon noise and Beer-Lambert.
#pragma once
#include "formulas.cuh"
#include "noise.cuh"
#include "structs.cuh"

struct Detector {
    FIELDS_OF(Detector);
};

__device__ inline float detect(const Detector& detector, float result, unsigned picture, unsigned pixel) {
    float value = fmaf(result, detector.gain, detector.offset);
    if (!detector.intensity && detector.photons == 0) return value;
    float share = formula::transmitted(value, detector.absorption);
    if (detector.photons == 0) return share;
    float count = poisson(detector.photons * share, random_bits(detector.seed, picture, pixel));
    return detector.intensity ? count / detector.photons : formula::line_integral(count, detector.photons, detector.absorption);
}
