"""Colour on the CPU: the twins of `kernels/paint.cu` and `kernels/block.cu`, which explain them."""

import math

import numpy as np
from numba import float32 as f32
from numba import uint64 as u64

from skiagraph.core.jit import compile_formulas, higher, inline, kernel
from skiagraph.terrain.view import formulas
from skiagraph.terrain.view.camera import Camera

compile_formulas(formulas)


def words(rgba: np.ndarray) -> np.ndarray:
    """Each pixel's four bytes as one uint32, which is how the kernels take colours."""
    return rgba.view(np.uint32)[..., 0]


@inline
def _taps(axis: tuple, pixel: int) -> tuple[float, int, int]:
    first, pitch, radius, cells = axis
    centre = first + pixel * pitch
    low, high = max(math.floor(centre - radius) + 1, 0), min(math.ceil(centre + radius), cells)
    return centre, low, high


@kernel
def resample_rows(
    start: int,
    stop: int,
    source: np.ndarray,
    out: np.ndarray,
    down: tuple,
    across: tuple,
    span: tuple[int, int],
) -> None:
    left, count = u64(span[0]), span[1] - span[0]
    sums, weights = np.empty(count, f32), np.empty(count, f32)
    # Every row has the same taps across. Laid out tap by tap, they can be gathered a vector at a time.
    columns, reach = out.shape[1], math.ceil(2 * across[2])
    cells, tents = np.zeros((reach, columns), np.uint32), np.zeros((reach, columns), f32)
    wholes = np.zeros(columns, f32)
    for x in range(columns):
        centre, low, high = _taps(across, x)
        for n in range(min(high - low, reach)):
            cells[n, x], tents[n, x] = low + n - span[0], across[2] - abs(low + n - centre)
            wholes[x] += tents[n, x]
    line, found = np.empty(columns, f32), np.empty(columns, f32)
    for y in range(start, stop):
        centre, low, high = _taps(down, y)
        sums[:], weights[:], line[:], found[:] = 0, 0, 0, 0
        whole = f32(0)
        for row in range(low, high):
            tent = f32(down[2] - abs(row - centre))
            whole += tent
            for x in range(count):
                _gather(sums, weights, x, source[row, left + u64(x)], tent)
        for x in range(count):
            sums[x] = _mean(sums[x], weights[x], whole)
        for n in range(reach):
            for x in range(columns):
                _gather(line, found, x, sums[cells[n, x]], tents[n, x])
        for x in range(columns):
            out[y, x] = _mean(line[x], found[x], wholes[x])


@inline
def _gather(sums: np.ndarray, weights: np.ndarray, x: int, value: float, tent: float) -> None:
    counts = (value == value) & (tent > 0)
    sums[x] += tent * value if counts else f32(0)
    weights[x] += tent if counts else f32(0)


@inline
def _mean(total: float, weight: float, whole: float) -> float:
    return total / weight if weight >= f32(0.5) * whole else f32(np.nan)


@inline
def _clamp(value: float, most: float) -> float:
    return -higher(-f32(most), -higher(f32(0), value))


@inline
def _scaled(colour: int, red: float, green: float, blue: float) -> np.uint32:
    r = np.int32(_clamp(f32(np.int32(colour & 255)) * red + f32(0.5), 255))
    g = np.int32(_clamp(f32(np.int32(colour >> 8 & 255)) * green + f32(0.5), 255))
    b = np.int32(_clamp(f32(np.int32(colour >> 16 & 255)) * blue + f32(0.5), 255))
    return np.uint32(r | g << 8 | b << 16 | 0xFF000000)


@inline
def _mixed(colour: int, other: int, share: float) -> np.uint32:
    mixed = np.int64(0xFF000000)
    for shift in (0, 8, 16):
        a, b = f32(np.int32(colour >> shift & 255)), f32(np.int32(other >> shift & 255))
        mixed |= np.int64(a + share * (b - a) + f32(0.5)) << shift
    return np.uint32(mixed)


