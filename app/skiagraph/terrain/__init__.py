"""The sun's shadows on elevation models."""

from functools import partial
from typing import Any

from skiagraph.terrain.calls import (
    any_layer,
    energy_lost,
    horizon,
    hours_lost,
    irradiation,
    lit,
    relief,
    roofs,
    save_layer,
    shadow_height,
    sky_view,
    sun_hours,
    sun_position,
    time_zone_at,
    viewshed,
)
from skiagraph.terrain.formats import load_terrain
from skiagraph.terrain.layers import LAYERS
from skiagraph.terrain.model import Terrain

__all__ = [
    "Terrain",
    "energy_lost",
    "horizon",
    "hours_lost",
    "irradiation",
    "lit",
    "load_terrain",
    "relief",
    "roofs",
    "save_layer",
    "shadow_height",
    "sky_view",
    "sun_hours",
    "sun_position",
    "time_zone_at",
    "viewshed",
]


def __getattr__(name: str) -> Any:
    if name in LAYERS:
        return partial(any_layer, name)
    raise AttributeError(f"module 'skiagraph.terrain' has no attribute {name!r}")
