"""Structures that are drawn as closed lines in parallel planes, and their voxels on any grid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from skiagraph.core.progress import report

_FLAT = 0.25  # of a slice: how far a contour may stray from one plane
_WIDEST_STEP_MM = 10


@dataclass(frozen=True)
class Contours:
    names: Mapping[int, str]
    polygons: Mapping[int, Sequence[np.ndarray]]
    """For each label. Each is (corners, 3), in LPS. One inside another is a hole."""

    def _in_grid(self, affine: np.ndarray) -> dict[int, list[np.ndarray]]:
        """With corners as indices (z, y, x)."""
        to_grid = np.linalg.inv(affine)[2::-1]
        return {
            label: [one @ to_grid[:, :3].T + to_grid[:, 3] for one in own]
            for label, own in self.polygons.items()
        }

    def slice_axis(self, affine: np.ndarray) -> int | None:
        """The axis across whose slices they lie, if there is one."""
        strays = np.max(
            [np.ptp(one, axis=0) for own in self._in_grid(affine).values() for one in own], axis=0
        )
        return int(strays.argmin()) if strays.min() < _FLAT else None

    def reaching_outside(self, affine: np.ndarray, shape: tuple[int, ...]) -> list[str]:
        middle = (np.array(shape) - 1) / 2
        placed = self._in_grid(affine).items()
        return [
            self.names[label] for label, own in placed if (abs(np.vstack(own) - middle) > middle + 1.5).any()
        ]

    def layers(self, affine: np.ndarray, shape: tuple[int, ...]) -> tuple[list[np.ndarray], dict[int, int]]:
        """Label volumes in which no two structures overlap, and each label's place among them.

        A voxel belongs to a structure if its centre lies inside the nearest plane's contours.
        """
        axis, placed = self.slice_axis(affine) or 0, self._in_grid(affine)
        heights = {label: np.round([one[:, axis].mean() for one in own], 2) for label, own in placed.items()}
        steps = np.diff(np.unique(np.concatenate([*heights.values()])))
        steps = steps[steps * np.linalg.norm(affine[:3, 2 - axis]) <= _WIDEST_STEP_MM]
        reach = max(np.median(steps) if steps.size > 1 else 1, 1) / 2
        layers, places = [np.zeros(shape, np.min_scalar_type(max(self.names)))], dict[int, int]()
        slices = np.arange(shape[axis])
        for label, own in placed.items():
            report(len(places) / len(placed))
            parts = []
            planes = np.unique(heights[label])
            nearest = planes[abs(slices[:, None] + 1e-3 - planes).argmin(axis=1)]  # of two, the upper
            for index in slices[(nearest - reach <= slices) & (slices < nearest + reach)]:
                flat = [np.delete(own[n], axis, 1) for n in np.flatnonzero(heights[label] == nearest[index])]
                box, inside = _filled(flat, np.delete(shape, axis))
                parts.append(((*box[:axis], index, *box[axis:]), inside))
            free = (n for n, layer in enumerate(layers) if not any(layer[at][on].any() for at, on in parts))
            places[label] = next(free, len(layers))
            layers += [np.zeros(shape, layers[0].dtype)] * (places[label] == len(layers))
            for at, inside in parts:
                layers[places[label]][at][inside] = label
        return layers, places


def _filled(polygons: list[np.ndarray], shape: np.ndarray) -> tuple[tuple[slice, ...], np.ndarray]:
    """The box around them, and its pixels that have an odd number of edges to their left."""
    starts, ends = np.vstack(polygons), np.vstack([np.roll(one, -1, axis=0) for one in polygons])
    low, high = np.ceil([starts.min(axis=0), starts.max(axis=0)]).clip(0, shape).astype(int)
    rows = np.arange(low[0], high[0])[:, None]
    row, edge = np.nonzero((starts[:, 0] <= rows) != (ends[:, 0] <= rows))
    (y0, x0), (y1, x1) = starts[edge].T, ends[edge].T
    column = np.ceil(x0 + (row + low[0] - y0) * (x1 - x0) / (y1 - y0)).clip(low[1], high[1]).astype(int)
    crossings = np.zeros(high - low + (0, 1), bool)
    np.logical_xor.at(crossings, (row, column - low[1]), True)
    return tuple(map(slice, low, high)), np.logical_xor.accumulate(crossings, axis=1)[:, :-1]