@kernel
def paint_rows(
    start: int,
    stop: int,
    values: np.ndarray,
    light: np.ndarray,
    lighted: bool,
    table: np.ndarray,
    low: float,
    gain: float,
    photo: np.ndarray,
    share: float,
    out: np.ndarray,
) -> None:
    """The photo may be empty."""
    colours = np.empty(out.shape[1], np.uint32)
    for y in range(start, stop):
        for x in range(out.shape[1]):
            colours[x] = table[np.uint8(_clamp((values[y, x] - f32(low)) * f32(gain) + f32(0.5), 255))]
        for x in range(photo.shape[1]):
            colours[x] = _mixed(colours[x], photo[y, x], f32(share / 255) * f32(photo[y, x] >> 24))
        for x in range(out.shape[1]):
            colour = colours[x]
            if lighted:
                colour = _scaled(colour, *formulas.light_colour(light[y, x]))
            out[y, x] = colour if values[y, x] == values[y, x] else np.uint32(0)
        for x in range(0 if lighted else photo.shape[1]):
            if values[y, x] != values[y, x]:
                out[y, x] = photo[y, x]


@inline
def _height(heights: np.ndarray, u: float, v: float) -> float:
    rows, columns = heights.shape
    x, y = _clamp(f32(u * columns - 0.5), columns - 1), _clamp(f32(v * rows - 0.5), rows - 1)
    x0, y0 = u64(x), u64(y)
    x1, y1 = min(x0 + u64(1), u64(columns - 1)), min(y0 + u64(1), u64(rows - 1))
    top = heights[y0, x0] + (x - f32(x0)) * (heights[y0, x1] - heights[y0, x0])
    bottom = heights[y1, x0] + (x - f32(x0)) * (heights[y1, x1] - heights[y1, x0])
    return top + (y - f32(y0)) * (bottom - top)


@kernel
def block_columns(
    start: int,
    stop: int,
    heights: np.ndarray,
    colours: np.ndarray,
    camera: Camera,
    first: int,
    out: np.ndarray,
) -> None:
    """`out` holds the columns from `first` on."""
    rows, columns, samples, half_width, half_depth, sin_h, cos_h = camera[:7]
    recession, zoom, base_m, up_per_m = camera.recession, camera.zoom, camera.base_m, camera.up_per_m
    for column in range(start, stop):
        right = (first + column + 0.5 - columns / 2) / zoom
        east, east_pace = right * cos_h, sin_h + right * recession * cos_h
        south, south_pace = right * sin_h, right * recession * sin_h - cos_h
        near, far = formulas.narrowed(east, east_pace, half_width, -1.0, 1.0)
        near, far = formulas.narrowed(south, south_pace, half_depth, near, far)
        if near >= far:
            continue
        covered = min(round(formulas.screen_row(camera, near, 0.0)), rows)
        for n in range(int((far - near) * samples) + 1):
            ahead = near + n / samples
            u = 0.5 + (east + ahead * east_pace) / (2 * half_width)
            v = 0.5 + (south + ahead * south_pace) / (2 * half_depth)
            height = _height(heights, u, v)
            up = higher(0.0, (height - base_m) * up_per_m)
            y = max(round(formulas.screen_row(camera, ahead, up)), 0)
            if y >= covered:
                continue
            if n == 0:
                shade = f32(formulas.side_shade(u, v))
                colour = _scaled(np.uint32(0x4A5866), shade, shade, shade)
            elif height == height:
                nudge = 2 / zoom
                left = _height(
                    heights, u - nudge * cos_h / (2 * half_width), v - nudge * sin_h / (2 * half_depth)
                )
                shade = f32(formulas.embossed(camera, (height - left) * up_per_m / nudge))
                texel = colours[
                    min(int(v * colours.shape[0]), colours.shape[0] - 1),
                    min(int(u * colours.shape[1]), colours.shape[1] - 1),
                ]
                colour = _scaled(texel, shade, shade, shade)
            else:
                colour = np.uint32(0)
            out[y:covered, column] = colour
            covered = y


@kernel
def halve_rows(start: int, stop: int, fine: np.ndarray, out: np.ndarray) -> None:
    for y in range(start, stop):
        for x in range(out.shape[1]):
            four = (
                fine[2 * y, 2 * x],
                fine[2 * y, 2 * x + 1],
                fine[2 * y + 1, 2 * x],
                fine[2 * y + 1, 2 * x + 1],
            )
            red = green = blue = count = 0
            for colour in four:
                red, green, blue = (
                    red + (colour & 255),
                    green + (colour >> 8 & 255),
                    blue + (colour >> 16 & 255),
                )
                count += colour >> 31
            share = f32(1) / f32(max(count, 1))
            r, g, b = (
                int(f32(red) * share + 0.5),
                int(f32(green) * share + 0.5),
                int(f32(blue) * share + 0.5),
            )
            out[y, x] = r | g << 8 | b << 16 | (count * 255 // 4) << 24
