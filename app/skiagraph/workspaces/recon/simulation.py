"""A scan of a volume, made of its radiographs."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skiagraph.core.errors import ParameterError
from skiagraph.core.params import specs
from skiagraph.core.render import Backend, BackendChoice
from skiagraph.drr import Projector
from skiagraph.drr.params import DrrParams
from skiagraph.recon.scan import MOST_PIXELS, MOST_VIEWS, Scan
from skiagraph.volume.model import Volume
from skiagraph.volume.phantom import head_phantom
from skiagraph.xray.rays import Views

_FIXED = "angle", "geometry", "preset", "projection", "quantity", "processed", "masks"


def scan_volume(
    volume: Volume | ArrayLike,
    views: int = 360,
    arc: float = 360,
    *,
    labels: Volume | ArrayLike | None = None,
    backend: BackendChoice = "auto",
    on_device: bool = False,
    **options: Any,
) -> Scan:
    """Simulate a CT scan: so many radiographs, evenly over an arc in degrees, for `recon.reconstruct`.

    The options are those of `drr.project` for the source, the detector, the beam and the noise. Without a
    `size`, the detector has about a pixel for each voxel, up to 512 along a side.
    """
    volume = volume if isinstance(volume, Volume) else Volume(volume)
    if fixed := [name for name in _FIXED if name in options]:
        raise ParameterError(f"A scan is of line integrals from all around, so it takes no {fixed[0]}.")
    if not (isinstance(views, int | np.integer) and 1 <= views <= MOST_VIEWS):
        raise ParameterError(f"A scan has from 1 to {MOST_VIEWS:,} views, not {views!r}.")
    poses: dict[str, Any] = {
        "size": _detector_for(volume, 512),
        **options,
        "angle": np.arange(views) * (arc / views),
    }
    with Projector(volume, labels=labels, backend=backend) as projector:
        geometry = Views.of(projector.views(**poses))
        if max(geometry.rows, geometry.columns) > MOST_PIXELS:
            raise ParameterError(f"A scan's pictures can have {MOST_PIXELS:,} pixels along a side.")
        pictures: Any = projector.project_many(on_device=on_device, **poses)  # type: ignore[call-overload]
        water = projector.water_per_mm(**poses | {"angle": 0})
    return Scan(pictures, geometry, logged=True, water=water, name=f"{volume.name}, scanned".lstrip(", "))


def scan_as_shown(volume: Volume, params: DrrParams, labels: Volume | None, backend: Backend) -> Scan:
    """With a radiograph's values, beam and noise. The detector is fitted, so that nothing is cut off."""
    groups = "Values", "Beam", "Scatter, noise and blur", "Region", "Structures"
    named = (
        "filtration",
        "spectrum",
        "structures",
        "materials",
        "beam",
        "source_to_axis",
        "source_to_detector",
    )
    xray = params.model_copy(update={"projection": "xray"})
    options = {
        name: getattr(params, name)
        for name, spec in specs(DrrParams).items()
        if (spec.group in groups or name in named) and not (spec.input or spec.view_only)
        if getattr(params, name) != spec.default and (spec.only is None or spec.only.test(xray))
    }
    if params.preset:  # a room's distances are those of a patient who stands at the detector
        options = {name: value for name, value in options.items() if not name.startswith("source_to")}
    size = _detector_for(volume, 512 if backend == "cuda" else 256)
    views = min(max(180 * round(size[0] / 180), 180), 720)
    return scan_volume(
        volume, views, labels=labels, backend=backend, on_device=backend == "cuda", size=size, **options
    )


def _detector_for(volume: Volume, most: int) -> tuple[int, int]:
    """Columns and rows, in the proportions of the cylinder that the volume sweeps."""
    x, y, z = abs(volume.affine[:3, :3]) @ volume.shape[::-1]
    sides = np.array([np.hypot(x, y), 1.15 * z]) / min(volume.spacing)
    columns, rows = np.maximum(8, np.ceil(sides * min(1, most / sides.max()) / 2).astype(int) * 2).tolist()
    return columns, rows


@cache
def sample() -> Scan:
    """The head, as a small cone-beam machine would see it."""
    machine: dict[str, Any] = {
        "size": (176, 176),
        "pixel_pitch": 2.1,
        "kvp": 100,
        "photons": 200_000,
        "seed": 1,
    }
    return scan_volume(head_phantom(), 180, **machine)
