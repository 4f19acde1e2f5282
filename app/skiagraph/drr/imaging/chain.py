"""The order of the steps, which both back ends follow."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.drr.imaging.stages import CELLS, WIDEST_BLUR, Array, Developed, Stages
from skiagraph.drr.physics.beam import Beam
from skiagraph.xray.rays import Views

_LEAST_SIGMA = 0.02  # in pixels: less moves under 1/2500 of a pixel's value
_COARSEST = 6  # pixels along the longer side
# By octave, from a level of 4 pixels a side up to one of 2048. The finest hold mostly noise.
_OCTAVES = np.arange(2, 12)
_EQUALISED = 0.8, 1, 0.7, 0.2, 0, 0, 0, 0, 0, 0
_RAISED = 0, 0, 0, 0.15, 0.6, 1.3, 2.2, 2.2, 1, 0.3


@dataclass(frozen=True)
class Processing:
    detail: float
    equalisation: float
    marker: bool


@dataclass(frozen=True)
class Imaging:
    """What happens to the beam. It holds for views that differ in their pose alone."""

    beam: Beam
    splits: bool
    """Whether the excess over the knee is needed."""
    substances: dict[int, int]
    """For some labels, the place of their substance."""
    inset: tuple[int, int]
    per_integral: float
    """What a line integral of 1 comes out as, or 0 for the share that gets through."""
    scatter: tuple[np.ndarray, np.ndarray] | None
    """Its amplitudes, and the matter as points with masses."""
    photons: float
    electronic_noise: float
    focal_blur_mm: float
    detector_blur_mm: float
    processing: Processing | None


def develop(
    stages: Stages, imaging: Imaging, views: Views, sums: Array, lengths: Array | None, seed: int
) -> Developed:
    """`views` are of the field alone."""
    shape, pitch = (len(views), views.rows, views.columns), views.pitch[0]
    signal, quanta = stages.array("signal", shape), stages.array("quanta", shape)
    bare = not (imaging.scatter or imaging.photons or imaging.focal_blur_mm or imaging.detector_blur_mm)
    stages.absorb(imaging.beam, sums, lengths, signal, quanta, imaging.per_integral * bare)
    if not bare:
        scattered = None
        if imaging.scatter:
            amplitudes, masses = imaging.scatter
            cell_mm = pitch * shape[:0:-1] / CELLS
            scattered = stages.scatter(amplitudes, _distances(views, masses), cell_mm, sums, signal)
        _blur(stages, signal, imaging.focal_blur_mm / pitch)
        if imaging.scatter or imaging.photons:
            stages.count(signal, scattered, quanta, imaging.photons, seed)
        _blur(stages, signal, imaging.detector_blur_mm / pitch)
        photon = 1 / (imaging.photons * imaging.beam.detected) if imaging.photons else 0
        stages.read_out(
            signal, imaging.electronic_noise * photon, seed, max(photon / 2, 1e-37), imaging.per_integral
        )
    if not imaging.processing:
        return Developed(signal, imaging.inset)
    enhanced, levels = stages.enhance(signal, *_bands(max(shape[1:]), imaging.processing))
    return Developed(enhanced, imaging.inset, levels, _markers(views) if imaging.processing.marker else None)


def _distances(views: Views, masses: np.ndarray) -> np.ndarray:
    """From the middle of the matter in and near each view's beam to its detector."""
    centre, source = views.vectors[:, 2], views.vectors[:, 3]
    length = np.sqrt(((centre - source) ** 2).sum(axis=1))[:, None]
    heading, offsets = (centre - source) / length, centre[:, None] - masses[:, :3]
    before = (offsets @ heading[..., None])[..., 0]
    aside = ((offsets * offsets).sum(axis=2) - before * before) / (
        (views.pitch[0] * (views.columns, views.rows)) ** 2
    ).sum()
    weights = masses[:, 3] / (1 + 8 * aside) ** 2
    return (weights * before).sum(axis=1) / (weights.sum(axis=1) + 1e-300)


def _blur(stages: Stages, pictures: Array, sigmas: np.ndarray) -> None:
    if sigmas.max() >= _LEAST_SIGMA:
        spare = stages.array("spare", pictures.shape)
        stages.blur(pictures, spare, _gaussian(float(sigmas[0])), False)
        stages.blur(spare, pictures, _gaussian(float(sigmas[1])), True)


@lru_cache(maxsize=8)
def _gaussian(sigma: float) -> np.ndarray:
    """The discrete one (Lindeberg 1990), whose variance is right however small it is."""
    reach = math.ceil(4 * sigma + 0.5)
    if reach > WIDEST_BLUR:
        raise ParameterError(
            f"--focal-spot or --detector-blur, which presets set too, spans {sigma:.0f} pixels, over 31."
        )
    weights = np.fft.irfft(np.exp(sigma**2 * (np.cos(np.linspace(0, np.pi, 257)) - 1)))[: reach + 1].clip(0)
    return (weights / (2 * weights.sum() - weights[0])).astype(np.float32)


@lru_cache(maxsize=8)
def _bands(side: int, processing: Processing) -> tuple[np.ndarray, np.ndarray]:
    """Each level's gain and boost. A level goes by its size, so the look is the same with fewer pixels."""
    octaves = math.log2(side) - np.arange(1 + max(math.ceil(math.log2(side / _COARSEST)), 0))
    gains = 1 - processing.equalisation * np.interp(octaves, _OCTAVES, _EQUALISED)
    return gains.astype(np.float32), np.float32(processing.detail) * np.interp(
        octaves, _OCTAVES, _RAISED
    ).astype(np.float32)


def _markers(views: Views) -> np.ndarray:
    """An L at the patient's left. A lateral has the side at the detector, in the corner at their front."""
    right, heading = views.vectors[:, 0], views.vectors[:, 2] - views.vectors[:, 3]
    lateral = 2 * heading[:, 0] ** 2 > (heading * heading).sum(axis=1)
    letters = np.where(lateral & (heading[:, 0] < 0), 2, 1)
    towards = np.where(lateral, -right[:, 1], right[:, 0])
    sideways = ~lateral & (
        2 * towards**2 < (right * right).sum(axis=1)
    )  # rolled, so that no corner is the left
    return (np.where(towards < 0, -letters, letters) * ~sideways).astype(np.int32)
