"""Where the patient is, from a coarse sample of the volume."""

from functools import cached_property

import numpy as np

from skiagraph.device import DeviceArray
from skiagraph.drr.presets import Region
from skiagraph.volume.model import Volume

_CELL_MM, _MOST_CELLS = 2.5, 200
_SOLID_HU = -500
_THINNEST_FLESH_MM = 7  # a couch's shell is thinner
_STRAIGHT_MM = 100  # no thin part of a patient is straight for so long
_FLATTEST = 15  # a body's cross-section over the square of its depth; a circle has π
_MOSTLY = 0.85
_LEAST_LUNG_MM3 = 2e5
_MOST_POINTS = 4000


class Anatomy:
    """Its arrays have the axis first that runs most nearly from feet to head."""

    def __init__(self, volume: Volume, hounsfield: bool) -> None:
        spacing, self._shape = np.array(volume.spacing), volume.shape
        size = (spacing * self._shape).max()
        cell = np.clip(_CELL_MM, size / _MOST_CELLS, size / 32)
        self._strides = np.maximum(np.rint(cell / spacing), 1).astype(int)
        self._picked = [
            np.minimum(np.arange(0, count, stride) + stride // 2, count - 1)
            for count, stride in zip(self._shape, self._strides, strict=True)
        ]
        self._upright = 2 - int(abs(np.linalg.inv(volume.affine[:3, :3])[:, 2]).argmax())
        self._affine, self._cell_mm = volume.affine, (spacing * self._strides)[self._order]
        with np.errstate(over="ignore"):
            self._values = np.nan_to_num(
                self._sampled(volume.data).astype(np.float32), False, *[-1000 * hounsfield] * 3
            )
        low, high = (-1000, 0) if hounsfield else (self._values.min(), np.quantile(self._values, 0.999))
        self._air = low
        self._solid = self._values > (_SOLID_HU if hounsfield else low + 0.15 * (high - low))
        if not self._solid.any():
            self._solid[...] = True

    @property
    def _order(self) -> list[int]:
        return [self._upright, *(axis for axis in range(3) if axis != self._upright)]

    def _sampled(self, voxels: np.ndarray | DeviceArray) -> np.ndarray:
        if isinstance(voxels, DeviceArray):
            from skiagraph.xray.cuda.regions import picked

            terms = [*map(np.outer, self._picked[::-1], np.eye(3))]
            return picked(voxels, terms).download().transpose(self._order)
        return voxels[np.ix_(*self._picked)].transpose(self._order)

    def _places(self, cells: np.ndarray) -> np.ndarray:
        """In LPS, of cells given as (3, n)."""
        indices = [
            picked[own] for picked, own in zip(self._picked, cells[np.argsort(self._order)], strict=True)
        ]
        return np.transpose(indices[::-1]) @ self._affine[:3, :3].T + self._affine[:3, 3]

    def _cells(self, mm: float) -> list[int]:
        return np.maximum(np.rint(mm / self._cell_mm), 1).astype(int).tolist()

    @cached_property
    def _body(self) -> np.ndarray:
        """What is solid, but for the couch: that is thin or flat, and the same from slice to slice."""
        from scipy import ndimage

        def opened(mask: np.ndarray, box: list[int]) -> np.ndarray:
            return ndimage.grey_opening(mask, [side | 1 for side in box], mode="nearest")

        thick = opened(self._solid, [1, *self._cells(_THINNEST_FLESH_MM)[1:]])
        parts, count = ndimage.label(thick)
        flesh = np.zeros(count + 1, bool)
        for number, box in enumerate(ndimage.find_objects(parts), 1):
            own = parts[box] == number
            widest = np.pad(own[own.sum(axis=(1, 2)).argmax()], 1)
            depth = ndimage.distance_transform_edt(widest, self._cell_mm[1:]).max()
            compact = widest.sum() * self._cell_mm[1:].prod() < _FLATTEST * depth**2
            flesh[number] = (compact and depth > _THINNEST_FLESH_MM) or own.sum() > thick.sum() / 2
        core = flesh[parts]
        thin = ndimage.maximum_filter(self._solid & ~core, (1, 3, 3))
        rails = opened(thin, [self._cells(_STRAIGHT_MM)[0], 1, 1]) & ~core
        parts, count = ndimage.label(self._solid & ~rails, np.ones((3, 3, 3)))
        sizes = np.bincount(parts.ravel())
        sizes[0] = 0
        kept = sizes > sizes.max() / 10
        kept[parts[core]] = True
        body = kept[parts] if count else self._solid
        if (
            core.sum() < _MOSTLY * body.sum() or not (rails & self._solid).any()
        ):  # a dry skull is thin all over
            return body
        # What is thin and lies between the flesh and the couch is bedding.
        down = np.subtract(*(ndimage.center_of_mass(one.any(axis=0)) for one in (rails & self._solid, core)))
        axis, near = 1 + int(abs(down).argmax()), ndimage.maximum_filter(core, 3)
        way = (slice(None),) * axis + (slice(None, None, 1 if down[axis - 1] > 0 else -1),)
        return body & (_between(near, axis) | ~np.logical_or.accumulate(near[way], axis)[way])

    def without_couch(self) -> np.ndarray:
        """Which voxels are the patient's: those near the body, or between two parts of it in a slice."""
        from scipy import ndimage

        near = ndimage.maximum_filter(self._body, 3)
        mask = (_between(near, 1) | _between(near, 2)).transpose(np.argsort(self._order))
        for axis in (2, 1, 0):
            mask = mask.take(np.arange(self._shape[axis]) // self._strides[axis], axis)
        return mask

    def _outline(self, mask: np.ndarray) -> np.ndarray:
        """Some points of its surface."""
        from scipy import ndimage

        cells = np.array(np.nonzero(mask & ~ndimage.minimum_filter(mask, 3, mode="constant")))
        chosen = np.random.default_rng(0).permutation(cells.shape[1])[:_MOST_POINTS]
        return self._places(cells[:, chosen])

    @cached_property
    def skin(self) -> np.ndarray:
        return self._outline(_between(self._body, 1) | _between(self._body, 2))

    @cached_property
    def _lungs(self) -> np.ndarray | None:
        from scipy import ndimage

        gas = ~self._solid & _between(self._body, 1) & _between(self._body, 2)
        wide = ndimage.grey_opening(gas, (1, *self._cells(25)[1:]))
        parts = ndimage.label(gas)[0]
        sizes = np.bincount(parts[wide], minlength=parts.max() + 1) * self._cell_mm.prod()
        sizes[0] = 0
        if sizes.max() < _LEAST_LUNG_MM3:
            return None
        lungs = (sizes > sizes.max() / 4)[parts]
        top = self._places(np.array(np.nonzero(lungs & wide)))[:, 2].max()  # above it is only the windpipe
        return np.minimum(self._outline(lungs), (np.inf, np.inf, top + 5))

    def points_of(self, region: Region) -> np.ndarray:
        """Points in LPS that the field should cover. Where there are no lungs, that is the whole body."""
        if region == "lungs" and self._lungs is not None:
            return self._lungs
        if region != "spine":
            return self.skin
        low, high = np.quantile(self.skin, (0.01, 0.99), axis=0)
        spine, reach = low + (high - low) * (0.5, 0.68, 0.5), 0.33 * (high[1] - low[1])
        return self.skin.clip(spine - (reach, reach, np.inf), spine + (reach, reach, np.inf))  # noqa: RUF005

    def masses(self, kept: np.ndarray | DeviceArray | None, crop: np.ndarray) -> np.ndarray:
        """The matter as a few hundred points: rows of x, y, z and mass."""
        inside = [
            (low <= picked) & (picked < high)
            for picked, (low, high) in zip(self._picked, crop.T[::-1], strict=True)
        ]
        within = (inside[0][:, None, None] & inside[1][:, None] & inside[2]).transpose(self._order)
        mass = (
            (self._values - self._air).clip(0, 1e30)
            * within
            * (True if kept is None else self._sampled(kept))
        )
        cells = np.array(np.nonzero(mass))
        blocks = np.ravel_multi_index(tuple(cells * 8 // np.array(mass.shape)[:, None]), (8, 8, 8))
        moments = np.column_stack([self._places(cells), np.ones(len(blocks))]).T * mass[mass > 0]
        sums = np.array([np.bincount(blocks, one, 1) for one in moments])
        sums = sums[:, sums[3] > 0]
        return np.vstack([sums[:3] / sums[3], sums[3]]).T


def _between(mask: np.ndarray, axis: int) -> np.ndarray:
    before = np.logical_or.accumulate(mask, axis)
    return before & np.flip(np.logical_or.accumulate(np.flip(mask, axis), axis), axis)
