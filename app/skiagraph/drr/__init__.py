"""Digitally reconstructed radiographs."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skiagraph.core.render import BackendChoice
from skiagraph.device import choose_backend
from skiagraph.drr.engine import renderer
from skiagraph.drr.gantry import Gantry
from skiagraph.drr.geometry import Geometry
from skiagraph.drr.params import DrrParams, Method
from skiagraph.volume.model import Volume

__all__ = ["Geometry", "project", "view"]


def project(
    volume: Volume | ArrayLike,
    *,
    method: Method = "joseph",
    backend: BackendChoice = "auto",
    labels: Volume | ArrayLike | None = None,
    structures: Iterable[int] | None = None,
    **options: Any,
) -> np.ndarray:
    """A radiograph as float32 (rows, columns): by default the line integrals of a 1024 x 1024 AP view.

    The options of the view are `angle`, `tilt`, `roll`, `translation`, `isocentre`, `beam`, `source_to_axis`,
    `source_to_detector`, `size`, `pixel_pitch` and `detector_offset`, or else one `geometry`. Those of the
    physics are `values`, `threshold`, `energy`, `bone_gain`, `raw_scale`, `projection`, `quantity`,
    `photons` and `seed`. `crop_x`, `crop_y`, `crop_z`, and `labels` with `structures`, pick a part.
    """
    params = DrrParams.given(method=method, structures=structures, **options)
    volume = _as_volume(volume)
    if not (labels is None or isinstance(labels, Volume)):
        labels = Volume(labels, affine=volume.affine)
    with renderer(volume, choose_backend(backend), labels) as projector:
        return projector.result(params)


def view(volume: Volume | ArrayLike, **options: Any) -> Geometry:
    """Where `project` puts the source and the detector with these options."""
    return Gantry(_as_volume(volume)).place(DrrParams.given(**options))


def _as_volume(volume: Volume | ArrayLike) -> Volume:
    return volume if isinstance(volume, Volume) else Volume(volume)
