"""Local correlation with its normal equations: the twin of `kernels/match.cu`."""

import numpy as np

from skiagraph.core.jit import compile_formulas, kernel
from skiagraph.drr.registration import formulas

compile_formulas(formulas)
_F = 7  # the X-ray's place, after the radiograph and its derivatives


@kernel
def match(
    first: int,
    stop: int,
    pictures: np.ndarray,
    targets: np.ndarray,
    side: int,
    m_floor: float,
    f_floor: float,
    trust: float,
    results: np.ndarray,
) -> None:
    """For some rows of patches, of all pictures. Each has its own row of `results`."""
    values, sums, products = np.empty(8), np.empty(8), np.empty((8, 8))
    for band in range(first, stop):
        picture, top = divmod(band * side, pictures.shape[2])
        target, terms = targets[picture % len(targets)], results[band]
        for left in range(0, pictures.shape[3], side):
            count, moving, moving_squares, sums[:], products[:] = 0.0, 0.0, 0.0, 0, 0
            for y in range(top, top + side):
                for x in range(left, left + side):
                    for i in range(_F):
                        values[i] = pictures[i, picture, y, x]
                    values[_F], weight = target[y, x, 0], target[y, x, 1]
                    count += weight
                    moving, moving_squares = (
                        moving + weight * values[0],
                        moving_squares + weight * values[0] ** 2,
                    )
                    values[0] += target[y, x, 2]
                    for i in range(8):
                        weighted = weight * values[i]
                        sums[i] += weighted
                        for j in range(8):
                            products[i, j] += weighted * values[j]
            if count < side * side / 4:
                continue
            for i, j in np.ndindex(8, 8):
                products[i, j] = (products[i, j] - sums[i] * sums[j] / count) / count
            moving = max(moving_squares - moving * moving / count, 0) / count
            of = formulas.patch(
                products[0, 0], products[_F, _F], products[_F, 0], moving, m_floor, f_floor, trust
            )
            share = count / (side * side)
            terms[0], terms[1], terms[2] = (
                terms[0] + share * of[0],
                terms[1] + share * of[1],
                terms[2] + share * of[2],
            )
            for i in range(1, _F):
                terms[2 + i] += share * (of[3] * products[_F, i] - of[4] * products[i, 0])
                for j in range(1, i + 1):
                    terms[2 + 6 * i + j] += share * (
                        of[5] * products[i, j] - of[6] * products[i, 0] * products[j, 0]
                    )
