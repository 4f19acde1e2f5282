"""What lies under the pointer in the last frame, and where an object lies. Indices are the volume's."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from skiagraph.core.render import Picture
from skiagraph.filters.forms import LABELS
from skiagraph.filters.operations import A
from skiagraph.filters.view.filtering import Filtering
from skiagraph.filters.view.overlay import nearest_voxel


class Picking(Filtering[A]):
    _hits: A
    """A `HIT` for each pixel of the 3D view."""

    @property
    @abstractmethod
    def _traced(self) -> Picture | None:
        """The 3D view's last picture, if it shows objects."""

    def values_at(self, index: tuple[int, ...]) -> tuple[float, float]:
        """The original and the result, which is NaN outside a crop."""
        source = self.before if self._labels_before is None else self._labels_before
        places = (source, self._whole.flat_at(index)), (self.after, self._placing.flat_at(index))
        before, after = (math.nan if at is None else float(self._fetch(one, at, 1)[0]) for one, at in places)
        return before, after

    @property
    def _shows_labels(self) -> bool:
        """Not after a cancelled frame, nor after a draft whose numbers will not last."""
        return self.after.dtype == LABELS and self._level is self.full

    def label_at(self, index: tuple[int, ...]) -> int:
        flat = self._placing.flat_at(index) if self._shows_labels else None
        return 0 if flat is None else int(self._fetch(self.after, flat, 1)[0])

    def seen_at(self, x: float, y: float) -> tuple[int, tuple[int, ...]] | None:
        """The object at a place in the 3D view, with a voxel of it."""
        picture = self._traced
        if not (picture and picture.region and self._shows_labels):
            return None
        left, top, width, height = picture.region
        row, column = (y - top) / height * picture.rows, (x - left) / width * picture.columns
        if not (0 <= row < picture.rows and 0 <= column < picture.columns):
            return None
        flat = int(self._fetch(self._hits, int(row) * picture.columns + int(column), 1)["voxel"][0])
        if not 0 <= flat < self.after.size:
            return None
        index = self._placing.index_of(np.unravel_index(flat, self.after.shape), self.volume.shape)
        return int(self._fetch(self.after, flat, 1)[0]), index

    def voxel_in(self, label: int, centroid_mm: Sequence[float], planes: range) -> tuple[int, ...] | None:
        """One near the centroid, which itself may lie outside a ring or a bent object."""
        result = self._plan.result
        if self._level is not self.full or (self.after.shape, self.after.dtype) != (
            result.shape,
            result.dtype,
        ):
            return None
        centre = np.linalg.solve(result.affine, [*centroid_mm, 1])[2::-1]
        depth, rows, columns = self.after.shape
        for z in sorted(range(depth)[planes.start : planes.stop], key=lambda z: abs(z - centre[0])):
            plane = self._fetch(self.after, z * rows * columns, rows * columns).reshape(rows, columns)
            if found := nearest_voxel(plane, label, centre[1:]):
                return self._placing.index_of((z, *found), self.volume.shape)
        return None
