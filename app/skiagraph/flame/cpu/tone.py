"""From histogram to pixels on the CPU: the twin of kernels/tone.cu. Each kernel takes a range of rows."""

from typing import Any

import numpy as np

from skiagraph.core.jit import compile_formulas, kernel
from skiagraph.flame.rendering import formulas

compile_formulas(formulas)
f32, u64 = np.float32, np.uint64


@kernel
def log_density(
    start: int,
    stop: int,
    sums: np.ndarray,
    density: Any,
    last_level: int,
    values: np.ndarray,
    levels: np.ndarray,
) -> int:
    """Also finds each cell's level of blur, or -1 if it is empty. Returns how many are not."""
    rows, columns, window, lit = sums.shape[0], sums.shape[1], density.window, 0
    tint = density.tint
    for y in range(start, stop):
        for x in range(columns):
            hits, scale, level = sums[y, x, 3], 0.0, -1.0
            if hits > 0:
                lit += 1
                scale, level = formulas.log_density(density, hits) / hits, 0.0
                if last_level:
                    near = 0.0
                    for j in range(max(y - window, 0), min(y + window + 1, rows)):
                        for i in range(max(x - window, 0), min(x + window + 1, columns)):
                            near += sums[j, i, 3]
                    level = formulas.blur_level(density, near)
            levels[y, x] = min(level, last_level)
            for channel in range(3):
                values[y, x, channel] = scale * tint[channel] * sums[y, x, channel]
            values[y, x, 3] = scale * hits
    return lit


def discs(table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each level: its reach, its weights along one axis, and the half width of each row of its disc."""
    slope, limit, scale, reach = table.T[:, :, None]
    squares = np.arange(reach.max() + 1) ** 2
    widths = np.sqrt(np.maximum(limit - np.maximum(squares, 0.5), 0))
    weights = np.sqrt(scale) * np.exp2(slope * squares)
    return reach[:, 0].astype(np.int64), weights.astype(f32), np.minimum(widths, reach).astype(np.int64)


@kernel
def estimate(
    start: int,
    stop: int,
    values: np.ndarray,
    levels: np.ndarray,
    reaches: np.ndarray,
    weights: np.ndarray,
    widths: np.ndarray,
    blurred: np.ndarray,
) -> None:
    """Every cell within reach scatters into these rows. A row of `blurred` is flat."""
    (rows, columns), widest = levels.shape, weights.shape[1] - 1
    line = np.empty(8 * widest + 4, f32)
    blurred[start:stop] = 0
    for y in range(max(start - widest, 0), min(stop + widest, rows)):
        for x in range(columns):
            level = levels[y, x]
            reach = reaches[level]
            if level < 0 or y + reach < start or y - reach >= stop:
                continue
            for i in range(-reach, reach + 1):
                for channel in range(4):
                    line[u64(4 * (reach + i) + channel)] = weights[level, abs(i)] * values[y, x, channel]
            for row in range(max(y - reach, start), min(y + reach + 1, stop)):
                weight, width = weights[level, abs(row - y)], widths[level, abs(row - y)]
                left, right = max(x - width, 0), min(x + width + 1, columns)
                into, source = u64(4 * left), u64(4 * (left - x + reach))
                for k in range(u64(4 * (right - left))):
                    blurred[u64(row), into + k] += weight * line[source + k]


@kernel
def spatial_filter(
    start: int,
    stop: int,
    values: np.ndarray,
    taps: np.ndarray,
    first: int,
    supersample: int,
    light: np.ndarray,
) -> None:
    """A row of `values` is flat."""
    line = np.empty(values.shape[1], f32)
    for y in range(start, stop):
        line[:] = 0
        for j in range(len(taps)):
            tap, alpha_tap, source = taps[j, 0], taps[j, 1], values[first + y * supersample + j]
            for k in range(len(line)):
                line[k] += (alpha_tap if k & 3 == 3 else tap) * source[k]
        for x in range(light.shape[1]):
            red = green = blue = alpha = f32(0)
            for i in range(len(taps)):
                at = u64(4 * (first + x * supersample + i))
                red += taps[i, 0] * line[at]
                green += taps[i, 0] * line[at + u64(1)]
                blue += taps[i, 0] * line[at + u64(2)]
                alpha += taps[i, 1] * line[at + u64(3)]
            light[y, x, 0], light[y, x, 1], light[y, x, 2], light[y, x, 3] = red, green, blue, alpha


@kernel
def expose(start: int, stop: int, light: np.ndarray, gamma: Any, exposed: np.ndarray) -> None:
    """To colour from 0 to 255, and alpha from 0 to 1. The two arrays may be one."""
    background, curves = gamma.background, gamma.curves
    for y in range(start, stop):
        for x in range(light.shape[1]):
            alpha, gain = formulas.opacity(gamma, light[y, x, 3])
            brightest: Any = max(light[y, x, 0], light[y, x, 1], light[y, x, 2], f32(0))
            for k in range(3):
                plain: Any = max(light[y, x, k], f32(0))
                exposed[y, x, k] = formulas.channel(gamma, plain, brightest, alpha, gain, background[k])
            if gamma.saturation != 0:
                colour = formulas.saturated(gamma, exposed[y, x, 0], exposed[y, x, 1], exposed[y, x, 2])
                exposed[y, x, 0], exposed[y, x, 1], exposed[y, x, 2] = colour
            for k in range(3 * gamma.curved):
                entry = min(int(exposed[y, x, k]), 254)
                low, high = f32(curves[256 * k + entry]), f32(curves[256 * k + entry + 1])
                exposed[y, x, k] = (low + (exposed[y, x, k] - entry) * (high - low)) / 256
            for k in range(3 * gamma.linear):
                exposed[y, x, k] = formulas.decoded(gamma, exposed[y, x, k])
            exposed[y, x, 3] = alpha if gamma.transparent else 1
