"""All that is known of a volume without its voxels. It flows through a pipeline before any work is done."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from skiagraph.core.errors import ParameterError

Kind = Literal["values", "mask", "labels"]
KindChoice = Literal["auto", "values", "mask", "labels"]
Spacing = tuple[float, ...]

MASK, LABELS = np.dtype(np.uint8), np.dtype(np.uint32)
SPOKEN: dict[Kind, str] = {"values": "values", "mask": "a mask", "labels": "labels"}


@dataclass(frozen=True, eq=False)
class Form:
    kind: Kind
    shape: tuple[int, ...]
    dtype: np.dtype
    affine: np.ndarray
    """From (x, y, z) indices to LPS millimetres."""

    @cached_property
    def spacing(self) -> Spacing:
        return tuple(math.hypot(*column) for column in self.affine[:3, 2::-1].T.tolist())

    @property
    def voxel_mm3(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3])))

    def of(self, kind: Kind, dtype: np.dtype) -> Self:
        """On the same grid."""
        same = kind == self.kind and dtype == self.dtype
        return self if same else type(self)(kind, self.shape, dtype, self.affine)

    def regridded(self, shape: tuple[int, ...], first: ArrayLike = 0, step: ArrayLike = 1) -> Self:
        """On a grid whose voxel i lies at `first + i * step` of this one. All are along z, y and x."""
        change = np.eye(4)
        change[[2, 1, 0], [2, 1, 0]], change[2::-1, 3] = step, first
        return replace(self, shape=shape, affine=self.affine @ change)

    def coarsened(self, factor: int) -> Self:
        """Of every `factor`-th voxel."""
        return self.regridded(tuple(-(-length // factor) for length in self.shape), step=factor)


def as_type(voxels: Any, dtype: np.dtype, kind: Kind = "values") -> np.ndarray:
    """C-ordered, and not copied unless it must be. Labels stay exact, or are refused."""
    voxels = np.asarray(voxels)
    with np.errstate(over="ignore", invalid="ignore"):
        converted = np.ascontiguousarray(voxels, dtype)
    if kind == "labels" and not np.can_cast(voxels.dtype, dtype) and (wrong := converted != voxels).any():
        way = (
            "Labels are whole numbers from 0 to 2^32 - 1"
            if dtype == LABELS
            else "Leave the result type at auto"
        )
        raise ParameterError(f"The label {voxels[wrong][0]} does not fit {dtype}. {way}.")
    return converted
