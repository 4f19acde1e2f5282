"""Makes the shipped table of scatter, by Monte Carlo. It takes about five minutes.

pip install xraylib scipy
python tools/scatter_table.py

A pencil beam of one energy meets an endless slab of water. Photons are absorbed, or scattered coherently or
by Compton's effect with bound electrons. The energy that lands around the beam, behind an air gap and a grid,
is written as a sum of Gaussians. Nothing is fitted to measurements or to other programs.
"""

import itertools
from pathlib import Path

import numpy as np
import xraylib
from scipy.optimize import lsq_linear

TABLE = Path(__file__).parents[1] / "app/skiagraph/drr/physics/tables/scatter.npz"
KEV = np.array([20, 28, 37, 47, 60, 80, 110, 170, 300])
THICKNESS_MM = 50.0 * np.arange(10)
GAP_MM = 10.0 * (2 ** np.arange(8) - 1)
GRID_RATIOS = np.array([0, 4, 8, 16])  # 0 is no grid
SIGMA_MM = 4.0 * 2 ** np.arange(8)
HISTORIES = 200_000

RINGS_MM = np.array([0, *np.geomspace(8, 640, 16)])
STRIP_MM, SPACE_MM = 0.05, 0.2  # a grid's lead, at 40 lines a centimetre
ENERGIES, ANGLES, SHARES = (
    np.geomspace(8, 300, 120),
    np.pi * np.linspace(0, 1, 400) ** 2,
    np.linspace(0, 1, 2001),
)
random = np.random.default_rng(0)


def per_mm(cross_section, compound="H2O", density=1.0):
    return np.array([cross_section(compound, kev) for kev in ENERGIES]) * density / 10


def quantiles(differential):
    """Of the angle of scattering, for each energy."""
    middles = np.maximum((ANGLES[1:] + ANGLES[:-1]) / 2, 0.004)  # where the form factors begin
    chances = [[differential("H2O", kev, angle) for angle in middles] for kev in ENERGIES]
    sums = np.pad(np.cumsum(chances * -np.diff(np.cos(ANGLES)), axis=1), ((0, 0), (1, 0)))
    return np.array([np.interp(SHARES, row / row[-1], ANGLES) for row in sums])


TOTAL, COHERENT, COMPTON = map(per_mm, (xraylib.CS_Total_CP, xraylib.CS_Rayl_CP, xraylib.CS_Compt_CP))
LEAD = per_mm(xraylib.CS_Total_CP, "Pb", 11.35)
TURNS = np.array([quantiles(xraylib.DCS_Compt_CP), quantiles(xraylib.DCS_Rayl_CP)])


def at(kev, values):
    return np.exp(np.interp(np.log(kev), np.log(ENERGIES), np.log(values)))


def turned(heading, angle):
    sideways = np.cross(heading, random.normal(size=heading.shape))
    sideways /= np.linalg.norm(sideways, axis=1, keepdims=True)
    return heading * np.cos(angle)[:, None] + sideways * np.sin(angle)[:, None]


def leaving(start_kev, thickness):
    """The places, headings, energies and weights of scattered photons at the slab's far side.

    The first collision is spread evenly over the depth, absorption only lowers a weight, and every collision
    scores its chance of getting out. So thick slabs need no more histories than thin ones.
    """
    place, heading = np.zeros((HISTORIES, 3)), np.tile([0.0, 0, 1], (HISTORIES, 1))
    place[:, 2] = random.uniform(0, thickness, HISTORIES)
    kev, mu = np.full(HISTORIES, float(start_kev)), at(start_kev, TOTAL)
    weight = mu * np.exp(mu * (thickness - place[:, 2])) / HISTORIES  # for each primary that gets out, and mm
    luck, scored = np.ones(HISTORIES), []
    while len(kev):
        coherent, compton = at(kev, COHERENT), at(kev, COMPTON)
        survival = (coherent + compton) / at(kev, TOTAL)
        elastic = random.random(len(kev)) * (coherent + compton) < coherent
        rows = np.searchsorted(ENERGIES, kev * 0.985).clip(0, len(ENERGIES) - 1)
        angle = TURNS[elastic.astype(int), rows, random.integers(len(SHARES), size=len(kev))]
        kev = np.where(elastic, kev, kev / (1 + kev / 511 * (1 - np.cos(angle))))
        heading, weight, luck, mu = turned(heading, angle), weight * survival, luck * survival, at(kev, TOTAL)
        out = heading[:, 2] > 0.01
        way = (thickness - place[out, 2]) / heading[out, 2]
        exits = place[out] + heading[out] * way[:, None]
        scored.append((exits, heading[out], kev[out], weight[out] * np.exp(-mu[out] * way)))
        place = place + heading * (random.exponential(size=len(kev)) / mu)[:, None]
        odds = np.minimum(luck / 0.1, 1)  # Russian roulette
        on = (place[:, 2] > 0) & (place[:, 2] < thickness) & (random.random(len(kev)) < odds)
        place, heading, kev, weight, luck = (
            one[on] for one in (place, heading, kev, weight / odds, luck / odds)
        )
    return map(np.concatenate, zip(*scored, strict=True))


def through_grid(heading, kev, ratio):
    """The chance of passing, over a primary photon's. The strips run along y."""
    if not ratio:
        return 1
    pitch, start = STRIP_MM + SPACE_MM, random.uniform(0, STRIP_MM + SPACE_MM, len(kev))
    sideways = np.maximum(abs(heading[:, 0]), 1e-9)
    ends = np.array([start, start + ratio * SPACE_MM * sideways / heading[:, 2]])
    before, after = ends // pitch * STRIP_MM + np.minimum(ends % pitch, STRIP_MM)
    return np.exp(-at(kev, LEAD) * (after - before) / sideways) * pitch / SPACE_MM


def gaussians(radius, energy):
    """Their integrals, such that each ring around the beam gets its energy."""
    rings = np.histogram(radius, RINGS_MM, weights=energy)[0]
    shares = -np.diff(np.exp(-0.5 * (RINGS_MM[:, None] / SIGMA_MM) ** 2), axis=0)
    scale = np.cumsum(rings) + 1e-4 * rings.sum()
    return lsq_linear(shares / scale[:, None], rings / scale, (0, np.inf), "bvls").x


def main():
    amplitudes = np.zeros([*map(len, (GRID_RATIOS, KEV, THICKNESS_MM, GAP_MM, SIGMA_MM))], np.float32)
    mean_kev = np.zeros(amplitudes.shape[1:3], np.float32)
    for (e, start_kev), (t, thickness) in itertools.product(enumerate(KEV), enumerate(THICKNESS_MM)):
        exits, heading, kev, weight = leaving(start_kev, max(thickness, 1))
        mean_kev[e, t] = np.average(kev, weights=weight)
        energies = [weight * kev / start_kev * through_grid(heading, kev, ratio) for ratio in GRID_RATIOS]
        for g, gap in enumerate(GAP_MM):
            radius = np.linalg.norm(exits[:, :2] + heading[:, :2] * (gap / heading[:, 2:]), axis=1)
            amplitudes[:, e, t, g] = [gaussians(radius, energy) for energy in energies]
    axes = {"grid_ratio": GRID_RATIOS, "kev": KEV, "thickness_mm": THICKNESS_MM, "gap_mm": GAP_MM}
    np.savez_compressed(TABLE, **axes, sigma_mm=SIGMA_MM, amplitudes=amplitudes, mean_kev=mean_kev)


if __name__ == "__main__":
    main()
