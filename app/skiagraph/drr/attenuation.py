"""From stored values to the density that rays add up."""

from dataclasses import dataclass

import numpy as np

from skiagraph.drr.params import DrrParams
from skiagraph.volume.model import Volume, require_units

AIR_HU = -1000.0
OF_DENSITIES = "values", "threshold", "bone_gain", "crop_x", "crop_y", "crop_z", "remove_couch", "structures"
"""The options that choose what is projected."""


def crop_of(volume: Volume, params: DrrParams) -> tuple[tuple[int, int], ...]:
    shares = params.crop_x, params.crop_y, params.crop_z
    return tuple((round(a * n), round(b * n)) for (a, b), n in zip(shares, volume.shape[::-1], strict=True))


def crop_box(crop: tuple[tuple[int, int], ...]) -> np.ndarray:
    """Its lowest and its highest corner."""
    return np.array(crop, float).T.copy()


@dataclass(frozen=True)
class Material:
    """All that decides a voxel's density: HU + 1000 for CT, so that air is 0, and otherwise the value.

    Voxels are converted before they are interpolated. Those cropped, unlabelled or not finite have density 0.
    """

    hounsfield: bool
    threshold: float
    bone_gain: float
    crop: tuple[tuple[int, int], ...]
    """The first voxel kept and the first dropped, along x, y and z."""
    isolate: bool
    structures: tuple[int | str, ...] | None
    """Those that are isolated."""
    metal: tuple[int | str, ...]
    """Structures whose tissue is replaced."""
    remove_couch: bool

    @classmethod
    def of(cls, volume: Volume, params: DrrParams) -> "Material":
        if params.values == "auto":
            require_units(volume)
        hounsfield = volume.hounsfield if params.values == "auto" else params.values == "hu"
        threshold = float(np.finfo(np.float32).min) if params.threshold is None else params.threshold
        return cls(
            hounsfield,
            max(threshold, AIR_HU) if hounsfield else threshold,
            params.bone_gain if hounsfield and params.projection == "xray" else 1.0,
            crop_of(volume, params),
            params.isolate,
            params.structures if params.isolate else None,
            tuple(structure for structure, substance in params.materials if substance != "iodine")
            if hounsfield and params.projection == "xray"
            else (),
            params.remove_couch,
        )

    @property
    def air(self) -> float:
        """The value that has no density."""
        return AIR_HU if self.hounsfield else 0.0
