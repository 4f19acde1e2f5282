"""The exact method's passes on the CPU."""

import math

import numpy as np

from skiagraph.core.parallel import spread
from skiagraph.core.timing import timed
from skiagraph.terrain.cpu import march
from skiagraph.terrain.cpu.bounds import LEG, bound_legs, bound_rests, bounds_shape
from skiagraph.terrain.cpu.follow import VOIDS, Land, patches_along
from skiagraph.terrain.cpu.packs import WIDTH
from skiagraph.terrain.ground import Ground
from skiagraph.terrain.sunlight.rays import Sky
from skiagraph.terrain.sunlight.strips import Strips, alike, by_quadrant, is_even
from skiagraph.terrain.sunlight.sun import air_table
from skiagraph.terrain.sunlight.sweep import LitSum


class Marcher:
    def __init__(self, ground: Ground) -> None:
        self._heights, self._surface, self._range = ground.heights, ground.surface, ground.height_range
        self._even = is_even(self._surface)
        self._turned: dict[bool, np.ndarray] = {}
        self._room = np.empty(0, np.float32)

    def cast(self, sky: Sky, out: np.ndarray, tally: LitSum | None) -> None:
        unlike = sky, air_table(), self._surface.rows, self._surface.columns
        summed = (float(tally.weight), float(tally.above)) if tally else (0.0, math.nan)
        wanted, fall = np.zeros(4, np.int32), self._surface.fall_per_m2
        for strips in by_quadrant(self._surface, sky, LEG, wanted.tolist):
            with timed("bound strips"):
                land, bounds = self._land(strips), self._bounds(strips)
                line = patches_along(land, strips.drift, LEG, 1, 0)
                spread(bound_legs, strips.legs, land, strips, line, bounds)
                spread(bound_rests, strips.legs, strips, self._range[1], bounds)
            rays: tuple = None, unlike
            if self._even and not sky.turns:
                shared = alike(self._surface, sky, strips)
                rays = (shared, patches_along(land, strips.drift, strips.steps, shared.length, fall)), None
            arguments = *rays, fall, land, strips, bounds, self._range, summed, wanted, out.ravel()
            tiles = -(-strips.steps // LEG) * -(-strips.lanes // WIDTH)
            chunks = max(4, self._heights.size // 1_000_000)  # small ranges, so that a cancel is soon heard
            with timed("march cells"):
                spread(march.march_legs, tiles, *arguments, chunks_per_thread=chunks)

    def _land(self, strips: Strips) -> Land:
        """The copy is kept for as long as the steps run along the same axis."""
        by_rows = strips.quadrant >= 2
        if by_rows not in self._turned:
            self._turned.clear()
            heights = self._heights if by_rows else self._heights.T
            cells = np.full((strips.steps, strips.lanes + 2 * VOIDS), np.nan, np.float32)
            for lane in range(0, strips.lanes, 256):  # so that a transpose stays in the cache
                cells[:, VOIDS:-VOIDS][:, lane : lane + 256] = heights[:, lane : lane + 256]
            self._turned[by_rows] = cells
        cells = self._turned[by_rows]
        pitch = cells.shape[1]
        origin, stride = (0, pitch) if strips.quadrant % 2 else (cells.size - pitch, -pitch)
        return Land(cells, origin + VOIDS, stride, strips.lanes)

    def _bounds(self, strips: Strips) -> np.ndarray:
        shape = bounds_shape(strips)
        if math.prod(shape) > self._room.size:
            self._room = np.empty(math.prod(shape), np.float32)
        return self._room[: math.prod(shape)].reshape(shape)
