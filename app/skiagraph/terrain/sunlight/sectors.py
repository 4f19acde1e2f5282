"""The sky cut into sectors of azimuth, each with a table of all the light that comes from above an elevation.

A cell's sum over any number of suns is then one look into each table, at its horizon in that direction.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skiagraph.terrain.sunlight.formulas import FIRST_STEP, STEPS_A_UNIT, STEPS_OF_ELEVATION

SHARED_BY_SUNS, SHARED_EVENLY = 270, 90
"""So many sectors are cut where the suns weigh most, and so many at equal angles."""
BAND_DEGREES = 6.5
"""The height of the Perez sky's bright band along the horizon."""
GOLDEN = (math.sqrt(5) - 1) / 2

_FINE = 7200  # parts of the circle, at which sectors may be cut
_SQUASHED = (np.arange(STEPS_OF_ELEVATION + 1) - FIRST_STEP) / STEPS_A_UNIT
_ELEVATIONS = np.arctan2(_SQUASHED, 1 - abs(_SQUASHED))


class Suns(NamedTuple):
    azimuth: np.ndarray
    elevation: np.ndarray
    """In degrees, as the map's centre sees them."""
    band: np.ndarray
    """The band of the result that each adds to."""
    weights: np.ndarray
    """(levels, suns): hours, or kWh/m² facing the sun at each of a few heights."""


class Glow(NamedTuple):
    """Light from no one direction, in kWh/m² for each band."""

    isotropic: np.ndarray
    """On level ground."""
    horizon: np.ndarray
    """On a wall."""
    reflected: np.ndarray
    """On a surface that faces straight down."""


@dataclass(frozen=True, eq=False)
class Sectors:
    azimuths: np.ndarray
    """Where each one's horizon is taken."""
    tables: np.ndarray
    """(sectors, bands, levels, elevations, 4). A surface takes its normal (east, south, up, 1) times that."""
    levels_m: tuple[float, float]
    """The heights of the first level and of the last."""

    @property
    def bound(self) -> float:
        """No sum is larger."""
        whole = self.tables[..., 0, :]
        # With room for the sky's band, which may be negative.
        return (
            1.25 * float((np.linalg.norm(whole[..., :3], axis=-1) + whole[..., 3]).max(axis=2).sum()) or 1.0
        )


def sectors_of(
    suns: Suns, importance: np.ndarray, bands: int, levels_m: tuple[float, float], glow: Glow | None
) -> Sectors:
    """With no `glow` the weights are hours, which count alike on any slope."""
    fine = (suns.azimuth % 360 * (_FINE / 360)).astype(int) % _FINE
    density = np.bincount(fine, importance, _FINE) * SHARED_BY_SUNS / (importance.sum() or 1)
    turned = np.cumsum(density + SHARED_EVENLY / _FINE)
    _, firsts, of_fine = np.unique(np.ceil(turned - 1e-6), return_index=True, return_inverse=True)
    edges, sector, count = np.append(firsts, _FINE) * (360 / _FINE), of_fine[fine], len(firsts)
    slight = 1e-9 * (importance.max(initial=0) or 1)  # a sector without suns takes its middle
    moments = np.bincount(sector, importance * (suns.azimuth % 360), count)
    azimuths = (moments + slight * (edges[:-1] + edges[1:]) / 2) / (
        np.bincount(sector, importance, count) + slight
    )

    tables = np.zeros((count, bands, len(suns.weights), len(_ELEVATIONS), 4), np.float32)
    turn, rise = np.radians(suns.azimuth), np.radians(suns.elevation)
    step = (np.searchsorted(_ELEVATIONS, rise, "right") - 1).clip(0, STEPS_OF_ELEVATION - 1)
    slots = (sector * bands + suns.band) * len(_ELEVATIONS) + step
    parts = [np.cos(rise) * np.sin(turn), -np.cos(rise) * np.cos(turn), np.sin(rise)]
    for level, weights in enumerate(suns.weights):
        for part, share in enumerate(parts) if glow else [(3, 1)]:
            sums = np.bincount(slots, weights * share, count * bands * len(_ELEVATIONS))
            tables[:, :, level, ::-1, part] = sums.reshape(count, bands, -1)[..., ::-1].cumsum(-1)
    if glow:
        tables += np.einsum("kb,ksep->sbep", glow, _glows(np.radians(edges)))[:, :, None]
    kept = shuffled(np.flatnonzero(tables[..., 0, :].any(axis=(1, 2, 3))))
    return Sectors(azimuths[kept], tables[kept], levels_m)


def shuffled(items: np.ndarray, stride: float = GOLDEN) -> np.ndarray:
    """An order in which every beginning is a fair sample, so that an unfinished sum already looks right."""
    return items[np.argsort(np.arange(len(items)) * stride % 1)]


def _glows(edges: np.ndarray) -> np.ndarray:
    """The tables of one unit of each kind of `Glow`: (3, sectors, elevations, 4)."""
    sideways = -np.diff([np.cos(edges), np.sin(edges)]).T[:, None]  # the integral of (east, south)
    widths, low = np.diff(edges)[:, None], _ELEVATIONS.clip(0)
    glows = np.zeros((3, len(widths), len(low), 4))
    glows[0, ..., :2] = sideways * ((np.pi / 2 - low) / 2 - np.sin(2 * low) / 4)[:, None] / np.pi
    glows[0, ..., 2] = widths * np.cos(low) ** 2 / (2 * np.pi)
    glows[1, ..., :2] = sideways * (1 - low / math.radians(BAND_DEGREES)).clip(0)[:, None] / 2
    glows[2, ..., 3] = widths / (4 * np.pi)
    glows[2, ..., 2] = -glows[2, ..., 3]
    return glows
