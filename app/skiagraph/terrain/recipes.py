"""Every layer is one sun's shadow heights, or a sum: of what many suns light, or of what observers see."""

import datetime as dt
import math
from dataclasses import dataclass, field, replace

import numpy as np

from skiagraph.terrain.energy import Daylight, daylight
from skiagraph.terrain.layers import LAYERS
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.scene import Scene
from skiagraph.terrain.sight.observer import Observer
from skiagraph.terrain.sunlight.formulas import AIR_HEIGHTS_M
from skiagraph.terrain.sunlight.sectors import GOLDEN, Glow, Sectors, Suns, sectors_of, shuffled
from skiagraph.terrain.sunlight.sun import DISC_RADIUS, air_passes, apparent
from skiagraph.terrain.sunlight.surface import Seen
from skiagraph.terrain.sunlight.sweep import LIT_BELOW_M, LitSum, Method, Sun

_DISC_SUNS = 13
_SKY_SUNS = 610  # Fibonacci numbers, whose lattices are the most even
_SCANNED_SUNS = 2000  # more take longer than all the horizons do
_LEVEL_M = 1500  # over so much height, the light through the air is linear within 0.05%
_UPRIGHT = 89.999  # degrees; a steeper panel would have no finite slope


@dataclass(frozen=True, eq=False)
class Recipe:
    """With no `weights`, the shadow heights of the one sun."""

    suns: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    """Rows of azimuth and elevation."""
    seen: Seen = "unrefracted"
    method: Method = "exact"
    weights: np.ndarray | None = None
    tally: LitSum = LitSum(1)  # noqa: RUF009 (a tuple)
    """How each is added."""
    most: float = 1.0
    """About the largest sum that a cell can reach."""
    arrived: np.ndarray | None = None
    """For each sun, see `LitSum`."""
    band: np.ndarray | None = None
    """The month of each, from 0."""
    sectors: Sectors | None = None
    """Light that is added by horizons, and not sun by sun."""
    observers: tuple[Observer, ...] = ()

    @property
    def lit_below(self) -> float:
        """For `Ground.illuminate`."""
        return LIT_BELOW_M if self.weights is None else math.nan


def recipe_for(scene: Scene, params: TerrainParams, heights_m: tuple[float, float]) -> Recipe:
    """`heights_m` are the map's lowest and highest."""
    method = params.method_on(params.surface(scene.terrain))
    match LAYERS[params.layer].suns:
        case "one":
            return _at_one_moment(scene.terrain, params, method)
        case "days":
            return _days(scene, params, heights_m, method)
        case "sky":
            return _sky(params, method)
        case "observers":
            observers = scene.standing(params)
            return Recipe(weights=np.zeros(0), most=len(observers), observers=observers)


def _sky(params: TerrainParams, method: Method) -> Recipe:
    """Even over the disc that the sky projects onto level ground, so that each sun counts the same."""
    radius, turn = _sunflower(_SKY_SUNS)
    suns = np.column_stack([np.degrees(turn), np.degrees(np.arccos(radius))])
    return Recipe(
        shuffled(suns, math.sqrt(2)), "everywhere", method, _even(_SKY_SUNS), LitSum(1, params.above)
    )


def _at_one_moment(terrain: Terrain, params: TerrainParams, method: Method) -> Recipe:
    sun, seen = one_sun(terrain, params)
    if sums := LAYERS[params.layer].sums:
        return Recipe(np.array([sun]), seen, method, _even(1), LitSum(1, params.above, sums == "energy"))
    if params.layer == "relief" and params.soft:
        radius, turn = _sunflower(_DISC_SUNS)
        aside = DISC_RADIUS * radius * np.cos(turn) / max(math.cos(math.radians(sun.elevation)), 0.01)
        suns = np.column_stack([sun.azimuth + aside, sun.elevation + DISC_RADIUS * radius * np.sin(turn)])
        return Recipe(suns, seen, method, _even(_DISC_SUNS))
    return Recipe(np.array([sun]), seen, method)


def one_sun(terrain: Terrain, params: TerrainParams) -> tuple[Sun, Seen]:
    """The real sun comes unrefracted, since each cell's own elevation decides how far the air lifts it."""
    if params.sun_from == "angles":
        return params.sun(terrain), "at_centre"
    seconds = params.clock(terrain, params.hour).timestamp()
    return Sun(*map(float, params.site(terrain).unrefracted(seconds))), "unrefracted"


