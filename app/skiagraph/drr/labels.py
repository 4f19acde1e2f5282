"""A label volume on the CT's grid, and choosing its structures."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any, Literal

import numpy as np

from skiagraph.core.errors import ParameterError, note
from skiagraph.core.params import Params
from skiagraph.core.progress import report
from skiagraph.volume.model import Volume, contours_of, study_of
from skiagraph.xray.regions import Regions

_MOST_LISTED = 20
_MOST_TRACED = 2**16 - 1


class LabelOptions(Params):
    """How to read a label file, in the words of `load_volume`."""

    spacing: float | tuple[float, float, float] | None = None
    series: int | None = None
    frame: int | None = None
    stack: bool = False
    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    byte_order: Literal["little", "big"] | None = None
    header_bytes: int | None = None


class Labels:
    """A label volume on another volume's grid. Segments that overlap lie in different layers."""

    _layers: tuple[Any, ...]

    def __init__(self, labels: Volume, volume: Volume) -> None:
        self._name = labels.name or "The label volume"
        present = self._take(labels)
        if not np.isfinite(present).all() or (present != np.rint(present)).any():
            raise ParameterError(
                f"{self._name} holds values that are not whole numbers, so they are no labels."
            )
        named = {segment.label: segment.name for segment in labels.segments}
        self.names = {label: named.get(label, "") for label in sorted({*map(int, present), *named} - {0})}
        """Of every label but 0. It is empty where the file gives none."""
        contours, frames = contours_of(labels), {study_of(one).frame for one in (labels, volume)} - {""}
        if contours and len(frames) > 1:
            raise ParameterError(
                f"{self._name} was drawn on another CT: its frame of reference is not the volume's."
            )
        if contours and contours.slice_axis(volume.affine) is not None:
            self._layers = tuple(contours.layers(volume.affine, volume.shape)[0])
        elif labels.shape != volume.shape or not np.allclose(labels.affine, volume.affine, 0, 1e-4):
            to_labels = np.linalg.solve(labels.affine, volume.affine)[:3]
            if not _voxel_for_voxel(to_labels):
                note("The labels lie on another grid than the volume, so each voxel takes the nearest label.")
            self._resample(to_labels, volume.shape)
        if self._is_empty():
            cause = (
                f"The contours of {self._name} lie outside"
                if contours
                else f"{self._name} labels no voxel of"
            )
            raise ParameterError(f"{cause} the volume. Do the two lie in one place?")
        if contours and (outside := contours.reaching_outside(volume.affine, volume.shape)):
            note(f"Contours reach outside the volume, and are cut off there: {_listed(outside)}.")

    def _take(self, labels: Volume) -> np.ndarray:
        """Gives the values that it holds."""
        self._layers = labels.layers
        return np.unique(np.concatenate([np.unique(layer) for layer in self._layers]))

    def _resample(self, to_labels: np.ndarray, shape: tuple[int, ...]) -> None:
        self._layers = tuple(_resampled(layer, to_labels, shape) for layer in self._layers)

    def _is_empty(self) -> bool:
        return not any(layer.any() for layer in self._layers)

    def _regions_of(self, layer: Any) -> Regions:
        return Regions.of(layer, sorted([0, *self.names]))

    @cached_property
    def regions(self) -> list[Regions]:
        if len(self.names) > _MOST_TRACED:
            raise ParameterError(
                f"{self._name} has {len(self.names):,} labels; masks can have {_MOST_TRACED:,}."
            )
        return [self._regions_of(layer) for layer in self._layers]

    def chosen(self, structures: Sequence[int | str] | None) -> list[int]:
        """The labels of these numbers or names, or all but 0."""
        if structures is None:
            return [*self.names]
        return [*dict.fromkeys(label for structure in structures for label in self._labels_of(structure))]

    def names_of(self, structures: Sequence[int | str] | None) -> dict[int, str]:
        return {label: self.names.get(label, "") for label in self.chosen(structures)}

    def kept(
        self,
        isolate: bool,
        structures: Sequence[int | str] | None,
        without: Sequence[int | str],
        within: np.ndarray | None,
    ) -> Any:
        """A mask: the `structures` if it is to `isolate` them, `without` others, and `within` another."""
        masks = self._mask(structures) if isolate else None, ~self._mask(without) if without else None, within
        return reduce(np.logical_and, [mask for mask in masks if mask is not None])

    def _mask(self, structures: Sequence[int | str] | None) -> np.ndarray:
        """The voxels of these labels or names, or of all. Label 0 is where there is no other."""
        if structures is None:
            return np.logical_or.reduce([layer != 0 for layer in self._layers])
        chosen = set(self.chosen(structures))
        mask = ~self._mask(None) if 0 in chosen else np.zeros(self._layers[0].shape, bool)
        for layer in self._layers:
            mask |= np.isin(layer, [*chosen - {0}])
        return mask

    def _labels_of(self, structure: int | str) -> list[int]:
        if found := matching(structure, self.names):
            return found
        held = [f"{label} {name}".rstrip() for label, name in self.names.items()]
        raise ParameterError(f"{self._name} has no label {structure!r}. It has {_listed(held)}.")


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_LISTED]) + ", ..." * (len(names) > _MOST_LISTED)


def matching(structure: int | str, names: dict[int, str]) -> list[int]:
    """The labels that a number or a name, in any case, stands for."""
    if isinstance(structure, int):
        return [structure] if structure == 0 or structure in names else []
    return [label for label, name in names.items() if name and name.casefold() == structure.casefold()]


def _voxel_for_voxel(to_labels: np.ndarray) -> bool:
    """Whether the grids differ only in their extent and in the order of their axes."""
    whole = np.rint(to_labels)
    return np.allclose(to_labels, whole, 0, 1e-3) and abs(whole[:, :3]).sum() == 3


def _resampled(labels: np.ndarray, to_labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    y, x = np.indices(shape[1:])
    plane = np.tensordot(to_labels[:, :2], [x, y], 1)
    counts = np.reshape(labels.shape[::-1], (3, 1, 1))
    voxels = np.zeros(shape, labels.dtype)
    for z, layer in enumerate(voxels):
        index = np.floor(plane + (to_labels[:, 2:] @ (z, 1) + 0.5)[:, None, None]).astype(np.intp)
        inside = ((index >= 0) & (index < counts)).all(axis=0)
        layer[inside] = labels[tuple(index[::-1, inside])]
        report(z / len(voxels))
    return voxels
