"""The exact method's passes on the CPU."""

import math

import numpy as np

from skiagraph.core.parallel import spread
from skiagraph.core.timing import timed
from skiagraph.terrain.cpu import march
from skiagraph.terrain.ground import Ground
from skiagraph.terrain.sunlight.rays import BLOCK_BITS, Sky, pyramid
from skiagraph.terrain.sunlight.sun import air_table
from skiagraph.terrain.sunlight.sweep import LitSum


class Marcher:
    def __init__(self, ground: Ground) -> None:
        self._heights, self._surface, self._range = ground.heights, ground.surface, ground.height_range
        shapes, self._starts = pyramid(*ground.shape)
        self._maxima = np.empty(self._starts[-1], np.float32)
        source, stride, count = self._heights, 2**BLOCK_BITS, 2**BLOCK_BITS + 1
        with timed("block maxima"):
            for shape, level in zip(shapes, np.split(self._maxima, self._starts[1:-1]), strict=True):
                spread(march.block_maxima, shape[0], source, stride, count, level.reshape(shape))
                source, stride, count = level.reshape(shape), 2, 2
                source.flags.writeable = False

    def cast(self, sky: Sky, out: np.ndarray, tally: LitSum | None) -> None:
        surface = self._surface.rows, self._surface.columns, air_table(), self._surface.fall_per_m2
        summed = (float(tally.weight), float(tally.above)) if tally else (0.0, math.nan)
        arguments = surface, sky, self._heights, self._maxima, self._starts, self._range, summed, out
        chunks = max(4, self._heights.size // 100_000)  # small ranges, so that a cancel is soon heard
        with timed("march cells"):
            spread(march.march_rows, len(self._heights), *arguments, chunks_per_thread=chunks)
