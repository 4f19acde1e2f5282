"""A radiograph with its derivatives by pose."""

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.device import DeviceArray, synchronize
from skiagraph.drr.imaging.settings import needs_chain
from skiagraph.drr.params import DrrParams
from skiagraph.drr.renderer import DrrRenderer, gain_of
from skiagraph.xray.rays import Rays, Views, ray_motions


def differentiate(
    renderer: DrrRenderer, params: DrrParams, views: Views, into: np.ndarray | DeviceArray | None = None
) -> np.ndarray | DeviceArray:
    """(7, views, rows, columns): in the back end's array that is given, or else on the host."""
    material = renderer.use(params)
    plain = (params.method, params.projection, params.quantity) == ("joseph", "xray", "integral")
    if not plain or params.noise or needs_chain(params, material.hounsfield):
        raise ParameterError(
            "Derivatives are of the plain line integral by joseph, with no spectrum, noise or processing."
        )
    densities = renderer.densities()
    pictures = (
        renderer.stages.array("derivatives", (7, len(views), views.rows, views.columns))
        if into is None
        else into
    )
    rays, motions = (
        Rays.of(views, densities.affine, densities.shape),
        ray_motions(densities.affine, renderer.gantry.centre),
    )
    densities.differentiate(pictures, rays, motions, gain_of(params, material))
    if isinstance(into, DeviceArray):
        synchronize()
    return renderer.stages.on_host(pictures) if into is None else into
