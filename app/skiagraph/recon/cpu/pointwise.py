"""The twins of `kernels/pointwise.cu`."""

from typing import Any

import numpy as np

from skiagraph.core.jit import compile_formulas, higher, kernel
from skiagraph.recon import formulas
from skiagraph.recon.contract import TV_STEP
from skiagraph.recon.formulas import blended, cubic, weighted, within_ball

compile_formulas(formulas)
_f32: Any = np.float32


@kernel
def _resampled(picture: np.ndarray, source: np.ndarray, column: int, row: int) -> float:
    (rows, columns), total = picture.shape, _f32(0)
    w = source[2, 0] * column + source[2, 1] * row + source[2, 2]
    u = _f32(min(max((source[0, 0] * column + source[0, 1] * row + source[0, 2]) / w, 0.0), columns - 1.0))
    v = _f32(min(max((source[1, 0] * column + source[1, 1] * row + source[1, 2]) / w, 0.0), rows - 1.0))
    for j in range(4):
        y, along = int(v) + j - 1, _f32(0)
        for i in range(4):
            x = int(u) + i - 1
            at = np.uint64(min(max(y, 0), rows - 1)), np.uint64(min(max(x, 0), columns - 1))
            along += cubic(u - _f32(x)) * picture[at]
        total += cubic(v - _f32(y)) * along
    return total


@kernel
def weigh(
    first: int,
    stop: int,
    into: np.ndarray,
    pictures: np.ndarray,
    hardening: float,
    weights: np.ndarray,
    tangents: np.ndarray,
    sources: np.ndarray | None,
) -> None:
    for view in range(first, stop):
        across, left, down, top = tangents[view]
        for row in range(into.shape[1]):
            line = into[view, row]
            if sources is not None:
                for column in range(len(line)):
                    line[column] = _resampled(pictures[view], sources[view], column, row)
            else:
                for column in range(len(line)):
                    line[column] = pictures[view, row, column]
            for column in range(len(line)):
                slopes = across * _f32(np.int32(column)) + left, down * _f32(row) + top
                line[column] = weighted(line[column], hardening, weights[view, column], slopes[0], slopes[1])


@kernel
def blend(
    first: int,
    stop: int,
    into: np.ndarray,
    a: float,
    x: np.ndarray,
    b: float,
    y: np.ndarray,
    divisor: np.ndarray,
    plus: float,
    lowest: float,
) -> None:
    for n in range(np.uint64(first), np.uint64(stop)):
        into[n] = blended(a, x[n], b, y[n], divisor[n] if len(divisor) else _f32(1), plus, lowest)


@kernel
def dot(first: int, stop: int, x: np.ndarray, y: np.ndarray) -> float:
    total = 0.0
    for n in range(np.uint64(first), np.uint64(stop)):
        total += np.float64(x[n]) * y[n]
    return total


@kernel
def primal(
    first: int, stop: int, into: np.ndarray, noisy: np.ndarray, dual: np.ndarray, lowest: float
) -> None:
    for z in range(first, stop):
        for y in range(into.shape[1]):
            for x in range(into.shape[2]):
                value = noisy[z, y, x] + dual[0, z, y, x] + dual[1, z, y, x] + dual[2, z, y, x]
                value -= dual[0, z, y, x - 1] if x else _f32(0)
                value -= dual[1, z, y - 1, x] if y else _f32(0)
                value -= dual[2, z - 1, y, x] if z else _f32(0)
                into[z, y, x] = higher(lowest, value)


@kernel
def ascend(first: int, stop: int, dual: np.ndarray, volume: np.ndarray, weight: float) -> None:
    (deep, high, wide), step = volume.shape, _f32(TV_STEP)
    for z in range(first, stop):
        for y in range(high):
            for x in range(wide):
                own = volume[z, y, x]
                dual[0, z, y, x], dual[1, z, y, x], dual[2, z, y, x] = within_ball(
                    dual[0, z, y, x] + step * (volume[z, y, min(x + 1, wide - 1)] - own),
                    dual[1, z, y, x] + step * (volume[z, min(y + 1, high - 1), x] - own),
                    dual[2, z, y, x] + step * (volume[min(z + 1, deep - 1), y, x] - own),
                    weight,
                )
