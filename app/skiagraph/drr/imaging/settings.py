"""From the parameters to what the chain needs."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import get_args

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.drr.imaging.chain import Imaging, Processing
from skiagraph.drr.labels import Labels
from skiagraph.drr.params import DrrParams
from skiagraph.drr.physics.beam import GRID_PRIMARY_SHARE, Beam, beam, scatter_amplitudes, tube
from skiagraph.drr.physics.materials import CT_KEV, Substance
from skiagraph.drr.physics.spectrum import Spectrum
from skiagraph.xray.rays import Views

_SIGMAS_IN_FWHM = 2 * math.sqrt(2 * math.log(2))
_MOST_PHOTONS = 1e15


def needs_chain(params: DrrParams, hounsfield: bool) -> bool:
    """Otherwise one sum a ray is enough, and the kernel that traces it makes the pixel."""
    of_any = params.processed or params.field_size or params.focal_spot or params.detector_blur
    of_ct = params.has_spectrum or (params.energy and params.split_bone) or params.scatter or params.materials
    return bool(of_any or (params.electronic_noise and params.noise) or (hounsfield and of_ct))


def spectrum_of(params: DrrParams) -> Spectrum:
    if params.spectrum:
        return params.spectrum
    return tube(params.kvp, params.filtration) if params.kvp else _line(params.energy or CT_KEV)


@lru_cache(maxsize=8)
def _line(kev: float) -> Spectrum:
    return Spectrum(kev=(kev,), photons=(1,))


def inset_of(params: DrrParams, views: Views) -> tuple[int, int]:
    """The rows and the columns that the collimator covers at each edge."""
    if params.field_size is None or params.projection != "xray":
        return 0, 0
    counts = np.array([views.columns, views.rows])
    columns, rows = np.rint((counts - params.field_size / views.pitch[0]) / 2).clip(0, (counts - 1) // 2)
    return int(rows), int(columns)


def imaging_of(
    params: DrrParams,
    views: Views,
    isocentre: np.ndarray,
    labels: Labels | None,
    masses: Callable[[], np.ndarray],
    raw: tuple[float, float] | None,
) -> Imaging:
    """`raw` is for raw values: the attenuation of 1, and what a line integral of 1 comes out as."""
    spectrum, (*_, centre, source) = spectrum_of(params), views.vectors[0]
    to_detector = math.dist(centre, source)
    to_axis = (isocentre - source) @ (centre - source) / to_detector
    enlarged = 0 if views.parallel[0] or to_axis <= 0 else abs(to_detector / to_axis - 1)
    photons = params.noise.get("photons", 0.0)
    if "mas" in params.noise and not raw:
        photons = (
            params.noise["mas"] * sum(spectrum.photons) * views.pitch[0].prod() * (1000 / to_detector) ** 2
        )
    scatter = None
    if params.scatter and not raw:
        distance = math.inf if views.parallel[0] else float(f"{to_detector:.3g}")
        scatter = scatter_amplitudes(spectrum, params.detector, params.grid_ratio, distance), masses()
        photons *= GRID_PRIMARY_SHARE if params.grid_ratio else 1
    return Imaging(
        Beam.plain(raw[0]) if raw else beam(spectrum, params.detector, params.iodine),
        not raw and params.split_bone and (params.has_spectrum or params.energy is not None),
        {} if raw else _substances(params, labels),
        inset_of(params, views),
        1.0 if params.processed else 0.0 if params.quantity == "intensity" else raw[1] if raw else 1.0,
        scatter,
        float(min(photons, _MOST_PHOTONS)),
        params.electronic_noise,
        params.focal_spot / _SIGMAS_IN_FWHM * float(enlarged),
        params.detector_blur,
        Processing(params.detail, params.equalisation, params.marker) if params.processed else None,
    )


def _substances(params: DrrParams, labels: Labels | None) -> dict[int, int]:
    if not params.materials:
        return {}
    if labels is None:
        raise ParameterError("Materials are given to the structures of a label volume, and none was given.")
    places = get_args(Substance).index
    return {
        label: places(name) for structure, name in params.materials for label in labels.chosen([structure])
    }
