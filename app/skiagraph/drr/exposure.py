"""The range of values that a volume's pictures span. It depends on no view, so brightness holds still."""

import math
from dataclasses import dataclass, replace

import numpy as np

from skiagraph.drr.acquisition import Acquisition

SURVEY = {"angle": [*range(0, 180, 15), 0, 45, 135, 0, 90], "tilt": [0] * 12 + [90, 35, 35, 45, 45]}

_HEADROOM = 1.25  # for paths that the survey missed
# The few views along a needle or a slice must not leave all others black. So white, and the top of a file's
# scale, are at most so many times the brightest ray of a typical view.
_GLARE, _END_ON = 2.0, 8.0
_MOST_SCATTER = 0.5  # of the open beam, beside the patient

Range = tuple[float, float]


@dataclass(frozen=True)
class Exposure:
    """The lowest, a thin, a thick and the highest result of rays from all round the volume."""

    low: float
    thin: float
    white: float
    peak: float
    paths: np.ndarray | None = None
    """(paths, 4): all the sums of such rays."""

    @classmethod
    def of(cls, sums: np.ndarray) -> "Exposure":
        """`sums` are (paths, views, rows, columns)."""
        sums = np.where(np.isfinite(sums), sums, 0)
        results, rays = sums[0], sums.reshape(len(sums), -1)
        low, lit = float(results.min(initial=0)), results[results > 0]
        levels = [low, 0, 0 if low else 1, 0 if low else 1]
        if lit.size:
            thin, white = np.quantile(lit, (0.2, 0.995)).tolist()
            brightest = results.max(axis=(1, 2))
            typical = float(np.median(brightest[brightest > 0]))
            peak = float(brightest[brightest <= _END_ON * typical].max())
            levels = [low, thin, min(white, _GLARE * typical, peak), peak]
        others = np.zeros((len(sums) - 1, 4))
        if len(others):
            for place in (1, 2):
                others[:, place] = rays[1:, abs(rays[0] - levels[place]).argpartition(64)[:64]].mean(axis=1)
            others[:, 3] = rays[1:].max(axis=1)
        return cls(levels[0], levels[1], levels[2], levels[3], np.vstack([levels, others]))


def scales(acquisition: Acquisition, exposure: Exposure) -> tuple[Range, Range]:
    """The range to show, and one that holds every value."""
    imaging = acquisition.imaging
    if imaging is None:
        return _scales(acquisition, exposure, acquisition.gain, 1.0)
    assert exposure.paths is not None
    integrals = imaging.beam.line_integrals(exposure.paths) / acquisition.absorption
    photons = imaging.photons / (
        imaging.beam.variance.sum() + imaging.electronic_noise**2 / (imaging.photons or 1)
    )
    brightest = 1 + _MOST_SCATTER * bool(imaging.scatter)
    return _scales(replace(acquisition, photons=photons), Exposure(*integrals.tolist()), 1.0, brightest)


def _scales(
    acquisition: Acquisition, exposure: Exposure, gain: float, brightest: float
) -> tuple[Range, Range]:
    low, white, peak = (gain * value for value in (exposure.low, exposure.white, exposure.peak))
    most = brightest + (_noise(acquisition.photons) / acquisition.photons if acquisition.photons else 0)
    if acquisition.intensity:
        # As in fluoroscopy, the open beam burns out so that the body shows.
        thin = min(gain * exposure.thin, 0.4 * white)
        return (0.0, math.exp(-min(acquisition.absorption * thin, 50))), (0.0, most)
    least, peak = low * _HEADROOM - math.log(most) / acquisition.absorption, peak * _HEADROOM
    if acquisition.photons:
        count = acquisition.photons * math.exp(-max(acquisition.absorption * peak, 0))
        floor = acquisition.imaging.photons if acquisition.imaging else acquisition.photons
        peak = math.log(floor / max(count - _noise(count), 0.5)) / acquisition.absorption
    offset = acquisition.offset
    return (low + offset, white + offset), (least + offset, peak + offset)


def _noise(count: float) -> float:
    """More than any pixel strays from this mean count."""
    return 6 * math.sqrt(count) + 8
