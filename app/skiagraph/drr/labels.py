"""Choosing voxels by a label volume."""

from typing import Self

import numpy as np

from skiagraph.core.errors import ParameterError, note
from skiagraph.core.progress import report
from skiagraph.volume.model import Volume


class Labels:
    """A label volume on another volume's grid."""

    def __init__(self, labels: Volume, volume: Volume) -> None:
        self._name = labels.name or "The label volume"
        present = np.unique(labels.data)
        if not np.isfinite(present).all() or (present != np.rint(present)).any():
            raise ParameterError(
                f"{self._name} holds values that are not whole numbers, so they are no labels."
            )
        self.present = tuple(int(label) for label in present if label)
        same_grid = labels.shape == volume.shape and np.allclose(labels.affine, volume.affine, 0, 1e-4)
        self._voxels = labels.data if same_grid else _resampled(labels, volume)
        if not self._voxels.any():
            raise ParameterError(f"{self._name} labels no voxel of the volume. Do the two lie in one place?")

    @classmethod
    def load(cls, path: str, volume: Volume) -> Self:
        from skiagraph.volume import load_volume

        return cls(load_volume(path), volume)

    def mask(self, structures: tuple[int, ...] | None) -> np.ndarray:
        if structures is None:
            return self._voxels != 0
        if missing := sorted(set(structures) - {0, *self.present}):
            held = ", ".join(map(str, self.present[:20])) + (", ..." if len(self.present) > 20 else "")
            raise ParameterError(f"{self._name} has no label {missing[0]}. It has {held}.")
        return np.isin(self._voxels, structures)


def _resampled(labels: Volume, volume: Volume) -> np.ndarray:
    note("The labels lie on another grid than the volume, so each voxel takes the nearest label.")
    to_labels = np.linalg.solve(labels.affine, volume.affine)[:3]
    y, x = np.indices(volume.shape[1:])
    plane = np.tensordot(to_labels[:, :2], [x, y], 1)
    counts = np.reshape(labels.shape[::-1], (3, 1, 1))
    voxels = np.zeros(volume.shape, labels.dtype)
    for z, layer in enumerate(voxels):
        index = np.floor(plane + (to_labels[:, 2:] @ (z, 1) + 0.5)[:, None, None]).astype(np.intp)
        inside = ((index >= 0) & (index < counts)).all(axis=0)
        layer[inside] = labels.data[tuple(index[::-1, inside])]
        report(z / len(voxels))
    return voxels
