"""Voids that a file does not declare, and the fringes that resampling smears around voids.

A void is told from a cliff, a pit, a tower or a sea floor by the wall between it and the ground around.
The less its value looks like a height, the lower that wall may be. Cells are flat indices throughout.
"""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from skiagraph.core.errors import note
from skiagraph.core.progress import report
from skiagraph.terrain.grid.pieces import windows

_LOWEST_LAND_M, _HIGHEST_LAND_M = -450, 8900
_LEAST_WALL_M, _WALL_M = 50, 500
_TALLEST_CLIFF_M = 1300  # the tallest sheer drop on Earth is about 1,250 m
_TALLEST_TOWER_M = 900
_MARKER = re.compile(r"-99(\.9+)?|-?(999+(\.9+)?|8888+|3276[78]|65535)")
_REACH = 4  # samples to each side of a cell, among which its ground is sought
_STRIDES = 1, 4  # cells between those samples; the longer sees past a wide fringe
_WIDEST_FRINGE = 32
_SAMPLES = 1024
_MOST_ROUNDS = 32
_WINDOW_SIDE = 8192  # the same on every computer, so that the heights do not depend on its memory


@dataclass
class Voids:
    """Clears the voids of one map's tiles or windows, and remembers what it found."""

    cell_m: float
    metres_per_unit: float = 1.0
    on_earth: bool = True
    declared: float | None = None
    """The file's own no-data value, whose cells are NaN already."""
    levels: list[float] = field(default_factory=list)
    """The undeclared ones."""
    spoiled_cells: int = 0
    """By resampling."""
    _steep_m: float = field(default=0, init=False)
    """A step between neighbours that is steep for this ground: 45°, or more where all of it is rough."""

    def clear(self, values: np.ndarray) -> None:
        """Set voids and their fringes to NaN. A large grid is searched in even windows that overlap."""
        if values.size <= _WINDOW_SIDE**2:
            self._clear_window(values)
            return
        rows, columns = (math.ceil(size / math.ceil(size / _WINDOW_SIDE)) for size in values.shape)
        for _ in range(2):  # a window that lies wholly in a void learns of it from the others
            known = len(self.levels), self.spoiled_cells
            for window in windows(values.shape, rows, columns, 2 * _WIDEST_FRINGE):
                self._clear_window(part := values[window].copy())
                values[window][np.isnan(part)] = np.nan
            if known == (len(self.levels), self.spoiled_cells):
                return

    def _clear_window(self, values: np.ndarray) -> None:
        for level in self.levels:
            values[_at(values, level)] = np.nan
        self._steep_m = max(self.cell_m, 3 * self._metres(_usual_step(values)))
        for _ in range(_MOST_ROUNDS):
            report()
            low, high = extremes(values)
            if not (self._metres(high - low) >= _LEAST_WALL_M or _is_marker(low)):
                return
            if not (self._clear_fringes(values) or self._clear_level(values) or self._clear_pits(values)):
                return

    def tell(self, name: str, way_out: str) -> None:
        if self.levels:
            levels = " and ".join(f"{level:.7g}" for level in sorted(self.levels)[:4])
            more = " and others" * (len(self.levels) > 4)
            note(f"Cells of {levels}{more} are taken as no-data, though {name} does not say so. {way_out}")
        if self.spoiled_cells:
            note(
                f"It seems that {name} was resampled with its voids taken for heights. The cells that this "
                f"spoiled, {self.spoiled_cells:,} in all, are taken as no-data. {way_out}"
            )

    def _metres(self, values: Any) -> Any:
        return values * self.metres_per_unit

    def _is_land(self, values: Any) -> Any:
        metres = self._metres(values)
        return (metres >= _LOWEST_LAND_M) & (metres <= _HIGHEST_LAND_M) | (not self.on_earth)

    def _clear_level(self, values: np.ndarray) -> bool:
        """Of the lowest, the highest and the commonest values, clear the one that is most surely a void."""
        flat = values.reshape(-1)
        some, following = _spread(flat[:-1], 64 * _SAMPLES), _spread(flat[1:], 64 * _SAMPLES)
        plains, counts = np.unique(some[some == following], return_counts=True)
        common = plains[
            np.argsort(-counts, kind="stable")[: min(4, np.count_nonzero(counts > counts.sum() / 50))]
        ]
        suspicion, _, level = max(
            self._suspicion(values, one) for one in {*extremes(values), *common.tolist()}
        )
        if suspicion:
            values[_at(values, level)] = np.nan
            self.levels.append(level)
        return suspicion > 0

    def _suspicion(self, values: np.ndarray, level: float) -> tuple[int, int, float]:
        """0 for a real height. Of two levels that share a wall, the one with fewer cells ranks higher."""
        at = _at(values, level)
        count, metres = int(np.count_nonzero(at)), self._metres(level)
        edge = _spread(np.flatnonzero(_beside(~at & (values == values), at)), _SAMPLES)
        if edge.size == 0:  # it touches no ground, so only its value can tell
            return 3 * (_is_marker(level) and (level <= -999 or level >= 9999)), -count, level

        def ground(stride: int = 1, share: float = 0.5) -> np.ndarray:
            around = _neighbours(values.shape, edge, _REACH, stride)
            with _hidden(values, around[at.flat[around]]):
                return np.nan_to_num(_ground(values, edge, stride, share), nan=level)

        def wall(heights: np.ndarray) -> float:
            return self._metres(abs(float(np.median(heights)) - level))

        near = ground()
        rise, steep = wall(near), self._steep_m
        if -100 < level < 0:
            least = max(_LEAST_WALL_M, steep)
        else:
            least = max(_WALL_M, 10 * steep) if 0 < metres <= _HIGHEST_LAND_M else _WALL_M
        if _is_marker(level) and rise >= least:
            return 3, -count, level
        # A wall between two level plains is more likely a drawing than a fault.
        drawn = np.ptp(np.quantile(near, [0.25, 0.75])) == 0
        if not drawn and count > _REACH and self._stands_apart(level, *extremes(values[~at])):
            return 2, -count, level
        if self.on_earth and not 0 <= metres <= _HIGHEST_LAND_M:
            # No sea floor is both exactly level and walled. Single cells are left to `_clear_pits`.
            far = wall(ground(_STRIDES[-1], 0.75 if metres < 0 else 0.25))
            walled = rise >= max(_WALL_M, steep) or far >= max(_WALL_M, _REACH * _STRIDES[-1] * steep)
            return (2 + _is_marker(level)) * (walled and count > _REACH), -count, level
        walled = rise > (max(3000, 100 * steep) if drawn else max(_TALLEST_CLIFF_M, 10 * steep))
        return int(walled and self._is_land(np.median(near))), -count, level

    def _stands_apart(self, level: float, low: float, high: float) -> bool:
        """Whether it is far beyond all other ground. Above the sea's level, a low floor may be a quarry's."""
        below, above = self._metres(low - level), self._metres(level - high)
        sunk = self.on_earth and self._metres(level) < 0 and below >= max(_LEAST_WALL_M, 2 * self._steep_m)
        apart = sunk or above >= max(_TALLEST_TOWER_M, 10 * self._steep_m)
        return apart and bool(self._is_land(low) and self._is_land(high))

    def _is_impossible(self, own: np.ndarray, ground: np.ndarray) -> np.ndarray:
        """Whether cells cannot lie so far from the ground around them."""
        rise = self._metres(abs(own - ground))
        sunk = self.on_earth & (self._metres(own) < -_LEAST_WALL_M) & (self._metres(ground) > -_LEAST_WALL_M)
        return (sunk & (rise >= _WALL_M)) | (rise > _TALLEST_CLIFF_M)

    def _clear_pits(self, values: np.ndarray) -> bool:
        """Resampling leaves nothing of a small void but a pit or a spike, each of another depth."""
        least = max(_LEAST_WALL_M, 2 * self._steep_m) / self.metres_per_unit
        sought = least if self.spoiled_cells else max(least, _WALL_M / _STRIDES[-1] / self.metres_per_unit)
        steep = np.zeros(values.shape, bool)
        for top in range(0, len(values), 256):
            steps = abs(np.diff(values[top : top + 256])) > sought
            steep[top : top + 256, 1:] = steps
            steep[top : top + 256, :-1] |= steps
        rim = _beside(np.isnan(values), values == values) if self.spoiled_cells else np.zeros_like(steep)
        cells = _spread(np.flatnonzero(steep | rim), 256 * _SAMPLES)
        own, pits = values.flat[cells], np.zeros(cells.size, bool)
        for stride in _STRIDES:
            # The corner of a real basin has over a quarter of the square around it at its own depth.
            ground = np.clip(own, _ground(values, cells, stride, 0.25), _ground(values, cells, stride, 0.75))
            odd = self._is_impossible(own, ground) & ((own < ground) | ~self._is_land(own) | rim.flat[cells])
            if self.spoiled_cells and stride == 1:  # less proof is needed now, though not of a tower
                side = np.sign(np.float64((self.levels or [self.declared or -np.inf])[0]) - ground)
                odd |= np.where(rim.flat[cells], abs(own - ground), (own - ground) * side) > 2 * least
            pits |= odd & (abs(own - ground) > least * stride) & self._is_land(ground)
        values.flat[cells[pits]] = np.nan
        self.spoiled_cells += int(np.count_nonzero(pits))
        return bool(pits.any())

    def _clear_fringes(self, values: np.ndarray) -> bool:
        """Follow rings of cells outwards from a smeared rim, and clear them up to where they grow calm."""
        ring = self._smeared_rim(values)
        rings: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        while ring.size and len(rings) < _WIDEST_FRINGE:
            report()
            own = values.flat[ring]
            values.flat[ring] = np.nan
            rings.append((ring, own, self._metres(np.nan_to_num(_least_step(values, ring, own)))))
            ring = np.unique(_neighbours(values.shape, ring, 1))
            ring = ring[~np.isnan(values.flat[ring])]
        if not rings:
            return False
        roughness = np.array([np.quantile(steps, 0.9) for _, _, steps in rings])
        calm, width, before = 3 * np.quantile(roughness, 0.25) + 0.5, 0, self.spoiled_cells
        if roughness.max() > max(_LEAST_WALL_M, self._steep_m, calm):
            width = int(np.argmax(roughness >= roughness.max() / 2))
            while (roughness[width : width + 2] > calm).any():  # a cubic kernel's overshoot has a calm crest
                width += 1
        for index, (ring, own, steps) in enumerate(rings):
            spoiled = np.full(ring.size, index < width)
            if 0 < index == width:  # a slanting fringe reaches into this ring here and there
                spoiled = np.isin(ring, _neighbours(values.shape, ring[steps > calm], _REACH))
            values.flat[ring[~spoiled]] = own[~spoiled]
            self.spoiled_cells += int(np.count_nonzero(spoiled))
        return self.spoiled_cells > before

    def _smeared_rim(self, values: np.ndarray) -> np.ndarray:
        """The cells beside voids, wherever they show resampling."""
        void = np.isnan(values)
        rim = np.flatnonzero(_beside(void, ~void) if void.any() else [])
        with _hidden(values, rim) as own:
            step = self._metres(_least_step(values, rim, own))  # a real feature goes on away from the void
            odd = step > (least := max(_LEAST_WALL_M, self._steep_m))
            some = _spread(np.flatnonzero(odd), 16 * _SAMPLES)
            impossible = self._is_impossible(own[some], _ground(values, rim[some])) & (
                step[some] > 3 * self._steep_m
            )
        widespread = np.count_nonzero(step > 2 * least) > rim.size / 4
        if not (self.spoiled_cells or impossible.any() or widespread):
            odd[:] = False
        for level in (*self.levels, self.declared or 0):
            if not self._is_land(level):
                odd |= abs(own - np.float64(level)) < abs(level) / 10
        return np.intersect1d(rim, _neighbours(values.shape, rim[odd], 2))


