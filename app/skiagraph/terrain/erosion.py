"""Mountains in balance with their rivers.

Where uplift equals erosion, a stream's slope falls with the root of the area that it drains, and no hillside is
steeper than rock can stand. So route the water, rebuild the heights upstream from that law, and repeat. Each
doubling of the grid adds noise, from which the next order of valleys grows.
"""

import numba
import numpy as np

_SHAPE = (24, 40)
_CELL_M = 512.0
_ROUNDS = (30, 16, 10, 6, 4, 2)


def eroded() -> np.ndarray:
    random = np.random.default_rng(11)
    rows, columns = _SHAPE
    south = np.linspace(0, 1, rows)[:, None]
    heights = 300 * (1 - south) + 200 * _noise(random, _SHAPE, 2.0)
    whole = 2 ** (len(_ROUNDS) - 1)
    uplift = np.exp(0.22 * _noise(random, (rows * whole, columns * whole), 2.2))
    rock = np.exp(0.17 * _noise(random, uplift.shape, 1.15))
    for level, rounds in enumerate(_ROUNDS):
        cell, stride = _CELL_M / 2**level, whole // 2**level
        if level:
            heights = _doubled(heights)
            heights += 0.09 * cell * _noise(random, heights.shape, 0.5)
        steepness, limit = (np.ascontiguousarray(a[::stride, ::stride]) for a in (uplift, rock))
        for _ in range(rounds):
            order = np.argsort(heights, axis=None)
            balanced = _balance(
                heights, order, random.random(heights.shape), 95 * steepness, 0.72 * limit, cell
            )
            heights += 0.5 * (balanced - heights)
    return (600 + _smoothed(heights)).astype(np.float32)


def _noise(random: np.random.Generator, shape: tuple[int, ...], falloff: float) -> np.ndarray:
    """With a deviation of 1, and amplitudes that fall as a power of the frequency."""
    down, across = np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1])
    frequency = np.hypot(down, across)
    frequency[0, 0] = np.inf
    field = np.fft.irfft2(np.fft.rfft2(random.standard_normal(shape)) / frequency**falloff, shape)
    return field / field.std()


def _smoothed(heights: np.ndarray) -> np.ndarray:
    padded = np.pad(heights, 1, "edge")
    padded = (padded[:-2] + 2 * padded[1:-1] + padded[2:]) / 4
    return (padded[:, :-2] + 2 * padded[:, 1:-1] + padded[:, 2:]) / 4


def _doubled(heights: np.ndarray) -> np.ndarray:
    return _smoothed(heights.repeat(2, 0).repeat(2, 1))


@numba.njit(nogil=True, cache=True)
def _balance(
    heights: np.ndarray,
    order: np.ndarray,
    luck: np.ndarray,
    steepness: np.ndarray,
    limit: np.ndarray,
    cell: float,
) -> np.ndarray:
    """The heights that the rivers of these would give. They leave by the southern edge."""
    rows, columns = heights.shape
    # Flood the land from its outlets, lowest cell first. A pit's cells follow its lip, and so drain over it.
    turn = np.full((rows, columns), -1)
    seen, waiting = np.zeros((rows, columns), np.bool_), np.zeros((rows, columns), np.bool_)
    queue = np.empty(heights.size, np.int64)
    head = tail = 0
    for index in order:
        y, x = divmod(index, columns)
        waiting[y, x] = True
        if not seen[y, x] and y < rows - 1:
            continue
        queue[tail], turn[y, x], tail = index, tail, tail + 1
        while head < tail:
            y, x = divmod(queue[head], columns)
            head += 1
            for j in range(max(y - 1, 0), min(y + 2, rows)):
                for i in range(max(x - 1, 0), min(x + 2, columns)):
                    seen[j, i] = True
                    if waiting[j, i] and turn[j, i] < 0:
                        queue[tail], turn[j, i], tail = j * columns + i, tail, tail + 1
    # Water takes a steep way down, with some luck in the choice, or it would run along the grid.
    area = np.full((rows, columns), cell * cell)
    receivers = np.empty(heights.size, np.int64)
    for n in range(heights.size - 1, -1, -1):
        y, x = divmod(queue[n], columns)
        best, receivers[n] = -np.inf, -1
        for j in range(max(y - 1, 0), min(y + 2, rows)):
            for i in range(max(x - 1, 0), min(x + 2, columns)):
                slope = (heights[y, x] - heights[j, i]) / (2 - luck[y, x] if i != x and j != y else 1)
                if turn[j, i] < n and slope > best and y < rows - 1:
                    best, receivers[n] = slope, j * columns + i
        if receivers[n] >= 0:
            area[receivers[n] // columns, receivers[n] % columns] += area[y, x]
    balanced = np.zeros((rows, columns))
    for n in range(heights.size):
        if receivers[n] >= 0:
            (y, x), (j, i) = divmod(queue[n], columns), divmod(receivers[n], columns)
            slope = 1 / (np.sqrt(area[y, x]) / (steepness[y, x] * 5) + 1 / limit[y, x])
            balanced[y, x] = balanced[j, i] + slope * cell * (1.414 if i != x and j != y else 1)
    return balanced
