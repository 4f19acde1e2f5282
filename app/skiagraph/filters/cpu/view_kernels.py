"""The CPU's twins of kernels/view.cu, which explains them."""

from typing import Any

import numpy as np

from skiagraph.core.jit import compile_formulas, kernel
from skiagraph.filters.cpu.rows import Voxels, address_of, load
from skiagraph.filters.view import formulas

compile_formulas(formulas)

_f32 = np.float32
CHUNK = 4096


@kernel
def _chunk(voxels: Voxels, minus: Voxels, chunk: int, size: int, work: Any) -> Any:
    """The values of a run of voxels, less those of `minus` if its address is not 0."""
    count = min(CHUNK, size - chunk * CHUNK)
    values, others = work[:count], work[CHUNK:]
    load(voxels, chunk * CHUNK, count, address_of(values))
    if minus[0]:
        load(minus, chunk * CHUNK, count, address_of(others))
        for i in range(count):
            values[i] -= others[i]
    return values


@kernel
def extremes(start: int, stop: int, voxels: Voxels, minus: Voxels, size: int) -> tuple[float, float]:
    work = np.empty(2 * CHUNK, _f32)
    lows, highs = np.full(CHUNK, np.inf, _f32), np.full(CHUNK, -np.inf, _f32)
    for chunk in range(start, stop):
        values = _chunk(voxels, minus, chunk, size, work)
        for i in range(len(values)):
            value, low, high = values[i], lows[i], highs[i]
            lows[i] = value if (value < low) & (value > -np.inf) else low
            highs[i] = value if (value > high) & (value < np.inf) else high
    for i in range(CHUNK):
        lows[0], highs[0] = min(lows[0], lows[i]), max(highs[0], highs[i])
    return lows[0], highs[0]


@kernel
def histogram(
    start: int, stop: int, voxels: Voxels, minus: Voxels, size: int, low: float, width: float, bins: int
) -> Any:
    """Four tallies, so that a run of equal values does not wait on one counter. The last bin is for NaN."""
    work, places, counts = (
        np.empty(2 * CHUNK, _f32),
        np.empty(CHUNK, np.uint32),
        np.zeros((4, bins + 1), np.int64),
    )
    for chunk in range(start, stop):
        values = _chunk(voxels, minus, chunk, size, work)
        for i in range(len(values)):
            place = min(max((values[i] - _f32(low)) * _f32(1 / width), _f32(0)), _f32(bins - 1))
            places[i] = np.int32(place if abs(values[i]) < np.inf else _f32(bins))
        for i in range(len(values)):
            counts[i & 3, places[i]] += 1
    return counts


