"""How the layer on show is coloured and lit."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from skiagraph.terrain.drape.overlay import Overlay
from skiagraph.terrain.ground import Lamp, Tint
from skiagraph.terrain.layers import LAYERS
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.recipes import Recipe
from skiagraph.terrain.scene import Scene
from skiagraph.terrain.sunlight.sweep import Sun

_SKY_LIGHT = 0.22


@dataclass(frozen=True, eq=False)
class Legend:
    title: str
    unit: str
    tint: Tint
    ends: tuple[str, str] | None = None
    """Words in place of the scale's numbers."""
    ramps: tuple[np.ndarray, ...] = ()
    """The tint's colours as they appear: beside a photo, and over it. Empty if it hides them all."""
    counts: bool = False
    """Its values are whole numbers."""


@cache
def _colours(layer: str) -> np.ndarray:
    return LAYERS[layer].colours()


def legend_for(scene: Scene, params: TerrainParams, recipe: Recipe, heights_m: tuple[float, float]) -> Legend:
    layer = LAYERS[params.layer]
    low, high = layer.scale(recipe.most, heights_m) if callable(layer.scale) else layer.scale
    high = (layer.adjustable and params.scale_top) or high
    unit = "" if layer.unit == "1" else layer.unit.replace("m2", "m²")
    title, ends = layer.title, layer.ends
    if params.sums_energy:
        title = f"{params.part.capitalize()} {title.lower()}" + f", {scene.sky}" * (scene.weather is None)
    if len(recipe.observers) == 1:
        title, ends = "Viewshed", ("Hidden", "Seen")
    ramps = _ramps(_colours(params.layer), scene.overlay, opacity_of(params))
    return Legend(title, unit, Tint(_colours(params.layer), low, high), ends, ramps, bool(recipe.observers))


def opacity_of(params: TerrainParams) -> float:
    """Of the layer's colours, over a photo."""
    return 0.0 if params.layer == "relief" else params.opacity


def _ramps(table: np.ndarray, overlay: Overlay | None, opacity: float) -> tuple[np.ndarray, ...]:
    if overlay is None:
        return (table,)
    usual, covers = overlay.summary
    mixed = np.rint(opacity * table + (1 - opacity) * usual).astype(np.uint8)
    return (table,) * (not covers) + (mixed,) * (opacity > 0)


def lamp_for(sun: Sun) -> Lamp:
    """Exposed as a camera would be, so that a low sun is not a dark picture. Dusk dims the sky."""
    exposure = 0.8 / (0.55 + 0.5 * math.sin(math.radians(max(sun.elevation, 0))))
    return Lamp(exposure, _SKY_LIGHT * min(max(1 + sun.elevation / 12, 0.4), 1))