def extremes(values: np.ndarray) -> tuple[float, float]:
    """NaN if all are NaN."""
    return float(np.fmin.reduce(values, None)), float(np.fmax.reduce(values, None))


def _usual_step(values: np.ndarray) -> float:
    """The median between neighbours, down or across."""
    cells = np.linspace(0, values.size - 1, min(values.size, 4 * _SAMPLES)).astype(int)
    steps = abs(values.flat[_neighbours(values.shape, cells, 1)[:, [1, 3]]] - values.flat[cells][:, None])
    return max((float(np.median(way[way == way])) for way in steps.T if (way == way).any()), default=0)


def _is_marker(level: float) -> bool:
    return _MARKER.fullmatch(f"{level:.7g}") is not None


def _at(values: np.ndarray, level: float) -> np.ndarray:
    """Resampling rounds a level's last digits."""
    slack = abs(level) * 1e-6
    return (values >= level - slack) & (values <= level + slack)


def _spread(items: np.ndarray, count: int) -> np.ndarray:
    return items[np.linspace(0, items.size - 1, min(count, items.size)).astype(int)]


def _beside(region: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Those of `others` that touch the region, by a side or a corner."""
    tall = region.copy()
    tall[1:] |= region[:-1]
    tall[:-1] |= region[1:]
    near = tall.copy()
    near[:, 1:] |= tall[:, :-1]
    near[:, :-1] |= tall[:, 1:]
    return np.logical_and(near, others, out=near)


@contextmanager
def _hidden(values: np.ndarray, cells: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the cells' values, while the grid has NaN in their place."""
    own = values.flat[cells]
    values.flat[cells] = np.nan
    yield own
    values.flat[cells] = own


def _neighbours(shape: tuple[int, ...], cells: np.ndarray, reach: int, stride: int = 1) -> np.ndarray:
    """For each cell, those of the square around it. The grid's edge repeats."""
    steps = stride * np.arange(-reach, reach + 1)
    rows = np.clip(cells[:, None] // shape[1] + steps, 0, shape[0] - 1)
    columns = np.clip(cells[:, None] % shape[1] + steps, 0, shape[1] - 1)
    return (rows[:, :, None] * shape[1] + columns[:, None]).reshape(-1, steps.size**2)


def _ground(values: np.ndarray, cells: np.ndarray, stride: int = 1, share: float = 0.5) -> np.ndarray:
    """A quantile of the heights around each cell, or NaN where there are none."""
    found = np.empty(cells.size)
    for start in range(0, cells.size, 2**14):
        around = np.sort(values.flat[_neighbours(values.shape, cells[start : start + 2**14], _REACH, stride)])
        rank = np.maximum(np.count_nonzero(around == around, axis=1) - 1, 0) * share
        found[start : start + 2**14] = around[np.arange(len(around)), rank.astype(int)]
    return found


def _least_step(values: np.ndarray, cells: np.ndarray, own: np.ndarray) -> np.ndarray:
    """From hidden cells to the nearest in height of their neighbours."""
    steps = np.empty(cells.size)
    for start in range(0, cells.size, 2**16):
        part = slice(start, start + 2**16)
        steps[part] = np.fmin.reduce(
            abs(values.flat[_neighbours(values.shape, cells[part], 1)] - own[part, None]), 1
        )
    return steps