@kernel
def fill_block(
    start: int, stop: int, block: Any, voxels: Voxels, shape: Any, factors: Any, low: float, span: float
) -> None:
    (nz, ny, nx), (fz, fy, fx) = shape, factors
    row, tops = np.empty(nx, _f32), np.empty(nx, _f32)
    for z in range(start, stop):
        for y in range(block.shape[1]):
            for i in range(nx):
                tops[i] = low
            for from_z in range(z * fz, min((z + 1) * fz, nz)):
                for from_y in range(y * fy, min((y + 1) * fy, ny)):
                    load(voxels, (from_z * ny + from_y) * nx, nx, address_of(row))
                    for i in range(nx):
                        value, top = row[i], tops[i]
                        tops[i] = value if value > top else top
            for i in range(nx if fx > 1 else 0):
                tops[i // fx] = max(tops[i // fx], tops[i]) if i % fx else tops[i]
            cells = block[z, y]
            for i in range(len(cells)):
                cells[i] = np.int32(min((tops[i] - _f32(low)) * _f32(65535 / span), _f32(65535)) + _f32(0.5))


@kernel
def _between(position: Any, length: int) -> Any:
    """The two cells around a position, and the share of the second."""
    position = min(max(position - _f32(0.5), _f32(0)), _f32(length - 1))
    cell = np.int32(position)
    second: Any = min(cell + 1, length - 1)
    return np.uint32(cell), np.uint32(second), position - _f32(cell)


@kernel
def _sample(block: Any, x: Any, y: Any, z: Any) -> Any:
    (z0, z1, w), (y0, y1, v) = _between(z, block.shape[0]), _between(y, block.shape[1])
    x0, x1, u = _between(x, block.shape[2])
    a = _f32(block[z0, y0, x0]) * (_f32(1) - u) + _f32(block[z0, y0, x1]) * u
    b = _f32(block[z0, y1, x0]) * (_f32(1) - u) + _f32(block[z0, y1, x1]) * u
    c = _f32(block[z1, y0, x0]) * (_f32(1) - u) + _f32(block[z1, y0, x1]) * u
    d = _f32(block[z1, y1, x0]) * (_f32(1) - u) + _f32(block[z1, y1, x1]) * u
    near, far = a + (b - a) * v, c + (d - c) * v
    return (near + (far - near) * w) * _f32(1 / 65535)


@kernel
def _brightness(block: Any, rays: Any, x: Any, y: Any, z: Any) -> float:
    facing, squared = 0.0, 1e-20
    for i in range(3):
        dx, dy, dz = _f32(i == 0), _f32(i == 1), _f32(i == 2)
        rise = _sample(block, x + dx, y + dy, z + dz) - _sample(block, x - dx, y - dy, z - dz)
        slope = rise * rays.per_length[i]
        facing, squared = facing + slope * rays.light[i], squared + slope * slope
    return formulas.brightness(facing, squared)


@kernel
def span_of(rays: Any, row: int, column: int) -> tuple[float, int]:
    """Where a pixel's ray enters the block, and its samples in there."""
    enter, leave = -1e30, 1e30
    for i in range(3):
        middle = rays.origin[i] + column * rays.right[i] + row * rays.down[i]
        step = 1e-12 if abs(rays.step[i]) < 1e-12 else rays.step[i]
        a, b = -middle / step, (rays["size"][i] - middle) / step
        enter, leave = max(enter, min(a, b)), min(leave, max(a, b))
    return enter, int(leave - enter) + 1 if leave > enter else 0


@kernel
def cast_rays(
    start: int, stop: int, out: Any, block: Any, bricks: Any, rays: Any, shaded: bool, threshold: float
) -> None:
    """Each pixel gets its ray's maximum (or NaN), or else its shade and its alpha.

    `bricks` holds the most that can be sampled in each 8 x 8 x 8 cells. Most samples stop at that look-up.
    """
    origin, right, down = rays.origin, rays.right, rays.down
    sx, sy, sz = rays.step[0], rays.step[1], rays.step[2]
    for row in range(start, stop):
        for column in range(out.shape[1]):
            enter, samples = span_of(rays, row, column)
            x0 = _f32(origin[0] + column * right[0] + row * down[0] + enter * sx)
            y0 = _f32(origin[1] + column * right[1] + row * down[1] + enter * sy)
            z0 = _f32(origin[2] + column * right[2] + row * down[2] + enter * sz)
            bar: Any = _f32(threshold if shaded else 0)
            clear, light = 1.0, 0.0
            for n in range(samples):
                x, y, z = x0 + _f32(n) * sx, y0 + _f32(n) * sy, z0 + _f32(n) * sz
                if bricks[np.int32(z) >> 3, np.int32(y) >> 3, np.int32(x) >> 3] <= bar:
                    continue
                value = _sample(block, x, y, z)
                if value <= bar:
                    continue
                if not shaded:
                    bar = value
                    continue
                previous = _sample(block, x - sx, y - sy, z - sz)
                back = formulas.back_to_crossing(value, previous, bar)
                lit = _brightness(block, rays, x - back * sx, y - back * sy, z - back * sz) if n else 0.6
                taken = clear * formulas.absorbed(value, bar, rays.step_length)
                light, clear = light + taken * lit, clear - taken
                if clear <= 0.02:
                    break
            if shaded:
                out[row, column, 0], out[row, column, 1] = formulas.shade_and_alpha(light, clear)
            else:
                out[row, column, 0] = bar if samples else np.nan
