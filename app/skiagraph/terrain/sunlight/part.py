"""A part of a map's surface, under the whole map's suns, so that a tile gets the whole map's values."""

from dataclasses import dataclass, field

import numpy as np

from skiagraph.terrain.sunlight.rays import Sky
from skiagraph.terrain.sunlight.surface import Seen, Surface
from skiagraph.terrain.sunlight.sweep import LINES_PER_LANE, Sun, Sweep, sweep_of


@dataclass(frozen=True, eq=False)
class Part(Surface):
    whole: Surface = field(kw_only=True)
    corner: tuple[int, int] = field(kw_only=True)
    """The whole's row and column of its first cell."""

    @classmethod
    def of(cls, whole: Surface, rows: slice, columns: slice) -> "Part":
        shape, corner = (rows.stop - rows.start, columns.stop - columns.start), (rows.start, columns.start)
        part = cls(shape, whole.row_cell_size_m[rows], *whole.curvature, whole=whole, corner=corner)
        vars(part).update(
            {name: getattr(whole, name) for name in ("cell_size_m", "span", "has_parallel_rays")}
        )
        vars(part).update(rows=whole.rows[rows], columns=whole.columns[columns])
        return part

    @property
    def centre(self) -> tuple[float, float]:
        row, column = np.subtract(self.whole.centre, self.corner).tolist()
        return row, column

    def sky(self, sun: Sun, seen: Seen) -> Sky:
        sky = self.whole.sky(sun, seen)
        return sky._replace(base=sky.base + sky.per_row * self.corner[0] + sky.per_column * self.corner[1])

    def sweep(self, sun: Sun, sky: Sky) -> Sweep:
        """Along the whole's own lines."""
        (top, left), own = self.corner, sweep_of(self.shape, self.cell_size_m, sun)
        whole = self.whole.sweep(sun, sky._replace(base=sky.base - sky.per_row * top - sky.per_column * left))
        first = np.add(divmod(own.origin, self.shape[1]), self.corner) - divmod(
            whole.origin, self.whole.shape[1]
        )
        step, lane = abs(first)[:: 1 if own.lanes_are_columns else -1].tolist()
        along, aside = step + (own.steps - whole.steps) / 2, lane + (own.lanes - whole.lanes) / 2
        sink = whole.sink + 2 * whole.bow * along + whole.tilt * (aside + along * own.drift)
        return own._replace(
            sink=sink, bow=whole.bow, tilt=whole.tilt, phase=step * own.drift % (1 / LINES_PER_LANE)
        )
