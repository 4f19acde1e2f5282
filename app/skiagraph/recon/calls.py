"""The calls that scripts make."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skiagraph.core.errors import ParameterError
from skiagraph.core.render import Backend, BackendChoice
from skiagraph.device import DeviceArray, choose_backend, synchronize
from skiagraph.device.exchange import borrow, is_on_gpu
from skiagraph.recon.backends import operations
from skiagraph.recon.contract import Array
from skiagraph.recon.fdk import filtered_back_projection
from skiagraph.recon.iterative import Solver
from skiagraph.recon.params import ReconParams
from skiagraph.recon.plan import Plan, plan_for
from skiagraph.recon.scan import MOST_PIXELS, MOST_VIEWS, Scan
from skiagraph.volume.model import Volume, resident, with_voxels
from skiagraph.xray.geometry import Geometry, numbers
from skiagraph.xray.rays import Views


def reconstruct(
    scan: Scan | ArrayLike,
    geometries: Sequence[Geometry] | None = None,
    *,
    backend: BackendChoice = "auto",
    on_device: bool = False,
    **options: Any,
) -> Volume:
    """A volume of attenuation per mm, on a grid that is centred on the scan's axis.

    `scan` is what `load_scan` gives, or line integrals (views, rows, columns) with one of `geometries` for
    each view.

    Method: `method` is "fdk" (Feldkamp 1984), with a `filter`; or "sirt", "cgls" or "tv", with `iterations`,
        `smoothing` and `nonnegative`.
    Axis: `centre` in pixels from 0, `tilt` in degrees, `axis`, `sense` and `mirrored`. `findings` gives what
        is taken without them.
    Corrections: `rings`, `hardening`, `outliers` and `padding`.
    Volume: `shape` (z, y, x); `spacing` in mm, as one number or (z, y, x); `offset` (x, y, z) in mm;
        `binning`; `hounsfield` with `water` per mm; and `memory_bytes`, beyond which it goes in slabs.

    `on_device` leaves the voxels on the GPU, where the filters and the DRR take them from.
    """
    params, backend = _params(options), choose_backend(backend, on_device=on_device)
    volume = made(plan_for(_as_scan(scan, geometries), params), backend, keep=on_device)[0]
    return with_voxels(volume, DeviceArray.of(volume.data)) if on_device and not resident(volume) else volume


def findings(
    scan: Scan | ArrayLike, geometries: Sequence[Geometry] | None = None, **options: Any
) -> dict[str, Any]:
    """What `reconstruct` takes with these options: "centre", "tilt", "axis", "sense", "shape" and more.

    "found" names those that were found in the pictures.
    """
    return plan_for(_as_scan(scan, geometries), _params(options)).facts


def made(plan: Plan, backend: Backend, *, keep: bool = False) -> tuple[Volume, list[float]]:
    """The volume, and the residuals on the way. With `keep`, one that was made on the card stays there."""
    solver = Solver(plan, backend) if plan.params.iterates else None
    voxels = solver.finish() if solver else filtered_back_projection(plan, backend)
    if backend == "cuda":
        synchronize()  # the pictures may be another library's
    return volume_of(plan, voxels, keep), solver.residuals if solver else []


def volume_of(plan: Plan, per_mm: Array, keep: bool) -> Volume:
    on_card = isinstance(per_mm, DeviceArray)
    voxels = plan.in_units(operations("cuda" if on_card else "cpu"), per_mm)
    return plan.volume(voxels.download() if on_card and not keep else voxels)


def _params(options: dict[str, Any]) -> ReconParams:
    if np.ndim(options.get("spacing", 1)):
        sides = numbers(options["spacing"], "spacing")
        if sides.shape != (3,) or sides[1] != sides[2]:
            raise ParameterError(
                f"spacing is one number, or (z, y, x) with y equal to x; not {options['spacing']}."
            )
        options = options | {"slice_spacing": sides[0], "spacing": sides[2]}
    params = ReconParams.create(**options)
    params.check_effect(options)
    return params


def _as_scan(given: Any, geometries: Sequence[Geometry] | None) -> Scan:
    if isinstance(given, Scan) and geometries is None:
        return given
    if isinstance(given, Scan) or not (
        geometries is not None and all(isinstance(one, Geometry) for one in geometries)
    ):
        raise ParameterError(
            "Give what load_scan gives, or else line integrals with a Geometry for each view."
        )
    pictures: Any = (
        borrow(given)
        if is_on_gpu(given)
        else given
        if isinstance(given, np.ndarray)
        else numbers(given, "Line integrals")
    )
    if len(pictures.shape) != 3 or pictures.dtype.kind not in "iuf" or not pictures.size:
        raise ParameterError(
            "Line integrals are real numbers as (views, rows, columns), "
            f"not {pictures.dtype} of shape {pictures.shape}."
        )
    if pictures.shape[0] != len(geometries):
        raise ParameterError(f"There are {pictures.shape[0]:,} pictures, but {len(geometries):,} geometries.")
    if pictures.shape[0] > MOST_VIEWS or max(pictures.shape[1:]) > MOST_PIXELS:
        raise ParameterError(f"A scan can have {MOST_VIEWS:,} views, of {MOST_PIXELS:,} pixels along a side.")
    views = Views.of(geometries)
    if views.shape != pictures.shape:
        raise ParameterError(
            "The pictures have {} rows and {} columns, but the geometries {} and {}.".format(
                *pictures.shape[1:], *views.shape[1:]
            )
        )
    return Scan(pictures, views, logged=True)
