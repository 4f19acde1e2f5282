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
def _resample(line: np.ndarray, picture: np.ndarray, source: np.ndarray, row: int) -> None:
    """The places and weights come first, as vector code."""
    (rows, columns), count, flat = picture.shape, len(line), picture.reshape(-1)
    starts, weights = np.empty((2, count), np.int32), np.empty((8, count), np.float32)
    for axis in range(2):
        a, b, last = (
            _f32(source[axis, 0]),
            _f32(source[axis, 1] * row + source[axis, 2]),
            picture.shape[1 - axis] - 1,
        )
        c, d = _f32(source[2, 0]), _f32(source[2, 1] * row + source[2, 2])
        for column in range(count):
            x = _f32(np.int32(column))
            line[column] = -higher(_f32(-last), -higher(_f32(0), (a * x + b) / (c * x + d)))
            starts[axis, column] = np.int32(line[column]) - np.int32(1)
        for tap in range(4):
            for column in range(count):
                weights[4 * axis + tap, column] = cubic(line[column] - _f32(starts[axis, column]) - _f32(tap))
    for column in range(count):
        left, top, total = starts[0, column], starts[1, column], _f32(0)
        xs = max(left, 0), left + 1, min(left + 2, columns - 1), min(left + 3, columns - 1)
        for j in range(4):
            at, along = min(max(top + j, 0), rows - 1) * columns, _f32(0)
            for i in range(4):
                along += weights[i, column] * flat[np.uint64(at + xs[i])]
            total += weights[4 + j, column] * along
        line[column] = total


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
                _resample(line, pictures[view], sources[view], row)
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
