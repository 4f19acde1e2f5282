"""A spectrum and a detector, reduced to the few energy bins that each pixel sums."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, get_args

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.drr.physics.materials import CT_KEV, CT_WATER_PER_MM, Substance, per_mm, table
from skiagraph.drr.physics.spectrum import Filtration, Spectrum, lit_bins

Detector = Literal["energy", "counting", "csi"]

BINS = 32
PATHS = 2 + len(get_args(Substance))
"""What is summed along a ray: density, its excess over `KNEE`, and the length in each substance."""
KNEE = 1060.0
"""The density of the densest soft tissue. From there a voxel blends into cortical bone, and goes on."""
GRID_PRIMARY_SHARE = 0.7

_CSI_MM = 0.6
_BONE_MM = 1, 8, 40, 150  # stand for thin and thick patients
_IODINE_EDGE_KEV = 33.169


@dataclass(frozen=True, eq=False)
class Beam:
    attenuation: np.ndarray
    """(PATHS, bins). A ray's sums times these give its line integral in each bin."""
    signal: np.ndarray
    """Each bin's share of the open beam's signal."""
    variance: np.ndarray
    """What each adds to that share's variance, if one photon is aimed at the pixel."""
    detected: float = 1.0
    """The share of the open beam's photons that the detector stops."""

    @classmethod
    def plain(cls, per_density: float) -> "Beam":
        return cls(per_density * np.eye(PATHS, 1), np.ones(1), np.ones(1))

    def line_integrals(self, sums: np.ndarray) -> np.ndarray:
        """Of a few rays, whose sums are (paths, rays)."""
        each = self.attenuation[: len(sums)].T @ sums
        return -np.logaddexp.reduce(np.log(self.signal)[:, None] - each)


@lru_cache(maxsize=8)
def tube(kvp: float, filtration: Filtration) -> Spectrum:
    return Spectrum.tube(kvp, filtration)


def _response(detector: Detector, kev: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chance that a photon is detected, and the signal that it then gives."""
    chance = -np.expm1(-_CSI_MM * per_mm("CsI", kev)) if detector == "csi" else np.ones_like(kev)
    return chance, np.ones_like(kev) if detector == "counting" else kev


@lru_cache(maxsize=8)
def beam(spectrum: Spectrum, detector: Detector, iodine_mg_ml: float) -> Beam:
    kev, photons = lit_bins(spectrum)
    chance, pulse = _response(detector, kev)
    detected = photons * chance / photons.sum()
    signal = detected * pulse / (detected @ pulse)
    water, bone = per_mm("water", kev), per_mm("bone", kev)
    # Each unit of excess puts bone in the place of soft tissue, and leaves the density as it is at `CT_KEV`.
    cortical = 1000 * per_mm("bone", CT_KEV) / CT_WATER_PER_MM
    paths = [water / 1000, (bone - water * cortical / 1000) / (cortical - KNEE)]
    paths += [per_mm(name, kev) * (iodine_mg_ml if name == "iodine" else 1) for name in get_args(Substance)]

    # A bin errs by its signal times the square of how far the integrals in it differ. That is evened out.
    integrals = np.outer(_BONE_MM, bone)
    passed = np.log(signal) - integrals
    passed = np.exp(passed - np.logaddexp.reduce(passed, axis=1, keepdims=True))
    spread = np.cumsum(np.cbrt((passed * np.diff(integrals, prepend=integrals[:, :1]) ** 2).sum(axis=0)))
    groups = np.floor(spread / (spread[-1] or 1) * (BINS - 1.001)) + (kev > _IODINE_EDGE_KEV)
    starts = np.arange(len(kev)) if len(kev) <= BINS else np.flatnonzero(np.diff(groups, prepend=-1))
    shares = np.add.reduceat(signal, starts)
    return Beam(
        np.add.reduceat(signal * paths, starts, axis=1) / shares,
        shares,
        np.add.reduceat(signal * pulse, starts) / (detected @ pulse),
        float(detected.sum()),
    )


@lru_cache(maxsize=8)
def scatter_amplitudes(
    spectrum: Spectrum, detector: Detector, grid_ratio: float | None, to_detector: float
) -> np.ndarray:
    """(thicknesses, gaps, Gaussians) of the table of scatter: scattered over primary signal, for each mm.

    The table is of parallel rays. A cone is narrower in the patient than at the detector, so what scatters
    widely starts nearer to any pixel. The factor for that was fitted to Monte Carlo runs of ten cones.
    """
    tables = table("scatter")
    thickness, gap, sigma = np.ix_(tables["thickness_mm"], tables["gap_mm"], tables["sigma_mm"])
    nearer = np.minimum(2 * thickness / to_detector, 1) / (1 + ((gap + thickness / 2) / sigma) ** 2)
    return (_parallel_scatter(spectrum, detector, grid_ratio) * (1 + nearer)).astype(np.float32)


@lru_cache(maxsize=8)
def _parallel_scatter(spectrum: Spectrum, detector: Detector, grid_ratio: float | None) -> np.ndarray:
    tables, (kev, photons) = table("scatter"), lit_bins(spectrum)
    if kev[-1] > tables["kev"][-1]:
        raise ParameterError(
            f"Scatter is known up to {tables['kev'][-1]} keV, and this beam reaches {kev[-1]:g} keV."
        )
    exponents = np.log(photons * np.prod(_response(detector, kev), axis=0))[:, None] - np.outer(
        per_mm("water", kev), tables["thickness_mm"]
    )
    passed = np.exp(exponents - np.logaddexp.reduce(exponents))
    weights = _tents(np.log(kev), np.log(tables["kev"])) @ passed
    # The table is of energy, and scattered photons have lost some.
    before, after = (
        np.prod(_response(detector, one), axis=0) / one for one in (1.0 * tables["kev"], tables["mean_kev"])
    )
    ratios = tables["grid_ratio"][1:]
    grids = [1, *0 * ratios] if not grid_ratio else [0, *_tents(-1 / grid_ratio, -1 / ratios)]
    amplitudes = np.tensordot(grids, tables["amplitudes"], 1)
    return np.einsum("et,etgs->tgs", weights * after / before[:, None], amplitudes)


def _tents(places: np.ndarray | float, nodes: np.ndarray) -> np.ndarray:
    """Each node's weight in a linear interpolation at those places."""
    return np.array([np.interp(places, nodes, one) for one in np.eye(len(nodes))])