def _days(scene: Scene, params: TerrainParams, heights_m: tuple[float, float], method: Method) -> Recipe:
    terrain, (first, last) = scene.terrain, params.period
    site, surface = params.site(terrain), params.surface(terrain)
    days = [first + dt.timedelta(n) for n in range((last - first).days + 2)]
    months = [first, *(day for day in days[1:-1] if day.day == 1)]
    *starts, stop = (params.clock(terrain, 0, day).timestamp() for day in (*months, days[-1]))
    weather = scene.weather if params.sums_energy else None
    # A station has measured nothing of the sun that summits see before it rises.
    twilight = (0.0, 0.0) if weather else (surface.first_light(heights_m, params.above), surface.span)
    times, seconds = site.daylight(starts[0], stop, 60 * params.step_minutes, *twilight)
    band = (np.searchsorted(starts, times) + first.month - 2) % 12 * params.monthly
    suns, bands = np.column_stack(site.unrefracted(times)), params.bands
    seen = Suns(suns[:, 0], apparent(suns[:, 1]), band, seconds[None] / 3600)
    by_horizons = params.method == "auto" and surface.has_parallel_rays
    recipe = Recipe(
        weights=np.zeros(0), method=method, tally=_tally(terrain, params), most=seconds.sum() / 3600
    )
    if not params.sums_energy:
        if by_horizons and len(suns) > _SCANNED_SUNS:
            return replace(recipe, sectors=sectors_of(seen, seconds, bands, heights_m, None))
        order = shuffled(np.arange(len(suns)))
        return replace(recipe, suns=suns[order], weights=_summable(seconds[order] / 3600), band=band[order])

    if weather:
        weather.question(site.latitude, site.longitude)
    whole = daylight(times, seconds, seen.elevation, weather, site.longitude)
    light = _part(whole, params)
    through_air, arrived = (0 * light.beam, light.beam + light.circumsolar) if weather else light[:2]
    low, high = np.clip(heights_m, *np.subtract(AIR_HEIGHTS_M, params.above)).tolist()
    levels_m = np.linspace(low, high, 1 if weather else math.ceil((high - low) / _LEVEL_M) + 1)
    sine = np.sin(np.radians(suns[:, 1]))
    weights = np.array(
        [through_air * air_passes(sine, height + params.above) + arrived for height in levels_m]
    )
    glow = Glow(*(np.bincount(band, part, bands) for part in light[2:]))
    turn, rise = np.radians(suns.T)
    towards = np.array([np.cos(rise) * np.sin(turn), np.cos(rise) * np.cos(turn), sine]) @ weights[-1]
    most = max(np.linalg.norm(towards) + glow.isotropic.sum(), glow.reflected.sum() / 2)
    # All parts have the same sectors, so that they add up.
    importance = whole.beam * (1 if weather else air_passes(sine, 0)) + whole.circumsolar
    sectors = sectors_of(
        seen._replace(weights=weights * by_horizons), importance * by_horizons, bands, (low, high), glow
    )
    cast = shuffled(np.flatnonzero(weights[-1] * (not by_horizons)))
    suns_alone = {
        "suns": suns[cast],
        "weights": through_air[cast],
        "arrived": arrived[cast],
        "band": band[cast],
    }
    return replace(recipe, most=float(most), sectors=sectors, **suns_alone)


def _part(light: Daylight, params: TerrainParams) -> Daylight:
    """With what the ground reflects in place of what it takes."""
    direct, diffuse, reflected = (
        params.part in ("global", part) for part in ("direct", "diffuse", "reflected")
    )
    shares = direct, diffuse, diffuse, diffuse, reflected * params.albedo
    return Daylight(*(part * share for part, share in zip(light, shares, strict=True)))


def _tally(terrain: Terrain, params: TerrainParams) -> LitSum:
    tally = LitSum(1, params.above, params.sums_energy)
    if not (panel := params.panel(terrain)):
        return tally
    steepness, facing = (
        math.tan(math.radians(min(panel[0], _UPRIGHT))),
        math.radians(panel[1] + terrain.true_north),
    )
    return tally._replace(rise=(-steepness * math.sin(facing), steepness * math.cos(facing)))


def _sunflower(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Radii and angles of points spread evenly over the unit disc."""
    index = np.arange(count)
    return np.sqrt((index + 0.5) / count), 2 * np.pi * (index * GOLDEN % 1)


def _even(count: int) -> np.ndarray:
    return _summable(np.full(count, 1 / count))


def _summable(weights: np.ndarray) -> np.ndarray:
    """Rounded, without drift, so that float32 adds them exactly. Else a year's sum would be hours off."""
    quantum = 2.0 ** (math.frexp(weights.sum())[1] - 24)
    return np.diff(np.round(np.cumsum(weights) / quantum), prepend=0) * quantum
